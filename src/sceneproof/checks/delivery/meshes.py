"""Rules for geometry: there is some, its arrays can be drawn, and its stored extents are true.

Viewers frame and cull by the stored extent, so a stale one hides things.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom

from sceneproof.basics import wording
from sceneproof.checks.delivery.survey import (
    AuthoredPrim,
    Fault,
    Faults,
    source_path,
    survey,
    time_codes,
)
from sceneproof.checks.outcome import Outcome, failed, required_rule, rule, undecided
from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.boxes import box_of, padded, transform, union
from sceneproof.geometry.tolerances import FLOAT32_SHARE
from sceneproof.scene.layout import Part
from sceneproof.scene.reading.curves import SWEPT_TYPES
from sceneproof.scene.reading.primitives import DIMENSIONS
from sceneproof.scene.reading.signals import finite_rows, integers, rows
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import (
    EMPTY,
    Form,
    PolygonMesh,
    Shape,
    Surface,
    Unmeasurable,
    own_boxes,
)
from sceneproof.scene.swept import Swept

_TOPOLOGY = {
    "Mesh": ("faceVertexCounts", "faceVertexIndices"),
    "BasisCurves": ("curveVertexCounts",),
    "NurbsCurves": ("curveVertexCounts",),
    "HermiteCurves": ("curveVertexCounts",),
    "Points": (),
}
_FIX = "Mend it or export it again"
_EXTENT_TOLERANCE = 0.01
"""As a share of the geometry's longest side."""
_AT_ONCE = 256


@required_rule(
    "delivery.meshes",
    "Every mesh has finite points, and indices and counts that fit them",
    version=2,
)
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
            faults.add(node.path, (fault[0], f"{fault[1]}. {_FIX}"))
            faulty.add(source_path(node.prim))
    # A transform belongs to one placement, which need not be the one that the survey kept.
    for part in scene.layout.parts:
        if (fault := _layout_fault(part.shape)) and source_path(part.prim) not in faulty:
            faults.add(part.name, (fault[0], f"{fault[1]}. {_FIX}"))
            faulty.add(source_path(part.prim))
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


@required_rule("delivery.content", "The scene has visible geometry", version=2)
def check_content(scene: Scene) -> Outcome:
    """Fails if nothing of default or render purpose is visible at any time.

    Curves, points and volumes count as geometry. Lights, empty meshes and untyped prims do not.
    """
    drawn = (part for part in scene.layout.parts if _draws(part, scene))
    if any(part.shown.ever(scene.clock.whole) for part in drawn):
        return Outcome(inspected=1)
    name = scene.bundle.path.name
    if unread := [problem.subject for problem in scene.bundle.problems if problem.undecided]:
        message = f"has no visible geometry, unless it is in {wording.listing(unread)}"
        return Outcome([undecided(name, "unread", f"{message}. Deliver that as USD")], inspected=1)
    message = f"has no visible geometry{_why_empty(scene)}"
    return Outcome([failed(name, "no-geometry", message)], inspected=1)


def _draws(part: Part, scene: Scene) -> bool:
    if part.shape is EMPTY or isinstance(part.shape, Surface):
        return part.shape is not EMPTY
    points = part.prim.GetAttribute("points")
    return not points or any(points.Get(code) for code in time_codes(scene, points))


def _why_empty(scene: Scene) -> str:
    """The likeliest reason and its fix, reading on from the fact."""
    if hidden := [part.name for part in scene.layout.parts if _draws(part, scene)]:
        return f": all of it is invisible ({wording.listing(hidden)}). Make it visible"
    entries = survey(scene)
    if aids := [each.node.path for each in entries if each.shape is not EMPTY and not each.part]:
        return (
            f": all of it is a proxy, a guide or an unused prototype ({wording.listing(aids)}). "
            "Give it default or render purpose"
        )
    untyped = [
        each.node.path
        for each in entries
        if "faceVertexIndices" in each.names and each.node.type != "Mesh"
    ]
    if untyped:
        return f": there are faces on {wording.listing(untyped)}, but no Mesh. Write def Mesh"
    if empty := [part.name for part in scene.layout.parts]:
        return f": no faces, no points or no size on {wording.listing(empty)}. Export it again"
    return ". Export it with its geometry, as prims that are active and defined with def"


@rule("delivery.extents", "Stored extents agree with the geometry", version=2)
def check_extents(scene: Scene) -> Outcome:
    """Fails on a stored extent with a side that is off by over 1% of the geometry's longest side.

    A gprim with no extent passes. So does the box of all points or of the used ones, the rest or
    the posed box, and one box around a whole animation. The extent of curves or points must hold
    their surface, width and all, and may be as loose as USD's own.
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
            if index not in settled and (fact := _extent_fault(entry, extent, scene)):
                faults.add(
                    entry.node.path, ("stale", f"{fact}. Compute the extent again, or remove it")
                )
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


def _extent_fault(entry: AuthoredPrim, extent: Any, scene: Scene) -> str | None:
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
        if _fits(stored, boxes, entry):
            continue
        # One extent may stand for a whole animation.
        alike = zip(*(each for _, each in moments), strict=False)
        if not animated and _fits(stored, [union(np.array(each)) for each in alike], entry):
            return None
        when = f" at {wording.seconds(scene.clock.seconds(code))}" if codes[1:] else ""
        return _described(stored, boxes[0], entry) + when
    return None


def _fits(stored: Floats, boxes: list[Floats], entry: AuthoredPrim) -> bool:
    """Exporters bound curves more or less loosely, so their extent may lie in a range."""
    if entry.node.type in SWEPT_TYPES and isinstance(entry.shape, Surface):
        (low, high), (lowest, highest) = boxes[0], union(np.array(boxes))
        boxes = [*boxes, stored.clip((lowest, high), (low, highest))]
    return any(_agree(stored, box) for box in boxes)


def _boxes(entry: AuthoredPrim, code: float, scene: Scene) -> Iterator[Floats]:
    """Every box that an exporter might fairly have stored, in the prim's own coordinates."""
    prim, shape, time = entry.node.prim, entry.shape, scene.clock.seconds(code)
    attribute = prim.GetAttribute("points")
    points = rows(attribute.Get(code), 3) if attribute else None
    if attribute and (points is None or not len(points) or not np.isfinite(points).all()):
        return
    form = shape.at(time) if isinstance(shape, Surface) else None
    if isinstance(form, Swept):
        if not shape.present.at(time):
            return
        yield from (form.box, padded(form.box, float(form.elements.radii.max())))
    # USD's own answer takes in unused points, and the widths of curves and particles.
    if computed := UsdGeom.Boundable.ComputeExtentFromPlugins(UsdGeom.Boundable(prim), code):
        yield np.array(computed, dtype=np.float64)
    if points is None or (isinstance(form, Swept) and not shape.skinned):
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
    rounding = np.minimum(FLOAT32_SHARE * np.abs(box).max(axis=(-2, -1)), longest / 10)
    allowed = _EXTENT_TOLERANCE * longest + rounding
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
