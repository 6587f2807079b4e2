"""The strip at the bottom of a step's image: new objects, each alone from three sides."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
from PIL import Image

from sceneproof.builder.observe.annotations import FRONT_COLOR, SMALL_TEXT
from sceneproof.builder.observe.cameras import axes_of
from sceneproof.builder.observe.staged_scene import BACKDROP, StagedScene
from sceneproof.render.camera import Size, framed
from sceneproof.render.frames import render
from sceneproof.render.pen import GREY, WHITE, Pen, shortened, size_of
from sceneproof.render.renderer import RenderScene
from sceneproof.render.views import outline

_TITLE_HEIGHT, _TITLE_TEXT = 26, 16
_USUAL_KINDS, _MOST_KINDS = 3, 6
"""The strip has more than the usual number of kinds only to show those that were never seen."""
_BETWEEN_SIDES, _BETWEEN_KINDS = 3, 12


def kinds_to_show(staged: StagedScene) -> list[list[str]]:
    """The names of the unplaced and the fresh objects, by kind; those never seen come first."""
    objects, focus = staged.staging.objects, staged.staging.view.focus
    kinds: dict[tuple[str, str], list[str]] = {}
    for name, each in objects.items():
        if (each.fresh or not each.placed) and not each.fixed:
            kinds.setdefault((staged.kind(name), each.asset), []).append(name)

    def is_due(names: list[str]) -> bool:
        return any(not objects[n].seen or objects[n].fresh or n in focus for n in names)

    groups = sorted(kinds.values(), key=lambda names: all(objects[name].seen for name in names))
    due = [names for names in groups if is_due(names)][:_MOST_KINDS]
    return due + [names for names in groups if not is_due(names)][: max(_USUAL_KINDS - len(due), 0)]


class Strip:
    """Keeps each kind's picture for as long as it stays in the strip unchanged."""

    def __init__(self) -> None:
        self._pictures: dict[Hashable, Image.Image] = {}

    def draw(
        self, staged: StagedScene, kinds: list[list[str]], size: Size, overlays: bool
    ) -> Image.Image:
        pen, earlier, self._pictures = Pen(Image.new("RGB", size, WHITE)), self._pictures, {}
        pitch = (size[0] + _BETWEEN_KINDS) // len(kinds)
        cell = pitch - _BETWEEN_KINDS, size[1] - _TITLE_HEIGHT
        for number, names in enumerate(kinds):
            objects, alone = [staged.staging.objects[n] for n in names], staged.alone(names[0])
            sides = " x ".join(f"{side:.3g}" for side in np.ptp(outline(alone), axis=0).round(4))
            key = objects[0].asset or objects[0], sides, cell, overlays
            self._pictures[key] = earlier.get(key) or _three_sides(alone, cell, overlays)
            pen.image.paste(self._pictures[key], (number * pitch, _TITLE_HEIGHT))
            title = (objects[0].label or names[0]) + (f" ({len(names)})" if names[1:] else "")
            status = "changed" if all(each.placed for each in objects) else "unplaced"
            _draw_title(pen, number * pitch, cell[0], title, status, f"{sides} m")
        return pen.image


def _three_sides(alone: RenderScene, size: Size, overlays: bool) -> Image.Image:
    image, points = Image.new("RGB", size, WHITE), outline(alone)
    sides = (("", -35, 24), ("front", 0, 0), ("right", 90, 0))
    for (side, *angles), (x, y, width, height) in zip(sides, _split(*size), strict=True):
        camera = framed(points, axes_of(*angles), alone.bounds, (width, height), bool(side), 0.78)
        pen = Pen(render(alone, camera, backdrop=BACKDROP).image)
        if overlays and side:
            pen.text((2, 2), side, GREY, SMALL_TEXT, (0, 0), halo=True)
        elif overlays:
            heading, tip = camera.axes[:2, 1] * (-1, 1), np.array([width - 50, height - 14])
            pen.arrow(tip - 36 * heading / np.linalg.norm(heading), tip, FRONT_COLOR)
            pen.text(tip, "front", FRONT_COLOR, SMALL_TEXT, (-0.1, 0.4), halo=True)
        image.paste(pen.image, (x, y))
    return image


def _split(width: int, height: int) -> list[tuple[int, int, int, int]]:
    """Three rectangles as left, top, width and height. The first is the largest."""
    gap, third = _BETWEEN_SIDES, width // 3
    if width > 2.5 * height:
        return [(n * (third + gap), 0, third, height) for n in range(3)]
    if width > height:
        half = (height - gap) // 2
        beside = [(width - third, n * (half + gap), third, half) for n in range(2)]
        return [(0, 0, width - third - gap, height), *beside]
    low, half = 2 * height // 5, (width - gap) // 2
    beneath = [(n * (half + gap), height - low, half, low) for n in range(2)]
    return [(0, 0, width, height - low - gap), *beneath]


def _draw_title(pen: Pen, left: int, width: int, title: str, status: str, sides: str) -> None:
    facts, middle = f"{status}, {sides}", _TITLE_HEIGHT / 2
    if size_of(title, _TITLE_TEXT)[0] + size_of(facts, SMALL_TEXT)[0] + 16 <= width:
        pen.text((left + width, middle + 1), facts, GREY, SMALL_TEXT, (1, 0.5))
    else:
        pen.text((left + 2, _TITLE_HEIGHT + 1), sides, GREY, SMALL_TEXT, (0, 0), halo=True)
    title = shortened(title, width - 8, _TITLE_TEXT)
    pen.text((left + 2, middle), title, size=_TITLE_TEXT, anchor=(0, 0.5))
