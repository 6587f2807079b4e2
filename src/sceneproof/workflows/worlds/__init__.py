"""Start a world, have it built, and replay or export its run."""
