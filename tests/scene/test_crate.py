"""What a binary layer's tables spare must make no difference to any result."""

import io
import os
import random
import shutil
import subprocess
import sys

import pytest
from pxr import Sdf, UsdUtils
from support import ROOT, box, group, ops, write_scene

import sceneproof
from sceneproof.acceptance.opening import open_bundle, scene_of
from sceneproof.scene.crate import tables
from sceneproof.scene.crate.outline import read_outline
from sceneproof.scene.locations import Location

SEEDS = range(int(os.environ.get("SCENEPROOF_SEEDS", 6)))
CASES = sorted(
    path
    for kind in ("delivery", "suspect")
    for path in (ROOT / "tests" / "cases" / kind).glob("*/scene.usda")
    if path.parent.name != "scene_truncated"
)
PAINT = 'def Material "Paint" {}\n'
SOUND = "float3[] extent = [(0, 0, 0), (1, 1, 1)]\nrel material:binding = </World/Paint>\n"
BINDS = '"MaterialBindingAPI"'
# Each is a small edit to a sound box: what is replaced, and by what.
SLIPS = [
    ("[0, 3, 2, 1,", "[1, 2, 3, 0,"),
    ("[0, 3, 2, 1,", "[0, 3, 2, 99,"),
    ("[4, 4, 4, 4, 4, 4]", "[4, 4, 4, 4, 4, 5]"),
    ("point3f[] points", "float3[] points"),
    ("points = [(0, 0, 0)", "points = [(nan, 0, 0)"),
    ('= "none"', '= "loop"'),
    ('= "none"', "= None"),
    ("(1, 1, 1)]\nrel", "(1, 1, 3)]\nrel"),
    ("extent = [(0, 0, 0), (1, 1, 1)]", "extent = None"),
    ("extent = [(0, 0, 0), (1, 1, 1)]", "extent.timeSamples = {0: [(0, 0, 0), (2, 1, 1)]}"),
    ("</World/Paint>", "</World/Lost>"),
    ("</World/Paint>", "<../../Paint>"),
    ("rel material:binding = </World/Paint>", 'string material:binding = "Paint"'),
    ("rel material", "rel material:binding:collection:a = </World/Paint>\nrel material"),
    ("rel material", "int[] holeIndices = [0]\nrel material"),
    ("rel material", "int[] holeIndices = [1, 2]\nrel material"),
    ("rel material", "rel skel:skeleton = </World>\nrel material"),
    ("rel material", 'token visibility = "invisible"\nrel material'),
    ("rel material", 'token visibility = "inherited"\nrel material'),
    ("rel material", "asset inputs:file = @./lost.png@\nrel material"),
    ("rel material", "float physics:mass = -1\nrel material"),
    ("rel material", "float physics:mass = 1\nrel material"),
    (f"{BINDS}])\n{{", '"PhysicsRigidBodyAPI"])\n{\nbool physics:rigidBodyEnabled = false'),
    (f"{BINDS}])\n{{", '"PhysicsRigidBodyAPI"])\n{\nbool physics:rigidBodyEnabled = true'),
    ('"component"', '"subcomponent"'),
    ("kind =", "active = false\nkind ="),
    ("def Mesh", "over Mesh"),
    ("def Mesh", "def Points"),
]
LINKS = [
    ("kind =", "references = @./lost.usda@\nkind ="),
    ("kind =", "inherits = </World/Odd>\nkind ="),
    ("rel material", 'variantSet "v" = {"a" (payload = @./gone.usda@) {}}\nrel material'),
]
ODD = 'class "Odd" {\nint[] holeIndices = [3]\n}\n'


@pytest.fixture(autouse=True)
def every_layer_is_large(monkeypatch):
    monkeypatch.setattr(tables, "FEWEST_SPECS", 0)


def crate(name, place=0, slip=("", "")):
    text = box(name, more=SOUND + ops(translate=(2 * place, 0, 0)))
    text = text.replace("\n{", f' (kind = "component"\nprepend apiSchemas = [{BINDS}])\n{{', 1)
    assert slip[0] in text
    return text.replace(*slip, 1)


def binary(tmp_path, body, **stage):
    return exported(write_scene(tmp_path / "text.usda", body, **stage), tmp_path)


def exported(path, folder):
    Sdf.Layer.OpenAsAnonymous(str(path)).Export(str(saved := folder / "scene.usdc"))
    return saved


def checked_both_ways(path):
    assert read_outline(Location.of(str(path))) or path.suffix == ".usdz"
    quick = sceneproof.check(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "FEWEST_SPECS", 10**9)
        assert quick == sceneproof.check(path)
    assert quick.error is None and all(row.status != "ERROR" for row in quick.requirements)
    return quick


def askings(path, *values):
    """How many of the meshes USD is asked about."""
    scene, asked = scene_of(open_bundle(path, None, "scene")), []
    ask = scene.twins.once(asked.append, *values)
    for part in scene.layout.parts:
        ask(part.path, part)
    return len(asked)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.parent.name)
def test_a_case_gives_the_same(case, tmp_path):
    shutil.copytree(case.parent, tmp_path, dirs_exist_ok=True)
    checked_both_ways(exported(case, tmp_path))


@pytest.mark.parametrize("slip", [*SLIPS, *LINKS], ids=range(len(SLIPS + LINKS)))
def test_one_slip_among_twins_is_seen(slip, tmp_path):
    row = group("Row", crate("A", 0), crate("B", 1, slip), crate("C", 2))
    checked_both_ways(binary(tmp_path, PAINT + ODD + row))


@pytest.mark.parametrize("seed", SEEDS)
def test_properties_of_many_slips(seed, tmp_path):
    chance = random.Random(seed)
    slips = chance.sample(SLIPS + LINKS * (seed % 2), 12)
    boxes = [crate(f"B{index}", index, chance.choice(slips)) for index in range(45)]
    metas = ["", chance.choice(["", "active = false", 'kind = "group"']), ""]
    rows = [group(f"R{index}", *boxes[index::3], meta=meta) for index, meta in enumerate(metas)]
    checked_both_ways(binary(tmp_path, PAINT + ODD + "".join(rows)))


def test_twins_are_asked_about_once_unless_the_named_values_differ(tmp_path):
    boxes = [crate(f"B{index}", index, SLIPS[0] if index % 2 else ("", "")) for index in range(6)]
    path = binary(tmp_path, "".join(boxes))
    counts = [askings(path, *names) for names in ((), ["faceVertexIndices"], ["xformOp:translate"])]
    assert counts == [1, 2, 6]
    UsdUtils.CreateNewUsdzPackage(str(path), str(package := tmp_path / "packed.usdz"))
    assert askings(package) == 1
    checked_both_ways(package)


def test_a_twin_keeps_its_own_subdivision(tmp_path):
    path = binary(tmp_path, crate("A") + crate("B", 1, ('"none"', '"loop"')))
    parts = scene_of(open_bundle(path, None, "scene")).layout.parts
    assert [part.shape.subdivided for part in parts] == [False, True]


@pytest.mark.parametrize("how", ["sublayer", "reference", "variant"])
def test_what_another_layer_or_arc_speaks_of_has_no_twin(how, tmp_path):
    hole = 'over "B" {\nint[] holeIndices = [0]\n}\n'
    write_scene(tmp_path / "more.usda", f'over "Row" {{\n{hole}}}')
    meta = {
        "reference": "references = @./more.usda@</World/Row>",
        "variant": 'variants = {string v = "a"}\nprepend variantSets = "v"',
    }
    more = f'variantSet "v" = {{"a" {{\n{hole}}}}}\n' if how == "variant" else ""
    row = group("Row", crate("A"), crate("B", 1), more=more, meta=meta.get(how, ""))
    path = binary(tmp_path, row, header="subLayers = [@./more.usda@]" if how == "sublayer" else "")
    assert askings(path) == 2
    assert checked_both_ways(path).inventory.triangles == 22


def test_a_stage_edited_since_it_was_saved_has_no_twins(tmp_path):
    path = binary(tmp_path, crate("A") + crate("B", 1))
    for layer_of in (lambda stage: stage.GetSessionLayer(), lambda stage: stage.GetRootLayer()):
        scene = scene_of(open_bundle(path, None, "scene"))
        scene.stage.SetEditTarget(layer_of(scene.stage))
        scene.stage.GetAttributeAtPath("/World/B.holeIndices").Set([0])
        assert [part.shape.faces.triangle_count for part in scene.layout.parts] == [12, 10]


@pytest.mark.parametrize("keys", ["timeSamples = {0: 0, 48: 1}", "spline = {0: 0, 48: 1}"])
def test_keys_are_noticed(keys, tmp_path):
    path = binary(tmp_path, crate("A", slip=("rel ", f"double lift.{keys}\nrel ")))
    assert checked_both_ways(path).inventory.duration == 2


def test_the_tables_hold_every_path_in_old_and_new_versions(tmp_path):
    text = write_scene(tmp_path / "a.usda", group("Räume", crate("A"), group("B", crate("C"))))
    wanted = {"/World", *(f"/World/Räume{rest}" for rest in ("", "/A", "/B", "/B/C"))}
    script = "import sys, pxr.Sdf as S; S.Layer.FindOrOpen(sys.argv[1]).Export(sys.argv[2])"
    for minor in (4, 16):
        path = tmp_path / f"{minor}.usdc"
        settings = {**os.environ, "USD_WRITE_NEW_USDC_FILES_AS_VERSION": f"0.{minor}.0"}
        subprocess.run([sys.executable, "-c", script, text, path], env=settings, check=True)
        assert path.read_bytes()[9] == minor
        assert set(read_outline(Location.of(str(path))).plain) == wanted
    later = path.read_bytes().replace(b"USDC\0\x10", b"USDC\0\x11", 1)
    assert tables.read_tables(io.BytesIO(later)) is None


@pytest.mark.parametrize("seed", SEEDS)
def test_properties_of_damaged_tables(seed, tmp_path):
    chance, path = random.Random(seed), binary(tmp_path, crate("A") + group("G", crate("B", 1)))
    whole, refused = path.read_bytes(), 0
    for _ in range(150):
        damaged = bytearray(whole)
        for _ in range(chance.randint(1, 3)):
            damaged[chance.randrange(len(whole))] = chance.choice([0, 255, chance.randrange(256)])
        path.write_bytes(damaged)
        if outline := read_outline(Location.of(str(path))):
            assert len(outline.plain) < outline.prim_count and outline.depth < len(whole)
            assert not outline.asks_nothing("/Nowhere")
        refused += outline is None
    assert 0 < refused < 150
