"""The owner's approval of a scope: proposing it, recording it, and whether it still holds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sceneproof.acceptance.contract import Contract, read_contract
from sceneproof.acceptance.opening import compose, find_file, open_bundle
from sceneproof.acceptance.result import Approved
from sceneproof.acceptance.verdict import ApprovalState
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.wording import storable
from sceneproof.checks.context import Context
from sceneproof.review.features import SceneFeatures
from sceneproof.review.folder import ReviewFolder, open_folder
from sceneproof.review.measured import FeatureSurvey
from sceneproof.review.records import Approval, Baseline, Features, baseline_of, signature
from sceneproof.review.scope import Scope, changes, comparing, require_comparison, scope_of
from sceneproof.scene import diagnostics

_MOST_NAMED = 6


@dataclass(frozen=True)
class ApprovalStatus:
    state: ApprovalState | None = None
    approved: Approved | None = None
    notes: list[str] = field(default_factory=list)
    """Why it is stale."""
    scope_agreed: bool = False
    """The scope is the approved one, even if the scene has gained something."""


def approval_status(
    contract: Contract,
    scope: Scope,
    folder: ReviewFolder,
    survey: FeatureSurvey | None,
    revision: str,
) -> ApprovalStatus:
    """Whether the latest approval covers this scope and, given a survey, this scene.

    Whatever cannot be read or compared leaves the approval stale.
    """
    try:
        if not folder.approvals:
            return ApprovalStatus("pending" if contract.proposed else "implicit")
    except InputError as error:
        return ApprovalStatus("stale", notes=[str(error)])
    latest = folder.approvals[-1]
    time = latest.time.isoformat(timespec="seconds")
    approved = Approved(by=latest.by, time=time, scope=latest.scope)
    if latest.scope != scope.digest:
        found = [f"{each.term.id} was {each.what}" for each in changes(latest.terms, scope.terms)]
        what = wording.listing(found, _MOST_NAMED) or "the scope has changed"
        note = f"Since {latest.by} approved it on {latest.time:%Y-%m-%d}, {what}."
        return ApprovalStatus("stale", approved, [note])
    notes = _gains(latest, survey, folder, revision) if survey else []
    return ApprovalStatus("stale" if notes else "recorded", approved, notes, scope_agreed=True)


def approved_features(approval: Approval, folder: ReviewFolder) -> Features | None:
    """Those of the scene that was approved or, if none was, of the first one checked since."""
    firsts = (each.features for each in folder.first_scenes if each.approval == approval.time)
    return approval.features or next(firsts, None)


def _gains(
    approval: Approval, survey: FeatureSurvey, folder: ReviewFolder, revision: str
) -> list[str]:
    """Notes on the materials and animation that are new, and that no requirement covers."""
    try:
        if (features := survey.features) is None:
            raise InputError(survey.error)
        known = approved_features(approval, folder)
    except InputError as error:
        return [f"The scene could not be compared with the one approved: {str(error).rstrip('.')}."]
    if known is None:
        # Unless it is recorded, nothing is agreed to, or every revision would be the first.
        known = Features()
        with suppress(InputError):
            folder.first_scenes.add(revision=revision, approval=approval.time, features=features)
            known = features
    gained = survey.uncovered.beyond(known)
    return [
        f"The scene has gained {what} that no requirement covers: "
        f"{wording.listing(names, _MOST_NAMED)}."
        for what, names in (("materials", list(gained.materials)), ("animation", gained.motion))
        if names
    ]


@dataclass(frozen=True)
class ApprovedScene:
    """The scene whose materials and motion are approved with the scope."""

    name: str
    revision: str
    features: Features


@dataclass(frozen=True)
class ApprovalRequest:
    """What the owner is shown. Exactly this is recorded if they approve."""

    folder: ReviewFolder
    contract: str
    scope: Scope
    baseline: Baseline | None
    scene: ApprovedScene | None
    earlier: Approval | None
    gained: Features
    """The materials and animation that are new since the earlier approval."""
    notes: list[str]


def propose(
    contract: Path,
    review: Path,
    scene: Path | None = None,
    baseline: Path | None = None,
    bundle_root: Path | None = None,
    allow_roots: Sequence[Path] = (),
) -> ApprovalRequest:
    """What to show the owner. The scene and the baseline default to the last check's."""
    agreed = read_contract(find_file(contract, bundle_root, "contract"))
    folder, notes, reference = ReviewFolder(review), [], None
    folder.require_usable()
    last = folder.last_check() if folder.has_check else None
    earlier = folder.approvals[-1] if folder.approvals else None
    with diagnostics.quiet():
        latest = last or earlier
        compared = latest.baseline if latest and comparing(agreed) else None
        if baseline is not None:
            require_comparison(agreed)
            bundle = open_bundle(baseline, bundle_root, "baseline", allow_roots=allow_roots)
            compose(bundle, "baseline")
            compared = baseline_of(bundle)
        if scene is not None:
            bundle = open_bundle(scene, bundle_root, allow_roots=allow_roots)
            open_folder(review, bundle.root)
            features = SceneFeatures(Context(compose(bundle))).features
            reference = ApprovedScene(storable(bundle.path.name), bundle.revision, features)
        elif last and last.features:
            reference = ApprovedScene(last.scene, last.revision, last.features)
            if changed := folder.changed_file(last):
                notes.append(f"{changed} has changed since that check. --scene takes it as it is.")
    known = approved_features(earlier, folder) if earlier else None
    if reference is None and earlier and known:
        reference = ApprovedScene(earlier.scene or "the scene", earlier.revision, known)
    gained = reference.features.beyond(known) if reference and known else Features()
    name, scope = storable(agreed.name), scope_of(agreed, compared)
    notes += _warnings(agreed, compared)
    return ApprovalRequest(folder, name, scope, compared, reference, earlier, gained, notes)


def approve(request: ApprovalRequest, by: str) -> Approval:
    scene = request.scene
    return request.folder.approvals.add(
        by=signature(by, "approves"),
        contract=request.contract,
        scope=request.scope.digest,
        terms=request.scope.terms,
        baseline=request.baseline,
        scene=scene.name if scene else None,
        revision=scene.revision if scene else "",
        features=scene.features if scene else None,
    )


def _warnings(contract: Contract, baseline: Baseline | None) -> list[str]:
    required = [clause for clause in contract.clauses if clause.severity == "required"]
    notes = [] if required else ["No requirement is required, so no scene can be accepted."]
    if baseline is None and (first := next(iter(comparing(contract)), None)):
        notes.append(
            f"{first.heading.id} needs a baseline, which is part of the scope. Name it with "
            "--baseline, or this will have to be approved again."
        )
    return notes
