"""Finding room on an object: its top, a shelf, or its inside."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.surfaces import SupportSurface, SupportSurfaces
from sceneproof.builder.verbs.placing.context import Landing, PlacementContext, metres
from sceneproof.builder.verbs.placing.ground import clear_of, nearest_first, size_text, taken_along
from sceneproof.builder.verbs.placing.loads import Load
from sceneproof.collision.sweeping import UP
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_gaps, box_of
from sceneproof.geometry.tolerances import CONTACT_DEPTH, RESTING_GAP, START_CLEARANCE

_TRIES = 8
_GIVE = 0.03
"""How far from a level's height a cushion or a dish may hold something."""


class TargetSurfaces:
    """The surfaces of one target, or only the shelf that was asked for."""

    def __init__(self, context: PlacementContext, name: str, shelf: int | None = None) -> None:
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

    def free(self, load: Load, near: Floats | None = None, packed: bool = False) -> Landing | None:
        """On a surface itself: near its middle, near a place, or `packed` from one corner."""
        whole, foot = load.outline(self.yaw), load.outline(self.yaw, min(0.02, load.height / 4))
        shapes = tuple((it.shape, it.rotation, it.scale) for it in load.members.values())
        inner = foot.mean(axis=0) + (foot - foot.mean(axis=0)) * 0.6
        for level in self.levels if near is None and not self.surfaces.hollow else self.levels[:1]:
            if (search := (level, shapes, packed)) in self._filled:
                continue
            for base in (whole, foot, inner):
                for shift in self._shifts(load, level, base, near, packed, base is inner):
                    if found := self._on(level, load.moved(shift)):
                        return found
            self._filled.add(search)
        return None

    def at(self, load: Load, place: Floats) -> Landing | None:
        """With its middle over the place, on whichever surface is there."""
        load = load.moved(np.append(place - load.middle, 0))
        for level in self.levels[:1]:
            if found := self._on(level, load):
                return found
        found = self._dropped(load)
        return found if found and found.on == self.name else None

    def heaped(self, load: Load) -> Landing | None:
        """As low as it will go in a hollow, on what is there already if need be."""
        if not self.levels or self.levels[0] is not self.surfaces.hollow:
            return None
        middle = self.surfaces.middle(self.levels[0])
        spare = np.maximum(self.solid.size[:2] - np.ptp(load.box[:, :2], axis=0), 0) / 2
        turns = np.arange(24)
        spiral = np.sqrt(turns / 24)[:, None] * np.c_[np.cos(turns * 2.4), np.sin(turns * 2.4)]
        shifts = middle + 0.9 * spare * spiral - load.middle
        found = filter(None, (self._dropped(load.moved(np.append(each, 0))) for each in shifts))
        inside = [each for each in found if each.load.bottom < self.solid.top - CONTACT_DEPTH]
        return min(inside, key=lambda each: round(each.load.bottom, 3), default=None)

    def full(self, load: Load, what: str | None = None) -> ActionError:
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
        ]
        there = [name for name in there if name not in self.context.editor.fixed]
        return ActionError(
            f"{self.name} has no room for {what or load.name}, which needs "
            f"{size_text(load, self.yaw)}. It offers {'; '.join(facts) or 'no level surface'}"
            f"{f', and holds {wording.listing(there)}' if there else ''}. Choose another target or "
            "shelf, move something off it, or Scale."
        )

    def _shifts(
        self,
        load: Load,
        level: SupportSurface,
        base: Floats,
        near: Floats | None,
        packed: bool,
        last: bool,
    ) -> Iterator[Floats]:
        """Moves in plan that put the base on the level, the most likely first."""
        axes = self.surfaces.axes[:2, :2]
        roomy = self.surfaces.roomy(level, base[1] - base[0], load.height - CONTACT_DEPTH)
        if not roomy.any():
            return
        places = self.surfaces.places(roomy) @ axes.T
        aim = self.surfaces.middle(level) @ axes.T if near is None else near @ axes.T
        if (np.abs(places - aim) <= self.surfaces.cell * 0.51).all(axis=1).any():
            places = np.vstack([aim, places])
        if packed:
            places = places[np.lexsort(np.round(places * (1, -1), 6).T)]
        else:
            places = nearest_first(places, aim)
        places = places - base.mean(axis=0)
        outline = load.outline(self.yaw)
        floor = float(np.nanmax(level.heights))
        reach = box_of(self.solid.points @ self.surfaces.axes.T)[:, :2]
        taken = taken_along(self.context, self.yaw, floor, floor + load.height, self.name)
        # The box of a canopy or a frame around the whole surface tells no place from another.
        taken = [box for box in taken if not ((box[0] <= reach[0]) & (reach[1] <= box[1])).all()]
        elbow = 0.002 if packed or near is not None else min(0.08, np.ptp(outline, axis=0).max())
        likely = [places[clear_of(places, outline, taken, margin)] for margin in (elbow, 0.001)]
        if not packed and clear_of(places[:1], outline, taken, 0.001).all():
            yield np.append(places[0] @ axes, 0)
        # Boxes overstate round and leggy things, so a spread of the rest is tried as well.
        loose = places[clear_of(places, outline, taken, -0.25 * np.ptp(outline, axis=0).min())]
        spread = loose[:: max(1, len(loose) // _TRIES)] if last else ()
        for shift in (*likely[0][:2], *likely[1][:2], *spread):
            yield np.append(shift @ axes, 0)

    def _on(self, level: SupportSurface, load: Load) -> Landing | None:
        for height in dict.fromkeys((level.height, float(np.nanmax(level.heights)))):
            found = self.context.rest(load.moved(UP * (height + START_CLEARANCE - load.bottom)))
            if isinstance(found, Landing):
                held = found.on == self.name and found.load.bottom > level.height - _GIVE
                return found if held else None
            if found != self.name:
                break
        return None

    def _dropped(self, load: Load) -> Landing | None:
        """From just above the target and all that it holds there."""
        if not self._open:
            return None
        height = self.solid.top
        for solid in sorted(self.context.objects.values(), key=lambda solid: solid.bottom):
            beside = box_gaps(solid.box[:, :2], load.box[:, :2]) > 0
            if not beside and self.solid.bottom < solid.bottom < height + load.height:
                height = max(height, solid.top)
        found = self.context.rest(load.moved(UP * (height + START_CLEARANCE - load.bottom)))
        if isinstance(found, str) or found.load.bottom <= self.solid.bottom + START_CLEARANCE:
            return None
        return found


def stacked(
    context: PlacementContext, load: Load, under: str, alike: bool = False
) -> Landing | None:
    """On the pile that begins with `under`, if its top has a surface that is broad enough.

    With `alike`, only on something flat of about its own size: a chair does not go on a table.
    """
    if under in context.walls:
        return None
    for name, solid in sorted(context.objects.items(), key=lambda each: each[1].bottom):
        below = context.solids[under]
        if below.bottom < solid.bottom <= below.top + RESTING_GAP and solid.covers(load.middle):
            under = name
    solid = context.solids[under]
    if (level := (tops := SupportSurfaces(solid)).main) is None:
        return None
    area, same = float(load.lead.size[:2].prod()), solid.entry.kind == load.lead.entry.kind
    broad = same or level.open_area * tops.cell.prod() >= 0.4 * area
    unlike = alike and (solid.size[:2].prod() > 4 * area or solid.top - level.height > _GIVE)
    if unlike or not broad or not solid.covers(load.middle, 0.2 * solid.size[:2].min()):
        return None
    found = context.rest(load.moved(UP * (solid.top + START_CLEARANCE - load.bottom)))
    if isinstance(found, str) or found.on != under:
        return None
    nests = same and tops.hollow is not None
    return found if nests or found.load.bottom < level.height + _GIVE else None
