"""What the loop makes of a result: whose move it is, progress, what to repair, why to stop."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import cast

from sceneproof.acceptance.result import EarlierFinding, Finding, Requirement, Result
from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction, Severity, Status, Verdict
from sceneproof.make.job import Cause, Halt, MakeOptions, ProducerTask, approval_command
from sceneproof.report.agenda import next_steps

_BEST_FIRST = (Verdict.ACCEPT, Verdict.NEEDS_REVIEW, Verdict.ERROR, Verdict.REJECT)
_BEFORE_REPAIRS = (NextAction.FIX_ENVIRONMENT, NextAction.REVIEW_SPECIFICATION)
_BADNESS_NOISE = 1e-6
RowFinding = tuple[Requirement, Finding]
_MOST_OF_ROW, _LONGEST_LINE, _MOST_CHARACTERS = 6, 600, 8000
WHO: dict[Cause, str] = {
    "accepted": "Nobody",
    "rounds": "Owner",
    "tokens": "Owner",
    "time": "Owner",
    "no_progress": "Owner",
    "scope_altered": "Owner",
    "producer_failed": "Whoever runs the job",
    "fix_environment": "Whoever runs the job",
    "review_specification": "Owner",
    "provide_evidence": "Whoever has the evidence",
    "review_finding": "Reviewer",
    "removed": "Owner",
}
_HEADLINES = {
    NextAction.FIX_ENVIRONMENT: "A check could not run.",
    NextAction.REVIEW_SPECIFICATION: "The contract needs its owner.",
    NextAction.PROVIDE_EVIDENCE: "Nothing is left to repair, and evidence is owed.",
    NextAction.REVIEW_FINDING: "Nothing is left to repair, and a person must decide.",
}
_MOST_LISTED = 3
_NO_REPAIR = "Taking it away is no repair: put it back, and mend it."


def points(
    result: Result, action: NextAction, severity: Severity = Severity.REQUIRED
) -> list[RowFinding]:
    return [
        (row, finding)
        for row in result.requirements
        if row.severity is severity
        for finding in row.findings
        if finding.next_action is action
    ]


def repairs(result: Result, severity: Severity = Severity.REQUIRED) -> list[RowFinding]:
    """The findings that the scene must be repaired for. A producer is told of no others."""
    return points(result, NextAction.REPAIR_SCENE, severity)


def removals(result: Result) -> list[tuple[Requirement, EarlierFinding]]:
    """The findings of required rows that ended because a prim was taken away."""
    rows = (row for row in result.requirements if row.severity is Severity.REQUIRED)
    return [(row, each) for row in rows for each in row.earlier_findings if each.gone]


def newly_removed(result: Result, earlier: Sequence[Result]) -> list[str]:
    """Prims that this round took away. A subject that another has replaced is not among them."""
    known = {each.gone for before in earlier[-1:] for _, each in removals(before)}
    most: Counter[str] = Counter()
    for before in earlier:
        most |= {row.id: row.subjects.total for row in before.requirements}
    gone = (
        each.gone
        for row, each in removals(result)
        if each.gone != each.subject or row.subjects.total < most[row.id]
    )
    return [path for path in dict.fromkeys(gone) if path and path not in known]


def whose_move(result: Result) -> NextAction:
    """Decisions and evidence wait until nothing is left to repair, since a repair voids them."""
    if result.verdict is Verdict.ACCEPT:
        return NextAction.NONE
    # In a broken delivery, what cannot be checked may be only the effect of the breakage.
    if any(row.kind == "rule" for row, _ in repairs(result)):
        return NextAction.REPAIR_SCENE
    later = (NextAction.REPAIR_SCENE, NextAction.PROVIDE_EVIDENCE, NextAction.REVIEW_FINDING)
    pressing = (action for action in (*_BEFORE_REPAIRS, *later) if points(result, action))
    return next(pressing, NextAction.REVIEW_SPECIFICATION)


def has_progressed(result: Result, earlier: Iterable[Result]) -> bool:
    """Whether it improves on every earlier round, so that going in a circle is no progress."""
    now = {finding.id: finding for _, finding in repairs(result)}
    return all(
        any(_has_improved(finding, now.get(finding.id)) for _, finding in repairs(before))
        for before in earlier
        if before.scope == result.scope and repairs(before)
    )


def shortfall(result: Result, verdict: Verdict) -> tuple[int, int, int]:
    """A key that sorts the best result first. `verdict` is that of its round."""
    met = (Status.PASS, Status.NO_SUBJECTS)
    unmet = [
        row
        for row in result.requirements
        if row.severity is Severity.REQUIRED and row.kind != "declared" and row.status not in met
    ]
    return _BEST_FIRST.index(verdict), len(unmet), len(repairs(result))


def _has_improved(was: Finding, now: Finding | None) -> bool:
    if now is None or now.code != was.code:
        return True
    if was.badness is None or now.badness is None:
        return now.measured != was.measured  # The check does not say which way is better.
    return now.badness < was.badness - _BADNESS_NOISE


def as_file(task: ProducerTask) -> bytes:
    """The contents of findings.json."""
    last, severities = task.last, (Severity.REQUIRED, Severity.ADVISORY)
    listed = [
        {"requirement": row.id}
        | row.model_dump(mode="json", include={"says", "severity", "check", "wanted", "unit"})
        | finding.model_dump(mode="json")
        for severity in severities
        for row, finding in (repairs(last, severity) if last else ())
    ]
    whole = {"sceneproof": 1, "round": task.number, "revision": last and last.revision}
    removed = [
        {"requirement": row.id, "says": row.says, "prim": each.gone, "message": _removal(each)}
        for row, each in _to_restore(task)
    ]
    return f"{json.dumps(whole | {'findings': listed, 'removed': removed}, indent=2)}\n".encode()


def _to_restore(task: ProducerTask) -> list[tuple[Requirement, EarlierFinding]]:
    found = removals(task.last) if task.last else []
    return [(row, each) for row, each in found if each.gone in task.removed]


def _removal(finding: EarlierFinding) -> str:
    fault = f"{finding.subject} {finding.message.rstrip('.')}"
    return f"{finding.gone} is gone. The fault was: {fault}. {_NO_REPAIR}"


def heading(task: ProducerTask) -> str:
    return f"Repairs for round {task.number}."


def as_instruction(task: ProducerTask, step: int) -> str:
    """The builder's model has no memory, so this text stays in every later observation."""
    assert task.last is not None
    lines = [
        f"{heading(task)} The scene of step {step} was checked and rejected. This list replaces "
        "any earlier one, and is not updated as you work: compare it with the objects as they are "
        "now, mend what is still wrong, and Finish. /World/NAME is the object NAME."
    ]
    found, listed, length = repairs(task.last), Counter[str](), 0
    for row, finding in found:
        if listed[row.id] < _MOST_OF_ROW and length < _MOST_CHARACTERS:
            mend = f" A move of {wording.point(finding.mend)} mends it." if finding.mend else ""
            fault = f"- {finding.subject} {finding.message.rstrip('.')}.{mend}"
            asked = [] if listed[row.id] else [f'Required, "{row.id}": {row.says.rstrip(".")}.']
            added = [line[:_LONGEST_LINE] for line in (*asked, fault)]
            lines, length = lines + added, length + sum(map(len, added))
            listed[row.id] += 1
    if more := len(found) - listed.total():
        lines.append(f"And {wording.counted(more, 'more finding')}.")
    lines += [f"- {_removal(each)}"[:_LONGEST_LINE] for _, each in _to_restore(task)[:_MOST_OF_ROW]]
    return "\n".join(lines)


def stop_for_removal(removed: list[str], options: MakeOptions) -> Halt:
    return Halt(
        "removed",
        f"The contract is met, but only after what was at fault was taken away: "
        f"{wording.listing(removed)}.\n"
        "If that has to stay in the scene, add a `count` or name its full path in the contract.\n"
        f"Either way, the owner goes on by approving again: {approval_command(options)}",
    )


def stop_for(result: Result, options: MakeOptions) -> Halt:
    """The stop for a result that leaves the producer nothing to repair."""
    action = whose_move(result)
    if action is NextAction.NONE:
        return Halt("accepted", result.reason)
    found = [finding for _, finding in points(result, action)]
    listed = [f"{each.subject} {each.message.rstrip('.')}." for each in found[:_MOST_LISTED]]
    listed += [f"And {len(found) - _MOST_LISTED:,} more."] * (len(found) > _MOST_LISTED)
    steps = (step for step in next_steps(result) if step.action is action and not step.advisory)
    lines = [_HEADLINES[action], *(listed or [result.reason])]
    if result.approval != "recorded":
        lines += result.approval_notes
        lines.append(f"The owner approves it with: {approval_command(options)}")
    lines += [line for step in steps for line in step.commands if "sceneproof approve" not in line]
    return Halt(cast("Cause", action.value), "\n".join(lines))
