import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from manual.pages import blocks
from pxr import UsdGeom
from pydantic import TypeAdapter

import sceneproof
from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.colors import read_color
from sceneproof.builder.assets.flaws import flaws_of, islands_of
from sceneproof.builder.assets.layer import part_name
from sceneproof.builder.assets.parts.building import SHAPES, build_parts
from sceneproof.builder.assets.parts.fields import MOST_TRIANGLES
from sceneproof.builder.assets.parts.guide import EXAMPLES, Parts, parts_guide
from sceneproof.builder.assets.reading import material_of
from sceneproof.geometry.topology import area_vectors

ROOT = Path(__file__).parents[3]
OBJECTS = {
    **{title: json.loads(text) for title, text in EXAMPLES.items()},
    **{path.stem: json.loads(path.read_text()) for path in ROOT.glob("examples/parts/*.json")},
    "manual": json.loads(blocks("docs/building.md", "Parts", "json")[0]),
}
CUBE = {"shape": "box", "size": [1, 1, 1]}
BASE = {**CUBE, "name": "base"}
BALL = {"shape": "sphere", "radius": 0.1}
NEEDS = {
    "lathe": {"profile": [[1, 0], [2, 3]]},
    "extrude": {"outline": [[0, 0], [0, 1], [1, 0]]},
    "tube": {"path": [[0, 0, 0], [1, 1, 1]], "radius": 0.1},
    "group": {"parts": [BALL]},
}


def volume(*parts):
    return sum(island.volume for island in islands_of(build_parts(list(parts)).meshes))


def middles(*parts):
    islands = islands_of(build_parts(list(parts)).meshes[-1:])
    return np.array(sorted(island.mesh.box.mean(axis=0).round(6).tolist() for island in islands))


@pytest.mark.parametrize("name", sorted(OBJECTS))
def test_an_example_is_sound_and_passes_the_delivery_rules(name, tmp_path):
    jsonschema.validate(OBJECTS[name], TypeAdapter(Parts).json_schema())
    asset = build_parts(OBJECTS[name])
    assert flaws_of(asset) == []
    assert all(island.is_closed for island in islands_of(asset.meshes))
    for prim, (name, mesh) in zip(asset.prims, asset.meshes, strict=True):
        normals = np.reshape(
            UsdGeom.PrimvarsAPI(prim).GetPrimvar("normals").ComputeFlattened(), (-1, 3, 3)
        )
        areas = area_vectors(mesh.points[mesh.triangles])
        agreement = (areas * normals.mean(axis=1)).sum() / np.linalg.norm(areas, axis=1).sum()
        assert agreement > 0.85, name
    asset.save(tmp_path / "asset.usdc")
    rows = sceneproof.check(tmp_path / "asset.usdc").requirements
    statuses = {row.id: row.status for row in rows if row.id.startswith("delivery.")}
    assert statuses["delivery.surfaces"] == "PASS"
    assert set(statuses.values()) <= {"PASS", "NO_SUBJECTS"}, statuses


@pytest.mark.parametrize("shape", sorted({*SHAPES, "group"} - {"text"}))
def test_size_and_at_give_the_box(shape):
    part = {"shape": shape, "size": [0.6, 0.4, 0.2], "at": [1, 2, 3], **NEEDS.get(shape, {})}
    assert np.allclose(build_parts([part]).box, [[0.7, 1.8, 2.9], [1.3, 2.2, 3.1]])
    assert f"- {shape}:" in parts_guide()


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ({"type": "Cube", "width": 1, "depth": 2, "height": 3}, 6),
        ({"shape": "box", "from": [0, 0, 0], "to": [1, 2, 3]}, 6),
        ({"shape": "box", "size": [1, 2], "from": [0, 0, 0], "to": [3, 4, 0]}, 10),
        ({**CUBE, "wall": 0.1}, 1 - 0.8 * 0.8 * 0.9),
        ({**CUBE, "round": 0.25}, 0.5 + 3 * np.pi / 32 + np.pi / 48),
        ({**CUBE, "bend": 2}, 1),
        ({**CUBE, "cut": {"shape": "box", "size": [0.5, 0.5, 1]}}, 0.75),
        ({"shape": "cylinder", "radiusTop": 0, "radiusBottom": 1, "height": 3}, np.pi),
        ({"shape": "pipe", "diameter": 2, "inner_radius": 0.5, "length": 1}, 0.75 * np.pi),
        ({"shape": "cylinder", "r": 1, "h": 1, "wall": 0.1}, np.pi * (1 - 0.81 * 0.9)),
        ({"shape": "cylinder", "r": 1, "h": 1, "wall": 0.1, "open": "both"}, np.pi * 0.19),
        ({"shape": "cylinder", "r": 1, "h": 1, "arc": 90}, np.pi / 4),
        ({"shape": "ellipsoid", "radii": [1, 2, 3]}, 8 * np.pi),
        ({"shape": "dome", "radius": 1, "wall": 0.1}, 2 / 3 * np.pi * (1 - 0.9**3)),
        ({"shape": "capsule", "radius": 1, "height": 3}, 7 / 3 * np.pi),
        ({"shape": "torus", "major_radius": 2, "minor_radius": 0.5}, np.pi**2),
        ({"shape": "ring", "outer_radius": 2.5, "inner_radius": 1.5}, np.pi**2),
        ({"shape": "lathe", "points": [[0, 3], [1, 0]]}, np.pi),
        ({"shape": "extrude", "outline": [[0, 0], [0, 1], [2, 0]], "depth": 3, "plane": "xz"}, 3),
        ({"shape": "tube", "path": [[0, 0, 0], [3, 4, 0]], "radius": 1}, 5 * np.pi),
        ({"shape": "hull", "parts": [CUBE, {**CUBE, "at": [3, 0, 0]}]}, 4),
    ],
)
def test_volumes(part, expected):
    assert volume(part) == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize("seed", range(5))
def test_a_rod_ends_at_from_and_to(seed):
    ends = np.random.default_rng(seed).uniform(-1, 1, (2, 3))
    cone = {"shape": "cone", "radius": 0.01, "from": ends[0].tolist(), "to": ends[1].tolist()}
    points = build_parts([cone]).meshes[0][1].points
    is_tip = np.linalg.norm(points - ends[1], axis=1) < 1e-7
    assert is_tip.sum() == 1
    assert np.allclose(points[~is_tip].mean(axis=0), ends[0])


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"at": "base.top.front"}, [0, -0.5, 0.5]),
        ({"at": "base.right", "anchor": "left", "offset": [0, 0, 0.2]}, [0.6, 0, 0.2]),
        ({"on": "base"}, [0, 0, 0.6]),
        ({"on": "base", "at": [0.3, 0.2, 0]}, [0.3, 0.2, 0.6]),
        ({"at": [2, 0.1, 0], "snap": "base"}, [0.6, 0.1, 0]),
        ({"at": [0.1, -0.3, 0], "embed": "base"}, [0.1, -0.5, 0]),
    ],
)
def test_anchors_and_snapping(keys, expected):
    assert np.allclose(middles(BASE, {**BALL, **keys}), [expected])


def test_an_anchor_follows_its_group():
    group = {"parts": [{**BASE, "at": [1, 0, 0]}], "rotate": [0, 0, 90], "at": [0, 0, 2]}
    assert np.allclose(middles(group, {**BALL, "at": "base.top"}), [[0, 1, 2.5]])


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"mirror": "xy"}, [[-1, 0], [1, 0]]),
        ({"repeat": {"count": 3, "step": [0, 1, 0]}}, [[1, 0], [1, 1], [1, 2]]),
        ({"repeat": {"count": [2, 2, 1], "step": [1, 2, 0]}}, [[1, 0], [1, 2], [2, 0], [2, 2]]),
        ({"repeat": {"count": 4, "around": "z"}}, [[-1, 0], [0, -1], [0, 1], [1, 0]]),
        ({"repeat": {"count": 3, "around": "z", "arc": 180}}, [[-1, 0], [0, 1], [1, 0]]),
        ({"repeat": {"count": 3, "along": [[1, 0, 0], [1, 4, 0]]}}, [[1, 0], [1, 2], [1, 4]]),
    ],
)
def test_copies_share_one_mesh(keys, expected):
    found = middles({**BALL, "at": [1, 0, 0], **keys})[:, :2]
    assert found.shape == np.shape(expected)
    assert np.allclose(found, expected)


def test_copies_that_differ_only_by_a_turn_are_all_kept():
    assert volume({**CUBE, "repeat": {"count": 16, "around": "z"}}) == pytest.approx(4)


def test_copies_taper_along_a_named_tube():
    tube = {"shape": "tube", "name": "rail", "radius": 0.01, "path": [[0, 0, 5], [4, 0, 5]]}
    cubes = {**CUBE, "repeat": {"count": 2, "along": "rail", "taper": 0.5}}
    assert np.allclose(build_parts([tube, cubes]).meshes[1][1].box[:, 0], [-0.5, 4.25])


def test_text_reads_from_the_front():
    points = build_parts([{"shape": "text", "text": "L", "height": 1}]).meshes[0][1].points
    assert np.ptp(points[:, 2]) == pytest.approx(1, abs=0.001)
    assert points[points[:, 2] > 0.4, 0].max() < 0 < points[points[:, 2] < -0.4, 0].max()


def test_a_look_is_inherited_key_by_key():
    members = [BALL, {**CUBE, "color": "blue", "opacity": 0.5, "emission": 2}]
    asset = build_parts([{"name": "g", "color": "red", "metal": 1, "parts": members}])
    ball, cube = map(material_of, asset.prims)
    assert (part_name(asset.prims[0]), ball.color) == ("g/sphere_1", read_color("red"))
    assert (cube.metal, cube.opacity) == (1, 0.5)
    assert cube.emission == pytest.approx(2 * np.array(read_color("blue")))


def test_paint_colours_what_it_encloses_and_keeps_the_shape():
    band = {"shape": "box", "size": [2, 2, 0.2], "color": "red"}
    asset = build_parts([{**CUBE, "paint": [band]}])
    _, (_, coat) = asset.meshes
    assert material_of(asset.prims[1]).color == read_color("red")
    assert np.allclose(np.ptp(coat.box, axis=0), [1, 1, 0.2], atol=1e-4)
    assert volume({**CUBE, "paint": [band]}) == pytest.approx(1)


def test_a_blend_joins_parts_across_a_small_gap():
    pair = {"blend": 0.06, "parts": [{**BALL, "at": [0.105, 0, 0], "mirror": "x"}]}
    (island,) = islands_of(build_parts([pair]).meshes)
    assert island.is_closed
    assert island.volume == pytest.approx(2 * volume(BALL), rel=0.05)


def test_curves_grow_coarser_to_fit_the_budget():
    many = build_parts([{**BALL, "repeat": {"count": 200, "step": [0.2, 0, 0]}}])
    ((_, balls),), ((_, ball),) = many.meshes, build_parts([BALL]).meshes
    assert len(balls.triangles) <= MOST_TRIANGLES < 200 * len(ball.triangles)


def nested(depth):
    part = CUBE
    for _ in range(depth):
        part = {"parts": [part]}
    return part


@pytest.mark.parametrize(
    ("part", "said"),
    [
        ({"shape": "cilinder"}, 'part 2 ("cilinder"): there is no shape "cilinder". Did you mean'),
        ({**CUBE, "colr": "red"}, '"colr" means nothing on this box. Did you mean "color"?'),
        ({**CUBE, "repeat": {"count": 2, "step": [1, 0, 0], "twist": 1}}, '"twist" means nothing'),
        ({**CUBE, "at": [0, 0, 0], "position": [1, 1, 1]}, "mean the same"),
        ({**BALL, "size": 1}, '"size" and "radius" conflict'),
        ({**BALL, "radius": float("nan")}, "must be a number"),
        ({**BALL, "at": "bse.top"}, 'Did you mean "base"?'),
        ({"parts": [{**BALL, "at": "base.top"}], "at": [1, 0, 0]}, "outside this group"),
        ({**CUBE, "cut": [{**BALL, "at": [5, 0, 0]}]}, "the cut removes nothing"),
        ({**BALL, "cut": [CUBE]}, "the cut removes everything"),
        ({**CUBE, "cut": [{"shape": "sphere"}]}, 'cut 1 ("sphere"): it needs "radius"'),
        ({"shape": "text", "text": "\U0010fffd", "height": 1}, "the font has no"),
        ({**CUBE, "repeat": [{"count": 1000, "step": [1, 0, 0]}] * 3}, "1,000,000 copies"),
        ({**BALL, "repeat": {"count": 4000, "step": [1, 0, 0]}}, "the budget is 60,000"),
        ({**CUBE, "cut": {**CUBE, "repeat": {"count": 500, "around": "z"}}}, "cutters overlap"),
        ({"parts": [{"parts": [CUBE] * 300}] * 300}, "over 400 parts"),
        (nested(5000), "nested over 8 deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_names_the_part_and_the_fix(part, said):
    with pytest.raises(InputError, match=r"^part 2") as raised:
        build_parts([BASE, part])
    assert said in str(raised.value)
