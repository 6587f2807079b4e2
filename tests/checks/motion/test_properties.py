"""On random linkages, verdicts agree with dense samples of USD's own poses, however told."""

import os

import numpy as np
import pytest
from checks.motion.linkages import LINK, OTHER, SECONDS, TIP, Oracle, Telling, write_linkage
from pytest import approx
from support import write_contract

import sceneproof
from sceneproof.geometry.boxes import box_of, transform
from sceneproof.geometry.search.cloud import boxes_around

SEEDS = range(int(os.environ.get("SCENEPROOF_SEEDS", "8")))
TIMES = np.linspace(0, SECONDS, 1001)
"""Every key is among them."""
STEP = TIMES[1]


def norm(vectors):
    return np.linalg.norm(vectors, axis=-1)


def centres(places):
    return box_of(places).mean(axis=1)


def verdicts(tmp_path, seed, telling, requirements):
    scene = write_linkage(tmp_path / f"{telling.up}.usda", seed, telling)
    rules = dict.fromkeys(("suspect.stretch", "suspect.overlap", "suspect.floating"), "skip")
    contract = write_contract(tmp_path / "contract.json", *requirements, rules=rules)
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
            lambda told: {"target": OTHER},
            lambda times: norm(at(times) - on(OTHER, riding, times)).max(axis=1),
        ),
        "attached": (
            lambda told: {
                "target": OTHER,
                "point": (pin[0] / told.unit).tolist(),
                "target_point": (socket[0] / told.unit).tolist(),
            },
            lambda times: norm(on(subject, pin, times) - on(OTHER, socket, times))[:, 0],
        ),
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_limits_on_places(tmp_path, seed):
    subject, oracle = (
        (LINK, TIP)[seed % 2],
        Oracle(write_linkage(tmp_path / "o.usda", seed, Telling())),
    )
    quantities = limited_quantities(oracle, subject)
    asked = []
    for check, (_, measure) in quantities.items():
        values = measure(TIMES)
        # Between samples it can peak higher, by about as much as it bends among them.
        peak = values.argmax()
        doubt = np.abs(np.diff(values[max(peak - 1, 0) : peak + 2])).max() + 1e-3 * values[peak]
        asked += [
            (check, values[peak], doubt, limit)
            for limit in (values[peak] + doubt + 1e-3, values[peak] * 0.999 - 1e-4)
            if limit >= 0
        ]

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
def test_rigid_and_speed(tmp_path, seed):
    subject, oracle = (
        (LINK, TIP)[seed % 2],
        Oracle(write_linkage(tmp_path / "o.usda", seed, Telling())),
    )
    places = oracle.places(subject, TIMES)
    change = max(
        np.ptp(norm(places - places[:, [i]]), axis=0).max() for i in range(places.shape[1])
    )
    speed = norm(np.diff(places, axis=0)).max() / STEP

    rows = both_tellings(tmp_path, seed, lambda told: [
        {"check": "rigid", "select": subject, "tolerance": change * 1.03 + 1e-4},
        {"check": "rigid", "select": subject, "tolerance": change * 0.99},
        {"check": "speed", "select": subject, "max": speed * 1.1 + 1e-3},
        {"check": "speed", "select": subject, "max": speed * 0.99},
    ][: 4 if speed > 1e-2 else 3][:: 1 if change > 1e-3 else 2])  # fmt: skip

    for row in rows:
        is_rigid, is_lenient = (
            row.check == "rigid",
            row is rows[0] or rows[rows.index(row) - 1].check != row.check,
        )
        assert row.status == ("PASS" if is_lenient else "FAIL"), row.check
        assert row.measured == approx(
            change if is_rigid else speed, rel=0.03 if is_rigid else 0.1, abs=1e-3
        )
        if not is_lenient and is_rigid:
            then = oracle.places(subject, [row.findings[0].time])[0]
            changes = (
                np.abs(norm(places - places[:, [i]]) - norm(then - then[i])).max()
                for i in range(len(then))
            )
            assert max(changes) > change * 0.98
        elif not is_lenient:
            around = oracle.places(subject, row.findings[0].time + np.array([-2e-4, 0, 2e-4]))
            assert norm(np.diff(around, axis=0)).max() / 2e-4 > speed * 0.985


@pytest.mark.parametrize("seed", SEEDS)
def test_totals_and_moments(tmp_path, seed):
    oracle = Oracle(write_linkage(tmp_path / "o.usda", seed, Telling()))
    body, axis = f"{LINK}/Body", seed % 3
    matrices, places = oracle.matrices(body, TIMES), oracle.places(body, TIMES)
    own = transform(places, np.linalg.inv(matrices))
    deforms = np.ptp(own, axis=0).max() > 1e-5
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
