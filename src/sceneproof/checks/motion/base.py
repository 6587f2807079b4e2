"""What the checks of motion share: tracking a subject, its main mover, and target frames."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import ClassVar

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.base import Check
from sceneproof.checks.context import Context, Job
from sceneproof.checks.outcome import Measurement, Settled, undecided, worst_of
from sceneproof.checks.parameters import MILLIMETRE
from sceneproof.checks.proof import at_most, concluded, curve_of, unfollowable
from sceneproof.collision.rigid_groups import RigidGroup, rigid_groups_of
from sceneproof.geometry.arrays import Floats, batches
from sceneproof.geometry.motion.pose import Chain
from sceneproof.geometry.motion.timeline import Span, merge
from sceneproof.geometry.motion.track import MovingPoints, Track
from sceneproof.geometry.search.worst_case import SearchGoal, TimeFunction, WorstCase
from sceneproof.geometry.tolerances import (
    INSTANT,
    JUST_BEFORE,
    SINGULAR_CONDITION,
    TESSELLATION_SHARE,
)
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import PolygonMesh, Surface

UNBOUNDED = (
    "its kind of motion (such as dual-quaternion skinning) allows no proof between two moments; "
    "bake it to points or transforms"
)
Mover = list[RigidGroup]
"""Something that moves as one, in each stretch of time in which any of it is shown."""


class MotionCheck(Check):
    """Tracks each subject's points through time, in `measure_over`."""

    continuous, simulates, unit = True, True, "m"
    compares_moments: ClassVar[bool] = False
    """It compares one moment with another, so a single moment would pass anything."""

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
    """Why the subject cannot be tracked, if it cannot. Notes if it is not shown throughout."""
    if any(len(part.shown.keys) for part in subject.parts) and not job.span.is_moment:
        job.note("What appears or vanishes counts only while it is shown.")
    return unfollowable(subject, job.span)


def topology_doubt(subject: Subject, span: Span) -> Measurement | None:
    """UNKNOWN if a mesh is shown with different faces at two times of the span."""
    for part in subject.parts:
        assert isinstance(part.shape, Surface)
        if not len(part.shape.breaks):
            continue
        times = [each.start for each in span.split(part.shape.breaks) if part.shown.ever(each)]
        for (one, _), (other, time) in pairwise((part.shape.at(time), time) for time in times):
            if (
                isinstance(one, PolygonMesh)
                and isinstance(other, PolygonMesh)
                and one.faces.same_as(other.faces)
            ):
                continue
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


def refined(group: RigidGroup) -> RigidGroup:
    """The group with its curved surfaces tessellated in proportion to its size."""
    fine = RigidGroup(group.parts, group.span, TESSELLATION_SHARE * group.size or MILLIMETRE)
    fine.box = group.box
    return fine


def conclude_motion(failure: Measurement, worst: WorstCase, goal: SearchGoal) -> Measurement:
    """As `concluded`, but where no tolerance would give a proof, the message says so."""
    found = concluded(failure, worst, goal)
    if found.holds is None and np.isinf(worst.bound):
        return replace(found, message=f"complies at every moment sampled, but {UNBOUNDED}")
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


def frames_of(check: Check, target: str, job: Job) -> tuple[list[Subject], list[Measurement]]:
    """The prims that a target names, a PointInstancer as its instances, and what is missing."""
    targets, missing = check.choose_targets(target, job, geometry=False)
    frames = [frame for each in targets for frame in instances_of(each, job)]
    for frame in frames:
        job.saw_keys(frame.pose.chain.keys)
    return frames, missing


def instances_of(subject: Subject, job: Job) -> list[Subject]:
    """A PointInstancer's instances, or else the prim. Each has all its parts, shown or not."""
    layout = job.scene.layout
    if (node := layout.nodes.get(subject.path)) is None:
        return [subject]
    return [
        Subject.of(each, job.scene, layout.parts[each.start : each.stop])
        for each in node.instances or [node]
    ]


def inverse_at(chain: Chain, time: float) -> Floats | None:
    """The matrix from the world to the chain's frame. None if that is scaled to nothing."""
    matrix = chain.at(time)
    if not np.linalg.cond(matrix[:3, :3]) < SINGULAR_CONDITION:
        return None
    return np.asarray(np.linalg.inv(matrix), np.float64)


def own_target(path: str) -> Measurement:
    message = "is its own only target, so nothing is compared; name another prim in `target`"
    return undecided(path, "no-pair", message)


def measure_main_mover(
    subject: Subject, job: Job, measure: Callable[[Mover], Measurement]
) -> Measurement:
    """The geometry that goes with the subject's own prim counts. Failing that, all must agree."""
    largest, *others = movers = _movers(subject, job.span)
    if not others:
        return _measure_mover(subject, largest, measure)
    # If the prim is static, its own geometry counts only where it is the largest: a static label
    # must not stand for the machine that moves beneath the prim.
    candidates = movers if subject.pose.moves else [largest]
    own = next((each for each in candidates if each[0].world.chain is subject.pose.chain), None)
    if own is not None:
        job.note("Where a subject's parts move differently, what goes with its own prim counts.")
        main = _measure_mover(subject, own, measure)
        rest = _names([each for each in movers if each is not own])
        return replace(main, message=f"{main.message}; if {rest} is meant, select that")
    found = [_measure_mover(subject, each, measure) for each in movers]
    passing = [mover for mover, each in zip(movers, found, strict=True) if each.holds]
    worst = worst_of(found)
    if worst.status is not Status.FAIL or not passing:
        return worst
    failing = _names([movers[found.index(worst)]])
    message = (
        f"has parts that move differently: {_names(passing)} would pass, "
        f"but {failing} {worst.message}; select the part that is meant, or each of them"
    )
    return worst.doubted("many-motions", message)


def _measure_mover(
    subject: Subject, mover: Mover, measure: Callable[[Mover], Measurement]
) -> Measurement:
    whole = Span(mover[0].span.start, mover[-1].span.end, mover[-1].span.open)
    return topology_doubt(replace(subject, parts=list(mover[0].parts)), whole) or measure(mover)


def _names(movers: list[Mover]) -> str:
    return wording.listing([mover[0].parts[0].name for mover in movers], joiner="or")


def _movers(subject: Subject, span: Span) -> list[Mover]:
    """The largest first."""
    by_motion: dict[object, list[RigidGroup]] = {}
    for group in rigid_groups_of(subject.parts, span, MILLIMETRE):
        part = group.parts[0]
        by_motion.setdefault(part if part.shape.deforms else group.world.chain, []).append(group)
    movers = [_joined(groups) for groups in by_motion.values()]
    if len(movers) > 1:
        movers.sort(key=lambda mover: -max(group.size for group in mover))
    return movers


def _joined(groups: list[RigidGroup]) -> Mover:
    """Joins spans that overlap, so that a lamp blinking on a door does not split its motion."""
    runs: list[list[RigidGroup]] = []
    end = -1.0
    for group in sorted(groups, key=lambda group: group.span.start):
        if group.span.start > end + INSTANT:
            runs.append([])
        runs[-1].append(group)
        end = max(end, group.span.end)
    return [run[0] if len(run) == 1 else _whole(run) for run in runs]


def _whole(run: list[RigidGroup]) -> RigidGroup:
    last = max((group.span for group in run), key=lambda span: (span.end, not span.open))
    largest = max(run, key=lambda group: group.size)
    return RigidGroup(largest.parts, Span(run[0].span.start, last.end, last.open), MILLIMETRE)
