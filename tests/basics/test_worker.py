"""A worker's values, errors and failures, with real processes."""

import os
import pickle
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from sceneproof.basics import limits
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import locked
from sceneproof.basics.worker import Worker, WorkerFailure, report_progress


@pytest.fixture
def worker():
    with Worker() as made:
        yield made


def test_an_error_crosses_with_its_type_and_fields(worker):
    first = worker.run(os.getpid)
    with pytest.raises(limits.PastLimitError, match="the yard has over"):
        worker.run(partial(limits.require, "prims", 1e12, "the yard"))
    with pytest.raises(FileNotFoundError) as raised:
        worker.run(partial(os.stat, "absent"))
    assert raised.value.filename == "absent"
    with pytest.raises(InputError, match="crashed with ValueError"):
        worker.run(partial(int, "x"))
    assert worker.run(os.getpid) == first != os.getpid()
    copy = pickle.loads(pickle.dumps(WorkerFailure("timeout", seconds=2, step="reading")))
    assert (type(copy), copy.kind, copy.seconds) == (WorkerFailure, "timeout", 2)
    assert str(copy).startswith("reading was stopped after 2 seconds")


def test_the_task_after_a_hang_or_a_death_gets_a_new_process(worker):
    with pytest.raises(WorkerFailure) as raised:
        worker.run(partial(time.sleep, 600), 0.2)
    assert (raised.value.kind, raised.value.seconds) == ("timeout", 0.2)
    with pytest.raises(WorkerFailure, match="exit code 7") as raised:
        worker.run(partial(os._exit, 7))
    assert (raised.value.kind, raised.value.exit_code) == ("died", 7)
    assert worker.run(partial(abs, -2), 1e9) == 2


@pytest.mark.parametrize(("method", "attempts"), [("run", "xx"), ("run_once", "x")])
def test_only_a_repeatable_task_is_tried_again_in_a_new_process(worker, tmp_path, method, attempts):
    worker.run(os.getpid)
    dying = partial(os.system, f"printf x >> {tmp_path / 'log'}; kill -9 $PPID")
    with pytest.raises(WorkerFailure) as raised:
        getattr(worker, method)(dying)
    assert (raised.value.was_killed, (tmp_path / "log").read_text()) == (True, attempts)


def test_progress_reaches_the_caller_and_printing_stays_off_its_output(worker, capfd):
    heard = []
    worker.run(partial(report_progress, "reading", 1, 3), progress=lambda *each: heard.append(each))
    worker.run(partial(print, "noise"))
    assert (heard, *capfd.readouterr()) == ([("reading", 1, 3)], "", "noise\n")


def test_a_dead_holder_frees_its_lock(tmp_path):
    hold = (
        "import pathlib, time; from sceneproof.basics.files import locked\n"
        "with locked(pathlib.Path('lock')): print(flush=True); time.sleep(600)"
    )
    lock = Path(tmp_path, "lock")
    with subprocess.Popen(
        [sys.executable, "-c", hold], cwd=tmp_path, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        try:
            with pytest.raises(InputError, match="Wait"), locked(lock, busy="Wait."):
                pass
        finally:
            holder.send_signal(signal.SIGKILL)
    with locked(lock, busy="Wait.") as file:
        assert file.writable()
