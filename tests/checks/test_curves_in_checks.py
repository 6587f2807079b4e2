"""Curves and points as subjects, targets and pictures."""

import numpy as np
import pytest
from support import attribute, box, group, ops, row, run, write_scene

from sceneproof.acceptance.opening import load_scene
from sceneproof.render.renderer import Renderer, render
from sceneproof.render.views import view

WALLS = box("Left", (-1, -1, -1), (0, 1, 1)) + box("Right", (2, -1, -1), (3, 1, 1))
FLOOR = box("Floor", (-3, -3, -1), (3, 3, 0))
APART = {"check": "no_overlap", "select": "/World/*"}
JOINED = {
    "check": "connected",
    "select": "/World/Left",
    "target": "/World/Right",
    "via": "/World/A",
}


def cable(points, width=0.1, more="", name="A", kind='uniform token type = "linear"'):
    count = len(points[0] if isinstance(points, dict) else points)
    body = attribute("point3f[]", "points", points) + f"int[] curveVertexCounts = [{count}]\n"
    widths = "" if width is None else f"float[] widths = [{width}]"
    return f'def BasisCurves "{name}"\n{{\n{body}{kind}\n{widths}\n{more}\n}}\n'


def balls(points, width, more=""):
    body = attribute("point3f[]", "points", points)
    return f'def Points "A"\n{{\n{body}float[] widths = [{width}]\n{more}\n}}\n'


def clear(least, **more):
    return {
        "check": "clearance",
        "select": "/World/A",
        "target": "/World/Floor",
        "min": least,
    } | more


@pytest.mark.parametrize(
    ("start", "statuses"), [(0, "PASS PASS"), (0.03, "PASS FAIL"), (-0.03, "FAIL PASS")]
)
def test_a_pipe_from_wall_to_wall_touches_both_and_enters_neither(tmp_path, start, statuses):
    pipe = cable([(start, 0, 0), (0.04, 0, 0), (1, 0, 0), (1, 0.5, 0), (2, 0.5, 0)])
    result = run(tmp_path, WALLS + pipe, APART, JOINED)
    assert [result["r0"].status, result["r1"].status] == statuses.split()


@pytest.mark.parametrize(
    "body",
    [
        cable([(-2, 0, 0), (4, 0, 0)], None),
        cable([(-0.8, 0, 0), (-0.5, 0.2, 0), (-0.8, 0.4, 0)]),
        balls([(1, 0, 0), (2.5, 0, 0)], 0.01),
        cable([(1, 0, 0), (0.1, 0, 0), (0.1, 0.01, 0)])
        + box("Pin", (0.11, 0.002, 0), (0.12, 0.006, 0.004)),
    ],
    ids=["no width", "buried", "one point buried", "a pin within its bend"],
)
def test_a_clash_is_found(tmp_path, body):
    assert row(tmp_path, WALLS + body, APART).status == "FAIL"


@pytest.mark.parametrize(
    ("body", "gap"),
    [
        (cable([(0, 0, 1), (0, 0, 0), (1, 0, 0), (1, 0, 1)], kind=""), 0.2),
        (cable([(0, 0, 1), (1, 0, 1)], more=ops(scale=(5, 1, 0.2))), 0.19),
        (cable([(0, 0, 1), (1, 0, 1)], more="normal3f[] normals = [(0, 1, 0), (0, 1, 0)]"), 0.95),
        (balls([(0, 0, 1), (1, 1, 0.5)], 0.2, ops(scale=(1, 1, -1), rotateX=180)), 0.4),
    ],
    ids=["sagging", "flattened", "ribbon", "mirrored points"],
)
def test_clearance_is_from_the_surface(tmp_path, body, gap):
    result = run(tmp_path, FLOOR + body, clear(gap - 0.001), clear(gap + 0.001))
    assert [result["r0"].status, result["r1"].status] == ["PASS", "FAIL"]
    assert result["r1"].measured == pytest.approx(gap, abs=2e-4)


def test_a_cable_is_followed_between_its_keys(tmp_path):
    swing = {0: [(0, 0, 1), (1, -1, 1)], 1: [(0, 0, 1), (1, 1, 1)]}
    post = box("Floor", (0.8, -0.01, 0), (0.82, 0.01, 0.9))
    result = run(tmp_path, post + cable(swing), clear(0.049), clear(0.051), seconds=1)
    assert [result["r0"].status, result["r1"].status] == ["PASS", "FAIL"]
    assert result["r1"].findings[0].time == pytest.approx(0.5, abs=0.03)


def test_a_bent_cable_is_a_solid_that_rests_and_can_change(tmp_path):
    bent = [(0, 0, 0.05), (1, 0, 0.05), (1, 1, 0.05)]
    subject = {"select": "/World/A"}
    result = run(
        tmp_path,
        FLOOR + cable(bent),
        {"check": "closed"} | subject,
        {"check": "size", "size": [1.05, 1.05, 0.1]} | subject,
        {"check": "rests_on", "target": "/World/Floor"} | subject,
        {"check": "unchanged"} | subject,
        baseline=FLOOR + cable(bent, 0.09),
    )
    assert [result[f"r{i}"].status for i in range(4)] == ["PASS", "PASS", "PASS", "FAIL"]


def test_instances_of_a_curve_are_measured(tmp_path):
    tufts = f"""def PointInstancer "A"\n{{\nrel prototypes = </World/A/Blade>
    int[] protoIndices = [0, 0]\npoint3f[] positions = [(0, 0, 2), (1, 0, 2)]
    quath[] orientations = [(1, 0, 0, 0), (0, 1, 0, 0)]
    {cable([(0, 0, 0), (0, 0, 1)], name="Blade")}}}"""
    assert row(tmp_path, FLOOR + tufts, clear(2)).measured == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("top", "status"), [(1.55, "PASS"), (1.8, "PASS"), (2.05, "PASS"), (1.5, "FAIL"), (2.2, "FAIL")]
)
def test_an_extent_holds_the_surface_and_is_no_looser_than_usds(tmp_path, top, status):
    extent = f"float3[] extent = [(-0.05, -0.05, 0), (2.05, 0.05, {top})]"
    arch = cable([(0, 0, 0), (0, 0, 2), (2, 0, 2), (2, 0, 0)], more=extent, kind="")
    assert run(tmp_path, group("G", arch))["delivery.extents"].status == status


def test_points_are_drawn_in_their_colours(tmp_path):
    colors = 'color3f[] primvars:displayColor = [(1, 0, 0), (0, 0, 1)] (interpolation = "vertex")'
    path = write_scene(tmp_path / "a.usda", balls([(0, 0, 0), (1, 0, 0)], 0.8, colors))
    snapshot = Renderer(load_scene(path, None)).at(0.0)
    frame = render(snapshot, view(snapshot, "front", size=(64, 64)))
    places = (frame.camera.project((x, 0, 0)) for x in (0, 1))
    assert [np.argmax(frame.color[int(y), int(x)]) for x, y, _ in places] == [0, 2]
