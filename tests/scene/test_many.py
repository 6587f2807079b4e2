"""Prims are read and measured in batches, whose edges must not show."""

import numpy as np
import pytest
from scene.reading import places, read, world_matrix
from support import box, group, ops

from sceneproof.collision.contact_graph import ContactGraph
from sceneproof.collision.snapshot import Snapshot
from sceneproof.geometry import boxes
from sceneproof.scene import layout
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.shapes import Unmeasurable


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(layout, "_PRIMS_AT_ONCE", 4)
    monkeypatch.setattr(boxes, "_BOXES_AT_ONCE", 3)


def test_each_prim_keeps_its_own_points_and_pose(tmp_path):
    def mesh(index):
        place = {0: (0, index, 0), 2: (9, index, 0)} if index % 3 == 0 else (0, index, 0)
        text = box(f"B{index}", high=(index + 1, 1, 1), more=ops(translate=place, rotateZ=index))
        return text.replace("(0, 0, 0), ", "(nan, 0, 0), ", 1) if index == 5 else text

    scene = read(tmp_path, group("All", *map(mesh, range(14)), more=ops(translate=(0, 0, 2))))
    sound = [part for part in scene.layout.parts if not isinstance(part.shape, Unmeasurable)]
    assert [part.path for part in sound] == [f"/World/All/B{i}" for i in range(14) if i != 5]
    for part, found in zip(sound, boxes_of(sound, 1.0), strict=True):
        assert part.shape.box[1, 0] == int(part.path.rpartition("B")[2]) + 1
        assert np.allclose(part.pose.at(1.0), world_matrix(scene, part.path, 1.0))
        assert np.allclose(found, boxes.box_of(places(part, 1.0)))


@pytest.mark.parametrize("seed", range(4))
def test_properties_of_what_is_joined(tmp_path, seed):
    chance = np.random.default_rng(seed)
    spots = chance.uniform(0, 4, (30, 3)).tolist()
    turns = (chance.uniform(0, 90, 30) * chance.integers(0, 2, 30)).tolist()
    body = "".join(
        box(f"B{index}", more=ops(translate=tuple(spot), rotateZ=turn))
        for index, (spot, turn) in enumerate(zip(spots, turns, strict=True))
    )
    groups = [[part] for part in read(tmp_path, body).layout.parts]
    contacts = ContactGraph(Snapshot(groups, 0.0, 1e-3))
    for source in range(len(groups)):
        joined = np.flatnonzero(contacts.reachable([source], 0.01)).tolist()
        assert joined == sorted(contacts.minimax_tree([source], 0.01).largest_gaps)
