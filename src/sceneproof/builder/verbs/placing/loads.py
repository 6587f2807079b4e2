"""Objects that move as one: an object and all that it carries."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneproof.builder.edit.solids import Solid, turning
from sceneproof.collision.sweeping import SweepHit, bears
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of
from sceneproof.geometry.tolerances import CONTACT_DEPTH


@dataclass(frozen=True, eq=False)
class Load:
    members: dict[str, Solid]
    """The first carries the rest, unless they are a pattern."""
    pattern: bool = False

    @property
    def middle(self) -> Floats:
        """In plan: where it is said to be."""
        middle: Floats = self.box.mean(axis=0) if self.pattern else self.lead.center
        return middle[:2]

    @property
    def name(self) -> str:
        return next(iter(self.members))

    @property
    def lead(self) -> Solid:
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

    def moved(self, shift: Floats) -> Load:
        return Load({name: it.moved(shift) for name, it in self.members.items()}, self.pattern)

    def led(self, lead: Solid) -> Load:
        """With its lead in that pose, and the rest following."""
        members = {
            name: solid.following(self.lead, lead) for name, solid in [*self.members.items()][1:]
        }
        return Load({self.name: lead} | members, self.pattern)

    def facing(self, yaw: float) -> Load:
        return self.led(self.lead.facing(yaw))

    def spun(self, degrees: float) -> Load:
        return self.led(self.lead.facing(self.lead.yaw + degrees))

    def standing(self, place: Iterable[float], height: float) -> Load:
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
