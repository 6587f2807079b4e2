"""The size, number and soundness of subjects."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from sceneproof.basics import wording
from sceneproof.checks.base import EachCheck, MomentCheck, SubjectCheck, moments, worst_of
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation, Outcome, as_point, status_of
from sceneproof.checks.parameters import MILLIMETRE, Length, Whole, within
from sceneproof.geometry.boxes import union
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.geometry.motion.steps import embedded
from sceneproof.geometry.motion.timeline import merge
from sceneproof.scene.placement import boxes_of, surface_of
from sceneproof.scene.selection import Subject, why_empty


class Size(MomentCheck):
    """The box around each subject has the given size."""

    kind, unit, measures = "size", "m", "[x, y, z] of the subject that is furthest off"

    size: tuple[Length | None, Length | None, Length | None]
    """Along x, y and z. A null skips that axis."""
    tolerance: Length = MILLIMETRE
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
            place=as_point(box.mean(axis=0) @ frame[:3, :3].T),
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

    equals: Whole | None = None
    min: Whole | None = None
    max: Whole | None = None

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if self.equals is None and self.min is None and self.max is None:
            raise ValueError("give `equals`, `min` or `max`")
        low, high = self._range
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

    def sentence(self) -> str:
        return f"{self.select} is watertight"

    def wanted(self) -> str:
        return "0 open edges"

    def measure(self, subject: Subject, job: Job) -> Observation:
        seen = []
        for time in moments(subject.parts, job.span):
            if parts := subject.parts_at(time):
                surfaces = [surface_of(part, time, np.inf) for part in parts]
                leaking = [index for index, (mesh, _) in enumerate(surfaces) if not mesh.closed]
                edges = sum(surfaces[index][0].open_edges for index in leaking)
                if len(leaking) > 1:
                    # A solid is often delivered as one open mesh for each face or material.
                    starts = np.cumsum([0, *(len(surfaces[index][1]) for index in leaking)])
                    whole = TriMesh(
                        np.vstack([surfaces[index][1] for index in leaking]),
                        np.vstack(
                            [
                                surfaces[i][0].triangles + s
                                for i, s in zip(leaking, starts, strict=False)
                            ]
                        ),
                    )
                    edges, leaking = whole.open_edges, [] if whole.closed else leaking
                paths = [
                    parts[index].path for index in leaking if parts[index].path != subject.name
                ]
                fault = (
                    f"has {wording.counted(edges, 'open edge')}" if edges else "encloses no volume"
                )
                message = fault + (f" in {wording.listing(paths)}" if paths else "")
                status = status_of(not leaking)
                seen.append(
                    Observation(subject.name, status, message, "open", edges, edges, time=time)
                )
        return worst_of(seen)


CHECKS = (Size, Count, Closed)
