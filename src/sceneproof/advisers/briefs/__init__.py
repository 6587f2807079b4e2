"""Reads an owner's brief: text, tables, pictures and PDF files."""
