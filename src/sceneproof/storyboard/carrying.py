"""What a redraw of one shot changes in the staging of later ones."""

from __future__ import annotations

from typing import NamedTuple

from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.solids import point
from sceneproof.builder.edit.state import Mounting, WorldState
from sceneproof.builder.observe.inputs import Point

_POSE_DIGITS = 6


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
            _set_pose(later, name, now.pose if own.pose == was.pose else own.pose)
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


def _set_pose(editor: SceneEditor, name: str, pose: _Placement) -> None:
    if not pose.untouched:
        editor.pose(name, editor.solid(name).posed(pose.center, pose.rotation, pose.scale))
    editor.update(name, placed=pose.placed, untouched=pose.untouched, mount=pose.mount)


def _room(editor: SceneEditor) -> dict[str, tuple[str, Point, Point]]:
    """Each wall's asset, translation and rotation."""
    edits, walls = editor.edits, editor.session.walls.items()
    return {name: (edits.asset_of(it.path), *edits.pose_of(it.path)[:2]) for name, it in walls}
