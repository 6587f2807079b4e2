"""Interpenetration, told from resting contact."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.outcome import Curve, Observation, Point, as_point
from sceneproof.checks.pairing import Pairing
from sceneproof.checks.parameters import SLACK
from sceneproof.checks.proof import concluded, curve_error, curve_of
from sceneproof.checks.witness import Witness
from sceneproof.collision.pairs import candidate_pairs
from sceneproof.collision.searches import Deepest
from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.overlap import penetration
from sceneproof.geometry.search.goal import Goal, Worst
from sceneproof.geometry.tolerances import FLOAT32_SHARE

_STEPS_FOR_A_CLASH = 60
_STEPS_FOR_ALL_CLASHES = 3000
"""Past these, a clash's depth is the greatest of a few samples."""


@dataclass(frozen=True)
class Clash:
    """A subject and a target that interpenetrate, or could not be proved not to."""

    subject: int
    target: int
    worst: Worst
    depth: float
    place: Point | None = None
    move: Point | None = None
    """Of the subject."""
    parts: str = ""
    coincide: bool = False
    """They fill the same box, as a stray copy does."""
    curve: Curve | None = None

    def observation(self, seen: Observation) -> Observation:
        return concluded(replace(seen, curve=seen.curve or self.curve), self.worst, Goal(0.0))


def clashes(pairing: Pairing, tolerance: float, share: float = 0.0) -> Iterator[Clash]:
    """Standing things may also be `share` of the smaller one's size in each other."""
    error, steps = curve_error(tolerance), 0
    crowds = pairing.crowds(error)
    known: dict[Hashable, Worst] = {}
    sifting = partial(_may_clash, tolerance + SLACK)
    for encounter in candidate_pairs(*crowds, SLACK, pairing.once, sifting):
        pair = encounter.subject, encounter.target
        own = tolerance
        if share:
            boxes = (crowd.still.owner_boxes[n] for crowd, n in zip(crowds, pair, strict=True))
            own = max(own, round(share * min(math.dist(*box) for box in boxes), 6))
        found = []
        for meeting in encounter.meetings(SLACK):
            key = meeting.arrangement
            if key is not None and (key, own) in known:
                found.append(known[key, own])
                continue
            search = Deepest(
                meeting, own, _STEPS_FOR_A_CLASH if steps < _STEPS_FOR_ALL_CLASHES else 4
            )
            found.append(search.run(meeting.narrowed(SLACK)))
            steps += search.steps * (search.worst > 0)
            known[key, own] = found[-1]
        if (worst := Worst.of(found)).bound > 0:
            yield _described(pairing, *pair, worst, own, error)


def _may_clash(allowed: float, ones: Floats, others: Floats) -> Flags:
    """Boxes that a nudge would part hold no clash, unless one thing is a copy of the other."""
    depths = np.minimum(ones[:, 1] - others[:, 0], others[:, 1] - ones[:, 0]).min(axis=1)
    copy_reach = 2 * (SLACK + FLOAT32_SHARE * (ones[:, 1] - ones[:, 0]).max(axis=1))
    return np.asarray((depths > allowed) | (np.abs(ones - others).max(axis=(1, 2)) <= copy_reach))


def _described(
    pairing: Pairing, subject: int, target: int, worst: Worst, tolerance: float, error: float
) -> Clash:
    mine, theirs = pairing.subjects[subject], pairing.targets[target]
    others = pairing.target_parts(subject, target)

    def depth(time: float) -> float | None:
        then = Witness(mine.parts, others, time, error, 0.0)
        found = penetration(then.one, then.other, tolerance) if then.has_both else None
        return found.depth if found else 0.0 if then.has_both else None

    curve = curve_of("depth", depth, pairing.span_of(subject, target), max=tolerance)
    at = Witness(mine.parts, others, worst.time, error, 0.0)
    overlap = penetration(at.one, at.other, tolerance) if worst.value > 0 else None
    if overlap is None:
        return Clash(subject, target, worst, max(worst.value, 0.0))
    parts = at.parts_note(overlap.piece_a, overlap.piece_b, mine.name, theirs.name)
    where, move = as_point(overlap.point), as_point(overlap.move)
    coincide = bool(np.abs(at.one.box - at.other.box).max() <= 10 * SLACK)
    return Clash(subject, target, worst, overlap.depth, where, move, parts, coincide, curve)


def overlap_observation(clash: Clash, pairing: Pairing, when: str) -> Observation:
    other = pairing.targets[clash.target].name
    message = f"runs {wording.length(clash.depth)} into {other}{when}{clash.parts}"
    if clash.coincide:
        message = f"lies in the very place of {other}{when}; one may be a stray copy"
    seen = Observation(
        pairing.subjects[clash.subject].name,
        Status.FAIL,
        message,
        "copy" if clash.coincide else "overlap",
        clash.depth,
        clash.depth,
        other,
        pairing.is_mutual(clash.subject, clash.target),
        clash.worst.time,
        clash.place,
        clash.move,
    )
    return clash.observation(seen)
