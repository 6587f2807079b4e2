"""Other people's validators as checks."""

from sceneproof.checks.outside.validators import Nvidia, SimReady

CHECKS = (Nvidia, SimReady)
