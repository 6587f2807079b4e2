"""touches, rests_on, faces, level and passage."""

import pytest
from support import attribute, box, group, ops, row, run

TOUCHES = {"check": "touches", "select": "/World/A", "target": "/World/Belt_*"}
RESTS = {**TOUCHES, "check": "rests_on", "during": [0, 4]}
ALONG = ops(translate={0: (0, 0, 0), 4: (8, 0, 0)})
PARCEL = box("A", (0, 0, 0), (0.4, 0.4, 0.4), ALONG)


def belts(gap=0.0, step=0.0):
    return box("Belt_1", (-1, -1, -1), (4, 1, 0)) + box("Belt_2", (4 + gap, -1, -1), (10, 1, step))


@pytest.mark.parametrize("requirement", [TOUCHES, RESTS], ids=["touches", "rests_on"])
class TestHandOver:
    def test_a_parcel_bridges_a_short_gap(self, tmp_path, requirement):
        assert row(tmp_path, PARCEL + belts(gap=0.15), requirement, seconds=4).status == "PASS"

    def test_a_gap_a_little_longer_than_the_parcel_is_found(self, tmp_path, requirement):
        found = row(tmp_path, PARCEL + belts(gap=0.41), requirement, seconds=4)
        assert found.status == "FAIL"
        assert found.findings[0].time == pytest.approx(2.0025, abs=0.004)

    def test_a_step_down_is_measured(self, tmp_path, requirement):
        found = row(tmp_path, PARCEL + belts(step=-0.03), requirement, seconds=4)
        assert found.measured == pytest.approx(0.03, abs=1e-4)
        assert found.findings[0].mend == pytest.approx((0, 0, -0.03), abs=1e-4)

    def test_a_support_that_blinks_is_missed(self, tmp_path, requirement):
        blink = attribute(
            "token", "visibility", {0: "inherited", 1: "invisible", 1.01: "inherited"}
        )
        body = box("A") + box("Belt_1", (-1, -1, -1), (4, 1, 0), blink)
        found = row(tmp_path, body, requirement, seconds=4)
        assert (found.status, found.findings[0].time) == ("FAIL", 1)

    def test_a_load_on_a_turntable_holds(self, tmp_path, requirement):
        spin = ops(rotateZ={0: 0, 4: 720})
        body = box("A", more=spin) + box("Belt_1", (-2, -2, -1), (2, 2, 0), spin)
        assert row(tmp_path, body, requirement, seconds=4).status == "PASS"

    def test_a_load_that_lags_behind_its_lift_is_found(self, tmp_path, requirement):
        load = box("A", more=ops(translate={0: (0, 0, 0), 1.7: (0, 0, 0.9), 4: (0, 0, 2)}))
        lift = box("Belt_1", (-2, -2, -1), (2, 2, 0), ops(translate={0: (0, 0, 0), 4: (0, 0, 2)}))
        found = row(tmp_path, load + lift, requirement, seconds=4)
        assert (found.measured, found.findings[0].time) == pytest.approx((0.05, 1.7), abs=2e-3)


def test_like_subjects_share_an_answer_only_where_they_lie_alike(tmp_path):
    crates = [box(f"A_{n}", more=ops(translate=(3 * n, 0, 0.02 * (n == 2)))) for n in range(4)]
    stands = [box(f"Belt_{n}", more=ops(translate=(3 * n, 0, -1))) for n in range(4)]
    found = row(
        tmp_path, "".join(crates + stands), {**TOUCHES, "check": "rests_on", "select": "/World/A_*"}
    )
    assert [each.message for each in found.findings] == [
        "floats 20 mm above /World/Belt_2; wanted: at most 10 mm"
    ]


FACES = {"check": "faces", "select": "/World/Chair", "target": "/World/Desk_*", "front": "-y"}
DESKS = box("Desk_1", (2, -0.5, 0), (3, 0.5, 1)) + box("Desk_2", (-1, -9, 0), (1, -8, 1))


def chair(**turns):
    return box("Chair", (-0.2, -0.2, 0), (0.2, 0.2, 1), ops(**turns))


def test_the_nearest_target_counts_and_the_turn_that_mends_it_is_given(tmp_path):
    found = row(tmp_path, chair(rotateZ=0) + DESKS, FACES)
    assert found.measured == pytest.approx(75.964, abs=1e-3)
    assert found.findings[0].message.endswith("/World/Desk_1; turn it by 75.964° about z")
    assert row(tmp_path, chair(rotateZ=76) + DESKS, FACES).measured == 0


def test_a_front_that_points_up_never_passes(tmp_path):
    found = row(tmp_path, chair(rotateZ=0) + DESKS, {**FACES, "front": "+z", "tolerance": 120})
    assert "pointing up, not sideways" in found.findings[0].message


@pytest.mark.parametrize(("tilt", "status"), [(-45, "PASS"), (-88, "FAIL"), (88, "FAIL")])
def test_a_thing_on_its_back_faces_nothing(tmp_path, tilt, status):
    body = box("Chair", (-1, -1, -1), (1, 1, 1), ops(rotateX=tilt))
    body += box("Desk", (-1, -5, 0), (1, -4, 1))
    wanted = {"check": "faces", "select": "/World/Chair", "target": "/World/Desk", "front": "-y"}
    assert row(tmp_path, body, wanted).status == status


@pytest.mark.parametrize(("last", "status"), [(95, "PASS"), (445, "FAIL")])
def test_a_turning_chair_is_followed_between_its_keys(tmp_path, last, status):
    body = chair(rotateZ={0: 85, 1: last}) + DESKS
    assert row(tmp_path, body, FACES, seconds=1).status == status


LEVEL = {"check": "level", "select": "/World/A", "target": "/World/Belt_*"}


def test_level_compares_tops_with_the_nearest_target(tmp_path):
    body = box("A", (-3, -1, -0.5), (-1.1, 1, 0.004)) + belts(step=0.5)
    result = run(
        tmp_path,
        body,
        LEVEL,
        {**LEVEL, "offset": "4 mm"},
        {**LEVEL, "surface": "bottom", "offset": -0.5},
    )
    assert [result[f"r{n}"].status for n in range(3)] == ["FAIL", "PASS", "PASS"]
    assert result["r0"].findings[0].message.startswith("has its top 4 mm too high")


def test_a_tilted_top_is_not_level_though_its_highest_edge_is(tmp_path):
    body = box("A", (-2, -1, -0.5), (0, 1, 0), ops(translate=(-1.1, 0, 0), rotateY=-1)) + belts()
    found = row(tmp_path, body, LEVEL)
    assert (found.findings[0].code, found.measured) == ("tilted", pytest.approx(0.0349, abs=1e-4))


def test_a_roller_is_as_high_as_its_crown(tmp_path):
    place = ops(translate=(-2, 0, -0.05), rotateY=7)
    roller = f'def Cylinder "A"\n{{\ndouble radius = 0.05\nuniform token axis = "Y"\n{place}\n}}\n'
    assert row(tmp_path, roller + belts(), LEVEL).status == "PASS"


WAY = {
    "check": "passage",
    "select": "/World/*",
    "target": "/World/Floor",
    "from": [1, 1.5, 0],
    "to": [9, 1.5, 0],
    "width": 1,
    "height": 2,
}
HALL = box("Floor", (0, 0, -1), (10, 3, 0))


def test_passage_names_the_part_that_narrows_it(tmp_path):
    stores = group(
        "Stores", box("Rack", (4, 0, 0), (5, 2.2, 3)), box("Bin", (0, 0, 0), (0.1, 0.1, 1))
    )
    found = row(tmp_path, HALL + stores, WAY)
    assert found.measured == pytest.approx(0.8, abs=0.01)
    assert found.findings[0].subject == "/World/Stores"
    assert "Rack" in found.findings[0].message


def test_a_pinch_names_both_sides_and_blames_the_smaller(tmp_path):
    things = box("Wall", (2, 2.5, 0), (8, 3, 3)) + box("Crate", (4, 0.2, 0), (5, 1.7, 1))
    (found,) = row(tmp_path, HALL + things, WAY).findings
    assert found.subject == "/World/Crate"
    assert "narrows the way to 800 mm between itself and /World/Wall" in found.message
    assert sorted(end[1] for end in found.segment) == pytest.approx([1.7, 2.5])


def test_a_shut_door_is_blamed_on_what_stands_in_it(tmp_path):
    walls = box("Left", (4, 0, 0), (5, 9, 3)) + box("Right", (4, 10.5, 0), (5, 20, 3))
    things = box("Pallet", (4, 9, 0), (5, 10.5, 1)) + box("Bin", (2, 1, 0), (2.2, 2, 1))
    (found,) = row(tmp_path, box("Floor", (0, 0, -1), (10, 20, 0)) + walls + things, WAY).findings
    assert (found.subject, found.code) == ("/World/Pallet", "blocked")
    assert found.place[1] == pytest.approx(9)


def test_a_trench_is_placed_where_the_journey_meets_it(tmp_path):
    halves = box("A", (0, -9, -1), (4, 9, 0)), box("B", (5, -9, -1), (10, 9, 0))
    body = group("Floor", *halves) + box("Bin", (0, 0, 0), (0.1, 0.1, 1))
    assert row(tmp_path, body, WAY).findings[0].place == pytest.approx((4, 1.5, 0), abs=0.01)


def test_a_long_detour_is_found_with_what_narrows_it_far_away(tmp_path):
    body = box("Floor", (0, 0, -1), (10, 200, 0)) + box("Wall", (4, 0, 0), (5, 190, 3))
    body += "".join(box(f"Post_{n}", (4, 191.5 + n, 0), (5, 192.4 + n, 3)) for n in range(8))
    assert row(tmp_path, body, WAY).measured == pytest.approx(1.5, abs=0.01)


def test_passage_needs_a_floor_under_its_ends_and_something_to_pass(tmp_path):
    found = row(tmp_path, HALL + box("Bin", (0, 0, 0), (0.1, 0.1, 1)), {**WAY, "to": [12, 1, 0]})
    assert "is not under `to`" in found.findings[0].message
    assert row(tmp_path, HALL, WAY).status == "UNKNOWN"


def test_two_that_face_away_from_each_other_are_both_told(tmp_path):
    asked = {**FACES, "select": "/World/*", "target": "/World/*"}
    (finding,) = row(tmp_path, box("A") + box("B", (3, 0, 0), (4, 1, 1)), asked).findings
    assert "away from /World/A" in finding.message and "away from /World/B" in finding.message
