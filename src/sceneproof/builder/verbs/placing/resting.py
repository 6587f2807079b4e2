"""Verbs that stand things on a target or on the floor, freely or in a pattern."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from sceneproof.basics import wording
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import Solid, heading
from sceneproof.builder.observe.inputs import FLOOR
from sceneproof.builder.verbs.base import Number, synonyms
from sceneproof.builder.verbs.placing.base import (
    CENTRE,
    Direction,
    LookAt,
    PlacingVerb,
    PlanPoint,
    keyword,
    look_at_of,
    named_in,
    split_target,
    yaw_to,
)
from sceneproof.builder.verbs.placing.context import (
    LEVEL_DROP,
    Landing,
    PlacementContext,
    metres,
    xy_text,
)
from sceneproof.builder.verbs.placing.groups import (
    ObjectGroup,
    in_grid,
    in_pyramid,
    in_stack,
    joined,
    pyramid_rows,
)
from sceneproof.builder.verbs.placing.landing import LandingFinder, SurfaceFinder, finder_for
from sceneproof.checks.parameters import lowered
from sceneproof.collision.sweeping import UP, collides
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import START_CLEARANCE

Shelf = Annotated[int, Field(ge=1, le=99)]
_LAYOUTS = {"line": "row", "circle": "ring", "pile": "stack", "tower": "stack"}
_TURNS = {"in": 180, "inward": 180, "inwards": 180, "target": 180, "center": 180, "centre": 180}
_TURNS |= {"out": 0, "outward": 0, "outwards": 0, "away": 0}
_RADIUS_STEPS = 12


class PutOn(PlacingVerb):
    """Rests it on the target's real surface, inside a container, or on the floor. A rug goes under
    what stands there. Here and in the verbs below, an unplaced target is first stood on the floor
    near the centre.
    """

    examples = (
        {"name": "cup*", "target": "table"},
        {"name": "sofa", "target": "floor", "offset": [0, 1.2], "facing": "south"},
        {"name": "book", "target": "bookcase", "shelf": 2},
    )

    target: str
    """An object, or "floor"."""
    offset: PlanPoint | None = None
    """[x, y] from the target's centre, along the world's axes; on the floor, the position itself.
    If that is taken, it stacks or moves aside. Default: a free spot."""
    shelf: Shelf | None = None
    """Which of the target's surfaces; 1 is the lowest. Default: the largest uncovered one."""
    facing: Direction | None = None
    """As Face's target. Default: as it is; a new object faces as the target does."""

    @property
    def targets(self) -> Sequence[str]:
        return [self.target, *named_in(self.facing)]

    def place(self, context: PlacementContext, names: list[str]) -> None:
        names, target = split_target(context, names, self.target)
        look_at = None if self.facing is None else look_at_of(context, self.facing)
        groups = context.pick_all(names, target, whole=target != FLOOR)
        finder = finder_for(context, target, self.offset, self.shelf)
        moved, solids, notes = context.moved, context.solids, [*context.work.notes]
        # Filling from the middle looks best, but filling from a corner holds more.
        for packed in (False, True):
            context.moved, context.solids, context.work.notes[:] = dict(moved), dict(solids), notes
            landings = []
            for group in groups:
                if (found := _land(finder, group, look_at, packed)) is None:
                    break
                context.put(found.group)
                landings.append(found)
            else:
                return _note_landings(context, landings)
        raise finder.no_room(group, group.name)


def _land(
    finder: LandingFinder, group: ObjectGroup, look_at: LookAt | None, packed: bool
) -> Landing | None:
    yaw = None
    if look_at is not None:
        yaw = yaw_to(look_at, finder.place)
    elif finder.solid and not group.root.entry.placed:
        yaw = finder.solid.yaw
    group = group if yaw is None else group.facing(yaw)
    found = finder.find(group, look_at is None, packed)
    if found and look_at is not None and not isinstance(look_at, float):
        # Only now is it known from where it looks.
        yaw = yaw_to(look_at, found.group.root.center)
        turned = finder.context.rest(found.group.facing(yaw)) if yaw is not None else found
        if isinstance(turned, Landing) and turned.on == found.on:
            return turned
    return found


def _note_landings(context: PlacementContext, landings: list[Landing]) -> None:
    """One line for all that landed on the same thing."""
    for on in dict.fromkeys(each.on for each in landings):
        groups = [each.group for each in landings if each.on == on]
        names = wording.listing([group.name for group in groups])
        where = f" at {xy_text(groups[0].root.center)}" if len(groups) == 1 else ""
        ends = (metres(end(group.bottom for group in groups)) for end in (min, max))
        height = "" if on == FLOOR else f", {' to '.join(dict.fromkeys(ends))} up"
        context.note(f"{names} {'rests' if len(groups) == 1 else 'rest'} on {on}{where}{height}.")


class Arrange(PlacingVerb):
    """Sets several objects out in a pattern, in the order named. 15 make a pyramid of 5-4-3-2-1."""

    examples = (
        {"name": "chair*", "layout": "ring", "target": "table"},
        {"name": "can*", "layout": "pyramid", "target": "counter"},
        {"name": "desk*", "layout": "grid", "columns": 3, "gap": 0.8, "facing": "north"},
    )

    layout: Annotated[Literal["row", "grid", "ring", "stack", "pyramid"], synonyms(_LAYOUTS)]
    target: str = FLOOR
    """What they stand on. A ring stands around it instead, unless on_top."""
    offset: PlanPoint | None = None
    """The pattern's middle, as in PutOn."""
    gap: Number | None = None
    """Between neighbours; in a ring, from the target's edge (below 0 tucks them under)."""
    facing: Direction | None = None
    """As Face's target. For a ring also "in" (its default) or "out"."""
    columns: Annotated[int, Field(ge=1, le=1000)] | None = None
    """Of a grid."""
    axis: Annotated[Literal["x", "y"], BeforeValidator(lowered)] | None = None
    """Along which rows run. Default: shoulder to shoulder."""
    radius: Annotated[Number, Field(gt=0)] | None = None
    """Of a ring, to their centres. Default: worked out."""
    on_top: bool = False
    """A ring stands on the target, like plates on a table. Facing "out" they face the diners."""
    shelf: Shelf | None = None
    """As in PutOn."""

    @property
    def targets(self) -> Sequence[str]:
        return [self.target, *named_in(self.facing, *_TURNS)]

    def place(self, context: PlacementContext, names: list[str]) -> None:
        names, target = split_target(context, names, self.target)
        if target in context.walls:
            raise ActionError(
                f"nothing can be arranged on {target}. Beside lines several objects up along a "
                "wall, and Mount hangs them in a row."
            )
        (self._ring if self.layout == "ring" else self._block)(context, names, target)

    def _ring(self, context: PlacementContext, names: list[str], target: str) -> None:
        turn = 180 if self.facing in (None, self.target) else _TURNS.get(keyword(str(self.facing)))
        look_at = look_at_of(context, self.facing) if turn is None and self.facing else 0.0
        solid = context.solids.get(target)
        middle = (solid.center[:2] if solid else np.zeros(2)) + (self.offset or 0)
        bearings = [(solid.yaw if solid else 0) + 360 * n / len(names) for n in range(len(names))]
        groups = [
            group.facing(bearing + turn if turn is not None else yaw_to(look_at, middle) or 0)
            for group, bearing in zip(context.pick_all(names, target), bearings, strict=True)
        ]
        ways = [heading(bearing) for bearing in bearings]
        size = max(float(group.root.size[:2].min()) for group in groups)
        gap = min(0.05, size / 5) if self.gap is None else self.gap
        is_on_top = solid and (self.on_top or self.shelf)
        support = SurfaceFinder(context, target, None, self.shelf) if is_on_top else None
        if support and support.levels:
            level = support.levels[0]
            ring = _Ring(context, groups, ways, middle, float(np.nanmax(level.heights)))
            radius = max(float(support.surfaces.extent(level).min() - ring.depth) / 2 - gap, 0)
        else:
            height = solid.bottom if solid and not solid.entry.holder else 0
            ring = _Ring(context, groups, ways, middle, height)
            radius = ring.around(solid, gap) if solid else ring.tightest(max(gap, 0))
        radius = ring.put(self.radius or radius, exact=self.radius is not None)
        context.note(
            f"{len(names)} in a ring of radius {metres(radius)} "
            f"{'on' if support else 'around'} {target if solid else xy_text(middle)}"
            f"{'' if turn is None else ', facing in' if turn else ', facing out'}."
        )

    def _block(self, context: PlacementContext, names: list[str], target: str) -> None:
        if keyword(str(self.facing)) in _TURNS.keys() - set(CENTRE):
            raise ActionError(f'only a ring can face "{self.facing}". Name a direction.')
        look_at = None if self.facing is None else look_at_of(context, self.facing)
        groups = context.pick_all(names, target)
        finder = finder_for(context, target, self.offset, self.shelf)
        yaw = finder.solid.yaw if finder.solid else groups[0].root.yaw
        if look_at is not None:
            yaw = yaw_to(look_at, finder.place) or 0
        groups = self._set_out([group.facing(yaw) for group in groups], yaw)
        _require_apart(groups, self.layout)
        whole = joined(groups)
        # Pieces of a pattern cannot overhang or heap up as a single object may.
        found = finder.find(whole, turns=look_at is None and self.axis is None)
        what = f"a {self.layout} of {len(names)}"
        if found is None or not _put_each(context, groups, found):
            raise finder.no_room(whole, what)
        rows = "-".join(map(str, pyramid_rows(len(names))))
        context.note(
            f"{what.capitalize()}{f' ({rows})' if self.layout == 'pyramid' else ''} stands on "
            f"{found.on} at {xy_text(found.group.middle)} and takes {found.group.size_text()}."
        )

    def _set_out(self, groups: list[ObjectGroup], yaw: float) -> list[ObjectGroup]:
        run = np.eye(3)["xy".index(self.axis)] if self.axis else np.cross(UP, heading(yaw))
        width = min(group.root.width(run) for group in groups)
        if self.layout == "stack":
            return in_stack(groups)
        if self.layout == "pyramid":
            if self.gap is not None and self.gap > width / 2:
                raise ActionError(
                    f"with a gap of {metres(self.gap)}, things {metres(width)} wide cannot rest on "
                    f"two below. Leave gap out, or send up to {metres(width / 2)}."
                )
            return in_pyramid(groups, run, width / 50 if self.gap is None else self.gap)
        columns = len(groups)
        if self.layout == "grid":
            columns = min(self.columns or math.ceil(math.sqrt(columns)), columns)
        gap = min(width / 6, 0.2) if self.gap is None else self.gap
        return in_grid(groups, run, columns, gap)


def _put_each(context: PlacementContext, groups: list[ObjectGroup], whole: Landing) -> bool:
    """One by one from the bottom, each coming to rest on what is really under it."""
    for each in groups:
        group = ObjectGroup({name: whole.group.members[name] for name in each.members})
        if group.bottom > START_CLEARANCE:
            group = group.above(group.bottom)
        if (found := context.rest_steady(group, LEVEL_DROP)) is None:
            return False
        context.put(found.group)
    return True


def _require_apart(groups: list[ObjectGroup], layout: str) -> None:
    for number, group in enumerate(groups[1:], 1):
        before = joined(groups[:number]).members
        for (name, solid), other in itertools.product(group.members.items(), before):
            if collides(solid, before[other]):
                pair = wording.listing([other, name])
                raise ActionError(f"in that {layout}, {pair} overlap. Send a larger gap.")


@dataclass(frozen=True)
class _Ring:
    """Works out the radius of a ring."""

    context: PlacementContext
    groups: Sequence[ObjectGroup]
    """Each turned as it will stand."""
    ways: Sequence[Floats]
    """From the middle towards each."""
    middle: Floats
    height: float

    @property
    def depth(self) -> float:
        return max(it.root.width(way) for it, way in zip(self.groups, self.ways, strict=True))

    def tightest(self, gap: float) -> float:
        """The radius at which neighbours' inner corners are that far apart."""
        if len(self.groups) < 2:
            return 0.0
        across = zip(self.groups, np.cross(UP, self.ways), strict=True)
        width = max(group.root.width(way) for group, way in across) + gap
        return width / 2 / math.tan(math.pi / len(self.groups)) + self.depth / 2 + gap / 2

    def around(self, target: Solid, gap: float) -> float:
        reach = max(target.span(way)[1] - float(self.middle @ way[:2]) for way in self.ways)
        return max(reach + gap + self.depth / 2, self.tightest(0.02))

    def put(self, radius: float, exact: bool) -> float:
        """At that radius or, unless it is to be exact, the nearest that works."""
        if isinstance(found := self._try(radius), str):
            steps = np.arange(1, _RADIUS_STEPS + 1) * self.depth / _RADIUS_STEPS
            shifts = np.append(np.column_stack((steps, -steps)), self.depth + steps * 6)
            others = (radius + shifts).round(3).tolist()
            other = next((r for r in others if r > 0 and isinstance(self._try(r), list)), None)
            if other and not exact:
                return self.put(other, exact=True)
            fix = "No radius near that fits. Make room, move the ring, or use fewer objects."
            if other:
                fix = f"A radius of {metres(other)} fits; or leave it out."
            raise ActionError(
                f"in a ring of radius {metres(radius)} about {xy_text(self.middle)}, {found}. {fix}"
            )
        for group in found:
            self.context.put(group)
        return radius

    def _try(self, radius: float) -> list[ObjectGroup] | str:
        start = self.height + START_CLEARANCE if self.height > START_CLEARANCE else 0
        places = self.middle + np.array(self.ways)[:, :2] * radius
        groups = (it.standing(place, start) for it, place in zip(self.groups, places, strict=True))
        return self.context.try_all(groups, self._rest)

    def _rest(self, group: ObjectGroup) -> ObjectGroup | str:
        if isinstance(found := self.context.rest(group), str):
            return self.context.runs_into(found)
        if found.group.bottom < self.height - LEVEL_DROP or not self.context.steady(found):
            return "falls off the edge"
        return found.group
