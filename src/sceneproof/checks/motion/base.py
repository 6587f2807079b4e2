"""What the checks that follow one subject through time share."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from sceneproof.checks.base import EachCheck
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation
from sceneproof.checks.proof import require_followable
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.timeline import merge
from sceneproof.geometry.motion.track import Track, batches, lengths
from sceneproof.geometry.search.pieces import Quantity
from sceneproof.scene.selection import Subject


class MotionCheck(EachCheck):
    continuous, unit = True, "m"

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        require_followable(subjects, job)
        return super().measure_all(subjects, job)


def separation(one: Track, other: Track) -> Quantity:
    """The greatest distance between a point of one and its like in the other."""

    def values(times: Floats, before: bool) -> Floats:
        return np.concatenate([
            lengths(one.at(times[batch], before) - other.at(times[batch], before)).max(axis=1)
            for batch in batches(len(times), one.count)
        ])  # fmt: skip

    def excess(starts: Floats, ends: Floats) -> Floats:
        return one.stray(starts, ends) + other.stray(starts, ends)

    return Quantity(merge((one.keys, other.keys)), values, excess, one.count)


def at(track: Track, time: float) -> Floats:
    """(n, 3) places."""
    return np.asarray(track.at(np.array([time]))[0])
