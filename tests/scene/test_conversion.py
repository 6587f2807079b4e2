"""glTF, OBJ and STL deliveries, through the whole check."""

import base64
import copy
import io
import json
import math
import random
import struct

import numpy as np
import pytest
import trimesh
from PIL import Image
from support import write_contract

import sceneproof
from sceneproof.acceptance.opening import open_bundle
from sceneproof.cli.main import main
from sceneproof.scene.conversion import gltf

CUBE = trimesh.creation.box((1, 1, 1))
HALF = math.sqrt(0.5)
SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"


class Gltf:
    """A file whose mesh 0 is a unit cube."""

    def __init__(self, *nodes):
        self.data = b""
        self.json = {"asset": {"version": "2.0"}, "nodes": list(nodes)}
        self.primitive = {
            "attributes": {"POSITION": self.accessor(CUBE.vertices)},
            "indices": self.accessor(CUBE.faces.ravel(), "<u2"),
        }
        self.add("meshes", {"primitives": [self.primitive]})

    def add(self, kind, entry):
        self.json.setdefault(kind, []).append(entry)
        return len(self.json[kind]) - 1

    def view(self, data):
        entry = {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data)}
        self.data += data + b"\0" * (-len(data) % 4)
        return self.add("bufferViews", entry)

    def accessor(self, values, kind="<f4"):
        values = np.asarray(values, kind).reshape(len(values), -1)
        return self.add("accessors", {
            "bufferView": self.view(values.tobytes()),
            "componentType": {"<f4": 5126, "<u2": 5123}[kind],
            "count": len(values),
            "type": {1: "SCALAR", 16: "MAT4"}.get(values.shape[1], f"VEC{values.shape[1]}"),
        })  # fmt: skip

    def animate(self, node, path, times, values, interpolation="LINEAR"):
        sampler = {"input": self.accessor(times), "output": self.accessor(values)}
        self.add("animations", {
            "samplers": [sampler | {"interpolation": interpolation}],
            "channels": [{"sampler": 0, "target": {"node": node, "path": path}}],
        })  # fmt: skip
        return self

    def texture(self, image):
        self.add("textures", {"source": self.add("images", image)})
        look = {"name": "Label", "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}
        self.primitive["material"] = self.add("materials", look)
        self.primitive["attributes"]["TEXCOORD_0"] = self.accessor(
            CUBE.vertices[:, :2] * (1, -1) + 0.5
        )

    def save(self, path, uri=None):
        path.parent.mkdir(exist_ok=True)
        buffer = {"byteLength": len(self.data)}
        if path.suffix == ".gltf":
            buffer["uri"] = uri or f"data:;base64,{base64.b64encode(self.data).decode()}"
        text = json.dumps({**self.json, "buffers": [buffer]}).encode()
        if path.suffix == ".glb":
            text += b" " * (-len(text) % 4)
            chunks = struct.pack("<I4s", len(text), b"JSON") + text
            chunks += struct.pack("<I4s", len(self.data), b"BIN") + self.data
            text = struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks
        path.write_bytes(text)
        return path


def cube(name="Box", **more):
    return {"name": name, "mesh": 0, **more}


def png(color):
    image, file = Image.new("RGB", (8, 8), "white"), io.BytesIO()
    image.paste(color, (0, 0, 8, 4))
    image.save(file, "PNG")
    return file.getvalue()


def check(scene, *requirements, **top):
    contract = write_contract(scene.parent / "contract.json", *requirements, **top)
    result = sceneproof.check(scene, contract=contract if requirements else None)
    assert result.verdict != "ERROR", result.error or result.reason
    return result


def statuses(result):
    return [row.status for row in result.requirements if row.kind != "rule"]


def fault(result):
    assert result.verdict == "REJECT"
    return result["delivery.files"].findings[0]


def at(select, time, center, tolerance=1e-3):
    return {
        "check": "position",
        "select": select,
        "at": time,
        "center": center,
        "tolerance": tolerance,
    }


@pytest.mark.parametrize("suffix", [".gltf", ".glb"])
def test_nodes_become_paths_and_keep_their_poses_and_extras(tmp_path, suffix):
    file = Gltf(
        {"name": "Work table", "children": [1, 2], "rotation": [0, HALF, 0, HALF]},
        cube("Leg", translation=[2, 0, 0], scale=[1, 2, 3], extras={"tag": "P-1"}),
        cube("Leg", matrix=[1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 5, 1]),
    )
    result = check(
        file.save(tmp_path / f"table{suffix}"),
        {"check": "size", "select": "/World/Work_table/Leg", "size": [3, 2, 1]},
        at("/World/Work_table/Leg", 0, [0, 0, -2]),
        at("/World/Work_table/Leg_2", 0, [5, 0, 0]),
        {"check": "closed", "select": "//Leg*"},
        {"check": "attribute", "select": "//Leg", "name": "extras:tag", "equals": "P-1"},
    )
    assert result.verdict == "ACCEPT"
    assert (result.conversion.format, result.inventory.up_axis) == ("glTF", "Y")
    assert "1 m and Y is up" in result.conversion.assumed[0]
    assert {path.name for path in tmp_path.iterdir()} == {f"table{suffix}", "contract.json"}


@pytest.mark.parametrize("suffix", ["glb", "obj", "stl"])
@pytest.mark.parametrize("seed", range(2))
def test_another_librarys_export_has_the_bounds_that_it_computes(tmp_path, suffix, seed):
    chance, scene = np.random.default_rng(seed), trimesh.Scene()
    for index in range(4):
        pose = trimesh.transformations.random_rotation_matrix(chance.random(3), translate=False)
        pose[:3, 3] = chance.uniform(-3, 3, 3)
        parent = f"n{chance.integers(index)}" if index else None
        scene.add_geometry(
            trimesh.creation.box(chance.uniform(1, 2, 3)), f"n{index}", None, parent, pose
        )
    scene.export(tmp_path / f"a.{suffix}")
    result = check(tmp_path / f"a.{suffix}", {"check": "closed", "select": "/World"})
    assert result.verdict == "ACCEPT"
    unit = 0.001 if suffix == "stl" else 1
    assert np.array(result.inventory.bounds) / unit == pytest.approx(scene.bounds, abs=1e-4)


def test_a_collision_between_two_keys_is_found(tmp_path):
    file = Gltf(cube("Cart"), cube("Wall")).animate(
        0, "translation", [0, 2], [[-5, 0, 0], [5, 0, 0]]
    )
    apart = {"check": "clearance", "select": "//Cart", "target": "//Wall", "min": 0.1}
    result = check(file.save(tmp_path / "a.glb"), apart, {"check": "duration", "seconds": 2})
    assert statuses(result) == ["FAIL", "PASS"]


def test_each_interpolation_gives_the_pose_that_gltf_defines(tmp_path):
    file = Gltf({"children": [1]}, cube("Arm", translation=[2, 0, 0]), cube("Step"), cube("Eased"))
    # The second key is the long way round as written, and glTF takes the short one.
    file.animate(0, "rotation", [0, 1], [[0, 0, 0, 1], [0, 0, -HALF, -HALF]])
    file.animate(2, "translation", [0, 1], [[0, 0, 0], [0, 4, 0]], "STEP")
    spline = [[0, 0, 0], [0, 0, 0], [0, 2, 0], [0, 0, 0], [1, 0, 0], [0, 0, 0]]
    file.animate(3, "translation", [0, 2], spline, "CUBICSPLINE")
    result = check(
        file.save(tmp_path / "a.glb"),
        at("//Arm", 1 / 3, [math.sqrt(3), 1, 0]),
        at("//Step", 0.99, [0, 0, 0]),
        at("//Step", 1, [0, 4, 0]),
        at("//Eased", 0.6, [3 * 0.3**2 - 2 * 0.3**3, 4 * 0.3 * 0.7**2, 0], 5e-5),
    )
    assert statuses(result) == ["PASS"] * 4


def test_a_morph_moves_the_points(tmp_path):
    file = Gltf(cube()).animate(0, "weights", [0, 1], [0, 1])
    file.primitive["targets"] = [{"POSITION": file.accessor(CUBE.vertices * (2, 0, 0))}]
    wide = {"check": "size", "select": "//Box", "size": [2, 1, 1], "at": 0.5}
    result = check(file.save(tmp_path / "a.glb"), wide, {"check": "rigid", "select": "//Box"})
    assert statuses(result) == ["PASS", "FAIL"]


def skinned():
    file = Gltf(cube(skin=0, translation=[9, 9, 9]), {"name": "Bone", "translation": [-2, 0, 0]})
    unbind = np.eye(4)
    unbind[3, 0] = 2
    file.add("skins", {"joints": [1], "inverseBindMatrices": file.accessor([unbind])})
    file.primitive["attributes"] |= {
        "JOINTS_0": file.accessor([[0] * 4] * 8, "<u2"),
        "WEIGHTS_0": file.accessor([[1, 0, 0, 0]] * 8),
    }
    return file.animate(1, "rotation", [0, 1], [[0, 0, 0, 1], [0, 0, HALF, HALF]])


def test_a_skin_follows_its_joint_along_the_arc_and_not_its_own_node(tmp_path):
    on_the_arc = at("//Box", 1 / 3, [math.sqrt(3) - 2, 1, 0], 2e-4)
    assert check(skinned().save(tmp_path / "a.glb"), on_the_arc).verdict == "ACCEPT"


@pytest.mark.parametrize("cause", ["second clip", "too large"])
def test_motion_that_is_left_out_lets_no_check_of_motion_pass(tmp_path, monkeypatch, cause):
    file = skinned()
    if cause == "too large":
        monkeypatch.setattr(gltf, "_MOST_BAKED_POINTS", 40)
    else:
        file.animate(1, "rotation", [0, 1], [[0, 0, 0, 1], [1, 0, 0, 0]])
    result = check(
        file.save(tmp_path / "a.glb"),
        {"check": "size", "select": "//Box", "size": [1, 1, 1], "at": 0},
        {"check": "inside", "select": "//Box", "box": [[-9, -9, -9], [9, 9, 9]]},
        {"check": "speed", "select": "//Box", "max": 99},
        {"check": "duration", "seconds": 1},
    )
    assert statuses(result) == ["PASS", "UNKNOWN", "UNKNOWN", "UNKNOWN"]
    assert result.conversion.lost


def test_instances_lines_and_strips_are_not_dropped(tmp_path):
    file = Gltf(cube(), {"name": "Wire", "mesh": 1}, {"name": "Sheet", "mesh": 2})
    places = {"TRANSLATION": file.accessor([[0, 0, 0], [4, 0, 0]])}
    file.json["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": places}}
    corners = {"POSITION": file.accessor([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]])}
    for mode in (1, 5):
        file.add("meshes", {"primitives": [{"attributes": corners, "mode": mode}]})
    result = check(
        file.save(tmp_path / "a.glb"),
        {"check": "size", "select": "//Box", "size": [5, 1, 1]},
        {"check": "size", "select": "//Wire", "size": [1, 1, 0]},
        {"check": "closed", "select": "//Sheet"},
    )
    assert statuses(result) == ["PASS", "PASS", "FAIL"]
    assert (result["r2"].measured, result["delivery.surfaces"].status) == (4, "PASS")


def test_compressed_geometry_is_undecided(tmp_path):
    file = Gltf(cube())
    file.json["extensionsRequired"] = ["KHR_draco_mesh_compression"]
    result = check(file.save(tmp_path / "a.glb"), {"check": "closed", "select": "//Box"})
    assert result.verdict == "NEEDS_REVIEW"
    assert "KHR_draco_mesh_compression" in result["delivery.files"].findings[0].message


def test_vertex_colours_count_in_the_base_colour(tmp_path):
    file = Gltf(cube())
    look = {"pbrMetallicRoughness": {"baseColorFactor": [1, 1, 0, 1]}}
    file.primitive["material"] = file.add("materials", look)
    file.primitive["attributes"]["COLOR_0"] = file.accessor([[1, 0, 1]] * 8)
    colors = [{"check": "material", "select": "//Box", "color": c} for c in ([1, 0, 0], [1, 1, 0])]
    assert statuses(check(file.save(tmp_path / "a.glb"), *colors)) == ["PASS", "FAIL"]


def test_an_embedded_texture_is_checked_and_drawn_the_right_way_up(tmp_path, capsys):
    file = Gltf(cube())
    file.texture({"bufferView": file.view(png("red")), "mimeType": "image/png"})
    file.json["materials"][0]["pbrMetallicRoughness"]["metallicFactor"] = 0
    for color in ("red", "blue"):
        (tmp_path / f"{color}.png").write_bytes(png(color))
    scene = file.save(tmp_path / "a.glb")
    asks = [{"check": "texture", "select": "//Box", "image": f"{x}.png"} for x in ("red", "blue")]
    result = check(scene, *asks)
    assert [*statuses(result), result["delivery.openusd"].status] == ["PASS", "FAIL", "PASS"]
    picture = tmp_path / "front.png"
    assert (
        main(["render", str(scene), "--from", "front", "--size", "96x96", "--out", str(picture)])
        == 0
    )
    pixels = np.asarray(Image.open(picture).convert("RGB"), int)
    assert pixels[36, 48, 0] - pixels[36, 48, 1] > 80 > abs(pixels[60, 48, 0] - pixels[60, 48, 1])
    assert main(["inspect", str(scene)]) == 0
    assert "Converted from glTF" in capsys.readouterr().out


def test_side_files_are_in_the_revision_and_must_be_in_the_bundle(tmp_path):
    file, folder = Gltf(cube()), tmp_path / "delivery"
    file.texture({"uri": "my%20label.png"})
    scene = file.save(folder / "a.gltf", "a.bin")
    missing = {each.subject for each in check(scene)["delivery.files"].findings}
    assert missing == {"a.bin", "my label.png"}
    (folder / "a.bin").write_bytes(file.data)
    revisions = set()
    for color in ("red", "blue"):
        (folder / "my label.png").write_bytes(png(color))
        result = check(scene)
        assert result.verdict == "UNSCOPED"
        revisions.add(result.revision)
    assert len(revisions) == 2
    assert [each.path for each in result.inventory.files] == ["a.bin", "a.gltf", "my label.png"]
    (folder / "a.bin").rename(tmp_path / "a.bin")
    result = check(file.save(scene, "../a.bin"))
    assert (fault(result).code, result.inventory.gprims) == ("outside-bundle", 0)
    assert sceneproof.check(scene, bundle_root=tmp_path).verdict == "UNSCOPED"
    (tmp_path / "a.bin").write_bytes(file.data[:-8])
    assert "cut short" in fault(sceneproof.check(scene, bundle_root=tmp_path)).message


def test_two_revisions_of_one_file_can_be_open_at_once(tmp_path):
    first = open_bundle(Gltf(cube("Old")).save(tmp_path / "a.glb"), None)
    second = open_bundle(Gltf(cube("New")).save(tmp_path / "a.glb"), None)
    assert first.stage.GetPrimAtPath("/World/Old") and second.stage.GetPrimAtPath("/World/New")


def test_obj_keeps_objects_groups_and_materials(tmp_path):
    scene = tmp_path / "a.obj"
    scene.write_text(
        f"mtllib my looks.mtl\n{SQUARE}o Sign\ng Front\nusemtl label\nf 1/1 2/2 3/3 \\\n4/4\n"
        "g Back\nusemtl paint\nf -1 -2 -3 # half\n"
    )
    assert fault(check(scene)).subject == "my looks.mtl"
    library = "newmtl paint\nKd 1 0 0\nnewmtl label\nmap_Kd -s 1 1 1 the label.png\n"
    (tmp_path / "my looks.mtl").write_text(library)
    assert fault(check(scene)).subject == "the label.png"
    (tmp_path / "the label.png").write_bytes(png("red"))
    result = check(
        scene,
        {"check": "texture", "select": "/World/Sign/Front", "image": "the label.png"},
        {"check": "material", "select": "/World/Sign/Back", "color": [1, 0, 0]},
    )
    assert (result.verdict, result.inventory.triangles) == ("ACCEPT", 3)


def test_a_negative_obj_index_counts_back_from_its_own_line(tmp_path):
    objects = (f"o At{x}\nv {x} 0 0\nv {x + 2} 0 0\nv {x} 2 0\nf -3 -2 -1\n" for x in (0, 5))
    (scene := tmp_path / "a.obj").write_text("".join(objects))
    result = check(scene, at("//At0", 0, [1, 1, 0]), at("//At5", 0, [6, 1, 0]))
    assert statuses(result) == ["PASS", "PASS"]


def test_the_contract_can_give_the_units_that_stl_lacks(tmp_path):
    (scene := tmp_path / "a.stl").write_text(trimesh.exchange.stl.export_stl_ascii(CUBE))
    metre = {"check": "size", "select": "/World/Mesh", "size": [1, 1, 1]}
    usual, agreed = check(scene, metre), check(scene, metre, conversion={"unit": "1 m", "up": "y"})
    assert (usual.verdict, agreed.verdict, agreed.inventory.up_axis) == ("REJECT", "ACCEPT", "Y")
    assert "assumed that 1 unit is 1 mm" in usual.conversion.assumed[0]
    assert usual.scope != agreed.scope


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("empty.glb", b""),
        ("list.gltf", b"[]"),
        ("cut.gltf", b'{"asset": {"vers'),
        ("cut.glb", CUBE.export(file_type="glb")[:-20]),
        ("cut.stl", CUBE.export(file_type="stl")[:-20]),
        ("cut-text.stl", CUBE.export(file_type="stl_ascii").encode()[:-200]),
        ("cut-second.stl", (CUBE.export(file_type="stl_ascii") * 2).encode()[:-200]),
        ("index.obj", f"{SQUARE}f 1 2 9\n".encode()),
        ("cut.obj", f"{SQUARE}f 1 2 3\nf 1 3".encode()),
        ("page.obj", b"<html>404</html>"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_rejected(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert fault(check(tmp_path / name)).code == "unparsable"


def test_no_wrong_value_in_a_gltf_crashes_the_check(tmp_path):
    sound, chance, verdicts = skinned(), random.Random(0), set()
    sound.texture({"bufferView": sound.view(png("red"))})

    def slots(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from slots(value[key])

    for _ in range(60):
        file = copy.deepcopy(sound)
        holder, key = chance.choice(list(slots(file.json)))
        holder[key] = chance.choice([None, -1, 0, 1, 10**12, 0.5, math.nan, "x", [], [0], {}])
        verdicts.add(check(file.save(tmp_path / "a.glb")).verdict)
    assert {"REJECT", "UNSCOPED"} <= verdicts


def test_a_contract_can_give_a_gltf_another_unit_and_up_axis(tmp_path):
    path = Gltf(cube()).save(tmp_path / "a.glb")
    size = {"id": "size", "check": "size", "select": "//Box", "size": [0.01] * 3}
    contract = {"sceneproof": 1, "conversion": {"unit": "1 cm", "up": "z"}, "requirements": [size]}
    result = sceneproof.check(path, contract=contract)
    assert result.verdict == "ACCEPT"
    assert "Z is up, as the contract says" in result.conversion.assumed[0]


@pytest.mark.parametrize(("mode", "status"), [(0, "PASS"), (1, "PASS"), (3, "PASS"), (2, "FAIL")])
def test_lines_join_the_points_that_their_mode_says(tmp_path, mode, status):
    file = Gltf(cube(), {"name": "Wire", "mesh": 1})
    places = [[-3, 0.25, 0.25], [-3, 5, 0.25], [3, 5, 0.25], [3, 0.25, 0.25]]
    wire = {"attributes": {"POSITION": file.accessor(places)}, "mode": mode}
    file.add("meshes", {"primitives": [wire]})
    clear = {"check": "clearance", "select": "//Wire", "target": "//Box", "min": 0.5}
    assert statuses(check(file.save(tmp_path / "a.glb"), clear)) == [status]
