"""Reads a stage's physics as a world. Raises `Untranslatable` if that would be another scene."""

from dataclasses import replace

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import union
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.physics import mujoco_schema
from sceneproof.physics.components import (
    ConnectedComponent,
    MeshComponent,
    analytic_box,
    bounding_sphere,
    components_of,
    endless_plane,
    triangles_of,
)
from sceneproof.physics.joint_dynamics import read_dynamics, read_softness
from sceneproof.physics.masses import AS_MUJOCO, BodyMasses, form_of_collider
from sceneproof.physics.settings import not_simulated
from sceneproof.physics.world import Collider, Inertia, JointDynamics, PhysicsWorld, RigidBody
from sceneproof.scene.joints import Joint
from sceneproof.scene.kinematics import InvalidPhysics, Untranslatable
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.mechanism import Mechanism
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Primitive

_RIGID = 1e-3
"""How far from a rotation a collider's animation may be."""
_MOST_DAMPING = 500.0
"""Per second. More would stop a body within two steps, so that the step decides its motion."""
_MARGINS = ("newton:contactMargin", "mjc:margin", "physxCollision:restOffset")


class _SimulatedMechanism(Mechanism):
    is_mujocos = False

    def keeps_apart(self, joint: Joint) -> bool:
        """MuJoCo lets a link collide with its parent if that is fixed to the world."""
        on_world = not all(self.welded[body] for body in joint.bodies)
        is_unsaid = self.value(joint.prim, "collisionEnabled") is None
        if self.is_mujocos and is_unsaid and (on_world or self.closes_loop(joint)):
            return False
        return super().keeps_apart(joint)


class WorldReader:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._nodes = scene, scene.layout.nodes
        self._tree, self._properties = _SimulatedMechanism(scene), BodyMasses(scene, AS_MUJOCO)
        self.world = PhysicsWorld(self._properties.gravity(), self._properties.assumed)
        self.parts: list[Part] = []
        """That of each collider."""

    def read(self) -> PhysicsWorld:
        world, members = self.world, self._properties.members
        self._refuse_instances()
        for part in members[None]:
            moving = self._animated(part.name, part.pose, [part]) if part.pose.moves else None
            self._add(moving, [part])
        for path, node in self._tree.bodies.items():
            self._add_body(node, members[path])
        if all(body.animation is not None for body in world.bodies):
            raise InvalidPhysics(
                "the scene has no rigid body that is free to move; apply PhysicsRigidBodyAPI and "
                "PhysicsCollisionAPI, or ask `stable`, which needs no schema"
            )
        self._add_joints()
        self._read_mujoco()
        self._require_masses()
        self._properties.require_honoured()
        world.filtered = self._filtered()
        return world

    def _filtered(self) -> set[tuple[int, int]]:
        return self._tree.filtered_pairs([x.instancer or x.path for x in self.parts])

    def settle_overlaps(self, pairs: list[tuple[int, int]]) -> None:
        """Links that start within each other may have lost a filter on their way from MJCF."""
        world, self._tree.is_mujocos = self.world, False
        allowed = self._filtered()
        for pair in pairs:
            first, second = sides = [world.colliders[number] for number in pair]
            if pair in allowed:
                bodies = {first.body, second.body}
                world.filtered |= {
                    x for x in allowed if {world.colliders[n].body for n in x} == bodies
                }
            elif any(side.body and side.body.name in world.links for side in sides):
                raise Untranslatable(
                    f"{first.name} starts within {second.name}, and the stage does not say whether "
                    "they collide, since MuJoCo's contype and conaffinity are not converted; give "
                    "them physics:filteredPairs, or move them apart"
                )

    def _add_joints(self) -> None:
        """Those that hold a free body."""
        world, tree, settings = self.world, self._tree, self._properties
        held = []
        for node in tree.joints:
            joint = tree.joint_at[node.path]
            is_free = any(body and not tree.is_kinematic(body) for body in joint.bodies)
            if joint.frames is None or (is_free and joint.bodies[0] != joint.bodies[1]):
                held.append(joint)
            else:
                settings.pass_over(node)
        articulated = {body for bodies in tree.articulations.values() for body in bodies}
        for joint in sorted(held, key=lambda x: not any(each.is_invalid for each in x.faults)):
            # An engine pushes such a joint into its limits, and so does this one.
            joint.faults = [each for each in joint.faults if each.code != "outside-limits"]
            joint.require_sound()
            dynamics = read_dynamics(joint, settings, not articulated.isdisjoint(joint.bodies))
            joint.require_sound()  # Reading its spring may have found more.
            world.joints[joint] = dynamics
            for assumption in joint.assumptions:
                world.assumed.add(assumption, joint.name)
        world.links = {path: link for path, link in tree.links.items() if link.joints}
        world.loops = [joint for joint in tree.loops if joint in world.joints]
        moving = {joint.name for link in world.links.values() for joint in link.joints}
        for joint in held:
            if joint.mimic and not {joint.name, joint.mimic.leader} <= moving:
                raise not_simulated(joint.name, f"a mimic of {joint.mimic.leader} outside a tree")
        for joint in world.loops:
            if joint.limited or joint.kind == "slide" or world.joints[joint] != JointDynamics():
                raise Untranslatable(
                    f"{joint.name} closes a loop of joints, where it can have no slide, limit, "
                    "drive or friction; leave one revolute, spherical or fixed joint of it plain"
                )

    def _read_mujoco(self) -> None:
        world, settings = self.world, self._properties
        if node := mujoco_schema.scene_for_mujoco(settings):
            world.is_mujocos = self._tree.is_mujocos = not self._is_beyond_mujoco()
            mujoco_schema.read_options(node, settings, world)
        for part, collider in zip(self.parts, world.colliders, strict=True):
            if not part.instancer:
                mujoco_schema.read_contact(part, collider, settings, world.is_mujocos)
        mujoco_schema.read_transmissions(settings, world)
        for joint, dynamics in world.joints.items() if world.is_mujocos else ():
            dynamics.fields |= read_softness(joint, settings)
        if not world.is_mujocos and any(joint.is_mujocos for joint in world.joints):
            world.assumed.add("contacts and limits are hard, and not soft as MuJoCo's own are")

    def _require_masses(self) -> None:
        """MuJoCo cannot move what weighs nothing, so an MJCF must have had more than is here."""
        welded, bodies = self._tree.welded, self.world.bodies_by_path
        weighty = {welded[path] for path, body in bodies.items() if body.inertia.mass}
        for path in bodies if self.world.is_mujocos else ():
            if welded[path] == path and path not in weighty:
                raise Untranslatable(
                    f"{path} can move but weighs nothing, which MuJoCo refuses; give it a mass, "
                    "and see whether a shape was lost in conversion, as ellipsoids are"
                )

    def _is_beyond_mujoco(self) -> bool:
        """Whether it needs what this package adds to MuJoCo, whose constraints are then hard."""
        world, materials = self.world, [each.material for each in self.world.colliders]
        return (
            any(each.restitution or each.static != each.dynamic for each in materials)
            or any(any(x.damping) or (x.animation and x.animation.moves) for x in world.bodies)
            or any(
                x.drive or x.friction_varies or x.top_speed < np.inf for x in world.joints.values()
            )
        )

    def _refuse_instances(self) -> None:
        for prototype in self._scene.layout.prototypes.values():
            for path, node in prototype.nodes.items():
                if self._tree.is_body(node.prim):
                    raise Untranslatable(
                        f"{path} is a rigid body in a PointInstancer, which UsdPhysics does not "
                        "define; place it by instanceable references"
                    )

    def _add_body(self, node: Node, parts: list[Part]) -> None:
        if self._tree.is_kinematic(node.path):
            self._properties.pass_over(node)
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
        for part in parts:
            form_of_collider(part)
        return union(boxes_of(parts, 0.0)) if parts else matrix[[3, 3], :3]

    def _dynamic(self, node: Node, parts: list[Part]) -> RigidBody:
        properties, matrix = self._properties, node.pose.at(0.0)
        if node.pose.moves:
            self.world.assumed.add("the simulation replaces the authored animation", node.path)
        body = RigidBody(node.path, properties.of_body(node), self._box(parts, matrix))
        names = [f"physxRigidBody:{each}Damping" for each in ("linear", "angular")]
        linear, angular = (properties.setting(node.prim, name) or 0.0 for name in names)
        if max(linear, angular) > _MOST_DAMPING:
            raise not_simulated(node.path, f"{max(linear, angular):g} as {names[angular > linear]}")
        body.damping = linear, angular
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
            holder = self._tree.collider_of(part.prim)
            margins = [self._properties.setting(holder, name, signed=True) for name in _MARGINS]
            collider.margin = next(filter(None, margins), 0.0) * self._properties.metres
            self.parts.append(part)
            self.world.colliders.append(collider)

    def _components(self, part: Part, body: RigidBody | None) -> list[ConnectedComponent]:
        form, matrix = form_of_collider(part), part.pose.at(0.0)
        if isinstance(form, Primitive):
            is_ground = form.implicit.kind == "plane" and body is None
            plane = endless_plane(form, matrix) if is_ground else None
            return [plane] if plane else components_of(form, matrix)
        kind = self._tree.approximation(part.prim)
        mesh, points = triangles_of(form)
        if kind == "boundingCube" and (cube := analytic_box(form.box, matrix)):
            return [cube]
        if kind == "boundingSphere":
            return [bounding_sphere(form, matrix)]
        if kind == "convexHull" and not mesh.is_box:
            whole = MeshComponent(TriMesh(points, mesh.triangles), matrix, closed=False)
            whole.hulls = [replace(whole.hulls[0], exact=True)]
            return [whole]
        if kind not in ("none", "convexHull"):
            self.world.assumed.add(f"the mesh itself stands for its {kind}", part.name)
        return components_of(form, matrix)
