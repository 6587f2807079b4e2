"""How near subjects come to targets, and whether they run into them."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.base import Effect
from sceneproof.checks.clash_list import ClashList
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, Point
from sceneproof.checks.pairing import PairCheck, Pairing, parts_note
from sceneproof.checks.parameters import MILLIMETRE, Length, Selector
from sceneproof.checks.poses import PoseCheck, PosedPieces, PoseRow
from sceneproof.checks.proof import concluded, curve_of
from sceneproof.collision.broad_phase import BroadPhase, CandidatePair, candidate_pairs
from sceneproof.collision.clashes import find_clashes
from sceneproof.collision.joint_space import JointSpace
from sceneproof.collision.narrow_phase import DistanceSearch
from sceneproof.collision.query import PosedPair, tessellation_error
from sceneproof.geometry.distance import ClosestPoints, nearest
from sceneproof.geometry.overlap import Overlap, penetration
from sceneproof.geometry.search.worst_case import SearchGoal, WorstCase
from sceneproof.geometry.tolerances import DISTANCE_PRECISION, SLACK
from sceneproof.scene.expressions import asks_for_names
from sceneproof.scene.selection import Grain, Subject

_STEPS_FOR_A_FAILURE = 400
_STEPS_FOR_THE_LEAST = 300
"""Search steps spent on the least distance, once the row has passed."""
_MENDING_MOVES = 4


class Clearance(PoseCheck, PairCheck):
    """Each subject is never nearer than `min` to any target."""

    kind, unit, continuous = "clearance", "m", True
    example = "select: /World/Arm, target: /World/Fence, min: 50 mm"
    measures = "least distance; 0 when touching, overlapping or enclosed"

    min: Length
    """The least distance allowed."""

    def validate_parameters(self) -> None:
        if self.min <= SLACK:
            raise ValueError("a `min` of 0 could never fail; to allow contact, use no_overlap")

    def more_geometry(self) -> Effect:
        return "harms"

    def grain(self) -> Grain:
        # The pieces of a rack touch, so groups that are named keep their distance as wholes.
        is_among = self.target == self.select and not asks_for_names(self.select)
        return "components" if is_among else "things"

    def sentence(self) -> str:
        return f"{self.select} keeps at least {wording.length(self.min)} from {self.target}"

    def wanted(self) -> str:
        return f"at least {wording.length(self.min)}"

    @property
    def _error(self) -> float:
        return tessellation_error(self.min / 20)

    def compare(self, pairing: Pairing, job: Job) -> Iterable[Measurement]:
        broad_phases, limit = pairing.query.broad_phases(self._error), SLACK - self.min
        goal, search = SearchGoal(limit, DISTANCE_PRECISION, floor=limit), _ClosestSearch()
        failures = []
        for candidate in candidate_pairs(*broad_phases, -limit, pairing.query.once):
            worst = search.closest(candidate, goal, _STEPS_FOR_A_FAILURE)
            if worst.bound > limit:
                failure = self._describe(candidate, worst, pairing, job)
                failures.append(concluded(failure, worst, goal))
        return failures or self._least(broad_phases, pairing, job)

    def measure_poses(
        self, space: JointSpace, subjects: list[Subject], targets: list[Subject], job: Job
    ) -> Iterable[Measurement]:
        def describe(at: PosedPieces) -> Measurement:
            gap = nearest(at.one, at.other)
            assert gap is not None
            return replace(self._too_near(gap, at.target, at.where), badness=-gap.distance)

        return PoseRow(space, subjects, targets, job, self._error).apart(self.min - SLACK, describe)

    def _too_near(self, gap: ClosestPoints, target: str, where: str) -> Measurement:
        fault = f"comes within {wording.length(gap.distance)} of"
        if gap.distance == 0:
            fault = "touches or runs into"
        return Measurement(
            False,
            gap.distance,
            f"{fault} {target}{where}; wanted: {self.wanted()}",
            code="too-near",
            place=(gap.on_a + gap.on_b) / 2,
            segment=(gap.on_a, gap.on_b) if gap.distance else None,
        )

    def _least(
        self, broad_phases: tuple[BroadPhase, BroadPhase], pairing: Pairing, job: Job
    ) -> list[Measurement]:
        """The least distance in a row that has passed, sought within an ever wider reach."""
        corners = np.concatenate([each.box for each in broad_phases])
        farthest = float(np.linalg.norm(np.ptp(corners, axis=0)))
        search, reach, least, bound = _ClosestSearch(), self.min, math.inf, math.inf
        best: tuple[CandidatePair, float] | None = None
        while best is None and reach <= farthest and search.steps < _STEPS_FOR_THE_LEAST:
            reach = bound = 2.5 * reach
            for candidate in candidate_pairs(*broad_phases, reach, pairing.query.once):
                goal = SearchGoal(SLACK - self.min, DISTANCE_PRECISION, floor=-min(least, reach))
                steps = _STEPS_FOR_THE_LEAST - search.steps
                if -candidate.gap <= goal.cutoff(-math.inf) or steps <= 0:
                    bound = min(bound, candidate.gap)
                    break
                worst = search.closest(candidate, goal, steps)
                bound = min(bound, -worst.bound)
                if -worst.value < min(least, reach):
                    least, best = -worst.value, (candidate, worst.time)
        bound = max(min(bound, least), self.min)
        if bound < least * 0.99 - 2 * DISTANCE_PRECISION:
            found = f" The least found is {wording.length(least)}." if best else ""
            job.note(f"The distance given is a proved lower bound.{found}")
            least = bound
        subject = pairing.subjects[best[0].subject if best else 0].path
        return [Measurement(True, least, badness=-least, subject=subject)]

    def _describe(
        self, candidate: CandidatePair, worst: WorstCase, pairing: Pairing, job: Job
    ) -> Measurement:
        pair = candidate.subject, candidate.target
        subject, target = pairing.subjects[pair[0]], pairing.targets[pair[1]]

        def posed(time: float) -> PosedPair:
            return pairing.query.posed(*pair, time, self._error, self.min)

        def distance(time: float) -> float | None:
            then = posed(time)
            gap = nearest(then.one, then.other) if then.has_both else None
            return None if gap is None else gap.distance

        failure = Measurement(
            False,
            -worst.value if math.isfinite(worst.value) else None,
            badness=worst.value,
            code="too-near",
            curve=curve_of("distance", distance, pairing.query.span_of(*pair), self.min),
            subject=subject.path,
            other=target.path,
            mutual=pairing.query.is_mutual(*pair),
        )
        at = posed(worst.time)
        if (gap := nearest(at.one, at.other)) is None:
            return failure
        parts = parts_note(at, gap.piece_a, gap.piece_b, subject.path, target.path)
        seen = self._too_near(gap, target.path, job.when(worst.time) + parts)
        failure = replace(failure, message=seen.message, place=seen.place, segment=seen.segment)
        return replace(failure, mend=self._mend(at, gap))

    def _mend(self, at: PosedPair, gap: ClosestPoints) -> Point | None:
        """A move that is verified to give the clearance from this target at this moment."""
        move = np.zeros(3)
        if gap.distance == 0:
            if (overlap := penetration(at.one, at.other, 0.0)) is None:
                return None
            move = overlap.move * (1 + self.min / overlap.depth)
        for _ in range(_MENDING_MOVES):
            left = nearest(at.one.moved(move), at.other, self.min - SLACK)
            if left is None:
                return move
            if left.distance == 0:
                return None
            move = move + (left.on_a - left.on_b) * (self.min / left.distance - 1)
        return None


class _ClosestSearch:
    """Finds the least distance of candidate pairs. Static parts that lie alike are done once."""

    def __init__(self) -> None:
        self.steps = 0
        self._known: dict[Hashable, tuple[float, WorstCase]] = {}

    def closest(self, candidate: CandidatePair, goal: SearchGoal, steps: int) -> WorstCase:
        found: list[WorstCase] = []
        reach = -goal.floor
        for pair in candidate.collision_pairs(reach):
            key = pair.congruence_key
            if key in self._known and self._known[key][0] >= reach:
                found.append(self._known[key][1])
                continue
            floor = max([goal.floor, *(each.value for each in found)])
            search = DistanceSearch(pair, replace(goal, floor=floor), steps)
            found.append(search.run(pair.near_spans(reach)))
            self.steps += search.steps + 1
            if key is not None:
                self._known[key] = -floor, found[-1]
        return WorstCase.of(found)


class NoOverlap(PoseCheck, PairCheck):
    """No subject runs into a target. Resting contact is fine.

    Without a `target`, a group such as `Crates` is taken apart, and what it holds is compared too.
    Overlaps that an IFC model declares are then left out. With a `target`, all count.
    """

    kind, unit, continuous, unharmed = "no_overlap", "m", True, 0.0
    example = "select: /World/*"
    measures = "depth: the shortest move found that separates them"

    target: Selector | None = None  # type: ignore[assignment]
    """By default the other subjects."""
    tolerance: Length | None = None
    """How deep contact may be. By default 1 mm, or half the thickness of a thing under 2 mm."""

    @property
    def _widest(self) -> float:
        return MILLIMETRE if self.tolerance is None else self.tolerance

    def wanted(self) -> str:
        return f"at most {wording.length(self._widest)}"

    def more_geometry(self) -> Effect:
        return "harms"

    def grain(self) -> Grain:
        return "components" if self.target in (None, self.select) else "things"

    def sentence(self) -> str:
        if self.target is None:
            return f"No two of {self.select} run into each other"
        return f"{self.select} does not run into {self.target}"

    def targets(self, subjects: list[Subject], job: Job) -> tuple[list[Subject], list[Measurement]]:
        return (subjects, []) if self.target is None else super().targets(subjects, job)

    def compare(self, pairing: Pairing, job: Job) -> Iterable[Measurement]:
        paths = [each.path for each in pairing.subjects]
        others = [each.path for each in pairing.targets] if self.target else paths
        listed = ClashList(job.scene, paths, others)
        clashes = find_clashes(pairing.query, self._widest, shrinks=self.tolerance is None)
        kept = clashes if self.target else listed.undeclared(clashes)
        found = [listed.measurement(clash, job.when(clash.worst.time)) for clash in kept]
        for note in listed.notes:
            job.note(note)
        return found or [Measurement(True, 0.0, subject=each.path) for each in pairing.subjects]

    def measure_poses(
        self, space: JointSpace, subjects: list[Subject], targets: list[Subject], job: Job
    ) -> Iterable[Measurement]:
        def describe(at: PosedPieces, overlap: Overlap) -> Measurement:
            message = f"runs {wording.length(overlap.depth)} into {at.target}{at.where}"
            return Measurement(False, overlap.depth, message, code="overlap")

        row = PoseRow(space, subjects, targets, job, tessellation_error(self._widest))
        return row.clear(self._widest, describe, shrinks=self.tolerance is None)
