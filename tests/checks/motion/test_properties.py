"""On random linkages, verdicts agree with dense samples of USD's own poses, however told."""

import os

import numpy as np
import pytest
from checks.motion.linkages import LINK, OTHER, SECONDS, TIP, Oracle, Telling, write_linkage
from checks.motion.movies import listed, mesh
from pytest import approx
from support import group, ops, run, write_contract

import sceneproof
from sceneproof.geometry.boxes import box_of, transform
from sceneproof.geometry.motion.track import boxes_around

SEEDS = range(int(os.environ.get("SCENEPROOF_SEEDS", "4")))
TIMES = np.linspace(0, SECONDS, 1001)
"""Every key is among them."""
STEP = TIMES[1]
BARE = "{isa:Xform}"


def norm(vectors):
    return np.linalg.norm(vectors, axis=-1)


def centres(places):
    return box_of(places).mean(axis=1)


def verdicts(tmp_path, seed, telling, requirements):
    scene = write_linkage(tmp_path / f"{telling.up}.usda", seed, telling)
    rules = dict.fromkeys(("suspect.stretch", "suspect.overlap", "suspect.floating"), "skip")
    # The linkages have keys outside the range too.
    timed = [
        each if each["check"] == "path" else {"during": [0, SECONDS], **each}
        for each in requirements
    ]
    contract = write_contract(tmp_path / "contract.json", *timed, rules=rules)
    result = sceneproof.check(scene, contract=contract)
    assert result.error is None, result.error
    return [result[f"r{index}"] for index in range(len(requirements))]


def both_tellings(tmp_path, seed, requirements):
    """The rows of the plain telling, once another has given the same."""
    telling = Telling.random(np.random.default_rng([seed, 1]))
    plain = verdicts(tmp_path, seed, Telling(), requirements(Telling()))
    retold = verdicts(tmp_path, seed, telling, requirements(telling))
    assert [row.status for row in retold] == [row.status for row in plain]
    return plain


def subject_and_oracle(tmp_path, seed):
    return (LINK, TIP)[seed % 2], Oracle(write_linkage(tmp_path / "oracle.usda", seed, Telling()))


def limited_quantities(oracle, subject):
    """For each check: its parameters in a telling, and what it measures at given times."""
    first = oracle.places(subject, [0])
    home, room = centres(first)[0], box_of(first[0])
    pin, socket = np.array([[0.1, 0.2, 0.0]]), np.array([[0.0, -0.3, 0.1]])
    riding = transform(first[0], np.linalg.inv(oracle.matrices(OTHER, [0])[0]))

    def at(times):
        return oracle.places(subject, times)

    def on(path, points, times):
        return transform(points, oracle.matrices(path, times))

    return {
        "position": (
            lambda told: {"center": told.place(home), "during": [0, SECONDS]},
            lambda times: norm(centres(at(times)) - home),
        ),
        "inside": (
            lambda told: {"box": told.box(room)},
            lambda times: ((box_of(at(times)) - room) * [[-1], [1]]).max(axis=(1, 2)),
        ),
        "still": (lambda told: {}, lambda times: norm(at(times) - first).max(axis=1)),
        "carried": (
            lambda told: {"target": OTHER + BARE},
            lambda times: norm(at(times) - on(OTHER, riding, times)).max(axis=1),
        ),
        "attached": (
            lambda told: {
                "select": f"{subject}/Frame{BARE}",
                "target": OTHER + BARE,
                "point": (pin[0] / told.unit).tolist(),
                "target_point": (socket[0] / told.unit).tolist(),
            },
            lambda times: norm(on(subject, pin, times) - on(OTHER, socket, times))[:, 0],
        ),
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_limits_on_places(tmp_path, seed):
    subject, oracle = subject_and_oracle(tmp_path, seed)
    quantities = limited_quantities(oracle, subject)
    if subject == LINK:  # Its tip may be adrift, which puts its centre in doubt.
        del quantities["position"]
    asked = []
    for check, (_, measure) in quantities.items():
        values = measure(TIMES)
        dense, peak = values.max(), values.argmax()
        # Between samples it can peak higher, by about as much as it changes from one to the next.
        doubt = np.abs(np.diff(values[max(peak - 1, 0) : peak + 2])).max() + 1e-3 * dense
        limits = dense + doubt + 1e-3, dense * 0.999 - 1e-4
        asked += [(check, dense, doubt, limit) for limit in limits if limit >= 0]

    rows = both_tellings(tmp_path, seed, lambda told: [
        {"check": check, "select": subject, "tolerance": limit, **quantities[check][0](told)}
        for check, _, _, limit in asked
    ])  # fmt: skip

    for row, (check, dense, doubt, limit) in zip(rows, asked, strict=True):
        assert row.status == ("PASS" if limit > dense else "FAIL"), check
        assert row.measured == approx(dense, abs=doubt + 2e-3 * dense + 1e-4), check
        if row.status == "FAIL":
            then = quantities[check][1]([row.findings[0].time])[0]
            assert then > limit, check
            assert then == approx(row.measured, abs=1e-4), check


@pytest.mark.parametrize("seed", SEEDS)
def test_rigid(tmp_path, seed):
    subject, oracle = subject_and_oracle(tmp_path, seed)
    places = oracle.places(subject, TIMES)
    change = max(
        np.ptp(norm(places - places[:, [i]]), axis=0).max() for i in range(places.shape[1])
    )
    limits = [change * 1.03 + 1e-4, *([change * 0.99] if change > 1e-3 else [])]
    asked = [{"check": "rigid", "select": subject, "tolerance": limit} for limit in limits]

    lenient, *strict = both_tellings(tmp_path, seed, lambda told: asked)

    assert (lenient.status, lenient.measured) == ("PASS", approx(change, rel=0.02, abs=1e-4))
    for row in strict:
        assert (row.status, row.measured) == ("FAIL", approx(change, rel=0.02))
        (finding,) = row.findings
        then = oracle.places(subject, [finding.time])[0]
        one, other = (norm(then - end).argmin() for end in finding.segment)
        distances = norm(places[:, one] - places[:, other])
        assert np.abs(distances - norm(then[one] - then[other])).max() > change * 0.98


@pytest.mark.parametrize("seed", SEEDS)
def test_speed(tmp_path, seed):
    subject, oracle = subject_and_oracle(tmp_path, seed)
    speed = norm(np.diff(oracle.places(subject, TIMES), axis=0)).max() / STEP
    limits = [speed * 1.05 + 1e-3, *([speed * 0.99] if speed > 1e-2 else [])]
    asked = [{"check": "speed", "select": subject, "max": limit} for limit in limits]

    lenient, *strict = both_tellings(tmp_path, seed, lambda told: asked)

    assert (lenient.status, lenient.measured) == ("PASS", approx(speed, rel=0.05, abs=1e-3))
    for row in strict:
        assert (row.status, row.measured) == ("FAIL", approx(speed, rel=0.05))
        around = oracle.places(subject, row.findings[0].time + np.array([-5e-4, 0, 5e-4]))
        assert norm(np.diff(around, axis=0)).max() / 5e-4 > speed * 0.985


@pytest.mark.parametrize("seed", SEEDS)
def test_totals_and_moments(tmp_path, seed):
    oracle = Oracle(write_linkage(tmp_path / "o.usda", seed, Telling()))
    body, axis = f"{LINK}/Body", seed % 3
    matrices, places = oracle.matrices(body, TIMES), oracle.places(body, TIMES)
    own = transform(places, np.linalg.inv(matrices))
    deforms = oracle.deforms(body)
    middles = places.mean(axis=1) if deforms else transform(centres(own)[:1], matrices)[:, 0]
    distance = norm(np.diff(middles, axis=0)).sum()
    along = centres(places)[:, axis]
    furthest = np.abs(along - along[0]).argmax()
    plane = along[0] + 0.7 * (along[furthest] - along[0])
    crossing = TIMES[((along - plane) * (plane - along[0]) >= 0).argmax()]
    left, _, right = np.linalg.svd(matrices[:, :3, :3])
    steps = (left @ right)[:-1].mT @ (left @ right)[1:]
    sines = (steps - steps.mT)[:, (1, 2, 0), (2, 0, 1)] / 2
    angle = np.degrees((sines / np.sinc(np.arcsin(norm(sines)) / np.pi)[:, None]).sum(axis=0))[axis]

    def requirements(told):
        name, sign = told.axis(axis)
        there = told.place(np.eye(3)[axis] * plane)["xyz".index(name)]
        points = [
            {"at": TIMES[i], "center": told.place(centres(places)[i])} for i in (0, 333, 1000)
        ]
        asked = [
            {"check": "travel", "distance": distance, "tolerance": 1e-3 * distance + 1e-4},
            {"check": "path", "points": points, "tolerance": 1e-5},
        ]
        if abs(plane - along[0]) > 1e-3:
            asked += [
                {"check": "event", "crosses": {name: there}, "time": crossing, "tolerance": STEP}
            ]
        if not deforms:
            asked += [{"check": "turns", "axis": name, "angle": angle * sign, "tolerance": 0.2}]
        return [{"select": body, **each} for each in asked]

    rows = both_tellings(tmp_path, seed, requirements)
    assert [row.findings for row in rows if row.status != "PASS"] == []


@pytest.mark.parametrize("seed", range(4))
def test_pruned_boxes_are_exact(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(500, 3))
    points = (points / norm(points)[:, None] * (1, 1, seed / 2)).round(2) + 10 * seed
    matrices = rng.normal(size=(4, 4)) + rng.normal(size=(400, 4, 4)) * rng.choice(
        (0, 0.05, 1), (400, 1, 1)
    )
    assert boxes_around(points, matrices) == approx(box_of(transform(points, matrices)), abs=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_hinge_on_any_line_of_a_moving_frame(tmp_path, seed):
    rng = np.random.default_rng(seed)
    pivot, axis, sign = rng.normal(size=3), rng.normal(size=3), rng.choice((-1, 1))
    axis, angles = axis / norm(axis), np.append(0, rng.uniform(-85, 85, 4))
    halves = np.radians(angles) / 2
    turns = {t: listed([[np.cos(h), *np.sin(h) * axis]])[0] for t, h in enumerate(halves)}
    door = mesh(rng.normal(size=(9, 3)), "Door", translate=listed([pivot])[0], orient=turns)
    tumble = {0: (0, 0, 0), 4: listed(rng.uniform(-400, 400, (1, 3)))[0]}
    body = group("A", door, more=ops(rotateXYZ=tumble))
    reached = sorted((sign * angles.min(), sign * angles.max()))
    aside = np.cross(axis, rng.normal(size=3))
    asked = {"check": "hinge", "select": "/World/A/Door", "target": "/World/A", "range": reached}
    asked |= {"axis": (sign * axis).tolist(), "angle_tolerance": 1e-3, "tolerance": 1e-5}
    points = pivot + 3 * axis, pivot + 0.01 * aside / norm(aside)

    result = run(tmp_path, body, *({**asked, "point": p.tolist()} for p in points), seconds=4)

    assert (result["r0"].status, result["r0"].measured) == ("PASS", approx(reached, abs=1e-3))
    assert (result["r1"].status, result["r1"].findings[0].code) == ("FAIL", "off-hinge")
