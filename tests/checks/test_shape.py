"""`size`, `count` and `closed`."""

import pytest
from support import attribute, box, group, ops, row

HIDDEN = 'token visibility = "invisible"'
PATCH = 'def NurbsPatch "Tarp"\n{\npoint3f[] points = [(0,0,0), (9,0,0)]\n}\n'


def size(**more):
    return {"check": "size", "select": "/World/A", "size": [1, 1, 1], **more}


@pytest.mark.parametrize(("width", "status"), [(1.001, "PASS"), (1.0011, "FAIL"), (0.9989, "FAIL")])
def test_size_holds_up_to_its_tolerance(tmp_path, width, status):
    assert row(tmp_path, box("A", high=(width, 1, 1)), size()).status == status


@pytest.mark.parametrize(
    ("high", "hint"), [((100, 200, 300), "check its units"), ((1, 3, 2), "check its rotation")]
)
def test_size_names_the_likely_cause(tmp_path, high, hint):
    assert hint in row(tmp_path, box("A", high=high), size(size=[1, 2, 3])).findings[0].message


def test_size_reports_the_worst_subject(tmp_path):
    body = box("A") + box("B", high=(1.2, 1, 1)) + box("C", high=(1.5, 1, 1))
    found = row(tmp_path, body, size(select="/World/*"))
    assert (found.measured, found.subjects.passed, found.subjects.failed) == ([1.5, 1, 1], 1, 2)
    assert [each.subject for each in found.findings] == ["/World/C", "/World/B"]


def test_one_missing_path_of_several_fails(tmp_path):
    found = row(tmp_path, box("A"), size(select=["/World/A", "/World/B"]))
    assert [(each.subject, each.status) for each in found.findings] == [("/World/B", "FAIL")]


def test_hiding_a_subject_does_not_pass_it(tmp_path):
    body = box("A", more=HIDDEN)
    assert row(tmp_path, body, size()).status == "FAIL"
    assert row(tmp_path, body, size(hidden="include")).status == "PASS"


def test_geometry_that_cannot_be_measured_leaves_size_open(tmp_path):
    found = row(tmp_path, group("A", box("Body"), PATCH), size())
    assert (found.status, found.next_action) == ("UNKNOWN", "review_specification")


def test_size_over_an_interval_sees_a_swelling(tmp_path):
    body = box("A", more=ops(scale={0: (1, 1, 1), 1: (2, 1, 1), 2: (1, 1, 1)}))
    assert row(tmp_path, body, size(during=[0, 2]), seconds=2).measured == [2, 1, 1]
    at_rest = row(tmp_path, body, size(at=0), seconds=2)
    assert at_rest.status == "PASS"
    assert "covers only the moment 0 s" in at_rest.notes[0]


def test_a_still_scene_fails_a_question_about_later(tmp_path):
    assert "is still" in row(tmp_path, box("A"), size(at=3)).findings[0].message


@pytest.mark.parametrize(
    ("bounds", "status"),
    [({"equals": 2}, "PASS"), ({"min": 3}, "FAIL"), ({"max": 1}, "FAIL"), ({"equals": 0}, "FAIL")],
)
def test_count_leaves_out_what_is_hidden_or_empty(tmp_path, bounds, status):
    body = box("A") + box("B", (2, 0, 0), (3, 1, 1)) + box("C", more=HIDDEN) + group("D")
    found = row(tmp_path, body, {"check": "count", "select": "/World/*", **bounds})
    assert (found.status, found.measured, found.subjects.hidden) == (status, 2, 1)


@pytest.mark.parametrize(("kind", "status"), [("SphereLight", "FAIL"), ("Xform", "PASS")])
def test_a_light_counts_and_an_empty_xform_does_not(tmp_path, kind, status):
    body = box("A") + f'def {kind} "Lamp"\n{{\n}}\n'
    asked = {"check": "count", "select": "/World/Lamp*", "equals": 0, "hidden": "exclude"}
    assert row(tmp_path, body, asked).status == status


def test_count_sees_a_subject_blink(tmp_path):
    blink = attribute("token", "visibility", {0: "inherited", 1: "invisible", 1.01: "inherited"})
    asked = {"check": "count", "select": "/World/*", "equals": 2, "during": [0, 2]}
    found = row(tmp_path, box("A") + box("B", (2, 0, 0), (3, 1, 1), more=blink), asked, seconds=2)
    assert (found.status, found.measured, found.findings[0].time) == ("FAIL", 1, 1)


CLOSED = {"check": "closed", "select": "/World/A"}


def lid(more=""):
    return (
        'def Mesh "Lid"\n{\npoint3f[] points = [(0,0,1), (1,0,1), (1,1,1), (0,1,1)]\n'
        f"int[] faceVertexCounts = [4]\nint[] faceVertexIndices = [0, 1, 2, 3]\n{more}\n}}\n"
    )


@pytest.mark.parametrize(
    ("children", "status"),
    [
        ([box("Cup", faces=5), lid()], "PASS"),
        ([box("Cup", faces=5), lid(ops(translate=(0, 0, 0.01)))], "FAIL"),
        ([box("Cup", faces=5), box("Twin", faces=5)], "FAIL"),
        ([box("Solid", high=(2, 2, 2)), lid()], "FAIL"),
        ([box("Flat", high=(1, 1, 0))], "FAIL"),
        (['def Sphere "Ball"\n{\n}\n'], "PASS"),
        (['def Plane "Sheet"\n{\n}\n'], "FAIL"),
    ],
    ids=["lidded", "lid ajar", "doubled", "loose sheet", "flat", "sphere", "plane"],
)
def test_closed(tmp_path, children, status):
    assert row(tmp_path, group("A", *children), CLOSED).status == status


def test_closed_looks_at_every_key(tmp_path):
    quads = [0, 3, 2, 1, 0, 1, 5, 4, 1, 2, 6, 5, 2, 3, 7, 6, 3, 0, 4, 7, 4, 5, 6, 7]
    faces = {frame / 24: 5 if frame == 38 else 6 for frame in range(97)}
    more = attribute("int[]", "faceVertexCounts", {t: [4] * n for t, n in faces.items()})
    more += attribute("int[]", "faceVertexIndices", {t: quads[: 4 * n] for t, n in faces.items()})
    found = row(tmp_path, box("A", more=more), {**CLOSED, "during": [0, 4]}, seconds=4)
    assert (found.status, found.measured) == ("FAIL", 4)


def test_a_lid_that_spins_between_samples_is_not_passed(tmp_path):
    body = group("A", box("Cup", faces=5), lid(ops(rotateZ={0: 0, 1: 720})))
    assert row(tmp_path, body, {**CLOSED, "during": [0, 1]}, seconds=1).status != "PASS"
