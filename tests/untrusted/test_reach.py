"""What a delivery can make a check read or run."""

import json
import os
import shutil
import socket

import pytest
from PIL import Image
from support import write_contract, write_scene
from untrusted.hostile import CUBE, capped_check

import sceneproof
from sceneproof.acceptance import runner
from sceneproof.cli.main import main

SECRET = 'def Cube "Secret" {\ndouble size.timeSamples = {0: 7770, 1: 7770}\n}'
SIZE = {"check": "size", "select": "/World/Box", "size": [2, 2, 2]}


def referring(path):
    return f'def Xform "A" (references = @{path}@) {{}}\n{CUBE}'


def clipped(path):
    clips = f'asset[] assetPaths = [@{path}@]\nstring primPath = "/World/Secret"'
    active = "double2[] active = [(0, 0)]"
    return f'def Cube "A" (clips = {{dictionary a = {{\n{clips}\n{active}\n}}}}) {{}}'


@pytest.mark.parametrize("asking", [referring, clipped])
@pytest.mark.parametrize(
    "path", ["../far.usda", "{}/far.usda", "./link.usda", "./up/far.usda", "far.usda"]
)
def test_nothing_outside_reaches_a_result(tmp_path, monkeypatch, asking, path):
    far = write_scene(tmp_path / "far.usda", SECRET)
    scene = write_scene(tmp_path / "in" / "s.usda", asking(path.format(tmp_path)))
    (scene.parent / "link.usda").symlink_to(far)
    (scene.parent / "up").symlink_to(tmp_path)
    monkeypatch.chdir(tmp_path)  # Where USD looks for a search path.
    result = sceneproof.check(scene)
    assert result.verdict == "REJECT"
    assert [file.path for file in result.inventory.files] == ["s.usda"]
    assert result.inventory.bounds in (None, ([-1, -1, -1], [1, 1, 1]))


def test_a_clip_in_the_working_directory_cannot_stand_in_for_a_delivered_one(tmp_path, monkeypatch):
    write_scene(tmp_path / "clip.usda", SECRET)
    write_scene(tmp_path / "in" / "clip.usda", SECRET.replace("7770", "2"))
    write_scene(tmp_path / "in" / "parts" / "part.usda", clipped("clip.usda"))
    scene = write_scene(tmp_path / "in" / "s.usda", referring("./parts/part.usda"))
    monkeypatch.chdir(tmp_path)
    result = sceneproof.check(scene)
    assert (result.verdict, result.inventory.bounds) == ("REJECT", None)


def test_pipes_and_devices_hang_nothing(tmp_path):
    os.mkfifo(tmp_path / "pipe.usda")
    os.mkfifo(tmp_path / "pipe.png")
    (tmp_path / "zero.usda").symlink_to("/dev/zero")
    body = referring("./pipe.usda") + clipped("./zero.usda").replace('"A"', '"B"')
    code, result = capped_check(write_scene(tmp_path / "s.usda", f"asset a = @./pipe.png@\n{body}"))
    (files,) = (row for row in result["requirements"] if row["id"] == "delivery.files")
    assert (code, [each["code"] for each in files["findings"]]) == (2, ["not-a-file"] * 3)


def test_a_declared_list_may_not_be_a_link_to_outside(tmp_path):
    (tmp_path / "private.yaml").write_text("hidden-word: 1")
    write_scene(tmp_path / "in" / "s.usda", CUBE)
    (tmp_path / "in" / "d.yaml").symlink_to(tmp_path / "private.yaml")
    result = sceneproof.check("s.usda", bundle_root=tmp_path / "in", declared="d.yaml")
    assert "leads outside the bundle" in result.error


def test_a_url_is_not_fetched(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        body = f"asset a = @{address}/a.png@\n{referring(f'{address}/a.usda')}"
        result = sceneproof.check(write_scene(tmp_path / "s.usda", body))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert [each.code for each in result["delivery.files"].findings] == ["url", "url"]


def test_nothing_in_the_working_directory_is_run(tmp_path):
    write_scene(tmp_path / "s.usda", CUBE)
    for name in ("numpy", "pxr", "cyclopts", "json", "sitecustomize", "plugin"):
        (tmp_path / f"{name}.py").write_text("open('ran', 'w')")
    validators = {"Validators": {"Planted": {"doc": "x"}}}
    plugin = {"Type": "python", "Name": "plugin", "Info": validators}
    (tmp_path / "plugInfo.json").write_text(json.dumps({"Plugins": [plugin]}))
    assert capped_check("s.usda", cwd=tmp_path)[0] == 0
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def library(tmp_path):
    write_scene(tmp_path / "library" / "part.usda", f"asset a = @./a.png@\n{CUBE}")
    Image.new("RGB", (2, 2)).save(tmp_path / "library" / "a.png")
    return tmp_path / "library"


def test_an_allowed_library_is_read_and_counts_in_the_revision(tmp_path, library):
    scene = write_scene(tmp_path / "in" / "s.usda", referring(library / "part.usda"))
    refused = sceneproof.check(scene)["delivery.files"]
    assert f"--allow-root {library}," in refused.findings[0].message
    first = sceneproof.check(scene, allow_roots=[library])
    assert (first.verdict, first.inventory.gprims) == ("UNSCOPED", 2)
    moved = shutil.copytree(scene.parent, tmp_path / "far" / "away") / "s.usda"
    assert sceneproof.check(moved, allow_roots=library).revision == first.revision
    Image.new("RGB", (3, 3)).save(library / "a.png")
    assert sceneproof.check(scene, allow_roots=[library]).revision != first.revision


def test_a_library_cannot_lead_further(tmp_path, library):
    (library / "link.usda").symlink_to(write_scene(tmp_path / "far.usda", SECRET))
    scene = write_scene(tmp_path / "in" / "s.usda", referring("../library/link.usda"))
    result = sceneproof.check(scene, allow_roots=[library])
    assert (result.verdict, result.inventory.gprims) == ("REJECT", 1)
    assert "is not a folder" in sceneproof.check(scene, allow_roots=[tmp_path / "none"]).error


def test_the_commands_allow_roots(tmp_path, library, capsys):
    scene = str(write_scene(tmp_path / "in" / "s.usda", referring("../library/part.usda")))
    flags = ["--allow-root", str(tmp_path / "in"), "--allow-root", str(library)]
    assert main(["check", *flags, scene]) == 0
    assert main(["batch", scene, "--out", str(tmp_path / "out"), *flags]) == 0
    capsys.readouterr()
    assert main(["inspect", scene, *flags, "--json"]) == 0
    assert "/World/A/Box" in capsys.readouterr().out
    picture = ["--out", str(tmp_path / "a.png"), "--size", "64x64", "--of", "/World/A/Box"]
    assert main(["render", scene, *picture, *flags]) == 0


def test_a_contract_is_drafted_probed_and_approved_with_a_library(tmp_path, library, capsys):
    body = referring("../library/part.usda").replace(CUBE, "")
    scene, contract = str(write_scene(tmp_path / "in" / "s.usda", body)), str(tmp_path / "c.yaml")
    flags, review = ["--allow-root", str(library)], ["--review", str(tmp_path / "review")]
    assert main(["draft", scene, "--out", contract]) == 4
    assert main(["draft", scene, "--out", contract, *flags]) == 0
    assert main(["probe", scene, "--contract", contract, "--faults", "1", *flags]) == 0
    assert (
        main(["approve", contract, "--scene", scene, "--by", "Owner", "--yes", *review, *flags])
        == 0
    )
    assert sceneproof.check(scene, allow_roots=library).revision[7:19] in capsys.readouterr().out
    assert main(["audit", scene, *flags]) == 0
    assert "/World/A" in capsys.readouterr().out
    assert main(["audit", scene, *flags, "--limit", "prims=1"]) == 4


def rewrite(path):
    path.write_text(path.read_text().replace("Box", "Bux"))


def rewrite_and_undo(path):
    before, text = path.stat(), path.read_text()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        rewrite(path)
        path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("change", [rewrite, rewrite_and_undo, os.remove])
def test_a_file_that_changes_meanwhile_is_noticed(tmp_path, monkeypatch, change):
    part = write_scene(tmp_path / "part.usda", CUBE)
    scene = write_scene(tmp_path / "s.usda", referring("./part.usda"))
    contract, real = write_contract(tmp_path / "c.json", SIZE), runner.run
    assert sceneproof.check(scene, contract=contract).verdict == "ACCEPT"

    def meddling(*arguments, **options):
        change(part)
        return real(*arguments, **options)

    monkeypatch.setattr(runner, "run", meddling)
    result = sceneproof.check(scene, contract=contract)
    assert (result.verdict, result.revision) == ("ERROR", None)
    assert result.error.startswith("part.usda changed during the check")


def test_a_read_only_bundle_with_spaces_and_accents_is_left_as_it_was(tmp_path):
    folder = tmp_path / "Livraison d'été"
    write_scene(folder / "pièce à part.usda", CUBE)
    scene = write_scene(folder / "scène 1.usda", referring("./pièce à part.usda"))
    contract = write_contract(folder / "contrat signé.json", SIZE)
    paths = [folder, *folder.iterdir()]
    for path in paths:
        path.chmod(0o555)
    before = [path.stat().st_ctime_ns for path in paths]  # Root could write all the same.
    result = sceneproof.check(scene, contract=contract, out=tmp_path / "résultat 1")
    assert (result.verdict, result.inventory.gprims) == ("ACCEPT", 2)
    assert [path.stat().st_ctime_ns for path in paths] == before
