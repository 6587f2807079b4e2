"""Worlds as users have them: any may become a storyboard, and each keeps a page of its run."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from sceneproof.basics.errors import WriteError
from sceneproof.basics.files import write_whole
from sceneproof.builder.runs.export import PAGE_SUFFIX, export_world, require_exportable
from sceneproof.builder.runs.log import note_driver, read_log
from sceneproof.builder.runs.run_file import read_run, replay_run, run_of
from sceneproof.builder.session.observation import StepRecord
from sceneproof.builder.session.world import World
from sceneproof.report.run_page import render_run
from sceneproof.storyboard.extension import Storyboard

PAGE = "run.html"


def new_world(
    folder: str | PathLike[str],
    prompt: str,
    *,
    contract: str | PathLike[str] | None = None,
    delivery: str | PathLike[str] | None = None,
    bundle_root: str | PathLike[str] | None = None,
    **terms: Any,
) -> World:
    """Start a world as `sceneproof world new` does. `delivery` is its `--from`.

    The other terms are `steps`, `without` and `stable`. Raises `InputError`.
    """
    named = {"contract": contract, "delivery": delivery, "bundle_root": bundle_root}
    terms |= {name: Path(path) for name, path in named.items() if path is not None}
    return World.create(Path(folder), prompt, extension=Storyboard(), **terms)


def open_world(folder: str | PathLike[str]) -> World:
    """Go on with a saved world. Raises `InputError`."""
    return World.open(Path(folder), Storyboard())


def write_page(world: World) -> Path:
    records, log, path = world.history(), read_log(world), world.folder / PAGE
    with world.store.locked():  # Or one process would remove another's cached pictures.
        page = render_run(world.settings, records, log, world.folder / ".page")
        write_whole(path, page.encode(errors="backslashreplace"))
    return path


def page_after_step(world: World, driver: str | None = None) -> str | None:
    """Gives a note if the disk refuses, since an error would have the batch sent a second time."""
    try:
        if driver is not None:
            note_driver(world, driver)
        write_page(world)
    except WriteError as error:
        return f"note: the world is saved, but its page is out of date. {error}"
    return None


def replay(
    source: Path, folder: Path, on_step: Callable[[StepRecord], None] = lambda record: None
) -> list[str]:
    """`source` is a world or a run file. Gives the ways in which the replay differs."""
    run = run_of(open_world(source)) if source.is_dir() else read_run(source)
    world, differences = replay_run(run, folder, Storyboard(), on_step)
    write_page(world)
    return differences


def export(world: World, out: str | PathLike[str], driven_by: str | None = None) -> None:
    """Write what `sceneproof world export` does. The ending of `out` says what that is."""
    out = Path(out)
    require_exportable(world, out)
    if driven_by and driven_by.strip():
        note_driver(world, driven_by.strip())
        write_page(world)
    if out.suffix.lower() == PAGE_SUFFIX:
        write_whole(out, write_page(world).read_bytes())
    else:
        export_world(world, out)
