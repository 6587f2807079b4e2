"""clearance, no_overlap, keep_clear and service_space."""

import pytest
from support import attribute, box, group, ops, row, run, write_contract, write_scene

import sceneproof

A_TO_B = {"select": "/World/A", "target": "/World/B"}
CLEAR = {"check": "clearance", **A_TO_B, "min": 0.1}
NO_CLASH = {"check": "no_overlap", **A_TO_B}
WALL = box("B", (2, -5, -5), (2.01, 5, 5))
PATCH = 'def NurbsPatch "Tarp"\n{\npoint3f[] points = [(0, 0, 0), (9, 9, 9)]\n}\n'


def shown(**states):
    return attribute("token", "visibility", {float(t[1:]): s for t, s in states.items()})


def test_a_finding_gives_the_moment_the_place_and_a_move_that_mends_it(tmp_path):
    there_and_back = ops(translate={0: (0, 0, 0), 1.3: (0.96, 0, 0), 2: (0, 0, 0)})
    found = row(tmp_path, box("A", more=there_and_back) + WALL, CLEAR, seconds=2)
    (finding,) = found.findings
    fact = "comes within 40 mm of /World/B at 1.3 s; wanted: at least 100 mm; it complies at the"
    assert finding.message.startswith(fact)
    assert finding.mend == pytest.approx((-0.06, 0, 0), abs=1e-5)
    assert [end[0] for end in finding.segment] == pytest.approx([1.96, 2], abs=1e-5)


def test_a_pass_gives_the_least_distance_and_the_limit_itself_passes(tmp_path):
    body = box("A", more=ops(translate={0: (0, 0, 0), 2: (0.9, 0, 0)})) + WALL
    result = run(tmp_path, body, CLEAR, {**CLEAR, "min": 0.001}, {**CLEAR, "at": 0}, seconds=2)
    assert [result[f"r{n}"].status for n in range(3)] == ["PASS"] * 3
    assert [result[f"r{n}"].measured for n in range(3)] == pytest.approx([0.1, 0.1, 1], abs=2e-4)


@pytest.mark.parametrize("requirement", [CLEAR, NO_CLASH], ids=["clearance", "no_overlap"])
class TestThroughTime:
    crossing = ops(translate={0: (0, 0, 0), 1: (0, 0, 0), 1.001: (4, 0, 0), 2: (4, 0, 0)})

    def test_a_millisecond_through_a_wall_is_found(self, tmp_path, requirement):
        found = row(tmp_path, box("A", more=self.crossing) + WALL, requirement, seconds=2)
        assert found.status == "FAIL"
        assert 1 < found.findings[0].time < 1.001

    def test_a_hidden_part_does_not_count(self, tmp_path, requirement):
        hidden = shown(t0="inherited", t1="invisible", t2="inherited")
        body = box("A", more=self.crossing + "\n" + hidden) + WALL
        assert row(tmp_path, body, requirement, seconds=2).status == "UNKNOWN"
        assert row(tmp_path, body, {**requirement, "hidden": "exclude"}, seconds=2).status == "PASS"
        assert row(tmp_path, body, {**requirement, "hidden": "include"}, seconds=2).status == "FAIL"

    def test_what_appears_inside_a_solid_on_the_last_frame_is_found(self, tmp_path, requirement):
        late = box("A", more=shown(t0="invisible", t2="inherited"))
        found = row(tmp_path, late + box("B", (-5, -5, -5), (5, 5, 5)), requirement, seconds=2)
        assert (found.status, found.findings[0].time) == ("FAIL", 2)

    def test_things_that_are_never_shown_together_are_no_pair(self, tmp_path, requirement):
        body = box("A", more=shown(t0="inherited", t1="invisible"))
        body += box("B", more=shown(t0="invisible", t1="inherited"))
        found = row(tmp_path, body, requirement, seconds=2)
        assert (found.status, found.next_action) == ("UNKNOWN", "review_specification")

    def test_parts_on_one_fast_rotor_cost_no_search(self, tmp_path, requirement):
        spin = ops(rotateZ={0: 0, 2: 360_000})
        body = group("R", box("A"), box("B", (1.2, 0, 0), (2, 1, 1)), more=spin)
        pair = {"select": "/World/R/A", "target": "/World/R/B"}
        assert row(tmp_path, body, {**requirement, **pair}, seconds=2).status == "PASS"

    def test_two_movers_that_cross_at_different_times_pass(self, tmp_path, requirement):
        def scene(delay):
            across = ops(translate={0: (-10, 0, 0), 2: (10, 0, 0)})
            along = ops(translate={delay: (0, -10, 0), delay + 2: (0, 10, 0)})
            return box("A", more=across) + box("B", more=along)

        assert row(tmp_path, scene(0.25), requirement, seconds=3).status == "PASS"
        assert row(tmp_path, scene(0.05), requirement, seconds=3).status == "FAIL"

    def test_a_moving_instance_is_named(self, tmp_path, requirement):
        positions = {0: [(0, 0, 0), (0, 3, 0)], 2: [(0, 0, 0), (4, 3, 0)]}
        body = (
            'def PointInstancer "A"\n{\nrel prototypes = </World/A/Box>\n'
            f"int[] protoIndices = [0, 0]\n{attribute('point3f[]', 'positions', positions)}"
            f"{box('Box')}}}\n"
        )
        found = row(tmp_path, body + WALL, requirement, seconds=2)
        assert [finding.subject for finding in found.findings] == ["/World/A[1]"]
        assert (found.subjects.total, found.subjects.failed) == (2, 1)

    def test_a_subject_is_not_its_own_target(self, tmp_path, requirement):
        body = box("A") + WALL
        assert row(tmp_path, body, {**requirement, "target": "/World"}).status == "PASS"
        assert row(tmp_path, body, {**requirement, "target": "/World/A"}).status == "UNKNOWN"
        assert row(tmp_path, body, {**requirement, "target": "/World/C"}).status == "FAIL"
        optional = {**requirement, "target": "/World/C", "optional": True}
        assert row(tmp_path, body, optional).status == "FAIL"

    def test_a_target_that_cannot_be_measured_stops_a_pass(self, tmp_path, requirement):
        body = box("A") + group("B", box("Far", (5, 5, 5), (6, 6, 6)), PATCH)
        found = row(tmp_path, body, requirement)
        assert found.status == "UNKNOWN"
        assert "/World/B/Tarp, which is a NurbsPatch" in found.findings[0].message


def test_a_pair_of_subjects_is_one_finding_and_both_fail(tmp_path):
    body = box("A") + box("B", (0.9, 0, 0), (2, 1, 1)) + box("C", (5, 0, 0), (6, 1, 1))
    found = row(tmp_path, body, {"check": "no_overlap", "select": "/World/*"})
    assert [each.message for each in found.findings] == ["runs 100 mm into /World/B"]
    assert (found.subjects.failed, found.subjects.passed) == (2, 1)


def test_the_depth_is_the_worst_and_not_the_first(tmp_path):
    pokes = {0: 0, 1: 1.01, 2: 0, 3.3: 1.2, 4: 0}
    body = box("A", more=ops(translate={t: (x, 0, 0) for t, x in pokes.items()}))
    found = row(tmp_path, body + box("B", (2, -5, -5), (4, 5, 5)), NO_CLASH, seconds=4)
    assert (found.measured, found.findings[0].time) == pytest.approx((0.2, 3.3), abs=1e-3)


def test_sliding_and_spinning_on_a_floor_is_contact(tmp_path):
    slide = ops(translate={0: (0, 0, 0), 5: (8, 0, 0)}, rotateZ={0: 0, 5: 720})
    body = box("A", more=slide) + box("B", (-20, -20, -1), (20, 20, 0))
    assert row(tmp_path, body, NO_CLASH, seconds=5).status == "PASS"


def test_a_wheel_rolls_on_the_floor(tmp_path):
    roll = ops(translate={0: (0, 0, 0.5), 4: (12, 0, 0.5)}, rotateY={0: 0, 4: 1375})
    wheel = f'def Cylinder "A"\n{{\ndouble radius = 0.5\nuniform token axis = "Y"\n{roll}\n}}\n'
    body = wheel + box("B", (-20, -20, -1), (20, 20, 0))
    checks = (
        {**NO_CLASH, "check": kind, "during": [0, 4]}
        for kind in ("no_overlap", "touches", "rests_on")
    )
    result = run(tmp_path, body, *checks, seconds=4)
    assert [result[f"r{n}"].status for n in range(3)] == ["PASS"] * 3


def test_spheres_are_round(tmp_path):
    far = 2.05 / 3**0.5
    body = f'def Sphere "A"\n{{\n}}\ndef Sphere "B"\n{{\n{ops(translate=(far, far, far))}\n}}\n'
    assert row(tmp_path, body, CLEAR).measured == pytest.approx(0.05, abs=4e-4)


def test_a_capsule_that_grows_is_not_passed_on_samples(tmp_path):
    grows = f'def Capsule_1 "A"\n{{\n{attribute("double", "radiusTop", {0: 0.2, 1: 0.9})}}}\n'
    assert row(tmp_path, grows + WALL, CLEAR, seconds=1).status == "UNKNOWN"
    assert row(tmp_path, grows + WALL, {**CLEAR, "at": 1}, seconds=1).status == "PASS"


def test_a_clearance_of_nothing_is_refused(tmp_path):
    contract = write_contract(tmp_path / "contract.json", {**CLEAR, "min": 0})
    result = sceneproof.check(write_scene(tmp_path / "scene.usda", box("A")), contract=contract)
    assert "use no_overlap" in result.error


def test_keep_clear_counts_who_enters_and_not_who_touches(tmp_path):
    body = box("Beside", (1, 0, 0), (2, 1, 1)) + box("Around", (-3, -3, -3), (3, 3, 3))
    body += box(
        "Passing", (0, 0, 0), (0.1, 0.1, 0.1), ops(translate={0: (-9, 0.4, 0), 1: (9, 0.4, 0)})
    )
    zone = {"check": "keep_clear", "select": "/World/*", "box": [[0, 0, 0], [1, 1, 1]]}
    found = row(tmp_path, body, zone, seconds=1)
    assert found.measured == 2
    assert {each.subject for each in found.findings} == {"/World/Around", "/World/Passing"}
    assert row(tmp_path, body, {**zone, "select": "/World/Beside"}, seconds=1).measured == 0


SERVICE = {
    "check": "service_space",
    "select": "/World/A",
    "target": "/World/*",
    "face": "-y",
    "depth": 1,
}
FLOOR = box("Floor", (-9, -9, -1), (9, 9, 0))


def test_service_space_turns_with_the_machine(tmp_path):
    post = box("Post", (0.6, 0.4, 0), (0.7, 0.5, 2))
    turned = box("A", more=ops(translate=(0, 0, 0), rotateZ=90))
    found = row(tmp_path, turned + post + FLOOR, SERVICE)
    assert found.measured == pytest.approx(0.6, abs=5e-4)
    assert "/World/Post is in the way" in found.findings[0].message
    assert row(tmp_path, turned + post + FLOOR, {**SERVICE, "face": "+y"}).status == "PASS"
    assert row(tmp_path, turned + post + FLOOR, {**SERVICE, "depth": 0.6}).status == "PASS"


def test_service_space_takes_a_width_and_a_height(tmp_path):
    body = (
        box("A")
        + FLOOR
        + box("Duct", (0, -1, 1.5), (1, -0.5, 1.6))
        + box("Bin", (1.2, -1, 0), (2, -0.3, 1))
    )
    asked = (SERVICE, {**SERVICE, "height": 2}, {**SERVICE, "width": 2})
    result = run(tmp_path, body, *asked)
    assert [[each.other for each in result[f"r{n}"].findings] for n in range(3)] == [
        [],
        ["/World/Duct"],
        ["/World/Bin"],
    ]
