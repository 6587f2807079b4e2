"""Turns a check's measurements into a row of the result."""

import hashlib
import json
import math
import traceback
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sceneproof.acceptance.result import Finding, Requirement, Subjects
from sceneproof.basics.deadlines import OvertimeError
from sceneproof.basics.errors import InputError
from sceneproof.basics.limits import PastLimitError
from sceneproof.basics.statuses import NextAction, Status
from sceneproof.basics.wording import storable
from sceneproof.checks.outcome import (
    Curve,
    Measured,
    Measurement,
    Outcome,
    Point,
    errored,
    undecided,
)
from sceneproof.scene import diagnostics
from sceneproof.scene.scene import Scene

_WORST_FIRST = (Status.FAIL, Status.ERROR, Status.UNKNOWN, Status.PASS)


@dataclass(frozen=True)
class Assessed:
    """A finished row, with what the comparison with a previous result and the report need."""

    row: Requirement
    judged: frozenset[str] | None = frozenset()
    """The subjects that were decided. None where a subject's absence is itself checked."""
    curves: Mapping[str, Curve] = field(default_factory=dict)
    """By the id of their finding."""
    chosen: Container[str] | None = None
    """Its subjects and targets, or for a rule every prim. None if it did not get that far."""
    simulations: Mapping[str, Scene] = field(default_factory=dict)
    """By the id of a finding, the simulated scene that it was measured in."""


def awaiting(row: str, code: str, message: str, action: NextAction) -> Outcome:
    """The outcome of a row that stays UNKNOWN until someone takes that action."""
    return Outcome([undecided(row, code, message, action=action)], inspected=0)


def passing(row: str, *notes: str) -> Outcome:
    """The outcome of a row that an answer has closed."""
    return Outcome([Measurement(True, subject=row)], inspected=0, complete=True, notes=[*notes])


def error_row(row: Requirement, error: Exception) -> Assessed:
    """An ERROR row that says why it could not be checked. Input past a limit ends the whole run."""
    if isinstance(error, PastLimitError):
        raise error
    code = "limit"
    if isinstance(error, OvertimeError):
        message = str(error).removesuffix(".")
    elif isinstance(error, MemoryError):
        message = "ran out of memory; give the check more, or a part of the scene"
    elif isinstance(error, InputError):
        message = f"could not be checked: {error}"
    else:
        code, frame = "crash", traceback.extract_tb(error.__traceback__)[-1]
        message = (
            f"crashed in {Path(frame.filename).name}:{frame.lineno} with {type(error).__name__}: "
            f"{diagnostics.cause(error)}; this is a fault of the checker, so please report it"
        )
    return fill(row, Outcome([errored(row.id, code, message)], inspected=0))


def _finding_id(requirement: str, seen: Measurement) -> str:
    subjects = sorted(filter(None, (seen.subject, seen.other)))
    return hashlib.sha256(json.dumps([requirement, *subjects]).encode()).hexdigest()[:16]


def fill(
    row: Requirement, outcome: Outcome, on_failure: NextAction = NextAction.REPAIR_SCENE
) -> Assessed:
    """`row` says what was asked; the outcome adds what was found."""
    seen = sorted(outcome.measurements, key=lambda o: (_WORST_FIRST.index(o.status), -o.badness))
    usual = {
        Status.FAIL: on_failure,
        Status.UNKNOWN: NextAction.REVIEW_SPECIFICATION,
        Status.ERROR: NextAction.FIX_ENVIRONMENT,
    }
    faults = _one_per_subject(seen)
    findings = [_finding(row.id, each, each.action or usual[each.status]) for each in faults]
    nothing_found = Status.PASS if outcome.inspected else Status.NO_SUBJECTS
    status = seen[0].status if seen else nothing_found
    measured = outcome.measured
    if measured is None:
        with_value = [each for each in seen if each.measured is not None]
        # Beside a failure that has no number, a passing subject's number would mislead.
        if with_value and (with_value[0].status is not Status.PASS or status is not Status.FAIL):
            measured = with_value[0].measured
    found: dict[str, Any] = {
        "status": status,
        "next_action": findings[0].next_action if findings else NextAction.NONE,
        "subjects": _count(outcome, status),
        "measured": _rounded(measured),
        "interval": outcome.interval and tuple(round(time, 9) for time in outcome.interval),
        "notes": [*row.notes, *outcome.notes],
        "findings": findings,
        "diagram": outcome.diagram,
    }
    in_doubt = {each.subject for each in seen if each.status is Status.UNKNOWN}
    judged = frozenset(each.subject for each in seen) - in_doubt
    curves = {
        _finding_id(row.id, each): each.curve
        for each in sorted(outcome.measurements, key=lambda each: each.badness)
        if each.curve is not None and each.status is not Status.PASS
    }
    simulations = {_finding_id(row.id, x): x.simulated for x in faults if x.simulated}
    decided = None if outcome.complete else judged
    return Assessed(row.model_copy(update=found), decided, curves, outcome.chosen, simulations)


def _one_per_subject(seen: list[Measurement]) -> list[Measurement]:
    """Merges the faults of one subject or pair, since a finding's id depends on nothing else."""
    merged: dict[frozenset[str | None], Measurement] = {}
    for each in seen:
        if each.status is Status.PASS:
            continue
        key = frozenset((each.subject, each.other))
        first = merged.setdefault(key, each)
        if first.subject == each.subject and each.message not in first.message:
            merged[key] = replace(first, message=f"{first.message}; {each.message}")
        elif first.subject != each.subject and each.one_way:
            message = f"{first.message}; and {each.subject} {each.message}"
            merged[key] = replace(first, message=message)
    return list(merged.values())


def _finding(requirement: str, seen: Measurement, action: NextAction) -> Finding:
    return Finding.model_validate({
        "id": _finding_id(requirement, seen),
        "subject": storable(seen.subject),
        "other": seen.other,
        "status": seen.status,
        "code": seen.code,
        "message": storable(seen.message),
        "measured": _rounded(seen.measured),
        "badness": _rounded(float(seen.badness)) or None,
        "time": None if seen.time is None else _round(seen.time),
        "pose": {path: _round(value) for path, value in seen.pose.items()} if seen.pose else None,
        "place": _point(seen.place),
        "mend": _point(seen.mend),
        "segment": _ends(seen.segment),
        "box": _ends(seen.box),
        "next_action": action,
    })  # fmt: skip


def _point(point: Point | None) -> Measured:
    return None if point is None else _rounded(list(point))


def _ends(points: tuple[Point, Point] | None) -> list[Measured] | None:
    ends = [_point(point) for point in points or ()]
    return ends if ends and None not in ends else None


def _count(outcome: Outcome, status: Status) -> Subjects:
    names: dict[Status, set[str]] = {each: set() for each in _WORST_FIRST}
    for seen in outcome.measurements:
        names[seen.status].add(seen.subject)
        if seen.mutual and seen.other:
            names[seen.status].add(seen.other)
    total = len(set().union(*names.values())) if outcome.inspected is None else outcome.inspected
    failed = min(total, len(names[Status.FAIL]))
    unknown = len((names[Status.UNKNOWN] | names[Status.ERROR]) - names[Status.FAIL])
    if outcome.together:
        failed, unknown = total * (status is Status.FAIL), total * (status is Status.UNKNOWN)
    unknown = min(unknown, total - failed)
    passed, hidden = total - failed - unknown, outcome.hidden
    return Subjects(total=total, passed=passed, failed=failed, unknown=unknown, hidden=hidden)


def _round(value: float) -> float:
    """Drops the noise of single precision, in which USD stores points."""
    return float(f"{round(value, 9):.7g}" if abs(value) < 10 else f"{value:.6f}") + 0.0


def _rounded(measured: Measured) -> Measured:
    if isinstance(measured, list):
        return [_round(x) for x in measured] if all(map(math.isfinite, measured)) else None
    if measured is None or isinstance(measured, int):
        return None if measured is None else int(measured)
    return _round(measured) if math.isfinite(measured) else None
