"""Room, and the verbs that need walls: Mount and Lean."""

import math
from functools import partial

import numpy as np
import pytest

from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.observe.inputs import INWARDS
from sceneproof.builder.verbs.placing.against import Lean, Mount
from sceneproof.builder.verbs.placing.room import Room

near = partial(pytest.approx, abs=3e-4)


@pytest.fixture
def room(stage):
    stage.do(Room, [5, 4, 2.6])
    return stage


@pytest.mark.parametrize("wall", INWARDS)
def test_openings_are_where_they_were_asked_for(stage, wall):
    stage.do(
        Room, [5, 4], [{"wall": wall, "along": -1}], {"wall": wall, "along": 0.8}, colour="sky"
    )
    solid, axis = stage[wall], 0 if INWARDS[wall][1] else 1
    meshes = dict(stage.editor.library.asset(stage.editor.asset(solid.entry.kind)).meshes)
    boxes = dict(zip(meshes, solid.body.boxes, strict=True))
    assert boxes["door"].mean(axis=0)[axis] == near(-1)
    assert boxes["glass"].mean(axis=0)[[axis, 2]] == near((0.8, 1.5))
    assert np.abs(boxes["wall"][:, 1 - axis]).min() == near((2, 2.5)[axis])
    assert stage["ceiling"].bottom == near(2.7)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ({"doors": {"wall": "east", "along": 1.9}}, "up to 1.47 m either way"),
        ({"doors": "north", "windows": "back"}, "at least 1.22 m apart"),
        ({"windows": {"wall": "east", "sill": 2}}, "reaches up to 3.2 m"),
    ],
)
def test_openings_that_cannot_be_built_are_refused(stage, args, words):
    with pytest.raises(ActionError, match=words):
        stage.do(Room, [5, 4], **args)


@pytest.mark.parametrize(
    ("wall", "place"),
    [("north", (1, 1.985)), ("south", (1, -1.985)), ("east", (2.485, 1)), ("west", (-2.485, 1))],
)
def test_mount_puts_its_back_on_the_wall(room, wall, place):
    room.add("picture").do(Mount, "picture", wall, 1.7, 1)
    assert room["picture"].center == near((*place, 1.7))
    assert room["picture"].front == near(INWARDS[f"wall_{wall}"])
    assert room["picture"].entry.holder == f"wall_{wall}"


def test_pictures_keep_off_a_window(stage):
    stage.do(Room, [5, 4], windows="north")
    stage.add("picture", 3).do(Mount, "picture*", "north")
    assert all(abs(each.center[0]) > 0.65 + 0.3 for each in stage.all("picture*"))


def test_things_hang_from_the_ceiling_and_under_a_table(room):
    room.add("pendant").do(Mount, "pendant", "ceiling", offset=[1, 1])
    assert room["pendant"].center == near((1, 1, 2.2))
    room.add("table", at=(0, 0)).add("bin").do(Mount, "bin", "table", side="beneath")
    assert room["bin"].top == near(0.71)


def test_what_is_mounted_follows_a_new_room(room):
    room.add("picture").add("pendant").do(Mount, "picture", "west")
    room.do(Mount, "pendant", "ceiling")
    room.do(Room, [6, 5, 3])
    assert (room["picture"].box[0, 0], room["pendant"].top) == near((-3, 3))


def test_mount_refuses_a_height_past_the_ceiling(room):
    with pytest.raises(ActionError, match=r"from 0.2 m to 2.4 m"):
        room.add("picture").do(Mount, "picture", "north", 2.55)


def test_a_board_leans_from_the_floor_to_the_wall(room):
    room.add("board").do(Lean, "board", "east", 20, along=1)
    sin, cos = math.sin(math.radians(20)), math.cos(math.radians(20))
    wanted = [[2.5 - 2 * sin - 0.04 * cos, 0.85, 0], [2.5, 1.15, 2 * cos + 0.04 * sin]]
    assert room["board"].box == near(np.array(wanted))


def test_a_plank_is_stood_on_end_and_needs_something_high_enough(stage):
    stage.add("bookcase", at=(0, 0)).add("crate", at=(3, 0)).add("plank")
    stage.do(Lean, "plank", "bookcase", side="left")
    assert stage["plank"].top == pytest.approx(2 * math.cos(math.radians(15)), abs=0.01)
    with pytest.raises(ActionError, match="topple"):
        stage.do(Lean, "plank", "crate")
