"""Target prims as frames that subjects are held against."""

from __future__ import annotations

import numpy as np

from sceneproof.checks.base import Settled, SubjectCheck
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation, undecided
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_gaps
from sceneproof.geometry.motion.pose import Chain
from sceneproof.geometry.motion.track import lengths
from sceneproof.scene.selection import Subject

_SINGULAR = 1e12
_NOWHERE = 1e300
_CENTRE_WEIGHT = 1e-3
"""Among boxes that are as near as each other, the nearest centre decides."""


def frames_of(
    check: SubjectCheck, target: str, job: Job
) -> tuple[list[Subject], list[Observation]]:
    """The prims that a target names, a PointInstancer as its instances, and what is missing."""
    selection = check.choose(target, job, geometry=False)
    missing = check.shortfall(selection, job)
    frames = [frame for each in selection.subjects for frame in instances_of(each, job)]
    if not frames:
        raise Settled(*missing)
    for frame in frames:
        job.saw_keys(frame.pose.chain.keys)
    return frames, missing


def instances_of(subject: Subject, job: Job) -> list[Subject]:
    """With the parts at and beneath each, shown or not."""
    layout = job.scene.layout
    if (node := layout.nodes.get(subject.name)) is None:
        return [subject]
    return [
        Subject(each.path, each.prim, each.pose, layout.parts[each.start : each.stop])
        for each in node.instances or [node]
    ]


def undoing(chain: Chain, time: float) -> Floats | None:
    """From the world to the chain's frame, unless that is scaled to nothing."""
    matrix = chain.at(time)
    if not np.linalg.cond(matrix[:3, :3]) < _SINGULAR:
        return None
    return np.asarray(np.linalg.inv(matrix), np.float64)


class Partners:
    """Of several targets, each with a (2, 3) box, a subject is held against the nearest."""

    def __init__(self, frames: list[Subject], boxes: Floats) -> None:
        self._frames, self._boxes, self._centres = frames, boxes, boxes.mean(axis=1)
        self._numbers = {frame.name: index for index, frame in enumerate(frames)}

    def of(self, name: str, box: Floats) -> Subject | None:
        distances = box_gaps(self._boxes, box)
        distances += _CENTRE_WEIGHT * lengths(self._centres - box.mean(axis=0))
        distances = np.nan_to_num(distances, nan=_NOWHERE, posinf=_NOWHERE)
        if name in self._numbers:
            distances[self._numbers[name]] = np.inf
        return self._frames[int(distances.argmin())] if distances.min() < np.inf else None


def alone(name: str) -> Observation:
    message = "is its own only target, so nothing is compared; name another prim in `target`"
    return undecided(name, "no-pair", message)
