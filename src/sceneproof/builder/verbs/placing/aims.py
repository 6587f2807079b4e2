"""Directions as a batch gives them: a word, a thing, or numbers."""

from __future__ import annotations

import re
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from sceneproof.builder.names import ActionError
from sceneproof.builder.space.solids import DOWN, UP, heading, yaw_of
from sceneproof.builder.state import CEILING, FLOOR, INWARDS
from sceneproof.builder.verbs.base import Number
from sceneproof.builder.verbs.placing.context import PlacementContext
from sceneproof.builder.verbs.placing.ground import bring_in
from sceneproof.geometry.arrays import Floats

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


Place = Annotated[tuple[Number, Number], BeforeValidator(_in_plan)]
"""[x, y]. A height after them is ignored."""
Aim = str | Annotated[list[Number], Field(min_length=2, max_length=3)]


def word(text: str) -> str:
    return re.sub(r"(?<=\w)[ _-]", "", text.strip().lower())


def named_in(aim: Aim | None, *own: str) -> list[str]:
    """The object or wall that it names, if it is no direction."""
    if not isinstance(aim, str) or word(aim) in (*_WORDS, *_UPRIGHT, *own, "center", "centre"):
        return []
    return [aim]


def resolved(yard: PlacementContext, aim: Aim) -> Floats | float:
    """A yaw, or a place in plan to look at."""
    if not isinstance(aim, str):
        return np.array(aim[:2], dtype=float)
    if aim not in yard.bench.state.items:
        if word(aim) in _WORDS:
            return float(_WORDS[word(aim)])
        if word(aim) in ("center", "centre"):
            return np.zeros(2)
    if word(aim) in _UPRIGHT or (name := bring_in(yard, aim)) in (FLOOR, CEILING):
        raise ActionError(
            f"things turn about Z to face something, so nothing can face {aim}. Name an object, a "
            "wall or a compass direction, or send Rotate to tilt it."
        )
    if name in yard.bench.state.walls:
        return yaw_of(-np.array(INWARDS[name]))
    return yard.solids[name].center[:2]


def yaw_to(aim: Floats | float, origin: Floats) -> float | None:
    """None if it is to look at the very place where it is."""
    if isinstance(aim, float):
        return aim
    way = aim - origin[:2]
    return yaw_of(way) if np.linalg.norm(way) > 1e-6 else None


def direction_of(yard: PlacementContext, aim: Aim) -> Floats | None:
    """The unit vector that numbers or a word give; None for a name."""
    if not isinstance(aim, str):
        vector = np.array([*aim, 0][:3], dtype=float)
        if (length := float(np.linalg.norm(vector))) < 1e-9:
            raise ActionError('the direction has no length. Send one like [1, 0] or "east".')
        return np.asarray(vector / length)
    if aim in yard.bench.state.items:
        return None
    return heading(_WORDS[word(aim)]) if word(aim) in _WORDS else _UPRIGHT.get(word(aim))


def compass(yaw: float) -> str:
    """`north-east`, to the nearest of eight."""
    name = list(COMPASS)[round(yaw / 45) % 8]
    return re.sub(r"(?<=th)(?=[ew])", "-", name)
