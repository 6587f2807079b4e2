"""All that the 3D view is given: the model, and a stop for each finding."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.errors import LimitError
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of, corners, union
from sceneproof.render.textures import Textures
from sceneproof.render.views import in_stage_axes
from sceneproof.report import text
from sceneproof.report.drawing.site import SurfaceIndex
from sceneproof.report.drawing.spots import Spot
from sceneproof.report.viewer.cast import Cast, DetailBudget, choose
from sceneproof.report.viewer.model import ViewerModel
from sceneproof.report.viewer.packing import pack
from sceneproof.scene.layout import Part
from sceneproof.scene.shapes import Unmeasurable

MOST_BYTES = 12_000_000
"""A third more in the page, which leaves room for its pictures within 25 MB."""
_TRIES = 4


def build(
    site: SurfaceIndex,
    textures: Textures,
    spots: Sequence[Spot],
    allowance: DetailBudget,
    most_bytes: int = MOST_BYTES,
) -> tuple[bytes | None, list[str]]:
    """The packed document, if anything is drawn, and sentences on where it falls short."""
    if not site.parts:
        return None, []
    moments = np.unique([0.0, site.scene.clock.duration, *(spot.time for spot in spots)])
    for _ in range(_TRIES):
        cast = choose(site, spots, len(moments), allowance)
        if not cast.parts:
            return None, cast.notes
        boxes = _boxes(site, cast)
        origin = np.median(boxes.mean(axis=1), axis=0)
        model = ViewerModel(site.scene, textures, cast, moments, origin, allowance)
        packed = pack(_document(site, model, spots, boxes - origin, origin), model.tables.arrays())
        if len(packed) <= most_bytes:
            return packed, [*cast.notes, *_notes(site, model)]
        allowance = allowance.halved()
    raise LimitError("the scene is too large for the page, even when simplified")


def _boxes(site: SurfaceIndex, cast: Cast) -> Floats:
    """Of all parts at the start, and of a few that move at later times."""
    duration = site.scene.clock.duration
    moving = [part for part in cast.parts if part.changes][:100] if duration else []
    later = [site.boxes(moving, time) for time in np.linspace(0, duration, 5)[1:] if moving]
    return np.concatenate([site.boxes(cast.parts, 0.0), *later])


def _document(
    site: SurfaceIndex, model: ViewerModel, spots: Sequence[Spot], boxes: Floats, origin: Floats
) -> dict[str, Any]:
    scene, tables = site.scene, model.tables
    return {
        "up": scene.up,
        "origin": origin.tolist(),
        "duration": scene.clock.duration,
        "clock": {"start": scene.clock.start, "rate": scene.clock.rate, "frame": scene.clock.frame},
        "bounds": union(boxes).tolist(),
        "home": corners(_home(boxes)).tolist(),
        "side": in_stage_axes(scene, (0.5, -0.72, 0.48)).tolist(),
        "pieces": tables.pieces,
        "tracks": tables.tracks,
        "schedules": tables.schedules,
        "textures": model.looks.textures,
        "names": [text.visible(name) for name in model.names],
        "stops": [_stop(spot, model, origin) for spot in spots],
    }


def _home(boxes: Floats) -> Floats:
    """What the first view holds: all but a floor or a sky that dwarfs what stands in it."""
    sizes = np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1)
    small = sizes < sizes.max() / 2
    if small.sum() > 2 * (~small).sum():
        inner = union(boxes[small])
        if 0 < np.linalg.norm(inner[1] - inner[0]) < sizes.max() / 4:
            return inner
    return union(boxes)


def _stop(spot: Spot, model: ViewerModel, origin: Floats) -> dict[str, Any]:
    camera = spot.camera
    lines = [mark.points for mark in spot.marks if mark.kind != "box"]
    place = box_of(lines[0]) if lines else spot.culprits[0].box if spot.culprits else spot.frame
    return {
        "title": text.visible(spot.row.id),
        "time": spot.time,
        "eye": (camera.position - origin).tolist(),
        "target": (camera.position + spot.distance * camera.axes[2] - origin).tolist(),
        "place": (place.mean(axis=0) - origin).tolist(),
        "ghost": _runs(model, spot.ghost),
        "culprits": [
            {
                "label": each.label,
                "color": each.color,
                "rows": _runs(model, each.parts),
                "invisible": each.invisible,
            }
            for each in spot.culprits
        ],
        "marks": [
            {
                "kind": mark.kind,
                "points": (mark.points - origin).tolist(),
                "label": text.visible(mark.label),
                "color": mark.color,
            }
            for mark in spot.marks
        ],
    }


def _runs(model: ViewerModel, parts: Iterable[Part]) -> list[list[int]]:
    """Their placements, as the start and the end of each unbroken run."""
    runs: list[list[int]] = []
    for rows in filter(None, map(model.rows.get, parts)):
        if runs and runs[-1][1] == rows.start:
            runs[-1][1] = rows.stop
        else:
            runs.append([rows.start, rows.stop])
    return runs


def _notes(site: SurfaceIndex, model: ViewerModel) -> list[str]:
    notes, whole = [], site.scene.clock.whole
    if model.coarse:
        notes.append("Motion is exact at each finding's moment, and only approximate between.")
    if model.looks_vary:
        notes.append("Colours stay as they are at 0 s.")
    if model.looks.averaged:
        notes.append("Some textures are shown as their mean colour.")
    undrawn = {
        part.path: part.shape.reason
        for part in site.scene.layout.parts
        if isinstance(part.shape, Unmeasurable) and part.shown.ever(whole)
    }
    if undrawn:
        path, reason = next(iter(undrawn.items()))
        others = f", and {wording.counted(len(undrawn) - 1, 'other prim')}" * (len(undrawn) > 1)
        notes.append(f"Not drawn: {path}, which {reason}{others}.")
    return notes
