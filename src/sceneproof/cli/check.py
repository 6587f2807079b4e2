"""`sceneproof check` and `check-3d`."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from sceneproof.basics.system import collecting_seldom
from sceneproof.basics.worker import WorkerFailure, in_worker
from sceneproof.cli.console import print_document, print_error, print_line, showing_progress
from sceneproof.cli.flags import NO_MODEL, USUAL_BOUNDS, BoundFlags, JsonFlag, ModelFlags
from sceneproof.cli.isolation import run_isolated

if TYPE_CHECKING:
    from sceneproof.acceptance.result import Result
    from sceneproof.workflows.checking import CheckOptions


def check(
    scene: Path,
    /,
    *,
    contract: Path | None = None,
    baseline: Path | None = None,
    bundle_root: Path | None = None,
    out: Path | None = None,
    previous: Path | None = None,
    review: Path | None = None,
    require_approval: bool = False,
    declared: Path | None = None,
    mode: Literal["checks", "judge", "both"] = "checks",
    show_measurements: bool = False,
    further_views: int = 2,
    junit: Path | None = None,
    sarif: Path | None = None,
    markdown: Path | None = None,
    as_json: JsonFlag = False,
    bounds: BoundFlags = USUAL_BOUNDS,
    models: ModelFlags = NO_MODEL,
) -> int:
    """Give a scene a verdict, and say whose move each open point is.

    Exits 0 for ACCEPT or UNSCOPED, 2 for REJECT, 3 for NEEDS_REVIEW and 4 for ERROR.

    Parameters
    ----------
    scene
        A USD file, or a glTF, OBJ or STL one.
    contract
        The requirements, as YAML or JSON. Without it only the delivery rules run.
    baseline
        The scene before it was edited, for same_shape and unchanged.
    bundle_root
        The folder that must hold every file of the delivery; by default the scene's. Relative
        scene, baseline, contract and declared paths start here.
    out
        A new or empty folder for result.json, report.html and the pictures that questions ask for.
    previous
        The result.json of an earlier run, to see what is new, persisting or fixed.
    review
        A folder outside the delivery that keeps pictures, evidence and decisions between runs.
    require_approval
        Never accept under a contract whose approval is not on record.
    declared
        The producer's list of its own choices, as YAML or JSON. Each becomes a row to sign off.
    mode
        checks (the default) measures. judge has --model give its opinion on each ask, from the
        pictures, and measures nothing. both does both.
    show_measurements
        Let the judge read the measurements. By default it sees only the pictures.
    further_views
        How many more pictures the judge may ask for, for each question; by default 2.
    junit
        Write JUnit XML to this file, whatever the verdict.
    sarif
        Write SARIF 2.1.0 to this file, for code scanning.
    markdown
        Write a summary for a pull request to this file.
    as_json
        Print the result document in place of the summary.
    """
    options = {
        "scene": scene,
        "contract": contract,
        "baseline": baseline,
        "bundle_root": bundle_root,
        "out": out,
        "previous": previous,
        "review": review,
        "require_approval": require_approval,
        "declared": declared,
        "mode": mode,
        "show_measurements": show_measurements,
        "further_views": further_views,
    }
    run = partial(_check_and_report, options, bounds, models, as_json, (junit, sarif, markdown))
    is_ours = out is not None and _is_unused(out)
    try:
        return run_isolated(partial(run, _measure), repeatable=True)
    except WorkerFailure as failure:
        return run(partial(_salvage, failure, out if is_ours else None))


def check_candidate(
    *,
    bundle_root: Path,
    contract: Path,
    candidate: Path,
    baseline: Path | None = None,
    out: Path,
    bounds: BoundFlags = USUAL_BOUNDS,
) -> int:
    """Check a candidate scene against a contract: `sceneproof check` with every path named.

    Parameters
    ----------
    bundle_root
        The folder that holds the delivery. Relative paths start here, but for --out.
    contract
        The requirements, as YAML or JSON.
    candidate
        The scene to check.
    baseline
        The scene before it was edited.
    out
        A new or empty folder, outside the bundle root, for result.json and report.html.
    """
    return check(
        candidate,
        contract=contract,
        baseline=baseline,
        bundle_root=bundle_root,
        out=out,
        bounds=bounds,
    )


@collecting_seldom()
def _check_and_report(
    arguments: dict[str, Any],
    bounds: BoundFlags,
    models: ModelFlags,
    as_json: bool,
    ci_paths: tuple[Path | None, ...],
    get_result: Callable[["CheckOptions"], "Result"],
) -> int:
    """`arguments` are those of `CheckOptions`, whose import is left to the worker."""
    from sceneproof.workflows.checking import CheckOptions
    from sceneproof.workflows.ci import CiFiles

    options = CheckOptions(**arguments, allow_roots=bounds.allow_root)
    ci = CiFiles(options.scene, options.bundle_root, *ci_paths)
    inputs = options.scene, options.contract, options.baseline, options.previous, options.declared
    with ci.guarding(inputs):
        # In here, so that a wrong flag does not leave an earlier run's files standing.
        model = None if models.model is None else models.settings()
        result = get_result(replace(options, model=model, limits=bounds.limits()))
        ci.write(result)
        _print(result, options.out, as_json)
    return result.exit_code


def _is_unused(out: Path) -> bool:
    try:
        return not any(out.iterdir())
    except OSError:
        return not os.path.lexists(out)


def _measure(options: "CheckOptions") -> "Result":
    from sceneproof.workflows.checking import run

    with showing_progress() as progress:
        return run(options, progress, is_last=in_worker())


def _salvage(failure: WorkerFailure, out: Path | None, _: "CheckOptions") -> "Result":
    """The result that the worker had saved before it died, or else an ERROR."""
    from sceneproof.acceptance.result import refusal
    from sceneproof.workflows.output import salvage

    result = refusal(str(failure))
    if out is not None:
        result = salvage(result, out)
    if result.error is None:
        print_error(f"the result stands, but its report has no pictures: {failure}")
    return result


def _print(result: "Result", out: Path | None, as_json: bool) -> None:
    if result.error is not None:
        print_error(result.error)
    if as_json:
        print_document(result.model_dump_json(indent=2))
    elif result.error is None:
        from rich.console import Console

        from sceneproof.report.terminal import print_summary

        print_summary(result, Console(), out)
        if out is not None:
            print()
            print_line(f"Report: {out / 'report.html'}")
