"""A run as one small file of terms and batches, and its replay with no model or service."""

import base64
import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import read_text, refuse_newer, write_whole
from sceneproof.builder.assets.library import Library
from sceneproof.builder.assets.supply import RecordedSupply, Supply
from sceneproof.builder.edit.state import LibraryKey
from sceneproof.builder.runs.log import note_driver, read_log
from sceneproof.builder.session.observation import JsonObject, ObjectRow, StepRecord, json_by_rows
from sceneproof.builder.session.turn import Extension
from sceneproof.builder.session.world import World

LIBRARY, DELIVERY = "library", "delivery"
_FOLDERS = ("contract", LIBRARY, DELIVERY)
_METRES, _DEGREES = 0.002, 0.2
"""Observations are rounded, and another processor may round the other way."""


def _inside(name: str) -> str:
    parts = name.split("/")
    is_plain = name.isprintable() and PureWindowsPath(name).parts == PurePosixPath(name).parts
    if not is_plain or ":" in name or ".." in parts or parts[0] not in _FOLDERS:
        raise ValueError("a file must lie under contract/ or library/, or delivery/")
    return name


_FileName = Annotated[str, AfterValidator(_inside)]


class _RunRecord(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class OwnerInput(_RunRecord):
    """What the owner said between two steps."""

    instructions: list[str] = []
    more_steps: int = Field(default=0, ge=0)


class RunStep(OwnerInput):
    looked: bool = True
    refused: str | None = None
    """The gate."""
    made: list[LibraryKey | None] = []
    """Where a source supplied what cannot be made again: its files under library/."""
    text: str = ""
    """What was sent, where that is no list of actions."""
    actions: list[Any] | None = None
    order: JsonObject | None = None
    """A director's, in place of a batch."""

    @property
    def batch(self) -> str:
        return self.text if self.actions is None else json.dumps({"actions": self.actions})


class RunFile(_RunRecord):
    """The owner's terms at the start, each step's batch, and the files that cannot be made again.

    It names no service, so replaying a stranger's file calls none.
    """

    sceneproof: Literal[1]
    driven_by: str = ""
    prompt: str
    steps: int = Field(ge=1)
    without: tuple[str, ...] = ()
    stable: bool = False
    contract: _FileName | None = None
    delivery: _FileName | None = None
    """The scene that it started from."""
    batches: list[RunStep]
    afterwards: OwnerInput = OwnerInput()
    objects: list[ObjectRow] | None = None
    """At the end, to compare a replay with."""
    files: dict[_FileName, str] = {}
    """In base64: the contract, the delivery, and the assets that a source supplied."""

    def text(self) -> str:
        return json_by_rows(self.model_dump(exclude_defaults=True)) + "\n"

    def unpack(self, folder: Path) -> None:
        for name, text in self.files.items():
            try:
                data = base64.b64decode(text, validate=True)
            except ValueError:
                raise InputError(f"the run's {name} is damaged. Export the run again.") from None
            write_whole(folder / name, data)


def read_run(path: Path) -> RunFile:
    try:
        data = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}). Export the run again.") from None
    refuse_newer(data, path)
    try:
        return RunFile.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "the whole"
        raise InputError(
            f"{path} is not a run ({place}: {fault['msg'].removeprefix('Value error, ')}). "
            "Write one with `sceneproof world export DIR run.json`."
        ) from None


def run_of(world: World) -> RunFile:
    (first, *records), head = world.history(), world.store.head()
    allowed, batches = first.observation.steps_left, []
    for record in records:
        seen = record.observation
        spent = seen.refused is not None and seen.refused.gate == "budget" and not seen.steps_left
        now = allowed if spent else max(allowed, seen.step + seen.steps_left)
        more = now - max(allowed, seen.step - 1) if now > allowed else 0
        if not (record.instructions or seen.steps_left):
            now, more = allowed, 0  # A Finish after the last step.
        allowed = now
        # A floor drawn from noise is drawn again, which keeps the file small.
        is_bought = head.sources.image_url or any(
            key is None or world.library.path(key).exists() for key in record.made
        )
        actions = actions_in(record.batch or "")
        step = RunStep(
            instructions=record.instructions,
            more_steps=more,
            looked=record.looked,
            refused=seen.refused.gate if seen.refused else None,
            made=record.made if is_bought else [],
            text=(record.batch or "") if actions is None else "",
            actions=actions,
            order=record.order,
        )
        batches.append(step)
    more = max(head.settings.steps - max(allowed, head.step), 0)
    base, files = world.base, _files(world, batches)
    return RunFile(
        sceneproof=1,
        driven_by="; ".join(read_log(world).drivers),
        **head.settings.but(steps=first.observation.steps_left).model_dump(),
        delivery=f"{DELIVERY}/{base.root_layer}" if base.delivery else None,
        batches=batches,
        afterwards=OwnerInput(instructions=head.instructions, more_steps=more),
        objects=[first, *records][-1].observation.objects,
        files={name: base64.b64encode(data).decode() for name, data in files},
    )


def actions_in(batch: str) -> list[Any] | None:
    """None for what could not be read, or holds what JSON cannot."""
    try:
        actions = json.loads(batch)["actions"]
        is_whole = json.dumps({"actions": actions}, allow_nan=False) == batch
        json.dumps(actions, ensure_ascii=False).encode()
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return actions if is_whole and isinstance(actions, list) else None


def _files(world: World, batches: list[RunStep]) -> Iterator[tuple[str, bytes]]:
    library = world.library
    yield from _under(world.folder, "contract")
    with tempfile.TemporaryDirectory(prefix="sceneproof-") as scratch:
        for key in dict.fromkeys(key for batch in batches for key in batch.made if key):
            path = library.path(key)
            if path.exists():  # Saved afresh, it brings its own images and no others.
                library.asset(key).save(Path(scratch, LIBRARY, path.name))
            else:
                for file in sorted(library.folder.glob(f"{key}.*")):
                    yield f"{LIBRARY}/{file.name}", file.read_bytes()
        yield from _under(Path(scratch), LIBRARY)
    if world.base.delivery:
        for name, path in world.base.copies(library.folder).items():
            yield f"{DELIVERY}/{name}", path.read_bytes()


def _under(root: Path, name: str) -> Iterator[tuple[str, bytes]]:
    for file in sorted((root / name).rglob("*")):
        if file.is_file():
            yield file.relative_to(root).as_posix(), file.read_bytes()


def replay_run(
    run: RunFile, folder: Path, extension: Extension, on_step: Callable[[StepRecord], None]
) -> tuple[World, list[str]]:
    """Gives the new world, and the ways in which it differs from the run."""
    with tempfile.TemporaryDirectory(prefix="sceneproof-") as name:
        files = Path(name)
        run.unpack(files)
        world = World.create(
            folder,
            run.prompt,
            contract=_contract_of(run, files),
            steps=run.steps,
            without=run.without,
            stable=run.stable,
            delivery=files / run.delivery if run.delivery else None,
            bundle_root=files / DELIVERY if run.delivery else None,
            extension=extension,
        )
        differences = _play(run, world, files / LIBRARY, on_step)
    if run.driven_by:
        note_driver(world, run.driven_by)
    if run.objects is None:
        differences.append("The run lists no objects, so no pose was compared. Export it again.")
    else:
        old, new = ({row.name: row for row in rows} for rows in (run.objects, world.show().objects))
        if moved := [name for name in old | new if not _same(old.get(name), new.get(name))]:
            differences.append(f"These end otherwise: {wording.listing(moved, 8)}.")
    return world, differences


def _contract_of(run: RunFile, files: Path) -> Path | None:
    """A run from a stranger must not copy this machine's files into the new world."""
    if run.contract is None:
        return None
    if run.contract not in run.files:
        raise InputError(f"the run lacks its {run.contract}. Export it again.")
    # The checks are slow to import, and a run with no contract needs none.
    from sceneproof.acceptance.contract import read_contract

    for file in read_contract(files / run.contract).files:
        if not file.resolve().is_relative_to(files.resolve()):
            raise InputError(f"the run's contract names {file.name}, which the run does not hold.")
    return files / run.contract


def _play(
    run: RunFile, world: World, library: Path, on_step: Callable[[StepRecord], None]
) -> list[str]:
    differences = []
    for step in run.batches:
        _tell(world, step)
        if step.order:
            seen = world.direct(step.order)
        else:
            recorded = RecordedSupply(world.library, Library(library), step.made)
            supply = recorded if step.made else Supply(world.library)
            seen = world.replay(step.batch, step.looked, supply)
        on_step(world.store.record(seen.step))
        # A replay pays for nothing, so what was beyond the allowance is just not supplied.
        expected = "invalid" if step.refused == "allowance" else step.refused
        if expected != (seen.refused and seen.refused.gate):
            was = f"was refused by {step.refused}" if step.refused else "ran"
            now = f"is refused: {seen.refused.message}" if seen.refused else "runs."
            differences.append(f"Step {seen.step} {was}, and now {now}")
    _tell(world, run.afterwards)
    return differences


def _tell(world: World, said: OwnerInput) -> None:
    if said.more_steps:  # By itself, as a rewind may have dropped the words that came with it.
        world.extend(said.more_steps)
    for instruction in said.instructions:
        world.tell(instruction)


def _same(old: ObjectRow | None, new: ObjectRow | None) -> bool:
    if old is None or new is None or old.placed != new.placed:
        return False
    turn = (np.subtract(old.rotation, new.rotation) + 180) % 360 - 180
    shift = np.subtract([old.center, old.size], [new.center, new.size])
    return bool(abs(shift).max() <= _METRES and abs(turn).max() <= _DEGREES)
