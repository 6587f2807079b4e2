"""Put a scope before its owner, and record that it was approved."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sceneproof.acceptance.contract import Contract, read_contract
from sceneproof.acceptance.opening import compose, find_file, open_bundle
from sceneproof.acceptance.scope import Scope, ScopeChange, changes, scope_of
from sceneproof.checks.base import Check
from sceneproof.checks.context import Context
from sceneproof.review import capturing
from sceneproof.review.approval import reference_of
from sceneproof.review.features import FeatureSurvey
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.records import (
    Approval,
    Baseline,
    Features,
    LastCheck,
    baseline_of,
    signature,
    storable,
)
from sceneproof.review.submitting import changed_file
from sceneproof.scene import diagnostics
from sceneproof.scene.bundle import Bundle


@dataclass(frozen=True)
class Reference:
    """The scene whose materials and motion are approved with the scope."""

    name: str
    revision: str
    features: Features


@dataclass(frozen=True)
class ApprovalRequest:
    """All that the owner is shown, and so all that is recorded."""

    folder: ReviewFolder
    contract: str
    scope: Scope
    baseline: Baseline | None
    scene: Reference | None
    earlier: Approval | None
    changes: list[ScopeChange]
    gained: Features
    """What the scene has that the one approved earlier had not."""
    notes: list[str]


def propose(
    contract: Path,
    review: Path,
    scene: Path | None = None,
    baseline: Path | None = None,
    bundle_root: Path | None = None,
    allow_roots: Sequence[Path] = (),
) -> ApprovalRequest:
    """A scene or a baseline that is not named is the last check's. It writes nothing."""
    agreed = read_contract(find_file(contract, bundle_root, "contract"))
    folder, notes = ReviewFolder(review), []
    folder.require_usable()
    last = folder.last_check() if folder.has_check else None
    earlier = folder.approvals[-1] if folder.approvals else None
    with diagnostics.quiet():
        compared = last.baseline if last else (earlier.baseline if earlier else None)
        if baseline is not None:
            bundle = open_bundle(baseline, bundle_root, "baseline", allow_roots=allow_roots)
            compose(bundle, "baseline")
            compared = baseline_of(bundle)
        if scene is not None:
            bundle = open_bundle(scene, bundle_root, allow_roots=allow_roots)
            reference: Reference | None = _survey(bundle, review)
        else:
            reference = _last_scene(last)
            if last and reference and (changed := changed_file(folder, last)):
                notes.append(f"{changed} has changed since that check. --scene takes it as it is.")
    known = reference_of(earlier, folder) if earlier else None
    if reference is None and earlier and known:
        reference = Reference(earlier.scene or "the scene", earlier.revision, known)
    scope = scope_of(agreed, compared)
    return ApprovalRequest(
        folder,
        storable(agreed.name),
        scope,
        compared,
        reference,
        earlier,
        changes(earlier.terms, scope.terms) if earlier else [],
        reference.features.beyond(known) if reference and known else Features(),
        notes + _warnings(agreed, compared),
    )


def approve(proposal: ApprovalRequest, by: str) -> Approval:
    scene = proposal.scene
    return proposal.folder.add_approval(
        by=signature(by, "approves"),
        contract=proposal.contract,
        scope=proposal.scope.digest,
        terms=proposal.scope.terms,
        baseline=proposal.baseline,
        scene=scene.name if scene else None,
        revision=scene.revision if scene else "",
        features=scene.features if scene else None,
    )


def _survey(bundle: Bundle, review: Path) -> Reference:
    capturing.open_folder(review, bundle, None)
    features = FeatureSurvey(Context(compose(bundle))).features
    return Reference(storable(bundle.path.name), bundle.revision, features)


def _last_scene(last: LastCheck | None) -> Reference | None:
    if last is None or last.features is None:
        return None
    return Reference(last.scene, last.revision, last.features)


def _warnings(contract: Contract, baseline: Baseline | None) -> list[str]:
    required = [clause for clause in contract.clauses if clause.severity == "required"]
    notes = [] if required else ["No requirement is required, so no scene can be accepted."]
    comparing = (c for c in contract.clauses if isinstance(c.body, Check) and c.body.needs_baseline)
    if baseline is None and (first := next(comparing, None)):
        notes.append(
            f"{first.heading.id} needs a baseline, which is part of the scope. Name it with "
            "--baseline, or this will have to be approved again."
        )
    return notes
