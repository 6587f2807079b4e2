"""A scene's pipes against a connection list or a P&ID."""

from sceneproof.checks.piping.check import Piping

CHECKS = (Piping,)
