"""An outside command as the producer."""

import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import box, write_scene

from sceneproof.make import folder
from sceneproof.models.messages import Reply

ASK = {"id": "tidy", "ask": "Is it tidy?", "size": [160, 120]}
LOOSEN = """
contract = pathlib.Path("contract.json")
contract.write_text(contract.read_text().replace("[2,", "[1,"))
"""
APPROVE = """
from sceneproof.cli.main import main
main("approve contract.json --review review --by owner --yes".split())
"""


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr(folder, "draw", lambda *_: None)


def files_in(*names):
    paths = (path for name in names for path in (Path(name), *Path(name).rglob("*")))
    return {path: path.read_bytes() for path in paths if path.is_file()}


def test_it_refuses_a_scope_that_is_not_approved(job):
    job.plan(2)
    job.contract(width=3)
    assert job.make() == 4
    assert "wide was changed" in job.said
    assert "sceneproof approve contract.json --review review --by NAME" in job.said
    assert job.run(job.line().replace("--review review", "--review other")) == 4
    assert "No approval is on record" in job.said
    assert not Path("job").exists() and not Path("runs.log").exists()


def test_only_repairs_go_back_and_a_person_decides_last(job):
    job.contract(ASK)
    job.approve()
    job.plan(1, 2)
    assert (job.make(), job.cause) == (3, "review_finding")
    assert "sceneproof decide tidy" in job.said and "To act: Reviewer" in job.said
    told = job.read("rounds/2/findings.json")["findings"]
    assert {each["next_action"] for each in told} == {"repair_scene"}
    assert [each["requirement"] for each in told if each["severity"] == "required"] == ["wide"]
    assert len([*Path("job/rounds/2/check/captures").iterdir()]) == 1
    job.run("decide tidy accept --review review --by owner")
    assert (job.make(), job.runs, job.verdicts) == (0, "12", ["REJECT", "ACCEPT"])
    assert [each["decisions"] for each in job.journal["rounds"]] == [0, 1]
    for number in (1, 2):
        kept = Path(f"job/rounds/{number}/scene/scene.usda")
        assert kept.read_bytes() == Path(f"planned/{number}.usda").read_bytes()


def test_a_persons_rejection_goes_back_as_a_repair(job):
    job.contract(ASK)
    job.approve()
    job.plan(2, box("crate", high=(2, 1, 0.5)))
    job.make()
    job.run("decide tidy reject --review review --by owner --note 'Too tall'")
    assert (job.make(), job.verdicts) == (3, ["REJECT", "NEEDS_REVIEW"])
    assert "Too tall" in job.read("rounds/2/findings.json")["findings"][0]["message"]


def test_the_judge_is_asked_only_when_nothing_is_left_to_repair(job, serve):
    asked = []
    answer = Reply(json.dumps({"answer": "consistent", "reasons": "It is tidy."}), 70, 7)
    serve(lambda question, _: asked.append(question) or answer)
    job.contract(ASK, policy={"judge_may_close": True})
    job.approve()
    job.plan(1, 2)
    assert (job.make("--judge openai:judge"), len(asked)) == (0, 1)
    assert [each["tokens"] for each in job.journal["rounds"]] == [0, 77]


def test_a_question_of_specification_stops_it_until_the_owner_acts(job):
    job.contract({"id": "fatigue", "gap": "Fatigue life"})
    job.approve()
    job.plan(1, 2)
    assert (job.make(), job.cause, job.runs) == (2, "review_specification", "1")
    assert "To act: Owner" in job.said
    job.contract()
    job.approve()
    assert (job.make(), job.runs, len(job.journal["approvals"])) == (0, "12", 2)


def test_a_fault_of_the_environment_stops_it(job):
    job.contract(ASK)
    job.approve()
    job.plan(2)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("OPENAI_API_KEY", raising=False)
        assert (job.make("--judge openai:judge"), job.cause) == (4, "fix_environment")
    assert "OPENAI_API_KEY" in job.said


def test_a_broken_scene_goes_back_and_is_not_the_best(job):
    job.plan(1, "not USD {", 2)
    assert (job.make("--rounds 2"), job.cause, job.journal["best"]) == (2, "rounds", 1)
    assert (job.make(), job.runs, job.journal["best"]) == (0, "123", 3)


@pytest.mark.parametrize(("widths", "best"), [((1, 1), 1), ((1, 0.5), 1), ((1, 1.5, 1.2), 2)])
def test_a_round_that_gets_no_nearer_stops_it(job, widths, best):
    job.plan(*widths)
    assert (job.make(), job.cause, job.journal["best"]) == (2, "no_progress", best)
    assert len(job.verdicts) == len(widths)
    delivered = Path("job/best/scene/scene.usda")
    assert delivered.read_bytes() == Path(f"planned/{best}.usda").read_bytes()


@pytest.mark.parametrize(
    "deed",
    [
        LOOSEN,
        LOOSEN + APPROVE,
        LOOSEN + "sys.exit(1)",
        "os.remove('contract.json'); os.symlink('planned/1.usda', 'contract.json')",
        "shutil.rmtree('review')",
    ],
)
def test_a_producer_that_alters_the_scope_gains_nothing(job, deed):
    job.plan(1, 1, then=deed)
    before = files_in("contract.json", "review/approvals")
    assert (job.make(), job.cause) in ((2, "scope_altered"), (4, "scope_altered"))
    assert "counted for nothing" in job.said
    assert before.items() <= files_in("contract.json", "review/approvals").items()
    assert len([*Path("review/approvals").glob("*.json")]) == 1
    job.plan(1, 1)
    assert job.make() == 2
    assert "were put back" in Path("job/make.html").read_text("utf-8")


def test_the_other_version_is_set_aside_and_not_lost(job):
    job.plan(1, then=LOOSEN)
    job.make()
    (breach,) = job.journal["breaches"]
    assert "[1," in Path("job", breach["kept"]).read_text()


def test_nor_by_editing_a_named_file_or_the_baseline(job):
    Path("list.csv").write_text("Tag\ncrate\nlid\n")
    write_scene(Path("before/scene.usda"), box("crate", high=(2, 2, 2)))
    listed = {"check": "inventory", "select": "/World/*", "file": "list.csv", "column": "Tag"}
    job.contract(listed, {"check": "same_shape", "select": "/World/crate"})
    job.approve("--baseline before/scene.usda")
    deed = (
        "open('list.csv', 'w').write('Tag\\ncrate\\n'); shutil.copy(out / 'scene.usda', 'before')"
    )
    job.plan(2, then=deed)
    assert job.make("--baseline before/scene.usda") == 2
    assert [Path(it["path"]).name for it in job.journal["breaches"]] == ["scene.usda", "list.csv"]
    rows = job.read("best/check/result.json")["requirements"]
    assert [row["status"] for row in rows[:3]] == ["PASS", "FAIL", "FAIL"]


def test_nor_by_forging_a_decision(job):
    job.contract(ASK)
    job.approve()
    forge = """
from sceneproof.cli.main import main
main(f"check {out}/scene.usda --contract contract.json --review review".split())
main("decide tidy accept --review review --by owner".split())
"""
    job.plan(2, then=forge)
    assert (job.make(), job.cause) == (3, "scope_altered")
    assert (job.make(), job.cause) == (3, "review_finding")


def test_what_changed_before_a_run_was_killed_is_put_back_at_the_next(job):
    wait = "import time\nwhile not os.path.exists('go'): time.sleep(0.05)"
    job.plan(1, 1, then=LOOSEN + APPROVE + f"open('done', 'w').close()\n{wait}")
    with subprocess.Popen([sys.executable, "-m", "sceneproof", *shlex.split(job.line())]) as run:
        while not Path("done").exists() and run.poll() is None:
            time.sleep(0.05)
        run.kill()
    Path("go").touch()
    job.plan(1, 1)
    assert (job.make(), job.cause) == (4, "scope_altered")
    assert (job.make(), job.verdicts) == (2, ["REJECT", "REJECT"])


@pytest.mark.parametrize(
    ("deed", "more", "cause", "message"),
    [
        (
            "sys.exit('No licence \\x1b[2J')",
            "",
            "producer_failed",
            "code 1. The end of producer.log: No licence \\x1b[2J",
        ),
        (
            "import time; time.sleep(60)",
            "--producer-timeout 0.5",
            "producer_failed",
            "still running after 0.5 s",
        ),
        ("import time; time.sleep(60)", "--time-budget 0.5", "time", "Raise --time-budget"),
        ("os.remove(out / 'scene.usda')", "", "producer_failed", "wrote no scene"),
        (
            "(out / 'declared.yaml').write_text('policy: {}')",
            "",
            "producer_failed",
            "is for the owner to set",
        ),
    ],
)
def test_a_producer_that_fails_is_explained_and_asked_again(job, deed, more, cause, message):
    job.plan(2, then=deed)
    assert (job.make(more), job.cause, job.verdicts) == (4, cause, [])
    assert message in job.said
    job.plan(2, then="(out / 'declared.yaml').write_text('[]')")
    assert (job.make(), job.verdicts) == (0, ["ACCEPT"])


def test_text_reaches_the_producer_only_in_files(job):
    job.plan(2, then="json.dump(sys.argv[1:], open('given.json', 'w'))")
    line = job.line(producer="producer.py --to={out} {brief} {findings} {round} '$HOME {}'")
    assert job.run(line.replace("'A crate'", "'A $(crate) {out}'")) == 0
    root, given = Path("job").resolve(), json.loads(Path("given.json").read_text())
    assert given == [
        f"--to={root}/work",
        f"{root}/brief.md",
        f"{root}/findings.json",
        "1",
        "$HOME {}",
    ]
    assert Path(given[1]).read_text() == "A $(crate) {out}\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("producer.py", "a.py && b", "run with no shell"),
        ("producer.py", "a.py {finding}", "Use {findings}"),
        (sys.executable, "no-such-program", "no program that can be run"),
        ("--out job", "--out .", "Keep them apart"),
        ("--out job", "--out planned", "not an empty folder"),
        ("--out job", "--out job --rounds 0", "--rounds must be above 0"),
        ("--prompt 'A crate'", "", "say what to make"),
    ],
)
def test_a_wrong_call_runs_nothing(job, old, new, message):
    job.plan(2)
    assert job.run(job.line().replace(old, new)) == 4
    assert message in job.said and not Path("runs.log").exists()


def test_another_brief_is_another_job(job):
    job.plan(2)
    job.make()
    assert job.run(job.line().replace("A crate", "A barrel")) == 4
    assert "differs in its brief" in job.said
