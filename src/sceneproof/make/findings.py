"""What the loop makes of a result: whose move it is, progress, what to repair, why to stop."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import cast

from sceneproof.acceptance.result import Finding, Requirement, Result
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
}
_HEADLINES = {
    NextAction.FIX_ENVIRONMENT: "A check could not run.",
    NextAction.REVIEW_SPECIFICATION: "The contract needs its owner.",
    NextAction.PROVIDE_EVIDENCE: "Nothing is left to repair, and evidence is owed.",
    NextAction.REVIEW_FINDING: "Nothing is left to repair, and a person must decide.",
}
_MOST_LISTED = 3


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


def shortfall(result: Result) -> tuple[int, int, int]:
    """A key that sorts the best result first."""
    met = (Status.PASS, Status.NO_SUBJECTS)
    unmet = [
        row
        for row in result.requirements
        if row.severity is Severity.REQUIRED and row.kind != "declared" and row.status not in met
    ]
    return _BEST_FIRST.index(result.verdict), len(unmet), len(repairs(result))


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
    return f"{json.dumps(whole | {'findings': listed}, indent=2)}\n".encode()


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
    return "\n".join(lines)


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
