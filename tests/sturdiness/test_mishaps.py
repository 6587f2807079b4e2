"""A kill or a full disk at any write leaves the old record or the new, and writers lose none."""

import os
import subprocess
import sys

import pytest
from batches import CREATE, batch
from builder.driving import start
from support import ROOT

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import locked, write_new
from sceneproof.cli.main import main


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
@pytest.mark.parametrize(
    "jobs",
    ["Start Step Rewind", "Approval Receipt Decision Spending Recording BatchEntry Making"],
    ids=["worlds", "records"],
)
def test_what_is_stored_stays_whole(tmp_path, jobs):
    alone = {"PXR_WORK_THREAD_LIMIT": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-B", "-m", "sturdiness.mishaps", tmp_path, *jobs.split()],
        env=os.environ | alone | {"PYTHONPATH": str(ROOT / "tests")},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_new_file_never_replaces_another(tmp_path):
    write_new(tmp_path / "result.json", "first")
    with pytest.raises(InputError, match="never overwritten"):
        write_new(tmp_path / "result.json", "second")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


def test_a_second_holder_is_told_or_comes_after(tmp_path):
    with locked(lock := tmp_path / "lock"), pytest.raises(InputError, match="Wait"):
        locked(lock, busy="Wait.").__enter__()
    with locked(lock, busy="Wait."):
        pass


def test_a_step_counts_though_its_page_cannot_be_written(tmp_path, capsys):
    world = start(tmp_path, without=["plan", "overlays"])
    (world.folder / "run.html").mkdir()
    (tmp_path / "batch.json").write_text(batch(world.folder, CREATE))
    assert main(["world", "act", str(world.folder), str(tmp_path / "batch.json")]) == 0
    assert "its page is out of date" in capsys.readouterr().err
    assert world.show().step == 1
