"""A model builds a scene from a sentence."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.builder.agent.loop import drive
from sceneproof.builder.assets.sources import SourceSettings
from sceneproof.builder.runs.log import CALLS, note_driver
from sceneproof.builder.session.observation import StepRecord
from sceneproof.builder.session.store import DEFAULT_STEPS, Store, switches
from sceneproof.builder.session.world import World
from sceneproof.models.client import Model
from sceneproof.models.messages import ModelError
from sceneproof.workflows.worlds.world import new_world, open_world, write_page

_WORDS_IN_NAME = 6


@dataclass(frozen=True)
class BuildOptions:
    prompt: str
    folder: Path
    contract: Path | None = None
    steps: int | None = None
    without: tuple[str, ...] = ()
    sources: SourceSettings = field(default_factory=SourceSettings)


def folder_for(prompt: str) -> Path:
    """`eight-chairs-around-a-round-table`."""
    return Path("-".join(re.findall(r"[^\W_]+", prompt.lower())[:_WORDS_IN_NAME])[:60] or "world")


def world_for(options: BuildOptions) -> World:
    """A new one, or the one in the folder if the options contradict none of its terms."""
    store = Store(options.folder)
    if not store.head_file.exists():
        return new_world(
            options.folder,
            options.prompt,
            contract=options.contract,
            steps=DEFAULT_STEPS if options.steps is None else options.steps,
            without=options.without,
            sources=options.sources,
        )
    world = open_world(options.folder)
    head = store.head()
    # `world tell` may have allowed more steps since the command was first given.
    terms, at_first = head.settings, store.record(0).observation.steps_left
    differs = {
        "prompt": wording.storable(options.prompt).strip() != terms.prompt,
        "--steps": options.steps not in (None, at_first, terms.steps),
        "--without": switches(options.without) not in ((), terms.without),
        "sources": options.sources not in (SourceSettings(), head.sources),
        "--contract": options.contract is not None
        and not (terms.contract and _same(options.contract, store.folder / terms.contract)),
    }
    if other := [name for name, is_other in differs.items() if is_other]:
        raise InputError(
            f"{options.folder} holds a world that differs in its {wording.listing(other, 5)}. "
            "Name a new folder with --out, or add to that world with `sceneproof world tell`."
        )
    return world


def build(world: World, model: Model, on_step: Callable[[StepRecord], None]) -> str | None:
    """Gives why it stopped unfinished. Raises `ModelError`; the steps so far are kept."""
    if world.show().finished:
        return None
    model.record_to(world.folder / CALLS)

    def note(stop: str | None = None) -> None:
        note_driver(world, f"the model {model.settings.name}", model.spent, stop)
        write_page(world)

    note()
    try:
        for seen in drive(world, model):
            note()
            on_step(world.store.record(seen.step))
    except ModelError as error:
        note(str(error))
        raise
    if world.show().finished:
        return None
    stop = f"The model did not finish within {wording.counted(world.settings.steps, 'step')}."
    note(stop)
    return stop


def _same(first: Path, second: Path) -> bool:
    return first.is_file() and second.is_file() and first.read_bytes() == second.read_bytes()
