"""Someone else's scene, opened as a world."""
