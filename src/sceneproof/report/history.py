"""What became of the previous result."""

from dataclasses import dataclass

from sceneproof.acceptance.result import EarlierFinding, Requirement, Result
from sceneproof.basics import wording
from sceneproof.report import text
from sceneproof.report.agenda import MOST_APART

_CHANGES = {
    "changed": "The requirement was edited.",
    "dropped": "The requirement has left the contract.",
    "added": "The requirement is new.",
}
_NOT_FIXED = {
    "changed": "Gone, but not counted as fixed",
    "unassessed": "Not judged this time",
}


@dataclass(frozen=True)
class HistoryLine:
    row: Requirement
    label: str
    """fixed, changed, dropped, added or unassessed."""
    lead: str
    """What is said before the example, if there is one."""
    example: EarlierFinding | None = None


@dataclass(frozen=True)
class History:
    summary: str
    """`2 fixed, 1 new, 3 persisting`."""
    changes: list[HistoryLine]
    """Those that could hide a fault first, then what was fixed, then what was added."""


def history_of(result: Result) -> History | None:
    """None unless the run was given a previous result."""
    rows = result.requirements
    marks = [finding.since for row in rows for finding in row.findings]
    changes = [change for row in rows for change in _changes(row)]
    if not (result.previous_revision or changes or any(marks)):
        return None
    fates = [finding.fate for row in rows for finding in row.earlier_findings]
    parts = [
        f"{fates.count('fixed'):,} fixed",
        f"{marks.count('new'):,} new",
        f"{marks.count('persisting'):,} persisting",
    ]
    if unjudged := len(fates) - fates.count("fixed"):
        parts.append(f"{unjudged:,} not judged again")
    for change in _CHANGES:
        if count := sum(row.change == change for row in rows):
            parts.append(f"{wording.counted(count, 'requirement')} {change}")
    if result.revision and result.revision == result.previous_revision:
        parts.append("the files are the same")
    changes.sort(key=lambda change: {"fixed": 1, "added": 2}.get(change.label, 0))
    return History(", ".join(parts), changes)


def _changes(row: Requirement) -> list[HistoryLine]:
    changes = []
    preface = _CHANGES[row.change] if row.change else ""
    for fate, words in _NOT_FIXED.items():
        if gone := [each for each in row.earlier_findings if each.fate == fate]:
            many = f" ({len(gone):,} findings), such as" if gone[1:] else ""
            lead = f"{preface} {words}{many}:".lstrip()
            changes.append(HistoryLine(row, row.change or fate, lead, gone[0]))
    if row.change and not changes:
        says = "" if row.change == "dropped" else f" It says: {text.prose(row.says)}"
        changes.append(HistoryLine(row, row.change, preface + says))
    fixed = [each for each in row.earlier_findings if each.fate == "fixed"]
    if len(fixed) > MOST_APART:
        return [*changes, HistoryLine(row, "fixed", f"{len(fixed):,} findings, such as:", fixed[0])]
    return changes + [HistoryLine(row, "fixed", "Was:", each) for each in fixed]
