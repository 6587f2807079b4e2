"""Compiled loops of the collision queries."""
