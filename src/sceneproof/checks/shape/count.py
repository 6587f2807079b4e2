"""How many subjects there are."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from pxr import UsdGeom

from sceneproof.basics import wording
from sceneproof.checks.base import Check
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, Outcome, undecided, worst_of
from sceneproof.checks.parameters import Whole
from sceneproof.geometry.motion.timeline import merge
from sceneproof.scene.selection import Selection, Subject, why_empty

_GROUPS = {"", "Xform", "Scope", "SkelRoot", "PointInstancer"}
"""Prim types that count as nothing when they are empty."""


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
