"""A world's folder. Replacing world.json is what makes a step count; all else is written first."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, get_args

from pydantic import Field

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import locked, read_record, sweep, write_whole
from sceneproof.builder.assets.allowance import Ledger
from sceneproof.builder.assets.sources import SourceSettings
from sceneproof.builder.edit.state import RESTORE, WORLD_FORMAT, WorldRecord, write_record
from sceneproof.builder.session.observation import StepRecord

Switch = Literal[
    "look", "mixing", "kinds", "sight", "finish",
    "computed", "overlays", "plan", "staging", "reminders",
]  # fmt: skip
SWITCHES: tuple[Switch, ...] = get_args(Switch)
"""The gates and aids that the owner may switch off."""
DEFAULT_STEPS = 20


def switches(written: Iterable[str]) -> tuple[Switch, ...]:
    """The gates and aids that `--without` names."""
    wanted = {word.strip().lower() for each in written for word in each.split(",")}
    if fixed := wanted & {"budget", "invalid"}:
        raise InputError(f"the {min(fixed)} gate cannot be switched off.")
    if unknown := wanted - {*SWITCHES}:
        hint = wording.suggestion(min(unknown), SWITCHES)
        raise InputError(f'--without "{min(unknown)}" is no gate or aid. {hint}')
    return tuple(name for name in SWITCHES if name in wanted)


class Settings(WorldRecord):
    """What the owner chose. No batch can change it."""

    prompt: str
    steps: int = DEFAULT_STEPS
    without: tuple[Switch, ...] = ()
    contract: str | None = None
    """The world's own copy, relative to its folder."""
    stable: bool = False
    """Whether loose objects must stay put under gravity."""

    @classmethod
    def checked(cls, prompt: str, steps: int, without: Iterable[str], stable: bool) -> Settings:
        prompt, off = wording.storable(prompt).strip(), switches(without)
        if not prompt:
            raise InputError("--prompt is empty. Say what to build.")
        if steps < 1:
            raise InputError(f"--steps must be 1 or more, not {steps}.")
        if stable and find_spec("mujoco") is None:
            raise InputError(wording.needs_extra("--stable", "physics"))
        return cls(prompt=prompt, steps=steps, without=off, stable=stable)


class Head(WorldRecord):
    """world.json: the owner's terms, and the step that counts as the latest."""

    sceneproof: Literal[1, 2] = 2
    settings: Settings
    sources: SourceSettings = SourceSettings()
    step: int = Field(default=0, ge=0)
    instructions: list[str] = Field(default_factory=list)
    """What the owner has said since that step."""

    def with_settings(self, **changes: object) -> Head:
        return self.but(settings=self.settings.but(**changes))


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.scene = self.folder / "scene" / "scene.usda"
        self.head_file = self.folder / "world.json"
        self.unsettled = self.folder / ".unsettled"
        """Exists while the scene may be of another step than the head."""

    def claim(self, named: Path) -> None:
        """Makes the folder for a new world. `named` is its path as the user gave it."""
        try:
            # A folder in which an earlier start was cut short holds nothing of the user's.
            if named.exists() and any(named.iterdir()) and not self.unsettled.exists():
                raise InputError(f"{named} is not empty. Name a new folder.")
            named.mkdir(parents=True, exist_ok=True)
            self.unsettled.touch()
        except OSError as error:
            raise InputError(f"{named} cannot be made a world: {error.strerror}.") from error

    def copy_contract(self, files: list[Path]) -> str:
        """The world keeps its own copy, so that it can be moved, and its terms cannot drift.

        Gives the path of the first file's copy, from the world's folder.
        """
        files = [Path(os.path.abspath(file)) for file in files]  # noqa: PTH100 - links stay.
        shared = os.path.commonpath([file.parent for file in files])
        copies = [Path("contract") / file.relative_to(shared) for file in files]
        for file, target in zip(files, copies, strict=True):
            write_whole(self.folder / target, file.read_bytes())
        return copies[0].as_posix()

    def locked(self) -> AbstractContextManager[object]:
        """Waits for other threads and processes."""
        return locked(self.folder / ".lock")

    def head(self) -> Head:
        return read_record(self.head_file, Head, RESTORE, WORLD_FORMAT)

    def set_head(self, head: Head) -> None:
        write_whole(self.head_file, head.model_dump_json(indent=1).encode())

    def proposals(self, head: Head) -> list[str]:
        return [each.line() for each in Ledger(self.folder, head.sources).read().proposals]

    def image(self, step: int) -> Path:
        return self.folder / "steps" / f"step-{step:03}.png"

    def record_file(self, step: int) -> Path:
        return self.image(step).with_suffix(".json")

    def record(self, step: int) -> StepRecord:
        record = read_record(self.record_file(step), StepRecord, RESTORE, WORLD_FORMAT)
        return record.but(observation=record.observation.but(image=self.image(step)))

    def commit(self, head: Head, record: StepRecord, image: bytes | None) -> None:
        """Makes it the latest step. With no image, it has that of the one before."""
        path, before = self.image(record.step), self.image(record.step - 1)
        if image is None and not before.exists():
            raise InputError(f"{before} is missing. {RESTORE}, or rewind to an earlier step.")
        write_whole(path, image or before.read_bytes())
        observation = record.observation.but(image=Path(path.name))
        write_record(self.record_file(record.step), record.but(observation=observation))
        self.set_head(head.but(step=record.step, instructions=[]))
        self.unsettled.unlink()

    def drop(self, steps: range, head: Head) -> None:
        """They are under dropped/ before the head moves, since the next step overwrites one."""
        dropped = self.folder / "dropped"
        taken = [int(each.name) for each in dropped.glob("*") if each.name.isdecimal()]
        place = dropped / str(1 + max(taken, default=0))
        files = [*filter(Path.exists, [*map(self.image, steps), *map(self.record_file, steps)])]
        for file in files:
            write_whole(place / file.name, file.read_bytes())
        self.set_head(head)
        for file in files:
            file.unlink()

    def settle(self) -> None:
        """After a step that was cut short, once the scene is the head's again."""
        for name in ("scene", "steps", "library"):
            sweep(self.folder / name)
        self.unsettled.unlink(missing_ok=True)
