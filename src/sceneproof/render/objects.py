"""Moved to `render.labels`."""

from sceneproof.render.labels import *  # noqa: F403
