"""Moved to `render.views`."""

from sceneproof.render.views import *  # noqa: F403
