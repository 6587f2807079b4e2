"""Inverse kinematics: a pose that brings a frame to a point, or a proof that there is none."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sceneproof.collision.box_search import BoxSearch, WristSearch, least_distance
from sceneproof.collision.joint_space import JointSpace, Route
from sceneproof.collision.pose_query import WORK_FOR_THE_WORST, PiecePair
from sceneproof.geometry.arrays import Flags, Floats, lengths, packed
from sceneproof.geometry.body import Piece, point_piece
from sceneproof.geometry.distance import closest_points, common_point
from sceneproof.geometry.kernels.proximity import first_inside
from sceneproof.geometry.kernels.vectors import ZERO
from sceneproof.geometry.overlap import interpenetrate
from sceneproof.geometry.tolerances import CONTACT_DEPTH, FAR, ROUNDOFF, SLACK, TINY

_STARTS = 16, 256
_ITERATIONS, _LONGEST_STEP, _DAMPING = 40, 0.5, 1e-3
_LEVER = 0.3
"""Metres: what a radian weighs against a distance."""
_MOST_BOXES, _MOST_POSES_TESTED, _SEEDS_A_ROUND = 400_000, 4000, 8
_SMALL_BOX = 0.1
"""Metres: only a box that moves the frame less is tested against the obstacles."""
_PROBES = np.random.default_rng(0).normal(size=(96, 3)) * np.geomspace(0.002, 0.1, 96)[:, None]


class Reached(NamedTuple):
    holds: bool | None
    values: Floats | None = None
    """The pose that reaches the point. If none does, one that shows why."""
    obstacle: PiecePair | None = None
    """What is in the way in that pose."""


@dataclass
class ReachSearch:
    """For one frame and one point. `origin` and `axis` are the frame's, in the delivered pose."""

    space: JointSpace
    route: Route
    origin: Floats
    axis: Floats
    point: Floats
    tolerance: float
    direction: Floats
    """Where `axis` must point."""
    angle: float
    """By how many radians it may miss. With π, any direction will do."""
    obstacles: list[PiecePair]

    def run(self) -> Reached:
        self._blocked, self._tested = Reached(None), 0
        few, many = (self.space.samples(self.route, count) for count in _STARTS)
        if found := self._first_clear(self._solved(np.vstack((self.space.rest, few)))):
            return found
        if self._blocked.values is None and (out := self._out_of_reach()):
            return out
        return self._first_clear(self._solved(many)) or self._bisect()

    def frame(self, values: Floats) -> tuple[Floats, Floats]:
        """The origin and the axis in each of n poses."""
        moves = self.space.moves(self.route, values)
        return self.origin @ moves[:, :3, :3] + moves[:, 3, :3], self.axis @ moves[:, :3, :3]

    def misses(self, values: Floats) -> tuple[Floats, Floats]:
        """The distance from the point, and the angle from the direction."""
        origins, axes = self.frame(values)
        chords = lengths(axes - self.direction)
        return lengths(origins - self.point), 2 * np.arcsin(np.minimum(chords / 2, 1))

    def _residuals(self, values: Floats) -> Floats:
        """A direction that is well within its angle pulls no further."""
        origins, axes = self.frame(values)
        off, free = axes - self.direction, 2 * math.sin(self.angle / 2) * 0.9
        shares = (1 - free / np.maximum(lengths(off), TINY)).clip(0) * (self.angle < math.pi)
        return np.hstack((origins - self.point, _LEVER * off * shares[:, None]))

    def _descended(self, values: Floats) -> Floats:
        """The poses that damped least squares finds from these, and then these."""
        low, high, size = self.space.low, self.space.high, values.shape[1]
        nudges = np.vstack((np.zeros(size), np.eye(size) * SLACK))
        starts = values
        for _ in range(_ITERATIONS):
            tried = self._residuals((values[:, None] + nudges).reshape(-1, size))
            tried = tried.reshape(len(values), size + 1, 6)
            misses, slopes = tried[:, 0, :, None], (tried[:, 1:] - tried[:, :1]) / SLACK
            uphill = (slopes @ misses)[..., 0]
            slopes[((values <= low) & (uphill > 0)) | ((values >= high) & (uphill < 0))] = 0
            damping = _DAMPING**2 + np.square(misses).sum(axis=1, keepdims=True) / 2
            steps = np.linalg.solve(slopes @ slopes.mT + damping * np.eye(size), slopes @ misses)
            values = (values - steps[..., 0].clip(-_LONGEST_STEP, _LONGEST_STEP)).clip(low, high)
        return np.vstack((values, starts))

    def _missed(self, start: Floats) -> Reached:
        """The failure, with the pose that comes nearest to the point and the direction together."""
        poses = self._descended(np.vstack((start, self.space.samples(self.route, _STARTS[0]))))
        return Reached(False, poses[lengths(self._residuals(poses)).argmin()])

    def _solved(self, starts: Floats) -> Floats:
        """The poses found from these that reach it."""
        values = self._descended(starts)
        distances, angles = self.misses(values)
        return values[(distances <= self.tolerance + SLACK) & (angles <= self.angle + SLACK)]

    def _first_clear(self, poses: Floats) -> Reached | None:
        for values in poses:
            self._tested += 1
            for number, pair in enumerate(self.obstacles):
                meets = next(pair.meeting(values), None) is not None
                if meets and interpenetrate(*pair.posed(values), CONTACT_DEPTH):
                    self.obstacles.insert(0, self.obstacles.pop(number))
                    if self._blocked.values is None:
                        self._blocked = Reached(None, values, pair)
                    break
            else:
                return Reached(True, values)
        return None

    def _out_of_reach(self) -> Reached | None:
        """A direction also fixes the points along the axis, such as the centre of a wrist."""
        offsets, spread = [0.0], 2 * math.sin(self.angle / 2)
        if self.angle < math.pi:
            offsets += [float((x.joint.anchor - self.origin) @ self.axis) for x in self.route[-3:]]
        table, box = self.space.table(self.route), self.space.box(self.route)
        for offset in offsets:
            ends = self.origin + offset * self.axis, self.point + offset * self.direction
            pair = point_piece(ends[0]), point_piece(ends[1])
            allowed = self.tolerance + abs(offset) * spread + 2 * SLACK
            search, work = WristSearch(*pair, table, *box), WORK_FOR_THE_WORST
            while (
                work > 0 and not search.is_done and not search.take_turn(allowed, allowed - SLACK)
            ):
                work -= search.work
            if search.is_done:
                whole = [BoxSearch(*pair, table, *box)]
                nearest = least_distance(whole, FAR, 0.0, WORK_FOR_THE_WORST // 10)[1]
                return self._missed(nearest.values if nearest else self.space.rest)
        return None

    def _bisect(self) -> Reached:
        """Drops each box of joint values in which every pose misses, or runs into an obstacle."""
        centres, halves = (each[None] for each in self.space.box(self.route))
        count, nearest = 0, (math.inf, self.space.rest)
        while len(centres):
            if (count := count + len(centres)) > _MOST_BOXES or self._tested > _MOST_POSES_TESTED:
                return self._blocked
            distances, angles = self.misses(centres)
            shifts, turns = self._travel(self.route, self.origin, self.axis, centres, halves)
            scores = (distances - self.tolerance).clip(0) + _LEVER * (angles - self.angle).clip(0)
            if scores.min() < nearest[0]:
                nearest = scores.min(), centres[scores.argmin()]
            kept = distances - shifts.sum(axis=1) <= self.tolerance + SLACK
            kept &= angles - turns.sum(axis=1) <= self.angle + SLACK
            if self.obstacles:
                kept[kept] = ~self._are_blocked(centres[kept], halves[kept], shifts[kept])
            seeds = centres[kept][np.argsort(scores[kept], kind="stable")[:_SEEDS_A_ROUND]]
            if len(seeds) and (found := self._first_clear(self._solved(seeds))):
                return found
            # A joint that leaves the frame where it is may still swing a link clear.
            blame = shifts + _LEVER * turns * (self.angle < math.pi)
            blame += halves * (_LEVER / 3 if self.obstacles else ROUNDOFF)
            steps = halves / 2 * (np.arange(halves.shape[1]) == blame.argmax(axis=1)[:, None])
            centres = np.vstack(((centres - steps)[kept], (centres + steps)[kept]))
            halves = np.tile((halves - steps)[kept], (2, 1))
        blocked = self._blocked
        return self._missed(nearest[1]) if blocked.values is None else blocked._replace(holds=False)

    def _travel(
        self, route: Route, point: Floats, axis: Floats, centres: Floats, halves: Floats
    ) -> tuple[Floats, Floats]:
        """For each box and variable, the most it adds to a point's move and an axis's turn."""
        shifts, turns = np.zeros_like(halves), np.zeros_like(halves)
        points, axes = (np.tile(each, (len(centres), 1, 1)) for each in (point, axis))
        for crossing in reversed(route):
            joint = crossing.joint
            variable, ratio, _ = self.space.driven[joint]
            travel = abs(ratio) * halves[:, variable]
            if joint.kind == "hinge":
                turns[:, variable] += travel * lengths(np.cross(axes[:, 0], joint.axis))
                travel = travel * lengths(np.cross(points[:, 0] - joint.anchor, joint.axis))
            shifts[:, variable] += travel
            moves = self.space.moves((crossing,), centres)
            points, axes = points @ moves[:, :3, :3] + moves[:, 3:, :3], axes @ moves[:, :3, :3]
        return shifts, turns

    def _are_blocked(self, centres: Floats, halves: Floats, shifts: Floats) -> Flags:
        blocked = np.zeros(len(centres), bool)
        for index in np.flatnonzero(shifts.sum(axis=1) < _SMALL_BOX).tolist():
            if self._tested <= _MOST_POSES_TESTED:
                self._tested += 1
                box = centres[index], halves[index]
                blocked[index] = any(self._blocks(pair, *box) for pair in self.obstacles)
        return blocked

    def _blocks(self, pair: PiecePair, centre: Floats, half: Floats) -> bool:
        """Whether a point lies deeper in the two together than the box lets them move."""
        if next(pair.meeting(centre), None) is None:
            return False
        one, other = pair.posed(centre)
        if (start := common_point(one, other)) is None:
            return False
        probes = start + _PROBES
        probes = np.vstack([probes, *(closest_points(x, probes)[:, :3] for x in (one, other))])
        depths = _depths(one, probes) + _depths(other, probes)
        spare, point = depths.max() - CONTACT_DEPTH - 2 * SLACK, probes[depths.argmax()]
        for route in map(self.space.route, pair.bodies):
            move = self.space.moves(route, centre[None])[0]
            at_rest = move[:3, :3] @ (point - move[3, :3])
            spare -= self._travel(route, at_rest, self.axis, centre[None], half[None])[0].sum()
        return bool(spare > 0)


def _depths(piece: Piece, points: Floats) -> Floats:
    """How far each point is within the solid: 0 on its surface, and minus infinity outside."""
    distances, points, first = closest_points(piece, points)[:, 6], packed(points), 0
    is_in = distances <= ROUNDOFF
    while (found := first_inside(points[first:], ZERO, piece.bvh, piece.sides)) >= 0:
        is_in[first + found], first = True, first + found + 1
    return np.where(is_in, distances, -np.inf)
