"""A drafted contract notices damage, and an audit asks about what nothing covers."""

import json

import pytest
from advisers.scripted import PANEL, Script
from scene.test_conversion import skinned
from support import box, group, ops, write_contract, write_scene

import sceneproof
from sceneproof.acceptance.contract import read_contract
from sceneproof.cli.main import main
from sceneproof.workflows.advising import audit, draft
from sceneproof.workflows.options import AuditOptions, DraftOptions

PAINT = """def Material "Paint" {
token outputs:surface.connect = </World/Paint/S.outputs:surface>
def Shader "S" {
uniform token info:id = "UsdPreviewSurface"
color3f inputs:diffuseColor = %s
token outputs:surface
}
}
"""


def room(path, crates=3, shift=0, tall=1, lift=0, red=1, reach=2, extra="", faces=6):
    body = box("Floor", (-9, -9, -1), (9, 9, 0)) + PAINT % str((red, 0, 0)) + extra
    for n in range(crates):
        x = 2 * n + shift * (n == 1)
        body += box(f"Crate_{n}", (x, 0, lift), (x + 1, 1, tall + lift), faces=faces)
    painted = box("Body", (0, 3, 0), (1, 4, 1), "rel material:binding = </World/Paint>")
    body += group("Cart", painted, more=ops(translate={0: (0, 0, 0), 2: (reach, 0, 0)}))
    return write_scene(path, body, seconds=2)


@pytest.fixture(scope="module")
def drafted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("draft")
    draft(room(folder / "good.usda"), DraftOptions(out=folder / "contract.yaml"))
    return folder / "contract.yaml"


def test_the_scene_meets_its_draft(drafted):
    assert sceneproof.check(drafted.with_name("good.usda"), contract=drafted).verdict == "ACCEPT"


@pytest.mark.parametrize(
    ("damage", "noticed"),
    [
        ({"crates": 2}, "crate-count"),
        ({"shift": 0.01}, "crate-1-position"),
        ({"tall": 1.01}, "crate-size"),
        ({"lift": 0.05}, "crate-rests-on"),
        ({"faces": 5}, "crate-closed"),
        ({"red": 0.5}, "paint-material"),
        ({"reach": 1.9}, "cart-path"),
        ({"reach": 3}, "cart-speed"),
        ({"extra": box("Stray", (-5, -5, 0), (-4, -4, 1))}, "top-count"),
    ],
)
def test_a_draft_notices_damage(tmp_path, drafted, damage, noticed):
    result = sceneproof.check(room(tmp_path / "scene.usda", **damage), contract=drafted)
    assert (result.verdict, result[noticed].status) == ("REJECT", "FAIL")


def test_a_long_series_is_one_group_and_says_what_it_misses(tmp_path):
    body = "".join(box(f"Tile_{n}", (n, 0, 0), (n + 0.5, 1, 1)) for n in range(250))
    made = draft(write_scene(tmp_path / "a.usda", body), DraftOptions(out=tmp_path / "a.yaml"))
    assert len(made.kinds) < 10
    assert "unnoticed for /World/Tile_*" in made.notes[0]


def test_draft_never_overwrites_and_can_await_approval(tmp_path, capsys):
    command = ["draft", str(PANEL / "repaired.usda"), "--out", str(tmp_path / "a.yaml")]
    assert main([*command, "--proposed"]) == 0
    assert main(command) == 4
    assert "never overwritten" in capsys.readouterr().err
    assert read_contract(tmp_path / "a.yaml").proposed


def test_a_draft_does_not_excuse_a_broken_delivery(tmp_path):
    scene = room(tmp_path / "a.usda", extra=group("Lost", meta="references = @gone.usda@"))
    assert "delivery.files is FAIL" in draft(scene, DraftOptions(out=tmp_path / "a.yaml")).notes[0]
    assert sceneproof.check(scene, contract=tmp_path / "a.yaml").verdict == "REJECT"


def topics(found):
    return [(each.topic, each.subjects[0]) for each in found.questions if each.subjects]


def test_an_audit_starts_from_what_nothing_touches(tmp_path, capsys):
    scene = room(tmp_path / "a.usda", extra=box("Lamp", (0, 0, 5), (1, 1, 6)))
    closed = {"check": "closed", "select": "/World/Crate_* + /World/Floor"}
    contract = write_contract(tmp_path / "a.json", closed, rules={"suspect.floating": "skip"})
    assert topics(audit(scene, AuditOptions(contract=contract))) == [
        ("suspect", "/World/Lamp"),
        ("part", "/World/Lamp"),
        ("part", "/World/Cart"),
        ("motion", "/World/Cart/Body"),
        ("material", "/World/Paint"),
    ]
    declared = tmp_path / "declared.json"
    item = {"id": "cart", "says": "The cart is a guess", "about": "/World/Cart + /World/Paint"}
    declared.write_text(json.dumps({"sceneproof": 1, "declared": [item]}))
    flags = ["--contract", str(contract), "--declared", str(declared), "--json"]
    assert main(["audit", str(scene), *flags]) == 0
    asked = json.loads(capsys.readouterr().out)["questions"]
    assert [each["subjects"] for each in asked] == [["/World/Lamp"]] * 2


def test_an_audit_reads_an_obj_file_in_the_contracts_unit(tmp_path):
    scene = tmp_path / "plate.obj"
    scene.write_text("v 0 0 0\nv 200 0 0\nv 0 100 0\nf 1 2 3\n")
    unit = {"unit": "1 mm", "up": "z"}
    contract = write_contract(tmp_path / "a.json", {"gap": "Fatigue"}, conversion=unit)
    cited = [
        each.citations[0].text for each in audit(scene, AuditOptions(contract=contract)).questions
    ]
    assert any("measures 0.2 × 0.1 × 0 m" in text for text in cited)


def test_a_draft_leaves_an_audit_nothing_to_ask(drafted):
    assert audit(drafted.with_name("good.usda"), AuditOptions(contract=drafted)).questions == []


def test_a_model_adds_only_questions_with_real_citations():
    def asking(question, *cited):
        return {"question": question, "citations": [{"record": r, "text": t} for r, t in cited]}

    real = ("R1", "measures 0.24 × 0.16 × 0 m")
    invented = [asking("A?", ("R1", "is steel")), asking("B?", real, ("R99", "x")), asking("C?")]
    script = Script({"questions": [asking("Why no thickness?", real), *invented]})
    found = audit(PANEL / "scene.usda", AuditOptions(), script.model)
    assert [each.by for each in found.questions] == ["measurement", "model"]
    assert [note[-2:] for note in found.notes] == ["A?", "B?", "C?"]
    assert "/World/Panel" not in script.questions[0].instructions


def test_a_models_junk_loses_nothing():
    found = audit(PANEL / "scene.usda", AuditOptions(), Script("junk").model)
    assert topics(found) == [("part", "/World/Panel")]
    assert "no JSON" in found.error


def test_a_draft_leaves_out_motion_that_was_not_converted(tmp_path, monkeypatch):
    monkeypatch.setattr("sceneproof.scene.conversion.gltf._MOST_BAKED_POINTS", 40)
    scene = skinned().save(tmp_path / "a.glb")
    draft(scene, DraftOptions(out=tmp_path / "contract.yaml"))
    assert sceneproof.check(scene, contract=tmp_path / "contract.yaml").verdict == "ACCEPT"
