"""Make and open worlds."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from sceneproof.acceptance.opening import find_file, open_scene
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import write_whole
from sceneproof.builder.assets import SourceSettings
from sceneproof.builder.guide import guide
from sceneproof.builder.library import Library
from sceneproof.builder.state import SWITCHES, Settings, Switch
from sceneproof.builder.store import Head, Store
from sceneproof.builder.world import World
from sceneproof.scene import diagnostics

if TYPE_CHECKING:
    from sceneproof.acceptance.contract import Contract
    from sceneproof.acceptance.declared import DeclaredItem
    from sceneproof.builder.delivery.reading import Survey
    from sceneproof.builder.observation import ActiveWarning

__all__ = ["World", "guide", "guide_of", "new_world", "open_world", "switches"]


def new_world(
    folder: Path,
    prompt: str,
    *,
    contract: Path | None = None,
    steps: int = 20,
    without: Iterable[str] = (),
    sources: SourceSettings | None = None,
    stable: bool = False,
    delivery: Path | None = None,
    bundle_root: Path | None = None,
) -> World:
    """With a `delivery`, the world starts as that scene, and its own is a layer over it."""
    prompt, off = prompt.encode(errors="replace").decode().strip(), switches(without)
    if not prompt:
        raise InputError("--prompt is empty. Say what to build.")
    if steps < 1:
        raise InputError(f"--steps must be 1 or more, not {steps}.")
    if stable and find_spec("mujoco") is None:
        raise InputError(wording.needs_extra("--stable", "physics"))
    files = [] if contract is None else _read(find_file(contract, None, "contract")).files
    store = Store(folder)
    if store.head_file.exists():
        raise InputError(f"{folder} is a world already. Go on with it, or name a new folder.")
    survey = _survey(delivery, bundle_root)
    try:
        # A folder in which an earlier start was cut short holds nothing of the user's.
        if folder.exists() and any(folder.iterdir()) and not store.unsettled.exists():
            raise InputError(f"{folder} is not empty. Name a new folder.")
        folder.mkdir(parents=True, exist_ok=True)
        store.unsettled.touch()
        copy = _copy(files, folder) if files else None
        state = survey.state(Library(store.folder / "library")) if survey else None
    except OSError as error:
        raise InputError(f"{folder} cannot be made a world: {error.strerror}.") from error
    settings = Settings(prompt=prompt, steps=steps, without=off, contract=copy, stable=stable)
    world = World(folder, _assess)
    world.start(
        Head(settings=settings, sources=sources or SourceSettings()),
        state,
        survey.notes if survey else (),
    )
    return world


def _survey(delivery: Path | None, bundle_root: Path | None) -> Survey | None:
    if delivery is None:
        if bundle_root is not None:
            raise InputError("--bundle-root is the root of a delivery. Name its scene with --from.")
        return None
    from sceneproof.workflows.worlds.delivery import survey

    return survey(delivery, bundle_root)


def open_world(folder: Path) -> World:
    if not Store(folder).head_file.is_file():
        raise InputError(f"{folder} is not a world. Make one with `sceneproof world new`.")
    return World(folder, _assess)


def renew_contract(world: World, contract: Path) -> None:
    """Its owner has changed it. The warnings follow at the next step."""
    store = Store(world.folder)
    with store.locked():
        head, copy = store.head(), _copy(_read(contract).files, world.folder)
        settings = head.settings.model_copy(update={"contract": copy})
        store.set_head(head.model_copy(update={"settings": settings}))


def choices_of(world: World, contract: Contract | None = None) -> list[DeclaredItem]:
    """What the builder chose for itself. The contract is by default the world's own, if any."""
    from sceneproof.builder.declaring import choices

    if contract is None and (own := world.settings.contract):
        contract = _read(world.folder / own)
    record = Store(world.folder).record(world.show().step)
    with diagnostics.quiet():
        return choices(record, world.library, open_scene(world.scene, None), contract)


def guide_of(world: World) -> str:
    return guide(world.settings.without, world.board is not None, world.show().floor is not None)


def switches(written: Iterable[str]) -> tuple[Switch, ...]:
    """The gates and aids that `--without` names."""
    wanted = {word.strip().lower() for each in written for word in each.split(",")}
    for name in sorted(wanted - {*SWITCHES}):
        if name in ("budget", "invalid"):
            raise InputError(f"the {name} gate cannot be switched off.")
        hint = wording.suggestion(name, SWITCHES)
        raise InputError(f'--without "{name}" is no gate or aid. {hint}')
    return tuple(name for name in SWITCHES if name in wanted)


def _read(contract: Path) -> Contract:
    """Here and below, the checks are imported late: a step with no contract needs none."""
    from sceneproof.acceptance.contract import read_contract

    return read_contract(contract)


def _assess(
    scene: Path,
    contract: Path | None,
    loose: Sequence[str],
    paths: Mapping[str, str],
    original: Path | None,
) -> list[ActiveWarning]:
    from sceneproof.workflows.worlds.requirements import failed_requirements

    return failed_requirements(scene, contract, loose, paths, original)


def _copy(files: list[Path], folder: Path) -> str:
    """The world keeps its own copy, so that it can be moved, and its terms cannot drift."""
    files = [Path(os.path.abspath(file)) for file in files]  # noqa: PTH100 - links stay as named.
    shared = os.path.commonpath([file.parent for file in files])
    copies = [Path("contract") / file.relative_to(shared) for file in files]
    for file, copy in zip(files, copies, strict=True):
        write_whole(folder / copy, file.read_bytes())
    return copies[0].as_posix()
