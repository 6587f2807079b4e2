"""What an `ask` requests, and what the built-in renderer makes of it."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import box, ops

from sceneproof.review.capture_renderer import CaptureRenderer

SIDES = ["front", "rear", "left", "right", "top", "bottom", "iso"]


def states(row):
    return [capture.state for capture in row.captures]


def red_columns(path):
    red, green, _ = np.moveaxis(np.asarray(Image.open(path).convert("RGB"), int), -1, 0)
    return np.nonzero(red - green > 80)[1]


def test_each_view_at_each_moment_is_a_request_in_the_result(job):
    job.deliver(seconds=2)
    job.contract(job.ask(["front", "top"], id="look", at=[0, "1500 ms"], min_visible=0.5))
    result = job.check(review=None)
    row = result["look"]
    assert result.verdict == "NEEDS_REVIEW"
    assert (row.status, row.next_action) == ("UNKNOWN", "provide_evidence")
    assert states(row) == ["owed"] * 4
    requests = [capture.request for capture in row.captures]
    assert [(each.name, each.view, each.at) for each in requests] == [
        ("look.front.0s", "front", 0),
        ("look.front.1.5s", "front", 1.5),
        ("look.top.0s", "top", 0),
        ("look.top.1.5s", "top", 1.5),
    ]
    assert {(*each.targets, each.size, each.min_visible) for each in requests} == {
        ("/World/Cabinet", job.size, 0.5)
    }
    assert sorted(path.name for path in Path().iterdir()) == ["contract.json", "job"]


def test_a_review_folder_gives_a_camera_for_rendering_elsewhere(job):
    (capture,) = job.check()["front"].captures
    camera = capture.request.camera
    assert (capture.state, camera.direction, camera.up) == ("owed", (0, 1, 0), (0, 0, 1))
    assert camera.position[::2] == pytest.approx((0.5, 0.5))


def test_a_report_draws_what_was_asked_and_passes_nothing(job):
    result = job.check(draw=True)
    (front,), (rear,) = result["front"].captures, result["rear"].captures
    assert (result["front"].status, result["front"].next_action) == ("UNKNOWN", "review_finding")
    assert (front.state, front.origin, front.seen) == ("ready", "rendered", 1)
    assert front.file == "captures/01-front.png"
    assert Image.open(job.out / front.file).size == job.size
    assert red_columns(job.out / front.file).min() > job.size[0] / 2
    assert red_columns(job.out / rear.file).size == 0
    assert (job.out / front.file).read_bytes() == Path("review", front.kept).read_bytes()


def test_a_picture_shows_the_moment_that_was_asked(job):
    red = "color3f[] primvars:displayColor = [(1, 0, 0)]\n"
    slide = ops(translate={0: (0, 0, 0), 1: (0.6, 0, 0)})
    job.deliver(box("Tag", (0, 1, 0.4), (0.2, 1.1, 0.6), red + slide), seconds=1)
    job.contract(job.ask("rear", at=[0, 1]))
    captures = job.check(draw=True, review=None)["rear"].captures
    start, end = (red_columns(job.out / each.file).mean() for each in captures)
    assert start > job.size[0] / 2 > end


def test_checking_again_reuses_the_captures_until_the_scene_changes(job):
    def kept(**options):
        return job.check(**options)["front"].captures[0].kept

    first = kept(draw=True)
    assert kept(draw=True) == kept() == first
    job.deliver(handle=0.2)
    assert kept() is None
    assert kept(draw=True) not in (None, first)


def test_two_questions_about_one_view_share_its_picture(job):
    job.contract(job.ask("front"), job.ask("front", id="colour", ask="Is it red?"))
    result = job.check(draw=True)
    assert result["front"].captures == result["colour"].captures
    assert len(list((job.out / "captures").iterdir())) == 1


@pytest.mark.parametrize("supplied", [False, True])
def test_a_hidden_target_is_reported_with_what_hides_it(job, supplied):
    job.contract(job.ask("rear", of="//Handle"))
    if supplied:
        job.check()
        job.picture("rear.png")
        job.run("submit rear.png")
    row = job.check(draw=True)["rear"]
    assert (row.status, row.next_action) == ("UNKNOWN", "review_specification")
    assert (states(row), row.captures[0].seen) == (["hidden"], 0)
    assert "is behind /World/Cabinet/Body" in row.findings[0].message


@pytest.mark.parametrize(("least", "state"), [(0.25, "ready"), (0.75, "hidden")])
def test_a_half_hidden_target_is_held_to_min_visible(job, least, state):
    job.deliver(box("Screen", (-1, -0.5, 0), (0.5, -0.4, 2)))
    job.contract(job.ask("front", min_visible=least))
    (capture,) = job.check(draw=True)["front"].captures
    assert (capture.state, capture.seen) == (state, pytest.approx(0.5, abs=0.03))
    assert "/World/Screen" in capture.why


def test_an_authored_camera_is_not_turned_to_its_target(job):
    job.deliver(f'def Camera "Away" {{\n{ops(translate=(0, 0, -5))}\n}}')
    job.contract(job.ask("/World/Away", id="away"))
    (capture,) = job.check(draw=True)["away"].captures
    assert (capture.state, capture.request.camera.direction) == ("hidden", (0, 0, -1))


@pytest.mark.parametrize(
    "fault",
    [{"view": {"of": "/World/Cabnet"}}, {"view": {"from": "/World/Lens"}}, {"at": 3}],
    ids=["target", "camera", "moment"],
)
def test_asking_about_what_the_scene_lacks_fails_beyond_any_decision(job, fault):
    job.contract(job.ask("front", **fault))
    assert job.check()["front"].status == "FAIL"
    assert "cannot be decided" in job.refused("decide front accept --by Ann")


def test_thirteen_pictures_of_eight_allowed_stay_listed_and_ask_for_a_revision(job):
    asks = job.ask(SIDES, id="all"), job.ask(SIDES[:6], of="//Body", id="body")
    job.contract(*asks, capture_budget=8)
    result = job.check(draw=True)
    assert (result.verdict, result["size"].status) == ("NEEDS_REVIEW", "PASS")
    assert states(result["all"]) + states(result["body"]) == ["over_budget"] * 13
    assert result["all"].next_action == result["body"].next_action == "review_specification"
    assert "13 pictures, and the capture budget allows 8" in result["all"].findings[0].message
    assert not (job.out / "captures").exists()
    job.picture("all.front.png")
    assert "capture_budget" in job.refused("submit all.front.png")
    assert "capture_budget" in job.refused("decide all accept --by Ann")
    job.contract(*asks, capture_budget=13)
    assert states(job.check(review=None)["all"]) == ["owed"] * 7


def test_a_failed_capture_leaves_every_measurement_intact(job, monkeypatch):
    def measurements(result):
        return [row for row in result.requirements if row.kind in ("check", "rule")]

    def fail(*_):
        raise MemoryError("no room for the frame")

    sound = job.check(draw=True, review=None)
    monkeypatch.setattr(CaptureRenderer, "draw", fail)
    result = job.check(draw=True)
    assert measurements(result) == measurements(sound)
    assert (result.verdict, result["size"].status) == ("NEEDS_REVIEW", "PASS")
    assert (result["front"].next_action, states(result["front"])) == (
        "provide_evidence",
        ["failed"],
    )
    assert "no room for the frame" in result["front"].captures[0].why
    job.picture("front.png")
    job.run("submit front.png")
    assert states(job.check(draw=True)["front"]) == ["ready"]
