"""Rotation through time, unwrapped so that whole turns count."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.pose import Chain
from sceneproof.geometry.motion.rotations import to_vectors
from sceneproof.geometry.motion.timeline import Span, grid
from sceneproof.geometry.search.worst_case import subdivided
from sceneproof.geometry.tolerances import COLLAPSED_SCALE, ROUNDOFF, TIME_ROUNDING

Orientations = Callable[[Floats, bool], Floats]
"""(k, 3, 3) at the times, or their left limits there."""

_MOST_STEPS = 1_000_000
_ROUNDS = 8
_AMBIGUOUS = math.radians(179)


@dataclass(frozen=True)
class UnwrappedRotation:
    times: Floats
    """When each step ends."""
    steps: Floats
    """(k, 3) small rotations, as vectors in radians, that add up to the motion."""


class AmbiguousRotation(Exception):
    """The motion leaves it undetermined which way the thing turned."""

    def __init__(self, time: float, how: Literal["flips", "collapses", "too fast"]) -> None:
        self.time, self.how = float(time), how


def orientations_of(linear: Callable[[Floats, bool], Floats]) -> Orientations:
    """The rotations nearest to (k, 3, 3) matrices. A mirror stays a mirror."""

    def nearest(times: Floats, before: bool) -> Floats:
        matrices = linear(times, before)
        gram = matrices @ matrices.mT
        squares = gram[:, :1, :1]
        rounding = ROUNDOFF * squares - COLLAPSED_SCALE**2
        is_similar = (np.abs(gram - squares * np.eye(3)) < rounding).all()
        if is_similar:
            return np.asarray(matrices / np.sqrt(squares))
        left, sizes, right = np.linalg.svd(matrices)
        is_free = sizes[:, 2] < COLLAPSED_SCALE
        left[is_free, :, 2] *= np.sign(np.linalg.det(left[is_free] @ right[is_free]))[:, None]
        return np.where(sizes[:, 1, None, None] > COLLAPSED_SCALE, left @ right, np.nan)

    def orientations(times: Floats, before: bool) -> Floats:
        found = nearest(times, before)
        # What grows from nothing, or shrinks to it, has the orientation of a moment just beside.
        for nudge in (-TIME_ROUNDING, TIME_ROUNDING) if before else (TIME_ROUNDING, -TIME_ROUNDING):
            if (collapsed := np.isnan(found[:, 0, 0])).any():
                found[collapsed] = nearest(times[collapsed] + nudge, before)
        if (collapsed := np.isnan(found[:, 0, 0])).any():
            raise AmbiguousRotation(times[collapsed][0], "collapses")
        return found

    return orientations


def unwrap_rotation(
    orientations: Orientations, keys: Floats, chains: tuple[Chain, ...], span: Span, step: float
) -> UnwrappedRotation:
    """In steps of at most `step` radians. `chains` hold all the turns behind the orientations."""
    if span.is_moment:
        return UnwrappedRotation(np.empty(0), np.empty((0, 3)))
    cuts = grid(keys, span.start, span.end)
    turning = np.zeros(len(cuts) - 1)
    for each in (each for chain in chains for each in chain.steps):
        turning += each.turning(cuts[:-1], cuts[1:])
    if turning.sum() > _MOST_STEPS:
        raise AmbiguousRotation(span.start, "too fast")
    # Never fewer than two, since an interpolation of matrices or points may collapse halfway.
    cuts = subdivided(cuts, np.maximum(turning / step, 2), max(_MOST_STEPS, 2 * len(cuts)))
    for rounds_left in reversed(range(_ROUNDS)):
        leaving = orientations(cuts[:-1] if span.open else cuts, False)
        arriving = orientations(cuts[1:], True)
        steps = _between(leaving[: len(arriving)], arriving)
        counts = np.nan_to_num(np.linalg.norm(steps, axis=1) / (1.01 * step), nan=64)
        counts[np.diff(cuts) < 10 * TIME_ROUNDING] = 1
        if counts.max() <= 1 or len(cuts) > _MOST_STEPS or not rounds_left:
            break
        cuts = subdivided(cuts, np.where(counts > 1, 1.5 * counts, 1), _MOST_STEPS)
    jumps = np.zeros_like(steps)
    jumps[: len(leaving) - 1] = _between(arriving[: len(leaving) - 1], leaving[1:])
    both, times = np.stack((steps, jumps), axis=1).reshape(-1, 3), cuts[1:].repeat(2)
    if (flips := ~(np.linalg.norm(both, axis=1) < _AMBIGUOUS)).any():
        raise AmbiguousRotation(times[flips][0], "flips")
    return UnwrappedRotation(times, both)


def _between(first: Floats, last: Floats) -> Floats:
    """Not a number where one is the other's mirror image."""
    changes = first.mT @ last
    return np.where(np.linalg.det(changes)[:, None] > 0, to_vectors(changes), np.nan)
