"""How far subjects travel and turn in all."""

import math
from collections.abc import Iterator

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import (
    UNBOUNDED,
    MotionCheck,
)
from sceneproof.checks.motion.movers import Mover, measure_bulk, measure_whole, movers_of
from sceneproof.checks.motion.speed import jumps_of
from sceneproof.checks.outcome import Measurement
from sceneproof.checks.parameters import MILLIMETRE, Angle, AngleSize, Axis, Length
from sceneproof.collision.rigid_groups import RigidGroup
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import transform, union
from sceneproof.geometry.motion.pose import IDENTITY, STATIC, Chain, Pose
from sceneproof.geometry.motion.timeline import Span, merge
from sceneproof.geometry.motion.track import Track
from sceneproof.geometry.search.unwrapping import (
    AmbiguousRotation,
    Orientations,
    UnwrappedRotation,
    orientations_of,
    unwrap_rotation,
)
from sceneproof.geometry.search.worst_case import SAMPLES_WITHOUT_BOUND, subdivided
from sceneproof.geometry.tolerances import ANGLE_ROUNDING, FINEST_PRECISION, SLACK
from sceneproof.scene.placement import boxes_under, form_of
from sceneproof.scene.selection import Subject

_MOST_PIECES = {False: 1_000_000, True: 5_000}
"""Into how many pieces a path may be cut, by whether the subject deforms."""
_FLATTENED = 1e9
"""A prim's matrix with a larger condition number gives no usable axes."""
_SHARES = (1e-4, 1e-6, 1e-8)
"""The precisions tried in turn until one decides, as shares of the path's length."""
_STEP = math.radians(2)
_WHY_LOST = {
    "flips": "flips over at {}, so no one can say which way it turned; "
    "give it keys less than half a turn apart, and a scale that keeps its sign",
    "collapses": "is scaled to nothing at {}, so no one can say how it turns; "
    "ask `during` an interval in which it has a size",
    "too fast": "makes too many turns from {} on to count them; ask `during` a shorter interval",
}


class Travel(MotionCheck):
    """The middle of each subject travels that far along its path, there and back counted.

    The middle is the centre of its own box, or the mean of its points if they are animated.
    A jump, or a swap of one mesh for another, counts against the most that it may travel, but not
    towards the least. Where a subject's parts move differently, its bulk counts.

    Motion while the subject is hidden is not counted.
    """

    kind, measures, compares_moments = "travel", "the length of the path", True
    example, follows_swaps = "select: /World/Ram, distance: 200 mm", True

    distance: Length | None = None
    """How far it must travel."""
    min: Length | None = None
    """The least, in place of `distance`."""
    max: Length | None = None
    """The most, in place of `distance`."""
    tolerance: Length = MILLIMETRE
    """On `distance`, `min` and `max` alike."""

    def validate_parameters(self) -> None:
        if self.distance is None and not self.min and self.max is None:
            raise ValueError("give `distance`, `min` or `max`")
        if self.distance is not None and (self.min is not None or self.max is not None):
            raise ValueError("give `distance`, or `min` and `max`, not both")
        if self.min and self.max is None and self.min <= self.tolerance:
            raise ValueError("`min` is within `tolerance` of 0, so it could never fail")
        if self._range[0] > self._range[1]:
            raise ValueError("`min` is more than `max`")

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

    def measure_over(self, subject: Subject, job: Job) -> Measurement:
        movers = movers_of(subject, job.span)
        return measure_bulk(subject, movers, job, lambda each: self._measure_mover(subject, each))

    def _measure_mover(self, subject: Subject, mover: Mover) -> Measurement:
        tracks = [_middle(mover, run, subject) for run in mover.runs]
        budget = _MOST_PIECES[mover.patch is not None]
        low, high = self._range[0] - self.tolerance - SLACK, self._range[1] + self.tolerance + SLACK
        jumped = sum(float(jumps_of(track)[1].sum()) for track in tracks)
        for bounds in zip(*(_path_lengths(track, budget) for track in tracks), strict=True):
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
            return Measurement(passes, least, message, off, code="wrong-distance")
        doubt = UNBOUNDED if math.isinf(most) else "allow more tolerance"
        message += f"; it may travel more between the moments sampled: {doubt}"
        return Measurement(None, least, message, off, code="unproved")


def _middle(mover: Mover, group: RigidGroup, subject: Subject) -> Track:
    """The box is taken along a prim's own axes, so that it does not matter which ops are keyed."""
    if mover.patch and mover.patch.is_piece:
        return Track(mover.patch.fit.centre[None], Pose(IDENTITY, mover.chain), group.span)
    owner = subject if group.world.chain is subject.pose.chain else group.parts[0]
    axes = owner.pose.matrix
    if group.deforms or not np.linalg.cond(axes[:3, :3]) < _FLATTENED:
        return group.centre_track()
    forms = [form_of(part, group.span.start) for part in group.parts]
    matrices = np.array([part.pose.matrix for part in group.parts]) @ np.linalg.inv(axes)
    centre = union(boxes_under(forms, matrices)).mean(axis=0, keepdims=True)
    return Track(transform(centre, axes), group.world, group.span)


def _path_lengths(track: Track, most: int) -> Iterator[tuple[float, float]]:
    """For each of `_SHARES`, bounds on the length of a point's path, without its jumps."""
    cuts = track.grid
    if not track.moves or track.span.is_moment:
        yield from ((0.0, 0.0) for _ in _SHARES)
        return
    for share in _SHARES:
        while True:
            starts, ends = cuts[:-1], cuts[1:]
            chords = lengths(track.at(ends, True) - track.at(starts))[:, 0]
            pieces, times = track.intervals_of(starts), ends - starts
            # The mean of a speed is at most the root of the mean of its square.
            curved = np.hypot(chords, track.rates.acceleration[pieces] * times**2 / math.sqrt(12))
            longest = np.maximum(np.minimum(curved, track.rates.speed[pieces] * times), chords)
            doubt = float((longest - chords).sum())
            precision = max(share * chords.sum(), FINEST_PRECISION)
            if doubt <= precision or len(cuts) > most / 2:
                break
            counts = np.where(longest > chords, min(16, 1.5 * math.sqrt(doubt / precision)), 1.0)
            if math.isinf(doubt):
                counts = np.floor(times / times.sum() * SAMPLES_WITHOUT_BOUND)
            if len(finer := subdivided(cuts, counts, most - len(cuts))) == len(cuts):
                break
            cuts = finer
        yield float(chords.sum()), float(longest.sum())


def spin_against(chain: Chain, span: Span, frame: Chain = STATIC) -> UnwrappedRotation:
    """How a chain turns, along the axes that `frame` had at first. Raises `AmbiguousRotation`."""
    own, theirs = _of_chain(chain), _of_chain(frame)
    start = theirs(np.array([span.start]), False)

    def relative(times: Floats, before: bool) -> Floats:
        return own(times, before) @ theirs(times, before).mT @ start

    keys = merge((chain.keys, frame.keys))
    orientations = own if frame is STATIC else relative
    return unwrap_rotation(orientations, keys, (chain, frame), span, _STEP)


def _of_chain(chain: Chain) -> Orientations:
    return orientations_of(lambda times, before: chain.matrices(times, before)[:, :3, :3])


def lost_rotation(why: AmbiguousRotation) -> Measurement:
    message = _WHY_LOST[why.how].format(wording.seconds(round(why.time, 4)))
    return Measurement(False if why.how == "flips" else None, None, message, code=why.how)


class Turns(MotionCheck):
    """Each subject's net rotation, whole turns counted, right-handed about a world axis.

    A jump counts the shorter way round. Where a subject's parts move differently, its bulk
    counts, and it is UNKNOWN if 5% of its area does otherwise, and does not just turn in its place.

    A jump of 180°, or into a mirror image, FAILs. Rotation while the subject is hidden is not
    counted.
    """

    kind, unit, measures, compares_moments = "turns", "°", "the angle", True
    example, follows_swaps = "select: /World/Crank, axis: z, angle: 720", True

    axis: Axis
    """Of the world."""
    angle: Angle
    """Positive is anticlockwise, seen from the axis's positive end."""
    tolerance: AngleSize = 1.0
    """By how much it may miss the angle."""

    def sentence(self) -> str:
        return f"{self.select} turns {self.wanted()} about {self.axis}"

    def wanted(self) -> str:
        return f"{wording.degrees(self.angle)} ± {wording.degrees(self.tolerance)}"

    def measure_over(self, subject: Subject, job: Job) -> Measurement:
        return measure_whole(subject, movers_of(subject, job.span), job, self._measure_mover)

    def _measure_mover(self, mover: Mover) -> Measurement:
        try:
            spins = [spin_against(mover.chain, run.span) for run in mover.runs]
        except AmbiguousRotation as why:
            return lost_rotation(why)
        total = np.degrees(np.sum([spin.steps.sum(axis=0) for spin in spins], axis=0))
        angle = float(total[wording.AXES.index(self.axis)])
        off, last = abs(angle - self.angle), mover.runs[-1]
        message = f"turns {wording.degrees(angle)} about {self.axis}; wanted: {self.wanted()}"
        message += self._likely_cause(angle, total)
        end = last.span.start if last.span.open else last.span.end
        place = transform(mover.box, mover.chain.at(end)).mean(axis=0)
        holds = off <= self.tolerance + ANGLE_ROUNDING
        return Measurement(
            holds, angle, message, off, code="wrong-turn", place=place, time=last.span.end
        )

    def _likely_cause(self, angle: float, total: Floats) -> str:
        main = int(np.abs(total).argmax())
        if wording.AXES[main] != self.axis and abs(total[main]) > self.tolerance:
            return f"; it turns {wording.degrees(total[main])} about {wording.AXES[main]}"
        if abs(angle + self.angle) <= self.tolerance:
            return "; it turns the other way"
        if abs((angle - self.angle + 180) % 360 - 180) <= self.tolerance:
            return (
                "; it ends in the right pose but is whole turns out, so do not wrap its angles, "
                "and key quaternions and matrices less than 180° apart"
            )
        return ""
