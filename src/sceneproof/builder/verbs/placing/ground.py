"""Finding room on the floor, or near a place that is taken."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import Solid, heading, turning
from sceneproof.builder.edit.state import Delivery
from sceneproof.builder.observe.inputs import FLOOR, INWARDS, Opening, RoomPlan
from sceneproof.builder.verbs.placing.context import Landing, PlacementContext, metres, xy_text
from sceneproof.builder.verbs.placing.loads import Load
from sceneproof.builder.verbs.placing.walls import SKIRTING_DEPTH, THICKNESS
from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.boxes import box_of
from sceneproof.geometry.tolerances import CONTACT_DEPTH

_ELBOW_ROOM = (0.15, 0.005)
_STEPS = 81
_DOORWAY = 0.6


def bring_in(context: PlacementContext, text: str) -> str:
    """The target that the text names. One that is unplaced is stood on the floor first."""
    name = context.work.target(text)
    if name != FLOOR and name not in context.solids:
        load = on_floor(context, context.pick(name)).load
        context.put(load)
        context.note(
            f"{name} was unplaced, and now stands on the floor at {xy_text(load.lead.center)}."
        )
    return name


def subjects_and_target(
    context: PlacementContext, patterns: Sequence[str], text: str
) -> tuple[list[str], str]:
    """The subjects and the target. `book*` leaves out a target named bookcase."""
    target = context.work.target(text)
    if not (names := [name for name in context.work.named(patterns) if name != target]):
        raise ActionError(f"{target} cannot be its own target. Name another.")
    return names, bring_in(context, target)


def on_floor(context: PlacementContext, load: Load) -> Landing:
    """At the free spot nearest to the centre."""
    load = load.standing((0, 0), 0)
    if (delivery := context.editor.base.delivery) and not context.room:
        return _on_delivered_floor(context, load, delivery)
    if not (room := context.room) and not context.obstacles(load):
        return _landed(context.rest(load), load)
    outline = load.box[:, :2]
    boxes = [each.box for each in context.obstacles(load).values()]
    taken = [box[:, :2] for box in boxes if box[0, 2] < load.height - CONTACT_DEPTH]
    if room:
        half = np.array(room.size[:2]) / 2 - SKIRTING_DEPTH
        low, high = -half - outline[0], half - outline[1]
        doorways = [doorway(room, each) for each in room.openings if each.what == "door"]
    else:
        high = np.abs([*taken, outline]).max(axis=(0, 1)) + np.abs(outline).max(axis=0) + 0.2
        low, doorways = -high, []
    if (low <= high).all():
        grid = np.stack(np.meshgrid(*np.linspace(low, high, _STEPS).T), axis=-1).reshape(-1, 2)
        places = nearest_first(np.vstack([np.clip([0, 0], low, high), grid]), np.zeros(2))
        for margin in _ELBOW_ROOM:
            for place in places[clear_of(places, outline, taken + doorways, margin)][:4]:
                if isinstance(landing := context.rest(load.standing(place, 0)), Landing):
                    return landing
    return _landed(context.rest(load), load, room)


def _on_delivered_floor(context: PlacementContext, load: Load, delivery: Delivery) -> Landing:
    """On a delivery's floor, or among its objects if it has none, wherever they lie."""
    outline, (low, high) = load.box[:, :2], np.array(delivery.plan)[:, :2]
    broad, taken = (high - low).prod() / 4, []
    for solid in context.obstacles(load).values():
        # The box of a hall holds all its floor, so what is large counts mesh by mesh.
        is_large = solid.entry.backdrop or solid.size[:2].prod() > broad
        for box in solid.body.boxes if is_large else [solid.box]:
            is_hall = bool(delivery.floors) and np.ptp(box[:, :2], axis=0).prod() > 3 * broad
            if (
                box[0, 2] < load.height - CONTACT_DEPTH
                and box[1, 2] > CONTACT_DEPTH
                and not is_hall
            ):
                taken.append(box[:, :2])
    spare = 0 if delivery.floors else np.ptp(outline, axis=0) + 0.2
    ends = low - outline[0] - spare, high - outline[1] + spare
    grid = np.stack(np.meshgrid(*np.linspace(*ends, _STEPS).T), axis=-1).reshape(-1, 2)
    places = nearest_first(grid, np.array(delivery.middle[:2]))
    for margin in _ELBOW_ROOM:
        clear = places[clear_of(places, outline, taken, margin)]
        for place in (*clear[:4], *clear[4 :: max(len(clear) // 20, 1)]):
            if isinstance(landing := context.rest(load.standing(place, 0)), Landing):
                return landing
    return _landed(context.rest(load.standing(delivery.middle, 0)), load)


def _landed(found: Landing | str, load: Load, room: RoomPlan | None = None) -> Landing:
    if isinstance(found, Landing):
        return found
    within = f" in a room of {wording.size(room.size)}" if room else ""
    raise ActionError(
        f"the floor has no free spot for {load.name}, which needs {size_text(load)}{within}. "
        "Scale it down, move something away, or send a larger Room."
    )


def size_text(load: Load, yaw: float = 0) -> str:
    return wording.size(np.round([*np.ptp(load.outline(yaw), axis=0), load.height], 3))


def doorway(room: RoomPlan, door: Opening) -> Floats:
    """(2, 2): the floor in front of it."""
    inward = np.array(INWARDS[door.wall][:2])
    run = np.abs(inward[::-1])
    sill = run * door.along - inward * room.size[:2] / 2
    ends = sill - run * door.width / 2, sill + run * door.width / 2 + inward * _DOORWAY
    return np.sort(ends, axis=0)


def nearest_first(places: Floats, origin: Floats) -> Floats:
    """Of two as near, the one to the side comes before the one in front or behind."""
    apart = np.round(np.linalg.norm((places - origin) * (1, 1.05), axis=1), 6)
    return places[np.lexsort((-places[:, 1], -places[:, 0], apart))]


def clear_of(places: Floats, outline: Floats, taken: list[Floats], margin: float) -> Flags:
    """At which places the outline keeps that far from all the boxes."""
    clear = np.ones(len(places), dtype=bool)
    x, y = places.T
    for box in taken:
        low, high = box[0] - outline[1] - margin, box[1] - outline[0] + margin
        clear &= (x <= low[0]) | (x >= high[0]) | (y <= low[1]) | (y >= high[1])
    return clear


def taken_along(
    context: PlacementContext, yaw: float, low: float, high: float, but: str
) -> list[Floats]:
    """The outlines, along turned axes, of what reaches between two heights."""
    axes = turning((0, 0, yaw)).T
    return [
        box_of(solid.points @ axes)[:, :2]
        for name, solid in context.solids.items()
        if name != but and solid.top > low + CONTACT_DEPTH and solid.bottom < high
        if not _encloses(solid, context.solids.get(but))
    ]


def _encloses(outer: Solid, inner: Solid | None) -> bool:
    """As delivered walls do, whose outline says nothing of the room within them."""
    if inner is None or outer.entry.source is None:
        return False
    return bool(((outer.box - inner.box)[:, :2] * [[-1], [1]] > 0).all())


def indoors(context: PlacementContext, load: Load) -> Load:
    """Out of the walls, if it is meant to be in the room."""
    if (room := context.room) is None:
        return load
    half = np.array(room.size[:2]) / 2
    if (np.abs(load.middle) > half + THICKNESS).any():
        return load
    half -= SKIRTING_DEPTH
    shift = np.maximum(-half - load.box[0, :2], 0) - np.maximum(load.box[1, :2] - half, 0)
    return load.moved(np.append(shift, 0)) if shift.any() else load


def nudged(
    context: PlacementContext, load: Load, reach: float, yaw: float = 0, but: Collection[str] = ()
) -> Landing | str:
    """At rest at about its height, where it is or within reach. `yaw` is the way tried first."""
    first = context.rest(load, but)
    if isinstance(first, Landing):
        return first
    load = indoors(context, load)
    for shift in _shifts(reach, yaw):
        found = context.rest(load.moved(shift), but)
        level = isinstance(found, Landing) and found.load.bottom > load.bottom - 0.05
        if isinstance(found, Landing) and level and context.steady(found):
            return found
    return first


def _shifts(reach: float, yaw: float) -> Iterator[Floats]:
    yield np.zeros(3)
    for share in (0.04, 0.1, 0.2, 0.35, 0.5, 0.75, 1):
        for turn in (0, 90, -90, 180, 45, -45, 135, -135):
            yield heading(yaw + turn) * share * reach


def note_shift(context: PlacementContext, before: Load, after: Load, cause: str | None) -> None:
    if cause and (distance := math.dist(before.middle, after.middle)) > CONTACT_DEPTH:
        context.note(f"{after.name} was shifted {metres(distance)} to clear {cause}.")
