"""Choosing where to stand so that some parts, and a place among them, can be seen."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.boxes import box_of, corners, diagonal, padded
from sceneproof.geometry.tolerances import ROUNDOFF
from sceneproof.render.camera import DEFAULT_SIZE, Camera, Size
from sceneproof.render.renderer import RenderScene
from sceneproof.render.silhouettes import CLEAREST
from sceneproof.render.views import framing, in_stage_axes, outline
from sceneproof.scene.layout import Part

_BEARINGS = (35, -35, 8, 80, -80, 125, -125, 170)
"""Degrees from the front towards the right, the most familiar first."""
_ELEVATIONS = {28: 1.0, 8: 0.9, 60: 0.85, -25: 0.6}
"""Degrees, each with how much it is preferred."""
_PROBES = 40
"""Rays along each side of a trial picture."""
_FILL = 0.6
_ENOUGH = 0.7
_MOST_LAYERS = 12
_LARGEST_NEIGHBOUR = 3.0
"""What is larger than the subject by more than this, like a floor, is not framed."""


@dataclass(frozen=True)
class Viewpoint:
    camera: Camera
    ghost: list[Part]
    """What is in the way, if no side gives a clear view. Pass it to `render`."""
    seen: float
    """The share of the subject that is seen before anything is ghosted."""


def viewpoint(
    snapshot: RenderScene,
    subject: Sequence[Part],
    other: Sequence[Part] = (),
    places: ArrayLike = (),
    size: Size = DEFAULT_SIZE,
    reach: float | None = None,
) -> Viewpoint:
    """A view of the subject, of `other` beside it, and of `places`: a point or a segment's ends.

    With `reach`, only so many metres around the places are framed.
    """
    marks = np.asarray(places, dtype=np.float64).reshape(-1, 3)
    points = _points_to_frame(snapshot, subject, other, marks, reach)
    own, beside = snapshot.mask(subject), snapshot.mask(other)
    slack = 0.01 * diagonal(box_of(points))
    trials = []
    for elevation, preference in _ELEVATIONS.items():
        for rank, bearing in enumerate(_BEARINGS):
            up, around = np.radians((elevation, bearing))
            side = (np.sin(around) * np.cos(up), -np.cos(around) * np.cos(up), np.sin(up))
            camera = framing(
                snapshot, points, in_stage_axes(snapshot.scene, side), size, fill=_FILL
            )
            trial = _TrialView(snapshot, camera, own, beside & ~own, marks, slack)
            trials.append((trial, preference * (1 - 0.015 * rank)))
    largest = max(trial.area for trial, _ in trials) or 1

    def score(entry: tuple[_TrialView, float]) -> float:
        trial, preference = entry
        shown = (0.15 + trial.seen) * (0.5 + trial.other_seen) * (0.3 + trial.marks_seen)
        return float(preference * shown * trial.broadside * (0.1 + trial.area / largest) ** 0.3)

    best, _ = max(trials, key=score)
    clear = best.seen >= _ENOUGH and not best.marks_blocked
    ghost = [] if clear else [snapshot.parts[number] for number in best.obstacles()]
    return Viewpoint(best.camera, ghost, best.seen)


def obstacles(snapshot: RenderScene, camera: Camera, subject: Sequence[Part]) -> list[Part]:
    """The parts that stand between a camera and the subject."""
    own = snapshot.mask(subject)
    trial = _TrialView(snapshot, camera, own, np.zeros_like(own), np.empty((0, 3)), 0.0)
    return [snapshot.parts[number] for number in trial.obstacles()]


def _points_to_frame(
    snapshot: RenderScene,
    subject: Sequence[Part],
    other: Sequence[Part],
    marks: Floats,
    reach: float | None,
) -> Floats:
    if reach is not None and len(marks):
        return corners(padded(box_of(marks), reach))
    points = np.vstack((corners(box_of(outline(snapshot, subject))), marks))
    if snapshot.mask(other).any():
        both = np.vstack((points, corners(box_of(outline(snapshot, other)))))
        if diagonal(box_of(both)) < _LARGEST_NEIGHBOUR * diagonal(box_of(points)):
            return both
    return points


class _TrialView:
    """A coarse id buffer from one camera, compared with that of the subject alone."""

    def __init__(
        self,
        snapshot: RenderScene,
        camera: Camera,
        own: Flags,
        beside: Flags,
        marks: Floats,
        slack: float,
    ) -> None:
        self.snapshot, self.camera, self._own, self._beside = snapshot, camera, own, beside
        origins, directions = camera.rays(self._pixels())
        whole, alone, neighbour = (
            snapshot.cast(origins, directions, camera.near, camera.far, among, least)
            for among, least in ((None, 0.5), (own, CLEAREST), (beside, CLEAREST))
        )
        covered, next_to = alone.parts >= 0, (neighbour.parts >= 0) & (alone.parts < 0)
        self.area = float(covered.mean()) * self._window
        self.seen = _share((whole.distances >= alone.distances - ROUNDOFF)[covered], 0.0)
        self.other_seen = _share((whole.distances >= neighbour.distances - ROUNDOFF)[next_to], 0.0)
        self._to_subject = origins[covered], directions[covered], alone.distances[covered]
        projected = camera.project(marks)
        self._to_marks = *camera.rays(projected[:, :2]), projected[:, 2] - slack
        stops = snapshot.cast(*self._to_marks[:2], camera.near, self._to_marks[2]).parts
        self.marks_seen = _share(stops < 0, 1.0)
        self.marks_blocked = bool((~(own | beside))[stops[stops >= 0]].any())
        self.broadside = 1.0
        if len(marks) > 1 and (length := np.linalg.norm(marks[-1] - marks[0])):
            self.broadside = 1.05 - float((marks[-1] - marks[0]) @ camera.axes[2] / length) ** 2

    def obstacles(self) -> list[int]:
        """Found by depth peeling. The neighbour counts only if it hides much of the subject."""
        found = np.zeros_like(self._own)
        for (origins, directions, far), kept in (
            (self._to_subject, self._own),
            (self._to_marks, self._own | self._beside),
        ):
            for _ in range(_MOST_LAYERS):
                among = ~(kept | found)
                stops = self.snapshot.cast(origins, directions, self.camera.near, far, among).parts
                counts = np.bincount(stops[stops >= 0], minlength=len(found))
                if counts[self._beside].sum() < (1 - _ENOUGH) * len(origins):
                    counts[self._beside] = 0
                if counts.sum() <= 0.01 * len(origins):
                    break
                found |= counts > 0
        return list(np.flatnonzero(found).tolist())

    def _pixels(self) -> Floats:
        """A grid over the subject's part of the picture, and a little around it."""
        size = np.array(self.camera.size, dtype=np.float64)
        seen = self.camera.project(self.snapshot.corners[self._own].reshape(-1, 3))[:, :2]
        low, high = np.zeros(2), size
        if len(seen) and np.isfinite(seen).all():
            spare = 0.15 * np.ptp(seen, axis=0)
            low, high = np.clip((seen.min(axis=0) - spare, seen.max(axis=0) + spare), 0, size)
        self._window = float((high - low).prod())
        steps = (np.indices((_PROBES, _PROBES)).reshape(2, -1).T + 0.5) / _PROBES
        pixels: Floats = low + steps * (high - low)
        return pixels


def _share(flags: Flags, if_none: float) -> float:
    return float(flags.mean()) if len(flags) else if_none
