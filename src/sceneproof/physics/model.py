"""A world as a MuJoCo model. Each body's frame starts at its centre of mass, unturned."""

import re
from collections import Counter
from typing import Any

import mujoco
import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import ROUNDOFF
from sceneproof.physics.components import AnalyticShape, MeshComponent
from sceneproof.physics.world import DEFAULT_FRICTION, Collider, Fields, PhysicsWorld, RigidBody
from sceneproof.scene.joints import Joint
from sceneproof.scene.kinematics import Untranslatable

_HARD = (0.999, 0.999, 0.001, 0.5, 2)
"""MuJoCo's `solimp` for a constraint that barely yields."""
_FIRM = (0.9999, 0.9999, 0.001, 0.5, 2)
"""The same for friction in a joint, which would otherwise creep."""
_OF_EQUALITIES = ("solref", "solimp", "torqueScale")
_ANIMATED_WEIGHT = 1e6
"""How many times heavier than all else a kinematic body is, so that nothing holds it back."""
_WIDEST_LIMIT, _LARGEST_FORCE = 1e6, 1e15
"""Stand-ins for infinity."""
_LEAST_MOMENT = 2e-15
"""MuJoCo refuses a smaller moment of inertia."""
_TRACE = 1e-9
"""The share of all mass that a link of no mass gets, since MuJoCo cannot move nothing."""
_TRACE_MOMENT = 1e-12
_SPRING = (1e-3, 1e-3, 0.001, 0.5, 2)
"""MuJoCo's `solimp` for a constraint that acts as a plain spring."""
_TOKENS = {
    "limited": "mjtLimited.mjLIMITED", "biastype": "mjtBias.mjBIAS", "gaintype": "mjtGain.mjGAIN",
    "dyntype": "mjtDyn.mjDYN", "cone": "mjtCone.mjCONE", "solver": "mjtSolver.mjSOL",
    "integrator": "mjtIntegrator.mjINT",
}  # fmt: skip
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
        self._holders: list[Any] = []
        self._add_bodies()
        self._add_couplings()
        geoms = [
            (geom, number, approximated)
            for number, collider in enumerate(world.colliders)
            for geom, approximated in self._add_collider(collider)
        ]
        self._exclude_filtered()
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
        for holder, collider in zip(self._holders, world.colliders, strict=True):
            self.origins[holder.id] = _origin(collider.body)
        self.margins = np.array([each.margin for each in world.colliders])[self.collider_of]

    def sharpen_contacts(self) -> None:
        """At the usual tolerance, a curved shape has facets that are broad enough to stand on."""
        finest = _FINEST_FOR_ELLIPSOIDS if self.ellipsoids.any() else _FINEST_CONTACT
        self.compiled.opt.ccd_tolerance = finest

    def _set_options(self, option: Any) -> None:
        off = mujoco.mjtDisableBit
        option.timestep, option.gravity = self.step, self.world.gravity
        option.disableflags = int(off.mjDSBL_FILTERPARENT) | int(off.mjDSBL_AUTORESET)
        for name, value in self.world.options.items():
            group, _, own = name.partition(":")
            if group == "option":
                _assign(option, {own: value}, "the PhysicsScene")
            elif own == "override":
                option.enableflags |= int(mujoco.mjtEnableBit.mjENBL_OVERRIDE) * value
            elif not value:
                option.disableflags |= int(getattr(off, f"mjDSBL_{own.upper()}", 0))
        if self.world.is_mujocos:
            return
        option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        option.cone, option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
        option.tolerance, option.ccd_iterations = _SOLVER_TOLERANCE, 100
        # A curved shape acts as if it had facets about as wide as the root of this.
        option.ccd_tolerance = np.clip((2 * self.accuracy) ** 2, _FINEST_CONTACT, _COARSEST_CONTACT)
        if any(each.drive for each in self.world.joints.values()):
            option.disableflags |= int(off.mjDSBL_ISLAND)  # Islands copy what drives then set.

    def _add_bodies(self) -> None:
        world = self.world
        self._total = sum(body.inertia.mass for body in world.bodies if not body.animation) or 1.0
        linked = {world.bodies_by_path[path]: link for path, link in world.links.items()}
        for body in sorted(world.bodies, key=lambda each: each.animation is None):
            if body in linked:
                continue
            added = self._add_body(body, None)
            if body.animation is not None:
                heavy = _ANIMATED_WEIGHT * self._total
                added.mass, added.inertia, added.iquat = heavy, [heavy * 100] * 3, [1, 0, 0, 0]
            if body.animation is None or not world.is_mujocos:
                added.add_freejoint()
        for body, link in linked.items():
            added = self._add_body(body, world.bodies_by_path.get(link.parent))
            for joint in link.joints:
                self._add_joint(joint, link.sign(joint), body, added)
        for joint in world.loops:
            self._close_loop(joint)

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
            mass=body.inertia.mass or _TRACE * self._total,
            ipos=[0, 0, 0],
            inertia=np.maximum(moments, _LEAST_MOMENT if body.inertia.mass else _TRACE_MOMENT),
            iquat=_quaternion(axes.T),
            explicitinertial=True,
        )
        return self._specs[body]

    def _add_joint(self, joint: Joint, sign: float, child: RigidBody, holder: Any) -> None:
        if joint.kind == "fixed":
            return
        dynamics = self.world.joints[joint]
        added = holder.add_joint(
            name=joint.name,
            type=getattr(mujoco.mjtJoint, f"mjJNT_{joint.kind.upper()}"),
            pos=joint.anchor - _origin(child),
            axis=joint.axis * sign,
            ref=joint.start,
            armature=dynamics.armature,
            springref=dynamics.spring_rest,
            frictionloss=dynamics.friction,
        )
        added.damping[0], added.stiffness[0] = dynamics.damping, dynamics.stiffness
        if joint.limited:
            low, high = np.clip(joint.limits, -_WIDEST_LIMIT, _WIDEST_LIMIT)
            added.limited, added.range = True, [low, max(high, low + ROUNDOFF)]
        own = {x: v for x, v in dynamics.fields.items() if x not in _OF_EQUALITIES}
        _assign(added, own, joint.name)
        self._harden(added, "_limit", "_friction")
        if joint.has_value and (dynamics.drive or dynamics.friction_varies):
            # Friction in a joint is a force with a cap, solved implicitly: just what a drive is.
            # The joint's own friction then needs a row of its own, which a tendon has.
            added.frictionloss = (
                min(dynamics.drive.max_force, _LARGEST_FORCE) if dynamics.drive else 0
            )
            friction = dynamics.static_friction or ROUNDOFF * dynamics.load_friction
            tendon = self._spec.add_tendon(name=joint.name, frictionloss=friction)
            tendon.wrap_joint(joint.name, 1.0)
            self._harden(tendon, "_friction")

    def _harden(self, element: Any, *suffixes: str) -> None:
        for suffix in () if self.world.is_mujocos else suffixes:
            setattr(element, f"solref{suffix}", [2 * self.step, 1])
            setattr(element, f"solimp{suffix}", _FIRM if suffix == "_friction" else _HARD)

    def _add_equality(self, joint: Joint, kind: str, of: str, first: str, second: str) -> Any:
        added = self._spec.add_equality(
            type=getattr(mujoco.mjtEq, f"mjEQ_{kind}"),
            objtype=getattr(mujoco.mjtObj, f"mjOBJ_{of}"),
            name1=first,
            name2=second,
        )
        fields = self.world.joints[joint].fields
        _assign(added, {x: fields[x] for x in ("solref", "solimp") if x in fields}, joint.name)
        self._harden(added, "")
        return added

    def _add_couplings(self) -> None:
        """Mimic joints, tendons and actuators."""
        spec, world = self._spec, self.world
        starts = {joint.name: joint.start for joint in world.joints}
        for joint, dynamics in world.joints.items():
            if joint.mimic:
                leader, ratio, offset = joint.mimic
                added = self._add_equality(joint, "JOINT", "JOINT", joint.name, leader)
                added.data[:2] = offset + ratio * starts[leader] - joint.start, ratio
                frequency, damping = dynamics.mimic_spring or (np.inf, 0.0)
                if frequency * max(1.0, 2 * damping) * self.step < 1:
                    added.solref, added.solimp = (
                        [-(frequency**2), -2 * damping * frequency],
                        _SPRING,
                    )
        for tendon in world.tendons:
            added = spec.add_tendon(name=tendon.name)
            for path, coefficient in tendon.coefficients:
                added.wrap_joint(path, coefficient)
            _assign(added, tendon.fields, tendon.name)
            self._harden(added, "_limit", "_friction")
        for actuator in world.actuators:
            kind = "JOINT" if actuator.target in starts else "TENDON"
            transmission = getattr(mujoco.mjtTrn, f"mjTRN_{kind}")
            added = spec.add_actuator(
                name=actuator.name, target=actuator.target, trntype=transmission
            )
            _assign(added, actuator.fields, actuator.name)

    def _exclude_filtered(self) -> None:
        """Where all pairs of two bodies' colliders are filtered, MuJoCo need not test them."""
        names = [holder.name for holder in self._holders]
        sizes = Counter(names)
        pairs = Counter(tuple(sorted((names[a], names[b]))) for a, b in self.world.filtered)
        for (first, second), count in pairs.items():
            if first != second and count == sizes[first] * sizes[second]:
                self._spec.add_exclude(bodyname1=first, bodyname2=second)

    def _close_loop(self, joint: Joint) -> None:
        bodies = self._bodies_of(joint)
        arm = min(float(np.ptp(body.box, axis=0).max()) for body in bodies if body) or 0.1
        pins = {"ball": [], "hinge": [joint.axis], "fixed": list(np.eye(3)[:2])}[joint.kind]
        first, second = (self._specs[body].name for body in bodies)
        if joint.kind == "fixed" and self.world.is_mujocos:
            weld = self._add_equality(joint, "WELD", "BODY", first, second)
            weld.data[:10] = *(joint.anchor - _origin(bodies[1])), *[0] * 7
            weld.data[10] = self.world.joints[joint].fields.get("torqueScale", 1.0)
            return
        for pin in [np.zeros(3), *pins]:
            link = self._add_equality(joint, "CONNECT", "BODY", first, second)
            link.data[:3] = joint.anchor + pin * arm - _origin(bodies[0])

    def _add_collider(self, collider: Collider) -> list[tuple[Any, MeshComponent | None]]:
        body, origin = self._specs[collider.body], _origin(collider.body)
        pushed = collider.body is not None and collider.body.animation is None
        shared: dict[str, Any] = {"contype": int(pushed), "conaffinity": 1, "solimp": _HARD}
        if self.world.is_mujocos:
            # MuJoCo filters whole bodies, so each collider is given one.
            body = body.add_body(name=f"collider{len(self._holders)}")
            shared = {"contype": int(pushed), "conaffinity": 1, "margin": collider.margin}
        self._holders.append(body)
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
        for geom, _ in geoms if self.world.is_mujocos else ():
            _assign(geom, collider.fields, collider.name)
            friction = collider.material.static
            geom.friction[0] = DEFAULT_FRICTION if friction is None else friction
        return geoms


def _assign(element: Any, fields: Fields, owner: str) -> None:
    """Set a part of the model from MuJoCo's attributes in USD, which it spells much the same."""
    for given, value in fields.items():
        name, _, end = given.lower().replace("actuatorfrc", "actfrc").partition(":")
        name = re.sub("(solref|solimp)(limit|friction)", r"\1_\2", name)
        try:
            if isinstance(value, str):
                token = _TOKENS["limited" if name.endswith("limited") else name]
                group, prefix = token.split(".")
                value = getattr(getattr(mujoco, group), f"{prefix}_{value.upper()}")
            if isinstance(held := getattr(element, name), np.ndarray):
                numbers = np.atleast_1d(np.array(value, dtype=np.float64))
                held[int(end == "max") :][: len(numbers)] = numbers
            else:
                setattr(element, name, value)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise Untranslatable(f"MuJoCo refuses {value} as mjc:{given} of {owner}") from error


def _origin(body: RigidBody | None) -> Floats:
    return np.zeros(3) if body is None else body.inertia.centre


def _quaternion(axes: Floats) -> Floats:
    """As w, x, y, z, from axes in rows."""
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, axes.T.ravel())
    return quaternion
