"""The rotation of something through time, whole turns counted."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.pose import Chain
from sceneproof.geometry.motion.rotations import to_vectors
from sceneproof.geometry.motion.timeline import Span, grid
from sceneproof.geometry.search.pieces import subdivided

_MOST_STEPS = 1_000_000
_MOST_HALVINGS = 24
_AMBIGUOUS = math.radians(179)


@dataclass(frozen=True)
class Spin:
    times: Floats
    """When each step ends."""
    steps: Floats
    """(k, 3) small rotations, as vectors in radians, that add up to the motion."""
    lost_at: float | None = None
    """A moment at which it flips, so that no one can say which way it turned."""


def spin_of(
    orientations: Callable[[Floats, bool], Floats],
    keys: Floats,
    chains: tuple[Chain, ...],
    span: Span,
    step: float,
) -> Spin:
    """`orientations` gives (k, 3, 3) at times or just before; `chains` hold all turns behind it."""
    if span.is_moment:
        return Spin(np.empty(0), np.empty((0, 3)))
    cuts = grid(keys, span.start, span.end)
    turning = np.zeros(len(cuts) - 1)
    for each in (each for chain in chains for each in chain.steps):
        turning += each.turning(cuts[:-1], cuts[1:])
    if turning.sum() > _MOST_STEPS:
        return Spin(np.empty(0), np.empty((0, 3)), span.start)
    # Never fewer than two, since a blend of matrices or points may collapse halfway.
    cuts = subdivided(cuts, np.maximum(turning / step, 2), max(_MOST_STEPS, 2 * len(cuts)))
    for _ in range(_MOST_HALVINGS):
        leaving, arriving = orientations(cuts, False), orientations(cuts[1:], True)
        steps = _between(leaving[:-1], arriving)
        is_long = ~(np.linalg.norm(steps, axis=1) <= 1.01 * step) & (np.diff(cuts) > 1e-7)
        if not is_long.any() or len(cuts) > _MOST_STEPS:
            break
        cuts = subdivided(cuts, 1.0 + is_long, _MOST_STEPS)
    else:
        leaving, arriving = orientations(cuts, False), orientations(cuts[1:], True)
        steps = _between(leaving[:-1], arriving)
    both = np.stack((steps, _between(arriving, leaving[1:])), axis=1).reshape(-1, 3)
    times = cuts[1:].repeat(2)
    if span.open:
        both, times = both[:-1], times[:-1]
    is_lost = ~(np.linalg.norm(both, axis=1) < _AMBIGUOUS)
    return Spin(times, np.nan_to_num(both), float(times[is_lost][0]) if is_lost.any() else None)


def _between(first: Floats, last: Floats) -> Floats:
    """Not a number where one is the other's mirror image."""
    changes = first.transpose(0, 2, 1) @ last
    return np.where(np.linalg.det(changes)[:, None] > 0, to_vectors(changes), np.nan)
