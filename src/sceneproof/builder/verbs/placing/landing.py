"""Finding where things rest: on an object's top, on a shelf, inside it, or on the floor."""

from collections.abc import Hashable, Iterator

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.surfaces import SupportSurface, SupportSurfaces
from sceneproof.builder.observe.inputs import FLOOR
from sceneproof.builder.verbs.placing.context import (
    Landing,
    PlacementContext,
    is_rug,
    metres,
    xy_text,
)
from sceneproof.builder.verbs.placing.floor import clear_of, nearest_first, nudged, on_floor
from sceneproof.builder.verbs.placing.groups import ObjectGroup
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_gaps, box_of
from sceneproof.geometry.tolerances import CONTACT_DEPTH, RESTING_GAP, START_CLEARANCE

_Offset = tuple[float, float] | None
_TRIES = 8
_SAG = 0.03
"""How far from a level's height a cushion or a dish may hold something."""


class FloorFinder:
    """At a position on the floor, or wherever it is free."""

    solid = None

    def __init__(self, context: PlacementContext, offset: _Offset) -> None:
        self.context, self._is_free = context, offset is None
        self.place: Floats = np.array(offset or (0, 0), dtype=float)

    def find(self, group: ObjectGroup, turns: bool, packed: bool = False) -> Landing:
        if self._is_free:
            return on_floor(self.context, group)
        group = group.standing(self.place, 0)
        if isinstance(first := self.context.rest(group), Landing):
            return first
        if found := _stacked(self.context, group, first, alike=True):
            return found
        reach = max(0.3, 1.1 * np.ptp(group.box, axis=0)[:2].min())
        if found := nudged(self.context, group, reach):
            self.context.note_shift(group, found.group, first)
            return found
        low, high = self.context.solids[first].box
        raise ActionError(
            f"{group.name} needs {group.size_text()}, and at {xy_text(self.place)} it runs into "
            f"{first}, which covers {xy_text(low)} to {xy_text(high)}. Give another offset, or "
            "none for a free spot."
        )

    def no_room(self, group: ObjectGroup, what: str) -> ActionError:
        return ActionError(f"{what} needs {group.size_text()} of level floor. Give another offset.")


class SurfaceFinder:
    """On one object's surfaces, or one shelf: at an offset from its centre, or wherever is free."""

    def __init__(
        self, context: PlacementContext, name: str, offset: _Offset, shelf: int | None
    ) -> None:
        if name in context.walls:
            raise ActionError(
                f"nothing can stand on {name}. Send Mount to hang something there, or Beside to "
                "stand it against a wall."
            )
        self.context, self.name, self.solid = context, name, context.solids[name]
        self.surfaces = SupportSurfaces(self.solid)
        self.yaw = self.solid.rotation[2]
        levels, main = self.surfaces.levels, self.surfaces.main
        if shelf is not None and shelf > len(levels):
            heights = ", ".join(metres(level.height) for level in levels)
            raise ActionError(
                f"{name} has {wording.counted(len(levels), 'surface')} ({heights}), so there is "
                f"no shelf {shelf}. Count from 1 at the lowest, or leave shelf out."
            )
        ranked = sorted(levels, key=lambda level: (level is not main, -level.height))
        self.levels = [levels[shelf - 1]] if shelf else ranked
        """The first is tried first."""
        self._filled: set[Hashable] = set()
        """Levels where a search found no room for a shape, and need not search for its copies."""
        self._open = not self.levels or self.levels[0].open_area > self.levels[0].cells.sum() / 2
        self.place: Floats = self.solid.center[:2] + (offset or 0)
        self._is_free = offset is None
        if offset and not self.solid.covers(self.place):
            x, y = (metres(each / 2) for each in self.solid.size[:2])
            raise ActionError(
                f"the offset {xy_text(offset)} is off {name}, which reaches {x} in x and {y} in y "
                "from its centre. The offset counts from that centre; leave it out for a free spot."
            )

    def find(self, group: ObjectGroup, turns: bool, packed: bool = False) -> Landing | None:
        """With `turns`, it may be given a quarter turn to fit. None if the target is full."""
        if self._is_free:
            found = self._search(group, packed=packed)
            if turns and not found:
                found = self._search(group.facing(group.root.yaw + 90), packed=packed)
            found = found or self._heaped(group) or self._at_place(group)
        else:
            found = self._at_place(group) or self._near_place(group)
        return found or (self._piled(group) if packed else None)

    def no_room(self, group: ObjectGroup, what: str) -> ActionError:
        facts = []
        for level in self.levels[:4]:
            headroom = float(np.median(level.headroom[level.cells]))
            above = f" with {metres(headroom)} above it" if np.isfinite(headroom) else ""
            extent = wording.size(np.round(self.surfaces.extent(level), 2))
            facts.append(f"{extent} at height {metres(level.height)}{above}")
        there = [
            name
            for name, solid in self.context.solids.items()
            if solid.bottom > self.solid.bottom + CONTACT_DEPTH and self.solid.covers(solid.center)
            if name not in self.context.editor.fixed
        ]
        return ActionError(
            f"{self.name} has no room for {what}, which needs "
            f"{group.size_text(self.yaw)}. It offers {'; '.join(facts) or 'no level surface'}"
            f"{f', and holds {wording.listing(there)}' if there else ''}. Choose another target or "
            "shelf, move something off it, or Scale."
        )

    def _search(
        self, group: ObjectGroup, near: Floats | None = None, packed: bool = False
    ) -> Landing | None:
        """On a surface itself: near its middle, near a place, or `packed` from one corner."""
        shapes = tuple((it.shape, it.rotation, it.scale) for it in group.members.values())
        for level in self.levels if near is None and not self.surfaces.hollow else self.levels[:1]:
            if (search := (level, shapes, packed)) in self._filled:
                continue
            for shift in self._shifts(group, level, near, packed):
                if found := self._on(level, group.moved(np.append(shift, 0))):
                    return found
            self._filled.add(search)
        return None

    def _at_place(self, group: ObjectGroup) -> Landing | None:
        """With its middle over the place, on whichever surface is there."""
        group = group.standing(self.place, group.bottom)
        if self.levels and (found := self._on(self.levels[0], group)):
            return found
        found = self._dropped(group)
        return found if found and found.on == self.name else None

    def _near_place(self, group: ObjectGroup) -> Landing | None:
        """On what has taken the place, or as near to it as there is room."""
        height = self.levels[0].height if self.levels else self.solid.top
        group = group.standing(self.place, height + START_CLEARANCE)
        other = self.context.blocker(group, but=[self.name])
        if other and (found := _stacked(self.context, group, other, alike=is_rug(self.solid))):
            return found
        if found := self._search(group, near=self.place):
            self.context.note_shift(group, found.group, other or f"a part of {self.name}")
        return found

    def _piled(self, group: ObjectGroup) -> Landing | None:
        """On a copy of it that the target holds already, the lowest first."""
        if not self.levels:
            return None
        height, kind = self.levels[0].height, group.root.entry.kind
        held = [
            (solid.top, name)
            for name, solid in self.context.solids.items()
            if abs(solid.bottom - height) < 0.02 and solid.entry.kind == kind
            if self.solid.covers(solid.center)
        ]
        for _, name in sorted(held):
            above = group.standing(self.context.solids[name].center, height)
            if found := _stacked(self.context, above, name):
                return found
        return None

    def _heaped(self, group: ObjectGroup) -> Landing | None:
        """As low as it will go in a hollow, on what is there already if need be."""
        if not self.levels or self.levels[0] is not self.surfaces.hollow:
            return None
        middle = self.surfaces.middle(self.levels[0])
        spare = np.maximum(self.solid.size[:2] - np.ptp(group.box[:, :2], axis=0), 0) / 2
        turns = np.arange(24)
        spiral = np.sqrt(turns / 24)[:, None] * np.c_[np.cos(turns * 2.4), np.sin(turns * 2.4)]
        shifts = middle + 0.9 * spare * spiral - group.middle
        found = filter(None, (self._dropped(group.moved(np.append(each, 0))) for each in shifts))
        inside = [each for each in found if each.group.bottom < self.solid.top - CONTACT_DEPTH]
        return min(inside, key=lambda each: round(each.group.bottom, 3), default=None)

    def _shifts(
        self, group: ObjectGroup, level: SupportSurface, near: Floats | None, packed: bool
    ) -> Iterator[Floats]:
        """Moves in plan, the likeliest first: all of it on the level, its foot, or most of that."""
        axes, floor = self.surfaces.axes[:2, :2], float(np.nanmax(level.heights))
        whole, foot = group.outline(self.yaw), group.outline(self.yaw, min(0.02, group.height / 4))
        inner = foot.mean(axis=0) + (foot - foot.mean(axis=0)) * 0.6
        wanted = (self.surfaces.middle(level) if near is None else near) @ axes.T
        taken, sides = self._taken(floor, floor + group.height), np.ptp(whole, axis=0)
        gap = 0.002 if packed or near is not None else min(0.08, sides.max())
        for base in (whole, foot, inner):
            roomy = self.surfaces.roomy(level, base[1] - base[0], group.height - CONTACT_DEPTH)
            places = self.surfaces.places(roomy) @ axes.T
            if (np.abs(places - wanted) <= self.surfaces.cell * 0.51).all(axis=1).any():
                places = np.vstack([wanted, places])
            if packed:
                shifts = places[np.lexsort(np.round(places * (1, -1), 6).T)] - base.mean(axis=0)
            else:
                shifts = nearest_first(places, wanted) - base.mean(axis=0)
                yield from clear_of(shifts[:1], whole, taken, 0.001) @ axes
            for margin in (gap, 0.001):
                yield from clear_of(shifts, whole, taken, margin)[:2] @ axes
        # Boxes overstate round and leggy things, so a spread of the rest is tried as well.
        loose = clear_of(shifts, whole, taken, -0.25 * sides.min())
        yield from loose[:: max(1, len(loose) // _TRIES)] @ axes

    def _taken(self, low: float, high: float) -> list[Floats]:
        """The outlines, along the target's axes, of what else reaches between two heights."""
        axes = self.surfaces.axes.T
        own, taken = box_of(self.solid.points @ axes)[:, :2], []
        for name, solid in self.context.solids.items():
            if name != self.name and solid.top > low + CONTACT_DEPTH and solid.bottom < high:
                box = box_of(solid.points @ axes)[:, :2]
                # The box of a canopy or of delivered walls tells no place within it from another.
                is_around = ((box[0] <= own[0]) & (own[1] <= box[1])).all()
                beyond = (solid.box - self.solid.box)[:, :2] * [[-1], [1]]
                if not is_around and not (solid.entry.source and (beyond > 0).all()):
                    taken.append(box)
        return taken

    def _on(self, level: SupportSurface, group: ObjectGroup) -> Landing | None:
        for height in dict.fromkeys((level.height, float(np.nanmax(level.heights)))):
            found = self.context.rest(group.above(height))
            if isinstance(found, Landing):
                held = found.on == self.name and found.group.bottom > level.height - _SAG
                return found if held else None
            if found != self.name:
                break
        return None

    def _dropped(self, group: ObjectGroup) -> Landing | None:
        """From just above the target and all that it holds there."""
        if not self._open:
            return None
        height = self.solid.top
        for solid in sorted(self.context.objects.values(), key=lambda solid: solid.bottom):
            beside = box_gaps(solid.box[:, :2], group.box[:, :2]) > 0
            if not beside and self.solid.bottom < solid.bottom < height + group.height:
                height = max(height, solid.top)
        found = self.context.rest(group.above(height))
        if isinstance(found, str) or found.group.bottom <= self.solid.bottom + START_CLEARANCE:
            return None
        return found


LandingFinder = FloorFinder | SurfaceFinder


def finder_for(
    context: PlacementContext, target: str, offset: _Offset, shelf: int | None
) -> LandingFinder:
    if target == FLOOR:
        return FloorFinder(context, offset)
    return SurfaceFinder(context, target, offset, shelf)


def _stacked(
    context: PlacementContext, group: ObjectGroup, under: str, alike: bool = False
) -> Landing | None:
    """On the pile that begins with `under`, if its top has a surface that is broad enough.

    With `alike`, only on something flat of about its own size: a chair does not go on a table.
    """
    if under in context.walls:
        return None
    for name, solid in sorted(context.objects.items(), key=lambda each: each[1].bottom):
        below = context.solids[under]
        if below.bottom < solid.bottom <= below.top + RESTING_GAP and solid.covers(group.middle):
            under = name
    solid = context.solids[under]
    if (level := (surfaces := SupportSurfaces(solid)).main) is None:
        return None
    area, same = float(group.root.size[:2].prod()), solid.entry.kind == group.root.entry.kind
    broad = same or level.open_area * surfaces.cell.prod() >= 0.4 * area
    unlike = alike and (solid.size[:2].prod() > 4 * area or solid.top - level.height > _SAG)
    if unlike or not broad or not solid.covers(group.middle, 0.2 * solid.size[:2].min()):
        return None
    found = context.rest(group.above(solid.top))
    if isinstance(found, str) or found.on != under:
        return None
    nests = same and surfaces.hollow is not None
    return found if nests or found.group.bottom < level.height + _SAG else None
