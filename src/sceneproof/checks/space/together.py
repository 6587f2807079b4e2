"""Pair checks that measure all their subjects at once, a moment at a time."""

from abc import abstractmethod
from collections.abc import Collection, Iterable

from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement
from sceneproof.checks.pairing import PairCheck, Pairing
from sceneproof.checks.proof import Sample, affordable_samples, prove
from sceneproof.scene.selection import Subject


class SnapshotCheck(PairCheck):
    """Its subjects share each moment's search among the targets."""

    needs_some = True

    @abstractmethod
    def compare_at(
        self, pairing: Pairing, time: float, names: Collection[str], job: Job
    ) -> Iterable[Sample]:
        """One sample for each of the subjects that is named, and shown then."""

    def involved(self, pairing: Pairing, job: Job) -> list[Subject]:
        """Everything whose motion can change the result."""
        return [*pairing.subjects, *pairing.targets]

    def compare(self, pairing: Pairing, job: Job) -> Iterable[Measurement]:
        def sample_at(time: float, names: Collection[str]) -> dict[str, Sample]:
            return {each.found.subject: each for each in self.compare_at(pairing, time, names, job)}

        parts = [part for each in self.involved(pairing, job) for part in each.parts]
        subjects = {each.path: each.parts for each in pairing.subjects}
        return prove(sample_at, subjects, parts, job.span, affordable_samples(len(parts)))
