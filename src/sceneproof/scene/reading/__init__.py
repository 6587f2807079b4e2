"""Readers that turn USD attributes into shapes and poses through time."""
