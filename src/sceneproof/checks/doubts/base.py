"""What every kind of doubt is given, and what it answers with."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from sceneproof.basics.statuses import NextAction
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Outcome
from sceneproof.scene.layout import Part
from sceneproof.scene.rereading import Reading
from sceneproof.scene.selection import Subject

if TYPE_CHECKING:
    from sceneproof.checks.base import Check


@dataclass
class MeasuredRow:
    """A check, measured on one reading of the scene."""

    check: Check
    outcome: Outcome
    job: Job

    @cached_property
    def things(self) -> list[tuple[Subject, bool]]:
        """All that it selected, each with whether that was as a subject."""
        return [
            (each, selection.expression == self.check.select)
            for selection in self.job.selections
            for each in selection.subjects
        ]

    @cached_property
    def parts(self) -> list[Part]:
        """The parts that it touched. A comparison with the baseline sees doubt as a difference."""
        if self.check.needs_baseline:
            return []
        if self.check.reads_surroundings:
            selected = {part.path for each, _ in self.things for part in each.parts}
            every, span = self.job.scene.layout.parts, self.job.span
            return [part for part in every if part.shown.ever(span) or part.path in selected]
        return list(dict.fromkeys(part for each, _ in self.things for part in each.parts))

    @property
    def may_lose_faces(self) -> bool:
        """Whether a reading may cut a mesh up. What is drawn needs its faces for its primvars."""
        check = self.check
        return check.reads == "surfaces" and (check.uses_gravity or not check.reads_surroundings)

    def confined_to(self, causes: list[Cause]) -> dict[str, Cause]:
        """The subjects that hold these parts. It is empty if they may bear on every subject."""
        if self.job.among or self.outcome.together or self.check.reads_surroundings:
            return {}
        by_part = {cause.part: cause for cause in causes}
        holders: dict[str, Cause] = {}
        for each, is_subject in self.things:
            if cause := next(filter(None, map(by_part.get, each.parts + each.unmeasured)), None):
                if not is_subject:
                    return {}
                holders[each.path] = cause
        return holders


@dataclass(frozen=True, slots=True)
class Cause:
    """One prim or file that is in doubt."""

    name: str
    fact: str
    """Reads on from the name: "states no subdivisionScheme"."""
    part: Part | None = None


@dataclass
class Doubt:
    """Why a row is in doubt, and how else to read the scene."""

    causes: list[Cause]
    reading: Reading | None = None
    """None where nothing can be measured the other way, so that the row stays open."""
    supposing: str = ""
    """The other reading in words: "without that"."""
    confined: Mapping[str, Cause] = field(default_factory=dict)
    """With no reading: the subjects that stay open, if not all do."""
    trial: Reading | None = None
    """A small part of a costly reading. If that breaks the row, the rest is left open."""


class DoubtKind(ABC):
    """Finds the doubts of one kind in what a row touched."""

    code: ClassVar[str]
    """That of its findings."""
    remedy: ClassVar[str]
    """What would settle it."""
    action: ClassVar[NextAction] = NextAction.REPAIR_SCENE
    fails: ClassVar[bool] = False
    """Only the producer can settle it, so a row that does not hold both ways is a FAIL."""

    @abstractmethod
    def find(self, row: MeasuredRow) -> Iterator[Doubt]: ...
