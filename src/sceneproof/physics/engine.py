"""Stepping a model through time."""

from __future__ import annotations

import math
from typing import Any

import mujoco
import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform
from sceneproof.physics.components import MeshComponent
from sceneproof.physics.contacts import ContactSolver
from sceneproof.physics.convex import THICKEST_SKIN
from sceneproof.physics.model import EngineModel
from sceneproof.physics.world import EARTH_GRAVITY
from sceneproof.scene.kinematics import Untranslatable

_MOST_EASING_STEPS = 150
_FIRMEST_DRIVE = 1e6
"""In multiples of the inertia that it moves."""
_RETRIES = 3
_RETRY_OFFSET = np.array([1.0, 0.6, 0.3]) * 1e-7
_FATAL_WARNINGS = ("CONTACTFULL", "CNSTRFULL", "BADQPOS", "BADQVEL", "BADQACC")


class Engine:
    def __init__(self, model: EngineModel) -> None:
        self.model, self._compiled = model, model.compiled
        self.data: Any = mujoco.MjData(model.compiled)
        # Undoing an overlap at this speed throws nothing higher than the accuracy.
        self._contacts = ContactSolver(
            model, self.data, math.sqrt(2 * EARTH_GRAVITY * model.accuracy)
        )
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
        self.update()

    @property
    def name(self) -> str:
        step = wording.number(self.model.step * 1000, 2)
        return f"MuJoCo {mujoco.__version__}, in steps of {step} ms"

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
        self._drive()
        if first:
            # Half a step's head start for the velocities makes free flight exact.
            mujoco.mj_forwardSkip(self._compiled, data, mujoco.mjtStage.mjSTAGE_VEL, 1)
            unheld = (data.qfrc_constraint == 0) & (data.qfrc_applied == 0)
            data.qvel[unheld] -= data.qacc[unheld] * self.model.step / 2
        mujoco.mj_step2(self._compiled, data)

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
        data, easing = self.data, ContactSolver(self.model, self.data, np.inf)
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
        up = -world.gravity / np.linalg.norm(world.gravity)
        sheets = {
            collider.body
            for collider in world.colliders
            if any(
                isinstance(component, MeshComponent) and not component.volume
                for component in collider.components
            )
        }
        for body, number in zip(world.bodies, self.model.ids, strict=True):
            if body in sheets:
                at = model.jnt_qposadr[model.body_jntadr[number]]
                self.data.qpos[at : at + 3] += up * 1.5 * THICKEST_SKIN
        self.update()

    def launch(self) -> None:
        """Give the bodies their first velocities, as far as their joints allow."""
        model, data = self._compiled, self.data
        momentum, velocities = np.zeros(model.nv), np.zeros((1, model.nv))
        for body, number in zip(self.model.world.bodies, self.model.ids, strict=True):
            push, twist = (
                body.inertia.mass * body.velocity,
                body.inertia.tensor @ body.angular_velocity,
            )
            mujoco.mj_applyFT(model, data, push, twist, data.xipos[number], number, momentum)
        mujoco.mj_solveM(model, data, velocities, momentum[None])
        data.qvel[:] = velocities[0]
        mujoco.mj_comVel(model, data)
        self.update()

    def spin_up(self, angular_velocities: Floats) -> None:
        """Add to each body's spin, about its own axes. No body may have a joint."""
        firsts = self._compiled.body_dofadr[self.model.ids]
        self.data.qvel[firsts[:, None] + [3, 4, 5]] += angular_velocities
        self.update()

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

    def _drive(self) -> None:
        """Each drive as an implicit spring and damper, which no stiffness can make unstable."""
        model, data, step = self._compiled, self.data, self.model.step
        for joint, number in self.model.driven:
            drive, dof = joint.drive, model.jnt_dofadr[number]
            assert drive is not None
            frictions = data.efc_type == int(mujoco.mjtConstraint.mjCNSTR_FRICTION_DOF)
            row = np.flatnonzero(frictions & (data.efc_id == dof))
            position, speed = drive.target(data.time)
            lag = position - data.qpos[model.jnt_qposadr[number]] - step * data.qvel[dof]
            force = drive.stiffness * lag + drive.damping * (speed - data.qvel[dof])
            firmness = (drive.stiffness * step + drive.damping) * step
            data.efc_aref[row] = force / firmness
            firmness /= model.dof_invweight0[dof] if drive.per_inertia else 1.0
            firmness = min(firmness, _FIRMEST_DRIVE * model.dof_M0[dof])
            data.efc_D[row], data.efc_R[row] = firmness, 1 / firmness
