from collections import Counter
from functools import partial

import numpy as np
import pytest
from builder.placing.stage import looks_at

from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.verbs.placing.resting import Arrange, PutOn
from sceneproof.builder.verbs.placing.room import Room

near = partial(pytest.approx, abs=3e-4)


@pytest.mark.parametrize(
    ("count", "rows", "target", "base"),
    [
        (15, [5, 4, 3, 2, 1], "floor", 0),
        (15, [5, 4, 3, 2, 1], "table", 0.75),
        (8, [4, 3, 1], "floor", 0),
    ],
)
def test_each_can_of_a_pyramid_stands_on_two(stage, count, rows, target, base):
    stage.add("table", at=(3, 0), yaw=40).add("can", count).do(Arrange, "can*", "pyramid", target)
    cans = stage.all("can*")
    tiers = Counter(round((can.bottom - base) / 0.12, 2) for can in cans)
    assert tiers == dict(enumerate(rows))
    for can in cans[rows[0] :]:
        ways = [each.center[:2] - can.center[:2] for each in cans if each.top == near(can.bottom)]
        under = [way for way in ways if np.linalg.norm(way) < 0.066]
        assert len(under) == 2
        assert sum(under) == near((0, 0))


def test_eight_chairs_face_a_round_table(stage):
    stage.add("round", at=(1, 2)).add("chair", 8).do(Arrange, "chair*", "ring", "round")
    places = np.array([chair.center[:2] for chair in stage.all("chair*")])
    assert np.linalg.norm(places - (1, 2), axis=1) == near([0.8 + 0.05 + 0.22] * 8)
    apart = np.linalg.norm(places - np.roll(places, 1, axis=0), axis=1)
    assert apart == near([2 * 1.07 * np.sin(np.pi / 8)] * 8)
    assert all(looks_at(chair, (1, 2)) for chair in stage.all("chair*"))


def test_a_ring_tucks_in_when_the_room_is_tight(stage):
    stage.do(Room, [2.4, 2.4])
    stage.add("round").add("chair", 4).do(Arrange, "chair*", "ring", "round")
    assert 0.8 < np.linalg.norm(stage["chair"].center[:2]) < 1.2 - 0.22


def test_a_ring_about_a_point_faces_out(stage):
    stage.add("chair", 12).do(Arrange, "chair*", "ring", offset=[2, 0], facing="out")
    for chair in stage.all("chair*"):
        assert looks_at(chair, 2 * chair.center - (2, 0, 0))


def test_a_ring_of_plates_lies_on_the_table(stage):
    stage.add("round").add("plate", 8).do(Arrange, "plate*", "ring", "round", on_top=True)
    for plate in stage.all("plate*"):
        assert plate.bottom == near(0.75)
        assert 0.55 < np.linalg.norm(plate.center[:2]) < 0.8 - 0.12


def test_too_small_a_radius_is_answered_with_one_that_fits(stage):
    stage.add("round").add("chair", 8)
    with pytest.raises(ActionError, match="fits; or leave it out") as refusal:
        stage.do(Arrange, "chair*", "ring", "round", radius=0.5)
    radius = float(str(refusal.value).split("A radius of ")[1].split()[0])
    stage.do(Arrange, "chair*", "ring", "round", radius=radius)
    assert np.linalg.norm(stage["chair"].center[:2]) == near(radius)


def test_a_grid_keeps_its_gap_and_carries_things(stage):
    stage.add("crate", 6).add("can").do(PutOn, "can", "crate")
    stage.do(Arrange, "crate*", "grid", offset=[1, 1], gap=0.2, columns=3)
    wanted = [(1 + x, 1 + y) for y in (-0.3, 0.3) for x in (-0.8, 0, 0.8)]
    assert np.array([each.center[:2] for each in stage.all("crate*")]) == near(np.array(wanted))
    assert stage["can"].center == near((0.2, 0.7, 0.36))


def test_a_row_runs_along_a_turned_shelf(stage):
    stage.add("bookcase", at=(2, 0), yaw=-90).add("book", 10)
    stage.do(Arrange, "book*", "row", "bookcase", gap=0, shelf=3)
    books = [stage["book"], *stage.all("book_*")]
    assert [book.center[1] for book in books] == near(np.linspace(0.18, -0.18, 10))
    assert [book.bottom for book in books] == near([0.82] * 10)


def test_a_stack_can_be_set_out_again(stage):
    stage.add("crate", 4).do(Arrange, "crate*", "stack")
    assert [each.bottom for each in stage.all("crate*")] == near([0, 0.3, 0.6, 0.9])
    stage.do(Arrange, "crate*", "row", axis="y", gap=0.1)
    assert [each.center[1] for each in stage.all("crate*")] == near([-0.75, -0.25, 0.25, 0.75])


def test_a_row_longer_than_its_table_is_refused(stage):
    with pytest.raises(ActionError, match=r"no room for a row of 5, which needs 3.4 ×"):
        stage.add("table").add("crate", 5).do(Arrange, "crate*", "row", "table")
