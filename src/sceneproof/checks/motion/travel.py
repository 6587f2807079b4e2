"""How far subjects go."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Self

import numpy as np
from pydantic import model_validator

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import UNBOUNDED, MotionCheck
from sceneproof.checks.motion.movers import Mover, judged
from sceneproof.checks.motion.speed import jumps_of
from sceneproof.checks.outcome import Observation
from sceneproof.checks.parameters import MILLIMETRE, SLACK, Length
from sceneproof.geometry.motion.track import lengths
from sceneproof.geometry.search.pieces import subdivided
from sceneproof.scene.posed.clumps import Clump
from sceneproof.scene.selection import Subject

_MOST_PIECES = {False: 1_000_000, True: 5_000}
"""By whether it deforms."""
_SAMPLES_WITHOUT_BOUND = 256
_SHARES = (1e-4, 1e-6, 1e-8)
"""Of a path's length: how closely it is worked out, until that decides."""


class Travel(MotionCheck):
    """The middle of each subject travels that far along its path, there and back counted.

    The middle is the centre of its own box, or the mean of its points if they are animated.
    A jump counts against the most that it may travel, but not towards the least. Where a
    subject's parts move differently, what goes with its own prim counts; failing that, they
    must all agree.
    """

    kind, measures, compares_moments = "travel", "the length of the path", True

    distance: Length | None = None
    """How far it must travel."""
    min: Length | None = None
    """The least, in place of `distance`."""
    max: Length | None = None
    """The most, in place of `distance`."""
    tolerance: Length = MILLIMETRE
    """On `distance`, `min` and `max` alike."""

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if self.distance is None and not self.min and self.max is None:
            raise ValueError("give `distance`, `min` or `max`")
        if self.distance is not None and (self.min is not None or self.max is not None):
            raise ValueError("give `distance`, or `min` and `max`, not both")
        if self._range[0] > self._range[1]:
            raise ValueError("`min` is more than `max`")
        return self

    @property
    def _range(self) -> tuple[float, float]:
        if self.distance is not None:
            return self.distance, self.distance
        return self.min or 0.0, math.inf if self.max is None else self.max

    def sentence(self) -> str:
        return f"{self.select} travels {self.wanted()}"

    def wanted(self) -> str:
        if self.distance is not None:
            return f"{wording.length(self.distance)} ± {wording.length(self.tolerance)}"
        least = wording.length(self.min or 0.0)
        if self.max is None:
            return f"at least {least}"
        return f"{f'{least} to' if self.min else 'at most'} {wording.length(self.max)}"

    def measure(self, subject: Subject, job: Job) -> Observation:
        return judged(subject, job, lambda mover: self._judge(subject.name, mover))

    def _judge(self, name: str, mover: Mover) -> Observation:
        low, high = self._range[0] - self.tolerance - SLACK, self._range[1] + self.tolerance + SLACK
        jumped = sum(float(jumps_of(run.middle())[1].sum()) for run in mover)
        for bounds in zip(*map(_path_lengths, mover), strict=True):
            least, most = np.sum(bounds, axis=0).tolist()
            passes = low <= least and most + jumped <= high
            fails = most < low or least + jumped > high
            if passes or fails:
                break
        message = f"travels {wording.length(least)}"
        message += f" and jumps {wording.length(jumped)}" if jumped else ""
        message += f"; wanted: {self.wanted()}"
        off = max(self._range[0] - least, least + jumped - self._range[1])
        if passes or fails:
            status = Status.PASS if passes else Status.FAIL
            return Observation(name, status, message, "wrong-distance", least, off)
        doubt = UNBOUNDED if math.isinf(most) else "allow more tolerance"
        message += f"; it may travel more between the moments sampled: {doubt}"
        return Observation(name, Status.UNKNOWN, message, "unproved", least, off)


def _path_lengths(clump: Clump) -> Iterator[tuple[float, float]]:
    """For each of `_SHARES`, bounds on the length of its middle's path, without its jumps."""
    track, most = clump.middle(), _MOST_PIECES[clump.deforms]
    cuts = track.grid
    if not track.moves or track.span.is_moment:
        yield from ((0.0, 0.0) for _ in _SHARES)
        return
    for share in _SHARES:
        while True:
            starts, ends = cuts[:-1], cuts[1:]
            chords = lengths(track.at(ends, True) - track.at(starts))[:, 0]
            pieces, times = track.pieces_of(starts), ends - starts
            # The mean of a speed is at most the root of the mean of its square.
            curved = np.hypot(chords, track.rates.acceleration[pieces] * times**2 / math.sqrt(12))
            longest = np.maximum(np.minimum(curved, track.rates.speed[pieces] * times), chords)
            doubt, precision = float((longest - chords).sum()), max(share * chords.sum(), 1e-7)
            if doubt <= precision or len(cuts) > most / 2:
                break
            counts = np.where(longest > chords, min(16, 1.5 * math.sqrt(doubt / precision)), 1.0)
            if math.isinf(doubt):
                counts = np.floor(times / times.sum() * _SAMPLES_WITHOUT_BOUND)
            if len(finer := subdivided(cuts, counts, most - len(cuts))) == len(cuts):
                break
            cuts = finer
        yield float(chords.sum()), float(longest.sum())
