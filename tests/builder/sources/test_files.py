"""Assets and scenes in files, read back by USD and by trimesh."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
import trimesh
from pxr import Usd, UsdGeom, UsdValidation
from support import box, group, ops, write_scene

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.exchange import export_scene, import_asset
from sceneproof.builder.assets.layer import AssetLayer
from sceneproof.builder.assets.parts.building import build_parts
from sceneproof.builder.assets.reading import material_of
from sceneproof.builder.assets.recoloring import recolor_asset
from sceneproof.geometry.mesh import TriMesh
from sceneproof.scene.shading.material import Material, TextureMap

FORMAT_1 = Path(__file__).parent / "format1"


def picture():
    """Red above, blue below."""
    return next(FORMAT_1.glob("textures/*.png")).read_bytes()


def add_block(asset, name, material, offset=0.0):
    shape = trimesh.creation.box([1, 2, 3])
    mesh = TriMesh(shape.vertices + np.array([offset, 0, 1.5]), shape.faces)
    corners, primvars = mesh.points[mesh.triangles], {}
    if isinstance(material.color, TextureMap):
        primvars["st"] = corners[..., [0, 2]] / 4 + (0.25, 0.125)
    if material.vertex_colors:
        primvars["displayColor"] = corners[..., [2, 2, 2]] / 3
    asset.add_mesh(name, mesh, material, primvars)


def primvars_of(prim):
    authored = UsdGeom.PrimvarsAPI(prim).GetPrimvarsWithAuthoredValues()
    return {each.GetPrimvarName(): np.array(each.ComputeFlattened()) for each in authored}


@pytest.fixture
def asset():
    asset = AssetLayer("generated")
    add_block(
        asset, "sign/face", Material(TextureMap(asset.add_texture(picture())), roughness=0.55)
    )
    add_block(asset, "Looks", Material((0.2, 0.4, 0.6), 1.0, 0.25, 0.5, emission=(2, 1, 0)), 2)
    add_block(asset, "Looks", Material(roughness=0.55, vertex_colors=True), 4)
    return asset


@pytest.fixture
def scene(tmp_path, asset):
    """Two instances, the second turned and moved."""
    asset.save(tmp_path / "scene/assets/a.usdc")
    meta = "instanceable = true\nprepend references = @./assets/a.usdc@"
    body = group("one", meta=meta) + group(
        "two", meta=meta, more=ops(translate=(0, 9, 0), rotateZ=90)
    )
    return write_scene(tmp_path / "scene/scene.usda", body)


SCENE_BOX = np.array([[-1, -1, 0], [4.5, 13.5, 3]])


def assert_same(loaded, asset):
    assert (loaded.origin, loaded.textures) == (asset.origin, asset.textures)
    for (name, new), (old_name, old) in zip(loaded.meshes, asset.meshes, strict=True):
        assert name == old_name
        assert new.points[new.triangles] == pytest.approx(old.points[old.triangles])
    for new, old in zip(loaded.prims, asset.prims, strict=True):
        assert material_of(new) == material_of(old)
        assert primvars_of(new).keys() == primvars_of(old).keys()
        for name, values in primvars_of(old).items():
            assert primvars_of(new)[name] == pytest.approx(values, abs=1e-4)


@pytest.mark.parametrize("load", [AssetLayer.open, import_asset])
@pytest.mark.parametrize("suffix", [".usda", ".usdc"])
def test_an_asset_comes_back_as_it_was_saved(tmp_path, asset, suffix, load):
    asset.save(tmp_path / f"a{suffix}")
    assert_same(load(tmp_path / f"a{suffix}"), asset)


@pytest.mark.parametrize("load", [AssetLayer.open, import_asset])
def test_an_asset_saved_by_format_1_opens_whole_and_can_be_recoloured(asset, load):
    loaded = load(FORMAT_1 / "asset.usdc")
    assert_same(loaded, asset)
    recolor_asset(loaded, [0, 1, 0], loaded.prims[1:])
    assert [material_of(prim).color for prim in loaded.prims[1:]] == [(0, 1, 0)] * 2
    assert material_of(loaded.prims[0]) == material_of(asset.prims[0])


def test_a_saved_asset_whose_faces_are_damaged_is_refused(tmp_path, asset):
    asset.prims[0].GetAttribute("faceVertexIndices").Set([99] * 36)
    asset.save(tmp_path / "a.usdc")
    with pytest.raises(InputError, match=r"a\.usdc is damaged"):
        AssetLayer.open(tmp_path / "a.usdc")


def test_the_key_follows_the_content_alone(tmp_path):
    def key(**changes):
        return build_parts([{"shape": "sphere", "radius": 1, "texture": "oak", **changes}]).key

    keys = [key(), key(radius=2), key(color="red"), key(roughness=0), key(name="ball")]
    assert len({*keys}) == len(keys) and key() == keys[0]


def test_a_usdz_stands_alone_and_passes_openusds_validators(tmp_path, scene):
    export_scene(scene, out := tmp_path / "out/scene.usdz")
    scene.parent.rename(tmp_path / "elsewhere")
    stage = Usd.Stage.Open(str(out))
    bounds = UsdGeom.BBoxCache(0, ["default"]).ComputeWorldBound(stage.GetDefaultPrim())
    extent = bounds.ComputeAlignedRange()
    assert np.array([extent.min, extent.max]) == pytest.approx(SCENE_BOX)
    with zipfile.ZipFile(out) as package:
        images = [package.read(name) for name in package.namelist() if name.endswith(".png")]
    assert images == [picture()]
    validators = UsdValidation.ValidationRegistry().GetOrLoadAllValidators()
    found = UsdValidation.ValidationContext(validators).Validate(stage)
    assert [each.GetMessage() for each in found] == []


def test_a_glb_is_y_up_shares_meshes_and_keeps_its_looks(tmp_path, scene):
    export_scene(scene, out := tmp_path / "scene.glb")
    read = trimesh.load_scene(out)
    assert read.bounds == pytest.approx(np.array([[-1, 0, -13.5], [4.5, 3, 1]]))
    assert (len(read.geometry), len(read.graph.nodes_geometry)) == (3, 6)
    sign, glass, _ = read.geometry.values()
    colors = sign.visual.material.to_color(sign.visual.uv)[:, :3]
    assert colors[sign.vertices[:, 2] > 2].tolist() == [[255, 0, 0]] * 12
    look = glass.visual.material
    assert (look.metallicFactor, look.roughnessFactor, look.alphaMode) == (1, 0.25, "BLEND")
    again = import_asset(out)
    assert again.box == pytest.approx(SCENE_BOX)
    assert [*again.textures.values()] == [picture()]
    assert {material_of(prim).emission for prim in again.prims} == {None, (2, 1, 0)}
    assert (0.2, 0.4, 0.6) in [material_of(prim).color for prim in again.prims]
    assert sum(material_of(prim).vertex_colors for prim in again.prims) == 2
    assert all(
        trimesh.Trimesh(m.points, m.triangles, process=False).is_volume for _, m in again.meshes
    )


def test_a_scene_with_nothing_to_draw_is_an_empty_glb(tmp_path):
    export_scene(write_scene(tmp_path / "a.usda", group("a")), out := tmp_path / "a.glb")
    assert import_asset(out).prims == []


def test_usd_in_centimetres_with_y_up_is_converted(tmp_path):
    header = 'metersPerUnit = 0.01\nupAxis = "Y"'
    path = write_scene(tmp_path / "a.usda", box("a", high=(100, 200, 50)), header=header)
    assert import_asset(path).box == pytest.approx(np.array([[0, -0.5, 0], [1, 0, 2]]))


@pytest.mark.parametrize(("place", "is_used"), [("red.png", True), ("../red.png", False)])
def test_an_obj_takes_images_from_its_own_folder_only(tmp_path, place, is_used):
    (folder := tmp_path / "assets").mkdir()
    (folder / place).write_bytes(picture())
    (folder / "a.mtl").write_text(f"newmtl m\nKd 1 0 0\nmap_Kd {place}\n")
    (folder / "a.obj").write_text(
        "mtllib a.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n"
    )
    if is_used:
        assert [*import_asset(folder / "a.obj").textures.values()] == [picture()]
    else:
        with pytest.raises(InputError, match=r"red\.png lies outside.*into the bundle\.$"):
            import_asset(folder / "a.obj")


@pytest.mark.parametrize("suffix", [".glb", ".gltf", ".usda", ".usdc", ".usdz", ".stl"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    (path := tmp_path / f"a{suffix}").write_bytes(b"junk")
    with pytest.raises(InputError, match=path.name):
        import_asset(path)


def test_a_failed_export_keeps_the_old_file(tmp_path, scene):
    (out := tmp_path / "scene.glb").write_bytes(b"old")
    (scene.parent / "assets/a.usdc").unlink()
    with pytest.raises(InputError, match=r"a\.usdc"):
        export_scene(scene, out)
    assert out.read_bytes() == b"old"


def test_an_obj_whose_materials_are_missing_is_refused_by_their_name(tmp_path):
    (tmp_path / "a.obj").write_text("mtllib gone.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    with pytest.raises(InputError, match=r"gone\.mtl"):
        import_asset(tmp_path / "a.obj")
