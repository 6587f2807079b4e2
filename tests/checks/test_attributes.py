"""`attribute`, `follows` and `active`."""

import pytest
from support import attribute, box, group, row, write_scene

import sceneproof


def prims(kind, **values):
    """A prim for each value of `state`. None leaves the attribute out."""
    lines = {n: "" if v is None else attribute(kind, "state", v) for n, v in values.items()}
    return box("Floor") + group("P", *(group(name, more=line) for name, line in lines.items()))


def ask(check, **more):
    return {"check": check, "select": "/World/P/*", "name": "state", **more}


@pytest.mark.parametrize(
    ("kind", "value", "terms", "status"),
    [
        ("float", 0.9, {"equals": 0.9}, "PASS"),
        ("float", 0.1, {"max": 0.1}, "PASS"),
        ("double", 12345678.0, {"matches": r"\d{8}"}, "PASS"),
        ("int", 10_000_001, {"max": 10_000_000}, "FAIL"),
        ("double", float("nan"), {"min": 0}, "FAIL"),
        ("string", "5", {"min": 0}, "FAIL"),
        ("float[]", [1, 7, 2], {"max": 5}, "FAIL"),
        ("float[]", [], {"max": 5}, "FAIL"),
        ("float3", (1, 2, 3), {"equals": [1, 2, 3]}, "PASS"),
        ("bool", True, {"equals": False}, "FAIL"),
        ("int", 3, {"equals": 0}, "FAIL"),
        ("string", "", {"matches": ".*"}, "FAIL"),
        ("string", "101", {"equals": 101}, "PASS"),
        ("string", "P-101x", {"matches": r"P-\d+"}, "FAIL"),
        ("token", "open", {"one_of": ["open", "shut"]}, "PASS"),
        ("string", None, {}, "FAIL"),
        ("float", {0: 0, 0.51: 9, 1: 0}, {"max": 5}, "FAIL"),
        ("float", {0: 0, 1: 1}, {"one_of": [0, 1]}, "FAIL"),
        ("int", {0: 0, 1: 1}, {"one_of": [0, 1]}, "PASS"),
        ("int", {0: 0, 1: 1}, {"equals": 0}, "FAIL"),
        ("float", {0: 0, 0.5: None, 0.6: 0}, {"max": 5}, "FAIL"),
    ],
)
def test_attribute(tmp_path, kind, value, terms, status):
    assert (
        row(tmp_path, prims(kind, A=value), ask("attribute", **terms), seconds=1).status == status
    )


def test_a_misspelt_attribute_gets_the_nearest(tmp_path):
    found = row(tmp_path, prims("int", A=1), ask("attribute", name="stat"))
    assert found.findings[0].message.endswith("the nearest is state")


def test_unique_names_both_holders_at_any_time(tmp_path):
    body = prims("string", A="x", B={0: "y", 0.5: "x"}, C="z")
    found = row(tmp_path, body, ask("attribute", unique=True), seconds=1)
    assert {(each.subject, each.time) for each in found.findings} == {
        ("/World/P/A", 0.5),
        ("/World/P/B", 0.5),
    }


def test_values_that_cross_are_not_called_unique(tmp_path):
    body = prims("float", A={0: 0, 1: 1}, B={0: 1, 1: 0})
    assert row(tmp_path, body, ask("attribute", unique=True), seconds=1).status == "UNKNOWN"


FOLLOWS = ask("follows", target="/World/P/Source")


@pytest.mark.parametrize(
    ("lamp", "terms", "status", "seconds"),
    [
        ({0: 0, 1: 1}, {}, "PASS", 0),
        ({0: 0, 1.001: 1}, {}, "FAIL", 0.001),
        ({0: 0, 1.25: 1}, {"tolerance": "250 ms"}, "PASS", 0.25),
        ({0: 0, 1: 1, 2: 0}, {}, "FAIL", 0),
        (7, {"tolerance": 5}, "FAIL", 2),
        ({0: 5, 1: 6}, {"map": {0: 5, 1: 6}}, "PASS", 0),
        ({0: 5, 1: 1}, {"map": {0: 5}}, "FAIL", 1),
    ],
    ids=["prompt", "late", "excused", "last moment", "never", "mapped", "unmapped"],
)
def test_follows(tmp_path, lamp, terms, status, seconds):
    body = prims("int", Source={0: 0, 1: 1}, Lamp=lamp)
    found = row(tmp_path, body, {**FOLLOWS, **terms}, seconds=2)
    assert (found.status, found.measured) == (status, pytest.approx(seconds))


@pytest.mark.parametrize(
    ("values", "terms", "status"),
    [
        ({"Source": 1}, {}, "UNKNOWN"),
        ({"Source": None, "Lamp": None}, {}, "FAIL"),
        ({"Lamp": 1}, {}, "FAIL"),
        ({"A": 1, "B": 1}, {"target": "/World/P/*"}, "UNKNOWN"),
    ],
    ids=["only itself", "no attribute", "no source", "two sources"],
)
def test_follows_never_passes_on_nothing(tmp_path, values, terms, status):
    assert row(tmp_path, prims("int", **values), {**FOLLOWS, **terms}).status == status


@pytest.mark.parametrize(
    ("second", "status", "seconds"),
    [
        ({0: False, 1: True}, "PASS", 0),
        ({0: False, 0.99: True}, "FAIL", 0.01),
        ({0: False, 1.5: True}, "FAIL", 0.5),
    ],
    ids=["handover", "both", "neither"],
)
def test_active(tmp_path, second, status, seconds):
    body = prims("bool", A={0: True, 1: False}, B=second)
    found = row(tmp_path, body, ask("active", equals=1), seconds=2)
    assert (found.status, found.measured) == (status, pytest.approx(seconds))


def test_none_active_needs_subjects_with_the_attribute(tmp_path):
    assert row(tmp_path, prims("bool", A=None), ask("active", equals=0)).status == "FAIL"
    assert row(tmp_path, prims("bool"), ask("active", equals=0)).status == "FAIL"


def test_a_tag_is_repeated_whether_it_is_a_number_or_text(tmp_path):
    tags = (attribute("int", "state", 101), attribute("string", "state", "101"))
    body = group("P", *(group(name, more=tag) for name, tag in zip("AB", tags, strict=True)))
    assert row(tmp_path, body, ask("attribute", unique=True)).subjects.failed == 2


@pytest.mark.parametrize(("tag", "status"), [("007", "PASS"), ("7", "FAIL")])
def test_an_unquoted_tag_keeps_its_leading_zeros(tmp_path, tag, status):
    scene = write_scene(tmp_path / "scene.usda", box("A", more=attribute("string", "tag", tag)))
    (contract := tmp_path / "contract.yaml").write_text(
        "sceneproof: 1\nrequirements:\n"
        "  - {id: 01, check: attribute, select: /World/A, name: tag, equals: 007}\n"
        "  - {id: 02, check: count, select: /World/A, equals: 01}\n"
    )
    result = sceneproof.check(scene, contract=contract)
    assert (result["01"].status, result["02"].status) == (status, "PASS")
