"""The output folder. Nothing is ever overwritten."""

import os
from pathlib import Path

from sceneproof.acceptance.result import Result
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import write_new


def require_usable(out: Path, bundle_root: Path | None) -> None:
    """Asked before the work, so that a long run is not lost at its end."""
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


def write_result(result: Result, out: Path) -> None:
    from sceneproof.report.html import render_report

    require_usable(out, None)
    out.mkdir(parents=True, exist_ok=True)
    write_new(out / "result.json", result.model_dump_json(indent=2) + "\n")
    write_new(out / "report.html", render_report(result))
