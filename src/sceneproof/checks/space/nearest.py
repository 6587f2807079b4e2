"""The target that is nearest to a subject, and which others may become so."""

import math
from collections.abc import Callable

import numpy as np

from sceneproof.checks.pairing import Pairing
from sceneproof.checks.parameters import MILLIMETRE
from sceneproof.collision.movement import stays_within, swept_boxes, switches, travel
from sceneproof.collision.snapshot import Snapshot
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body
from sceneproof.geometry.boxes import box_gaps, padded, union
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import FAR
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject

_TIE = MILLIMETRE
"""Targets whose distances differ by no more are equally near."""


def snapshot_of(subjects: list[Subject], time: float, error: float) -> Snapshot:
    return Snapshot([each.parts_at(time) for each in subjects], time, error)


class NearestTargets:
    """A row's targets at one moment. Subjects and targets are known by their indices."""

    def __init__(self, pairing: Pairing, time: float, error: float) -> None:
        self.pairing, self._snapshot = pairing, snapshot_of(pairing.targets, time, error)
        self._bodies: dict[tuple[int, int], Body] = {}
        self._swept: dict[Span, Floats] = {}
        self._movers = [
            number
            for number, target in enumerate(pairing.targets)
            if any(part.changes for part in target.parts)
        ]

    def parts(self, subject: int, target: int) -> list[Part]:
        return self.pairing.query.target_parts(subject, target)

    def body(self, subject: int, target: int) -> Body:
        """What is shown of the target, without the subject's own geometry."""
        if (subject, target) not in self._bodies:
            snapshot, owners = self._snapshot, self.pairing.query.subject_of
            own = (i for i in snapshot.members(target) if owners.get(snapshot.parts[i]) != subject)
            self._bodies[subject, target] = snapshot.body(own)
        return self._bodies[subject, target]

    def nearest(
        self, subject: int, box: Floats, distance_to: Callable[[Body], float], up: int | None = None
    ) -> dict[int, float]:
        """The nearest target and those that tie with it, each with its distance.

        None is nearer than its box is to `box`: with `up`, as seen along that axis.
        """
        gaps = box_gaps(self._snapshot.owner_boxes, _seen_along(box, up))
        least, found = math.inf, {}
        for target in np.argsort(gaps, kind="stable").tolist():
            if gaps[target] > least + _TIE:
                break
            if (body := self.body(subject, target)).pieces:
                found[target] = distance_to(body)
                least = min(least, found[target])
        return {target: distance for target, distance in found.items() if distance <= least + _TIE}

    def lasts(
        self,
        subject: int,
        parts: list[Part],
        near: dict[int, float],
        distance_to: Callable[[Body], float],
        lasts_against: Callable[[int, Span], bool],
        span: Span,
        up: int | None = None,
        size: float = 0.0,
    ) -> bool:
        """Whether a subject complies throughout with every target that may be its nearest.

        With `up`, distances are in plan from the middle of its box, which has that `size`, and
        `parts` are `with_axes`.
        """
        if not self._movers and not any(part.changes for part in parts):
            return True
        # A distance changes by the moves of both its ends, and a box's middle moves farther.
        gain, limit = (2, FAR) if up is None else (5, size / 5)

        def change(target: int) -> float:
            both = parts + self.parts(subject, target)
            return gain * travel(both, span, limit, "rigid" if up is None else "upright", up or 2)

        rivals, best = [], min(near, key=near.__getitem__)
        if len(self.pairing.targets) > 1:
            farthest = near[best] + change(best) + _TIE
            box = _seen_along(padded(union(swept_boxes(parts, span)), size / 2), up)
            gaps = box_gaps(self._swept_boxes(span), box)
            for target in np.flatnonzero((gaps <= farthest) & (gaps < np.inf)).tolist():
                body = self.body(subject, target)
                if not body.pieces and switches(self.parts(subject, target), span):
                    return False
                if body.pieces and not distance_to(body) - change(target) > farthest:
                    rivals.append(target)
        rivals = list(dict.fromkeys((*near, *rivals)))
        if all(lasts_against(target, span) for target in rivals):
            return True
        everything = parts + [part for target in rivals for part in self.parts(subject, target)]
        return stays_within(everything, span, 0.0, "upright", self.pairing.subjects[0].up_axis)

    def _swept_boxes(self, span: Span) -> Floats:
        if span not in self._swept:
            boxes = self._swept[span] = self._snapshot.owner_boxes.copy()
            for target in self._movers:
                boxes[target] = union(swept_boxes(self.pairing.targets[target].parts, span))
        return self._swept[span]


def _seen_along(box: Floats, axis: int | None) -> Floats:
    if axis is not None:
        box = box.copy()
        box[:, axis] = -FAR, FAR
    return box
