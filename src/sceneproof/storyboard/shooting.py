"""What a batch does to the storyboard: new panels, and what a redraw changes in later ones."""

from __future__ import annotations

import itertools
import shutil
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError, WriteError
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import point
from sceneproof.builder.edit.state import Mounting, WorldState
from sceneproof.builder.observe.inputs import Point
from sceneproof.builder.observe.step_image import HEADER, Picture, draw_code
from sceneproof.builder.session.batch import Batch
from sceneproof.builder.session.observation import Refusal
from sceneproof.builder.session.turn import TurnResult
from sceneproof.render.pen import GREY, WHITE, Pen, shortened
from sceneproof.storyboard import continuity, drawing
from sceneproof.storyboard.board import PANEL, Board, Panel, take_folder
from sceneproof.storyboard.drawing import DrawnShot, draw, png
from sceneproof.storyboard.verbs import Describe, Shot

_TITLE = 26
_POSE_DIGITS = 6


def shoot(
    result: TurnResult, batch: Batch, board: Board, editor: SceneEditor
) -> TurnResult | Refusal:
    world = editor.library.folder.parent
    if result.state.session.finished:
        return replace(result, board=board.but(left=0).update())
    if texts := {it.name.lower(): it.text for it in batch.holding(Describe)}:
        panels = tuple(
            each.but(description=texts.get(each.name.lower(), each.description))
            for each in board.panels
        )
        return replace(result, board=board.but(panels=panels, unread=()).update())
    shots = {number: it for number, it in batch.actions.items() if isinstance(it, Shot)}
    if not shots:
        return replace(result, board=board.update())
    drawn: dict[str, DrawnShot] = {}
    folders, notes = [], [*result.notes]
    for (number, shot), state in zip(shots.items(), result.checkpoints, strict=True):
        panel = _blank(shot, board, world)
        folders.append(world / panel.folder)
        try:
            drawn[panel.name] = latest = draw(shot, panel.time, editor.at(state), folders[-1])
        except WriteError:
            raise
        except (ActionError, InputError) as error:
            _discard(folders)
            return Refusal.of({"invalid": f"Action {number} (Shot): {error}"})
        panel = panel.but(framing=latest.framing, in_frame=continuity.in_frame(latest.take.figures))
        board = _with_panel(panel, board, notes, editor)
        notes += latest.frame.snapshot.notes
        notes.append(f"The panel is {panel.folder / PANEL} in the world.")
    update = board.but(left=board.left - len(shots), unread=(*drawn,)).update()
    picture = partial(_picture, drawn)
    return replace(result, undo_to=None, notes=notes, board=update, picture=picture)


def _blank(shot: Shot, board: Board, world: Path) -> Panel:
    """Its take is numbered past those that a rewind left behind."""
    earlier = board.panel(shot.name)
    name, before = earlier.name if earlier else shot.name, [earlier] if earlier else board.panels
    take = next(n for n in itertools.count(1) if not (world / take_folder(name, n)).exists())
    time = before[-1].time if before else 0.0
    time = time if shot.time is None else shot.time
    return Panel(
        name=name, take=take, time=time, direction=board.direction, framing="", in_frame={}
    )


def _with_panel(panel: Panel, board: Board, notes: list[str], editor: SceneEditor) -> Board:
    """A new panel goes last. One that is redrawn takes the old one's place."""
    earlier, world = board.panel(panel.name), editor.library.folder.parent
    at = board.panels.index(earlier) if earlier else len(board.panels)
    panels = [*board.panels[:at], panel]
    if earlier:
        old, new = earlier.state(world), panel.state(world)
        # Each later panel passes on to the next what it did not change itself.
        for later in board.panels[at + 1 :]:
            own = later.state(world)
            merged = editor.at(own)
            old, new = own, carry(editor.at(old), editor.at(new), merged)
            changed = differing(editor.at(later.read_take(world).staging), merged)
            panels.append(later.but(outdated=changed, carried=new if changed else None))
        if outdated := [each.name for each in panels[at + 1 :] if each.outdated]:
            which = wording.listing(outdated, 8)
            notes.append(f"This leaves {which} out of date. Tell the director.")
    for index in range(max(at, 1), min(at + 2, len(panels))):
        before, after = (each.read_take(world).figures for each in panels[index - 1 : index + 1])
        changes = continuity.changes(panels[index - 1].name, before, after)
        panels[index] = panels[index].but(changes=changes)
    return board.but(panels=tuple(panels))


def _discard(folders: list[Path]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            folder.parent.rmdir()


def _picture(drawn: dict[str, DrawnShot], code: str | None) -> Picture:
    """The step's image: the labelled panels under the look code."""
    halved = len(drawn) > 1
    width, height = (side // (1 + halved) for side in drawing.SIZE)
    rows = (len(drawn) + 1) // 2
    pen = Pen(Image.new("RGB", (drawing.SIZE[0], HEADER + rows * (height + _TITLE)), WHITE))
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


def carry(old: SceneEditor, new: SceneEditor, later: SceneEditor) -> WorldState:
    """A three-way merge: `later` gets the changes from `old` to `new`, but keeps its own.

    Appearance and pose are merged apart, so an object that was moved still takes a new colour.
    """
    for name in [*(later.objects | new.objects)]:
        was, now, own = (_ObjectState.of(each, name) for each in (old, new, later))
        if was == now:
            continue
        if was and now and own and was.prim == now.prim == own.prim:
            if own.appearance == was.appearance != now.appearance:
                later.copy_appearance(name, new)
                later.update(name, description=new.objects[name].description)
            pose = now.pose if own.pose == was.pose else own.pose
            if not pose.untouched:
                later.pose(name, later.solid(name).posed(pose.center, pose.rotation, pose.scale))
            later.update(name, placed=pose.placed, untouched=pose.untouched, mount=pose.mount)
        elif was == own:
            later.delete([name] if own else [])
            if now:
                later.adopt(name, new)
    for name, entry in later.objects.items():
        if entry.kind not in later.objects:
            later.update(name, kind=name)
        if entry.holder not in (None, *later.objects, *later.fixed, *new.fixed):
            later.update(name, mount=None)
    if _room(later) == _room(old) != _room(new) and new.session.room:
        later.set_room(new.session.room, _room(new))
    for key in ("floor_texture", "allowed"):
        if getattr(old.session, key) == getattr(later.session, key):
            later.change(**{key: getattr(new.session, key)})
    return later.save()


def differing(first: SceneEditor, second: SceneEditor) -> list[str]:
    """The objects that differ, and "the room" or "the floor"."""
    found = [
        name
        for name in first.objects | second.objects
        if _ObjectState.of(first, name) != _ObjectState.of(second, name)
    ]
    if _room(first) != _room(second):
        found.append("the room")
    if first.session.floor_texture != second.session.floor_texture:
        found.append("the floor")
    return found


class _Placement(NamedTuple):
    center: Point
    rotation: Point
    scale: Point
    placed: bool
    untouched: bool
    mount: Mounting | None


class _ObjectState(NamedTuple):
    prim: str | None
    """The path of the delivered prim that it is or references."""
    appearance: tuple[str, str]
    pose: _Placement

    @classmethod
    def of(cls, editor: SceneEditor, name: str) -> _ObjectState | None:
        if (entry := editor.objects.get(name)) is None:
            return None
        solid = editor.solid(name)
        pose = point(solid.center, _POSE_DIGITS), solid.rotation, solid.scale
        return cls(
            entry.source.path if entry.source else None,
            (editor.appearance(name), entry.description),
            _Placement(*pose, entry.placed, entry.untouched, entry.mount),
        )


def _room(editor: SceneEditor) -> dict[str, tuple[str, Point, Point]]:
    """Each wall's asset, translation and rotation."""
    edits, walls = editor.edits, editor.session.walls.items()
    return {name: (edits.asset_of(it.path), *edits.pose_of(it.path)[:2]) for name, it in walls}
