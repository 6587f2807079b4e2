"""A stage's UsdPhysics bodies and colliders, as a world."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, product

import numpy as np
from pxr import Usd, UsdPhysics

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform, union
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.physics import inertia
from sceneproof.physics.joints import read_joints
from sceneproof.physics.lumps import (
    Analytic,
    Faceted,
    Lump,
    box_lump,
    endless_plane,
    lumps_of,
    triangles_of,
)
from sceneproof.physics.properties import Properties
from sceneproof.physics.world import Collider, PhysicsWorld, RigidBody, Untranslatable
from sceneproof.scene.expressions import lineage
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.meshes import MeshReader
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.primitives import DIMENSIONS, read_primitive
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Form, Primitive, Unmeasurable

_FOREIGN = (
    "Deformable", "Particle", "Vehicle", "PhysxForce", "SurfaceVelocity", "Mimic", "Tendon",
    "Character", "MjcActuator", "Attachment",
)  # fmt: skip
"""Parts of the names of engines' own schemas, which move things in ways that are not simulated."""
_VENDORS = ("physx", "mjc:", "newton:")
_UNWEIGHED_RADIUS = 0.1


class Authored:
    """`world`, and `bodies` by the path of their prim."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._properties = scene, Properties(scene)
        self._nodes, self._meshes = scene.layout.nodes, MeshReader(scene.clock)
        self.world = PhysicsWorld(self._properties.gravity(), self._properties.assumed)
        self.bodies: dict[str, RigidBody] = {}
        self._refuse_foreign()
        tops = [path for path, node in self._nodes.items() if self._is_body(node.prim)]
        members: dict[str | None, list[Part]] = {path: [] for path in (None, *tops)}
        for part in self._colliding():
            above = lineage(part.instance.partition("[")[0] or part.path)
            members[max((p for p in above if p in members), key=len, default=None)].append(part)
        for part in members.pop(None):
            moving = self._animated(part.name, part.pose, [part]) if part.pose.moves else None
            self._add_colliders([part], moving)
        for path in tops:
            self._add_body(self._nodes[path], members[path])
        if all(body.animation is not None for body in self.world.bodies):
            raise Untranslatable(
                "the scene has no rigid body that is free to move; apply PhysicsRigidBodyAPI and "
                "PhysicsCollisionAPI, or ask `stable`, which needs no schema"
            )
        self.world.joints, apart = read_joints(self._properties, self.bodies)
        self._filter(apart)

    def _is(self, prim: Usd.Prim, schema: str, switch: str) -> bool:
        applied = schema in prim.GetAppliedSchemas()
        return applied and self._properties.value(prim, switch) is not False

    def _is_body(self, prim: Usd.Prim) -> bool:
        return self._is(prim, "PhysicsRigidBodyAPI", "rigidBodyEnabled")

    def _refuse_foreign(self) -> None:
        for prototype in self._scene.layout.prototypes.values():
            for path, node in prototype.nodes.items():
                if self._is_body(node.prim):
                    raise Untranslatable(
                        f"{path} is a rigid body in a PointInstancer, which UsdPhysics does not "
                        "define; place it by instanceable references"
                    )
        for path, node in self._nodes.items():
            names = [node.type, *node.prim.GetPrimTypeInfo().GetAppliedAPISchemas()]
            found = [name for name in names if any(word in name for word in _FOREIGN)]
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

    def _collides(self, prim: Usd.Prim) -> bool:
        """Engines commonly let a collider on a group stand for the gprims beneath it."""
        while prim and "PhysicsCollisionAPI" not in prim.GetAppliedSchemas():
            if self._is_body(prim):
                return False
            prim = prim.GetParent()
        return bool(prim) and self._is(prim, "PhysicsCollisionAPI", "collisionEnabled")

    def _colliding(self) -> Iterator[Part]:
        """Colliders count whether they are drawn or not."""
        parts = self._scene.layout.parts
        drawn = {part.path for part in parts}
        undrawn = [
            self._undrawn(node)
            for path, node in self._nodes.items()
            if path not in drawn and (node.type == "Mesh" or node.type in DIMENSIONS)
            if self._collides(node.prim)
        ]
        for part in (*parts, *undrawn):
            if not (self._collides(part.prim) and part.exists.at(0.0)):
                continue
            if not isinstance(part.shape, Form):
                why = part.shape.reason if isinstance(part.shape, Unmeasurable) else None
                why = why or ("deforms" if part.shape.deforms else "is empty")
                raise Untranslatable(f"the collider {part.name} {why}; give it a rigid mesh")
            yield part

    def _undrawn(self, node: Node) -> Part:
        if node.type == "Mesh":
            return Part(node.path, node.prim, self._meshes.read(node.prim), node.pose, node.shown)
        shape, sizing = read_primitive(node.prim, node.type, self._scene.clock)
        pose = sizing.then(node.pose) if sizing else node.pose
        return Part(node.path, node.prim, shape, pose, node.shown)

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
        self.bodies[node.path] = body
        self._add_colliders(parts, body)

    def _animated(self, name: str, pose: Pose, parts: list[Part]) -> RigidBody:
        start = pose.at(0.0)
        animation = Pose(np.asarray(np.linalg.pinv(start))).then(pose)
        keys = np.concatenate(([0.0], pose.chain.keys))
        linear = animation.matrices(np.concatenate((keys, (keys[1:] + keys[:-1]) / 2)))[:, :3, :3]
        if np.abs(linear @ linear.transpose(0, 2, 1) - np.eye(3)).max() > 1e-3:
            raise Untranslatable(
                f"{name} collides, and its animation scales it; animate only translate, rotate "
                "and orient ops"
            )
        box = self._box(parts, start)
        self.world.bodies.append(RigidBody(name, inertia.ball(1, box.mean(0), 1), box, animation))
        return self.world.bodies[-1]

    def _box(self, parts: list[Part], matrix: Floats) -> Floats:
        return union(boxes_of(parts, 0.0)) if parts else matrix[[3, 3], :3]

    def _dynamic(self, node: Node, parts: list[Part]) -> RigidBody:
        properties, matrix = self._properties, node.pose.at(0.0)
        weight = properties.inertia(node.prim, parts, node.path) if parts else None
        if weight is None:
            what = "with no collider, what is not authored is that of a 1 kg ball of radius 100 mm"
            self.world.assumed.add(what, node.path)
            ball = inertia.ball(1.0, matrix[3, :3], _UNWEIGHED_RADIUS)
            weight = properties.overridden(ball, node.prim, matrix)
        if node.pose.moves:
            self.world.assumed.add("the simulation replaces the authored animation", node.path)
        body = RigidBody(node.path, weight, self._box(parts, matrix))
        parent = self._nodes.get(node.path.rpartition("/")[0])
        axes = nearest_rotations(parent.pose.at(0.0)[:3, :3]) if parent else np.eye(3)
        velocity, spin = (properties.vector(node.prim, n) for n in ("velocity", "angularVelocity"))
        if velocity is not None:
            body.velocity = velocity @ axes * properties.metres
        if spin is not None:
            body.spin = np.radians(spin) @ axes * np.linalg.det(axes)
        if velocity is None and spin is None:
            self.world.assumed.add("a start from rest", node.path)
        elif not np.allclose(axes, nearest_rotations(matrix[:3, :3])) or axes.trace() < 2.999:
            self.world.assumed.add("velocities are along the parent prim's axes", node.path)
        self.world.bodies.append(body)
        return body

    def _add_colliders(self, parts: list[Part], body: RigidBody | None) -> None:
        for part in parts:
            finish = self._properties.finish(part.prim)
            self.world.colliders.append(Collider(part.name, body, self._lumps(part, body), finish))

    def _lumps(self, part: Part, body: RigidBody | None) -> list[Lump]:
        form, matrix = part.shape, part.pose.at(0.0)
        assert isinstance(form, Form)
        if isinstance(form, Primitive):
            is_ground = form.implicit.kind == "plane" and body is None
            plane = endless_plane(form, matrix) if is_ground else None
            return [plane] if plane else lumps_of(form, matrix)
        kind = self._properties.value(part.prim, "approximation") or "none"
        mesh, points = triangles_of(form)
        if kind == "boundingCube" and (cube := box_lump(form.box, matrix)):
            return [cube]
        if kind == "boundingSphere":
            centre = transform(form.box, matrix).mean(axis=0)
            radius = float(np.linalg.norm(transform(points, matrix) - centre, axis=1).max())
            return [Analytic("sphere", (radius, 0), centre, np.eye(3))]
        if kind == "convexHull" and not mesh.is_box:
            whole = Faceted(points, mesh.triangles, matrix, closed=False)
            whole.hulls = [replace(whole.hulls[0], exact=True)]
            return [whole]
        if kind not in ("none", "convexHull"):
            self.world.assumed.add(f"the mesh itself stands for its {kind}", part.name)
        return lumps_of(form, matrix)

    def _filter(self, apart: list[tuple[str, str]]) -> None:
        colliders = self.world.colliders
        paths = [each.name.partition("[")[0] for each in colliders]

        def of(path: str) -> list[int]:
            if path in self.bodies:
                return [n for n, each in enumerate(colliders) if each.body is self.bodies[path]]
            return [n for n, each in enumerate(paths) if f"{each}/".startswith(f"{path}/")]

        for path, node in self._nodes.items():
            if "physics:filteredPairs" in node.names:
                targets = node.prim.GetRelationship("physics:filteredPairs").GetTargets()
                apart += [(path, str(target)) for target in targets]
        pairs = [pair for first, second in apart for pair in product(of(first), of(second))]
        pairs += self._grouped_apart(paths)
        self.world.filtered = {(min(pair), max(pair)) for pair in pairs}

    def _grouped_apart(self, paths: list[str]) -> Iterator[tuple[int, int]]:
        groups = [n.prim for n in self._nodes.values() if n.type == "PhysicsCollisionGroup"]
        if not groups:
            return
        table = UsdPhysics.CollisionGroup.ComputeCollisionGroupTable(self._scene.stage)
        queries = {
            prim.GetPath(): Usd.CollectionAPI(prim, "colliders").ComputeMembershipQuery()
            for prim in groups
        }
        member_of = [[g for g, q in queries.items() if q.IsPathIncluded(p)] for p in paths]
        inverted = [
            p.GetPath() for p in groups if self._properties.value(p, "invertFilteredGroups")
        ]
        for (first, one), (second, other) in combinations(enumerate(member_of), 2):
            shut_out = not (one and other) and any(group in inverted for group in (*one, *other))
            if shut_out or not all(table.IsCollisionEnabled(*p) for p in product(one, other)):
                yield first, second
