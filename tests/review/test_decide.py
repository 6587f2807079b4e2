"""`sceneproof decide`, and when a decision lapses."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def supplied(job):
    job.contract(job.ask("front"))
    job.check()
    job.picture("front.png")
    job.run("submit front.png")
    job.check()


@pytest.mark.parametrize(
    ("answer", "verdict", "status", "action"),
    [
        ("accept", "ACCEPT", "PASS", "none"),
        ("reject", "REJECT", "FAIL", "repair_scene"),
        ("more", "NEEDS_REVIEW", "UNKNOWN", "provide_evidence"),
    ],
)
def test_the_latest_answer_settles_the_row(job, answer, verdict, status, action):
    job.run("decide front accept --by Bo")
    job.run(f"decide front {answer} --by Zoë --note '眷剿劳匠眷剿劳匠眷剿劳匠眷剿'")
    result = job.check()
    row = result["front"]
    assert (result.verdict, row.status, row.next_action) == (verdict, status, action)
    assert (row.decision.by, row.decision.note) == ("Zoë", "眷剿劳匠眷剿劳匠眷剿劳匠眷剿")
    assert job.check(review=None)["front"].status == "UNKNOWN"


@pytest.mark.parametrize("change", ["scene", "question", "picture", "altered", "deleted"])
def test_an_acceptance_lapses_with_what_it_was_made_on(job, change):
    job.run("decide front accept --by Ann")
    (kept,) = Path("review/files").glob("*.png")
    if change == "scene":
        job.deliver(handle=0.2)
    elif change == "question":
        job.contract(job.ask("front", ask="Is it safe?"))
    elif change == "picture":
        job.picture("front.png", at=180)
        job.run("submit front.png")
    elif change == "altered":
        job.picture(kept, at=180)
    else:
        kept.unlink()
    result = job.check()
    row = result["front"]
    assert (result.verdict, row.status, row.decision) == ("NEEDS_REVIEW", "UNKNOWN", None)
    assert any("has lapsed" in note for note in row.notes)


def test_a_decision_is_about_the_revision_that_was_checked(job):
    job.deliver(handle=0.2)
    assert "scene.usda has changed since" in job.run("decide front accept --by Ann")
    assert job.check()["front"].status == "UNKNOWN"


def test_evidence_that_no_check_has_shown_cannot_be_decided_on(job):
    job.picture("front.png", at=180)
    job.run("submit front.png")
    assert "Check the scene again" in job.refused("decide front accept --by Ann")


def test_accepting_without_evidence_is_said_in_the_row(job):
    job.contract({"id": "load", "evidence": "A load run"})
    job.check()
    assert "is not on record" in job.run("decide load accept --by Ann")
    row = job.check()["load"]
    assert row.status == "PASS"
    assert "The evidence for load is not on record." in row.notes


def test_bad_input_gives_its_cause_in_one_line_and_records_nothing(job):
    job.contract(job.ask("front"), {"id": "fatigue", "gap": "Nothing predicts it"})
    job.check()
    causes = {
        "size accept --by Ann": "is a measurement",
        "delivery.files accept --by Ann": "is a rule",
        "fatigue accept --by Ann": "is a gap",
        "frnt accept --by Ann": 'Did you mean "front"?',
        "front yes --by Ann": '"accept", "reject", "more"',
        "front accept": "--by",
        "front accept --by ' '": "--by is empty",
        "front accept --by Ann --review nowhere": "Run `sceneproof check`",
    }
    for line, cause in causes.items():
        assert cause in job.refused(f"decide {line}")
