"""A result arranged for reading: who does what next, and what became of the previous result."""

import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from sceneproof.acceptance.result import EarlierFinding, Finding, Requirement, Result
from sceneproof.acceptance.runner import JUDGE_ONLY
from sceneproof.acceptance.verdict import AWAITS_APPROVAL
from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction, Severity, Status
from sceneproof.report import text

_MOST_APART = 3
"""Up to this many like findings are each worth a line."""
MOVES = {
    NextAction.REPAIR_SCENE: ("Producer", "repair the scene"),
    NextAction.FIX_ENVIRONMENT: ("Whoever runs the check", "get it to run"),
    NextAction.PROVIDE_EVIDENCE: ("Producer", "provide evidence"),
    NextAction.REVIEW_SPECIFICATION: ("Owner", "review the contract"),
    NextAction.REVIEW_FINDING: ("Reviewer", "look and decide"),
    NextAction.NONE: ("Whoever runs the check", "have these assessed"),
}
"""Whose move each action is, and what they do, in the order shown."""

_AWAITED = {
    "implicit": "No approval of this contract is on record, and this check requires one.",
    "pending": "The contract is a proposal. It has to be approved before a scene can be accepted.",
    "stale": "The approval on record no longer covers this contract and scene. Approve it again.",
}
_OPEN = (Status.FAIL, Status.UNKNOWN, Status.ERROR, Status.UNASSESSED)
_CHANGES = {
    "changed": "The requirement was edited.",
    "dropped": "The requirement has left the contract.",
    "added": "The requirement is new.",
}
_NOT_FIXED = {
    "removed": "was deleted, hidden or renamed. Not repaired",
    "changed": "No longer applies",
    "unassessed": "Not judged this time",
}


@dataclass(frozen=True)
class Fold:
    """Like findings of one row, the worst first. With none, the row itself is the open point."""

    row: Requirement
    findings: tuple[Finding, ...] = ()

    @property
    def worst(self) -> Finding | None:
        return self.findings[0] if self.findings else None

    @property
    def status(self) -> str:
        return (self.worst or self.row).status

    @property
    def sentence(self) -> str:
        # A code such as `level:IfcDoor+IfcSlab` says more than the worst finding does.
        kind = f" ({self.worst.code})" if self.worst and ":" in self.worst.code else ""
        lead = f"{len(self.findings):,} alike{kind}, the worst: " if self.findings[1:] else ""
        return lead + sentence(self.row, self.worst)

    @property
    def since(self) -> str:
        """`new`, `persisting` or `2 new, 998 persisting`; empty without a previous result."""
        marks = [finding.since for finding in self.findings]
        counts = {mark: count for mark in ("new", "persisting") if (count := marks.count(mark))}
        if len(counts) == 1:
            return next(iter(counts))
        return ", ".join(f"{count:,} {mark}" for mark, count in counts.items())


def fold(row: Requirement) -> list[Fold]:
    """The row's findings in their order, with the many that share a code as one."""
    alike: dict[tuple[str, str, str], list[Finding]] = {}
    for finding in row.findings:
        alike.setdefault((finding.code, finding.status, finding.next_action), []).append(finding)
    folds: list[Fold] = []
    for findings in alike.values():
        if len(findings) > _MOST_APART:
            folds.append(Fold(row, tuple(findings)))
        else:
            folds += [Fold(row, (finding,)) for finding in findings]
    return folds


def in_turns(folds: Iterable[Fold]) -> list[tuple[int, int]]:
    """Each fold's rank in its row, and its index: every row's first before any row's second."""
    seen: Counter[str] = Counter()
    turns = []
    for index, each in enumerate(folds):
        seen[each.row.id] += 1
        turns.append((seen[each.row.id], index))
    return sorted(turns)


def points_in(folds: Iterable[Fold]) -> int:
    """How many open points the lines stand for."""
    return sum(len(each.findings) or 1 for each in folds)


@dataclass
class NextStep:
    """The open points that share an action and a severity."""

    action: NextAction
    who: str
    what: str
    advisory: bool
    folds: list[Fold] = field(default_factory=list)
    remark: str = ""
    """An open point that belongs to no row."""
    label: str = ""
    """The status word shown beside the remark."""
    commands: list[str] = field(default_factory=list)
    """The commands that take this step, if there are any."""

    @property
    def points(self) -> int:
        return points_in(self.folds) + bool(self.remark)

    def shown(self, most: int, most_of_row: int) -> tuple[list[Fold], int]:
        """The lines to show, so that no row crowds out the others, and the points left over."""
        chosen = {index for turn, index in in_turns(self.folds)[:most] if turn <= most_of_row}
        kept = [self.folds[index] for index in sorted(chosen)]
        return kept, points_in(self.folds) - points_in(kept)


def is_open(row: Requirement) -> bool:
    return row.status in _OPEN and row.severity != Severity.SKIP


def next_steps(result: Result) -> list[NextStep]:
    """Every open point, grouped by action: first all that are required, then the advisory."""
    steps = {
        (advisory, action): NextStep(action, who, what, advisory)
        for advisory in (False, True)
        for action, (who, what) in MOVES.items()
    }
    for row in result.requirements:
        if row.severity == Severity.SKIP or JUDGE_ONLY in row.notes:
            continue
        for each in fold(row) or ([Fold(row)] if is_open(row) else []):
            action = (each.worst or row).next_action
            steps[row.severity == Severity.ADVISORY, action].folds.append(each)
    for step in steps.values():
        step.commands = _commands(step, result.review)
    demanded = result.approval == "implicit" and result.reason == AWAITS_APPROVAL
    if demanded or result.approval in ("pending", "stale"):
        owner = steps[False, NextAction.REVIEW_SPECIFICATION]
        owner.remark = " ".join([_AWAITED[str(result.approval)], *result.approval_notes])
        owner.label = "stale" if result.approval == "stale" else "pending"
        review = shlex.quote(result.review) if result.review else "DIR"
        owner.commands.append(f"With: sceneproof approve CONTRACT --review {review} --by NAME")
    if unrun := sum(JUDGE_ONLY in row.notes for row in result.requirements):
        runner = steps[False, NextAction.NONE]
        runner.label = Status.UNASSESSED
        runner.remark = f"Only the judge ran. --mode both also runs the {unrun} checks and rules."
    return [step for step in steps.values() if step.points]


def _commands(step: NextStep, review: str | None) -> list[str]:
    rows = [each.row for each in step.folds]
    decides = step.action is NextAction.REVIEW_FINDING
    rows = [
        row
        for row in rows
        if row.captures or row.declared or row.imported or (decides and row.kind == "check")
    ]
    captures = [capture for row in rows for capture in row.captures]
    folder = f"--review {shlex.quote(review) if review else 'DIR'}"
    lead = "With" if review else "Check with --review DIR, then use"
    if rows and decides:
        row = _only({row.id for row in rows}, "ID")
        commands = [f"{lead}: sceneproof decide {row} accept|reject|more {folder} --by NAME"]
        if sum(each.declared is not None and each.opinion is None for each in rows) > 1:
            triage = f"sceneproof triage {folder} --model M"
            commands.append(f"To have a model sort them first: {triage}")
        return commands
    if step.action is not NextAction.PROVIDE_EVIDENCE:
        return []
    if not captures:
        return [f"{lead}: sceneproof import FILE {folder}"] * bool(rows and rows[0].imported)
    owed = [each for each in captures if each.state != "ready"]
    name = _only({each.request.name for each in owed or captures}, "NAME")
    commands = [f"{lead}: sceneproof submit FILE --for {name} {folder}"]
    if any(each.request.view and each.state != "failed" for each in owed):
        commands.append("Or check with --out DIR, and Sceneproof draws the pictures itself.")
    return commands


def _only(names: set[str], placeholder: str) -> str:
    return shlex.quote(*names) if len(names) == 1 else placeholder


class SortedRows:
    """A result's rows, in the sections that the report and the summary show."""

    def __init__(self, result: Result) -> None:
        rows = result.requirements
        self.contract = [row for row in rows if row.kind not in ("rule", "declared")]
        self.declared = [row for row in rows if row.kind == "declared"]
        every = self.all_rules = [row for row in rows if row.kind == "rule"]
        self.idle = [row for row in every if row.status == Status.NO_SUBJECTS]
        self.skipped = [row for row in every if row.status == Status.UNASSESSED]
        self.rules = [r for r in every if r.status not in (Status.NO_SUBJECTS, Status.UNASSESSED)]
        """Those that ran and had something to inspect."""


def sentence(row: Requirement, finding: Finding | EarlierFinding | None) -> str:
    if finding is None:
        return text.visible(" ".join([f"{text.prose(row.says).rstrip('.')}.", *row.notes[:1]]))
    subject = "" if finding.subject == row.id else finding.subject  # The id starts the line.
    return text.visible(f"{subject} {finding.message}".strip())


def holds_back(row: Requirement) -> bool:
    """Whether the row keeps the scene from being accepted."""
    return is_open(row) and row.severity is Severity.REQUIRED


def required_points(result: Result, most: int) -> list[str]:
    """What stands between the scene and acceptance, the most pressing first."""
    if result.error is not None:
        return [text.visible(result.error)]
    steps = [step for step in next_steps(result) if not step.advisory]
    lines = [
        f"{fold.status} {text.visible(fold.row.id)}: {fold.sentence}"
        for step in steps
        for fold in step.shown(most, max(1, most // 3))[0]
    ]
    return [*lines, *(step.remark for step in steps if step.remark)][:most]


@dataclass(frozen=True)
class HistoryLine:
    row: Requirement
    label: str
    """fixed, removed, changed, dropped, added or unassessed."""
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
    if removed := fates.count("removed"):
        parts.append(f"{removed:,} removed")
    if unjudged := fates.count("unassessed"):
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
            lead = " ".join(filter(None, (preface, gone[0].gone, f"{words}{many}:")))
            changes.append(HistoryLine(row, row.change or fate, lead, gone[0]))
    if row.change and not changes:
        says = "" if row.change == "dropped" else f" It says: {text.prose(row.says)}"
        changes.append(HistoryLine(row, row.change, preface + says))
    fixed = [each for each in row.earlier_findings if each.fate == "fixed"]
    if len(fixed) > _MOST_APART:
        return [*changes, HistoryLine(row, "fixed", f"{len(fixed):,} findings, such as:", fixed[0])]
    return changes + [HistoryLine(row, "fixed", "Was:", each) for each in fixed]
