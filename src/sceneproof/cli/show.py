"""`sceneproof inspect`, `render`, `checks` and `schema`, which give no verdict."""

from pathlib import Path
from typing import Annotated, Literal

from sceneproof.basics import limits
from sceneproof.cli.console import (
    print_aside,
    print_document,
    print_error,
    print_line,
    print_notes,
    printable,
    showing_progress,
)
from sceneproof.cli.flags import (
    USUAL_BOUNDS,
    BoundFlags,
    Flags,
    JsonDocumentFlag,
    SceneFile,
    about,
)
from sceneproof.workflows.options import RenderOptions


def inspect(
    scene: SceneFile,
    /,
    *,
    bundle_root: Annotated[
        Path | None, about("The folder that holds every file of the scene; by default the scene's.")
    ] = None,
    select: Annotated[
        str | None, about("A USD path expression, as a contract would give it.")
    ] = None,
    as_json: JsonDocumentFlag = False,
    bounds: BoundFlags = USUAL_BOUNDS,
) -> None:
    """Show a scene's paths, sizes, materials and motion, or try a selection on it."""
    from rich.console import Console

    from sceneproof.inspection.inspect import inspect_scene
    from sceneproof.inspection.terminal import print_inspection

    with limits.applying(bounds.limits()), showing_progress() as progress:
        progress("reading the scene", 0, 1)
        inspection = inspect_scene(scene, bundle_root, select, bounds.allow_root)
    if as_json:
        print_document(inspection.model_dump_json(indent=2))
    else:
        print_inspection(inspection, Console())


def render(
    scene: SceneFile, /, *, options: Flags[RenderOptions], bounds: BoundFlags = USUAL_BOUNDS
) -> None:
    """Draw a scene, with no GPU or display."""
    from sceneproof.workflows import rendering

    with limits.applying(bounds.limits()), showing_progress() as progress:
        rendered = rendering.run(scene, options, bounds.allow_root, progress)
    print_notes(rendered.notes)
    frames = f", {rendered.frames:,} frames" if rendered.frames > 1 else ""
    print_line(f"Wrote {options.out} ({rendered.size[0]}x{rendered.size[1]}{frames})")


def checks(
    *names: Annotated[str, about("Checks to describe in full, with their parameters.")],
    markdown: Annotated[
        bool, about("Print the full reference as Markdown, for a pack's own docs.")
    ] = False,
) -> None:
    """List the checks that are built in or that packs add, with an example of each."""
    from rich.console import Console
    from rich.markdown import Markdown
    from rich.text import Text

    from sceneproof.checks.packs import find_check, installed
    from sceneproof.report.reference import example, section, summary

    packs, console = installed(), Console()
    chosen = [*map(find_check, names)] or [*packs.checks.values()]
    for fault in packs.faults:
        print_aside(f"warning: {fault}")
    if markdown or names:
        text = "\n".join(block for check in chosen for block in section(check))
        print_document(text) if markdown else console.print(Markdown(text))
        return
    for check in chosen:
        origin = f" ({packs.origins[check.kind]})" if check.kind in packs.origins else ""
        heading = Text.assemble((check.kind, "bold"), printable(f"{origin}: {summary(check)}"))
        console.print(heading, soft_wrap=True)
        if check.example:
            console.print(Text(f"  {printable(example(check))}", "dim"), soft_wrap=True)


def schema(
    document: Annotated[
        Literal["contract", "declared", "engine-results", "result"],
        about("Which one; by default the contract's."),
    ] = "contract",
    /,
) -> None:
    """Print a JSON Schema, for an editor. The contract's has the checks of installed packs too."""
    from sceneproof.checks.packs import installed
    from sceneproof.workflows.schemas import schema_text

    packs = installed()
    for fault in packs.faults:
        print_error(fault)
    print_document(schema_text(document, packs.checks))
