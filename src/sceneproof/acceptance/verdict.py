"""The verdict that follows from the rows and the state of the approval."""

from typing import Literal

from sceneproof.acceptance.result import Requirement
from sceneproof.basics import wording
from sceneproof.basics.statuses import Severity, Status, Verdict

ApprovalState = Literal["implicit", "pending", "recorded", "stale"]
AWAITS_APPROVAL = "Nothing required failed, but the scope awaits the owner's approval."


def decide(
    rows: list[Requirement], approval: ApprovalState | None, require_approval: bool
) -> tuple[Verdict, str]:
    """The verdict and its reason. `approval` is None without a contract."""
    required = [row for row in rows if row.severity is Severity.REQUIRED]

    def having(*statuses: Status) -> list[str]:
        return [row.id for row in required if row.status in statuses]

    if names := having(Status.FAIL):
        return Verdict.REJECT, f"{_items(names)} failed: {wording.listing(names)}."
    if names := having(Status.ERROR):
        return Verdict.ERROR, f"{_items(names)} could not be checked: {wording.listing(names)}."
    if names := having(Status.UNKNOWN, Status.UNASSESSED):
        verb = "is" if len(names) == 1 else "are"
        return Verdict.NEEDS_REVIEW, f"{_items(names)} {verb} still open: {wording.listing(names)}."
    if approval in ("pending", "stale") or (require_approval and approval != "recorded"):
        return Verdict.NEEDS_REVIEW, AWAITS_APPROVAL
    if approval is None:
        reason = "The required rules hold. With no contract, fitness for a use was not assessed."
        return Verdict.UNSCOPED, reason
    agreed = [row for row in required if row.kind not in ("rule", "declared")]
    if not any(row.status is Status.PASS for row in agreed):
        reason = "Nothing required failed, but no required item of the contract passed."
        return Verdict.NEEDS_REVIEW, reason
    if names := removed_from(rows):
        gone = f"{wording.listing(names)} {'was' if len(names) == 1 else 'were'} removed"
        return Verdict.ACCEPT, f"The contract is met, but {gone} instead of repaired."
    if names := [row.id for row in rows if row.change == "changed"]:
        edited = f"{wording.listing(names)} changed since the previous result"
        return Verdict.ACCEPT, f"The contract is met, but {edited}."
    if names := [row.id for row in required if row.policy and row.policy.closed]:
        closed = wording.listing(names)
        return Verdict.ACCEPT, f"The contract is met, with {closed} closed on a model's opinion."
    if names := [row.id for row in required if any(each.closes for each in row.imported)]:
        closed = wording.listing(names)
        return Verdict.ACCEPT, f"The contract is met, with {closed} closed on an engine's result."
    return Verdict.ACCEPT, "The contract is met."


def removed_from(rows: list[Requirement]) -> list[str]:
    """The prims that were at fault in a required row, and that are gone instead of repaired."""
    required = (row for row in rows if row.severity is Severity.REQUIRED)
    gone = (each.gone for row in required for each in row.earlier_findings)
    return list(dict.fromkeys(filter(None, gone)))


def _items(names: list[str]) -> str:
    return wording.counted(len(names), "required item")
