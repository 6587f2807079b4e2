"""The size, number and soundness of subjects."""

from sceneproof.checks.shape.capacity import Capacity
from sceneproof.checks.shape.closed import Closed
from sceneproof.checks.shape.count import Count
from sceneproof.checks.shape.size import Size

CHECKS = (Size, Count, Closed, Capacity)
