"""What gravity does to subjects."""

from sceneproof.checks.physics.stable import Stable

CHECKS = (Stable,)
