"""Check one delivery."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import metadata
from os import PathLike
from pathlib import Path

from sceneproof.acceptance import history, runner
from sceneproof.acceptance.contract import CAPTURE_BUDGET, Contract, fingerprint, read_contract
from sceneproof.acceptance.inventory import take_inventory
from sceneproof.acceptance.result import Requirement, Result, refusal
from sceneproof.acceptance.review.records import storable
from sceneproof.acceptance.verdict import Approval, decide
from sceneproof.basics.errors import InputError
from sceneproof.basics.progress import Progress, silent
from sceneproof.checks.context import Context
from sceneproof.checks.outcome import Curve
from sceneproof.scene import diagnostics
from sceneproof.scene.bundle import Bundle
from sceneproof.scene.scene import Scene
from sceneproof.workflows import capturing, output
from sceneproof.workflows.opening import compose, find_file, open_bundle

AnyPath = str | PathLike[str]


@dataclass(frozen=True)
class Request:
    scene: Path
    contract: Path | None = None
    baseline: Path | None = None
    bundle_root: Path | None = None
    out: Path | None = None
    previous: Path | None = None
    require_approval: bool = False
    review: Path | None = None


def check(
    scene: AnyPath,
    *,
    contract: AnyPath | None = None,
    baseline: AnyPath | None = None,
    bundle_root: AnyPath | None = None,
    out: AnyPath | None = None,
    previous: AnyPath | None = None,
    review: AnyPath | None = None,
    require_approval: bool = False,
) -> Result:
    """Hold a saved USD scene against a contract, or against the delivery rules alone.

    The arguments are those of `sceneproof check`. Bad input raises nothing: the verdict is ERROR,
    and `Result.error` gives the cause and the fix.
    """
    request = Request(
        Path(scene),
        contract=_path(contract),
        baseline=_path(baseline),
        bundle_root=_path(bundle_root),
        out=_path(out),
        previous=_path(previous),
        require_approval=require_approval,
        review=_path(review),
    )
    return run(request)


def _path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path)


def run(request: Request, progress: Progress = silent) -> Result:
    try:
        if request.out is not None:
            output.require_usable(request.out, request.bundle_root)
        with diagnostics.quiet():
            result, scene, curves, files = _assess(request, progress)
            if (out := request.out) is not None:
                output.write_result(
                    result, out, scene=scene, curves=curves, files=files, progress=progress
                )
    except InputError as error:
        return refusal(str(error))
    except OSError as error:
        return refusal(f"{error.filename or 'a file'} cannot be used: {error.strerror or error}.")
    return result


def _assess(
    request: Request, progress: Progress
) -> tuple[Result, Scene | None, dict[str, Curve], dict[str, bytes]]:
    """The result, and what its report is made from."""
    root, contract, earlier = request.bundle_root, None, None
    if request.contract is not None:
        contract = read_contract(find_file(request.contract, root, "contract"))
    previous = None if request.previous is None else history.read_result(request.previous)
    progress("reading the files", 0, 1)
    # Both are walked before either is composed, since walking reloads the layers that they share.
    bundle = open_bundle(request.scene, root)
    if request.baseline is not None:
        earlier = open_bundle(request.baseline, root, "baseline")
        if earlier.path.samefile(bundle.path):
            raise InputError(
                f"the baseline {request.baseline} is the scene itself, so nothing could differ. "
                "Name the scene as it was before the edit."
            )
    folder = None
    if request.review is not None:
        folder = capturing.open_folder(request.review, bundle, request.out)
    baseline = None if earlier is None else compose(earlier, "baseline")
    scene = None if bundle.stage is None else Scene(bundle, bundle.stage)
    context = None if scene is None else Context(scene, baseline)
    assessed = runner.run(bundle, context, contract, progress)
    rows = [each.row for each in assessed]
    scope = None if contract is None else _scope(contract, rows, earlier)
    review = capturing.Review()
    if contract is not None and context is not None and scope is not None:
        reporting = request.out is not None
        review = capturing.review(rows, contract, context, scope, folder, reporting, progress)
        assessed = [review.rows.get(each.row.id, each) for each in assessed]
        rows = [each.row for each in assessed]
    if previous is not None:
        rows = history.compare(assessed, previous)
    approval: Approval | None = None
    if contract is not None:
        approval = "pending" if contract.proposed else "implicit"
    verdict, reason = decide(rows, approval, request.require_approval)
    try:
        inventory = take_inventory(bundle, scene)
    except Exception:  # The rules met the same fault, and have reported it as ERROR rows.
        inventory = take_inventory(bundle, None)
    result = Result(
        verdict=verdict,
        reason=reason,
        revision=bundle.revision,
        scope=scope,
        approval=approval,
        scene=bundle.path.relative_to(bundle.root).as_posix(),
        contract=contract.name if contract else None,
        baseline=earlier.path.name if earlier else None,
        review=None if request.review is None else storable(str(request.review)),
        intended_use=contract.intended_use if contract else None,
        previous_revision=previous.revision if previous else None,
        version=metadata.version("sceneproof"),
        requirements=rows,
        inventory=inventory,
    )
    if folder is not None:
        result = capturing.remember(folder, result, bundle, review)
    curves = {name: curve for each in assessed for name, curve in each.curves.items()}
    return result, scene, curves, review.files


def _scope(contract: Contract, rows: list[Requirement], baseline: Bundle | None) -> str:
    """Of the rules, only those that the contract sets or that decide the verdict take part."""
    definitions = {
        row.id: row.definition
        for row in rows
        if row.kind != "rule" or row.id in contract.rules or row.severity == "required"
    }
    meaning: list[object] = [contract.intended_use, definitions, baseline and baseline.revision]
    if contract.capture_budget != CAPTURE_BUDGET:
        meaning.append({"capture_budget": contract.capture_budget})
    return fingerprint(meaning)
