"""Subjects that must keep their place: on a carrier, or wherever they are."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.base import worst_of
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import (
    MotionCheck,
    at,
    concluded,
    fine_clumps,
    gap_curve,
    in_part,
    new_points,
    separation,
    unfollowable,
)
from sceneproof.checks.motion.frames import Partners, alone, frames_of, undoing
from sceneproof.checks.outcome import Observation, as_point, undecided
from sceneproof.checks.parameters import MILLIMETRE, Length, Selector
from sceneproof.checks.proof import at_most
from sceneproof.collision.rigid_groups import RigidGroup
from sceneproof.collision.visible_geometry import cloud_of
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform, union
from sceneproof.geometry.motion.pose import IDENTITY, STILL, Chain, Pose, seen_from
from sceneproof.geometry.motion.track import Track, lengths
from sceneproof.geometry.search.cloud import Cloud
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of, form_of
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Surface


class _Drifting(MotionCheck):
    measures, compares_moments = "largest drift of a point since the interval began", True

    tolerance: Length = MILLIMETRE
    """How far any point may drift."""

    def wanted(self) -> str:
        return f"at most {wording.length(self.tolerance)}"

    def measure(self, subject: Subject, job: Job, target: Subject | None = None) -> Observation:
        other = target.name if target else None
        drifts = self._drifts(subject, target.pose.chain if target else STILL, other, job)
        return replace(worst_of(drifts), other=other)

    def _drifts(
        self, subject: Subject, frame: Chain, other: str | None, job: Job
    ) -> Iterator[Observation]:
        if doubt := new_points(subject, job.span):
            yield doubt
        firsts: dict[Part, float] = {}
        for clump in fine_clumps(subject.parts, job.span):
            part, start = clump.parts[0], clump.span.start
            since = firsts.setdefault(part, start)
            if doubt and new_points(
                replace(subject, parts=[part]), replace(clump.span, start=since)
            ):
                since = firsts[part] = start
            if clump.world.chain is frame and not part.shape.deforms:
                yield Observation(subject.name, Status.PASS, measured=0.0)
            elif (undo := undoing(frame, since)) is None:
                message = (
                    f"has nothing to ride on at {wording.seconds(since)}, when {other} is scaled "
                    "to 0; ask `during` an interval that starts later"
                )
                yield undecided(subject.name, "no-frame", message)
            else:
                yield self._drift(subject.name, clump, Pose(undo, frame), since, other)

    def _drift(
        self, name: str, clump: RigidGroup, riding: Pose, since: float, other: str | None
    ) -> Observation:
        """Each point is held against where it would be, had it gone along with the frame."""
        part, goal = clump.parts[0], at_most(self.tolerance)

        def pair(mine: Pose, theirs: Pose) -> tuple[Cloud, Track]:
            along = Pose(clump.world.at(since) @ riding.matrix).then(theirs)
            if not part.shape.deforms:
                return cloud_of(clump, mine), clump.hull(along)
            points = transform(form_of(part, since).points_at(since), part.pose.matrix)
            return Cloud(clump.track(mine)), Track(points, along, clump.span)

        views = seen_from(clump.world.chain, riding.chain)
        gap = separation(*pair(*views))
        worst = gap.worst(clump.span, goal)
        if worst.bound <= goal.limit:
            return Observation(name, Status.PASS, measured=worst.value, badness=worst.value)
        cloud, carried = pair(clump.world, Pose(IDENTITY, riding.chain))
        here = cloud.at(worst.time)
        mends = cloud.spread(at(carried, worst.time)[None])[0] - here
        index = int(lengths(mends).argmax())
        is_shift = lengths(mends - mends[index]).max() <= goal.limit
        far = wording.length(worst.value)
        message = (
            f"{f'slips {far} on {other}' if other else f'moves {far}'} between "
            f"{wording.seconds(since)} and {wording.seconds(round(worst.time, 4))}"
            f"{in_part(clump.part_of(index), name)}; wanted: {self.wanted()}"
        )
        seen = Observation(
            name,
            Status.FAIL,
            message,
            "drifts",
            worst.value,
            worst.value,
            time=worst.time,
            place=as_point(here[index]),
            mend=as_point(mends[index]) if is_shift else None,
            segment=(as_point(here[index]), as_point(here[index] + mends[index])),
            curve=gap_curve("drift", gap, clump.span, self.tolerance),
        )
        return concluded(seen, worst, goal)


class Carried(_Drifting):
    """No subject moves in the target prim's frame.

    Of several targets, the one whose box is nearest at the start counts.
    """

    kind = "carried"
    example = "select: /World/Part, target: /World/Gripper, during: [1, 3]"

    target: Selector
    """The prims that carry them."""

    def sentence(self) -> str:
        return f"{self.select} rides on {self.target} within {wording.length(self.tolerance)}"

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        frames, missing = frames_of(self, self.target, job)
        yield from missing
        start = job.span.start
        partners = Partners(frames, np.array([_box_or_origin(each, start) for each in frames]))
        for subject in subjects:
            if (target := partners.of(subject.name, _box_or_origin(subject, start))) is None:
                yield alone(subject.name)
            else:
                yield unfollowable(subject, job) or self.measure(subject, job, target)


def _box_or_origin(prim: Subject, time: float) -> Floats:
    if parts := [part for part in prim.parts if isinstance(part.shape, Surface)]:
        return union(boxes_of(parts, time))
    return np.nan_to_num(prim.pose.at(time)[[3, 3], :3])


class Still(_Drifting):
    """Each subject holds still, wherever it is."""

    kind = "still"
    example = "select: /World/Gate, during: [1, 2]"

    def sentence(self) -> str:
        return f"{self.select} holds still within {wording.length(self.tolerance)}"
