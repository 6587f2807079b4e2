"""Net rotation."""

from __future__ import annotations

import math

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import MotionCheck, points_at
from sceneproof.checks.motion.movers import Mover, measure_main_mover
from sceneproof.checks.outcome import Measurement
from sceneproof.checks.parameters import Angle, AngleSize, Axis
from sceneproof.collision.rigid_groups import RigidGroup
from sceneproof.geometry.arrays import Floats, batches
from sceneproof.geometry.motion.pose import STATIC, Chain
from sceneproof.geometry.motion.timeline import merge
from sceneproof.geometry.motion.track import Track
from sceneproof.geometry.search.unwrapping import (
    AmbiguousRotation,
    Orientations,
    UnwrappedRotation,
    orientations_of,
    unwrap_rotation,
)
from sceneproof.geometry.tolerances import ANGLE_ROUNDING, TINY
from sceneproof.scene.selection import Subject

_STEP = math.radians(2)
_WHY_LOST = {
    "flips": "flips over at {}, so no one can say which way it turned; "
    "give it keys less than half a turn apart, and a scale that keeps its sign",
    "collapses": "is scaled to nothing at {}, so no one can say how it turns; "
    "ask `during` an interval in which it has a size",
    "too fast": "makes too many turns from {} on to count them; ask `during` a shorter interval",
}


def spin_against(group: RigidGroup, frame: Chain = STATIC) -> UnwrappedRotation:
    """How a group turns, along the axes that `frame` had at first. Raises `AmbiguousRotation`."""
    chain, track = group.world.chain, group.bounding_track()
    own = _fitted(track) if group.deforms else _of_chain(chain)
    theirs = _of_chain(frame)
    start = theirs(np.array([group.span.start]), False)

    def relative(times: Floats, before: bool) -> Floats:
        return own(times, before) @ theirs(times, before).mT @ start

    keys = merge((track.keys, frame.keys))
    orientations = own if frame is STATIC else relative
    return unwrap_rotation(orientations, keys, (chain, frame), group.span, _STEP)


def _of_chain(chain: Chain) -> Orientations:
    return orientations_of(lambda times, before: chain.matrices(times, before)[:, :3, :3], False)


def _fitted(track: Track) -> Orientations:
    """The rotations that best fit the points, from the largest of a few of their poses."""
    moments = np.linspace(track.span.start, track.span.end, 3, endpoint=False)
    poses = track.at(moments)
    poses -= poses.mean(axis=1, keepdims=True)
    sizes = np.linalg.norm(poses, axis=(1, 2))
    rest = poses[int((sizes >= sizes.max() / 2).argmax())] / max(sizes.max(), TINY)

    def covariances(times: Floats, before: bool) -> Floats:
        places = (track.at(times[part], before) for part in batches(len(times), track.count))
        return np.concatenate([rest.T @ (each - each[:, :1]) for each in places])

    return orientations_of(covariances, proper=True)


def lost_rotation(why: AmbiguousRotation) -> Measurement:
    message = _WHY_LOST[why.how].format(wording.seconds(round(why.time, 4)))
    return Measurement(None, None, message, code=why.how)


class Turns(MotionCheck):
    """Each subject's net rotation, whole turns counted, right-handed about a world axis.

    A jump counts the shorter way round. Where a subject's parts move differently, what goes
    with its own prim counts; failing that, they must all agree.

    A jump of 180°, or into a mirror image, is UNKNOWN. Rotation while the subject is hidden is not
    counted.
    """

    kind, unit, measures, compares_moments = "turns", "°", "the angle", True
    example = "select: /World/Crank, axis: z, angle: 720"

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
        return measure_main_mover(subject, job, self._measure_mover)

    def _measure_mover(self, mover: Mover) -> Measurement:
        try:
            total = np.degrees(np.sum([spin_against(run).steps.sum(axis=0) for run in mover], 0))
        except AmbiguousRotation as why:
            return lost_rotation(why)
        angle = float(total[wording.AXES.index(self.axis)])
        off, last = abs(angle - self.angle), mover[-1]
        message = f"turns {wording.degrees(angle)} about {self.axis}; wanted: {self.wanted()}"
        message += self._likely_cause(angle, total)
        end = last.span.start if last.span.open else last.span.end
        place = points_at(last.centre_track(), end)[0]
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
