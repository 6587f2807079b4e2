"""Moved to `geometry.sweep`."""

from sceneproof.geometry.sweep import *  # noqa: F403
