"""The poses that some joints can take."""

from collections.abc import Mapping

import numpy as np

from sceneproof.collision.kernels.poses import ANCHOR, IS_HINGE, OFFSET, RATIO, VARIABLE
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.body import Piece
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.motion.pose import IDENTITY
from sceneproof.scene.joints import Joint
from sceneproof.scene.posing import Crossing, Posing, written_unit

Route = tuple[Crossing, ...]
"""The ranging joints on the way from one body to another, or from the world."""


class JointSpace:
    """Each ranging joint is a variable, in radians or metres. Mimic joints follow theirs."""

    def __init__(self, posing: Posing, ranges: Mapping[Joint, tuple[float, float]]) -> None:
        self.posing, self.joints = posing, list(ranges)
        self.low, self.high = np.array(list(ranges.values()), np.float64).reshape(-1, 2).T
        self.rest: Floats = np.clip([joint.start for joint in ranges], self.low, self.high)
        """The delivered pose, brought within the ranges."""
        numbers = {joint.name: number for number, joint in enumerate(ranges)}
        self.driven: dict[Joint, tuple[int, float, float]] = {}
        """For each joint that moves: its variable, and the ratio and offset of its value."""
        for joint in posing.joint_at.values():
            leader, ratio, offset = posing.follows(joint)
            if leader in numbers:
                self.driven[joint] = numbers[leader], ratio, offset
        self._routes = {
            body: tuple(each for each in chain if each.joint in self.driven)
            for body, chain in posing.chains.items()
        }

    def route(self, body: str, start: str = "") -> Route:
        """From `start`, by default the world, to a body."""
        down, up = self._routes[body], self._routes[start]
        while down and up and down[0] == up[0]:
            down, up = down[1:], up[1:]
        return (*(Crossing(joint, -sign) for joint, sign in reversed(up)), *down)

    def variables(self, route: Route) -> list[int]:
        return sorted({self.driven[each.joint][0] for each in route})

    def box(self, route: Route) -> tuple[Floats, Floats]:
        """The centre and half sides of all values. What is not on the route stays at rest."""
        is_used = np.isin(np.arange(len(self.joints)), self.variables(route))
        centre = np.where(is_used, (self.low + self.high) / 2, self.rest)
        return centre, is_used * (self.high - self.low) / 2

    def samples(self, route: Route, count: int) -> Floats:
        """The same spread of poses each time, with some joints at their limits."""
        centre, half = self.box(route)
        shares = np.random.default_rng(count).uniform(-1.1, 1.1, (count, len(half)))
        return np.asarray(centre + half * shares.clip(-1, 1))

    def written(self, values: Floats) -> dict[str, float]:
        """As a finding gives a pose."""
        pairs = zip(self.joints, values.tolist(), strict=True)
        return {joint.name: value / written_unit(joint) for joint, value in pairs}

    def moves(self, route: Route, values: Floats) -> Floats:
        """(n, 4, 4): the move of the route's end in each of n poses."""
        moves = np.tile(IDENTITY, (len(values), 1, 1))
        for crossing in route:
            variable, ratio, offset = self.driven[crossing.joint]
            moves = crossing.moves(offset + ratio * values[:, variable]) @ moves
        return moves

    def moved(self, piece: Piece, route: Route, values: Floats) -> Piece:
        move = self.moves(route, values[None])[0]
        return Piece(piece.mesh, transform(piece.points, move)) if route else piece

    def swept(self, route: Route, boxes: Floats) -> Floats:
        """Boxes around all that these (n, 2, 3) boxes at the route's end can pass through."""
        if not route:
            return boxes
        centres, radii = boxes.mean(axis=1), lengths(boxes[:, 1] - boxes[:, 0]) / 2
        middle, half = self.box(route)
        for crossing in reversed(route):
            joint = crossing.joint
            variable, ratio, _ = self.driven[joint]
            if joint.kind == "hinge":
                feet = joint.anchor + np.outer((centres - joint.anchor) @ joint.axis, joint.axis)
                centres, radii = feet, radii + lengths(centres - feet)
            else:
                centres = transform(centres, self.moves((crossing,), middle[None])[0])
                radii = radii + abs(ratio) * half[variable]
        return np.stack((centres - radii[:, None], centres + radii[:, None]), axis=1)

    def table(self, route: Route) -> Floats:
        """The route as the kernel reads it."""
        table = np.zeros((len(route), OFFSET + 1))
        for row, (joint, sign) in zip(table, route, strict=True):
            row[VARIABLE], ratio, offset = self.driven[joint]
            row[:ANCHOR], row[ANCHOR:IS_HINGE] = joint.axis, joint.anchor
            row[IS_HINGE] = joint.kind == "hinge"
            row[RATIO], row[OFFSET] = sign * ratio, sign * (offset - joint.start)
        return table
