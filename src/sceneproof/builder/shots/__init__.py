"""A storyboard over a world, under a director; and the allowance for paid calls."""
