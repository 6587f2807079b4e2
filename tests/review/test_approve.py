"""What is approved, and what needs approval again."""

import shutil
from pathlib import Path

import pytest
from support import attribute, box, group, ops

import sceneproof
from sceneproof.checks.registry import CHECKS
from sceneproof.cli.main import main

CLOSED = {"id": "closed", "check": "closed", "select": "//Body"}
SLIDES = ops(translate={0: (3, 0, 0), 1: (4, 0, 0)})


def material(name, red=1):
    return (
        f'def Material "{name}"\n{{\n'
        f"token outputs:surface.connect = </World/{name}/S.outputs:surface>\n"
        'def Shader "S"\n{\nuniform token info:id = "UsdPreviewSurface"\n'
        f"color3f inputs:diffuseColor = ({red}, 0, 0)\ntoken outputs:surface\n}}\n}}\n"
    )


def crate(more="", wears=None, name="Crate"):
    binding = f"rel material:binding = </World/{wears}>" if wears else ""
    api = 'prepend apiSchemas = ["MaterialBindingAPI"]'
    return group(name, box("Box"), more=f"{more}\n{binding}", meta=api)


def standing(job, **more):
    result = job.check(**more)
    return result.approval, result.verdict


def test_measuring_before_approval_accepts_nothing(job):
    job.contract(proposed=True)
    assert job.check()["size"].status == "PASS"
    assert standing(job) == ("pending", "NEEDS_REVIEW")
    job.approve()
    assert standing(job, require_approval=True) == ("recorded", "ACCEPT")
    assert job.check().approved.by == "owner"
    job.deliver(handle=0.2)
    assert standing(job) == ("recorded", "ACCEPT")


def test_an_implicit_approval_can_be_refused(job, capsys):
    job.contract()
    assert standing(job) == ("implicit", "ACCEPT")
    assert main(["check", "job/scene.usda", "--contract=contract.json", "--require-approval"]) == 3
    assert "sceneproof approve CONTRACT" in capsys.readouterr().out


def test_it_shows_what_is_checked_and_what_changed(job):
    job.contract({**CLOSED, "says": "All is \x1b[31mwell", "optional": True}, job.ask("front"))
    shown = job.approve()
    assert "//Body measures 1 × 1 × 1 m" in shown and "it may match nothing" in shown
    assert "\x1b" not in shown and "Since" not in shown
    job.contract(job.ask("front", severity="advisory"), job.ask("rear"))
    changes = job.approve().partition("Since owner approved it")[2]
    assert "removed  closed" in changes and "added    rear" in changes
    assert "changed  front" in changes and "differs in: severity" in changes


def test_without_a_terminal_or_a_yes_nothing_is_approved(job, typing, capsys):
    line = ["approve", "contract.json", "--review=review", "--by=owner"]
    assert main(line) == 4 and "add --yes" in capsys.readouterr().err
    for answer in ("", "no"):
        typing(answer)
        assert main(line) == 3
    assert "--by is empty" in job.refused("approve contract.json --by ' ' --yes")
    assert not Path("review").exists()
    typing("y")
    assert main(line) == 0 and job.check().approval == "recorded"


@pytest.mark.parametrize(
    ("rows", "top", "named"),
    [
        ([{**CLOSED, "select": "//Handle"}], {}, "closed was changed"),
        ([{**CLOSED, "severity": "advisory"}], {}, "closed was changed"),
        ([], {}, "closed was removed"),
        ([CLOSED], {"intended_use": "A film"}, "intended_use was added"),
        ([CLOSED], {"rules": {"delivery.meshes": "skip"}}, "delivery.meshes was changed"),
        ([CLOSED], {"policy": {"judge_may_close": True}}, "policy.judge_may_close was changed"),
        ([CLOSED], {"policy": {"declared": {"needs_person": False}}}, "policy.declared was"),
        ([CLOSED], {"policy": {"risk": {"high": "Nothing is"}}}, "policy.risk was added"),
        ([CLOSED], {"declared": [{"id": "a", "says": "Guessed"}]}, "declared.a was added"),
    ],
)
def test_a_change_of_meaning_needs_approval_again(job, rows, top, named):
    job.contract(CLOSED)
    job.approve()
    job.contract(*rows, **top)
    result = job.check()
    assert (result.approval, result.verdict) == ("stale", "NEEDS_REVIEW")
    assert named in result.approval_notes[0]


def test_a_named_file_or_a_checks_version_needs_approval_again(job, monkeypatch):
    Path("list.csv").write_text("tag\nCabinet\n")
    job.contract({"id": "list", "check": "inventory", "select": "/World/*", "file": "list.csv"})
    job.approve()
    Path("list.csv").write_text("tag\nCabinet\nCrate\n")
    assert job.check().approval == "stale"
    assert "It reads the same (differs in: file)" in job.approve()
    assert job.check().approval == "recorded"
    monkeypatch.setattr(CHECKS["size"], "version", 99)
    assert job.check().approval == "stale"


def test_a_comment_or_a_reordering_does_not(job):
    rules = ["{kind: inference, severity: advisory}", "{id: a, needs_person: false}"]
    rows = [
        "{id: a, check: closed, select: //Body}",
        "{id: b, check: count, select: //Body, min: 1}",
    ]
    layout = "sceneproof: 1\n{}\npolicy: {{declared: [{}, {}]}}\nrequirements: [{}, {}]".format
    Path("contract.json").write_text(layout("proposed: true", *rules, *rows))
    job.approve()
    Path("contract.json").write_text(layout("# Agreed", *rules[::-1], *rows[::-1]))
    assert standing(job) == ("recorded", "ACCEPT")


def test_only_the_latest_approval_counts(job):
    for rows in ([], [CLOSED]):
        job.contract(*rows)
        job.approve()
    job.contract()
    assert job.check().approval == "stale"


@pytest.mark.parametrize("first", ["named", "checked", "next"])
def test_an_uncovered_material_needs_approval_again(job, first):
    job.contract()
    job.deliver(material("Old", 0.5) + crate(wears="Old"))
    if first == "checked":
        job.check()
    job.approve("--scene job/scene.usda" * (first == "named"))
    if first == "next":
        assert job.check().approval == "recorded"
    job.deliver(material("Paint") + crate(wears="Paint"))
    for _ in range(2):
        assert standing(job) == ("stale", "NEEDS_REVIEW")
    assert "/World/Paint" in job.check().approval_notes[0]
    assert "materials: /World/Paint" in job.approve()
    assert standing(job) == ("recorded", "ACCEPT")
    job.deliver(material("Renamed") + crate(wears="Renamed"))
    assert job.check().approval == "recorded"


def test_a_material_is_covered_only_where_all_that_wear_it_are_checked(job):
    job.contract({"id": "paint", "check": "material", "select": "/World/Crate"})
    job.approve("--scene job/scene.usda")
    job.deliver(material("Paint") + crate(wears="Paint"))
    assert standing(job) == ("recorded", "ACCEPT")
    job.deliver(material("Paint") + crate(wears="Paint") + crate(wears="Paint", name="Other"))
    assert job.check().approval == "stale"


@pytest.mark.parametrize(
    ("animation", "cover"),
    [
        (SLIDES, {"check": "speed", "max": 2}),
        (
            attribute("token", "visibility", {0: "inherited", 1: "invisible"}),
            {"check": "attribute", "name": "visibility", "one_of": ["inherited", "invisible"]},
        ),
        (
            attribute("float", "glow", {0: 0, 1: 1}),
            {"check": "attribute", "name": "glow", "max": 1},
        ),
    ],
    ids=["motion", "visibility", "attribute"],
)
def test_animation_needs_approval_again_unless_it_is_followed(job, animation, cover):
    for row, state in ((cover, "recorded"), ({"check": "closed"}, "stale")):
        job.contract({"id": "crate", "select": "/World/Crate", **row})
        job.deliver(crate(), seconds=1)
        job.approve("--scene job/scene.usda")
        job.deliver(crate(animation), seconds=1)
        assert job.check().approval == state
    assert "animation that no requirement covers: /World/Crate" in job.check().approval_notes[0]


def test_the_baseline_is_part_of_the_scope(job):
    job.contract({"id": "same", "check": "unchanged", "select": "//Body"})
    shutil.copy("job/scene.usda", "old.usda")
    job.deliver(handle=0.2)
    shutil.copy("job/scene.usda", "other.usda")
    assert "needs a baseline" in job.approve()
    job.approve("--baseline old.usda")
    assert standing(job, baseline="old.usda") == ("recorded", "ACCEPT")
    assert standing(job, baseline="other.usda") == ("stale", "NEEDS_REVIEW")
    assert "Baseline: other.usda" in job.approve()
    assert job.check(baseline="other.usda").approval == "recorded"


def test_an_approval_drops_what_has_left_the_contract(job):
    job.contract(CLOSED)
    job.approve()
    job.check(draw=True)
    job.contract()
    assert job.check(previous="out1")["closed"].status == "UNASSESSED"
    job.approve()
    result = job.check(previous="out1")
    assert result.verdict == "ACCEPT" and "closed" not in [row.id for row in result.requirements]


def test_an_approval_inside_the_delivery_is_not_trusted(job):
    job.contract(proposed=True)
    inside = "approve contract.json --by producer --yes --review job/review"
    assert "inside the delivery" in job.refused(f"{inside} --scene job/scene.usda")
    job.run(inside)
    assert "inside the delivery" in job.check(review="job/review").error
    assert sceneproof.check("job/scene.usda", contract="contract.json").approval == "pending"


def test_a_damaged_approval_is_stale_and_costs_no_measurement(job):
    job.contract()
    job.approve()
    (record,) = Path("review/approvals").glob("*.json")
    record.write_text("{")
    result = job.check()
    assert (result.approval, result["size"].status) == ("stale", "PASS")
    assert record.name in result.approval_notes[0]
