"""Which of a subject's parts stand for it, where they do not all move as one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.base import worst_of
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import new_points
from sceneproof.checks.outcome import Observation
from sceneproof.checks.parameters import MILLIMETRE
from sceneproof.collision.rigid_groups import RigidGroup, clumps_of
from sceneproof.geometry.motion.timeline import INSTANT, Span
from sceneproof.scene.selection import Subject

Mover = list[RigidGroup]
"""Something that moves as one, in each stretch of time in which any of it is shown."""


def judged(subject: Subject, job: Job, judge: Callable[[Mover], Observation]) -> Observation:
    """The geometry that goes with the subject's own prim counts. Failing that, all must agree."""
    lead, *others = movers = _movers(subject, job.span)
    if not others:
        return _judged(subject, lead, judge)
    # A label on a prim that stands still does not speak for the machine that moves beneath it.
    candidates = movers if subject.pose.moves else [lead]
    own = next((each for each in candidates if each[0].world.chain is subject.pose.chain), None)
    if own is not None:
        job.note("Where a subject's parts move differently, what goes with its own prim counts.")
        seen = _judged(subject, own, judge)
        rest = _names([each for each in movers if each is not own])
        return replace(seen, message=f"{seen.message}; if {rest} is meant, select that")
    all_seen = [_judged(subject, each, judge) for each in movers]
    passing = [m for m, seen in zip(movers, all_seen, strict=True) if seen.status is Status.PASS]
    worst = worst_of(all_seen)
    if worst.status is not Status.FAIL or not passing:
        return worst
    failing = _names([movers[all_seen.index(worst)]])
    message = (
        f"has parts that move differently: {_names(passing)} would pass, "
        f"but {failing} {worst.message}; select the part that is meant, or each of them"
    )
    return replace(worst, status=Status.UNKNOWN, code="many-motions", message=message)


def _judged(subject: Subject, mover: Mover, judge: Callable[[Mover], Observation]) -> Observation:
    whole = Span(mover[0].span.start, mover[-1].span.end, mover[-1].span.open)
    return new_points(replace(subject, parts=list(mover[0].parts)), whole) or judge(mover)


def _names(movers: list[Mover]) -> str:
    return wording.listing([mover[0].parts[0].name for mover in movers], joiner="or")


def _movers(subject: Subject, span: Span) -> list[Mover]:
    """The largest first."""
    groups: dict[object, list[RigidGroup]] = {}
    for clump in clumps_of(subject.parts, span, MILLIMETRE):
        part = clump.parts[0]
        groups.setdefault(part if part.shape.deforms else clump.world.chain, []).append(clump)
    movers = [_joined(clumps) for clumps in groups.values()]
    if len(movers) > 1:
        movers.sort(key=lambda mover: -max(clump.size for clump in mover))
    return movers


def _joined(clumps: list[RigidGroup]) -> Mover:
    """A lamp that blinks on a door does not cut the door's motion in two."""
    runs: list[list[RigidGroup]] = []
    end = -1.0
    for clump in sorted(clumps, key=lambda clump: clump.span.start):
        if clump.span.start > end + INSTANT:
            runs.append([])
        runs[-1].append(clump)
        end = max(end, clump.span.end)
    return [run[0] if len(run) == 1 else _whole(run) for run in runs]


def _whole(run: list[RigidGroup]) -> RigidGroup:
    last = max((clump.span for clump in run), key=lambda span: (span.end, not span.open))
    largest = max(run, key=lambda clump: clump.size)
    return RigidGroup(largest.parts, Span(run[0].span.start, last.end, last.open), MILLIMETRE)
