"""What the checks against a baseline share: finding each subject there, at each moment."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction
from sceneproof.checks.base import SubjectCheck, moments, unmeasured_reason, worst_of_samples
from sceneproof.checks.baseline.versions import FINEST, Versions
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation, Outcome, failed, undecided
from sceneproof.checks.parameters import MILLIMETRE, Length
from sceneproof.geometry.arrays import Floats
from sceneproof.scene.problems import Problem
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Selection, Subject

if TYPE_CHECKING:
    from sceneproof.geometry.body import Body


def _shared_files(scene: Scene, baseline: Scene) -> list[str]:
    earlier = {baseline.bundle.root / file.path for file in baseline.bundle.files}
    # An edit is often a layer over the baseline, and that the two share is no news.
    earlier.discard(baseline.bundle.path)
    return [file.path for file in scene.bundle.files if scene.bundle.root / file.path in earlier]


def _loses_prims(problem: Problem) -> bool:
    """A missing texture does not."""
    return problem.undecided or ".usd" in problem.subject.lower()


class BaselineCheck(SubjectCheck):
    unit, needs_baseline = "m", True

    tolerance: Length = MILLIMETRE
    """For any one point."""

    @abstractmethod
    def judge(self, versions: Versions, job: Job) -> Observation: ...

    def wanted(self) -> str:
        return f"at most {wording.length(self.tolerance)}"

    def observe(self, job: Job, outcome: Outcome) -> None:
        baseline = job.context.baseline
        assert baseline is not None
        super().observe(job, outcome)
        outcome.complete = outcome.inspected != 0
        if shared := _shared_files(job.scene, baseline):
            job.note(
                f"The baseline reads {wording.listing(shared)} too, so an edit there cannot be "
                "seen. To see one, keep a copy of the whole earlier delivery as the baseline."
            )
        for problem in filter(_loses_prims, baseline.bundle.problems):
            message = f"is only partly loaded: {problem.subject} {problem.message}"
            seen = undecided(baseline.bundle.path.name, "partial-baseline", message)
            outcome.observations.append(replace(seen, action=NextAction.PROVIDE_EVIDENCE))
            outcome.complete = False
            break

    def _earlier(self, job: Job) -> dict[str, Subject]:
        assert job.context.baseline is not None
        found = job.context.select(
            job.context.baseline, self.select, job.span, self.hidden == "include"
        )
        return {subject.name: subject for subject in found.subjects}

    def shortfall(self, selection: Selection, job: Job) -> list[Observation]:
        """What has gone has changed, even where the selection is optional."""
        gone = self._earlier(job).keys() - {subject.name for subject in selection.subjects}
        message = "is in the baseline, and is now missing or invisible"
        others = [each for each in super().shortfall(selection, job) if each.subject not in gone]
        return [failed(name, "gone", message) for name in sorted(gone)] + others

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        earlier = self._earlier(job)
        for subject in subjects:
            if subject.name in earlier:
                yield self.compare_with(subject, earlier[subject.name], job)
            else:
                yield failed(subject.name, "new", "is not in the baseline, or is invisible there")

    def compare_with(self, subject: Subject, earlier: Subject, job: Job) -> Observation:
        if earlier.unmeasured and not subject.unmeasured:
            reason = f"cannot be compared: in the baseline, {unmeasured_reason(earlier)}"
            return undecided(subject.name, "unmeasurable", reason)
        job.saw_parts(earlier.parts)
        times, seen = moments(subject.parts + earlier.parts, job.span), []
        for time in dict.fromkeys((*times, *self.further_times(subject, earlier, job))):
            versions = Versions(subject.name, time, subject.parts_at(time), earlier.parts_at(time))
            if versions.now and versions.then:
                seen.append(replace(self.judge(versions, job), time=time))
            elif versions.now or versions.then:
                message = f"is shown in only one of the scene and the baseline{job.when(time)}"
                seen.append(failed(subject.name, "gone", message))
        return worst_of_samples(seen, subject.name, sampled=len(times) > 1)

    def further_times(self, subject: Subject, earlier: Subject, job: Job) -> list[float]:
        """Those that settle what is compared besides the geometry."""
        return []

    def surface_deviation(self, now: Body, then: Body) -> tuple[float, Floats]:
        from sceneproof.geometry.surface import surface_deviation

        return surface_deviation(now, then, self.precision)

    @property
    def precision(self) -> float:
        return max(self.tolerance / 20, FINEST)
