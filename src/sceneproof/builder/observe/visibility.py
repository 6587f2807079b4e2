"""Which objects an image really shows, and which view would show the others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sceneproof.builder.observe.cameras import VIEWS, named_view
from sceneproof.builder.observe.staged_scene import StagedScene, Viewport
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import corners
from sceneproof.render.camera import Camera
from sceneproof.render.silhouettes import Sight, sight

LEAST_PIXELS = 20
_LEAST_SHARE = 0.15
_PLENTY_OF_PIXELS = 600
"""So many show an object, however much of it is covered."""
_RAYS, _ADVICE_RAYS = 1000, 400
_ADVICE_MARGIN = 2.0
"""Advice is tried with few rays, so it has to clear the limits by this factor."""
_GOOD_SHARE = 0.7
_MOST_BLAMED, _LEAST_BLAME = 3, 0.1
_MOST_DELIVERED = 8
"""Once so many objects are hidden, those that were delivered hidden are not reported."""


@dataclass(frozen=True)
class Hidden:
    by: list[str]
    """What covers most of it first. Empty if it is only too small."""
    advice: str
    """An action that shows it; empty if no named view does."""


def shown_and_hidden(
    staged: StagedScene, viewports: Sequence[Viewport]
) -> tuple[set[str], dict[str, Hidden]]:
    """Of the placed objects. The agent's own viewport comes first."""
    view, shown, hidden = staged.staging.view, set[str](), dict[str, Hidden]()
    close_up = any(name in staged.boxes for name in view.focus) or view.zoom > 1 or any(view.shift)
    boxes = corners(np.array([staged.boxes[name] for name in staged.movable]).reshape(-1, 2, 3))
    sure = np.transpose([_surely_enough(each.canvas.camera, boxes) for each in viewports])
    for name, enough in zip(staged.movable, sure, strict=True):
        pixels = [viewport.objects.pixels[name] for viewport in viewports]
        if (enough <= pixels).any():
            shown.add(name)
            continue
        sights = []
        for viewport, counted in zip(viewports, pixels, strict=True):
            camera, parts = viewport.canvas.camera, staged.parts[name]
            sights.append(found := sight(staged.snapshot, camera, parts, _RAYS, viewport.cut))
            # The buffers hold only two layers, so they miss glass that is behind glass.
            if _is_enough(max(counted, _pixels_seen(found)), found):
                shown.add(name)
                break
        else:
            left_out = close_up and sights[0].out_of_frame > 0
            too_many = staged.staging.objects[name].untouched and len(hidden) >= _MOST_DELIVERED
            if name in view.focus or not (left_out or too_many):
                hidden[name] = Hidden(_occluders(staged, sights), _advice(staged, name))
    return shown, hidden


def _surely_enough(camera: Camera, boxes: Floats) -> Floats:
    """For each box's corners, the pixels that show an object even if it fills their rectangle.

    An object that has so many needs no rays, which in a large world would be most of a step's cost.
    """
    places = camera.project(boxes.reshape(-1, 3))[:, :2].reshape(-1, 8, 2)
    needed = np.maximum(LEAST_PIXELS, _LEAST_SHARE * np.ptp(places, axis=1).prod(axis=1))
    return np.asarray(np.fmin(needed, _PLENTY_OF_PIXELS))  # A corner behind the camera gives NaN.


def _pixels_seen(found: Sight) -> float:
    """Of two faces in one plane either may be drawn, so such a face counts as hidden."""
    return found.pixels * (found.seen - sum(found.coincident.values()))


def _pixels_in_frame(found: Sight) -> float:
    return found.pixels * (1 - found.out_of_frame)


def _is_enough(pixels: float, found: Sight) -> bool:
    needed = max(LEAST_PIXELS, _LEAST_SHARE * _pixels_in_frame(found))
    return pixels >= min(needed, _PLENTY_OF_PIXELS)


def _occluders(staged: StagedScene, sights: list[Sight]) -> list[str]:
    """Nothing is blamed for an object that would be too small anyway, unless it covers half."""
    blame: dict[str, float] = defaultdict(float)
    for found in sights:
        whole = _pixels_in_frame(found)
        covers = [*found.hidden_by.items(), *found.coincident.items()]
        if _pixels_seen(found) < whole / 2 or whole >= 2 * LEAST_PIXELS:
            total = sum(share for _, share in covers)
            for part, share in covers:
                blame[staged.owners.get(part, part.name)] += share / total
    worst = sorted(blame, key=lambda name: -blame[name])[:_MOST_BLAMED]
    return [name for name in worst if blame[name] >= _LEAST_BLAME]


def _advice(staged: StagedScene, name: str) -> str:
    shares: dict[str, float] = {}
    for side in dict.fromkeys(["iso", *VIEWS]):
        camera = staged.camera(named_view(side, focus=(name,)))
        cut = staged.parts_at(staged.staging.cut_away(camera.position))
        found = sight(staged.snapshot, camera, staged.parts[name], _ADVICE_RAYS, cut)
        if _is_enough(_pixels_seen(found) / _ADVICE_MARGIN, found):
            shares[side] = _pixels_seen(found) / found.pixels
            if shares[side] >= _GOOD_SHARE:
                break
    return f'FocusOn("{name}", "{max(shares, key=shares.__getitem__)}", 1)' if shares else ""
