"""What the placing verbs share: their base class, and directions as a batch gives them."""

import re
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import heading, yaw_of
from sceneproof.builder.observe.inputs import CEILING, FLOOR, INWARDS
from sceneproof.builder.verbs.base import Move, Number, Workspace
from sceneproof.builder.verbs.placing.context import PlacementContext
from sceneproof.builder.verbs.placing.floor import bring_in
from sceneproof.collision.sweeping import DOWN, UP
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import ROUNDOFF, SLACK

COMPASS = {
    "south": 0, "southeast": 45, "east": 90, "northeast": 135,
    "north": 180, "northwest": -135, "west": -90, "southwest": -45,
    "-y": 0, "+x": 90, "x": 90, "+y": 180, "y": 180, "-x": -90,
}  # fmt: skip
"""The yaw of something that faces that way."""
SIDES = {"front": 0, "right": 90, "back": 180, "left": -90}
CENTRE = "center", "centre"
_YAWS = COMPASS | SIDES | {"forward": 0, "backward": 180}
_UPRIGHT = {"up": UP, "+z": UP, "z": UP, "down": DOWN, "-z": DOWN}


def _in_plan(value: Any) -> Any:
    return value[:2] if isinstance(value, list | tuple) and len(value) == 3 else value


PlanPoint = Annotated[tuple[Number, Number], BeforeValidator(_in_plan)]
"""[x, y]. A height after them is ignored."""
Direction = str | Annotated[list[Number], Field(min_length=2, max_length=3)]
"""A compass word, the name of an object or a wall, or numbers."""
LookAt = Floats | float
"""A place in plan to look at, or a yaw."""


class PlacingVerb(Move):
    computed = True

    def place(self, context: PlacementContext, names: list[str]) -> None:
        """`names` are those of its subjects."""
        raise NotImplementedError

    def run(self, work: Workspace) -> None:
        context = PlacementContext(work)
        self.place(context, work.named(self.name))
        context.settle_unsupported()
        context.author()


def split_target(context: PlacementContext, names: list[str], text: str) -> tuple[list[str], str]:
    """The subjects and the target. `book*` leaves out a target named bookcase."""
    target = context.work.target(text)
    if not (subjects := [name for name in names if name != target]):
        raise ActionError(f"{target} cannot be its own target. Name another.")
    return subjects, bring_in(context, target)


def keyword(text: str) -> str:
    """In lower case and run together: `North-East` gives `northeast`."""
    return re.sub(r"(?<=\w)[ _-]", "", text.strip().lower())


def named_in(given: Direction | None, *own: str) -> list[str]:
    """The object or wall that it names, if any. `own` are a verb's further keywords."""
    is_name = isinstance(given, str) and keyword(given) not in (*_YAWS, *_UPRIGHT, *CENTRE, *own)
    return [str(given)] if is_name else []


def look_at_of(context: PlacementContext, given: Direction) -> LookAt:
    if not isinstance(given, str):
        return np.array(given[:2], dtype=float)
    word = keyword(given)
    if given not in context.editor.objects:
        if word in _YAWS:
            return float(_YAWS[word])
        if word in CENTRE:
            return np.zeros(2)
    if word in _UPRIGHT or (name := bring_in(context, given)) in (FLOOR, CEILING):
        raise ActionError(
            f"things turn about Z to face something, so nothing can face {given}. Name an object, "
            "a wall or a compass direction, or send Rotate to tilt it."
        )
    if name in context.walls:
        return yaw_of(-np.array(INWARDS[name]))
    return context.solids[name].center[:2]


def yaw_to(look_at: LookAt, origin: Floats) -> float | None:
    """None if it is to look at the very place where it is."""
    if isinstance(look_at, float):
        return look_at
    way = look_at - origin[:2]
    return yaw_of(way) if np.linalg.norm(way) > SLACK else None


def vector_of(context: PlacementContext, given: Direction) -> Floats | None:
    """The unit vector that numbers or a word give; None for a name."""
    if not isinstance(given, str):
        vector = np.array([*given, 0][:3], dtype=float)
        if (length := float(np.linalg.norm(vector))) < ROUNDOFF:
            raise ActionError('the direction has no length. Send one like [1, 0] or "east".')
        return np.asarray(vector / length)
    if given in context.editor.objects:
        return None
    word = keyword(given)
    return heading(_YAWS[word]) if word in _YAWS else _UPRIGHT.get(word)


def compass(yaw: float) -> str:
    """`north-east`, to the nearest of eight."""
    name = list(COMPASS)[round(yaw / 45) % 8]
    return re.sub(r"(?<=th)(?=[ew])", "-", name)
