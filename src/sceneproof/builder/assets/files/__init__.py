"""Assets and scenes, to and from files."""
