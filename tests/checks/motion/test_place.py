"""position, inside and path."""

import math

import pytest
from checks.motion.movies import (
    TRIANGLE,
    ask,
    baked,
    bar,
    clipped,
    cube,
    instance,
    instancer,
    jump,
    matrix,
    mesh,
    morphing,
    quaternion,
    said,
    shape,
    shown,
    skinned,
    spline,
    tyre,
)
from pytest import approx
from support import attribute, group, ops

ORIGIN, WHOLE = [0, 0, 0], [0, 4]
ROOM = [[-2, -2, -2], [2, 0.9, 2]]
SLIDE = {0: (0, 0, 0), 4: (4, 0, 0)}


def test_position_gives_the_worst_moment_and_the_move(tmp_path):
    body = cube(translate={0: (0, 0, 0), 1: (0.01, 0, 0), 3: (0, 0.06, 0), 4: (0, 0, 0)})
    found = ask(tmp_path, body, "position", center=ORIGIN, during=WHOLE)
    (finding,) = found.findings
    assert finding.message == "is 60 mm from (0, 0, 0) m at 3 s: its centre is at (0, 0.06, 0) m"
    assert (found.measured, finding.time) == (0.06, 3)
    assert (finding.place, finding.mend) == ((0, 0.06, 0), (0, -0.06, 0))
    assert ask(tmp_path, body, "position", center=ORIGIN, at=0).status == "PASS"


@pytest.mark.parametrize(("tolerance", "status"), [(0.06, "PASS"), (0.05999, "FAIL")])
def test_position_at_the_limit(tmp_path, tolerance, status):
    body = cube(translate={0: (0, 0, 0), 2: (0.06, 0, 0), 4: (0, 0, 0)})
    found = ask(tmp_path, body, "position", center=ORIGIN, during=WHOLE, tolerance=tolerance)
    assert found.status == status


@pytest.mark.parametrize("kind", ["Sphere", "Cylinder", "Capsule", "Cube"])
def test_a_spinning_implicit_shape_is_exactly_in_place(tmp_path, kind):
    body = shape(kind, rotateX={0: 0, 4: 90})
    found = ask(tmp_path, body, "position", center=ORIGIN, during=WHOLE, tolerance=0)
    assert (found.status, found.measured) == ("PASS", 0)


def test_a_centre_strays_between_keys_that_agree(tmp_path):
    body = bar(rotateZ={0: 0, 4: 720})
    found = ask(tmp_path, body, "position", center=[0.5, 0, 0], during=WHOLE)
    assert (found.status, found.measured) == ("FAIL", approx(1, abs=2e-3))
    assert found.findings[0].time % 2 == approx(1, abs=0.05)


def test_parts_that_swap_places_move_the_centre_of_their_box(tmp_path):
    """At 2 s the small one is within the bar's length, so the box is the bar's alone."""
    body = group("A", bar("Bar"), cube("Small", translate={0: (-1, 0, 0), 4: (2, 0, 0)}))
    found = ask(tmp_path, body, "position", center=[0.5, 0, 0], during=[1.5, 2.5])
    assert found.status == "PASS"
    found = ask(tmp_path, body, "position", center=[0.5, 0, 0], during=WHOLE)
    assert found.measured == approx(0.55)


def test_a_jump_on_the_last_key_counts_and_so_does_its_eve(tmp_path):
    body = cube(translate={0: (0, 0, 0), **jump(4, (0, 0, 0), (1, 0, 0))})
    found = ask(tmp_path, body, "position", center=ORIGIN, during=WHOLE)
    assert (found.measured, found.findings[0].time) == (1, 4)
    body = cube(translate={0: (0, 0, 0), **jump(4, (1, 0, 0), (0, 0, 0))})
    found = ask(tmp_path, body, "position", center=ORIGIN, during=WHOLE)
    assert found.measured == approx(1, abs=1e-4)
    assert 3.999 < found.findings[0].time < 4


def test_position_in_centimetres_with_y_up_a_kilometre_out(tmp_path):
    body = mesh(TRIANGLE * 100 + (1e5, 0, 0), translate={0: (0, 0, 0), 4: (0, 40, 0)})
    header = 'metersPerUnit = 0.01\nupAxis = "Y"'
    found = ask(tmp_path, body, "position", header=header, center=[1000.5, 0.45, 0], at=2)
    assert (found.status, found.measured) == ("PASS", approx(0, abs=1e-6))


def test_a_still_stage_has_one_moment(tmp_path):
    found = ask(tmp_path, cube(), "position", seconds=None, center=[1, 0, 0])
    assert said(found) == "is 1 m from (1, 0, 0) m: its centre is at (0, 0, 0) m"
    found = ask(tmp_path, cube(), "position", seconds=None, center=ORIGIN, during=WHOLE)
    assert (found.status, found.findings[0].code) == ("FAIL", "time-outside-range")


SWINGS = {
    "euler": bar(rotateZ={0: 0, 4: 170}),
    "quaternions": bar(orient={0: quaternion(0), 4: quaternion(170)}),
    "matrices": bar(transform=baked(matrix, 170)),
    "spline": bar(more=spline("rotateZ", "0: 0; post curve (32, 0),\n96: 170; pre (32, 0),")),
    "instance": instance(bar("Bar"), rotateZ={0: 0, 4: 170}),
    "mirrored": group("A", bar("Bar", rotateZ={0: 0, 4: -170}), more=ops(scale=(1, -1, 1))),
}


@pytest.mark.parametrize("body", SWINGS.values(), ids=SWINGS)
def test_inside_finds_the_top_of_a_swing(tmp_path, body):
    found = ask(tmp_path, body, "inside", box=ROOM)
    assert (found.status, found.measured) == ("FAIL", approx(math.hypot(1, 0.05) - 0.9, abs=3e-4))
    assert found.findings[0].mend == approx((0, -found.measured, 0), abs=1e-6)
    assert ask(tmp_path, body, "inside", box=[[-2, -2, -2], [2, 1.001, 2]]).status == "PASS"


def test_inside_says_which_side_and_whether_a_move_would_do(tmp_path):
    found = ask(tmp_path, cube(translate=SLIDE), "inside", box=[[-1, -1, -1], [4, 1, 1]])
    assert said(found) == "sticks 100 mm out of the box along +x at 4 s"
    assert found.findings[0].place == approx((4.1, 0, 0))
    found = ask(tmp_path, bar(), "inside", box=[[0.2, -1, -1], [0.9, 1, 1]])
    assert said(found) == "sticks 200 mm out of the box along -x at 0 s, and is too large to fit"
    assert found.findings[0].mend is None


def test_sliding_along_a_wall_is_inside_with_no_tolerance(tmp_path):
    box = [[-0.1, -0.1, -0.1], [4.1, 0.1, 0.1]]
    assert ask(tmp_path, cube(translate=SLIDE), "inside", box=box, tolerance=0).status == "PASS"


@pytest.mark.parametrize(
    ("body", "reach"),
    [
        (skinned(170), 0.1),
        (mesh({0: TRIANGLE, 1.3: TRIANGLE * 2.2, 4: TRIANGLE}), 0.2),
        (mesh({0: TRIANGLE, 2: [*TRIANGLE, *(TRIANGLE + 0.7)], 3: TRIANGLE}), 0.3),
        (shape("Sphere", more=attribute("double", "radius", {0: 0.1, 1: 1.3, 4: 0.1})), 0.4),
        (cube(scale={0: (1, 1, 1), 4: (1, -14, 1)}), 0.5),
        (instancer({0: [(0, 0, 0)] * 2, 2: [(0, 0, 0), (0, 1.4, 0)], 4: [(0, 0, 0)] * 2}), 0.6),
    ],
    ids=["skinned", "points", "topology", "radius", "scale through 0", "instancer"],
)
def test_inside_follows_every_kind_of_change(tmp_path, body, reach):
    found = ask(tmp_path, body, "inside", box=[[-9, -9, -9], [9, 0.9, 9]])
    assert (found.measured, found.subjects.failed) == (approx(reach, abs=3e-4), 1)


def test_inside_follows_blend_shapes_and_clips(tmp_path):
    box = [[-1, -1, -1], [1.1, 1, 1]]
    assert ask(tmp_path, morphing(), "inside", box=box).measured == approx(0.3, abs=1e-6)
    body = clipped(tmp_path, {0: (0, 0, 0), 1: (1.5, 0, 0), 4: (0, 0, 0)})
    assert ask(tmp_path, body, "inside", box=box).measured == approx(0.5)


def test_things_count_only_while_shown(tmp_path):
    body, box = cube(translate=SLIDE, more=shown(on=[0], off=[2])), [[-1, -1, -1], [2.1, 1, 1]]
    assert ask(tmp_path, body, "inside", box=box).status == "UNKNOWN"
    found = ask(tmp_path, body, "inside", box=box, hidden="exclude")
    assert found.status == "PASS"
    assert ask(tmp_path, body, "inside", box=box, hidden="include").measured == approx(2)
    body = cube(translate=SLIDE, more=shown(on=[0, 4], off=[2]))
    assert ask(tmp_path, body, "inside", box=box).findings[0].time == 4


def test_motion_with_no_bound_can_fail_but_not_pass(tmp_path):
    body = skinned(170, "dualQuaternion")
    assert ask(tmp_path, body, "inside", box=ROOM).measured == approx(0.1, abs=1e-3)
    found = ask(tmp_path, body, "inside", box=[[-2] * 3, [2] * 3])
    assert found.status == "UNKNOWN"
    assert "bake it to points or transforms" in said(found)


def test_a_subject_that_cannot_be_followed_does_not_hide_one_that_fails(tmp_path):
    growing = shape("Capsule", "A1", attribute("double", "height", {0: 0.1, 4: 0.2}))
    found = ask(
        tmp_path, growing + cube("A2", translate=SLIDE), "inside", select="/World/A*", box=ROOM
    )
    assert (found.status, found.subjects.total, found.subjects.failed) == ("FAIL", 2, 1)


def test_a_wheel_of_500_turns_stays_in_place(tmp_path):
    body = mesh(tyre(120, 24), rotateZ={0: 0, 4: 180_000})
    found = ask(tmp_path, body, "position", center=ORIGIN, during=WHOLE)
    assert (found.status, found.measured) == ("PASS", approx(0, abs=1e-6))


def waypoints(*xs):
    return [{"at": time, "center": [x, 0, 0]} for time, x in enumerate(xs)]


def test_path_names_the_worst_point_and_counts_the_misses(tmp_path):
    body = cube(translate=SLIDE)
    assert ask(tmp_path, body, "path", points=waypoints(0, 1, 2, 3, 4)).status == "PASS"
    found = ask(tmp_path, body, "path", points=waypoints(0, 1.01, 2, 3.2))
    assert said(found) == (
        "is 200 mm from (3.2, 0, 0) m at 3 s: its centre is at (3, 0, 0) m; it misses 2 of 4 points"
    )
    assert found.findings[0].mend == approx((0.2, 0, 0))


def test_path_fails_where_the_subject_is_hidden_or_the_stage_has_ended(tmp_path):
    body = cube(translate=SLIDE, more=shown(on=[0, 3], off=[2]))
    found = ask(tmp_path, body, "path", points=waypoints(0, 1, 2, 3))
    assert said(found).startswith("is not shown at 2 s, when it should be at (2, 0, 0) m; ")
    found = ask(tmp_path, cube(), "path", points=waypoints(*[0] * 6))
    assert said(found) == "is asked about 0 s to 5 s, but the stage plays for 4 s"


@pytest.mark.parametrize(
    "text",
    [
        "at,x,y,z\n3,3,0,0\n0.5,0.5,0,0\n",
        "Route\n\nAt (ms);X (mm);Y;Z\n500;500,0;0;0\n3000;3000;0;0\n",
    ],
)
def test_path_reads_a_table_in_any_order_and_units(tmp_path, text):
    (tmp_path / "route.csv").write_text(text, encoding="utf-8")
    found = ask(tmp_path, cube(translate=SLIDE), "path", points="route.csv")
    assert (found.status, found.interval) == ("PASS", (0.5, 3))
