"""Check one delivery."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import metadata
from os import PathLike
from pathlib import Path

from sceneproof.acceptance import history, runner
from sceneproof.acceptance.contract import read_contract
from sceneproof.acceptance.declared import read_declared
from sceneproof.acceptance.inventory import take_inventory
from sceneproof.acceptance.result import Result, refusal
from sceneproof.acceptance.review.approval import Standing, standing_of
from sceneproof.acceptance.review.features import Survey
from sceneproof.acceptance.review.records import Baseline, storable
from sceneproof.acceptance.scope import scope_of
from sceneproof.acceptance.verdict import decide
from sceneproof.basics.errors import InputError
from sceneproof.basics.progress import Progress, silent
from sceneproof.checks.context import Context
from sceneproof.checks.outcome import Curve
from sceneproof.scene import diagnostics
from sceneproof.scene.scene import Scene
from sceneproof.workflows import capturing, declaring, output
from sceneproof.workflows.opening import compose, find_file, open_bundle
from sceneproof.workflows.remembering import remember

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
    declared: Path | None = None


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
    declared: AnyPath | None = None,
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
        declared=_path(declared),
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
    produced = []
    if request.declared is not None:
        produced = read_declared(find_file(request.declared, root, "list of declared items"))
        declaring.require_apart(produced, contract, request.declared.name)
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
    compared = earlier and Baseline(name=storable(earlier.path.name), revision=earlier.revision)
    assessed = runner.run(bundle, context, contract, progress)
    survey = None if context is None or folder is None else Survey(context)
    scope, standing, review = None, Standing(), capturing.Review()
    if contract is not None:
        agreed = scope_of(contract, compared)
        scope = agreed.digest
        standing = standing_of(contract, agreed, folder, survey, bundle.revision)
        if context is not None:
            rows, reporting = [each.row for each in assessed], request.out is not None
            review = capturing.review(rows, contract, context, scope, folder, reporting, progress)
    declared = declaring.review_declared(
        produced, contract, context, bundle.revision, scope, folder
    )
    assessed = [*(review.rows.get(each.row.id, each) for each in assessed), *declared.rows.values()]
    assessed.sort(key=lambda each: each.row.kind == "rule")
    rows = [each.row for each in assessed]
    if previous is not None:
        rows = history.compare(assessed, previous, standing.scope_agreed)
    verdict, reason = decide(rows, standing.state, request.require_approval)
    try:
        inventory = take_inventory(bundle, scene)
    except Exception:  # The rules met the same fault, and have reported it as ERROR rows.
        inventory = take_inventory(bundle, None)
    result = Result(
        verdict=verdict,
        reason=reason,
        revision=bundle.revision,
        scope=scope,
        approval=standing.state,
        approved=standing.approved,
        approval_notes=standing.notes,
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
        questions = [*review.questions, *declared.questions]
        result = remember(folder, result, bundle, contract, compared, survey, questions)
    curves = {name: curve for each in assessed for name, curve in each.curves.items()}
    return result, scene, curves, review.files
