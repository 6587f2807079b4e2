"""An animated transform: a fixed matrix, then a chain of steps."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.motion.steps import Fixed, MotionBounds, Step, scalings
from sceneproof.geometry.motion.timeline import merge

IDENTITY: Floats = np.eye(4)
IDENTITY.flags.writeable = False


@dataclass(frozen=True, eq=False)
class Chain:
    """Steps in the order that a point passes through them. Parts that move as one share it."""

    steps: tuple[Step, ...]

    @cached_property
    def keys(self) -> Floats:
        return merge(step.keys for step in self.steps)

    def matrices(self, times: Floats, before: bool = False) -> Floats:
        if not self.steps:
            return np.broadcast_to(IDENTITY, (len(times), 4, 4))
        product = self.steps[0].matrices(times, before)
        for step in self.steps[1:]:
            product = product @ step.matrices(times, before)
        return product

    def at(self, time: float, before: bool = False) -> Floats:
        return self.matrices(np.array([time]), before)[0] if self.steps else IDENTITY

    def propagate(
        self, points: Floats, rates: MotionBounds, starts: Floats, ends: Floats
    ) -> MotionBounds:
        """Bounds for anything within the hull of `points`, which enters the chain with `rates`."""
        points = np.broadcast_to(points, (len(starts), *points.shape[-2:]))
        with np.errstate(invalid="ignore"):
            for count, step in enumerate(self.steps, 1):
                rates = step.propagate(points, rates, starts, ends)
                if count < len(self.steps):
                    points = transform(points, step.matrices(starts))
        return MotionBounds(*np.where(np.isnan(rates), np.inf, rates))

    @cached_property
    def rigid_tail(self) -> int:
        """How many of the last steps are similarities: rigid, but for a fixed uniform scale."""
        for count, step in enumerate(reversed(self.steps)):
            if step.scale is None:
                return count
        return len(self.steps)


STATIC = Chain(())


@dataclass(frozen=True, eq=False, slots=True)
class Pose:
    matrix: Floats
    chain: Chain = STATIC

    @staticmethod
    def of(steps: Iterable[Step]) -> Pose:
        """The steps, with each run of fixed ones multiplied out."""
        matrix = IDENTITY
        kept: list[Step] = []
        for step in steps:
            if not isinstance(step, Fixed):
                kept.append(step)
            elif not kept:
                matrix = matrix @ step.matrix
            elif isinstance(kept[-1], Fixed):
                kept[-1] = Fixed(kept[-1].matrix @ step.matrix)
            elif not np.array_equal(step.matrix, IDENTITY):
                kept.append(step)
        return Pose(matrix, Chain(tuple(kept)) if kept else STATIC)

    @property
    def moves(self) -> bool:
        return self.chain is not STATIC

    def then(self, outer: Pose) -> Pose:
        """This pose, given within `outer`. Its steps stay the same objects, so they can cancel."""
        if not self.moves:
            return Pose(self.matrix @ outer.matrix, outer.chain)
        link = () if np.array_equal(outer.matrix, IDENTITY) else (Fixed(outer.matrix),)
        return Pose(self.matrix, Chain((*self.chain.steps, *link, *outer.chain.steps)))

    def at(self, time: float, before: bool = False) -> Floats:
        return self.matrix @ self.chain.at(time, before) if self.moves else self.matrix

    def matrices(self, times: Floats, before: bool = False) -> Floats:
        return self.matrix @ self.chain.matrices(times, before)


class NestedPose(Pose):
    """`inner.then(outer)`, multiplied out only when asked: a fifth of the memory, for instances."""

    __slots__ = ("_inner", "_outer")
    _inner: Floats
    _outer: Floats

    def __init__(self, inner: Pose, outer: Pose) -> None:
        assert not inner.moves
        object.__setattr__(self, "_inner", inner.matrix)
        object.__setattr__(self, "_outer", outer.matrix)
        object.__setattr__(self, "chain", outer.chain)

    @property
    def matrix(self) -> Floats:
        return self._inner @ self._outer


def relative_poses(chain: Chain, other: Chain) -> tuple[Pose, Pose]:
    """Both chains in a frame that keeps distances and in which `other` moves as little as it can.

    Steps that the two share cancel, so parts that move together are static in it.
    """
    if chain is STATIC or not other.rigid_tail:
        return Pose(IDENTITY, chain), Pose(IDENTITY, other)
    cut = len(other.steps) - other.rigid_tail
    own, tail = list(chain.steps), list(other.steps[cut:])
    factor = float(np.prod([step.scale or 1.0 for step in tail]))
    rescale = Fixed(scalings(np.full(3, factor)))
    while own and tail and _same(own[-1], tail[-1]):
        own.pop()
        tail.pop()
    undone = [step.inverse() for step in reversed(tail)]
    return Pose.of((*own, *undone, rescale)), Pose.of((*other.steps[:cut], rescale))


def _same(step: Step, other: Step) -> bool:
    if isinstance(step, Fixed) and isinstance(other, Fixed):
        return np.array_equal(step.matrix, other.matrix)
    return step is other
