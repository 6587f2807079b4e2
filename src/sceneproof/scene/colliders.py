"""A scene as an engine collides it: its colliders, drawn or not, in place of what it draws."""

from __future__ import annotations

import weakref
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from pxr import Usd

from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.implicit import Implicit
from sceneproof.geometry.mesh import TriMesh, box_mesh
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.steps import embedded, translations
from sceneproof.geometry.motion.timeline import ALWAYS, NEVER, Schedule
from sceneproof.geometry.tolerances import THIN_SHARE, TINY
from sceneproof.scene.expressions import lineage
from sceneproof.scene.grouping import size_of
from sceneproof.scene.islands import polygons_of_triangles
from sceneproof.scene.kinematics import KinematicTree
from sceneproof.scene.layout import Layout, Node, Part
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import PolygonMesh, Primitive, Shape, Surface, Unmeasurable

if TYPE_CHECKING:
    from sceneproof.scene.selection import Subject

FILLING = ("convexHull", "boundingCube", "boundingSphere")
"""The approximations that fill a mesh's hollows. The others follow its surface."""
_ENDLESS = 1000.0
"""Metres: how far the ground of a Plane, which has no end, is taken to reach."""
_HULLS: weakref.WeakKeyDictionary[Shape, PolygonMesh] = weakref.WeakKeyDictionary()


def collider_layout(scene: Scene) -> Layout:
    """The same prims, with a part for each collider. It is shown whenever it is enabled."""
    tree, drawn = KinematicTree(scene), scene.layout
    layout = Layout(prototypes=drawn.prototypes, dependent=drawn.dependent, drawn=drawn)

    def add(node: Node, candidates: Iterable[Part]) -> Node:
        start = len(layout.parts)
        for part in candidates:
            if (enabled := _enabled(part.prim, tree)) is not NEVER:
                collider = approximated(part, tree)
                shown = part.exists & part.shape.present & enabled
                layout.parts.append(replace(collider, shown=shown, layout=weakref.ref(layout)))
        return replace(node, start=start, stop=len(layout.parts))

    for path, node in drawn.nodes.items():
        own = layout.nodes[path] = add(node, () if node.instances else _own_parts(node, drawn))
        if node.instances:
            own.instances = [add(each, _instance_parts(each, drawn)) for each in node.instances]
        if len(layout.parts) > own.start:
            for above in filter(None, map(layout.nodes.get, lineage(path))):
                above.stop = len(layout.parts)
    return layout


def _own_parts(node: Node, layout: Layout) -> Iterator[Part]:
    if part := layout.part_of(node) or node.as_part():
        yield part
    elif node.type == "PointInstancer" and node.purpose in ("guide", "proxy"):
        prims = Usd.PrimRange(node.prim, Usd.TraverseInstanceProxies(Usd.PrimIsActive))
        if prim := next((x for x in prims if "PhysicsCollisionAPI" in x.GetAppliedSchemas()), None):
            shape = Unmeasurable(f"is a PointInstancer of {node.purpose} purpose")
            yield Part(node.path, prim, shape, node.pose, ALWAYS)


def _instance_parts(instance: Node, layout: Layout) -> list[Part]:
    parts = layout.parts[instance.start : instance.stop]
    exists = parts[0].exists if parts else ALWAYS
    return parts + [replace(x, exists=exists) for x in _guides_in(instance, layout.prototypes)]


def _guides_in(instance: Node, prototypes: dict[str, Layout]) -> Iterator[Part]:
    """The gprims that an instance of a PointInstancer places and does not draw."""
    prototype, placing = prototypes[instance.prim.GetPath().pathString], instance.placing
    assert placing is not None
    for node in prototype.nodes.values():
        parts = [x for each in node.instances or () for x in _guides_in(each, prototypes)]
        parts += () if prototype.part_of(node) else _own_parts(node, prototype)
        for part in parts:
            name = instance.path + part.instance[part.instance.find("[") :]
            within = part.placing.then(placing) if part.placing else placing
            yield replace(part, pose=part.pose.then(placing), instance=name, placing=within)


def _enabled(prim: Usd.Prim, tree: KinematicTree) -> Schedule:
    if (collider := tree.collider_of(prim)) is None:
        return NEVER
    switch = collider.GetAttribute("physics:collisionEnabled")
    if not switch.ValueMightBeTimeVarying():
        return ALWAYS if tree.collides(prim) else NEVER
    codes = switch.GetTimeSamples()
    times = np.array([tree.scene.clock.seconds(code) for code in codes])
    return Schedule.of(times, (switch.Get(code) is not False for code in codes))


def approximated(part: Part, tree: KinematicTree) -> Part:
    """A gprim as it collides. No engine subdivides a mesh."""
    shape, linear = part.shape.cage, part.pose.at(0.0)[:3, :3]
    if isinstance(shape, Primitive) and shape.implicit.kind == "plane":
        x, y, z = (_ENDLESS / np.maximum(lengths(linear), TINY)).tolist()
        ground = Implicit("cube", (x, y, z), axis=shape.implicit.axis)
        return replace(part, shape=Primitive(ground, -ground.half_size[ground.axis]))
    is_mesh = isinstance(shape, Surface) and part.prim.GetTypeName() == "Mesh"
    if not is_mesh or (kind := tree.approximation(part.prim)) not in FILLING:
        return replace(part, shape=shape)
    if not isinstance(shape, PolygonMesh):
        return replace(part, shape=Unmeasurable(f"deforms, though it collides as its {kind},"))
    if kind == "convexHull":
        return replace(part, shape=hull_of(shape))
    if kind == "boundingCube":
        return replace(part, shape=polygons_of_triangles(box_mesh(shape.box)))
    centre = shape.box.mean(axis=0)
    radius = float(lengths((shape.points - centre) @ linear).max())
    unscaled = Pose(embedded(np.asarray(np.linalg.pinv(linear), np.float64)) @ translations(centre))
    return replace(part, shape=Primitive(Implicit.sphere(radius)), pose=unscaled.then(part.pose))


def hull_of(mesh: PolygonMesh) -> PolygonMesh:
    """Its convex hull. That of a flat mesh is a thin plate."""
    from manifold3d import Manifold

    if (mesh := mesh.original) not in _HULLS:
        centre = mesh.box.mean(axis=0)
        points: Floats = mesh.points - centre
        normal, skin = np.linalg.eigh(np.cov(points.T))[1][:, 0], THIN_SHARE * np.ptp(points) / 10
        if np.ptp(points @ normal) < skin:
            points = np.vstack((points + normal * skin / 2, points - normal * skin / 2))
        hull = Manifold.hull_points(points).to_mesh64()
        corners = transform(np.array(hull.vert_properties)[:, :3], translations(centre))
        _HULLS[mesh] = polygons_of_triangles(TriMesh(corners, np.array(hull.tri_verts, np.int32)))
    return _HULLS[mesh]


def without_collider(drawn: Iterable[Subject], matched: Container[str], scene: Scene) -> list[str]:
    """Which drawn things have no collider in a scene of colliders. A link needs its own.

    A thing that was not matched itself may have its colliders beside it, as `visuals` often has.
    """
    assert scene.layout.drawn is not None
    tree, nodes = KinematicTree(scene), scene.layout.drawn.nodes
    bodies, with_spares = defaultdict[str, set[str | None]](set), set[str]()
    for part in scene.layout.parts:
        names = list(lineage(part.instancer or part.path))
        if not size_of(nodes[names[0]]):
            with_spares.add(next((name for name in names if size_of(nodes[name])), ""))
        body = tree.body_at(names[0])
        if part.instance:
            names += [part.instance, part.instance.partition("]")[0] + "]"]
            names += [f"{part.instance}/{name}" for name in part.path.split("/")]
        for name in names:
            bodies[name].add(body)

    def has_collider(thing: Subject) -> bool:
        if thing.path not in matched and thing.path.rpartition("/")[0] in with_spares:
            return "[" not in thing.path or thing.path in bodies
        own = {tree.body_at(x.instancer or x.path) for x in thing.parts + thing.unmeasured}
        return not bodies[thing.path].isdisjoint({thing.path} & own or own)

    return [each.path for each in drawn if not has_collider(each)]
