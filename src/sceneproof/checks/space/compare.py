"""One subject's measure against another's."""

import math
from collections.abc import Callable, Collection, Iterable
from functools import cache, partial
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from sceneproof.basics import wording
from sceneproof.checks.base import Effect
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, worst_of
from sceneproof.checks.pairing import Pairing
from sceneproof.checks.parameters import Number
from sceneproof.checks.proof import Sample
from sceneproof.checks.shape.capacity import capacity_of, keeps_capacity
from sceneproof.checks.space.together import SnapshotCheck
from sceneproof.collision.movement import switches, travel
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import COARSEST_WELD_SHARE, SLACK, TINY
from sceneproof.scene.selection import Subject

_MEASURES = {"x": "size along x", "y": "size along y", "z": "size along z"}


class _Amount(NamedTuple):
    value: float
    low: float
    high: float
    lasts: Callable[[float, Span], bool]
    """Whether it changes by no more than so much in a span."""


class Compare(SnapshotCheck):
    """Each subject is smaller than every target by some measure, or larger, or the same."""

    kind, measures = "compare", "the subject's measure divided by the target's"
    needs_some, measures_contact = False, False
    example = "select: /World/Buffer, is: smaller, target: /World/Silo, by: capacity"

    is_: Literal["smaller", "larger", "same"] = Field(alias="is")
    """Two that are equal are neither smaller nor larger."""
    by: Literal["x", "y", "z", "height", "capacity"]
    """A side of the box along the world's axes, or what `capacity` measures."""
    factor: Annotated[Number, Field(gt=0)] = 1.0
    """The target's measure is multiplied by this first: 0.5 for "under half of"."""
    tolerance: Annotated[Number, Field(ge=0, lt=1)] = 0.01
    """For `same`, as a share."""

    def validate_parameters(self) -> None:
        if "tolerance" in self.model_fields_set and self.is_ != "same":
            raise ValueError("`tolerance` is for `is: same`; use `factor`")

    def more_geometry(self) -> Effect:
        return "unknown" if self.by == "capacity" else "either"

    def sentence(self) -> str:
        how = "the same as" if self.is_ == "same" else f"{self.is_} than"
        times = f"{wording.number(self.factor)} times " * (self.factor != 1)
        return f"The {self._measure} of {self.select} is {how} {times}that of {self.target}"

    def wanted(self) -> str:
        factor = wording.number(self.factor)
        if self.is_ == "same":
            return f"{factor} ± {wording.percent(self.tolerance)}"
        return f"{'under' if self.is_ == 'smaller' else 'over'} {factor}"

    @property
    def _measure(self) -> str:
        return _MEASURES.get(self.by, self.by)

    def compare_at(
        self, pairing: Pairing, time: float, names: Collection[str], job: Job
    ) -> Iterable[Sample]:
        amount = cache(partial(self._amount, time=time))
        for index, subject in enumerate(pairing.subjects):
            if subject.path not in names or not (posed := subject.at(time)).parts:
                continue
            found = [Measurement(True, badness=-np.inf, subject=subject.path, time=time)]
            conditions: list[Callable[[Span], bool]] = []
            for number, whole in enumerate(pairing.targets):
                target = pairing.target_for(index, number)
                target = whole if len(target.parts) == len(whole.parts) else target
                if not target.parts_at(time):
                    conditions.append(partial(_stays_hidden, target))
                    continue
                mine, theirs = amount(subject), amount(target)
                found.append(self._judged(posed, mine, target.path, theirs))
                share = self._spare(mine.low, mine.high, theirs.low, theirs.high) / 3
                conditions += [
                    partial(mine.lasts, share),
                    partial(theirs.lasts, share / self.factor),
                ]
            yield Sample(worst_of(found), partial(_all_last, conditions))

    def _amount(self, subject: Subject, time: float) -> _Amount:
        if self.by == "capacity":
            volume, held = capacity_of(subject.at(time))
            return _Amount(volume, held.low, held.high, partial(keeps_capacity, subject, held))
        axis = subject.up_axis if self.by == "height" else wording.AXES.index(self.by)

        def lasts(spare: float, span: Span) -> bool:
            limit = (spare + SLACK) / 2
            return travel(subject.parts, span, limit, "translation", axes=[axis]) <= limit

        side = float(np.ptp(subject.at(time).box()[:, axis]))
        return _Amount(side, side, side, lasts)

    def _spare(self, low: float, high: float, their_low: float, their_high: float) -> float:
        """Negative if some pair of values within those bounds does not comply."""
        is_same = self.is_ == "same"
        share = max(self.tolerance, COARSEST_WELD_SHARE) if is_same else -COARSEST_WELD_SHARE
        under = self.factor * their_low * (1 + share) - high
        over = low - self.factor * their_high * (1 - share)
        return min(under, over) if is_same else (under if self.is_ == "smaller" else over) - TINY

    def _judged(self, subject: Subject, mine: _Amount, target: str, theirs: _Amount) -> Measurement:
        words = wording.volume if self.by == "capacity" else wording.length
        spare = self._spare(mine.low, mine.high, theirs.low, theirs.high)
        message = (
            f"has a {self._measure} of {words(mine.value)}{subject.when}, and {target} of "
            f"{words(theirs.value)} (wanted: a ratio of {self.wanted()})"
        )
        ratio = mine.value / theirs.value if theirs.value else math.inf
        found = Measurement(
            spare >= 0, ratio, message, -spare, code="wrong-ratio", other=target, one_way=True
        )
        if spare < 0 <= self._spare(mine.high, mine.low, theirs.high, theirs.low):
            remedy = "but those are not known closely enough to tell; select only the shells"
            found = found.doubted("near-limit", f"{message}, {remedy}")
        return self.completed(found, subject)


def _stays_hidden(target: Subject, span: Span) -> bool:
    return not switches(target.parts, span)


def _all_last(conditions: list[Callable[[Span], bool]], span: Span) -> bool:
    return all(each(span) for each in conditions)
