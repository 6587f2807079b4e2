"""Objects that move as one: an object with all that it carries, or a pattern of such groups."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.edit.solids import Solid, turning
from sceneproof.builder.edit.state import Mounting
from sceneproof.collision.sweeping import DOWN, UP, SweepHit, bears
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of
from sceneproof.geometry.tolerances import CONTACT_DEPTH, START_CLEARANCE


@dataclass(frozen=True, eq=False)
class ObjectGroup:
    members: dict[str, Solid]
    """The first carries the rest, unless they are a pattern."""
    pattern: bool = False

    @property
    def middle(self) -> Floats:
        """In plan: the centre of its root, or of the whole if it is a pattern."""
        middle: Floats = self.box.mean(axis=0) if self.pattern else self.root.center
        return middle[:2]

    @property
    def name(self) -> str:
        return next(iter(self.members))

    @property
    def root(self) -> Solid:
        return self.members[self.name]

    @cached_property
    def points(self) -> Floats:
        return np.vstack([solid.points for solid in self.members.values()])

    @cached_property
    def box(self) -> Floats:
        return box_of(np.vstack([solid.box for solid in self.members.values()]))

    @property
    def bottom(self) -> float:
        return float(self.box[0, 2])

    @property
    def height(self) -> float:
        return float(self.box[1, 2] - self.box[0, 2])

    def size_text(self, yaw: float = 0) -> str:
        return wording.size(np.round([*np.ptp(self.outline(yaw), axis=0), self.height], 3))

    def moved(self, shift: Floats) -> ObjectGroup:
        return ObjectGroup(
            {name: it.moved(shift) for name, it in self.members.items()}, self.pattern
        )

    def following(self, root: Solid) -> ObjectGroup:
        """With its root in that pose, and the rest following."""
        _, *others = self.members
        members = {name: self.members[name].following(self.root, root) for name in others}
        return ObjectGroup({self.name: root} | members, self.pattern)

    def facing(self, yaw: float) -> ObjectGroup:
        return self.following(self.root.facing(yaw))

    def mounted(self, mount: Mounting | None) -> ObjectGroup:
        return ObjectGroup(self.members | {self.name: self.root.mounted(mount)})

    def above(self, height: float) -> ObjectGroup:
        """Raised or lowered to just clear of that height, ready to be dropped."""
        return self.moved(UP * (height + START_CLEARANCE - self.bottom))

    def standing(self, place: Iterable[float], height: float) -> ObjectGroup:
        """With its middle over a place in plan, and its lowest point at that height."""
        x, y, *_ = np.subtract(list(place)[:2], self.middle)
        return self.moved(np.array([x, y, height - self.bottom]))

    def outline(self, yaw: float, below: float = np.inf) -> Floats:
        """(2, 2): its box in plan along axes so turned, of the points up to that height."""
        points = self.points[self.points[:, 2] <= self.bottom + below]
        return box_of(points @ turning((0, 0, yaw)).T)[:, :2]

    def travel(self, direction: Floats, others: Mapping[str, Solid]) -> SweepHit | None:
        stops = (solid.travel(direction, others) for solid in self.members.values())
        return min(filter(None, stops), key=lambda stop: stop.distance, default=None)

    def dropped_on(self, others: Mapping[str, Solid]) -> ObjectGroup:
        """Let fall from just above the highest of them."""
        group = self.above(max(each.top for each in others.values()))
        stop = group.travel(DOWN, others)
        return group.moved(DOWN * stop.distance) if stop else group


def carried(
    name: str, solid: Solid, others: Mapping[str, Solid]
) -> tuple[dict[str, Solid], list[str]]:
    """What it alone holds up, at any remove; and what rests on something else as well."""
    held: dict[str, set[str]] = {name: set()}
    queue = [(name, solid)]
    for lower_name, lower in queue:
        for upper_name, upper in others.items():
            if upper_name not in (name, lower_name) and _holds(lower_name, lower, upper):
                if upper_name not in held:
                    queue.append((upper_name, upper))
                held.setdefault(upper_name, set()).add(lower_name)
    riders = dict(queue[1:])
    rest = [other for each, other in others.items() if each not in held]
    shared = [
        each
        for each, rider in riders.items()
        if rider.entry.holder is None
        and (rider.bottom <= CONTACT_DEPTH or any(bears(other, rider) for other in rest))
    ]
    for each in shared:
        shared += [upper for upper in riders if each in held[upper] and upper not in shared]
    riders = {each: rider for each, rider in riders.items() if each not in shared}
    # Something may stand on it by what is mounted there, as a cart does by its wheels.
    shared += [
        holder
        for other in rest
        if (holder := other.entry.holder)
        and holder in others
        and any(bears(it, other) for it in (solid, *riders.values()))
    ]
    return riders, shared


def _holds(name: str, lower: Solid, upper: Solid) -> bool:
    return bears(lower, upper) if upper.entry.holder is None else upper.entry.holder == name


def in_grid(
    groups: Sequence[ObjectGroup], run: Floats, columns: int, gap: float
) -> list[ObjectGroup]:
    """Rows go along `run`, the first in front. One row packs unlike things by their own widths."""
    back = np.cross(UP, run)
    widths = np.array([group.root.width(run) for group in groups])
    if columns < len(groups):
        widths[:] = widths.max()
    across = np.cumsum(widths[:columns] + gap) - widths[:columns] / 2
    depth = max(group.root.width(back) for group in groups) + gap
    return [
        _at(group, run, across[number % columns], depth * (number // columns))
        for number, group in enumerate(groups)
    ]


def in_stack(groups: Sequence[ObjectGroup]) -> list[ObjectGroup]:
    done = [groups[0].standing((0, 0), 0)]
    for group in groups[1:]:
        done.append(group.standing((0, 0), 0).dropped_on(joined(done[-2:]).members))
    return done


def pyramid_rows(count: int) -> list[int]:
    """How many are in each row, from the bottom."""
    width, rows = math.ceil((math.sqrt(8 * count + 1) - 1) / 2), []
    while count > 0:
        rows.append(min(width, count))
        count, width = count - width, width - 1
    return rows


def in_pyramid(groups: Sequence[ObjectGroup], run: Floats, gap: float) -> list[ObjectGroup]:
    """One deep. Each stands over the gap between two below."""
    pitch = max(group.root.width(run) for group in groups) + gap
    rows, waiting = pyramid_rows(len(groups)), iter(groups)
    done: list[ObjectGroup] = []
    below: list[ObjectGroup] = []
    for tier, count in enumerate(rows):
        first = (rows[0] - tier - count) // 2 + tier / 2
        row = [_at(next(waiting), run, (first + each) * pitch, 0) for each in range(count)]
        below = [group.dropped_on(joined(below).members) for group in row] if tier else row
        done += below
    return done


def joined(groups: Sequence[ObjectGroup]) -> ObjectGroup:
    return ObjectGroup(
        {name: solid for group in groups for name, solid in group.members.items()}, True
    )


def _at(group: ObjectGroup, run: Floats, across: float, behind: float) -> ObjectGroup:
    back = np.cross(UP, run)
    shift = run * (across - group.root.middle(run)) + back * (behind - group.root.middle(back))
    return group.moved(shift + DOWN * group.bottom)
