"""`joints:` and `reach` against dense sampling, FCL and independent forward kinematics."""

import os

import numpy as np
import pytest
import trimesh
from checks.poses.mechanisms import RandomArm

from sceneproof.scene.posing import Posing
from sceneproof.scene.scene import Scene

SEEDS = range(int(os.environ.get("SCENEPROOF_SEEDS", "2")))
SAMPLES, ROUNDING = 120, 2e-5
ARM = {"select": "/W/Arm/*", "joints": "/W/Joints"}


def arm_of(seed):
    return RandomArm(seed, (2, 5, 3, 1, 6)[seed % 5])


def numbers(finding):
    return int(finding.subject[-1]), int((finding.other or "0")[-1])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_posed_scene_agrees_with_independent_kinematics(seed):
    arm = arm_of(seed)
    (pose,) = arm.samples(1)
    layout = Posing(Scene.of_stage(arm.stage)).posed(pose).layout
    turn, shift = arm.placed(pose)[-1]
    tool = layout.nodes[arm.tool_path].pose.matrix[3, :3]
    assert tool == pytest.approx(turn @ arm.tool + shift, abs=ROUNDING)
    for part, points in zip(layout.parts, arm.points(pose), strict=False):
        placed = part.shape.points @ part.pose.matrix[:3, :3] + part.pose.matrix[3, :3]
        assert placed == pytest.approx(points, abs=ROUNDING)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_pair_passes_that_a_sample_fails_and_each_failing_pose_fails(seed):
    arm = arm_of(seed)
    poses = arm.samples(SAMPLES)
    gaps = np.array([arm.gaps(pose) for pose in poses])
    least = gaps.min(axis=0)
    # A limit just past one pair's sampled distance, so that a loose bound would show.
    limit = np.sort(least[least > 0.001])[0] + 0.001
    against = {**ARM, "target": "/W/Things/*"}
    near, clash = arm.rows(
        {"check": "clearance", "min": limit, **against}, {"check": "no_overlap", **against}
    )
    assert all(each.status == "FAIL" for each in near.findings + clash.findings)
    found = {numbers(each): each for each in near.findings}
    assert found.keys() >= {*map(tuple, np.argwhere(least < limit - ROUNDING).tolist())}
    for pair, finding in found.items():
        assert arm.allows(finding.pose)
        assert arm.gaps(finding.pose)[pair] == pytest.approx(finding.measured, abs=ROUNDING)
        assert finding.measured < limit
        assert len(finding.pose) > 3 or finding.measured <= least[pair] * 1.002 + 1e-4
    clashes = {numbers(each): each for each in clash.findings}
    for (i, j), finding in clashes.items():
        assert arm.allows(finding.pose)
        assert arm.depth(finding.pose, i, arm.things[j]) > 0.0005
    for sample, i, j in np.argwhere(gaps == 0).tolist():
        if (i, j) not in clashes:
            assert arm.depth(poses[sample], i, arm.things[j]) < 0.001 + ROUNDING


@pytest.mark.parametrize("seed", SEEDS)
def test_boxes_hold_what_the_samples_show(seed):
    arm = arm_of(seed)
    points = np.array([np.vstack(arm.points(pose)) for pose in arm.samples(SAMPLES)])
    low, high = points.min(axis=(0, 1)), points.max(axis=(0, 1))
    tight, wide = [(low + 0.003).tolist(), high.tolist()], [[-3] * 3, [3] * 3]
    corner = points.reshape(-1, 3)[points[..., 0].argmax()]
    zone = np.array([corner - 0.004, corner + 0.1])
    out, within, enters = arm.rows(
        {"check": "inside", "box": tight, **ARM},
        {"check": "inside", "box": wide, **ARM},
        {"check": "keep_clear", "box": zone.tolist(), **ARM},
    )
    assert (out.status, within.status, enters.status) == ("FAIL", "PASS", "FAIL")
    assert out.measured >= 0.003 - 1e-4
    for finding in out.findings:
        posed = arm.points(finding.pose)[numbers(finding)[0]]
        beyond = max((tight[0] - posed).max(), (posed - tight[1]).max())
        assert beyond == pytest.approx(finding.measured, abs=ROUNDING)
    for finding in enters.findings:
        assert arm.depth(finding.pose, numbers(finding)[0], trimesh.creation.box(bounds=zone)) > 0


@pytest.mark.parametrize("seed", SEEDS)
def test_what_a_pose_reaches_is_reached(seed):
    arm = arm_of(seed)

    def tool(pose):
        turn, shift = arm.placed(pose)[-1]
        return turn @ arm.tool + shift, turn[:, 2]

    poses = arm.samples(SAMPLES)
    point, direction = tool(poses[0])
    asked = {"check": "reach", "select": arm.tool_path, "points": [point.tolist()]}
    beyond = [0, 0, 0.6 * len(arm.links) + 0.1]
    plain, aimed, far = arm.rows(
        asked, {**asked, "direction": direction.tolist()}, {**asked, "points": [beyond]}
    )
    assert (plain.status, aimed.status, far.status) == ("PASS", "PASS", "FAIL")
    assert np.linalg.norm(tool(far.findings[0].pose)[0] - beyond) == pytest.approx(
        far.measured, abs=ROUNDING
    )
    sampled = min(np.linalg.norm(tool(pose)[0] - beyond) for pose in poses)
    assert far.measured <= sampled * 1.002 + 1e-4
