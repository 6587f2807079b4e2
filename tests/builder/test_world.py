import json
import random
import shutil
import subprocess
import sys

import numpy as np
import pytest
from builder.driving import action, asset_of, attempt, code_of, crate, row, send, start, warned
from PIL import Image
from support import write_contract

import sceneproof
from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.reading import material_of
from sceneproof.builder.session.batch import read_batch, verbs
from sceneproof.builder.session.guide import batch_schema, guide
from sceneproof.builder.session.store import Store
from sceneproof.workflows.worlds.world import new_world, open_world, replay


def test_a_new_object_waits_outside_the_scene(stocked):
    seen = send(stocked, crate("lid"), action("Duplicate", "crate", 2))
    assert [each.name for each in seen.objects] == ["crate", "lid", "crate_copy_1", "crate_copy_2"]
    assert (row(seen, "lid").placed, row(seen, "lid").center) == (False, (0, 0, 0.15))
    assert not seen.warnings and '"lid"' not in stocked.scene.read_text()
    seen = send(stocked, action("Scale", "lid", 2), action("Translate", "crate#2", "Y", 2))
    assert (row(seen, "lid").placed, row(seen, "lid").center) == (False, (0, 0, 0.3))
    assert (row(seen, "crate_copy_2").placed, row(seen, "crate_copy_2").center) == (
        True,
        (0, 2, 0.15),
    )


def test_angles_and_scales_are_absolute_and_the_saved_scene_agrees(stocked, tmp_path):
    turns = [action("Rotate", "crate", axis, angle) for axis, angle in [("z", 30), ("z", 90)]]
    scales = [action("Scale", "crate", 3), action("Scale", "crate", [2, 1, 1])]
    seen = send(stocked, *turns, *scales, action("Rotate", "crate", "x", 90))
    assert (row(seen, "crate").size, row(seen, "crate").rotation) == ((0.3, 1.2, 0.4), (90, 0, 90))
    contract = write_contract(
        tmp_path / "contract.json",
        {"check": "size", "select": "/World/crate", "size": [0.3, 1.2, 0.4]},
        {"check": "position", "select": "/World/crate", "center": [0, 0, 0.2]},
    )
    assert sceneproof.check(stocked.scene, contract=contract).verdict == "ACCEPT"


def test_what_is_below_the_floor_is_lifted_unless_allowed(stocked):
    sink = action("Place", "crate", [0, 0, 0.05])
    seen = send(stocked, sink)
    assert row(seen, "crate").center[2] == 0.15 and "100 mm" in warned(seen, "lifted")[0].message
    assert not send(stocked, action("ViewScene", "Front")).warnings
    seen = send(stocked, sink, action("Allow", "crate", "sunk", "it is half buried"))
    assert row(seen, "crate").center[2] == 0.05 and not seen.warnings


def test_warnings_repeat_while_they_hold(stocked):
    send(stocked, action("Duplicate", "crate", 2))
    high = [action("Place", f"crate_copy_{n}", [2, 0, 0.7 + 0.3 * n]) for n in (1, 2)]
    first = send(stocked, *high)
    assert [each.message.split(".")[0] for each in warned(first, "floating")] == [
        "crate_copy_1 floats 850 mm above floor",
        "crate_copy_2 rests on crate_copy_1, which floats",
    ]
    assert send(stocked, action("RotateCamera", 20, 5)).warnings == first.warnings
    assert attempt(stocked, action("Nothing")).warnings == first.warnings
    assert not send(stocked, action("Allow", "crate_copy_1", "floating", "an island")).warnings


def test_an_allowed_overlap_is_with_the_named_object_alone(stocked):
    send(stocked, action("Duplicate", "crate", 2))
    places = [action("Place", f"crate_copy_{n}", [x, 0, 0.15]) for n, x in [(1, 0.5), (2, -0.5)]]
    seen = send(stocked, *places, action("Allow", "crate", "overlap", "joined", "crate_copy_1"))
    assert [sorted(each.objects) for each in seen.warnings] == [["crate", "crate_copy_2"]]


def test_without_aids(tmp_path):
    world = start(tmp_path, without=["staging", "reminders", "computed"])
    seen = send(world, crate(), crate("lid", (0.3, 0.3, 0.6)))
    assert row(seen, "lid").placed and warned(seen, "collision")
    assert not send(world, action("ViewScene", "top")).warnings
    assert attempt(world, action("Finish")).refused.gate == "finish"
    assert "has no PutOn" in attempt(world, action("PutOn", "lid", "crate")).refused.message
    assert "PutOn" not in guide(world.settings.without)


def test_a_part_adrift_is_flagged_before_it_is_placed(world):
    lamp = crate("lamp")
    lamp["args"]["parts"].append(
        {"name": "knob", "shape": "box", "size": [0.05] * 3, "at": [0, 0, 0.42]}
    )
    assert "knob" in warned(send(world, lamp), "malformed")[0].message
    assert not send(world, action("Edit", name="lamp", remove="knob")).warnings


def test_shelves_are_listed_for_boards_alone(world):
    def rack(name, shape, thickness):
        board = {"shape": shape, "size": [0.8, 0.5, thickness]}
        boards = [board | {"at": [0, 0, z]} for z in (0.3, 0.9)]
        pole = {"shape": "box", "size": [0.02, 0.02, 0.9], "at": [0, 0, 0.45]}
        return action("Create", name=name, parts=[pole, *boards])

    seen = send(world, rack("shelves", "box", 0.02), rack("topiary", "sphere", 0.4))
    assert [each.shelves for each in seen.objects] == [[0.31, 0.91], None]


def test_a_blocked_door_is_told_while_it_is_blocked(stocked):
    send(stocked, action("Room", [4, 4, 2.5], "east"), action("Translate", "crate", "x", 1.6))
    assert send(stocked, action("ViewScene")).notes == ["In front of the door in wall_east: crate."]
    assert send(stocked, action("Translate", "crate", "y", 1)).notes == []


def test_hidden_copies_that_were_seen_share_a_warning(world):
    send(world, crate(), crate("pea", (0.1, 0.1, 0.1)), action("Duplicate", "pea", 1))
    send(world, action("Place", "pea", [0.1, 0, 0.05]), action("Place", "pea#1", [-0.1, 0, 0.05]))
    seen = send(world, action("Place", "crate", [0, 0, 0.15]))
    assert [each.objects for each in warned(seen, "hidden")] == [["pea", "pea_copy_1"]]


def test_the_modelled_origin_is_given_where_the_box_is_off_it(stocked):
    seen = send(stocked, crate("arm", at=[0.25, 0, 0.15]))
    assert [each.origin for each in seen.objects] == [None, (-0.25, 0, 0)]


def test_the_agent_can_see_the_scene_bare(stocked):
    def arrow_pixels(seen):
        red, green, blue = np.asarray(Image.open(seen.image).convert("RGB"))[60:].T
        return ((red > 200) & (green < 60) & (blue > 130)).sum()

    assert arrow_pixels(stocked.show()) > 0
    assert arrow_pixels(send(stocked, action("ViewScene", labels=False))) == 0


def test_edit_keeps_poses_and_reaches_copies(stocked):
    send(stocked, action("Duplicate", "crate", 1))
    send(stocked, action("Place", "crate#1", [2, 0, 0.15]), action("Rotate", "crate#1", "z", 90))
    taller = crate(size=(0.6, 0.4, 1))["args"]["parts"]
    copy = row(send(stocked, action("Edit", name="crate", parts=taller)), "crate_copy_1")
    assert (copy.center, copy.size) == ((2, 0, 0.5), (0.4, 0.6, 1))
    send(stocked, action("Edit", name="crate#1", color="red", only=True))
    knob = {"shape": "box", "size": [0.1] * 3, "at": [0, 0, 1.05]}
    assert row(send(stocked, action("Edit", name="crate", add=[knob])), "crate").size[2] == 1.1
    plain, red = (material_of(asset_of(stocked, it).prims[0]) for it in ("crate", "crate_copy_1"))
    assert red.color[0] > 4 * red.color[1] and plain.color[0] < 2 * plain.color[1]


def test_added_parts_keep_their_own_colour_and_undo_no_earlier_one(world):
    def block(z, **look):
        return {"shape": "box", "size": [0.1] * 3, "at": [0, 0, z], **look}

    send(
        world,
        action("Create", name="post", parts=[block(0), block(0.1, name="band")]),
        action("Edit", name="post", color="red"),
        action("Edit", name="post", color="blue", part="b?nd"),
        action("Edit", name="post", add=[block(0.2, color="green"), block(0.3)]),
        action("Edit", name="post", add=[block(0.4, name="cap", color="blue")]),
    )
    colors = [material_of(prim).color for prim in asset_of(world, "post").prims]
    assert "".join("rgb"[np.argmax(color)] for color in colors) == "rbgrb"


def test_undo_goes_back_one_change_at_a_time(stocked):
    send(stocked, action("Translate", "crate", "x", 1))
    send(stocked, action("MoveCamera", "Left", 1))
    attempt(stocked, action("Nothing"))
    assert row(send(stocked, action("Undo")), "crate").center == (0, 0, 0.15)
    assert not row(send(stocked, action("Undo")), "crate").placed
    assert send(stocked, action("Undo")).objects == []
    assert "no batch to take back" in attempt(stocked, action("Undo")).refused.message


def test_a_deleted_originals_name_is_free(stocked):
    send(stocked, action("Duplicate", "crate", 1))
    send(stocked, action("Delete", "crate"), crate(size=(1, 1, 1)))
    seen = send(stocked, action("Edit", name="crate", parts=crate(size=(2, 2, 2))["args"]["parts"]))
    assert [each.size for each in seen.objects] == [(0.6, 0.4, 0.3), (2, 2, 2)]


def test_the_owner_instructs_and_rewinds(stocked):
    placed = stocked.scene.read_bytes()
    send(stocked, action("Finish"))
    seen = stocked.tell("Move it east.", more_steps=2)
    assert (seen.finished, seen.instructions, seen.steps_left) == (False, ["Move it east."], 19)
    assert send(stocked, action("Translate", "crate", "x", 1)).instructions == ["Move it east."]
    seen = open_world(stocked.folder).rewind(2)
    assert (seen.step, seen.instructions, stocked.scene.read_bytes()) == (2, [], placed)
    assert len(list(stocked.folder.glob("dropped/1/*.json"))) == 2
    assert send(stocked, action("Translate", "crate", "y", 1)).step == 3


def test_a_step_cut_short_never_happened(stocked, monkeypatch):
    before, scene = stocked.show(), stocked.scene.read_bytes()

    def die(self, head):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "set_head", die)
        attempt(stocked, action("Translate", "crate", "x", 1))
    world = open_world(stocked.folder)
    assert (world.show(), world.scene.read_bytes()) == (before, scene)
    assert row(send(world, action("Translate", "crate", "x", 2)), "crate").center[0] == 2


def test_a_world_can_be_moved_and_replayed(stocked, tmp_path):
    attempt(stocked, action("Nothing"))
    send(stocked, action("GenerateFloorTexture", "oak planks"))
    moved = open_world(shutil.move(stocked.folder, tmp_path / "é moved"))
    assert moved.show().image.is_file()
    assert replay(moved.folder, tmp_path / "again") == []
    assert open_world(tmp_path / "again").scene.read_bytes() == moved.scene.read_bytes()


def test_no_folder_of_the_users_is_overwritten(stocked, tmp_path):
    with pytest.raises(InputError, match="a world already"):
        start(tmp_path)
    with pytest.raises(InputError, match="not empty"):
        new_world(tmp_path, "anything")


def test_the_guide_and_schema_cover_every_verb():
    for name, verb in verbs().items():
        assert f"**{name}(" in guide() and f"{name}Action" in batch_schema(verbs(), ())["$defs"]
        for args in verb.examples:
            assert not read_batch(json.dumps([{"type": name, "args": args}])).faults


def test_properties_any_batch_is_read_or_explained():
    chance = random.Random(5)
    junk = [
        None,
        True,
        0,
        -1,
        1e308,
        2.5,
        "",
        "x",
        "a*",
        "\ud800",
        [],
        {},
        [1, 2, 3],
        [[]],
        {"a": 1},
    ]
    for _ in range(3000):
        name, verb = chance.choice([*verbs().items()])
        values = chance.choices(junk, k=chance.randrange(5))
        args = chance.choice([values, dict(zip(verb.model_fields, values, strict=False)), *junk])
        text = json.dumps({"seen": chance.choice(junk), "actions": [{"type": name, "args": args}]})
        batch = read_batch(
            text[: chance.choice([len(text), len(text), chance.randrange(len(text))])]
        )
        assert bool(batch.actions) != bool(batch.faults)
        assert all(fault.encode() for fault in batch.faults)


def test_the_commands(tmp_path):
    def run(*arguments, given=None):
        command = [sys.executable, "-m", "sceneproof", "world", *map(str, arguments)]
        done = subprocess.run(command, input=given, capture_output=True, check=False)
        return done.returncode, json.loads(done.stdout or "null")

    folder = tmp_path / "w"
    code, seen = run("new", folder, "--prompt", "a crate", "--without", "plan", "--steps", 5)
    assert (code, seen["step"], seen["steps_left"], seen["refused"]) == (0, 0, 5, None)
    code, seen = run("act", folder, "-", given=json.dumps([crate()]).encode("utf-16"))
    assert (code, seen["refused"]["gate"]) == (2, "look")
    batch = tmp_path / "batch.json"
    batch.write_text(json.dumps({"seen": code_of(open_world(folder)), "actions": [crate()]}))
    code, seen = run("act", folder, batch)
    assert (code, seen["objects"][0]["size"]) == (0, [0.6, 0.4, 0.3])
    assert run("act", folder, tmp_path / "absent.json") == (4, None)
    assert run("show", folder) == (0, seen)


def test_no_object_takes_the_name_of_the_rooms_ceiling(world):
    send(world, action("Room", [4, 4]))
    assert 'needs the name "ceiling"' in attempt(world, crate("ceiling")).refused.message


def test_a_lost_image_is_named_and_does_not_stop_a_rewind(stocked):
    stocked.show().image.unlink()
    with pytest.raises(InputError, match=r"step-002\.png is missing.*rewind"):
        stocked.act("[]")
    assert stocked.rewind(1).step == 1


def test_a_rewind_gets_past_a_damaged_step(world):
    kept = send(world, crate("first"))
    damaged = world.store.record_file(send(world, crate("second")).step)
    damaged.write_text("{")
    assert world.rewind(kept.step).objects == kept.objects
    assert (world.folder / "dropped" / "1" / damaged.name).read_text() == "{"


def test_copies_that_are_moved_before_they_are_measured_keep_their_own_poses(tmp_path):
    world = new_world(tmp_path / "world", "crates", without=["mixing", "sight"])
    moves = action("Translate", "crate_copy_2", "x", 2), action("Rotate", "crate_copy_3", "z", 90)
    seen = send(world, crate(), action("Duplicate", "crate", 4), *moves)
    assert [(each.center[0], each.size[0]) for each in seen.objects[1:]] == [
        (0, 0.6),
        (2, 0.6),
        (0, 0.4),
        (0, 0.6),
    ]
