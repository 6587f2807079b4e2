"""Pair checks that measure a moment."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable

from sceneproof.checks.base import moments, worst_of_samples
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation
from sceneproof.checks.pairing import PairCheck, Pairing
from sceneproof.collision.snapshot import Snapshot
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject


class SampledPairCheck(PairCheck):
    """Over an interval in which things change it can fail, but not pass."""

    needs_some = True

    @abstractmethod
    def compare_at(self, pairing: Pairing, time: float, job: Job) -> Iterable[Observation]:
        """One observation for each subject that is shown then."""

    def involved(self, pairing: Pairing, job: Job) -> list[Part]:
        return [part for each in (*pairing.subjects, *pairing.targets) for part in each.parts]

    def compare(self, pairing: Pairing, job: Job) -> Iterable[Observation]:
        times = moments(self.involved(pairing, job), job.span)
        seen: dict[str, list[Observation]] = {each.name: [] for each in pairing.subjects}
        for time in times:
            for each in self.compare_at(pairing, time, job):
                seen[each.subject].append(each)
        return [worst_of_samples(found, name, len(times) > 1) for name, found in seen.items()]


def snapshot_of(subjects: list[Subject], time: float, error: float) -> Snapshot:
    return Snapshot([each.parts_at(time) for each in subjects], time, error)


def others_of(targets: Snapshot, target: int, subject: int, pairing: Pairing) -> list[int]:
    """The target's parts that are not the subject's own."""
    homes, parts = pairing.homes, targets.parts
    return [index for index in targets.members(target) if homes.get(parts[index]) != subject]
