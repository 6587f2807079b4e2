"""A world as an OpenUSD scene that needs nothing outside its own folder."""

from sceneproof.builder.stage.writing import write_scene

__all__ = ["write_scene"]
