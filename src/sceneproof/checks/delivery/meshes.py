"""delivery.meshes: geometry whose arrays no program could draw."""

from typing import Any

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.delivery.faults import Fault, Faults
from sceneproof.checks.delivery.survey import AuthoredPrim, source_path, survey, time_codes
from sceneproof.checks.outcome import Outcome
from sceneproof.scene.reading.signals import integers, rows
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import EMPTY, PolygonMesh, Shape, Unmeasurable

_TOPOLOGY = {
    "Mesh": ("faceVertexCounts", "faceVertexIndices"),
    "BasisCurves": ("curveVertexCounts",),
    "NurbsCurves": ("curveVertexCounts",),
    "HermiteCurves": ("curveVertexCounts",),
    "Points": (),
}
_FIX = "Mend it or export it again"


def check_meshes(scene: Scene) -> Outcome:
    """Fails on indices out of range, counts that do not add up, or points that are not finite.

    Every time sample is tested. It also fails on PointInstancer arrays that do not fit each other,
    a transform or dimension that is not finite, and a skeleton that cannot pose its mesh. A mesh
    with no faces passes, and so do points that are emptied for some frames.
    """
    faults, faulty, inspected = Faults(), set(), 0
    for entry in survey(scene):
        node = entry.node
        inspected += node.type in _TOPOLOGY or node.type == "PointInstancer"
        fault = _array_fault(entry, scene) if node.type in _TOPOLOGY else None
        if fault := fault or _layout_fault(entry.shape):
            faults.add(node.path, fault[0], f"{fault[1]}. {_FIX}")
            faulty.add(source_path(node.prim))
    # A transform belongs to one placement, which need not be the one that the survey kept.
    for part in scene.layout.parts:
        if (fault := _layout_fault(part.shape)) and (
            source := source_path(part.prim)
        ) not in faulty:
            faults.add(part.name, fault[0], f"{fault[1]}. {_FIX}")
            faulty.add(source)
    return faults.outcome(inspected)


def _layout_fault(shape: Shape) -> Fault | None:
    return ("broken", shape.reason) if isinstance(shape, Unmeasurable) and shape.broken else None


def _array_fault(entry: AuthoredPrim, scene: Scene) -> Fault | None:
    if type(entry.shape) is PolygonMesh and entry.shape.whole:
        return None
    prim = entry.node.prim
    # Where the layout made a surface, the faces fit; only points that none uses are unproved.
    is_unchecked = entry.shape is EMPTY or isinstance(entry.shape, Unmeasurable)
    names = ("points", *(_TOPOLOGY[entry.node.type] if is_unchecked else ()))
    attributes = [prim.GetAttribute(name) for name in names]
    codes = time_codes(scene, *attributes)
    for code in codes:
        points, *topology = (attribute.Get(code) for attribute in attributes)
        # Animation may empty the points to make a mesh vanish, and leave its faces alone.
        if codes[1:] and entry.shape is not EMPTY and (points is None or not np.size(points)):
            continue
        if fault := _sample_fault(points, topology):
            when = f" at {wording.seconds(scene.clock.seconds(code))}" if codes[1:] else ""
            return fault[0], fault[1] + when
    return None


def _sample_fault(value: Any, topology: list[Any]) -> Fault | None:
    points = np.empty((0, 3)) if value is None else rows(value, 3)
    if points is None:
        return "points-type", "has points that are not an array of 3D vectors"
    if not np.isfinite(points).all():
        bad = np.flatnonzero(~np.isfinite(points).all(axis=1))
        more = f" (and {len(bad) - 1:,} more)" if bad[1:].size else ""
        return "not-finite", f"has a coordinate that is not finite in point {bad[0]}{more}"
    arrays = [array for each in topology if (array := integers(each)) is not None]
    if len(arrays) < len(topology):
        return "counts", "has counts or indices that are not arrays of integers"
    if not arrays:
        return None
    if (arrays[0] < 0).any():
        return "counts", "has a negative vertex count"
    total = int(arrays[0].sum(dtype=np.float64))
    if len(arrays) == 1:
        message = f"has curveVertexCounts that sum to {total:,}, but {len(points):,} points"
        return None if total == len(points) else ("counts", message)
    indices = arrays[1]
    if total != len(indices):
        listed = wording.counted(len(indices), "index", "indices")
        return "counts", f"has faceVertexCounts that sum to {total:,}, but {listed}"
    if len(outside := indices[(indices < 0) | (indices >= len(points))]):
        have = f"its points run from 0 to {len(points) - 1}" if len(points) else "it has no points"
        return "indices", f"has a face that uses point {outside[0]}, but {have}"
    return None
