"""Clash detection: which things interpenetrate, as opposed to resting in contact."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from sceneproof.collision.broad_phase import candidate_pairs
from sceneproof.collision.narrow_phase import PenetrationSearch
from sceneproof.collision.query import PairQuery, PosedPair, tessellation_error
from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.overlap import Overlap, penetration
from sceneproof.geometry.search.worst_case import WorstCase
from sceneproof.geometry.tolerances import (
    CONTACT_DEPTH,
    CONTACT_DEPTH_SHARE,
    COPLANAR,
    FLOAT32_SHARE,
    SLACK,
)
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of

_STEPS_FOR_A_CLASH = 60
_STEPS_FOR_ALL_CLASHES = 3000
_STEPS_PAST_THE_BUDGET = 4
"""Once the steps for all clashes are spent, a clash's depth is the greatest of a few samples."""


@dataclass(frozen=True)
class Clash:
    """A subject and a target that interpenetrate, or could not be proved not to.

    The search gives `worst`. All else is measured at `worst.time` when it is first asked for.
    """

    query: PairQuery
    subject: int
    target: int
    worst: WorstCase
    """Of the depth. Its value is 0 if no clash was seen but none could be ruled out."""
    tolerance: float
    error: float
    """Of the tessellation."""

    @cached_property
    def posed(self) -> PosedPair:
        return self._posed_at(self.worst.time)

    @cached_property
    def overlap(self) -> Overlap | None:
        """Where they overlap, and the subject's way out. None if no clash was seen."""
        if self.worst.value <= 0:
            return None
        return penetration(self.posed.one, self.posed.other, self.tolerance)

    @property
    def depth(self) -> float:
        return self.overlap.depth if self.overlap else max(self.worst.value, 0.0)

    @property
    def is_duplicate(self) -> bool:
        """Whether they fill the same box, as an accidental copy does."""
        if self.overlap is None:
            return False
        return bool(np.abs(self.posed.one.box - self.posed.other.box).max() <= 10 * SLACK)

    def depth_at(self, time: float) -> float | None:
        """None while either is hidden."""
        posed = self._posed_at(time)
        if not posed.has_both:
            return None
        overlap = penetration(posed.one, posed.other, self.tolerance)
        return overlap.depth if overlap else 0.0

    def _posed_at(self, time: float) -> PosedPair:
        return self.query.posed(self.subject, self.target, time, self.error, 0.0)


def find_clashes(
    query: PairQuery, tolerance: float, share: float = 0.0, *, shrinks: bool = False
) -> Iterator[Clash]:
    """The pairs that are ever more than `tolerance` deep in each other.

    Static things may also be `share` of the smaller one's diagonal deep. If the tolerance
    `shrinks`, a thin thing may sink only half its thickness, or it could be buried whole.
    """
    error, steps = tessellation_error(tolerance), 0
    query = query.fused()
    subjects, targets = query.broad_phases(error)
    known: dict[Hashable, WorstCase] = {}
    box_filter = partial(_may_clash, tolerance, shrinks)
    leeway = cache(partial(leeway_of, query, tolerance))
    for candidate in candidate_pairs(subjects, targets, SLACK, query.once, box_filter):
        subject, target, allowed = candidate.subject, candidate.target, tolerance
        if share:
            boxes = subjects.static.owner_boxes[subject], targets.static.owner_boxes[target]
            allowed = max(allowed, round(share * min(math.dist(*box) for box in boxes), 6))
        if shrinks:
            allowed = min(
                leeway(subject, False), leeway(target, query.targets is not query.subjects)
            )
        found = []
        for pair in candidate.collision_pairs(SLACK):
            key = pair.congruence_key
            if key is None or (key, allowed) not in known:
                has_steps = steps < _STEPS_FOR_ALL_CLASHES
                budget = _STEPS_FOR_A_CLASH if has_steps else _STEPS_PAST_THE_BUDGET
                search = PenetrationSearch(pair, allowed, budget)
                known[key, allowed] = search.run(pair.near_spans(SLACK))
                steps += search.steps * (search.worst > 0)
            found.append(known[key, allowed])
        if (worst := WorstCase.of(found)).bound > 0:
            yield Clash(query, subject, target, worst, allowed, error)


def object_clashes(
    objects: Sequence[Sequence[Part]], among: Sequence[Sequence[Part]], time: float = 0.0
) -> Iterator[Clash]:
    """Clashes at one moment, by the rule that holds where nobody states a tolerance.

    `among` may be `objects` itself, or contain them. Each pair is reported once.
    """
    query = PairQuery(objects, among, Span(time, time))
    return find_clashes(query, CONTACT_DEPTH, CONTACT_DEPTH_SHARE)


def leeway_of(query: PairQuery, tolerance: float, index: int, is_target: bool) -> float:
    """Half the thickness of the thickest part, up to the tolerance. A mere sheet has all of it."""
    thickest = 0.0
    for part in (query.targets if is_target else query.subjects)[index]:
        time = next((x.start for x in query.span.split(part.shown.keys) if part.shown.ever(x)), 0.0)
        mesh, points = form_of(part, time).cage.tessellated(np.inf)
        points = (points[mesh.used] - points[mesh.used].mean(axis=0)) @ part.pose.at(time)[:3, :3]
        thickest = max(thickest, np.ptp(points @ np.linalg.eigh(points.T @ points)[1], 0).min())
        if thickest >= 2 * tolerance:
            return tolerance
    return round(float(thickest) / 2, 6) if thickest > 2 * COPLANAR else tolerance


def _may_clash(tolerance: float, shrinks: bool, ones: Floats, others: Floats) -> Flags:
    """Boxes that overlap by no more than is allowed hold no clash, unless they hold duplicates."""
    depths = np.minimum(ones[:, 1] - others[:, 0], others[:, 1] - ones[:, 0]).min(axis=1)
    copy_reach = 2 * (SLACK + FLOAT32_SHARE * (ones[:, 1] - ones[:, 0]).max(axis=1))
    sides = np.minimum(ones[:, 1] - ones[:, 0], others[:, 1] - others[:, 0]).min(axis=1)
    allowed = SLACK + (np.minimum(sides / 2, tolerance) if shrinks else tolerance)
    return np.asarray((depths > allowed) | (np.abs(ones - others).max(axis=(1, 2)) <= copy_reach))
