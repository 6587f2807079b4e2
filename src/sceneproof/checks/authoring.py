"""What the author of a pack writes against. It is public, so it stays small."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sceneproof.basics.statuses import Status
from sceneproof.checks.base import SubjectCheck, moments, worst_of_samples
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation, status_of
from sceneproof.checks.parameters import MILLIMETRE
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.boxes import union
from sceneproof.scene import selection
from sceneproof.scene.placement import boxes_of, surface_of


class Subject:
    """One match of `select` at one moment, with the visible geometry at and beneath it."""

    def __init__(self, match: selection.Subject, time: float, time_code: float) -> None:
        self._parts = match.parts
        self.path: str = match.name
        self.prim: Any = match.prim
        """Its `Usd.Prim`. Read it, and change nothing."""
        self.time = time
        """In seconds."""
        self.time_code = time_code
        """The same moment, for reading the prim's attributes."""

    def box(self) -> Floats:
        """(2, 3): the least corner, then the greatest. World axes, metres."""
        return union(boxes_of(self._parts, self.time))

    def meshes(self, tolerance: float = MILLIMETRE) -> list[tuple[Floats, Ints]]:
        """Each gprim's points (n, 3) and triangles (m, 3), posed: world axes, metres.

        Spheres, cylinders and the like are tessellated to within `tolerance`.
        """
        surfaces = (surface_of(part, self.time, tolerance) for part in self._parts)
        return [(np.array(points), np.array(mesh.triangles)) for mesh, points in surfaces]


@dataclass(frozen=True)
class Measurement:
    """What a check found of one subject."""

    holds: bool | None
    """None where it cannot be decided, which makes the row UNKNOWN."""
    measured: float | None = None
    """In metres, degrees or seconds, or a count."""
    message: str = ""
    """Shown unless it holds. It reads on from the subject's path: "has 12 triangles too many"."""
    badness: float | None = None
    """The subject where it is highest gives the row's `measured`. By default `measured` itself."""


class Check(SubjectCheck):
    """The base of a pack's checks. Set `kind` and `example`, declare the parameters as fields with
    docstrings, and write `sentence` and `measure`.
    """

    @abstractmethod
    def measure(self, subject: Subject) -> Measurement: ...

    def measure_all(self, subjects: list[selection.Subject], job: Job) -> Iterable[Observation]:
        for subject in subjects:
            times = moments(subject.parts, job.span)
            seen = [
                self._observe(replace(subject, parts=parts), time, job)
                for time in times
                if (parts := subject.parts_at(time))
            ]
            # The check may read any attribute, so an interval is only ever sampled.
            yield worst_of_samples(seen, subject.name, sampled=not job.span.is_moment)

    def _observe(self, match: selection.Subject, time: float, job: Job) -> Observation:
        found = self.measure(Subject(match, time, job.scene.clock.code(time)))
        if not (isinstance(found, Measurement) and isinstance(found.holds, bool | np.bool | None)):
            raise TypeError("measure() must return a Measurement that holds True, False or None")
        status = Status.UNKNOWN if found.holds is None else status_of(bool(found.holds))
        measured = (
            found.measured.item() if isinstance(found.measured, np.generic) else found.measured
        )
        if status is Status.PASS and measured is not None and np.isnan(measured):
            return Observation(match.name, Status.UNKNOWN, "measures as not a number", self.kind)
        usual = "cannot be decided" if found.holds is None else "does not comply"
        message = (found.message or usual) + job.when(time)
        badness = (measured or 0.0) if found.badness is None else found.badness
        return Observation(match.name, status, message, self.kind, measured, badness, time=time)
