"""What is written over the agent's view and the plan."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from sceneproof.builder.observe import plan
from sceneproof.builder.observe.labels import Labels
from sceneproof.builder.observe.pen import GREY, Color, Pen, size_of
from sceneproof.builder.observe.piles import piles_of
from sceneproof.builder.observe.scenery import Scenery, Shot
from sceneproof.builder.observe.sight import LEAST_PIXELS
from sceneproof.builder.space.solids import Solid
from sceneproof.builder.state import INWARDS, State
from sceneproof.render.camera import Camera

_AXES: tuple[Color, ...] = ((205, 30, 30), (10, 125, 50), (20, 85, 220))
_FEW = 12
"""Up to so many objects, each is named in both pictures."""
_MOST_NAMES = 40
_NEAR, _FAIR = 75.0, 200.0
"""The most that a label may cost where it is not needed, and where there is another picture."""
_LARGE = 150
"""The pixels with which an object is better named in the plan."""
_LEAST_FOR_ARROW = 14


def annotate(
    state: State, solids: Mapping[str, Solid], scenery: Scenery, shots: Sequence[Shot]
) -> list[Labels]:
    """Draws on the shots' images: the agent's view, then the plan if there is one."""
    objects = [name for name in state.items if name in solids]
    pens = [Pen(shot.image) for shot in shots]
    _axes(pens[0], shots[0].camera)
    _wall_names(pens[0], shots[0], state, scenery)
    for pen, shot in zip(pens[1:], shots[1:], strict=True):
        if state.room is not None:
            plan.draw_walls(pen, shot.camera, state.room, named=True)
        plan.draw_rulers(pen, shot.camera)
        for name in objects:
            large = solids[name].size[:2].max() >= _LEAST_FOR_ARROW * shot.camera.pixel_at(0)
            seen = shot.pixels[name] >= LEAST_PIXELS and (large or len(objects) <= _FEW)
            if seen and not solids[name].item.backdrop and not _is_round(solids[name]):
                plan.draw_front(pen, shot.camera, solids[name])
    clear = {name for name in objects if not solids[name].item.backdrop}
    texts = {}
    # A close-up names every copy, since that is how one of them is picked out.
    for pile in () if state.view.focus else piles_of(solids, objects):
        clearest = max(pile, key=shots[0].pixels.__getitem__)
        texts[clearest] = f"{state.items[clearest].kind} ({len(pile)})"
        objects = [name for name in objects if name == clearest or name not in pile]
    labels = [Labels(*each, scenery, clear, texts) for each in zip(pens, shots, strict=True)]
    _name(state, objects, shots, labels)
    for each in labels:
        each.draw()
    return labels


def _name(state: State, objects: list[str], shots: Sequence[Shot], labels: list[Labels]) -> None:
    """Every object once, where there is room for it. The agent's view names each kind."""

    def add(at: int, wanted: Sequence[str], dearest: float = np.inf) -> None:
        seen = [name for name in wanted if shots[at].pixels[name] and name not in labels[at].boxes]
        seen = seen[: max(_MOST_NAMES - len(labels[at].boxes), 0)]
        labels[at].add(sorted(seen, key=shots[at].pixels.__getitem__), dearest)

    def unnamed() -> list[str]:
        left = [name for name in objects if all(name not in each.boxes for each in labels)]
        return sorted(left, key=lambda name: state.items[name].seen)

    clearest = {state.items[n].kind: n for n in sorted(objects, key=shots[0].pixels.__getitem__)}
    add(0, [name for name in state.view.focus if name in state.items and name in objects])
    add(0, [*clearest.values()], _FAIR)
    large = [name for name in objects if shots[-1].pixels[name] >= _LARGE]
    add(-1, large, _NEAR)
    crowded = state.view.focus or len(objects) > _MOST_NAMES
    for dearest in (_NEAR, _FAIR) if crowded else (_NEAR, _FAIR, np.inf):
        add(0, unnamed(), dearest)
        add(-1, unnamed(), dearest)
    if len(objects) <= _FEW:
        add(-1, objects, _FAIR)
    if len(objects) <= _FEW or state.view.focus:
        add(0, objects, _FAIR if len(objects) <= _FEW else _NEAR)


def _axes(pen: Pen, camera: Camera) -> None:
    hub = np.array([66.0, camera.size[1] - 58.0])
    for axis in np.argsort(-camera.axes[2]).tolist():
        way = camera.axes[:2, axis] * (1, -1)
        if (length := np.linalg.norm(way)) > 0.25:
            pen.arrow(hub, hub + 38 * way, _AXES[axis])
            place = hub + 38 * way + way / length * (14, 11)
            pen.text(place, f"+{'XYZ'[axis]}", _AXES[axis], 16, halo=True)


def _wall_names(pen: Pen, shot: Shot, state: State, scenery: Scenery) -> None:
    """High on each wall, at a place where nothing stands before it."""
    if state.room is None:
        return
    size = np.array(state.room.size)
    for wall in (wall for wall in INWARDS if wall in state.walls):
        way, (across, down) = np.array(INWARDS[wall]), np.array(size_of(wall, 13)) // 2
        for height, along in np.ndindex(3, 5):
            shift = way[[1, 0, 2]] * (0, 0.15, -0.15, 0.3, -0.3)[along]
            point = (shift - way / 2 + (0, 0, 0.9 - 0.25 * height)) * size
            pixel = shot.camera.project(point)[:2]
            if ((pixel > (across, down)) & (pixel < shot.camera.size)).all():
                x, y = pixel.astype(int)
                under = shot.layers[0][y - down : y + down, x - across : x + across]
                if (under == scenery.numbers[wall]).all():
                    pen.text(pixel, wall, GREY, 13, halo=True)
                    break


def _is_round(solid: Solid) -> bool:
    """Whether it stands upright and is turned like a pot, so that it has no front to show."""
    if solid.turn[2, 2] < 0.999:
        return False
    tolerance = 0.02 * solid.size[:2].max()
    for mesh in solid.meshes:
        places = (mesh.points @ solid.matrix[:3, :3] + solid.matrix[3, :3] - solid.center)[:, :2]
        radius = np.linalg.norm(places, axis=1).max(initial=0)
        reaches = (places @ [[1, -1, 0, 0], [0, 0, 1, -1]]).max(axis=0, initial=0)
        slanted = np.abs(places.sum(axis=1)).max(initial=0) / np.sqrt(2)
        if radius - min(reaches.min(), slanted) > tolerance:
            return False
    return True
