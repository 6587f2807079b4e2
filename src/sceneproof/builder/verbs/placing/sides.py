"""One side of an object, or a wall's face, and lining things up along it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Annotated, Literal

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import heading, yaw_of
from sceneproof.builder.observe.inputs import CASING_WIDTH, CEILING, FLOOR, INWARDS, SKIRTING_DEPTH
from sceneproof.builder.verbs.base import synonyms
from sceneproof.builder.verbs.placing.base import COMPASS, SIDES, compass, keyword
from sceneproof.builder.verbs.placing.context import PlacementContext, metres
from sceneproof.builder.verbs.placing.groups import ObjectGroup
from sceneproof.collision.sweeping import UP
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import SLACK

_SYNONYMS = {
    "behind": "back", "rear": "back", "infront": "front", "below": "under", "beneath": "under",
    "bottom": "under", "underneath": "under", "+x": "east", "-x": "west", "+y": "north",
    "-y": "south",
}  # fmt: skip
read_side = synonyms(_SYNONYMS, keyword)
Upright = Literal["left", "right", "front", "back", "north", "south", "east", "west"]
SideName = Annotated[Upright, read_side]
_SideAttempt = Callable[[ObjectGroup], ObjectGroup | str]
"""Takes a group from just clear of the side to its last pose, or says what prevents that."""


class TargetSide:
    def __init__(self, context: PlacementContext, target: str, side: str) -> None:
        if target in (FLOOR, CEILING) and target not in context.editor.objects:
            raise ActionError(
                f"the {target} has no sides. Name an object or a wall, or send "
                f"{'PutOn' if target == FLOOR else 'Mount'}."
            )
        self.context, self.name, self.solid = context, target, context.solids[target]
        self.room = context.room if target in context.walls else None
        if self.room:
            self.yaw = yaw_of(np.array(INWARDS[target]))
        else:
            own = side in SIDES
            self.yaw = self.solid.yaw + SIDES[side] if own else COMPASS[side]
        self.out = heading(self.yaw)
        run = np.cross(UP, self.out)
        self.run: Floats = run * np.sign(run[np.abs(run).round(6).argmax()])
        """Along it, towards +X or +Y."""
        self.middle = 0.0 if self.room else self.solid.middle(self.run)
        self.length = self.solid.width(self.run)
        if self.room:
            self.length = float(self.run @ self.room.size) - 2 * SKIRTING_DEPTH
        self.footing = 0.0 if self.solid.entry.holder else self.solid.bottom
        """The height of what the target stands on; of the floor, if it hangs."""
        self.label = target if self.room else f"the {compass(self.yaw)} side of {target}"

    def approach(self, group: ObjectGroup, most: float = np.inf) -> ObjectGroup | None:
        """Moved in until it touches, or by `most`. None if it would pass by."""
        stop = group.travel(-self.out, {self.name: self.solid})
        distance = min(stop.distance if stop else np.inf, most)
        return group.moved(-self.out * distance) if np.isfinite(distance) else None

    def line_up(
        self,
        groups: Sequence[ObjectGroup],
        along: float | None,
        spacing: float,
        attempt: _SideAttempt,
    ) -> list[ObjectGroup]:
        """Puts them side by side about `along`, or about the free place nearest to the middle."""
        widths = np.array([group.root.width(self.run) for group in groups])
        total = float(widths.sum() + spacing * (len(groups) - 1))
        offsets = np.cumsum(widths + spacing) - spacing - widths / 2 - total / 2
        if self.room and total > self.length + SLACK:
            raise ActionError(
                f"{self.name} is {metres(self.length)} long, and that needs {metres(total)}. Use "
                "a longer wall or fewer objects, or Scale."
            )
        places = self._places(along, total)

        def rows() -> Iterator[list[ObjectGroup]]:
            return ([*map(self._just_clear, groups, place + offsets)] for place in places)

        if along is None and self.room:
            clear = (row for row in rows() if not any(map(self.covered, row)))
            if isinstance(done := self._put_first(clear, attempt), list):
                return done
            if len(groups) > 1:
                return [self.line_up([group], None, 0, attempt)[0] for group in groups]
        if isinstance(done := self._put_first(rows(), attempt), list):
            return done
        other = "wall" if self.room else "side"
        raise ActionError(f"{done}. Send another `along` or {other}, or make room first.")

    def covered(self, group: ObjectGroup) -> str | None:
        """The door or window that it is in front of."""
        low, high = group.root.span(self.run)
        for each in self.room.openings if self.room else ():
            reach = each.width / 2 + CASING_WIDTH
            is_beside = low > each.along + reach or high < each.along - reach
            is_above = group.root.bottom > each.top + CASING_WIDTH
            clear = is_beside or is_above or group.root.top < each.bottom
            if each.wall == self.name and not clear:
                return f"the {each.what}"
        return None

    def where(self, groups: Sequence[ObjectGroup]) -> str:
        places = [
            wording.number(round(each.root.middle(self.run) - self.middle, 2)) for each in groups
        ]
        covered = next(filter(None, map(self.covered, groups)), None)
        in_front = f", in front of {covered}" if covered else ""
        return f"{self.label}, along {wording.listing(places, 6)}{in_front}"

    def _places(self, along: float | None, total: float) -> list[float]:
        limit = (self.length - total) / 2 if self.room else self.length / 2
        if along is None:
            steps = np.linspace(0, limit, 17 if self.room else 7)[1:]
        else:
            if self.room and abs(along) > self.length / 2 + 0.1:
                raise ActionError(
                    f"along {wording.number(along)} is past the end of {self.name}. It counts from "
                    f"the wall's middle: send up to {metres(limit)} either way."
                )
            steps = np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45]) * min(total, 1)
        places = (along or 0) + np.append(0, np.column_stack((steps, -steps)))
        return list(dict.fromkeys((places.clip(-limit, limit) if self.room else places).tolist()))

    def _put_first(
        self, rows: Iterable[list[ObjectGroup]], attempt: _SideAttempt
    ) -> list[ObjectGroup] | str:
        """Puts down the first row that fits, or says what was wrong with the first one tried."""
        trouble = ""
        for row in rows:
            if isinstance(done := self.context.try_all(row, attempt), list):
                for group in done:
                    self.context.put(group, group.root.entry.mount)
                return done
            trouble = trouble or f"at {self.label}, {done}"
        return trouble

    def _just_clear(self, group: ObjectGroup, along: float) -> ObjectGroup:
        out = self.solid.span(self.out)[1] - group.root.span(self.out)[0]
        shift = self.out * out + self.run * (self.middle + along - group.root.middle(self.run))
        return group.moved(shift)
