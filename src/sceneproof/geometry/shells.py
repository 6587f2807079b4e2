"""Moved to `geometry.mesh`."""

from sceneproof.geometry.mesh import *  # noqa: F403
