"""What the checks of motion share: tracking a subject's points, and finding its target."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import ClassVar

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction
from sceneproof.checks.base import Check
from sceneproof.checks.context import Context, Job
from sceneproof.checks.outcome import Measurement, Settled, failed, undecided
from sceneproof.checks.parameters import MILLIMETRE
from sceneproof.checks.proof import at_most, concluded, curve_of, unfollowable
from sceneproof.collision.rigid_groups import RigidGroup, rigid_groups_of
from sceneproof.geometry.arrays import Floats, Ints, batches, lengths
from sceneproof.geometry.boxes import box_gaps, diagonal
from sceneproof.geometry.motion.pose import Chain
from sceneproof.geometry.motion.timeline import Span, merge
from sceneproof.geometry.motion.track import MovingPoints, Track
from sceneproof.geometry.search.worst_case import SearchGoal, TimeFunction, WorstCase
from sceneproof.geometry.tolerances import (
    JUST_BEFORE,
    SINGULAR_CONDITION,
    TESSELLATION_SHARE,
)
from sceneproof.scene.flipbook import Flipbook
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Grain, Subject
from sceneproof.scene.shapes import PolygonMesh, Surface

UNBOUNDED = (
    "its kind of motion (such as dual-quaternion skinning) allows no proof between two moments; "
    "bake it to points or transforms"
)
_ELSEWHERE = 0.25
"""Of a mesh's size: one that takes over from this far away is no mere remesh."""
_NOWHERE = 1e300
_CENTRE_WEIGHT = 1e-3
"""Among boxes that are as near as each other, the nearest centre decides."""


class MotionCheck(Check):
    """Tracks each subject's points through time, in `measure_over`."""

    continuous, simulates, unit = True, True, "m"
    compares_moments: ClassVar[bool] = False
    """It compares one moment with another, so a single moment would pass anything."""

    def grain(self) -> Grain:
        return "placed"

    def span(self, context: Context) -> Span:
        span = super().span(context)
        if self.compares_moments and span.is_moment and (self.at is not None or self.during):
            message = "is asked about one moment, in which nothing can move; give an interval"
            raise Settled(undecided(self.select, "one-moment", f"{message} with `during`"))
        return span

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        return measure_each(subjects, job, lambda subject: self.measure_over(subject, job))


def measure_each(
    subjects: list[Subject], job: Job, measure: Callable[[Subject], Measurement]
) -> list[Measurement]:
    """A subject that cannot be tracked is UNKNOWN, and the others are still measured."""
    return [
        tracking_doubt(each, job) or replace(measure(each), subject=each.path) for each in subjects
    ]


def tracking_doubt(subject: Subject, job: Job) -> Measurement | None:
    """Why the subject cannot be tracked, if it cannot."""
    return unfollowable(subject, job.span)


def topology_doubt(subject: Subject, span: Span) -> Measurement | None:
    """No pass if a mesh is shown with different faces at two times of the span."""
    for part in subject.parts:
        assert isinstance(part.shape, Surface)
        if not len(part.shape.breaks):
            continue
        times = [each.start for each in span.split(part.shape.breaks) if part.shown.ever(each)]
        for (one, _), (other, time) in pairwise((part.shape.at(time).cage, time) for time in times):
            if (
                isinstance(one, PolygonMesh)
                and isinstance(other, PolygonMesh)
                and one.faces.same_as(other.faces)
            ):
                continue
            shift = float(lengths((other.box - one.box).mean(axis=0)))
            if isinstance(part.shape, Flipbook) and shift > _ELSEWHERE * diagonal(one.box):
                message = (
                    f"is swapped for another mesh in another place at {wording.seconds(time)}"
                    f"{in_part(part, subject.path)}; animate a single mesh, or if they are "
                    "separate things, select each"
                )
                return failed(subject.path, "swapped", message, time=time)
            message = (
                f"has other faces from {wording.seconds(time)} on{in_part(part, subject.path)}, so "
                "its points cannot be followed; ask `during` an interval that stops short of that"
            )
            return undecided(subject.path, "new-points", message, time=time)
    return None


def in_part(part: Part, subject: str) -> str:
    """` (in /World/Arm/Tip)`, or nothing where the part is the subject."""
    return "" if part.name == subject else f" (in {part.name})"


def fine_groups(parts: Iterable[Part], span: Span) -> Iterator[RigidGroup]:
    return map(refined, rigid_groups_of(parts, span, MILLIMETRE))


def refined(group: RigidGroup, span: Span | None = None) -> RigidGroup:
    """The group, or its parts in another span, tessellated in proportion to its size."""
    error = TESSELLATION_SHARE * group.size or MILLIMETRE
    fine = RigidGroup(group.parts, span or group.span, error)
    if span is None:
        fine.box = group.box
    return fine


def triangles_of(group: RigidGroup) -> Ints:
    """Those of all its parts, over `group.points`."""
    placed = zip(group.meshes, group.starts, strict=False)
    return np.vstack([mesh.triangles + start for mesh, start in placed])


def conclude_motion(failure: Measurement, worst: WorstCase, goal: SearchGoal) -> Measurement:
    """As `concluded`, but where no tolerance would give a proof, the message says so."""
    found = concluded(failure, worst, goal)
    if found.holds is None and np.isinf(worst.bound):
        message = f"complies at every moment sampled, but {UNBOUNDED}"
        return replace(found, message=message, action=NextAction.REPAIR_SCENE)
    return found


class Separation:
    """The search for the greatest distance of any point from the same point on another track."""

    def __init__(self, one: MovingPoints, other: Track, tolerance: float) -> None:
        track = one.track

        def values(times: Floats, before: bool) -> Floats:
            return max_lengths(one, times, lambda at: track.at(at, before) - other.at(at, before))

        def excess(starts: Floats, ends: Floats) -> Floats:
            return track.chord_errors(starts, ends) + other.chord_errors(starts, ends)

        self._span, self._tolerance, self._goal = track.span, tolerance, at_most(tolerance)
        self._gap = TimeFunction(merge((track.keys, other.keys)), values, excess, one.cost)
        self.worst = self._gap.worst(track.span, self._goal)
        self.is_proved = self.worst.bound <= self._goal.limit

    def concluded(self, failure: Measurement, label: str) -> Measurement:
        """The verdict, given a description of the worst moment and a label for the plot."""
        curve = curve_of(label, self._gap.at, plot_span(self._span), max=self._tolerance)
        return conclude_motion(replace(failure, curve=curve), self.worst, self._goal)


def max_lengths(cloud: MovingPoints, times: Floats, vectors: Callable[[Floats], Floats]) -> Floats:
    """At each time, the longest of the vectors that the points have. Batches bound the memory."""
    some_times = (times[batch] for batch in batches(len(times), cloud.track.count))
    return np.concatenate([cloud.max_lengths(vectors(some)) for some in some_times])


def plot_span(span: Span) -> Span:
    """The span made closed, since a plot evaluates both its ends."""
    return Span(span.start, max(span.start, span.end - JUST_BEFORE * span.open))


def points_at(track: Track, time: float) -> Floats:
    """(n, 3)."""
    return np.asarray(track.at(np.array([time]))[0])


def nearest_targets(
    targets: list[Subject], target_boxes: list[Floats], subjects: list[Subject], boxes: list[Floats]
) -> Iterator[tuple[Subject, Subject | None]]:
    """Each subject with the target whose (2, 3) box is nearest to its own. It is never itself."""
    theirs, indices = np.array(target_boxes), {each.path: i for i, each in enumerate(targets)}
    centres = theirs.mean(axis=1)
    for subject, box in zip(subjects, boxes, strict=True):
        distances = box_gaps(theirs, box) + _CENTRE_WEIGHT * lengths(centres - box.mean(axis=0))
        distances = np.nan_to_num(distances, nan=_NOWHERE, posinf=_NOWHERE)
        if subject.path in indices:
            distances[indices[subject.path]] = np.inf
        yield subject, targets[int(distances.argmin())] if distances.min() < np.inf else None


def inverse_at(chain: Chain, time: float) -> Floats | None:
    """The matrix from the world to the chain's frame. None if that is scaled to nothing."""
    matrix = chain.at(time)
    if not np.linalg.cond(matrix[:3, :3]) < SINGULAR_CONDITION:
        return None
    return np.asarray(np.linalg.inv(matrix), np.float64)


def own_target(path: str) -> Measurement:
    message = "is its own only target, so nothing is compared; name another prim in `target`"
    return undecided(path, "no-pair", message)
