"""`sceneproof shots`: the director's commands. No batch and no MCP tool gives an order."""

from pathlib import Path
from typing import Any

from cyclopts import App

from sceneproof.basics import wording
from sceneproof.cli.console import print_line

app = App(name="shots", help="Direct a storyboard over a world.")


@app.command(name="next")
def next_shot(folder: Path, direction: str, /, *, steps: int | None = None) -> int:
    """Open a turn for one shot. The first makes the world a storyboard.

    Parameters
    ----------
    folder
        The world.
    direction
        What the shot is to show.
    steps
        The batches that the assistant has for it; by default 8.
    """
    return _order(folder, what="next", direction=direction, steps=steps)


@app.command
def redraw(folder: Path, shot: str, direction: str, /, *, steps: int | None = None) -> int:
    """Open a turn to draw a shot again, from its own staging. Later panels stay as they are.

    Parameters
    ----------
    folder
        The world.
    shot
        Its name.
    direction
        What is to be different.
    steps
        The batches that the assistant has for it; by default 8.
    """
    return _order(folder, what="redraw", shot=shot, direction=direction, steps=steps)


@app.command
def batch(folder: Path, shots: int, /) -> int:
    """Read what several shots in one turn cost in quality. It allows nothing yet.

    Parameters
    ----------
    folder
        The world.
    shots
        How many.
    """
    from sceneproof.storyboard.board import batch_warning
    from sceneproof.workflows.worlds import storyboard

    storyboard.direct(folder, what="warn", shots=shots)
    print(f"Warning: {batch_warning(shots)}")
    print_line(f'To go ahead: sceneproof shots consent {folder} {shots} "DIRECTION"')
    return 0


@app.command
def consent(folder: Path, shots: int, direction: str, /, *, steps: int | None = None) -> int:
    """After the warning of `shots batch`, open one turn for several shots.

    Parameters
    ----------
    folder
        The world.
    shots
        How many: no more than the warning was for.
    direction
        What they are to show.
    steps
        The batches that the assistant has for them; by default 8 a shot.
    """
    return _order(folder, what="consent", shots=shots, direction=direction, steps=steps)


@app.command(name="list")
def list_shots(folder: Path, /) -> int:
    """Print each panel's framing, description, measured changes and files, and whose turn it is.

    Parameters
    ----------
    folder
        The world.
    """
    from sceneproof.workflows.worlds import storyboard
    from sceneproof.workflows.worlds.world import open_world

    for line in storyboard.listing(open_world(folder), str(folder)):
        print_line(line)
    return 0


@app.command
def sheet(folder: Path, out: Path, /) -> int:
    """Write the contact sheet.

    Parameters
    ----------
    folder
        The world.
    out
        A .png, .pdf or .html file.
    """
    from sceneproof.workflows.worlds import storyboard
    from sceneproof.workflows.worlds.world import open_world

    storyboard.export_sheet(open_world(folder), out)
    print_line(str(out))
    return 0


def _order(folder: Path, **order: Any) -> int:
    from sceneproof.workflows.worlds import storyboard

    board = storyboard.direct(folder, **order)
    task = (
        f"redraw {board.redraw}" if board.redraw else f"draw {wording.counted(board.left, 'shot')}"
    )
    print(f"The assistant may now {task}.")
    print_line(f"Have it read `sceneproof world guide {folder}` and `world show`.")
    return 0
