"""No subject runs into another."""

from __future__ import annotations

from collections.abc import Iterable

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.clashes import clashes, overlap_observation
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation
from sceneproof.checks.pairing import PairCheck, Pairing
from sceneproof.checks.parameters import MILLIMETRE, Length, Selector
from sceneproof.scene.selection import Subject


class NoOverlap(PairCheck):
    """No subject runs into a target. Resting contact is fine."""

    kind, unit, continuous = "no_overlap", "m", True
    example = "select: /World/*"
    measures = "depth: the shortest move found that separates them"

    target: Selector | None = None  # type: ignore[assignment]
    """By default the other subjects."""
    tolerance: Length = MILLIMETRE
    """How deep contact may be."""

    def sentence(self) -> str:
        if self.target is None:
            return f"No two of {self.select} run into each other"
        return f"{self.select} does not run into {self.target}"

    def wanted(self) -> str:
        return f"at most {wording.length(self.tolerance)}"

    def targets(self, subjects: list[Subject], job: Job) -> tuple[list[Subject], list[Observation]]:
        return (subjects, []) if self.target is None else super().targets(subjects, job)

    def compare(self, pairing: Pairing, job: Job) -> Iterable[Observation]:
        seen = [
            overlap_observation(clash, pairing, job.when(clash.worst.time))
            for clash in clashes(pairing, self.tolerance)
        ]
        return seen or [
            Observation(each.name, Status.PASS, measured=0.0) for each in pairing.subjects
        ]
