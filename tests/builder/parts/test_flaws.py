import numpy as np
import pytest

from sceneproof.builder.assets.flaws import flaws_of
from sceneproof.builder.assets.layer import AssetLayer
from sceneproof.builder.assets.parts.building import build_parts
from sceneproof.geometry.mesh import TriMesh
from sceneproof.scene.shading.material import Material


def box(name, size, at, **more):
    return {"shape": "box", "name": name, "size": size, "at": at, **more}


def kinds(*parts):
    return [(flaw.kind, flaw.refuses) for flaw in flaws_of(build_parts(list(parts)))]


CRATE = box("crate", [0.6, 0.6, 0.6], [0, 0, 0.3])
FURNITURE = [
    box("bed", [1.4, 2, 0.5], [-1.3, 1, 0.25]),
    box("desk", [1.2, 0.6, 0.7], [1.4, 1.7, 0.35]),
    box("chest", [0.6, 0.5, 0.9], [1, -1, 0.45]),
]
ROOM = [
    box("floor", [4, 4, 0.1], [0, 0, -0.05]),
    box("wall", [0.1, 4, 2.5], [2.05, 0, 1.25], repeat={"count": 4, "around": "z"}),
]


def test_nothing_is_refused():
    assert [(flaw.kind, flaw.refuses) for flaw in flaws_of(AssetLayer())] == [("empty", True)]


def test_a_part_adrift_is_named_with_its_gap_and_the_move():
    (flaw,) = flaws_of(build_parts([CRATE, box("lid", [0.6, 0.6, 0.02], [0, 0, 0.78])]))
    assert not flaw.refuses
    assert flaw.message.startswith('Part "lid" is adrift, 170 mm from "crate"')
    assert "(0, 0, -0.17) m" in flaw.message


def test_a_hairline_gap_or_a_buried_part_is_no_flaw():
    assert kinds(CRATE, box("lid", 0.1, [0, 0, 0.652]), box("core", 0.1, [0, 0, 0.3])) == []


def test_a_part_inside_a_ring_is_adrift_though_their_boxes_overlap():
    ring = {"shape": "torus", "radius": 0.3, "thickness": 0.04}
    assert kinds(ring, box("hub", 0.1, [0, 0, 0])) == [("adrift", False)]


@pytest.mark.parametrize("leg", [0.05, 0.3])
def test_legs_that_fall_short_are_only_a_warning(leg):
    top = box("top", [1.6, 1, 0.05], [0, 0, 0.75])
    found = kinds(top, box("leg", [leg, leg, 0.5], [0.6, 0.35, 0.25], mirror="xy"))
    assert {*found} == {("adrift", False)}


@pytest.mark.parametrize("side", [0.001, 600])
def test_an_absurd_size(side):
    assert kinds(box("crate", side, [0, 0, 0])) == [("size", False)]


@pytest.mark.parametrize("shell", [[], ROOM[:1], ROOM])
def test_a_furnished_room_is_refused(shell):
    (flaw,) = flaws_of(build_parts(shell + FURNITURE))
    assert flaw.refuses
    assert '3 separate objects ("bed", "desk" and "chest")' in flaw.message


def test_a_set_from_the_library_is_only_a_warning():
    (flaw,) = flaws_of(build_parts(FURNITURE, "library"))
    assert (flaw.kind, flaw.refuses) == ("several", False)


def test_an_empty_room_a_pair_and_a_pavilion_are_each_one_object():
    assert kinds(*ROOM) == []
    assert kinds(box("shoe", [0.1, 0.3, 0.1], [0.1, 0, 0.05], mirror="x")) == [("adrift", False)]
    pillars = box("pillar", [0.5, 0.5, 2.5], [1.5, 1.5, 1.25], mirror="xy")
    assert kinds(ROOM[0], pillars, box("roof", [4, 4, 0.2], [0, 0, 2.6])) == []


@pytest.mark.parametrize(("winding", "expected"), [(1, []), (-1, ["inside_out"])])
def test_inside_out_even_when_no_triangles_share_points(winding, expected):
    ((_, mesh),), asset = build_parts([CRATE]).meshes, AssetLayer()
    loose = TriMesh(mesh.points[mesh.triangles[:, ::winding].ravel()], np.arange(36))
    asset.add_mesh("crate", loose, Material())
    assert [flaw.kind for flaw in flaws_of(asset)] == expected


def test_a_sealed_hollow_is_no_flaw():
    assert kinds({**CRATE, "cut": [box("hollow", 0.4, [0, 0, 0.3])]}) == []
