"""Small inputs that expand hugely are refused by name, and ordinary ones are not."""

import io
import json
import struct
import sys
import zipfile
import zlib

import pytest
from PIL import Image
from pxr import Sdf
from support import ROOT, box, write_contract, write_scene
from untrusted.hostile import CUBE, capped_check, finish, start

import sceneproof
from sceneproof.basics.limits import LIMITS
from sceneproof.cli.main import main


def multiplying(arc, levels=10):
    """Each level holds ten of the next."""
    return (
        "".join(
            f'class "L{level}" {{\n'
            + "".join(f'def "C{n}" ({arc.format(level + 1)}) {{}}\n' for n in range(10))
            + "}\n"
            for level in range(levels)
        )
        + f'class "L{levels}" {{}}\n'
    )


def references(folder):
    return write_scene(folder / "s.usda", multiplying("references = </World/L{}>"))


def inherits(folder):
    return write_scene(folder / "s.usda", multiplying("inherits = </World/L{}>"))


def own_file(folder):
    return write_scene(folder / "s.usda", multiplying("payload = @./s.usda@</World/L{}>"))


def files(folder):
    for level in range(10):
        copies = (f'def "C{n}" (references = @./{level + 1}.usda@) {{}}\n' for n in range(10))
        write_scene(folder / f"{level}.usda", "".join(copies))
    write_scene(folder / "10.usda", CUBE)
    return folder / "0.usda"


def instancer(name, count, inner):
    return (
        f'def PointInstancer "{name}" {{\nint[] protoIndices = {[0] * count}\n'
        f"point3f[] positions = {[(0, 0, 0)] * count}\nrel prototypes = <Box>\n{inner}}}\n"
    )


def instancers(folder):
    body = CUBE
    for _ in range(5):
        body = instancer("Box", 200, body)
    return write_scene(folder / "s.usda", body)


def deep_text(folder):
    return write_scene(folder / "s.usda", 'def "A" {\n' * 10_000 + "}\n" * 10_000)


def deep_value(folder):
    return write_scene(folder / "s.usda", f"int[] x = {'[' * 200_000}{']' * 200_000}")


def deep_crate(folder):
    layer = Sdf.Layer.CreateAnonymous(".usdc")
    prim = layer.pseudoRoot
    for _ in range(2000):
        prim = Sdf.PrimSpec(prim, "A", Sdf.SpecifierDef)
    layer.Export(str(folder / "s.usdc"))
    return folder / "s.usdc"


def reference_chain(folder):
    links = (f'def "P{n}" (references = </World/P{n + 1}>) {{}}\n' for n in range(10_000))
    return write_scene(folder / "s.usda", "".join(links))


def declared_png(side):
    small = io.BytesIO()
    Image.new("1", (1, 1)).save(small, "PNG")
    data = small.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def image(folder):
    (folder / "a.png").write_bytes(declared_png(200_000))
    return write_scene(folder / "s.usda", f"asset picture = @./a.png@\n{CUBE}")


def inflating(folder):
    with zipfile.ZipFile(folder / "s.usdz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("s.usda", b"#usda 1.0\n" + b" " * 10**6)
        archive.infolist()[0].file_size = 10**12
    return folder / "s.usdz"


def gltf(folder, nodes, corners=3, **more):
    accessors = [{"componentType": 5126, "type": "VEC3", "count": n} for n in (corners, 100_000)]
    meshes = [{"primitives": [{"attributes": {"POSITION": 0}}]}]
    document = {"asset": {"version": "2.0"}, "accessors": accessors, "meshes": meshes}
    (folder / "s.gltf").write_text(json.dumps({**document, "nodes": nodes, **more}))
    return folder / "s.gltf"


def gltf_deep(folder):
    return gltf(folder, [*({"children": [n + 1]} for n in range(10_000)), {"mesh": 0}])


def gltf_copies(folder):
    return gltf(folder, [{"mesh": 0}] * 100, corners=30_000_000)


def gltf_instances(folder):
    repeats = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 1}}}
    return gltf(folder, [{"mesh": 0, "extensions": repeats}] * 100)


def gltf_image(folder):
    (folder / "a.png").write_bytes(declared_png(200_000))
    return gltf(folder, [{"mesh": 0}], images=[{"uri": "a.png"}])


BOMBS = {
    "prims": (references, inherits, own_file, files, gltf_instances),
    "triangles": (gltf_copies,),
    "instances": (instancers,),
    "nesting": (deep_text, deep_value, deep_crate, reference_chain, gltf_deep),
    "pixels": (image, gltf_image),
    "unpacked": (inflating,),
}
EACH = """
import json, sys, sceneproof
print(json.dumps([sceneproof.check(scene).error for scene in sys.argv[1:]]))
"""


def test_every_bomb_is_refused_by_name_under_a_cap(tmp_path):
    scenes = {}
    for name, makers in BOMBS.items():
        for make in makers:
            (folder := tmp_path / make.__name__).mkdir()
            scenes[make(folder)] = name
    code, printed, errors = finish(start(*scenes, command=[sys.executable, "-c", EACH]))
    assert code == 0, errors
    for (scene, name), error in zip(scenes.items(), json.loads(printed), strict=True):
        assert f"--limit {name}=" in str(error), scene.parent.name


@pytest.mark.parametrize("holder", ["[{}]", "{{<<: [{}]}}"])
def test_an_alias_bomb_is_refused_under_a_cap(tmp_path, holder):
    lines = (f"a{n}: &a{n} {holder.format(', '.join([f'*a{n - 1}'] * 10))}" for n in range(1, 30))
    (tmp_path / "c.yaml").write_text("\n".join(["a0: &a0 {}", *lines]))
    scene = write_scene(tmp_path / "s.usda", CUBE)
    code, result = capped_check(scene, "--contract", tmp_path / "c.yaml")
    assert (code, result["verdict"]) == (4, "ERROR")
    assert "c.yaml has over 500,000 values" in result["error"]


@pytest.mark.parametrize(
    ("name", "needed"),
    [("prims", 7), ("triangles", 24), ("instances", 30), ("layers", 2), ("pixels", 64)],
)
def test_a_limit_is_met_exactly_and_can_be_raised(tmp_path, name, needed):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    write_scene(tmp_path / "part.usda", box("Mesh"))
    copies = "".join(f'def Xform "P{n}" (references = @./part.usda@) {{}}\n' for n in range(2))
    body = f"asset picture = @./a.png@\n{copies}{instancer('Crowd', 30, CUBE)}"
    scene = write_scene(tmp_path / "s.usda", body)
    assert f"limit `{name}`" in sceneproof.check(scene, limits={name: needed - 1}).error
    assert sceneproof.check(scene, limits={name: needed}).verdict == "UNSCOPED"


def test_what_is_not_composed_is_not_counted(tmp_path):
    many = "".join(f'def Cube "C{n}" {{}}\n' for n in range(50))
    choice = f'variantSet "size" = {{\n"large" {{\n{many}}}\n"small" {{\n{CUBE}}}\n}}'
    meta = 'variants = {string size = "small"}\nvariantSets = "size"'
    write_scene(
        tmp_path / "kit.usda", f'def "Other" {{\n{many}}}\ndef "A" ({meta}) {{\n{choice}\n}}'
    )
    uses = (f'def "U{n}" (references = @./kit.usda@</World/A>) {{}}\n' for n in range(10))
    result = sceneproof.check(write_scene(tmp_path / "s.usda", "".join(uses)), limits={"prims": 21})
    assert result.inventory.prims == 21


def test_brackets_in_text_are_no_nesting(tmp_path):
    body = f'string note = "{"(" * 900}"\n# {"[" * 900}\n{CUBE}'
    assert sceneproof.check(write_scene(tmp_path / "s.usda", body)).verdict == "UNSCOPED"


def test_a_compressed_member_is_never_inflated(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.png", bytes(10**6))
    scene = write_scene(tmp_path / "s.usda", f"asset picture = @./a.zip[a.png]@\n{CUBE}")
    assert "compressed" in sceneproof.check(scene)["delivery.files"].findings[0].message


def test_the_commands_and_the_environment_set_limits(tmp_path, capsys, monkeypatch):
    scene = str(write_scene(tmp_path / "in" / "s.usda", box("A") + box("B")))
    for command in (["check"], ["inspect"], ["render", "--out", str(tmp_path / "a.png")]):
        assert main([*command, "--limit", "triangles=12", scene]) == 4
        assert "--limit triangles=120." in capsys.readouterr().err
    assert main(["batch", scene, "--out", str(tmp_path / "out"), "--limit", "triangles=12"]) == 4
    assert "`triangles`" in capsys.readouterr().out
    monkeypatch.setenv("SCENEPROOF_LIMITS", "prims=2 seconds=900")
    assert main(["check", scene]) == 4
    assert main(["check", scene, "--limit", "prims=5000000", "--limit", "Layers=1e6"]) == 0


@pytest.mark.parametrize(
    ("setting", "advice"),
    [("prim=5", 'Did you mean "prims"'), *((f"prims{x}", "above 0") for x in ("", "=0", "=nan"))],
)
def test_a_wrong_limit_is_explained(tmp_path, capsys, setting, advice):
    assert main(["check", str(write_scene(tmp_path / "s.usda", CUBE)), "--limit", setting]) == 4
    assert advice in capsys.readouterr().err


def test_a_contract_cannot_set_a_limit(tmp_path):
    wanted = {"check": "count", "select": "/World/Box", "equals": 1}
    contract = write_contract(tmp_path / "c.json", wanted, limits={"prims": 10**9})
    result = sceneproof.check(write_scene(tmp_path / "s.usda", CUBE), contract=contract)
    assert "limits" in result.error


def test_the_docs_state_every_limit():
    page = (ROOT / "docs" / "limits.md").read_text("utf-8")
    assert [name for name, x in LIMITS.items() if f"| `{name}` | {x.default:,} |" not in page] == []
