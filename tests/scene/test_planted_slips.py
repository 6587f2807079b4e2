"""One faulty mesh among many like it is found, in a text layer and in a binary one."""

import os
import random
from typing import NamedTuple

import pytest
from pxr import Sdf, UsdUtils
from support import box, group, ops, write_scene

import sceneproof
from sceneproof.acceptance.opening import load_scene

SEEDS = range(int(os.environ.get("SCENEPROOF_SEEDS", 4)))
SHARED = """def Material "Paint" {
    token outputs:surface.connect = </World/Paint/Surface.outputs:surface>
    def Shader "Surface" {
        uniform token info:id = "UsdPreviewSurface"
        token outputs:surface
    }
}
class "Holed" {
    int[] holeIndices = [3]
}
"""
BINDING = "rel material:binding = </World/Paint>"
EXTENT = "extent = [(0, 0, 0), (1, 1, 1)]"
BINDS = '"MaterialBindingAPI"])\n{'
BODY = '"MaterialBindingAPI", "PhysicsRigidBodyAPI"])\n{\nbool physics:rigidBodyEnabled = '
MASS = '"MaterialBindingAPI", "PhysicsMassAPI"])\n{\nfloat physics:mass = '


class Edit(NamedTuple):
    """A small change to a sound box, and the findings that it must cause."""

    old: str
    new: str
    findings: str = ""
    """Each as `rule:code`."""
    triangles: int = 12
    file: str | None = None
    """The findings' subject, if it is not the box."""


def added(line, *expected, **more):
    return Edit(BINDING, f"{line}\n{BINDING}", *expected, **more)


def in_metadata(line, *expected, **more):
    return Edit("kind =", f"{line}\nkind =", *expected, **more)


SOUND = Edit("", "")
SLIPS = {
    "flipped face": Edit("[0, 3, 2, 1,", "[1, 2, 3, 0,", "surfaces:winding"),
    "index out of range": Edit("[0, 3, 2, 1,", "[0, 3, 2, 99,", "meshes:indices", 0),
    "wrong count": Edit("[4, 4, 4, 4, 4, 4]", "[4, 4, 4, 4, 4, 5]", "meshes:counts", 0),
    "wrong type": Edit("point3f[] points", "float3[] points", "openusd:AttributeTypeMismatch"),
    "nan": Edit("points = [(0, 0, 0)", "points = [(nan, 0, 0)", "meshes:not-finite", 0),
    "blocked scheme": Edit('= "none"', "= None", "surfaces:subdivision"),
    "stale extent": Edit(EXTENT, "extent = [(0, 0, 0), (1, 1, 3)]", "extents:stale"),
    "stale sample": Edit(
        EXTENT, "extent.timeSamples = {0: [(0, 0, 0), (2, 1, 1)]}", "extents:stale"
    ),
    "lost material": Edit("</World/Paint>", "</World/Lost>", "bindings:missing"),
    "binding as text": Edit(
        BINDING, 'string material:binding = "Paint"', "openusd:MaterialBindingPropNotARel"
    ),
    "no collection": added(
        "rel material:binding:collection:a = </World/Paint>",
        "bindings:targets openusd:InvalidMaterialCollection",
    ),
    "no binding schema": Edit(BINDS, '"GeomModelAPI"])\n{', "openusd:MissingMaterialBindingAPI"),
    "no skeleton schema": added("rel skel:skeleton = </World>", "openusd:MissingSkelBindingAPI"),
    "negative mass": Edit(BINDS, f"{MASS}-1", "physics:value"),
    "mass without its schema": added("float physics:mass = 1", "schemas:not-applied"),
    "no collider": Edit(BINDS, f"{BODY}true", "colliders:no-collider"),
    "lost texture": added("asset inputs:file = @./lost.png@", "files:missing", file="./lost.png"),
    "lost reference": in_metadata(
        "references = @./lost.usda@", "files:missing", file="./lost.usda"
    ),
    "lost in a variant": added(
        'variantSet "v" = {"a" (payload = @./gone.usda@) {}}', "files:missing", file="./gone.usda"
    ),
}
HARMLESS = {
    "stated scheme": Edit('= "none"', '= "bilinear"'),
    "blocked extent": Edit(EXTENT, "extent = None"),
    "relative binding": Edit("</World/Paint>", "<../../Paint>"),
    "one hole": added("int[] holeIndices = [0]", triangles=10),
    "two holes": added("int[] holeIndices = [1, 2]", triangles=8),
    "inherited hole": in_metadata("inherits = </World/Holed>", triangles=10),
    "invisible": added('token visibility = "invisible"', triangles=0),
    "visible": added('token visibility = "inherited"'),
    "mass": Edit(BINDS, f"{MASS}1"),
    "disabled body": Edit(BINDS, f"{BODY}false"),
    "subcomponent": Edit('"component"', '"subcomponent"'),
    "inactive": in_metadata("active = false", triangles=0),
    "undefined": Edit("def Mesh", "over Mesh", triangles=0),
    "point cloud": Edit("def Mesh", "def Points", triangles=0),
}
EDITS = SLIPS | HARMLESS


def edited_box(name, place, edit=SOUND):
    text = box(name, more=f"float3[] {EXTENT}\n{BINDING}\n{ops(translate=(2 * place, 0, 0))}")
    text = text.replace("\n{", f' (kind = "component"\nprepend apiSchemas = [{BINDS}', 1)
    assert edit.old in text
    return text.replace(edit.old, edit.new, 1)


def saved(folder, body, suffix=".usdc", **stage):
    text = write_scene(folder / "text.usda", SHARED + body, **stage)
    Sdf.Layer.OpenAsAnonymous(str(text)).Export(str(path := folder / f"scene{suffix}"))
    return path


def expected(edit, path):
    pairs = (finding.split(":") for finding in edit.findings.split())
    return {(f"delivery.{rule}", edit.file or path, code) for rule, code in pairs}


def found(result):
    assert result.error is None and all(row.status != "ERROR" for row in result.requirements)
    return {(row.id, x.subject, x.code) for row in result.requirements for x in row.findings}


@pytest.mark.parametrize("suffix", [".usda", ".usdc"])
@pytest.mark.parametrize("name", EDITS)
def test_one_edit_among_copies_gives_its_findings_and_no_other(name, suffix, tmp_path):
    edit = EDITS[name]
    row = group("Row", edited_box("A", 0), edited_box("B", 1, edit), edited_box("C", 2))
    result = sceneproof.check(saved(tmp_path, row, suffix))
    assert found(result) == expected(edit, "/World/Row/B")
    assert result.inventory.triangles == 24 + edit.triangles


@pytest.mark.parametrize("seed", SEEDS)
def test_properties_every_one_of_many_slips_is_found(seed, tmp_path):
    edits = random.Random(seed).choices([*EDITS.values(), *[SOUND] * 10], k=45)
    boxes = [edited_box(f"B{index}", index, edit) for index, edit in enumerate(edits)]
    rows = [group(f"R{row}", *boxes[row::3]) for row in range(3)]
    result = sceneproof.check(saved(tmp_path, "".join(rows)))
    planted = (expected(edit, f"/World/R{i % 3}/B{i}") for i, edit in enumerate(edits))
    assert found(result) == set().union(*planted)
    assert result.inventory.triangles == sum(edit.triangles for edit in edits)


def test_a_slip_is_found_in_a_package(tmp_path):
    slip = SLIPS["flipped face"]
    path = saved(tmp_path, edited_box("A", 0) + edited_box("B", 1, slip))
    UsdUtils.CreateNewUsdzPackage(str(path), str(package := tmp_path / "packed.usdz"))
    assert found(sceneproof.check(package)) == expected(slip, "/World/B")


def test_a_copy_keeps_its_own_subdivision(tmp_path):
    path = saved(tmp_path, edited_box("A", 0) + edited_box("B", 1, HARMLESS["stated scheme"]))
    parts = load_scene(path, None).layout.parts
    assert [part.shape.subdivision is not None for part in parts] == [False, True]


@pytest.mark.parametrize("how", ["sublayer", "reference", "variant"])
def test_a_slip_is_found_in_another_layer_or_arc(how, tmp_path):
    slip = 'over "B" (prepend apiSchemas = ["PhysicsMassAPI"]) {\nfloat physics:mass = -1\n}\n'
    write_scene(tmp_path / "more.usda", f'over "Row" {{\n{slip}}}')
    meta = {
        "reference": "references = @./more.usda@</World/Row>",
        "variant": 'variants = {string v = "a"}\nprepend variantSets = "v"',
    }
    more = f'variantSet "v" = {{"a" {{\n{slip}}}}}\n' if how == "variant" else ""
    row = group("Row", edited_box("A", 0), edited_box("B", 1), more=more, meta=meta.get(how, ""))
    header = 'metersPerUnit = 1\nupAxis = "Z"\n'
    header += "subLayers = [@./more.usda@]" if how == "sublayer" else ""
    result = sceneproof.check(saved(tmp_path, row, header=header))
    assert found(result) == {("delivery.physics", "/World/Row/B", "value")}


@pytest.mark.parametrize("keys", ["timeSamples = {0: 0, 48: 1}", "spline = {0: 0, 48: 1}"])
def test_keys_in_a_binary_layer_are_noticed(keys, tmp_path):
    path = saved(tmp_path, edited_box("A", 0, added(f"double lift.{keys}")))
    assert sceneproof.check(path).inventory.duration == 2
