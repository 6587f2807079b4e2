"""Deleting what is at fault is no repair."""

import pytest
from support import box

from sceneproof.make import folder

POSTS = {"id": "posts", "check": "size", "select": "/World/post_*", "size": [1, 1, 1]}
SOUND = box("crate", high=(2, 1, 1)) + box("post_1", (3, 0, 0), (4, 1, 1))
FAULTY = SOUND + box("post_2", (5, 0, 0), (6, 1, 3))


@pytest.fixture(autouse=True)
def _posts(job, monkeypatch):
    monkeypatch.setattr(folder, "draw", lambda *_: None)
    job.contract(POSTS)
    job.approve()


def test_the_producer_is_told_and_then_the_owner_decides(job):
    job.plan(FAULTY, SOUND, SOUND)
    assert (job.make(), job.cause, job.runs) == (3, "removed", "123")
    assert job.verdicts == ["REJECT", "NEEDS_REVIEW", "NEEDS_REVIEW"]
    assert "To act: Owner" in job.said and "/World/post_2" in job.said
    [told] = job.read("rounds/3/findings.json")["removed"]
    assert (told["requirement"], told["prim"]) == ("posts", "/World/post_2")
    assert (job.make(), job.runs) == (3, "123")
    job.approve()
    assert (job.make(), job.runs) == (0, "123")
    assert "removed instead of repaired" in job.said


@pytest.mark.parametrize(("name", "runs"), [("post_2", "123"), ("post_9", "12")])
def test_a_subject_that_is_put_back_or_replaced_is_accepted(job, name, runs):
    mended = SOUND + box(name, (5, 0, 0), (6, 1, 1))
    job.plan(FAULTY, *[SOUND] * (len(runs) - 2), mended)
    assert (job.make(), job.runs) == (0, runs)
