"""`sceneproof shots`: the director's commands. No batch and no MCP tool gives an order."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import App

from sceneproof.basics import wording
from sceneproof.cli.console import print_line
from sceneproof.cli.flags import WorldFolder, about

app = App(name="shots", help="Direct a storyboard over a world.")
_StepsForShot = Annotated[
    int | None, about("The batches that the assistant has for it; by default 8.")
]


@app.command(name="next")
def next_shot(
    folder: WorldFolder,
    direction: Annotated[str, about("What the shot is to show.")],
    /,
    *,
    steps: _StepsForShot = None,
) -> None:
    """Open a turn for one shot. The first makes the world a storyboard."""
    _order(folder, what="next", direction=direction, steps=steps)


@app.command
def redraw(
    folder: WorldFolder,
    shot: Annotated[str, about("Its name.")],
    direction: Annotated[str, about("What is to be different.")],
    /,
    *,
    steps: _StepsForShot = None,
) -> None:
    """Open a turn to draw a shot again, from its own staging. Later panels stay as they are."""
    _order(folder, what="redraw", shot=shot, direction=direction, steps=steps)


@app.command
def batch(folder: WorldFolder, shots: Annotated[int, about("How many.")], /) -> None:
    """Read what several shots in one turn cost in quality. It allows nothing yet."""
    from sceneproof.storyboard.board import batch_warning
    from sceneproof.workflows.worlds import storyboard

    storyboard.direct(folder, what="warn", shots=shots)
    print(f"Warning: {batch_warning(shots)}")
    print_line(f'To go ahead: sceneproof shots consent {folder} {shots} "DIRECTION"')


@app.command
def consent(
    folder: WorldFolder,
    shots: Annotated[int, about("How many: no more than the warning was for.")],
    direction: Annotated[str, about("What they are to show.")],
    /,
    *,
    steps: Annotated[
        int | None, about("The batches that the assistant has for them; by default 8 a shot.")
    ] = None,
) -> None:
    """After the warning of `shots batch`, open one turn for several shots."""
    _order(folder, what="consent", shots=shots, direction=direction, steps=steps)


@app.command(name="list")
def list_shots(folder: WorldFolder, /) -> None:
    """Print each panel's framing, description, measured changes and files, and whose turn it is."""
    from sceneproof.workflows.worlds import storyboard, world

    for line in storyboard.listing(world.open_world(folder), str(folder)):
        print_line(line)


@app.command
def sheet(
    folder: WorldFolder, out: Annotated[Path, about("A .png, .pdf or .html file.")], /
) -> None:
    """Write the contact sheet."""
    from sceneproof.workflows.worlds import storyboard, world

    storyboard.export_sheet(world.open_world(folder), out)
    print_line(str(out))


def _order(folder: Path, **order: Any) -> None:
    from sceneproof.workflows.worlds import storyboard

    board = storyboard.direct(folder, **order)
    shots = wording.counted(board.left, "shot")
    task = f"redraw {board.redraw}" if board.redraw else f"draw {shots}"
    print(f"The assistant may now {task}.")
    print_line(f"Have it read `sceneproof world guide {folder}` and `world show`.")
