"""How fast subjects go."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks import parameters
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import (
    MotionCheck,
    conclude_motion,
    fine_groups,
    in_part,
    max_lengths,
    plot_span,
    topology_doubt,
)
from sceneproof.checks.outcome import Curve, Measurement, worst_of
from sceneproof.collision.rigid_groups import RigidGroup, moving_points_of
from sceneproof.geometry.arrays import Floats, batches, lengths
from sceneproof.geometry.motion.steps import MotionBounds
from sceneproof.geometry.motion.timeline import Span, between, interval_at
from sceneproof.geometry.motion.track import Track
from sceneproof.geometry.search.worst_case import SearchGoal, TimeFunction
from sceneproof.geometry.tolerances import (
    DISTANCE_PRECISION,
    FLOAT32_SHARE,
    FLOAT64_SHARE,
    INSTANT,
    SLACK,
    SMALLEST_JUMP,
    SPEED_ROUNDING_SHARE,
    TIME_ROUNDING,
    TINY,
)
from sceneproof.scene.flipbook import Flipbook, join_swaps
from sceneproof.scene.selection import Subject

_MOMENT = 1e-3
"""Seconds over which a speed is read where rounding is coarse, as in skinning."""
_SPLITS_TO_TIGHTEN = 16
"""Once a piece between two keys is in so many parts, a bound from all the points is worth it."""


def _metres_a_second(speed: float) -> str:
    return f"{wording.number(speed)} m/s"


def jumps_of(track: Track, from_start: bool = False) -> tuple[Floats, Floats]:
    """The keys at which the points jump, and how far."""
    span = track.span
    start, end = span.start - 3 * INSTANT * from_start, span.end + 3 * INSTANT * (not span.open)
    keys = between(track.keys, start, end)
    parts = batches(len(keys), track.count)
    jumps = [lengths(track.at(keys[p]) - track.at(keys[p], True)).max(axis=1) for p in parts]
    sizes = np.concatenate([np.empty(0), *jumps])
    return keys[sizes > SMALLEST_JUMP], sizes[sizes > SMALLEST_JUMP]


class _PeakSpeed:
    """The speed of a rigid group's fastest point, by finite differences."""

    def __init__(self, group: RigidGroup) -> None:
        self._group, self.cloud = group, moving_points_of(group)
        self.track = track = self.cloud.track
        self._ceilings, self._is_tight = track.rates.speed.copy(), np.zeros(len(track.grid), bool)
        # The time step balances rounding noise, which grows as it shortens, against curvature.
        spans, accelerations = np.diff(track.grid), track.rates.acceleration
        balanced = np.sqrt(2 * self._noise / np.maximum(accelerations, TINY))
        self._steps = np.minimum(
            np.where(np.isinf(accelerations), _MOMENT, balanced.clip(TIME_ROUNDING)), spans
        )

    @cached_property
    def _noise(self) -> float:
        """Metres by which rounding can lengthen a step."""
        part, grid = self._group.parts[0], self.track.grid
        times = grid[: -1 : max(1, len(grid) // 16)]
        places = self.track.at(times)
        if not (self._group.deforms and part.shape.skinned):
            return FLOAT64_SHARE * max(1.0, float(np.abs(places).max()))
        return FLOAT32_SHARE * float(lengths(places - part.pose.matrices(times)[:, 3:, :3]).max())

    def quantity(self) -> TimeFunction:
        keys, cost = self.track.keys, self.cloud.cost
        return TimeFunction(keys, self._fastest, self._excess, lambda: 2 * cost(), self._ceiling)

    def fastest_point(self, time: float) -> int:
        velocities = self._velocities(np.array([time]), before=False)
        return int(lengths(self.cloud.interpolate(velocities)).argmax())

    def _velocities(self, times: Floats, before: bool) -> Floats:
        """Each difference is taken within one piece, so that it spans no key."""
        track, pieces = self.track, interval_at(self.track.grid[1:-1], times, before)
        steps = self._steps[pieces]
        early = np.clip(times - steps / 2, track.grid[pieces], track.grid[pieces + 1] - steps)
        late = early + steps
        return (track.at(late, True) - track.at(early)) / (late - early)[:, None, None]

    def _fastest(self, times: Floats, before: bool) -> Floats:
        pieces = interval_at(self.track.grid[1:-1], times, before)
        speeds = max_lengths(self.cloud, times, lambda at: self._velocities(at, before))
        return np.asarray((speeds - self._noise / self._steps[pieces]).clip(0))

    def _excess(self, starts: Floats, ends: Floats) -> Floats:
        pieces = self.track.intervals_of(starts)
        accelerations, steps = self.track.rates.acceleration[pieces], self._steps[pieces]
        # Motion in a straight line is read exactly: its rounding is in the data itself.
        blur = np.where(accelerations > 0, accelerations * steps / 2 + 2 * self._noise / steps, 0)
        return np.asarray(accelerations * (ends - starts) / 2 + blur)

    def _ceiling(self, starts: Floats) -> Floats:
        """An upper bound on the speed, from all the points where the box's corners are too loose.

        A wheel's box has corners faster than its rim, and bisection never settles a steady speed.
        """
        pieces, grid = self.track.intervals_of(starts), self.track.grid
        is_slow = np.bincount(pieces, minlength=len(grid)) >= _SPLITS_TO_TIGHTEN
        due = np.flatnonzero(is_slow & ~self._is_tight)
        if len(due) and self.cloud.is_affine:
            points, chain = self._group.points, self._group.world.chain
            for batch in batches(len(due), len(points)):
                some = due[batch]
                at_rest = MotionBounds.filled(len(some), 0)
                rates = chain.propagate(points, at_rest, grid[some], grid[some + 1])
                self._ceilings[some], self._is_tight[some] = rates.speed, True
        return self._ceilings[pieces]


class Speed(MotionCheck):
    """No point of a subject moves faster than `max`.

    A jump breaks any limit, and so does swapping one mesh for another in a different place.
    It allows 0.02% over the limit for rounding.
    """

    kind, unit, measures = "speed", "m/s", "peak speed"
    example, follows_swaps = "select: /World/Cart, max: 1.5", True

    max: parameters.Speed
    """In m/s, or with a unit."""

    def sentence(self) -> str:
        return f"No point of {self.select} moves faster than {_metres_a_second(self.max)}"

    def wanted(self) -> str:
        return f"at most {_metres_a_second(self.max)}"

    def measure_over(self, subject: Subject, job: Job) -> Measurement:
        span, subject = job.span, replace(subject, parts=join_swaps(subject.parts))
        if span.is_moment and (duration := job.scene.clock.duration):
            # A speed needs some time to be read in: what follows, or at the very end, what led up.
            is_skinned = any(part.shape.skinned for part in subject.parts)
            step = _MOMENT if is_skinned else 4 * TIME_ROUNDING
            start = min(span.start, duration - step)
            span = Span(start, start + step)
        moving = [part for part in subject.parts if part.changes]
        groups = (each for each in fine_groups(moving, span) if not each.span.is_moment)
        found = [one for group in groups for one in self._measure_group(subject.path, group, job)]
        return worst_of([*found, topology_doubt(subject, span) or Measurement(True, 0.0)])

    def _measure_group(self, name: str, group: RigidGroup, job: Job) -> Iterator[Measurement]:
        peak = _PeakSpeed(group)
        goal = SearchGoal(self.max * (1 + SPEED_ROUNDING_SHARE) + SLACK, DISTANCE_PRECISION)
        quantity = peak.quantity()
        worst = quantity.worst(group.span, goal)
        speed, time = worst.value, worst.time
        if worst.bound <= goal.limit:
            yield Measurement(True, speed)
        else:
            index = peak.fastest_point(time)
            message = (
                f"reaches {_metres_a_second(speed)}{job.when(time)}"
                f"{in_part(group.part_of(index), name)}; wanted: {self.wanted()}"
            )
            span, place = plot_span(group.span), peak.cloud.at(time)[index]
            failure = Measurement(False, speed, message, code="too-fast", place=place)
            if not job.span.is_moment:
                curve = Curve("speed", "m/s", quantity.at, (span.start, span.end), max=self.max)
                failure = replace(failure, curve=curve)
            yield conclude_motion(failure, worst, goal)
        was_shown = group.parts[0].shown.at(group.span.start - TIME_ROUNDING)
        keys, _ = jumps_of(peak.track, from_start=job.span.is_moment and was_shown)
        if len(keys):
            yield self._largest_jump(group, peak, keys, job)

    def _largest_jump(
        self, group: RigidGroup, peak: _PeakSpeed, keys: Floats, job: Job
    ) -> Measurement:
        track = peak.track
        sizes = max_lengths(peak.cloud, keys, lambda at: track.at(at) - track.at(at, True))
        time, size = float(keys[(sizes > sizes.max() - SLACK).argmax()]), float(sizes.max())
        in_a_frame = size / job.scene.clock.frame
        more = f", the largest of {len(keys):,} jumps" if len(keys) > 1 else ""
        fix = "blend between its keys"
        if any(part.has_velocities for part in group.parts):
            fix = "its authored velocities do not lead to its next sample, so mend or remove them"
        if isinstance(group.parts[0].shape, Flipbook):
            fix = (
                "one mesh is swapped for another, so animate a single one; "
                "if they are separate things, select each"
            )
        was, now = (track.at(np.array([time]), before)[0].mean(axis=0) for before in (True, False))
        return Measurement(
            False,
            in_a_frame if in_a_frame > self.max else None,
            f"jumps {wording.length(size)} in no time{job.when(time)}{more}; {fix}",
            badness=in_a_frame,
            code="jumps",
            place=now,
            segment=(was, now),
            time=time,
        )
