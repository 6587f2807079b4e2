"""What the checks that hold between the samples share: from a search's end to an observation."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.base import Settled
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Curve, Observation, undecided
from sceneproof.checks.parameters import SLACK
from sceneproof.collision.rigid_groups import can_be_followed
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.search.goal import Goal, Worst
from sceneproof.scene.selection import Subject


def curve_error(tolerance: float) -> float:
    """How near a curved shape's triangles must lie to its surface, for a tolerance."""
    return min(max(tolerance / 10, 2e-5), 2e-4)


def at_most(limit: float, floor: float = -math.inf) -> Goal:
    return Goal(limit + SLACK, floor=floor)


def concluded(seen: Observation, worst: Worst, goal: Goal) -> Observation:
    """`seen` describes the worst moment found as a failure. It stands only if it is one."""
    if worst.value > goal.limit:
        return replace(seen, status=Status.FAIL)
    if worst.bound <= goal.limit:
        return replace(seen, status=Status.PASS, message="", mend=None)
    message = (
        f"complies at every moment sampled, {wording.seconds(worst.time)} being the worst, but "
        "its motion between them could not be bounded closely enough to prove it; "
        "allow more tolerance, or ask about a shorter interval"
    )
    return replace(seen, status=Status.UNKNOWN, code="unproved", message=message, mend=None)


def curve_of(
    label: str,
    at: Callable[[float], float | None],
    span: Span,
    min: float | None = None,
    max: float | None = None,
) -> Curve | None:
    """Of a length. A single moment has none."""
    return None if span.is_moment else Curve(label, "m", at, (span.start, span.end), min, max)


def require_followable(subjects: Iterable[Subject], job: Job) -> None:
    if job.span.is_moment:
        return
    for subject in subjects:
        for part in subject.parts:
            if part.changes and not can_be_followed(part):
                message = (
                    f"cannot be followed through time, since the dimensions of {part.path} are "
                    "animated; animate its scale instead, or ask for single moments with `at`"
                )
                raise Settled(undecided(subject.name, "unproved", message))
