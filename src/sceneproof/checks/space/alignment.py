"""Which way subjects face, and whether their surfaces are level."""

import math
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Literal, NamedTuple

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.base import ToleranceCheck
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, failed, worst_of
from sceneproof.checks.pairing import Pairing
from sceneproof.checks.parameters import (
    MILLIMETRE,
    AngleSize,
    Coordinate,
    Direction,
    Length,
    within,
)
from sceneproof.checks.proof import Sample, with_axes
from sceneproof.checks.space.nearest import NearestTargets, snapshot_of
from sceneproof.checks.space.together import SnapshotCheck
from sceneproof.collision.movement import stays_within, swept_boxes, travel
from sceneproof.collision.query import tessellation_error
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.body import Body
from sceneproof.geometry.distance import bearing_to, nearest
from sceneproof.geometry.motion.rotations import from_vectors, nearest_rotations
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import COPLANAR, FAR, SLACK
from sceneproof.geometry.topology import area_vectors
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.selection import Grain, Subject

_STEEPEST_FRONT = math.radians(80)
_FLAT_COSINE = math.cos(math.radians(20))
_NEARLY_FLAT_COSINE = math.cos(math.radians(30))
_SMALLEST_FACE = 0.05
"""Of the area that a body shows from above: a smaller flat is a facet of something round."""


class Faces(SnapshotCheck):
    """Seen from above, each subject's front points at the nearest target's footprint.

    From inside the footprint, it must aim at the footprint's centroid. A front within 10° of
    the vertical has no bearing, and fails.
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

    def grain(self) -> Grain:
        return "placed"

    def wanted(self) -> str:
        return f"at most {wording.degrees(self.tolerance)}"

    def compare_at(
        self, pairing: Pairing, time: float, names: Collection[str], job: Job
    ) -> Iterable[Sample]:
        targets = NearestTargets(pairing, time, MILLIMETRE)
        for index, subject in enumerate(pairing.subjects):
            if subject.path in names and subject.parts_at(time):
                yield self._sample(replace(subject, time=time), index, targets)

    def _sample(self, subject: Subject, index: int, targets: NearestTargets) -> Sample:
        up, posed, matrix = subject.up_axis, subject.at(subject.time), subject.pose.at(subject.time)
        box = posed.box("own")
        centre = box.mean(axis=0) @ nearest_rotations(matrix[:3, :3])
        front = matrix[wording.AXES.index(self.front[1]), :3] * (-1) ** (self.front[0] == "-")
        rise = math.atan2(abs(front[up]), float(np.linalg.norm(np.delete(front, up))))
        bearing = cache(lambda body: bearing_to(body, centre, front, up))

        def distance_to(body: Body) -> float:
            return bearing(body)[1]

        if not (near := targets.nearest(index, np.array([centre, centre]), distance_to, up)):
            message = f"faces nothing{subject.when}: no target is shown"
            return Sample(failed(subject.path, "no-target", message, time=subject.time))

        framed = cache(partial(with_axes, subject, min(near.values()) / 5))

        def lasts_against(target: int, span: Span) -> bool:
            parts, size = framed()
            angle, distance = bearing(targets.body(index, target))
            spare = math.radians(self.tolerance - angle)
            margin = _turning_margin(spare, distance, size, rise)
            parts = parts + targets.parts(index, target)
            return spare >= 0 and stays_within(parts, span, margin, "upright", up)

        def lasts(span: Span) -> bool:
            parts, size = framed()
            return targets.lasts(index, parts, near, distance_to, lasts_against, span, up, size)

        target = min(near, key=lambda each: bearing(targets.body(index, each))[0])
        body, other = targets.body(index, target), targets.pairing.targets[target].path
        return Sample(self._judged(posed, body, other, centre, front, rise), lasts)

    def _judged(
        self, subject: Subject, body: Body, other: str, centre: Floats, front: Floats, rise: float
    ) -> Measurement:
        up, when = subject.up_axis, subject.when
        angle = bearing_to(body, centre, front, up)[0]
        holds = within(angle, self.tolerance)
        if rise >= _STEEPEST_FRONT or not front.any():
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


def _turning_margin(spare: float, distance: float, size: float, rise: float) -> float:
    """How far points may move before a front is `spare` radians farther from a footprint.

    A move of d takes the middle of a box of that `size` up to 4 d, and turns its front d / size.
    """
    if distance == 0 or rise >= _STEEPEST_FRONT:
        return 0.0
    per_metre = math.pi / 2 * (5 / distance + 1 / (size * math.cos(rise)))
    return min(spare / per_metre, distance / 10, size * min((_STEEPEST_FRONT - rise) / 2, 1 / 5))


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
    lead: float
    """How far it is beyond any other face that is nearly flat."""


class Level(SnapshotCheck, ToleranceCheck):
    """Each subject's top is level with the top of the nearest target.

    A top is the highest point, and all of the flat face that it lies on, so a tilt fails too.
    Select the deck itself where a rail or a post stands higher.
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

    def _judged(self, subject: Subject, mine: _Face, target: Subject, theirs: _Face) -> Measurement:
        up = subject.up_axis
        steps = mine.low - theirs.high - self.offset, mine.high - theirs.low - self.offset
        step = max(steps, key=abs)
        is_tilted = not within(steps[1] - steps[0], 2 * self.tolerance)
        fault = f"{wording.length(abs(step))} too {'high' if step > 0 else 'low'}"
        found = Measurement(
            within(abs(step), self.tolerance),
            abs(step),
            f"has its {self.surface} {fault}{subject.when}: it is at {_heights(mine)}, and the "
            f"{self.target_surface} of {target.path} at {_heights(theirs)}",
            code="tilted" if is_tilted else "not-level",
            place=mine.centre,
            mend=None if is_tilted else -np.mean(steps) * np.eye(3)[up],
            other=target.path,
        )
        return self.completed(found, subject)

    def compare_at(
        self, pairing: Pairing, time: float, names: Collection[str], job: Job
    ) -> Iterable[Sample]:
        """Pairs each subject with its nearest targets only."""
        error = tessellation_error(self.tolerance)
        subjects, targets = (
            snapshot_of(pairing.subjects, time, error),
            NearestTargets(pairing, time, error),
        )
        for index, subject in enumerate(pairing.subjects):
            if subject.path in names and subjects.members(index):
                body = subjects.body(subjects.members(index))
                yield self._sample(replace(subject, time=time), index, body, targets)

    def _sample(self, subject: Subject, index: int, body: Body, targets: NearestTargets) -> Sample:
        error, up, time = tessellation_error(self.tolerance), subject.up_axis, subject.time
        distance_to = partial(_distance, body)
        if not (near := targets.nearest(index, body.box, distance_to)):
            message = f"is level with nothing{subject.when}: no target is shown"
            return Sample(failed(subject.path, "no-target", message, time=time))
        mine = _face(subject.at(time).meshes(error), self.surface, up)

        @cache
        def against(number: int) -> tuple[Measurement, Subject, _Face]:
            target = targets.pairing.target_for(index, number)
            theirs = _face(target.at(time).meshes(error), self.target_surface, up)
            return self._judged(subject, mine, target, theirs), target, theirs

        def lasts_against(number: int, span: Span) -> bool:
            found, target, theirs = against(number)
            if not found.holds:
                return False
            ours = _steady_face(subject, mine, self.surface, span)
            others = ours and _steady_face(target, theirs, self.target_surface, span)
            limit = (self.tolerance - found.badness + SLACK) / 2
            return (
                bool(others)
                and travel(ours + others, span, limit, "translation", axes=[up]) <= limit
            )

        lasts = partial(targets.lasts, index, subject.parts, near, distance_to, lasts_against)
        return Sample(worst_of(against(each)[0] for each in near), lasts)


def _steady_face(thing: Subject, face: _Face, side: str, span: Span) -> list[Part]:
    """The parts that make the face, if it is sure to stay the thing's top or bottom. Else none."""
    up, shown = thing.up_axis, thing.parts_at(span.start)
    end, sign, inner = (1, 1, face.low) if side == "top" else (0, -1, face.high)
    reaches = sign * (boxes_of(shown, span.start)[:, end, up] - inner) >= -COPLANAR
    parts = [part for part, does in zip(shown, reaches.tolist(), strict=True) if does]
    sags = max(face.lead / 2 - COPLANAR, FAR, SLACK)
    if rest := list(set(thing.parts).difference(parts)):
        gap = (sign * (inner - swept_boxes(rest, span)[:, end, up])).min(initial=FAR) - COPLANAR
        if not (parts and gap > 0 and travel(parts, span, gap, axes=[up]) <= gap):
            parts = thing.parts
    return parts if travel(parts, span, sags, "translation", axes=[up]) <= sags else []


def _distance(one: Body, other: Body) -> float:
    gap = nearest(one, other)
    return math.inf if gap is None else gap.distance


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
    rivals = (np.abs(normals[:, up]) >= _NEARLY_FLAT_COSINE * areas) & (areas > 0)
    if len(at_top):
        seed = at_top[areas[at_top].argmax()]
        off_plane = np.abs((triangles - triangles[seed, 0]) @ normals[seed] / areas[seed])
        on_plane = is_flat & (off_plane.max(axis=1) <= COPLANAR)
        if areas[on_plane].sum() >= _SMALLEST_FACE * np.abs(normals[:, up]).sum() / 2:
            points, rivals = triangles[on_plane].reshape(-1, 3), rivals & ~on_plane
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    lead = float(heights.max() - heights[rivals].max(initial=-FAR))
    return _Face(float(points[:, up].min()), float(points[:, up].max()), middle, lead)
