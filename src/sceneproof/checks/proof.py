"""How a check covers an interval: by samples, which can only fail it, or by a proof.

Between two keys, a transform's ops bound how fast any point moves and how hard it accelerates. A
search measures at the keys, adds what those bounds allow in between, and bisects only where that
leaves a doubt. It ends with the worst value that it saw and a bound that is never passed.

A check that measures only moments uses `prove`: each sample says how long it is sure to last.
"""

import math
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from pxr import Usd

from sceneproof.basics import wording
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Curve, Measurement, Settled, undecided, worst_of
from sceneproof.collision.movement import Invariance, stays_within, switches, travel
from sceneproof.collision.rigid_groups import has_fixed_points, topology_changes
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import diagonal
from sceneproof.geometry.implicit import Implicit
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.steps import embedded, scalings, translations
from sceneproof.geometry.motion.timeline import ALWAYS, Span, between, grid, merge
from sceneproof.geometry.search.worst_case import SearchGoal, WorstCase
from sceneproof.geometry.tolerances import FAR, JUST_BEFORE, SHORTEST_INTERVAL, SLACK, TINY
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Primitive, Surface

MANY_SAMPLES, FEW_SAMPLES = 8192, 128
"""The most that a proof takes, where a sample is cheap and where it takes in a whole scene."""
_PARTS_IN_ALL_SAMPLES, _SAMPLE_OVERHEAD = 200_000, 200
_MOST_SAMPLES = 24
_SAMPLES_BEFORE_GIVING_UP = 32
"""After so many, a proof goes on only if its samples last long enough to finish it."""
_CUBE = Primitive(Implicit.cube(2.0))


def at_most(limit: float, floor: float = -math.inf) -> SearchGoal:
    return SearchGoal(limit + SLACK, floor=floor)


def concluded(failure: Measurement, worst: WorstCase, goal: SearchGoal) -> Measurement:
    """FAIL, PASS or UNKNOWN, from a search's result and the description of its worst moment."""
    if failure.time is None:
        failure = replace(failure, time=worst.time)
    if worst.value > goal.limit:
        return replace(failure, holds=False)
    if worst.bound <= goal.limit:
        return replace(failure, holds=True, message="", mend=None)
    message = (
        f"complies at every moment sampled, {wording.seconds(worst.time)} being the worst, but "
        "its motion between them could not be bounded closely enough to prove it; "
        "allow more tolerance, or ask about a shorter interval"
    )
    return failure.doubted("unproved", message, mend=None)


def curve_of(
    label: str,
    at: Callable[[float], float | None],
    span: Span,
    min: float | None = None,
    max: float | None = None,
) -> Curve | None:
    """The curve of a length. A single moment has none."""
    return None if span.is_moment else Curve(label, "m", at, (span.start, span.end), min, max)


def unfollowable(subject: Subject, span: Span) -> Measurement | None:
    """Why the subject's points cannot be tracked through the span, if they cannot."""
    for part in [] if span.is_moment else subject.parts:
        if part.changes and not has_fixed_points(part):
            message = (
                f"cannot be followed through time, since the dimensions of {part.path} are "
                "animated; animate its scale instead, or ask for single moments with `at`"
            )
            return undecided(subject.path, "unproved", message)
    return None


def require_followable(subjects: Iterable[Subject], job: Job) -> None:
    for subject in subjects:
        if doubt := unfollowable(subject, job.span):
            raise Settled(doubt)


class Sample(NamedTuple):
    """A measurement of one moment, and the way to extend it."""

    found: Measurement
    lasts: Callable[[Span], bool] | None = None
    """True only if it is sure to hold throughout a span that starts at that moment."""


Sampler = Callable[[float, Collection[str]], Mapping[str, Sample]]
"""Measures the subjects that are named, at one time. It leaves out those that are not shown."""


def prove(
    sample_at: Sampler,
    subjects: Mapping[str, Sequence[Part]],
    involved: Sequence[Part],
    span: Span,
    most_samples: int = MANY_SAMPLES,
) -> list[Measurement]:
    """For each subject the worst sample, which is a PASS only if the samples cover the span.

    It measures at the start, and bisects wherever a sample does not last until the next.
    `involved` are the parts at whose keys a measurement may jump.
    """
    return _Proof(sample_at, subjects, [p for p in involved if p.changes], span).run(most_samples)


class _Stretch(NamedTuple):
    """A span that is still to be covered for some subjects, and their samples at its start."""

    span: Span
    samples: dict[str, Sample | None]


class _Proof:
    def __init__(
        self,
        sample_at: Sampler,
        subjects: Mapping[str, Sequence[Part]],
        changing: Sequence[Part],
        span: Span,
    ) -> None:
        self._sample_at, self._subjects = sample_at, subjects
        self._changing, self._span = changing, span
        self._found: dict[str, list[Measurement]] = {name: [] for name in subjects}
        self._faulty: set[str] = set()
        self._unbounded: set[str] = set()
        """Those with a sample that cannot be extended at all."""
        self._count = 0

    def run(self, most_samples: int) -> list[Measurement]:
        first = self._stretch(self._span, self._subjects)
        queue = deque([] if self._span.is_moment else self._uncovered(first))
        # Costly samples are not spent on a subject that has failed, nor beside the bisection.
        doubtful = set(self._unbounded)
        if most_samples > FEW_SAMPLES:
            doubtful.update(self._faulty, *(each.samples for each in queue))
        for time in self._spread(most_samples) if doubtful else ():
            self._stretch(Span(time, time), doubtful)
        unproved: set[str] = set()
        patience = self._count + _SAMPLES_BEFORE_GIVING_UP
        while queue and self._count < most_samples:
            if patience and self._count >= patience:
                patience = 0
                if not any(self._is_promising(each, most_samples) for each in queue):
                    break
            span, samples = queue.popleft()
            if not (samples := self._undecided(samples)):
                continue
            if span.end - span.start <= SHORTEST_INTERVAL:
                unproved.update(samples)
                continue
            earlier, later = self._halves(span)
            queue += self._uncovered(self._stretch(later, samples))
            queue += self._uncovered(_Stretch(earlier, samples))
        unproved.update(*(each.samples for each in queue))
        return [self._verdict(name, name in unproved) for name in self._subjects]

    def _stretch(self, span: Span, names: Collection[str]) -> _Stretch:
        self._count += 1
        samples = self._sample_at(span.start, names)
        for name in names:
            if sample := samples.get(name):
                self._found[name].append(sample.found)
                if not sample.found.holds:
                    self._faulty.add(name)
                elif sample.lasts is None and not self._span.is_moment:
                    self._unbounded.add(name)
        return _Stretch(span, {name: samples.get(name) for name in names})

    def _undecided(self, samples: dict[str, Sample | None]) -> dict[str, Sample | None]:
        decided = self._faulty | self._unbounded
        return {name: each for name, each in samples.items() if name not in decided}

    def _uncovered(self, stretch: _Stretch) -> list[_Stretch]:
        samples = self._undecided(stretch.samples).items()
        left = {name: each for name, each in samples if not self._lasts(name, each, stretch.span)}
        return [_Stretch(stretch.span, left)] if left else []

    def _lasts(self, name: str, sample: Sample | None, span: Span) -> bool:
        if span.is_moment:
            return True
        if sample is None:
            return not switches(self._subjects[name], span)
        return sample.lasts is not None and sample.lasts(span)

    def _is_promising(self, stretch: _Stretch, most_samples: int) -> bool:
        """Whether steps that last could add up to the whole span."""
        start, step = stretch.span.start, (self._span.end - self._span.start) / most_samples
        short = Span(start, min(start + step / 2, stretch.span.end), True)
        return any(self._lasts(name, each, short) for name, each in stretch.samples.items())

    def _halves(self, span: Span) -> tuple[Span, Span]:
        """At a switch if there is one. A closed end comes next: a steady drift is worst there."""
        showings, keys = (between(each, span.start, span.end) for each in self._keys)
        if len(inner := showings if len(showings) or not span.open else keys):
            middle = float(inner[len(inner) // 2])
        else:
            middle = (span.start + span.end) / 2 if span.open else span.end
        return Span(span.start, middle, True), Span(middle, span.end, span.open)

    @cached_property
    def _keys(self) -> tuple[Floats, Floats]:
        return merge(part.shown.keys for part in self._changing), _keys_of(self._changing)

    def _spread(self, most_samples: int) -> list[float]:
        """Moments besides the start. What changes need not be a part, so there are always some."""
        span, times = self._span, sample_times(self._changing, self._span)[1:]
        if self._unbounded and not times:
            times = np.linspace(span.start, span.end, _MOST_SAMPLES // 2 + 1)[1:].tolist()
        return times[:: len(times) // most_samples + 1]

    def _verdict(self, name: str, is_unproved: bool) -> Measurement:
        samples = sorted(self._found[name], key=lambda each: each.time or 0.0)
        worst = worst_sample(samples, name, name in self._unbounded)
        if not (worst.holds and is_unproved):
            return worst
        message = (
            f"complies at the {len(samples):,} moments sampled, but things move too far between "
            "them to prove it; allow more tolerance, ask about a shorter interval with `during`, "
            "or name a moment with `at`"
        )
        return worst.doubted("unproved", message, mend=None)


def affordable_samples(parts: int) -> int:
    """The most samples for a proof in which each takes in so many parts."""
    return max(_PARTS_IN_ALL_SAMPLES // (parts + _SAMPLE_OVERHEAD), FEW_SAMPLES)


def prove_subject(
    measure_at: Callable[[float], Measurement | None],
    subject: Subject,
    targets: Sequence[Subject],
    span: Span,
    geometry_only: bool = False,
    invariance: Invariance = "none",
) -> Measurement:
    """One subject, whose samples last while no point moves farther than their `margin`.

    With no margin, they last only if geometry alone decides, and it keeps its pose but for the
    shared motion that `invariance` names. `measure_at` gives None while nothing is shown.
    """
    theirs = [part for target in targets for part in target.parts]
    parts, up = [*subject.parts, *theirs], subject.up_axis

    @cache
    def is_steady() -> bool:
        stretches = span.split(topology_changes(parts))
        return all(stays_within(parts, each, 0.0, invariance, up) for each in stretches)

    @cache
    def reads_only_geometry() -> bool:
        return geometry_only or not has_animated_data([subject, *targets])

    def lasts(margin: float, stretch: Span) -> bool:
        if invariance != "none" or not theirs:
            return stays_within(parts, stretch, margin / (2 if theirs else 1), invariance, up)
        limit = max(margin, 0.0) + SLACK
        return travel(subject.parts, stretch, limit) + travel(theirs, stretch, limit) <= limit

    def sample_at(time: float, _: Collection[str]) -> dict[str, Sample]:
        if (found := measure_at(time)) is None:
            return {}
        can_last = found.holds and not span.is_moment
        if can_last and found.margin is None:
            can_last = geometry_only and is_steady()
        extend = partial(lasts, found.margin or 0.0)
        return {subject.path: Sample(found, extend if can_last and reads_only_geometry() else None)}

    # A subject with no target beside it is not measured, so a target's coming counts as its own.
    (found,) = prove(sample_at, {subject.path: parts}, parts, span)
    return (found.code == "unproved" and unfollowable(subject, span)) or found


def axes_part(owner: Subject | Node | Part, time: float, centre: Floats, size: float) -> Part:
    """A cube that a prim's frame carries, to bound the turn of a prim along with real parts.

    While its points move no more than d, up to a fifth of `size`, neither a direction in the frame
    nor the frame's own axes turn by more than d / `size` radians.
    """
    matrix = owner.pose.at(time)
    largest, middle, least = np.linalg.svd(matrix[:3, :3], compute_uv=False)
    # An uneven scale magnifies the turn of the axes that are left once it is removed.
    half = math.sqrt(3) * size * 2 * largest / max(middle + least, TINY)
    placed = scalings(np.full(3, min(half, FAR))) @ translations(centre - matrix[3, :3])
    placed = placed @ embedded(np.asarray(np.linalg.pinv(matrix[:3, :3]), np.float64))
    return Part(owner.path, owner.prim, _CUBE, Pose(placed).then(owner.pose), ALWAYS)


def with_axes(subject: Subject, least: float = 0.0) -> tuple[list[Part], float]:
    """Its parts after an `axes_part` at `subject.time`, of its size or `least`, and that size."""
    box = subject.at(subject.time).box()
    size = max(diagonal(box), least, SLACK)
    return [axes_part(subject, subject.time, box.mean(axis=0), size), *subject.parts], size


def _keys_of(changing: Sequence[Part]) -> Floats:
    shapes = (part.shape.keys for part in changing if isinstance(part.shape, Surface))
    chains = {part.pose.chain for part in changing}
    return merge([*(part.shown.keys for part in changing), *shapes, *(c.keys for c in chains)])


def sample_times(parts: Iterable[Part], span: Span) -> list[float]:
    """The span's start. If a part changes in it: also a spread of keys and midpoints, and every
    time at which a part appears or vanishes.
    """
    if span.is_moment:
        return [span.start]
    changing = [part for part in parts if part.changes]
    keys, showings = _keys_of(changing), merge(part.shown.keys for part in changing)
    if not len(keys) or keys[0] > span.end or keys[-1] < span.start:
        return [span.start]
    cuts = grid(keys, span.start, span.end)
    cuts = np.unique(np.concatenate((cuts, (cuts[:-1] + cuts[1:]) / 2)))
    spread = cuts[np.linspace(0, len(cuts) - 1, _MOST_SAMPLES).astype(int)]
    return list(np.union1d(spread, grid(showings, span.start, span.end)).tolist())


def has_animated_data(subjects: Iterable[Subject]) -> bool:
    """Whether anything but geometry is animated at or beneath them, such as a fill level.

    A check may have read it, and a margin says nothing about how it changes.
    """
    return any(
        attribute.ValueMightBeTimeVarying() and not _is_geometric(attribute.GetName(), prim)
        for subject in subjects
        for prim in Usd.PrimRange(subject.prim, Usd.TraverseInstanceProxies())
        for attribute in prim.GetAuthoredAttributes()
    )


def _is_geometric(name: str, prim: Usd.Prim) -> bool:
    """Schemas put what is not geometry in a namespace: `physics:mass`, `primvars:displayColor`."""
    if ":" in name:
        return name.startswith(("xformOp:", "primvars:normals", "primvars:skel:"))
    return name in prim.GetPrimDefinition().GetPropertyNames()


def left_limits(times: Sequence[float]) -> list[float]:
    """A moment just before each time but the first, to catch a value that then jumps."""
    return [max(time - JUST_BEFORE, (last + time) / 2) for last, time in pairwise(times)]


def worst_sample(samples: list[Measurement], subject: str, may_change: bool) -> Measurement:
    """A pass becomes UNKNOWN if what was measured may change between the samples."""
    if not samples:
        return undecided(subject, "not-shown", "is not shown at any moment that was measured")
    worst = worst_of(samples)
    if not (worst.holds and may_change):
        return worst
    message = (
        f"complies at the {len(samples)} moments sampled, but things move and this check proves "
        "nothing between them; ask for single moments with `at`"
    )
    return worst.doubted("sampled-only", message)
