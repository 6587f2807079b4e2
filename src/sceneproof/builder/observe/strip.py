"""New objects, each alone from three sides."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from PIL import Image

from sceneproof.builder import names
from sceneproof.builder.observe.pen import FRONT, GREY, WHITE, Pen, shortened, size_of
from sceneproof.builder.observe.scenery import Scenery
from sceneproof.builder.observe.viewpoints import axes_of
from sceneproof.builder.space.solids import Solid
from sceneproof.builder.state import UNTURNED, Item, State
from sceneproof.geometry.boxes import corners
from sceneproof.render.camera import Size, framed
from sceneproof.render.exposure import Lighting

TITLE = 26
_ROOMY, _MOST = 3, 6
"""Kinds in one strip. Only those never seen make it more crowded than the first."""
_GAP = 3


@dataclass(frozen=True)
class Exhibit:
    """One kind."""

    objects: list[str]
    item: Item
    """As it is drawn: unturned, so that the sides are its own."""
    news: str


def exhibits_of(state: State, fresh: Collection[str]) -> list[Exhibit]:
    kinds: dict[tuple[str, str], list[str]] = {}
    for name, item in state.items.items():
        if not item.placed or name in fresh or item.kind in fresh:
            kinds.setdefault((item.kind, item.asset), []).append(name)

    def is_due(group: list[str]) -> bool:
        return any(
            not state.items[name].seen or name in fresh or name in state.view.focus
            for name in group
        )

    groups = sorted(kinds.values(), key=lambda group: all(state.items[n].seen for n in group))
    due = [group for group in groups if is_due(group)][:_MOST]
    chosen = due + [group for group in groups if not is_due(group)][: max(_ROOMY - len(due), 0)]
    return [_exhibit(group, state) for group in chosen]


def draw_sides(
    scenery: Scenery, solid: Solid, size: Size, studio: Lighting, overlays: bool
) -> Image.Image:
    """`scenery` holds the solid alone."""
    image, (width, height) = Image.new("RGB", size, WHITE), size
    third, half = width // 3, (height - _GAP) // 2
    if width > 2.5 * height:
        boxes = [(n * (third + _GAP), 0, third, height) for n in range(3)]
    elif width > height:
        boxes = [(0, 0, width - third - _GAP, height)]
        boxes += [(width - third, n * (half + _GAP), third, half) for n in range(2)]
    else:
        low, side = 2 * height // 5, (width - _GAP) // 2
        boxes = [(0, 0, width, height - low - _GAP)]
        boxes += [(n * (side + _GAP), height - low, side, low) for n in range(2)]
    points = solid.points if len(solid.points) else corners(solid.box)
    sides = (("", -35, 24), ("front", 0, 0), ("right", 90, 0))
    for (side_name, *angles), (x, y, *pane) in zip(sides, boxes, strict=True):
        flat = bool(side_name)
        camera = framed(points, axes_of(*angles), solid.box, (pane[0], pane[1]), flat, 0.78)
        pen = Pen(scenery.shoot(camera, studio).image)
        if overlays and flat:
            pen.text((2, 2), side_name, GREY, 13, (0, 0), halo=True)
        elif overlays:
            way = camera.axes[:2, 1] * (-1, 1)
            way /= np.linalg.norm(way)
            tip = np.array(pane) - (50, 14)
            pen.arrow(tip - 36 * way, tip, FRONT)
            pen.text(tip, "front", FRONT, 13, (-0.1, 0.4), halo=True)
        image.paste(pen.image, (x, y))
    return image


def draw_title(pen: Pen, left: int, top: int, width: int, exhibit: Exhibit, solid: Solid) -> None:
    count = len(exhibit.objects)
    name = names.label(exhibit.objects[0])
    facts = " x ".join(f"{side:.3g}" for side in solid.size.round(4)) + " m"
    title, news = f"{name} ({count})" if count > 1 else name, f"{exhibit.news}, {facts}"
    if size_of(title, 16)[0] + size_of(news, 13)[0] + 16 <= width:
        pen.text((left + width, top + TITLE / 2 + 1), news, GREY, 13, (1, 0.5))
    else:
        pen.text((left + 2, top + TITLE + 1), facts, GREY, 13, (0, 0), halo=True)
    pen.text((left + 2, top + TITLE / 2), shortened(title, width - 8, 16), size=16, anchor=(0, 0.5))


def _exhibit(group: list[str], state: State) -> Exhibit:
    items = [state.items[name] for name in group]
    item = items[0].model_copy(update={"center": (0, 0, 0), "rotation": UNTURNED})
    return Exhibit(group, item, "changed" if all(each.placed for each in items) else "unplaced")
