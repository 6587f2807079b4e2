"""Which objects get a label, and in which viewport."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from sceneproof.builder.observe.inputs import INWARDS
from sceneproof.builder.observe.plan_view import FEW_OBJECTS, SMALL_TEXT
from sceneproof.builder.observe.staged_scene import StagedScene, Viewport
from sceneproof.geometry.boxes import box_gaps
from sceneproof.render.pen import GREY, size_of

_MOST_NAMES = 40
_NEAR, _FAIR = 75.0, 200.0
"""The most that a label may cost where it is optional, and where another viewport could take it."""
_LARGE_IN_PLAN = 150
"""The pixels with which an object is better named in the plan."""
_SMALLEST_PILE = 6
_LARGEST_IN_A_PILE = 0.45
"""Metres. Furniture is moved piece by piece, and needs its names."""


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
        placer.name_objects(
            viewport.objects, {n: texts[n] for n in smallest_first}, max_cost=max_cost
        )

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
    if len(texts) <= FEW_OBJECTS:
        add(plan, [*texts], _FAIR)
        add(main, [*texts], _FAIR)
    elif focus:
        add(main, [*texts], _NEAR)


def name_walls(staged: StagedScene, viewport: Viewport) -> None:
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
