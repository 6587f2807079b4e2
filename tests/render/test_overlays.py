from itertools import combinations

import numpy as np
import pytest
from render.studio import camera, name_at, parts, renderer, sheet, shot
from support import box, group

from sceneproof.render.labels import ObjectMap, objects, short_names
from sceneproof.render.overlays import Canvas
from sceneproof.render.renderer import render
from sceneproof.render.silhouettes import sight
from sceneproof.render.views import viewpoint

SIZE = (480, 320)


def changed(canvas):
    """The x and y of the pixels that were drawn on."""
    difference = np.abs(np.asarray(canvas.image).astype(int) - canvas.frame.color)
    return np.argwhere(difference.max(axis=2) > 20)[:, ::-1]


def test_names_of_a_crowd_stay_apart_and_those_left_out_are_reported(tmp_path):
    spots = [(x, y) for x in range(8) for y in range(8)]
    body = "".join(box(f"Crate_{x}_{y}", (x, y, 0), (x + 0.6, y + 0.6, 0.6)) for x, y in spots)
    frame = shot(tmp_path, body + box("Buried", (0.1, 0.1, 0.1), (0.2, 0.2, 0.2)), "iso", SIZE)
    canvas = Canvas(frame)
    left_out = canvas.labels({part.prim.GetName(): [part] for part in frame.snapshot.parts})
    written = canvas.placer.named
    assert len(written) >= 12
    assert sorted([*written, *left_out]) == sorted(f"Crate_{x}_{y}" for x, y in spots)
    for a, b in combinations(written.values(), 2):
        assert (a[2:] <= b[:2]).any() or (b[2:] <= a[:2]).any()


def test_a_highlight_stays_on_its_part(tmp_path):
    frame = shot(tmp_path, sheet("A") + sheet("B", (2, 3)), size=SIZE)
    canvas = Canvas(frame)
    canvas.highlight(parts(frame.snapshot, "B"))
    corners = frame.camera.project([(2, 0, 1), (3, 0, 0)])[:, :2]
    drawn = changed(canvas)
    assert np.array([drawn.min(axis=0), drawn.max(axis=0)]) == pytest.approx(corners, abs=4)


def test_a_segment_and_a_box_lie_where_their_points_project(tmp_path):
    frame = shot(tmp_path, box("Box"), "iso", SIZE)
    for draw, points in (
        (lambda canvas: canvas.segment((0, 0, 1), (1, 1, 1)), [(0, 0, 1), (1, 1, 1)]),
        (lambda canvas: canvas.box([(0, 0, 0), (1, 1, 1)]), frame.snapshot.corners[0]),
        (lambda canvas: canvas.marker((1, 0, 1)), [(1, 0, 1)]),
    ):
        draw(canvas := Canvas(frame))
        wanted, drawn = frame.camera.project(points)[:, :2], changed(canvas)
        assert drawn.min(axis=0) == pytest.approx(wanted.min(axis=0), abs=11)
        assert drawn.max(axis=0) == pytest.approx(wanted.max(axis=0), abs=11)


def test_what_is_behind_the_camera_is_not_drawn(tmp_path):
    canvas = Canvas(shot(tmp_path, sheet("S") + camera(), "/World/Camera", (200, 200)))
    canvas.marker((0.5, -9, 0.5), "behind")
    canvas.segment((0, -9, 0), (1, -9, 1), "behind")
    canvas.front_arrow((0.5, -9, 0.5), (1, 0, 0), "behind")
    assert len(changed(canvas)) == 0
    canvas.segment((1, 0, 0.5), (1, -9, 0.5))
    assert changed(canvas)[:, 0].min() > 125


def test_the_grid_lies_on_the_floor_at_its_stated_spacing_and_under_objects(tmp_path):
    body = box("Floor", (-2.2, -2.2, -0.1), (2.2, 2.2, 0)) + box(
        "Box", (0.5, 0.5, 0), (1.5, 1.5, 1)
    )
    canvas = Canvas(frame := shot(tmp_path, body, "top", SIZE))
    assert canvas.grid(spacing=1) == 1
    drawn = {tuple(pixel) for pixel in changed(canvas)}
    probes = [(-1, -0.5, 0), (-1.5, -0.5, 0), (1, 1.2, 0)]
    on_a_line = [tuple(frame.camera.project(p)[:2].astype(int)) in drawn for p in probes]
    assert on_a_line == [True, False, False]
    assert [text for _, text, _ in canvas.placer.tags] == ["grid 1 m"]


def test_objects_are_components_or_the_first_level_with_several_things(tmp_path):
    chair = group("Chair", box("Leg"), box("Seat"), meta='kind = "component"')
    body = group("Hall", chair) + group("Den", chair) + group("Lamp", box("Foot"), box("Shade"))
    found = objects(renderer(tmp_path, body).scene)
    assert list(short_names(found).values()) == ["Lamp", "Hall/Chair", "Den/Chair"]
    assert [len(each) for each in found.values()] == [2, 2, 2]


def test_a_crowded_group_gets_one_name(tmp_path):
    stock = group("Stock", *(group(f"P{n}", box("B"), meta='kind = "component"') for n in range(9)))
    found = objects(renderer(tmp_path, stock + box("Floor")).scene, most=5)
    assert list(found) == ["/World/Stock", "/World/Floor"]


def test_the_viewpoint_goes_round_a_wall(tmp_path):
    body = box("Part") + box("Wall", (-6, -0.3, -1), (7, -0.2, 8))
    snapshot = renderer(tmp_path, body).at(0.0)
    chosen = viewpoint(snapshot, parts(snapshot, "Part"), places=[(0.5, 1, 0.5)])
    assert chosen.ghost == []
    assert chosen.camera.position[1] > 1
    assert sight(snapshot, chosen.camera, parts(snapshot, "Part")).seen == 1


def test_the_viewpoint_shows_a_gap_from_its_side(tmp_path):
    snapshot = renderer(tmp_path, box("A") + box("B", (0, 1.1, 0), (1, 2, 1))).at(0.0)
    ends = [(0.5, 1, 0.5), (0.5, 1.1, 0.5)]
    chosen = viewpoint(snapshot, parts(snapshot, "A"), parts(snapshot, "B"), ends)
    assert abs(chosen.camera.axes[2, 1]) < 0.3
    assert chosen.ghost == []


def test_what_encloses_the_subject_is_ghosted(tmp_path):
    body = (
        box("Part") + box("Case", (-0.1,) * 3, (1.1,) * 3) + box("Crate", (-0.2,) * 3, (1.2,) * 3)
    )
    snapshot = renderer(tmp_path, body + box("Floor", (-9, -9, -1), (9, 9, -0.2))).at(0.0)
    chosen = viewpoint(snapshot, parts(snapshot, "Part"), size=(64, 64))
    assert sight(snapshot, chosen.camera, parts(snapshot, "Part")).seen == 0
    assert chosen.ghost == parts(snapshot, "Case", "Crate")
    assert name_at(render(snapshot, chosen.camera, ghost=chosen.ghost), (0.5, 0.5, 0.5)) == "Part"


def test_a_long_thin_thing_is_named_from_beside_it(tmp_path):
    rails = "".join(box(f"R{n}", (0, 0, n / 2), (8, 0.1, n / 2 + 0.06)) for n in range(9))
    frame = shot(tmp_path, group("Fence", rails), size=(640, 360))
    canvas = Canvas(frame)
    assert canvas.labels({"Fence": frame.snapshot.parts}) == []
    x, y = ObjectMap(frame, {"Fence": frame.snapshot.parts}).anchor("Fence")
    tag = canvas.placer.named["Fence"]
    assert frame.ids[int(y), int(x)] >= 0
    assert not (tag[0] <= x <= tag[2] and tag[1] <= y <= tag[3])
