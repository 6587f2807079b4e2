"""A way over the floor that must stay free."""

from collections.abc import Collection
from functools import partial

import numpy as np
from pydantic import Field

from sceneproof.basics import wording
from sceneproof.checks.base import Check, Effect, missing_from
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, Outcome, Settled, undecided
from sceneproof.checks.parameters import MILLIMETRE, Length, Selector, Vector
from sceneproof.checks.proof import FEW_SAMPLES, Sample, prove
from sceneproof.collision.movement import swept_boxes, travel
from sceneproof.collision.rigid_groups import grouped_by_motion
from sceneproof.collision.snapshot import Snapshot
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.boxes import box_gaps, box_of, union
from sceneproof.geometry.mesh import TriMesh, box_mesh
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.passage import WidestPassage, is_flat, widest_passage
from sceneproof.geometry.tolerances import (
    NARROWEST_PASSAGE,
    SLACK,
    STEP_HEIGHT,
    WIDTH_ROUNDING,
)
from sceneproof.scene.bodies import body_of
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject
from sceneproof.scene.zones import zone

_ERROR = MILLIMETRE / 2
"""Of the tessellation."""


class Passage(Check):
    """An upright cylinder can travel over the floor between two points, past the subjects.

    The width is exact in plan, and the cylinder climbs slopes of up to 45°. If the route is
    blocked, the finding names the smallest obstacle that blocks it; in a hall of over 100,000
    outline segments, it may name any part of the barrier.

    Over an interval, a way must be open at every moment, though not always the same way. That can
    be proved only over the parts of the floor that stand still.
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
    step: Length = STEP_HEIGHT
    """The highest step that it can take, such as 200 mm for stairs. Select the stairs in `target`.
    Their treads must be half as deep as that."""

    def validate_parameters(self) -> None:
        if self.width < NARROWEST_PASSAGE or self.height <= 2 * STEP_HEIGHT:
            raise ValueError("`width` must be at least 10 mm, and `height` more than 20 mm")
        if self.step != STEP_HEIGHT and not STEP_HEIGHT < self.step < self.height / 2:
            raise ValueError("`step` must be at least 10 mm, and less than half of `height`")

    @property
    def _size(self) -> str:
        return f"{wording.length(self.width)} wide and {wording.length(self.height)} high"

    def sentence(self) -> str:
        ends = f"from {wording.point(self.from_)} to {wording.point(self.to)}"
        ends += f", by steps of up to {wording.length(self.step)}" * (self.step > STEP_HEIGHT)
        return f"A way {self._size} leads over {self.target} {ends}, past {self.select}"

    def wanted(self) -> str:
        return f"at least {wording.length(self.width)}"

    def more_geometry(self) -> Effect:
        return "either"

    def measure_selection(self, job: Job, outcome: Outcome) -> None:
        selection, floors = self.choose(self.select, job), self.choose(self.target, job)
        if not (selection.subjects and floors.subjects):
            raise Settled(*self.shortfall(selection, job), *missing_from(floors, job))
        missing = self.shortfall(selection, job) + missing_from(floors, job)
        found = self._measure_way(selection.subjects, floors.subjects, job)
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
        parts = [*floor, *obstacles]

        def sample_at(time: float, _: Collection[str]) -> dict[str, Sample]:
            found = self._measure(list(floor), obstacles, time, job)
            return {
                self.select: Sample(found, partial(self._lasts, floor, obstacles, job.scene.up))
            }

        return prove(sample_at, {self.select: parts}, parts, job.span, FEW_SAMPLES)[0]

    def _lasts(
        self, floor: Collection[Part], obstacles: Collection[Part], up: int, span: Span
    ) -> bool:
        """Whether a way is left with each thing that moves standing everywhere that it goes."""
        movers = [part for part in (*floor, *obstacles) if part.changes]
        groups = [each for each in grouped_by_motion(movers) if travel(each, span, SLACK) > SLACK]
        if not groups:
            return True
        moving = {part for group in groups for part in group}
        ground, standing = (
            [part for part in parts if part not in moving and part.shown.at(span.start)]
            for parts in (floor, obstacles)
        )

        def width_past(kept: list[Part], swept: list[Part]) -> float:
            boxes = zip(swept, swept_boxes(swept, span), strict=True)
            zones = [z for part, box in boxes if (box[0] <= box[1]).all() for z in zone(part, box)]
            return self._widest(Snapshot([ground, kept + zones], span.start, _ERROR), up)[0].width

        if not ground:
            return False
        if width_past(standing, [p for group in groups for p in group]) >= self._least_width:
            return True
        # A box is too much for a gantry or a door. What slides narrows a way by no more than that.
        sliding: list[Part] = []
        swept, farthest = [], 0.0
        for group in groups:
            slide = travel(group, span, self.width)
            if slide <= self.width and travel(group, span, SLACK, axes=[up]) <= SLACK:
                sliding, farthest = sliding + group, max(farthest, slide)
            else:
                swept += group
        if not sliding or not is_flat(body_of(ground, span.start, _ERROR), up):
            return False
        return width_past(standing + sliding, swept) >= self._least_width + 2 * farthest

    @property
    def _least_width(self) -> float:
        return self.width - WIDTH_ROUNDING

    def _measure(
        self, floor: list[Part], obstacles: dict[Part, str], time: float, job: Job
    ) -> Measurement:
        shown = [[part for part in parts if part.shown.at(time)] for parts in (floor, obstacles)]
        snapshot, up = Snapshot(shown, time, _ERROR), job.scene.up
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
            way.width >= self._least_width,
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
            way = widest_passage(body, floor, start, end, self.height, up, self.width, self.step)
            if len(near) < len(members) and way.width > 0:
                fenced = Body([*body.pieces, _fence(region, up)])
                least = widest_passage(
                    fenced, floor, start, end, self.height, up, self.width, self.step
                )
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
