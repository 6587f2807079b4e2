"""Moved to `geometry.registration`."""

from sceneproof.geometry.registration import *  # noqa: F403
