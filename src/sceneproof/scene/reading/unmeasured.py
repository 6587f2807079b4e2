"""Bounds for the gprims whose surface is not measured: volumes, NURBS patches and the like."""

import numpy as np
from pxr import Usd

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of, union
from sceneproof.scene.clock import Clock
from sceneproof.scene.reading.signals import Extrapolation, Signal, rows
from sceneproof.scene.shapes import Unmeasurable

_WITHIN_THEIR_POINTS = ("NurbsPatch", "TetMesh")


def read_unmeasured(prim: Usd.Prim, kind: str, clock: Clock) -> Unmeasurable:
    reason = "is a volume" if kind == "Volume" else f"is a {kind}"
    if kind not in _WITHIN_THEIR_POINTS:
        return Unmeasurable(reason, box=_bounds(Signal(prim.GetAttribute("extent"), clock), True))
    # A negative weight, or a velocity, carries the surface beyond its points.
    weights = Signal(prim.GetAttribute("pointWeights"), clock)
    is_convex = all(min(each or [1]) > 0 for each in weights.values())
    if not is_convex or len(Extrapolation(prim, clock, "points", "velocities").keys):
        return Unmeasurable(reason)
    return Unmeasurable(reason, box=_bounds(Signal(prim.GetAttribute("points"), clock)))


def _bounds(signal: Signal, is_extent: bool = False) -> Floats | None:
    """The box around all its samples. None unless every one is sound."""
    boxes = []
    for value in signal.values():
        points = rows(value, 3)
        if points is None or not len(points) or not np.isfinite(points).all():
            return None
        boxes.append(box_of(points))
        if is_extent and not np.array_equal(boxes[-1], points):
            return None
    return union(np.array(boxes))
