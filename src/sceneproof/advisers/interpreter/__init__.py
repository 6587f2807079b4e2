"""Turns a brief into a proposed contract. A model proposes, and this code verifies."""
