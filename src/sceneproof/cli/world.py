"""`sceneproof world`: the builder for any agent with a shell."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

from sceneproof.basics.statuses import Verdict
from sceneproof.cli.console import print_aside, print_document
from sceneproof.cli.sources import NO_SOURCES, SourceFlags

if TYPE_CHECKING:
    from sceneproof.builder.session.observation import StepObservation
    from sceneproof.builder.session.world import World

app = App(name="world", help="Build a scene by acting and looking.")


@app.command
def new(
    folder: Path,
    /,
    *,
    prompt: str,
    contract: Path | None = None,
    steps: int = 20,
    without: tuple[str, ...] = (),
    stable: bool = False,
    delivery: Annotated[Path | None, Parameter(name="--from")] = None,
    bundle_root: Path | None = None,
    sources: SourceFlags = NO_SOURCES,
) -> int:
    """Start a world, on the owner's terms, and print its first observation.

    Parameters
    ----------
    folder
        A new or empty folder. The scene will be its scene/scene.usda.
    prompt
        What to build.
    contract
        Requirements that the scene must meet before it can be finished.
    steps
        How many batches may be sent; by default 20.
    without
        A gate (look, mixing, kinds, sight, finish) or an aid (computed, overlays, plan, staging,
        reminders) to switch off. It may be repeated.
    stable
        Refuse Finish while a loose object would fall, slide or topple. It needs the physics extra.
    delivery
        A USD scene to start from. It is never written to: the edits are a layer over a copy.
    bundle_root
        The folder that holds all the files of that scene; by default its own.
    """
    from sceneproof.workflows.worlds.world import new_world

    found_in = sources.settings()
    world = new_world(
        folder,
        prompt,
        contract=contract,
        steps=steps,
        without=without,
        sources=found_in,
        stable=stable,
        delivery=delivery,
        bundle_root=bundle_root,
    )
    return _report(world, world.show())


@app.command
def act(folder: Path, batch: Annotated[Path, Parameter(allow_leading_hyphen=True)], /) -> int:
    """Send one batch of actions, and print what is then seen. Exits 2 if it was refused.

    Parameters
    ----------
    folder
        The world.
    batch
        A JSON file, or - for standard input.
    """
    from sceneproof.basics.files import decoded, read_text
    from sceneproof.workflows.worlds.world import open_world

    world = open_world(folder)
    piped = str(batch) == "-"
    seen = world.act(decoded(sys.stdin.buffer.read(), "the input") if piped else read_text(batch))
    _report(world, seen)
    return Verdict.REJECT.exit_code if seen.refused else 0


@app.command
def show(folder: Path, /) -> int:
    """Print the latest observation again. It costs no step.

    Parameters
    ----------
    folder
        The world.
    """
    from sceneproof.workflows.worlds.world import open_world

    print_document(open_world(folder).show().text())
    return 0


@app.command
def guide(folder: Path | None = None, /) -> int:
    """Print all that an agent needs to know.

    Parameters
    ----------
    folder
        A world, to leave out the gates and aids that it does without.
    """
    from sceneproof.builder.session.guide import guide
    from sceneproof.workflows.worlds.world import open_world

    print_document(guide() if folder is None else open_world(folder).guide())
    return 0


@app.command
def tell(folder: Path, instruction: str, /, *, steps: int = 0) -> int:
    """For the owner: give the agent an instruction. It reopens a finished world.

    Parameters
    ----------
    folder
        The world.
    instruction
        It appears in every later observation.
    steps
        How many more batches to allow.
    """
    from sceneproof.workflows.worlds.world import open_world

    world = open_world(folder)
    return _report(world, world.tell(instruction, steps))


@app.command
def rewind(folder: Path, step: int, /) -> int:
    """For the owner: go on from an earlier step. The later ones are kept in dropped/.

    Parameters
    ----------
    folder
        The world.
    step
        The last step to keep.
    """
    from sceneproof.workflows.worlds.world import open_world

    world = open_world(folder)
    return _report(world, world.rewind(step))


app.command(
    "sceneproof.cli.allowance:allowance",
    name="allowance",
    help="For the owner: show the paid calls and proposals, or set how many may be made.",
)
app.command(
    "sceneproof.cli.allowance:grant", name="grant", help="For the owner: pay for a proposal."
)
app.command(
    "sceneproof.cli.run:replay", name="replay", help="Build a recorded run again, with no model."
)
app.command(
    "sceneproof.cli.run:export",
    name="export",
    help="Write a world's scene, picture or run as one file.",
)


def _report(world: "World", seen: "StepObservation") -> int:
    from sceneproof.workflows.worlds.world import page_after_step

    print_document(seen.text())
    if note := page_after_step(world):
        print_aside(note)
    return 0
