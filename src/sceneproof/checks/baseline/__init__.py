"""Each subject against its earlier version in the baseline."""

from sceneproof.checks.baseline.same_shape import SameShape
from sceneproof.checks.baseline.unchanged import Unchanged

CHECKS = (SameShape, Unchanged)
