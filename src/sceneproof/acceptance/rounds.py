"""What one round's result asks of whom, and whether the round got anywhere."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from sceneproof.acceptance.result import Finding, Requirement, Result
from sceneproof.basics.statuses import NextAction, Severity, Status, Verdict

_BEST_FIRST = (Verdict.ACCEPT, Verdict.NEEDS_REVIEW, Verdict.ERROR, Verdict.REJECT)
_QUESTIONS = (NextAction.FIX_ENVIRONMENT, NextAction.REVIEW_SPECIFICATION)
_NOISE = 1e-6


class Point(NamedTuple):
    row: Requirement
    finding: Finding


def points(
    result: Result, action: NextAction, severity: Severity = Severity.REQUIRED
) -> list[Point]:
    return [
        Point(row, finding)
        for row in result.requirements
        if row.severity is severity
        for finding in row.findings
        if finding.next_action is action
    ]


def repairs(result: Result, severity: Severity = Severity.REQUIRED) -> list[Point]:
    """All that a producer is ever told."""
    return points(result, NextAction.REPAIR_SCENE, severity)


def whose_move(result: Result) -> NextAction:
    """Decisions and evidence wait until nothing is left to repair, as a repair makes them lapse."""
    if result.verdict is Verdict.ACCEPT:
        return NextAction.NONE
    # In a broken delivery, what cannot be checked may be only the effect of the breakage.
    if any(point.row.kind == "rule" for point in repairs(result)):
        return NextAction.REPAIR_SCENE
    later = (NextAction.REPAIR_SCENE, NextAction.PROVIDE_EVIDENCE, NextAction.REVIEW_FINDING)
    pressing = (action for action in (*_QUESTIONS, *later) if points(result, action))
    return next(pressing, NextAction.REVIEW_SPECIFICATION)


def advances(result: Result, earlier: Iterable[Result]) -> bool:
    """On each earlier round, so that going round in a circle is no progress."""
    now = {point.finding.id: point.finding for point in repairs(result)}
    for before in earlier:
        was = [point.finding for point in repairs(before)]
        if was and before.scope == result.scope and not any(_eased(f, now.get(f.id)) for f in was):
            return False
    return True


def shortfall(result: Result) -> tuple[int, int, int]:
    """The least is the best."""
    met = (Status.PASS, Status.NO_SUBJECTS)
    unmet = [
        row
        for row in result.requirements
        if row.severity is Severity.REQUIRED and row.kind != "declared" and row.status not in met
    ]
    return _BEST_FIRST.index(result.verdict), len(unmet), len(repairs(result))


def _eased(was: Finding, now: Finding | None) -> bool:
    if now is None or now.code != was.code:
        return True
    if was.badness is None or now.badness is None:
        return now.measured != was.measured  # The check does not say which way is better.
    return now.badness < was.badness - _NOISE
