"""Points of two prims that must stay together."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from sceneproof.basics import wording
from sceneproof.checks.base import ToleranceCheck
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import Separation
from sceneproof.checks.motion.frames import NearestFrames, frames_of, instances_of, own_target
from sceneproof.checks.outcome import Measurement, undecided
from sceneproof.checks.parameters import MILLIMETRE, Length, Number, Selector
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.motion.pose import Pose, relative_poses
from sceneproof.geometry.motion.track import Track
from sceneproof.geometry.search.moving_points import MovingPoints
from sceneproof.scene.selection import Subject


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
        nearest = NearestFrames(frames, np.array([box(self.target_point, each) for each in frames]))
        for subject in (one for each in subjects for one in instances_of(each, job)):
            job.saw_keys(subject.pose.chain.keys)
            target = nearest.of(subject.path, box(self.point, subject))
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
