"""One side of an object, or a wall's face, and lining things up along it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from sceneproof.basics import wording
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import heading, yaw_of
from sceneproof.builder.observe.inputs import CEILING, FLOOR, INWARDS
from sceneproof.builder.verbs.placing import aims
from sceneproof.builder.verbs.placing.context import PlacementContext, metres
from sceneproof.builder.verbs.placing.loads import Load
from sceneproof.builder.verbs.placing.walls import SKIRTING_DEPTH
from sceneproof.collision.sweeping import UP
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import SLACK

_SAME = {
    "behind": "back", "rear": "back", "infront": "front", "below": "under", "beneath": "under",
    "bottom": "under", "underneath": "under", "+x": "east", "-x": "west", "+y": "north",
    "-y": "south",
}  # fmt: skip


def side_word(value: Any) -> Any:
    return _SAME.get(aims.word(value), aims.word(value)) if isinstance(value, str) else value


Upright = Literal["left", "right", "front", "back", "north", "south", "east", "west"]
SideName = Annotated[Upright, BeforeValidator(side_word)]
_SideAttempt = Callable[[Load], Load | str]
"""Takes a load from just clear of the side to its last pose, or says what prevents that."""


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
            own = side in aims.SIDES
            self.yaw = self.solid.yaw + aims.SIDES[side] if own else aims.COMPASS[side]
        self.out = heading(self.yaw)
        run = np.cross(UP, self.out)
        self.run: Floats = run * np.sign(run[np.abs(run).round(6).argmax()])
        """Along it, towards +X or +Y."""
        self.middle = 0.0 if self.room else self.solid.middle(self.run)
        self.length = self.solid.width(self.run)
        if self.room:
            self.length = float(self.run @ self.room.size) - 2 * SKIRTING_DEPTH
        self.words = target if self.room else f"the {aims.compass(self.yaw)} side of {target}"

    def approach(self, load: Load, most: float = np.inf) -> Load | None:
        """Moved in until it touches, or by `most`. None if it would pass by."""
        stop = load.travel(-self.out, {self.name: self.solid})
        distance = min(stop.distance if stop else np.inf, most)
        return load.moved(-self.out * distance) if np.isfinite(distance) else None

    def line_up(
        self, loads: Sequence[Load], along: float | None, spacing: float, attempt: _SideAttempt
    ) -> list[Load]:
        """TargetSide by side about `along`, or about the free place nearest to the middle."""
        widths = np.array([load.lead.width(self.run) for load in loads])
        total = float(widths.sum() + spacing * (len(loads) - 1))
        offsets = np.cumsum(widths + spacing) - spacing - widths / 2 - total / 2
        if self.room and total > self.length + SLACK:
            raise ActionError(
                f"{self.name} is {metres(self.length)} long, and that needs {metres(total)}. Use "
                "a longer wall or fewer objects, or Scale."
            )
        places = self._places(along, total)
        if along is None and self.room:
            if isinstance(done := self._together(loads, offsets, places, attempt, True), list):
                return done
            if len(loads) > 1:
                return [self.line_up([load], None, 0, attempt)[0] for load in loads]
        if isinstance(done := self._together(loads, offsets, places, attempt, False), list):
            return done
        other = "wall" if self.room else "side"
        raise ActionError(f"{done}. Send another `along` or {other}, or make room first.")

    def covered(self, load: Load) -> str | None:
        """The door or window that it is in front of."""
        low, high = load.lead.span(self.run)
        for each in self.room.openings if self.room else ():
            beside = (
                low > each.along + each.width / 2 + 0.06
                or high < each.along - each.width / 2 - 0.06
            )
            clear = beside or load.lead.bottom > each.top + 0.06 or load.lead.top < each.bottom
            if each.wall == self.name and not clear:
                return f"the {each.what}"
        return None

    def where(self, loads: Sequence[Load]) -> str:
        places = [
            wording.number(round(each.lead.middle(self.run) - self.middle, 2)) for each in loads
        ]
        covered = next(filter(None, map(self.covered, loads)), None)
        return f"{self.words}, along {wording.listing(places, 6)}" + (
            f", in front of {covered}" if covered else ""
        )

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

    def _together(
        self,
        loads: Sequence[Load],
        offsets: Floats,
        places: list[float],
        attempt: _SideAttempt,
        choosy: bool,
    ) -> list[Load] | str:
        """Puts them down, or says why not. If `choosy`, doors and windows are kept clear."""
        trouble, before = "", self.context.solids
        for place in places:
            done: list[Load] = []
            self.context.solids = dict(before)
            for load, offset in zip(loads, offsets, strict=True):
                start = self._before(load, place + offset)
                if choosy and self.covered(start):
                    break
                if isinstance(found := attempt(start), str):
                    trouble = trouble or f"at {self.words}, {load.name} {found}"
                    break
                done.append(found)
                self.context.solids |= found.members
            else:
                self.context.solids = before
                for load in done:
                    self.context.put(load, load.lead.entry.mount)
                return done
        self.context.solids = before
        return trouble

    def _before(self, load: Load, along: float) -> Load:
        out = self.solid.span(self.out)[1] - load.lead.span(self.out)[0]
        shift = self.out * out + self.run * (self.middle + along - load.lead.middle(self.run))
        return load.moved(shift)


def unmounted(load: Load) -> Load:
    """No longer mounted."""
    return Load(load.members | {load.name: load.lead.mounted(None)})


def runs_into(context: PlacementContext, name: str) -> str:
    if name in context.walls:
        return f"runs into {name}"
    (x0, y0, _), (x1, y1, _) = (
        map(wording.number, row) for row in context.solids[name].box.round(2)
    )
    return f"runs into {name} (x {x0} to {x1}, y {y0} to {y1})"
