"""All that the 3D view is given: the model, and a camera stop for each finding."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.errors import LimitError
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of, corners, union
from sceneproof.geometry.mesh import TriMesh
from sceneproof.render.textures import Textures
from sceneproof.render.views import in_stage_axes
from sceneproof.report import text
from sceneproof.report.drawing.locating import DEFAULT_SIDE, LocatedFinding, SurfaceIndex
from sceneproof.report.viewer.bodies import ViewerBodies
from sceneproof.report.viewer.detail import DetailBudget, DetailPlan, plan_detail
from sceneproof.report.viewer.model import ViewerModel
from sceneproof.scene.colliders import collider_layout
from sceneproof.scene.islands import polygons_of_triangles
from sceneproof.scene.posing import Posing
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Primitive, Shape, Unmeasurable

_MOST_BYTES = 12_000_000
"""Base64 adds a third, which leaves room for the pictures in a page of 25 MB."""
_TRIES = 4
_COLLIDER_ERROR = 0.005
"""Of a round collider's radius."""


def build(
    surfaces: SurfaceIndex,
    textures: Textures,
    findings: Sequence[LocatedFinding],
    budget: DetailBudget,
    most_bytes: int = _MOST_BYTES,
) -> tuple[bytes | None, list[str]]:
    """The packed document, if anything is drawn, and sentences on where it falls short."""
    if not surfaces.parts:
        return None, []
    scene, posing = surfaces.scene, Posing(surfaces.scene)
    times = (each.time for each in findings if not each.simulated)
    moments = np.unique([0.0, scene.clock.duration, *times])
    has_bodies = bool(posing.joints) or any(each.simulated for each in findings)
    for _ in range(_TRIES):
        plan = plan_detail(surfaces, findings, len(moments), budget)
        if not plan.parts:
            return None, plan.notes
        boxes = _boxes(surfaces, plan)
        origin = np.median(boxes.mean(axis=1), axis=0)
        colliders = _collider_plan(posing, len(moments), budget.halved())
        model = ViewerModel(scene, textures, plan.beside(colliders), moments, origin, budget)
        document = _document(scene, model, findings, boxes - origin)
        document["colliders"] = model.runs_of(colliders.parts)
        notes = [*plan.notes, *colliders.notes, *_notes(surfaces, model)]
        if has_bodies:
            bodies = ViewerBodies(posing, model, findings)
            document["mechanism"] = bodies.document(budget.poses)
            for stop, located in zip(document["stops"], findings, strict=True):
                stop |= bodies.of_stop(located)
            document["home"] += bodies.workspace(surfaces)
            notes += bodies.notes
        if len(packed := model.buffers.pack(document)) <= most_bytes:
            return packed, notes
        budget = budget.halved()
    raise LimitError("the scene is too large for the page, even when simplified")


def _collider_plan(posing: Posing, moments: int, budget: DetailBudget) -> DetailPlan:
    """Only a scene with joints has its colliders shown."""
    if posing.joints:
        scene, layout = posing.scene, collider_layout(posing.scene)
        shapes = {shape: _coarse(shape) for shape in {part.shape for part in layout.parts}}
        layout.parts = [replace(part, shape=shapes[part.shape]) for part in layout.parts]
        surfaces = SurfaceIndex(scene.with_motion(scene.clock, layout))
        if surfaces.parts:
            plan = plan_detail(surfaces, [], moments, budget)
            notes = ["Some colliders are simplified or left out."] * bool(plan.notes)
            return DetailPlan(plan.parts, plan.triangles, [], notes)
    return DetailPlan([], {}, [], [])


def _coarse(shape: Shape) -> Shape:
    """A capsule as pictures draw it has 65,000 triangles, and a robot may have dozens."""
    if not isinstance(shape, Primitive):
        return shape
    mesh, points = shape.tessellated(_COLLIDER_ERROR * max(shape.implicit.radii))
    return polygons_of_triangles(TriMesh(points, mesh.triangles))


def _boxes(surfaces: SurfaceIndex, plan: DetailPlan) -> Floats:
    """Of all parts at the start, and of a few that move at later times."""
    duration = surfaces.scene.clock.duration
    moving = [part for part in plan.parts if part.changes][:100] if duration else []
    later = [surfaces.boxes(moving, time) for time in np.linspace(0, duration, 5)[1:] if moving]
    return np.concatenate([surfaces.boxes(plan.parts, 0.0), *later])


def _document(
    scene: Scene, model: ViewerModel, findings: Sequence[LocatedFinding], boxes: Floats
) -> dict[str, Any]:
    return {
        "up": scene.up,
        "origin": model.origin.tolist(),
        "duration": scene.clock.duration,
        "clock": {"start": scene.clock.start, "rate": scene.clock.rate, "frame": scene.clock.frame},
        "bounds": union(boxes).tolist(),
        "home": corners(_home(boxes)).tolist(),
        "side": in_stage_axes(scene, DEFAULT_SIDE).tolist(),
        "textures": model.materials.textures,
        "names": [text.visible(name) for name in model.names],
        "stops": [_stop(located, model) for located in findings],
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


def _stop(located: LocatedFinding, model: ViewerModel) -> dict[str, Any]:
    camera, origin = located.camera, model.origin
    boxes = [box_of(mark.points) for mark in located.lines] or [it.box for it in located.highlights]
    place = boxes[0] if boxes else located.frame
    return {
        "title": text.visible(located.row.id),
        "time": located.time,
        "eye": (camera.position - origin).tolist(),
        "target": (camera.position + located.distance * camera.axes[2] - origin).tolist(),
        "place": (place.mean(axis=0) - origin).tolist(),
        "ghost": model.runs_of(located.ghost),
        "highlights": [
            {
                "label": each.label,
                "color": each.color,
                "rows": model.runs_of(each.parts),
                "invisible": each.invisible,
            }
            for each in located.highlights
        ],
        "marks": [
            {
                "kind": mark.kind,
                "points": (mark.points - origin).tolist(),
                "label": text.visible(mark.label),
                "color": mark.color,
            }
            for mark in located.marks
        ],
    }


def _notes(surfaces: SurfaceIndex, model: ViewerModel) -> list[str]:
    notes, whole = [], surfaces.scene.clock.whole
    if model.coarse:
        notes.append("Motion is exact at each finding's moment, and only approximate between.")
    if model.materials_vary:
        notes.append("Colours stay as they are at 0 s.")
    if model.materials.averaged:
        notes.append("Some textures are shown as their mean colour.")
    undrawn = {
        part.path: part.shape.reason
        for part in surfaces.scene.layout.parts
        if isinstance(part.shape, Unmeasurable) and part.shown.ever(whole)
    }
    if undrawn:
        path, reason = next(iter(undrawn.items()))
        others = f", and {wording.counted(len(undrawn) - 1, 'other prim')}" * (len(undrawn) > 1)
        notes.append(f"Not drawn: {path}, which {reason}{others}.")
    return notes
