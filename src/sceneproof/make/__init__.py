"""Produce, check and repair, until the scene is accepted or someone else must act."""
