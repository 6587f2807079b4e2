"""Holds the simulation of converted robots against MuJoCo's own run of their MJCF.

    python studies/simulation/compare.py MJCF_FOLDER USD_FOLDER [NAME ...]

MJCF_FOLDER holds the packages that `MODELS` names (`pip install --no-deps --target`). USD_FOLDER
holds a folder for each model, written by `mujoco_usd_converter`. It exits with 1 if a model
neither follows nor is UNKNOWN.
"""

import sys
from pathlib import Path

import mujoco
import numpy as np
from pxr import Usd

from sceneproof.physics.simulation import simulate
from sceneproof.physics.trajectory import quiet_engine
from sceneproof.scene.kinematics import InvalidPhysics, KinematicTree, Untranslatable
from sceneproof.scene.scene import Scene

SECONDS, TOLERANCE = 1.0, 0.005
REACH = 0.1
"""Metres. A link's turn counts too, as the move of points this far along each of its axes."""
MODELS = {
    "ur5e": "robosuite/models/assets/robots/ur5e/robot.xml",
    "iiwa": "robosuite/models/assets/robots/iiwa/robot.xml",
    "jaco_arm": "dm_control/third_party/kinova/jaco_arm.xml",
    "ant": "gymnasium/envs/mujoco/assets/ant.xml",
    "hopper": "gymnasium/envs/mujoco/assets/hopper.xml",
    "half_cheetah": "gymnasium/envs/mujoco/assets/half_cheetah.xml",
    "walker2d": "gymnasium/envs/mujoco/assets/walker2d.xml",
    "dm_humanoid": "dm_control/suite/humanoid.xml",
    "double_pendulum": "gymnasium/envs/mujoco/assets/inverted_double_pendulum.xml",
    "rs_panda": "robosuite/models/assets/robots/panda/robot.xml",
    "sawyer": "robosuite/models/assets/robots/sawyer/robot.xml",
    "kinova3": "robosuite/models/assets/robots/kinova3/robot.xml",
    "gym_humanoid": "gymnasium/envs/mujoco/assets/humanoid.xml",
    "standup": "gymnasium/envs/mujoco/assets/humanoidstandup.xml",
    "dm_cheetah": "dm_control/suite/cheetah.xml",
    "dm_hopper": "dm_control/suite/hopper.xml",
    "dm_walker": "dm_control/suite/walker.xml",
    "dm_quadruped": "dm_control/suite/quadruped.xml",
    "dm_manipulator": "dm_control/suite/manipulator.xml",
    "ball_in_cup": "dm_control/suite/ball_in_cup.xml",
    "humanoid_cmu": "dm_control/suite/humanoid_CMU.xml",
    "fetch_reach": "gymnasium_robotics/envs/assets/fetch/reach.xml",
    "shadow_hand": "gymnasium_robotics/envs/assets/hand/reach.xml",
}


def own_run(mjcf: Path) -> tuple[np.ndarray, np.ndarray]:
    """The times, and four points of each link at each."""
    model = mujoco.MjModel.from_xml_path(str(mjcf))
    data, points = mujoco.MjData(model), []
    times = np.arange(int(SECONDS / model.opt.timestep) + 1) * model.opt.timestep
    for _ in times:
        mujoco.mj_kinematics(model, data)
        arms = REACH * data.xmat[1:].reshape(-1, 3, 3).transpose(0, 2, 1)
        points.append(data.xpos[1:, None] + np.pad(arms, ((0, 0), (1, 0), (0, 0))))
        mujoco.mj_step(model, data)
    return times, np.array(points)


def compare(mjcf: Path, usd: Path) -> tuple[str, str]:
    with quiet_engine():
        times, wanted = own_run(mjcf)
    motion = f"links move {np.linalg.norm(wanted - wanted[0], axis=3).max() * 1000:.0f} mm"
    scene = Scene.of_stage(Usd.Stage.Open(str(usd)))
    try:
        run = simulate(scene, SECONDS)
    except Untranslatable as error:
        return "FAIL" if isinstance(error, InvalidPhysics) else "UNKNOWN", f"{motion}; {error}"
    nodes = run.scene.layout.nodes
    # The converter writes the bodies in MuJoCo's order.
    poses = np.stack([nodes[x].pose.matrices(times) for x in KinematicTree(scene).bodies], axis=1)
    found = poses[:, :, 3:, :3] + np.pad(
        REACH * poses[:, :, :3, :3], ((0,) * 2, (0, 0), (1, 0), (0, 0))
    )
    off = float(np.linalg.norm(found - wanted, axis=3).max())
    if off > TOLERANCE and run.rerun:
        spread = max(each[-1] for each in run.rerun.spreads.values())
        return (
            "UNKNOWN",
            f"{motion}; off by {off * 1000:.0f} mm; a rerun parts by {spread * 1000:.0f} mm",
        )
    return "follows" if off <= TOLERANCE else "DIFFERS", f"{motion}; off by {off * 1000:.3f} mm"


def main(sources: str, converted: str, *names: str) -> int:
    verdicts = []
    for name in names or MODELS:
        (usd,) = (Path(converted) / name).glob("*.usd*")
        verdict, detail = compare(Path(sources) / MODELS[name], usd)
        print(f"{name:20} {verdict:8} {detail}", flush=True)
        verdicts.append(verdict)
    return int(not {"follows", "UNKNOWN"}.issuperset(verdicts))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
