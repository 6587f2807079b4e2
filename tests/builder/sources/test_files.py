"""Assets and scenes in files, read back by USD and by trimesh."""

import io
import zipfile

import numpy as np
import pytest
import trimesh
from PIL import Image
from pxr import Usd, UsdGeom, UsdValidation
from support import box, group, ops, write_scene

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets import Asset, Material, Mesh, export_scene, load_asset, save_asset


def picture():
    """Red above, blue below."""
    image, file = Image.new("RGB", (8, 8), "blue"), io.BytesIO()
    image.paste("red", (0, 0, 8, 4))
    image.save(file, "PNG")
    return file.getvalue()


def block(name, material, offset=0.0, painted=False):
    shape = trimesh.creation.box([1, 2, 3])
    points, faces = shape.vertices + np.array([offset, 0, 1.5]), shape.faces.astype("i4")
    normals = np.repeat(shape.face_normals[:, None], 3, axis=1)
    uvs = points[faces][..., [0, 2]] / 4 + (0.25, 0.125) if material.image else None
    colors = points[faces][..., [2, 2, 2]] / 3 if painted else None
    return Mesh(name, points, faces, normals, uvs, material, colors)


@pytest.fixture
def asset():
    return Asset(
        (
            block("sign/face", Material((1, 1, 1), image=picture())),
            block("Looks", Material((0.2, 0.4, 0.6), 1.0, 0.25, 0.5, (2, 1, 0)), 2),
            block("Looks", Material((1, 1, 1)), 4, painted=True),
        ),
        "generated",
    )


@pytest.fixture
def scene(tmp_path, asset):
    """Two instances, the second turned and moved."""
    save_asset(asset, tmp_path / "scene/assets/a.usdc")
    meta = "instanceable = true\nprepend references = @./assets/a.usdc@"
    body = group("one", meta=meta) + group(
        "two", meta=meta, more=ops(translate=(0, 9, 0), rotateZ=90)
    )
    return write_scene(tmp_path / "scene/scene.usda", body)


SCENE_BOX = np.array([[-1, -1, 0], [4.5, 13.5, 3]])


@pytest.mark.parametrize("suffix", [".usda", ".usdc"])
def test_an_asset_comes_back_as_it_was_saved(tmp_path, asset, suffix):
    save_asset(asset, tmp_path / f"a{suffix}")
    loaded = load_asset(tmp_path / f"a{suffix}")
    assert loaded.origin == "generated"
    for old, new in zip(asset.meshes, loaded.meshes, strict=True):
        assert (new.name, new.material) == (old.name, old.material)
        assert new.points[new.triangles] == pytest.approx(old.points[old.triangles])
        for field in ("normals", "uvs", "colors"):
            assert getattr(new, field) == pytest.approx(getattr(old, field), abs=1e-4)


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
    again = load_asset(out)
    assert again.box == pytest.approx(SCENE_BOX)
    assert sum(mesh.colors is not None for mesh in again.meshes) == 2
    assert all(
        trimesh.Trimesh(m.points, m.triangles, process=False).is_volume for m in again.meshes
    )


def test_usd_in_centimetres_with_y_up_is_converted(tmp_path):
    header = 'metersPerUnit = 0.01\nupAxis = "Y"'
    path = write_scene(tmp_path / "a.usda", box("a", high=(100, 200, 50)), header=header)
    assert load_asset(path).box == pytest.approx(np.array([[0, -0.5, 0], [1, 0, 2]]))


@pytest.mark.parametrize(("place", "is_used"), [("red.png", True), ("../red.png", False)])
def test_an_obj_takes_images_from_its_own_folder_only(tmp_path, place, is_used):
    (folder := tmp_path / "assets").mkdir()
    (folder / place).write_bytes(picture())
    (folder / "a.mtl").write_text(f"newmtl m\nKd 1 0 0\nmap_Kd {place}\n")
    (folder / "a.obj").write_text(
        "mtllib a.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n"
    )
    if is_used:
        assert load_asset(folder / "a.obj").meshes[0].material.image == picture()
    else:
        with pytest.raises(InputError, match=r"red\.png lies outside.*into the bundle\.$"):
            load_asset(folder / "a.obj")


@pytest.mark.parametrize("suffix", [".glb", ".gltf", ".usda", ".usdc", ".usdz", ".stl"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    (path := tmp_path / f"a{suffix}").write_bytes(b"junk")
    with pytest.raises(InputError, match=path.name):
        load_asset(path)


def test_a_failed_export_keeps_the_old_file(tmp_path, scene):
    (out := tmp_path / "scene.glb").write_bytes(b"old")
    (scene.parent / "assets/a.usdc").unlink()
    with pytest.raises(InputError, match=r"a\.usdc"):
        export_scene(scene, out)
    assert out.read_bytes() == b"old"


def test_an_obj_whose_materials_are_missing_is_refused_by_their_name(tmp_path):
    (tmp_path / "a.obj").write_text("mtllib gone.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    with pytest.raises(InputError, match=r"gone\.mtl"):
        load_asset(tmp_path / "a.obj")
