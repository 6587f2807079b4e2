"""What a run leaves: its page, its replay and its exports."""

import base64
import json
import shutil

import pytest
import trimesh
from batches import CREATE, FINISH, PLACE, batch
from PIL import Image
from pxr import Usd
from report.conftest import browser, visit  # noqa: F401
from support import write_contract

from sceneproof.builder.assets.sources import SourceSettings
from sceneproof.cli.main import main
from sceneproof.workflows.worlds.world import new_world, open_world, write_page

MARKUP = "<img src=x onerror=alert(1)></script>"


def world_command(*arguments):
    return main(["world", *map(str, arguments)])


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """A run with refusals, a contract, a library asset, a floor, and steps granted later."""
    folder = tmp_path_factory.mktemp("run")
    (library := folder / "assets").mkdir()
    trimesh.creation.box([0.2, 0.2, 0.2]).export(library / "cube.glb")
    contract = write_contract(folder / "c.json", {"check": "closed", "select": "/World/crate"})
    world = new_world(
        folder / "w", f"a crate {MARKUP}", steps=4, contract=contract,
        sources=SourceSettings(library=library),
    )  # fmt: skip

    def act(*actions):
        world.act(batch(world.folder, *actions))

    act(CREATE, {"type": "GenerateFloorTexture", "args": ["grass"]})
    world.act(json.dumps([PLACE]))
    world.act(MARKUP)
    act(PLACE)
    act(cube := {"type": "Create", "args": ["cube", "a cube"]})
    world.tell(f"Add a cube. {MARKUP}", 3)
    act(cube)
    act({"type": "Place", "args": ["cube", [0, 0, 0.1]]})
    act(FINISH)
    shutil.rmtree(library)
    gates = [it.observation.refused and it.observation.refused.gate for it in world.history()[1:]]
    assert gates == [None, "look", "invalid", None, "budget", None, None, None]
    return world


def course(world):
    return [
        (it.state.model_dump(), it.instructions, it.observation.steps_left, it.observation.warnings)
        for it in world.history()
    ]


@pytest.fixture
def run_file(world, tmp_path):
    assert (
        world_command("export", world.folder, tmp_path / "run.json", "--driven-by", "a test") == 0
    )
    return tmp_path / "run.json"


@pytest.mark.parametrize("from_file", [False, True])
def test_a_replay_takes_the_same_course(world, run_file, tmp_path, from_file):
    assert run_file.stat().st_size < 10_000
    assert world_command("replay", run_file if from_file else world.folder, tmp_path / "w") == 0
    again = open_world(tmp_path / "w")
    assert course(again) == course(world)
    assert again.settings == world.settings
    assert "a test" in (again.folder / "run.html").read_text("utf-8")


def test_a_replay_that_differs_says_where(run_file, tmp_path, capsys):
    run_file.write_text(run_file.read_text().replace("[0, 0, 0.1]]", "[1, 0, 0.1]]"))
    assert world_command("replay", run_file, tmp_path / "w") == 2
    said = capsys.readouterr().out
    assert "Step 8 ran, and now is refused" in said and "end otherwise: cube" in said


def test_a_run_with_nothing_to_compare_does_not_match(run_file, tmp_path, capsys):
    run_file.write_text(
        json.dumps(json.loads(run_file.read_text()) | {"objects": None, "batches": []})
    )
    assert world_command("replay", run_file, tmp_path / "w") == 2
    assert "no pose was compared" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"sceneproof": 2}, "Upgrade Sceneproof"),
        ({"batches": 3}, "is not a run (batches"),
        ({"files": {"library/../../x": ""}}, "must lie under"),
        ({"files": {"library/a": "!"}}, "is damaged"),
        ({"sources": {}}, "is not a run (sources"),
    ],
)
def test_a_faulty_run_file_makes_nothing(run_file, tmp_path, capsys, change, told):
    run_file.write_text(json.dumps(json.loads(run_file.read_text()) | change))
    assert world_command("replay", run_file, tmp_path / "w") == 4
    assert told in capsys.readouterr().err
    assert not (tmp_path / "w").exists()


def test_a_runs_contract_cannot_take_in_other_files(run_file, tmp_path, capsys):
    private = write_contract(tmp_path / "private.json", {"check": "closed", "select": "/World/a"})
    contract = write_contract(tmp_path / "c.json", include=str(private)).read_bytes()
    run = json.loads(run_file.read_text())
    run["files"][run["contract"]] = base64.b64encode(contract).decode()
    run_file.write_text(json.dumps(run))
    assert world_command("replay", run_file, tmp_path / "w") == 4
    assert "private.json, which the run does not hold" in capsys.readouterr().err


def test_pairs_hold_each_action_between_two_scenes(world, tmp_path):
    out = tmp_path / "pairs.jsonl"
    assert world_command("export", world.folder, out) == 0
    pairs = [json.loads(line) for line in out.read_text().splitlines()]
    assert [pair["step"] for pair in pairs if pair["accepted"]] == [1, 4, 6, 7, 8]
    before, after = (pairs[3][side]["objects"][0] for side in ("before", "after"))
    assert pairs[3]["actions"] == [PLACE]
    assert (before["placed"], after["center"]) == (False, [1, 0, 0.15])
    assert (pairs[2]["actions"], pairs[2]["text"]) == (None, MARKUP)
    assert pairs[5]["before"]["instructions"] == [f"Add a cube. {MARKUP}"]
    assert all((tmp_path / pair["before"]["image"]).is_file() for pair in pairs)


def test_the_scene_is_exported(world, tmp_path):
    for name in ("a.usdz", "a.glb", "a.png"):
        assert world_command("export", world.folder, tmp_path / name) == 0
    stage = Usd.Stage.Open(str(tmp_path / "a.usdz"))
    assert stage.GetPrimAtPath("/World/crate") and not stage.GetCompositionErrors()
    assert {"crate", "cube"} <= {*trimesh.load_scene(tmp_path / "a.glb").graph.nodes}
    assert Image.open(tmp_path / "a.png").size == (1600, 1000)


def test_an_export_cannot_overwrite_the_world(world, capsys):
    for name, told in (("world.json", "own files"), ("a.fbx", "End its name")):
        assert world_command("export", world.folder, world.folder / name) == 4
        assert told in capsys.readouterr().err
    assert world.show().finished


def test_the_page_steps_through_the_run(world, visit):  # noqa: F811
    page = visit(write_page(world))
    shown = page.locator("section:visible")
    assert MARKUP in page.inner_text("h1")
    assert shown.inner_text().startswith("Step 8")
    last = page.locator("img:visible").get_attribute("src")
    page.click("nav a >> nth=2")
    assert "Refused: look" in shown.inner_text() and "Place" in shown.inner_text()
    image = page.locator("img:visible")
    assert image.get_attribute("src") != last and image.evaluate("it => it.naturalWidth") > 600
    page.keyboard.press("ArrowRight")
    assert MARKUP in shown.inner_text()
    page.click("nav a >> nth=6")
    assert f"The owner said: Add a cube. {MARKUP}" in shown.inner_text()
