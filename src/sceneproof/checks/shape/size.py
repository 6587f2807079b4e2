"""How large subjects are."""

from __future__ import annotations

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from sceneproof.basics import wording
from sceneproof.checks.base import MomentCheck
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation, status_of
from sceneproof.checks.parameters import MILLIMETRE, Length, within
from sceneproof.geometry.boxes import union
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.geometry.motion.steps import embedded
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.selection import Subject


class Size(MomentCheck):
    """The box around each subject has the given size."""

    kind, unit, measures = "size", "m", "[x, y, z] of the subject that is furthest off"
    simulates = True
    example = "select: /World/Panel, size: [0.3, 0.16, null], tolerance: 1 mm"

    size: tuple[Length | None, Length | None, Length | None]
    """Along x, y and z. A null skips that axis."""
    tolerance: Length = MILLIMETRE
    """For each side."""
    axes: Literal["world", "own"] = "world"
    """`own` removes the subject's rotation and keeps its scale."""

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if all(side is None for side in self.size):
            raise ValueError("`size` skips every axis, so it could never fail")
        return self

    def sentence(self) -> str:
        own = " along its own axes" if self.axes == "own" else ""
        tolerance = wording.length(self.tolerance)
        return f"{self.select} measures {wording.size(self.size)}{own} within {tolerance}"

    def wanted(self) -> str:
        return f"{wording.size(self.size)} ± {wording.length(self.tolerance)}"

    def measure_at(self, subject: Subject, time: float, job: Job) -> Observation:
        frame = np.eye(4)
        if self.axes == "own":
            frame = embedded(nearest_rotations(subject.pose.at(time)[:3, :3]).T)
        box = union(boxes_of(subject.parts, time, frame))
        sides = (box[1] - box[0]).tolist()
        excess = {axis: sides[axis] - s for axis, s in enumerate(self.size) if s is not None}
        faults = [
            self._fault(axis, amount, job.scene.up)
            for axis, amount in excess.items()
            if not within(abs(amount), self.tolerance)
        ]
        message = f"is {wording.listing(faults)}{job.when(time)}: it measures {wording.size(sides)}"
        return Observation(
            subject.name,
            status_of(not faults),
            message + self._likely_cause(sides) if faults else "",
            "wrong-size",
            sides,
            max(map(abs, excess.values())),
            time=time,
        )

    def _fault(self, axis: int, excess: float, up: int) -> str:
        words = ("short", "tall") if axis == up else ("narrow", "wide")
        return f"{wording.length(abs(excess))} too {words[excess > 0]} along {wording.AXES[axis]}"

    def _likely_cause(self, sides: list[float]) -> str:
        asked = [(side, s) for side, s in zip(sides, self.size, strict=True) if s]
        for factor in (10, 100, 1000, 25.4, 2.54, 1 / 0.0254, 1 / 0.3048):
            for ratio in (factor, 1 / factor):
                if asked and all(abs(side / (s * ratio) - 1) < 0.01 for side, s in asked):
                    return f", {wording.number(ratio)} times what was asked; check its units"
        wanted = sorted(side for side in self.size if side is not None)
        if len(wanted) == 3 and np.allclose(sorted(sides), wanted, rtol=0, atol=self.tolerance):
            return ", the right sides along other axes; check its rotation and the up axis"
        return ""
