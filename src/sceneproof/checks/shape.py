"""The size, number and soundness of subjects."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

import numpy as np
from pxr import UsdGeom

from sceneproof.basics import wording
from sceneproof.checks.base import Check
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, Outcome, undecided, worst_of
from sceneproof.checks.parameters import MILLIMETRE, Length, Whole, within
from sceneproof.checks.proof import sample_times, worst_sample
from sceneproof.geometry.mesh import TriMesh, concatenate
from sceneproof.geometry.motion.timeline import grid, merge
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import surface_of
from sceneproof.scene.selection import Selection, Subject, why_empty
from sceneproof.scene.shapes import Surface

_GROUPS = {"", "Xform", "Scope", "SkelRoot", "PointInstancer"}
"""Prim types that count as nothing when they are empty."""
_UNIT_RATIOS = (10, 100, 1000, 25.4, 2.54, 1 / 0.0254, 1 / 0.3048)


class Size(Check):
    """The box around each subject has the given size.

    Over an interval in which things move, it samples moments: it can FAIL, and is otherwise
    UNKNOWN.
    """

    kind, unit, measures = "size", "m", "[x, y, z] of the subject that is furthest off"
    geometry_only, simulates = True, True
    example = "select: /World/Panel, size: [0.3, 0.16, null], tolerance: 1 mm"

    size: tuple[Length | None, Length | None, Length | None]
    """Along x, y and z. A null skips that axis."""
    tolerance: Length = MILLIMETRE
    """For each side."""
    axes: Literal["world", "own"] = "world"
    """`own` removes the subject's rotation and keeps its scale."""

    def validate_parameters(self) -> None:
        if all(side is None for side in self.size):
            raise ValueError("`size` skips every axis, so it could never fail")

    def sentence(self) -> str:
        own = " along its own axes" if self.axes == "own" else ""
        tolerance = wording.length(self.tolerance)
        return f"{self.select} measures {wording.size(self.size)}{own} within {tolerance}"

    def wanted(self) -> str:
        return f"{wording.size(self.size)} ± {wording.length(self.tolerance)}"

    def measure(self, subject: Subject) -> Measurement:
        sides = np.ptp(subject.box(self.axes), axis=0).tolist()
        excess = {axis: sides[axis] - s for axis, s in enumerate(self.size) if s is not None}
        furthest_off = max(map(abs, excess.values()))
        faults = [
            self._fault(axis, amount, subject.up_axis)
            for axis, amount in excess.items()
            if not within(abs(amount), self.tolerance)
        ]
        if not faults:
            return Measurement(True, sides, badness=furthest_off)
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
        if len(wanted) == 3 and np.allclose(sorted(sides), wanted, rtol=0, atol=self.tolerance):
            return ", the right sides along other axes; check its rotation and the up axis"
        return ""


class Count(Check):
    """There are that many subjects. 0 is a count, not an empty selection.

    It counts only what has geometry, so a limit on lights or cameras alone is UNKNOWN.
    """

    kind, measures, reads = "count", "the count", "gprims"
    example = "select: /World/Chair_*, equals: 8"

    equals: Whole | None = None
    """Exactly so many."""
    min: Whole | None = None
    """At least so many."""
    max: Whole | None = None
    """At most so many."""

    def validate_parameters(self) -> None:
        if self.equals is None and self.min is None and self.max is None:
            raise ValueError("give `equals`, `min` or `max`")
        low, high = self._range
        if (low, high) == (0, np.inf):
            raise ValueError("`min: 0` alone could never fail")
        if low > high:
            raise ValueError("no count can meet `equals`, `min` and `max` together")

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

    def measure_selection(self, job: Job, outcome: Outcome) -> None:
        selection = self.choose(self.select, job)
        outcome.inspected, outcome.together = len(selection.subjects), True
        if selection.bare:
            job.note(f"Not counted: {wording.counted(selection.bare, 'prim')} with no geometry.")
        if not selection.subjects and (doubt := self._uncountable(selection, job)):
            outcome.measurements.append(doubt)
        elif selection.subjects or not self.optional:
            outcome.measurements += self.measure_all(selection.subjects, job)

    def _uncountable(self, selection: Selection, job: Job) -> Measurement | None:
        """Lights, cameras and the like always count as 0, so a limit on them could never fail."""
        low, high = self._range
        if low or selection.bare <= high:
            return None
        prims = [each.prim for each in self.choose(self.select, job, geometry=False).subjects]
        kinds = sorted({prim.GetTypeName() for prim in prims})
        is_drawable = any(prim.IsA(UsdGeom.Gprim) for prim in prims)
        if is_drawable or not kinds or not _GROUPS.isdisjoint(kinds):
            return None
        message = (
            f"matches {wording.counted(len(prims), 'prim')} ({wording.listing(kinds)}), but "
            "`count` counts only what has geometry; make it an `evidence` row or a `gap`"
        )
        return undecided(self.select, "no-geometry", message)

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        shown = [{part.shown for part in s.parts + s.unmeasured} for s in subjects]
        switches = merge(each.keys for schedules in shown for each in schedules)
        job.saw_keys(switches)
        low, high = self._range
        found = []
        for time in (span.start for span in job.span.split(switches)):
            names = [
                subject.path
                for subject, schedules in zip(subjects, shown, strict=True)
                if any(schedule.at(time) for schedule in schedules)
            ]
            off = max(low - len(names), len(names) - high)
            message = f"counts {len(names):,}{job.when(time)} (wanted: {self.wanted()})"
            if names:
                message += f": {wording.listing(names)}"
            elif not subjects and off > 0:
                empty = job.select(self.select, include_hidden=False)
                message += f": it {why_empty(job.scene, empty)}"
            found.append(Measurement(off <= 0, len(names), message, off, time=time))
        return [replace(worst_of(found), subject=self.select, code="wrong-count")]


class Closed(Check):
    """Each subject is watertight, after welding coincident points.

    It counts open edges, and does not look for faces that cross.
    """

    kind, measures = "closed", "open edges"
    example = "select: /World/Tank"

    def sentence(self) -> str:
        return f"{self.select} is watertight"

    def wanted(self) -> str:
        return "0 open edges"

    def measure(self, subject: Subject) -> Measurement:
        sheets = _open_parts(subject)
        whole = _joined(sheets, subject.time) if sheets else None
        if whole is None or whole.closed:
            return Measurement(True, 0)
        edges = whole.open_edges
        fault = f"has {wording.counted(edges, 'open edge')}" if edges else "encloses no volume"
        paths = [part.path for part in sheets if part.path != subject.path]
        where = f" in {wording.listing(paths)}" if paths else ""
        return Measurement(False, edges, fault + where, code="open")

    def measure_over(self, subject: Subject, job: Job) -> Measurement:
        # Faces change only at keys, and points that meet at two keys meet between them.
        keys = merge(part.shape.keys for part in subject.parts if isinstance(part.shape, Surface))
        times = {*sample_times(subject.parts, job.span), *grid(keys, job.span.start, job.span.end)}
        samples = [each for time in sorted(times) if (each := self.measure_at(subject, time))]
        # Open parts that move separately can come apart between the samples.
        may_part = len(samples) > 1 and any(
            len({part.pose.chain for part in _open_parts(subject.at(time))}) > 1 for time in times
        )
        return worst_sample(samples, subject.path, may_part)


def _open_parts(subject: Subject) -> list[Part]:
    return [part for part in subject.parts if not surface_of(part, subject.time, np.inf)[0].closed]


def _joined(parts: list[Part], time: float) -> TriMesh:
    """A solid is often delivered as one open mesh for each face or material."""
    surfaces = [surface_of(part, time, np.inf) for part in parts]
    if len(surfaces) == 1:
        return surfaces[0][0]
    return concatenate([TriMesh(points, mesh.triangles) for mesh, points in surfaces])


CHECKS = (Size, Count, Closed)
