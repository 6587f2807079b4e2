"""How joints connect rigid bodies: trees, loops, articulations, and what may not collide."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, product
from typing import Any

from pxr import Sdf, Usd, UsdPhysics

from sceneproof.scene.expressions import lineage
from sceneproof.scene.joints import FRAME_ANGLE, FRAME_GAP, Joint, read_joint
from sceneproof.scene.kinematics import KinematicTree, joint_targets, schemas_of

_SELF_COLLISION = ("newton:selfCollisionEnabled", "physxArticulation:enabledSelfCollisions")


@dataclass(frozen=True)
class Link:
    """A rigid body in its tree."""

    body: str
    parent: str
    """Empty for the world."""
    joints: tuple[Joint, ...] = ()
    """From the parent outwards, each carrying the next. None for a floating or kinematic root."""

    def sign(self, joint: Joint) -> float:
        """-1 where this body is the joint's first, and so moves against its value."""
        return 1.0 if joint.bodies[1] == self.body else -1.0


class Mechanism(KinematicTree):
    """All of a scene's joints. Nothing here raises: see `Joint.faults`."""

    @cached_property
    def joint_at(self) -> dict[str, Joint]:
        """The enabled joints by path, in the stage's order."""
        found = {node.path: read_joint(node, self) for node in self.joints}
        for stack in self._stacks(found.values()):
            if len(stack) > 1 and not any(map(_is_at_rest, stack)):
                for joint in stack:
                    joint.faults = [each for each in joint.faults if each.code != "frames-apart"]
                    fact = "is one of several between two bodies, which are not in their rest pose"
                    joint.add_fault("posed-stack", f"{fact}; deliver them at rest", False)
        return found

    def _stacks(self, joints: Iterable[Joint]) -> list[tuple[Joint, ...]]:
        """Joints between the same two bodies all hold at once, but MuJoCo's follow one another."""
        is_stated = any(self.authored(x.prim, "newton:jointsAddMobility") for x in self.roots)
        stacks = defaultdict[object, list[Joint]](list)
        for joint in joints:
            if joint.bodies[0] != joint.bodies[1]:
                adds = joint.kind != "fixed" and not self.closes_loop(joint)
                adds = adds and (joint.is_mujocos or (is_stated and self._adds_mobility(joint)))
                stacks[joint.bodies if adds else joint].append(joint)
        return [tuple(each) for each in stacks.values()]

    def _adds_mobility(self, joint: Joint) -> bool:
        above = {path for each in (joint.name, *joint.bodies) for path in lineage(each)}
        roots = (root.prim for root in self.roots if root.path in above)
        return any(self.authored(root, "newton:jointsAddMobility") for root in roots)

    def closes_loop(self, joint: Joint) -> bool:
        """It is authored as no part of an articulation's tree."""
        return bool(self.value(joint.prim, "excludeFromArticulation"))

    @cached_property
    def links(self) -> dict[str, Link]:
        """Every rigid body by its path, parents first."""
        stacks = self._stacks(self.joint_at.values())
        # A loop is best closed by a joint that only holds two points together.
        ranks = {stack: (self.closes_loop(stack[0]), self._is_plain(stack)) for stack in stacks}
        leaders = {path: path for path in ("", *self.bodies)}
        links = {path: Link(path, "") for path in self.bodies if self.is_kinematic(path)}
        leaders |= dict.fromkeys(links, "")
        edges = defaultdict[str, list[tuple[str, tuple[Joint, ...]]]](list)
        for stack in sorted(stacks, key=ranks.__getitem__):
            first, second = stack[0].bodies
            if _join(leaders, first, second):
                edges[first].append((second, stack))
                edges[second].append((first, stack[::-1]))
        children = {stack[0].bodies[1] for stack in stacks}
        for root in ("", *links, *sorted(self.bodies, key=children.__contains__)):
            if root and root not in links:
                links[root] = Link(root, "")
            waiting = deque([root])
            while waiting:
                for body, stack in edges.pop(parent := waiting.popleft(), ()):
                    if body and body not in links:
                        links[body] = Link(body, parent, stack)
                        waiting.append(body)
        return links

    def _is_plain(self, stack: tuple[Joint, ...]) -> bool:
        joint = stack[0]
        acts = ("drive:", "newton:", "physx", "state:", "mjc:")
        if any(name.startswith(acts) for name in self.scene.layout.nodes[joint.name].names):
            return False
        return len(stack) == 1 and not (joint.limited or joint.kind == "slide")

    @cached_property
    def loops(self) -> list[Joint]:
        """The joints between two bodies that no link of the trees has."""
        used = {joint for link in self.links.values() for joint in link.joints}
        return [x for x in self.joint_at.values() if x not in used and x.bodies[0] != x.bodies[1]]

    @cached_property
    def welded(self) -> dict[str, str]:
        """For each body, the uppermost that fixed joints make it one with. Empty for the world."""
        found = {"": ""}
        for body, link in self.links.items():
            is_fixed = [joint.kind for joint in link.joints] == ["fixed"]
            found[body] = found[link.parent] if is_fixed else body
        return found

    @cached_property
    def articulations(self) -> dict[str, set[str]]:
        """By each root's path, the bodies at or beneath it and all that are jointed to them."""
        leaders = {path: path for path in self.bodies}
        for joint in self.joint_at.values():
            if all(joint.bodies) and not self.closes_loop(joint):
                _join(leaders, *joint.bodies)
        members = defaultdict[str, set[str]](set)
        for body in self.bodies:
            members[_leader(leaders, body)].add(body)
        found: dict[str, set[str]] = {root.path: set() for root in self.roots}
        holders = [(x.name, body) for x in self.joint_at.values() for body in x.bodies if body]
        for path, body in (*zip(self.bodies, self.bodies, strict=True), *holders):
            for root in found.keys() & lineage(path):
                if body not in found[root]:
                    found[root] |= members[_leader(leaders, body)]
        return found

    def filtered_pairs(self, paths: Sequence[str]) -> set[tuple[int, int]]:
        """Which of these colliders or bodies pass through each other, as indices, lower first.

        That is by a joint between them, `physics:filteredPairs`, collision groups, or an
        articulation whose self-collision is off.
        """
        named = defaultdict[str, list[int]](list)
        grouped = defaultdict[tuple[Sdf.Path, ...], list[int]](list)
        for number, path in enumerate(paths):
            for name in self._names(path):
                named[name].append(number)
            groups = (group for group, query in self._groups.items() if query.IsPathIncluded(path))
            grouped[tuple(groups)].append(number)
        sides = [(named[first], named[second]) for first, second in self._apart()]
        for one, other in combinations_with_replacement(grouped, 2):
            if self._is_shut_out(one, other):
                sides.append((grouped[one], grouped[other]))
        return {(min(x), max(x)) for each in sides for x in product(*each) if x[0] != x[1]}

    def _names(self, path: str) -> set[str]:
        """Every name by which a filter can mean this prim."""
        body = self.body_at(path)
        # A body does not stand for the bodies nested in it, but a plain group does.
        names = {each for each in lineage(path) if each == body or each not in self.bodies}
        names |= {f"body {body}", f"weld {self.welded[body or '']}"}
        roots = (root for root, bodies in self.articulations.items() if body in bodies)
        return names | {f"articulation {root}" for root in roots}

    def _meant(self, path: str, other: str) -> str:
        """An articulation's root stands for all its links.

        A root that is a link stands for itself towards the other links, and always in MuJoCo.
        """
        if (bodies := self.articulations.get(path)) is None:
            return path
        joints = (joint for body in bodies for joint in self.links[body].joints)
        is_inner = other != path and self.body_at(other) in bodies
        if path in bodies and (is_inner or any(joint.is_mujocos for joint in joints)):
            return path
        return f"articulation {path}"

    def _is_shut_out(self, one: Sequence[Sdf.Path], other: Sequence[Sdf.Path]) -> bool:
        if not (one and other):
            prims = map(self.scene.stage.GetPrimAtPath, (*one, *other))
            return any(self.value(prim, "invertFilteredGroups") for prim in prims)
        table = self._group_table
        return not all(table.IsCollisionEnabled(*pair) for pair in product(one, other))

    def keeps_apart(self, joint: Joint) -> bool:
        """Whether the joint stops its two bodies from colliding."""
        return not self.value(joint.prim, "collisionEnabled")

    def _apart(self) -> set[tuple[str, str]]:
        nodes, pairs = self.scene.layout.nodes, list[tuple[str, str]]()
        for path, node in nodes.items():
            has_pairs = "physics:filteredPairs" in node.names
            if has_pairs and "PhysicsFilteredPairsAPI" in schemas_of(node.prim):
                for other in map(str, joint_targets(node.prim, "physics:filteredPairs")):
                    pairs += product(
                        (path, self._meant(path, other)), (other, self._meant(other, path))
                    )
            if any(x in node.names and not self.authored(node.prim, x) for x in _SELF_COLLISION):
                pairs.append((f"articulation {path}", f"articulation {path}"))
        for joint in self.joint_at.values():
            if joint.frames is None or not self.keeps_apart(joint):
                continue
            welds = [self.welded[body] for body in joint.bodies]
            if joint.is_mujocos and all(welds):  # To MuJoCo, bodies with no joint between are one.
                pairs.append((f"weld {welds[0]}", f"weld {welds[1]}"))
            first, second = (self._held(frame.path) for frame in joint.frames)
            pairs += [(first, second)] * bool(first and second)
        return set(pairs)

    def _held(self, path: str) -> str:
        """A joint keeps its body from another body, or from a fixed collider that it names."""
        if path in self.bodies:
            return f"body {path}"
        node = self.scene.layout.nodes.get(path)
        return path if node and "PhysicsCollisionAPI" in schemas_of(node.prim) else ""

    @cached_property
    def _groups(self) -> dict[Sdf.Path, Any]:
        return {
            node.prim.GetPath(): Usd.CollectionAPI(node.prim, "colliders").ComputeMembershipQuery()
            for node in self.scene.layout.nodes.values()
            if node.type == "PhysicsCollisionGroup"
        }

    @cached_property
    def _group_table(self) -> Any:
        return UsdPhysics.CollisionGroup.ComputeCollisionGroupTable(self.scene.stage)


def _is_at_rest(joint: Joint) -> bool:
    if joint.frames is None:
        return True
    first, second = joint.frames
    is_near = abs(first.position - second.position).max() <= FRAME_GAP
    return bool(is_near and abs(first.axes - second.axes).max() <= FRAME_ANGLE)


def _leader(leaders: dict[str, str], path: str) -> str:
    while leaders[path] != path:
        leaders[path] = leaders[leaders[path]]
        path = leaders[path]
    return path


def _join(leaders: dict[str, str], first: str, second: str) -> bool:
    """Union-find. False if the two were joined already."""
    first, second = _leader(leaders, first), _leader(leaders, second)
    leaders[second] = first
    return first != second
