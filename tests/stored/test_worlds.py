"""Worlds and run files that format 1's release wrote. Only their images were made smaller.

`room` has a room, a floor texture, a found asset, a recolouring and a refused step. `yard` edits a
delivery with Y up, in centimetres. `film` is a storyboard whose first shot was redrawn.
"""

import json
import shutil

import numpy as np
import pytest
from builder.driving import action, row, send, warned
from pxr import Usd
from support import ROOT

import sceneproof
from sceneproof.acceptance.opening import load_scene
from sceneproof.basics.files import write_whole
from sceneproof.builder.assets.reading import material_of
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.session import migration
from sceneproof.cli.main import main
from sceneproof.scene.placement import boxes_of
from sceneproof.storyboard.extension import board_of
from sceneproof.workflows.worlds.world import export, open_world, replay

STORED = ROOT / "tests/stored/format1/worlds"
NAMES = ("room", "yard", "film")


def copy_of(name, tmp_path):
    return shutil.copytree(STORED / name, tmp_path / name)


def stored_step(name, step):
    return json.loads((STORED / name / f"steps/step-{step:03}.json").read_text())


def contents(path):
    """Where each gprim of a saved scene is, and its material."""
    scene = load_scene(path, None)
    parts = scene.visible_parts
    boxes = boxes_of(parts, 0.0).round(4) + 0.0
    colors = [material_of(part.prim).color for part in parts]
    colors = [tuple(np.round(it, 4)) if isinstance(it, tuple) else "texture" for it in colors]
    return {part.name: it for part, *it in zip(parts, boxes.tolist(), colors, strict=True)}


@pytest.mark.parametrize("name", NAMES)
def test_every_step_keeps_its_record_and_its_objects(tmp_path, name):
    world = open_world(copy_of(name, tmp_path))
    editor = SceneEditor(world.library, world.base)
    for record in world.history():
        old, session = stored_step(name, record.step), record.state.session
        assert (record.batch, record.lock) == (old.get("batch"), old["lock"])
        assert session.view.model_dump(mode="json", exclude_defaults=True) == old["state"].get(
            "view", {}
        )
        assert [*session.objects] == [each.name for each in record.observation.objects]
        editor.load(record.state)
        for seen in record.observation.objects:
            solid, item = editor.solid(seen.name), old["state"]["items"][seen.name]
            assert np.add(solid.center, (0, 0, world.base.level)) == pytest.approx(
                seen.center, abs=2e-4
            )
            assert solid.size == pytest.approx(seen.size, abs=2e-4)
            assert (solid.rotation, solid.scale) == (seen.rotation, seen.scale or (1, 1, 1))
            entry = solid.entry.model_dump() | {"holder": solid.entry.holder}
            for key in ("kind", "description", "placed", "seen", "untouched", "holder"):
                assert (entry[key] or None) == item.get(key), key


@pytest.mark.parametrize("name", NAMES)
def test_the_scene_is_written_again_as_it_was(tmp_path, name):
    world = open_world(copy_of(name, tmp_path))
    shutil.rmtree(world.scene.parent)
    world.show()
    assert contents(world.scene) == contents(STORED / name / "scene/scene.usda")


@pytest.mark.parametrize("name", NAMES)
def test_the_run_file_replays(tmp_path, name):
    assert replay(STORED / f"{name}.json", tmp_path / "again") == []


def test_a_room_goes_on(tmp_path):
    world = open_world(copy_of("room", tmp_path))
    seen = send(world, action("Room", [5, 4, 2.5]), action("Edit", name="crate", color="blue"))
    assert row(seen, "sign").center[1] == pytest.approx(1.985, abs=1e-3)
    assert not warned(seen, "floating") and seen.allowed[0].reason == "it hovers"
    seen = send(world, action("Undo"), action("Undo"))
    assert (row(seen, "stool").center[2], seen.room.size) == (0.3, (4, 3, 2.5))
    assert not send(world, action("Undo")).allowed
    for name in ("run.json", "all.usdz", "all.glb", "pairs.jsonl", "choices.yaml", "page.html"):
        export(world, tmp_path / name)
    assert sceneproof.check(tmp_path / "all.usdz")["suspect.floating"].status == "PASS"
    assert replay(tmp_path / "run.json", tmp_path / "again") == []


def test_a_delivery_goes_on(tmp_path):
    world = open_world(copy_of("yard", tmp_path))
    seen = send(world, action("Undo"), action("PutOn", "Cans_0", "crate"))
    assert row(seen, "Cans_0").center == pytest.approx((1.5, 1.5, 1.36), abs=1e-3)
    assert [each.message[:25] for each in warned(seen, "floating")] == ["As delivered, Lamp floats"]
    shutil.copy(world.scene.parent / "original/yard.usda", tmp_path)
    for name in ("edits.usda", "run.json"):
        export(world, tmp_path / name)
    assert contents(tmp_path / "edits.usda") == contents(world.scene)
    assert replay(tmp_path / "run.json", tmp_path / "again") == []
    world.rewind(0)
    assert not Usd.Stage.Open(str(world.scene)).GetRootLayer().rootPrims


def test_a_storyboard_goes_on_with_what_its_redraw_carried(tmp_path):
    world = open_world(copy_of("film", tmp_path))
    assert [(each.take, each.outdated) for each in board_of(world).panels] == [
        (2, []),
        (1, ["hero"]),
    ]
    assert main(["shots", "next", str(world.folder), "Go on"]) == 0
    send(world, action("Shot", name="c", subject="hero"))
    changes = board_of(world).panels[-1].changes
    assert (changes.moved, changes.changed_color) == ({}, {"hero": "red #c42b26 to green #3f8a3d"})
    assert replay(world.folder, tmp_path / "again") == []


@pytest.mark.parametrize(("name", "written"), [("yard", 0), ("yard", 2), ("film", 9), ("film", 13)])
def test_a_migration_that_is_cut_short_loses_nothing(tmp_path, monkeypatch, name, written):
    folder, left = copy_of(name, tmp_path / "cut"), iter(range(written))

    def write_some(path, data):
        if next(left, None) is None:
            raise KeyboardInterrupt
        write_whole(path, data)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(migration, "write_whole", write_some)
        open_world(folder)
    whole = open_world(copy_of(name, tmp_path / "whole")).folder
    open_world(folder)
    for path in whole.rglob("*.json"):
        assert (folder / path.relative_to(whole)).read_bytes() == path.read_bytes()
