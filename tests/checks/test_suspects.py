"""The rules that need no contract."""

import pytest
from support import attribute, box, group, ops, run

FLOOR = box("Floor", (-9, -9, -1), (9, 9, 0))
COMPONENT = 'kind = "component"'


def messages(result, rule):
    return [f"{each.subject} {each.message}" for each in result[f"suspect.{rule}"].findings]


def test_a_floating_stack_is_one_finding_with_its_fall(tmp_path):
    body = FLOOR + box("Lower", (0, 0, 0.2), (1, 1, 1)) + box("Upper", (0, 0, 1), (1, 1, 2))
    result = run(tmp_path, body)
    assert messages(result, "floating") == [
        "/World/Lower floats 200 mm above /World/Floor, touching nothing that is held up; "
        "/World/Upper goes with it"
    ]
    assert (result.verdict, result["suspect.floating"].next_action) == (
        "UNSCOPED",
        "review_finding",
    )


def test_geometry_that_is_no_object_still_bears_one(tmp_path):
    lamp = group("Lamp", box("Shade", (0, 0, 2), (1, 1, 3)), meta=COMPONENT)
    building = FLOOR + box("Wall", (-1, 0, 0), (0, 1, 3)) + box("Sky", (0, 0, 9), (1, 1, 10))
    assert run(tmp_path, building + lamp)["suspect.floating"].status == "PASS"


def test_a_thing_under_an_arch_does_not_touch_it(tmp_path):
    turned = box("Beam", (-3, -0.1, 0), (3, 0.1, 2), ops(rotateZ=45))
    result = run(tmp_path, FLOOR + turned + box("Crate", (1, -2, 1), (2, -1, 2)))
    assert [each.subject for each in result["suspect.floating"].findings] == ["/World/Crate"]
    assert result["suspect.overlap"].status == "PASS"


def test_a_copy_is_called_one(tmp_path):
    assert messages(run(tmp_path, box("A") + box("B")), "overlap") == [
        "/World/A lies in the very place of /World/B; one may be a stray copy"
    ]


def test_an_upright_chart_has_no_ground(tmp_path):
    body = box("A", (0, 0, 0), (1, 0.001, 1)) + box("B", (0, 0, 2), (1, 0.001, 3))
    assert run(tmp_path, body)["suspect.floating"].status == "NO_SUBJECTS"


def test_an_arm_that_shrinks_between_two_matrices_is_caught(tmp_path):
    start = ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))
    end = ((0, 1, 0, 0), (-1, 0, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))
    body = box("Arm", (0, 0, 0), (2, 0.1, 0.1), ops(transform={0: start, 2: end}))
    assert messages(run(tmp_path, body, seconds=2), "stretch") == [
        "/World/Arm shortens by 29.3%: a side is 2 m at 0 s and 1.4142 m at 1 s"
    ]


@pytest.mark.parametrize(("lift", "status"), [(0.02, "PASS"), (0.9, "FAIL")])
def test_a_sheet_may_ripple_but_not_fold(tmp_path, lift, status):
    def points(z):
        reach = (1 - z * z) ** 0.5
        return [(x * reach, y, z * (x == 0)) for x in (-1, 0, 1) for y in (0, 1)]

    sheet = (
        f'def Mesh "Flag"\n{{\n{attribute("point3f[]", "points", {0: points(0), 1: points(lift)})}'
        "int[] faceVertexCounts = [4, 4]\nint[] faceVertexIndices = [0, 2, 3, 1, 2, 4, 5, 3]\n}\n"
    )
    assert run(tmp_path, sheet, seconds=1)["suspect.stretch"].status == status
