"""A breach of each clause of the dairy's brief is caught by the row that states it."""

import runpy
from functools import cache

import pytest
from pxr import Gf, Sdf, Usd, UsdGeom
from support import ROOT

import sceneproof
from sceneproof.acceptance.contract import read_contract
from sceneproof.acceptance.runner import run_clause
from sceneproof.checks.context import Context
from sceneproof.scene.scene import Scene

DAIRY = ROOT / "examples" / "dairy"
RAW, BUFFER = "/World/Equipment/RawTank", "/World/Equipment/BufferTank"
PRODUCT = "/World/Pipes/Product"


def scaled(path, *factors):
    def plant(stage):
        UsdGeom.Xformable(stage.GetPrimAtPath(path)).AddScaleOp(opSuffix="breach").Set(factors)

    return plant


def moved(path, *by):
    def plant(stage):
        place = stage.GetAttributeAtPath(f"{path}.xformOp:translate")
        place.Set(place.Get() + Gf.Vec3d(*by))

    return plant


def removed(path):
    return lambda stage: stage.GetPrimAtPath(path).SetActive(False)


def set_to(path, value):
    return lambda stage: stage.GetAttributeAtPath(path).Set(value)


@cache
def maker():
    return runpy.run_path(str(DAIRY / "make.py"))


def with_nozzle(path, *nozzle):
    return lambda stage: maker()["add_nozzle"](maker()["Node"](stage.GetPrimAtPath(path)), *nozzle)


def product_through(*route):
    def plant(stage):
        stage.RemovePrim(PRODUCT)
        pipes = maker()["Node"](stage.GetPrimAtPath("/World/Pipes"))
        maker()["add_pipe"](pipes, "Product", "Stainless", [(0.6, 1.5, 1.4), (1, 1.5, 1.4), *route])

    return plant


BREACHES = [
    ("listed-heights", scaled("/World/Equipment/Pump", 1, 1, 1.05), "/World/Equipment/Pump"),
    ("capacities", scaled(f"{BUFFER}/Shell", 0.95, 0.95, 1), f"{BUFFER}/Shell"),
    ("buffer-smaller", scaled(f"{BUFFER}/Shell", 1.6, 1.6, 1), f"{BUFFER}/Shell"),
    ("manways", removed(f"{BUFFER}/Manway"), BUFFER),
    ("manways", set_to(f"{BUFFER}.plant:type", Sdf.ValueBlock()), BUFFER),
    ("labels", set_to(f"{BUFFER}/Label.plant:text", "T-101"), f"{BUFFER}/Label"),
    ("pasteuriser-second", moved(RAW, 7, -3, 0), RAW),
    ("buffer-third", moved(BUFFER, -5, -3, 0), "/World/Equipment/Pasteuriser"),
    ("filler-last", moved("/World/Equipment/Filler", -5, -2, 0), BUFFER),
    ("clear-height", moved("/World/Room/CableTray", 0, 0, -0.31), "/World/Room/Floor"),
    ("lines", product_through((1, 1.5, 2.2), (1.95, 1.5, 2.2)), "wrong-nozzle"),
    ("lines", with_nozzle(BUFFER, "SampleOutlet", (0, 1.05, 2.2), "y", -0.25), "open-nozzle"),
    ("lines", with_nozzle("/World/Pipes/Feed", "Tee", (-2.6, 1.7, 1), "y", -0.2), "open-end"),
    ("as-drawn", removed(PRODUCT), "missing-line"),
    ("stream", product_through((1, -0.15, 1.4), (2.8, -0.15, 1.4)), "wrong-order"),
]


@cache
def clauses():
    return {each.heading.id: each for each in read_contract(DAIRY / "contract.yaml").clauses}


def breached(plant):
    stage = Usd.Stage.Open(Sdf.Layer.OpenAsAnonymous(str(DAIRY / "repaired.usda")))
    plant(stage)
    return stage


@pytest.mark.parametrize(("name", "plant", "sign"), BREACHES, ids=[each[0] for each in BREACHES])
def test_a_breach_is_caught(name, plant, sign):
    """`sign` is the subject or the code of a finding."""
    row = run_clause(clauses()[name], Context(Scene.of_stage(breached(plant))))
    assert row.status == "FAIL"
    assert sign in [word for each in row.findings for word in (each.subject, each.code)]


def test_a_label_is_read_against_its_own_tank_s_tag():
    pytest.importorskip("rapidocr")
    stage = breached(set_to(f"{BUFFER}.plant:tag", "T-101"))
    row = sceneproof.check(stage, contract=DAIRY / "labels.yaml")["labels-legible"]
    assert [(each.subject, each.status) for each in row.findings] == [(f"{BUFFER}/Label", "FAIL")]
    assert "T-301" in row.findings[0].message and row.subjects.passed == 1
