"""The gap between things in one direction."""

from collections.abc import Collection, Iterable
from functools import partial

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.base import Effect
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement
from sceneproof.checks.pairing import Pairing
from sceneproof.checks.parameters import Coordinate, Direction, limits_in_words, require_limits
from sceneproof.checks.proof import Sample
from sceneproof.checks.space.together import SnapshotCheck
from sceneproof.collision.movement import travel
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import FAR, SLACK
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.selection import Grain, Subject


class Offset(SnapshotCheck):
    """Every target lies that far beyond each subject, in one direction of the world.

    The gap runs from the subject's farthest point in that direction to the target's nearest,
    wherever the two lie along the other axes. It is negative if the target starts before the
    subject ends. For free height over just one area, use `service_space` or `keep_clear`.
    """

    kind, unit, measures = "offset", "m", "the gap that is nearest to a limit, or furthest past it"
    needs_some, measures_contact = False, False
    example = "select: /World/Cell, target: /World/Cabinet, along: +x, min: 0.5, max: 1"

    along: Direction
    """From the subject to the target, like +x."""
    min: Coordinate | None = None
    """The least gap. 0 asks only for the order of the two. With `max` alone, it is 0."""
    max: Coordinate | None = None
    """The greatest gap."""

    def validate_parameters(self) -> None:
        require_limits(self.min, self.max)
        if self.max is not None and self._least > self.max:
            raise ValueError("a negative `max` needs a `min`")

    @property
    def _least(self) -> float:
        return self.min or 0.0

    @property
    def _axis(self) -> int:
        return wording.AXES.index(self.along[1])

    def grain(self) -> Grain:
        return "placed"

    def more_geometry(self) -> Effect:
        return "harms" if self.max is None else "either"

    def sentence(self) -> str:
        return f"{self.target} lies {self.wanted()} beyond {self.select} along {self.along}"

    def wanted(self) -> str:
        return limits_in_words(self._least, self.max, wording.length)

    def compare_at(
        self, pairing: Pairing, time: float, names: Collection[str], job: Job
    ) -> Iterable[Sample]:
        shown = [
            (i, part) for i, each in enumerate(pairing.targets) for part in each.parts_at(time)
        ]
        targets = np.array([target for target, _ in shown], np.int64)
        owners = np.array([pairing.query.subject_of.get(part, -1) for _, part in shown], np.int64)
        starts = self._reach(boxes_of([part for _, part in shown], time))[:, 0]
        theirs = [part for each in pairing.targets for part in each.parts]
        # One part that stands still speaks for all that do.
        theirs = [x for x in theirs if x.changes] + [x for x in theirs if not x.changes][:1]
        for index, subject in enumerate(pairing.subjects):
            if subject.path not in names or not (posed := subject.at(time)).parts:
                continue
            box, gaps = posed.box(), np.full(len(pairing.targets), np.inf)
            np.minimum.at(gaps, targets[owners != index], starts[owners != index])
            gaps -= self._reach(box)[1]
            spare = np.minimum(gaps - self._least, (FAR if self.max is None else self.max) - gaps)
            worst = int(np.where(gaps < np.inf, spare, np.inf).argmin())
            if gaps[worst] == np.inf:
                found = Measurement(True, badness=-np.inf, subject=subject.path, time=time)
                yield Sample(found, partial(self._lasts, subject.parts + theirs, FAR))
                continue
            gap, margin = float(gaps[worst]), float(spare[worst])
            found = self._judged(posed, box, pairing.targets[worst].path, gap, margin)
            yield Sample(found, partial(self._lasts, subject.parts + theirs, margin))

    def _reach(self, boxes: Floats) -> Floats:
        """(..., 2): where each box starts and ends in the direction."""
        ends = boxes[..., self._axis]
        return ends if self.along[0] == "+" else -ends[..., ::-1]

    def _lasts(self, parts: list[Part], spare: float, span: Span) -> bool:
        limit = (max(spare, 0.0) + SLACK) / 2
        return travel(parts, span, limit, "translation", axes=[self._axis]) <= limit

    def _judged(
        self, subject: Subject, box: Floats, target: str, gap: float, spare: float
    ) -> Measurement:
        way = np.eye(3)[self._axis] * (1 if self.along[0] == "+" else -1)
        start = box.mean(axis=0)
        start[self._axis] = box[int(self.along[0] == "+"), self._axis]
        fact = f"has {target} {wording.length(gap)} beyond it along {self.along}"
        if gap < -SLACK:
            fact = f"reaches {wording.length(-gap)} past the start of {target} along {self.along}"
        found = Measurement(
            spare >= -SLACK,
            gap,
            f"{fact}{subject.when} (wanted: a gap of {self.wanted()})",
            -spare,
            code="too-near" if gap < self._least else "too-far",
            mend=way * (spare if gap < self._least else -spare),
            segment=(start, start + gap * way),
            other=target,
            one_way=True,
        )
        return self.completed(found, subject)
