"""A storyboard over a world, under a director."""
