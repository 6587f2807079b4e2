"""Whatever is sent, the answer is sound meshes or an `InputError`."""

import copy
import json
import os
import random
from pathlib import Path

import numpy as np
import pytest
from pxr import UsdGeom

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.flaws import flaws_of
from sceneproof.builder.assets.parts.building import SHAPES, build_parts
from sceneproof.builder.assets.parts.fields import KEY_SYNONYMS, MOST_TRIANGLES
from sceneproof.geometry.topology import area_vectors, edges_of

SEEDS = range(int(os.environ.get("SCENEPROOF_SEEDS", 4)))
FOLDER = Path(__file__).parents[3] / "examples/parts"
OTHER_KEYS = """axis scale offset on snap embed anchor bend taper arc open smooth closed flat ends
plane mirror paint blend material count step around along range twist thickness"""
KEYS = sorted({*KEY_SYNONYMS.values(), *OTHER_KEYS.split()})
ODD = [
    *(None, True, 0, -1, 1, 3, 1e-4, 0.02, 1e4, 1e300, 10**400, float("nan"), float("inf")),
    *("", "x", "top", "round", "base", "base.to", "wood", "\0\ud800", "é" * 999, *SHAPES),
    *([], {}, [[]], [0, 0], [0, 0, 0], [1, 0.5, 0], [[0, 0]] * 3, [[0, 0, 0]] * 3, [{}], {1: 2}),
    [[0, 0, 0], [1, 0, 0], [0, 0, 0]],
    [[0, 0], [1, 1], [1, 0], [0, 1]],
    {"count": 3, "around": "x"},
    {"count": 3, "along": [[0, 0, 0], [0, 0, 1], [0, 0, 0.5]]},
    {"shape": "sphere", "radius": 0.3},
]


def slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def specimens():
    whole = [json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))]
    parts = [holder[key] for holder, key in slots(whole) if isinstance(holder[key], dict)]
    return [part for part in parts if "shape" in part and len(json.dumps(part)) < 500]


def spoil(part, chance):
    holder, key = chance.choice(list(slots(part)))
    odd, way = copy.deepcopy(chance.choice(ODD)), chance.random()
    if way < 0.35:
        holder[key] = odd
    elif way < 0.7:
        part[chance.choice(KEYS)] = odd
    elif type(holder[key]) is float:
        holder[key] *= chance.choice([0, -1, 1e-3, 0.3, 3, 1e3])
    elif len(holder) > 1:
        del holder[key]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", SEEDS)
def test_spoilt_parts_build_soundly_or_are_refused(seed):
    chance, pool, built = random.Random(seed), specimens(), 0
    for _ in range(200):
        part = copy.deepcopy(chance.choice(pool))
        for _ in range(chance.randint(1, 2)):
            spoil(part, chance)
        try:
            asset = build_parts([{"shape": "box", "name": "base", "size": 0.2}, part])
        except InputError as error:
            assert 20 < len(str(error).encode()) < 900
            continue
        built += 1
        assert sum(len(mesh.triangles) for _, mesh in asset.meshes) <= MOST_TRIANGLES
        assert "empty" not in [flaw.kind for flaw in flaws_of(asset)]
        for prim, (_, mesh) in zip(asset.prims, asset.meshes, strict=True):
            normals = UsdGeom.PrimvarsAPI(prim).GetPrimvar("normals").Get()
            edges, ways = edges_of(mesh.triangles)
            corners = mesh.points[mesh.triangles]
            assert not np.bincount(edges.ravel(), ways.ravel()).any(), part
            assert area_vectors(corners).any(axis=1).all(), part
            assert np.allclose(np.linalg.norm(normals, axis=1), 1, atol=1e-4), part
    assert 10 < built < 190
