"""How fast subjects go, and how far."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Self

import numpy as np
from pydantic import model_validator

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks import parameters
from sceneproof.checks.base import worst_of
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import MotionCheck, at
from sceneproof.checks.outcome import Observation, as_point
from sceneproof.checks.parameters import MILLIMETRE, SLACK, Length
from sceneproof.checks.proof import concluded
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.timeline import INSTANT, Span, between
from sceneproof.geometry.motion.track import Track, batches, lengths
from sceneproof.geometry.search.goal import Goal
from sceneproof.geometry.search.pieces import Quantity, subdivided
from sceneproof.scene.posed.clumps import Clump, clumps_of
from sceneproof.scene.posed.figure import figures_of
from sceneproof.scene.selection import Subject

_BLINK = 1e-6
"""Seconds over which a speed is read."""
_SMALLEST_JUMP = 2e-5
_FLOAT32_SPEED = 2e-4
"""Of the limit: what points stored in single precision add to a speed read from frame to frame."""
_MOST_PIECES = 1_000_000


def _metres_a_second(speed: float) -> str:
    return f"{wording.number(speed)} m/s"


def _speeds(track: Track, times: Floats, before: bool) -> Floats:
    """(k, n) speeds, each read within the piece that its time lies in."""
    pieces = track.pieces_of(times - 2 * INSTANT * before)
    starts, ends = track.grid[pieces], track.grid[pieces + 1]
    blinks = np.minimum(_BLINK, (ends - starts) / 4)
    early = np.clip(times - blinks / 2, starts, ends - blinks)
    late = early + blinks
    return lengths(track.at(late, True) - track.at(early)) / (late - early)[:, None]


def _jumps(track: Track) -> tuple[Floats, Floats]:
    """The keys at which the points leap, and how far."""
    span = track.span
    keys = between(track.keys, span.start, span.end + 3 * INSTANT * (not span.open))
    parts = batches(len(keys), track.count)
    leaps = [lengths(track.at(keys[p]) - track.at(keys[p], True)).max(axis=1) for p in parts]
    sizes = np.concatenate([np.empty(0), *leaps])
    return keys[sizes > _SMALLEST_JUMP], sizes[sizes > _SMALLEST_JUMP]


class Speed(MotionCheck):
    """No point of a subject moves faster than `max`. A jump breaks any limit."""

    kind, unit, measures = "speed", "m/s", "peak speed"

    max: parameters.Speed

    def sentence(self) -> str:
        return f"No point of {self.select} moves faster than {_metres_a_second(self.max)}"

    def wanted(self) -> str:
        return f"at most {_metres_a_second(self.max)}"

    def measure(self, subject: Subject, job: Job) -> Observation:
        span = job.span
        if span.is_moment and (duration := job.scene.clock.duration):
            # A speed needs some time to be read in.
            start = min(span.start, duration - 4 * _BLINK)
            span = Span(start, start + 4 * _BLINK)
        clumps = clumps_of(subject.parts, span, MILLIMETRE)
        moving = (each for each in clumps if each.hull().moves and not each.span.is_moment)
        seen = [one for clump in moving for one in self._observe(subject.name, clump, job)]
        return worst_of(seen or [Observation(subject.name, Status.PASS, measured=0.0)])

    def _observe(self, name: str, clump: Clump, job: Job) -> Iterator[Observation]:
        track = clump.track()

        def values(times: Floats, before: bool) -> Floats:
            parts = batches(len(times), track.count)
            return np.concatenate([_speeds(track, times[p], before).max(axis=1) for p in parts])

        def excess(starts: Floats, ends: Floats) -> Floats:
            return track.rates.acceleration[track.pieces_of(starts)] * (ends - starts) / 2

        def ceiling(starts: Floats) -> Floats:
            return track.rates.speed[track.pieces_of(starts)]

        goal = Goal(self.max * (1 + _FLOAT32_SPEED) + SLACK, precision=1e-4)
        worst = Quantity(track.keys, values, excess, 2 * track.count, ceiling).worst(
            clump.span, goal
        )
        index = int(_speeds(track, np.array([worst.time]), False).argmax())
        part = clump.part_of(index).name
        message = f"reaches {_metres_a_second(worst.value)}{job.when(worst.time)}"
        message += ("" if part == name else f" (at {part})") + f"; wanted: {self.wanted()}"
        seen = Observation(
            name,
            Status.FAIL,
            message,
            "too-fast",
            worst.value,
            worst.value,
            time=worst.time,
            place=as_point(at(track, worst.time)[index]),
        )
        yield concluded(seen, worst, goal)
        keys, sizes = _jumps(track)
        if len(keys):
            time, size = float(keys[sizes.argmax()]), float(sizes.max())
            in_a_frame = size / job.scene.clock.frame
            more = f", the largest of {len(keys):,} jumps" if len(keys) > 1 else ""
            yield Observation(
                name,
                Status.FAIL,
                f"jumps {wording.length(size)} in no time{job.when(time)}{more}; blend between its keys",
                "jumps",
                in_a_frame if in_a_frame > self.max else None,
                in_a_frame,
                time=time,
                place=as_point(at(track, time).mean(axis=0)),
            )


class Travel(MotionCheck):
    """The middle of each subject travels that far along its path. A jump is no travel.

    Where its parts move differently, the largest counts.
    """

    kind, measures = "travel", "the length of the path"

    distance: Length | None = None
    min: Length | None = None
    max: Length | None = None
    tolerance: Length = MILLIMETRE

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
        low, high = map(wording.length, (self._range[0], min(self._range[1], 1e12)))
        if self.distance is not None:
            return f"{low} ± {wording.length(self.tolerance)}"
        return (
            f"at least {low}"
            if self.max is None
            else f"{low} to {high}"
            if self.min
            else f"at most {high}"
        )

    def measure(self, subject: Subject, job: Job) -> Observation:
        least = most = jumped = 0.0
        for figure in figures_of(subject.parts, job.span, MILLIMETRE):
            track = figure.main.middle()
            low, high = _path_length(track, max(self.tolerance / 20, SLACK))
            least, most, jumped = least + low, most + high, jumped + float(_jumps(track)[1].sum())
        low, high = self._range[0] - self.tolerance - SLACK, self._range[1] + self.tolerance + SLACK
        message = f"travels {wording.length(least)}"
        message += f" and jumps {wording.length(jumped)}" if jumped else ""
        status, code = Status.FAIL, "wrong-distance"
        if low <= least and most + jumped <= high:
            status = Status.PASS
        elif low <= most and least + jumped <= high:
            status, code = Status.UNKNOWN, "unproved"
            message += " or a little more, which could not be bounded closely enough"
        off = max(self._range[0] - least, least - self._range[1])
        return Observation(
            subject.name, status, f"{message}; wanted: {self.wanted()}", code, least, off
        )


def _path_length(track: Track, precision: float) -> tuple[float, float]:
    """Bounds on the length of a single point's path, without its jumps."""
    keys = track.grid
    if not track.moves or track.span.is_moment:
        return 0.0, 0.0
    cuts = keys
    for _ in range(6):
        starts, ends = cuts[:-1], cuts[1:]
        chords = lengths(track.at(ends, True) - track.at(starts))[:, 0]
        pieces, times = track.pieces_of(starts), ends - starts
        # The mean of a speed is at most the root of the mean of its square.
        curved = np.hypot(chords, track.rates.acceleration[pieces] * times**2 / math.sqrt(12))
        longest = np.maximum(np.minimum(curved, track.rates.speed[pieces] * times), chords)
        doubt = float((longest - chords).sum())
        if doubt <= precision or len(cuts) > _MOST_PIECES:
            break
        finer = min(64.0, 1.5 * math.sqrt(doubt / precision))
        cuts = subdivided(cuts, np.where(longest > chords + 1e-12, finer, 1.0), _MOST_PIECES)
    return float(chords.sum()), float(longest.sum())
