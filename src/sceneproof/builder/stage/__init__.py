"""A world as an OpenUSD scene that needs nothing outside its own folder."""

from sceneproof.builder.stage.writing import prim_paths, write_edits, write_scene

__all__ = ["prim_paths", "write_edits", "write_scene"]
