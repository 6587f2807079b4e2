"""A point that goes with a part, however that moves or deforms."""

from collections.abc import Sequence

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, lengths
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.motion.steps import MotionBounds
from sceneproof.scene.frames import POINT
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of, own_error
from sceneproof.scene.shapes import PolygonMesh, Surface


def point_of(
    parts: Sequence[Part], point: Floats, around: Floats, time: float, error: float
) -> Part:
    """A part of no size that is at `point` then, and goes with the nearest of the parts.

    If that deforms, it follows the mean of the vertices that are nearest to the points `around`.
    """
    boxes = boxes_of(parts, time)
    part = parts[int(lengths(point.clip(boxes[:, 0], boxes[:, 1]) - point).argmin())]
    matrix = part.pose.at(time)
    local = transform(np.vstack([point, around]), np.asarray(np.linalg.pinv(matrix), np.float64))
    shape: Surface = PolygonMesh(POINT.faces, local[:1], POINT)
    if isinstance(part.shape, Surface) and part.shape.deforms:
        whole = part.shape.within(own_error(matrix, error))
        points, marks = whole.points_at(time), local[1:] if len(around) else local
        rows = np.array([lengths(points - each).argmin() for each in marks])
        shape = _VertexMean(whole, rows, local[:1] - points[rows].mean(axis=0))
    return Part(part.path, part.prim, shape, part.pose, part.shown)


class _VertexMean(Surface):
    def __init__(self, whole: Surface, rows: Ints, offset: Floats) -> None:
        self._whole, self._rows, self._offset = whole, rows, offset
        self.keys, self.breaks, self.present = whole.keys, whole.breaks, whole.present

    def at(self, time: float, before: bool = False) -> PolygonMesh:
        mean = self._whole.points_at(time, before)[self._rows].mean(axis=0)
        return PolygonMesh(POINT.faces, mean + self._offset, POINT)

    def rates(self, starts: Floats, ends: Floats) -> MotionBounds:
        return self._whole.rates(starts, ends)
