"""Tells a stable body from one in unstable balance, which may take any time to fall.

After a nudge, a stable body comes to rest or sways, a ball keeps its speed, and a body on a slope
accelerates evenly. Only a balanced body accelerates more and more.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.physics.trajectory import quiet_engine

if TYPE_CHECKING:
    from sceneproof.physics.engine import Engine

LONGEST_WATCH = 30.0
"""Seconds."""
_JOLT, _WINDOW = 0.02, 0.1
"""Seconds: for contacts to take up a nudge, and over which a speed is measured."""
_WINDOWS_A_ROUND = 10
_DIED_AWAY = 0.01
"""The share of a nudge's speed beneath which a body is at rest."""
_GAINING = 1.005
"""A body is watched while its speed is this many times what the last two rounds predict."""
_FALLING = 2.0
"""A fall reaches this many times the speed that its first acceleration would give."""


@dataclass(frozen=True)
class LostBalance:
    """The poses of a balanced body while it was watched, laid out as in `Trajectory`."""

    positions: Floats
    orientations: Floats
    drift: float
    """How far the nudge alone could have carried a point by then."""
    finished: bool


def falls(engine: Engine, among: Flags) -> dict[int, LostBalance]:
    """Continue a finished settling. Gives the bodies that turn out to be balanced, by number."""
    if not among.any():
        return {}
    with quiet_engine():
        engine.model.sharpen_contacts()
        return _BalanceWatch(engine).falls(among)


class _BalanceWatch:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._start = engine, engine.data.time
        self._angular_velocities = np.array(
            [body.angular_velocity for body in engine.model.world.bodies]
        )
        self._nudges = np.linalg.norm(self._angular_velocities, axis=1) * engine.sizes
        self._poses = [engine.poses()]

    def falls(self, among: Flags) -> dict[int, LostBalance]:
        gravity, at_rest = self._engine.model.world.gravity, _DIED_AWAY * self._nudges
        # The first nudge cannot tip anything over an edge that lies across its axis.
        across = np.cross(self._angular_velocities, gravity / np.linalg.norm(gravity))
        self._engine.spin_up(across * (among & (self._speeds(_JOLT) < at_rest))[:, None])
        self._speeds(_JOLT)
        first = self._speeds(_WINDOW)
        watched = among & (first > at_rest)
        if not watched.any():
            return {}
        speed = self._speeds(_WINDOW)
        even, gain = np.maximum(first, speed), np.maximum(speed - first, 0)
        speed = np.minimum(first, speed)
        rise, falling, found = (
            np.zeros_like(speed),
            np.zeros_like(watched),
            dict[int, LostBalance](),
        )
        for _ in range(round(LONGEST_WATCH / _WINDOW / _WINDOWS_A_ROUND)):
            speeds = []
            for _ in range(_WINDOWS_A_ROUND):
                speeds.append(self._speeds(_WINDOW))
                even = even + gain
                falling |= speeds[-1] > _FALLING * even
            # A median, since contacts give a jolt now and then, above all in a stack.
            before, speed = speed, np.median(speeds[_WINDOWS_A_ROUND // 2 :], axis=0)
            gaining, rise = speed > _GAINING * (before + rise), np.maximum(speed - before, 0)
            found |= self._falls_of(watched & falling & ~gaining, finished=True)
            watched &= gaining
            if not watched.any():
                break
        return found | self._falls_of(watched, finished=False)

    def _speeds(self, seconds: float) -> Floats:
        """Run on, and give about the mean speed of each body's fastest point."""
        engine = self._engine
        for _ in range(steps := max(round(seconds / engine.model.step), 1)):
            engine.advance()
            engine.update()
        engine.require_stable()
        self._poses.append(engine.poses())
        (positions, orientations), (later_positions, later_orientations) = self._poses[-2:]
        shifts = np.linalg.norm(later_positions - positions, axis=1)
        swings = 2 * np.linalg.norm(later_orientations - orientations, axis=1) * engine.sizes
        return np.asarray(np.hypot(shifts, swings) / (steps * engine.model.step))

    def _falls_of(self, which: Flags, finished: bool) -> dict[int, LostBalance]:
        positions, orientations = (
            np.stack(each, axis=1) for each in zip(*self._poses, strict=True)
        )
        drifts = (self._nudges * (self._engine.data.time - self._start)).tolist()
        numbers = np.flatnonzero(which).tolist()
        return {n: LostBalance(positions[n], orientations[n], drifts[n], finished) for n in numbers}
