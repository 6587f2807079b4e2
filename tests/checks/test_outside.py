"""Against the real packages."""

import pytest
from support import box, run, write_contract, write_scene

import sceneproof


def test_nvidias_rules_become_findings(tmp_path):
    wrong_extent = box("A", more="float3[] extent = [(0, 0, 0), (5, 5, 5)]")
    asked = [
        {"rules": ["ExtentsChecker", "Layout"]},
        {"rules": ["Layout"]},
        {"rules": ["Layout"], "skip": ["Layout"]},
        {},
    ]
    result = run(tmp_path, wrong_extent, *({"check": "nvidia", **each} for each in asked))
    assert [result[f"r{n}"].status for n in range(4)] == ["FAIL", "PASS", "UNKNOWN", "FAIL"]
    (finding,) = result["r0"].findings
    assert (finding.subject, finding.next_action) == ("/World/A", "repair_scene")
    assert "ExtentsChecker" in finding.message and "usd-validation-nvidia" in result["r0"].notes[0]
    # SimReady's plug-in is installed too, and its rules must not have joined the defaults.
    assert "simready" not in result["r3"].model_dump_json().lower()
    assert str(tmp_path) not in result.model_dump_json()


def test_a_simready_profile_fails_and_passes(tmp_path):
    asked = {"check": "simready", "profile": "Robotics-Prop", "profile_version": "3.0.0"}
    found = run(tmp_path, box("A"), asked)["r0"]
    assert (found.status, found.next_action) == ("FAIL", "repair_scene")
    assert "Robotics-Prop 3.0.0" in found.notes[0] and "simready." in found.findings[0].message
    labelled = box("A").replace(
        '"A"\n{',
        '"A" (prepend apiSchemas = ["SemanticsLabelsAPI:coco"])\n'
        '{\ntoken[] semantics:labels:coco = ["chair"]',
    )
    taxonomy = {"check": "simready", "profile": "Open-Taxonomy-COCO"}
    fields = ("asset_name", "asset_type", "source_file", "usd_date_generated")
    facts = "".join(f'string {field} = "chair"\n' for field in fields)
    header = f"customLayerData = {{\n{facts}dictionary SimReady_Metadata = {{\n{facts}}}\n}}"
    assert run(tmp_path, labelled, taxonomy, header=header)["r0"].status == "PASS"
    unlisted = labelled.replace("chair", "zzz")
    assert run(tmp_path, unlisted, taxonomy, header=header)["r0"].status == "FAIL"


@pytest.mark.parametrize(
    ("asked", "told", "action"),
    [
        ({"check": "nvidia", "skip": ["Geometri"]}, '"Geometry"', "review_specification"),
        ({"check": "simready", "profile": "Robotic-Prop"}, "Robotics-Prop", "review_specification"),
        ({"check": "nvidia", "timeout": "1 ms"}, "raise `timeout`", "fix_environment"),
    ],
)
def test_what_keeps_it_from_running_is_an_error(tmp_path, asked, told, action):
    scene = write_scene(tmp_path / "scene.usda", box("A"))
    result = sceneproof.check(scene, contract=write_contract(tmp_path / "c.json", asked))
    assert (result.verdict, result["r0"].next_action) == ("ERROR", action)
    assert told in result["r0"].findings[0].message


def test_a_missing_extra_says_how_to_install_it(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/usd_validation_nvidia.py").write_text("raise ModuleNotFoundError('absent')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    scene = write_scene(tmp_path / "scene.usda", box("A"))
    contract = write_contract(tmp_path / "c.json", {"check": "nvidia"})
    found = sceneproof.check(scene, contract=contract)["r0"]
    assert found.next_action == "fix_environment" and '".[nvidia]"' in found.findings[0].message


def test_a_delivery_that_leads_outside_is_not_handed_over(tmp_path):
    write_scene(tmp_path / "secret.usda", box("A"))
    body = 'def "A" (references = @../secret.usda@) {}\n' + box("B")
    scene = write_scene(tmp_path / "delivery/scene.usda", body)
    contract = write_contract(tmp_path / "c.json", {"check": "nvidia"})
    assert sceneproof.check(scene, contract=contract)["r0"].findings[0].code == "unsound-files"
