"""`sceneproof check`, `check-3d` and `sceneproof batch`."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from sceneproof.basics import limits, wording
from sceneproof.basics.system import collecting_seldom
from sceneproof.basics.worker import WorkerFailure, in_worker
from sceneproof.cli.console import (
    print_document,
    print_error,
    print_line,
    run_isolated,
    showing_progress,
)
from sceneproof.cli.flags import (
    NO_MODEL,
    USUAL_BOUNDS,
    BoundFlags,
    Flags,
    JsonFlag,
    ModelFlags,
    SceneFile,
    about,
)
from sceneproof.workflows.options import BatchOptions, CheckFlags, CiFlags

if TYPE_CHECKING:
    from sceneproof.acceptance.result import Result
    from sceneproof.batch.overview import Overview
    from sceneproof.workflows.checking import CheckOptions

_NO_FLAGS, _NO_CI = CheckFlags(), CiFlags()
_MOST_SCENES, _MOST_PASSED_OVER = 10, 3


def check(
    scene: SceneFile,
    /,
    *,
    contract: Annotated[
        Path | None,
        about("The requirements, as YAML or JSON. Without it only the delivery rules run."),
    ] = None,
    baseline: Annotated[
        Path | None, about("The scene before it was edited, for same_shape and unchanged.")
    ] = None,
    flags: Flags[CheckFlags] = _NO_FLAGS,
    ci: Flags[CiFlags] = _NO_CI,
    as_json: Annotated[
        JsonFlag, about("Print the result document in place of the summary.")
    ] = False,
    bounds: BoundFlags = USUAL_BOUNDS,
    models: ModelFlags = NO_MODEL,
) -> int:
    """Give a scene a verdict, and say whose move each open point is.

    Exits 0 for ACCEPT or UNSCOPED, 2 for REJECT, 3 for NEEDS_REVIEW and 4 for ERROR.
    """
    options = {"scene": scene, "contract": contract, "baseline": baseline, **vars(flags)}
    run = partial(_check_and_report, options, bounds, models, as_json, ci)
    is_ours = flags.out is not None and _is_unused(flags.out)
    try:
        return run_isolated(partial(run, _measure), repeatable=True)
    except WorkerFailure as failure:
        return run(partial(_salvage, failure, flags.out if is_ours else None))


def check_candidate(
    *,
    bundle_root: Annotated[
        Path, about("The folder that holds the delivery. Relative paths start here, but for --out.")
    ],
    contract: Annotated[Path, about("The requirements, as YAML or JSON.")],
    candidate: Annotated[Path, about("The scene to check.")],
    baseline: Annotated[Path | None, about("The scene before it was edited.")] = None,
    out: Annotated[
        Path,
        about("A new or empty folder, outside the bundle root, for result.json and report.html."),
    ],
    bounds: BoundFlags = USUAL_BOUNDS,
) -> int:
    """Check a candidate scene against a contract: `sceneproof check` with every path named."""
    flags = CheckFlags(bundle_root=bundle_root, out=out)
    return check(candidate, contract=contract, baseline=baseline, flags=flags, bounds=bounds)


@collecting_seldom()
def _check_and_report(
    arguments: dict[str, Any],
    bounds: BoundFlags,
    models: ModelFlags,
    as_json: bool,
    ci_flags: CiFlags,
    get_result: Callable[["CheckOptions"], "Result"],
) -> int:
    """`arguments` are those of `CheckOptions`, whose import is left to the worker."""
    from sceneproof.workflows.checking import CheckOptions
    from sceneproof.workflows.output import CiFiles

    options = CheckOptions(**arguments, allow_roots=bounds.allow_root)
    ci = CiFiles(options.scene, options.bundle_root, **vars(ci_flags))
    inputs = options.scene, options.contract, options.baseline, options.previous, options.declared
    with ci.guarding(inputs):
        # In here, so that a wrong flag does not leave an earlier run's files standing.
        model = models.settings_if_given()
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


def batch(
    *sources: Annotated[
        Path, about("Folders to search, scenes, or manifests (.csv, .xlsx, .yaml, .json or .txt).")
    ],
    options: Flags[BatchOptions],
    as_json: Annotated[JsonFlag, about("Print batch.json in place of the summary.")] = False,
    bounds: BoundFlags = USUAL_BOUNDS,
) -> int:
    """Check many scenes, and exit with the worst verdict. Run it again to resume."""
    from sceneproof.batch.runner import run_batch

    with limits.applying(bounds.limits()), showing_progress() as progress:
        overview = run_batch(sources, options, bounds.allow_root, bounds.limits(), progress)
    if as_json:
        print_document(overview.model_dump_json(indent=1))
    else:
        _print_overview(overview, options.out)
    return overview.verdict.exit_code


def _print_overview(overview: "Overview", out: Path) -> None:
    from sceneproof.report.printer import Printer

    printer = Printer()
    tally = ", ".join(f"{count:,} {verdict}" for verdict, count in overview.tally.items())
    scenes = wording.counted(len(overview.scenes), "scene")
    printer.line((overview.verdict.value, "bold"), f"  {scenes}: {tally}.")
    if overview.reused:
        printer.line((f"{overview.reused:,} unchanged since an earlier run, and kept.", "dim"))
    if causes := [f"{name} ({count:,})" for name, count in overview.causes]:
        printer.line(f"Most often failed: {wording.listing(causes, 5)}.")
    if not_accepted := [entry for entry in overview.scenes if entry.verdict.exit_code]:
        printer.gap()
    for entry in not_accepted[:_MOST_SCENES]:
        printer.line(f"{entry.verdict}  ", (entry.scene, "bold"), "  ", *entry.points[:1], hang=4)
    if left := len(not_accepted[_MOST_SCENES:]):
        printer.line((f"and {left:,} more", "dim"))
    if others := [f"{each.path} ({each.reason})" for each in overview.passed_over]:
        printer.gap()
        printer.line(f"Not checked as scenes: {wording.listing(others, _MOST_PASSED_OVER)}.")
    print()
    print_line(f"Overview: {out / 'index.html'}")
