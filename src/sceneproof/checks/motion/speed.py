"""How fast subjects go."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks import parameters
from sceneproof.checks.base import worst_of
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import (
    MotionCheck,
    concluded,
    fine_clumps,
    in_part,
    new_points,
    plotted,
)
from sceneproof.checks.outcome import Curve, Observation, as_point
from sceneproof.checks.parameters import SLACK
from sceneproof.collision.rigid_groups import RigidGroup
from sceneproof.collision.visible_geometry import cloud_of
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.motion.steps import Rates
from sceneproof.geometry.motion.timeline import INSTANT, Span, between, piece_at
from sceneproof.geometry.motion.track import Track, batches, lengths
from sceneproof.geometry.search.goal import Goal
from sceneproof.geometry.search.pieces import Quantity
from sceneproof.geometry.tolerances import FLOAT32_SHARE
from sceneproof.scene.selection import Subject

_BLINK = 1e-6
"""The fewest seconds over which a speed is read."""
_MOMENT = 1e-3
"""Seconds that stand for one moment."""
_SMALLEST_JUMP = 2e-5
_FLOAT32_SPEED = 2e-4
"""Of the limit: what points stored in single precision add to a speed read from frame to frame."""
_FLOAT64_SHARE = 1e-15
_STUBBORN = 16
"""Once a piece between two keys is in so many parts, a bound from all the points is worth it."""


def _metres_a_second(speed: float) -> str:
    return f"{wording.number(speed)} m/s"


def jumps_of(track: Track, from_start: bool = False) -> tuple[Floats, Floats]:
    """The keys at which the points leap, and how far."""
    span = track.span
    start, end = span.start - 3 * INSTANT * from_start, span.end + 3 * INSTANT * (not span.open)
    keys = between(track.keys, start, end)
    parts = batches(len(keys), track.count)
    leaps = [lengths(track.at(keys[p]) - track.at(keys[p], True)).max(axis=1) for p in parts]
    sizes = np.concatenate([np.empty(0), *leaps])
    return keys[sizes > _SMALLEST_JUMP], sizes[sizes > _SMALLEST_JUMP]


class _Pace:
    """The speed of a clump's fastest point, read from where it is a blink apart."""

    def __init__(self, clump: RigidGroup) -> None:
        self._clump, self.cloud = clump, cloud_of(clump)
        self.track = track = self.cloud.track
        self._ceilings, self._is_tight = track.rates.speed.copy(), np.zeros(len(track.grid), bool)
        # Skinning in single precision makes a short blink noisy, as curving blurs a long one.
        spans, bends = np.diff(track.grid), track.rates.acceleration
        balanced = np.sqrt(2 * self._noise / np.maximum(bends, 1e-300))
        self._blinks = np.minimum(np.where(np.isinf(bends), _MOMENT, balanced.clip(_BLINK)), spans)

    @cached_property
    def _noise(self) -> float:
        """Metres by which rounding can lengthen a step."""
        part, grid = self._clump.parts[0], self.track.grid
        times = grid[: -1 : max(1, len(grid) // 16)]
        places = self.track.at(times)
        if not (self._clump.deforms and part.shape.skinned):
            return _FLOAT64_SHARE * max(1.0, float(np.abs(places).max()))
        return FLOAT32_SHARE * float(lengths(places - part.pose.matrices(times)[:, 3:, :3]).max())

    def quantity(self) -> Quantity:
        return Quantity(
            self.track.keys,
            self._fastest,
            self._excess,
            lambda: 2 * self.cloud.cost(),
            self._ceiling,
        )

    def fastest_point(self, time: float) -> int:
        times = np.array([time])
        velocities = self._velocities(times, self.track.pieces_of(times))
        return int(lengths(self.cloud.spread(velocities)).argmax())

    def _velocities(self, times: Floats, pieces: Ints) -> Floats:
        """Each read within its piece."""
        track, blinks = self.track, self._blinks[pieces]
        early = np.clip(times - blinks / 2, track.grid[pieces], track.grid[pieces + 1] - blinks)
        late = early + blinks
        return (track.at(late, True) - track.at(early)) / (late - early)[:, None, None]

    def _fastest(self, times: Floats, before: bool) -> Floats:
        pieces = piece_at(self.track.grid[1:-1], times, before)
        speeds = np.concatenate([
            self.cloud.longest(self._velocities(times[batch], pieces[batch]))
            for batch in batches(len(times), self.track.count)
        ])  # fmt: skip
        return np.asarray((speeds - self._noise / self._blinks[pieces]).clip(0))

    def _excess(self, starts: Floats, ends: Floats) -> Floats:
        pieces = self.track.pieces_of(starts)
        bends, blinks = self.track.rates.acceleration[pieces], self._blinks[pieces]
        # A straight step's rounding is the data's own, and no reason to doubt.
        blur = np.where(bends > 0, bends * blinks / 2 + 2 * self._noise / blinks, 0)
        return np.asarray(bends * (ends - starts) / 2 + blur)

    def _ceiling(self, starts: Floats) -> Floats:
        """A box's corners outrun the rim of a wheel, whose even speed no cutting would settle."""
        pieces, grid = self.track.pieces_of(starts), self.track.grid
        is_stubborn = np.bincount(pieces, minlength=len(grid)) >= _STUBBORN
        due = np.flatnonzero(is_stubborn & ~self._is_tight)
        if len(due) and self.cloud.is_affine:
            points, chain = self._clump.points, self._clump.world.chain
            for batch in batches(len(due), len(points)):
                some = due[batch]
                rates = chain.carry(points, Rates.filled(len(some), 0), grid[some], grid[some + 1])
                self._ceilings[some], self._is_tight[some] = rates.speed, True
        return self._ceilings[pieces]


class Speed(MotionCheck):
    """No point of a subject moves faster than `max`. A jump breaks any limit."""

    kind, unit, measures = "speed", "m/s", "peak speed"
    example = "select: /World/Cart, max: 1.5"

    max: parameters.Speed
    """In m/s, or with a unit."""

    def sentence(self) -> str:
        return f"No point of {self.select} moves faster than {_metres_a_second(self.max)}"

    def wanted(self) -> str:
        return f"at most {_metres_a_second(self.max)}"

    def measure(self, subject: Subject, job: Job) -> Observation:
        span = job.span
        if span.is_moment and (duration := job.scene.clock.duration):
            # A speed needs some time to be read in: what follows, or at the very end, what led up.
            blink = _MOMENT if any(part.shape.skinned for part in subject.parts) else 4 * _BLINK
            start = min(span.start, duration - blink)
            span = Span(start, start + blink)
        moving = [part for part in subject.parts if part.changes]
        clumps = (each for each in fine_clumps(moving, span) if not each.span.is_moment)
        seen = [one for clump in clumps for one in self._observe(subject.name, clump, job)]
        doubt = new_points(subject, span)
        return worst_of([*seen, doubt or Observation(subject.name, Status.PASS, measured=0.0)])

    def _observe(self, name: str, clump: RigidGroup, job: Job) -> Iterator[Observation]:
        pace = _Pace(clump)
        goal = Goal(self.max * (1 + _FLOAT32_SPEED) + SLACK, precision=1e-4)
        quantity = pace.quantity()
        worst = quantity.worst(clump.span, goal)
        speed, time = worst.value, worst.time
        if worst.bound <= goal.limit:
            yield Observation(name, Status.PASS, measured=speed, badness=speed)
        else:
            index = pace.fastest_point(time)
            message = (
                f"reaches {_metres_a_second(speed)}{job.when(time)}"
                f"{in_part(clump.part_of(index), name)}; wanted: {self.wanted()}"
            )
            place = as_point(pace.cloud.at(time)[index])
            seen = Observation(
                name, Status.FAIL, message, "too-fast", speed, speed, time=time, place=place
            )
            span = plotted(clump.span)
            curve = Curve("speed", "m/s", quantity.at, (span.start, span.end), max=self.max)
            yield concluded(replace(seen, curve=None if job.span.is_moment else curve), worst, goal)
        was_shown = clump.parts[0].shown.at(clump.span.start - _BLINK)
        keys, _ = jumps_of(pace.track, from_start=job.span.is_moment and was_shown)
        if len(keys):
            yield self._jumping(name, clump, pace, keys, job)

    def _jumping(
        self, name: str, clump: RigidGroup, pace: _Pace, keys: Floats, job: Job
    ) -> Observation:
        track = pace.track
        sizes = np.concatenate([
            pace.cloud.longest(track.at(keys[batch]) - track.at(keys[batch], True))
            for batch in batches(len(keys), track.count)
        ])  # fmt: skip
        time, size = float(keys[(sizes > sizes.max() - SLACK).argmax()]), float(sizes.max())
        in_a_frame = size / job.scene.clock.frame
        more = f", the largest of {len(keys):,} jumps" if len(keys) > 1 else ""
        fix = "blend between its keys, or hide it while it jumps"
        if any(part.coasts for part in clump.parts):
            fix = "its authored velocities do not lead to its next sample, so mend or remove them"
        was, now = (
            as_point(track.at(np.array([time]), eve)[0].mean(axis=0)) for eve in (True, False)
        )
        return Observation(
            name,
            Status.FAIL,
            f"jumps {wording.length(size)} in no time{job.when(time)}{more}; {fix}",
            "jumps",
            in_a_frame if in_a_frame > self.max else None,
            in_a_frame,
            time=time,
            place=now,
            segment=(was, now),
        )
