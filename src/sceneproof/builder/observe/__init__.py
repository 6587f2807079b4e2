"""The one image of a step."""
