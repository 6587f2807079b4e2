"""The edit layer of a world: authoring its prims, and reading them back as a `Scene`."""
