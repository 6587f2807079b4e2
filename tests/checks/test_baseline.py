"""`same_shape` and `unchanged`."""

import pytest
from support import attribute, box, group, ops, row, write_contract, write_scene

import sceneproof

SAME = {"check": "same_shape", "select": "/World/A"}
UNCHANGED = {"check": "unchanged", "select": "/World/*"}


def hook(more=""):
    """Three unequal arms, so that its mirror image is another shape."""
    arms = (box(f"Arm{i}", high=h) for i, h in enumerate([(2, 1, 1), (1, 3, 1), (1, 1, 4)]))
    return group("A", *arms, more=more)


@pytest.mark.parametrize("compare", ["points", "surface"])
@pytest.mark.parametrize(
    ("edit", "allow", "status"),
    [
        (ops(translate=(5, 0, 0)), "translation", "PASS"),
        (ops(rotateZ=90), "translation", "FAIL"),
        (ops(translate=(5, 0, 0), rotateZ=37), "rigid", "PASS"),
        (ops(scale=(-1, 1, 1)), "rigid", "FAIL"),
        (ops(scale=(1.01, 1.01, 1.01)), "rigid", "FAIL"),
    ],
    ids=["moved", "turned", "turned freely", "mirrored", "scaled"],
)
def test_same_shape(tmp_path, edit, allow, status, compare):
    asked = {**SAME, "allow": allow, "compare": compare}
    assert row(tmp_path, hook(edit), asked, baseline=hook()).status == status


@pytest.mark.parametrize("compare", ["points", "surface"])
@pytest.mark.parametrize(
    ("now", "then"),
    [
        (box("A", faces=5), box("A")),
        (group("A", box("B")), group("A", box("B"), box("C", (0.4,) * 3, (0.6,) * 3))),
        ('def Sphere "A"\n{\n}\n', 'def Cube "A"\n{\n}\n'),
        ('def Sphere "A"\n{\ndouble radius = 1.01\n}\n', 'def Sphere "A"\n{\n}\n'),
    ],
    ids=["a face gone", "an inner part gone", "another primitive", "another radius"],
)
def test_same_shape_is_not_fooled_by_the_box(tmp_path, now, then, compare):
    assert row(tmp_path, now, {**SAME, "compare": compare}, baseline=then).status == "FAIL"


def test_without_a_baseline_evidence_is_asked_for(tmp_path):
    found = row(tmp_path, box("A"), SAME)
    assert (found.status, found.next_action) == ("UNKNOWN", "provide_evidence")


def coloured(*colours):
    return box("B", more=attribute("color3f[]", "primvars:displayColor", list(colours)))


RED, BLUE = (1, 0, 0), (0, 0, 1)


@pytest.mark.parametrize(
    ("now", "then", "code"),
    [
        ("", box("B"), "gone"),
        (box("B", more='token visibility = "invisible"'), box("B"), "gone"),
        (box("B"), "", "new"),
        (box("B", more=ops(translate=(0, 0.002, 0))), box("B"), "moved"),
        (coloured(RED), coloured(BLUE), "repainted"),
        (coloured(RED, *[BLUE] * 5), coloured(*[BLUE] * 5, RED), "repainted"),
    ],
)
def test_unchanged_sees_each_kind_of_edit(tmp_path, now, then, code):
    found = row(tmp_path, box("A") + now, UNCHANGED, baseline=box("A") + then)
    assert [(each.subject, each.code) for each in found.findings] == [("/World/B", code)]


def painted(name, colour, start=0, end=1):
    more = attribute("color3f[]", "primvars:displayColor", colour)
    return box(name, (start, 0, 0), (end, 1, 1), more)


@pytest.mark.parametrize(
    ("now", "status"),
    [
        ([painted("Z", [BLUE], 2, 3), painted("Old", [RED])], "PASS"),
        ([painted("Z", [BLUE], 2, 3), painted("New", [RED])], "FAIL"),
        ([painted("Old", [BLUE]), painted("Z", [BLUE], 2, 3)], "FAIL"),
        ([painted("Z", [RED], 2, 3), painted("Old", [BLUE])], "FAIL"),
    ],
    ids=["reordered", "renamed", "repainted", "swapped"],
)
def test_each_part_keeps_its_name_and_colour(tmp_path, now, status):
    then = group("G", painted("Old", [RED]), painted("Z", [BLUE], 2, 3))
    assert row(tmp_path, group("G", *now), UNCHANGED, baseline=then).status == status


@pytest.mark.parametrize(("later", "status"), [(BLUE, "PASS"), (RED, "FAIL")])
def test_a_display_colour_is_compared_through_the_interval(tmp_path, later, status):
    now, then = (painted("A", {0: [RED], 1: [each], 2: [RED]}) for each in (later, BLUE))
    asked = {**UNCHANGED, "during": [0, 2]}
    assert row(tmp_path, now, asked, baseline=then, seconds=2).status == status


def test_optional_does_not_excuse_a_deletion(tmp_path):
    asked = {**UNCHANGED, "select": "/World/B*", "optional": True}
    assert row(tmp_path, box("A"), asked, baseline=box("A") + box("B")).status == "FAIL"


def test_a_row_says_that_it_does_not_cover_motion_which_was_removed(tmp_path):
    moving = box("A", more=ops(translate={0: (0, 0, 0), 1: (1, 0, 0)}))
    start = {**UNCHANGED, "at": 0}
    assert "covers only" in row(tmp_path, box("A"), start, baseline=moving, seconds=1).notes[0]
    assert row(tmp_path, box("A"), UNCHANGED, baseline=moving, seconds=1).measured == 1


def against(tmp_path, baseline, body):
    scene = write_scene(tmp_path / "scene.usda", body)
    contract = write_contract(tmp_path / "contract.json", UNCHANGED)
    return sceneproof.check(scene, contract=contract, baseline=baseline)


def test_other_units_are_no_change(tmp_path):
    header = 'metersPerUnit = 0.01\nupAxis = "Z"'
    baseline = write_scene(tmp_path / "old.usda", box("A", high=(100,) * 3), header=header)
    assert against(tmp_path, baseline, box("A")).verdict == "ACCEPT"


def test_another_up_axis_is_a_change(tmp_path):
    header = 'metersPerUnit = 1\nupAxis = "Y"'
    baseline = write_scene(tmp_path / "old.usda", box("A"), header=header)
    assert against(tmp_path, baseline, box("A")).verdict == "REJECT"


def test_a_scene_is_not_its_own_baseline(tmp_path):
    assert "is the scene itself" in against(tmp_path, tmp_path / "scene.usda", box("A")).error


def test_a_file_that_both_read_is_no_proof(tmp_path):
    write_scene(tmp_path / "part.usda", box("Body"))
    body = group("A", meta="references = @./part.usda@")
    found = against(tmp_path, write_scene(tmp_path / "old.usda", body), body)["r0"]
    assert found.status == "UNKNOWN"
    assert "part.usda" in found.findings[0].message


def test_a_baseline_that_lacks_a_layer_proves_nothing(tmp_path):
    body = box("A") + group("B", meta="references = @./lost.usda@")
    found = against(tmp_path, write_scene(tmp_path / "old.usda", body), box("A") + group("B"))["r0"]
    assert (found.status, found.next_action) == ("UNKNOWN", "provide_evidence")
    assert "lost.usda" in found.findings[0].message
