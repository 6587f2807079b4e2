"""Real processes, real signals and a real Dask scheduler."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import box, group, write_contract, write_scene
from untrusted.hostile import plant_faults

import sceneproof
from sceneproof.basics.errors import InputError
from sceneproof.batch.discovery import SceneJob, find_parts, read_manifest
from sceneproof.batch.runner import SceneTask
from sceneproof.cli.main import main
from sceneproof.workflows.checking import CheckOptions

SIZE = {"id": "size", "check": "size", "select": "//Box", "size": [1, 1, 1]}
# Loaded by every process that a test starts. It strikes as a scene is opened, by its name.
FAULTS = """
import os, resource, signal, sys, time

def strike(event, arguments):
    if event != "open" or not str(arguments[0]).endswith(".usda"):
        return
    name, gate = os.path.basename(arguments[0]), os.environ["GATE"]
    if name == "crash.usda":
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), signal.SIGSEGV)
    if name == "hang.usda":
        time.sleep(600)
    frame = sys._getframe()
    while frame and frame.f_code.co_name != "check":
        frame = frame.f_back
    if frame and name == "s3.usda" and not os.path.exists(gate):
        with open(gate + ".new", "w") as file:
            file.write(str(os.getppid()))
        os.rename(gate + ".new", gate)
        parent = os.getppid()
        while os.getppid() == parent:
            time.sleep(0.05)

sys.addaudithook(strike)
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_contract(Path("contract.json"), SIZE)


@pytest.fixture
def gate(tmp_path, monkeypatch):
    """Appears, with the id of the worker's parent, while s3.usda is being checked and held."""
    (tmp_path / "sitecustomize.py").write_text(FAULTS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("GATE", str(tmp_path / "gate"))
    return tmp_path / "gate"


def scene(name, width=1):
    return write_scene(Path("in") / name, box("Box", high=(width, 1, 1)))


def command(out, *more):
    return ["batch", "in", "--contract", "contract.json", "--out", out, *more]


def summary(out):
    return json.loads(Path(out, "batch.json").read_text())


def results(out):
    entries = summary(out)["scenes"]
    return {
        x["scene"]: json.loads(Path(out, x["folder"], "result.json").read_bytes()) for x in entries
    }


def until(condition):
    end = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.05)


def start(stack, *arguments):
    process = stack.enter_context(subprocess.Popen([sys.executable, "-m", *arguments]))
    stack.callback(process.kill)
    return process


def test_every_file_is_checked_or_accounted_for(capsys):
    scene("a/good.usda"), scene("b/wide.usda", 2), scene("c/part.usda")
    write_scene(Path("in/c/whole.usda"), group("Held", meta="references = @./part.usda@"))
    Path("in/broken.glb").write_bytes(b"glTF")
    Path("in/model.fbx").touch()
    Path("in/link").symlink_to("a")
    assert main(command("in/out", "--jobs", "1", "--reports", "full")) == 2
    found = results("in/out")
    assert {name: each["verdict"] for name, each in found.items()} == {
        "a/good.usda": "ACCEPT", "b/wide.usda": "REJECT", "broken.glb": "REJECT",
        "c/whole.usda": "ACCEPT",
    }  # fmt: skip
    alone = sceneproof.check("in/b/wide.usda", contract="contract.json")
    assert found["b/wide.usda"] == alone.model_dump(mode="json")
    others = [each["path"] for each in summary("in/out")["passed_over"]]
    assert others == ["c/part.usda", "link", "model.fbx"]
    assert "a part of c/whole.usda" in " ".join(capsys.readouterr().out.split())
    assert ElementTree.parse("in/out/junit.xml").getroot().get("failures") == "2"
    (layer,) = Path("in/out/scenes").glob("b-wide*/findings.usda")
    assert "@../../../b/wide.usda@" in layer.read_text()


def test_files_that_need_each_other_stay_scenes():
    assert dict(find_parts({"a": ("b", "c"), "b": ("a", "c")})) == {"c": "a"}
    assert dict(find_parts({"a": ("b",), "b": ("c",), "c": ("a",)})) == {}


def test_a_hang_is_an_error(gate):
    scene("hang.usda")
    assert main(command("out", "--timeout", "0.5")) == 4
    assert "stopped after 0.5 s" in results("out")["hang.usda"]["error"]


def test_a_hung_worker_ends_with_a_killed_batch(tmp_path, monkeypatch):
    hung = plant_faults(tmp_path, monkeypatch)
    scene("hanging.usda")
    line = [sys.executable, "-m", "sceneproof", *command("out")]
    with subprocess.Popen(line, stderr=subprocess.PIPE) as batch:
        until(hung.exists)
        batch.kill()
        batch.communicate(timeout=30)  # The pipe closes only when the worker is gone too.
    assert batch.returncode == -signal.SIGKILL


def test_a_killed_batch_resumes_and_redoes_only_what_changed(gate):
    for number in range(5):
        scene(f"s{number}.usda")
    with ExitStack() as stack:
        batch = start(stack, "sceneproof", *command("out", "--jobs", "1"))
        until(lambda: gate.exists() and len(list(Path("out").rglob("entry.json"))) == 3)
        assert main(command("out")) == 4, "a second batch must not share the folder"
        batch.kill()
    assert not Path("out/batch.json").exists()
    kept = {path: path.stat().st_mtime_ns for path in Path("out").glob("*/s[02]*/result.json")}
    scene("s1.usda", 2)
    assert main(command("out", "--jobs", "1")) == 2
    assert summary("out")["reused"] == len(kept) == 2
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert [name for name, x in results("out").items() if x["verdict"] != "ACCEPT"] == ["s1.usda"]


def test_the_stamp_follows_all_that_a_result_depends_on():
    whole = write_scene(Path("in/whole.usda"), group("Held", meta="references = @./part.usda@"))
    paths = whole, Path("contract.json"), scene("before.usda")
    task = SceneTask(CheckOptions(*(path.absolute() for path in paths)), "1", "text", Path())
    Path("path.csv").write_text("at,x,y,z\n0,0,0,0\n")
    stamps = [task.survey().stamp]
    assert task.survey().stamp == stamps[0]
    for change in (
        lambda: scene("part.usda"),
        lambda: scene("part.usda", 2),
        lambda: scene("before.usda", 2),
        lambda: write_contract(paths[1], SIZE | {"says": "It fits"}),
        lambda: write_contract(
            paths[1], {"check": "path", "select": "//Box", "points": "path.csv"}
        ),
        lambda: Path("path.csv").write_text("at,x,y,z\n0,1,0,0\n"),
    ):
        change()
        stamps.append(task.survey().stamp)
    stamps.append(replace(task, version="2").survey().stamp)
    assert None not in stamps and len(set(stamps)) == 8


def test_a_cluster_that_loses_a_worker_agrees_with_the_serial_run(gate):
    for number in range(8):
        scene(f"s{number}.usda", 1 + number % 2)
    scene("crash.usda")
    with ExitStack() as stack:
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        shared = "--scheduler-file", "scheduler.json", *local
        start(stack, "distributed.cli.dask_scheduler", "--port", "0", *shared)
        options = "--nthreads", "1", "--no-nanny", "--local-directory", "dask", *shared
        workers = [start(stack, "distributed.cli.dask_worker", *options) for _ in range(2)]
        from distributed import Client

        with Client(scheduler_file="scheduler.json", timeout=240) as client:
            client.wait_for_workers(2, timeout=240)
            address = client.scheduler.address
        batch = start(stack, "sceneproof", *command("cluster", "--scheduler", address))
        until(lambda: gate.exists() or batch.poll() is not None)
        (victim,) = [each for each in workers if each.pid == int(gate.read_text())]
        victim.kill()
        assert batch.wait(240) == 2
        assert {each.poll() for each in workers} == {None, -signal.SIGKILL}
    assert main(command("serial", "--jobs", "1")) == 2
    assert results("cluster") == (serial := results("serial"))
    assert [name for name, x in serial.items() if x["verdict"] == "ERROR"] == ["crash.usda"]
    assert "SIGSEGV" in serial["crash.usda"]["error"]


def test_a_manifest_gives_each_scene_its_own_contract_and_baseline():
    scene("a.usda"), scene("before.usda", 2)
    write_contract(Path("in/same.json"), {"check": "unchanged", "select": "//Box"})
    rows = "scene;contract;baseline\na.usda;;\na.usda;same.json;before.usda\ngone.usda;;\n"
    Path("in/list.csv").write_text(rows)
    assert (
        main(["batch", "in/list.csv", "--contract", "contract.json", "--out", "out", "--jobs", "1"])
        == 2
    )
    verdicts = {name: each["verdict"] for name, each in results("out").items()}
    assert verdicts == {"a.usda": "ACCEPT", "a.usda (2)": "REJECT", "gone.usda": "ERROR"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.txt", '# tonight\n\n"x\\a b.usda"\r\n'),
        ("list.json", '["x/a b.usda"]'),
        ("list.yaml", "sceneproof: 1\nscenes:\n  - {scene: x/a b.usda}\n"),
        ("list.csv", "Owner,Scene,Baseline\nplant,x/a b.usda,\n"),
    ],
)
def test_the_forms_of_a_manifest(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_manifest(tmp_path / name, SceneJob(Path())) == [
        SceneJob(tmp_path / "x" / "a b.usda")
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", "scene,contrct\na.usda,c.yaml\n"), ("a.yaml", "- {scene: a.usda, contrct: c}")],
)
def test_a_misspelt_contract_column_is_not_passed_over(name, text):
    Path(name).write_text(text)
    with pytest.raises(InputError, match="Did you mean"):
        read_manifest(Path(name), SceneJob(Path()))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in empty --out out", "no scenes"),
        ("absent --out out", "does not exist"),
        ("in --out in", "not a batch's"),
        ("in --out out --contract in/a.usda", "a.usda:"),
        ("in --out out --jobs 0", "--jobs"),
    ],
)
def test_a_wrong_call_is_an_error_and_writes_nothing(capsys, arguments, cause):
    scene("a.usda"), Path("empty").mkdir()
    assert main(["batch", *arguments.split()]) == 4
    assert cause in capsys.readouterr().err
    assert not Path("out").exists()
