"""Where things go in a step's image, and their headings."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sceneproof.builder import names
from sceneproof.builder.observe.pen import FRONT, GREY, INK, Pen, shortened
from sceneproof.builder.observe.viewpoints import USUAL_SIZE, VIEWS
from sceneproof.builder.state import AgentView
from sceneproof.geometry.arrays import Floats
from sceneproof.render.camera import Size

SIZE = WIDTH, HEIGHT = 1280, 900
_HEADER, _HEADING, _GAP = 48, 26, 4
STRIP = HEIGHT - _HEADER - USUAL_SIZE[1]
_LONG = 2.2
"""A scene so much wider than deep, like a production line, has its plan beneath the view."""
_CODE_BOX = (255, 226, 60)


class Pane(NamedTuple):
    corner: tuple[int, int]
    size: Size


def panes_for(bounds: Floats, plan: bool, strip: bool) -> list[Pane]:
    """The agent's view, then the plan."""
    (width, usual), height = USUAL_SIZE, HEIGHT - _HEADER - STRIP * strip
    across, deep, high = bounds[1] - bounds[0]
    if not plan:
        return [Pane((0, _HEADER), (WIDTH, height))]
    if not strip and across > _LONG * max(deep, high):
        below = Pane((0, _HEADER + usual + _HEADING), (WIDTH, STRIP - _HEADING))
        return [Pane((0, _HEADER), (WIDTH, usual)), below]
    beside = Pane((width + _GAP, _HEADER), (WIDTH - width - _GAP, height))
    return [Pane((0, _HEADER), (width, height)), beside]


def draw_code(pen: Pen, code: str | None) -> None:
    if code is not None:
        pen.box((0, 0, 252, _HEADER - 3), _CODE_BOX)
        pen.text((8, _HEADER / 2), "look code", INK, 26, (0, 0.5))
        pen.text((192, _HEADER / 2), code, INK, 42)


def draw_headings(
    pen: Pen, panes: list[Pane], code: str | None, view: AgentView, overlays: bool
) -> None:
    draw_code(pen, code)
    place = panes[0].size[0] - 4, _HEADER - _HEADING / 2
    pen.text(place, shortened(_described(view), 460), GREY, anchor=(1, 0.5))
    for (left, top), _ in panes[1:]:
        line = top - _HEADING / 2
        pen.text((left + 48, line), "plan, from above", GREY, anchor=(0, 0.5))
        if overlays:
            pen.arrow(np.array([WIDTH - 160, line]), np.array([WIDTH - 130, line]), FRONT)
            pen.text((WIDTH - 126, line), "an object's front", GREY, anchor=(0, 0.5))


def _described(view: AgentView) -> str:
    sides = (name for name, angles in VIEWS.items() if angles == (view.azimuth, view.elevation))
    words = [next(sides, f"azimuth {view.azimuth:.0f}, elevation {view.elevation:.0f}")]
    if view.focus:
        more = f" and {len(view.focus) - 1} more" if view.focus[1:] else ""
        words.append(f"on {names.label(view.focus[0])}{more}")
    words += [f"zoom {view.zoom:.3g}"] * (view.zoom != 1) + ["moved"] * any(view.shift)
    return f"camera: {', '.join(words)}"
