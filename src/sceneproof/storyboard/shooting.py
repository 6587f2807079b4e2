"""What a batch that has passed the gates does to the storyboard."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PIL import Image

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError, WriteError
from sceneproof.builder.batch import Batch
from sceneproof.builder.names import ActionError
from sceneproof.builder.observation import Refusal
from sceneproof.builder.observe.layout import draw_code
from sceneproof.builder.observe.painter import Picture
from sceneproof.builder.observe.pen import GREY, WHITE, Pen, shortened
from sceneproof.builder.state import State
from sceneproof.builder.turn import Played
from sceneproof.builder.working_state import WorkingState
from sceneproof.storyboard import continuity, framing, takes
from sceneproof.storyboard.board import Board, Changes, Panel
from sceneproof.storyboard.drawing import Drawn, draw, png
from sceneproof.storyboard.verbs import Describe, Shot

_HEADER, _TITLE = 48, 26


def shoot(played: Played, batch: Batch, board: Board, world: Path) -> Played | Refusal:
    bench, actions = played.bench, batch.actions
    if bench.state.finished:
        return replace(played, board=board.model_copy(update={"left": 0}))
    if texts := {it.name.lower(): it.text for it in actions.values() if isinstance(it, Describe)}:
        panels = tuple(
            each.model_copy(update={"description": texts.get(each.name.lower(), each.description)})
            for each in board.panels
        )
        return replace(played, board=board.model_copy(update={"panels": panels, "unread": ()}))
    shots = {number: it for number, it in actions.items() if isinstance(it, Shot)}
    if not shots:
        return replace(played, board=board)
    drawn: dict[str, Drawn] = {}
    folders: list[Path] = []
    for (number, shot), state in zip(shots.items(), bench.moments, strict=True):
        panel = _blank(shot, board, world)
        folders.append(world / panel.folder)
        try:
            drawn[panel.name] = draw(shot, panel.time, state, bench.library, folders[-1])
        except WriteError:
            raise
        except (ActionError, InputError) as error:
            _discard(folders)
            return Refusal(gate="invalid", message=f"[invalid] Action {number} (Shot): {error}")
        board = _with(panel, drawn[panel.name], board, bench, world)
    board = board.model_copy(update={"left": board.left - len(shots), "unread": (*drawn,)})
    return Played(bench, None, board, partial(_picture, drawn))


def _blank(shot: Shot, board: Board, world: Path) -> Panel:
    earlier = board.panel(shot.name)
    name, before = earlier.name if earlier else shot.name, [earlier] if earlier else board.panels
    time = before[-1].time if before else 0.0
    return Panel(
        name=name,
        take=takes.next_take(name, world),
        direction=board.direction,
        framing="",
        time=time if shot.time is None else shot.time,
        in_frame={},
    )


def _with(panel: Panel, drawn: Drawn, board: Board, bench: WorkingState, world: Path) -> Board:
    """A new panel goes last. One that is redrawn takes the old one's place."""
    earlier = board.panel(panel.name)
    at = board.panels.index(earlier) if earlier else len(board.panels)
    measured = {"framing": drawn.framing, "in_frame": continuity.in_frame(drawn.take.figures)}
    panels = [*board.panels[:at], panel.model_copy(update=measured)]
    if earlier:
        old, later = takes.staging_of(earlier, world), board.panels[at + 1 :]
        panels += _carried(old, drawn.take.staging, later, world)
        if outdated := [each.name for each in panels[at + 1 :] if each.outdated]:
            bench.notes.append(
                f"This leaves {wording.listing(outdated, 8)} out of date. Tell the director."
            )
    for index in range(max(at, 1), min(at + 2, len(panels))):
        changes = _changes(panels[index - 1], panels[index], world)
        panels[index] = panels[index].model_copy(update={"changes": changes})
    bench.notes += [*drawn.notes, f"The panel is {panel.folder / takes.PANEL} in the world."]
    return board.model_copy(update={"panels": tuple(panels)})


def _carried(old: State, new: State, later: Sequence[Panel], world: Path) -> list[Panel]:
    """Each passes on to the next what it did not change itself."""
    panels = []
    for panel in later:
        own = takes.staging_of(panel, world)
        old, new = own, continuity.carry(old, new, own)
        outdated = continuity.differing(takes.read_take(panel, world).staging, new)
        update = {"outdated": outdated, "carried": new if outdated else None}
        panels.append(panel.model_copy(update=update))
    return panels


def _changes(before: Panel, panel: Panel, world: Path) -> Changes:
    old, new = (takes.read_take(each, world).figures for each in (before, panel))
    return continuity.changes(before.name, old, new)


def _discard(folders: list[Path]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            folder.parent.rmdir()


def _picture(drawn: dict[str, Drawn], code: str | None) -> Picture:
    """The step's image: the labelled panels under the look code."""
    halved = len(drawn) > 1
    width, height = (side // (1 + halved) for side in framing.SIZE)
    rows = (len(drawn) + 1) // 2
    pen = Pen(Image.new("RGB", (framing.SIZE[0], _HEADER + rows * (height + _TITLE)), WHITE))
    draw_code(pen, code)
    for number, (name, each) in enumerate(drawn.items()):
        left, top = number % 2 * width, _HEADER + number // 2 * (height + _TITLE)
        image = each.with_labels(halved)
        pen.image.paste(image, (left + (width - image.width) // 2, top + _TITLE))
        pen.box((left - 1, top, left, top + _TITLE + height), WHITE)
        when = f" at {wording.seconds(time)}" if (time := each.frame.snapshot.time) else ""
        title = shortened(f"shot {name}{when}: {each.framing}", width - 12)
        pen.text((left + 2, top + _TITLE / 2), title, GREY, anchor=(0, 0.5))
    last = [*drawn.values()][-1]
    return Picture(png(pen.image), frozenset(continuity.in_frame(last.take.figures)), {})
