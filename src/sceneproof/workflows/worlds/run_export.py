"""A world as one file: its scene, its picture, its page, its run, or pairs for training."""

import io
import itertools
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from sceneproof.acceptance.declared import write_declared
from sceneproof.acceptance.documents import Document
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import read_text, write_whole
from sceneproof.builder.assets import export_scene
from sceneproof.builder.observation import StepRecord
from sceneproof.builder.stage import write_edits
from sceneproof.builder.store import Store
from sceneproof.workflows.worlds import runs
from sceneproof.workflows.worlds.run_file import actions_in, run_of
from sceneproof.workflows.worlds.world import World, choices_of

_PICTURE = (1600, 1000)


def export(world: World, out: Path, driven_by: str | None = None) -> None:
    suffix = out.suffix.lower()
    if suffix not in (*_SCENES, _EDITS, *_WRITERS, *_CHOICES):
        endings = wording.listing([*_SCENES, _EDITS, *_WRITERS, *_CHOICES], 9, "or")
        raise InputError(f"{out} does not say what to export. End its name with {endings}.")
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a file.")
    place = out.resolve()
    if place.is_relative_to(world.folder):
        own = ("world.json", "driver.json", runs.CALLS, "scene", "steps", "library", "contract")
        if place.relative_to(world.folder).parts[0] in (*own, "shots", ".spending"):
            raise InputError(f"{out} is among the world's own files. Export to another name.")
    _spare_delivery(world, out)
    if _is_contract(out):
        raise InputError(f"{out} is a contract, and would be overwritten. Export to another name.")
    if driven_by and driven_by.strip():
        runs.note_driver(world, driven_by.strip())
        runs.write_page(world)
    if suffix in _SCENES:
        world.show()  # Settles a scene that a kill left half written.
        export_scene(world.scene, out)
    elif suffix == _EDITS:
        write_edits(world.history()[-1].state, world.library, out)
    elif suffix in _CHOICES:
        try:
            write_declared(out, choices_of(world))
        except OSError as error:
            raise InputError(f"{out} cannot be written: {error.strerror}.") from error
    else:
        write_whole(out, _WRITERS[suffix](world, place))


def _spare_delivery(world: World, out: Path) -> None:
    if site := Store(world.folder).record(0).state.site:
        delivery = world.library.delivery(site.delivery)
        if out.resolve() in {Path(delivery.source, name).resolve() for name in delivery.files}:
            raise InputError(f"{out} is a file of the delivery. Export to another name.")


def _is_contract(path: Path) -> bool:
    """Its name ends as those of two exports do."""
    suffix, data = path.suffix.lower(), None
    if suffix in (".json", *_CHOICES) and path.is_file():
        with suppress(InputError, ValueError, RecursionError):
            # A run may hold megabytes of assets, which the YAML reader would be slow over.
            data = json.loads(read_text(path)) if suffix == ".json" else Document(path).data
    return isinstance(data, dict) and not data.keys().isdisjoint(("requirements", "include"))


def _picture(world: World, out: Path) -> bytes:
    file = io.BytesIO()
    world.portrait(_PICTURE).save(file, "PNG")
    return file.getvalue()


def _pairs(world: World, out: Path) -> bytes:
    """A line for each step: what the agent had before it, what it sent, and what came of it."""
    driven_by, lines = "; ".join(runs.read_log(world).drivers), []
    for before, after in itertools.pairwise(world.history()):
        if after.order:
            continue
        seen, actions = _seen(before, out), actions_in(after.batch or "")
        if after.instructions:
            seen |= {"instructions": after.observation.instructions, "finished": False}
        pair = {
            "sceneproof": 1,
            "driven_by": driven_by,
            "step": after.step,
            "before": seen,
            "actions": actions,
            "text": after.batch if actions is None else None,
            "accepted": after.observation.refused is None,
            "after": _seen(after, out),
        }
        lines.append(f"{json.dumps(pair)}\n")
    return "".join(lines).encode()


def _seen(record: StepRecord, out: Path) -> dict[str, Any]:
    document = record.observation.document()
    for row in document["objects"]:
        row["description"] = record.state.items[row["name"]].description
    try:
        image = Path(os.path.relpath(record.observation.image, out.parent))
    except ValueError:  # On another of Windows' drives.
        image = record.observation.image
    return document | {"image": image.as_posix()}


_SCENES = (".usdz", ".glb")
_EDITS = ".usda"
_CHOICES = (".yaml", ".yml")
_WRITERS: dict[str, Callable[[World, Path], bytes]] = {
    ".png": _picture,
    ".html": lambda world, out: runs.write_page(world).read_bytes(),
    ".json": lambda world, out: run_of(world).text().encode(),
    ".jsonl": _pairs,
}
