"""Where an asset or a floor comes from when only a description is given."""
