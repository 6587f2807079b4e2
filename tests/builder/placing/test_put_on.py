from functools import partial

import numpy as np
import pytest
from builder.placing.stage import looks_at

from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.surfaces import SupportSurfaces
from sceneproof.builder.verbs.placing.against import Mount
from sceneproof.builder.verbs.placing.resting import PutOn
from sceneproof.builder.verbs.placing.room import Room

near = partial(pytest.approx, abs=2e-4)


def test_the_levels_of_a_bookcase_are_its_shelves(stage):
    levels = SupportSurfaces(stage.add("bookcase", at=(1, 2), yaw=30)["bookcase"]).levels
    assert [level.height for level in levels] == near([0.02, 0.42, 0.82, 1.22])


@pytest.mark.parametrize(
    ("target", "height"), [("table", 0.75), ("round", 0.75), ("chair", 0.45), ("bin", 0.01)]
)
def test_it_rests_on_the_real_surface_and_not_on_the_box(stage, target, height):
    stage.add(target, at=(2, 1), yaw=25).add("can").do(PutOn, "can", target)
    assert stage["can"].bottom == near(height)
    assert stage["can"].center[:2] == pytest.approx((2, 1), abs=0.05)


def test_a_canopy_over_the_target_does_not_push_it_off_centre(stage):
    stage.add("table", at=(0, 0)).add("canopy", at=(0, 0)).add("can").do(PutOn, "can", "table")
    assert stage["can"].center == near((0, 0, 0.81))


def test_an_unplaced_target_is_stood_on_the_floor(stage):
    notes = stage.add("table").add("can").do(PutOn, "can", "table")
    assert stage["table"].entry.placed
    assert stage["can"].center == near((0, 0, 0.81))
    assert "table was unplaced" in notes


def test_many_find_free_spots_wholly_on_a_round_top(stage):
    stage.add("round", at=(0, 0)).add("can", 30).do(PutOn, "can*", "round")
    for can in stage.all("can*"):
        assert can.bottom == near(0.75)
        assert np.linalg.norm(can.points[:, :2], axis=1).max() < 0.8


def test_they_are_packed_when_the_middle_would_waste_room(stage):
    stage.add("table", at=(0, 0)).add("crate", 4).do(PutOn, "crate*", "table")
    assert [crate.bottom for crate in stage.all("crate*")] == near([0.75] * 4)


def test_a_shelf_of_a_turned_bookcase_which_the_pattern_also_matches(stage):
    stage.add("bookcase", at=(1, 0), yaw=90).add("book", 5).do(PutOn, "book*", "bookcase", shelf=2)
    for book in stage.all("book_copy*"):
        assert (book.bottom, book.yaw) == near((0.42, 90))
    assert stage["bookcase"].bottom == near(0)


def test_apples_heap_up_inside_a_bowl(stage):
    stage.add("bowl", at=(0, 0)).add("apple", 6).do(PutOn, "apple*", "bowl")
    for apple in stage.all("apple*"):
        assert apple.bottom < stage["bowl"].top
        assert np.linalg.norm(apple.center[:2]) < 0.14


def test_what_is_larger_than_its_target_lies_across_it(stage):
    stage.add("bin", at=(1, 1)).add("plank").do(PutOn, "plank", "bin")
    assert stage["plank"].center == near((1, 1, 0.265))


def test_an_offset_that_is_taken_stacks_or_moves_aside(stage):
    stage.add("table", at=(1, 0)).add("plate", 3).add("apple").add("crate")
    stage.do(PutOn, ["plate*", "apple"], "table", [0.4, 0.1])
    assert [plate.bottom for plate in stage.all("plate*")] == near([0.75, 0.77, 0.79])
    assert stage["apple"].center == near((1.4, 0.1, 0.84))
    assert "shifted" in stage.do(PutOn, "crate", "table", [0.4, 0.1])
    assert stage["crate"].bottom == near(0.75)


def test_on_the_floor_crates_stack_but_a_chair_does_not_climb_a_table(stage):
    stage.add("crate", 2).do(PutOn, "crate*", "floor", [3, 0])
    assert stage["crate_copy_1"].center == near((3, 0, 0.45))
    stage.add("table", at=(0, 0)).add("chair").do(PutOn, "chair", "floor", [0, 0.2], facing="table")
    assert stage["chair"].bottom == near(0)
    assert looks_at(stage["chair"], (0, 0))


def test_it_carries_what_rests_lies_and_hangs_on_it(stage):
    stage.add("bookcase", at=(0, 0)).add("bin").add("can").add("picture")
    stage.do(PutOn, "bin", "bookcase")
    stage.do(PutOn, "can", "bin")
    stage.do(Mount, "picture", "bookcase", side="left")
    before = {name: stage[name].center for name in ("bin", "can", "picture")}
    stage.do(PutOn, "bookcase", "floor", [2, 1], facing="east")
    for name, (x, y, z) in before.items():
        assert stage[name].center == near((2 - y, 1 + x, z))
    assert stage["picture"].entry.mount.direction == near((0, 1, 0))


def test_what_spans_two_is_not_carried_by_one(stage):
    stage.add("crate", 2).do(PutOn, "crate", "floor", [-0.7, 0])
    stage.do(PutOn, "crate_copy_1", "floor", [0.7, 0])
    stage.add("plank", at=(0, 0, 0.3)).do(PutOn, "crate", "floor", [0, 2])
    assert stage["plank"].center == near((0, 0, 0.315))


def test_a_rug_goes_under_things_and_is_drawn_out_again(stage):
    stage.add("table", at=(0, 0)).add("can", at=(0, 0, 0.75)).add("rug").add("chair")
    assert "went under table" in stage.do(PutOn, "rug", "floor")
    stage.do(PutOn, "chair", "floor", [0, -0.75])
    heights = [stage[name].bottom for name in ("rug", "table", "chair", "can")]
    assert heights == near([0, 0.012, 0.012, 0.762])
    stage.do(PutOn, "rug", "floor", [5, 0])
    assert stage["can"].center == near((0, 0, 0.81))


def test_free_spots_on_the_floor_stay_inside_the_room(stage):
    stage.do(Room, [4, 3, 2.5])
    stage.add("crate", 12).do(PutOn, "crate*", "floor")
    assert all((np.abs(each.box[:, :2]) < (2, 1.5)).all() for each in stage.all("crate*"))


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (("can", "table", [3, 0]), "reaches 0.8 m in x and 0.45 m in y"),
        (("can", "bookcase", None, 7), "has 4 surfaces"),
        (("board", "bookcase", None, 1), "0.38 m above it"),
        (("table", "can"), "carried by table"),
        (("can", "can"), "its own target"),
    ],
)
def test_a_refusal_gives_the_measured_reason(stage, args, words):
    stage.add("table", at=(0, 0)).add("can", at=(0, 0, 0.75)).add("bookcase", at=(3, 0))
    with pytest.raises(ActionError, match=words):
        stage.add("board").do(PutOn, *args)
