"""Compares a result with the previous one.

A finding counts as fixed only if the same requirement was checked on the same subject, and passed.
One whose subject or target is gone is removed.
"""

import json
import re
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from sceneproof.acceptance.result import EarlierFinding, Finding, Requirement, Result
from sceneproof.acceptance.rows import Assessed
from sceneproof.acceptance.runner import CHECKED_AS
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import read_text, refuse_newer
from sceneproof.basics.statuses import NextAction, Status

Fate = Literal["fixed", "removed", "changed", "unassessed"]
_SURPLUS = ("extra", "too-many", "new", "copy")
"""The codes of findings that ask for their subject to be taken away."""
_LACKING = ("absent", "empty-selection", "missing", "gone")
"""The codes of findings whose subject was not there."""
_PRIM_PATH = re.compile(r"(/\w+(\[-?\d+\])*)+")
_DROPPED = (
    "The contract no longer asks this. "
    "Restore it, or have the owner approve the new scope with `sceneproof approve`."
)
_SAME_WORDS = "It reads the same, but a setting, a file that it names or the baseline differs."
_WITHDRAWN = "It is no longer declared. Declare it again, or have the owner approve the scope."


def read_result(path: Path) -> Result:
    """Reads a result.json. `path` may be the output folder that holds it."""
    path = path / "result.json" if path.is_dir() else path
    try:
        data = json.loads(read_text(path))
        refuse_newer(data, path)
        # A field with a default must still be there, or any JSON with a verdict would do.
        if not (isinstance(data, dict) and {"sceneproof", "verdict", "requirements"} <= {*data}):
            raise ValueError(path)
        result = Result.model_validate(data)
    except ValidationError as error:
        place = "/".join(map(str, error.errors()[0]["loc"]))
        raise InputError(
            f"{path} is damaged at {place}. Give --previous a result.json as it was written."
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a Sceneproof result. Give --previous the result.json of an earlier run."
        ) from error
    if result.error is not None:
        raise InputError(
            f"{path} is from a run that checked nothing. Give --previous an earlier one."
        )
    return result


def compare(assessed: list[Assessed], previous: Result, approved: bool) -> list[Requirement]:
    """The rows, marked with what changed since `previous`.

    A requirement that was dropped stays as an open row, unless the present scope is `approved`.
    """
    earlier = {row.id: row for row in previous.requirements}
    rows = [_compared(each, earlier.pop(each.row.id, None)) for each in assessed]
    dropped = [] if approved else [_dropped(row) for row in earlier.values()]
    return sorted(rows + dropped, key=lambda row: row.kind == "rule")


def _compared(now: Assessed, before: Requirement | None) -> Requirement:
    row = now.row
    open_before = _open_points(before) if before else {}
    findings = [
        finding.model_copy(update={"since": "persisting" if finding.id in open_before else "new"})
        for finding in row.findings
    ]
    if before is None:
        return row.model_copy(update={"findings": findings, "change": "added"})
    changed = before.definition != row.definition
    still_open = {finding.id for finding in findings}
    update: dict[str, Any] = {
        "findings": findings,
        "earlier_findings": [
            _earlier(point, "changed") if changed else _followed_up(point, now, before)
            for point in open_before.values()
            if point.id not in still_open
        ],
    }
    if changed:
        was = _sentence(before)
        how = _SAME_WORDS if was == _sentence(row) else f"It was: {was}"
        update["change"] = "changed"
        update["notes"] = [*row.notes, f"Changed since the previous result. {how}"]
    return row.model_copy(update=update)


def _sentence(row: Requirement) -> str:
    """The generated sentence, since the owner's own may stay the same through a change."""
    asked = next((note for note in row.notes if note.startswith(CHECKED_AS)), row.says)
    return f"{asked.removeprefix(CHECKED_AS)} ({row.severity})"


def _open_points(row: Requirement) -> dict[str, Finding | EarlierFinding]:
    """Its findings, and older ones that have not been looked at since."""
    carried = [each for each in row.earlier_findings if each.fate in ("unassessed", "removed")]
    points: list[Finding | EarlierFinding] = [*carried, *row.findings]
    return {point.id: point for point in points}


def _followed_up(
    point: Finding | EarlierFinding, now: Assessed, before: Requirement
) -> EarlierFinding:
    if gone := _gone(point, now, before):
        return _earlier(point, "removed", gone)
    return _earlier(point, _fate(point, now, before))


def _gone(point: Finding | EarlierFinding, now: Assessed, before: Requirement) -> str | None:
    """The subject or target of the finding that the row no longer sees."""
    if isinstance(point, EarlierFinding) and point.gone and now.chosen is None:
        return point.gone
    if now.chosen is None or now.row.status in (Status.ERROR, Status.UNASSESSED):
        return None
    if isinstance(point, Finding) and point.code in _SURPLUS + _LACKING:
        return None
    for path in filter(None, (point.subject, point.other)):
        if now.row.kind == "rule":
            # A rule also names files, and sees instances only through their instancer.
            path = path.partition("[")[0]
            if "/".join(path.split("/")[:2]) not in now.chosen or "." in path:
                continue
        elif not before.subjects.total and isinstance(point, Finding):
            continue
        # A count's finding is about its expression, and a list's about one of its labels.
        is_prim = _PRIM_PATH.fullmatch(path) and path not in (now.judged or ())
        if is_prim and path not in now.chosen:
            return path
    return None


def _fate(point: Finding | EarlierFinding, now: Assessed, before: Requirement) -> Fate:
    row = now.row
    if row.status in (Status.ERROR, Status.UNASSESSED):
        return "unassessed"
    if any(finding.subject == point.subject for finding in row.findings):
        return "unassessed"  # The subject is still at fault, if against another prim.
    if now.judged is None or point.subject in now.judged:
        return "fixed"
    if isinstance(point, Finding) and point.code in (*_SURPLUS, "absent") and row.subjects.total:
        return "fixed"
    # The finding was about the row itself, such as an empty selection, and the row now runs.
    about_the_row = not before.subjects.total and isinstance(point, Finding)
    return "fixed" if about_the_row and row.subjects.total else "unassessed"


def _earlier(
    point: Finding | EarlierFinding, fate: Fate, gone: str | None = None
) -> EarlierFinding:
    about = point.model_dump(include={"id", "subject", "other", "message"})
    return EarlierFinding(**about, fate=fate, gone=gone)


def _dropped(row: Requirement) -> Requirement:
    """What the row asked, with nothing of what was found or answered."""
    heading = {"id", "says", "source", "severity"}
    asked = {"kind", "check", "unit", "wanted", "declared", "definition"}
    return Requirement(
        **row.model_dump(include=heading | asked),
        status=Status.UNASSESSED,
        next_action=NextAction.REVIEW_SPECIFICATION,
        notes=[_WITHDRAWN if row.kind == "declared" else _DROPPED],
        change="dropped",
        earlier_findings=[_earlier(point, "unassessed") for point in _open_points(row).values()],
    )
