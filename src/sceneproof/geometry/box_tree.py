"""Moved to `geometry.boxes`."""

from sceneproof.geometry.boxes import *  # noqa: F403
