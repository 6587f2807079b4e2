"""The one image of a step: the look code, the agent's view, a plan, and new objects."""

from __future__ import annotations

import io
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from PIL import Image

from sceneproof.builder.observe.annotations import FRONT_COLOR, annotate, draw_walls
from sceneproof.builder.observe.cameras import USUAL_SIZE, VIEWS
from sceneproof.builder.observe.inputs import AgentView, Staging
from sceneproof.builder.observe.new_objects import Strip, kinds_to_show
from sceneproof.builder.observe.staged_scene import StagedScene
from sceneproof.builder.observe.visibility import Hidden, shown_and_hidden
from sceneproof.geometry.arrays import Floats
from sceneproof.render.camera import Size
from sceneproof.render.pen import GREY, INK, WHITE, Pen, shortened
from sceneproof.render.renderer import Renderer
from sceneproof.scene.scene import Scene

_WIDTH, _HEIGHT = 1280, 900
HEADER, _HEADING, _GAP = 48, 26, 4
_STRIP_HEIGHT = _HEIGHT - HEADER - USUAL_SIZE[1]
_LONG = 2.2
"""A scene so much wider than deep, like a production line, has its plan beneath the view."""
_CODE_COLOR = (255, 226, 60)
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
        self._strip = Strip()

    def draw(
        self, scene: Scene, staging: Staging, code: str | None, without: Collection[str] = ()
    ) -> Picture:
        """`without` may hold "overlays", "plan" and "staging", which is the strip."""
        staged, overlays = self._staged(scene, staging), "overlays" not in without
        kinds = [] if "staging" in without else kinds_to_show(staged)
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
