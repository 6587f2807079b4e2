"""Moved to `render.meshes`."""

from sceneproof.render.meshes import *  # noqa: F403
