"""How many subjects there are."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.base import Check, missing_from
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, Outcome, worst_of
from sceneproof.checks.parameters import Whole
from sceneproof.checks.proof import sample_times
from sceneproof.geometry.motion.timeline import merge
from sceneproof.scene.duplicates import duplicates
from sceneproof.scene.selection import Grain, Subject, why_empty

_MOMENTS_FOR_COPIES = 4


class Count(Check):
    """There are that many subjects. 0 is a count, not an empty selection.

    - Copies in one place count once towards `min` or `equals`. Each still counts against an upper
      limit.
    - Lights, cameras and joints count where their pattern matches nothing that is drawn. With
      `{hasAPI:...}` every match counts. To count bare frames, add `{isa:Xform}`.
    """

    kind, measures, reads = "count", "the count", "gprims"
    takes_colliders = True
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
        if self.equals is not None and (self.min is not None or self.max is not None):
            raise ValueError("beside `equals`, `min` and `max` have no effect; leave them out")

    def grain(self) -> Grain:
        return "counted"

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
        subjects = [each for each in selection.subjects if each.path not in selection.groups]
        outcome.inspected, outcome.together = len(subjects), True
        if selection.bare:
            job.note(f"Not counted: {wording.counted(selection.bare, 'prim')} with no geometry.")
        if not subjects and self.optional:
            return
        [found] = self.measure_all(subjects, job)
        if not (subjects or found.holds):
            why = why_empty(job.scene, selection)
            found = replace(found, message=f"{found.message}: it {why}")
        outcome.measurements.append(found)
        # Where none would do, a pattern that matches nothing is what is asked for.
        if found.holds and self._range[0] and not self.optional:
            outcome.measurements += missing_from(selection, job)

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        shown = [{part.shown for part in s.parts + s.unmeasured} for s in subjects]
        switches = merge(each.keys for schedules in shown for each in schedules)
        job.saw_keys(switches)
        times = {span.start for span in job.span.split(switches)}
        if self._range[0] > 1:  # Copies may come together or part.
            moments = sample_times((part for each in subjects for part in each.parts), job.span)
            times |= {*moments[:: len(moments) // _MOMENTS_FOR_COPIES + 1], moments[-1]}
        found = []
        for time in sorted(times):
            pairs = zip(subjects, shown, strict=True)
            there = [each for each, schedules in pairs if any(x.at(time) for x in schedules)]
            found.append(self._count(there, time, job))
        return [replace(worst_of(found), subject=self.select, code="wrong-count")]

    def _count(self, subjects: list[Subject], time: float, job: Job) -> Measurement:
        (low, high), count, remark = self._range, len(subjects), ""
        if count:
            remark = f": {wording.listing([each.path for each in subjects])}"
        if 1 < low <= count <= high and (copies := duplicates(subjects, time)):
            copy, original = next(iter(copies.items()))
            count -= len(copies)
            remark = f", without {wording.counted(len(copies), 'stacked duplicate')}: "
            remark += f"{copy} lies in the very place of {original}"
        off = max(low - count, count - high)
        message = f"counts {count:,}{job.when(time)} (wanted: {self.wanted()}){remark}"
        return Measurement(off <= 0, count, message, off, time=time)
