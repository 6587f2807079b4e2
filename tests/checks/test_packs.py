import json
import subprocess
import sys

import pytest
from support import ROOT, box, group, ops, row, write_contract, write_scene

import sceneproof
from sceneproof.acceptance.contract import read_contract
from sceneproof.checks import packs
from sceneproof.cli.main import main
from sceneproof.report.reference import example

BUDGET = {"check": "polygon_budget", "select": "/World/*"}
SCENE = box("Bolt", high=(0.01, 0.01, 0.01)) + group("Pair", box("A"), box("B", high=(2, 2, 2)))


def test_the_example_pack_gets_selection_units_and_findings(tmp_path):
    found = row(tmp_path, SCENE, BUDGET | {"max": 11, "ignore_under": "2 cm"})
    assert (found.status, found.measured, found.subjects.total) == ("FAIL", 24, 2)
    assert [(each.subject, each.message, each.next_action) for each in found.findings] == [
        ("/World/Pair", "has 24 triangles; remove 13", "repair_scene")
    ]
    assert row(tmp_path, SCENE, BUDGET | {"max": 24}).status == "PASS"
    assert row(tmp_path, SCENE, BUDGET | {"max": 24, "select": "/World/No"}).status == "FAIL"


def test_a_pack_cannot_pass_an_interval_that_it_only_sampled(tmp_path):
    moving = box("A", more=ops(translate={0: (0, 0, 0), 2: (1, 0, 0)}))
    asked = BUDGET | {"max": 12, "during": [0, 2]}
    assert row(tmp_path, moving, asked, seconds=2).status == "UNKNOWN"


def test_it_is_listed_documented_and_in_the_schema(capsys):
    assert main(["checks"]) == 0
    listed = capsys.readouterr().out
    assert "polygon_budget (sceneproof-polygon-budget 1.0.0): Each subject" in listed
    assert all(example(check) in listed for check in packs.installed().checks.values())
    assert main(["checks", "polygon_budget", "--markdown"]) == 0
    assert "| `ignore_under` | length | 0 mm |" in capsys.readouterr().out
    assert main(["checks", "polygon_budgte"]) == 4
    assert main(["schema"]) == 0
    assert "polygon_budget" in json.loads(capsys.readouterr().out)["$defs"]


def test_the_docs_show_the_example_pack_as_it_is():
    source = (ROOT / "examples/polygon_budget/sceneproof_polygon_budget.py").read_text()
    assert source.partition("\n\n")[2] in (ROOT / "docs/python.md").read_text()


@pytest.mark.parametrize("check", packs.installed().checks.values(), ids=lambda check: check.kind)
def test_every_example_is_a_valid_requirement(tmp_path, check):
    (tmp_path / "label.png").touch()
    (tmp_path / "equipment.csv").write_text("tag\nP1\n")
    (tmp_path / "lines.csv").write_text("from,to\nP1,T1\n")
    (tmp_path / "c.yaml").write_text(f"sceneproof: 1\nrequirements:\n{example(check)}")
    assert isinstance(read_contract(tmp_path / "c.yaml").clauses[0].body, check)


FAULTY = """
from sceneproof import Check, Measurement

class Base(Check):
    def sentence(self): return "It holds"
    def measure(self, subject): return Measurement(True)

class Size(Base):
    kind = "size"

class Crash(Base):
    kind = "crash"
    def measure(self, subject): return 1 / 0

class Truthy(Base):
    kind = "truthy"
    def measure(self, subject): return Measurement("no")

class Unsure(Base):
    kind = "unsure"
    def measure(self, subject): return Measurement(None)

class Twin(Base):
    kind = "polygon_budget"
"""


@pytest.fixture
def faulty_pack(tmp_path, monkeypatch):
    info = tmp_path / "site" / "faulty-2.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: faulty\nVersion: 2\n")
    entries = [f"{name} = faulty:{name}" for name in ("Size", "Crash", "Truthy", "Unsure", "Twin")]
    (info / "entry_points.txt").write_text(
        "\n".join(["[sceneproof.checks]", *entries, "g = gone:G"])
    )
    (info.parent / "faulty.py").write_text(FAULTY)
    monkeypatch.syspath_prepend(info.parent)
    packs.installed.cache_clear()
    yield
    packs.installed.cache_clear()


def test_a_faulty_pack_harms_only_its_own_rows(tmp_path, faulty_pack):
    scene = write_scene(tmp_path / "scene.usda", box("A"))
    asked = [{"check": kind, "select": "/World/A"} for kind in ("crash", "truthy", "unsure")]
    size = {"check": "size", "select": "/World/A", "size": [2, 2, 2]}
    result = sceneproof.check(scene, contract=write_contract(tmp_path / "c.json", *asked, size))
    assert [each.status for each in result.requirements[:4]] == [
        "ERROR",
        "ERROR",
        "UNKNOWN",
        "FAIL",
    ]
    contested = write_contract(tmp_path / "c.json", BUDGET | {"max": 1})
    error = sceneproof.check(scene, contract=contested).error
    assert "both have a check" in error and "No module named 'gone'" in error


def test_no_pack_is_loaded_for_built_in_checks(tmp_path):
    contract = write_contract(tmp_path / "c.json", {"check": "closed", "select": "/World/A"})
    code = (
        "import pathlib, sys; from sceneproof.acceptance.contract import read_contract; "
        "read_contract(pathlib.Path(sys.argv[1])); "
        "sys.exit('sceneproof_polygon_budget' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, contract], check=False).returncode == 0
