"""Which way subjects face."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation, as_point, failed, status_of
from sceneproof.checks.pairing import Pairing
from sceneproof.checks.parameters import MILLIMETRE, AngleSize, Direction, within
from sceneproof.checks.space.sampled import SampledPairCheck, others_of, snapshot_of
from sceneproof.collision.snapshot import Snapshot
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body
from sceneproof.geometry.boxes import box_gaps
from sceneproof.geometry.footprint import bearing_to
from sceneproof.geometry.motion.rotations import from_vectors

_STEEPEST = 80


class Faces(SampledPairCheck):
    """Seen from above, each subject's front points at the nearest target's footprint.

    From inside the footprint, it must aim at the footprint's centroid. A front within 10° of
    the vertical has no bearing, and fails.
    """

    kind, unit = "faces", "°"
    example = "select: /World/Chair_*, target: /World/Table, front: -y"
    measures = "angle from its front to the footprint's nearest bearing"

    front: Direction
    """One of the subject's own axes, like -y or +z."""
    tolerance: AngleSize = 30.0
    """How far it may point past the footprint."""

    def sentence(self) -> str:
        within_ = wording.degrees(self.tolerance)
        return f"The {self.front} side of {self.select} faces {self.target} within {within_}"

    def wanted(self) -> str:
        return f"at most {wording.degrees(self.tolerance)}"

    def compare_at(self, pairing: Pairing, time: float, job: Job) -> Iterable[Observation]:
        up, when = job.scene.up, job.when(time)
        centres = snapshot_of(pairing.subjects, time, np.inf).owner_boxes
        targets = snapshot_of(pairing.targets, time, MILLIMETRE)
        for index, subject in enumerate(pairing.subjects):
            if not subject.parts_at(time):
                continue
            centre = centres[index].mean(axis=0)
            front = subject.pose.at(time)[wording.AXES.index(self.front[1]), :3]
            front = front if self.front[0] == "+" else -front
            if (found := _nearest(targets, index, pairing, centre, front, up)) is None:
                yield failed(subject.name, "no-target", f"faces nothing{when}: no target is shown")
                continue
            angle, target, body = found
            other = pairing.targets[target].name
            if abs(front[up]) >= math.sin(math.radians(_STEEPEST)) * np.linalg.norm(front):
                way = "up" if front[up] > 0 else "down"
                message = f"has its {self.front} side pointing {way}, not sideways{when}"
                message, angle = f"{message}; check `front` against the up axis", 90.0
                holds = False
            else:
                turn = wording.degrees(_turn(body, centre, front, angle, up))
                message = (
                    f"faces {wording.degrees(angle)} away from {other}{when}; "
                    f"turn it by {turn} about {wording.AXES[up]}"
                )
                holds = within(angle, self.tolerance)
            yield Observation(
                subject.name,
                status_of(holds),
                message,
                "faces-away",
                angle,
                angle,
                other,
                time=time,
                place=as_point(centre),
                one_way=True,
            )


def _nearest(
    targets: Snapshot, subject: int, pairing: Pairing, centre: Floats, front: Floats, up: int
) -> tuple[float, int, Body] | None:
    """The angle to the nearest target. Of those equally near, the best counts."""
    plumb = np.array([centre, centre])
    plumb[:, up] = -1e9, 1e9
    gaps = box_gaps(targets.owner_boxes, plumb)
    found: list[tuple[float, float, int, Body]] = []
    least = math.inf
    for target in np.argsort(gaps, kind="stable").tolist():
        if gaps[target] > least + MILLIMETRE:
            break
        if parts := others_of(targets, target, subject, pairing):
            body = targets.body(parts)
            angle, distance = bearing_to(body, centre, front, up)
            found.append((distance, angle, target, body))
            least = min(least, distance)
    near = (each[1:] for each in found if each[0] <= least + MILLIMETRE)
    return min(near, key=lambda each: each[0], default=None)


def _turn(body: Body, centre: Floats, front: Floats, angle: float, up: int) -> float:
    """The angle, signed as the right-handed turn that brings the front onto the target."""

    def left_after(turn: float) -> float:
        turned = front @ from_vectors(np.eye(3)[up] * math.radians(turn))
        return bearing_to(body, centre, turned, up)[0]

    return min((angle, -angle), key=left_after) if angle else 0.0
