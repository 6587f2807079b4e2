"""The size, number and soundness of subjects."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.base import (
    EachCheck,
    MomentCheck,
    SubjectCheck,
    moments,
    worst_of,
    worst_of_samples,
)
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation, Outcome, status_of
from sceneproof.checks.parameters import MILLIMETRE, Length, Whole, within
from sceneproof.geometry.boxes import union
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.geometry.motion.steps import embedded
from sceneproof.geometry.motion.timeline import grid, merge
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of, surface_of
from sceneproof.scene.selection import Subject, why_empty
from sceneproof.scene.shapes import Surface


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


class Count(SubjectCheck):
    """There are that many subjects. 0 is a count, not an empty selection."""

    kind, measures, reads = "count", "the count", "gprims"
    example = "select: /World/Chair_*, equals: 8"

    equals: Whole | None = None
    """Exactly so many."""
    min: Whole | None = None
    """At least so many."""
    max: Whole | None = None
    """At most so many."""

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if self.equals is None and self.min is None and self.max is None:
            raise ValueError("give `equals`, `min` or `max`")
        low, high = self._range
        if (low, high) == (0, np.inf):
            raise ValueError("`min: 0` alone could never fail")
        if low > high:
            raise ValueError("no count can meet `equals`, `min` and `max` together")
        return self

    @property
    def _range(self) -> tuple[float, float]:
        lows = [bound for bound in (self.equals, self.min, 0) if bound is not None]
        highs = [bound for bound in (self.equals, self.max, np.inf) if bound is not None]
        return max(lows), min(highs)

    def sentence(self) -> str:
        return f"The number of {self.select} is {self.wanted()}"

    def wanted(self) -> str:
        low, high = self._range
        if low == high:
            return f"{low:,}"
        if high == np.inf:
            return f"at least {low:,}"
        return f"{low:,} to {high:,}" if low else f"at most {high:,}"

    def observe(self, job: Job, outcome: Outcome) -> None:
        selection = self.choose(self.select, job)
        outcome.inspected, outcome.together = len(selection.subjects), True
        if selection.bare:
            job.note(f"Not counted: {wording.counted(selection.bare, 'prim')} with no geometry.")
        if selection.subjects or not self.optional:
            outcome.observations += self.measure_all(selection.subjects, job)

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        shown = [{part.shown for part in s.parts + s.unmeasured} for s in subjects]
        switches = merge(each.keys for schedules in shown for each in schedules)
        job.saw_keys(switches)
        low, high = self._range
        seen = []
        for time in (span.start for span in job.span.split(switches)):
            names = [
                subject.name
                for subject, schedules in zip(subjects, shown, strict=True)
                if any(schedule.at(time) for schedule in schedules)
            ]
            off = max(low - len(names), len(names) - high)
            message = f"counts {len(names):,}{job.when(time)} (wanted: {self.wanted()})"
            if names:
                message += f": {wording.listing(names)}"
            elif not subjects and off > 0:
                empty = job.context.select(job.scene, self.select, job.span, False)
                message += f": it {why_empty(job.scene, empty)}"
            status = status_of(off <= 0)
            seen.append(
                Observation(self.select, status, message, "wrong-count", len(names), off, time=time)
            )
        return [worst_of(seen)]


class Closed(EachCheck):
    """Each subject is watertight, after welding coincident points."""

    kind, measures = "closed", "open edges"
    example = "select: /World/Tank"

    def sentence(self) -> str:
        return f"{self.select} is watertight"

    def wanted(self) -> str:
        return "0 open edges"

    def measure(self, subject: Subject, job: Job) -> Observation:
        # Faces change only at keys, and points that meet at two keys meet between them.
        keys = merge(part.shape.keys for part in subject.parts if isinstance(part.shape, Surface))
        times = {*moments(subject.parts, job.span), *grid(keys, job.span.start, job.span.end)}
        seen, may_part = [], False
        for time in sorted(map(float, times)):
            if parts := subject.parts_at(time):
                sheets = [part for part in parts if not surface_of(part, time, np.inf)[0].closed]
                may_part |= len({part.pose.chain for part in sheets}) > 1
                seen.append(self._judge(subject.name, sheets, time, job))
        return worst_of_samples(seen, subject.name, sampled=may_part and len(seen) > 1)

    def _judge(self, name: str, sheets: list[Part], time: float, job: Job) -> Observation:
        whole = _joined(sheets, time) if sheets else None
        if whole is None or whole.closed:
            return Observation(name, Status.PASS, measured=0)
        edges = whole.open_edges
        fault = f"has {wording.counted(edges, 'open edge')}" if edges else "encloses no volume"
        paths = [part.path for part in sheets if part.path != name]
        message = fault + (f" in {wording.listing(paths)}" if paths else "") + job.when(time)
        return Observation(name, Status.FAIL, message, "open", edges, edges, time=time)


def _joined(parts: list[Part], time: float) -> TriMesh:
    """A solid is often delivered as one open mesh for each face or material."""
    meshes, points = zip(*(surface_of(part, time, np.inf) for part in parts), strict=True)
    if len(meshes) == 1:
        only: TriMesh = meshes[0]
        return only
    starts = np.cumsum([0, *map(len, points[:-1])])
    triangles = [mesh.triangles + start for mesh, start in zip(meshes, starts, strict=True)]
    return TriMesh(np.vstack(points), np.vstack(triangles))


CHECKS = (Size, Count, Closed)
