"""A world's folder. Replacing world.json is what makes a step count; all else is written first."""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import Field, ValidationError

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import write_whole
from sceneproof.builder.assets import SourceSettings
from sceneproof.builder.observation import StepRecord
from sceneproof.builder.state import Record, Settings

FORMAT = 1
Stored = TypeVar("Stored", bound=Record)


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
        self._turn = threading.Lock()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Waits for other threads and processes. The system frees the lock of one that dies."""
        try:
            with self._turn, (self.folder / ".lock").open("a") as file:
                if sys.platform == "win32":
                    import msvcrt

                    msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, 1)
                else:
                    import fcntl

                    fcntl.flock(file, fcntl.LOCK_EX)
                yield
        except OSError as error:
            place = error.filename or self.folder
            raise InputError(f"{place} cannot be used: {error.strerror or error}.") from error

    def head(self) -> Head:
        return _read(self.head_file, Head)

    def set_head(self, head: Head) -> None:
        write_whole(self.head_file, head.model_dump_json(indent=1).encode())

    def image(self, step: int) -> Path:
        return self.folder / "steps" / f"step-{step:03}.png"

    def record(self, step: int) -> StepRecord:
        record = _read(self.image(step).with_suffix(".json"), StepRecord)
        return _with_image(record, self.image(step))

    def add(self, record: StepRecord, image: bytes | None) -> None:
        """With no image, the step shares that of the one before."""
        path = self.image(record.step)
        if image is not None:
            write_whole(path, image)
        else:
            path.unlink(missing_ok=True)
            try:
                os.link(self.image(record.step - 1), path)
            except OSError:  # Not every file system has links.
                write_whole(path, self.image(record.step - 1).read_bytes())
        _write_record(path, record)

    def set_aside(self, steps: range) -> None:
        """Moves steps that no longer count into a new folder under dropped/."""
        dropped = self.folder / "dropped"
        place = dropped / str(1 + sum(1 for _ in dropped.glob("*")))
        for step in steps:
            record, image = self.record(step), self.image(step)
            _write_record(place / image.name, record)
            image.replace(place / image.name)
            image.with_suffix(".json").unlink()


def _with_image(record: StepRecord, image: Path) -> StepRecord:
    return record.model_copy(
        update={"observation": record.observation.model_copy(update={"image": image})}
    )


def _write_record(image: Path, record: StepRecord) -> None:
    data = _with_image(record, Path(image.name)).model_dump(mode="json", exclude_defaults=True)
    write_whole(image.with_suffix(".json"), json.dumps({"sceneproof": FORMAT} | data).encode())


def _read(path: Path, model: type[Stored]) -> Stored:
    try:
        data = json.loads(path.read_bytes())
        version = data.get("sceneproof") if isinstance(data, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise InputError(
                f"{path} is of format {version}, and this Sceneproof reads format {FORMAT}. "
                "Upgrade Sceneproof."
            )
        return model.model_validate(data)
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing. Restore it from a copy of the world.") from error
    except (ValueError, ValidationError) as error:
        raise InputError(f"{path} is damaged. Restore it from a copy of the world.") from error
