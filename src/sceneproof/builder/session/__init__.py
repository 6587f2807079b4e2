"""A world and its steps: batches, gates, observations, and the folder that holds them."""
