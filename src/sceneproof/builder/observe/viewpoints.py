"""Where the agent's camera stands, and which walls it sees past."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sceneproof.builder.library import Library
from sceneproof.builder.space.solids import UP, Solid, heading
from sceneproof.builder.state import CEILING, INWARDS, AgentView, Screen, State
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
_SCENE_FILL, _ROOM_FILL, _FOCUS_FILL = 0.86, 0.97, 0.66
_MOST_POINTS = 20_000


def solids_of(state: State, library: Library) -> dict[str, Solid]:
    return {name: library.solid(item) for name, item in state.present.items()}


def camera_for(view: AgentView, solids: Mapping[str, Solid], size: Size = USUAL_SIZE) -> Camera:
    focus = [solids[name] for name in view.focus if name in solids]
    fill = _FOCUS_FILL if focus else _ROOM_FILL if CEILING in solids else _SCENE_FILL
    subjects = focus or [it for name, it in foreground(solids).items() if name != CEILING]
    points = _outline(subjects) if subjects else corners(EMPTY_BOX)
    axes, box = axes_of(view.azimuth, view.elevation), box_of(points)
    camera = framed(points, axes, box, USUAL_SIZE, False, fill)
    local = camera.local(points)
    shape = np.array(size) / min(size)
    spread = (np.abs(local[:, :2] / local[:, 2:]).max(axis=0) / shape).max()
    x, y = shape * max(spread, 1e-3) / fill / max(view.zoom, 1)
    # Zooming out steps back, since a wider lens would distort.
    back = float(camera.local(box.mean(axis=0))[2]) * max(1 / view.zoom - 1, 0)
    position = camera.position - back * axes[2] + view.shift
    return replace(camera, position=position, window=(-x, x, -y, y), size=size)


def foreground(solids: Mapping[str, Solid]) -> Mapping[str, Solid]:
    """A delivery's ground may reach to the horizon, and is framed only when it is all there is."""
    return {name: solid for name, solid in solids.items() if not solid.item.backdrop} or solids


def axes_of(azimuth: float, elevation: float) -> Floats:
    """Right, up and forward."""
    rise, outwards = np.radians(elevation), heading(azimuth)
    back, right = outwards * np.cos(rise) + UP * np.sin(rise), np.cross(UP, outwards)
    return np.array([right, np.cross(back, right), -back])


def cut_away(state: State, position: Floats) -> list[str]:
    """The ceiling, and the walls that stand between that place and the room."""
    cut = []
    for name, screens in screens_of(state).items():
        for number, each in enumerate(screens):
            assert state.site is not None
            sides = np.array([position[each.axis], state.site.middle[each.axis]]) - each.at
            if (each.axis == 2 or sides.prod() < 0) and state.view.focus != (name,):
                cut.append(f"{name}/{number}")
    if state.room is None:
        return cut
    size = np.array(state.room.size)
    behind = [name for name, way in INWARDS.items() if position @ way < -abs(size @ way) / 2]
    return cut + [name for name in (CEILING, *behind) if name in state.walls]


def cut_in_plan(state: State) -> list[str]:
    screens = screens_of(state).items()
    roofs = (f"{name}/{n}" for name, own in screens for n, it in enumerate(own) if it.axis == 2)
    return [*state.walls, *roofs]


def screens_of(state: State) -> dict[str, list[Screen]]:
    """Of each delivered thing. Its nth is drawn as the piece `name/n`."""
    found: dict[str, list[Screen]] = {}
    if state.site is not None:
        for each in state.site.screens:
            item = state.items.get(each.name) or state.site.surroundings.get(each.name)
            if item is not None and item.delivered:
                found.setdefault(each.name, []).append(each)
    return found


def _outline(solids: list[Solid]) -> Floats:
    share = _MOST_POINTS / len(solids)
    return np.vstack([
        solid.points if 0 < len(solid.points) <= share else corners(solid.box) for solid in solids
    ])  # fmt: skip
