"""`world new --from`, as a user runs it."""

import json
import shutil

import pytest
from builder.driving import action, crate, send
from PIL import Image
from pxr import Usd
from support import ROOT, box, group, ops, write_contract, write_scene

import sceneproof
from sceneproof.basics.errors import InputError
from sceneproof.builder.edit.names import names_of, require_new
from sceneproof.builder.session.declaring import choices_of
from sceneproof.server.builder import BuilderTools, OwnerTerms
from sceneproof.server.root import Root
from sceneproof.workflows.worlds.world import export, new_world, replay


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def bundle(tmp_path):
    """Read-only, with its scene in one folder and its asset and texture in another."""
    root = tmp_path / "bundle"
    write_scene(root / "assets/bin.usda", box("Body", more="custom asset label = @./label.png@"))
    Image.new("RGB", (4, 4), "red").save(root / "assets/label.png")
    meta = 'kind = "component"\nreferences = @../assets/bin.usda@'
    bins = (group(f"Bin{n}", meta=meta, more=ops(translate=(2 * n, 0, 0))) for n in range(2))
    write_scene(root / "scenes/yard.usda", "".join(bins))
    paths = [root, *root.rglob("*")]
    for path in paths:
        path.chmod(0o555 if path.is_dir() else 0o444)
    yield root
    for path in paths:
        path.chmod(0o755)


def test_a_world_outlives_its_delivery_and_can_be_rewound_replayed_and_exported(bundle, tmp_path):
    before = contents(bundle)
    world = new_world(
        tmp_path / "w", "Stack", delivery=bundle / "scenes/yard.usda", bundle_root=bundle
    )
    untouched = world.scene.read_text()
    send(world, crate())
    send(world, action("PutOn", "Bin1", "Bin0"), action("PutOn", "crate", "Bin1"))
    for name in ("run.json", "edits.usda", "all.usdz", "all.glb", "page.html"):
        export(world, tmp_path / "out" / name)
    for name in ("scenes/yard.usda", "assets/label.png"):
        with pytest.raises(InputError, match="is a file of the delivery"):
            export(world, bundle / name)
    assert contents(bundle) == before
    edits = Usd.Stage.Open(str(tmp_path / "out/edits.usda"))
    assert edits.GetRootLayer().subLayerPaths == ["../bundle/scenes/yard.usda"]
    assert edits.GetPrimAtPath("/World/crate").GetChildren()
    shutil.copytree(world.scene.parent, tmp_path / "sent")
    stacked = {"check": "rests_on", "select": "/World/crate", "target": "/World/Bin1"}
    contract = write_contract(tmp_path / "c.json", stacked)
    for scene in ("sent/scene.usda", "out/all.usdz"):
        assert sceneproof.check(tmp_path / scene, contract=contract).verdict == "ACCEPT"
    assert replay(tmp_path / "out/run.json", tmp_path / "again") == []
    assert (tmp_path / "again/scene/scene.usda").read_text() == world.scene.read_text()
    world.rewind(0)
    assert world.scene.read_text() == untouched
    assert "over " not in untouched


def refusal(tmp_path, scene, **options):
    with pytest.raises(InputError) as raised:
        new_world(tmp_path / "w", "Mend it", delivery=scene, **options)
    assert not (tmp_path / "w").exists()
    return str(raised.value)


def test_a_delivery_that_is_not_whole_is_refused(bundle, tmp_path):
    assert f"give --bundle-root {bundle}" in refusal(tmp_path, bundle / "scenes/yard.usda")
    lacking = write_scene(tmp_path / "a.usda", group("A", meta="references = @./gone.usda@"))
    assert "gone.usda is missing" in refusal(tmp_path, lacking)
    assert "shows no surface" in refusal(tmp_path, write_scene(tmp_path / "b.usda", ""))
    assert "does not exist" in refusal(tmp_path, tmp_path / "c.usda")
    assert "--from" in refusal(tmp_path, None, bundle_root=bundle)
    (tmp_path / "d.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    assert "is not USD" in refusal(tmp_path, tmp_path / "d.obj")


def test_too_many_objects_are_refused(tmp_path):
    scene = write_scene(
        tmp_path / "a.usda", "".join(f'def Cube "C{n}" {{}}\n' for n in range(2001))
    )
    assert "2,001 objects, and a world holds 2,000" in refusal(tmp_path, scene)


def test_names_are_valid_unique_and_recognisable():
    paths = ["/W/A/Pump", "/W/B/Pump", "/W/Tank", "/W/Floor", "/Room", "/W/Cans[3]", "/W/Cans_3"]
    hard = ["/W/泵", "/W/阀", f"/W/a{'x' * 80}", f"/W/b{'x' * 80}", f"/W/n{'1' * 80}", "/Room_1"]
    names = names_of(paths + hard)
    assert names[:5] == ["A_Pump", "B_Pump", "Tank", "W_Floor", "Room_2"]
    for number, name in enumerate(names):
        require_new(name, names[:number])


def test_the_dairy_loses_the_faults_that_whole_objects_can_mend(tmp_path):
    dairy = ROOT / "examples" / "dairy"
    world = new_world(tmp_path / "w", "Mend it", delivery=dairy / "scene.usda")
    send(
        world,
        action("Delete", "Bypass"),
        action("PutOn", name="CleaningDrums", target="floor", offset=[-5.6, -2.6]),
        action("Edit", name="BufferTank", part="Shell", color="/World/Looks/Stainless"),
    )
    result = sceneproof.check(world.scene, contract=dairy / "contract.yaml")
    failed = [
        each.id for each in result.requirements if each.status in ("FAIL", "UNKNOWN", "ERROR")
    ]
    assert failed == ["product-line", "lines", "as-drawn", "stream"]  # All from the short pipe.
    assert choices_of(world)[0].id == "unfinished"


def test_an_mcp_client_may_open_a_scene_within_the_root_and_no_other(bundle, tmp_path):
    tools = BuilderTools(Root(tmp_path), OwnerTerms())
    text, _ = tools.world_new("w", "Stack", "bundle/scenes/yard.usda", "bundle")
    assert [each["name"] for each in json.loads(text)["objects"]] == ["Bin0", "Bin1"]
    assert "## A delivery" in tools.world_guide("w")
    with pytest.raises(InputError, match="Give a path down from the root"):
        tools.world_new("v", "Stack", "../yard.usda")
