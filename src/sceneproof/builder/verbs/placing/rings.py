"""A ring around a target or a point, or on a target, with its radius worked out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import Solid, heading
from sceneproof.builder.verbs.placing import layouts
from sceneproof.builder.verbs.placing.context import PlacementContext, metres, xy_text
from sceneproof.builder.verbs.placing.loads import Load
from sceneproof.builder.verbs.placing.sides import runs_into
from sceneproof.collision.sweeping import UP
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import START_CLEARANCE

_STEPS = 12


@dataclass(frozen=True)
class RingLayout:
    context: PlacementContext
    loads: Sequence[Load]
    """Each turned as it will stand."""
    bearings: Sequence[float]
    middle: Floats
    height: float

    def tightest(self, gap: float) -> float:
        """The radius at which neighbours' inner corners are that far apart."""
        if len(self.loads) < 2:
            return 0.0
        width = max(load.lead.width(np.cross(UP, way)) for load, way in self._ways) + gap
        return width / 2 / math.tan(math.pi / len(self.loads)) + self._depth / 2 + gap / 2

    def around(self, target: Solid, gap: float) -> float:
        middle = np.append(self.middle, 0)
        reach = max(target.span(way)[1] - float(middle @ way) for _, way in self._ways)
        return max(reach + gap + self._depth / 2, self.tightest(0.02))

    def within(self, extent: Floats, gap: float) -> float:
        return max(float(extent.min() - self._depth) / 2 - gap, 0.0)

    def put(self, radius: float, exact: bool) -> float:
        """At that radius or, unless it is to be exact, the nearest that works."""
        if (trouble := self._tried(radius, keep=True)) is None:
            return radius
        steps = np.arange(1, _STEPS + 1) * self._depth / _STEPS
        shifts = np.append(np.column_stack((steps, -steps)), self._depth + steps * 6)
        for other in (radius + shifts).round(3).tolist():
            if other > 0 and self._tried(other, keep=not exact) is None:
                if not exact:
                    return float(other)
                fix = f"A radius of {metres(other)} fits; or leave it out."
                break
        else:
            fix = "No radius near that fits. Make room, move the ring, or use fewer objects."
        raise ActionError(
            f"in a ring of radius {metres(radius)} about {xy_text(self.middle)}, {trouble}. {fix}"
        )

    @property
    def _ways(self) -> list[tuple[Load, Floats]]:
        return list(zip(self.loads, map(heading, self.bearings), strict=True))

    @property
    def _depth(self) -> float:
        return max(load.lead.width(way) for load, way in self._ways)

    def _tried(self, radius: float, keep: bool) -> str | None:
        context, before, done, trouble = self.context, self.context.solids, [], None
        context.solids = dict(before)
        start = self.height + START_CLEARANCE if self.height > START_CLEARANCE else 0
        for load in layouts.ring(self.loads, radius, self.bearings, self.middle, start):
            if isinstance(found := context.rest(load), str):
                trouble = f"{load.name} {runs_into(context, found)}"
            elif found.load.bottom < self.height - 0.05 or not context.steady(found):
                trouble = f"{load.name} falls off the edge"
            else:
                done.append(found.load)
                context.solids |= found.load.members
                continue
            break
        context.solids = before
        for load in done if keep and trouble is None else ():
            context.put(load)
        return trouble
