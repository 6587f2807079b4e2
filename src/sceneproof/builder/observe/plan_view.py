"""The scene from straight above, with its walls, a scale and the objects' fronts."""

from __future__ import annotations

import math

import numpy as np

from sceneproof.builder.observe.cameras import EMPTY_BOX, axes_of, foreground
from sceneproof.builder.observe.inputs import INWARDS, Staging
from sceneproof.builder.observe.staged_scene import StagedScene, Viewport
from sceneproof.builder.observe.visibility import LEAST_PIXELS
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import union
from sceneproof.geometry.tolerances import FAR
from sceneproof.render.camera import Camera, Size
from sceneproof.render.overlays import Canvas, round_step
from sceneproof.render.pen import GREY, INK, WHITE, Color
from sceneproof.render.views import outline

FRONT_COLOR: Color = (225, 0, 170)
"""Few things have this colour."""
SMALL_TEXT = 13
FEW_OBJECTS = 12
"""Up to so many, every object gets its arrow, and its name in both viewports."""
_RULERS = 50, 22
"""The pixels that the scale takes at the left and at the bottom."""
_MARGINS = np.array([26, 30])
_COLORS: dict[str, Color] = {"wall": (70, 76, 88), "door": (214, 120, 20), "window": (40, 150, 230)}
_LEAST_TICK_PIXELS, _LEAST_PIXELS_FOR_ARROW = 56, 14
_LEAST_SPAN = 1e-4
_GROUND_SHOWN = 0.5
"""How much of a delivery's ground is shown, against the span of its objects."""


def plan_bounds(staged: StagedScene) -> Floats:
    if not staged.boxes:
        return EMPTY_BOX
    near = union(np.array([staged.boxes[n] for n in foreground(staged.boxes, staged.backdrops)]))
    reach = _GROUND_SHOWN * np.ptp(near, axis=0).max()
    return np.clip(union(np.array([*staged.boxes.values()])), near[0] - reach, near[1] + reach)


def render_plan(staged: StagedScene, size: Size) -> Viewport:
    """The scene fills what the rulers and the walls' names leave."""
    box, rulers = plan_bounds(staged), np.array(_RULERS)
    sides = box[1] - box[0]
    spans = np.maximum(sides[:2], max(0.5 * sides[2], _LEAST_SPAN))
    pixel = (spans / (size - rulers - 2 * _MARGINS)).max()
    x, y = np.array(size) * pixel / 2
    position = np.append(box.mean(axis=0)[:2] - rulers * pixel / 2, max(box[1, 2], 0) + 1)
    camera = Camera(position, axes_of(0, 90), (-x, x, -y, y), size, orthographic=True)
    # In a plan, a shadow would look like a footprint.
    plan = staged.viewport(camera, staged.staging.cut_in_plan(), shadows=False)
    _draw_edges(plan)
    return plan


def draw_walls(canvas: Canvas, staging: Staging, named: bool) -> None:
    """As in an architect's plan. Rendered, they would hide their own doors."""
    if staging.room is None:
        return
    pen, half = canvas.pen, np.array(staging.room.size) / 2
    thickness = 6 * canvas.camera.pixel_at(0)

    def band(wall: str, start: float, end: float, color: Color) -> Floats:
        inwards = np.array(INWARDS[wall])
        along, face = np.abs(inwards[[1, 0, 2]]), -inwards * half
        ends = [face + along * start, face + along * end - inwards * thickness]
        pixels = canvas.camera.project(ends)[:, :2]
        pen.box(np.sort(pixels, axis=0), color)
        return np.asarray(pixels.mean(axis=0))

    for wall in staging.walls:
        reach = half[int(INWARDS[wall][1] == 0)] + thickness
        middle = band(wall, -reach, reach, _COLORS["wall"])
        if named:
            outwards = np.array(INWARDS[wall][:2]) * (-1, 1)
            pen.text(middle + 13 * outwards, wall, GREY, SMALL_TEXT, upright=outwards[0] != 0)
    for each in staging.room.openings:
        color, reach = _COLORS[each.what], each.width / 2
        middle = band(each.wall, each.along - reach, each.along + reach, color)
        if named:
            inwards = np.array(INWARDS[each.wall][:2]) * (1, -1)
            place, upright = middle + 11 * inwards, inwards[0] != 0
            pen.text(place, each.what, color, SMALL_TEXT, halo=True, upright=upright)


def draw_rulers(canvas: Canvas) -> None:
    pen, camera = canvas.pen, canvas.camera
    (width, height), (left, bottom) = camera.size, _RULERS
    for margin in ((0, 0, left, height), (0, height - bottom, width, height)):
        pen.box(margin, WHITE)
        pen.reserve(margin)
    step = round_step(_LEAST_TICK_PIXELS * camera.pixel_at(0))
    low, high = camera.rays([(left + 16, height - bottom - 4), (width - 20, 10)])[0]
    for axis in (0, 1):
        for number in range(math.ceil(low[axis] / step), math.floor(high[axis] / step) + 1):
            x, y, _ = camera.project(np.eye(3)[axis] * number * step)
            text = f"{'xy'[axis]}={number * step:.6g}"
            if axis == 0:
                pen.box((x, height - bottom - 6, x, height - bottom + 3), INK)
                pen.text((x, height - 10), text, INK, SMALL_TEXT)
            else:
                pen.box((left - 2, y, left + 7, y), INK)
                pen.text((left - 1, y), text, INK, SMALL_TEXT, (1, 0.5))


def draw_fronts(plan: Viewport, staged: StagedScene) -> None:
    """An arrow from each object's middle to just past its front, unless that faces up or down."""
    camera, pixel = plan.canvas.camera, plan.canvas.camera.pixel_at(0)
    least_size = _LEAST_PIXELS_FOR_ARROW * pixel if len(staged.movable) > FEW_OBJECTS else 0
    for name in staged.movable:
        turn, center = staged.staging.objects[name].turn, staged.boxes[name].mean(axis=0)
        seen = (
            plan.objects.pixels[name] >= LEAST_PIXELS and staged.size(name)[:2].max() >= least_size
        )
        if not seen or name in staged.backdrops or np.linalg.norm(turn[1, :2]) <= 0.2:
            continue
        footprints = [
            (outline(staged.snapshot, [part]) - center)[:, :2] for part in staged.drawn(name)
        ]
        tolerance = 0.02 * staged.size(name)[:2].max()
        if turn[2, 2] > 0.999 and all(_is_round(each, tolerance) for each in footprints):
            continue
        front = -turn[1, :2] / np.linalg.norm(turn[1, :2])
        length = max(np.ptp(np.vstack(footprints) @ front) / 2 / pixel + 4, 16)
        heading = front * (1, -1)
        tip = camera.project(center)[:2] + heading * length
        plan.canvas.pen.arrow(tip - heading * min(length, 38), tip, FRONT_COLOR)


def _is_round(points: Floats, tolerance: float) -> bool:
    """Whether points in plan fill a circle about the origin, like a pot's, which has no front."""
    reaches = (points @ [[1, -1, 0, 0], [0, 0, 1, -1]]).max(axis=0)
    diagonal = np.abs(points.sum(axis=1)).max() / np.sqrt(2)
    return bool(np.linalg.norm(points, axis=1).max() - min(*reaches, diagonal) <= tolerance)


def _draw_edges(plan: Viewport) -> None:
    """Lines where the height jumps: from above, a chair's back has the colour of its seat."""
    depth = np.minimum(plan.canvas.frame.depth, FAR, dtype=np.float32)
    owners, least = plan.objects.nearest, 3 * plan.canvas.camera.pixel_at(0)
    edges = np.zeros(depth.shape, dtype=bool)
    for a, b in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        drop = depth[a] - depth[b]
        steep = (np.abs(drop) > least) | (owners[a] != owners[b])
        edges[a] |= steep & (drop > 0)  # On the lower side, so that small things keep their colour.
        edges[b] |= steep & (drop <= 0)
    plan.canvas.pen.blend(INK, 0.43 * edges)
