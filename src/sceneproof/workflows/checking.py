"""Checks one delivery: opens it, measures it, resolves the review and writes the output."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, get_args

from pxr import Usd

from sceneproof.acceptance import history
from sceneproof.acceptance.contract import read_contract
from sceneproof.acceptance.declared import read_declared, require_consistent
from sceneproof.acceptance.opening import (
    compose,
    find_declared,
    find_file,
    open_with_baseline,
    require_unchanged,
    scene_of,
)
from sceneproof.acceptance.result import Result, refusal
from sceneproof.acceptance.rows import Assessed
from sceneproof.basics import limits, wording
from sceneproof.basics.errors import InputError, unusable
from sceneproof.basics.progress import Progress, silent
from sceneproof.basics.system import abandon, collecting_seldom
from sceneproof.checks.context import Context
from sceneproof.models.settings import ModelSettings
from sceneproof.review import measuring
from sceneproof.review.folder import open_folder
from sceneproof.review.measured import MeasuredScene, Mode
from sceneproof.review.resolving import resolve
from sceneproof.review.scope import require_comparison
from sceneproof.scene import diagnostics
from sceneproof.scene.scene import Scene
from sceneproof.workflows import output
from sceneproof.workflows.options import CheckFlags

AnyPath = str | PathLike[str]
_USUAL_FURTHER_VIEWS, _MOST_FURTHER_VIEWS = 2, 8


@dataclass(frozen=True)
class CheckOptions(CheckFlags):
    scene: Path | Usd.Stage
    contract: Path | Mapping[str, Any] | None = None
    baseline: Path | Usd.Stage | None = None
    model: ModelSettings | None = None
    allow_roots: Sequence[Path] = ()
    limits: Mapping[str, float] = field(default_factory=dict)


def check(
    scene: AnyPath | Usd.Stage,
    *,
    contract: AnyPath | Mapping[str, Any] | None = None,
    baseline: AnyPath | Usd.Stage | None = None,
    bundle_root: AnyPath | None = None,
    out: AnyPath | None = None,
    bcf: AnyPath | None = None,
    previous: AnyPath | None = None,
    review: AnyPath | None = None,
    require_approval: bool = False,
    declared: AnyPath | None = None,
    mode: Mode = "checks",
    model: str | None = None,
    base_url: str | None = None,
    show_measurements: bool = False,
    further_views: int | None = None,
    allow_roots: AnyPath | Iterable[AnyPath] = (),
    limits: Mapping[str, float] | None = None,
) -> Result:
    """Hold a USD scene against a contract, or against the delivery rules alone.

    The arguments are those of `sceneproof check`. Bad input raises nothing: the verdict is ERROR,
    and `Result.error` gives the cause and the fix.

    `scene` and `baseline` are paths or open stages. A stage is checked as it is in memory, with
    its unsaved edits, session layer and muted layers, and is not changed. Every payload is loaded
    and a population mask is ignored. While the scene has unsaved edits, `review` is refused,
    outside validators give UNKNOWN, and `out` gets no findings.usda.

    `contract` is a path, or a dict with the keys of a contract file. Relative paths in a dict
    start at the working directory, even with a `bundle_root`, so that a delivery cannot supply the
    files that it is judged by.
    """
    roots = [allow_roots] if isinstance(allow_roots, str | PathLike) else allow_roots
    try:
        if model is None and base_url is not None:
            raise InputError("`base_url` has no effect without `model`. Give both, or neither.")
        options = CheckOptions(
            _scene("scene", scene),
            contract=Path(contract) if isinstance(contract, str | PathLike) else contract,
            baseline=None if baseline is None else _scene("baseline", baseline),
            bundle_root=_path("bundle_root", bundle_root),
            out=_path("out", out),
            bcf=_path("bcf", bcf),
            previous=_path("previous", previous),
            require_approval=require_approval,
            review=_path("review", review),
            declared=_path("declared", declared),
            mode=mode,
            model=None if model is None else ModelSettings(model, base_url),
            show_measurements=show_measurements,
            further_views=further_views,
            allow_roots=tuple(map(Path, roots)),
            limits=limits or {},
        )
    except InputError as error:
        return refusal(str(error))
    return run(options)


def _scene(name: str, value: object) -> Path | Usd.Stage:
    if not isinstance(value, str | PathLike | Usd.Stage):
        raise InputError(f"`{name}` must be a path or a Usd.Stage, not {type(value).__name__}.")
    return value if isinstance(value, Usd.Stage) else Path(value)


def _path(name: str, value: object) -> Path | None:
    if value is not None and not isinstance(value, str | PathLike):
        raise InputError(f"`{name}` must be a path, not {type(value).__name__}.")
    return None if value is None else Path(value)


def run(options: CheckOptions, progress: Progress = silent, is_last: bool = False) -> Result:
    """`is_last` says that the process is about to end."""
    try:
        if options.bcf is not None:
            output.clear_for_bcf(options.bcf)
        _require_coherent(options)
        if options.out is not None:
            output.require_usable(options.out, options.bundle_root)
        with limits.applying(options.limits), diagnostics.quiet(), collecting_seldom():
            previous = None if options.previous is None else history.read_result(options.previous)
            measured, scene, rows = measure(options, progress)
            result, files = resolve(measured, options.review, previous, options.require_approval)
            if (out := options.out) is not None:
                output.write_result(
                    result,
                    out,
                    scene=scene,
                    curves={name: x for row in rows for name, x in row.curves.items()},
                    simulations={name: x for row in rows for name, x in row.simulations.items()},
                    files=files,
                    progress=progress,
                )
            if options.bcf is not None:
                output.save_bcf(result, scene, options.bcf, progress)
            if is_last:
                abandon(scene)
    except InputError as error:
        return refusal(str(error))
    except MemoryError:
        return refusal("the check ran out of memory. Give it more, or a part of the scene.")
    except OSError as error:
        return refusal(unusable(error))
    return result


def measure(
    options: CheckOptions, progress: Progress = silent
) -> tuple[MeasuredScene, Scene | None, list[Assessed]]:
    """What `resolve` needs, then what the report is drawn from. Raises InputError."""
    root, contract, declared = options.bundle_root, None, []
    if isinstance(options.contract, Path):
        contract = read_contract(find_file(options.contract, root, "contract"))
    elif options.contract is not None:
        contract = read_contract(options.contract)
    if options.baseline is not None:
        require_comparison(contract)
    if options.declared is not None:
        declared = read_declared(find_declared(options.declared, root))
        require_consistent(declared, contract.declared if contract else [], options.declared.name)
    progress("reading the files", 0, 1)
    convention = contract.conversion if contract else None
    bundle, earlier = open_with_baseline(
        options.scene, options.baseline, root, convention, options.allow_roots
    )
    if options.review is not None and not bundle.is_saved:
        raise InputError(
            "the stage has unsaved edits, and a review folder records decisions on saved files. "
            "Save the stage, or leave `review` out."
        )
    folder = open_folder(options.review, bundle.root)
    baseline = None if earlier is None else compose(earlier, "baseline")
    scene = scene_of(bundle)
    context = None if scene is None else Context(scene, baseline)
    measured, rows = measuring.measure(
        bundle,
        earlier,
        context,
        contract=contract,
        declared=declared,
        folder=folder,
        mode=options.mode,
        drawing=options.out is not None,
        progress=progress,
    )
    if options.mode != "checks" and context and measured.plan:
        from sceneproof.review.adviser import Adviser
        from sceneproof.review.judge import Judge

        adviser = Adviser(options.model, folder, progress)
        views = _USUAL_FURTHER_VIEWS if options.further_views is None else options.further_views
        informed = options.show_measurements
        measured = Judge(measured, context, folder, adviser, views, informed).consult(progress)
    if contract or measured.descriptions:  # Pictures and descriptions read the files too.
        require_unchanged(bundle, earlier)
    return measured, scene, rows


def _require_coherent(options: CheckOptions) -> None:
    mode = options.mode
    if mode not in get_args(Mode):
        raise InputError(f'no mode is named "{mode}". {wording.suggestion(mode, get_args(Mode))}')
    if mode == "checks" and options.model is not None:
        raise InputError(
            "--model is for the judge, which --mode checks leaves out. Add --mode both."
        )
    if mode == "judge" and options.contract is None:
        raise InputError("--mode judge answers a contract's questions. Give --contract.")
    if mode != "both" and options.show_measurements:
        raise InputError("--show-measurements needs measurements and a judge. Add --mode both.")
    if options.further_views is not None and options.model is None:
        raise InputError("--further-views has no effect without a judge. Give --model and --mode.")
    if not 0 <= (options.further_views or 0) <= _MOST_FURTHER_VIEWS:
        raise InputError(f"--further-views must be from 0 to {_MOST_FURTHER_VIEWS}.")
    review, out = options.review, options.out
    if review and out and review.resolve().is_relative_to(out.resolve()):
        raise InputError(
            f"the review folder {review} outlasts this run, so it cannot be in the output folder "
            f"{out}. Name one beside it."
        )
