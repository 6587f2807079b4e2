"""What the comparisons with a baseline share: matching subjects, and covering an interval."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction
from sceneproof.checks.base import ToleranceCheck
from sceneproof.checks.baseline.versions import Versions
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import conclude_motion
from sceneproof.checks.outcome import Measurement, Outcome, failed, undecided, worst_of
from sceneproof.checks.parameters import MILLIMETRE, Length
from sceneproof.checks.proof import sample_times
from sceneproof.collision.rigid_groups import topology_changes
from sceneproof.geometry.arrays import Floats, batches, lengths
from sceneproof.geometry.motion.timeline import Span, merge
from sceneproof.geometry.motion.track import POSING_COST, Track
from sceneproof.geometry.search.worst_case import SearchGoal, TimeFunction, WorstCase
from sceneproof.geometry.tolerances import FINEST_COMPARISON, TIME_SLACK
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Selection, Subject

_EVEN_SAMPLES = 7
"""Besides those at keys, between which a symmetric thing may turn into itself."""


class BaselineCheck(ToleranceCheck):
    needs_baseline = True

    tolerance: Length = MILLIMETRE
    """For any one point."""

    @abstractmethod
    def compare_versions(self, versions: Versions, job: Job) -> Measurement:
        """At one moment."""

    @abstractmethod
    def worst_between(self, versions: Versions, span: Span, first: float) -> WorstCase | None:
        """A bound on that through a span that starts with the value `first`, if there is one."""

    @abstractmethod
    def is_animated(self, parts: list[Part]) -> bool:
        """Whether what it compares of these parts changes with time."""

    def compared_span(self, job: Job) -> Span:
        return job.span

    def measure_selection(self, job: Job, outcome: Outcome) -> None:
        baseline = job.baseline
        super().measure_selection(job, outcome)
        outcome.complete = outcome.inspected != 0
        if problem := next((each for each in baseline.bundle.problems if each.loses_prims), None):
            message = f"is only partly loaded: {problem.subject} {problem.message}"
            name, action = baseline.bundle.path.name, NextAction.PROVIDE_EVIDENCE
            outcome.measurements.append(undecided(name, "partial-baseline", message, action=action))
            outcome.complete = False

    def earlier(self, job: Job) -> dict[str, Subject]:
        found = job.select_earlier(self.select, self.hidden == "include")
        return {subject.path: subject for subject in found.subjects}

    def shortfall(self, selection: Selection, job: Job) -> list[Measurement]:
        """A subject that only the baseline has fails, even where the selection is optional."""
        gone = self.earlier(job).keys() - {subject.path for subject in selection.subjects}
        message = "is in the baseline, and is now missing or invisible"
        others = [each for each in super().shortfall(selection, job) if each.subject not in gone]
        return [failed(name, "gone", message) for name in sorted(gone)] + others

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        earlier = self.earlier(job)
        for subject in subjects:
            if subject.path in earlier:
                yield self.compare_with(subject, earlier[subject.path], job)
            else:
                yield self.unmatched(subject, job)

    def unmatched(self, subject: Subject, job: Job) -> Measurement:
        return failed(subject.path, "new", "is not in the baseline, or is invisible there")

    def compare_with(self, subject: Subject, earlier: Subject, job: Job) -> Measurement:
        job.saw_parts(earlier.parts)
        spans = self.compared_span(job).split(topology_changes(subject.parts + earlier.parts))
        found = [one for span in spans for one in self._compare_over(subject, earlier, span, job)]
        worst = worst_of(found or [Measurement(True, 0.0)])
        is_animated = self.is_animated(subject.parts) or self.is_animated(earlier.parts)
        if worst.holds and is_animated and (message := self.other_range(job)):
            return failed(subject.path, "other-range", message)
        if worst.holds and job.scene.up != job.baseline.up:
            now, then = (wording.AXES[each.up].upper() for each in (job.scene, job.baseline))
            message = (
                f"matches, but the stage's upAxis is {now} and the baseline's is {then}, so it may "
                "stand another way up; restore upAxis, or have a reviewer `decide`"
            )
            worst = worst.doubted("other-up-axis", message, action=NextAction.REVIEW_FINDING)
        return replace(worst, subject=subject.path)

    def other_range(self, job: Job) -> str | None:
        """A range that is cut short drops motion, and a longer one adds some."""
        now, then = (
            np.array((each.clock.start, each.clock.end)) / each.clock.rate
            for each in (job.scene, job.baseline)
        )
        if (
            self.names_time
            or self.compared_span(job) is not job.span
            or np.abs(now - then).max() <= TIME_SLACK
        ):
            return None
        plays, played = (" to ".join(map(wording.seconds, ends)) for ends in (now, then))
        return (
            f"plays from {plays}, where the baseline plays from {played}; restore the stage's "
            "range, or compare a part of it with `during`"
        )

    def _compare_over(
        self, subject: Subject, earlier: Subject, span: Span, job: Job
    ) -> Iterator[Measurement]:
        """Nothing appears, vanishes or changes its faces within `span`."""
        start = span.start
        versions = Versions(subject.path, start, subject.parts_at(start), earlier.parts_at(start))

        def sample(time: float) -> Measurement:
            return replace(self.compare_versions(replace(versions, time=time), job), time=time)

        if not (versions.now and versions.then):
            if versions.now or versions.then:
                message = f"is shown in only one of the scene and the baseline{job.when(start)}"
                yield failed(subject.path, "gone", message, time=start)
            return
        first = replace(self.compare_versions(versions, job), time=start)
        yield first
        parts = versions.now + versions.then
        moves = any(part.pose.moves or part.shape.deforms for part in parts)
        if not (first.holds and moves) or span.is_moment or versions.move_alike(span):
            return
        worst = self.worst_between(versions, span, first.badness)
        if worst is not None and worst.bound <= self.goal.limit:
            yield Measurement(True, worst.value, time=worst.time)
            return
        found = sample(worst.time) if worst else first
        if found.holds:
            times = [time for time in sample_times(parts, span) if time < span.end or not span.open]
            times += np.linspace(start, span.end, _EVEN_SAMPLES, endpoint=False)[1:].tolist()
            found = worst_of([found, *map(sample, times)])
        if found.holds and worst:
            found = conclude_motion(found, replace(worst, value=found.badness), self.goal)
        elif found.holds:
            message = (
                "complies at every moment sampled, but it has other points than in the baseline "
                "and its parts move, so nothing is proved in between; select each part"
            )
            found = found.doubted("sampled-only", message)
        yield found

    @property
    def precision(self) -> float:
        return max(self.tolerance / 20, FINEST_COMPARISON)


def largest_separation(
    pairs: list[tuple[Track, Track]], goal: SearchGoal, besides: float = 0.0, centred: bool = False
) -> WorstCase:
    """Of corresponding points, plus `besides`. If `centred`, their mean offset is taken out."""
    tracks = [track for pair in pairs for track in pair]
    count = sum(track.count for track in tracks)

    def longest(times: Floats, before: bool) -> Floats:
        offsets = np.hstack(
            [one.at(times, before) - other.at(times, before) for one, other in pairs]
        )
        if centred:
            offsets -= offsets.mean(axis=1, keepdims=True)
        return np.asarray(lengths(offsets).max(axis=1) + besides)

    def values(times: Floats, before: bool) -> Floats:
        return np.concatenate([longest(times[some], before) for some in batches(len(times), count)])

    def excess(starts: Floats, ends: Floats) -> Floats:
        errors = [a.chord_errors(starts, ends) + b.chord_errors(starts, ends) for a, b in pairs]
        return np.asarray((1 + centred) * np.max(errors, axis=0))

    keys, cost = merge(track.keys for track in tracks), count + POSING_COST // 10 * len(pairs)
    return TimeFunction(keys, values, excess, lambda: cost).worst(tracks[0].span, goal)
