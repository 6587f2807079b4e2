"""The output folder. Nothing is ever overwritten."""

import os
from collections.abc import Mapping
from pathlib import Path

from sceneproof.acceptance.result import Result
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import replacing, sweep, utf8, write_new, write_whole
from sceneproof.basics.progress import Progress, silent
from sceneproof.checks.outcome import Curve
from sceneproof.scene.scene import Scene


def require_usable(out: Path, bundle_root: Path | None) -> None:
    """Call this before the work, so that a long run is not lost at its end."""
    if bundle_root is not None and out.resolve().is_relative_to(bundle_root.resolve()):
        raise InputError(
            f"the output folder {out} is inside the bundle root {bundle_root}, where it would "
            "become part of the delivery. Name one outside it."
        )
    if out.is_dir() and any(out.iterdir()):
        raise InputError(f"the output folder {out} already holds files. Name a new or empty one.")
    existing = next(folder for folder in (out, *out.absolute().parents) if os.path.lexists(folder))
    if not existing.is_dir():
        raise InputError(f"the output folder {out} cannot be made: {existing} is not a folder.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"the output folder {out} cannot be written. Name another.")


def write_result(
    result: Result,
    out: Path,
    *,
    scene: Scene | None = None,
    curves: Mapping[str, Curve] | None = None,
    files: Mapping[str, bytes] | None = None,
    progress: Progress = silent,
) -> None:
    """`curves` go by the id of their finding, and `files` by their path within `out`."""
    from sceneproof.report.attachments import attach
    from sceneproof.report.exhibits import Exhibits
    from sceneproof.report.html import render_report

    require_usable(out, None)
    places = {_place(out, name): data for name, data in (files or {}).items()}
    out.mkdir(parents=True, exist_ok=True)
    for path, data in places.items():
        with replacing(path, overwrite=False) as partial:
            partial.write_bytes(data)
    write_new(out / "result.json", result.model_dump_json(indent=2) + "\n")
    # After the result is written, so that a crash in the drawing cannot lose it.
    exhibits = Exhibits()
    if scene is not None:
        from sceneproof.report.illustration import LAYER, illustrate

        exhibits, layer = illustrate(result, scene, curves or {}, out, progress)
        if layer is not None:
            write_new(out / LAYER, layer)
    exhibits.attachments = attach(files or {})
    write_new(out / "report.html", render_report(result, exhibits))


def salvage(failure: Result, out: Path) -> Result:
    """Complete the folder of a process that died. A result that it had written whole stands."""
    from sceneproof.report.html import render_report

    sweep(out)
    saved = out / "result.json"
    result = Result.model_validate_json(saved.read_bytes()) if saved.is_file() else failure
    if result is failure:
        write_whole(saved, f"{result.model_dump_json(indent=2)}\n".encode())
    write_whole(out / "report.html", utf8(render_report(result)))
    return result


def _place(out: Path, name: str) -> Path:
    path = out / name
    if out.resolve() not in path.resolve().parents:
        raise InputError(f"{name} would be written outside the output folder {out}.")
    return path
