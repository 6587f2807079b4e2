"""speed and travel."""

import math

import pytest
from checks.motion.movies import (
    TRIANGLE,
    ask,
    baked,
    bar,
    clipped,
    cube,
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

SLIDE = {0: (0, 0, 0), 4: (4, 0, 0)}
LEAP = {0: (0, 0, 0), **jump(2, (0, 0, 0), (2, 0, 0))}
EASED = spline("translateX", "0: 0; post curve (32, 0),\n96: 4; pre (32, 0),")


def test_speed_gives_the_peak_its_moment_and_its_point(tmp_path):
    body = group("A", cube("Hub"), mesh(TRIANGLE, "Vane", rotateZ={0: 0, 1: 0, 2: 90, 4: 100}))
    found = ask(tmp_path, body, "speed", max="1500 mm/s")
    assert said(found) == "reaches 1.571 m/s at 1 s (in /World/A/Vane); wanted: at most 1.5 m/s"
    assert found.findings[0].place == (1, 0, 0)
    assert ask(tmp_path, body, "speed", max=0, during=[0, 1]).status == "PASS"
    assert ask(tmp_path, body, "speed", max=1, at=1.5).measured == approx(math.pi / 2)
    assert ask(tmp_path, body, "speed", max=1, at=4).measured == approx(math.radians(5))


PEAKS = {
    "slide": (cube(translate=SLIDE), 1),
    "quaternions": (mesh(TRIANGLE, orient=baked(quaternion, 720)), math.pi),
    "matrices": (mesh(TRIANGLE, transform={0: matrix(0), 4: matrix(90)}), math.sqrt(2) / 4),
    "spline": (cube(more=EASED), 1.5),
    "points": (mesh({0: TRIANGLE + 1000, 4: TRIANGLE * 3 + 1000}), 0.5),
    "skinned": (skinned(160), math.radians(40)),
    "blend shape": (morphing(), 0.2),
    "instancer": (instancer({0: [(0, 0, 0)] * 2, 4: [(1, 0, 0), (0, 8, 0)]}), 2),
    "scale through 0": (mesh(TRIANGLE, scale={0: (1, 1, 1), 4: (-3, 1, 1)}), 1),
    "bead": (
        shape("Sphere", more="double radius = 0.01", rotateZ={0: 0, 4: 3600}, rotateX=37),
        0.05 * math.pi,
    ),
    "screw": (
        mesh(TRIANGLE, translateZ={0: 0, 4: 4}, rotateZ={0: 0, 4: 720}),
        math.hypot(1, math.pi),
    ),
    "rolling": (
        mesh(tyre(60, 6), translateX={0: 0, 4: 1.2 * math.pi}, rotateZ={0: 0, 4: 720}),
        0.6 * math.pi,
    ),
    "500 turns": (mesh(tyre(120, 24), rotateZ={0: 0, 4: 180_000}), 75 * math.pi),
}


@pytest.mark.parametrize(("body", "peak"), PEAKS.values(), ids=PEAKS)
def test_speed_is_decided_on_either_side_of_the_peak(tmp_path, body, peak):
    for share, status in ((1.003, "PASS"), (0.997, "FAIL")):
        found = ask(tmp_path, body, "speed", max=peak * share)
        assert (found.status, found.measured) == (status, approx(peak, rel=2.5e-3))


@pytest.mark.parametrize("kind", ["slide", "quaternions", "points", "blend shape", "500 turns"])
def test_a_speed_exactly_at_the_limit_passes(tmp_path, kind):
    body, peak = PEAKS[kind]
    assert ask(tmp_path, body, "speed", max=peak).status == "PASS"


def test_speed_follows_clips_in_centimetres(tmp_path):
    body = clipped(tmp_path, {0: (0, 0, 0), 1: (150, 0, 0)})
    assert ask(tmp_path, body, "speed", header="metersPerUnit = 0.01", max=2).measured == approx(
        1.5
    )


@pytest.mark.parametrize("when", [{}, {"at": 2}, {"during": [1, 2]}])
def test_a_jump_breaks_any_limit(tmp_path, when):
    found = ask(tmp_path, cube(translate=LEAP), "speed", max=1000, **when)
    assert said(found) == ("jumps 2 m in no time at 2 s; blend between its keys")


def test_a_jump_that_is_not_seen_is_no_speed(tmp_path):
    body = cube(translate=LEAP, more=shown(on=[0, 2], off=[1.9]))
    assert ask(tmp_path, body, "speed", max=0, hidden="exclude").status == "PASS"
    assert ask(tmp_path, body, "speed", max=0).status == "UNKNOWN"
    assert ask(tmp_path, cube(translate=LEAP), "speed", max=0, during=[2, 4]).status == "PASS"


def test_speed_without_a_bound_can_fail_but_not_pass(tmp_path):
    body = skinned(160, "dualQuaternion")
    assert ask(tmp_path, body, "speed", max=0.5).status == "FAIL"
    assert ask(tmp_path, body, "speed", max=5).status == "UNKNOWN"


PATHS = {
    "there and back": (cube(translate={0: (0, 0, 0), 1: (3, 4, 0), 4: (0, 0, 0)}), 10),
    "circle": (bar(rotateZ={0: 0, 4: 720}), 2 * math.pi),
    "500 circles": (bar(rotateZ={0: 0, 4: 180_000}, scale=(0.1, 1, 1)), 50 * math.pi),
    "on the spot": (cube(rotateZ={0: 0, 4: 720}), 0),
    "spline": (cube(more=EASED), 4),
    "skinned": (skinned(90), math.hypot(1 / 3, 1 / 6) * math.pi / 2),
    "half hidden": (cube(translate=SLIDE, more=shown(on=[0, 3], off=[1])), 2),
    "still": (cube(), 0),
}


@pytest.mark.parametrize(("body", "distance"), PATHS.values(), ids=PATHS)
def test_travel_is_the_length_of_the_path(tmp_path, body, distance):
    found = ask(tmp_path, body, "travel", distance=distance, hidden="exclude")
    assert (found.status, found.measured) == ("PASS", approx(distance, abs=1e-3))
    assert ask(tmp_path, body, "travel", min=distance + 0.002, hidden="exclude").status == "FAIL"


def test_travel_says_how_far_it_went(tmp_path):
    body = cube(translate=SLIDE)
    assert said(ask(tmp_path, body, "travel", min=1, max=3)) == "travels 4 m; wanted: 1 m to 3 m"
    assert ask(tmp_path, body, "travel", distance=1, tolerance=0, during=[1, 2]).status == "PASS"


def test_a_jump_helps_no_travel_to_pass_even_as_a_lamp_lights(tmp_path):
    body = group("A", bar("Cart"), cube("Lamp", shown(off=[0], on=[2])), more=ops(translate=LEAP))
    found = ask(tmp_path, body, "travel", max=1)
    assert said(found) == "travels 0 mm and jumps 2 m; wanted: at most 1 m"
    assert ask(tmp_path, body, "travel", min=1).status == "FAIL"


def test_travel_without_a_bound_has_a_least_but_no_most(tmp_path):
    body = skinned(90, "dualQuaternion")
    assert ask(tmp_path, body, "travel", min=0.5).status == "PASS"
    assert ask(tmp_path, body, "travel", max=5).status == "UNKNOWN"


def test_a_jump_is_blamed_on_velocities_that_miss(tmp_path):
    velocities = attribute("vector3f[]", "velocities", {0: [(0.1, 0, 0)], 2: [(0, 0, 0)]})
    body = instancer({0: [(0, 0, 0)], 2: [(2, 0, 0)]}, more=velocities)
    assert said(ask(tmp_path, body, "speed", max=5)).startswith(
        "jumps 1.8 m in no time at 2 s; its authored velocities do not lead to its next sample"
    )


def test_the_middle_does_not_depend_on_which_ops_are_keyed(tmp_path):
    """The centre of the triangle's own box is (0.5, 0.25)."""
    body = mesh(TRIANGLE, rotateZ={0: 0, 4: 360}, orient=quaternion(40))
    found = ask(tmp_path, body, "travel", distance=math.tau * math.hypot(0.5, 0.25))
    assert found.status == "PASS"
