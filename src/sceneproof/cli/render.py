"""`sceneproof render`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from sceneproof.basics import limits
from sceneproof.cli.console import print_aside, print_line, showing_progress
from sceneproof.cli.flags import USUAL_BOUNDS, BoundFlags


def render(
    scene: Path,
    /,
    *,
    out: Path,
    of: str | None = None,
    from_: Annotated[str, Parameter(name="--from")] = "iso",
    at: str | None = None,
    during: tuple[str, str] | None = None,
    fps: float = 12.0,
    size: str | None = None,
    labels: bool = False,
    highlight: str | None = None,
    ghost: bool = False,
    quality: Literal["draft", "normal", "fine"] = "normal",
    bundle_root: Path | None = None,
    overwrite: bool = False,
    bounds: BoundFlags = USUAL_BOUNDS,
) -> int:
    """Draw a scene, with no GPU or display.

    Parameters
    ----------
    scene
        A USD file, or a glTF, OBJ or STL one.
    out
        A new .png, .jpg, .webp or .gif file. A .gif plays the whole range unless told otherwise.
    of
        What to frame, as a USD path expression; by default everything.
    from_
        iso (the default), front, rear, left, right, top, bottom, or a camera's path.
    at
        The moment, like 2.4 or 250ms; by default the start.
    during
        Two times, for an animation between them.
    fps
        An animation's frames a second; by default 12.
    size
        In pixels; by default 1280x720, or 960x540 for an animation.
    labels
        Add names, axes, a ground grid with its scale and a front arrow.
    highlight
        What to mark in red, as a USD path expression.
    ghost
        See through whatever hides --of.
    quality
        draft has no shadows or smooth edges; fine is for wires and other thin things.
    bundle_root
        The folder that holds every file of the scene; by default the scene's.
    overwrite
        Replace --out if it exists. A file of the scene is never replaced.
    """
    from sceneproof.workflows.rendering import RenderOptions, run

    request = RenderOptions(
        scene, out, bundle_root, of, from_, at, during, fps,
        size, labels, highlight, ghost, quality, overwrite, bounds.allow_root,
    )  # fmt: skip
    with limits.applying(bounds.limits()), showing_progress() as progress:
        rendered = run(request, progress)
    for note in rendered.notes:
        print_aside(f"note: {note}")
    frames = f", {rendered.frames:,} frames" if rendered.frames > 1 else ""
    print_line(f"Wrote {out} ({rendered.size[0]}x{rendered.size[1]}{frames})")
    return 0
