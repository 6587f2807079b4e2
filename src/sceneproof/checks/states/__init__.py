"""How the states of prims agree with each other through time."""

from sceneproof.checks.states.active import Active
from sceneproof.checks.states.follows import Follows

CHECKS = (Follows, Active)
