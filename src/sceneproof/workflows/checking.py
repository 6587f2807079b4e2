"""Check one delivery."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from os import PathLike
from pathlib import Path
from typing import Literal, get_args

from sceneproof.acceptance import history, runner
from sceneproof.acceptance.contract import Contract, read_contract
from sceneproof.acceptance.declared import read_declared
from sceneproof.acceptance.inventory import conversion_of, take_inventory
from sceneproof.acceptance.opening import (
    compose,
    find_declared,
    find_file,
    open_bundle,
    require_unchanged,
    scene_of,
)
from sceneproof.acceptance.result import Inventory, Requirement, Result, refusal
from sceneproof.acceptance.scope import scope_of
from sceneproof.acceptance.verdict import decide
from sceneproof.basics import limits, wording
from sceneproof.basics.deadlines import in_time
from sceneproof.basics.errors import InputError, unusable
from sceneproof.basics.memory import abandon, collecting_seldom
from sceneproof.basics.progress import Progress, silent
from sceneproof.checks.context import Context
from sceneproof.checks.outcome import Curve
from sceneproof.models.settings import ModelSettings
from sceneproof.review import capturing, declaring
from sceneproof.review.approval import ApprovalStatus, standing_of
from sceneproof.review.features import FeatureSurvey
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.records import baseline_of, storable
from sceneproof.review.remembering import remember
from sceneproof.scene import diagnostics
from sceneproof.scene.bundle import Bundle
from sceneproof.scene.scene import Scene
from sceneproof.workflows import output

AnyPath = str | PathLike[str]
Mode = Literal["checks", "judge", "both"]
FURTHER_VIEWS, _MOST_FURTHER_VIEWS = 2, 8


@dataclass(frozen=True)
class CheckOptions:
    scene: Path
    contract: Path | None = None
    baseline: Path | None = None
    bundle_root: Path | None = None
    out: Path | None = None
    previous: Path | None = None
    require_approval: bool = False
    review: Path | None = None
    declared: Path | None = None
    mode: Mode = "checks"
    model: ModelSettings | None = None
    show_measurements: bool = False
    further_views: int = FURTHER_VIEWS
    allow_roots: Sequence[Path] = ()
    limits: Mapping[str, float] = field(default_factory=dict)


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
    mode: Mode = "checks",
    model: str | None = None,
    base_url: str | None = None,
    show_measurements: bool = False,
    further_views: int = FURTHER_VIEWS,
    allow_roots: AnyPath | Iterable[AnyPath] = (),
    limits: Mapping[str, float] | None = None,
) -> Result:
    """Hold a saved USD scene against a contract, or against the delivery rules alone.

    The arguments are those of `sceneproof check`. Bad input raises nothing: the verdict is ERROR,
    and `Result.error` gives the cause and the fix.
    """
    try:
        settings = None if model is None else ModelSettings(model, base_url)
    except InputError as error:
        return refusal(str(error))
    roots = [allow_roots] if isinstance(allow_roots, str | PathLike) else allow_roots
    request = CheckOptions(
        Path(scene),
        contract=_path(contract),
        baseline=_path(baseline),
        bundle_root=_path(bundle_root),
        out=_path(out),
        previous=_path(previous),
        require_approval=require_approval,
        review=_path(review),
        declared=_path(declared),
        mode=mode,
        model=settings,
        show_measurements=show_measurements,
        further_views=further_views,
        allow_roots=tuple(map(Path, roots)),
        limits=limits or {},
    )
    return run(request)


def _path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path)


def run(request: CheckOptions, progress: Progress = silent, is_last: bool = False) -> Result:
    """`is_last` says that the process is about to end."""
    try:
        _require_coherent(request)
        if request.out is not None:
            output.require_usable(request.out, request.bundle_root)
        with limits.applying(request.limits), diagnostics.quiet(), collecting_seldom():
            result, scene, curves, files = _assess(request, progress)
            if (out := request.out) is not None:
                output.write_result(
                    result, out, scene=scene, curves=curves, files=files, progress=progress
                )
            if is_last:
                abandon(scene)
    except InputError as error:
        return refusal(str(error))
    except MemoryError:
        return refusal("the check ran out of memory. Give it more, or a part of the scene.")
    except OSError as error:
        return refusal(unusable(error))
    return result


def _require_coherent(request: CheckOptions) -> None:
    mode = request.mode
    if mode not in get_args(Mode):
        raise InputError(f'no mode is named "{mode}". {wording.suggestion(mode, get_args(Mode))}')
    if mode == "checks" and request.model is not None:
        raise InputError(
            "--model is for the judge, which --mode checks leaves out. Add --mode both."
        )
    if mode == "judge" and request.contract is None:
        raise InputError("--mode judge answers a contract's questions. Give --contract.")
    if mode != "both" and request.show_measurements:
        raise InputError("--show-measurements needs measurements and a judge. Add --mode both.")
    if not 0 <= request.further_views <= _MOST_FURTHER_VIEWS:
        raise InputError(f"--further-views must be from 0 to {_MOST_FURTHER_VIEWS}.")


def _judge(
    request: CheckOptions,
    rows: list[Requirement],
    contract: Contract,
    context: Context,
    folder: ReviewFolder | None,
    progress: Progress,
) -> capturing.Judge | None:
    if request.mode == "checks":
        return None
    from sceneproof.review.judging import Judge

    shown = rows if request.show_measurements else None
    return Judge(request.model, request.further_views, shown, contract, context, folder, progress)


def _inventory(bundle: Bundle, scene: Scene | None) -> Inventory:
    try:
        return in_time("taking the inventory", lambda: take_inventory(bundle, scene))
    except limits.PastLimitError:
        raise
    except Exception:  # The rules met the same fault, and have reported it as ERROR rows.
        return take_inventory(bundle, None)


def _assess(
    request: CheckOptions, progress: Progress
) -> tuple[Result, Scene | None, dict[str, Curve], dict[str, bytes]]:
    """The result, and what its report is made from."""
    root, contract, earlier = request.bundle_root, None, None
    if request.contract is not None:
        contract = read_contract(find_file(request.contract, root, "contract"))
    produced = []
    if request.declared is not None:
        produced = read_declared(find_declared(request.declared, root))
        declaring.require_apart(produced, contract, request.declared.name)
    previous = None if request.previous is None else history.read_result(request.previous)
    progress("reading the files", 0, 1)
    # Both are walked before either is composed, since walking reloads the layers that they share.
    convention = contract.conversion if contract else None
    bundle = open_bundle(request.scene, root, "scene", convention, request.allow_roots)
    if request.baseline is not None:
        earlier = open_bundle(request.baseline, root, "baseline", convention, request.allow_roots)
        if earlier.path.samefile(bundle.path):
            raise InputError(
                f"the baseline {request.baseline} is the scene itself, so nothing could differ. "
                "Name the scene as it was before the edit."
            )
    folder = None
    if request.review is not None:
        folder = capturing.open_folder(request.review, bundle, request.out)
    baseline = None if earlier is None else compose(earlier, "baseline")
    scene = scene_of(bundle)
    context = None if scene is None else Context(scene, baseline)
    compared = None if earlier is None else baseline_of(earlier)
    assessed = runner.run(bundle, context, contract, progress, measuring=request.mode != "judge")
    require_unchanged(bundle, earlier)
    survey = None if context is None or folder is None else FeatureSurvey(context)
    scope, standing, review = None, ApprovalStatus(), capturing.Review()
    if contract is not None:
        agreed = scope_of(contract, compared)
        scope = agreed.digest
        standing = standing_of(contract, agreed, folder, survey, bundle.revision)
        if context is not None:
            rows, reporting = [each.row for each in assessed], request.out is not None
            judge = _judge(request, rows, contract, context, folder, progress)
            review = capturing.review(
                rows, contract, context, scope, folder, reporting, progress, judge
            )
    declared = declaring.review_declared(
        produced, contract, context, bundle.revision, scope, folder
    )
    assessed = [*(review.rows.get(each.row.id, each) for each in assessed), *declared.rows.values()]
    assessed.sort(key=lambda each: each.row.kind == "rule")
    rows = [each.row for each in assessed]
    if previous is not None:
        rows = history.compare(assessed, previous, standing.scope_agreed)
    verdict, reason = decide(rows, standing.state, request.require_approval)
    inventory = _inventory(bundle, scene)
    if contract is not None or produced:  # Pictures may have been drawn since.
        require_unchanged(bundle, earlier)
    result = Result(
        verdict=verdict,
        reason=reason,
        revision=bundle.revision,
        scope=scope,
        approval=standing.state,
        approved=standing.approved,
        approval_notes=standing.notes,
        mode=request.mode,
        scene=bundle.path.relative_to(bundle.root).as_posix(),
        contract=contract.name if contract else None,
        baseline=earlier.path.name if earlier else None,
        review=None if request.review is None else storable(str(request.review)),
        intended_use=contract.intended_use if contract else None,
        previous_revision=previous.revision if previous else None,
        version=metadata.version("sceneproof"),
        requirements=rows,
        inventory=inventory,
        conversion=conversion_of(bundle),
    )
    if folder is not None:
        questions = [*review.questions, *declared.questions]
        result = remember(folder, result, bundle, contract, compared, survey, questions)
    curves = {name: curve for each in assessed for name, curve in each.curves.items()}
    return result, scene, curves, review.files
