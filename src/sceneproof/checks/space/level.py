"""Surfaces that must be level with each other."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation, as_point, failed, status_of
from sceneproof.checks.pairing import Pairing
from sceneproof.checks.parameters import MILLIMETRE, Coordinate, Length, within
from sceneproof.checks.proof import curve_error
from sceneproof.checks.space.sampled import SampledPairCheck, others_of, snapshot_of
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body
from sceneproof.geometry.boxes import box_gaps
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.topology import area_vectors

_FLAT_COSINE = math.cos(math.radians(20))
_COPLANAR = 2e-5
_SMALLEST_FACE = 0.05
"""Of the area that a body shows from above: a smaller flat is a facet of something round."""


class _Face(NamedTuple):
    low: float
    high: float
    place: Floats


class Level(SampledPairCheck):
    """Each subject's top is level with the top of the nearest target.

    A top is the highest point, and all of the flat face that it lies on, so a tilt fails too.
    Select the deck itself where a rail or a post stands higher.
    """

    kind, unit, measures = "level", "m", "largest difference in height between the two surfaces"
    example = "select: /World/Feeder, target: /World/Belt"

    surface: Literal["top", "bottom"] = "top"
    """The subject's."""
    target_surface: Literal["top", "bottom"] = "top"
    """The target's."""
    offset: Coordinate = 0.0
    """How much higher the subject's surface is meant to be."""
    tolerance: Length = MILLIMETRE
    """How much the heights may differ."""

    def sentence(self) -> str:
        side = "above" if self.offset > 0 else "below"
        how = f"{wording.length(abs(self.offset))} {side}" if self.offset else "level with"
        return (
            f"The {self.surface} of {self.select} is {how} the {self.target_surface} of "
            f"{self.target} within {wording.length(self.tolerance)}"
        )

    def wanted(self) -> str:
        return f"at most {wording.length(self.tolerance)}"

    def compare_at(self, pairing: Pairing, time: float, job: Job) -> Iterable[Observation]:
        error, up = curve_error(self.tolerance), job.scene.up
        subjects, targets = (
            snapshot_of(s, time, error) for s in (pairing.subjects, pairing.targets)
        )
        for index, subject in enumerate(pairing.subjects):
            if not subjects.members(index):
                continue
            body = subjects.body(subjects.members(index))
            gaps = box_gaps(targets.owner_boxes, body.box)
            least, found = math.inf, []
            for target in np.argsort(gaps, kind="stable").tolist():
                if gaps[target] > least + MILLIMETRE:
                    break
                other = targets.body(others_of(targets, target, index, pairing))
                if other.pieces and (gap := nearest(body, other)):
                    least = min(least, gap.distance)
                    found.append((gap.distance, pairing.targets[target].name, other))
            if not found:
                message = f"is level with nothing{job.when(time)}: no target is shown"
                yield failed(subject.name, "no-target", message)
            mine = _face(body, self.surface, up)
            for distance, name, other in found:
                if distance <= least + MILLIMETRE:
                    theirs = _face(other, self.target_surface, up)
                    yield self._compared(subject.name, mine, name, theirs, time, job)

    def _compared(
        self, subject: str, mine: _Face, target: str, theirs: _Face, time: float, job: Job
    ) -> Observation:
        steps = mine.low - theirs.high - self.offset, mine.high - theirs.low - self.offset
        step = max(steps, key=abs)
        is_tilted = not within(steps[1] - steps[0], 2 * self.tolerance)
        fault = f"{wording.length(abs(step))} too {'high' if step > 0 else 'low'}"
        message = (
            f"has its {self.surface} {fault}"
            f"{job.when(time)}: it is at {_heights(mine)}, and the {self.target_surface} of "
            f"{target} at {_heights(theirs)}"
        )
        return Observation(
            subject,
            status_of(within(abs(step), self.tolerance)),
            message,
            "tilted" if is_tilted else "not-level",
            abs(step),
            abs(step),
            target,
            time=time,
            place=as_point(mine.place),
            mend=None if is_tilted else as_point(-np.mean(steps) * np.eye(3)[job.scene.up]),
        )


def _heights(face: _Face) -> str:
    low, high = wording.length(round(face.low, 5)), wording.length(round(face.high, 5))
    return high if low == high else f"{low} to {high}, sloping"


def _face(body: Body, side: str, up: int) -> _Face:
    sign = 1.0 if side == "top" else -1.0
    triangles = np.concatenate([piece.points[piece.mesh.triangles] for piece in body.pieces])
    heights = sign * triangles[..., up]
    points = triangles.reshape(-1, 3)[heights.argmax()][None]
    normals = area_vectors(triangles)
    areas = np.linalg.norm(normals, axis=1)
    is_flat = (np.abs(normals[:, up]) >= _FLAT_COSINE * areas) & (areas > 0)
    at_top = np.flatnonzero(is_flat & (heights.max(axis=1) >= heights.max() - _COPLANAR))
    if len(at_top):
        seed = at_top[areas[at_top].argmax()]
        off_plane = np.abs((triangles - triangles[seed, 0]) @ normals[seed] / areas[seed])
        on_plane = is_flat & (off_plane.max(axis=1) <= _COPLANAR)
        if areas[on_plane].sum() >= _SMALLEST_FACE * np.abs(normals[:, up]).sum() / 2:
            points = triangles[on_plane].reshape(-1, 3)
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    return _Face(float(points[:, up].min()), float(points[:, up].max()), middle)
