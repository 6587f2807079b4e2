"""Moved to `geometry.search.worst_case`."""

from sceneproof.geometry.search.worst_case import *  # noqa: F403
