"""From a question's captures, and what a person decided, to its outcome."""

from __future__ import annotations

from dataclasses import replace

from sceneproof.acceptance.result import AppliedPolicy, Capture, Decision, Requirement
from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction, Status
from sceneproof.checks.outcome import Observation, Outcome, failed, undecided
from sceneproof.review.evidence_index import EvidenceIndex
from sceneproof.review.records import Ruling

_DONE = {"accept": "accepted", "reject": "rejected", "more": "sent back for more evidence"}


def ruling_on(
    row: str,
    rulings: list[Ruling],
    revision: str,
    scope: str | None,
    holdings: EvidenceIndex,
    requests: list[str],
    said: str | None = None,
) -> tuple[Ruling | None, list[str]]:
    """The decision in force, or a note on the one that has lapsed.

    `said` is the hash of a declared item.
    """
    made = [ruling for ruling in rulings if ruling.id == row]
    if not made:
        return None, []
    latest = ([ruling for ruling in made if ruling.revision == revision] or made)[-1]
    if latest.revision != revision:
        what = "scene"
    elif latest.scope != scope:
        what = "contract's scope"
    elif latest.wording != said:
        what = "declared item"
    elif not holdings.bear_out(latest.evidence, requests):
        what = "evidence"
    else:
        return latest, []
    return None, [f"A decision has lapsed, because the {what} changed. It was {_told(latest)}."]


def decision_of(ruling: Ruling) -> Decision:
    time = ruling.time.isoformat(timespec="seconds")
    return Decision(answer=ruling.answer, by=ruling.by, note=ruling.note, time=time)


def caveats(captures: list[Capture]) -> list[str]:
    """What an acceptance does not rest on."""
    faults = {"hidden": "does not show its target", "invalid": "does not count"}
    wanting = {
        each.request.name: faults.get(each.state, "is not on record")
        for each in captures
        if each.state != "ready"
    }
    noun = "picture" if captures and captures[0].request.view else "evidence"
    return [f"The {noun} for {name} {fault}." for name, fault in wanting.items()]


def outcome_of(row: Requirement, captures: list[Capture], ruling: Ruling | None) -> Outcome:
    if ruling is None:
        return Outcome(_open_points(row, captures), inspected=0)
    if ruling.answer == "accept":
        told = _told(ruling)
        notes = [f"{told[0].upper()}{told[1:]}.", *caveats(captures)]
        return Outcome([Observation(row.id, Status.PASS)], inspected=0, complete=True, notes=notes)
    message = f"was {_told(ruling)}"
    if ruling.answer == "reject":
        return Outcome([failed(row.id, "rejected", message)], inspected=0)
    seen = replace(undecided(row.id, "more", message), action=NextAction.PROVIDE_EVIDENCE)
    return Outcome([seen], inspected=0)


def closed_by_policy(row: Requirement, applied: AppliedPolicy) -> Outcome:
    passed = [Observation(row.id, Status.PASS)]
    return Outcome(passed, inspected=0, complete=True, notes=[applied.says])


def over_budget(row: str, asked: int, allowed: int) -> Observation:
    message = (
        f"is in a plan of {asked:,} pictures, and the capture budget allows {allowed:,}; "
        "ask for fewer views or moments, or raise `capture_budget`"
    )
    return undecided(row, "over-budget", message)


def _told(ruling: Ruling) -> str:
    note = f': "{ruling.note}"' if ruling.note else ""
    return f"{_DONE[ruling.answer]} by {ruling.by} on {ruling.time:%Y-%m-%d}{note}"


def _open_points(row: Requirement, captures: list[Capture]) -> list[Observation]:
    """One, since a finding is known by its subject. The most pressing state gives its action."""

    def point(code: str, message: str, action: NextAction) -> list[Observation]:
        return [replace(undecided(row.id, code, message), action=action)]

    noun = "picture" if row.kind == "ask" else "file"
    if hidden := [each for each in captures if each.state == "hidden"]:
        more = f" ({wording.counted(len(hidden), 'view')} are of no use)" * (len(hidden) > 1)
        message = f"cannot be answered from {hidden[0].request.name}{more}: {hidden[0].why}"
        return point("target-hidden", message.rstrip("."), NextAction.REVIEW_SPECIFICATION)
    if owed := [each for each in captures if each.state != "ready"]:
        need = f"needs {wording.counted(len(owed), noun)} to answer"
        need = need if row.kind == "ask" else "needs evidence"
        return point("no-evidence", f"{need}: {row.says}", NextAction.PROVIDE_EVIDENCE)
    message = f"awaits a decision on {wording.counted(len(captures), noun)}: {row.says}"
    return point("undecided", message, NextAction.REVIEW_FINDING)
