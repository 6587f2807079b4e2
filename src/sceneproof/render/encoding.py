"""Moved to `render.images`."""

from sceneproof.render.images import *  # noqa: F403
