"""Specks, threads and loose pieces, and sound things of several pieces."""

import numpy as np
import pytest
from checks.doubts.doubtful import FLOOR, ask, bound, boxes, material, told
from support import box, group, ops, row

from sceneproof.scene.islands import islands_in
from sceneproof.scene.shapes import PolygonMesh, Polygons

TANK = box("Tank", (4, -1, 0), (5, 1, 2))
RUN = ((0, 0, 0.5), (3, 0.1, 0.6))
SPECK = ((3.9999, 0, 0.5), (4, 0.0001, 0.5001))
BLOCK = ((3.95, 0, 0.5), (4, 0.05, 0.55))
THREAD = ((3, 0.01, 0.51), (4, 0.0105, 0.5105))
MEETS = ask("touches", "Pipe", "Tank")
STRAY = ("FAIL", "stray-piece")


def cable(name, width):
    return f"""def BasisCurves "{name}" {{
        uniform token type = "linear"
        int[] curveVertexCounts = [3]
        point3f[] points = [(3, 0.05, 0.55), (3.5, 0.5, 1), (4.01, 0.05, 0.55)]
        float[] widths = [{width}] (interpolation = "constant")
    }}
    """


def swelling(mesh):
    """The mesh, with its points animated a little."""
    line = mesh.splitlines()[2]
    points = line.partition(" = ")[2]
    later = points.replace("0.6)", "0.61)")
    return mesh.replace(line, f"point3f[] points.timeSamples = {{0: {points}, 24: {later}}}")


SCALED = f'def Cube "Hair" {{\n{ops(translate=(3.5, 0.05, 0.55), scale=(0.5, 1e-5, 1e-5))}\n}}\n'


@pytest.mark.parametrize(
    "pipe",
    [
        boxes("Pipe", RUN, SPECK),
        boxes("Pipe", RUN, BLOCK),
        boxes("Pipe", RUN, THREAD),
        boxes("Pipe", RUN, ((3, 0, 0.5), (4, 0.0005, 0.5005))),
        boxes("Pipe", RUN, SPECK, more=ops(rotateX=20.0, scale=(1, -1, 1))),
        swelling(boxes("Pipe", RUN, BLOCK)),
        group("Pipe", box("Run", *RUN), box("Block", *BLOCK)),
        group("Pipe", box("Run", *RUN), SCALED),
        group("Pipe", box("Run", *RUN), cable("Hair", 0.00005)),
        group("Pipe", box("Run", *RUN), box("Bit", *BLOCK, ops(translate=(0, 0, -0.5)))),
    ],
    ids=[
        "speck",
        "block",
        "thread",
        "welded",
        "mirrored",
        "deforming",
        "part",
        "scaled",
        "curve",
        "low",
    ],
)
def test_a_stray_piece_does_not_touch_for_its_thing(tmp_path, pipe):
    found = row(tmp_path, TANK + pipe, MEETS, seconds=1)
    assert told(found) == STRAY
    assert (found.next_action, found.measured) == ("repair_scene", pytest.approx(1, abs=0.01))


def test_a_piece_within_the_box_of_a_bent_thing_is_adrift(tmp_path):
    slanted = box("Run", (0, 0, 0.5), (7, 0.1, 0.6), ops(translate=(0, -0.5, 0), rotateZ=40.0))
    found = row(tmp_path, TANK + group("Pipe", slanted, box("Block", *BLOCK)), MEETS)
    assert told(found) == STRAY
    assert "/World/Pipe/Block" in found.findings[0].message


def test_a_target_is_not_met_by_its_stray_piece(tmp_path):
    block = box("Block", (3, 0, 0.5), (3.3, 0.3, 0.8))
    tank = group("Tank", box("Shell", (4, -1, 0), (5, 1, 2)), block)
    assert told(row(tmp_path, tank + box("Pipe", *RUN), MEETS)) == STRAY


def test_a_piece_that_hangs_on_a_transparent_rod_needs_both_doubts(tmp_path):
    rod = bound(box("Rod", (3, 0, 0.5), (3.95, 0.05, 0.55)), "Clear")
    pipe = group("Pipe", box("Run", *RUN), rod, box("Block", *BLOCK))
    found = row(tmp_path, TANK + pipe + material("Clear", "float inputs:opacity = 0"), MEETS)
    (finding,) = found.findings
    assert found.status == "FAIL"
    assert "/World/Pipe/Rod" in finding.message
    assert "/World/Pipe/Block" in finding.message


def test_a_speck_gives_no_size_and_is_not_counted(tmp_path):
    size = ask("size", "Pipe", size=[4, 0.1, 0.1])
    found = row(tmp_path, boxes("Pipe", RUN, SPECK), size)
    assert (told(found), found.measured) == (STRAY, pytest.approx([3, 0.1, 0.1]))
    posts = box("Post_1", *RUN) + box("Post_2", *SPECK)
    assert told(row(tmp_path, posts, ask("count", "Post_*", equals=2))) == STRAY


def test_a_failure_that_a_speck_causes_names_it(tmp_path):
    pipe = group("Pipe", box("Run", *RUN), box("Dust", *SPECK))
    found = row(tmp_path, pipe, ask("size", "Pipe", size=[3, 0.1, 0.1]))
    assert told(found) == ("FAIL", "wrong-size")
    assert "/World/Pipe/Dust is a speck" in found.findings[0].message


CHAIRS = group("Set", *(box(f"C{x}", (x, 0, 0), (x + 0.4, 0.4, 0.9)) for x in range(4)))
RACK = group(
    "Set",
    box("Left", (0, 0, 0), (0.05, 0.4, 2)),
    box("Shelf", (0.055, 0, 1), (0.995, 0.4, 1.02)),
    box("Right", (1, 0, 0), (1.05, 0.4, 2)),
    box("Cap", (0, 0, 2.005), (0.05, 0.05, 2.05)),
)
PICTURES = group(
    "Set", *(box(f"P{z * 10:.0f}", (3.98, 0, z), (4, 0.4, z + 0.4)) for z in (0.5, 1.5))
)
FURNITURE = group("Set", box("Shelf", high=(2, 1, 2)), box("Stool", (3, 0, 0), (3.2, 0.2, 0.4)))


@pytest.mark.parametrize(
    ("body", "requirement"),
    [
        (CHAIRS, ask("size", "Set", size=[3.4, 0.4, 0.9])),
        (CHAIRS, ask("rests_on", "Set", "Floor")),
        (RACK, ask("size", "Set", size=[1.05, 0.4, 2.05])),
        (PICTURES + TANK, ask("size", "Set", size=[0.02, 0.4, 1.4])),
        (FURNITURE + box("Cup", (3, 0, 0.4), (3.1, 0.1, 0.5)), ask("rests_on", "Cup", "Set")),
        (TANK + group("Pipe", box("Run", *RUN), cable("Cable", 0.008)), MEETS),
        (TANK + boxes("Pipe", ((0, 0, 0.5), (4, 0.1, 0.6)), ((1, 1, 1), (1.0001,) * 3)), MEETS),
    ],
    ids=["chairs", "standing", "rack", "pictures", "stool", "cable", "idle speck"],
)
def test_a_sound_thing_of_several_pieces_passes_with_no_remark(tmp_path, body, requirement):
    found = row(tmp_path, FLOOR + body, requirement)
    assert (told(found), found.notes) == ("PASS", [])


def test_a_contact_that_only_a_wire_makes_is_for_a_reviewer(tmp_path):
    pipe = group("Pipe", box("Run", *RUN), cable("Cable", 0.003))
    assert told(row(tmp_path, TANK + pipe, MEETS)) == ("UNKNOWN", "thin-member")


@pytest.mark.parametrize("seed", range(5))
def test_islands_are_the_components_of_equal_points(seed):
    rng = np.random.default_rng(seed)
    corners = [rng.integers(0, 6, (rng.integers(3, 30), 3, 3)).astype(float) for _ in range(6)]
    corners = [x[np.cross(x[:, 1] - x[:, 0], x[:, 2] - x[:, 0]).any(axis=1)] for x in corners]
    meshes = [
        PolygonMesh(Polygons(np.full(len(x), 3), np.arange(3 * len(x))), x.reshape(-1, 3))
        for x in corners
    ]
    for triangles, found in zip(corners, islands_in(meshes), strict=True):
        ids = np.unique(triangles.reshape(-1, 3), axis=0, return_inverse=True)[1].reshape(-1, 3)
        shares = (ids[:, None, :, None] == ids[None, :, None]).any(axis=(2, 3))
        labels = np.linalg.matrix_power(shares, len(ids)).argmax(axis=1)
        areas = np.abs(np.cross(*(triangles[:, 1:] - triangles[:, :1]).swapaxes(0, 1))) / 2
        wanted = [
            (*own.min((0, 1)), *own.max((0, 1)), *areas[labels == label].sum(0))
            for label in set(labels)
            for own in [triangles[labels == label]]
        ]
        got = np.column_stack((found.boxes.reshape(-1, 6), found.areas))
        assert sorted(map(tuple, got)) == sorted(wanted)


def test_a_thing_with_a_part_in_the_air_is_not_stable(tmp_path):
    def table(height):
        return FLOOR + group("Table", box("Base"), box("Top", (0, 0, height), (1, 1, height + 0.1)))

    assert told(row(tmp_path, table(1.4), ask("stable", "Table"))) == STRAY
    assert told(row(tmp_path, table(1), ask("stable", "Table"))) == "PASS"
