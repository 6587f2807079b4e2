"""Limit surfaces are tried at their coarsest first, which changes no answer."""

import numpy as np
import pytest
from support import box, ops, row, write_scene

from sceneproof.acceptance.opening import load_scene
from sceneproof.collision.snapshot import Snapshot
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.distance import nearest, plainly_apart
from sceneproof.geometry.mesh import TriMesh, box_mesh, concatenate
from sceneproof.scene.limit_surfaces import LimitSurface


def pebble(name, low=(-0.5,) * 3, high=(0.5,) * 3, faces=6, **placing):
    more = ops(**placing) if placing else ""
    return box(name, low, high, more, faces).replace('"none"', '"catmullClark"')


def test_a_rough_gap_is_within_its_error_of_the_fine_one(tmp_path):
    random = np.random.default_rng(0)
    body = "".join(
        pebble(
            f"P{n}",
            faces=5 + n % 2,
            translate=(3.0 * n, *random.normal(size=2).tolist()),
            rotateXYZ=tuple(random.uniform(0, 360, 3).tolist()),
            scale=tuple(random.uniform(0.3, 2.5, 3).tolist()),
        )
        for n in range(8)
    )
    scene = load_scene(write_scene(tmp_path / "scene.usda", body), None)
    snapshot = Snapshot([[part] for part in scene.layout.parts], 0.0, 0.002)
    for n in range(7):
        (one, mine), (other, theirs) = snapshot.rough_body([n]), snapshot.rough_body([n + 1])
        fine = nearest(snapshot.body([n]), snapshot.body([n + 1])).distance
        assert 0 < abs(nearest(one, other).distance - fine) <= mine + theirs


def test_what_a_surface_would_hold_if_closed_is_not_plainly_apart():
    def cube(x, half=0.1):
        return box_mesh(np.array([[x - half, -half, -half], [x + half, half, half]]))

    tub = Body([Piece(TriMesh(cube(0, 1).points, cube(0, 1).triangles[:-2]))])
    for places, apart in (([2, -2], True), ([2, 0], False), ([1.105], False)):
        things = Body([Piece(concatenate([cube(x) for x in places]))])
        assert plainly_apart(things, tub, 0.01) == plainly_apart(tub, things, 0.01) == apart


@pytest.mark.parametrize(
    ("other", "status", "is_refined"),
    [
        (pebble("B", translate=(0.7, 0.7, 0.7)), "PASS", False),
        (pebble("B", translate=(0.836, 0, 0)), "FAIL", True),
        (box("B", (-0.1,) * 3, (0.1,) * 3), "FAIL", True),
    ],
    ids=["corner to corner", "grazing", "buried"],
)
def test_only_what_may_clash_is_refined(tmp_path, monkeypatch, other, status, is_refined):
    asked, tessellated = [], LimitSurface.tessellated
    monkeypatch.setattr(
        LimitSurface, "tessellated", lambda x, error: asked.append(error) or tessellated(x, error)
    )
    ask = {"check": "no_overlap", "select": "/World/A", "target": "/World/B"}
    assert row(tmp_path, pebble("A") + other, ask).status == status
    assert (min(asked) <= 0.0001) == is_refined
