"""A world's folder. Replacing world.json is what makes a step count; all else is written first."""

from __future__ import annotations

import json
import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal

from pydantic import Field

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import sweep, write_whole
from sceneproof.basics.formats import FORMAT, read_record
from sceneproof.basics.locks import locked
from sceneproof.builder.assets import SourceSettings
from sceneproof.builder.observation import StepRecord
from sceneproof.builder.state import Record, Settings

_RESTORE = "Restore it from a copy of the world"


class Head(Record):
    sceneproof: Literal[1] = 1
    settings: Settings
    sources: SourceSettings = SourceSettings()
    step: int = Field(default=0, ge=0)
    instructions: list[str] = Field(default_factory=list)
    """What the owner has said since that step."""


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.scene = self.folder / "scene" / "scene.usda"
        self.head_file = self.folder / "world.json"
        self.unsettled = self.folder / ".unsettled"
        """Exists while the scene may be of another step than the head."""

    def locked(self) -> AbstractContextManager[object]:
        """Waits for other threads and processes."""
        return locked(self.folder / ".lock")

    def head(self) -> Head:
        return read_record(self.head_file, Head, _RESTORE)

    def set_head(self, head: Head) -> None:
        write_whole(self.head_file, head.model_dump_json(indent=1).encode())

    def image(self, step: int) -> Path:
        return self.folder / "steps" / f"step-{step:03}.png"

    def record(self, step: int) -> StepRecord:
        record = read_record(self.image(step).with_suffix(".json"), StepRecord, _RESTORE)
        return _with_image(record, self.image(step))

    def add(self, record: StepRecord, image: bytes | None) -> None:
        """With no image, the step shares that of the one before."""
        path = self.image(record.step)
        if image is not None:
            write_whole(path, image)
        elif (before := self.image(record.step - 1)).exists():
            _share(before, path)
        else:
            raise InputError(f"{before} is missing. {_RESTORE}, or rewind to an earlier step.")
        _write_record(path, record)

    def drop(self, steps: range, head: Head) -> None:
        """They are under dropped/ before the head moves, since the next step overwrites one."""
        dropped = self.folder / "dropped"
        taken = [int(each.name) for each in dropped.glob("*") if each.name.isdecimal()]
        place = dropped / str(1 + max(taken, default=0))
        for step in steps:
            copy = place / self.image(step).name
            _write_record(copy, self.record(step))
            if self.image(step).exists():
                _share(self.image(step), copy)
        self.set_head(head)
        for image in map(self.image, steps):
            image.unlink(missing_ok=True)
            image.with_suffix(".json").unlink()

    def settle(self) -> None:
        """After a step that was cut short, once the scene is the head's again."""
        for name in ("scene", "steps", "library"):
            sweep(self.folder / name)
        self.unsettled.unlink(missing_ok=True)


def _share(image: Path, path: Path) -> None:
    path.unlink(missing_ok=True)
    try:
        os.link(image, path)
    except OSError:  # Not every file system has links.
        write_whole(path, image.read_bytes())


def _with_image(record: StepRecord, image: Path) -> StepRecord:
    return record.model_copy(
        update={"observation": record.observation.model_copy(update={"image": image})}
    )


def _write_record(image: Path, record: StepRecord) -> None:
    data = _with_image(record, Path(image.name)).model_dump(mode="json", exclude_defaults=True)
    write_whole(image.with_suffix(".json"), json.dumps({"sceneproof": FORMAT} | data).encode())
