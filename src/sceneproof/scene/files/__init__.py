"""The files of a delivery: finding, testing and hashing them, and composing a stage from them."""
