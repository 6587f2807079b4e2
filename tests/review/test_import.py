"""Results from an outside engine."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

LOAD = {"id": "load", "evidence": "A load run"}
TRUSTING = {"engine_may_close": {"MuJoCo": "load"}}


def results(job, *rows, name="run.json", **top):
    whole = {"sceneproof": 1, "engine": "mujoco", "revision": job.check().revision, **top}
    rows = [{"id": "load", "status": each} if isinstance(each, str) else each for each in rows]
    Path(name).write_text(json.dumps(whole | {"results": rows}))
    return name


def standing(job):
    row = job.check()["load"]
    return row.status, row.next_action


@pytest.fixture
def trusting(job):
    job.contract(LOAD, policy=TRUSTING)
    return job


def test_a_pass_waits_for_a_person_by_default(job):
    job.contract(LOAD)
    row = {"id": "load", "status": "pass", "message": "<b>Holds</b>", "measured": 0.2, "unit": "mm"}
    job.run(f"import {results(job, row, version='3.3')}")
    result = job.check(draw=True)
    assert (result.verdict, result["load"].next_action) == ("NEEDS_REVIEW", "review_finding")
    assert [(it.engine, it.measured, it.closes) for it in result["load"].imported] == [
        ("mujoco", 0.2, False)
    ]
    page = (job.out / "report.html").read_text("utf-8")
    assert "passed in mujoco 3.3, which measured 0.2 mm: &lt;b&gt;Holds" in page
    assert "passed in mujoco, and awaits a decision" in page
    job.run("decide load accept --by owner")
    assert job.check().verdict == "ACCEPT"


def test_only_the_engine_that_the_policy_names_closes_a_row(trusting):
    trusting.run(f"import {results(trusting, 'PASS', engine='bullet')}")
    assert standing(trusting) == ("UNKNOWN", "review_finding")
    trusting.run(f"import {results(trusting, 'PASS')}")
    result = trusting.check()
    assert (result.verdict, "closed on an engine's result" in result.reason) == ("ACCEPT", True)


def test_trusting_an_engine_needs_approval(job):
    job.contract(LOAD)
    job.approve()
    job.contract(LOAD, policy=TRUSTING)
    job.run(f"import {results(job, 'PASS')}")
    assert (job.check().approval, job.check().verdict) == ("stale", "NEEDS_REVIEW")
    assert "A PASS imported from mujoco closes load" in job.approve()
    assert job.check().verdict == "ACCEPT"


def test_the_policy_cannot_hand_an_engine_a_measurement(job):
    job.contract(LOAD, policy={"engine_may_close": {"mujoco": "size"}})
    assert 'no `evidence` is named "size"' in job.check().error


def test_a_failure_counts_and_outlasts_a_rerun_and_a_decision(trusting):
    trusting.check()
    trusting.run("decide load accept --by owner")
    sag = {"id": "load", "status": "FAIL", "message": "It sags", "subjects": "/World/Cabinet"}
    trusting.run(f"import {results(trusting, 'PASS', sag, engine='bullet')}")
    for engine in ("bullet", "mujoco"):
        trusting.run(f"import {results(trusting, 'PASS', engine=engine)}")
    result = trusting.check()
    (finding,) = result["load"].findings
    assert (result.verdict, finding.subject) == ("REJECT", "/World/Cabinet")
    assert (finding.next_action, finding.message) == ("repair_scene", "failed in bullet: It sags")
    assert "cannot be decided" in trusting.refused("decide load accept --by owner")


@pytest.mark.parametrize("status", ["UNKNOWN", "ERROR"])
def test_a_run_that_decided_nothing_is_owed_again(trusting, status):
    trusting.run(f"import {results(trusting, 'PASS', status)}")
    assert standing(trusting) == ("UNKNOWN", "provide_evidence")
    trusting.run(f"import {results(trusting, 'PASS')}")
    assert standing(trusting) == ("PASS", "none")


def test_an_engine_does_not_overrule_a_person(trusting):
    trusting.check()
    trusting.run("decide load reject --by owner")
    trusting.run(f"import {results(trusting, 'PASS')}")
    assert standing(trusting) == ("FAIL", "repair_scene")
    trusting.deliver(handle=0.5)
    trusting.run(f"import {results(trusting, 'PASS')}")
    assert standing(trusting) == ("UNKNOWN", "review_finding")


def test_results_lapse_with_the_revision_and_the_requirement(trusting):
    trusting.run(f"import {results(trusting, 'PASS')}")
    trusting.contract(LOAD | {"evidence": "A heavier run"}, policy=TRUSTING)
    assert "because the requirement changed" in " ".join(trusting.check()["load"].notes)
    trusting.deliver(handle=0.5)
    assert "has changed since the last check" in trusting.refused("import run.json")
    row = trusting.check()["load"]
    assert (row.status, row.next_action, row.imported) == ("UNKNOWN", "provide_evidence", [])
    assert "Run the engine on the scene as it is now" in trusting.refused("import run.json")


@pytest.mark.parametrize(("side", "claim", "status"), [(2, "PASS", "FAIL"), (1, "FAIL", "PASS")])
def test_no_import_touches_a_measured_row(job, side, claim, status):
    wide = {"id": "wide", "check": "size", "select": "//Body", "size": [side, 1, 1]}
    job.contract(LOAD, wide, policy={"engine_may_close": {"mujoco": True}})
    before, said = job.check()["wide"], {"id": "wide", "status": claim}
    assert "answers no `evidence`" in job.refused(f"import {results(job, said)}")
    assert "Left out: wide" in job.run(f"import {results(job, said, 'PASS')}")
    assert (job.check()["wide"], before.status) == (before, status)


def test_results_from_inside_the_delivery_are_refused(trusting):
    results(trusting, "PASS", name="job/run.json")
    shutil.copy("job/run.json", "copy.json")
    Path("link.json").symlink_to("job/run.json")
    for name in ("job/run.json", "copy.json", "link.json"):
        assert "inside the delivery's folder" in trusting.refused(f"import {name}")
    assert standing(trusting) == ("UNKNOWN", "provide_evidence")


@pytest.mark.parametrize(
    ("row", "top", "message"),
    [
        ({"id": "laod", "status": "FAIL"}, {}, 'Did you mean "load"?'),
        ("OK", {}, "`status` cannot be"),
        ("PASS", {"revision": None}, "Give --revision"),
        ("PASS", {"revision": "sha256:"}, "too short"),
        ("PASS", {"engine": None}, "Give --engine"),
        ("PASS", {"sceneproof": 2}, "Upgrade Sceneproof"),
    ],
)
def test_a_faulty_file_is_explained(trusting, row, top, message):
    assert message in trusting.refused(f"import {results(trusting, row, **top)}")


def test_a_damaged_record_is_never_passed_over(trusting):
    trusting.run(f"import {results(trusting, 'FAIL')}")
    next(Path("review/imports").iterdir()).write_text("{")
    assert trusting.check()["load"].status == "ERROR"


def test_junit_as_pytest_writes_it(job):
    job.contract(LOAD, {"id": "drop-run", "evidence": "A drop"}, policy=TRUSTING)
    Path("test_engine.py").write_text(
        "def test_load(record_testsuite_property):\n"
        f"    record_testsuite_property('sceneproof.revision', '{job.check().revision}')\n"
        "def test_drop_run(): assert 1 > 2, 'It topples'\n"
        "def test_other(): pass\n"
    )
    command = ["-m", "pytest", "--disable-plugin-autoload", "--junitxml=run.xml", "test_engine.py"]
    subprocess.run([sys.executable, *command], capture_output=True, check=False)
    assert "named after test_other" in job.run("import run.xml --engine mujoco")
    result = job.check()
    assert (result["load"].status, result["drop-run"].status) == ("PASS", "FAIL")
    assert "It topples" in result["drop-run"].findings[0].message


@pytest.mark.parametrize(
    ("tests", "status"),
    [
        ('<testcase name="a"/><testcase name="b"/>', "PASS"),
        ('<testcase name="a"/><testcase name="b"><skipped/></testcase>', "UNKNOWN"),
        ('<testcase name="a" status="notrun"/>', "UNKNOWN"),
        ('<testcase name="a"/><testcase name="b"><failure/></testcase>', "FAIL"),
        ('<testcase name="a" status="run" result="skipped"/>', "UNKNOWN"),
        ('<testcase name="a"><flakyError/></testcase>', "UNKNOWN"),
        ('<testcase name="a"/><error/>', None),
        ('<testsuites errors="1"><testcase name="a"/></testsuites>', None),
        ("", None),
        ("<testcase", None),
    ],
)
def test_all_tests_of_a_junit_file_for_one_row(trusting, tests, status):
    Path("run.xml").write_text(f"<testsuite>{tests}</testsuite>")
    line = f"import run.xml --engine mujoco --revision {trusting.check().revision[7:19]} --for load"
    (trusting.run if status else trusting.refused)(line)
    assert standing(trusting)[0] == (status or "UNKNOWN")
