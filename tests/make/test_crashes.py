"""A job outlives a delivery that crashes or hangs USD, and leaves no process behind."""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from untrusted.hostile import CRASHING, plant_faults

REAL_WORKER = True


def test_a_delivery_that_crashes_usd_costs_only_its_round(job):
    job.plan(1, CRASHING)
    assert (job.make(), job.cause, job.verdicts) == (4, "producer_failed", ["REJECT"])
    assert "crashed with SIGSEGV" in job.said
    assert "crashed with SIGSEGV" in Path("job/make.html").read_text("utf-8")
    assert Path("job/best/scene/scene.usda").read_bytes() == Path("planned/1.usda").read_bytes()
    job.plan(1, 2)
    assert (job.make(), job.verdicts) == (0, ["REJECT", "ACCEPT"])
    assert Path("job/best/picture.jpg").is_file()


def test_a_delivery_that_hangs_usd_is_stopped(job, tmp_path, monkeypatch):
    job.plan(2, then="(out / 'scene.usda').rename(out / 'hanging.usda')")
    hung = plant_faults(tmp_path, monkeypatch)
    monkeypatch.setenv("SCENEPROOF_LIMITS", "seconds=2")
    assert (job.make(), job.cause) == (4, "producer_failed")
    assert "reading the scene was stopped after 2 seconds" in job.said
    assert not Path("/proc", hung.read_text().strip()).exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_cancelled_job_ends_its_producer(job, number):
    wait = (
        "open('new', 'w').write(str(os.getpid())); os.rename('new', 'pid')\n"
        "import time; time.sleep(600)"
    )
    job.plan(2, then=wait)
    with subprocess.Popen([sys.executable, "-m", "sceneproof", *shlex.split(job.line())]) as run:
        while not Path("pid").exists() and run.poll() is None:
            time.sleep(0.05)
        run.send_signal(number)
    assert run.returncode == 130
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)
    assert not Path("job/.seal").exists()
