"""Moved to `geometry.motion.track`."""

from sceneproof.geometry.motion.track import *  # noqa: F403
