"""Measuring an interval at some of its moments. Samples can fail a check, but not pass it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from sceneproof.checks.outcome import Measurement, undecided, worst_of
from sceneproof.geometry.motion.timeline import Span, grid, merge
from sceneproof.geometry.tolerances import JUST_BEFORE
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Surface

_MOST_SAMPLES = 24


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
    """Whether a prim has an animated attribute of its own, such as a fill level.

    A check may have read it, and a margin says nothing about how it changes.
    """
    return any(
        attribute.ValueMightBeTimeVarying()
        and not attribute.GetName().startswith("xformOp:")
        and attribute.GetName() not in subject.prim.GetPrimDefinition().GetPropertyNames()
        for subject in subjects
        for attribute in subject.prim.GetAuthoredAttributes()
    )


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
