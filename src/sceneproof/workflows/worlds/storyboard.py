"""Direct a storyboard, list it, and export its contact sheet."""

from pathlib import Path
from typing import Any

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import write_whole
from sceneproof.builder.session.world import World
from sceneproof.report import contact_sheet
from sceneproof.storyboard.board import PANEL, Board, DirectorCommand
from sceneproof.storyboard.extension import board_of
from sceneproof.workflows.worlds.world import PAGE, open_world, write_page

_WRITERS = {".png": contact_sheet.png, ".pdf": contact_sheet.pdf, ".html": contact_sheet.html}


def direct(folder: Path, direction: str = "", **order: Any) -> Board:
    world = open_world(folder)
    command = DirectorCommand(direction=wording.storable(direction).strip(), **order)
    world.direct(command.model_dump(exclude_defaults=True))
    write_page(world)
    return board_of(world)


def listing(world: World, shown_as: str) -> list[str]:
    board, lines = board_of(world), []
    for panel in board.panels:
        lines.append(f"{contact_sheet.heading(panel)}: {panel.framing}")
        lines += [f"  {text}" for _, text in contact_sheet.captions(panel)]
        lines.append(f"  Files: {Path(shown_as, panel.folder)}")
    if board.unread:
        return [*lines, f"The assistant has yet to describe {wording.listing(board.unread, 4)}."]
    if board.closed:
        return [*lines, "It is the director's turn."]
    return [*lines, f"The assistant has {wording.counted(board.left, 'shot')} to draw."]


def sheet(world: World, suffix: str) -> bytes:
    if not (panels := board_of(world).panels):
        raise InputError("no panel is drawn yet, so there is no contact sheet.")
    cells = [(panel, world.folder / panel.folder / PANEL) for panel in panels]
    return _WRITERS[suffix](world.settings.prompt, cells)


def export_sheet(world: World, out: Path) -> None:
    if out.suffix.lower() not in _WRITERS or out.is_dir():
        raise InputError(f"the sheet is a {wording.listing([*_WRITERS], 3, 'or')} file, not {out}.")
    place = out.resolve()
    is_nested = place.is_relative_to(world.folder) and place.parent != world.folder
    if is_nested or place == world.folder / PAGE:
        raise InputError(f"{out} is among the world's own files. Export to another name.")
    write_whole(out, sheet(world, out.suffix.lower()))
