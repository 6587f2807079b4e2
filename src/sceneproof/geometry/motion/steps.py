"""The factors of an animated transform. Each bounds the motion that it gives to a point."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.motion import rotations
from sceneproof.geometry.motion.timeline import NO_KEYS, interval_at
from sceneproof.geometry.tolerances import MATRIX_ROUNDING, NEGLIGIBLE_SHARE


class MotionBounds(NamedTuple):
    """Motion bounds, one for each interval of time, that hold for every point throughout it."""

    reach: Floats
    """Distance from where the point was when the interval began."""
    speed: Floats
    acceleration: Floats

    @staticmethod
    def filled(intervals: int, value: float) -> MotionBounds:
        return MotionBounds(*np.full((3, intervals), value))


class Step(ABC):
    """One factor of a transform. It is smooth between its keys, and may jump at them."""

    keys: Floats

    @abstractmethod
    def matrices(self, times: Floats, before: bool = False) -> Floats:
        """(k, 4, 4) at the times, or with `before` the left limits there."""

    @abstractmethod
    def propagate(
        self, points: Floats, rates: MotionBounds, starts: Floats, ends: Floats
    ) -> MotionBounds:
        """Bounds on points after this step, from their bounds and (k, n, 3) positions before it.

        No interval from `starts` to `ends` may span a key.
        """

    @property
    def scale(self) -> float | None:
        """The one factor by which it always scales every length, if there is one."""
        return None

    def inverse(self) -> Step:
        return Inverted(self)

    def turning(self, starts: Floats, ends: Floats) -> Floats:
        """Radians turned in each interval, where that can be over half a turn."""
        return np.zeros(len(starts))


@dataclass(eq=False)
class Fixed(Step):
    matrix: Floats
    keys = NO_KEYS

    def matrices(self, times: Floats, before: bool = False) -> Floats:
        return np.broadcast_to(self.matrix, (len(times), 4, 4))

    def propagate(
        self, points: Floats, rates: MotionBounds, starts: Floats, ends: Floats
    ) -> MotionBounds:
        gain = self._gain
        return MotionBounds(rates.reach * gain, rates.speed * gain, rates.acceleration * gain)

    @cached_property
    def _gain(self) -> float:
        return float(_gains(self.matrix[:3, :3]))

    @cached_property
    def scale(self) -> float | None:
        return uniform_scale(self.matrix[:3, :3])

    def inverse(self) -> Step:
        if self.scale is None:
            return Inverted(self)
        return Fixed(np.linalg.inv(self.matrix).astype(np.float64))


class _Keyed(Step):
    """Interval `i` applies once `i` keys have passed, so the first and last are constant."""

    def __init__(self, keys: Floats) -> None:
        self.keys = keys
        self._begins = np.concatenate((keys[:1], keys))
        self._lengths = np.concatenate(([np.inf], np.diff(keys), [np.inf]))

    def _locate(self, times: Floats, before: bool) -> tuple[Ints, Floats]:
        intervals = interval_at(self.keys, times, before)
        shares = (times - self._begins[intervals]) / self._lengths[intervals]
        return intervals, np.minimum(np.maximum(shares, 0), 1)


class Lerp(_Keyed):
    """Matrices interpolated entry by entry, as USD does translations, scales and matrices."""

    def __init__(self, keys: Floats, bases: Floats, changes: Floats) -> None:
        super().__init__(keys)
        self._bases, self._changes = bases, changes

    @staticmethod
    def through(keys: Floats, leaving: Floats, arriving: Floats) -> Step:
        """From the (k, 4, 4) matrices at each key, and their left limits there."""
        needed = _needed_keys(keys, leaving.reshape(-1, 16), arriving.reshape(-1, 16))
        if not needed.any():
            return Fixed(leaving[0])
        return Lerp(keys[needed], *_intervals(leaving[needed], arriving[needed]))

    def matrices(self, times: Floats, before: bool = False) -> Floats:
        intervals, shares = self._locate(times, before)
        return self._bases[intervals] + shares[:, None, None] * self._changes[intervals]

    def propagate(
        self, points: Floats, rates: MotionBounds, starts: Floats, ends: Floats
    ) -> MotionBounds:
        intervals = interval_at(self.keys, starts)
        slopes = self._changes[intervals] / self._lengths[intervals, None, None]
        if self.scale is not None:
            gain = np.full(len(starts), _gains(self._bases[0, :3, :3]))
            speed, gain_rate = np.linalg.norm(slopes[:, 3, :3], axis=1), np.zeros(len(starts))
        else:
            first, last = self.matrices(starts), self.matrices(ends, before=True)
            gain = np.maximum(_gains(first[:, :3, :3]), _gains(last[:, :3, :3]))
            velocities = points @ slopes[:, :3, :3] + slopes[:, 3:, :3]
            speed, gain_rate = np.linalg.norm(velocities, axis=2).max(1), _gains(slopes[:, :3, :3])
        return MotionBounds(
            rates.reach * gain + speed * (ends - starts),
            rates.speed * gain + speed + rates.reach * gain_rate,
            rates.acceleration * gain + 2 * rates.speed * gain_rate,
        )

    @cached_property
    def scale(self) -> float | None:
        linear = self._bases[:, :3, :3]
        if self._changes[:, :3, :3].any() or (linear != linear[0]).any():
            return None
        return uniform_scale(linear[0])

    def inverse(self) -> Step:
        if self.scale is None:
            return Inverted(self)
        bases = np.linalg.inv(self._bases).astype(np.float64)
        changes = np.zeros_like(bases)
        changes[:, 3, :3] = -self._changes[:, 3, :3] @ bases[0, :3, :3]
        return Lerp(self.keys, bases, changes)


class Slerp(_Keyed):
    """A rotation at constant angular speed about one axis in each interval."""

    scale = 1.0

    def __init__(self, keys: Floats, bases: Floats, vectors: Floats) -> None:
        super().__init__(keys)
        self._bases, self._vectors = bases, vectors

    @staticmethod
    def about(axis: int, keys: Floats, leaving: Floats, arriving: Floats) -> Step:
        """From (k,) angles in radians, which may differ by many turns."""
        direction = np.eye(3)[axis]
        needed = _needed_keys(keys, leaving[:, None], arriving[:, None])
        if not needed.any():
            return Fixed(embedded(rotations.from_vectors(leaving[0] * direction)))
        bases, changes = _intervals(leaving[needed, None], arriving[needed, None])
        return Slerp(keys[needed], rotations.from_vectors(bases * direction), changes * direction)

    @staticmethod
    def through(keys: Floats, leaving: Floats, arriving: Floats) -> Step:
        """From (k, 4) quaternions, interpolated along the shorter arc."""
        if (leaving == leaving[0]).all() and (arriving == leaving[0]).all():
            return Fixed(embedded(rotations.from_quaternions(leaving[0])))
        vectors = np.zeros((len(keys) + 1, 3))
        vectors[1:-1] = rotations.slerp_vectors(leaving[:-1], arriving[1:])
        return Slerp(keys, rotations.from_quaternions(np.vstack((arriving[:1], leaving))), vectors)

    def matrices(self, times: Floats, before: bool = False) -> Floats:
        intervals, shares = self._locate(times, before)
        turned = rotations.from_vectors(self._vectors[intervals] * shares[:, None])
        return embedded(self._bases[intervals] @ turned)

    def propagate(
        self, points: Floats, rates: MotionBounds, starts: Floats, ends: Floats
    ) -> MotionBounds:
        intervals = interval_at(self.keys, starts)
        own_axes = np.einsum("kij,kj->ki", self._bases[intervals], self._vectors[intervals])
        angles = np.linalg.norm(own_axes, axis=1)
        units = own_axes / np.where(angles > 0, angles, 1)[:, None]
        along = points @ units[:, :, None]
        radius = np.linalg.norm(points - along * units[:, None], axis=2).max(1)
        spin, widest = angles / self._lengths[intervals], radius + rates.reach
        return MotionBounds(
            rates.reach + radius * np.minimum(spin * (ends - starts), 2),
            rates.speed + spin * widest,
            rates.acceleration + 2 * spin * rates.speed + spin**2 * widest,
        )

    def inverse(self) -> Step:
        own_axes = np.einsum("kij,kj->ki", self._bases, self._vectors)
        return Slerp(self.keys, self._bases.transpose(0, 2, 1), -own_axes)

    def turning(self, starts: Floats, ends: Floats) -> Floats:
        intervals = interval_at(self.keys, starts)
        angles = np.linalg.norm(self._vectors[intervals], axis=1)
        return np.asarray(angles / self._lengths[intervals] * (ends - starts))


class ConstantAcceleration(_Keyed):
    """The parabola that a constant acceleration adds to a straight move between two keys."""

    scale = 1.0

    def __init__(self, keys: Floats, accelerations: Floats) -> None:
        """One (3,) acceleration for each interval between two keys."""
        super().__init__(keys)
        self._accelerations = np.pad(accelerations, ((1, 1), (0, 0)))
        self._spans = np.pad(np.diff(keys), 1)

    def matrices(self, times: Floats, before: bool = False) -> Floats:
        intervals, shares = self._locate(times, before)
        squares = shares * (shares - 1) * self._spans[intervals] ** 2
        return translations(self._accelerations[intervals] * squares[:, None] / 2)

    def propagate(
        self, points: Floats, rates: MotionBounds, starts: Floats, ends: Floats
    ) -> MotionBounds:
        intervals = interval_at(self.keys, starts)
        acceleration = np.linalg.norm(self._accelerations[intervals], axis=1)
        speed = acceleration * self._spans[intervals] / 2
        reach = rates.reach + speed * (ends - starts)
        return MotionBounds(reach, rates.speed + speed, rates.acceleration + acceleration)

    def inverse(self) -> Step:
        return ConstantAcceleration(self.keys, -self._accelerations[1:-1])


class Inverted(Step):
    """The inverse of a step that changes lengths. It can be sampled, but has no bound."""

    def __init__(self, step: Step) -> None:
        self.keys, self._step = step.keys, step

    def matrices(self, times: Floats, before: bool = False) -> Floats:
        return np.asarray(np.linalg.pinv(self._step.matrices(times, before)), np.float64)

    def propagate(
        self, points: Floats, rates: MotionBounds, starts: Floats, ends: Floats
    ) -> MotionBounds:
        return MotionBounds.filled(len(starts), np.inf)


def embedded(linear: Floats) -> Floats:
    """(..., 3, 3) as (..., 4, 4) with no translation."""
    matrices = np.zeros((*linear.shape[:-2], 4, 4))
    matrices[..., :3, :3] = linear
    matrices[..., 3, 3] = 1
    return matrices


def translations(offsets: Floats) -> Floats:
    """(..., 3) as (..., 4, 4)."""
    matrices = np.tile(np.eye(4), (*offsets.shape[:-1], 1, 1))
    matrices[..., 3, :3] = offsets
    return matrices


def scalings(factors: Floats) -> Floats:
    """(..., 3) as (..., 4, 4)."""
    return embedded(factors[..., None] * np.eye(3))


def uniform_scale(linear: Floats) -> float | None:
    """The factor of a (3, 3) matrix that keeps shapes, or None."""
    gram = linear @ linear.T
    square = float(np.trace(gram)) / 3
    if square > 0 and np.abs(gram - square * np.eye(3)).max() <= MATRIX_ROUNDING * square:
        return float(np.sqrt(square))
    return None


def _gains(linear: Floats) -> Floats:
    """A bound on the spectral norm of each matrix; exact for a scale then a rotation."""
    gram = linear @ np.swapaxes(linear, -1, -2)
    return np.asarray(np.sqrt(np.abs(gram).sum(-1).max(-1)))


def _intervals(leaving: Floats, arriving: Floats) -> tuple[Floats, Floats]:
    """The value that each interval starts from, and its change."""
    bases = np.concatenate((arriving[:1], leaving))
    return bases, np.concatenate((arriving, leaving[-1:])) - bases


def _needed_keys(keys: Floats, leaving: Floats, arriving: Floats) -> Flags:
    """The keys at which a (k, d) curve jumps or changes its slope. Baked motion has few."""
    slopes = np.zeros((len(keys) + 1, leaving.shape[1]))
    slopes[1:-1] = (arriving[1:] - leaving[:-1]) / np.diff(keys)[:, None]
    kinks = ~(np.abs(np.diff(slopes, axis=0)) <= NEGLIGIBLE_SHARE * np.abs(slopes[1:]))
    return np.asarray((kinks | (leaving != arriving)).any(axis=1))
