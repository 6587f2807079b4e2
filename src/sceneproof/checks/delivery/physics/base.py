"""What the physics rules share: the mechanisms of a scene, and the geometry of their bodies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.delivery.survey import Fault, Faults, survey
from sceneproof.checks.outcome import Outcome
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import union
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.geometry.motion.steps import embedded, scalings
from sceneproof.scene.expressions import lineage
from sceneproof.scene.kinematics import schemas_of
from sceneproof.scene.layout import Layout, Node, Part
from sceneproof.scene.mechanism import Mechanism
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Primitive, Surface

Found = Iterable[tuple[str, Fault]]
"""Faults, each with the path of its prim."""
_RIGS: WeakKeyDictionary[Scene, list[Rig]] = WeakKeyDictionary()


class Rig(Mechanism):
    """The physics of the stage, or of one prototype of a PointInstancer, at time 0."""

    def __init__(self, scene: Scene, prims: list[Node], is_prototype: bool) -> None:
        super().__init__(scene)
        self.prims, self.is_prototype = prims, is_prototype
        """Those that say anything of physics. Of those that instances share, the first."""

    @cached_property
    def own_bodies(self) -> list[str]:
        """The bodies among `prims`."""
        return [node.path for node in self.prims if node.path in self.bodies]

    @cached_property
    def drawn(self) -> defaultdict[str, list[Part]]:
        """By the path of its body, what is shown. The empty path has what is in no body."""
        return self._by_body(self.scene.layout)

    @cached_property
    def solid(self) -> defaultdict[str, list[Part]]:
        """Likewise the enabled colliders, as they collide."""
        from sceneproof.scene.colliders import collider_layout

        return self._by_body(collider_layout(self.scene))

    def _by_body(self, layout: Layout) -> defaultdict[str, list[Part]]:
        found = defaultdict[str, list[Part]](list)
        for part in layout.parts:
            if isinstance(part.shape, Surface) and part.shown.at(0.0):
                found[self.body_at(part.instancer or part.path) or ""].append(part)
        return found

    @cached_property
    def welds(self) -> dict[str, list[str]]:
        """For each body, all that fixed joints make one with it. The uppermost comes first."""
        return self._grouped(lambda body: self.is_welded(body) and bool(self.links[body].parent))

    @cached_property
    def trees(self) -> dict[str, list[str]]:
        """For each body, all that joints link it to, though not by way of the world."""
        return self._grouped(lambda body: bool(self.links[body].parent))

    def _grouped(self, goes_with_parent: Callable[[str], bool]) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for body, link in self.links.items():
            groups[body] = groups[link.parent] if goes_with_parent(body) else []
            groups[body].append(body)
        return groups

    @cached_property
    def jointed(self) -> set[str]:
        """The bodies that a joint names."""
        return {body for joint in self.joint_at.values() for body in joint.bodies if body}

    def is_welded(self, body: str) -> bool:
        """A fixed joint holds it to its parent or to the world."""
        return self.welded[body] != body

    def is_free(self, body: str) -> bool:
        """Forces can move it."""
        top = self.welded[body]
        return bool(top) and not self.is_kinematic(top)

    def prop_of(self, collider: Part) -> Node | None:
        """The group that an undrawn, static collider stands for: the innermost that draws."""
        nodes = self.scene.layout.nodes
        above = (nodes[path] for path in lineage(collider.path) if path in nodes)
        group = next((each for each in above if each.start < each.stop), None)
        if group is None or collider.instance or group.path == collider.path:
            return None
        return group if group.path.count("/") > 1 or group.prim.GetKind() == "component" else None

    def shown_in(self, group: Node) -> list[Part]:
        parts = self.scene.layout.parts[group.start : group.stop]
        return [part for part in parts if isinstance(part.shape, Surface) and part.shown.at(0.0)]

    def geometry(self, bodies: Iterable[str]) -> list[Part]:
        """What they draw and what they collide with."""
        return [part for body in bodies for part in (*self.drawn[body], *self.solid[body])]


def rigs_of(scene: Scene) -> list[Rig]:
    """None at all in a scene without physics. They are read once for all the rules."""
    if scene not in _RIGS:
        nodes = [entry.node for entry in survey(scene) if _is_physical(entry.node)]
        # `delivery.meshes` reports a transform that cannot be read.
        nodes = [node for node in nodes if np.isfinite(node.pose.matrix).all()]
        _RIGS[scene] = []
        for layout in (scene.layout, *scene.layout.prototypes.values()) if nodes else ():
            if prims := [node for node in nodes if layout.nodes.get(node.path) is node]:
                is_prototype = layout is not scene.layout
                placed = _in_metres(layout, scene) if is_prototype else layout
                # A rig must not hold the scene itself, which the cache would then keep alive.
                _RIGS[scene].append(
                    Rig(scene.with_motion(scene.clock, placed), prims, is_prototype)
                )
    return _RIGS[scene]


def _is_physical(node: Node) -> bool:
    if node.type.startswith("Physics") or physical_among(node.names):
        return True
    return any(name.startswith("Physics") for name in schemas_of(node.prim))


@lru_cache(1024)
def physical_among(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in names if "physics:" in name)


def _in_metres(prototype: Layout, scene: Scene) -> Layout:
    unit = Pose(scalings(np.full(3, scene.meters_per_unit)))
    nodes = {path: replace(x, pose=x.pose.then(unit)) for path, x in prototype.nodes.items()}
    for node in nodes.values():
        node.instances = node.instances and [
            replace(x, placing=x.placing and x.placing.then(unit)) for x in node.instances
        ]
    parts = [replace(part, pose=part.pose.then(unit)) for part in prototype.parts]
    return Layout(nodes, parts, scene.layout.prototypes)


def outcome_of(
    scene: Scene, count: Callable[[Rig], int], *finders: Callable[[Rig], Found]
) -> Outcome:
    """A rule's outcome, from how many prims it inspects in each rig and what it finds there."""
    faults, rigs = Faults(), rigs_of(scene)
    for rig in rigs:
        for find in finders:
            for path, fault in find(rig):
                faults.add(path, fault)
    return faults.outcome(sum(map(count, rigs)))


def axes_of(pose: Pose) -> Floats:
    """The matrix from the world to a pose's own axes, still in metres."""
    return embedded(nearest_rotations(pose.at(0.0)[:3, :3]).T)


def box_around(parts: Sequence[Part], axes: Floats | None = None) -> Floats:
    return union(boxes_of(parts, 0.0, axes))


def size_of_box(box: Floats) -> str:
    return wording.size(float(f"{side:.3g}") for side in box[1] - box[0])


def is_ground(part: Part) -> bool:
    """It is a Plane, which collides without end."""
    return isinstance(part.shape, Primitive) and part.prim.GetTypeName() == "Plane"
