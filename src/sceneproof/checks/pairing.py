"""Checks that hold subjects against targets, and never against themselves or against nothing."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from sceneproof.basics.statuses import Status
from sceneproof.checks.base import Settled, SubjectCheck, unmeasured_reason
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation, undecided
from sceneproof.checks.parameters import Selector
from sceneproof.checks.proof import require_followable
from sceneproof.collision.broad_phase import NOBODY, BroadPhase
from sceneproof.geometry.arrays import Flags, Ints
from sceneproof.geometry.motion.timeline import ALWAYS, Schedule, Span
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject


class Pairing:
    """Subjects and targets by number. A subject leaves the geometry of any target above it."""

    def __init__(self, subjects: list[Subject], targets: list[Subject], span: Span) -> None:
        self.subjects, self.targets, self.span = subjects, targets, span
        self.homes: dict[Part, int] = {
            part: index for index, each in enumerate(subjects) for part in each.parts
        }

    def crowds(self, error: float) -> tuple[BroadPhase, BroadPhase]:
        """Of the subjects and of the targets."""
        others = BroadPhase([each.parts for each in self.targets], self.span, error, self.homes)
        if self.targets is self.subjects:
            return others, others
        return BroadPhase([each.parts for each in self.subjects], self.span, error), others

    def target_parts(self, subject: int, target: int) -> list[Part]:
        return [part for part in self.targets[target].parts if self.homes.get(part) != subject]

    def span_of(self, subject: int, target: int) -> Span:
        """Its span if either changes, or else only the first moment."""
        parts = (*self.subjects[subject].parts, *self.targets[target].parts)
        moves = any(part.changes for part in parts)
        return self.span if moves else Span(self.span.start, self.span.start)

    def once(self, subjects: Ints, targets: Ints) -> Flags:
        """False for the second time that a pair comes up, the other way round."""
        twins = self._twins[targets]
        return np.asarray((twins == NOBODY) | (twins > subjects) | ~self._is_target[subjects])

    def is_mutual(self, subject: int, target: int) -> bool:
        return bool(self._twins[target] != NOBODY and self._is_target[subject])

    def has_partner(self, subject: int, at_one_time: bool) -> bool:
        """Whether any target has geometry besides the subject's own."""
        own = self._own_schedules.get(subject, Counter())
        others = (shown for shown, count in self._schedules.items() if count > own[shown])
        if not at_one_time:
            return any(True for _ in others)
        mine = {part.shown for part in self.subjects[subject].parts}
        return any(
            shown is ALWAYS or any((shown & each).ever(self.span) for each in mine)
            for shown in others
        )

    @cached_property
    def _twins(self) -> Ints:
        """For each target, the subject that is the very same."""
        twins = []
        for target in self.targets:
            home = self.homes.get(target.parts[0], NOBODY) if target.parts else NOBODY
            is_same = home != NOBODY and self.subjects[home].parts == target.parts
            twins.append(home if is_same else NOBODY)
        return np.array(twins, np.int64)

    @cached_property
    def _is_target(self) -> Flags:
        return np.isin(np.arange(len(self.subjects)), self._twins)

    @cached_property
    def _schedules(self) -> Counter[Schedule]:
        return Counter(part.shown for target in self.targets for part in target.parts)

    @cached_property
    def _own_schedules(self) -> dict[int, Counter[Schedule]]:
        found: dict[int, Counter[Schedule]] = {}
        for target in self.targets:
            for part in target.parts:
                if (home := self.homes.get(part)) is not None:
                    found.setdefault(home, Counter())[part.shown] += 1
        return found


class PairCheck(SubjectCheck):
    simulates = True
    needs_some: ClassVar[bool] = False
    """Some target must meet the rule, where otherwise all must."""

    target: Selector
    """What the subjects are held against."""

    @abstractmethod
    def compare(self, pairing: Pairing, job: Job) -> Iterable[Observation]:
        """A subject that gets no observation has passed."""

    def targets(self, subjects: list[Subject], job: Job) -> tuple[list[Subject], list[Observation]]:
        """The targets, and what their selection names that the scene does not supply."""
        selection = self.choose(self.target, job)
        missing = self.shortfall(selection, job)
        if not selection.subjects:
            raise Settled(*missing)
        return selection.subjects, missing

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        targets, missing = self.targets(subjects, job)
        require_followable((*subjects, *targets), job)
        pairing = Pairing(subjects, targets, job.span)
        lonely = {
            each.name
            for index, each in enumerate(subjects)
            if not pairing.has_partner(index, not self.needs_some)
        }
        seen = list(self.compare(pairing, job)) if len(lonely) < len(subjects) else []
        seen = [each for each in seen if each.subject not in lonely]
        named = {each.subject for each in seen} | {each.other for each in seen if each.mutual}
        for subject in subjects:
            if subject.name in lonely:
                message = (
                    "has nothing to be compared with: no other measurable target is shown while "
                    "it is; widen the selection"
                )
                seen.append(undecided(subject.name, "no-pair", message))
            elif subject.name not in named:
                seen.append(Observation(subject.name, Status.PASS, badness=-np.inf))
        return [*missing, *self._doubting(seen, subjects, targets)]

    def _doubting(
        self, seen: list[Observation], subjects: list[Subject], targets: list[Subject]
    ) -> Iterator[Observation]:
        """Geometry that cannot be measured may be what breaks the rule, or what meets it."""
        partial = [target for target in targets if target.unmeasured]
        own = {each.name: each for each in subjects if each.unmeasured}
        for each in seen:
            suspect = next((target for target in partial if target.name != each.subject), None)
            if each.status is Status.FAIL and self.needs_some:
                suspect = suspect or own.get(each.subject)
            elif each.status is not Status.PASS:
                suspect = None
            if suspect is None:
                yield each
                continue
            doubt = (
                f"is compared with geometry that cannot be measured: {unmeasured_reason(suspect)}; "
                "deliver it as a sound mesh, or subtract it from the selection"
            )
            message = f"{each.message}; but it {doubt}" if each.status is Status.FAIL else doubt
            yield replace(
                each, status=Status.UNKNOWN, code="unmeasurable", message=message, mend=None
            )
