"""A world as a MuJoCo model. Each body's frame starts at its centre of mass, unturned."""

from typing import Any

import mujoco
import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import ROUNDOFF
from sceneproof.physics.components import AnalyticShape, MeshComponent
from sceneproof.physics.world import Collider, PhysicsWorld, RigidBody
from sceneproof.scene.kinematics import Joint, Untranslatable

_HARD = (0.999, 0.999, 0.001, 0.5, 2)
"""MuJoCo's `solimp` for a constraint that barely yields."""
_ANIMATED_WEIGHT = 1e6
"""How many times heavier than all else a kinematic body is, so that nothing holds it back."""
_WIDEST_LIMIT, _LARGEST_FORCE = 1e6, 1e15
"""Stand-ins for infinity."""
_LEAST_MOMENT = 2e-15
"""MuJoCo refuses a smaller moment of inertia."""
_SOLVER_TOLERANCE = 1e-10
_COARSEST_CONTACT = 1e-8
_FINEST_CONTACT = 1e-11
"""Any finer, and rounding may give a corner's contact with a large floor a random normal."""
_FINEST_FOR_ELLIPSOIDS = 1e-13


class EngineModel:
    def __init__(self, world: PhysicsWorld, step: float, accuracy: float) -> None:
        self.world, self.step, self.accuracy = world, step, accuracy
        self._spec = spec = mujoco.MjSpec()
        spec.compiler.degree = False
        spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
        self._set_options(spec.option)
        self._specs: dict[RigidBody | None, Any] = {None: spec.worldbody}
        self._driven: list[tuple[Joint, Any]] = []
        self._add_bodies()
        geoms = [
            (geom, number, approximated)
            for number, collider in enumerate(world.colliders)
            for geom, approximated in self._add_collider(collider)
        ]
        spec.memory = 2**26 + 2**19 * len(world.bodies) + 2**15 * len(geoms)
        try:
            self.compiled = spec.compile()
        except ValueError as error:
            raise Untranslatable(f"MuJoCo refuses it: {' '.join(str(error).split())}") from error
        geoms.sort(key=lambda each: each[0].id)
        self.collider_of = np.array([number for _, number, _ in geoms], dtype=np.int64)
        self.approximated = [approximated for _, _, approximated in geoms]
        """For each geom that only approximates a mesh, that mesh."""
        self.ellipsoids = self.compiled.geom_type == int(mujoco.mjtGeom.mjGEOM_ELLIPSOID)
        self.ids = np.array([self._specs[body].id for body in world.bodies])
        self.origins = np.zeros((self.compiled.nbody, 3))
        self.origins[self.ids] = [_origin(body) for body in world.bodies]
        self.driven = [(joint, added.id) for joint, added in self._driven]

    def sharpen_contacts(self) -> None:
        """At the usual tolerance, a curved shape has facets that are broad enough to stand on."""
        finest = _FINEST_FOR_ELLIPSOIDS if self.ellipsoids.any() else _FINEST_CONTACT
        self.compiled.opt.ccd_tolerance = finest

    def _set_options(self, option: Any) -> None:
        off = mujoco.mjtDisableBit
        option.timestep, option.gravity = self.step, self.world.gravity
        option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        option.cone, option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
        option.tolerance, option.ccd_iterations = _SOLVER_TOLERANCE, 100
        # A curved shape acts as if it had facets about as wide as the root of this.
        option.ccd_tolerance = np.clip((2 * self.accuracy) ** 2, _FINEST_CONTACT, _COARSEST_CONTACT)
        option.disableflags = int(off.mjDSBL_FILTERPARENT) | int(off.mjDSBL_AUTORESET)
        if any(joint.drive for joint in self.world.joints):
            option.disableflags |= int(off.mjDSBL_ISLAND)  # Islands copy what drives then set.

    def _add_bodies(self) -> None:
        """Joints form trees from the world outwards. Those left over close loops."""
        free = [body for body in self.world.bodies if body.animation is None]
        heavy = _ANIMATED_WEIGHT * sum(body.inertia.mass for body in free)
        for body in self.world.bodies:
            if body.animation is not None:
                added = self._add_body(body, None)
                added.mass, added.inertia, added.iquat = heavy, [heavy * 100] * 3, [1, 0, 0, 0]
                added.add_freejoint()
        # A loop is best closed by a joint that only holds two points together.
        waiting = sorted(self.world.joints, key=_can_close_loop)
        while waiting or free:
            attached = (j for j in waiting if any(b in self._specs for b in self._bodies_of(j)))
            if (joint := next(attached, None)) is None:
                self._add_body(free.pop(0), None).add_freejoint()
                continue
            waiting.remove(joint)
            first, second = self._bodies_of(joint)
            if first in self._specs and second in self._specs:
                self._close_loop(joint)
                continue
            parent, child = (first, second) if first in self._specs else (second, first)
            assert child is not None
            free.remove(child)
            self._add_joint(joint, child, self._add_body(child, parent))

    def _bodies_of(self, joint: Joint) -> list[RigidBody | None]:
        """None stands for the world, and for whatever is fixed to it."""
        return [self.world.bodies_by_path.get(path) for path in joint.bodies]

    def _add_body(self, body: RigidBody, parent: RigidBody | None) -> Any:
        moments, axes = np.linalg.eigh(body.inertia.tensor)
        axes[:, 0] *= np.sign(np.linalg.det(axes))
        moments[2] = min(moments[2], (moments[0] + moments[1]) * (1 - ROUNDOFF))
        self._specs[body] = self._specs[parent].add_body(
            name=f"body{len(self._specs)}",
            pos=_origin(body) - _origin(parent),
            mass=body.inertia.mass,
            ipos=[0, 0, 0],
            inertia=np.maximum(moments, _LEAST_MOMENT),
            iquat=_quaternion(axes.T),
            explicitinertial=True,
        )
        return self._specs[body]

    def _add_joint(self, joint: Joint, child: RigidBody, holder: Any) -> None:
        if joint.kind == "fixed":
            return
        added = holder.add_joint(
            type=getattr(mujoco.mjtJoint, f"mjJNT_{joint.kind.upper()}"),
            pos=joint.anchor - _origin(child),
            axis=joint.axis if child is self._bodies_of(joint)[1] else -joint.axis,
            ref=joint.start,
        )
        if joint.limited:
            low, high = np.clip(joint.limits, -_WIDEST_LIMIT, _WIDEST_LIMIT)
            added.limited, added.range = True, [low, max(high, low + ROUNDOFF)]
            added.solref_limit, added.solimp_limit = [2 * self.step, 1], _HARD
        if joint.drive:
            # Friction in a joint is a force with a cap, solved implicitly: just what a drive is.
            added.frictionloss = min(joint.drive.max_force, _LARGEST_FORCE)
            self._driven.append((joint, added))

    def _close_loop(self, joint: Joint) -> None:
        if not _can_close_loop(joint):
            raise Untranslatable(
                f"{joint.name} closes a loop of joints, where it can have no slide, limit or "
                "drive; leave one revolute, spherical or fixed joint of the loop plain"
            )
        bodies = self._bodies_of(joint)
        arm = min(float(np.ptp(body.box, axis=0).max()) for body in bodies if body) or 0.1
        pins = {"ball": [], "hinge": [joint.axis], "fixed": list(np.eye(3)[:2])}[joint.kind]
        first, second = (self._specs[body].name for body in bodies)
        for pin in [np.zeros(3), *pins]:
            link = self._spec.add_equality(
                type=mujoco.mjtEq.mjEQ_CONNECT,
                objtype=mujoco.mjtObj.mjOBJ_BODY,
                name1=first,
                name2=second,
                solref=[2 * self.step, 1],
                solimp=_HARD,
            )
            link.data[:3] = joint.anchor + pin * arm - _origin(bodies[0])

    def _add_collider(self, collider: Collider) -> list[tuple[Any, MeshComponent | None]]:
        body, origin = self._specs[collider.body], _origin(collider.body)
        pushed = collider.body is not None and collider.body.animation is None
        shared = {"contype": int(pushed), "conaffinity": 1, "solimp": _HARD}
        geoms: list[tuple[Any, MeshComponent | None]] = []
        for component in collider.components:
            if isinstance(component, AnalyticShape):
                geom = body.add_geom(
                    type=getattr(mujoco.mjtGeom, f"mjGEOM_{component.kind.upper()}"),
                    size=[*component.size, 0][:3],
                    pos=component.centre - origin,
                    quat=_quaternion(component.axes),
                    **shared,
                )
                geoms.append((geom, None))
                continue
            for hull in component.hulls:
                # Meshes are held in single precision, so each is given about its own middle.
                middle = hull.points.mean(axis=0)
                mesh = self._spec.add_mesh(
                    name=f"hull{id(hull)}",
                    uservert=(hull.points - middle).ravel(),
                    inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
                )
                kind = mujoco.mjtGeom.mjGEOM_MESH
                geom = body.add_geom(type=kind, meshname=mesh.name, pos=middle - origin, **shared)
                geoms.append((geom, None if hull.exact else component))
        return geoms


def _can_close_loop(joint: Joint) -> bool:
    return not (joint.drive or joint.limited or joint.kind == "slide")


def _origin(body: RigidBody | None) -> Floats:
    return np.zeros(3) if body is None else body.inertia.centre


def _quaternion(axes: Floats) -> Floats:
    """As w, x, y, z, from axes in rows."""
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, axes.T.ravel())
    return quaternion
