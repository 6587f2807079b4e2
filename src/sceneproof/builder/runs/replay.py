"""A recorded run, built again with no model, no service and no look code."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.library import Library
from sceneproof.builder.assets.supply import RecordedSupply, Supply
from sceneproof.builder.runs.log import note_driver
from sceneproof.builder.runs.run_file import DELIVERY, LIBRARY, OwnerInput, RunFile
from sceneproof.builder.session.observation import ObjectRow, StepRecord
from sceneproof.builder.session.turn import Extension
from sceneproof.builder.session.world import World

_METRES, _DEGREES = 0.002, 0.2
"""Observations are rounded, and another processor may round the other way."""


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
