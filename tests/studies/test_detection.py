"""The detection study: its materials, a slice of it, and the page that reports it."""

import json
import runpy

import numpy as np
import pytest
from pxr import Usd, UsdGeom
from support import ROOT

STUDY = ROOT / "studies" / "detection"


@pytest.fixture(scope="module")
def study():
    return runpy.run_path(str(STUDY / "run.py"))


def read(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def test_the_data_has_every_case_and_the_page_shows_it(study):
    records = read(STUDY / "results.jsonl")
    cases = [about for name in study["faults"].EXAMPLES for about, _ in study["cases"](name)]
    by_case = {(it["example"], it["case"]): it for it in records}
    assert len(by_case) == len(records) == len(cases)
    assert all(by_case[it["example"], it["case"]].items() >= it.items() for it in cases)
    assert study["tables"].tables(records) in (ROOT / "docs/studies.md").read_text(encoding="utf-8")


def test_a_slice_gives_what_is_on_record_and_resumes_after_a_kill(study, tmp_path):
    pytest.importorskip("usd_validation_nvidia")
    out = tmp_path / "results.jsonl"
    arguments = ["panel", "tray", "--every", "25", "--out", str(out)]
    study["main"](arguments)
    count = len(read(out))
    out.write_bytes(out.read_bytes()[:-20])
    study["main"](arguments)
    again, recorded = read(out), [it | {"cpu": 0} for it in read(STUDY / "results.jsonl")]
    assert len(again) == count
    assert {it["group"] for it in again} == {"breaking", "other", "harmless"}
    assert [it for it in again if it | {"cpu": 0} not in recorded] == []


def boxes(scene):
    """Of each gprim at 1 s, in metres, by USD's own arithmetic."""
    stage = Usd.Stage.Open(str(scene))
    bounds, unit = UsdGeom.BBoxCache(30, ["default"]), UsdGeom.GetStageMetersPerUnit(stage)
    gprims = (it for it in stage.Traverse(Usd.TraverseInstanceProxies()) if it.IsA(UsdGeom.Gprim))
    found = {it.GetPath(): bounds.ComputeWorldBound(it).ComputeAlignedRange() for it in gprims}
    return {path: np.array([box.min, box.max]) * unit for path, box in found.items()}


def test_a_rewrite_changes_the_order_and_instancing_but_moves_nothing(study, tmp_path):
    original = boxes(ROOT / "examples/press_line/repaired.usda")
    for number, rewrite in enumerate(study["rewrites"].rewrites("press_line", 14)):
        (folder := tmp_path / str(number)).mkdir()
        scene = study["deliver"]("press_line", rewrite, folder)
        found, stage = boxes(scene), Usd.Stage.Open(str(scene))
        assert found.keys() == original.keys()
        assert (list(found) == list(original)) == (rewrite.order == "kept")
        assert bool(stage.GetPrototypes()) == (rewrite.instancing != "kept")
        assert max(np.abs(found[path] - box).max() for path, box in original.items()) < 1e-5
