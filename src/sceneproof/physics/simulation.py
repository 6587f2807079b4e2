"""Simulates the authored physics, and gives a scene that moves that way. No layer is edited."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
from pxr import Usd, UsdPhysics

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform, union
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.geometry.motion.steps import Fixed, Lerp, Slerp, translations
from sceneproof.physics.components import (
    AnalyticShape,
    ConnectedComponent,
    MeshComponent,
    analytic_box,
    components_of,
    endless_plane,
    triangles_of,
)
from sceneproof.physics.properties import PhysicalProperties
from sceneproof.physics.trajectory import Trajectory, run
from sceneproof.physics.world import Collider, Inertia, PhysicsWorld, RigidBody
from sceneproof.scene.kinematics import InvalidPhysics, KinematicTree, Untranslatable
from sceneproof.scene.layout import Layout, Node, Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.reading.primitives import DIMENSIONS
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Form, Primitive, Unmeasurable

_STEP = 0.001
_ACCURACY = 1e-4
"""Metres: how closely the colliders follow the meshes."""
_SUNK = 2e-3
"""Metres: an overlap at the start that is worth a note."""
_UNSUPPORTED_SCHEMAS = (
    "Deformable", "Particle", "Vehicle", "PhysxForce", "SurfaceVelocity", "Mimic", "Tendon",
    "Character", "MjcActuator", "Attachment",
)  # fmt: skip
"""Parts of the names of engines' own schemas, which move things in ways that are not simulated."""
_VENDORS = ("physx", "mjc:", "newton:")
_DEFAULT_RADIUS = 0.1
_RIGID = 1e-3
"""How far from a rotation a collider's animation may be."""


@dataclass(frozen=True)
class Simulation:
    scene: Scene
    notes: list[str]


def simulate(scene: Scene, seconds: float) -> Simulation:
    """Raises `MissingEngine` without the physics extra, and `Untranslatable`."""
    world = _WorldReader(scene).read()
    trajectory = run(world, seconds, _STEP, _ACCURACY, settling=False)
    if trajectory.spurious:
        raise Untranslatable(world.too_intricate(trajectory.spurious[0].collider))
    motions = {
        path: None if body.animation else _body_motion(body, world.bodies.index(body), trajectory)
        for path, body in world.bodies_by_path.items()
    }
    clock = replace(scene.clock, end=scene.clock.start + seconds * scene.clock.rate)
    moved = scene.with_motion(clock, _replayed(scene.layout, motions))
    free = wording.listing([path for path, body_motion in motions.items() if body_motion])
    interval = wording.number(trajectory.times[1] * 1000, 2)
    claim = (
        f"This row is about a simulation, not the delivered animation: {wording.seconds(seconds)}"
        f" of {free} by {trajectory.engine.name}. It holds of samples "
        f"{interval} ms apart, and of even motion between them."
    )
    notes, names = [claim], [collider.name for collider in world.colliders]
    deep = [pair for pair, depth in trajectory.sunk.items() if depth > _SUNK]
    if sunk := [f"{names[first]} in {names[second]}" for first, second in deep]:
        notes.append(f"Colliders that start sunk are eased apart: {wording.listing(sunk)}.")
    return Simulation(moved, [*notes, *world.assumed.sentences()])


def _body_motion(body: RigidBody, number: int, trajectory: Trajectory) -> Pose:
    """From where the body starts to where it is."""
    orientations = trajectory.orientations[:, number]
    positions = translations(trajectory.positions[:, number])
    return Pose.of((
        Fixed(translations(-body.inertia.centre[None])[0]),
        Slerp.through(trajectory.times, orientations, orientations),
        Lerp.through(trajectory.times, positions, positions),
    ))  # fmt: skip


def _replayed(layout: Layout, motions: dict[str, Pose | None]) -> Layout:
    """A copy in which whatever belongs to a free body goes with it."""
    owners: dict[str, str | None] = {}
    for path in layout.nodes:
        owners[path] = path if path in motions else owners.get(path.rpartition("/")[0])

    def carried(pose: Pose, path: str) -> Pose:
        owner = owners.get(path)
        if owner is None or (body_motion := motions[owner]) is None:
            return pose
        body = layout.nodes[owner].pose
        if pose.chain is body.chain:
            return Pose(pose.at(0.0)).then(body_motion)
        if body.moves:
            raise Untranslatable(
                f"{path} is animated within {owner}, which is both animated and a free rigid "
                "body; make that kinematic, or remove its animation"
            )
        return pose.then(body_motion)

    def node_of(node: Node, path: str) -> Node:
        if owners[path] is None:
            return node
        return replace(
            node,
            pose=carried(node.pose, path),
            placing=node.placing and carried(node.placing, path),
            instances=node.instances and [node_of(each, path) for each in node.instances],
        )

    parts = []
    for part in layout.parts:
        path = part.instancer or part.path
        placing = part.placing and carried(part.placing, path)
        pose = carried(part.pose, path)
        parts.append(part if pose is part.pose else replace(part, pose=pose, placing=placing))
    nodes = {path: node_of(node, path) for path, node in layout.nodes.items()}
    return Layout(nodes, parts, layout.prototypes)


class _WorldReader:
    """Reads UsdPhysics. Raises `Untranslatable` where a simulation would not be of this scene."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._nodes = scene, scene.layout.nodes
        self._tree, self._properties = KinematicTree(scene), PhysicalProperties(scene)
        self.world = PhysicsWorld(self._properties.gravity(), self._properties.assumed)

    def read(self) -> PhysicsWorld:
        self._refuse_unsupported()
        members: dict[str | None, list[Part]] = {path: [] for path in (None, *self._tree.bodies)}
        for part in self._colliding():
            members[self._tree.body_at(part.instancer or part.path)].append(part)
        for part in members.pop(None):
            moving = self._animated(part.name, part.pose, [part]) if part.pose.moves else None
            self._add(moving, [part])
        for path, node in self._tree.bodies.items():
            self._add_body(node, members[path])
        if all(body.animation is not None for body in self.world.bodies):
            raise InvalidPhysics(
                "the scene has no rigid body that is free to move; apply PhysicsRigidBodyAPI and "
                "PhysicsCollisionAPI, or ask `stable`, which needs no schema"
            )
        self._filter(self._add_joints())
        return self.world

    def _add_joints(self) -> list[tuple[str, str]]:
        """Add those that hold a free body. Gives the pairs of prims that must not collide."""
        apart = []
        for node in self._tree.joints:
            first, second = (self.world.bodies_by_path.get(x.path) for x in self._tree.frames(node))
            if first is second or not any(body and not body.animation for body in (first, second)):
                continue
            self.world.joints.append(joint := self._tree.read_joint(node))
            for assumption in joint.assumptions:
                self.world.assumed.add(assumption, joint.name)
            if all(joint.bodies) and not self._tree.value(node.prim, "collisionEnabled"):
                apart.append(joint.bodies)
        return apart

    def _refuse_unsupported(self) -> None:
        for prototype in self._scene.layout.prototypes.values():
            for path, node in prototype.nodes.items():
                if self._tree.is_body(node.prim):
                    raise Untranslatable(
                        f"{path} is a rigid body in a PointInstancer, which UsdPhysics does not "
                        "define; place it by instanceable references"
                    )
        for path, node in self._nodes.items():
            names = [node.type, *node.prim.GetPrimTypeInfo().GetAppliedAPISchemas()]
            found = [name for name in names if any(word in name for word in _UNSUPPORTED_SCHEMAS)]
            for name in node.names:
                if name.endswith((":disableGravity", ":startsAsleep", ":lockedPosAxis", "RotAxis")):
                    found += [name] if node.prim.GetAttribute(name).Get() else []
                elif name.startswith(_VENDORS):
                    self.world.assumed.add("one engine's own settings change nothing", path)
                elif name.startswith("physics:") and ":target" not in name:
                    attribute = node.prim.GetAttribute(name)
                    varies = attribute and attribute.ValueMightBeTimeVarying()
                    found += [f"an animated {name}"] if varies and "elocity" not in name else []
            if found:
                raise Untranslatable(
                    f"{path} has {found[0]}, which is not simulated here; "
                    "ask for `evidence` from the engine that the scene was made for"
                )

    def _colliding(self) -> Iterator[Part]:
        """Colliders count whether they are drawn or not."""
        parts = self._scene.layout.parts
        drawn = {part.path for part in parts}
        undrawn = [
            part
            for path, node in self._nodes.items()
            if path not in drawn and (node.type == "Mesh" or node.type in DIMENSIONS)
            if (part := node.as_part())
        ]
        for part in (*parts, *undrawn):
            if not (self._tree.collides(part.prim) and part.exists.at(0.0)):
                continue
            if not isinstance(part.shape, Form):
                why = part.shape.reason if isinstance(part.shape, Unmeasurable) else None
                why = why or ("deforms" if part.shape.deforms else "is empty")
                raise Untranslatable(f"the collider {part.name} {why}; give it a rigid mesh")
            yield part

    def _add_body(self, node: Node, parts: list[Part]) -> None:
        if self._properties.value(node.prim, "kinematicEnabled"):
            body = self._animated(node.path, node.pose, parts)
        else:
            body = self._dynamic(node, parts)
        for part in parts:
            if part.pose.chain is not node.pose.chain:
                raise Untranslatable(
                    f"the collider {part.name} is animated within the rigid body {node.path}; "
                    "make it a kinematic body of its own"
                )
        self.world.bodies_by_path[node.path] = body
        self._add(body, parts)

    def _animated(self, name: str, pose: Pose, parts: list[Part]) -> RigidBody:
        start = pose.at(0.0)
        animation = Pose(np.asarray(np.linalg.pinv(start))).then(pose)
        keys = np.concatenate(([0.0], pose.chain.keys))
        linear = animation.matrices(np.concatenate((keys, (keys[1:] + keys[:-1]) / 2)))[:, :3, :3]
        if np.abs(linear @ linear.transpose(0, 2, 1) - np.eye(3)).max() > _RIGID:
            raise Untranslatable(
                f"{name} collides, and its animation scales it; animate only translate, rotate "
                "and orient ops"
            )
        box = self._box(parts, start)
        return RigidBody(name, Inertia.of_ball(1, box.mean(0), 1), box, animation)

    def _box(self, parts: list[Part], matrix: Floats) -> Floats:
        return union(boxes_of(parts, 0.0)) if parts else matrix[[3, 3], :3]

    def _dynamic(self, node: Node, parts: list[Part]) -> RigidBody:
        properties, matrix = self._properties, node.pose.at(0.0)
        mass_properties = properties.inertia(node.prim, parts, node.path) if parts else None
        if mass_properties is None:
            what = "with no collider, what is not authored is that of a 1 kg ball of radius 100 mm"
            self.world.assumed.add(what, node.path)
            ball = Inertia.of_ball(1.0, matrix[3, :3], _DEFAULT_RADIUS)
            mass_properties = properties.overridden(ball, node.prim, matrix)
        if node.pose.moves:
            self.world.assumed.add("the simulation replaces the authored animation", node.path)
        body = RigidBody(node.path, mass_properties, self._box(parts, matrix))
        parent = self._nodes.get(node.path.rpartition("/")[0])
        axes = nearest_rotations(parent.pose.at(0.0)[:3, :3]) if parent else np.eye(3)
        velocity = properties.vector(node.prim, "velocity")
        angular_velocity = properties.vector(node.prim, "angularVelocity")
        if velocity is not None:
            body.velocity = velocity @ axes * properties.metres
        if angular_velocity is not None:
            body.angular_velocity = np.radians(angular_velocity) @ axes * np.linalg.det(axes)
        if velocity is None and angular_velocity is None:
            self.world.assumed.add("a start from rest", node.path)
        elif not np.allclose(axes, nearest_rotations(matrix[:3, :3])) or axes.trace() < 2.999:
            self.world.assumed.add("velocities are along the parent prim's axes", node.path)
        return body

    def _add(self, body: RigidBody | None, parts: list[Part]) -> None:
        """Add a body with its colliders. With no body they are fixed."""
        if body is not None:
            self.world.bodies.append(body)
        for part in parts:
            material = self._properties.material(part.prim)
            collider = Collider(part.name, body, self._components(part, body), material)
            self.world.colliders.append(collider)

    def _components(self, part: Part, body: RigidBody | None) -> list[ConnectedComponent]:
        form, matrix = part.shape, part.pose.at(0.0)
        assert isinstance(form, Form)
        if isinstance(form, Primitive):
            is_ground = form.implicit.kind == "plane" and body is None
            plane = endless_plane(form, matrix) if is_ground else None
            return [plane] if plane else components_of(form, matrix)
        kind = self._properties.value(part.prim, "approximation") or "none"
        mesh, points = triangles_of(form)
        if kind == "boundingCube" and (cube := analytic_box(form.box, matrix)):
            return [cube]
        if kind == "boundingSphere":
            centre = transform(form.box, matrix).mean(axis=0)
            radius = float(np.linalg.norm(transform(points, matrix) - centre, axis=1).max())
            return [AnalyticShape("sphere", (radius, 0), centre, np.eye(3))]
        if kind == "convexHull" and not mesh.is_box:
            whole = MeshComponent(TriMesh(points, mesh.triangles), matrix, closed=False)
            whole.hulls = [replace(whole.hulls[0], exact=True)]
            return [whole]
        if kind not in ("none", "convexHull"):
            self.world.assumed.add(f"the mesh itself stands for its {kind}", part.name)
        return components_of(form, matrix)

    def _filter(self, apart: list[tuple[str, str]]) -> None:
        colliders = self.world.colliders
        paths = [each.name.partition("[")[0] for each in colliders]

        def colliders_at(path: str) -> list[int]:
            if body := self.world.bodies_by_path.get(path):
                return [n for n, each in enumerate(colliders) if each.body is body]
            return [n for n, each in enumerate(paths) if f"{each}/".startswith(f"{path}/")]

        for path, node in self._nodes.items():
            if "physics:filteredPairs" in node.names:
                targets = node.prim.GetRelationship("physics:filteredPairs").GetTargets()
                apart += [(path, str(target)) for target in targets]
        pairs = [pair for ends in apart for pair in product(*map(colliders_at, ends))]
        pairs += self._filtered_by_groups(paths)
        self.world.filtered = {(min(pair), max(pair)) for pair in pairs}

    def _filtered_by_groups(self, paths: list[str]) -> Iterator[tuple[int, int]]:
        groups = [n.prim for n in self._nodes.values() if n.type == "PhysicsCollisionGroup"]
        if not groups:
            return
        table = UsdPhysics.CollisionGroup.ComputeCollisionGroupTable(self._scene.stage)
        queries = {
            prim.GetPath(): Usd.CollectionAPI(prim, "colliders").ComputeMembershipQuery()
            for prim in groups
        }
        member_of = [[g for g, q in queries.items() if q.IsPathIncluded(p)] for p in paths]
        inverted = [p.GetPath() for p in groups if self._tree.value(p, "invertFilteredGroups")]
        for (first, one), (second, other) in combinations(enumerate(member_of), 2):
            shut_out = not (one and other) and any(group in inverted for group in (*one, *other))
            if shut_out or not all(table.IsCollisionEnabled(*p) for p in product(one, other)):
                yield first, second
