"""Limit surfaces against OpenSubdiv 3.5, whose figures for seeded cages are in opensubdiv.json."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sceneproof.geometry.body import Piece
from sceneproof.geometry.distance import closest_points
from sceneproof.geometry.subdivision import tessellation
from sceneproof.geometry.subdivision.bounds import limit_boxes
from sceneproof.geometry.subdivision.cages import Cage, Tags
from sceneproof.geometry.subdivision.tessellation import Tessellation
from sceneproof.geometry.topology import area_vectors

RECORDS = json.loads((Path(__file__).parent / "opensubdiv.json").read_text(encoding="utf-8"))
CUBE = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
QUADS = np.array([0, 1, 3, 2, 4, 6, 7, 5, 0, 4, 5, 1, 2, 3, 7, 6, 0, 2, 6, 4, 1, 5, 7, 3])
EDGES = [(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]


def cube(crease=0, corner=0, **tags):
    creases = tuple((*edge, crease) for edge in EDGES if crease)
    corners = tuple((point, corner) for point in range(8) if corner)
    return Cage(np.full(6, 4), QUADS, Tags(creases=creases, corners=corners, **tags))


def recorded(record):
    tags = record["tags"]
    lists = {name: tuple(map(tuple, tags[name])) for name in ("creases", "corners")}
    tags = replace(Tags(**tags), **lists, holes=tuple(tags["holes"]))
    cage = Cage(np.array(record["counts"]), np.array(record["indices"]), tags)
    return cage, np.array(record["points"])


def distances(mesh, points):
    return np.linalg.norm(closest_points(Piece(mesh), points)[:, :3] - points, axis=1)


@pytest.mark.parametrize(("crease", "width"), [(0, 0.839506), (0.5, 0.919753), (10, 1)])
def test_the_width_of_a_cube(crease, width):
    (box,) = limit_boxes([(cube(crease), CUBE)])
    assert box[1] - box[0] == pytest.approx([width] * 3, abs=1e-6)


@pytest.mark.parametrize(
    ("crease", "corner", "volume"),
    [(0, 0, 0.32755), (1, 0, 0.78684), (2, 0, 0.94209), (10, 0, 1), (0, 10, 0.55203)],
)
def test_the_volume_of_a_cube(crease, corner, volume):
    found = Tessellation(cube(crease, corner), CUBE, 5e-4)
    corners = found.mesh.points[found.mesh.triangles]
    areas = area_vectors(corners)
    assert found.mesh.closed
    assert found.error <= 5e-4
    shortfall = volume - (areas * corners[:, 0]).sum() / 3
    assert -1e-5 < shortfall <= found.error * np.linalg.norm(areas, axis=1).sum() + 1e-5


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: str(record["seed"]))
def test_a_surface_is_where_opensubdiv_puts_it(record):
    cage, points = recorded(record)
    found, samples = Tessellation(cage, points, 4e-3), np.array(record["samples"])
    assert found.error <= 4e-3
    assert distances(found.mesh, samples[:, :3]).max() <= found.error + 1e-5
    # OpenSubdiv's box is that of its points at level 7, which fall a little short.
    beyond = (next(limit_boxes([(cage, points)])) - record["box"]) * [[-1], [1]]
    assert beyond.min() > -1e-5
    assert beyond.max() < 3e-4

    mesh = cage.face_varying(np.array(record["uv_indices"]), record["linear"])
    values = np.empty((len(mesh.vertex_sharpness), 2))
    values[mesh.indices] = np.array(record["uvs"])[record["uv_indices"]]
    uniform = Tessellation(cage, points, 1.0, np.full(len(cage.drawn), 3.0))
    places = uniform.mesh.points[uniform.mesh.triangles]
    uvs = uniform.at_samples(values, mesh)[uniform.samples]
    corners = np.concatenate((places, uvs), axis=2).reshape(-1, 1, 5)
    assert np.abs(corners - record["corners"]).max(axis=2).min(axis=0).max() < 3e-4


def test_boxes_searched_together_are_those_searched_alone():
    surfaces = [recorded(record) for record in RECORDS[:6]]
    alone = [next(limit_boxes([each])) for each in surfaces]
    assert np.array(list(limit_boxes(surfaces))) == pytest.approx(np.array(alone), abs=1e-12)


def test_one_tessellation_serves_another_pose():
    cage, points = recorded(RECORDS[1])
    found, shear = Tessellation(cage, points, 1e-2), np.array([[1, 0.3, 0], [0, 2, 0], [0.1, 0, 1]])
    assert found.posed(points @ shear + 5) == pytest.approx(found.mesh.points @ shear + 5, abs=1e-4)


def test_only_what_bends_is_refined():
    side = 40
    points = np.array([(x, y, 0.0) for y in range(side + 1) for x in range(side + 1)])
    points[len(points) // 2, 2] = 1
    firsts = np.array([y * (side + 1) + x for y in range(side) for x in range(side)])
    indices = (firsts[:, None] + [0, 1, side + 2, side + 1]).ravel()
    found = Tessellation(Cage(np.full(side**2, 4), indices, Tags()), points, 1e-3)
    assert (np.bincount(found.faces) > 2).sum() <= 36
    assert found.mesh.open_edges == 4 * side
    assert found.mesh.points[:, 2].max() == pytest.approx(4 / 9)


def test_a_capped_tessellation_gives_its_true_error(monkeypatch):
    fine = Tessellation(cube(), CUBE, 1e-3).mesh.points
    monkeypatch.setattr(tessellation, "MOST_FACES", 150)
    capped = Tessellation(cube(), CUBE, 1e-3)
    assert capped.mesh.closed
    assert capped.error / 3 < distances(capped.mesh, fine).max() <= capped.error
