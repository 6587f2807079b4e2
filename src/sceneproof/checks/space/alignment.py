"""Which way subjects face, and whether their surfaces are level."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Literal, NamedTuple

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.base import ToleranceCheck
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, failed
from sceneproof.checks.pairing import Pairing, SampledPairCheck
from sceneproof.checks.parameters import (
    MILLIMETRE,
    AngleSize,
    Coordinate,
    Direction,
    Length,
    within,
)
from sceneproof.collision.query import tessellation_error
from sceneproof.collision.snapshot import Snapshot
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.body import Body
from sceneproof.geometry.boxes import box_gaps
from sceneproof.geometry.distance import bearing_to, nearest
from sceneproof.geometry.motion.rotations import from_vectors
from sceneproof.geometry.tolerances import COPLANAR, FAR
from sceneproof.geometry.topology import area_vectors
from sceneproof.scene.selection import Subject

_STEEPEST_FRONT_SINE = math.sin(math.radians(80))
_FLAT_COSINE = math.cos(math.radians(20))
_SMALLEST_FACE = 0.05
"""Of the area that a body shows from above: a smaller flat is a facet of something round."""


class Faces(SampledPairCheck):
    """Seen from above, each subject's front points at the nearest target's footprint.

    From inside the footprint, it must aim at the footprint's centroid. A front within 10° of
    the vertical has no bearing, and fails.

    Over an interval in which things move, it samples moments: it can FAIL, and is otherwise
    UNKNOWN.
    """

    kind, unit = "faces", "°"
    example = "select: /World/Chair_*, target: /World/Table, front: -y"
    measures = "angle from its front to the footprint's nearest bearing"

    front: Direction
    """One of the subject's own axes, like -y or +z."""
    tolerance: AngleSize = 30.0
    """How far it may point past the footprint."""

    def sentence(self) -> str:
        angle = wording.degrees(self.tolerance)
        return f"The {self.front} side of {self.select} faces {self.target} within {angle}"

    def wanted(self) -> str:
        return f"at most {wording.degrees(self.tolerance)}"

    def compare_at(self, pairing: Pairing, time: float, job: Job) -> Iterable[Measurement]:
        boxes = _snapshot(pairing.subjects, time, np.inf).owner_boxes
        targets = _snapshot(pairing.targets, time, MILLIMETRE)
        for index, subject in enumerate(pairing.subjects):
            if (subject := subject.at(time)).parts:
                yield self._measure(subject, boxes[index].mean(axis=0), index, targets, pairing)

    def _measure(
        self, subject: Subject, centre: Floats, index: int, targets: Snapshot, pairing: Pairing
    ) -> Measurement:
        up, when = subject.up_axis, subject.when
        front = subject.pose.at(subject.time)[wording.AXES.index(self.front[1]), :3]
        front = front if self.front[0] == "+" else -front
        plumb = np.array([centre, centre])
        plumb[:, up] = -FAR, FAR
        bearing = cache(lambda body: bearing_to(body, centre, front, up))
        near = _nearest_targets(index, plumb, targets, pairing, lambda body: bearing(body)[1])
        if not near:
            return failed(subject.path, "no-target", f"faces nothing{when}: no target is shown")
        target, body = min(near, key=lambda each: bearing(each[1])[0])
        angle, other = bearing(body)[0], pairing.targets[target].path
        holds = within(angle, self.tolerance)
        if abs(front[up]) >= _STEEPEST_FRONT_SINE * np.linalg.norm(front):
            holds, angle, way = False, 90.0, "up" if front[up] > 0 else "down"
            message = (
                f"has its {self.front} side pointing {way}, not sideways{when}; "
                "check `front` against the up axis"
            )
        else:
            message = (
                f"faces {wording.degrees(angle)} away from {other}{when}; turn it by "
                f"{wording.degrees(_turn(body, centre, front, angle, up))} about {wording.AXES[up]}"
            )
        found = Measurement(holds, angle, message, code="faces-away", place=centre, one_way=True)
        return replace(self.completed(found, subject), other=other)


def _turn(body: Body, centre: Floats, front: Floats, angle: float, up: int) -> float:
    """The angle, signed as the right-handed turn that brings the front onto the target."""

    def left_after(turn: float) -> float:
        turned = front @ from_vectors(np.eye(3)[up] * math.radians(turn))
        return bearing_to(body, centre, turned, up)[0]

    return min((angle, -angle), key=left_after) if angle else 0.0


class _Face(NamedTuple):
    """The top or bottom of a thing: its least and greatest height, and its middle."""

    low: float
    high: float
    centre: Floats


class Level(SampledPairCheck, ToleranceCheck):
    """Each subject's top is level with the top of the nearest target.

    A top is the highest point, and all of the flat face that it lies on, so a tilt fails too.
    Select the deck itself where a rail or a post stands higher.

    Over an interval in which things move, it samples moments: it can FAIL, and is otherwise
    UNKNOWN.
    """

    kind, measures = "level", "largest difference in height between the two surfaces"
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
            f"{self.target} within {self.allowed}"
        )

    def measure_pair(self, subject: Subject, target: Subject) -> Measurement:
        error, up = tessellation_error(self.tolerance), subject.up_axis
        mine = _face(subject.meshes(error), self.surface, up)
        theirs = _face(target.meshes(error), self.target_surface, up)
        steps = mine.low - theirs.high - self.offset, mine.high - theirs.low - self.offset
        step = max(steps, key=abs)
        is_tilted = not within(steps[1] - steps[0], 2 * self.tolerance)
        fault = f"{wording.length(abs(step))} too {'high' if step > 0 else 'low'}"
        return Measurement(
            within(abs(step), self.tolerance),
            abs(step),
            f"has its {self.surface} {fault}{subject.when}: it is at {_heights(mine)}, and the "
            f"{self.target_surface} of {target.path} at {_heights(theirs)}",
            code="tilted" if is_tilted else "not-level",
            place=mine.centre,
            mend=None if is_tilted else -np.mean(steps) * np.eye(3)[up],
        )

    def compare_at(self, pairing: Pairing, time: float, job: Job) -> Iterable[Measurement]:
        """Pairs each subject with its nearest targets only."""
        error = tessellation_error(self.tolerance)
        subjects, targets = (_snapshot(s, time, error) for s in (pairing.subjects, pairing.targets))
        for index, subject in enumerate(pairing.subjects):
            if not subjects.members(index):
                continue
            body = subjects.body(subjects.members(index))
            near = _nearest_targets(index, body.box, targets, pairing, partial(_distance, body))
            if not near:
                message = f"is level with nothing{job.when(time)}: no target is shown"
                yield failed(subject.path, "no-target", message)
            for target, _ in near:
                yield from self.measure_pairs(subject, [pairing.target_for(index, target)], time)


def _snapshot(subjects: list[Subject], time: float, error: float) -> Snapshot:
    return Snapshot([each.parts_at(time) for each in subjects], time, error)


def _distance(one: Body, other: Body) -> float | None:
    gap = nearest(one, other)
    return None if gap is None else gap.distance


def _nearest_targets(
    subject: int,
    box: Floats,
    targets: Snapshot,
    pairing: Pairing,
    distance_to: Callable[[Body], float | None],
) -> list[tuple[int, Body]]:
    """The nearest target and those that tie with it. None is nearer than its box is to `box`."""
    gaps, owners = box_gaps(targets.owner_boxes, box), pairing.query.subject_of
    least, found = math.inf, []
    for target in np.argsort(gaps, kind="stable").tolist():
        if gaps[target] > least + MILLIMETRE:
            break
        parts = (i for i in targets.members(target) if owners.get(targets.parts[i]) != subject)
        body = targets.body(parts)
        if body.pieces and (distance := distance_to(body)) is not None:
            least = min(least, distance)
            found.append((distance, target, body))
    return [(target, body) for distance, target, body in found if distance <= least + MILLIMETRE]


def _heights(face: _Face) -> str:
    low, high = wording.length(round(face.low, 5)), wording.length(round(face.high, 5))
    return high if low == high else f"{low} to {high}, sloping"


def _face(meshes: list[tuple[Floats, Ints]], side: str, up: int) -> _Face:
    sign = 1.0 if side == "top" else -1.0
    triangles = np.concatenate([points[indices] for points, indices in meshes])
    heights = sign * triangles[..., up]
    points = triangles.reshape(-1, 3)[heights.argmax()][None]
    normals = area_vectors(triangles)
    areas = np.linalg.norm(normals, axis=1)
    is_flat = (np.abs(normals[:, up]) >= _FLAT_COSINE * areas) & (areas > 0)
    at_top = np.flatnonzero(is_flat & (heights.max(axis=1) >= heights.max() - COPLANAR))
    if len(at_top):
        seed = at_top[areas[at_top].argmax()]
        off_plane = np.abs((triangles - triangles[seed, 0]) @ normals[seed] / areas[seed])
        on_plane = is_flat & (off_plane.max(axis=1) <= COPLANAR)
        if areas[on_plane].sum() >= _SMALLEST_FACE * np.abs(normals[:, up]).sum() / 2:
            points = triangles[on_plane].reshape(-1, 3)
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    return _Face(float(points[:, up].min()), float(points[:, up].max()), middle)
