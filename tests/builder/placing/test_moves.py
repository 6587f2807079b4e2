"""Face, Beside and Slide."""

from functools import partial

import pytest
from builder.placing.stage import looks_at

from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.verbs.placing.adjusting import Face, Slide
from sceneproof.builder.verbs.placing.against import Beside, Mount
from sceneproof.builder.verbs.placing.resting import PutOn
from sceneproof.builder.verbs.placing.room import Room

near = partial(pytest.approx, abs=3e-4)


@pytest.mark.parametrize(
    ("target", "front"),
    [
        ("table", (-0.6, -0.8)),
        ([5.5, -1], (0.8, -0.6)),
        ("east", (1, 0)),
        ("North-West", (-(0.5**0.5), 0.5**0.5)),
        ("wall_north", (0, 1)),
    ],
)
def test_face_turns_its_front_in_place(stage, target, front):
    stage.do(Room, [8, 8])
    stage.add("table", at=(0, 0)).add("chair", at=(1.5, 2), yaw=17).do(Face, "chair", target)
    assert stage["chair"].front[:2] == near(front)
    stage.do(Face, "chair", target, away=True)
    assert -stage["chair"].front[:2] == near(front)
    assert stage["chair"].center == near((1.5, 2, 0.45))


def test_face_parts_two_unplaced_objects(stage):
    stage.add("table").add("chair").do(Face, "chair", "table")
    assert looks_at(stage["chair"], stage["table"].center)


def test_face_steps_clear_of_a_wall(stage):
    stage.do(Room, [5, 4])
    assert "shifted" in stage.add("sofa", at=(0, 1.5)).do(Face, "sofa", "east")
    assert stage["sofa"].box[1, 1] == near(1.988)


def test_face_refuses_where_there_is_no_direction(stage):
    with pytest.raises(ActionError, match="no direction"):
        stage.add("table", at=(0, 0)).add("can", at=(0, 0, 0.75)).do(Face, "can", "table")


@pytest.mark.parametrize(
    ("side", "place"),
    [("front", (1.75, 0)), ("back", (0.25, 0)), ("right", (1, 1.2)), ("south", (1, -1.2))],
)
def test_beside_knows_whose_side_it_is(stage, side, place):
    stage.add("table", at=(1, 0), yaw=90).add("crate").do(Beside, "crate", "table", side, 0.1)
    assert stage["crate"].center == near((*place, 0.15))


def test_a_chair_tucks_under_until_its_back_meets_the_table(stage):
    stage.add("table", at=(0, 0)).add("chair", 2)
    stage.do(Beside, "chair*", "table", "front", -2, facing="target")
    for chair in stage.all("chair*"):
        assert chair.box[0, 1] == near(-0.49)
        assert chair.front == near((0, 1, 0))


def test_beside_stands_on_what_the_target_stands_on(stage):
    stage.add("table", at=(0, 0)).add("plate", at=(0, 0, 0.75)).add("can")
    stage.do(Beside, "can", "plate")
    assert stage["can"].center == near((0.12 + 0.05 + 0.033, 0, 0.81))


def test_beside_a_wall_keeps_the_door_clear(stage):
    stage.do(Room, [5, 4], ["east"])
    stage.add("sofa").add("bookcase").do(Beside, "sofa", "north", along=-1)
    assert stage["sofa"].center[:2] == near((-1, 2 - 0.012 - 0.01 - 0.45))
    stage.do(Beside, "bookcase", "wall_east")
    assert stage["bookcase"].front == near((-1, 0, 0))
    assert abs(stage["bookcase"].center[1]) > 0.45 + 0.42


def test_beside_names_what_is_in_the_way(stage):
    stage.add("crate", at=(0, 0)).add("sofa", at=(1.4, 0)).add("bin")
    with pytest.raises(ActionError, match=r"runs into sofa \(x 0.4 to 2.4"):
        stage.do(Beside, "bin", "crate", along=0)


def test_slide_closes_up_a_line_from_its_head(stage):
    stage.do(Room, [5, 4])
    stage.add("crate", at=(0, 0)).add("bin", at=(1, 0)).add("can", at=(1, 0, 0.01))
    stage.do(Slide, ["can", "bin", "crate"], "west")
    assert stage["crate"].box[0, 0] == near(-2.488)
    assert stage["can"].center[0] == near(-2.488 + 0.6 + 0.2)


def test_slide_goes_under_a_table_and_over_a_rug(stage):
    stage.add("table", at=(0, 0)).add("rug").do(PutOn, "rug", "floor")
    stage.add("chair", at=(0, 3)).do(Slide, "chair", "table", gap=0.1)
    assert stage["chair"].box[1, 1] == near(0.59)
    assert stage["chair"].bottom == near(0.012)


def test_slide_stops_at_an_edge_and_needs_something_to_stop_it(stage):
    stage.add("table", at=(0, 0)).add("can", at=(0, 0, 0.75))
    assert "edge of table" in stage.do(Slide, "can", "east")
    assert stage["can"].box[1] == near((0.8, 0.033, 0.87))
    with pytest.raises(ActionError, match="Give a distance"):
        stage.do(Slide, "table", "east")
    stage.do(Slide, "table", [3, 4], 1)
    assert stage["table"].center[:2] == near((0.6, 0.8))


def test_slide_down_sets_it_on_what_is_there(stage):
    stage.add("table", at=(0, 0)).add("can", at=(0.3, 0, 2)).do(Slide, "can", "down")
    assert stage["can"].bottom == near(0.75)


def test_what_hangs_slides_along_its_wall(stage):
    stage.do(Room, [5, 4])
    stage.add("picture").do(Mount, "picture", "wall_north")
    stage.do(Slide, "picture", "east", gap=0.5)
    assert stage["picture"].center == near((1.7, 1.985, 1.5))
    assert stage["picture"].entry.holder == "wall_north"
