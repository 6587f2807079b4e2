"""What the checks that follow one subject through time share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import ClassVar

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks import proof
from sceneproof.checks.base import EachCheck, Settled
from sceneproof.checks.context import Context, Job
from sceneproof.checks.outcome import Curve, Observation, undecided
from sceneproof.checks.parameters import MILLIMETRE
from sceneproof.collision.rigid_groups import RigidGroup, clumps_of
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.timeline import Span, merge
from sceneproof.geometry.motion.track import Track, batches
from sceneproof.geometry.search.cloud import Cloud
from sceneproof.geometry.search.goal import JUST_BEFORE, Goal, Worst
from sceneproof.geometry.search.pieces import Quantity
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Mesh, Surface

_CURVE_SHARE = 2e-4
"""Of a shape's size: how near its points lie to its curved surface, where motion grows with it."""
UNBOUNDED = (
    "its kind of motion (such as dual-quaternion skinning) allows no proof between two moments; "
    "bake it to points or transforms"
)


class MotionCheck(EachCheck):
    continuous, simulates, unit = True, True, "m"
    compares_moments: ClassVar[bool] = False
    """It would hold of anything at a single moment."""

    def span(self, context: Context) -> Span:
        span = super().span(context)
        if self.compares_moments and span.is_moment and (self.at is not None or self.during):
            message = "is asked about one moment, in which nothing can move; give an interval"
            raise Settled(undecided(self.select, "one-moment", f"{message} with `during`"))
        return span

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        return [unfollowable(each, job) or self.measure(each, job) for each in subjects]


def unfollowable(subject: Subject, job: Job) -> Observation | None:
    """Why the subject cannot be followed through the span. The other subjects still can."""
    if any(len(part.shown.keys) for part in subject.parts) and not job.span.is_moment:
        job.note("What appears or vanishes counts only while it is shown.")
    try:
        proof.require_followable([subject], job)
    except Settled as settled:
        return settled.observations[0]
    return None


def new_points(subject: Subject, span: Span) -> Observation | None:
    """The doubt that a mesh raises when it comes back with other faces."""
    for part in subject.parts:
        assert isinstance(part.shape, Surface)
        if not len(part.shape.breaks):
            continue
        times = [each.start for each in span.split(part.shape.breaks) if part.shown.ever(each)]
        for (one, _), (other, time) in pairwise((part.shape.at(time), time) for time in times):
            if isinstance(one, Mesh) and isinstance(other, Mesh) and one.faces.same_as(other.faces):
                continue
            message = (
                f"has other faces from {wording.seconds(time)} on{in_part(part, subject.name)}, so "
                "its points cannot be followed; ask `during` an interval that stops short of that"
            )
            return replace(undecided(subject.name, "new-points", message), time=time)
    return None


def in_part(part: Part, subject: str) -> str:
    """` (in /World/Arm/Tip)`, or nothing where the part is the subject."""
    return "" if part.name == subject else f" (in {part.name})"


def fine_clumps(parts: Iterable[Part], span: Span) -> Iterator[RigidGroup]:
    return map(finely, clumps_of(parts, span, MILLIMETRE))


def finely(clump: RigidGroup) -> RigidGroup:
    """The clump with curved surfaces as fine for a bead as for a tank."""
    fine = RigidGroup(clump.parts, clump.span, _CURVE_SHARE * clump.size or MILLIMETRE)
    fine.box = clump.box
    return fine


def concluded(seen: Observation, worst: Worst, goal: Goal) -> Observation:
    """As `proof.concluded`, and where no tolerance would help, it says so."""
    seen = proof.concluded(seen, worst, goal)
    if seen.status is Status.UNKNOWN and np.isinf(worst.bound):
        return replace(seen, message=f"complies at every moment sampled, but {UNBOUNDED}")
    return seen


def separation(one: Cloud, other: Track) -> Quantity:
    """The greatest distance between a point of the cloud and its like on another track."""
    track = one.track

    def values(times: Floats, before: bool) -> Floats:
        return np.concatenate([
            one.longest(track.at(times[batch], before) - other.at(times[batch], before))
            for batch in batches(len(times), track.count)
        ])  # fmt: skip

    def excess(starts: Floats, ends: Floats) -> Floats:
        return track.stray(starts, ends) + other.stray(starts, ends)

    return Quantity(merge((track.keys, other.keys)), values, excess, one.cost)


def gap_curve(label: str, gap: Quantity, span: Span, limit: float) -> Curve | None:
    return proof.curve_of(label, gap.at, plotted(span), max=limit)


def plotted(span: Span) -> Span:
    """Closed, since a plot asks about both its ends."""
    return Span(span.start, max(span.start, span.end - JUST_BEFORE * span.open))


def at(track: Track, time: float) -> Floats:
    """(n, 3) places."""
    return np.asarray(track.at(np.array([time]))[0])
