"""connected and no_route."""

import pytest
from support import box, group, row

CONNECTED = {
    "check": "connected",
    "select": "/World/Raw",
    "target": "/World/Filler",
    "via": "/World/Line/*",
}
NO_ROUTE = {**CONNECTED, "check": "no_route", "unless": "/World/Line/Heater"}
ENDS = box("Raw", (-1, 0, 0), (0, 3, 1)) + box("Filler", (3, 0, 0), (4, 3, 1))


def pipe(name, start, end, y=0.0):
    return box(name, (start, y, 0), (end, y + 0.1, 0.1))


MAIN = pipe("In", 0, 1), pipe("Heater", 1, 2), pipe("Out", 2, 3)


def test_the_chain_with_the_least_largest_gap_is_measured(tmp_path):
    line = group("Line", pipe("A", 0, 2.9), pipe("B", 0.03, 1.5, 2), pipe("C", 1.54, 2.98, 2))
    found = row(tmp_path, ENDS + line, CONNECTED)
    assert found.findings[0].message == (
        "is cut off from /World/Filler: 40 mm lie between /World/Line/B and /World/Line/C, "
        "the widest of 3 gaps"
    )


def test_only_via_subjects_carry_a_chain(tmp_path):
    body = ENDS + group("Line", pipe("In", 0, 1)) + box("Floor", (-9, -9, -1), (9, 9, 0))
    assert row(tmp_path, body, CONNECTED).measured == pytest.approx(2)


def test_a_subject_is_not_connected_to_itself(tmp_path):
    body = ENDS + group("Line", pipe("In", 0, 1))
    both = "/World/Raw + /World/Filler"
    assert row(tmp_path, body, {**CONNECTED, "select": both, "target": both}).subjects.failed == 2
    assert row(tmp_path, body, {**CONNECTED, "target": "/World/Raw"}).status == "UNKNOWN"


def strip(name, *spans):
    """One mesh, with a flat length that shares no point with the others for each span."""
    points = [(x, y, 0.5) for a, b in spans for x, y in ((a, 0), (b, 0), (b, 1), (a, 1))]
    return (
        f'def Mesh "{name}"\n{{\npoint3f[] points = {points}\n'
        f"int[] faceVertexCounts = {[4] * len(spans)}\n"
        f"int[] faceVertexIndices = {list(range(len(points)))}\n}}\n"
    )


@pytest.mark.parametrize(
    "line",
    [group("Line", pipe("In", 0, 1), pipe("Out", 2, 3)), strip("Line", (0, 1), (2, 3))],
    ids=["two meshes", "one mesh"],
)
def test_a_link_that_falls_apart_does_not_pass(tmp_path, line):
    found = row(tmp_path, ENDS + line, {**CONNECTED, "via": "/World/Line"})
    assert (found.status, found.next_action) == ("UNKNOWN", "review_specification")
    assert "/World/Line counts as one link, and that has a gap of 1 m" in found.findings[0].message
    assert found.findings[0].place[0] == pytest.approx(1.5)


@pytest.mark.parametrize(
    "line",
    [
        group("Line", *MAIN, pipe("Tag", 1, 2, y=2)),
        strip("Line", (0, 1), (1, 2), (2.0005, 3), (7, 8)),
    ],
    ids=["meshes", "one mesh"],
)
def test_a_loose_part_beside_the_way_does_no_harm(tmp_path, line):
    asked = {**CONNECTED, "via": "/World/Line", "joined": "contact"}
    assert row(tmp_path, ENDS + line, asked).status == "PASS"


def test_a_route_through_the_heater_is_allowed_and_a_bypass_is_named(tmp_path):
    assert row(tmp_path, ENDS + group("Line", *MAIN), NO_ROUTE).status == "PASS"
    bypass = group("Line", *MAIN, pipe("Bypass", 0.5, 2.5, 0.1))
    found = row(tmp_path, ENDS + bypass, {**NO_ROUTE, "joined": "contact"})
    assert (
        "through /World/Line/In, /World/Line/Bypass and /World/Line/Out"
        in found.findings[0].message
    )


@pytest.mark.parametrize("key", ["via", "unless", "target"])
def test_no_route_does_not_pass_on_a_typo(tmp_path, key):
    found = row(tmp_path, ENDS + group("Line", *MAIN), {**NO_ROUTE, key: "/World/Lime/*"})
    assert found.status == "FAIL"


def test_no_route_does_not_pass_beside_a_hose_that_cannot_be_measured(tmp_path):
    hose = 'def NurbsPatch "Hose"\n{\npoint3f[] points = [(0,0,0), (3,0,0)]\n}\n'
    assert row(tmp_path, ENDS + group("Line", *MAIN, hose), NO_ROUTE).status == "UNKNOWN"
