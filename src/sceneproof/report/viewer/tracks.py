"""Motion as samples that the page joins with straight lines."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.timeline import between
from sceneproof.geometry.tolerances import TIME_ROUNDING

Sampler = Callable[[Floats, bool], Floats]
"""A row of numbers for each time; with the flag set, the left limit there."""
_OFF_CENTRE = 0.4619
"""Where an interval is tested. At its middle, two whole turns would pass for none."""
_MOST_ROUNDS = 12


@dataclass(frozen=True)
class SampledMotion:
    times: Floats
    """In order. A jump is a time given twice."""
    values: Floats
    coarse: bool
    """It had too few samples to stay within the tolerance."""


def sample_motion(
    values_at: Sampler, keys: Floats, moments: Floats, tolerance: Floats | float, most: int
) -> SampledMotion:
    """Exact at `moments`, which are in order and include both ends; elsewhere within tolerance."""
    keys = between(keys, moments[0], moments[-1] + TIME_ROUNDING)
    room = max(most - len(moments), 0)
    if len(keys) > room:
        times = np.union1d(moments, np.linspace(moments[0], moments[-1], room))
        return SampledMotion(times, values_at(times, False), True)
    times = np.union1d(moments, keys)
    after = values_at(times, False)
    before = after.copy()
    if len(keys):
        before[np.searchsorted(times, keys)] = values_at(keys, True)
    untested, coarse = np.arange(len(times) - 1), False
    for _ in range(_MOST_ROUNDS):
        if not len(untested):
            break
        probes = times[untested] + _OFF_CENTRE * (times[untested + 1] - times[untested])
        found = values_at(probes, False)
        straight = after[untested] + _OFF_CENTRE * (before[untested + 1] - after[untested])
        errors = (np.abs(found - straight) / tolerance).max(axis=1)
        wrong = np.flatnonzero(errors > 1)
        if coarse := len(wrong) > (room := max(most - len(times), 0)):
            wrong = np.sort(np.argsort(-errors)[:room])
        places = untested[wrong] + 1
        times = np.insert(times, places, probes[wrong])
        after, before = (np.insert(each, places, found[wrong], 0) for each in (after, before))
        if coarse:
            break
        added = places + np.arange(len(places))
        untested = np.column_stack((added - 1, added)).ravel()
    jumps = np.flatnonzero((np.abs(after - before) / tolerance).max(axis=1) > 1e-2)
    return SampledMotion(
        np.insert(times, jumps, times[jumps]), np.insert(after, jumps, before[jumps], 0), coarse
    )
