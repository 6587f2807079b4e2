"""Touching, overlapping, and travelling until something is touched."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from sceneproof.builder.space.solids import DOWN, UP, Solid, turning
from sceneproof.builder.state import FLOOR
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_gaps, box_of
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.overlap import Overlap, overlaps, penetration
from sceneproof.geometry.support import drop

OVERLAP = 0.001
"""Objects no deeper than this in each other are in contact."""
TOUCHING = 0.003
"""Objects this near hold each other up."""
HAIR = 1e-5
_MOST_KEPT = 20_000
_AROUND = np.array([turning((0, 0, yaw))[0, :2] for yaw in range(0, 360, 15)])

Solids = Mapping[str, Solid]


@dataclass(frozen=True)
class SweepHit:
    distance: float
    by: str


@dataclass(frozen=True)
class Contact:
    """Of two objects that touch."""

    overlap: Overlap | None


class Meetings:
    """Remembers each pair of poses, so that a step measures only what has changed."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Contact | None] = {}

    def of(self, a: Solid, b: Solid) -> Contact | None:
        if (key := (a.key, b.key)) not in self._known:
            if len(self._known) > _MOST_KEPT:
                self._known.clear()
            self._known[key] = (
                Contact(penetration(a.body, b.body, OVERLAP)) if touches(a, b) else None
            )
        return self._known[key]


def touches(a: Solid, b: Solid) -> bool:
    near = bool(box_gaps(a.box, b.box) <= TOUCHING)
    return near and nearest(a.body, b.body, TOUCHING) is not None


def collides(a: Solid, b: Solid) -> bool:
    shared = np.minimum(a.box[1], b.box[1]) - np.maximum(a.box[0], b.box[0])
    return bool(shared.min() > OVERLAP) and overlaps(a.body, b.body, OVERLAP)


def blocker(solid: Solid, others: Solids) -> str | None:
    return next((name for name, other in others.items() if collides(solid, other)), None)


def bears(lower: Solid, upper: Solid) -> bool:
    if box_gaps(lower.box, upper.box) > TOUCHING or upper.bottom < lower.bottom - TOUCHING:
        return False
    fall = drop(upper.body, lower.body, 2, OVERLAP)
    # What is sunk a little in a cushion still rests on it.
    return fall is not None and -0.25 * upper.size[2] - OVERLAP <= fall.height <= TOUCHING


def over(place: Floats, solid: Solid, inset: float = 0.0) -> bool:
    """Whether a place in plan is within its outline, taken as a polygon with no notches."""
    ways = _AROUND @ turning((0, 0, solid.yaw))[:2, :2]
    reach = (solid.points[:, :2] @ ways.T).max(axis=0)
    return bool((ways @ place[:2] <= reach - inset).all())


def travel(solid: Solid, direction: Floats, others: Solids) -> SweepHit | None:
    """How far it can go along a unit direction. What it is in already does not stop it."""
    frame, best = _frame(direction), None
    if direction[2] < -1e-9:
        best = SweepHit(max(solid.bottom, 0.0) / -float(direction[2]), FLOOR)
    falling = bool((direction == DOWN).all())
    box, ahead = box_of(solid.points @ frame), []
    for name, other in others.items():
        low, high = other.box if falling else box_of(other.points @ frame)
        if (low < box[1]).all() and (high[:2] > box[0, :2]).all():
            ahead.append((box[0, 2] - high[2], name))
    body = solid.body if falling or not ahead else solid.body_in(frame)
    for least, name in sorted(ahead):
        if best is not None and least >= best.distance:
            break
        if collides(solid, other := others[name]):
            continue
        fall = drop(body, other.body if falling else other.body_in(frame), 2, OVERLAP)
        if fall is not None and (best is None or fall.height < best.distance):
            best = SweepHit(fall.height, name)
    return best


def _frame(direction: Floats) -> Floats:
    """Columns of a right-handed frame in which the direction is straight down."""
    if (direction == DOWN).all():
        return np.eye(3)
    side = np.cross(UP, direction) if abs(direction[2]) < 0.999 else np.cross((0, 1, 0), direction)
    side /= np.linalg.norm(side)
    return np.column_stack((side, np.cross(-direction, side), -direction))
