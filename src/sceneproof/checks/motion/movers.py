"""Which of a subject's parts stand for it, where they do not all move as one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import topology_doubt
from sceneproof.checks.outcome import Measurement, worst_of
from sceneproof.checks.parameters import MILLIMETRE
from sceneproof.collision.rigid_groups import RigidGroup, rigid_groups_of
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import INSTANT
from sceneproof.scene.selection import Subject

Mover = list[RigidGroup]
"""Something that moves as one, in each stretch of time in which any of it is shown."""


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
