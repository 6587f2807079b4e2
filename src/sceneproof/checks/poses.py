"""Checks that can hold in every pose of some joints."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from pydantic import model_validator

from sceneproof.basics import wording
from sceneproof.checks import joint_ranges
from sceneproof.checks.base import Check
from sceneproof.checks.context import Job
from sceneproof.checks.joint_ranges import JointRanges
from sceneproof.checks.outcome import Measurement, undecided
from sceneproof.checks.pairing import PairCheck
from sceneproof.collision.joint_space import JointSpace
from sceneproof.collision.link_pairs import LinkPairs
from sceneproof.collision.pose_query import PiecePair, PoseFault, PoseQuery
from sceneproof.collision.query import PairQuery
from sceneproof.geometry.body import Body
from sceneproof.geometry.overlap import Overlap, penetration
from sceneproof.geometry.tolerances import FAR, SLACK
from sceneproof.scene.layout import Part
from sceneproof.scene.posing import Posing
from sceneproof.scene.selection import Subject

_MOST_PAIRS_LISTED = 30
_FILTERED = (
    "; a filter or a joint lets the two pass through each other, but they are not links of one "
    "mechanism, so mend the scene or leave that pair out of the requirement"
)


@dataclass(frozen=True)
class PosedPieces:
    """A piece of a subject and one of a target, in the world, in the pose to be described."""

    pair: PiecePair
    one: Body
    other: Body
    target: str
    where: str
    """` with Hinge at 45° (its Leaf)`."""


Describe = Callable[[PosedPieces], Measurement]


class PoseRow:
    """One row's subjects and targets over a joint space. A target with no path is a zone."""

    def __init__(
        self,
        space: JointSpace,
        subjects: list[Subject],
        targets: list[Subject],
        job: Job,
        error: float,
    ) -> None:
        self._space, self._subjects, self._targets, self._job = space, subjects, targets, job
        parts = [each.parts for each in subjects]
        theirs = parts if targets is subjects else [each.parts for each in targets]
        self.query = PoseQuery(PairQuery(parts, theirs, job.span), space, error)

    def apart(
        self, limit: float, describe: Describe, datum: float = 0.0, most: float = FAR
    ) -> list[Measurement]:
        """No distance may be under the limit. What is measured is its difference from `datum`."""
        found = self._described(self.query.nearer_than(limit, datum), describe)
        if not found and (nearest := self.query.nearest(limit, datum, most)):
            (least,) = self._described([nearest], describe)
            least = replace(least, holds=True, message="", other=None, mutual=False)
            if not self.query.is_worst and isinstance(least.measured, float):
                seen = wording.length(least.measured)
                self._job.note(f"The value given is a proved bound. The worst found is {seen}.")
                least = replace(least, measured=abs(limit + SLACK - datum))
            found = [least]
        elif not self.query.is_worst:
            self._job.note("The value given is the worst found. A worse one was not ruled out.")
        note_left_out(self.query.links, self._job)
        return found

    def clear(
        self,
        tolerance: float,
        describe: Callable[[PosedPieces, Overlap], Measurement],
        shrinks: bool = False,
    ) -> list[Measurement]:
        """Nothing may be deeper than the tolerance in a target."""

        def measured(at: PosedPieces) -> Measurement:
            overlap = penetration(at.one, at.other, self.query.allowed(at.pair, tolerance, shrinks))
            assert overlap is not None, "the search has confirmed it"
            return replace(describe(at, overlap), place=overlap.point, badness=overlap.depth)

        faults = self.query.clashes(tolerance, shrinks)
        note_left_out(self.query.links, self._job)
        return self._described(faults, measured)

    def _described(self, faults: Iterable[PoseFault], describe: Describe) -> list[Measurement]:
        found = []
        for pair, values in faults:
            subject, target = self._subjects[pair.key[0]].path, self._targets[pair.key[1]].path
            if values is None:
                message = (
                    f"was not found to fail{f' against {target}' if target else ''} in any pose, "
                    "but comes too near to the limit in too many poses to prove it; range fewer "
                    "joints or over less, or allow more room"
                )
                seen = undecided(subject, "unproved", message)
            else:
                routes = (self._space.route(body) for body in pair.bodies)
                variables = {x for route in routes for x in self._space.variables(route)}
                where = joint_ranges.pose_in_words(self._space, values, variables)
                where += self._job.when(self._job.span.start)
                link = self._space.posing.carrier(pair.parts[0])
                if within := [x for x in (link, pair.parts[0].name) if x.startswith(f"{subject}/")]:
                    where += f" (its {within[0].rpartition('/')[2]})"
                one, other = (Body([piece]) for piece in pair.posed(values))
                seen = describe(PosedPieces(pair, one, other, target, where))
                seen = replace(seen, pose=self._space.written(values), time=self._job.span.start)
                if pair.key[2]:
                    seen = seen.doubted("filtered", seen.message + _FILTERED)
            is_mutual = self.query.query.is_mutual(*pair.key[:2])
            found.append(replace(seen, subject=subject, other=target or None, mutual=is_mutual))
        return found


def note_left_out(links: LinkPairs, job: Job) -> None:
    for why, pairs in (("share a joint", links.jointed), ("are filtered", links.filtered)):
        if pairs:
            names = [" with ".join(path.rpartition("/")[2] for path in pair) for pair in pairs]
            job.note(f"Left out, as they {why}: {wording.listing(names, _MOST_PAIRS_LISTED)}.")


class PoseCheck(Check):
    """With `joints`, `measure_poses` takes the place of the check's other measuring."""

    unharmed: ClassVar[float | None] = None
    """The `measured` of a subject that gets no measurement."""

    joints: JointRanges | None = None
    """It must hold in every pose of these revolute and prismatic joints, while the others stay.
    A selection ranges over its limits. A map gives ranges: `{/World/Hinge: [0, 120]}`."""

    @model_validator(mode="after")
    def _not_simulated(self) -> Self:
        if self.joints is not None and self.simulate is not None:
            raise ValueError("give `joints` or `simulate`, not both")
        return self

    @abstractmethod
    def measure_poses(
        self, space: JointSpace, subjects: list[Subject], targets: list[Subject], job: Job
    ) -> Iterable[Measurement]:
        """A subject that gets no measurement has passed."""

    def says(self) -> str:
        if self.joints is None:
            return super().says()
        names = [self.joints] if isinstance(self.joints, str) else list(self.joints)
        return f"{super().says()}, in every pose of {wording.listing(names)}"

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        if self.joints is None:
            return super().measure_all(subjects, job)
        targets, missing = list[Subject](), list[Measurement]()
        if isinstance(self, PairCheck):
            targets, missing = self.targets(subjects, job)
        job.among = not {each.path for each in subjects}.isdisjoint(each.path for each in targets)
        space = joint_ranges.joint_space(Posing(job.scene), self.joints, job)
        if self.grain() == "components":
            subjects = targets = [link for each in subjects for link in _links(each, space.posing)]
        parts = [part for each in (*subjects, *targets) for part in each.parts]
        bodies = {space.posing.carrier(part) for part in parts}
        joint_ranges.require_posable(space, bodies, job)
        joint_ranges.note_ranges(space, job)
        if targets and not _has_pair(space, subjects, targets, job.among):
            message = (
                "has nothing to be compared with: every target is part of it, shares a joint "
                "with it, or cannot be measured; widen `target`"
            )
            return [*missing, *(undecided(each.path, "no-pair", message) for each in subjects)]
        found = list(self.measure_poses(space, subjects, targets, job))
        named = {each.subject for each in found} | {each.other for each in found if each.mutual}
        passed = (each.path for each in subjects if each.path not in named)
        found += [Measurement(True, self.unharmed, badness=-np.inf, subject=x) for x in passed]
        idle = joint_ranges.idle_joints(space, bodies, "no subject or target")
        return [*missing, *joint_ranges.unless_animated(found, space, parts, job), *idle]


def _links(subject: Subject, posing: Posing) -> list[Subject]:
    """A robot may be one component, but a check among things must hold its links apart too."""
    parts: dict[str, list[Part]] = {}
    for part in subject.parts:
        body = posing.carrier(part)
        parts.setdefault(body if body.startswith(f"{subject.path}/") else "", []).append(part)
    if len(parts) == 1:
        return [subject]
    return [replace(subject, path=path or subject.path, parts=own) for path, own in parts.items()]


def _has_pair(
    space: JointSpace, subjects: list[Subject], targets: list[Subject], among: bool
) -> bool:
    """Among the links of a mechanism it is an answer that all share joints. For a target, not."""
    mine, theirs = ([part for x in side for part in x.parts] for side in (subjects, targets))
    links = LinkPairs(space.posing, [*mine, *theirs])
    for subject in subjects:
        own = set(subject.parts)
        for other in (part for part in theirs if part not in own):
            if among or not all(links.excuses(part, other) for part in subject.parts):
                return True
    return False
