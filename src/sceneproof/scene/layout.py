"""The table of everything that a stage draws, read in one traversal."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdSkel

from sceneproof.basics import limits
from sceneproof.geometry.motion.pose import IDENTITY, NestedPose, Pose
from sceneproof.geometry.motion.steps import scalings
from sceneproof.geometry.motion.timeline import ALWAYS, Schedule
from sceneproof.scene.clock import Clock
from sceneproof.scene.edits import EditLog
from sceneproof.scene.expressions import lineage
from sceneproof.scene.reading.curves import skin_any
from sceneproof.scene.reading.instancers import InstancerError, read_instances
from sceneproof.scene.reading.local_attributes import (
    LocalAttributeReader,
    LocalAttributes,
    schema_type,
)
from sceneproof.scene.screening import screen
from sceneproof.scene.shapes import Shape, Unmeasurable

_DRAWN_PURPOSES = ("default", "render")
_PRIMS_AT_ONCE = 256
_IDENTITY_POSE = Pose(IDENTITY)


@dataclass(slots=True, eq=False)
class Part:
    """One placement of one gprim of default or render purpose, visible or not."""

    path: str
    """Of the gprim. In a PointInstancer's instance, of the gprim in the prototype."""
    prim: Usd.Prim
    shape: Shape
    pose: Pose
    """From the shape's coordinates to the world, in metres."""
    shown: Schedule
    instance: str = ""
    """`/Instancer[id]`, within a PointInstancer."""
    placing: Pose | None = None
    """Within a PointInstancer: from the coordinates of the prototype's layout to the world."""
    exists: Schedule = ALWAYS
    """When its PointInstancer lists it, visible or not."""
    has_velocities: bool = False
    """Whether authored velocities move it. Where they miss the next sample, it jumps there."""
    layout: weakref.ref[Layout] | None = None
    """The latest layout that draws it, for questions about what surrounds it."""

    @property
    def name(self) -> str:
        return self.instance or self.path

    @property
    def instancer(self) -> str:
        """The path of the outermost PointInstancer that draws it, or empty."""
        return self.instance.partition("[")[0]

    @property
    def changes(self) -> bool:
        """Whether it moves, deforms, appears or vanishes."""
        return self.pose.moves or self.shape.deforms or len(self.shown.keys) > 0


@dataclass(slots=True, eq=False)
class Node:
    """A prim, or one instance of a PointInstancer. What it draws is `parts[start:stop]`."""

    path: str
    prim: Usd.Prim
    type: str
    pose: Pose
    """From the prim's coordinates to the world, in metres."""
    shown: Schedule
    purpose: str
    start: int
    stop: int = 0
    instances: list[Node] | None = None
    """Of a PointInstancer."""
    names: tuple[str, ...] = ()
    """Of the prim's authored properties."""
    placing: Pose | None = None
    """Of an instance: from the coordinates of the prototype's layout to the world."""
    local: LocalAttributes | None = None
    visible: Schedule = ALWAYS
    """By `visibility` alone. What has render purpose is `shown` only while `rendered` too."""
    rendered: Schedule = ALWAYS
    """By `renderVisibility`."""

    def as_part(self) -> Part | None:
        """The gprim as it would be drawn, whatever its purpose. None for any other prim."""
        local = self.local
        if local is None or local.shape is None:
            return None
        pose = local.sizing.then(self.pose) if local.sizing else self.pose
        part = Part(self.path, self.prim, local.shape, pose, self.shown & local.shape.present)
        part.has_velocities = local.shape.has_velocities
        return part


@dataclass(eq=False)
class Layout:
    """A tree of prims in depth-first order, through native instances."""

    nodes: dict[str, Node] = field(default_factory=dict)
    """Prims beneath a PointInstancer are not here: they are drawn only as its prototypes."""
    parts: list[Part] = field(default_factory=list)
    prototypes: dict[str, Layout] = field(default_factory=dict)
    """Every PointInstancer prototype by path, each in its own coordinates and units."""
    dependent: set[str] = field(default_factory=set)
    """Prims that depend on others outside their subtree: skinned meshes, some PointInstancers."""
    drawn: Layout | None = None
    """Where `parts` are the colliders: the layout of what is drawn."""

    def part_of(self, node: Node) -> Part | None:
        """What the node's own prim draws, without what is beneath it."""
        first = self.parts[node.start] if node.start < node.stop else None
        return first if first and first.path == node.path and not first.instance else None


class Reuse:
    """What an earlier layout of a stage can still supply after some edits."""

    def __init__(self, earlier: Layout, edits: EditLog) -> None:
        self._earlier, self._edits = earlier, edits
        self._order = list(earlier.nodes.values())
        self._positions = dict(zip(earlier.nodes, range(len(self._order)), strict=True))
        self._changed = edits.moved | edits.edited
        sources = self._changed | earlier.dependent
        self._holding_changes = {above for path in sources for above in lineage(path)}
        # A GeomSubset is part of the mesh above it.
        self._read_again = edits.moved | {path.rpartition("/")[0] for path in edits.edited}

    def has_subtree(self, path: str) -> bool:
        """Whether nothing changed at, above or beneath the prim."""
        is_whole = path in self._positions and path not in self._holding_changes
        return is_whole and self._changed.isdisjoint(lineage(path))

    def local_attributes(self, path: str) -> LocalAttributes | None:
        node = self._earlier.nodes.get(path)
        is_stale = path in self._read_again or self._edits.reaches(path)
        return None if node is None or is_stale else node.local

    def copy_subtree(self, path: str, layout: Layout) -> None:
        """Append the prim and all beneath it to `layout`."""
        position, prefix = self._positions[path], f"{path}/"
        top = self._order[position]
        shift = len(layout.parts) - top.start
        layout.parts += self._earlier.parts[top.start : top.stop]
        for index in range(position, len(self._order)):
            node = self._order[index]
            if node is not top and not node.path.startswith(prefix):
                break
            layout.nodes[node.path] = _shifted(node, shift) if shift else node
            if node.instances:
                prototypes, inside = self._earlier.prototypes.items(), f"{node.path}/"
                layout.prototypes |= {at: each for at, each in prototypes if at.startswith(inside)}


def _shifted(node: Node, by: int) -> Node:
    instances = node.instances and [_shifted(each, by) for each in node.instances]
    return replace(node, start=node.start + by, stop=node.stop + by, instances=instances)


def read_layout(
    stage: Usd.Stage, clock: Clock, meters_per_unit: float, reuse: Reuse | None = None
) -> Layout:
    layout = Layout()
    world = _IDENTITY_POSE if meters_per_unit == 1 else Pose(scalings(np.full(3, meters_per_unit)))
    prims = Usd.PrimRange.Stage(stage, Usd.TraverseInstanceProxies())
    _LayoutReader(layout, clock, meters_per_unit).read(layout, prims, world, reuse)
    screen([part for part in layout.parts if part.layout is None] if reuse else layout.parts)
    whole = weakref.ref(layout)
    for part in layout.parts:
        part.layout = whole
    return layout


class _LayoutReader:
    def __init__(self, whole: Layout, clock: Clock, meters_per_unit: float) -> None:
        self._whole, self._clock, self._skeletons = whole, clock, UsdSkel.Cache()
        self._locals = LocalAttributeReader(clock, meters_per_unit)
        self._unit = meters_per_unit
        self._reading: list[str] = []
        self._prims = self._instanced = 0
        self._most_prims, self._deepest = limits.most("prims"), limits.most("nesting")

    def read(
        self, layout: Layout, prims: Usd.PrimRange, world: Pose, reuse: Reuse | None = None
    ) -> None:
        """Fill `layout`, which is the whole stage's or a prototype's."""
        top = Node("", Usd.Prim(), "", world, ALWAYS, "default", 0)
        ancestors: list[tuple[int, Node, bool]] = [(-1, top, False)]
        skinned: list[tuple[Part, str]] = []
        walk = _walk(prims, layout is not self._whole, reuse)
        for prim, path, local in self._listed(walk, reuse):
            depth = path.count("/")
            self._prims += 1
            if self._prims > self._most_prims or depth > self._deepest:
                limits.require("prims", self._prims, "the scene")
                limits.require("nesting", depth, "the scene")
            while ancestors[-1][0] >= depth:
                ancestors.pop()[1].stop = len(layout.parts)
            if local is None:
                assert reuse is not None
                reuse.copy_subtree(path, layout)
                continue
            kind = local.type
            _, parent, in_skel_root = ancestors[-1]
            outer = world if local.resets else parent.pose
            if local.pose is None or outer is _IDENTITY_POSE:
                pose = local.pose or outer
            else:
                pose = local.pose.then(outer)
            visible, purpose = parent.visible & local.shown, local.purpose or parent.purpose
            rendered = local.rendered or parent.rendered
            shown = visible & rendered if purpose == "render" else visible
            node = Node(path, prim, kind, pose, shown, purpose, len(layout.parts))
            layout.nodes[path], node.names, node.local = node, local.names, local
            node.visible, node.rendered = visible, rendered
            if kind == "SkelRoot":
                self._skeletons.Populate(UsdSkel.Root(prim), Usd.TraverseInstanceProxies())
            ancestors.append((depth, node, in_skel_root or kind == "SkelRoot"))
            if in_skel_root:
                layout.dependent.add(path)
            if kind == "PointInstancer":
                self._place_instances(node, layout.parts)
            elif purpose in _DRAWN_PURPOSES and (part := node.as_part()):
                layout.parts.append(part)
                if in_skel_root:
                    posing = self._skeletons, self._clock, self._unit
                    part.shape, skeleton = skin_any(prim, kind, part.shape, *posing)
                    part.has_velocities = part.shape.has_velocities
                    part.shown &= part.shape.present
                    skinned += [(part, skeleton)] if skeleton else []
        for _, node, _ in ancestors:
            node.stop = len(layout.parts)
        for part, skeleton in skinned:
            if skeleton in layout.nodes:
                part.pose = layout.nodes[skeleton].pose
            else:
                part.shape = Unmeasurable(f"is bound to {skeleton}, which is not in the scene")

    def _listed(
        self, walk: Iterator[tuple[Usd.Prim, str, bool]], reuse: Reuse | None
    ) -> Iterator[tuple[Usd.Prim, str, LocalAttributes | None]]:
        """Each prim with its path and local attributes: None for a subtree to be copied."""
        while batch := list(islice(walk, _PRIMS_AT_ONCE)):
            wanted = {path: prim for prim, path, is_copied in batch if not is_copied}
            found = {path: reuse.local_attributes(path) for path in wanted} if reuse else {}
            unread = {path: prim for path, prim in wanted.items() if not found.get(path)}
            found.update(zip(unread, self._locals.read(list(unread.values())), strict=True))
            for prim, path, _ in batch:
                yield prim, path, found.get(path)

    def _place_instances(self, node: Node, parts: list[Part]) -> None:
        node.instances = []
        if node.purpose not in _DRAWN_PURPOSES:
            return
        relationship = UsdGeom.PointInstancer(node.prim).GetPrototypesRel()
        targets, instancer_path = relationship.GetForwardedTargets(), node.prim.GetPath()
        is_direct = targets == relationship.GetTargets()
        if not (is_direct and all(target.HasPrefix(instancer_path) for target in targets)):
            self._whole.dependent.add(node.path)
        try:
            instances = read_instances(node.prim, len(targets), self._clock)
            needed = {kind for instance in instances for kind, _ in instance.prototypes}
            prototypes = {kind: self._prototype(node, targets[kind]) for kind in sorted(needed)}
        except InstancerError as error:
            self._whole.dependent.add(node.path)
            shape = Unmeasurable(str(error), broken=error.broken)
            parts.append(Part(node.path, node.prim, shape, node.pose, node.shown))
            return
        dependent = self._whole.dependent
        if any(x.dependent or not dependent.isdisjoint(x.nodes) for x in prototypes.values()):
            dependent.add(node.path)
        sizes = {kind: len(prototype.parts) or 1 for kind, prototype in prototypes.items()}
        self._instanced += sum(sizes[kind] for each in instances for kind, _ in each.prototypes)
        limits.require("instances", self._instanced, f"the scene, up to {node.path},")
        roots = {kind: next(iter(each.nodes.values())) for kind, each in prototypes.items()}
        stop = len(parts)
        instances.reverse()  # Each is freed once it is placed, which lowers peak memory.
        while instances:
            instance = instances.pop()
            name, pose = f"{node.path}[{instance.id}]", instance.pose.then(node.pose)
            shown, start = node.shown & instance.visible, stop
            for kind, exists in instance.prototypes:
                for part in prototypes[kind].parts:
                    label = name + part.instance[part.instance.find("[") :]
                    when = shown & exists & part.shown
                    if node.rendered is not ALWAYS and _has_render_purpose(prototypes[kind], part):
                        when &= node.rendered
                    at = _in_instance(part.pose, pose)
                    placing = _in_instance(part.placing, pose) if part.placing else pose
                    copy = Part(part.path, part.prim, part.shape, at, when, label, placing)
                    copy.exists = exists & part.exists
                    copy.has_velocities = instance.has_velocities or part.has_velocities
                    parts.append(copy)
            root = roots[instance.prototypes[0][0]]
            if len(instance.prototypes) == 1:
                shown = shown & instance.prototypes[0][1]
            root_pose = _in_instance(root.pose, pose)
            stop = len(parts)
            each = Node(name, root.prim, root.type, root_pose, shown, node.purpose, start, stop)
            each.placing = pose
            node.instances.append(each)

    def _prototype(self, instancer: Node, target: Sdf.Path) -> Layout:
        path, prim = target.pathString, instancer.prim.GetStage().GetPrimAtPath(target)
        if path in self._reading:
            raise InstancerError(f"instances {path}, which holds the instancer itself")
        if not prim or not prim.IsActive() or prim.IsPseudoRoot():
            raise InstancerError(f"instances {path}, which is not in the scene")
        if path not in self._whole.prototypes:
            self._reading.append(path)
            # Each level takes several frames of Python's stack.
            limits.require("nesting", len(self._reading) * 4, f"the chain of instancers to {path}")
            prims = Usd.PrimRange(prim, Usd.TraverseInstanceProxies(Usd.PrimIsActive))
            self.read(prototype := Layout(), prims, _IDENTITY_POSE)
            self._whole.prototypes[path] = prototype
            self._reading.pop()
        return self._whole.prototypes[path]


def _walk(
    prims: Usd.PrimRange, is_prototype: bool, reuse: Reuse | None
) -> Iterator[tuple[Usd.Prim, str, bool]]:
    """Each prim, its path, and whether it stands for a whole subtree that `reuse` has."""
    iterator = iter(prims)
    for count, prim in enumerate(iterator):
        if is_prototype and count and prim.GetSpecifier() != Sdf.SpecifierDef:
            iterator.PruneChildren()
            continue
        path = prim.GetPath().pathString
        is_copied = reuse is not None and reuse.has_subtree(path)
        if is_copied or schema_type(prim) == "PointInstancer":
            iterator.PruneChildren()
        yield prim, path, is_copied


def _has_render_purpose(prototype: Layout, part: Part) -> bool:
    node = prototype.nodes.get(part.path)
    return node is not None and node.purpose == "render"


def _in_instance(inner: Pose, instance: Pose) -> Pose:
    return inner.then(instance) if inner.moves else NestedPose(inner, instance)
