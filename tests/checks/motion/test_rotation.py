"""turns and hinge."""

import numpy as np
import pytest
from checks.motion.movies import (
    TRIANGLE,
    ask,
    baked,
    bar,
    cube,
    instance,
    instancer,
    jump,
    matrix,
    mesh,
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

SPIN = {0: 0, 4: 720}
OPEN = {0: 0, 2: 90, 4: 10}
LAMP = cube("Lamp", shown(off=[0, 3], on=[2]))
QUARTERS = attribute("quatf[]", "orientationsf", {t: [quaternion(90 * t)] for t in range(5)})

TURNS = {
    "euler": (bar(rotateZ=SPIN), 720),
    "quaternions": (bar(orient=baked(quaternion, -720)), -720),
    "matrices": (bar(transform={0: matrix(0), 2: matrix(170), 4: matrix(340)}), 340),
    "spline": (
        bar(more=spline("rotateZ", "0: 0; post curve (32, 0),\n96: 400; pre (32, 0),")),
        400,
    ),
    "held": (bar(rotateZ={**jump(1, 0, 120), **jump(2, 120, 240), **jump(4, 240, 360)}), 360),
    "points": (mesh(baked(lambda a: TRIANGLE @ np.array(matrix(a))[:3, :3] + 9, 400)), 400),
    "skinned": (skinned(170), 170),
    "instance": (instance(bar("Bar"), rotateZ=SPIN), 720),
    "instancer": (instancer({t: [(t, 0, 0)] for t in range(5)}, more=QUARTERS), 360),
    "mirrored": (bar(scale=(-1, 1, 1), rotateZ=SPIN), -720),
    "squashed": (bar(scale=(1, 3, 1), rotateZ=SPIN), 720),
    "flat": (bar(scale=(1, 1, 0), rotateZ=SPIN), 720),
    "pops in": (bar(rotateZ={0: 90, 4: 120}, scale={0: (0, 0, 0), 1: (1, 1, 1)}), 30),
    "pops out": (bar(rotateZ={0: 90, 4: 120}, scale={3: (1, 1, 1), 4: (0, 0, 0)}), 30),
    "as a lamp lights": (group("A", bar("Bar"), LAMP, more=ops(rotateZ=jump(2, 0, 90))), 90),
    "half hidden": (bar(rotateZ=SPIN, more=shown(on=[0, 3], off=[1])), 360),
    "500 turns": (mesh(tyre(12, 6), rotateZ={0: 0, 4: 180_000}), 180_000),
    "still": (bar(), 0),
}


@pytest.mark.parametrize(("body", "angle"), TURNS.values(), ids=TURNS)
def test_turns_counts_whole_turns(tmp_path, body, angle):
    found = ask(tmp_path, body, "turns", axis="z", angle=angle, tolerance=0.01, hidden="exclude")
    assert (found.status, found.measured) == ("PASS", approx(angle, abs=0.01))


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        (
            {"rotateZ": {0: 0, 4: -720}},
            "turns -720° about z; wanted: 720° ± 1°; it turns the other way",
        ),
        ({"rotateX": SPIN}, "turns 0° about z; wanted: 720° ± 1°; it turns 720° about x"),
        ({"rotateZ": {0: 0, 3.9: 350, 4: 0}}, "whole turns out, so do not wrap its angles"),
        ({"rotateZ": {0: 0, 4: 718.9}}, "turns 718.9° about z; wanted: 720° ± 1°"),
    ],
)
def test_turns_suggests_the_cause(tmp_path, moves, message):
    found = ask(tmp_path, bar(**moves), "turns", axis="z", angle="2 turns")
    assert found.status == "FAIL"
    assert message in said(found)


def test_turns_at_the_limit_and_during_an_interval(tmp_path):
    body = bar(rotateZ=SPIN)
    assert ask(tmp_path, body, "turns", axis="z", angle=721).status == "PASS"
    found = ask(tmp_path, body, "turns", axis="z", angle=180, tolerance=0, during=[1, 2])
    assert found.status == "PASS"


@pytest.mark.parametrize(
    ("moves", "code"),
    [
        ({"transform": {0: matrix(0), 4: matrix(180)}}, "flips"),
        ({"rotateZ": jump(2, 0, 180)}, "flips"),
        ({"scale": {0: (1, 1, 1), 4: (-2, 1, 1)}}, "flips"),
        ({"rotateZ": {0: 0, 4: 1e9}}, "too fast"),
    ],
)
def test_a_turn_that_has_no_direction_is_no_pass(tmp_path, moves, code):
    found = ask(tmp_path, bar(**moves), "turns", axis="z", angle=180)
    status = "FAIL" if code == "flips" else "UNKNOWN"
    assert (found.status, found.findings[0].code) == (status, code)


def test_a_frame_that_is_scaled_to_nothing_has_no_turn(tmp_path):
    body = shape("Camera", scale={0: (0, 0, 0), 1: (0, 0, 0), 2: (1, 1, 1)})
    found = ask(tmp_path, body, "turns", axis="z", angle=0)
    assert (found.status, found.findings[0].code) == ("UNKNOWN", "collapses")


def test_one_wheel_does_not_turn_for_both(tmp_path):
    turning = bar("Left", rotateZ=SPIN)
    found = ask(
        tmp_path,
        group("A", turning, cube("Right", rotateZ={0: 0, 4: 9})),
        "turns",
        axis="z",
        angle=720,
    )
    assert (found.status, said(found)) == (
        "UNKNOWN",
        "has parts that move differently: /World/A/Left would pass, but /World/A/Right turns 9° "
        "about z; wanted: 720° ± 1°; select the part that is meant, or each of them",
    )
    both = group("A", turning, cube("Right", rotateZ=SPIN))
    assert ask(tmp_path, both, "turns", axis="z", angle=720).status == "PASS"


def test_what_goes_with_the_subjects_own_prim_counts(tmp_path):
    parts = bar("Frame"), cube("Rotor", rotateZ=SPIN)
    turret = group("A", *parts, more=ops(rotateZ={0: 0, 4: 90}))
    assert ask(tmp_path, turret, "turns", axis="z", angle=90).status == "PASS"
    found = ask(tmp_path, group("A", *parts), "turns", axis="z", angle=720)
    assert said(found).endswith("; if /World/A/Rotor is meant, select that")


def hinge(tmp_path, body, **parameters):
    return ask(tmp_path, body, "hinge", **{"point": [0, 0, 0], "axis": "z", **parameters})


DOORS = {
    "euler": bar(rotateZ=OPEN),
    "quaternions": bar(orient={time: quaternion(angle) for time, angle in OPEN.items()}),
    "matrices": bar(transform=baked(matrix, 90)),
    "spline": bar(more=spline("rotateZ", "0: 0; post curve (32, 0),\n96: 90; pre (32, 0),")),
    "mirrored": bar(scale=(1, -1, 1), rotateZ={0: 0, 4: -90}),
    "last key": bar(rotateZ={0: 0, **jump(4, 0, 90)}),
    "skinned": skinned(90),
    "with a lamp": group("A", bar("Leaf"), LAMP, more=ops(rotateZ=OPEN)),
    "with a handle": group("A", bar("Leaf"), cube("Handle", rotateX=OPEN), more=ops(rotateZ=OPEN)),
}


@pytest.mark.parametrize("body", DOORS.values(), ids=DOORS)
def test_a_door_swings_on_its_hinge(tmp_path, body):
    found = hinge(tmp_path, body, range=[0, 90], tolerance=0, angle_tolerance=0)
    assert (found.status, found.measured) == ("PASS", approx([0, 90], abs=1e-4))


@pytest.mark.parametrize(
    ("asked", "message", "time"),
    [
        ({"range": [0, 110]}, "swings from 0° to 90°; wanted: from 0° to 110°", 2),
        ({"limits": [-5, 80]}, "swings from 0° to 90°; wanted: within -5° to 80°", 2),
        ({"range": [-30, 90]}, "swings from 0° to 90°; wanted: from -30° to 90°", 0),
        (
            {"range": [0, 90], "axis": "-z"},
            "swings from -90° to 0°; wanted: from 0° to 90°; it swings the other way",
            0,
        ),
    ],
)
def test_hinge_says_how_far_it_swings(tmp_path, asked, message, time):
    found = hinge(tmp_path, DOORS["euler"], **asked)
    assert (said(found), found.findings[0].time) == (message, time)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            bar(translate=(0.5, 0, 0), rotateZ=OPEN),
            "leaves its hinge line by 707.1 mm at 2 s: "
            "it turns about the line through (0.5, 0, 0) m along (0, 0, 1)",
        ),
        (bar(rotateY=OPEN), "it turns about the line through (0, 0, 0) m along (0, 1, 0)"),
        (bar(translateX={0: 0, 4: 1}), "by 1 m at 4 s: it slides without turning"),
        (bar(translateZ={0: 0, 2: 0.01}, rotateZ=OPEN), "(0, 0, 1), and slides 10 mm along it"),
        (bar(), "never turns, so it shows no hinge"),
    ],
)
def test_hinge_says_what_it_does_instead(tmp_path, body, message):
    found = hinge(tmp_path, body, limits=[0, 90])
    assert found.status == "FAIL"
    assert said(found).endswith(message)


def test_a_hinge_on_a_moving_frame_in_centimetres(tmp_path):
    door = bar("Door", translate=(100, 0, 0), rotateZ=OPEN)
    body = group("A", door, more=ops(translateY={0: 1e5, 4: 2e5}, rotateX={0: 90, 4: 9000}))
    asked = {"select": "/World/A/Door", "point": [1, 1000, 0], "axis": [0, -2, 0], "range": [0, 90]}
    asked["header"] = 'metersPerUnit = 0.01\nupAxis = "Y"'
    assert hinge(tmp_path, body, target="/World/A", **asked).status == "PASS"
    assert hinge(tmp_path, body, **asked).status == "FAIL"
    assert hinge(tmp_path, body, target="/World/A + /World/Gone", **asked).status == "FAIL"


def test_a_wheel_of_500_turns_keeps_its_axle(tmp_path):
    found = hinge(tmp_path, TURNS["500 turns"][0], range=[0, "500 turns"])
    assert (found.status, found.measured) == ("PASS", approx([0, 180_000]))


@pytest.mark.parametrize(
    ("body", "asked", "code"),
    [
        (TURNS["half hidden"][0], {}, "no-frame"),
        (DOORS["euler"], {"target": "/World/A"}, "no-pair"),
        (DOORS["euler"] + cube("B"), {"target": "/World/*"}, "many-targets"),
    ],
    ids=["hidden", "itself", "two targets"],
)
def test_a_hinge_that_cannot_be_read_is_unknown(tmp_path, body, asked, code):
    found = hinge(tmp_path, body, **asked)
    assert (found.status, found.findings[0].code) == ("UNKNOWN", code)
