import io

import numpy as np
import pytest
from rich.console import Console

from sceneproof.basics.errors import InputError
from sceneproof.inspection.inspect import inspect_scene
from sceneproof.inspection.records import Inspection
from sceneproof.inspection.terminal import print_inspection

CELL = """
def Cube "Table" (kind = "component"; prepend apiSchemas = ["MaterialBindingAPI"]) {
    double size = 100
    double3 xformOp:translate = (200, 0, 50)
    uniform token[] xformOpOrder = ["xformOp:translate"]
    custom string tag = "T-1 [bold]\\x1b"
    rel material:binding = </World/Looks/Steel>
}
def Xform "Arm" {
    double3 xformOp:translate.timeSamples = {0: (0, 0, 5), 48: (100, 0, 5)}
    uniform token[] xformOpOrder = ["xformOp:translate"]
    def Cube "Link" {
        double size = 10
    }
}
def Mesh "Flag" {
    int[] faceVertexCounts = [3]
    int[] faceVertexIndices = [0, 1, 2]
    point3f[] points.timeSamples = {
        0: [(0, 0, 0), (1, 0, 0), (0, 1, 0)], 48: [(0, 0, 0), (2, 0, 0), (0, 1, 0)]
    }
}
def Cube "Spare" {
    token visibility = "invisible"
}
def Volume "Dust" {}
def Camera "Eye" {}
def Scope "Looks" {
    def Material "Steel" {
        token outputs:surface.connect = </World/Looks/Steel/Surface.outputs:surface>
        def Shader "Surface" {
            uniform token info:id = "UsdPreviewSurface"
            color3f inputs:diffuseColor = (0.5, 0.5, 0.6)
            token outputs:surface
        }
    }
}
def Xform "Lost" (references = @missing.usda@) {}
"""


@pytest.fixture
def inspect(tmp_path):
    def run(body, select=None):
        scene = tmp_path / "scene.usda"
        head = '#usda 1.0\n(upAxis = "Z"; metersPerUnit = 0.01)\n'
        scene.write_text(f'{head}def Xform "World" {{\n{body}\n}}\n')
        return inspect_scene(scene, None, select)

    return run


def printed(inspection):
    console = Console(file=io.StringIO(), width=80)
    print_inspection(inspection, console)
    return console.file.getvalue()


def test_an_author_sees_what_a_contract_can_name(inspect):
    shown = " ".join(printed(inspect(CELL)).split())
    for piece in (
        "1 unit is 10 mm, Z is up",
        "2 s: time codes 0 to 48 (unauthored)",
        "Cameras /World/Eye",
        "Table Cube component 1 × 1 × 1 at (2, 0, 0.5) material Steel;",
        'tag = "T-1 [bold]\\x1b"',
        "/World/Looks/Steel: colour (0.5, 0.5, 0.6), on 1 gprim",
        "Over time /World/Arm moves /World/Flag deforms",
        "Hidden at time 0 /World/Spare",
        "/World/Dust is a volume",
        "File problems missing.usda",
    ):
        assert piece in shown


def test_the_document_counts_what_is_visible_and_reads_back(inspect):
    seen = inspect(CELL)
    assert (seen.sceneproof, seen.gprims) == (1, 4)
    np.testing.assert_allclose(seen.bounds, [(-0.05, -0.5, 0), (2.5, 0.5, 1)], atol=1e-9)
    assert Inspection.model_validate_json(seen.model_dump_json()) == seen


def test_a_selection_has_its_own_count_and_bounds(inspect):
    seen = inspect(CELL, "/World/* - /World/Arm - /World/Flag - /World/Dust")
    (table,) = seen.selection.subjects
    assert (table.path, table.materials) == ("/World/Table", ["/World/Looks/Steel"])
    assert seen.gprims == 1
    np.testing.assert_allclose(seen.bounds, [(1.5, -0.5, 0), (2.5, 0.5, 1)], atol=1e-9)
    assert "Passed over: 1 invisible at time 0 and 3 with no geometry." in printed(seen)


@pytest.mark.parametrize("select", ["/World/Tabel", "//Tabel*"])
def test_an_empty_selection_names_the_nearest_paths(inspect, select):
    seen = inspect(CELL, select)
    assert (seen.gprims, seen.bounds) == (0, None)
    assert "/World/Table" in printed(seen).partition("the nearest path")[2]


def test_a_subtracted_prim_is_not_in_the_size_shown(inspect):
    shown = printed(inspect(CELL, "/World - /World/Table"))
    assert "Xform  0.1 × 0.1 × 0.1 m at (0, 0, 0.05) m" in shown
    assert "(2, 0, 0.5)" not in shown


def test_a_wrong_expression_is_an_input_error(inspect):
    with pytest.raises(InputError, match="does not start with"):
        inspect(CELL, "Table")


def test_like_siblings_fold_but_the_odd_one_shows(inspect):
    body = "\n".join(f'def Cube "Bolt_{index}" {{}}' for index in range(500))
    body += '\ndef Cube "Bolt_500" {\ntoken visibility = "invisible"\n}'
    seen = inspect(body)
    assert [(each.path, each.alike) for each in seen.tree[1:]] == [
        ("/World/Bolt_0", 499),
        ("/World/Bolt_500", 0),
    ]
    assert "and 499 like it: --select '/World/Bolt_*'" in printed(seen)
    assert len(inspect(body, seen.tree[1].pattern).selection.subjects) == 500


def test_a_deep_tree_is_cut_and_a_selection_shows_the_rest(inspect):
    body = 'def Xform "A" {\n' * 60 + 'def Cube "Leaf" {}\n' + "}\n" * 60
    seen = inspect(body)
    last = seen.tree[-1]
    assert len(seen.tree) + last.beneath == seen.prims
    assert f"--select {last.path}" in printed(seen)
    assert inspect(body, last.path).tree[-1].path.endswith("/Leaf")


def test_unlike_siblings_past_the_limit_are_counted(inspect):
    names = [first + second for first in "ABCDEFGHIJ" for second in "abcdefghij"]
    seen = inspect("\n".join(f'def Cube "{name}" {{}}' for name in names))
    assert len(seen.tree) - 1 + seen.tree[0].others == 100
    assert "others: --select '/World/*'" in printed(seen)


def test_each_shown_instance_is_a_subject(inspect):
    body = """def PointInstancer "Pins" {
        rel prototypes = </World/Pins/Pin>
        int[] protoIndices = [0, 0, 0]
        point3f[] positions = [(0, 0, 0), (100, 0, 0), (200, 0, 0)]
        int64[] invisibleIds = [1]
        def Cube "Pin" {}
    }"""
    seen = inspect(body, "/World/Pins")
    assert {each.path: each.center[0] for each in seen.selection.subjects} == pytest.approx(
        {"/World/Pins[0]": 0, "/World/Pins[2]": 2}
    )
    assert seen.hidden == ["/World/Pins[1]"]
