"""Why the loop stopped, and who must act."""

from __future__ import annotations

from typing import cast

from sceneproof.acceptance.result import Result
from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction
from sceneproof.make import findings
from sceneproof.make.job import Halt, MakeOptions
from sceneproof.make.journal import Breach, Cause
from sceneproof.make.preconditions import approval_command
from sceneproof.report.agenda import next_steps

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


def for_result(result: Result, options: MakeOptions) -> Halt:
    """The stop for a result that leaves the producer nothing to repair."""
    action = findings.whose_move(result)
    if action is NextAction.NONE:
        return Halt("accepted", result.reason)
    found = [point.finding for point in findings.points(result, action)]
    listed = [f"{each.subject} {each.message.rstrip('.')}." for each in found[:_MOST_LISTED]]
    listed += [f"And {len(found) - _MOST_LISTED:,} more."] * (len(found) > _MOST_LISTED)
    steps = (step for step in next_steps(result) if step.action is action and not step.advisory)
    lines = [_HEADLINES[action], *(listed or [result.reason])]
    if result.approval != "recorded":
        lines += [
            *result.approval_notes,
            f"The owner approves it with: {approval_command(options)}",
        ]
    lines += [line for step in steps for line in step.commands if "sceneproof approve" not in line]
    return Halt(cast("Cause", action.value), "\n".join(lines))


def no_progress(number: int) -> Halt:
    return Halt(
        "no_progress",
        f"Round {number} made no progress: all that an earlier round had to repair is still "
        "there, and no nearer. Look at the findings, then change the producer or the contract.",
    )


def altered(breaches: list[Breach]) -> Halt:
    paths = wording.listing([f"{each.path} was {each.what}" for each in breaches], 6)
    return Halt(
        "scope_altered",
        f"While the producer ran, {paths}. All is as it was again, and the change counted for "
        "nothing. If it was your own, take it from set-aside/.",
    )


def scope_changed(options: MakeOptions) -> Halt:
    return Halt(
        "scope_altered",
        "The scope changed during the round, so its check does not count. Put the contract back, "
        f"or approve it with: {approval_command(options)}",
    )
