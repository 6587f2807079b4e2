"""Whether joints can bring a frame to given points."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Discriminator, Field, Tag

from sceneproof.basics import wording
from sceneproof.checks import joint_ranges
from sceneproof.checks.base import Effect, ToleranceCheck
from sceneproof.checks.context import Job
from sceneproof.checks.joint_ranges import JointRanges
from sceneproof.checks.outcome import Measurement, Settled, failed, undecided, worst_of
from sceneproof.checks.parameters import (
    MILLIMETRE,
    AngleSize,
    Direction,
    Length,
    Number,
    Selector,
    Vector,
)
from sceneproof.checks.poses import note_left_out
from sceneproof.collision.joint_space import JointSpace
from sceneproof.collision.pose_query import PiecePair, PoseQuery
from sceneproof.collision.query import PairQuery, tessellation_error
from sceneproof.collision.reaching import ReachSearch
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.geometry.tolerances import CONTACT_DEPTH, SLACK
from sceneproof.scene.posing import Posing
from sceneproof.scene.selection import Grain, Subject

_MOST_POSES_NOTED = 20


def _form_of_direction(value: Any) -> str:
    return "axis" if isinstance(value, str) else "vector"


def _unit_vector(direction: str | tuple[float, float, float]) -> Floats:
    if isinstance(direction, str):
        return np.asarray(np.eye(3)[wording.AXES.index(direction[1])] * float(f"{direction[0]}1"))
    return np.asarray(direction / lengths(np.array(direction)))


class Reach(ToleranceCheck):
    """For each point, some pose within the joints' limits brings each subject's origin to it.

    A PASS gives the poses, and a FAIL is proved. The way from one pose to another is not checked.
    """

    kind, measures = "reach", "the largest distance left"
    settles, takes_colliders = ("emptied",), True
    example = "select: /World/Arm/Tool, points: [[0.6, 0.2, 0.9]], direction: -z"

    points: Annotated[list[Vector], Field(min_length=1)]
    """In the world."""
    tolerance: Length = MILLIMETRE
    """How far from a point the origin may stay."""
    joints: JointRanges | None = None
    """Those that may move, with narrower ranges if it is a map. By default all that carry it."""
    direction: (
        Annotated[
            Annotated[Direction, Tag("axis")]
            | Annotated[tuple[Number, Number, Number], Tag("vector")],
            Discriminator(_form_of_direction),
        ]
        | None
    ) = None
    """In the world, like -z or [0, 1, -1]. The subject's `axis` must point that way there."""
    axis: Direction = "+z"
    """One of the subject's own axes."""
    angle: AngleSize = 1.0
    """How far from `direction` it may point."""
    target: Selector | None = None
    """Obstacles, which no moving link may run into in that pose. They may include the links."""

    def validate_parameters(self) -> None:
        if self.direction is None and self.model_fields_set & {"axis", "angle"}:
            raise ValueError("`axis` and `angle` have no effect without `direction`")
        if isinstance(self.direction, tuple) and not any(self.direction):
            raise ValueError("`direction` must not be zero")
        if self.angle >= 180:
            raise ValueError("an `angle` of 180° allows any direction; leave `direction` out")

    def grain(self) -> Grain:
        return "placed"

    def more_geometry(self) -> Effect:
        return "harms"

    def sentence(self) -> str:
        points = wording.listing([wording.point(each) for each in self.points])
        words = f"{self.select} can reach {points} within {self.allowed}{self._pointing}"
        return words if self.target is None else f"{words}, clear of {self.target}"

    @property
    def _pointing(self) -> str:
        if (way := self.direction) is None:
            return ""
        words = way if isinstance(way, str) else f"({', '.join(map(wording.number, way))})"
        return f" with its {self.axis} within {wording.degrees(self.angle)} of {words}"

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        posing = Posing(job.scene)
        bodies = [posing.body_at(each.path.partition("[")[0]) or "" for each in subjects]
        carrying: JointRanges = {x.joint.name: None for body in bodies for x in posing.chains[body]}
        if not carrying:
            message = "is carried by no revolute or prismatic joint; put it under a link"
            raise Settled(*(failed(each.path, "no-joint", message) for each in subjects))
        space = joint_ranges.joint_space(posing, self.joints or carrying, job, within_limits=True)
        links, targets, missing = self._sides(space, job)
        parts = [part for each in (*subjects, *links, *targets) for part in each.parts]
        joint_ranges.require_posable(space, {*bodies, *map(posing.carrier, parts)}, job)
        joint_ranges.note_ranges(space, job)
        query = PairQuery([x.parts for x in links], [x.parts for x in targets], job.span)
        poses = PoseQuery(query, space, tessellation_error(CONTACT_DEPTH))
        obstacles = [pair for pair in poses.pairs(SLACK) if pair.route]
        note_left_out(poses.links, job)
        found = []
        for subject, body in zip(subjects, bodies, strict=True):
            seen = [self._reach(subject, body, x, space, obstacles, job) for x in self.points]
            worst = replace(worst_of(seen), subject=subject.path, time=job.span.start)
            if (missed := sum(not each.holds for each in seen)) > 1:
                count = f"; {missed:,} of {len(seen):,} points were not reached"
                worst = replace(worst, message=worst.message + count)
            found.append(worst)
        idle = joint_ranges.idle_joints(space, bodies, "no subject")
        return [*missing, *joint_ranges.unless_animated(found, space, parts, job), *idle]

    def _sides(
        self, space: JointSpace, job: Job
    ) -> tuple[list[Subject], list[Subject], list[Measurement]]:
        """The links that move, the obstacles, and failures for any of those that are missing."""
        if self.target is None:
            return [], [], []
        targets, missing = self.choose_targets(self.target, job)
        moving = [body for body in space.posing.links if space.route(body)]
        links = self.choose(" + ".join(moving), job).subjects if moving else []
        if not (links := [each for each in links if not each.is_frame]):
            message = "has no link with geometry to hold against `target`; show the links"
            raise Settled(failed(self.select, "no-pair", message))
        return links, targets, missing

    def _reach(
        self,
        subject: Subject,
        body: str,
        point: Vector,
        space: JointSpace,
        obstacles: list[PiecePair],
        job: Job,
    ) -> Measurement:
        matrix, route = subject.pose.at(job.span.start), space.route(body)
        axis = _unit_vector(self.axis) @ nearest_rotations(matrix[:3, :3])
        aim = _unit_vector(self.direction or "+z")
        angle = math.radians(self.angle) if self.direction else math.pi
        goal = np.array(point), self.tolerance, aim, angle
        search = ReachSearch(space, route, matrix[3, :3], axis, *goal, list(obstacles))
        holds, values, obstacle = search.run()
        place = wording.point(point)
        unproved = f"was not found to reach {place}{self._pointing}, but that was not ruled out"
        if values is None:
            return undecided(subject.path, "unproved", f"{unproved}; allow more room", place=point)
        distance, turn = (float(each[0]) for each in search.misses(values[None]))
        where = joint_ranges.pose_in_words(space, values, space.variables(route))
        seen = Measurement(holds, distance, code="unreachable", pose=space.written(values))
        if holds:
            if point in self.points[:_MOST_POSES_NOTED]:
                job.note(f"{subject.path} reaches {place}{where}.")
            return seen
        if obstacle:
            link, other = (part.name for part in obstacle.parts)
            start = f"reaches {place} only through an obstacle" if holds is False else unproved
            message = f"{start}: {link} runs into {other}{where}"
            code = "obstructed" if holds is False else "unproved"
            return replace(
                seen, measured=None, message=message, code=code, other=other, place=point
            )
        off = f" and {wording.degrees(math.degrees(turn))}" if self.direction else ""
        nearest = f"the nearest pose found is {wording.length(distance)}{off} off,{where}"
        ends = search.frame(values[None])[0][0], point
        message = f"cannot reach {place}{self._pointing}: {nearest}"
        return replace(seen, message=message, place=point, segment=ends)
