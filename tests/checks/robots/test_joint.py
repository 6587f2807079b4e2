"""The `joint` check."""

import pytest
from checks.robots.rigs import arm, body, cube, joint, result_of, row_of
from support import group, ops

ELBOW = {"check": "joint", "select": "/World/Elbow"}
HINGE = {"type": "revolute"}
BODIES = ["/World/Base", "/World/Hand"]
ARM = arm(lowerLimit=-30, upperLimit=90)


@pytest.mark.parametrize(
    ("asked", "code"),
    [
        ({**HINGE, "bodies": BODIES, "axis": "+y", "limits": [-30, "1.5708 rad"]}, None),
        ({**HINGE, "bodies": BODIES[::-1], "axis": "y", "limits": [-90, 30]}, None),
        ({**HINGE, "axis": [0, 2, 0], "limits": [None, 91], "tolerance": 1}, None),
        ({"bodies": ["/World/Base/Shell", "/World/H*"]}, None),
        ({"type": "prismatic"}, "wrong-type"),
        ({"bodies": ["world", "/World/Hand"]}, "wrong-bodies"),
        ({"bodies": ["/World/Gone", "/World/Hand"]}, "absent"),
        ({"axis": "z"}, "wrong-axis"),
        ({"axis": "-y"}, "wrong-axis"),
        ({**HINGE, "limits": [-30, 89]}, "wrong-limits"),
        ({**HINGE, "limits": "none"}, "wrong-limits"),
        ({**HINGE, "bodies": BODIES[::-1], "axis": "y", "limits": [-30, 90]}, "wrong-limits"),
        ({"select": "/World/Hand"}, "no-joint"),
    ],
)
def test_each_parameter_can_fail(asked, code):
    row = row_of(ARM, **ELBOW | asked)
    assert [each.code for each in row.findings] == ([code] if code else [])
    assert row.status == ("FAIL" if code else "PASS")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (arm(), "wrong-limits"),
        (arm(lowerLimit=-30, upperLimit={0: 90, 1: 40}), "wrong-limits"),
        (arm(lowerLimit=-30, upperLimit=90, at=(0, 0, 1)), "frames-apart"),
        (arm(more="bool physics:jointEnabled = false"), "disabled"),
    ],
)
def test_a_joint_that_does_not_act_so_fails(text, code):
    row = row_of(text, **ELBOW, **HINGE, limits=[-30, 90])
    assert (row.status, row.findings[0].code) == ("FAIL", code)


def test_a_slide_is_in_metres_along_the_worlds_axes():
    slide = joint("Rail", "", "Cart", (0, 0, 0), "Prismatic", lowerLimit=0, upperLimit=40)
    text = group(
        "Line",
        body("Cart", cube("C")),
        slide.replace("{\n", "{\nrel physics:body0 = <..>\n", 1),
        more=ops(rotateZ=90),
    )
    asked = {"type": "prismatic", "bodies": ["world", "/World/Line/Cart"], "axis": "-x"}
    header = 'metersPerUnit = 0.01\nupAxis = "Y"'
    row = row_of(text, header, check="joint", select="//Rail", **asked, limits=[0, "400 mm"])
    assert (row.status, row.measured) == ("PASS", pytest.approx([0, 0.4]))


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"limits": [0, 1]}, "needs `type"),
        ({**HINGE, "limits": [0, "1 mm"]}, "no unit of an angle"),
        ({**HINGE, "limits": [1, 0]}, "lesser value first"),
        ({**HINGE, "tolerance": 1}, "is for `limits`"),
        ({"type": "fixed", "axis": "x"}, "has no `axis`"),
        ({"axis": [0, 0, 0]}, "must have a direction"),
        ({"at": 0}, "at all times"),
    ],
)
def test_bad_parameters(asked, words):
    assert words in result_of(ARM, **ELBOW, **asked).error
