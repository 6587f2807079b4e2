"""Subjects that must keep their place: on a carrier, or wherever they are."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.base import ToleranceCheck
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import (
    MotionCheck,
    Separation,
    fine_groups,
    in_part,
    points_at,
    topology_doubt,
    tracking_doubt,
)
from sceneproof.checks.motion.frames import NearestFrames, frames_of, inverse_at, own_target
from sceneproof.checks.outcome import Measurement, undecided, worst_of
from sceneproof.checks.parameters import MILLIMETRE, Length, Selector
from sceneproof.collision.rigid_groups import RigidGroup
from sceneproof.collision.visible_geometry import moving_points_of
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import transform, union
from sceneproof.geometry.motion.pose import IDENTITY, STATIC, Chain, Pose, relative_poses
from sceneproof.geometry.motion.track import Track
from sceneproof.geometry.search.moving_points import MovingPoints
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of, form_of
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Surface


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
        start = job.span.start
        nearest = NearestFrames(frames, np.array([_box_or_origin(each, start) for each in frames]))
        for subject in subjects:
            if (target := nearest.of(subject.path, _box_or_origin(subject, start))) is None:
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
