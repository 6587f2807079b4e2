"""A hinge's place, axis and range, read from the motion."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, WithJsonSchema, model_validator

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.base import Settled, SubjectCheck
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import at, separation
from sceneproof.checks.motion.drift import alone, frames_of
from sceneproof.checks.motion.turns import leading, lost, spin_against
from sceneproof.checks.outcome import Observation, as_point, undecided
from sceneproof.checks.parameters import (
    MILLIMETRE,
    AngleRange,
    AngleSize,
    Length,
    Number,
    Selector,
    Vector,
)
from sceneproof.checks.proof import at_most, concluded, require_followable
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.motion.pose import IDENTITY, STILL, Chain, Pose
from sceneproof.geometry.motion.track import Track
from sceneproof.scene.posed.clumps import Clump
from sceneproof.scene.posed.figure import figures_of
from sceneproof.scene.selection import Subject

_ROUNDING = 1e-4
_SINGULAR = 1e12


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


class Hinge(SubjectCheck):
    """Each subject swings about one line, and only about that.

    Angles are right-handed about `axis`, and 0 is the pose at the start of the interval.
    """

    kind, unit, continuous = "hinge", "°", True
    measures = "[least, greatest] angle reached"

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

    @model_validator(mode="after")
    def _has_an_axis(self) -> Self:
        if not any(self.axis):
            raise ValueError("`axis` has no direction")
        return self

    def sentence(self) -> str:
        axis = f"({', '.join(map(wording.number, self.axis))})"
        on = f" on {self.target}" if self.target else ""
        line = f"the line through {wording.point(self.point)} along {axis}"
        return f"{self.select} swings{on} about {line}, {self.wanted()}"

    def wanted(self) -> str:
        if (ends := self.range or self.limits) is None:
            return "by any angle"
        low, high = map(wording.degrees, ends)
        return f"{'from' if self.range else 'within'} {low} to {high}"

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        require_followable(subjects, job)
        frames = frames_of(self, self.target, job)[0] if self.target else []
        if len(frames) > 1:
            message = f"must name one prim, but matches {wording.listing([f.name for f in frames])}"
            raise Settled(undecided(str(self.target), "many-targets", message))
        for subject in subjects:
            figures = list(figures_of(subject.parts, job.span, MILLIMETRE))
            clump, frame = leading(figures[0], subject), frames[0].pose.chain if frames else STILL
            starts = np.array([chain.at(clump.span.start) for chain in (clump.world.chain, frame)])
            if frames and frames[0].name == subject.name:
                yield alone(subject.name)
            elif len(figures) > 1 or clump.deforms or (np.linalg.cond(starts) > _SINGULAR).any():
                message = (
                    "deforms, collapses, appears or vanishes, so it has no one hinge; "
                    "select a rigid part, over an interval in which it is shown"
                )
                yield undecided(subject.name, "no-frame", message)
            else:
                yield from self._observe(subject.name, clump, frame, job)

    def _observe(self, name: str, clump: Clump, frame: Chain, job: Job) -> Iterator[Observation]:
        axis = np.array(self.axis) / np.linalg.norm(self.axis)
        spin = spin_against(clump, frame)
        if spin.lost_at is not None:
            yield lost(name, spin.lost_at)
            return
        angles = np.degrees(np.append(0.0, np.cumsum(spin.steps @ axis)))
        times = np.append(clump.span.start, spin.times)
        reached = [float(angles.min()), float(angles.max())]
        seen = self._on_its_line(name, clump, frame, axis, reached, job)
        yield seen
        if seen.status is Status.FAIL:
            return
        for fault, index in self._faults(angles):
            message = f"{fault}; wanted: {self.wanted()}"
            time, place = float(times[index]), as_point(self.point)
            yield Observation(
                name, Status.FAIL, message, "wrong-range", reached, time=time, place=place
            )

    def _faults(self, angles: Floats) -> Iterator[tuple[str, int]]:
        slack = self.angle_tolerance + _ROUNDING
        if np.ptp(angles) <= slack:
            yield "never turns, so it shows no hinge", 0
            return
        for end, index in enumerate((int(angles.argmin()), int(angles.argmax()))):
            angle, outwards = angles[index], 2 * end - 1
            ends = [each[end] for each in (self.range, self.limits) if each is not None]
            if any((angle - limit) * outwards > slack for limit in ends):
                yield f"swings too far, to {wording.degrees(angle)}", index
            elif self.range and (self.range[end] - angle) * outwards > slack:
                yield f"gets no further than {wording.degrees(angle)}", index

    def _on_its_line(
        self, name: str, clump: Clump, frame: Chain, axis: Floats, reached: list[float], job: Job
    ) -> Observation:
        """Two points of the line, as far apart as the subject is large, must stay where they are."""
        start = clump.span.start
        along = (at(clump.hull(), start) - self.point) @ axis
        half = max(float(np.ptp(along)), clump.size / 2) / 2
        pins = self.point + np.outer(
            (along.min() + along.max()) / 2 + np.array([-half, half]), axis
        )
        mine, theirs = (
            Track(
                transform(pins, np.linalg.inv(chain.at(start))), Pose(IDENTITY, chain), clump.span
            )
            for chain in (clump.world.chain, frame)
        )
        goal = at_most(self.tolerance)
        worst = separation(mine, theirs).worst(clump.span, goal)
        message = f"leaves its hinge line by {wording.length(worst.value)}{job.when(worst.time)}"
        message += _true_hinge(clump.world.chain, frame, start, worst.time, np.array(self.point))
        place = as_point(at(mine, worst.time).mean(axis=0))
        seen = Observation(
            name,
            Status.FAIL,
            message,
            "off-hinge",
            reached,
            worst.value,
            time=worst.time,
            place=place,
        )
        return concluded(seen, worst, goal)


def _true_hinge(chain: Chain, frame: Chain, start: float, time: float, near: Floats) -> str:
    """`: it turns about ...`, where the move since the start is a rotation."""
    move = np.linalg.inv(chain.at(start)) @ chain.at(time)
    move = move @ np.linalg.pinv(frame.at(time)) @ frame.at(start)
    slide = move[:3, :3] - np.eye(3)
    left, sizes, _ = np.linalg.svd(slide)
    if sizes[1] < 1e-2 or sizes[2] > 1e-3:
        return ""
    axis = left[:, 2] * np.sign(left[np.abs(left[:, 2]).argmax(), 2])
    point = near - (near @ slide + move[3, :3]) @ np.linalg.pinv(slide, rcond=1e-1)
    direction = ", ".join(wording.number(round(x, 3)) for x in axis)
    return f": it turns about the line through {wording.point(point)} along ({direction})"
