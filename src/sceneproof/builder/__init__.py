"""A vision model builds a scene by acting and looking."""
