"""Whatever befalls the process that reads a scene, the command ends with a result."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from support import write_contract, write_scene
from untrusted.hostile import CRASHING, CUBE, capped_check, finish, plant_faults, start

import sceneproof
from sceneproof.acceptance import runner
from sceneproof.basics import limits
from sceneproof.basics.deadlines import in_time
from sceneproof.checks.registry import RULES
from sceneproof.cli.main import main

SIZE = {"check": "size", "select": "/World/Box", "size": [2, 2, 2]}


def command_with(change, entry="main"):
    """The real command, after `change` has run."""
    program = f"import os, sys\n{change}\nfrom sceneproof.cli.main import {entry} as go\n"
    return [sys.executable, "-c", f"{program}sys.exit(go())"]


def instead_of_r0(act, seconds):
    """Code that does `act` in place of the first check, which alone is given `seconds`."""
    return f"""
import ctypes, os, signal, time
from sceneproof.basics import deadlines, limits
real = deadlines.in_time
def act():
    {act}
def in_time(step, work):
    if step != "checking r0":
        return real(step, work)
    with limits.applying({{"seconds": {seconds}}}):
        return real(step, act)
deadlines.in_time = in_time
"""


def doing(act, seconds=600):
    return command_with(instead_of_r0(act, seconds))


@pytest.fixture
def job(tmp_path):
    contract = write_contract(tmp_path / "c.json", SIZE, SIZE)
    return write_scene(tmp_path / "s.usda", CUBE), "--contract", contract


def test_a_crash_in_usd_leaves_every_output(tmp_path):
    scene = write_scene(tmp_path / "in" / "s.usda", CRASHING)
    files = [x for kind in ("junit", "sarif", "markdown") for x in (f"--{kind}", tmp_path / kind)]
    code, result = capped_check(scene, "--out", tmp_path / "out", *files)
    assert (code, result["verdict"]) == (4, "ERROR")
    assert json.loads((tmp_path / "out" / "result.json").read_text()) == result
    for path in (*files[1::2], tmp_path / "out" / "report.html"):
        assert "crashed with SIGSEGV" in path.read_text("utf-8")


@pytest.mark.parametrize("change", ["", "del os.fork"])
def test_check_3d_survives_it_with_or_without_fork(tmp_path, change):
    write_scene(tmp_path / "in" / "s.usda", CRASHING)
    write_contract(tmp_path / "in" / "c.json", SIZE)
    flags = "--bundle-root", "in", "--contract", "c.json", "--candidate", "s.usda", "--out", "out"
    code, _, errors = finish(start(*flags, command=command_with(change, "check_3d"), cwd=tmp_path))
    assert code == 4
    assert "SIGSEGV" in errors
    assert json.loads((tmp_path / "out" / "result.json").read_text())["verdict"] == "ERROR"


def test_a_kill_is_put_down_to_memory(job):
    code, result = capped_check(*job, command=doing("os.kill(os.getpid(), signal.SIGKILL)"))
    assert code == 4
    assert "want of memory" in result["error"]


def test_a_crash_while_drawing_does_not_cost_the_result(job, tmp_path):
    write_contract(job[2], SIZE | {"size": [1, 1, 1]})
    change = """
def dying(event, arguments):
    if event == "import" and arguments[0] == "sceneproof.report.illustration":
        os.abort()
sys.addaudithook(dying)
"""
    out = tmp_path / "out"
    code, _, errors = finish(start("check", *job, "--out", out, command=command_with(change)))
    assert (code, "SIGABRT" in errors) == (2, True)
    assert "REJECT" in (out / "report.html").read_text("utf-8")


def test_compiled_code_that_never_returns_costs_one_row(job):
    # PyDLL keeps the interpreter's lock, as a kernel does.
    stuck = doing("ctypes.PyDLL(None).sleep(1000)", seconds=0.1)
    code, result = capped_check(*job, command=stuck)
    first, second, *_ = result["requirements"]
    assert (code, first["status"], second["status"]) == (4, "ERROR", "PASS")
    assert "stopped after 0.1 seconds" in first["findings"][0]["message"]


def test_a_check_that_runs_out_of_time_costs_one_row(job, monkeypatch):
    def endless(scene):
        while True:
            try:
                sum(range(1000))
            except Exception:
                continue

    def hurried(step, work):
        with limits.applying({"seconds": 0.2} if step.endswith("meshes") else {}):
            return in_time(step, work)

    monkeypatch.setattr(runner, "in_time", hurried)
    monkeypatch.setitem(
        RULES, "delivery.meshes", replace(RULES["delivery.meshes"], evaluate=endless)
    )
    result = sceneproof.check(job[0], contract=job[2])
    assert [row.id for row in result.requirements if row.status == "ERROR"] == ["delivery.meshes"]
    assert "--limit seconds=2" in result["delivery.meshes"].findings[0].message
    assert (result.verdict, result["r0"].status) == ("ERROR", "PASS")


@pytest.mark.parametrize("send", [os.killpg, os.kill])
def test_an_interruption_ends_both_processes(job, send):
    waiting = doing("print(os.getpid(), flush=True); time.sleep(1000)")
    process = start("check", *job, command=waiting, start_new_session=True)
    child = int(process.stdout.readline())
    send(process.pid, signal.SIGINT)
    code, _, errors = finish(process)
    assert (code, "Traceback" in errors) == (130, False)
    assert child != process.pid
    assert not Path(f"/proc/{child}").exists()


def test_the_work_ends_with_a_killed_command(job):
    process = start("check", *job, command=doing("print(flush=True); time.sleep(1000)"))
    process.stdout.readline()
    process.kill()
    assert finish(process)[0] == -signal.SIGKILL  # Its pipes close only when the child is gone.


@pytest.mark.parametrize("send", [os.killpg, os.kill])
def test_a_terminated_command_ends_by_that_signal(job, send):
    waiting = doing("print(flush=True); time.sleep(1000)")
    process = start("check", *job, command=waiting, start_new_session=True)
    process.stdout.readline()
    send(process.pid, signal.SIGTERM)
    code, _, errors = finish(process)
    assert (code, "error" in errors) == (-signal.SIGTERM, False)


def test_without_fork_a_hang_still_costs_one_row(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(instead_of_r0("ctypes.PyDLL(None).sleep(1000)", 0.1))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    contract = write_contract(tmp_path / "c.json", SIZE, SIZE)
    scene = write_scene(tmp_path / "in" / "s.usda", CUBE)
    code, result = capped_check(scene, "--contract", contract, command=command_with("del os.fork"))
    assert (code, [row["status"] for row in result["requirements"][:2]]) == (4, ["ERROR", "PASS"])


READERS = [
    "inspect SCENE",
    "render SCENE --out picture.png",
    "probe SCENE --contract c.json",
    "draft SCENE --out new.yaml",
    "prepare brief.md --scene SCENE --out new.yaml --model replay:calls.jsonl",
    "audit SCENE",
    "approve c.json --scene SCENE --review review --by owner --yes",
    "world new world --prompt Tidy --from SCENE",
    "make --prompt Tidy --contract c.json --review r --out job --producer true --baseline SCENE",
]


@pytest.fixture
def read(tmp_path):
    write_contract(tmp_path / "c.json", SIZE)
    (tmp_path / "brief.md").write_text("The box is 2 m wide.")
    (tmp_path / "calls.jsonl").touch()
    return lambda line, scene="": finish(start(*line.replace("SCENE", scene).split(), cwd=tmp_path))


@pytest.mark.parametrize("line", READERS, ids=lambda line: line.split()[0])
def test_every_command_names_a_crash_in_usd(tmp_path, read, line):
    write_scene(tmp_path / "in" / "s.usda", CRASHING)
    code, _, errors = read(line, "in/s.usda")
    assert code == 4
    assert errors.splitlines()[-1].startswith("error: the process that read the scene crashed")


@pytest.mark.parametrize("line", READERS, ids=lambda line: line.split()[0])
def test_every_command_stops_a_hang(tmp_path, monkeypatch, read, line):
    hung = plant_faults(tmp_path, monkeypatch)
    monkeypatch.setenv("SCENEPROOF_LIMITS", "seconds=2")
    write_scene(tmp_path / "in" / "hanging.usda", CUBE)
    code, _, errors = read(line, "in/hanging.usda")
    assert (code, "was stopped after 2 seconds" in errors) == (4, True)
    assert not Path("/proc", hung.read_text().strip()).exists()


@pytest.mark.parametrize(
    "line",
    [
        "world show crashing",
        "shots list crashing",
        "build Tidy --out crashing --model replay:calls.jsonl",
    ],
)
def test_a_crash_in_a_world_is_named(tmp_path, monkeypatch, read, line):
    plant_faults(tmp_path, monkeypatch)
    (tmp_path / "crashing").mkdir()
    (tmp_path / "crashing" / "world.json").touch()
    code, _, errors = read(line)
    assert (code, "crashed with SIGSEGV" in errors) == (4, True)


@pytest.mark.parametrize("change", ["", "del os.fork"])
def test_a_command_keeps_its_input_output_and_exit_code(tmp_path, change):
    assert main(["world", "new", str(tmp_path / "w"), "--prompt", "A crate"]) == 0
    options = {"command": command_with(change), "stdin": subprocess.PIPE}
    process = start("world", "act", tmp_path / "w", "-", **options)
    printed, _ = process.communicate('[{"type": "Levitate", "args": {}}]', timeout=120)
    assert (process.returncode, "refused" in json.loads(printed)) == (2, True)


def test_reading_that_takes_too_long_is_refused(job, monkeypatch):
    def endless(*_, **__):
        while True:
            sum(range(1000))

    monkeypatch.setattr("sceneproof.acceptance.opening.read_bundle", endless)
    error = sceneproof.check(job[0], limits={"seconds": 0.1}).error
    assert error.startswith("reading the scene was stopped after 0.1 seconds")
