"""A new record needs no new measurement: resolving again gives what a whole new check gives."""

import json
import pickle
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from review.advising import judged, sorted_as
from support import box, ops

from sceneproof.models.settings import ModelSettings
from sceneproof.review.resolving import resolve
from sceneproof.workflows.checking import CheckOptions, measure

REVIEW = Path("review")
POLICY = {
    "judge_may_close": "front",
    "engine_may_close": {"mujoco": "load"},
    "declared": {"needs_person": False},
}


@pytest.fixture(autouse=True)
def open_job(job):
    rows = job.ask("front"), job.ask("left"), {"id": "load", "evidence": "A load run"}
    use = "Plan the kitchen's layout"
    job.contract(*rows, proposed=True, policy=POLICY, intended_use=use)
    item = {"id": "depth", "says": "It is 1 m deep", "about": "/World/Cabinet"}
    Path("declared.json").write_text(json.dumps([item]))


def measured(draw=True, review=REVIEW, **more):
    """After a round trip through pickle, which refuses any part of a stage."""
    options = CheckOptions(
        Path("job/scene.usda"),
        Path("contract.json"),
        review=review,
        declared=Path("declared.json"),
        out=Path("unused") if draw else None,
        **more,
    )
    return pickle.loads(pickle.dumps(measure(options)[0]))


@contextmanager
def scene_out_of_reach():
    shutil.move("job", "elsewhere")
    yield
    shutil.move("elsewhere", "job")


def test_each_new_record_resolves_to_what_a_new_check_gives(job, model):
    scene = measured()
    result = resolve(scene, REVIEW).result
    job.picture("left.png")
    run = {"engine": "mujoco", "revision": scene.revision, "sceneproof": 1}
    Path("run.json").write_text(json.dumps(run | {"results": [{"id": "load", "status": "PASS"}]}))
    model.will(sorted_as("routine"))
    steps = [
        ("decide front reject --by Ann", "REJECT"),
        ("decide front accept --by Ann", "NEEDS_REVIEW"),
        ("decide left accept --by Ann", "NEEDS_REVIEW"),
        ("submit left.png", "NEEDS_REVIEW"),
        ("import run.json", "NEEDS_REVIEW"),
        ("triage --model openai:x", "NEEDS_REVIEW"),
        ("decide left accept --by Ann", "NEEDS_REVIEW"),
        ("approve contract.json --by Olga --yes", "ACCEPT"),
    ]
    for command, verdict in steps:
        with scene_out_of_reach():
            job.run(command)
            before, (result, files) = result, resolve(scene, REVIEW)
        last_check = (REVIEW / "last-check.json").read_bytes()
        assert result != before, command
        assert result.verdict == verdict, command
        assert result == job.check(draw=True, declared="declared.json"), command
        assert (REVIEW / "last-check.json").read_bytes() == last_check
        assert files == {
            f"captures/{path.name}": path.read_bytes() for path in job.out.glob("captures/*")
        }


def test_it_compares_with_a_previous_result_as_a_new_check_does(job):
    earlier = job.check(draw=True, declared="declared.json")
    previous, scene = job.out, measured()
    job.run("decide front accept --by Ann")
    result = resolve(scene, REVIEW, earlier).result
    assert [each.fate for each in result["front"].earlier_findings] == ["fixed"]
    assert result == job.check(draw=True, declared="declared.json", previous=previous)


def test_resolving_loads_no_renderer_and_opens_no_stage(job):
    scene = measured()
    Path("measured.pickle").write_bytes(pickle.dumps(scene))
    program = (
        "import pickle, sys; from pathlib import Path\n"
        "from sceneproof.review.resolving import resolve\n"
        "from pxr import Sdf\n"
        "scene = pickle.loads(Path('measured.pickle').read_bytes())\n"
        "print(resolve(scene, Path('review')).result.model_dump_json())\n"
        "assert not Sdf.Layer.GetLoadedLayers()\n"
        "assert not [name for name in sys.modules if name.startswith('sceneproof.render')]\n"
    )
    with scene_out_of_reach():
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip() == resolve(scene, REVIEW).result.model_dump_json()


def test_a_judges_opinion_does_not_outlive_its_picture(job, model):
    model.will(judged("consistent"))
    scene = measured(mode="both", model=ModelSettings("openai:x"))
    assert resolve(scene, REVIEW).result["front"].status == "PASS"
    job.picture("front.png")
    job.run("submit front.png")
    row = resolve(scene, REVIEW).result["front"]
    assert (row.status, row.opinion) == ("UNKNOWN", None)


def test_with_no_folder_the_value_holds_the_pictures_and_the_opinions(model):
    model.will(judged("unknown", {"from": "top"}), judged("consistent"))
    scene = measured(review=None, mode="both", model=ModelSettings("openai:x"))
    result, files = resolve(scene, None)
    assert (result["front"].status, len(files)) == ("PASS", 3)
    assert result["front"].opinion.views[0].file in files
    assert not REVIEW.exists()


def test_an_approval_given_since_is_held_against_the_measured_scene(job):
    shutil.copytree("job", "still")
    job.deliver(box("Cart", more=ops(translate={0: (3, 0, 0), 1: (5, 0, 0)})), seconds=1)
    scene = measured(draw=False)
    job.approve("--scene still/scene.usda")
    result = resolve(scene, REVIEW).result
    assert result.approval == "stale" and "/World/Cart" in result.approval_notes[0]
    assert result == job.check(declared="declared.json")


def test_a_scene_measured_without_the_folder_cannot_use_its_approval(job):
    job.approve()
    result = resolve(measured(draw=False, review=None), REVIEW).result
    assert result.approval == "stale"
    assert "measured without a review folder" in result.approval_notes[0]
