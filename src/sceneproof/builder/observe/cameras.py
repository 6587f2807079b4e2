"""Where the agent's camera stands."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sceneproof.builder.observe.inputs import CEILING, AgentView
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of, corners
from sceneproof.render.camera import Camera, Size, framed

VIEWS: dict[str, tuple[float, float]] = {
    "front": (0, 12),
    "back": (180, 12),
    "left": (-90, 12),
    "right": (90, 12),
    "top": (0, 90),
    "iso": (30, 32),
    "front_left": (-45, 32),
    "front_right": (45, 32),
    "back_left": (-135, 32),
    "back_right": (135, 32),
}
"""Azimuth and elevation."""
USUAL_SIZE: Size = (740, 556)
"""The camera stands where it would for this, so what hides what does not depend on the layout."""
EMPTY_BOX = np.array([[-2.0, -2.0, 0.0], [2.0, 2.0, 0.5]])
"""What is framed while there is nothing."""
MOST_POINTS = 20_000
"""An object with more than its share of these is framed by its box."""
_SCENE_FILL, _ROOM_FILL, _FOCUS_FILL = 0.86, 0.97, 0.66


def named_view(name: str, **fields: Any) -> AgentView:
    azimuth, elevation = VIEWS[name]
    return AgentView(azimuth=azimuth, elevation=elevation, **fields)


def camera_for(
    view: AgentView,
    points: Mapping[str, Floats],
    backdrops: Collection[str] = (),
    size: Size = USUAL_SIZE,
) -> Camera:
    """`points` holds the points of everything that is placed, by name."""
    focus = [name for name in view.focus if name in points]
    fill = _FOCUS_FILL if focus else _ROOM_FILL if CEILING in points else _SCENE_FILL
    names = focus or [name for name in foreground(points, backdrops) if name != CEILING]
    subjects = [points[name] for name in names]
    outlines = [
        each if len(each) * len(subjects) <= MOST_POINTS else corners(box_of(each))
        for each in subjects
    ]
    outline = np.vstack(outlines or [corners(EMPTY_BOX)])
    axes, box = axes_of(view.azimuth, view.elevation), box_of(outline)
    camera = framed(outline, axes, box, USUAL_SIZE, False, fill)
    local = camera.local(outline)
    shape = np.array(size) / min(size)
    spread = (np.abs(local[:, :2] / local[:, 2:]).max(axis=0) / shape).max()
    x, y = shape * max(spread, 1e-3) / fill / max(view.zoom, 1)
    # Zooming out steps back, since a wider lens would distort.
    back = float(camera.local(box.mean(axis=0))[2]) * max(1 / view.zoom - 1, 0)
    position = camera.position - back * axes[2] + view.shift
    return replace(camera, position=position, window=(-x, x, -y, y), size=size)


def foreground(names: Collection[str], backdrops: Collection[str]) -> list[str]:
    """A delivery's ground may reach to the horizon, and is framed only when it is all there is."""
    return [name for name in names if name not in backdrops] or list(names)


def axes_of(azimuth: float, elevation: float) -> Floats:
    """A camera's right, up and forward."""
    turn, rise = np.radians((azimuth, elevation))
    right = np.array([np.cos(turn), np.sin(turn), 0])
    back = np.array([np.sin(turn) * np.cos(rise), -np.cos(turn) * np.cos(rise), np.sin(rise)])
    return np.array([right, np.cross(back, right), -back]).round(15)
