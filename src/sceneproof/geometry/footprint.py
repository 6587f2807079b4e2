"""Moved to `geometry.distance`."""

from sceneproof.geometry.distance import *  # noqa: F403
