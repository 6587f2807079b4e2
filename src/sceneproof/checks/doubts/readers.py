"""Doubts about data that one program reads and another passes over."""

from collections.abc import Callable, Iterator
from typing import Any
from weakref import WeakKeyDictionary

from pxr import UsdGeom

from sceneproof.checks.doubts.base import Cause, Doubt, DoubtKind, MeasuredRow
from sceneproof.geometry.mesh import box_mesh
from sceneproof.scene.islands import polygons_of_triangles
from sceneproof.scene.layout import Layout, Node, Part
from sceneproof.scene.reading.signals import rows
from sceneproof.scene.rereading import PartKey, Reading, key_of
from sceneproof.scene.shapes import EMPTY, PolygonMesh, Surface

_GEOMETRY = ("points", "faceVertex", "xformOp:", "size", "radius", "height", "visibility")
_STAND_INS = ("origin", "bounds", "cards")

_Search = Callable[[Node], Iterator[str]]
_FOUND: WeakKeyDictionary[Layout, dict[_Search, dict[Part, list[tuple[str, str]]]]]
_FOUND = WeakKeyDictionary()


def _marked(row: MeasuredRow, search: _Search) -> dict[Part, list[tuple[str, str]]]:
    """The row's parts, each with the prims at or above it that a search finds, and its words."""
    layout = row.job.scene.layout
    if row.check.reads != "surfaces" or layout.drawn:
        return {}
    known = _FOUND.setdefault(layout, {})
    if search not in known:
        known[search] = {}
        for node in layout.nodes.values():
            for word in search(node):
                for part in layout.parts[node.start : node.stop]:
                    known[search].setdefault(part, []).append((node.path, word))
    if not (found := known[search]):
        return {}
    parts = row.parts or [part for each, _ in row.things for part in each.parts]
    return {part: found[part] for part in parts if part in found}


def _overridden(node: Node) -> Iterator[str]:
    for name in (name for name in node.names if name.startswith(_GEOMETRY)):
        attribute = node.prim.GetAttribute(name)
        if attribute and attribute.GetNumTimeSamples() == 1:
            is_authored = any(spec.HasDefaultValue() for spec in attribute.GetPropertyStack())
            if is_authored and attribute.Get() not in (None, attribute.Get(0)):
                yield name


class OverriddenDefault(DoubtKind):
    """A player reads an attribute's only time sample. An importer may read its default."""

    code = "default-value"
    remedy = "author one value: delete the time sample, or make the default equal to it"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        if not row.job.scene.clock.keyed:
            return
        causes: list[Cause] = []
        unread: list[Cause] = []
        changed: dict[PartKey, dict[str, Any]] = {}
        for part, found in _marked(row, _overridden).items():
            (path, name), mesh, points = found[0], part.shape, None
            cause = Cause(path, f"has a default for {name} other than its only time sample", part)
            if found == [(part.path, "points")]:
                points = rows(part.prim.GetAttribute("points").Get(), 3)
            if (
                isinstance(mesh, PolygonMesh)
                and points is not None
                and len(points) > mesh.faces.used[-1]
            ):
                changed[key_of(part)] = {"shape": PolygonMesh(mesh.faces, points[mesh.faces.used])}
            (causes if key_of(part) in changed else unread).append(cause)
        if causes:
            yield Doubt(causes, Reading(changed), "with the default")
        if unread:
            yield Doubt(unread, confined=row.confined_to(unread))


def _draw_modes(node: Node) -> Iterator[str]:
    """A mode is inherited, and takes effect on components and on models that apply it."""
    if "model:drawMode" not in node.names or not node.prim.IsModel():
        return
    model = UsdGeom.ModelAPI(node.prim)
    applies = node.prim.GetAttribute("model:applyDrawMode")
    is_applied = (applies and applies.Get()) or any(x.IsModel() for x in node.prim.GetChildren())
    if (is_applied or node.prim.IsComponent()) and (
        mode := model.ComputeModelDrawMode()
    ) in _STAND_INS:
        yield mode


class DrawMode(DoubtKind):
    """A viewer draws cards, a box or axes in place of a model that asks for it."""

    code = "draw-mode"
    remedy = 'set model:drawMode to "default"'

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        causes, changed = [], {}
        for part, ((path, mode), *_) in _marked(row, _draw_modes).items():
            if isinstance(part.shape, Surface):
                box = polygons_of_triangles(box_mesh(part.shape.cage.at(row.job.span.start).box))
                causes.append(Cause(path, f'has the draw mode "{mode}"', part))
                changed[key_of(part)] = {"shape": EMPTY if mode == "origin" else box}
        if causes:
            yield Doubt(causes, Reading(changed), "as a viewer draws that")
