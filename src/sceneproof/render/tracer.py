"""Moved to `render.renderer`."""

from sceneproof.render.renderer import *  # noqa: F403
