"""A USD bundle as a read-only scene: files, clock, shapes, poses, selections, materials."""
