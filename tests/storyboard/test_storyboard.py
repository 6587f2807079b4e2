"""A director, an assistant, and the rules between them."""

import json
import re

import numpy as np
import pytest
from builder.delivery.test_override import LOOKS, thing
from builder.driving import action, attempt, crate, send, start
from builder.runs.test_build import Script
from PIL import Image
from pxr import Usd, UsdRender
from support import box, group, ops, write_scene

from sceneproof.builder.assets.reading import material_of
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.session.guide import batch_schema, guide
from sceneproof.cli.main import main
from sceneproof.server.builder import BuilderTools, OwnerTerms
from sceneproof.server.root import Root
from sceneproof.storyboard.board import Bulletin
from sceneproof.storyboard.extension import board_of
from sceneproof.storyboard.shooting import carry, differing
from sceneproof.workflows.worlds.world import open_world, replay

FREE = ["kinds", "sight", "mixing"]
WORDS = "Two boxes on a <b>plain</b> floor."


@pytest.fixture
def staged(tmp_path):
    """The director has opened the first turn."""
    world = start(tmp_path, without=["plan", "overlays"], steps=2)
    send(world, crate("hero", color="red"), crate("rival", color="blue"))
    send(world, action("Place", "hero", [0, 0, 0.15]), action("Place", "rival", [4, 0, 0.15]))
    assert world.guide() == guide(world.settings.without)
    assert direct(world, "next", "Open on the hero") == 0
    return world


def direct(world, command, *arguments):
    return main(["shots", command, str(world.folder), *map(str, arguments)])


def shot(name, subject="hero", **more):
    return action("Shot", name=name, subject=subject, **more)


def describe(world, *names):
    return send(world, *(action("Describe", name, WORDS) for name in names))


def bulletin(seen):
    return Bulletin.model_validate(seen.storyboard)


def gate(world, *actions):
    return attempt(world, *actions).refused.gate


def test_a_turn_has_one_shot_and_ends_when_it_is_read_back(staged):
    assert "**Shot(" in staged.guide()
    assert gate(staged, shot("a"), shot("b")) == "consent"
    assert gate(staged, action("Consent", 2), shot("a")) == "invalid"
    assert gate(staged, shot("a"), action("Translate", "hero", "x", 1)) == "readback"
    assert "the scene is still" in attempt(staged, shot("a", time=2)).refused.message
    behind = attempt(staged, shot("a", side="right", size="wide", lens=300, hide="hero"))
    assert "hero is" in behind.refused.message and not [*staged.folder.glob("shots/*")]
    seen = send(staged, action("Translate", "hero", "y", 0.1), shot("a"))
    assert bulletin(seen).drawn[0].in_frame == {"hero": "centre"} and not seen.finished
    assert gate(staged, shot("b")) == "turn"
    assert gate(staged, action("Undo")) == "redraw"
    assert gate(staged, action("Finish")) == "readback"
    assert staged.act(json.dumps([action("Describe", "a", WORDS)])).refused.gate == "look"
    assert direct(staged, "next", "Too soon") == 4
    assert describe(staged, "a").finished
    assert staged.tell("Go on", 20).finished
    assert gate(staged, shot("b")) == gate(staged, action("Delete", "rival")) == "turn"
    direct(staged, "next", "Now the rival")
    for disguise in (shot("A"), action("Undo"), action("Delete", "a")):
        assert gate(staged, disguise) == "redraw"
    assert [(panel.name, panel.take) for panel in board_of(staged).panels] == [("a", 1)]


def test_a_batch_needs_a_warning_and_then_consent_which_is_used_up(staged, capsys):
    assert direct(staged, "consent", 2, "Both") == 4
    assert direct(staged, "batch", 2) == 0
    assert "costs quality" in capsys.readouterr().out
    assert gate(staged, shot("a"), shot("b")) == "consent"
    assert direct(staged, "consent", 3, "All three") == 4
    assert direct(staged, "consent", 2, "Both") == 0
    assert gate(staged, shot("a"), shot("b"), shot("c")) == "consent"
    between = action("Translate", "hero", "y", -0.5), action("Edit", name="rival", color="green")
    first, second = bulletin(send(staged, shot("a"), *between, shot("b", "rival"))).drawn
    assert first.changes.since is None
    assert second.changes.model_dump() == {
        "since": "a",
        "entered": ["rival"],
        "left": ["hero"],
        "moved": {"hero": "500 mm, out of frame"},
        "changed_color": {"rival": "blue #2b5cb8 to green #3f8a3d"},
    }
    assert gate(staged, action("Describe", "a", WORDS)) == "readback"
    assert describe(staged, "a", "b").finished
    assert direct(staged, "consent", 2, "Again") == 4


def test_a_redraw_leaves_later_panels_and_the_run_replays(staged, tmp_path, capsys):
    send(staged, shot("a"))
    describe(staged, "a")
    direct(staged, "next", "The hero moves")
    send(staged, action("Translate", "hero", "x", 1), shot("b"))
    describe(staged, "b")
    later = (staged.folder / "shots/b/take-1/panel.png").read_bytes()
    assert direct(staged, "redraw", "c", "No such shot") == 4
    direct(staged, "redraw", "a", "Make it green")
    assert staged.show().objects[0].center == (0, 0, 0.15)
    assert gate(staged, shot("b")) == "redraw"
    send(staged, action("Edit", name="hero", color="green"), shot("a"))
    describe(staged, "a")
    a, b = board_of(staged).panels
    assert (a.take, a.outdated, b.take, b.outdated) == (2, [], 1, ["hero"])
    assert b.changes.changed_color == {"hero": "green #3f8a3d to red #c42b26"}
    assert (staged.folder / b.folder / "panel.png").read_bytes() == later
    direct(staged, "next", "Go on")
    changes = bulletin(send(staged, shot("c"))).drawn[0].changes
    assert (changes.moved, changes.changed_color) == ({}, {"hero": "red #c42b26 to green #3f8a3d"})

    for ending in ("png", "pdf", "html"):
        assert direct(staged, "sheet", tmp_path / f"sheet.{ending}") == 0
    pixels = np.asarray(Image.open(tmp_path / "sheet.png"), int)
    assert (pixels[264, [352, 1024, 1696], :2].argmax(axis=1) == [1, 0, 1]).all()  # Green, red…
    assert (tmp_path / "sheet.pdf").read_bytes().startswith(b"%PDF")
    page = (tmp_path / "sheet.html").read_text("utf-8")
    assert "&lt;b&gt;plain" in page and "Out of date" in page
    assert direct(staged, "list") == 0 and "yet to describe c" in capsys.readouterr().out
    words, _ = BuilderTools(Root(tmp_path), OwnerTerms()).shots_show("world")
    assert "Shot a, take 2" in words

    assert main(["world", "export", str(staged.folder), str(tmp_path / "run.json")]) == 0
    assert replay(tmp_path / "run.json", tmp_path / "again") == []
    again = open_world(tmp_path / "again")
    assert (board_of(again), again.settings.steps) == (board_of(staged), staged.settings.steps)


def test_a_delivery_is_drawn_at_a_time_and_each_shot_opens_by_itself(tmp_path):
    header = 'metersPerUnit = 0.01\nupAxis = "Y"'
    component = 'kind = "component"'
    drives = ops(translate={0: (0, 0, 0), 2: (300, 0, 0)})
    cart = group("cart", box("body", high=(50, 50, 50)), more=drives, meta=component)
    post = group("post", box("body", (-90, 0, 0), (-60, 90, 30)), meta=component)
    lens = f'def Camera "Main" {{\n{ops(translate=(0, 50, 900))}\n}}'
    scene = write_scene(tmp_path / "in/scene.usda", cart + post + lens, seconds=2, header=header)
    folder = tmp_path / "world"
    assert main(["world", "new", str(folder), "--prompt", "A cart", "--from", str(scene)]) == 0
    world = open_world(folder)
    direct(world, "batch", 2)
    direct(world, "consent", 2, "It drives off")
    told = bulletin(world.show())
    assert (told.seconds, told.cameras) == (2, ("/World/Main",))
    shots = action("Shot", name="a", camera="Main"), shot("b", "cart", time=1, angle="high")
    first, second = bulletin(send(world, *shots)).drawn
    assert {*first.in_frame} == {"cart", "post"}
    assert (second.changes.moved, second.changes.left) == ({"cart": "1.5 m"}, ["post"])
    for panel in board_of(world).panels:
        take = (world.folder / panel.folder).rename(tmp_path / panel.name)
        stage = Usd.Stage.Open(str(take / "shot.usda"))
        (camera,) = UsdRender.Settings.GetStageRenderSettings(stage).GetCameraRel().GetTargets()
        drawn = Image.open(take / "panel.png")
        flags = ["--from", str(camera), "--size", "{}x{}".format(*drawn.size)]
        assert main(["render", str(take / "shot.usda"), *flags, "--out", str(take / "x.png")]) == 0
        difference = np.asarray(Image.open(take / "x.png"), int) - np.asarray(drawn)
        assert (np.abs(difference).max(axis=2) > 8).mean() < 0.01


def test_a_model_is_asked_no_more_once_it_has_described_even_past_the_last_step(staged):
    direct(staged, "next", "Quickly", "--steps", 1)
    waste = ["no batch"] * (staged.show().steps_left - 1)
    script = Script(staged, *waste, [shot("a")], [action("Describe", "a", WORDS)], [shot("b")])
    assert script.run() is None
    assert len(script.replies) == 1 and "**Shot(" in script.asked[0].instructions
    assert board_of(staged).panels[0].description == WORDS


def test_other_worlds_know_nothing_of_shots(world):
    assert not re.search(
        r"Shot|Describe|[Ss]toryboard", guide() + json.dumps(batch_schema(world.verbs(), ()))
    )
    assert "no verb is named" in attempt(world, shot("a")).refused.message
    assert "storyboard" not in world.show().document()


def stagings(world, *batches):
    """An editor for the world as it is, and one for what each batch alone makes of it."""
    states = [world.latest().state]
    for batch in batches:
        send(world, *batch)
        states.append(world.latest().state)
        send(world, action("Undo"))
    return [SceneEditor(world.library, world.base).load(state) for state in states]


def test_a_redraw_carries_what_a_later_shot_did_not_change_itself(tmp_path):
    def place(**places):
        return [action("Place", name, [x, 0, 0.15]) for name, x in places.items()]

    world = start(tmp_path, without=FREE)
    first = {"kept": 0, "own": 0, "gone": 0, "struck": 0}
    send(world, *map(crate, first), *place(**first))
    redraw = [action("Delete", "gone"), crate("added"), *place(kept=1, own=1, struck=1, added=1)]
    redraw += [action("Room", [9, 9]), action("GenerateFloorTexture", "sand")]
    own = [action("Delete", "struck"), crate("late"), *place(own=2, late=2)]
    old, new, later = stagings(world, redraw, own)
    later.load(carry(old, new, later))
    places = {name: later.solid(name).center[0] for name in later.objects}
    assert places == {"kept": 1, "own": 2, "late": 2, "added": 1}
    assert differing(new, later) == ["own", "struck", "late"]


@pytest.mark.parametrize("color", ["/World/Looks/Steel", "red"])
def test_a_delivered_material_is_carried_as_a_look_and_not_as_a_pose(tmp_path, color):
    scene = write_scene(tmp_path / "in/scene.usda", LOOKS + thing("tray", (0, 0, 0)))
    world = start(tmp_path, delivery=scene, without=FREE)
    paint, move = action("Edit", name="tray", color=color), action("Translate", "tray", "x", 1)
    for one, other in ((paint, move), (move, paint)):
        old, new, later, both = stagings(world, [one], [other], [one, other])
        assert differing(later.load(carry(old, new, later)), both) == []
        body = later.scene.stage.GetPrimAtPath("/World/tray/Body")
        assert material_of(body).color[0] > 0.45
