"""The scene from straight above, with its walls, a scale and the objects' fronts."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from PIL import Image

from sceneproof.builder.observe.pen import FRONT, GREY, INK, WHITE, Color, Pen
from sceneproof.builder.observe.scenery import Shot
from sceneproof.builder.observe.viewpoints import EMPTY_BOX, axes_of, foreground
from sceneproof.builder.space.solids import Solid
from sceneproof.builder.state import INWARDS, RoomLayout
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import union
from sceneproof.render.camera import Camera, Size

RULERS = 50, 22
"""The pixels that the scale takes at the left and at the bottom."""
_MARGINS = np.array([26, 30])
_WALL: Color = (70, 76, 88)
_OPENINGS: dict[str, Color] = {"door": (214, 120, 20), "window": (40, 150, 230)}
_SMALL_TEXT = 13
_LEAST_TICK = 56
_AROUND = 0.5
"""How much of a delivery's ground is shown, against the span of its objects."""


def bounds_of(solids: Mapping[str, Solid]) -> Floats:
    if not solids:
        return EMPTY_BOX
    whole, near = (
        union(np.array([solid.box for solid in each.values()]))
        for each in (solids, foreground(solids))
    )
    reach = _AROUND * np.ptp(near, axis=0).max()
    return np.clip(whole, near[0] - reach, near[1] + reach)


def plan_camera(solids: Mapping[str, Solid], size: Size) -> Camera:
    """The scene fills what the rulers and the walls' names leave."""
    box, rulers = bounds_of(solids), np.array(RULERS)
    sides = box[1] - box[0]
    spans = np.maximum(sides[:2], max(0.5 * sides[2], 1e-4))
    pixel = (spans / (size - rulers - 2 * _MARGINS)).max()
    x, y = np.array(size) * pixel / 2
    position = np.append(box.mean(axis=0)[:2] - rulers * pixel / 2, max(box[1, 2], 0) + 1)
    return Camera(position, axes_of(0, 90), (-x, x, -y, y), size, orthographic=True)


def draw_edges(shot: Shot) -> None:
    """Lines where the height jumps: from above, a chair's back has the colour of its seat."""
    depth = np.minimum(shot.depth, 1e9, dtype=np.float32)
    owners, least = shot.layers[0], 3 * shot.camera.pixel_at(0)
    edges = np.zeros(depth.shape, dtype=bool)
    for a, b in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        drop = depth[a] - depth[b]
        steep = (np.abs(drop) > least) | (owners[a] != owners[b])
        edges[a] |= steep & (drop > 0)  # On the lower side, so that small things keep their colour.
        edges[b] |= steep & (drop <= 0)
    shot.image.paste(INK, mask=Image.fromarray(edges * np.uint8(110)))


def draw_walls(pen: Pen, camera: Camera, room: RoomLayout, named: bool) -> None:
    """As an architect would: traced, they would hide their own doors and shade the room."""
    half = np.array(room.size) / 2
    thick = 6 * camera.pixel_at(0)

    def band(wall: str, start: float, end: float, color: Color) -> Floats:
        way = np.array(INWARDS[wall])
        along, face = np.abs(way[[1, 0, 2]]), -way * half
        ends = camera.project([face + along * start, face + along * end - way * thick])[:, :2]
        pen.box(np.sort(ends, axis=0), color)
        middle: Floats = ends.mean(axis=0)
        return middle

    walls = [wall for wall in INWARDS if wall in room.walls]
    for wall in walls:
        reach = half[int(INWARDS[wall][1] == 0)] + thick
        middle = band(wall, -reach, reach, _WALL)
        if named:
            outwards = np.array(INWARDS[wall][:2]) * (-1, 1)
            pen.text(middle + 13 * outwards, wall, GREY, _SMALL_TEXT, upright=outwards[0] != 0)
    for each in room.openings:
        color, reach = _OPENINGS[each.what], each.width / 2
        middle = band(each.wall, each.along - reach, each.along + reach, color)
        if named:
            inwards = np.array(INWARDS[each.wall][:2]) * (1, -1)
            place, upright = middle + 11 * inwards, inwards[0] != 0
            pen.text(place, each.what, color, _SMALL_TEXT, halo=True, upright=upright)


def draw_rulers(pen: Pen, camera: Camera) -> None:
    (width, height), (left, bottom) = camera.size, RULERS
    pen.box((0, 0, left, height), WHITE)
    pen.box((0, height - bottom, width, height), WHITE)
    pen.taken += [np.array([0, 0, left, height]), np.array([0, height - bottom, width, height])]
    least = _LEAST_TICK * camera.pixel_at(0)
    decade = 10.0 ** math.floor(math.log10(least))
    step = next(each * decade for each in (1, 2, 5, 10) if each * decade >= least)
    low, high = camera.rays([(left + 16, height - bottom - 4), (width - 20, 10)])[0]
    for axis in (0, 1):
        for number in range(math.ceil(low[axis] / step), math.floor(high[axis] / step) + 1):
            x, y, _ = camera.project(np.eye(3)[axis] * number * step)
            text = f"{'xy'[axis]}={number * step:.6g}"
            if axis == 0:
                pen.box((x, height - bottom - 6, x, height - bottom + 3), INK)
                pen.text((x, height - 10), text, INK, _SMALL_TEXT)
            else:
                pen.box((left - 2, y, left + 7, y), INK)
                pen.text((left - 1, y), text, INK, _SMALL_TEXT, (1, 0.5))


def draw_front(pen: Pen, camera: Camera, solid: Solid) -> None:
    """From its middle to just past its front. A front that points up or down has none."""
    way = solid.front[:2] * (1, -1)
    if (level := float(np.linalg.norm(way))) > 0.2:
        way = way / level
        depth = solid.width(np.append(way * (1, -1), 0)) / 2 / camera.pixel_at(0)
        tip = camera.project(solid.center)[:2] + way * max(depth + 4, 16)
        pen.arrow(tip - way * float(np.clip(depth + 4, 16, 38)), tip, FRONT)
