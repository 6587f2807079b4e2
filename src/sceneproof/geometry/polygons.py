"""Moved to `geometry.topology`."""

from sceneproof.geometry.topology import *  # noqa: F403
