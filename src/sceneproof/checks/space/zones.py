"""Space that must stay free: a box, and the room at a face."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.base import Effect
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, Outcome, failed
from sceneproof.checks.pairing import PairCheck, Pairing, clash_parts, concluded_clash
from sceneproof.checks.parameters import MILLIMETRE, Box, Direction, Length
from sceneproof.checks.poses import PoseCheck, PosedPieces, PoseRow
from sceneproof.checks.proof import require_followable
from sceneproof.collision.clashes import Clash, find_clashes
from sceneproof.collision.joint_space import JointSpace
from sceneproof.collision.query import PairQuery, PosedPair, tessellation_error
from sceneproof.geometry.boxes import union
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.geometry.motion.steps import embedded
from sceneproof.geometry.overlap import Overlap, overlaps
from sceneproof.geometry.tolerances import (
    FREE_DEPTH_PRECISION,
    SINGULAR_CONDITION,
    SLACK,
)
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.selection import Subject
from sceneproof.scene.zones import zone, zone_target


class KeepClear(PoseCheck):
    """No subject's geometry enters the box. Touching is not entering."""

    kind, measures, continuous, simulates = "keep_clear", "how many intrude", True, True
    example = "select: /World/* - /World/Floor, box: [[0, 0, 0], [1, 4, 2]]"

    box: Box
    """Its least corner, then its greatest."""
    tolerance: Length = MILLIMETRE / 10
    """How deep contact may be."""

    def validate_parameters(self) -> None:
        if sum(high - low <= SLACK for low, high in zip(*self.box, strict=True)) > 1:
            raise ValueError("`box` is a line or a point, which nothing can enter")

    def sentence(self) -> str:
        low, high = map(wording.point, self.box)
        return f"{self.select} stays out of the box from {low} to {high}"

    def wanted(self) -> str:
        return "0"

    def more_geometry(self) -> Effect:
        return "harms"

    def measure_selection(self, job: Job, outcome: Outcome) -> None:
        super().measure_selection(job, outcome)
        if outcome.inspected != 0:
            outcome.measured = sum(each.code == "intrudes" for each in outcome.measurements)

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        if self.joints is not None:
            return super().measure_all(subjects, job)
        require_followable(subjects, job)
        found = [Measurement(True, subject=each.path) for each in subjects]
        space = zone(subjects[0], np.array(self.box))
        job.spaces.append(replace(subjects[0], path="the box", parts=space))
        query = PairQuery([each.parts for each in subjects], [space], job.span)
        for clash in find_clashes(query, self.tolerance):
            path = subjects[clash.subject].path
            message = (
                f"is {wording.length(clash.depth)} into the box that must stay clear"
                f"{job.when(clash.worst.time)}{clash_parts(clash, path, 'the box')}"
            )
            mend = clash.overlap.move if clash.overlap else None
            fault = failed(path, "intrudes", message, badness=clash.depth, mend=mend, box=self.box)
            found[clash.subject] = concluded_clash(clash, fault)
        return found

    def measure_poses(
        self, space: JointSpace, subjects: list[Subject], targets: list[Subject], job: Job
    ) -> Iterable[Measurement]:
        def describe(at: PosedPieces, overlap: Overlap) -> Measurement:
            message = f"is {wording.length(overlap.depth)} into the box that must stay clear"
            return failed("", "intrudes", message + at.where, box=self.box)

        box = zone_target(subjects[0], [np.array(self.box)])
        row = PoseRow(space, subjects, [box], job, tessellation_error(self.tolerance))
        return row.clear(self.tolerance, describe)


class ServiceSpace(PairCheck):
    """No target takes up the space in front of one face of each subject.

    The space is as wide and as high as the box around the subject, along its own axes.
    """

    kind, unit, continuous = "service_space", "m", True
    example = "select: /World/Pump, target: /World/*, face: -y, depth: 0.8"
    measures = "the depth that is free, up to `depth`"

    face: Direction
    """One of the subject's own axes, like -y."""
    depth: Length
    """How far out from that face."""
    width: Length | None = None
    """In place of the subject's, about the face's middle."""
    height: Length | None = None
    """In place of the subject's, from its foot."""
    tolerance: Length = MILLIMETRE
    """How deep contact with the space may be."""

    def validate_parameters(self) -> None:
        sides = (side for side in (self.depth, self.width, self.height) if side is not None)
        if min(sides) <= self.tolerance:
            raise ValueError("`depth`, `width` and `height` must be more than `tolerance`")

    def sentence(self) -> str:
        depth = wording.length(self.depth)
        return f"{self.select} has {depth} free of {self.target} at its {self.face} face"

    def wanted(self) -> str:
        return f"at least {wording.length(self.depth)}"

    def compare(self, pairing: Pairing, job: Job) -> Iterable[Measurement]:
        spaces = [self._space(subject, job, self.depth) for subject in pairing.subjects]
        job.spaces += (replace(x, parts=y) for x, y in zip(pairing.subjects, spaces, strict=True))
        query = PairQuery(spaces, pairing.query.targets, job.span, pairing.query.subject_of)
        blocked = set()
        for clash in find_clashes(query, self.tolerance):
            blocked.add(clash.subject)
            yield self._describe(clash, pairing, job)
        for index, subject in enumerate(pairing.subjects):
            if not spaces[index]:
                message = "is scaled to nothing, so it has no faces"
                yield failed(subject.path, "no-frame", message)
            elif index not in blocked:
                yield Measurement(True, self.depth, badness=-self.depth, subject=subject.path)

    def _space(self, subject: Subject, job: Job, depth: float) -> list[Part]:
        """The space as a solid, laid out when the subject is first shown. It moves with it."""
        switches = np.concatenate([part.shown.keys for part in subject.parts])
        starts = (span.start for span in job.span.split(np.unique(switches)))
        time = next(start for start in starts if subject.parts_at(start))
        parts = subject.parts_at(time)
        chains = {part.pose.chain for part in parts}
        chain = chains.pop() if len(chains) == 1 else subject.pose.chain
        if np.linalg.cond(chain.at(time)) > SINGULAR_CONDITION:
            return []
        turn = embedded(nearest_rotations(subject.pose.at(time)[:3, :3]))
        box = union(boxes_of(parts, time, turn.T))
        axis, outwards = wording.AXES.index(self.face[1]), self.face[0] == "+"
        face = box[int(outwards), axis]
        box[:, axis] = (face, face + depth) if outwards else (face - depth, face)
        others = [other for other in range(3) if other != axis]
        across, tall = sorted(others, key=lambda other: abs(turn[other, job.scene.up]))
        if self.width is not None:
            box[:, across] = box[:, across].mean() + np.array([-0.5, 0.5]) * self.width
        if self.height is not None:
            foot = int(turn[tall, job.scene.up] < 0)
            box[1 - foot, tall] = box[foot, tall] + self.height * (1 - 2 * foot)
        return zone(subject, box, Pose(turn @ np.linalg.inv(chain.at(time)), chain))

    def _describe(self, clash: Clash, pairing: Pairing, job: Job) -> Measurement:
        subject, target = pairing.subjects[clash.subject], pairing.targets[clash.target]
        time, error = clash.worst.time, tessellation_error(self.tolerance)
        theirs = pairing.query.target_parts(clash.subject, clash.target)
        free, taken = 0.0, self.depth
        while taken - free > FREE_DEPTH_PRECISION:
            depth = (free + taken) / 2
            at = PosedPair(self._space(subject, job, depth), theirs, time, error, 0.0)
            is_taken = overlaps(at.one, at.other, self.tolerance)
            free, taken = (free, depth) if is_taken else (depth, taken)
        free = max(0.0, round(free - self.tolerance, 4))
        message = (
            f"has only {wording.length(free)} free at its {self.face} face{job.when(time)}: "
            f"{target.path} is in the way; wanted: {self.wanted()}"
        )
        low, high = union(boxes_of(self._space(subject, job, self.depth), time))
        failure = Measurement(False, free, message, -free, code="no-space", box=(low, high))
        failure = replace(failure, subject=subject.path, other=target.path, one_way=True)
        return concluded_clash(clash, failure)
