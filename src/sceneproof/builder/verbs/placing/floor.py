"""Finding room on the floor, or near a place that is taken."""

from collections.abc import Collection, Iterator

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import heading
from sceneproof.builder.edit.state import Delivery
from sceneproof.builder.observe.inputs import (
    FLOOR,
    INWARDS,
    SKIRTING_DEPTH,
    WALL_THICKNESS,
    Opening,
    RoomPlan,
)
from sceneproof.builder.verbs.placing.context import LEVEL_DROP, Landing, PlacementContext, xy_text
from sceneproof.builder.verbs.placing.groups import ObjectGroup
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import CONTACT_DEPTH

_MARGINS = (0.15, 0.005)
_GRID_STEPS = 81
_DOORWAY_DEPTH = 0.6
_NUDGES = 0.04, 0.1, 0.2, 0.35, 0.5, 0.75, 1
_NUDGE_TURNS = 0, 90, -90, 180, 45, -45, 135, -135


def bring_in(context: PlacementContext, text: str) -> str:
    """The target that the text names. One that is unplaced is stood on the floor first."""
    name = context.work.target(text)
    if name != FLOOR and name not in context.solids:
        group = on_floor(context, context.pick(name)).group
        context.put(group)
        context.note(
            f"{name} was unplaced, and now stands on the floor at {xy_text(group.root.center)}."
        )
    return name


def on_floor(context: PlacementContext, group: ObjectGroup) -> Landing:
    """At the free spot nearest to the centre."""
    group, room = group.standing((0, 0), 0), context.room
    if (delivery := context.editor.base.delivery) and not room:
        places = _places_in_delivery(context, group, delivery)
    else:
        places = _places_near_origin(context, group)
    for place in places:
        if isinstance(landing := context.rest(group.standing(place, 0)), Landing):
            return landing
    within = f" in a room of {wording.size(room.size)}" if room else ""
    raise ActionError(
        f"the floor has no free spot for {group.name}, which needs {group.size_text()}{within}. "
        "Scale it down, move something away, or send a larger Room."
    )


def _places_near_origin(context: PlacementContext, group: ObjectGroup) -> Iterator[Floats]:
    outline, origin = group.box[:, :2], np.zeros(2)
    boxes = [each.box for each in context.obstacles(group).values()]
    taken = [box[:, :2] for box in boxes if box[0, 2] < group.height - CONTACT_DEPTH]
    if room := context.room:
        half = np.array(room.size[:2]) / 2 - SKIRTING_DEPTH
        low, high = -half - outline[0], half - outline[1]
        taken += [doorway(room, each) for each in room.openings if each.what == "door"]
    else:
        high = np.abs([*taken, outline]).max(axis=(0, 1)) + np.abs(outline).max(axis=0) + 0.2
        low = -high
    if (low <= high).all():
        places = nearest_first(np.vstack([origin.clip(low, high), _grid(low, high)]), origin)
        for margin in _MARGINS:
            yield from clear_of(places, outline, taken, margin)[:4]
    yield origin


def _places_in_delivery(
    context: PlacementContext, group: ObjectGroup, delivery: Delivery
) -> Iterator[Floats]:
    """On a delivery's floor, or among its objects if it has none, wherever they lie."""
    outline, (low, high) = group.box[:, :2], np.array(delivery.plan)[:, :2]
    broad, taken = (high - low).prod() / 4, []
    for solid in context.obstacles(group).values():
        # The box of a hall holds all its floor, so what is large counts mesh by mesh.
        is_large = solid.entry.backdrop or solid.size[:2].prod() > broad
        for box in solid.body.boxes if is_large else [solid.box]:
            is_hall = bool(delivery.floors) and np.ptp(box[:, :2], axis=0).prod() > 3 * broad
            is_level = box[0, 2] < group.height - CONTACT_DEPTH and box[1, 2] > CONTACT_DEPTH
            if is_level and not is_hall:
                taken.append(box[:, :2])
    spare = 0 if delivery.floors else np.ptp(outline, axis=0) + 0.2
    middle = np.array(delivery.middle[:2])
    places = nearest_first(_grid(low - outline[0] - spare, high - outline[1] + spare), middle)
    for margin in _MARGINS:
        clear = clear_of(places, outline, taken, margin)
        yield from (*clear[:4], *clear[4 :: max(len(clear) // 20, 1)])
    yield middle


def _grid(low: Floats, high: Floats) -> Floats:
    return np.stack(np.meshgrid(*np.linspace(low, high, _GRID_STEPS).T), axis=-1).reshape(-1, 2)


def doorway(room: RoomPlan, door: Opening) -> Floats:
    """(2, 2): the floor in front of it."""
    inward = np.array(INWARDS[door.wall][:2])
    run = np.abs(inward[::-1])
    sill = run * door.along - inward * room.size[:2] / 2
    ends = sill - run * door.width / 2, sill + run * door.width / 2 + inward * _DOORWAY_DEPTH
    return np.sort(ends, axis=0)


def nearest_first(places: Floats, origin: Floats) -> Floats:
    """Of two as near, the one to the side comes before the one in front or behind."""
    apart = np.round(np.linalg.norm((places - origin) * (1, 1.05), axis=1), 6)
    return places[np.lexsort((-places[:, 1], -places[:, 0], apart))]


def clear_of(places: Floats, outline: Floats, taken: list[Floats], margin: float) -> Floats:
    """The places at which the outline keeps that far from all the boxes."""
    clear = np.ones(len(places), dtype=bool)
    x, y = places.T
    for box in taken:
        low, high = box[0] - outline[1] - margin, box[1] - outline[0] + margin
        clear &= (x <= low[0]) | (x >= high[0]) | (y <= low[1]) | (y >= high[1])
    return places[clear]


def _indoors(context: PlacementContext, group: ObjectGroup) -> ObjectGroup:
    """Out of the walls, if it is meant to be in the room."""
    if (room := context.room) is None:
        return group
    half = np.array(room.size[:2]) / 2
    if (np.abs(group.middle) > half + WALL_THICKNESS).any():
        return group
    half -= SKIRTING_DEPTH
    shift = np.maximum(-half - group.box[0, :2], 0) - np.maximum(group.box[1, :2] - half, 0)
    return group.moved(np.append(shift, 0)) if shift.any() else group


def nudged(
    context: PlacementContext,
    group: ObjectGroup,
    reach: float,
    yaw: float = 0,
    but: Collection[str] = (),
) -> Landing | None:
    """At rest at about its height, where it is or within reach. `yaw` is the way tried first."""
    if isinstance(first := context.rest(group, but), Landing):
        return first
    group = _indoors(context, group)
    shifts = [heading(yaw + turn) * share * reach for share in _NUDGES for turn in _NUDGE_TURNS]
    tried = (context.rest_steady(group.moved(it), LEVEL_DROP, but) for it in (np.zeros(3), *shifts))
    return next(filter(None, tried), None)
