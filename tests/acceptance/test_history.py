"""`--previous`: only a question asked again, and passed, is fixed."""

from itertools import count

import pytest
from support import attribute, box, write_contract, write_scene

import sceneproof

SIZE = {"id": "size", "check": "size", "select": "/World/*", "size": [1, 1, 1]}
CLOSED = {"id": "closed", "check": "closed", "select": "/World/A"}
HIDDEN = 'token visibility = "invisible"'


def wide(name, more=""):
    return box(name, high=(2, 1, 1), more=more)


@pytest.fixture
def check(tmp_path):
    """Each call is compared with the one before it."""
    numbers = count()

    def again(body, *requirements, baseline=None, **top):
        number = next(numbers)
        result = sceneproof.check(
            write_scene(tmp_path / "scene.usda", body),
            contract=write_contract(tmp_path / "contract.json", *requirements, **top),
            baseline=baseline and write_scene(tmp_path / "baseline.usda", baseline),
            out=tmp_path / f"run{number}",
            previous=tmp_path / f"run{number - 1}" / "result.json" if number else None,
        )
        assert result.error is None
        return result

    return again


def fates(row):
    return {each.subject: each.fate for each in row.earlier_findings}


def test_new_persisting_and_fixed(check):
    first = check(wide("A") + wide("B") + box("C"), SIZE)
    second = check(box("A") + box("B", high=(3, 1, 1)) + wide("C"), SIZE)
    marks = {each.subject: each.since for each in second["size"].findings}
    assert marks == {"/World/B": "persisting", "/World/C": "new"}
    assert fates(second["size"]) == {"/World/A": "fixed"}
    assert second.previous_revision == first.revision


@pytest.mark.parametrize("edit", [{"tolerance": 2}, {"select": "/World/A"}, {"size": [None, 1, 1]}])
def test_a_loosened_requirement_is_changed_not_fixed(check, edit):
    check(box("A") + wide("B"), SIZE, CLOSED)
    result = check(box("A") + wide("B"), SIZE | edit, CLOSED)
    assert (result["size"].change, fates(result["size"])) == ("changed", {"/World/B": "changed"})
    assert "size changed since" in result.reason


def test_a_change_shows_what_was_measured_behind_the_owners_sentence(check):
    check(wide("A"), SIZE | {"says": "It fits"})
    row = check(wide("A"), SIZE | {"says": "It fits", "tolerance": 2})["size"]
    assert row.notes[-1].endswith("within 1 mm (required)")


def test_a_demoted_requirement_is_changed(check):
    check(wide("A"), SIZE, CLOSED)
    assert check(wide("A"), SIZE | {"severity": "advisory"}, CLOSED)["size"].change == "changed"


def test_rewording_is_no_change(check):
    check(wide("A"), SIZE)
    row = check(box("A"), SIZE | {"says": "It fits", "size": ["100 cm", 1, 1]})["size"]
    assert (row.change, fates(row)) == (None, {"/World/A": "fixed"})


def test_a_dropped_requirement_stays_open_until_it_is_restored(check):
    check(wide("A"), SIZE, CLOSED)
    for _ in range(2):
        result = check(box("A"), CLOSED)
        assert (result.verdict, result["size"].status) == ("NEEDS_REVIEW", "UNASSESSED")
        assert fates(result["size"]) == {"/World/A": "unassessed"}
    result = check(box("A"), SIZE, CLOSED)
    assert (result.verdict, fates(result["size"])) == ("ACCEPT", {"/World/A": "fixed"})


def test_a_rule_that_is_now_skipped_is_not_fixed(check):
    stale = box("A", more="float3[] extent = [(0, 0, 0), (0.1, 0.1, 0.1)]")
    check(stale, CLOSED)
    row = check(stale, CLOSED, rules={"delivery.extents": "skip"})["delivery.extents"]
    assert fates(row) == {"/World/A": "changed"}


@pytest.mark.parametrize("body", [box("A"), box("A") + wide("B", HIDDEN)])
def test_a_subject_that_is_gone_is_removed_until_it_is_put_back(check, body):
    check(box("A") + wide("B"), SIZE)
    for _ in range(2):
        result = check(body, SIZE)
        assert fates(result["size"]) == {"/World/B": "removed"}
        assert "/World/B was removed instead of repaired" in result.reason
    assert fates(check(box("A") + box("B"), SIZE)["size"]) == {"/World/B": "fixed"}


def test_a_subject_that_was_not_measured_again_is_not_fixed(check):
    check(box("A") + wide("B"), SIZE)
    assert fates(check("def {", SIZE)["size"]) == {"/World/B": "unassessed"}


def test_deleting_an_obstacle_or_a_broken_mesh_fixes_nothing(check):
    asked = {"id": "clear", "check": "clearance", "select": "//A", "target": "//P*", "min": 1}
    far = box("A") + box("P1", (5, 0, 0), (6, 1, 1))
    check(far + wide("P2", "float3[] extent = [(0, 0, 0), (0.1, 0.1, 0.1)]"), asked)
    result = check(far, asked)
    for row in (result["clear"], result["delivery.extents"]):
        assert [(each.fate, each.gone) for each in row.earlier_findings] == [
            ("removed", "/World/P2")
        ]


def test_a_pattern_that_matched_nothing_is_fixed_by_delivering_a_match(check):
    asked = SIZE | {"select": ["//A*", "//B*"]}
    check(box("A"), asked)
    assert fates(check(box("A") + box("B"), asked)["size"]) == {"//B*": "fixed"}


def test_a_subject_that_was_absent_is_fixed_by_delivering_it(check):
    asked = SIZE | {"select": "/World/B*"}
    check(box("A"), asked)
    assert fates(check(box("B"), asked)["size"]) == {"/World/B*": "fixed"}


def test_an_addition_is_fixed_by_removing_it(check):
    asked = {"id": "same", "check": "unchanged", "select": "/World/*"}
    check(box("A") + box("B"), asked, baseline=box("A"))
    assert fates(check(box("A"), asked, baseline=box("A"))["same"]) == {"/World/B": "fixed"}


def test_another_baseline_is_another_question(check):
    asked = {"id": "same", "check": "unchanged", "select": "/World/*"}
    check(wide("A"), asked, baseline=box("A"))
    assert fates(check(wide("A"), asked, baseline=wide("A"))["same"]) == {"/World/A": "changed"}


def test_an_attribute_that_was_added_is_fixed(check):
    asked = {"id": "on", "check": "active", "select": "/World/*", "name": "on", "equals": 0}
    check(box("A"), asked)
    assert fates(check(box("A", more=attribute("bool", "on", False)), asked)["on"]) == {
        "/World/A": "fixed"
    }


def test_losing_all_equipment_fixes_none_of_it(check, tmp_path):
    (tmp_path / "list.csv").write_text("tag\nP1\nP2\n")
    asked = {"id": "list", "check": "inventory", "select": "/World/P*", "file": "list.csv"}
    check(box("P1"), asked)
    assert fates(check(box("Floor"), asked)["list"]) == {"P2": "unassessed"}


def test_a_change_is_explained_even_where_the_sentence_is_the_same(check):
    ask = {"id": "look", "ask": "Is it tidy?", "view": {"from": "top"}, "size": [64, 64]}
    check(box("A"), ask, SIZE)
    second = check(box("A"), ask | {"view": {"from": "front"}}, SIZE | {"size": [1, 1, 2]})
    assert "It reads the same, but a setting" in second["look"].notes[-1]
    assert "It was: /World/* measures 1 × 1 × 1 m" in second["size"].notes[-1]
