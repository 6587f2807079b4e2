"""`stage` and `duration`."""

import pytest
from support import box, group, row

CAMERAS = group("Rig", 'def Camera "Main"\n{\n}\n', 'def Camera "Off" (active = false)\n{\n}\n')
BODY = box("A") + CAMERAS


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [
        ("units", "m", "cm"),
        ("units", 1, "1 in"),
        ("up_axis", "Z", "y"),
        ("rate", 24, 23.976),
        ("range", [0, 48], [1, 48]),
        ("default_prim", "World", "/Other"),
        ("cameras", ["Main", "/World/Rig/Main"], ["Off"]),
        ("cameras", ["Rig/Main"], ["A"]),
        ("min_prims", 4, 5),
        ("max_prims", 4, 3),
    ],
)
def test_stage(tmp_path, key, right, wrong):
    assert row(tmp_path, BODY, {"check": "stage", key: right}, seconds=2).status == "PASS"
    assert row(tmp_path, BODY, {"check": "stage", key: wrong}, seconds=2).status == "FAIL"


def test_a_fallback_is_not_a_statement(tmp_path):
    asked = {"check": "stage", "units": "cm", "up_axis": "y", "rate": 24}
    found = row(tmp_path, BODY, asked, header="")
    assert [each.message.partition(";")[0] for each in found.findings] == ["is not authored"] * 3


@pytest.mark.parametrize(("seconds", "status"), [(2, "PASS"), ("2040 ms", "PASS"), (2.05, "FAIL")])
def test_duration_allows_one_frame(tmp_path, seconds, status):
    found = row(tmp_path, BODY, {"check": "duration", "seconds": seconds}, seconds=2)
    assert (found.status, found.measured) == (status, 2)
