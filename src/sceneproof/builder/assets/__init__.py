"""The objects that a world is built from: modelled in parts, found in a folder, or generated."""
