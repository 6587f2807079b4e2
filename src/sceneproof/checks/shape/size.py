"""The size of the box around a subject."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import SerializerFunctionWrapHandler, field_validator, model_serializer

from sceneproof.basics import wording
from sceneproof.checks.base import Check, Effect
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement
from sceneproof.checks.parameters import MILLIMETRE, Length, within
from sceneproof.checks.proof import Sample, prove, with_axes
from sceneproof.collision.movement import (
    only_translates,
    seen_from,
    stays_within,
    swept_boxes,
    travel,
)
from sceneproof.geometry.boxes import union
from sceneproof.geometry.motion.pose import IDENTITY, STATIC
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.geometry.motion.steps import embedded
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import SLACK
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.selection import Subject

_UNIT_RATIOS = (10, 100, 1000, 25.4, 2.54, 1 / 0.0254, 1 / 0.3048)


class Size(Check):
    """The box around each subject has the given size.

    The box along the world's axes changes as a thing turns. For one that turns, give `axes: own`.
    """

    kind, unit, measures = "size", "m", "[x, y, z] of the subject that is furthest off"
    geometry_only, simulates = True, True
    example = "select: /World/Panel, size: [0.3, 0.16, null], tolerance: 1 mm"

    size: tuple[Length | None, Length | None, Length | None]
    """Along x, y and z. A null skips that axis."""
    tolerance: Length | None = None
    """For each side. By default 1 mm, or a tenth of a side under 10 mm."""
    axes: Literal["world", "own"] = "world"
    """`own` removes the subject's rotation and keeps its scale."""

    @field_validator("tolerance")
    @classmethod
    def _not_empty(cls, tolerance: float | None) -> float:
        if tolerance is None:
            raise ValueError("must be a length, or be left out")
        return tolerance

    @model_serializer(mode="wrap")
    def _without_default(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A tolerance that changes nothing is left out, so that the scope follows the meaning."""
        fields: dict[str, Any] = dump(self)
        if self.tolerance == MILLIMETRE and all(x / 10 >= MILLIMETRE for x in self.size if x):
            fields.pop("tolerance", None)
        return fields

    def validate_parameters(self) -> None:
        if all(side is None for side in self.size):
            raise ValueError("`size` skips every axis, so it could never fail")

    def sentence(self) -> str:
        own = " along its own axes" if self.axes == "own" else ""
        tolerance = wording.length(self._widest)
        return f"{self.select} measures {wording.size(self.size)}{own} within {tolerance}"

    def wanted(self) -> str:
        return f"{wording.size(self.size)} ± {wording.length(self._widest)}"

    def more_geometry(self) -> Effect:
        return "either"

    def _allowed(self, side: float) -> float:
        if self.tolerance is not None:
            return self.tolerance
        return min(MILLIMETRE, side / 10) or MILLIMETRE

    @property
    def _widest(self) -> float:
        return max(self._allowed(side) for side in self.size if side is not None)

    def measure_over(self, subject: Subject, job: Job) -> Measurement:
        def sample_at(time: float, _: Collection[str]) -> dict[str, Sample]:
            if (found := self.measure_at(subject, time)) is None:
                return {}
            return {subject.path: Sample(found, partial(self._lasts, subject, found.margin or 0.0))}

        return prove(sample_at, {subject.path: subject.parts}, subject.parts, job.span)[0]

    def _lasts(self, subject: Subject, margin: float, span: Span) -> bool:
        """It is enough that the outermost parts keep their places, with the rest within them."""
        chain, turn = subject.pose.chain, IDENTITY
        if self.axes == "own":
            if chain.rigid_tail < len(chain.steps):  # Its axes may turn against its points.
                parts, size = with_axes(replace(subject, time=span.start))
                return stays_within(parts, span, min(margin * 2 / 3, size / 5), "rigid")
            turn = embedded(nearest_rotations(subject.pose.at(span.start)[:3, :3]).T)
        elif not only_translates(chain, span):
            chain = STATIC
        parts, limit = seen_from(chain, subject.parts, span, turn), max(margin, 0.0) + SLACK
        axes = [axis for axis, side in enumerate(self.size) if side is not None]
        if travel(parts, span, limit, "translation", axes=axes) <= limit:
            return True
        shown = [part for part in parts if part.shown.at(span.start)]
        boxes = boxes_of(shown, span.start)
        box = union(boxes)
        nearest = np.abs(boxes - box).argmin(axis=0)[:, axes]
        outermost = [shown[index] for index in np.unique(nearest)]
        if len(outermost) == len(parts) or travel(outermost, span, limit, axes=axes) > limit:
            return False
        rest = union(swept_boxes(list(set(parts).difference(outermost)), span))
        return bool(((rest - box) * [[-1], [1]])[:, axes].max() <= limit)

    def measure(self, subject: Subject) -> Measurement:
        sides = np.ptp(subject.box(self.axes), axis=0).tolist()
        excess = {axis: sides[axis] - s for axis, s in enumerate(self.size) if s is not None}
        furthest_off = max(map(abs, excess.values()))
        allowed = {axis: self._allowed(self.size[axis] or 0.0) for axis in excess}
        faults = [
            self._fault(axis, amount, subject.up_axis)
            for axis, amount in excess.items()
            if not within(abs(amount), allowed[axis])
        ]
        if not faults:
            spare = min(allowed[axis] - abs(amount) for axis, amount in excess.items())
            return Measurement(True, sides, badness=furthest_off, margin=spare / 2)
        message = f"is {wording.listing(faults)}{subject.when}: it measures {wording.size(sides)}"
        message += self._likely_cause(sides)
        return Measurement(False, sides, message, furthest_off, code="wrong-size")

    def _fault(self, axis: int, excess: float, up: int) -> str:
        words = ("short", "tall") if axis == up else ("narrow", "wide")
        return f"{wording.length(abs(excess))} too {words[excess > 0]} along {wording.AXES[axis]}"

    def _likely_cause(self, sides: list[float]) -> str:
        asked = [(side, s) for side, s in zip(sides, self.size, strict=True) if s]
        for factor in _UNIT_RATIOS:
            for ratio in (factor, 1 / factor):
                if asked and all(abs(side / (s * ratio) - 1) < 0.01 for side, s in asked):
                    return f", {wording.number(ratio)} times what was asked; check its units"
        wanted = sorted(side for side in self.size if side is not None)
        if len(wanted) == 3 and np.allclose(sorted(sides), wanted, rtol=0, atol=self._widest):
            return ", the right sides along other axes; check its rotation and the up axis"
        return ""
