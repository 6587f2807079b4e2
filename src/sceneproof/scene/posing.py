"""Forward kinematics: where a scene's links are at given joint values.

World frame, metres and radians. A move is a (4, 4) matrix that follows the delivered pose.
"""

import math
import weakref
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.pose import IDENTITY, Pose
from sceneproof.geometry.motion.rotations import from_vectors
from sceneproof.scene.expressions import lineage
from sceneproof.scene.joints import Joint, Mimic
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.mechanism import Mechanism
from sceneproof.scene.scene import Scene

JointValues = Mapping[str, float]
"""By a joint's path, in degrees or metres, as a contract or a finding gives them."""
_Placed = TypeVar("_Placed", Node, Part)


class Crossing(NamedTuple):
    """A joint on the way from one body to another."""

    joint: Joint
    sign: float
    """-1 if the way leads from its second body to its first."""

    def moves(self, values: Floats) -> Floats:
        """(n, 4, 4): what it does at these values to all that lies beyond it."""
        joint, moves = self.joint, np.tile(IDENTITY, (len(values), 1, 1))
        vectors = np.outer(self.sign * (values - joint.start), joint.axis)
        if joint.kind == "hinge":
            moves[:, :3, :3] = from_vectors(vectors)
            vectors = joint.anchor - joint.anchor @ moves[:, :3, :3]
        moves[:, 3, :3] = vectors
        return moves


def written_unit(joint: Joint) -> float:
    """The unit of `JointValues`, in radians or metres."""
    return math.radians(1) if joint.kind == "hinge" else 1.0


def value_in_words(joint: Joint, value: float) -> str:
    """`45°` or `20 mm`, from radians or metres."""
    if joint.kind == "hinge":
        return wording.degrees(round(math.degrees(value), 2) + 0.0)
    return wording.length(round(value, 5) + 0.0)


class Posing(Mechanism):
    """A floating root stays where it is, and so does every joint that is given no value."""

    def carrier(self, part: Part) -> str:
        """The rigid body that a part goes with. Empty for the world."""
        return self.body_at(part.instancer or part.path) or ""

    @cached_property
    def chains(self) -> dict[str, tuple[Crossing, ...]]:
        """For each body, the hinges and slides that carry it, from the root outwards."""
        chains: dict[str, tuple[Crossing, ...]] = {"": ()}
        for body in self.links:
            waiting: dict[str, str] = {}
            while body not in chains and body not in waiting:
                waiting[body] = self._parent(body)
                body = waiting[body]
            for body, parent in reversed(waiting.items()):
                link = self.links[body]
                own = (Crossing(each, link.sign(each)) for each in link.joints if each.has_value)
                chains[body] = (*chains.get(parent, ()), *own)
        return chains

    def _parent(self, body: str) -> str:
        """A body that no joint holds goes with the one that it is parented under."""
        if (link := self.links[body]).joints:
            return link.parent
        for path in lineage(body):
            if path != body and path in self.bodies:
                return "" if self._root(path) == body else path
            if (local := self.scene.layout.nodes[path].local) and local.resets:
                break
        return ""

    def _root(self, body: str) -> str:
        while parent := self.links[body].parent:
            body = parent
        return body

    def _apart(self) -> set[tuple[str, str]]:
        """Converters switch self-collision off as a whole, which says nothing of any two links."""
        return {(first, second) for first, second in super()._apart() if first != second}

    def follows(self, joint: Joint) -> Mimic:
        """The joint that decides its value in the end, which is itself unless it mimics one."""
        found, seen = Mimic(joint.name, 1.0, 0.0), {joint.name}
        while (step := joint.mimic) and step.leader in self.joint_at.keys() - seen:
            offset = found.offset + found.ratio * step.offset
            found = Mimic(step.leader, found.ratio * step.ratio, offset)
            joint = self.joint_at[step.leader]
            seen.add(joint.name)
        return found

    def moves(self, pose: JointValues) -> dict[str, Floats]:
        """The move of each body that the pose moves. A mimic joint follows, unless it is given."""
        given = {path: value * written_unit(self.joint_at[path]) for path, value in pose.items()}
        values, moves = dict[Joint, float](), dict[str, Floats]()
        for path, joint in self.joint_at.items():
            leader, ratio, offset = self.follows(joint)
            if path in given or leader in given:
                values[joint] = given[path] if path in given else offset + ratio * given[leader]
        for body, chain in self.chains.items():
            for crossing in (each for each in chain if each.joint in values):
                move = crossing.moves(np.array([values[crossing.joint]]))[0]
                moves[body] = move @ moves.get(body, IDENTITY)
        return moves

    def posed(self, pose: JointValues) -> Scene:
        """The scene in that pose. Its parts and nodes keep their order."""
        moves = {body: Pose(move) for body, move in self.moves(pose).items()}
        layout = replace(self.scene.layout)
        home = weakref.ref(layout)
        layout.parts = [
            replace(_moved(part, moves.get(self.carrier(part))), layout=home)
            for part in layout.parts
        ]
        layout.nodes = {
            path: _moved(node, moves.get(self.body_at(path) or ""))
            for path, node in layout.nodes.items()
        }
        return self.scene.with_motion(self.scene.clock, layout)


def _moved(thing: _Placed, move: Pose | None) -> _Placed:
    if move is None:
        return thing
    placing = thing.placing and thing.placing.then(move)
    thing = replace(thing, pose=thing.pose.then(move), placing=placing)
    if isinstance(thing, Node) and thing.instances:
        thing.instances = [_moved(each, move) for each in thing.instances]
    return thing
