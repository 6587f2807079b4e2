"""`sceneproof check` and `check-3d`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from sceneproof.basics.memory import collecting_seldom
from sceneproof.cli.console import print_document, print_error, printable, showing_progress
from sceneproof.cli.models import NO_MODEL, ModelFlags

if TYPE_CHECKING:
    from sceneproof.workflows.checking import Request
    from sceneproof.workflows.ci import CiFiles


@collecting_seldom()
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
    as_json: Annotated[bool, Parameter(name="--json")] = False,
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
    from sceneproof.workflows.checking import Request
    from sceneproof.workflows.ci import CiFiles

    request = Request(
        scene,
        contract,
        baseline,
        bundle_root,
        out,
        previous,
        require_approval,
        review,
        declared,
        mode,
        None if models.model is None else models.settings(),
        show_measurements,
        further_views,
    )
    ci = CiFiles(scene, bundle_root, junit, sarif, markdown)
    with ci.guarding([scene, contract, baseline, previous, declared]):
        return _run(request, as_json, ci)


@collecting_seldom()
def check_candidate(
    *, bundle_root: Path, contract: Path, candidate: Path, baseline: Path | None = None, out: Path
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
    from sceneproof.workflows.checking import Request

    return _run(Request(candidate, contract, baseline, bundle_root, out), as_json=False)


def _run(request: "Request", as_json: bool, ci: "CiFiles | None" = None) -> int:
    from sceneproof.workflows.checking import run

    with showing_progress() as progress:
        result = run(request, progress)
    if ci is not None:
        ci.write(result)
    if result.error is not None:
        print_error(result.error)
    if as_json:
        print_document(result.model_dump_json(indent=2))
    elif result.error is None:
        from rich.console import Console

        from sceneproof.report.terminal import print_summary

        print_summary(result, Console(), request.out)
        if request.out is not None:
            print(f"\nReport: {printable(str(request.out / 'report.html'))}")
    return result.exit_code
