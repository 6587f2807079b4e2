"""Small files that do harm, and the real command under a cap on memory and time."""

import json
import os
import resource
import subprocess
import sys

COMMAND = [sys.executable, "-m", "sceneproof"]
CUBE = 'def Cube "Box" {}\n'
CRASHING = f'def "A" (references = @`{"not(" * 100_000}true{")" * 100_000}`@) {{}}'
"""USD's parser of expressions overflows its stack."""
_FAULTS = """
import ctypes, os, sys

def strike(event, arguments):
    if event == "open" and "hanging" in str(arguments[0]) and str(arguments[0]).endswith(".usda"):
        print(os.getpid(), file=open(os.environ["HUNG"], "w"), flush=True)
        ctypes.PyDLL(None).sleep(1000)  # It keeps the interpreter's lock, as USD's code can.
    if event == "open" and str(arguments[0]).endswith("crashing/world.json"):
        ctypes.string_at(0)

sys.addaudithook(strike)
"""


def plant_faults(folder, monkeypatch):
    """Every process started from now on hangs on a scene with `hanging` in its path, and crashes
    on a world named `crashing`. Gives the file in which one that hangs leaves its id.
    """
    (site := folder / "site").mkdir()
    (site / "sitecustomize.py").write_text(_FAULTS)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    monkeypatch.setenv("HUNG", str(folder / "hung"))
    return folder / "hung"


def _cap():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def start(*arguments, command=COMMAND, **options):
    # Every thread's stack counts against the cap, so their number must not follow the cores.
    threads = {"OPENBLAS_NUM_THREADS": "1", "PXR_WORK_THREAD_LIMIT": "2"}
    return subprocess.Popen(
        [*command, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=_cap,
        env={**os.environ, **threads},
        **options,
    )


def finish(process):
    """The exit code, what was printed, and standard error."""
    try:
        printed, errors = process.communicate(timeout=120)
    finally:
        process.kill()
    return process.returncode, printed, errors


def capped_check(*arguments, **options):
    code, printed, _ = finish(start("check", *arguments, "--json", **options))
    return code, json.loads(printed)
