"""The layer of findings, as a USD tool opens it."""

import shutil

import numpy as np
import pytest
from pxr import Gf, Usd, UsdGeom
from report.scenes import passing

FINDING = "/SceneproofFindings/F1_gap"


@pytest.mark.parametrize(("unit", "up"), [(1.0, "Z"), (0.01, "Y")])
def test_it_opens_over_the_scene_with_its_camera_on_the_fault(tmp_path, unit, up):
    passing(tmp_path / "first", unit, up)
    moved = shutil.move(tmp_path / "first", tmp_path / "moved")
    stage = Usd.Stage.Open(f"{moved}/out/findings.usda")
    assert not stage.GetCompositionErrors()
    assert (UsdGeom.GetStageMetersPerUnit(stage), UsdGeom.GetStageUpAxis(stage)) == (unit, up)
    finding = stage.GetPrimAtPath(FINDING)
    assert finding.GetRelationship("sceneproof:culprits").GetTargets() == [
        "/World/Cart",
        "/World/Post",
    ]
    code = finding.GetAttribute("sceneproof:timeCode").Get().GetValue()
    assert code == pytest.approx(24)

    def metres(path):
        prim = stage.GetPrimAtPath(path)
        box = UsdGeom.BBoxCache(code, ["default"]).ComputeWorldBound(prim).ComputeAlignedRange()
        return np.array([box.GetMin(), box.GetMax()]) * unit

    cart = metres("/World/Cart")
    assert cart == pytest.approx(np.array([(4, 0, 0), (5, 1, 1)]), abs=1e-4)
    assert metres(f"{FINDING}/Subject") == pytest.approx(cart, abs=0.02)
    start, end = (metres(f"{FINDING}/Segment1{each}").mean(axis=0) for each in ("Start", "End"))
    assert start[0] == pytest.approx(5, abs=1e-4)
    assert end - start == pytest.approx((0.2, 0, 0), abs=1e-4)
    assert metres(f"{FINDING}/Segment1")[:, 0] == pytest.approx((5, 5.2), abs=1e-4)

    frustum = UsdGeom.Camera(finding.GetChild("Camera")).GetCamera(code).frustum
    for point in (start, end, *cart):
        assert frustum.Intersects(Gf.Vec3d(*(point / unit)))
    assert np.linalg.norm(np.array(frustum.position) * unit - start) < 10
    assert frustum.ComputeUpVector()["XYZ".index(up)] > 0.4
