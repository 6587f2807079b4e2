"""The viewer's name for where a texture lies."""

from sceneproof.scene.shading.uv_mapping import UvMapping

__all__ = ["UvMapping"]
