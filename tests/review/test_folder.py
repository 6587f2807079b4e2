"""Where a review folder may be, and what is made of its records."""

import json
import shutil
from pathlib import Path

import pytest

CHECK = "check job/scene.usda --contract contract.json"


@pytest.fixture(autouse=True)
def accepted(job):
    job.contract(job.ask("front"))
    job.check()
    job.picture("front.png")
    job.run("submit front.png")
    job.check()
    job.run("decide front accept --by Ann")


def test_every_record_carries_its_format(job):
    records = list(Path("review").rglob("*.json"))
    assert {path.parent.name for path in records} == {"review", "receipts", "decisions", "cache"}
    assert {json.loads(path.read_bytes())["sceneproof"] for path in records} == {1}


@pytest.mark.parametrize("pattern", ["last-check.json", "receipts/*.json", "decisions/*.json"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"sceneproof": 2}', "format 2. Upgrade Sceneproof"), ('{"sceneproof": 1,', "is damaged")],
    ids=["newer", "damaged"],
)
def test_a_record_that_cannot_be_read_is_refused_and_left_alone(job, pattern, text, cause):
    (path,) = Path("review").glob(pattern)
    path.write_text(text)
    assert cause in job.refused("decide front accept --by Ann")
    result = job.check()
    told = result.error or result["front"].findings[0].message
    assert result.verdict == "ERROR"
    assert cause in told
    assert path.name in told
    assert path.read_text() == text


def test_a_damaged_record_costs_no_measurement(job):
    next(Path("review/decisions").iterdir()).write_text("{")
    result = job.check()
    assert (result["size"].status, result["front"].status) == ("PASS", "ERROR")


def test_records_saved_again_on_windows_still_count(job):
    for path in Path("review").rglob("*.json"):
        path.write_text(path.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    Path("review/decisions/Thumbs.db").write_bytes(b"\0")
    assert job.check().verdict == "ACCEPT"


def test_a_job_can_be_moved(job, monkeypatch):
    Path("moved").mkdir()
    for name in ("job", "review", "contract.json"):
        shutil.move(name, "moved")
    monkeypatch.chdir("moved")
    assert job.check().verdict == "ACCEPT"


def test_a_review_folder_that_comes_with_the_delivery_is_not_trusted(job):
    shutil.copytree("review", "job/review")
    Path("inward").symlink_to("job/review")
    Path("job/outward").symlink_to("../review")
    assert job.check(review=None).verdict == "NEEDS_REVIEW"
    for place in ("job/review", "job", "job/new", "inward", "job/outward"):
        assert "inside the delivery's folder" in job.refused(f"{CHECK} --review {place}")
    assert "inside the delivery's folder" in job.refused(f"{CHECK} --bundle-root .")


def test_a_review_folder_is_no_file_and_no_part_of_the_output(job):
    assert "is not a folder" in job.refused(f"{CHECK} --review front.png")
    assert "outlasts this run" in job.refused(f"{CHECK} --out new --review new/review")
