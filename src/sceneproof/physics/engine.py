"""Steps a model through time, with hard contacts, drives and kinematic bodies."""

import math
from dataclasses import astuple
from typing import Any

import mujoco
import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.boxes import transform
from sceneproof.physics.convex import THICKEST_SKIN
from sceneproof.physics.joint_solver import JointSolver
from sceneproof.physics.model import EngineModel
from sceneproof.physics.world import DEFAULT_FRICTION
from sceneproof.scene.kinematics import EARTH_GRAVITY, Untranslatable

_MOST_EASING_STEPS = 150
_RETRIES = 3
_RETRY_OFFSET = np.array([1.0, 0.6, 0.3]) * 1e-7
_FATAL_WARNINGS = ("CONTACTFULL", "CNSTRFULL", "BADQPOS", "BADQVEL", "BADQACC")
_LEAST_FRICTION = 1e-5
_RECOVERY = 0.2
"""The share of an overlap that is undone in one step."""
_SLIPPING = 5e-5
"""Metres a second. Faster sliding gets dynamic friction."""
_BOUNCING = 0.1
"""Metres a second. Slower impacts do not bounce, or nothing would come to rest."""


class Engine:
    def __init__(self, model: EngineModel) -> None:
        self.model, self._compiled = model, model.compiled
        self.data: Any = mujoco.MjData(model.compiled)
        # Undoing an overlap at this speed throws nothing higher than the accuracy.
        recovery = math.sqrt(2 * EARTH_GRAVITY * model.accuracy)
        self._contacts = _ContactSolver(model, self.data, recovery)
        self.sizes: Floats = np.array([body.size for body in model.world.bodies])
        self._radii = np.zeros(model.compiled.nbody)
        self._radii[model.ids] = self.sizes
        self._ellipsoids = model.ellipsoids
        model.compiled.geom_sameframe[self._ellipsoids] = 0  # Or moving one does nothing.
        self._has_ellipsoids, self._ellipsoid_contacts = bool(self._ellipsoids.any()), 0
        self._animated = [
            (body, model.compiled.body_jntadr[number])
            for body, number in zip(model.world.bodies, model.ids, strict=True)
            if body.animation is not None
        ]
        bodies = zip(model.world.bodies, model.ids, strict=True)
        self._damped = [(body, number) for body, number in bodies if any(body.damping)]
        self.joints = JointSolver(model, self.data)
        self._has_margins = bool(model.margins.any())
        self.update()

    @property
    def name(self) -> str:
        step = wording.number(self.model.step * 1000, 2)
        own = ", with the stage's own solver settings" * self.model.world.is_mujocos
        return f"MuJoCo {mujoco.__version__}, in steps of {step} ms{own}"

    def poses(self) -> tuple[Floats, Floats]:
        """Each body's centre of mass, and its turn since the start as x, y, z, w."""
        return self.data.xpos[self.model.ids], self.data.xquat[self.model.ids][:, [1, 2, 3, 0]]

    def update(self) -> None:
        """Bring positions and contacts up to date, with those that the next step could make."""
        model, data, step = self._compiled, self.data, self.model.step
        angular_velocities, speeds = np.sqrt(np.square(data.cvel).reshape(-1, 2, 3).sum(axis=2)).T
        reach = 1.5 * step * (speeds + angular_velocities * self._radii) + self.model.accuracy
        reach[0] = 0
        model.body_margin[:], model.geom_margin[:] = reach, reach[model.geom_bodyid]
        if self._has_margins:
            model.geom_margin += self.model.margins.clip(0)
            model.body_margin += max(self.model.margins.max(), 0)
        mujoco.mj_step1(model, data)
        if self._has_ellipsoids:
            self._find_lost_contacts()

    def _find_lost_contacts(self) -> None:
        """MuJoCo may miss a box whose centre is exactly beneath an ellipsoid's, so try beside."""
        model, data = self._compiled, self.data
        for retries_left in reversed(range(_RETRIES + 1)):
            count = int(self._ellipsoids[data.contact.geom].sum())
            if count >= self._ellipsoid_contacts or not retries_left:
                break
            positions = model.geom_pos.copy()
            model.geom_pos[self._ellipsoids] += _RETRY_OFFSET / retries_left
            mujoco.mj_step1(model, data)
            model.geom_pos[:] = positions
        self._ellipsoid_contacts = count

    def advance(self, first: bool = False) -> None:
        """One step. Positions and contacts, with their forces, are still those from before it."""
        data = self.data
        self._contacts.prepare()
        self._animate()
        self._damp()
        self.joints.prepare()
        if first:
            # Half a step's head start for the velocities makes free flight exact.
            mujoco.mj_forwardSkip(self._compiled, data, mujoco.mjtStage.mjSTAGE_VEL, 1)
            unheld = (data.qfrc_constraint == 0) & (data.qfrc_applied == 0)
            data.qvel[unheld] -= data.qacc[unheld] * self.model.step / 2
        mujoco.mj_step2(self._compiled, data)
        self.joints.finish()

    def require_stable(self) -> None:
        for name in _FATAL_WARNINGS:
            if self.data.warning[int(getattr(mujoco.mjtWarning, f"mjWARN_{name}"))].number:
                cause = "has too many contacts" if "FULL" in name else "is numerically unstable"
                raise Untranslatable(
                    f"the simulation {cause} at {wording.seconds(self.data.time)}; "
                    "simulate fewer bodies, or give them simpler colliders"
                )

    def ease_apart(self, within: float) -> None:
        """Undo the overlaps of the start without giving anything speed."""
        data, easing = self.data, _ContactSolver(self.model, self.data, np.inf)
        self._lift_sheets()
        self._compiled.opt.gravity[:] = 0
        for _ in range(_MOST_EASING_STEPS):
            if not data.ncon or data.contact.dist.min() > -within:
                break
            easing.prepare(frictionless=True)
            mujoco.mj_step2(self._compiled, data)
            data.qvel[:], data.qacc_warmstart[:], data.time = 0, 0, 0
            self.update()
        self._compiled.opt.gravity[:] = self.model.world.gravity

    def _lift_sheets(self) -> None:
        """A sheet that lies in the plane of another is taken to lie on top of it."""
        world, model = self.model.world, self._compiled
        sheets = {each.body for each in world.colliders if not all(x.volume for x in each.meshes)}
        for body, number in zip(world.bodies, self.model.ids, strict=True):
            if body in sheets:
                at = model.jnt_qposadr[model.body_jntadr[number]]
                self.data.qpos[at : at + 3] -= world.down * 1.5 * THICKEST_SKIN
        self.update()

    def launch(self) -> None:
        """Give the joints their first state, and the bodies what velocity the joints allow."""
        model, data = self._compiled, self.data
        if self.joints.place():
            self.update()
        momentum, velocities = np.zeros(model.nv), np.zeros((1, model.nv))
        for body, number in zip(self.model.world.bodies, self.model.ids, strict=True):
            push = body.inertia.mass * body.velocity
            twist = body.inertia.tensor @ body.angular_velocity
            mujoco.mj_applyFT(model, data, push, twist, data.xipos[number], number, momentum)
        mujoco.mj_solveM(model, data, velocities, momentum[None])
        data.qvel[:] = velocities[0]
        self.joints.launch()
        mujoco.mj_comVel(model, data)
        self.update()

    def rest_at(self, positions: Floats) -> None:
        """Stop everything, in a state that `data.qpos` once had."""
        self.data.qpos[:], self.data.qvel[:] = positions, 0
        self.update()

    def turn(self, bodies: list[int], point: Floats, angular_velocity: Floats) -> None:
        """Set free bodies turning as one about a point."""
        data = self.data
        for number in self.model.ids[bodies]:
            first, axes = self._compiled.body_dofadr[number], data.xmat[number].reshape(3, 3)
            data.qvel[first : first + 3] = np.cross(angular_velocity, data.xpos[number] - point)
            data.qvel[first + 3 : first + 6] = angular_velocity @ axes

    def run(self, seconds: float) -> tuple[Floats, Floats]:
        """Go on for a while. Gives the `poses` after each step."""
        self.update()
        poses = []
        for _ in range(math.ceil(seconds / self.model.step)):
            self.advance()
            self.update()
            poses.append(self.poses())
        self.require_stable()
        positions, orientations = (np.array(each) for each in zip(*poses, strict=True))
        return positions, orientations

    def _animate(self) -> None:
        """Push each kinematic body to its next pose, so that what it carries feels the push."""
        if not self._animated:
            return
        model, data, step = self._compiled, self.data, self.model.step
        wanted, velocities = data.qpos.copy(), np.zeros(model.nv)
        for body, joint in self._animated:
            assert body.animation is not None
            matrix, at = body.animation.at(data.time + step), model.jnt_qposadr[joint]
            wanted[at : at + 3] = transform(body.inertia.centre[None], matrix)[0]
            mujoco.mju_mat2Quat(wanted[at + 3 : at + 7], matrix[:3, :3].T.ravel())
        mujoco.mj_differentiatePos(model, velocities, step, data.qpos, wanted)
        for _, joint in self._animated:
            dofs = model.jnt_dofadr[joint] + np.arange(6)
            needed: Floats = (velocities[dofs] - data.qvel[dofs]) / step
            data.qfrc_applied[dofs] = model.dof_M0[dofs] * needed + data.qfrc_bias[dofs]

    def _damp(self) -> None:
        data = self.data
        for body, number in self._damped:
            motion, axes = np.empty(6), data.xmat[number].reshape(3, 3)
            kind = mujoco.mjtObj.mjOBJ_BODY
            mujoco.mj_objectVelocity(self._compiled, data, kind, number, motion, 0)
            data.xfrc_applied[number, :3] = -body.damping[0] * body.inertia.mass * motion[3:]
            momentum = axes @ body.inertia.tensor @ axes.T @ motion[:3]
            data.xfrc_applied[number, 3:] = -body.damping[1] * momentum


class SoftEngine(Engine):
    """MuJoCo as it is, for a world that was written for it."""

    def update(self) -> None:
        mujoco.mj_step1(self._compiled, self.data)

    def advance(self, first: bool = False) -> None:
        mujoco.mj_step(self._compiled, self.data)


class _ContactSolver:
    """Hard contacts with Coulomb friction and restitution, in place of MuJoCo's springy ones."""

    def __init__(self, model: EngineModel, data: Any, fastest_recovery: float) -> None:
        self._model, self._data, self._fastest = model, data, fastest_recovery
        colliders = model.world.colliders
        coefficients = np.array([astuple(each.material) for each in colliders], np.float64)
        self._coefficients = coefficients.reshape(-1, 5)[model.collider_of]
        self._slides = bool((self._coefficients[:, 0] > self._coefficients[:, 1]).any())
        self._has_modes = bool(self._coefficients[:, 3:].any())
        self._filtered = np.array([a * len(colliders) + b for a, b in model.world.filtered])
        self._rebounds: dict[tuple[int, int], float] = {}

    def prepare(self, frictionless: bool = False) -> None:
        """Between the two halves of a step, set each contact's friction and target velocity."""
        data, step = self._data, self._model.step
        rebounds, self._rebounds = self._rebounds, {}
        if not data.ncon:
            return
        contact = data.contact
        slips = self._slips()
        self._ignore_seams()
        if len(self._filtered):
            pairs = np.sort(self._model.collider_of[contact.geom], axis=1)
            codes = pairs @ (len(self._model.world.colliders), 1)
            contact.exclude[np.isin(codes, self._filtered)] = 1
        sides = self._coefficients[contact.geom]
        mixed = self._mixed(np.where(np.isnan(sides), sides[:, ::-1], sides))
        defaults = DEFAULT_FRICTION, DEFAULT_FRICTION, 0
        static, dynamic, restitution = np.where(np.isnan(mixed), defaults, mixed).T
        friction = np.where(slips > _SLIPPING, dynamic, static) if self._slides else static
        friction = np.maximum(friction * (not frictionless), _LEAST_FRICTION)
        contact.friction[:, :2] = friction[:, None]
        contact.efc_address[:] = -1
        self._rebuild()
        active = (contact.efc_address >= 0) & (contact.exclude == 0)
        if not active.any():
            return
        rows, gaps = contact.efc_address[active], _gaps(self._model, data)[active]
        velocities = data.efc_vel
        recovery = np.minimum(-gaps * _RECOVERY / step, self._fastest)
        wanted = np.where(gaps > 0, -gaps / step, recovery)
        if restitution.any():
            wanted = self._bounced(wanted, active, restitution[active], rebounds)
        # A convex solver lifts what slides. De Saxcé's term takes that lift away again.
        wanted -= friction[active] * slips[active]
        data.efc_aref[rows] = (wanted - velocities[rows]) / step
        for across in (rows + 1, rows + 2):
            data.efc_aref[across] = -velocities[across] / step

    def _mixed(self, sides: Floats) -> Floats:
        """Static friction, dynamic friction and restitution, from those of both sides."""
        values = sides[:, :, :3]
        if not self._has_modes:
            return np.asarray(values.mean(axis=1))
        modes = sides[:, :, [3, 3, 4]].max(axis=1).astype(int)
        ways = values.mean(1), values.min(1), values.prod(1), values.max(1)
        return np.asarray(np.choose(modes, ways))

    def _ignore_seams(self) -> None:
        """The edge of the next floor tile is no obstacle to what slides towards it."""
        data, accuracy = self._data, self._model.accuracy
        contact = data.contact
        ahead = np.flatnonzero((contact.dist > -accuracy) & (contact.efc_address >= 0))
        ahead = ahead[data.efc_vel[contact.efc_address[ahead]] < -_SLIPPING]
        if not len(ahead):
            return
        bodies = self._model.compiled.geom_bodyid[contact.geom]
        bearing = np.flatnonzero(contact.dist <= accuracy)
        normals, positions = contact.frame[:, :3], contact.pos
        one, other = np.nonzero(
            (bodies[ahead].max(axis=1)[:, None] == bodies[bearing].max(axis=1))
            & (np.abs(normals[ahead] @ normals[bearing].T) < 0.9)
        )
        one, other = ahead[one], bearing[other]
        heights = ((positions[one] - positions[other]) * normals[other]).sum(axis=1)
        level = np.abs(heights) < accuracy
        # A real wall also meets the body above the floor, and a floor bears it all along.
        speeds = np.abs(data.efc_vel[contact.efc_address])
        bears = speeds[other] < speeds[one]
        closes = contact.dist[one] > -accuracy / 10
        contact.exclude[one[level & bears & closes & (self._slips()[other] > _SLIPPING)]] = 1

    def _bounced(
        self, wanted: Floats, active: Flags, restitution: Floats, rebounds: dict[Any, float]
    ) -> Floats:
        """One step closes the gap, and the next leaves at a share of the speed of arrival."""
        contact = self._data.contact
        speeds = -self._data.efc_vel[contact.efc_address[active]]
        pairs = [(a, b) for a, b in contact.geom[active].tolist()]
        touching = (
            _gaps(self._model, self._data)[active] < 0.1 * speeds.clip(_BOUNCING) * self._model.step
        )
        hits = (speeds > _BOUNCING) & (speeds > -wanted) & (restitution > 0)
        for index, pair in enumerate(pairs):
            if touching[index] and (hits[index] or pair in rebounds):
                wanted[index] = rebounds.get(pair, restitution[index] * speeds[index])
            elif hits[index]:
                self._rebounds[pair] = restitution[index] * speeds[index]
        return wanted

    def _slips(self) -> Floats:
        data = self._data
        rows = data.contact.efc_address
        if not (rows >= 0).any():
            return np.zeros(len(rows))
        return np.asarray(np.hypot(data.efc_vel[rows + 1], data.efc_vel[rows + 2]) * (rows >= 0))

    def _rebuild(self) -> None:
        model, data = self._model.compiled, self._data
        mujoco.mj_makeConstraint(model, data)
        mujoco.mj_island(model, data)
        mujoco.mj_projectConstraint(model, data)
        mujoco.mj_referenceConstraint(model, data)


def _gaps(model: EngineModel, data: Any) -> Floats:
    return np.asarray(data.contact.dist - model.margins[data.contact.geom].sum(axis=1))
