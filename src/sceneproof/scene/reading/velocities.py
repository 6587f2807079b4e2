"""Authored velocities, which replace interpolation where UsdGeom uses them.

That is where they are sampled at the same times as the points, positions or orientations. A value
then runs on from its last sample, and jumps at the next one by whatever it has missed it by.
"""

from __future__ import annotations

import numpy as np
from pxr import Usd

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.timeline import NO_KEYS, merge
from sceneproof.geometry.tolerances import FLOAT32_SHARE, INSTANT
from sceneproof.scene.clock import Clock
from sceneproof.scene.reading.signals import rows


class Extrapolation:
    """Values that run on from their last sample, at a rate that is sampled at the same times."""

    def __init__(self, prim: Usd.Prim, clock: Clock, values: str, *rates: str) -> None:
        """`rates` names the first derivative, and perhaps the second."""
        self._clock, self._values = clock, prim.GetAttribute(values)
        self._rates = [prim.GetAttribute(name) for name in rates]
        self.keys = NO_KEYS
        """Empty where no rate can apply. The range's ends are keys, since motion goes on there."""
        if self._rates[0].GetNumTimeSamples() and self._values.GetNumTimeSamples():
            codes = [each.GetTimeSamples() for each in (self._values, *self._rates)]
            times = [(np.array(each) - clock.start) / clock.rate for each in codes]
            self.keys = merge((*times, np.array([0.0, clock.duration])))

    def state(self, time: float, width: int = 3) -> tuple[float, Floats, list[Floats]] | None:
        """For the piece that starts at `time`: its sample's age in seconds, values and rates."""
        if not len(self.keys):
            return None
        probe = self._clock.code(time + 10 * INSTANT)
        bracket = self._values.GetBracketingTimeSamples(probe)
        values = rows(self._values.Get(bracket[0]), width)
        if values is None or not len(values):
            return None
        rates = []
        for attribute in self._rates:
            aligned = attribute.GetBracketingTimeSamples(probe) == bracket
            rate = rows(attribute.Get(bracket[0]), 3) if aligned else None
            if rate is None or len(rate) != len(values):
                break
            rates.append(rate)
        return (time - self._clock.seconds(bracket[0]), values, rates) if rates else None

    def segment(self, start: float, end: float) -> tuple[Floats, Floats, Floats] | None:
        """Positions at both ends of a piece that spans no key, and their acceleration."""
        if (state := self.state(start)) is None:
            return None
        age, positions, (velocity, *rest) = state
        acceleration = rest[0] if rest else np.zeros_like(velocity)
        first, last = (
            positions + t * (velocity + t / 2 * acceleration) for t in (age, age + end - start)
        )
        # Velocities that miss the next sample only by rounding make no jump.
        next_sample = rows(self._values.Get(self._clock.code(end)), 3)
        if end > start and next_sample is not None and next_sample.shape == last.shape:
            near = np.abs(last - next_sample) <= FLOAT32_SHARE * np.abs((first, next_sample)).max()
            last = np.where(near, next_sample, last)
        return first, last, acceleration
