"""Checks that measure moments can PASS an interval, and never one in which a moment fails."""

import math
import os

import numpy as np
import pytest
from support import attribute, box, group, ops, row, run

SEEDS = range(int(os.environ.get("SCENEPROOF_SEEDS", "1")))
SLIDES = ops(translate={0: (0, 0, 0), 1: (5, 1, 0)})
TURNS = ops(translate={0: (0, 0, 0), 1: (5, 1, 2)}, rotateZ={0: 0, 1: 720})
TUMBLES = ops(translate={0: (0, 0, 0), 1: (5, 1, 2)}, rotateXYZ={0: (0, 0, 0), 1: (360, 720, 0)})
BLINKS = attribute("token", "visibility", {0: "inherited", 0.31: "invisible", 0.312: "inherited"})
FLASHES = attribute("token", "visibility", {0: "invisible", 0.31: "inherited", 0.312: "invisible"})


def matrix(degrees):
    c, s = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return ((c, s, 0, 0), (-s, c, 0, 0), (0, 0, 1, 0), (degrees / 30, 0, 0, 1))


BAKED = ops(transform={frame / 24: matrix(frame) for frame in range(25)})


def passes(first, last):
    return ops(translate={0: first, 1: last})


def carried(body, motion):
    return group("Carrier", body, more=motion)


SIZE = {"check": "size", "select": "//A", "size": [1, 1, 1]}
OWN = {**SIZE, "axes": "own"}
BALL = f'def Sphere "A"\n{{\ndouble radius = 0.5\n{TUMBLES}\n}}\n'

FACES = {"check": "faces", "select": "//A", "target": "//T*", "front": "+x"}
DESK = box("T", (3, 0, 0), (4, 1, 1))
LEVEL = {"check": "level", "select": "//A", "target": "//T*"}
RAM = box("Ram", (0.2, 0.2, 0), (0.4, 0.4, 0.5), ops(translate={0: (0, 0, 0), 1: (0, 0, 0.4)}))

JOINED = {"check": "connected", "select": "//A", "target": "//T", "via": "//P*"}
APART = {**JOINED, "check": "no_route"}
PIPE = box("Pipe", (1, 0.4, 0.4), (3, 0.6, 0.6))
ENDS = box("A") + DESK
WHEEL = box(
    "Wheel", (-0.1, -0.1, 0), (0.1, 0.1, 0.1), ops(translate=(2, 0.5, 0.6), rotateZ={0: 0, 1: 999})
)
HALVES = box("Body", (1, 0.4, 0.4), (2, 0.6, 0.6)), box("Neck", (2, 0.4, 0.4), (3, 0.6, 0.6))


def shuttle(name, low, high, more):
    return box(name, (low, 0.4, 0.4), (high, 0.6, 0.6), more)


WAY = {"check": "passage", "select": "/World/*", "target": "/World/Floor", "width": 1, "height": 2}
WAY |= {"from": [1, 1.5, 0], "to": [9, 1.5, 0]}
HALL = box("Floor", (0, 0, -1), (10, 3, 0)) + box("Bin", (0, 0, 0), (0.1, 0.1, 1))
PLANK = box("Cart", (4, -0.7, 0), (5, 0.7, 1), passes((0, -31, 0), (0, 70, 0)))

SEEN = {"check": "visible", "select": "//A", "view": {"from": "/World/Carrier/Eye"}}
FRONT = {**SEEN, "view": {"from": "front"}}
EYE = f'def Camera "Eye"\n{{\n{ops(translate=(0.5, -12, 2), rotateX=83)}\n}}\n'
GROUND = box("Ground", (-20, -20, -1), (20, 20, 0))
ORBIT = carried(EYE, ops(rotateZ={0: 0, 1: 40}))
LAMP = attribute("color3f[]", "primvars:displayColor", {0: [(1, 0, 0)], 1: [(0, 1, 0)]})
FADES = attribute("float[]", "primvars:displayOpacity", {0: [0], 0.3: [0], 0.31: [1], 0.32: [0]})


def screen(more, y=-2):
    return box("Screen", (0, y, 0), (1, y + 0.1, 2), more)


SCENES = {
    "size: slides": (box("A", more=SLIDES), SIZE, "PASS"),
    "size: turns": (box("A", more=TURNS), SIZE, "FAIL"),
    "size: tumbles, own axes": (box("A", more=TUMBLES), OWN, "PASS"),
    "size: baked matrices": (box("A", more=BAKED), OWN, "PASS"),
    "size: a ball": (BALL, SIZE, "PASS"),
    "size: a part moves within": (group("A", box("Body"), RAM), SIZE, "PASS"),
    "size: half as thick": (box("A", high=(1, 1, 0.0005)), {**SIZE, "size": [1, 1, 0.001]}, "FAIL"),
    "faces: carried": (carried(box("A") + DESK, TURNS), FACES, "PASS"),
    "faces: tumbled": (carried(box("A") + DESK, TUMBLES), FACES, "FAIL"),
    "faces: another comes nearer": (
        box("A") + DESK + box("T2", (-2, 0, 0), (-1, 1, 1), passes((0, -300, 0), (0, 700, 0))),
        FACES,
        "FAIL",
    ),
    "faces: another stays away": (
        box("A") + DESK + box("T2", (-6, 0, 0), (-5, 1, 1), passes((0, -30, 0), (0, 70, 0))),
        FACES,
        "PASS",
    ),
    "level: carried": (carried(box("A") + DESK, TURNS), LEVEL, "PASS"),
    "level: baked matrices": (carried(box("A") + DESK, BAKED), LEVEL, "PASS"),
    "level: a shuttle": (box("A", more=SLIDES) + DESK, LEVEL, "PASS"),
    "level: a ram beneath the top": (group("A", box("Body"), RAM) + DESK, LEVEL, "PASS"),
    "level: a low dock on the way": (
        box("A", more=passes((0, -300, 0), (0, 700, 0)))
        + box("T", (3, -400, 0), (4, 800, 1))
        + box("T2", (1.1, 0, 0), (2, 1, 0.5)),
        LEVEL,
        "FAIL",
    ),
    "connected: tumbled": (carried(ENDS + PIPE, TUMBLES), JOINED, "PASS"),
    "connected: baked matrices": (carried(ENDS + PIPE, BAKED), JOINED, "PASS"),
    "connected: a valve's wheel": (ENDS + group("Pipe", *HALVES, WHEEL), JOINED, "PASS"),
    "connected: a sliding link": (
        ENDS + shuttle("Pipe", 1, 3, passes((0, -0.3, 0), (0, 0.3, 0))),
        JOINED,
        "PASS",
    ),
    "connected: a link blinks": (ENDS + shuttle("Pipe", 1, 3, BLINKS), JOINED, "FAIL"),
    "no_route: never both ends": (
        ENDS + shuttle("Pipe", 1, 2, passes((0, 0, 0), (1, 0, 0))),
        APART,
        "PASS",
    ),
    "no_route: a link flies by": (
        ENDS + shuttle("Pipe", 1, 3, passes((0, -310, 0), (0, 700, 0))),
        APART,
        "FAIL",
    ),
    "no_route: a link flashes": (ENDS + shuttle("Pipe", 1, 3, FLASHES), APART, "FAIL"),
    "no_route: tumbled": (carried(ENDS + shuttle("Pipe", 1, 2.9, ""), TUMBLES), APART, "PASS"),
    "passage: a cart keeps aside": (
        HALL + box("Cart", more=passes((2, 0, 0), (7, 0, 0))),
        WAY,
        "PASS",
    ),
    "passage: a cart changes sides": (
        HALL + box("Cart", (4, 0, 0), (5, 0.5, 1), passes((0, 0, 0), (0, 2.5, 0))),
        WAY,
        "PASS",
    ),
    "passage: a cart crosses": (HALL + PLANK, WAY, "FAIL"),
    "passage: a wall flashes": (HALL + box("Wall", (4, 0, 0), (5, 3, 1), FLASHES), WAY, "FAIL"),
    "passage: no floor": (HALL, {**WAY, "target": "/World/Deck*", "optional": True}, "FAIL"),
    "visible: all carried": (GROUND + carried(box("A") + EYE, SLIDES), SEEN, "PASS"),
    "visible: slides, from the front": (GROUND + box("A", more=SLIDES), FRONT, "PASS"),
    "visible: slides in frame": (
        GROUND + box("A", more=passes((-1, 0, 0), (1, 0, 0))) + carried(EYE, ""),
        SEEN,
        "PASS",
    ),
    "visible: slides behind a screen": (
        box("A", more=passes((-31, 0, 0), (70, 0, 0))) + screen(""),
        FRONT,
        "FAIL",
    ),
    "visible: the camera orbits": (GROUND + box("A") + ORBIT, SEEN, "PASS"),
    "visible: and a post passes": (
        box("A") + ORBIT + box("Post", (2, -6, 0), (2.1, -5.9, 3)),
        SEEN,
        "FAIL",
    ),
    "visible: a screen flashes": (box("A") + screen(FLASHES), FRONT, "FAIL"),
    "visible: a screen flashes behind": (box("A") + screen(FLASHES, 3), FRONT, "PASS"),
    "visible: a screen fades in": (box("A") + screen(FADES), FRONT, "FAIL"),
    "faces: a camera pans": (
        box("T") + carried(EYE, ops(rotateZ={0: 0, 1: 90})),
        {**FACES, "select": "//Eye", "front": "-z"},
        "PASS",
    ),
    "visible: its colour changes": (box("A", more=LAMP), FRONT, "PASS"),
    "visible: it shrinks": (
        box("A", more=ops(scale={0: (1, 1, 1), 0.3: (1e-3,) * 3, 1: (1, 1, 1)})) + carried(EYE, ""),
        SEEN,
        "FAIL",
    ),
    "visible: a speck, from the front": (GROUND + box("A", high=(1e-4,) * 3), FRONT, "FAIL"),
    "visible: a screw, from the front": (GROUND + box("A", high=(4e-3,) * 3), FRONT, "PASS"),
}


@pytest.mark.parametrize(("body", "requirement", "status"), SCENES.values(), ids=SCENES)
def test_the_whole_range(tmp_path, body, requirement, status):
    found = row(tmp_path, body, requirement, seconds=1)
    assert found.status == status, [each.message for each in found.findings]


@pytest.mark.parametrize("way", [*np.eye(3), *-np.eye(3)], ids=str)
def test_a_fly_that_stays_within_the_sight_lines_is_not_proved_away(tmp_path, way):
    turns = {(0, 1): (0, 90, 0), (0, -1): (0, -90, 0), (1, 1): (-90, 0, 0), (1, -1): (90, 0, 0)}
    turn = turns.get((np.abs(way).argmax(), way.sum()), (90 - 90 * way.sum(), 0, 0))
    eye = f'def Camera "Eye"\n{{\n{ops(translate=(0, 0, 12))}\n}}\n'
    fly = box("Fly", (-0.05, -0.05, 3), (0.05, 0.05, 3.1), FLASHES)
    body = carried(eye + fly, ops(rotateXYZ=tuple(map(float, turn)))) + box(
        "A", (-1,) * 3, (1,) * 3
    )
    assert row(tmp_path, body, SEEN, seconds=1).status == "FAIL"


def wander(rng, reach, turn, height=0.0):
    """A motion that begins at rest, with keys of its own."""
    times = [0, *np.sort(rng.uniform(0.1, 0.9, 2)).round(3).tolist(), 1]
    moves = rng.normal(size=(4, 3)) * [reach, reach, height] * [[0], [1], [1], [1]]
    turns = rng.normal(size=4) * turn * [0, 1, 1, 1]
    places = dict(zip(times, map(tuple, moves.tolist()), strict=True))
    return ops(translate=places, rotateZ=dict(zip(times[::3], turns.tolist(), strict=False)))


@pytest.mark.parametrize("seed", SEEDS)
def test_properties_no_moment_contradicts_a_proof(tmp_path, seed):
    rng = np.random.default_rng(seed)
    body = box("A", more=wander(rng, 0.2, 15, 0.002)) + box("Table", (-0.2, 0.2, -1), (1, 2, 0))
    body += box("T1", (3, 0, 0), (4, 1, 1), wander(rng, 0.5, 10, 0.002))
    body += box("T2", (0, 4, 0), (1, 5, 1.1), wander(rng, 0.6, 10))
    body += box("Pipe", (0.8, 0.4, 0.4), (3.4, 0.6, 0.6), wander(rng, 0.1, 5))
    body += box("Hose", (0.4, 0.8, 0.4), (0.6, 3.2, 0.6), wander(rng, 0.3, 5))
    body = carried(body, wander(rng, 3, 200, 1)) + box("Floor", (-30, -30, -9), (30, 30, -8))
    asked = [
        {**OWN, "select": "//Pipe", "size": [2.6, 0.2, 0.2]},
        {**SIZE, "size": [None, None, 1]},
        {**FACES, "target": "//T1 //T2"},
        {**LEVEL, "target": "//T1 //T2", "tolerance": "4 mm"},
        {**JOINED, "target": "//T1"},
        {**APART, "target": "//T2", "via": "//Hose"},
        {"check": "rests_on", "select": "//A", "target": "//Table"},
    ]
    whole = run(tmp_path, body, *asked, seconds=1)
    statuses = [whole[f"r{number}"].status for number in range(len(asked))]
    assert statuses.count("PASS") > 1 and statuses.count("UNKNOWN") < 2
    passed = [each for each, status in zip(asked, statuses, strict=True) if status == "PASS"]
    moments = [{**each, "at": time} for each in passed for time in rng.random(8).tolist()]
    result = run(tmp_path, body, *moments, seconds=1)
    assert not [each for n, each in enumerate(moments) if result[f"r{n}"].status != "PASS"]
