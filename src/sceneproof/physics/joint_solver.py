"""What MuJoCo's joints lack: drives, friction that varies, top speeds and a first state."""

from typing import Any

import mujoco
import numpy as np

from sceneproof.geometry.tolerances import ROUNDOFF
from sceneproof.physics.model import EngineModel
from sceneproof.scene.joints import FRAME_ANGLE, FRAME_GAP

_FIRMEST_DRIVE = 1e6
"""In multiples of the inertia that it moves."""
_SLIPPING = 1e-3
"""Radians or metres a second. A faster joint has its dynamic friction."""


class JointSolver:
    def __init__(self, model: EngineModel, data: Any) -> None:
        self._model, self._compiled, self._data = model, model.compiled, data
        world = model.world
        self._joints = {
            joint: dynamics
            for joint, dynamics in world.joints.items()
            if joint.has_value and joint not in world.loops
        }
        self._numbers = {joint: self._compiled.joint(joint.name).id for joint in self._joints}
        self._dofs = self._compiled.jnt_dofadr[[*self._numbers.values()]]
        self._positions = self._compiled.jnt_qposadr[[*self._numbers.values()]]
        self._top_speeds = np.array([each.top_speed for each in self._joints.values()])
        self._driven = [(x.drive, self._numbers[j]) for j, x in self._joints.items() if x.drive]
        self._rubbing = [
            (dynamics, self._numbers[joint], self._compiled.tendon(joint.name).id)
            for joint, dynamics in self._joints.items()
            if dynamics.friction_varies
        ]
        self.moved: list[str] = []
        """The joints that do not start as they were delivered."""
        self.capped: set[str] = set()
        """The joints that reached their top speed."""

    def place(self) -> bool:
        """Put each joint in its authored state. False if they all are in it already.

        A hard limit or mimic that starts broken would fling its links, so those are met too.
        """
        is_hard, values = not self._model.world.is_mujocos, {}
        for joint, dynamics in self._joints.items():
            value = joint.start if dynamics.position is None else dynamics.position
            values[joint.name] = float(np.clip(value, *joint.limits)) if is_hard else value
        followers = [(joint, joint.mimic) for joint in self._joints if joint.mimic and is_hard]
        for joint, mimic in followers * len(followers):
            values[joint.name] = mimic.offset + mimic.ratio * values[mimic.leader]
        for joint in self._joints:
            slack = FRAME_ANGLE if joint.kind == "hinge" else FRAME_GAP
            self.moved += [joint.name] * (abs(values[joint.name] - joint.start) > slack)
        before = self._data.qpos.copy()
        self._data.qpos[self._positions] = [*values.values()]
        return bool((before != self._data.qpos).any())

    def launch(self) -> None:
        for dynamics, dof in zip(self._joints.values(), self._dofs, strict=True):
            if dynamics.speed is not None:
                self._data.qvel[dof] = dynamics.speed

    def prepare(self) -> None:
        """Each drive as an implicit spring and damper, which no stiffness can make unstable."""
        model, data, step = self._compiled, self._data, self._model.step
        for drive, number in self._driven:
            dof = model.jnt_dofadr[number]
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

    def finish(self) -> None:
        """After a step, hold each joint to its top speed, and set its friction for the next."""
        model, data = self._compiled, self._data
        if not self._joints:
            return
        speeds = data.qvel[self._dofs]
        if (over := np.abs(speeds) > self._top_speeds).any():
            excess = speeds - speeds.clip(-self._top_speeds, self._top_speeds)
            data.qvel[self._dofs] -= excess
            data.qpos[self._positions] -= excess * self._model.step
            self.capped |= {joint.name for joint, x in zip(self._joints, over, strict=True) if x}
        if self._rubbing:
            mujoco.mj_rnePostConstraint(model, data)
        for dynamics, number, tendon in self._rubbing:
            slips = abs(data.qvel[model.jnt_dofadr[number]]) > _SLIPPING
            body = model.jnt_bodyid[number]
            torque, force = data.cfrc_int[body].reshape(2, 3)
            arm = data.xanchor[number] - data.subtree_com[model.body_rootid[body]]
            load = np.linalg.norm(force) + np.linalg.norm(torque - np.cross(arm, force))
            friction = dynamics.friction if slips else dynamics.static_friction
            friction += dynamics.load_friction * float(load)
            model.tendon_frictionloss[tendon] = max(friction, ROUNDOFF)
