"""Checks that hold subjects against targets, and never against themselves or against nothing.

The wording of a clash is here too, for all that look for interpenetration.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.base import Check, Effect
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, failed, severity_of, undecided
from sceneproof.checks.parameters import Selector
from sceneproof.checks.proof import (
    concluded,
    curve_of,
    require_followable,
)
from sceneproof.collision.clashes import Clash
from sceneproof.collision.query import PairQuery, PosedPair
from sceneproof.geometry.motion.timeline import ALWAYS, Schedule, Span
from sceneproof.geometry.search.worst_case import SearchGoal
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject


class Pairing:
    """The subjects and targets of a row, and the collision query that knows them by index."""

    def __init__(self, subjects: list[Subject], targets: list[Subject], span: Span) -> None:
        self.subjects, self.targets, self.span = subjects, targets, span
        parts = [each.parts for each in subjects]
        target_parts = parts if targets is subjects else [each.parts for each in targets]
        self.query = PairQuery(parts, target_parts, span)

    def target_for(self, subject: int, target: int) -> Subject:
        """The target without any of the subject's geometry that it contains."""
        return replace(self.targets[target], parts=self.query.target_parts(subject, target))

    def has_partner(self, subject: int, at_same_time: bool) -> bool:
        """Whether any target has geometry besides the subject's own."""
        own = self._own_schedules.get(subject, Counter())
        others = (shown for shown, count in self._schedules.items() if count > own[shown])
        if not at_same_time:
            return any(True for _ in others)
        mine = {part.shown for part in self.subjects[subject].parts}
        return any(
            shown is ALWAYS or any((shown & each).ever(self.span) for each in mine)
            for shown in others
        )

    @cached_property
    def _schedules(self) -> Counter[Schedule]:
        """How many of the targets' parts are shown by each schedule."""
        return Counter(part.shown for target in self.targets for part in target.parts)

    @cached_property
    def _own_schedules(self) -> dict[int, Counter[Schedule]]:
        """The same, of the targets' parts that belong to each subject."""
        found: dict[int, Counter[Schedule]] = {}
        for target in self.targets:
            for part in target.parts:
                if (owner := self.query.subject_of.get(part)) is not None:
                    found.setdefault(owner, Counter())[part.shown] += 1
        return found


class PairCheck(Check):
    """A requirement on each subject against each target. Write `measure_pair`, not `measure`.

    A subject is never paired with itself, and one with no target to be paired with is UNKNOWN.
    """

    simulates, measures_contact = True, True

    target: Selector
    """What the subjects are held against."""

    def measure_pair(self, subject: Subject, target: Subject) -> Measurement:
        """Measures the two at `subject.time`. Both always have some geometry to measure."""
        raise NotImplementedError(f"{type(self).__name__} has no measure_pair()")

    def more_geometry(self) -> Effect:
        return "either"

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        targets, missing = self.targets(subjects, job)
        job.among = not {each.path for each in subjects}.isdisjoint(each.path for each in targets)
        require_followable((*subjects, *targets), job)
        pairing = Pairing(subjects, targets, job.span)
        unpaired = {
            each.path
            for index, each in enumerate(subjects)
            if not pairing.has_partner(index, not self.needs_some)
        }
        found = list(self.compare(pairing, job)) if len(unpaired) < len(subjects) else []
        found = [each for each in found if each.subject not in unpaired]
        named = {each.subject for each in found} | {each.other for each in found if each.mutual}
        for subject in subjects:
            if subject.path in unpaired:
                message = (
                    "has nothing to be compared with: no other measurable target is shown while "
                    "it is; widen the selection"
                )
                found.append(undecided(subject.path, "no-pair", message))
            elif subject.path not in named:
                found.append(Measurement(True, badness=-np.inf, subject=subject.path))
        return [*missing, *found]

    def targets(self, subjects: list[Subject], job: Job) -> tuple[list[Subject], list[Measurement]]:
        return self.choose_targets(self.target, job)

    def compare(self, pairing: Pairing, job: Job) -> Iterable[Measurement]:
        """Measures every pair. In an override, a subject that gets no measurement has passed."""
        for index, subject in enumerate(pairing.subjects):
            targets = [pairing.target_for(index, target) for target in range(len(pairing.targets))]
            targets = [each for each in targets if each.parts]
            groups = [targets]
            if not self.needs_some:
                groups = [[each] for each in targets if _shown_together(subject, each, job.span)]
            for group in groups:
                yield self.over_time(partial(self._best_pair, subject, group), subject, group, job)

    def measure_pairs(
        self, subject: Subject, targets: list[Subject], time: float
    ) -> Iterator[Measurement]:
        """The subject against each of the targets that is shown together with it."""
        subject = subject.at(time)
        for target in (each.at(time) for each in targets):
            if subject.parts and target.parts:
                found = self.completed(self.measure_pair(subject, target), subject)
                yield replace(found, other=target.path)

    def _best_pair(
        self, subject: Subject, targets: list[Subject], time: float
    ) -> Measurement | None:
        best = min(self.measure_pairs(subject, targets, time), key=severity_of, default=None)
        if best is None and self.needs_some and (subject := subject.at(time)).parts:
            message = f"has no target that is shown{subject.when}"
            return failed(subject.path, "no-target", message, time=time)
        return best


def _shown_together(one: Subject, other: Subject, span: Span) -> bool:
    mine, theirs = ({part.shown for part in each.parts} for each in (one, other))
    return any((first & second).ever(span) for first in mine for second in theirs)


def clash_measurement(clash: Clash, subject: str, target: str, when: str = "") -> Measurement:
    """The finding that one thing runs into another. `subject` and `target` are their paths."""
    parts = clash_parts(clash, subject, target)
    message = f"runs {wording.length(clash.depth)} into {target}{when}{parts}"
    if clash.is_duplicate:
        message = f"lies in the very place of {target}{when}; one may be a stray copy"
    found = Measurement(
        False,
        clash.depth,
        message,
        subject=subject,
        code="copy" if clash.is_duplicate else "overlap",
        other=target,
        mutual=clash.query.is_mutual(clash.subject, clash.target),
        mend=clash.overlap.move if clash.overlap else None,
    )
    return concluded_clash(clash, found)


def concluded_clash(clash: Clash, found: Measurement) -> Measurement:
    """`found` with the clash's time, place and curve; UNKNOWN if it was only not ruled out."""
    if clash.overlap:
        span = clash.query.span_of(clash.subject, clash.target)
        curve = curve_of("depth", clash.depth_at, span, max=clash.tolerance)
        found = replace(found, place=clash.overlap.point, curve=curve)
    return concluded(found, clash.worst, SearchGoal(0.0))


def clash_parts(clash: Clash, subject: str, target: str) -> str:
    """The `parts_note` for the two parts that are deepest in each other."""
    if clash.overlap is None:
        return ""
    return parts_note(clash.posed, clash.overlap.piece_a, clash.overlap.piece_b, subject, target)


def parts_note(posed: PosedPair, piece_a: int, piece_b: int, subject: str, target: str) -> str:
    """` (its Leg against Top)`, where the subject or the target has several parts."""
    words = []
    if len(posed.mine) > 1 and (mine := _name_within(posed.mine[piece_a], subject)):
        words.append(f"its {mine}")
    if posed.target_has_many_parts and (theirs := _name_within(posed.theirs[piece_b], target)):
        words.append(f"against {theirs}")
    return f" ({' '.join(words)})" if words else ""


def _name_within(part: Part, owner: str) -> str:
    if part.name == owner:
        return part.path.rpartition("/")[2] if part.instance else ""
    return part.name.removeprefix(f"{owner}/")
