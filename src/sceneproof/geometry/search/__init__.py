"""Searches through time that prove a limit or find the moment that breaks it."""
