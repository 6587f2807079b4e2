import io
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pxr import Sdf

from sceneproof.basics.errors import InputError
from sceneproof.scene.files.bundle import Bundle, read_bundle

PART = '#usda 1.0\n(defaultPrim = "Part")\ndef Xform "Part" {\ndef Cube "Box" {}\n}\n'


def picture(kind: str = "PNG") -> bytes:
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), dtype=np.uint8)
    stream = io.BytesIO()
    Image.fromarray(noise).save(stream, kind)
    return stream.getvalue()


def package(members: dict[str, str | bytes], compression: int = zipfile.ZIP_STORED) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def textured(path: str) -> str:
    return f'#usda 1.0\n(defaultPrim = "A")\ndef Shader "A" {{\nasset inputs:file = @{path}@\n}}\n'


def referring(target: str) -> str:
    return f'#usda 1.0\n(defaultPrim = "A")\ndef Xform "A" (references = {target}) {{}}\n'


def write(folder: Path, files: dict[str, str | bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def deliver(folder: Path, scene: str, files: dict[str, str | bytes] | None = None) -> Bundle:
    write(folder, {"scene.usda": scene, **(files or {})})
    return read_bundle(folder / "scene.usda", folder)


def codes(bundle: Bundle) -> list[str]:
    return [problem.code for problem in bundle.problems]


def test_lists_only_the_files_that_the_scene_needs(tmp_path):
    files = {"parts/a.usda": textured("../t.png"), "t.png": picture(), "notes.txt": "unused"}
    bundle = deliver(tmp_path, referring("@./parts/a.usda@"), files)
    assert [file.path for file in bundle.files] == ["parts/a.usda", "scene.usda", "t.png"]
    assert bundle.files[2].bytes == len(picture())
    assert bundle.problems == []
    assert not any(layer.dirty for layer in bundle.layers)


def test_revision_follows_content_and_not_location(tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    without = deliver(here, textured("./t.png")).revision
    whole = deliver(here, textured("./t.png"), {"t.png": picture()}).revision
    shutil.copytree(here, there)
    assert whole != without
    assert read_bundle(there / "scene.usda", there).revision == whole
    assert read_bundle(there / "scene.usda", tmp_path).revision == whole
    assert deliver(there, textured("./t.png"), {"t.png": picture("JPEG")}).revision != whole


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("./gone.png", "missing"),
        ("./Maps/t.png", "letter-case"),
        ("./maps/T.png", "letter-case"),
        ("./maps/U.<UDIM>.png", "letter-case"),
        (r"maps\t.png", "backslashes"),
        ("C:/maps/t.png", "absolute-path"),
        ("omniverse://assets.invalid/t.png", "url"),
        ("./maps", "not-a-file"),
        ("./maps/t.<UDIM>.png", "missing"),
        ("Custom.mdl", "missing"),
        ("OmniWood.mdl", "missing"),
        ("./OmniPBR.mdl", "missing"),
    ],
)
def test_a_path_that_does_not_travel(tmp_path, path, code):
    files = {"maps/t.png": picture(), "maps/u.1002.png": picture()}
    (problem,) = deliver(tmp_path, textured(path), files).problems
    assert (problem.subject, problem.code) == (path, code)
    assert "scene.usda asks for it at /A.inputs:file" in problem.message
    assert str(tmp_path) not in problem.message


@pytest.mark.parametrize("path", ["OmniPBR.mdl", "gltf/pbr.mdl", "./u.<UDIM>.png", "./e.exr", ""])
def test_a_path_that_is_fine(tmp_path, path):
    files = {"u.1002.png": picture(), "e.exr": b"v/1\x01 and pixels"}
    assert deliver(tmp_path, textured(path), files).problems == []


def test_an_absolute_path_into_the_bundle_gets_its_relative_form(tmp_path):
    (problem,) = deliver(tmp_path, textured(f"{tmp_path}/t.png"), {"t.png": picture()}).problems
    assert problem.code == "absolute-path"
    assert problem.message.endswith("Write t.png.")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.png", b""),
        ("t.png", picture()[:2000]),
        ("t.jpg", picture("JPEG")[:1500]),
        ("t.tga", picture("TGA")[:2000]),
        ("t.png", b"<html>Not found</html>"),
        ("t.exr", b"version https://git-lfs.github.com/spec/v1\n"),
        ("t.mtlx", b"<materialx><open>"),
    ],
    ids=["empty", "short png", "short jpeg", "short tga", "html", "lfs", "xml"],
)
def test_a_damaged_file(tmp_path, name, content):
    (problem,) = deliver(tmp_path, textured(f"./{name}"), {name: content}).problems
    assert (problem.subject, problem.code) == (name, "damaged")


def test_metadata_and_deleted_arcs_ask_for_nothing(tmp_path):
    scene = """#usda 1.0
def "A" (
    assetInfo = { asset identifier = @./published/a.usd@ }
    delete references = @./old.usda@
) {}
"""
    assert deliver(tmp_path, scene).problems == []


def test_unselected_variants_and_time_samples_are_walked(tmp_path):
    scene = """#usda 1.0
def "A" (variantSets = "v") {
    asset[] maps.timeSamples = { 2: [@./late.png@] }
    variantSet "v" = {
        "other" (payload = @./other.usda@) {
        }
    }
}
"""
    subjects = {problem.subject for problem in deliver(tmp_path, scene).problems}
    assert subjects == {"./late.png", "./other.usda"}


def test_expression_variables_reach_referenced_layers(tmp_path):
    scene = referring("@./a.usda@").replace("(d", '(expressionVariables = {string W = "oak"}\nd')
    files = {"a.usda": textured('`"./${W}.png"`'), "oak.png": picture()}
    bundle = deliver(tmp_path, scene, files)
    assert bundle.problems == []
    assert "oak.png" in [file.path for file in bundle.files]


@pytest.mark.parametrize(
    "scene",
    [referring("@../part.usda@"), "#usda 1.0\n(subLayers = [@../part.usda@])\n"],
    ids=["reference", "sublayer"],
)
def test_a_layer_outside_the_root_is_not_composed(tmp_path, scene):
    write(tmp_path, {"part.usda": PART})
    bundle = deliver(tmp_path / "bundle", scene)
    (problem,) = bundle.problems
    assert problem.message.endswith(f"--bundle-root {tmp_path}")
    assert "Box" not in [prim.GetName() for prim in bundle.stage.Traverse()]
    assert read_bundle(bundle.path, tmp_path).problems == []


def test_a_link_out_of_the_root_is_outside(tmp_path):
    write(tmp_path, {"part.usda": PART, "bundle/scene.usda": ""})
    (tmp_path / "bundle/part.usda").symlink_to(tmp_path / "part.usda")
    bundle = deliver(tmp_path / "bundle", referring("@./part.usda@"))
    assert codes(bundle) == ["outside-bundle"]
    assert not bundle.stage.GetPrimAtPath("/A/Box")


def test_search_paths_use_the_scene_folder_and_never_the_working_one(tmp_path, monkeypatch):
    write(tmp_path, {"part.usda": PART})
    monkeypatch.chdir(tmp_path)
    scene, files = referring("@./sub/a.usda@"), {"sub/a.usda": referring("@part.usda@")}
    without = deliver(tmp_path / "without", scene, files)
    assert codes(without) == ["missing"]
    assert not without.stage.GetPrimAtPath("/A/Box")
    del without
    monkeypatch.chdir(tmp_path / "without")
    whole = deliver(tmp_path / "whole", scene, {**files, "part.usda": PART})
    assert whole.problems == []
    assert whole.stage.GetPrimAtPath("/A/Box")


@pytest.mark.parametrize("name", ["pipe.usda", "pipe.png"])
def test_a_pipe_is_never_opened(tmp_path, name):
    os.mkfifo(tmp_path / name)
    scene = textured(name) if name.endswith("png") else f"#usda 1.0\n(subLayers = [@{name}@])\n"
    assert codes(deliver(tmp_path, scene)) == ["not-a-file"]


@pytest.mark.parametrize(
    ("target", "part", "code"),
    [
        ("@./a.usda@</Nope>", PART, "missing-prim"),
        ("@./a.usda@", '#usda 1.0\ndef "P" {}\n', "missing-prim"),
        ("@./a.usda@", referring("@./scene.usda@"), "cycle"),
        ("@./a.usda@", PART[:-9], "unparsable"),
        ("@./a.usda@", b"#usda 1.0\n\xff\xfe\x00", "unparsable"),
        ("@./a.usda@", b"", "damaged"),
    ],
)
def test_a_layer_that_cannot_be_composed_is_one_problem(tmp_path, capfd, target, part, code):
    bundle = deliver(tmp_path, referring(target), {"a.usda": part})
    assert codes(bundle) == [code]
    assert str(tmp_path) not in bundle.problems[0].subject + bundle.problems[0].message
    assert capfd.readouterr().err == ""


def test_a_root_that_cannot_be_parsed_has_no_stage(tmp_path):
    bundle = deliver(tmp_path, '#usda 1.0\ndef "A" {\nfloat x = [\n')
    assert bundle.stage is None
    assert bundle.problems[0].message.startswith("cannot be parsed: line 4")


def test_a_layer_that_needs_a_plugin_is_undecided(tmp_path):
    (problem,) = deliver(tmp_path, referring("@./a.abc@"), {"a.abc": "Ogawa"}).problems
    assert problem.undecided


@pytest.mark.parametrize(("present", "problems"), [("123", 0), ("13", 1), ("", 1)])
def test_a_clip_template_needs_every_clip(tmp_path, present, problems):
    scene = """#usda 1.0
def "A" (clips = { dictionary default = {
    string primPath = "/Part"
    string templateAssetPath = "./c.##.usda"
    double templateStartTime = 1
    double templateEndTime = 3
    double templateStride = 1
} }) {}
"""
    bundle = deliver(tmp_path, scene, {f"c.0{frame}.usda": PART for frame in present})
    assert codes(bundle) == ["missing"] * problems
    assert len(bundle.layers) == 1 + len(present)


def test_shader_files_ask_for_their_own_textures(tmp_path):
    document = """<materialx fileprefix="maps/"><image name="i">
        <input name="file" type="filename" value="oak.png"/></image></materialx>"""
    module = '// texture_2d("./old.png")\nx = texture_2d("./pine.png", ::tex::gamma_srgb);'
    scene = referring("@./m.mtlx@</MaterialX>") + 'def "B" {\nasset m = @./m.mdl@\n}\n'
    bundle = deliver(tmp_path, scene, {"m.mtlx": document, "m.mdl": module})
    assert {problem.subject for problem in bundle.problems} == {"maps/oak.png", "./pine.png"}


def test_packages_are_walked_to_any_depth(tmp_path):
    inner = package({"in/a.usda": textured("./t.png") + PART[33:], "in/t.png": picture()})
    outer = package({"root.usda": referring("@./inner.usdz@"), "inner.usdz": inner})
    bundle = deliver(tmp_path, referring("@./outer.usdz@"), {"outer.usdz": outer})
    assert bundle.problems == []
    assert [file.path for file in bundle.files] == ["outer.usdz", "scene.usda"]
    assert bundle.stage.GetAttributeAtPath("/A.inputs:file")


@pytest.mark.parametrize(
    ("content", "subject"),
    [
        (package({"a.usda": textured("./t.png")}), "./t.png"),
        (package({"a.usda": textured("./t.png"), "t.png": picture()[:999]}), "p.usdz[t.png]"),
        (package({"a.usda": PART}, zipfile.ZIP_DEFLATED), "p.usdz"),
        (package({"a.usda": PART})[:-30], "p.usdz"),
    ],
    ids=["member missing", "member damaged", "compressed", "cut short"],
)
def test_a_faulty_package(tmp_path, content, subject):
    bundle = deliver(tmp_path, referring("@./p.usdz@"), {"p.usdz": content, "t.png": picture()})
    assert [problem.subject for problem in bundle.problems] == [subject]


def test_a_second_reading_sees_edits_to_a_layer_that_is_still_open(tmp_path):
    first = deliver(tmp_path, referring("@./a.usda@"), {"a.usda": PART})
    assert first.stage.GetPrimAtPath("/A/Box")
    second = deliver(tmp_path, referring("@./a.usda@"), {"a.usda": PART.replace("Box", "Lid")})
    assert second.stage.GetPrimAtPath("/A/Lid")
    third = deliver(tmp_path, referring("@./a.usda@"), {"a.usda": PART[:-9]})
    assert codes(third) == ["unparsable"]
    assert not third.stage.GetPrimAtPath("/A").GetChildren()
    (tmp_path / "a.usda").unlink()
    fourth = deliver(tmp_path, referring("@./a.usda@"))
    assert codes(fourth) == ["missing"]
    assert not fourth.stage.GetPrimAtPath("/A").GetChildren()


def test_unsaved_edits_are_refused_and_kept(tmp_path):
    write(tmp_path, {"scene.usda": PART})
    layer = Sdf.Layer.FindOrOpen(str(tmp_path / "scene.usda"))
    layer.comment = "work in progress"
    with pytest.raises(InputError, match="unsaved edits"):
        read_bundle(tmp_path / "scene.usda", tmp_path)
    assert layer.comment == "work in progress"


@pytest.mark.parametrize(
    ("scene", "files", "loses"),
    [
        (textured("./wood.usd.png"), {}, False),
        (textured("./broken.usdz[t.png]"), {"broken.usdz": "no zip"}, False),
        (referring("@FOLDER/part.usda@"), {"part.usda": PART}, False),
        (referring("@./gone.geo@"), {}, True),
        (referring("@./part.usda@"), {"part.usda": "#usda 1.0\ndef {"}, True),
        (referring("@./part.fbx@"), {"part.fbx": "Kaydara"}, True),
        (referring("@./Part.usda@"), {"part.usda": PART}, True),
        (referring("@./part.usda@</Other>"), {"part.usda": PART}, True),
        (referring("</A>"), {}, True),
        (
            textured("./broken.usdz[t.png]") + 'def "B" (references = @./a.usda@) {}',
            {"broken.usdz": "no zip", "a.usda": referring("@./broken.usdz@")},
            True,
        ),
    ],
)
def test_a_problem_says_whether_prims_are_lost(tmp_path, scene, files, loses):
    bundle = deliver(tmp_path, scene.replace("FOLDER", str(tmp_path)), files)
    assert {problem.loses_prims for problem in bundle.problems} == {loses}
