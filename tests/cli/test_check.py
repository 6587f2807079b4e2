"""`sceneproof check` and `check-3d`, as a script sees them."""

import json
import subprocess
import sys
from pathlib import Path
from queue import Queue
from types import SimpleNamespace

import pytest
from support import box, ops, write_contract, write_scene

from sceneproof.cli import console
from sceneproof.cli.main import check_3d, main

SIZE = {"id": "size", "check": "size", "select": "/World/A", "size": [2, 1, 1]}


@pytest.fixture(autouse=True)
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(console, "_PATIENCE", None)  # No progress, however slow the machine.
    write_scene(Path("job/scene.usda"), box("A"))
    write_scene(Path("old/scene.usda"), box("A"))
    write_contract(Path("job/contract.json"), SIZE)
    write_contract(Path("job/kept.json"), SIZE, {"check": "unchanged", "select": "/World/A"})
    write_contract(Path("job/typo.json"), SIZE | {"tolerence": 1})
    Path("job/broken.usda").write_text("#usda 1.0\ndef Xform {")
    Path("job/model.fbx").write_text("")
    Path("old/result.json").write_text('{"verdict": "ACCEPT"}')


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("job/scen.usda --out new", "does not exist. Did you mean scene.usda?"),
        ("job", "Name the file itself"),
        ("job/model.fbx", "is not a USD file"),
        ("job/scene.usda --bundle-root job", "a relative path starts there"),
        ("scene.usda --bundle-root nowhere", "is not a folder"),
        ("../old/scene.usda --bundle-root job", "Give a root that holds it"),
        ("job/scene.usda --contract job/typo.json --out new", 'Did you mean "tolerance"?'),
        ("job/scene.usda --contract job/contract.yaml", "Did you mean contract.json?"),
        ("job/scene.usda --contract job/scene.usda", "scene.usda:"),
        (
            "job/scene.usda --contract job/kept.json --baseline job/broken.usda",
            "the baseline cannot be opened",
        ),
        ("job/scene.usda --out old", "already holds files"),
        ("job/scene.usda --out job/scene.usda", "is not a folder"),
        ("scene.usda --bundle-root job --out job/out", "Name one outside it"),
        ("job/scene.usda --previous old", "is not a Sceneproof result"),
        ("job/scene.usda --previous job/contract.json", "is not a Sceneproof result"),
        ("job/scene.usda --previous nowhere.json", "does not exist"),
        ("job/scene.usda --contrat job/contract.json", "--contract"),
        ("job/scene.usda job/contract.json", "--help"),
        ("", "--help"),
    ],
)
@pytest.mark.parametrize("as_json", [False, True])
def test_bad_input_gets_one_line_and_changes_nothing(capfd, arguments, words, as_json):
    before = files()
    assert main(["check", *arguments.split(), *["--json"] * as_json]) == 4
    out, err = capfd.readouterr()
    assert (err.startswith("error: "), err.count("\n"), words in err) == (True, 1, True), err
    assert json.loads(out)["verdict"] == "ERROR" if as_json else not out
    assert files() == before


def test_a_link_does_not_hide_that_the_output_is_inside_the_root(capfd):
    Path("link").symlink_to("job")
    assert main(["check", "scene.usda", "--bundle-root", "job", "--out", "link/out"]) == 4
    assert "inside the bundle root" in capfd.readouterr().err


def test_an_unparsable_scene_is_turned_down_quietly(capfd):
    assert main(["check", "job/broken.usda"]) == 2
    out, err = capfd.readouterr()
    assert ("line 2" in out, err) == (True, ""), out


def test_without_out_nothing_is_written():
    before = files()
    assert main(["check", "job/scene.usda", "--contract", "job/contract.json"]) == 2
    assert files() == before


def test_no_file_of_the_delivery_configures_the_run(capfd):
    assert main(["check", "job/scene.usda"]) == 0
    assert capfd.readouterr().out.startswith("UNSCOPED")


def test_the_summary_says_what_a_pass_does_not_cover(capfd):
    write_scene(Path("job/scene.usda"), box("A", more=ops(scale={0: (2, 1, 1), 1: (9, 1, 1)})))
    write_contract(Path("job/contract.json"), SIZE | {"at": 0})
    assert main(["check", "job/scene.usda", "--contract", "job/contract.json"]) == 0
    assert "covers only the moment 0 s" in capfd.readouterr().out


def test_json_is_the_saved_result(capfd):
    Path("empty").mkdir()
    assert main(["check", "job/scene.usda", "--out", "empty", "--json"]) == 0
    assert capfd.readouterr().out == Path("empty/result.json").read_text(encoding="utf-8")


def test_check_3d():
    common = ["--bundle-root", "job", "--contract", "kept.json", "--candidate", "scene.usda"]
    assert check_3d(common) == 4
    assert check_3d([*common, "--baseline", "../old/scene.usda", "--out", "a/b"]) == 2
    assert {path.name for path in Path("a/b").iterdir()} >= {"report.html", "result.json"}


def test_a_log_names_a_long_step_while_it_runs(monkeypatch):
    written = Queue()
    log = SimpleNamespace(write=written.put, flush=lambda: None, isatty=lambda: False)
    monkeypatch.setattr(sys, "stderr", log)
    monkeypatch.setattr(console, "_PATIENCE", 0.001)
    with console.showing_progress() as progress:
        progress("checking size", 2, 9)
        assert "checking size (3 of 9)" in iter(lambda: written.get(timeout=60), None)


def test_no_command_is_no_success():
    assert main([]) == 4


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from sceneproof.cli.main import main; code = main(['--help']);"
        "sys.exit(code or sorted({'pxr', 'numpy', 'numba'} & set(sys.modules)) or 0)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
