"""A random scene gives the same verdicts and figures however and wherever it is written."""

import os
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
from pxr import Sdf, Usd
from support import group, ops
from writings import WRITINGS, box_faces, prism_faces, solid

import sceneproof

SEEDS = range(int(os.environ.get("SCENEPROOF_SEEDS", "1")))
SECONDS = 2
UTM = (412_345.678, 4_987_654.321, 812.5)


@dataclass(frozen=True)
class Version:
    writings: tuple[str, ...] = ("whole",)
    origin: tuple[float, float, float] = (0, 0, 0)
    retimed: bool = False
    """The motion is in a layer at 60 codes a second, which is offset and stretched."""


VERSIONS = {
    "split": Version(("by face", "by material", "placed faces")),
    "unwelded and far": Version(("soup", "junctions"), UTM),
    "all at once": Version(tuple(WRITINGS), UTM, retimed=True),
}


def scene_of(seed, version):
    """A hall with a buried pump, a sunk crate, pipes, a cart with a load, and a door."""
    random, ways = np.random.default_rng(seed), np.random.default_rng(seed)

    def between(low, high):
        return round(float(random.uniform(low, high)), 3)

    def keys(*values):
        times = np.linspace(0, SECONDS, len(values))
        # `ops` counts 24 codes to one of its seconds.
        times = (times * 60 / 1.25 + 7) / 24 if version.retimed else times
        return dict(zip(times.tolist(), values, strict=True))

    def thing(name, faces, at=(0, 0, 0), turn=0):
        writing = ways.choice(version.writings)
        return solid(name, faces, writing, ops(translate=at, rotateZ=turn))

    def block(name, size, at, turn=0, **options):
        low, high = (-size[0] / 2, -size[1] / 2, 0), (size[0] / 2, size[1] / 2, size[2])
        return thing(name, box_faces(low, high, **options), at, turn)

    ell = [(0, 0), (1.5, 0), (1.5, 0.5), (0.5, 0.5), (0.5, 1.5), (0, 1.5)]
    ride = keys((-3, -4, 0), (between(-1, 1), -4, 0), (3, between(-4, -3.5), 0))
    things = [
        block("Hall", (16, 12, 4), (0, 0, 0), inwards=True),
        block("Cabinet", (1, 1.25, 2), (-5, 3, 0), between(0, 90)),
        block("Pump", (0.25, 0.25, 0.5), (-5, between(2.9, 3.1), between(0.1, 0.4))),
        block("Column", (1, 1, 3), (5, 3, 0), between(0, 90), without=("bottom",)),
        block("Valve", (0.25, 0.25, 0.25), (5, 3, between(0.2, 0.4))),
        block("Bin", (1, 1, 1), (-2, 3, 0), between(0, 90), without=("top",)),
        block("Can", (0.25, 0.25, 0.5), (between(-2.1, -1.9), 3, 0), between(0, 90)),
        thing("Bench", prism_faces(ell, 0, 0.75), (1, 2, 0)),
        block("Crate_A", (0.25, 0.25, 0.25), (1.25, 2.25, 0.75), between(0, 90)),
        block("Crate_B", (0.25, 0.25, 0.25), (2, 2.25, between(0.68, 0.72)), between(0, 90)),
        block("Pipe_A", (2, 0.25, 0.25), (-3.75, 3, 1.5)),
        block("Pipe_B", (2, 0.25, 0.25), (between(-1.73, -1.7), 3, 1.5)),
        block("Post", (0.25, 0.25, 2), (0, between(-3.2, -3), 0), between(0, 90)),
        block("Cart", (1, 0.5, 0.5), ride),
        block("Load", (0.25, 0.25, 0.25), {t: (x, y, 0.5) for t, (x, y, _) in ride.items()}),
        thing("Door", box_faces((0, 0, 0), (1, 0.125, 2)), (6, -2, 0), keys(0, between(60, 80))),
    ]
    layer = Sdf.Layer.CreateAnonymous(".usda")
    rate = 60 if version.retimed else 24
    world = group("World", *things, more=ops(translate=version.origin))
    layer.ImportFromString(f"#usda 1.0\n(\ntimeCodesPerSecond = {rate}\n)\n{world}")
    root = Sdf.Layer.CreateAnonymous(".usda")
    root.ImportFromString(
        '#usda 1.0\n(\ndefaultPrim = "World"\nmetersPerUnit = 1\nupAxis = "Z"\n'
        f"timeCodesPerSecond = 24\nstartTimeCode = 0\nendTimeCode = {24 * SECONDS}\n)\n"
    )
    root.subLayerPaths.append(layer.identifier)
    if version.retimed:
        root.subLayerOffsets[0] = Sdf.LayerOffset(-7 * 1.25 * 24 / 60, 1.25)
    return Usd.Stage.Open(root)


def requirements(origin):
    def at(*point):
        return np.add(origin, point).tolist()

    def of(check, select, target=None, **keys):
        pair = {"select": select} | ({"target": target} if target else {})
        return {"check": check, **{key: f"/World/{name}" for key, name in pair.items()}, **keys}

    way = {"from": at(-7, -1, 0), "to": at(3.5, 5, 0), "width": 1, "height": 2, "at": 0}
    return [
        of("size", "Bench", size=[1.5, 1.5, 0.75]),
        of("size", "Cabinet", size=[1, 1, 2]),
        of("count", "Crate_*", equals=2),
        of("closed", "Bench"),
        of("closed", "Hall"),
        of("no_overlap", "*"),
        of("no_overlap", "Crate_*", "Bench"),
        of("no_overlap", "Valve", "Column"),
        of("clearance", "Pump", "Cabinet", min=0.01),
        of("clearance", "Can", "Cabinet", min=0.5),
        of("clearance", "Cart", "Post", min=1),
        of("touches", "Pipe_A", "Pipe_B"),
        of("touches", "Load", "Cart"),
        of("rests_on", "Crate_A", "Bench"),
        of("rests_on", "Crate_B", "Bench"),
        of("rests_on", "Cart", "Hall"),
        of("rests_on", "Can", "Bin"),
        of("connected", "Pipe_B", "Cabinet", via="/World/Pipe_A"),
        of("level", "Crate_A", "Crate_B"),
        of("faces", "Cabinet", "Bin", front="+x"),
        of("keep_clear", "*", box=[at(4.9, 2.9, 1), at(5.1, 3.1, 2)]),
        of("service_space", "Bench", "*", face="-y", depth=6, at=0),
        of("passage", "*", "Hall", **way),
        of("position", "Post", center=at(0, -3, 1)),
        of("inside", "Cart", box=[at(-3, -5, 0), at(3, -3, 1)]),
        of("still", "Door"),
        of("rigid", "Door"),
        of("carried", "Load", "Cart"),
        of("speed", "Cart", max=2),
        of("travel", "Cart", distance=6),
        of("turns", "Door", axis="z", angle=90),
        of("hinge", "Door", point=at(6, -2, 0), axis="z"),
        of("event", "Cart", crosses={"x": at(2, 0, 0)[0]}, time=1),
        of("visible", "Pump", view={"from": "front"}, at=0),
    ]


@cache
def rows_of(seed, version):
    asked = [{"id": f"r{n}", **each} for n, each in enumerate(requirements(version.origin))]
    contract = {"sceneproof": 1, "requirements": asked}
    result = sceneproof.check(scene_of(seed, version), contract=contract)
    assert result.error is None, result.error
    names = [each["id"] for each in asked] + ["suspect.overlap", "suspect.floating"]
    return [result[name] for name in names]


def verdict(row):
    findings = sorted((each.subject, each.other or "", each.code) for each in row.findings)
    return row.id, row.status, findings


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", VERSIONS)
def test_another_version_of_a_scene_measures_the_same(seed, name):
    version = VERSIONS[name]
    plain, other = rows_of(seed, Version()), rows_of(seed, version)
    assert {row.status for row in plain} == {"PASS", "FAIL"}
    assert list(map(verdict, other)) == list(map(verdict, plain))
    for first, second, asked in zip(plain, other, requirements(version.origin), strict=False):
        shift = version.origin if asked["check"] == "position" and np.ndim(first.measured) else 0
        if first.measured is None:
            assert second.measured is None
        else:
            assert np.subtract(second.measured, shift) == pytest.approx(first.measured, abs=2e-4), (
                asked
            )
