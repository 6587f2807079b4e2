"""`sceneproof batch`."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from sceneproof.basics import limits, wording
from sceneproof.cli.console import print_document, print_line, showing_progress
from sceneproof.cli.flags import USUAL_BOUNDS, BoundFlags, JsonFlag

if TYPE_CHECKING:
    from sceneproof.batch.overview import Overview

_MOST_SCENES, _MOST_PASSED_OVER = 10, 3


def batch(
    *sources: Path,
    out: Path,
    contract: Path | None = None,
    bundle_root: Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float = 600,
    reports: Literal["none", "text", "full"] = "text",
    require_approval: bool = False,
    as_json: JsonFlag = False,
    bounds: BoundFlags = USUAL_BOUNDS,
) -> int:
    """Check many scenes, and exit with the worst verdict. Run it again to resume.

    Parameters
    ----------
    sources
        Folders to search, scenes, or manifests (.csv, .xlsx, .yaml, .json or .txt).
    out
        A new or empty folder, or that of an earlier batch, whose current results are kept.
    contract
        For every scene that a manifest gives none.
    bundle_root
        The folder that must hold every file of the deliveries; by default each scene's own.
    jobs
        How many scenes at once; by default one for each core.
    scheduler
        A Dask scheduler's address. Its workers must see the files at the same paths.
    timeout
        Seconds after which a scene is stopped and is an ERROR; by default 600.
    reports
        The page of each scene that is not accepted: text (the default), or full with pictures.
    require_approval
        Never accept under a contract whose approval is not on record.
    as_json
        Print batch.json in place of the summary.
    """
    from sceneproof.batch.runner import BatchOptions, run_batch

    options = BatchOptions(
        sources,
        out,
        contract,
        bundle_root,
        jobs,
        scheduler,
        timeout,
        reports,
        require_approval,
        bounds.allow_root,
        bounds.limits(),
    )
    with limits.applying(options.limits), showing_progress() as progress:
        overview = run_batch(options, progress)
    if as_json:
        print_document(overview.model_dump_json(indent=1))
    else:
        _print_overview(overview, out)
    return overview.verdict.exit_code


def _print_overview(overview: "Overview", out: Path) -> None:
    from rich.console import Console

    from sceneproof.report.printer import Printer

    printer = Printer(Console())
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
