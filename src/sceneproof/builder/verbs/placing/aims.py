"""Directions as a batch gives them: a word, a thing, or numbers."""

from __future__ import annotations

import re
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import heading, yaw_of
from sceneproof.builder.observe.inputs import CEILING, FLOOR, INWARDS
from sceneproof.builder.verbs.base import Number
from sceneproof.builder.verbs.placing.context import PlacementContext
from sceneproof.builder.verbs.placing.ground import bring_in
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
_WORDS = COMPASS | SIDES | {"forward": 0, "backward": 180}
_UPRIGHT = {"up": UP, "+z": UP, "z": UP, "down": DOWN, "-z": DOWN}


def _in_plan(value: Any) -> Any:
    return value[:2] if isinstance(value, list | tuple) and len(value) == 3 else value


PlanPoint = Annotated[tuple[Number, Number], BeforeValidator(_in_plan)]
"""[x, y]. A height after them is ignored."""
Aim = str | Annotated[list[Number], Field(min_length=2, max_length=3)]


def word(text: str) -> str:
    return re.sub(r"(?<=\w)[ _-]", "", text.strip().lower())


def named_in(aim: Aim | None, *own: str) -> list[str]:
    """The object or wall that it names, if it is no direction."""
    if not isinstance(aim, str) or word(aim) in (*_WORDS, *_UPRIGHT, *own, "center", "centre"):
        return []
    return [aim]


def resolved(context: PlacementContext, aim: Aim) -> Floats | float:
    """A yaw, or a place in plan to look at."""
    if not isinstance(aim, str):
        return np.array(aim[:2], dtype=float)
    if aim not in context.editor.objects:
        if word(aim) in _WORDS:
            return float(_WORDS[word(aim)])
        if word(aim) in ("center", "centre"):
            return np.zeros(2)
    if word(aim) in _UPRIGHT or (name := bring_in(context, aim)) in (FLOOR, CEILING):
        raise ActionError(
            f"things turn about Z to face something, so nothing can face {aim}. Name an object, a "
            "wall or a compass direction, or send Rotate to tilt it."
        )
    if name in context.walls:
        return yaw_of(-np.array(INWARDS[name]))
    return context.solids[name].center[:2]


def yaw_to(aim: Floats | float, origin: Floats) -> float | None:
    """None if it is to look at the very place where it is."""
    if isinstance(aim, float):
        return aim
    way = aim - origin[:2]
    return yaw_of(way) if np.linalg.norm(way) > SLACK else None


def direction_of(context: PlacementContext, aim: Aim) -> Floats | None:
    """The unit vector that numbers or a word give; None for a name."""
    if not isinstance(aim, str):
        vector = np.array([*aim, 0][:3], dtype=float)
        if (length := float(np.linalg.norm(vector))) < ROUNDOFF:
            raise ActionError('the direction has no length. Send one like [1, 0] or "east".')
        return np.asarray(vector / length)
    if aim in context.editor.objects:
        return None
    return heading(_WORDS[word(aim)]) if word(aim) in _WORDS else _UPRIGHT.get(word(aim))


def compass(yaw: float) -> str:
    """`north-east`, to the nearest of eight."""
    name = list(COMPASS)[round(yaw / 45) % 8]
    return re.sub(r"(?<=th)(?=[ew])", "-", name)
