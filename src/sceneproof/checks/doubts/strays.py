"""The doubt about a speck, a thread, or a piece that is adrift from the rest of its thing."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction
from sceneproof.checks.doubts.base import Cause, Doubt, DoubtKind, MeasuredRow
from sceneproof.collision.strays import Pieces
from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.boxes import BoxTree
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import cage_boxes_of
from sceneproof.scene.rereading import PartKey, Reading, key_of
from sceneproof.scene.reshaping import without_islands
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import EMPTY, Surface
from sceneproof.scene.swept import is_swept

_MOMENTS = 3
"""How often in the span a thing is looked at, if its parts move against each other."""
_TOUCH = 0.01
"""Metres within which a thing that is let go may come to rest on another."""
_THREAD = 4
"""A thin piece that is so many times longer than wide is a thread, and otherwise a speck."""


class StrayPiece(DoubtKind):
    """Nobody would take a speck or a loose bit for the thing itself."""

    code, fails = "stray-piece", True
    remedy = "meet the requirement with the thing itself, and join or delete that piece"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        check, span = row.check, row.job.span
        if check.needs_baseline or check.more_geometry() == "harms":
            return
        causes: dict[Part, Cause] = {}
        changed: dict[PartKey, dict[str, Any]] = {}
        things = _things(row)
        loose = [_is_articulated(parts) for parts, _ in things]
        has_moments = any(loose) and not span.is_moment
        for time in np.linspace(span.start, span.end, _MOMENTS if has_moments else 1).tolist():
            asked = [time == span.start or each for each in loose]
            for part, dropped, fact in _strays(row, things, np.array(asked), np.array(loose), time):
                if part not in causes:
                    causes[part] = Cause(part.name, fact, part)
                    changed[key_of(part)] = _without(part, dropped, time)
        if causes:
            yield Doubt([*causes.values()], Reading(changed), "without that")


class ThinMember(DoubtKind):
    """A wire that carries a joint, a contact or a load may be a pin, or only there to touch."""

    code, action = "thin-member", NextAction.REVIEW_FINDING
    remedy = "meet the requirement with the thing itself, or have a reviewer `decide`"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        check, time = row.check, row.job.span.start
        if not (check.measures_contact or check.uses_gravity) or check.more_geometry() == "harms":
            return
        things = [
            (x, n) for parts, n in _things(row) if (x := [p for p in parts if p.shown.at(time)])
        ]
        if not things:
            return
        if check.reads_surroundings:
            own = [part for parts, _ in things for part in parts]
            things += [([part], 1) for part in _around(own, row.job.scene, time)]
        pieces = Pieces([parts for parts, _ in things], time, row.may_lose_faces)
        wires = pieces.wires(np.array([number == 0 for _, number in things]))
        causes, changed = [], {}
        for part, dropped, fact in _described(pieces, wires, wires, "wire"):
            causes.append(Cause(part.name, fact, part))
            changed[key_of(part)] = _without(part, dropped, time)
        if causes:
            yield Doubt(causes, Reading(changed), "without that")


def _without(part: Part, dropped: Flags, time: float) -> dict[str, Any]:
    assert isinstance(part.shape, Surface)
    rest = None if dropped.all() else without_islands(part.shape, time, dropped)
    return {"shape": rest or EMPTY}


def _around(parts: list[Part], scene: Scene, time: float) -> list[Part]:
    """The other parts that may touch these."""
    own = set(parts)
    shown = (x for x in scene.layout.parts if isinstance(x.shape, Surface) and x.shown.at(time))
    if not (others := [part for part in shown if part not in own]):
        return []
    _, near = BoxTree(cage_boxes_of(others, time)).near(cage_boxes_of(parts, time), _TOUCH)
    return [others[index] for index in np.unique(near).tolist()]


def _things(row: MeasuredRow) -> list[tuple[list[Part], int]]:
    """Each thing's parts and the number of its selection. The subjects' is 0."""
    own = {part for each, is_subject in row.things if is_subject for part in each.parts}
    things = []
    for number, selection in enumerate(row.job.selections, 1):
        is_subject = selection.expression == row.check.select
        for each in selection.subjects:
            parts = each.parts if is_subject else [x for x in each.parts if x not in own]
            if parts and not each.is_frame:
                things.append((parts, 0 if is_subject else number))
    return things


def _is_articulated(parts: list[Part]) -> bool:
    chain = parts[0].pose.chain
    return any(x.pose.chain is not chain or x.shape.deforms or len(x.shown.keys) for x in parts)


def _strays(
    row: MeasuredRow, things: list[tuple[list[Part], int]], asked: Flags, loose: Flags, time: float
) -> Iterator[tuple[Part, Flags, str]]:
    """The parts with stray islands at one moment, each with those islands and their description."""
    check, scene = row.check, row.job.scene
    shown = [
        [part for part in parts if part.shown.at(time)] if is_asked else []
        for (parts, _), is_asked in zip(things, asked, strict=True)
    ]
    if not any(shown):
        return
    selections = np.array([number for _, number in things])
    divide = row.may_lose_faces
    pieces = Pieces(shown, time, divide)
    strays = thin = pieces.thin(selections)
    if thin.any() and not (check.measures_contact or check.uses_gravity):
        strays = pieces.sticking_out(thin) | (thin & loose[pieces.thing_of])
    if divide:
        is_held = partial(_is_held, scene, time, shown, selections == 0)
        exact = check.measures_contact or check.uses_gravity
        is_cloud = np.array([_is_cloud(part) for part in pieces.parts])
        scattered = (is_cloud & (np.diff(pieces.firsts) > 1))[pieces.part_of]
        strays = strays | pieces.adrift(
            ~thin & ~scattered,
            selections == 0,
            scene.up,
            is_held,
            exact=exact,
            falls=check.uses_gravity,
        )
    yield from _described(pieces, strays, thin, "thread")


def _described(
    pieces: Pieces, strays: Flags, thin: Flags, if_long: str
) -> Iterator[tuple[Part, Flags, str]]:
    for index in np.unique(pieces.part_of[strays]).tolist():
        own = slice(*pieces.firsts[index : index + 2])
        piece = own.start + int(np.argmax(pieces.sizes[own] * strays[own]))
        what = "a piece that is adrift from the rest"
        if thin[piece]:
            name = if_long if pieces.sizes[piece] > _THREAD * pieces.widths[piece] else "speck"
            what = f"a {name} at most {wording.length(float(f'{pieces.breadth(piece):.2g}'))} wide"
        if strays[own].all():
            yield pieces.parts[index], strays[own], f"is {what}"
        else:
            place = wording.point(pieces.boxes[piece].mean(axis=0))
            yield pieces.parts[index], strays[own], f"has {what} at {place}"


def _is_cloud(part: Part) -> bool:
    """Points are apart from each other by nature."""
    return is_swept(part.shape) and part.prim.GetTypeName() == "Points"


def _is_held(
    scene: Scene,
    time: float,
    things: list[list[Part]],
    are_subjects: Flags,
    boxes: Floats,
    reaches: Floats,
    owners: Ints,
) -> Flags:
    """Whether each box is near a part of something else. A subject holds up no target."""
    parts = [x for x in scene.layout.parts if isinstance(x.shape, Surface) and x.shown.at(time)]
    if not parts:
        return np.zeros(len(boxes), bool)
    numbers = {key_of(part): number for number, each in enumerate(things) for part in each}
    others = cage_boxes_of(parts, time)
    asked, near = BoxTree(others).near(boxes, reaches)
    holders = np.array([numbers.get(key_of(part), -1) for part in parts])[near]
    is_subject = (holders >= 0) & are_subjects[holders]
    counts = (holders != owners[asked]) & (are_subjects[owners[asked]] | ~is_subject)
    return np.asarray(np.bincount(asked[counts], minlength=len(boxes)) > 0)
