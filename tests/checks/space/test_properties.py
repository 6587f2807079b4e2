"""What the pair checks say of random linkages, against dense sampling and against retellings."""

import os

import numpy as np
import pytest
from checks.space.linkages import SECONDS, Telling, distance_at, random_scene, write
from geometry.solids import random_move
from support import write_contract

import sceneproof
from sceneproof.checks.doubts import weighing

SEEDS = range(int(os.environ.get("SCENEPROOF_SEEDS", "4")))
ARM = "/World/Arm_0"
TARGETS = {"posts": [f"/World/Post_{n}" for n in range(3)], "arm": ["/World/Arm_1"]}
TELLINGS = {
    "centimetres": Telling(unit=0.01),
    "y up": Telling(up="Y"),
    "another clock": Telling(rate=60, start=1001),
    "moved": Telling(move=random_move(np.random.default_rng(3), 20)),
    "instanced": Telling(instanced=True),
}


def checked(folder, scene, told, requirements):
    folder.mkdir()
    write(folder / "scene.usdc", scene, told)
    rules = {f"suspect.{name}": "skip" for name in ("stretch", "overlap", "floating")}
    contract = write_contract(folder / "contract.json", *requirements, rules=rules)
    result = sceneproof.check(folder / "scene.usdc", contract=contract)
    return [result[f"r{index}"] for index in range(len(requirements))]


def asked(targets, least, greatest):
    """Limits a little to either side of the sampled extremes."""
    pair = {"select": ARM, "target": targets}
    return [
        {"check": "clearance", **pair, "min": max(0.9 * least, 0.002)},
        {"check": "clearance", **pair, "min": least + 0.002},
        {"check": "touches", **pair, "tolerance": greatest * 1.1},
        {"check": "touches", **pair, "tolerance": greatest - 0.002},
        {"check": "no_overlap", **pair},
    ]


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("seed", SEEDS)
def test_verdicts_agree_with_dense_sampling_however_the_scene_is_told(
    tmp_path, monkeypatch, seed, kind
):
    monkeypatch.setattr(weighing, "KINDS", ())  # Random links are adrift from each other.
    scene, targets = random_scene(seed), TARGETS[kind]
    stage = write(tmp_path / "oracle.usdc", scene, Telling())
    sampled = [distance_at(stage, ARM, targets, time) for time in np.linspace(0, SECONDS, 201)]
    least, greatest = min(sampled), max(sampled)
    requirements = asked(targets, least, greatest)

    rows = checked(tmp_path / "plain", scene, Telling(), requirements)

    assert {row.status for row in rows} <= {"PASS", "FAIL"}, [row.findings for row in rows]
    for row, wanted in zip(rows[:2], requirements[:2], strict=True):
        assert row.measured <= least * 1.005 + 3e-4
        assert row.status == "FAIL" or least >= wanted["min"]
        for finding in row.findings:
            then = distance_at(stage, ARM, [finding.other], finding.time)
            assert then < wanted["min"]
            assert then == pytest.approx(finding.measured, abs=1e-4)
    for row, wanted in zip(rows[2:4], requirements[2:4], strict=True):
        assert row.status == "FAIL" or greatest <= wanted["tolerance"]
        for finding in row.findings:
            assert distance_at(stage, ARM, targets, finding.time) > wanted["tolerance"]
            assert finding.measured >= greatest * 0.97
    for finding in rows[4].findings:
        assert distance_at(stage, ARM, [finding.other], finding.time) < 1e-6
    # Surfaces that cross on several samples running have done more than graze.
    assert rows[4].status == "FAIL" or (np.convolve(sampled, np.ones(4), "valid") > 0).all()

    name = list(TELLINGS)[(seed + (kind == "arm") * 2) % len(TELLINGS)]
    retold = checked(tmp_path / "retold", scene, TELLINGS[name], requirements)
    assert [row.status for row in retold] == [row.status for row in rows], name
    assert retold[1].measured == pytest.approx(rows[1].measured, rel=0.005, abs=3e-4)
