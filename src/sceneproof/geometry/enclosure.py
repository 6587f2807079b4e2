"""Whether loose triangles shut a point in, however they are wound and wherever their seams gape."""

import numpy as np

from sceneproof.geometry.arrays import Floats, batches
from sceneproof.geometry.boxes import box_of
from sceneproof.geometry.tolerances import CONTACT_DEPTH, TOUCH

_RAYS = 200
_LEAK = 0.03
"""The share of all directions in which a point that is shut in may still see out."""
_BACKS = 0.1
"""A point that sees the backs of faces in no more than this share of directions is in a room."""
_STEPS, _AHEAD = 24, 0.5
"""Of a walk towards an opening: its most steps, and the cosine of its sharpest turn."""
_AXES = np.vstack([np.eye(3), -np.eye(3)])


class Enclosure:
    """Triangles (m, 3, 3), right-handed. `floor` is the axis on which their box stands shut."""

    def __init__(self, triangles: Floats, floor: int | None) -> None:
        self._triangles, self._floor = triangles, floor
        self._boxes = box_of(triangles)
        self._box = box_of(self._boxes.reshape(-1, 3))

    def shuts_in(self, point: Floats) -> bool:
        """Whether it is almost surrounded, and not by the fronts of faces as in a room."""
        if min((point - self._box[0]).min(), (self._box[1] - point).min()) <= CONTACT_DEPTH:
            return False
        is_level = (self._boxes[:, 0] <= point) & (point <= self._boxes[:, 1])
        leaks, backs, _ = self._seen(self._triangles[is_level.sum(axis=1) > 1], point, _AXES)
        if leaks > 0.5 or not backs:  # Six rays settle nearly every point.
            return False
        rays = _spread_directions(_RAYS)
        leaks, backs, depths = self._seen(self._triangles, point, rays)
        if leaks > _LEAK or backs <= _BACKS:
            return False
        farthest = rays[depths.argmax()]
        return not any(self._leads_out(point, way * farthest, depths, rays) for way in (1, -1))

    def _leads_out(self, point: Floats, heading: Floats, depths: Floats, rays: Floats) -> bool:
        """The mouth of a deep bin or a pipe looks as small as a seam, until one walks up to it."""
        radius = float(np.median(depths))
        for _ in range(_STEPS):
            ahead = np.where(rays @ heading > _AHEAD, depths, 0)
            if (stride := ahead.max() - radius) < radius / 2:
                return False
            heading = rays[ahead.argmax()]
            point = point + stride * heading
            leaks, _, depths = self._seen(self._triangles, point, rays)
            if leaks > _LEAK:
                return True
        return False

    def _seen(self, triangles: Floats, point: Floats, rays: Floats) -> tuple[float, float, Floats]:
        """The shares of the rays that get out and that first meet a face's back, and how far each
        goes to a face (0 if it meets none)."""
        nearest = np.full((2, len(rays)), np.inf)  # Of fronts, and of backs.
        for some in batches(len(triangles), len(rays)):
            corners = triangles[some] - point
            sides = np.cross(corners, corners[:, [1, 2, 0]])
            volumes = np.einsum("ij,ij->i", sides[:, 0], corners[:, 2])
            weights = (sides * np.sign(volumes)[:, None, None]) @ rays.T
            faces, hits = np.nonzero((weights.min(axis=1) >= 0) & (weights.max(axis=1) > 0))
            distances = np.abs(volumes[faces]) / weights[faces, :, hits].sum(axis=1)
            np.minimum.at(nearest, ((volumes[faces] > 0).astype(int), hits), distances)
        is_out = np.isinf(nearest).all(axis=0)
        if (up := self._floor) is not None:
            down = np.flatnonzero(rays[:, up] < 0)
            ends = point + rays[down] * ((self._box[0, up] - point[up]) / rays[down, up])[:, None]
            is_within = (self._box[0] <= ends) & (ends <= self._box[1])
            is_out[down] &= ~np.delete(is_within, up, axis=1).all(axis=1)
        # A sheet that is doubled back to back shows its front.
        backs = float((nearest[1] < nearest[0] - TOUCH).mean())
        return float(is_out.mean()), backs, np.nan_to_num(nearest.min(axis=0), posinf=0)


def _spread_directions(count: int) -> Floats:
    """A Fibonacci lattice on the unit sphere."""
    heights, turns = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - 5**0.5)
    radii = np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.cos(turns), radii * np.sin(turns), heights])
