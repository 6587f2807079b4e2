"""Whether the owner's latest approval covers this contract and this scene."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field

from sceneproof.acceptance.contract import Contract
from sceneproof.acceptance.result import Approved
from sceneproof.acceptance.scope import Scope, changes
from sceneproof.acceptance.verdict import ApprovalState
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.review.features import FeatureSurvey
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.records import Approval, Features
from sceneproof.scene import diagnostics

_MOST_NAMED = 6


@dataclass(frozen=True)
class ApprovalStatus:
    state: ApprovalState | None = None
    approved: Approved | None = None
    notes: list[str] = field(default_factory=list)
    """Why it is stale."""
    scope_agreed: bool = False


def standing_of(
    contract: Contract,
    scope: Scope,
    folder: ReviewFolder | None,
    survey: FeatureSurvey | None,
    revision: str,
) -> ApprovalStatus:
    """Whatever cannot be read or compared leaves the approval stale, and costs no measurement."""
    try:
        if folder is None or not folder.approvals:
            return ApprovalStatus("pending" if contract.proposed else "implicit")
    except InputError as error:
        return ApprovalStatus("stale", notes=[str(error)])
    latest = folder.approvals[-1]
    time = latest.time.isoformat(timespec="seconds")
    approved = Approved(by=latest.by, time=time, scope=latest.scope)
    if latest.scope != scope.digest:
        return ApprovalStatus("stale", approved, [_what_changed(latest, scope)])
    notes = []
    try:
        if survey is not None:
            known = reference_of(latest, folder) or _adopt(latest, folder, survey, revision)
            gains = survey.uncovered_gains(known, contract)
            notes = [
                f"The scene has gained {what} that no requirement covers: "
                f"{wording.listing(names, _MOST_NAMED)}."
                for what, names in (("materials", gains.materials), ("animation", gains.motion))
                if names
            ]
    except Exception as error:
        cause = diagnostics.cause(error).rstrip(".")
        notes = [f"The scene could not be compared with the one approved: {cause}."]
    return ApprovalStatus("stale" if notes else "recorded", approved, notes, scope_agreed=True)


def reference_of(approval: Approval, folder: ReviewFolder) -> Features | None:
    """Of the scene that it was given with or, failing that, of the first one checked under it."""
    firsts = (each.features for each in folder.first_scenes if each.approval == approval.time)
    return approval.features or next(firsts, None)


def _adopt(
    approval: Approval, folder: ReviewFolder, survey: FeatureSurvey, revision: str
) -> Features:
    features = survey.features
    with suppress(InputError):
        folder.add_first_scene(revision=revision, approval=approval.time, features=features)
        return features
    return Features()  # Else every revision would be the first.


def _what_changed(approval: Approval, scope: Scope) -> str:
    found = [f"{each.term.id} was {each.what}" for each in changes(approval.terms, scope.terms)]
    since = f"Since {approval.by} approved it on {approval.time:%Y-%m-%d}"
    return f"{since}, {wording.listing(found, _MOST_NAMED) or 'the scope has changed'}."
