"""The mass and inertia that an engine gives each rigid body, from its colliders."""

from functools import cached_property
from typing import TypeVar

import numpy as np

from sceneproof.geometry.boxes import corners, transform
from sceneproof.physics.components import bounding_sphere, triangles_of
from sceneproof.physics.inertia import hull_inertia, legacy_inertia
from sceneproof.physics.settings import EngineSettings, not_simulated
from sceneproof.physics.world import Inertia
from sceneproof.scene.kinematics import InvalidPhysics, Untranslatable, schemas_of
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Form, Primitive, Unmeasurable

MASS_RULES = AS_MUJOCO, AS_SCHEMA, AS_MESH = (
    "as MuJoCo reads it",
    "to an engine that ignores MuJoCo's attributes",
    "to an engine that weighs a mesh and not its approximation",
)
"""The ways in which engines weigh a body. The first is simulated."""
T = TypeVar("T")
_DEFAULT_RADIUS = 0.1
_SHAPE_SETTINGS = ("mjc:inertia", "newton:massModel", "mjc:shellinertia")


class BodyMasses(EngineSettings):
    def __init__(self, scene: Scene, rules: str) -> None:
        super().__init__(scene)
        self._rules, self._is_given = rules, False
        self._scenes = [x.prim for x in scene.layout.nodes.values() if x.type == "PhysicsScene"]

    @cached_property
    def members(self) -> dict[str | None, list[Part]]:
        """The colliders of each rigid body. The fixed ones are under None."""
        found: dict[str | None, list[Part]] = {path: [] for path in (None, *self.bodies)}
        for part in self.colliders():
            found[self.body_at(part.instancer or part.path)].append(part)
        return found

    def of_body(self, node: Node) -> Inertia:
        """Its mass is 0 if it is only a frame within a mechanism."""
        found = self._unscaled(node)
        return found.with_mass(found.mass * self._scale) if found.mass else found

    def mass_of(self, node: Node) -> float:
        """Raises `Untranslatable` where it is animated, which no engine follows."""
        for each in (node.prim, *(part.prim for part in self.members[node.path])):
            for name in ("physics:mass", "physics:density"):
                if (attribute := each.GetAttribute(name)) and attribute.GetNumTimeSamples():
                    raise Untranslatable(f"{each.GetPath()} has keys on {name}; give it one value")
        if mass := self.amount(node.prim, "mass"):  # Then its colliders and inertia do not count.
            return max(mass * self.kilograms, self._compiler("boundMass", 0.0)) * self._scale
        return self.of_body(node).mass

    @cached_property
    def _scale(self) -> float:
        if (total := self._compiler("setTotalMass", -1.0)) <= 0:
            return 1.0
        self.assumed.add(f"masses scaled to the {total:g} kg of mjc:compiler:setTotalMass")
        return total / (sum(self._unscaled(x).mass for x in self.bodies.values()) or total)

    def _compiler(self, name: str, fallback: T) -> T:
        given = [self.authored(prim, f"mjc:compiler:{name}") for prim in self._scenes]
        values: list[T] = [x for x in given if isinstance(x, type(fallback))]
        return values[0] if values and self._rules == AS_MUJOCO else fallback

    def _unscaled(self, node: Node) -> Inertia:
        parts, matrix = self.members[node.path], node.pose.at(0.0)
        has_mass = bool(self.amount(node.prim, "mass"))
        source = self._compiler("inertiaFromGeom", "auto")
        groups = [self._compiler(f"inertiaGroupRange:{x}", n) for x, n in (("min", 0), ("max", 5))]
        if parts and source == ("true" if has_mass else "false"):
            raise not_simulated(node.path, "a mass that mjc:compiler:inertiaFromGeom overrules")
        if self._rules == AS_MUJOCO:
            parts = [x for x in parts if has_mass or not self._is_weightless(x, *groups)]
        moments = self.vector(node.prim, "diagonalInertia")
        self._is_given = has_mass and moments is not None and bool(moments.any())
        if self._is_given and self.vector(node.prim, "centerOfMass") is not None:
            parts = []
        if not (parts and (found := self.inertia(node.prim, parts, node.path))):
            if not has_mass and self._is_frame(node):
                self.assumed.add("a link with no mass and no collider weighs nothing", node.path)
                return self._bounded(Inertia(0.0, matrix[3, :3], np.zeros((3, 3))))
            if not self._is_given:
                what = "with no collider, what is not authored is that of a 1 kg ball"
                self.assumed.add(f"{what} of radius 100 mm", node.path)
            ball = Inertia.of_ball(1.0, matrix[3, :3], _DEFAULT_RADIUS)
            found = self.overridden(ball, node.prim, matrix)
        return self._bounded(found)

    def _bounded(self, found: Inertia) -> Inertia:
        mass, moment = (self._compiler(x, 0.0) for x in ("boundMass", "boundInertia"))
        if not (mass or moment):
            return found
        moments, axes = np.linalg.eigh(found.tensor)
        tensor = axes * np.maximum(moments, moment) @ axes.T
        return Inertia(max(found.mass, mass), found.centre, tensor)

    def _is_frame(self, node: Node) -> bool:
        """It is bolted to something, or it only stands between two joints."""
        kinds = self._joint_types.get(node.path, [])
        beneath = self.scene.layout.parts[node.start : node.stop]
        is_drawn = any(self.body_at(part.path) == node.path for part in beneath)
        return "PhysicsFixedJoint" in kinds or len(kinds) > is_drawn

    @cached_property
    def _joint_types(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for joint in self.joints:
            for body in self.held_by(joint):
                found.setdefault(body, []).append(joint.type)
        return found

    def _is_weightless(self, part: Part, first_group: int, last_group: int) -> bool:
        """To MuJoCo a mass of 0 is none, and its converter leaves out only a density of 0."""
        schemas = schemas_of(part.prim)
        if "MjcCollisionAPI" not in schemas:
            return False
        if not first_group <= (self.authored(part.prim, "mjc:group") or 0) <= last_group:
            return True
        is_left_out = "PhysicsMassAPI" not in schemas and self._states_densities
        return is_left_out or self.value(part.prim, "mass") == 0

    @cached_property
    def _states_densities(self) -> bool:
        schemas = (set(schemas_of(x.prim)) for parts in self.members.values() for x in parts)
        return any({"MjcCollisionAPI", "PhysicsMassAPI"} <= each for each in schemas)

    def unit_inertia(self, part: Part) -> Inertia | None:
        form, matrix = form_of_collider(part), part.pose.at(0.0)
        method, model, is_shell = (self.authored(part.prim, x) for x in _SHAPE_SETTINGS)
        if (is_shell or "shell" in (method, model)) and not self._is_given:
            raise not_simulated(part.name, "the mass of a shell")
        if isinstance(form, Primitive) or self._rules == AS_MESH:
            return super().unit_inertia(part)
        mesh, points = triangles_of(form)
        kind, found = self.approximation(part.prim), None
        if self._rules == AS_MUJOCO and method in ("legacy", "exact"):
            is_legacy = method == "legacy"
            found = legacy_inertia(transform(points, matrix)[mesh.triangles]) if is_legacy else None
        elif kind in ("convexHull", "boundingCube"):
            outline = points if kind == "convexHull" else corners(form.box)
            found = hull_inertia(transform(outline, matrix))
        elif kind == "boundingSphere":
            ball = bounding_sphere(form, matrix)
            found = Inertia.of_ball(4 / 3 * np.pi * ball.size[0] ** 3, ball.centre, ball.size[0])
        return found or super().unit_inertia(part)


def form_of_collider(part: Part) -> Form:
    if isinstance(part.shape, Form):
        return part.shape
    if isinstance(part.shape, Unmeasurable):
        error = InvalidPhysics if part.shape.broken else Untranslatable
        raise error(f"the collider {part.name} {part.shape.reason}; give it a rigid mesh")
    why = "deforms" if part.shape.deforms else "is empty"
    raise Untranslatable(f"the collider {part.name} {why}; give it a rigid mesh")
