"""A first contract, measured off a scene that is known to be good."""
