"""A hinge's place, axis and range, read from the motion."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, WithJsonSchema

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.base import only_target
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import (
    MotionCheck,
    Separation,
    inverse_at,
    measure_each,
    own_target,
    tracking_doubt,
)
from sceneproof.checks.motion.movers import (
    Mover,
    Targets,
    measure_bulk,
    measure_whole,
    movers_of,
    targets_of,
)
from sceneproof.checks.motion.travel import lost_rotation, spin_against
from sceneproof.checks.outcome import Curve, Measurement, Settled
from sceneproof.checks.parameters import (
    MILLIMETRE,
    AngleRange,
    AngleSize,
    Length,
    Number,
    Selector,
    Vector,
    within,
)
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import corners, diagonal, transform
from sceneproof.geometry.motion.pose import STATIC, Chain, relative_poses
from sceneproof.geometry.motion.track import MovingPoints, Track
from sceneproof.geometry.search.unwrapping import AmbiguousRotation
from sceneproof.geometry.tolerances import ANGLE_ROUNDING
from sceneproof.scene.selection import Selection, Subject

_FRAME_SIZE = 0.5
"""Metres along the line to either side, for a subject that has no size, such as a camera."""
_NO_TURN, _CLEAR_TURN, _STRETCH = 1e-5, 1e-2, 1e-3
"""Singular values of a move less the identity, by which a message tells what kind it is."""


def _direction(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    name = value.strip().lower().replace("−", "-")
    if name.lstrip("+-") not in ("x", "y", "z") or len(name) > 2:
        raise ValueError("must be x, y, z, one of them with a minus, or three numbers")
    return tuple((np.eye(3)[wording.AXES.index(name[-1])] * (-1 if name[0] == "-" else 1)).tolist())


AnyAxis = Annotated[
    tuple[Number, Number, Number],
    BeforeValidator(_direction),
    WithJsonSchema({"type": ["string", "array"]}),
]


class Hinge(MotionCheck):
    """Each subject swings about one line, and only about that.

    Angles are right-handed about `axis`, and 0 is the pose at the start of the interval.
    A subject that never turns shows no hinge, and fails. Where a subject's parts move
    differently, its bulk counts, and so does the target's. It is UNKNOWN if 5% of its area does
    otherwise, and does not just turn in its place. One that bends fails.

    It measures the motion, and reads no physics joint. Use `rigid` to find stretching across the
    line.
    """

    kind, unit, compares_moments = "hinge", "°", True
    example = "select: /World/Door, point: [2, 0, 0], axis: z, range: [0, 90]"
    measures, follows_swaps = "[least, greatest] angle reached", True

    point: Vector
    """On the hinge line, in the world at the start of the interval."""
    axis: AnyAxis
    """The line's direction then: x, y, z, -x and so on, or three numbers."""
    range: AngleRange | None = None
    """The least and the greatest angle, both of which it must reach."""
    limits: AngleRange | None = None
    """Angles that it must not pass, but need not reach."""
    target: Selector | None = None
    """The one prim that it is hinged to, where that moves too."""
    tolerance: Length = MILLIMETRE
    """How far the line may drift, along the length of the subject."""
    angle_tolerance: AngleSize = 1.0
    """For `range` and `limits`. A smaller swing is no turn."""

    def validate_parameters(self) -> None:
        if not any(self.axis):
            raise ValueError("`axis` has no direction")
        for name, ends in (("range", self.range), ("limits", self.limits)):
            if ends is not None and max(ends[0], -ends[1]) > self.angle_tolerance:
                raise ValueError(f"`{name}` must include 0, which is the pose at the start")
        if self.range and self.limits:
            beyond = max(self.limits[0] - self.range[0], self.range[1] - self.limits[1])
            if beyond > 2 * self.angle_tolerance:
                raise ValueError("`range` reaches beyond `limits`, so nothing could pass")

    def sentence(self) -> str:
        axis = f"({', '.join(map(wording.number, self.axis))})"
        on = f" on {self.target}" if self.target else ""
        line = f"the line through {wording.point(self.point)} along {axis}"
        angles = f", {self.wanted()}" if self.range or self.limits else ""
        return f"{self.select} swings{on} about {line}{angles}"

    def wanted(self) -> str:
        asked = [
            f"{word} {wording.degrees(ends[0])} to {wording.degrees(ends[1])}"
            for word, ends in (("from", self.range), ("within", self.limits))
            if ends is not None
        ]
        return " and ".join(asked) or "any angle"

    @property
    def _unit_axis(self) -> Floats:
        return np.asarray(np.array(self.axis) / np.linalg.norm(self.axis))

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        target = None
        if self.target:
            targets, missing = targets_of(self, self.target, job)
            if missing:
                raise Settled(*missing)
            target = only_target(Selection(self.target, targets), job)
        known = Targets(job.span)
        return measure_each(subjects, job, lambda each: self._measure_on(each, target, known, job))

    def _measure_on(
        self, subject: Subject, target: Subject | None, known: Targets, job: Job
    ) -> Measurement:
        def against(frame: Chain) -> Measurement:
            return measure_whole(
                subject, own, job, lambda one: self._measure_mover(one, frame, job)
            )

        own = movers_of(subject, job.span)
        if target is None:
            return against(STATIC)
        if target.path == subject.path:
            return own_target(subject.path)
        if doubt := tracking_doubt(target, job):
            return doubt
        if theirs := known.movers(target, subject):
            return measure_bulk(target, theirs, job, lambda mover: against(mover.chain))
        return against(target.pose.chain)

    def _measure_mover(self, mover: Mover, frame: Chain, job: Job) -> Measurement:
        span, start = mover.runs[0].span, mover.runs[0].span.start
        mine, theirs = inverse_at(mover.chain, start), inverse_at(frame, start)
        if mover.patch and not mover.patch.is_rigid:
            message = "bends or stretches, so it has no one hinge; move it as a rigid body"
            return Measurement(False, None, message, code="deforms")
        if mover.runs[1:] or mine is None or theirs is None:
            when = wording.seconds(span.end if mover.runs[1:] else start)
            message = (
                f"is hidden or scaled to nothing at {when}, so its swing cannot be followed; "
                "ask `during` an interval in which it is there throughout"
            )
            return Measurement(None, None, message, code="no-frame")
        line = self._measure_line(mover, (mine, theirs), frame, job)
        try:
            spin = spin_against(mover.chain, span, frame)
        except AmbiguousRotation as why:
            return line if line.status is Status.FAIL else lost_rotation(why)
        angles = np.degrees(np.append(0.0, np.cumsum(spin.steps @ self._unit_axis)))
        reached = [float(angles.min()), float(angles.max())]
        off, end = self._furthest_off(reached)
        never_turns = np.ptp(angles) <= self.angle_tolerance + ANGLE_ROUNDING
        if line.status is Status.FAIL:
            return replace(line, measured=reached)
        if off <= self.angle_tolerance + ANGLE_ROUNDING and not never_turns:
            return replace(line, measured=reached, badness=off)
        times = np.append(start, spin.times)
        time = float(times[(np.abs(angles - reached[end]) <= ANGLE_ROUNDING).argmax()])
        message = "never turns, so it shows no hinge" if never_turns else self._swing(reached)
        angle_at = partial(np.interp, xp=times, fp=angles)
        limits = self.range or self.limits or (None, None)
        curve = Curve("angle", "°", angle_at, (start, span.end), *limits)
        failure = Measurement(False, reached, message, off, code="wrong-range", place=self.point)
        return replace(failure, curve=curve, time=time)

    def _furthest_off(self, reached: list[float]) -> tuple[float, int]:
        """By how many degrees it misses what is asked, and at which end."""
        offs = [(-np.inf, 1)]
        for end, outwards in enumerate((-1, 1)):
            if self.range:
                offs.append((abs(reached[end] - self.range[end]), end))
            if self.limits:
                offs.append(((reached[end] - self.limits[end]) * outwards, end))
        return max(offs)

    def _swing(self, reached: list[float]) -> str:
        low, high = map(wording.degrees, reached)
        message = f"swings from {low} to {high}; wanted: {self.wanted()}"
        if self._furthest_off([-reached[1], -reached[0]])[0] <= self.angle_tolerance:
            return f"{message}; it swings the other way"
        return message

    def _measure_line(
        self, mover: Mover, inverses: tuple[Floats, Floats], frame: Chain, job: Job
    ) -> Measurement:
        """Two points of the line, as far apart as the subject is large, must stay put."""
        span, chain, axis = mover.runs[0].span, mover.chain, self._unit_axis
        hull = transform(corners(mover.box), chain.at(span.start))
        along, size = (hull - self.point) @ axis, diagonal(hull[[0, -1]])
        middle, half = (
            (along.min() + along.max()) / 2,
            max(np.ptp(along), size / 2) / 2 or _FRAME_SIZE,
        )
        pins = self.point + np.outer((middle - half, middle + half), axis)
        mine, theirs = (
            Track(transform(pins, inverse), view, span)
            for inverse, view in zip(inverses, relative_poses(chain, frame), strict=True)
        )
        gap = Separation(MovingPoints(mine), theirs, self.tolerance)
        worst = gap.worst
        if gap.is_proved:
            return Measurement(True)
        move = inverses[0] @ chain.at(worst.time)
        place = transform(pins, move).mean(axis=0)
        move = move @ np.linalg.pinv(inverses[1] @ frame.at(worst.time))
        message = f"leaves its hinge line by {wording.length(worst.value)}{job.when(worst.time)}"
        message += _true_motion(move, np.array(self.point), self.tolerance)
        failure = Measurement(False, None, message, worst.value, code="off-hinge", place=place)
        return gap.concluded(failure, "distance from its hinge line")


def _true_motion(move: Floats, near: Floats, tolerance: float) -> str:
    """`: it turns about ...`, where a (4, 4) move is a slide or a rotation."""
    change = move[:3, :3] - np.eye(3)
    left, sizes, _ = np.linalg.svd(change)
    if sizes[0] < _NO_TURN:
        return ": it slides without turning"
    if sizes[1] < _CLEAR_TURN or sizes[2] > _STRETCH:
        return ""
    axis = left[:, 2] * np.sign(left[np.abs(left[:, 2]).argmax(), 2])
    shift = near @ change + move[3, :3]
    point = near - shift @ np.linalg.pinv(change, rcond=0.1)
    direction = ", ".join(wording.number(round(x, 3)) for x in axis)
    slide = abs(float(shift @ axis))
    slides = (
        f", and slides {wording.length(slide)} along it" if not within(slide, tolerance) else ""
    )
    return f": it turns about the line through {wording.point(point)} along ({direction}){slides}"
