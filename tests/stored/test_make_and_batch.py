"""A make job and a batch's output folder that format 1 wrote open and go on.

Their pages and pictures, which nothing reads back, are left out of the stored copies.
"""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from sceneproof.batch.runner import BatchFolder
from sceneproof.cli.main import main

STORED = Path(__file__).parent / "format1"


@pytest.fixture
def enter(tmp_path, monkeypatch):
    return lambda name: monkeypatch.chdir(shutil.copytree(STORED / name, tmp_path / name))


def read(path):
    return json.loads(Path(path).read_bytes())


def test_a_job_that_ran_out_of_rounds_goes_on_once_it_is_approved_again(enter):
    enter("make_job")
    before = read("job/make.json")
    assert main(shlex.split("approve contract.yaml --review review --by Ann --yes")) == 0
    terms = "--prompt 'A crate' --contract contract.yaml --review review --out job"
    assert main(shlex.split(f"make {terms} --producer 'cp {{round}}.usda {{out}}/scene.usda'")) == 0
    after = read("job/make.json")
    assert [each["verdict"] for each in after["rounds"]] == ["REJECT", "ACCEPT"]
    assert after["rounds"][0]["revision"] == before["rounds"][0]["revision"]
    assert (after["approvals"][:-1], after["best"]) == (before["approvals"], 2)
    told = read("job/rounds/2/findings.json")["findings"]
    assert [each["requirement"] for each in told] == ["wide"]
    assert "Fixed (1)" in Path("job/make.html").read_text("utf-8")


def test_a_batch_reads_its_entries_and_goes_on(enter):
    enter("batch")
    before = read("out/batch.json")["scenes"]
    for entry in before:
        kept = BatchFolder(Path("out")).current_entry(entry["scene"], entry["stamp"])
        assert kept.model_dump(mode="json") == entry
    shutil.copy("in/wide.usda", "in/added.usda")
    line = "batch in --contract contract.yaml --out out --jobs 1 --reports none"
    assert main(line.split()) == 2
    after = {each["scene"]: each for each in read("out/batch.json")["scenes"]}
    assert after["added.usda"]["verdict"] == "ACCEPT"
    for entry in before:
        for key in ("verdict", "folder", "revision", "failed"):
            assert after[entry["scene"]][key] == entry[key]
