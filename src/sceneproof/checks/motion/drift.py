"""Subjects that must keep their place: at a point of another prim, on a carrier, or at rest."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from sceneproof.basics import wording
from sceneproof.checks.base import ToleranceCheck
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import (
    MotionCheck,
    Separation,
    fine_groups,
    frames_of,
    in_part,
    instances_of,
    inverse_at,
    own_target,
    points_at,
    topology_doubt,
    tracking_doubt,
)
from sceneproof.checks.outcome import Measurement, undecided, worst_of
from sceneproof.checks.parameters import MILLIMETRE, Length, Number, Selector
from sceneproof.collision.rigid_groups import RigidGroup, moving_points_of
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import box_gaps, transform, union
from sceneproof.geometry.motion.pose import IDENTITY, STATIC, Chain, Pose, relative_poses
from sceneproof.geometry.motion.track import MovingPoints, Track
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of, form_of
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Surface

_NOWHERE = 1e300
_CENTRE_WEIGHT = 1e-3
"""Among boxes that are as near as each other, the nearest centre decides."""


def _nearest_frames(
    frames: list[Subject], frame_boxes: list[Floats], subjects: list[Subject], boxes: list[Floats]
) -> Iterator[tuple[Subject, Subject | None]]:
    """Each subject with the frame whose (2, 3) box is nearest to its own. It is never itself."""
    theirs, indices = np.array(frame_boxes), {each.path: i for i, each in enumerate(frames)}
    centres = theirs.mean(axis=1)
    for subject, box in zip(subjects, boxes, strict=True):
        distances = box_gaps(theirs, box) + _CENTRE_WEIGHT * lengths(centres - box.mean(axis=0))
        distances = np.nan_to_num(distances, nan=_NOWHERE, posinf=_NOWHERE)
        if subject.path in indices:
            distances[indices[subject.path]] = np.inf
        yield subject, frames[int(distances.argmin())] if distances.min() < np.inf else None


class _DriftCheck(MotionCheck, ToleranceCheck):
    measures, compares_moments = "largest drift of a point since the interval began", True

    tolerance: Length = MILLIMETRE
    """How far any point may drift."""

    def measure_drift(self, subject: Subject, target: Subject | None, job: Job) -> Measurement:
        """In the target's frame, or with no target in the world's."""
        other = target.path if target else None
        drifts = self._drifts(subject, target.pose.chain if target else STATIC, other, job)
        return replace(worst_of(drifts), subject=subject.path, other=other)

    def _drifts(
        self, subject: Subject, frame: Chain, other: str | None, job: Job
    ) -> Iterator[Measurement]:
        if doubt := topology_doubt(subject, job.span):
            yield doubt
        first_shown: dict[Part, float] = {}
        for group in fine_groups(subject.parts, job.span):
            part, start = group.parts[0], group.span.start
            since = first_shown.setdefault(part, start)
            alone = replace(subject, parts=[part])
            if doubt and topology_doubt(alone, replace(group.span, start=since)):
                since = first_shown[part] = start
            if group.world.chain is frame and not part.shape.deforms:
                yield Measurement(True, 0.0)
            elif (inverse := inverse_at(frame, since)) is None:
                message = (
                    f"has nothing to ride on at {wording.seconds(since)}, when {other} is scaled "
                    "to 0; ask `during` an interval that starts later"
                )
                yield undecided(subject.path, "no-frame", message)
            else:
                yield self._drift(subject.path, group, Pose(inverse, frame), since, other)

    def _drift(
        self, name: str, group: RigidGroup, riding: Pose, since: float, other: str | None
    ) -> Measurement:
        """Each point is held against where it would be, had it gone along with the frame."""
        part = group.parts[0]

        def pair(mine: Pose, theirs: Pose) -> tuple[MovingPoints, Track]:
            along = Pose(group.world.at(since) @ riding.matrix).then(theirs)
            if not part.shape.deforms:
                return moving_points_of(group, mine), group.bounding_track(along)
            points = transform(form_of(part, since).points_at(since), part.pose.matrix)
            return MovingPoints(group.track(mine)), Track(points, along, group.span)

        views = relative_poses(group.world.chain, riding.chain)
        gap = Separation(*pair(*views), self.tolerance)
        worst = gap.worst
        if gap.is_proved:
            return Measurement(True, worst.value)
        cloud, carried = pair(group.world, Pose(IDENTITY, riding.chain))
        here = cloud.at(worst.time)
        mends = cloud.interpolate(points_at(carried, worst.time)[None])[0] - here
        index = int(lengths(mends).argmax())
        is_shift = lengths(mends - mends[index]).max() <= self.goal.limit
        far = wording.length(worst.value)
        message = (
            f"{f'slips {far} on {other}' if other else f'moves {far}'} between "
            f"{wording.seconds(since)} and {wording.seconds(round(worst.time, 4))}"
            f"{in_part(group.part_of(index), name)}; wanted: {self.wanted()}"
        )
        failure = Measurement(
            False,
            worst.value,
            message,
            code="drifts",
            place=here[index],
            mend=mends[index] if is_shift else None,
            segment=(here[index], here[index] + mends[index]),
        )
        return gap.concluded(failure, "drift")


class Carried(_DriftCheck):
    """No subject moves in the target prim's frame.

    Of several targets, the one whose box is nearest at the start counts.

    It compares one moment with another, so with `at` it is UNKNOWN.
    """

    kind = "carried"
    example = "select: /World/Part, target: /World/Gripper, during: [1, 3]"

    target: Selector
    """The prims that carry them."""

    def sentence(self) -> str:
        return f"{self.select} rides on {self.target} within {self.allowed}"

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        frames, missing = frames_of(self, self.target, job)
        yield from missing
        theirs = [_box_or_origin(each, job.span.start) for each in frames]
        mine = [_box_or_origin(each, job.span.start) for each in subjects]
        for subject, target in _nearest_frames(frames, theirs, subjects, mine):
            if target is None:
                yield own_target(subject.path)
            else:
                yield tracking_doubt(subject, job) or self.measure_drift(subject, target, job)


def _box_or_origin(prim: Subject, time: float) -> Floats:
    if parts := [part for part in prim.parts if isinstance(part.shape, Surface)]:
        return union(boxes_of(parts, time))
    return np.nan_to_num(prim.pose.at(time)[[3, 3], :3])


class Still(_DriftCheck):
    """Each subject holds still, wherever it is.

    It compares one moment with another, so with `at` it is UNKNOWN.
    """

    kind = "still"
    example = "select: /World/Gate, during: [1, 2]"

    def sentence(self) -> str:
        return f"{self.select} holds still within {self.allowed}"

    def measure_over(self, subject: Subject, job: Job) -> Measurement:
        return self.measure_drift(subject, None, job)


def _without_units(value: Any) -> Any:
    if isinstance(value, list) and any(isinstance(x, str) and x[-1:].isalpha() for x in value):
        raise ValueError("is in the prim's own units, like mesh points, so give bare numbers")
    return value


OwnPoint = Annotated[tuple[Number, Number, Number], BeforeValidator(_without_units)]


def _named(point: OwnPoint) -> str:
    coordinates = ", ".join(wording.number(x, 6) for x in point)
    return f"the point ({coordinates})" if any(point) else "the origin"


class Attached(ToleranceCheck):
    """A point of each subject and a point of the target coincide.

    Of several targets, the one whose point is nearest at the start counts.
    """

    kind, measures = "attached", "largest distance"
    example = "select: /World/Rod, target: /World/Crank, target_point: [0.1, 0, 0]"
    continuous, simulates, reads = True, True, "prims"

    target: Selector
    """The prims that they are attached to."""
    point: OwnPoint = (0.0, 0.0, 0.0)
    """In the subject's own coordinates and units, like mesh points."""
    target_point: OwnPoint = (0.0, 0.0, 0.0)
    """The same in the target's."""
    tolerance: Length = MILLIMETRE
    """How far apart the points may be."""

    def sentence(self) -> str:
        mine, theirs = _named(self.point).capitalize(), _named(self.target_point)
        return f"{mine} of {self.select} stays on {theirs} of {self.target} within {self.allowed}"

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        def box(point: OwnPoint, prim: Subject) -> Floats:
            return transform(np.array([point, point]), prim.pose.at(job.span.start))

        frames, missing = frames_of(self, self.target, job)
        yield from missing
        subjects = [one for each in subjects for one in instances_of(each, job)]
        theirs = [box(self.target_point, each) for each in frames]
        mine = [box(self.point, each) for each in subjects]
        for subject, target in _nearest_frames(frames, theirs, subjects, mine):
            job.saw_keys(subject.pose.chain.keys)
            yield self._measure_gap(subject, target, job) if target else own_target(subject.path)

    def _measure_gap(self, subject: Subject, target: Subject, job: Job) -> Measurement:
        ends = (np.array([self.point]), subject.pose), (np.array([self.target_point]), target.pose)
        for _, pose in ends:
            moments = np.append(pose.chain.keys, job.span.start)
            if not np.isfinite(pose.matrices(moments)).all():
                message = f"or {target.path} has a transform that is not finite; mend that first"
                return undecided(subject.path, "unmeasurable", message)
        views = zip(ends, relative_poses(subject.pose.chain, target.pose.chain), strict=True)
        one, other = (Track(p, Pose(pose.matrix).then(view), job.span) for (p, pose), view in views)
        gap = Separation(MovingPoints(one), other, self.tolerance)
        far, time = gap.worst.value, gap.worst.time
        here, there = (transform(point, pose.at(time))[0] for point, pose in ends)
        failure = Measurement(
            False,
            far,
            f"is {wording.length(far)} off its point on {target.path}{job.when(time)}; "
            f"wanted: {self.wanted()}",
            code="detached",
            place=here,
            mend=there - here,
            segment=(here, there),
            subject=subject.path,
            other=target.path,
        )
        return gap.concluded(failure, "distance between the points")
