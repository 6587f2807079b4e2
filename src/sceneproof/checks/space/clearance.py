"""The least distance between subjects and targets."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import model_validator

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation, Point, as_point
from sceneproof.checks.pairing import PairCheck, Pairing
from sceneproof.checks.parameters import SLACK, Length
from sceneproof.checks.proof import concluded, curve_error, curve_of
from sceneproof.checks.witness import Witness
from sceneproof.collision.broad_phase import BroadPhase
from sceneproof.collision.pairs import CandidatePair, candidate_pairs
from sceneproof.collision.searches import Closest
from sceneproof.geometry.distance import ClosestPoints, nearest
from sceneproof.geometry.overlap import penetration
from sceneproof.geometry.search.goal import Goal, Worst

_PRECISION = 1e-4
_STEPS_FOR_A_FAILURE = 400
_STEPS_FOR_THE_LEAST = 300
"""Once the row has passed, for telling by how much."""
_MENDING_MOVES = 4


class Clearance(PairCheck):
    """Each subject is never nearer than `min` to any target."""

    kind, unit, continuous = "clearance", "m", True
    example = "select: /World/Arm, target: /World/Fence, min: 50 mm"
    measures = "least distance; 0 when touching, overlapping or enclosed"

    min: Length
    """The least distance allowed."""

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.min <= SLACK:
            raise ValueError("a `min` of 0 could never fail; to allow contact, use no_overlap")
        return self

    def sentence(self) -> str:
        return f"{self.select} keeps at least {wording.length(self.min)} from {self.target}"

    def wanted(self) -> str:
        return f"at least {wording.length(self.min)}"

    @property
    def _error(self) -> float:
        return curve_error(self.min / 20)

    def compare(self, pairing: Pairing, job: Job) -> Iterable[Observation]:
        crowds, limit = pairing.crowds(self._error), SLACK - self.min
        goal, search = Goal(limit, _PRECISION, floor=limit), _Search()
        seen = []
        for encounter in candidate_pairs(*crowds, -limit, pairing.once):
            worst = search.closest(encounter, goal, _STEPS_FOR_A_FAILURE)
            if worst.bound > limit:
                seen.append(concluded(self._describe(encounter, worst, pairing, job), worst, goal))
        return seen or self._least(crowds, pairing, job)

    def _least(
        self, crowds: tuple[BroadPhase, BroadPhase], pairing: Pairing, job: Job
    ) -> list[Observation]:
        """The nearest pair of a row that has passed."""
        corners = np.concatenate([crowd.box for crowd in crowds])
        farthest = float(np.linalg.norm(np.ptp(corners, axis=0)))
        search, reach, least, bound = _Search(), self.min, math.inf, math.inf
        best: tuple[CandidatePair, float] | None = None
        while best is None and reach <= farthest and search.steps < _STEPS_FOR_THE_LEAST:
            reach = bound = 2.5 * reach
            for encounter in candidate_pairs(*crowds, reach, pairing.once):
                goal = Goal(SLACK - self.min, _PRECISION, floor=-min(least, reach))
                steps = _STEPS_FOR_THE_LEAST - search.steps
                if -encounter.gap <= goal.enough(-math.inf) or steps <= 0:
                    bound = min(bound, encounter.gap)
                    break
                worst = search.closest(encounter, goal, steps)
                bound = min(bound, -worst.bound)
                if -worst.value < min(least, reach):
                    least, best = -worst.value, (encounter, worst.time)
        bound = max(min(bound, least), self.min)
        if bound < least * 0.99 - 2 * _PRECISION:
            found = f" The least found is {wording.length(least)}." if best else ""
            job.note(f"The distance given is a proved lower bound.{found}")
            least = bound
        subject = pairing.subjects[best[0].subject if best else 0].name
        return [Observation(subject, Status.PASS, measured=least, badness=-least)]

    def _describe(
        self, encounter: CandidatePair, worst: Worst, pairing: Pairing, job: Job
    ) -> Observation:
        pair = encounter.subject, encounter.target
        subject, target = pairing.subjects[pair[0]], pairing.targets[pair[1]]
        seen = Observation(
            subject.name,
            Status.FAIL,
            code="too-near",
            measured=-worst.value if math.isfinite(worst.value) else None,
            badness=worst.value,
            other=target.name,
            mutual=pairing.is_mutual(*pair),
            time=worst.time,
        )
        theirs = pairing.target_parts(*pair)

        def distance(time: float) -> float | None:
            then = Witness(subject.parts, theirs, time, self._error, self.min)
            gap = nearest(then.one, then.other) if then.has_both else None
            return None if gap is None else gap.distance

        seen = replace(seen, curve=curve_of("distance", distance, pairing.span_of(*pair), self.min))
        at = Witness(subject.parts, theirs, worst.time, self._error, self.min)
        if (gap := nearest(at.one, at.other)) is None:
            return seen
        fault = f"comes within {wording.length(gap.distance)} of"
        if gap.distance == 0:
            fault = "touches or runs into"
        parts = at.parts_note(gap.piece_a, gap.piece_b, subject.name, target.name)
        message = f"{fault} {target.name}{job.when(worst.time)}{parts}; wanted: {self.wanted()}"
        place = as_point((gap.on_a + gap.on_b) / 2)
        ends = (as_point(gap.on_a), as_point(gap.on_b)) if gap.distance else None
        return replace(seen, message=message, place=place, mend=self._mend(at, gap), segment=ends)

    def _mend(self, at: Witness, gap: ClosestPoints) -> Point | None:
        """A move that was tried, and gives the clearance from this target at this moment."""
        move = np.zeros(3)
        if gap.distance == 0:
            if (overlap := penetration(at.one, at.other, 0.0)) is None:
                return None
            move = overlap.move * (1 + self.min / overlap.depth)
        for _ in range(_MENDING_MOVES):
            left = nearest(at.one.moved(move), at.other, self.min - SLACK)
            if left is None:
                return as_point(move)
            if left.distance == 0:
                return None
            move = move + (left.on_a - left.on_b) * (self.min / left.distance - 1)
        return None


class _Search:
    """Searches encounters, and standing parts that lie alike only once."""

    def __init__(self) -> None:
        self.steps = 0
        self._known: dict[Hashable, tuple[float, Worst]] = {}

    def closest(self, encounter: CandidatePair, goal: Goal, steps: int) -> Worst:
        found: list[Worst] = []
        reach = -goal.floor
        for meeting in encounter.meetings(reach):
            key = meeting.arrangement
            if key in self._known and self._known[key][0] >= reach:
                found.append(self._known[key][1])
                continue
            floor = max([goal.floor, *(each.value for each in found)])
            search = Closest(meeting, replace(goal, floor=floor), steps)
            found.append(search.run(meeting.narrowed(reach)))
            self.steps += search.steps + 1
            if key is not None:
                self._known[key] = -floor, found[-1]
        return Worst.of(found)
