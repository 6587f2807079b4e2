"""`sceneproof inspect`."""

from pathlib import Path

from sceneproof.basics import limits
from sceneproof.cli.console import print_document, showing_progress
from sceneproof.cli.flags import USUAL_BOUNDS, BoundFlags, JsonFlag


def inspect(
    scene: Path,
    /,
    *,
    bundle_root: Path | None = None,
    select: str | None = None,
    as_json: JsonFlag = False,
    bounds: BoundFlags = USUAL_BOUNDS,
) -> int:
    """Show a scene's paths, sizes, materials and motion, or try a selection on it.

    Parameters
    ----------
    scene
        A USD file, or a glTF, OBJ or STL one.
    bundle_root
        The folder that holds every file of the scene; by default the scene's.
    select
        A USD path expression, as a contract would give it.
    as_json
        Print a JSON document.
    """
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
    return 0
