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
from sceneproof.builder.assets.library import Library
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.state import BaseScene, WorldState
from sceneproof.builder.observe.step_image import HEADER, Picture, draw_code
from sceneproof.builder.session.batch import Batch
from sceneproof.builder.session.observation import Refusal
from sceneproof.builder.session.turn import TurnResult
from sceneproof.render.pen import GREY, WHITE, Pen, shortened
from sceneproof.storyboard import continuity, framing, takes
from sceneproof.storyboard.board import Board, Panel, PanelChanges
from sceneproof.storyboard.carrying import carry, differing
from sceneproof.storyboard.drawing import DrawnShot, draw, png
from sceneproof.storyboard.verbs import Describe, Shot

_TITLE = 26


def shoot(result: TurnResult, batch: Batch, board: Board, library: Library) -> TurnResult | Refusal:
    actions, world = batch.actions, library.folder.parent
    if result.state.session.finished:
        return replace(result, board=board.but(left=0).update())
    if texts := {it.name.lower(): it.text for it in actions.values() if isinstance(it, Describe)}:
        panels = tuple(
            each.but(description=texts.get(each.name.lower(), each.description))
            for each in board.panels
        )
        return replace(result, board=board.but(panels=panels, unread=()).update())
    shots = {number: it for number, it in actions.items() if isinstance(it, Shot)}
    if not shots:
        return replace(result, board=board.update())
    drawn: dict[str, DrawnShot] = {}
    folders: list[Path] = []
    notes = [*result.notes]
    for (number, shot), state in zip(shots.items(), result.checkpoints, strict=True):
        panel = _blank(shot, board, world)
        folders.append(world / panel.folder)
        try:
            drawn[panel.name] = draw(shot, panel.time, _editor_of(state, library), folders[-1])
        except WriteError:
            raise
        except (ActionError, InputError) as error:
            _discard(folders)
            return Refusal.of({"invalid": f"Action {number} (Shot): {error}"})
        board = _with_panel(panel, drawn[panel.name], board, notes, library)
    update = board.but(left=board.left - len(shots), unread=(*drawn,)).update()
    return replace(
        result, undo_to=None, notes=notes, board=update, picture=partial(_picture, drawn)
    )


def _editor_of(state: WorldState, library: Library) -> SceneEditor:
    return SceneEditor(library, BaseScene.read(library.folder)).load(state)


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


def _with_panel(
    panel: Panel, drawn: DrawnShot, board: Board, notes: list[str], library: Library
) -> Board:
    """A new panel goes last. One that is redrawn takes the old one's place."""
    earlier, world = board.panel(panel.name), library.folder.parent
    at = board.panels.index(earlier) if earlier else len(board.panels)
    measured = {"framing": drawn.framing, "in_frame": continuity.in_frame(drawn.take.figures)}
    panels = [*board.panels[:at], panel.but(**measured)]
    if earlier:
        old, later = takes.panel_state(earlier, world), board.panels[at + 1 :]
        panels += _carried(old, drawn.take.staging, later, library)
        if outdated := [each.name for each in panels[at + 1 :] if each.outdated]:
            notes.append(
                f"This leaves {wording.listing(outdated, 8)} out of date. Tell the director."
            )
    for index in range(max(at, 1), min(at + 2, len(panels))):
        changes = _changes(panels[index - 1], panels[index], world)
        panels[index] = panels[index].but(changes=changes)
    notes += [*drawn.notes, f"The panel is {panel.folder / takes.PANEL} in the world."]
    return board.but(panels=tuple(panels))


def _carried(
    old: WorldState, new: WorldState, later: Sequence[Panel], library: Library
) -> list[Panel]:
    """Each passes on to the next what it did not change itself."""
    panels, world = [], library.folder.parent
    for panel in later:
        own, drawn = takes.panel_state(panel, world), takes.read_take(panel, world).staging
        before, after, merged = (_editor_of(state, library) for state in (old, new, own))
        old, new = own, carry(before, after, merged)
        outdated = differing(_editor_of(drawn, library), merged)
        panels.append(panel.but(outdated=outdated, carried=new if outdated else None))
    return panels


def _changes(before: Panel, panel: Panel, world: Path) -> PanelChanges:
    old, new = (takes.read_take(each, world).figures for each in (before, panel))
    return continuity.changes(before.name, old, new)


def _discard(folders: list[Path]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            folder.parent.rmdir()


def _picture(drawn: dict[str, DrawnShot], code: str | None) -> Picture:
    """The step's image: the labelled panels under the look code."""
    halved = len(drawn) > 1
    width, height = (side // (1 + halved) for side in framing.SIZE)
    rows = (len(drawn) + 1) // 2
    pen = Pen(Image.new("RGB", (framing.SIZE[0], HEADER + rows * (height + _TITLE)), WHITE))
    draw_code(pen, code)
    for number, (name, each) in enumerate(drawn.items()):
        left, top = number % 2 * width, HEADER + number // 2 * (height + _TITLE)
        image = each.with_labels(halved)
        pen.image.paste(image, (left + (width - image.width) // 2, top + _TITLE))
        pen.box((left - 1, top, left, top + _TITLE + height), WHITE)
        when = f" at {wording.seconds(time)}" if (time := each.frame.snapshot.time) else ""
        title = shortened(f"shot {name}{when}: {each.framing}", width - 12)
        pen.text((left + 2, top + _TITLE / 2), title, GREY, anchor=(0, 0.5))
    last = [*drawn.values()][-1]
    return Picture(png(pen.image), frozenset(continuity.in_frame(last.take.figures)), {})
