"""What the checks against a baseline share: each subject beside its earlier version."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction
from sceneproof.checks.base import ToleranceCheck
from sceneproof.checks.context import Job
from sceneproof.checks.doubts import unmeasured_reason
from sceneproof.checks.outcome import Measurement, Outcome, failed, undecided
from sceneproof.checks.parameters import MILLIMETRE, Length
from sceneproof.checks.sampling import sample_times, worst_sample
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.tolerances import FINEST_COMPARISON
from sceneproof.scene.files.problems import Problem
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Selection, Subject
from sceneproof.scene.shapes import PolygonMesh

if TYPE_CHECKING:
    from sceneproof.geometry.body import Body

_PRIMITIVE_SHARE = 1e-3
"""Of a primitive's size: the error of the points by which two of them are compared."""


def _shared_files(scene: Scene, baseline: Scene) -> list[str]:
    earlier = {baseline.bundle.root / file.path for file in baseline.bundle.files}
    # An edit is often a layer over the baseline's root layer, so sharing that one is expected.
    earlier.discard(baseline.bundle.path)
    return [file.path for file in scene.bundle.files if scene.bundle.root / file.path in earlier]


def _loses_prims(problem: Problem) -> bool:
    """Whether a missing file may have taken prims with it. A missing texture has not."""
    return problem.undecided or ".usd" in problem.subject.lower()


class BaselineCheck(ToleranceCheck):
    needs_baseline = True

    tolerance: Length = MILLIMETRE
    """For any one point."""

    @abstractmethod
    def compare_versions(self, versions: Versions, job: Job) -> Measurement: ...

    def measure_selection(self, job: Job, outcome: Outcome) -> None:
        baseline = job.baseline
        super().measure_selection(job, outcome)
        outcome.complete = outcome.inspected != 0
        if shared := _shared_files(job.scene, baseline):
            job.note(
                f"The baseline reads {wording.listing(shared)} too, so an edit there cannot be "
                "seen. To see one, keep a copy of the whole earlier delivery as the baseline."
            )
        if problem := next(filter(_loses_prims, baseline.bundle.problems), None):
            message = f"is only partly loaded: {problem.subject} {problem.message}"
            name, action = baseline.bundle.path.name, NextAction.PROVIDE_EVIDENCE
            outcome.measurements.append(undecided(name, "partial-baseline", message, action=action))
            outcome.complete = False

    def _earlier(self, job: Job) -> dict[str, Subject]:
        found = job.context.select(job.baseline, self.select, job.span, self.hidden == "include")
        return {subject.path: subject for subject in found.subjects}

    def shortfall(self, selection: Selection, job: Job) -> list[Measurement]:
        """A subject that only the baseline has fails, even where the selection is optional."""
        gone = self._earlier(job).keys() - {subject.path for subject in selection.subjects}
        message = "is in the baseline, and is now missing or invisible"
        others = [each for each in super().shortfall(selection, job) if each.subject not in gone]
        return [failed(name, "gone", message) for name in sorted(gone)] + others

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        earlier = self._earlier(job)
        for subject in subjects:
            if subject.path in earlier:
                yield self.compare_with(subject, earlier[subject.path], job)
            else:
                yield failed(subject.path, "new", "is not in the baseline, or is invisible there")

    def compare_with(self, subject: Subject, earlier: Subject, job: Job) -> Measurement:
        if earlier.unmeasured and not subject.unmeasured:
            reason = f"cannot be compared: in the baseline, {unmeasured_reason(earlier)}"
            return undecided(subject.path, "unmeasurable", reason)
        job.saw_parts(earlier.parts)
        times, samples = sample_times(subject.parts + earlier.parts, job.span), []
        for time in dict.fromkeys((*times, *self.further_times(subject, earlier, job))):
            versions = Versions(subject.path, time, subject.parts_at(time), earlier.parts_at(time))
            if versions.now and versions.then:
                found = self.compare_versions(versions, job)
                samples.append(replace(found, subject=subject.path, time=time))
            elif versions.now or versions.then:
                message = f"is shown in only one of the scene and the baseline{job.when(time)}"
                samples.append(failed(subject.path, "gone", message))
        return worst_sample(samples, subject.path, may_change=len(times) > 1)

    def further_times(self, subject: Subject, earlier: Subject, job: Job) -> list[float]:
        """More moments to compare at, for whatever is compared besides the geometry."""
        return []

    @property
    def precision(self) -> float:
        return max(self.tolerance / 20, FINEST_COMPARISON)


@dataclass(frozen=True)
class Versions:
    """The parts of one subject that are shown at one time, now and in the baseline."""

    path: str
    time: float
    now: list[Part]
    then: list[Part]

    def paired(self) -> list[tuple[Part, Part]] | str:
        """Each part with its earlier version, or a message that names those with none."""
        now, then = ({(p.instance, p.path): p for p in parts} for parts in (self.now, self.then))
        if len(now) == len(then) == 1:
            return [(self.now[0], self.then[0])]
        for verb, keys in (("lost", then.keys() - now), ("gained", now.keys() - then)):
            if keys:
                return f"has {verb} {wording.listing(sorted(a or b for a, b in keys))}"
        return [(part, then[key]) for key, part in now.items()]

    def points(self) -> tuple[Floats, Floats] | str:
        """Corresponding points in the world, or a message that says why there are none."""
        pairs = self.paired()
        if isinstance(pairs, str):
            return pairs
        now, then = [], []
        for part, earlier in pairs:
            found = corresponding(part, earlier, self.time)
            if found is None:
                where = "" if part.path == self.path else f" in {part.path}"
                return f"has other points or faces than in the baseline{where}"
            now.append(transform(found[0], part.pose.at(self.time)))
            then.append(transform(found[1], earlier.pose.at(self.time)))
        return np.vstack(now), np.vstack(then)

    def bodies(self, error: float) -> tuple[Body, Body]:
        from sceneproof.scene.bodies import body_of

        return body_of(self.now, self.time, error), body_of(self.then, self.time, error)


def corresponding(part: Part, earlier: Part, time: float) -> tuple[Floats, Floats] | None:
    """The points of both in their own coordinates, if they have the same topology."""
    now, then = form_of(part, time), form_of(earlier, time)
    if isinstance(now, PolygonMesh) and isinstance(then, PolygonMesh):
        return (now.points, then.points) if now.faces.same_as(then.faces) else None
    for share in (_PRIMITIVE_SHARE, np.inf):
        first, second = (
            form.tessellated(share * max(float(np.ptp(form.box)), FINEST_COMPARISON))[0]
            for form in (now, then)
        )
        if np.array_equal(first.triangles, second.triangles):
            return first.points, second.points
    return None


def largest_offset(offsets: Floats, places: Floats) -> tuple[float, Floats]:
    distances = lengths(offsets)
    return float(distances.max()), places[distances.argmax()]
