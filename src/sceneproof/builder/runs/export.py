"""A world as one file: its scene, its picture, its page, its run, or pairs for training."""

import itertools
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from sceneproof.acceptance.declared import write_declared
from sceneproof.acceptance.documents import Document
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import read_text, replacing, write_whole, writing
from sceneproof.builder.assets.exchange import export_scene
from sceneproof.builder.edit.publishing import write_edits
from sceneproof.builder.runs.log import CALLS, LOG, read_log
from sceneproof.builder.runs.run_file import actions_in, run_of
from sceneproof.builder.session.observation import StepRecord
from sceneproof.builder.session.world import World

PAGE_SUFFIX = ".html"

_SCENES, _CHOICES = (".usdz", ".glb"), (".yaml", ".yml")
_SUFFIXES = (*_SCENES, ".usda", ".png", PAGE_SUFFIX, ".json", ".jsonl", *_CHOICES)
_OWN_FILES = ("world.json", LOG, CALLS, ".spending")
_OWN_FOLDERS = ("scene", "steps", "library", "contract", "shots")
_PICTURE = (1600, 1000)


def require_exportable(world: World, out: Path) -> None:
    """Refuses a name that says nothing, or a file that must not be replaced."""
    if out.suffix.lower() not in _SUFFIXES:
        endings = wording.listing(_SUFFIXES, len(_SUFFIXES), "or")
        raise InputError(f"{out} does not say what to export. End its name with {endings}.")
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a file.")
    place, delivery = out.resolve(), world.base.delivery
    if any(place.is_relative_to(world.folder / name) for name in _OWN_FILES + _OWN_FOLDERS):
        raise InputError(f"{out} is among the world's own files. Export to another name.")
    if delivery and place in {Path(delivery.root, name).resolve() for name in world.base.files}:
        raise InputError(f"{out} is a file of the delivery. Export to another name.")
    if _is_contract(out):
        raise InputError(f"{out} is a contract, and would be overwritten. Export to another name.")


def export_world(world: World, out: Path) -> None:
    """Anything but the page, which is a report."""
    suffix = out.suffix.lower()
    if suffix in _SCENES:
        with world.reading():
            export_scene(world.scene, out)
    elif suffix == ".usda":
        with world.reading() as editor:
            write_edits(editor, out)
    elif suffix in _CHOICES:
        # The checks are slow to import, and no other export needs them.
        from sceneproof.builder.session.declaring import choices_of

        with writing(out):
            write_declared(out, choices_of(world))
    elif suffix == ".png":
        with replacing(out) as partial:
            world.portrait(_PICTURE).save(partial, "PNG")
    else:
        text = run_of(world).text() if suffix == ".json" else _pairs(world, out.resolve())
        write_whole(out, text.encode())


def _is_contract(path: Path) -> bool:
    """Its name ends as those of two exports do."""
    suffix, data = path.suffix.lower(), None
    if suffix in (".json", *_CHOICES) and path.is_file():
        with suppress(InputError, ValueError, RecursionError):
            # A run may hold megabytes of assets, which the YAML reader would be slow over.
            data = json.loads(read_text(path)) if suffix == ".json" else Document(path).data
    return isinstance(data, dict) and not data.keys().isdisjoint(("requirements", "include"))


def _pairs(world: World, out: Path) -> str:
    """A line for each step: what the agent had before it, what it sent, and what came of it.

    `before` and `after` are observations, with each object's description and the image's path from
    the file's folder. `actions` is the batch without its look code, or else `text` is what could
    not be read. `accepted` is false if the batch was refused.
    """
    driven_by, lines = "; ".join(read_log(world).drivers), []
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
    return "".join(lines)


def _seen(record: StepRecord, out: Path) -> dict[str, Any]:
    document = record.observation.document()
    for row in document["objects"]:
        row["description"] = record.state.session.objects[row["name"]].description
    try:
        image = Path(os.path.relpath(record.observation.image, out.parent))
    except ValueError:  # On another of Windows' drives.
        image = record.observation.image
    return document | {"image": image.as_posix()}
