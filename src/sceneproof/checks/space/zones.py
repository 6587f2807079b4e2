"""Space that must stay free: a box, the room at a face, and a way over the floor."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from pydantic import Field

from sceneproof.basics import wording
from sceneproof.checks.base import Check, missing_from
from sceneproof.checks.context import Job
from sceneproof.checks.doubts import unmeasured_doubt
from sceneproof.checks.outcome import Measurement, Outcome, Settled, failed, undecided
from sceneproof.checks.pairing import PairCheck, Pairing, clash_parts, concluded_clash
from sceneproof.checks.parameters import MILLIMETRE, Box, Direction, Length, Selector, Vector
from sceneproof.checks.proof import require_followable, sample_times, worst_sample
from sceneproof.collision.clashes import Clash, find_clashes
from sceneproof.collision.query import PairQuery, PosedPair, tessellation_error
from sceneproof.collision.snapshot import Snapshot
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.boxes import box_gaps, box_of, union
from sceneproof.geometry.implicit import Implicit
from sceneproof.geometry.mesh import TriMesh, box_mesh
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.geometry.motion.steps import embedded, scalings, translations
from sceneproof.geometry.motion.timeline import ALWAYS
from sceneproof.geometry.overlap import overlaps
from sceneproof.geometry.passage import WidestPassage, widest_passage
from sceneproof.geometry.tolerances import (
    FREE_DEPTH_PRECISION,
    NARROWEST_PASSAGE,
    SINGULAR_CONDITION,
    SLACK,
    STEP_HEIGHT,
    WIDTH_ROUNDING,
)
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Primitive

_UNIT_CUBE = Primitive(Implicit.cube(1.0))


def _zone(owner: Subject, box: Floats, frame: Pose | None = None) -> list[Part]:
    """A box as a solid, given in the world or within `frame`."""
    pose = Pose(scalings(box[1] - box[0]) @ translations(box.mean(axis=0)))
    pose = pose.then(frame) if frame else pose
    return [Part(owner.path, owner.prim, _UNIT_CUBE, pose, ALWAYS)]


class KeepClear(Check):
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

    def measure_selection(self, job: Job, outcome: Outcome) -> None:
        super().measure_selection(job, outcome)
        if outcome.inspected != 0:
            outcome.measured = sum(each.code == "intrudes" for each in outcome.measurements)

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        require_followable(subjects, job)
        found = [Measurement(True, subject=each.path) for each in subjects]
        zone = _zone(subjects[0], np.array(self.box))
        query = PairQuery([each.parts for each in subjects], [zone], job.span)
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
        query = PairQuery(spaces, pairing.query.targets, job.span, pairing.query.subject_of)
        blocked = set()
        for clash in find_clashes(query, self.tolerance):
            blocked.add(clash.subject)
            yield self._describe(clash, pairing, job)
        for index, subject in enumerate(pairing.subjects):
            if not spaces[index]:
                message = "is scaled to nothing, so it has no faces"
                yield undecided(subject.path, "no-frame", message)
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
        return _zone(subject, box, Pose(turn @ np.linalg.inv(chain.at(time)), chain))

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


class Passage(Check):
    """An upright cylinder can travel over the floor between two points, past the subjects.

    The width is exact in plan, and the cylinder climbs slopes of up to 45°. If the route is
    blocked, the finding names the smallest obstacle that blocks it; in a hall of over 100,000
    outline segments, it may name any part of the barrier. Over an interval in which things move, it
    samples moments: it can FAIL, and is otherwise UNKNOWN.
    """

    kind, unit, measures = "passage", "m", "the widest that passes; 0 when blocked"
    simulates = True
    example = "select: //Rack*, target: /Floor, from: [0, 0, 0], to: [9, 0, 0], width: 1, height: 2"

    target: Selector
    """The floor."""
    from_: Vector = Field(alias="from")
    """A point on the floor."""
    to: Vector
    """Another."""
    width: Length
    """The cylinder's diameter."""
    height: Length
    """The headroom that it needs. It rolls over anything up to 10 mm high."""

    def validate_parameters(self) -> None:
        if self.width < NARROWEST_PASSAGE or self.height <= 2 * STEP_HEIGHT:
            raise ValueError("`width` must be at least 10 mm, and `height` more than 20 mm")

    @property
    def _size(self) -> str:
        return f"{wording.length(self.width)} wide and {wording.length(self.height)} high"

    def sentence(self) -> str:
        ends = f"from {wording.point(self.from_)} to {wording.point(self.to)}"
        return f"A way {self._size} leads over {self.target} {ends}, past {self.select}"

    def wanted(self) -> str:
        return f"at least {wording.length(self.width)}"

    def measure_selection(self, job: Job, outcome: Outcome) -> None:
        selection, floors = self.choose(self.select, job), self.choose(self.target, job)
        if not (selection.subjects and floors.subjects):
            raise Settled(*self.shortfall(selection, job), *self.shortfall(floors, job))
        missing = self.shortfall(selection, job) + missing_from(floors, job)
        found = self._measure_way(selection.subjects, floors.subjects, job)
        partial = [each for each in (*selection.subjects, *floors.subjects) if each.unmeasured]
        if partial and found.holds:
            found = found.doubted("unmeasurable", unmeasured_doubt(partial[0]))
        outcome.measurements += [*missing, found]
        outcome.inspected, outcome.together = len(selection.subjects), True
        outcome.complete = found.holds is not None

    def _measure_way(self, subjects: list[Subject], floors: list[Subject], job: Job) -> Measurement:
        floor = {part: each.path for each in floors for part in each.parts}
        obstacles: dict[Part, str] = {}
        for subject in subjects:
            for part in subject.parts:
                # A part that is in both selections belongs to the more deeply nested match.
                if part not in floor or subject.path.startswith(f"{floor[part]}/"):
                    obstacles[part] = subject.path
                    floor.pop(part, None)
        if not obstacles or not floor:
            lacking = "no measurable floor" if obstacles else "no obstacle besides the floor"
            return undecided(self.select, "no-pair", f"leaves {lacking}; widen the selection")
        times = sample_times([*floor, *obstacles], job.span)
        samples = [self._measure(list(floor), obstacles, time, job) for time in times]
        return worst_sample(samples, self.select, len(times) > 1)

    def _measure(
        self, floor: list[Part], obstacles: dict[Part, str], time: float, job: Job
    ) -> Measurement:
        shown = [[part for part in parts if part.shown.at(time)] for parts in (floor, obstacles)]
        snapshot, up = Snapshot(shown, time, MILLIMETRE / 2), job.scene.up
        way, limiting = self._widest(snapshot, up)
        sides = [snapshot.parts[index] for index in limiting]
        if len({obstacles[part] for part in sides}) > 1:  # A crate is to blame, not the wall.
            sides.sort(key=lambda part: _plan_size(obstacles[part], obstacles, snapshot, up))
        culprit, names = obstacles[sides[0]] if sides else None, [part.name for part in sides]
        if names[1:]:
            which = f" between {'itself' if names[0] == culprit else names[0]} and {names[1]}"
        else:
            which = f" with {names[0]}" if names and names[0] != culprit else ""
        where = "" if way.pinch is None else f" near {wording.point(way.pinch.round(2))}"
        where += job.when(time)
        width = wording.length(round(way.width, 3))
        faults = {
            "open": f"narrows the way to {width}{which}{where}",
            "blocked": f"blocks the way{which}{where}",
            "floor broken": f"does not lead from one point to the other: it ends{where}",
            "start off floor": f"is not under `from`, {wording.point(self.from_)}",
            "end off floor": f"is not under `to`, {wording.point(self.to)}",
        }
        return Measurement(
            way.width >= self.width - WIDTH_ROUNDING,
            way.width,
            f"{faults[way.reason]}; wanted: a way {self._size}",
            badness=-way.width,
            code="too-narrow" if way.reason == "open" else way.reason.replace(" ", "-"),
            place=way.pinch,
            segment=None if way.across is None else (way.across[0], way.across[1]),
            subject=culprit or self.target,
            other=self.target if culprit else None,
            time=time,
        )

    def _widest(self, snapshot: Snapshot, up: int) -> tuple[WidestPassage, list[int]]:
        """The widest way, and the parts that limit it.

        The obstacles in a region around the two points give an upper bound on its width. Fencing
        that region in gives a lower bound. Where the two agree, the rest of a hall is skipped.
        """
        floor, members = snapshot.body(snapshot.members(0)), np.array(snapshot.members(1), np.int64)
        room = snapshot.owner_boxes[0].copy()
        room[1, up] += self.height
        members = members[box_gaps(snapshot.boxes[members], room) == 0]
        start, end = np.array(self.from_), np.array(self.to)
        margin = 2 * self.width + 1
        while True:
            region = box_of(np.array([start, end])) + np.array([[-margin], [margin]])
            region[:, up] = room[:, up]
            near = members[box_gaps(snapshot.boxes[members], region) == 0].tolist()
            if len(near) > len(members) / 8:
                near = members.tolist()
            body = snapshot.body(near)
            way = widest_passage(body, floor, start, end, self.height, up, self.width)
            if len(near) < len(members) and way.width > 0:
                fenced = Body([*body.pieces, _fence(region, up)])
                least = widest_passage(fenced, floor, start, end, self.height, up, self.width)
                if least.width < way.width - WIDTH_ROUNDING:
                    margin *= 4
                    continue
            return way, [near[piece] for piece in way.obstacles]


def _plan_size(name: str, obstacles: dict[Part, str], snapshot: Snapshot, up: int) -> float:
    own = [index for index, part in enumerate(snapshot.parts) if obstacles.get(part) == name]
    return float(np.linalg.norm(np.delete(np.ptp(union(snapshot.boxes[own]), axis=0), up)))


def _fence(box: Floats, up: int) -> Piece:
    """The upright sides of a box."""
    mesh = box_mesh(box)
    is_upright = np.ptp(mesh.points[mesh.triangles][..., up], axis=1) > 0
    return Piece(TriMesh(mesh.points, mesh.triangles[is_upright]), mesh.points)
