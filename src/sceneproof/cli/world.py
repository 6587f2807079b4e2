"""`sceneproof world`: the builder for any agent with a shell."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

from sceneproof.basics import wording
from sceneproof.basics.statuses import Verdict
from sceneproof.cli.console import print_aside, print_document, print_line
from sceneproof.cli.flags import NO_SOURCES, SourceFlags, WorldFolder, about

if TYPE_CHECKING:
    from sceneproof.builder.session.observation import StepObservation, StepRecord
    from sceneproof.builder.session.world import World

app = App(name="world", help="Build a scene by acting and looking.")
_DIFFERS = 2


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
) -> None:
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

    world = new_world(
        folder,
        prompt,
        contract=contract,
        steps=steps,
        without=without,
        sources=sources.settings(),
        stable=stable,
        delivery=delivery,
        bundle_root=bundle_root,
    )
    _report(world, world.show())


@app.command
def act(
    folder: WorldFolder,
    batch: Annotated[
        Path, Parameter(allow_leading_hyphen=True), about("A JSON file, or - for standard input.")
    ],
    /,
) -> int:
    """Send one batch of actions, and print what is then seen. Exits 2 if it was refused."""
    from sceneproof.basics.files import decoded, read_text

    world = _open_world(folder)
    piped = str(batch) == "-"
    seen = world.act(decoded(sys.stdin.buffer.read(), "the input") if piped else read_text(batch))
    _report(world, seen)
    return Verdict.REJECT.exit_code if seen.refused else 0


@app.command
def show(folder: WorldFolder, /) -> None:
    """Print the latest observation again. It costs no step."""
    print_document(_open_world(folder).show().text())


@app.command
def guide(
    folder: Annotated[
        Path | None, about("A world, to leave out the gates and aids that it does without.")
    ] = None,
    /,
) -> None:
    """Print all that an agent needs to know."""
    from sceneproof.builder.session.guide import guide

    print_document(guide() if folder is None else _open_world(folder).guide())


@app.command
def tell(
    folder: WorldFolder,
    instruction: Annotated[str, about("It appears in every later observation.")],
    /,
    *,
    steps: Annotated[int, about("How many more batches to allow.")] = 0,
) -> None:
    """For the owner: give the agent an instruction. It reopens a finished world."""
    world = _open_world(folder)
    _report(world, world.tell(instruction, steps))


@app.command
def rewind(folder: WorldFolder, step: Annotated[int, about("The last step to keep.")], /) -> None:
    """For the owner: go on from an earlier step. The later ones are kept in dropped/."""
    world = _open_world(folder)
    _report(world, world.rewind(step))


@app.command
def allowance(folder: WorldFolder, /, *, calls: int | None = None) -> None:
    """For the owner: show the paid calls and proposals, or set how many calls may be made.

    Parameters
    ----------
    calls
        The new allowance, counting the calls that were made already.
    """
    ledger = _open_world(folder).ledger
    if calls is not None:
        ledger.allow(calls)
    account = ledger.read()
    print(f"Spent {account.spent} of {wording.counted(ledger.allowance(account), 'call')}.")
    if granted := len(account.calls) - account.spent:
        print(f"Grants paid for {granted} more.")
    if services := Counter(call.service for call in account.calls):
        print(f"By service: {', '.join(f'{name} {count}' for name, count in services.items())}.")
    for each in account.proposals:
        cost = f"up to {wording.counted(each.calls, 'call')}" + ", granted" * each.granted
        print_line(f'Proposal {each.number} ({cost}): {each.what} "{each.description}"')
    if waiting := [each.number for each in account.proposals if not each.granted]:
        print_line(f"To pay for one: sceneproof world grant {folder} {waiting[0]}")


@app.command
def grant(
    folder: WorldFolder,
    proposal: Annotated[int, about("Its number, as `world allowance` lists it.")],
    /,
) -> None:
    """For the owner: pay for a proposal. The grant buys that request and no other."""
    _open_world(folder).ledger.grant(proposal)
    allowance(folder)


@app.command
def replay(
    run: Annotated[Path, about("A world's folder, or a run file that export wrote.")],
    folder: Annotated[Path, about("A new or empty folder for the new world.")],
    /,
) -> int:
    """Build a recorded run again, with no model.

    Exits 0 when it comes out as it was recorded, and 2 when it does not.
    """
    from sceneproof.workflows.worlds import world

    differences = world.replay(run, folder, lambda record: print_aside(step_line(record)))
    print("The replay differs from the run:" if differences else "The replay matches the run.")
    for difference in differences:
        print_line(f"  {difference}")
    print_places(folder)
    return _DIFFERS if differences else 0


@app.command
def export(folder: WorldFolder, out: Path, /, *, driven_by: str | None = None) -> None:
    """Write a world's scene, picture or run as one file.

    Parameters
    ----------
    out
        Its ending says what to write: .usdz or .glb the scene, .png a picture of it, .html the
        run's page, .json the run for replay, .jsonl its action-and-scene pairs, .yaml the
        builder's choices for check --declared, .usda the edits alone of a world made with --from.
    driven_by
        Who or what drove the run, to be kept with it and shown on its page.
    """
    from sceneproof.workflows.worlds import world

    world.export(world.open_world(folder), out, driven_by)
    print_line(str(out))


def step_line(record: "StepRecord") -> str:
    from sceneproof.report.run_page import StepSummary

    seen, line = record.observation, f"step {record.step}: {StepSummary.of(record).summary}"
    if seen.refused:
        return f"{line}; refused: {seen.refused.message[:200]}"
    return f"{line}; {wording.counted(len(seen.warnings), 'warning')}" if seen.warnings else line


def print_places(folder: Path) -> None:
    print_line(f"Scene: {folder / 'scene' / 'scene.usda'}")
    print_line(f"Steps: {folder / 'run.html'}")


def _open_world(folder: Path) -> "World":
    from sceneproof.workflows.worlds.world import open_world

    return open_world(folder)


def _report(world: "World", seen: "StepObservation") -> None:
    from sceneproof.workflows.worlds.world import page_after_step

    print_document(seen.text())
    if note := page_after_step(world):
        print_aside(note)
