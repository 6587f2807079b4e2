"""What is drawn over the viewports: labels, a grid, and the plan's walls, rulers and arrows."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from sceneproof.builder.observe.inputs import FLOOR, INWARDS, Staging
from sceneproof.builder.observe.staged_scene import LEAST_PIXELS, RULERS, StagedScene, Viewport
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_gaps
from sceneproof.render.overlays import Canvas, grid_lines, round_step
from sceneproof.render.pen import GREY, INK, WHITE, Color, size_of
from sceneproof.render.views import outline

FRONT_COLOR: Color = (225, 0, 170)
"""Few things have this colour."""
SMALL_TEXT = 13
_FEW_OBJECTS = 12
"""Up to so many, every object gets its arrow, and its name in both viewports."""
_COLORS: dict[str, Color] = {"wall": (70, 76, 88), "door": (214, 120, 20), "window": (40, 150, 230)}
_LEAST_TICK_PIXELS, _LEAST_PIXELS_FOR_ARROW = 56, 14
_MOST_NAMES = 40
_NEAR, _FAIR = 75.0, 200.0
"""The most that a label may cost where it is optional, and where another viewport could take it."""
_LARGE_IN_PLAN = 150
"""The pixels with which an object is better named in the plan."""
_SMALLEST_PILE = 6
_LARGEST_IN_A_PILE = 0.45
"""Metres. Furniture is moved piece by piece, and needs its names."""


def annotate(staged: StagedScene, viewports: Sequence[Viewport]) -> None:
    """The agent's view comes first, and then the plan if there is one."""
    for viewport in viewports if staged.staging.ruled else ():
        strength, _ = grid_lines(viewport.canvas.camera, normal=2, level=0.0, spacing=1.0)
        viewport.canvas.pen.blend(INK, strength.clip(max=0.2) * viewport.objects.mask(FLOOR))
    viewports[0].canvas.axes()
    _name_walls(staged, viewports[0])
    for plan in viewports[1:]:
        draw_walls(plan.canvas, staged.staging, named=True)
        _draw_rulers(plan.canvas)
        _draw_fronts(plan, staged)
    name_objects(staged, viewports)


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


def _draw_rulers(canvas: Canvas) -> None:
    pen, camera = canvas.pen, canvas.camera
    (width, height), (left, bottom) = camera.size, RULERS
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


def _draw_fronts(plan: Viewport, staged: StagedScene) -> None:
    """An arrow from each object's middle to just past its front, unless that faces up or down."""
    camera, pixel = plan.canvas.camera, plan.canvas.camera.pixel_at(0)
    least_size = _LEAST_PIXELS_FOR_ARROW * pixel if len(staged.movable) > _FEW_OBJECTS else 0
    for name in staged.movable:
        turn, center = staged.staging.objects[name].turn, staged.boxes[name].mean(axis=0)
        span, pixels = staged.size(name)[:2].max(), plan.objects.pixels[name]
        is_small = pixels < LEAST_PIXELS or span < least_size
        if is_small or name in staged.backdrops or np.linalg.norm(turn[1, :2]) <= 0.2:
            continue
        drawn = [part for part in staged.parts[name] if part in staged.snapshot.numbers]
        footprints = [(outline(staged.snapshot, [part]) - center)[:, :2] for part in drawn]
        if turn[2, 2] > 0.999 and all(_is_round(each, 0.02 * span) for each in footprints):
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


def name_objects(staged: StagedScene, viewports: Sequence[Viewport]) -> None:
    """Every object once, where there is room for it. The agent's view names each kind."""
    main, plan = viewports[0], viewports[-1]
    objects, focus = staged.staging.objects, staged.staging.view.focus
    texts = {name: objects[name].label or name for name in staged.movable}
    # A close-up names every copy, since that is how one of them is picked out.
    for pile in () if focus else _piles(staged):
        clearest = max(pile, key=main.objects.pixels.__getitem__)
        texts[clearest] = f"{staged.kind(clearest)} ({len(pile)})"
        texts = {name: text for name, text in texts.items() if name == clearest or name not in pile}

    def add(viewport: Viewport, wanted: Sequence[str], max_cost: float = np.inf) -> None:
        placer, pixels = viewport.canvas.placer, viewport.objects.pixels
        seen = [name for name in wanted if pixels[name] and name not in placer.named]
        smallest_first = sorted(seen[: _MOST_NAMES - len(placer.named)], key=pixels.__getitem__)
        labels = {name: texts[name] for name in smallest_first}
        placer.name_objects(viewport.objects, labels, max_cost=max_cost)

    def unnamed() -> list[str]:
        left = [n for n in texts if all(n not in each.canvas.placer.named for each in viewports)]
        return sorted(left, key=lambda name: objects[name].seen)

    add(main, [name for name in focus if name in texts])
    by_kind = {staged.kind(n): n for n in sorted(texts, key=main.objects.pixels.__getitem__)}
    add(main, [*by_kind.values()], _FAIR)
    add(plan, [name for name in texts if plan.objects.pixels[name] >= _LARGE_IN_PLAN], _NEAR)
    crowded = focus or len(texts) > _MOST_NAMES
    for max_cost in (_NEAR, _FAIR) if crowded else (_NEAR, _FAIR, np.inf):
        add(main, unnamed(), max_cost)
        add(plan, unnamed(), max_cost)
    if len(texts) <= _FEW_OBJECTS:
        add(plan, [*texts], _FAIR)
        add(main, [*texts], _FAIR)
    elif focus:
        add(main, [*texts], _NEAR)


def _name_walls(staged: StagedScene, viewport: Viewport) -> None:
    """High on each wall, at a place where nothing stands before it."""
    room, camera = staged.staging.room, viewport.canvas.camera
    if room is None:
        return
    for wall in staged.staging.walls:
        inwards, (across, down) = np.array(INWARDS[wall]), np.array(size_of(wall, SMALL_TEXT)) // 2
        for height, along in product((0.9, 0.65, 0.4), (0, 0.15, -0.15, 0.3, -0.3)):
            point = (inwards[[1, 0, 2]] * along - inwards / 2 + (0, 0, height)) * room.size
            pixel = camera.project(point)[:2]
            if ((pixel > (across, down)) & (pixel < camera.size)).all():
                x, y = pixel.astype(int)
                under = viewport.objects.nearest[y - down : y + down, x - across : x + across]
                if (under == viewport.objects.numbers[wall]).all():
                    viewport.canvas.pen.text(pixel, wall, GREY, SMALL_TEXT, halo=True)
                    break


def _piles(staged: StagedScene) -> Iterator[list[str]]:
    """Groups of small copies that stand so close together that one label serves them all."""
    kinds: dict[str, list[str]] = {}
    for name in staged.movable:
        if staged.size(name).max() <= _LARGEST_IN_A_PILE:
            kinds.setdefault(staged.kind(name), []).append(name)
    for copies in kinds.values():
        boxes = np.array([staged.boxes[name] for name in copies])
        reach, left = staged.size(copies[0]).max() / 2, np.ones(len(copies), dtype=bool)
        while left.sum() >= _SMALLEST_PILE:
            pile = [int(left.argmax())]
            left[pile] = False
            for index in pile:
                near = np.flatnonzero(left & (box_gaps(boxes[index], boxes) <= reach))
                left[near] = False
                pile += near.tolist()
            if len(pile) >= _SMALLEST_PILE:
                yield [copies[index] for index in pile]
