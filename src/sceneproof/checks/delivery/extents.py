"""delivery.extents: viewers frame and cull by the stored box, so a stale one hides things."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom

from sceneproof.basics import wording
from sceneproof.checks.delivery.faults import Faults
from sceneproof.checks.delivery.survey import AuthoredPrim, survey, time_codes
from sceneproof.checks.outcome import Outcome
from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.boxes import box_of, transform, union
from sceneproof.geometry.tolerances import FLOAT32_SHARE
from sceneproof.scene.reading.primitives import DIMENSIONS
from sceneproof.scene.reading.signals import finite_rows, rows
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import EMPTY, Form, Surface, Unmeasurable, own_boxes

TOLERANCE = 0.01
"""As a share of the geometry's longest side."""

_AT_ONCE = 256
_FIX = "Compute the extent again, or remove it"


def check_extents(scene: Scene) -> Outcome:
    """Fails on a stored extent with a side that is off by over 1% of the geometry's longest side.

    A gprim with no extent passes. So does the box of all points or of the used ones, the rest or
    the posed box, and one box around a whole animation.
    """
    with_extent = [
        entry
        for entry in survey(scene)
        if "extent" in entry.names
        and entry.shape is not EMPTY
        and not (isinstance(entry.shape, Unmeasurable) and entry.shape.broken)
    ]
    faults, inspected = Faults(), 0
    for first in range(0, len(with_extent), _AT_ONCE):
        some = [
            (entry, extent)
            for entry in with_extent[first : first + _AT_ONCE]
            if (extent := entry.node.prim.GetAttribute("extent")).HasAuthoredValue()
        ]
        inspected, settled = inspected + len(some), _matching_still_extents(some, scene)
        for index, (entry, extent) in enumerate(some):
            if index not in settled and (fact := _fault(entry, extent, scene)):
                faults.add(entry.node.path, "stale", f"{fact}. {_FIX}")
    return faults.outcome(inspected)


def _matching_still_extents(with_extent: list[tuple[AuthoredPrim, Any]], scene: Scene) -> set[int]:
    """The usual case, settled for all at once by the boxes that the layout already has."""
    keyed, start = scene.clock.keyed, Usd.TimeCode(scene.clock.start)
    values = [
        None if keyed and extent.ValueMightBeTimeVarying() else extent.Get(start)
        for _, extent in with_extent
    ]
    indices, forms, stored = [], [], []
    for index, value in enumerate(finite_rows(values)):
        if isinstance(shape := with_extent[index][0].shape, Form):
            value = rows(values[index], 3) if value is None else value
            if value is not None and len(value) == 2:
                indices.append(index)
                forms.append(shape)
                stored.append(value)
    agreeing = _agree(np.array(stored).reshape(-1, 2, 3), own_boxes(forms))
    return set(np.array(indices)[agreeing].tolist())


def _fault(entry: AuthoredPrim, extent: Any, scene: Scene) -> str | None:
    prim = entry.node.prim
    sources = [prim.GetAttribute(name) for name in DIMENSIONS.get(entry.node.type, ("points",))]
    animated = extent.ValueMightBeTimeVarying()
    codes = time_codes(scene, extent) if animated else time_codes(scene, *sources)
    moments = [(code, boxes) for code in codes if (boxes := list(_boxes(entry, code, scene)))]
    for code, boxes in moments:
        value = extent.Get(code)
        if value is None:
            continue
        stored = rows(value, 3)
        if stored is None or len(stored) != 2:
            return "has an extent that is not two corners"
        if any(_agree(stored, box) for box in boxes):
            continue
        # One extent may stand for a whole animation.
        if not animated and _agree(stored, union(np.array([each[0] for _, each in moments]))):
            return None
        when = f" at {wording.seconds(scene.clock.seconds(code))}" if codes[1:] else ""
        return _described(stored, boxes[0], entry) + when
    return None


def _boxes(entry: AuthoredPrim, code: float, scene: Scene) -> Iterator[Floats]:
    """Every box that an exporter might fairly have stored, in the prim's own coordinates."""
    prim, shape, time = entry.node.prim, entry.shape, scene.clock.seconds(code)
    attribute = prim.GetAttribute("points")
    points = rows(attribute.Get(code), 3) if attribute else None
    if attribute and (points is None or not len(points) or not np.isfinite(points).all()):
        return
    # USD's own answer takes in unused points, and the widths of curves and particles.
    if computed := UsdGeom.Boundable.ComputeExtentFromPlugins(UsdGeom.Boundable(prim), code):
        yield np.array(computed, dtype=np.float64)
    if points is None:
        return
    yield box_of(points)
    if isinstance(shape, Surface):
        yield shape.at(time).box
        own = entry.node.pose.at(time)
        if shape.skinned and entry.part and abs(np.linalg.det(own)) > 0:
            to_own = entry.part.pose.at(time) @ np.linalg.inv(own)
            yield box_of(transform(shape.points_at(time), to_own))


def _agree(stored: Floats, box: Floats) -> Flags:
    """For one pair of boxes, or for many."""
    longest = (box[..., 1, :] - box[..., 0, :]).max(axis=-1)
    allowed = TOLERANCE * longest + FLOAT32_SHARE * np.abs(box).max(axis=(-2, -1))
    return np.asarray(np.abs(stored - box).max(axis=(-2, -1)) <= allowed)


def _described(stored: Floats, box: Floats, entry: AuthoredPrim) -> str:
    if not np.isfinite(stored).all():
        return "has an extent that is not finite"
    if (stored[0] > stored[1]).any():
        return "has an extent whose first corner lies above its second"
    metres = np.linalg.norm(entry.node.pose.at(0.0)[:3, :3], axis=1)
    if _agree(stored - stored[0], box - box[0]):
        off = float(np.linalg.norm((stored - box).mean(axis=0) * metres))
        return f"stores an extent that lies {wording.length(off)} away from its geometry"
    claimed, real = (wording.size((each[1] - each[0]) * metres) for each in (stored, box))
    return f"stores an extent of {claimed}, but its geometry spans {real}"
