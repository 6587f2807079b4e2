"""The one image of a step: the look code, the agent's view, a plan, and a strip of new objects."""

import io
from collections.abc import Collection, Hashable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from sceneproof.builder.observe.annotations import FRONT_COLOR, SMALL_TEXT, annotate, draw_walls
from sceneproof.builder.observe.cameras import USUAL_SIZE, VIEWS, axes_of
from sceneproof.builder.observe.inputs import AgentView, Staging
from sceneproof.builder.observe.staged_scene import BACKDROP, Hidden, StagedScene, shown_and_hidden
from sceneproof.geometry.arrays import Floats
from sceneproof.render.camera import Size, framed
from sceneproof.render.pen import GREY, INK, WHITE, Pen, shortened, size_of
from sceneproof.render.renderer import Renderer, RenderScene, render
from sceneproof.render.views import outline
from sceneproof.scene.scene import Scene

_WIDTH, _HEIGHT = 1280, 900
HEADER, _HEADING, _GAP = 48, 26, 4
_STRIP_HEIGHT = _HEIGHT - HEADER - USUAL_SIZE[1]
_LONG = 2.2
"""A scene so much wider than deep, like a production line, has its plan beneath the view."""
_CODE_COLOR = (255, 226, 60)
_TITLE_HEIGHT, _TITLE_TEXT = 26, 16
_USUAL_KINDS, _MOST_KINDS = 3, 6
"""The strip has more than the usual number of kinds only to show those that were never seen."""
_BETWEEN_SIDES, _BETWEEN_KINDS = 3, 12
_Pane = tuple[tuple[int, int], Size]
"""A viewport's top left corner and size."""


@dataclass(frozen=True)
class Picture:
    png: bytes
    shown: frozenset[str]
    """The objects that can be made out in it."""
    hidden: dict[str, Hidden]
    """Placed objects that are covered or too small, but not those that a close-up leaves out."""


class StepPainter:
    """Reuses meshes, materials and textures from step to step, so keep one for each world."""

    def __init__(self) -> None:
        self._renderer: Renderer | None = None
        self._strip = _Strip()

    def draw(
        self, scene: Scene, staging: Staging, code: str | None, without: Collection[str] = ()
    ) -> Picture:
        """`without` may hold "overlays", "plan" and "staging", which is the strip."""
        staged, overlays = self._staged(scene, staging), "overlays" not in without
        kinds = [] if "staging" in without else _kinds_for_strip(staged)
        panes = _panes(staged.plan_bounds(), "plan" not in without, bool(kinds))
        camera = staged.camera(staging.view, panes[0][1])
        viewports = [staged.viewport(camera, staging.cut_away(camera.position))]
        viewports += [staged.plan(size) for _, size in panes[1:]]
        if overlays:
            annotate(staged, viewports)
        elif viewports[1:]:
            draw_walls(viewports[1].canvas, staging, named=False)
        pen = Pen(Image.new("RGB", (_WIDTH, _HEIGHT), WHITE))
        for (corner, _), viewport in zip(panes, viewports, strict=True):
            pen.image.paste(viewport.canvas.image, corner)
        draw_code(pen, code)
        _draw_headings(pen, panes, staging, overlays)
        if kinds:
            strip = self._strip.draw(staged, kinds, (_WIDTH, _STRIP_HEIGHT), overlays)
            pen.image.paste(strip, (0, _HEIGHT - _STRIP_HEIGHT))
        shown, hidden = shown_and_hidden(staged, viewports)
        shown.update(*kinds)
        hidden = {name: why for name, why in hidden.items() if name not in shown}
        file = io.BytesIO()
        pen.image.save(file, "PNG", compress_level=1)
        return Picture(file.getvalue(), frozenset(shown), hidden)

    def portrait(self, scene: Scene, staging: Staging, size: Size) -> Image.Image:
        """The whole scene with nothing written on it, from the agent's side if that is oblique."""
        staged, view = self._staged(scene, staging), staging.view
        if view.focus or not 15 <= view.elevation <= 60:
            view = AgentView()
        view = AgentView(azimuth=view.azimuth, elevation=view.elevation, zoom=0.95)
        camera = staged.camera(view, (2 * size[0], 2 * size[1]))
        return staged.viewport(camera, staging.cut_away(camera.position)).canvas.image.reduce(2)

    def _staged(self, scene: Scene, staging: Staging) -> StagedScene:
        self._renderer = Renderer(scene, self._renderer)
        return StagedScene(self._renderer, staging)


def draw_code(pen: Pen, code: str | None) -> None:
    if code is not None:
        pen.box((0, 0, 252, HEADER - 3), _CODE_COLOR)
        pen.text((8, HEADER / 2), "look code", INK, 26, (0, 0.5))
        pen.text((192, HEADER / 2), code, INK, 42)


def _panes(bounds: Floats, has_plan: bool, has_strip: bool) -> list[_Pane]:
    """The agent's view, then the plan."""
    (width, usual), height = USUAL_SIZE, _HEIGHT - HEADER - _STRIP_HEIGHT * has_strip
    across, deep, high = bounds[1] - bounds[0]
    if not has_plan:
        return [((0, HEADER), (_WIDTH, height))]
    if not has_strip and across > _LONG * max(deep, high):
        below = (0, HEADER + usual + _HEADING), (_WIDTH, _STRIP_HEIGHT - _HEADING)
        return [((0, HEADER), (_WIDTH, usual)), below]
    beside = (width + _GAP, HEADER), (_WIDTH - width - _GAP, height)
    return [((0, HEADER), (width, height)), beside]


def _draw_headings(pen: Pen, panes: list[_Pane], staging: Staging, overlays: bool) -> None:
    place = panes[0][1][0] - 4, HEADER - _HEADING / 2
    pen.text(place, shortened(_describe_view(staging), 460), GREY, anchor=(1, 0.5))
    for (left, top), _ in panes[1:]:
        y = top - _HEADING / 2
        pen.text((left + 48, y), "plan, from above", GREY, anchor=(0, 0.5))
        if overlays:
            tip = np.array([_WIDTH - 130, y])
            pen.arrow(tip - (30, 0), tip, FRONT_COLOR)
            pen.text((tip[0] + 4, y), "an object's front", GREY, anchor=(0, 0.5))


def _describe_view(staging: Staging) -> str:
    view = staging.view
    sides = (name for name, angles in VIEWS.items() if angles == (view.azimuth, view.elevation))
    words = [next(sides, f"azimuth {view.azimuth:.0f}, elevation {view.elevation:.0f}")]
    if view.focus:
        first, others = staging.objects.get(view.focus[0]), len(view.focus) - 1
        more = f" and {others} more" if others else ""
        words.append(f"on {(first and first.label) or view.focus[0]}{more}")
    words += [f"zoom {view.zoom:.3g}"] * (view.zoom != 1) + ["moved"] * any(view.shift)
    return f"camera: {', '.join(words)}"


def _kinds_for_strip(staged: StagedScene) -> list[list[str]]:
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


class _Strip:
    """New objects, each alone from three sides. A picture is kept while its object is unchanged."""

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
