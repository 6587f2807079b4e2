"""How a check covers an interval: by samples, which can only fail it, or by a proof.

Between two keys, a transform's ops bound how fast any point moves and how hard it accelerates. A
search measures at the keys, adds what those bounds allow in between, and bisects only where that
leaves a doubt. It ends with the worst value that it saw and a bound that is never passed.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
from pxr import Usd

from sceneproof.basics import wording
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Curve, Measurement, Settled, undecided, worst_of
from sceneproof.collision.rigid_groups import has_fixed_points, rigid_groups_of, topology_changes
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.timeline import Span, grid, merge
from sceneproof.geometry.search.worst_case import SearchGoal, TimeFunction, WorstCase
from sceneproof.geometry.tolerances import JUST_BEFORE, SLACK
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Surface

_MARGIN_COST = 20_000
"""The work that a search counts for one call of `measure`. It allows about 10,000 calls."""
_MARGIN_GOAL = SearchGoal(0.0, precision=math.inf)
"""The negated margin must not be positive. Only the verdict is wanted."""
_MOST_SAMPLES = 24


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


def prove_by_margins(
    measure_at: Callable[[float], Measurement | None], sides: Sequence[list[Part]], span: Span
) -> Measurement:
    """Measures until the margins cover all the motion between the samples, or one fails.

    `sides` are the subject's parts and, for a pair, the targets'. `measure_at` gives None while
    there is nothing to measure.
    """
    measure_once = cache(measure_at)
    found = []
    for stretch in span.split(topology_changes([part for parts in sides for part in parts])):
        if measure_once(stretch.start):
            found.append(_prove_stretch(measure_once, sides, stretch))
    return worst_of(found)


def _prove_stretch(
    measure_at: Callable[[float], Measurement | None], sides: Sequence[list[Part]], span: Span
) -> Measurement:
    """Nothing appears, vanishes or changes its faces within `span`."""
    hulls = [
        [group.bounding_track() for group in rigid_groups_of(parts, span, SLACK)] for parts in sides
    ]
    samples: list[Measurement] = []

    def negated_margin(time: float) -> float:
        sample = measure_at(time)
        assert sample is not None
        samples.append(sample)
        if not sample.holds:
            return math.inf
        return -sample.margin if sample.margin and sample.margin > 0 else 0.0

    def values(times: Floats, before: bool) -> Floats:
        moments = np.maximum(times - JUST_BEFORE * before, span.start)
        return np.array([negated_margin(time) for time in moments.tolist()])

    def reach(starts: Floats, ends: Floats) -> Floats:
        """How far points can be from where they are at the nearer end of each piece."""
        speeds = (
            np.max([hull.rates.speed[hull.intervals_of(starts)] for hull in side], axis=0)
            for side in hulls
        )
        return np.asarray(sum(speeds) * ((ends - starts) / 2 + JUST_BEFORE))

    keys = merge(hull.keys for side in hulls for hull in side)
    worst = TimeFunction(keys, values, reach, lambda: _MARGIN_COST).worst(span, _MARGIN_GOAL)
    sample = worst_of(samples)
    return concluded(sample, worst, _MARGIN_GOAL) if sample.holds else sample


def sample_times(parts: Iterable[Part], span: Span) -> list[float]:
    """The span's start. If a part changes in it: also a spread of keys and midpoints, and every
    time at which a part appears or vanishes.
    """
    if span.is_moment:
        return [span.start]
    changing = [part for part in parts if part.changes]
    switches = merge(part.shown.keys for part in changing)
    shapes = (part.shape.keys for part in changing if isinstance(part.shape, Surface))
    keys = merge([switches, *shapes, *(part.pose.chain.keys for part in changing)])
    if not len(keys) or keys[0] > span.end or keys[-1] < span.start:
        return [span.start]
    cuts = grid(keys, span.start, span.end)
    cuts = np.unique(np.concatenate((cuts, (cuts[:-1] + cuts[1:]) / 2)))
    spread = cuts[np.linspace(0, len(cuts) - 1, _MOST_SAMPLES).astype(int)]
    return list(np.union1d(spread, grid(switches, span.start, span.end)).tolist())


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
