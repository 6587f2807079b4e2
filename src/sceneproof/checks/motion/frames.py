"""Target prims as frames that subjects are held against."""

from __future__ import annotations

import numpy as np

from sceneproof.checks.base import Check
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, undecided
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import box_gaps
from sceneproof.geometry.motion.pose import Chain
from sceneproof.geometry.tolerances import SINGULAR_CONDITION
from sceneproof.scene.selection import Subject

_NOWHERE = 1e300
_CENTRE_WEIGHT = 1e-3
"""Among boxes that are as near as each other, the nearest centre decides."""


def frames_of(check: Check, target: str, job: Job) -> tuple[list[Subject], list[Measurement]]:
    """The prims that a target names, a PointInstancer as its instances, and what is missing."""
    targets, missing = check.choose_targets(target, job, geometry=False)
    frames = [frame for each in targets for frame in instances_of(each, job)]
    for frame in frames:
        job.saw_keys(frame.pose.chain.keys)
    return frames, missing


def instances_of(subject: Subject, job: Job) -> list[Subject]:
    """A PointInstancer's instances, or else the prim. Each has all its parts, shown or not."""
    layout = job.scene.layout
    if (node := layout.nodes.get(subject.path)) is None:
        return [subject]
    return [
        Subject.of(each, job.scene, layout.parts[each.start : each.stop])
        for each in node.instances or [node]
    ]


def inverse_at(chain: Chain, time: float) -> Floats | None:
    """The matrix from the world to the chain's frame. None if that is scaled to nothing."""
    matrix = chain.at(time)
    if not np.linalg.cond(matrix[:3, :3]) < SINGULAR_CONDITION:
        return None
    return np.asarray(np.linalg.inv(matrix), np.float64)


class NearestFrames:
    """Finds the target nearest to a subject, by their (2, 3) boxes. It is never the subject."""

    def __init__(self, frames: list[Subject], boxes: Floats) -> None:
        self._frames, self._boxes, self._centres = frames, boxes, boxes.mean(axis=1)
        self._indices = {frame.path: index for index, frame in enumerate(frames)}

    def of(self, path: str, box: Floats) -> Subject | None:
        distances = box_gaps(self._boxes, box)
        distances += _CENTRE_WEIGHT * lengths(self._centres - box.mean(axis=0))
        distances = np.nan_to_num(distances, nan=_NOWHERE, posinf=_NOWHERE)
        if path in self._indices:
            distances[self._indices[path]] = np.inf
        return self._frames[int(distances.argmin())] if distances.min() < np.inf else None


def own_target(path: str) -> Measurement:
    message = "is its own only target, so nothing is compared; name another prim in `target`"
    return undecided(path, "no-pair", message)
