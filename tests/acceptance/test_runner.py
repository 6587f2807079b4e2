"""One crash costs one row; the verdict; the two hashes."""

import shutil
from dataclasses import replace

import pytest
from support import box, group, write_contract, write_scene

import sceneproof
from sceneproof.checks.registry import RULES
from sceneproof.checks.shape.closed import Closed

SIZE = {"id": "size", "check": "size", "select": "/World/A", "size": [1, 1, 1]}
CLOSED = {"id": "closed", "check": "closed", "select": "/World/A"}
CUBE = box("A")


def check(folder, *requirements, body=CUBE, top=None, **options):
    scene = write_scene(folder / "scene.usda", body)
    contract = write_contract(folder / "contract.json", *requirements, **(top or {}))
    return sceneproof.check(scene, contract=contract, **options)


def crash(*arguments):
    raise ZeroDivisionError("boom")


@pytest.mark.parametrize("method", ["measure", "sentence"])
@pytest.mark.parametrize(("width", "verdict"), [(1, "ERROR"), (2, "REJECT")])
def test_a_crashed_check_is_one_row(tmp_path, monkeypatch, method, width, verdict):
    monkeypatch.setattr(Closed, method, crash)
    result = check(tmp_path, CLOSED, SIZE, body=box("A", high=(width, 1, 1)))
    assert [row.id for row in result.requirements if row.status == "ERROR"] == ["closed"]
    assert "ZeroDivisionError: boom" in result["closed"].findings[0].message
    assert (result.verdict, result["size"].measured) == (verdict, [width, 1, 1])


@pytest.mark.parametrize(
    ("rule", "verdict"), [("delivery.meshes", "ERROR"), ("delivery.openusd", "ACCEPT")]
)
def test_a_crashed_rule_counts_as_far_as_it_is_required(tmp_path, monkeypatch, rule, verdict):
    monkeypatch.setitem(RULES, rule, replace(RULES[rule], evaluate=crash))
    result = check(tmp_path, SIZE)
    assert (result.verdict, result[rule].next_action) == (verdict, "fix_environment")


@pytest.mark.parametrize(
    "requirements",
    [[], [SIZE | {"severity": "advisory"}], [SIZE | {"select": "//Z*", "optional": True}]],
    ids=["empty", "all advisory", "no subjects"],
)
def test_a_contract_under_which_nothing_passed_accepts_nothing(tmp_path, requirements):
    assert check(tmp_path, *requirements).verdict == "NEEDS_REVIEW"


def test_approval(tmp_path):
    assert check(tmp_path, SIZE, require_approval=True).verdict == "NEEDS_REVIEW"
    proposed = check(tmp_path, SIZE, top={"proposed": True})
    assert (proposed.verdict, proposed.approval) == ("NEEDS_REVIEW", "pending")


def test_skipping_a_rule_does_not_excuse_an_unreadable_scene(tmp_path):
    result = check(tmp_path, SIZE, body="def {", top={"rules": {"delivery.files": "skip"}})
    assert (result.verdict, result["size"].status) == ("REJECT", "UNASSESSED")


def test_scope_follows_meaning_not_wording(tmp_path):
    def scope(*requirements, **options):
        return check(tmp_path, *requirements, **options).scope

    reworded = SIZE | {"says": "It fits", "size": ["1000 mm", 1.0, 1], "tolerance": "1 mm"}
    first = scope(SIZE, CLOSED)
    assert scope(CLOSED, reworded, body=box("B")) == first
    kept = {"check": "unchanged", "select": "/World/A"}
    others = [
        scope(SIZE),
        scope(SIZE | {"tolerance": "2 mm"}, CLOSED),
        scope(SIZE | {"severity": "advisory"}, CLOSED),
        scope(SIZE, CLOSED, top={"rules": {"delivery.meshes": "skip"}}),
        scope(SIZE, kept, baseline=write_scene(tmp_path / "old.usda", box("A"))),
        scope(SIZE, kept, baseline=write_scene(tmp_path / "old.usda", box("B"))),
    ]
    assert len({first, *others} - {None}) == 7


def test_scope_follows_named_files_and_versions(tmp_path, monkeypatch):
    asked = {"check": "inventory", "select": "/World/*", "file": "list.csv"}
    scopes = set()
    for tag, version in (("A", 1), ("B", 1), ("B", 2)):
        (tmp_path / "list.csv").write_text(f"tag\n{tag}\n")
        monkeypatch.setattr(Closed, "version", version)
        scopes.add(check(tmp_path, asked, CLOSED).scope)
    assert len(scopes) == 3


def test_revision_follows_every_file_but_not_the_folder(tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    body = group("A", meta="references = @./part.usda@")
    write_scene(here / "part.usda", box("Body"))
    first = check(here, SIZE, body=body)
    shutil.copytree(here, there)
    assert check(there, SIZE, body=body) == first
    write_scene(here / "part.usda", box("Body", high=(2, 1, 1)))
    edited = check(here, SIZE, body=body)
    assert edited.revision != first.revision
    assert edited.verdict == "REJECT"
