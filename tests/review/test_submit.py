"""`sceneproof submit`: pictures rendered elsewhere, and files of evidence."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image


@pytest.fixture(autouse=True)
def checked(job):
    job.check()
    job.picture("front.png")
    job.picture("rear.png", at=180)
    Path("run.log").write_text("held 40 kg\n")


def test_one_command_writes_receipts_tied_to_the_revision(job):
    assert "note" not in job.run("submit front.png rear.png --by Blender")
    result = job.check(draw=True)
    receipts = [json.loads(path.read_bytes()) for path in Path("review/receipts").iterdir()]
    assert sorted(each["name"] for each in receipts) == ["front", "rear"]
    for receipt in receipts:
        data, row = Path(f"{receipt['name']}.png").read_bytes(), result[receipt["name"]]
        assert receipt["revision"] == result.revision
        assert receipt["sha256"] == f"sha256:{hashlib.sha256(data).hexdigest()}"
        assert (row.status, row.next_action) == ("UNKNOWN", "review_finding")
        (capture,) = row.captures
        assert (capture.state, capture.origin, capture.by) == ("ready", "supplied", "Blender")
        assert (job.out / capture.file).read_bytes() == data


def test_handing_in_twice_changes_nothing_and_another_picture_replaces(job):
    job.run("submit front.png")
    assert "Already had" in job.run("submit front.png")
    assert "in place of the earlier front.png" in job.run("submit rear.png --for front")
    assert [each.supplied_as for each in job.check()["front"].captures] == ["rear.png"]


def test_what_was_handed_in_for_an_earlier_revision_does_not_count(job):
    job.run("submit front.png")
    job.run("submit run.log --for load")
    job.deliver(handle=0.2)
    assert "scene.usda has changed since the last check" in job.refused("submit rear.png")
    result = job.check()
    for row in (result["front"], result["load"]):
        assert (row.next_action, row.captures[0].state) == ("provide_evidence", "owed")
        assert "another revision" in row.captures[0].why
    Image.open("front.png").save("again.jpg")
    for line in ("front.png", "again.jpg --for front", "run.log --for load"):
        assert "at an earlier revision" in job.refused(f"submit {line}")


def test_the_reviewer_is_told_of_a_picture_carried_over(job):
    job.run("submit front.png")
    job.deliver(handle=0.2)
    job.check()
    assert "cannot answer two" in job.refused("submit front.png --for rear --unchanged")
    job.run("submit front.png --unchanged")
    (capture,) = job.check()["front"].captures
    assert capture.state == "ready"
    assert "at an earlier revision" in capture.why


def test_the_reviewer_is_told_of_a_picture_older_than_the_scene(job):
    os.utime("front.png", (1e9, 1e9))
    assert "older than scene.usda" in job.run("submit front.png")
    assert "older than scene.usda" in job.check()["front"].captures[0].why


def test_a_changed_request_is_owed_again(job):
    job.run("submit front.png")
    job.contract(job.ask("top", id="front"))
    assert job.check()["front"].captures[0].state == "owed"
    assert "cannot answer two" in job.refused("submit front.png")


@pytest.mark.parametrize("copy", ["renamed.png", "copy.jpg", "copy.webp"])
@pytest.mark.parametrize("request_", ["rear", "load"])
def test_one_picture_cannot_answer_two_requests(job, copy, request_):
    twin = shutil.copy("front.png", copy) if copy == "renamed.png" else None
    if twin is None:
        Image.open("front.png").save(copy, quality=60)
    named = shutil.copy(copy, f"{request_}{Path(copy).suffix}")
    assert "same picture as front.png" in job.refused(f"submit front.png {named}")
    job.run("submit front.png")
    assert "cannot answer two requests" in job.refused(f"submit {copy} --for {request_}")


def test_a_built_in_capture_cannot_be_handed_in_for_another_view(job):
    (capture,) = job.check(draw=True)["front"].captures
    assert "was rendered for front" in job.refused(f"submit {job.out / capture.file} --for rear")


def test_a_copy_that_arrives_by_merging_folders_does_not_count(job):
    shutil.copytree("review", "other")
    job.run("submit front.png")
    job.run("submit front.png --for rear --review other")
    shutil.copytree("other", "review", dirs_exist_ok=True)
    result = job.check()
    assert [result[name].captures[0].state for name in ("front", "rear")] == ["ready", "invalid"]


def test_evidence_takes_several_files_of_any_kind(job):
    assert job.check()["load"].next_action == "provide_evidence"
    Path("Prüfung 1.csv").write_text("kg;mm\n40;0,2\n")
    job.run("submit run.log 'Prüfung 1.csv' front.png --for load")
    row = job.check(draw=True)["load"]
    assert (row.status, row.next_action) == ("UNKNOWN", "review_finding")
    assert [each.supplied_as for each in row.captures] == ["run.log", "Prüfung 1.csv", "front.png"]
    for each in row.captures:
        assert (job.out / each.file).read_bytes() == Path(each.supplied_as).read_bytes()


def test_bad_input_gives_its_cause_in_one_line_and_keeps_nothing(job):
    job.picture("small.png", size=(160, 90))
    job.picture("front.bmp")
    Image.new("RGB", job.size).save("black.png")
    Path("cut.png").write_bytes(Path("front.png").read_bytes()[:200])
    Path("empty.log").write_text("\n")
    causes = {
        "": "name the files",
        "absent.png": "absent.png is not a file",
        "job": "job is a folder",
        "front.png run.log": 'no request is named "run". Give --for',
        "front.png --for frnt": 'Did you mean "front"?',
        "front.png --for size": 'no request is named "size"',
        "front.png rear.png --for front": "takes one picture",
        "small.png --for front": "160 × 90 pixels, but front asks for 320 × 180",
        "front.bmp": "needs a PNG, JPEG or WebP",
        "run.log --for front": "needs a PNG, JPEG or WebP",
        "black.png --for front": "is blank",
        "cut.png --for front": "is damaged",
        "empty.log --for load": "is empty",
        "front.png --review nowhere": "Run `sceneproof check`",
        "front.png --four front": "`sceneproof submit --help`",
    }
    for line, cause in causes.items():
        assert cause in job.refused(f"submit {line}")
