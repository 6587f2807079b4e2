"""The bodies of IFC products, as IfcOpenShell tessellates them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import ifcopenshell
import numpy as np
from ifcopenshell import geom
from ifcopenshell.util import placement, unit
from pxr import Sdf

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.facets import FACET_ANGLE
from sceneproof.scene.conversion.cad import DEFLECTION_SHARE, SolidWriter, TessellatedSolid
from sceneproof.scene.shading.material import Material, srgb_to_linear

Entity = Any
_BODIES = ("body", "facetation", "body-fallback", "")
"""The identifiers of representations that are a product's solid, the best first."""
_CURVED = (
    "IfcConic", "IfcBSplineCurve", "IfcBSplineSurface", "IfcIndexedPolyCurve", "IfcSpiral",
    "IfcPolynomialCurve", "IfcParameterizedProfileDef", "IfcSweptDiskSolid", "IfcRevolvedAreaSolid",
    "IfcSurfaceOfRevolution", "IfcCylindricalSurface", "IfcSphericalSurface", "IfcToroidalSurface",
    "IfcSphere", "IfcRightCircularCone", "IfcRightCircularCylinder",
)  # fmt: skip
_MAKES_SHAPES = (
    "IfcRepresentationItem", "IfcProfileDef", "IfcRepresentation", "IfcRepresentationMap",
)  # fmt: skip
_NO_SOLIDS = ("IfcCurve", "IfcPoint", "IfcGeometricCurveSet", "IfcPlacement", "IfcTextLiteral")
_ERROR = re.compile(r"^\[error\](?: \[.*?\])* \{(.{22})\} (.*)", re.MULTILINE)


@dataclass(frozen=True)
class _Body:
    key: str
    """The same for products that share their geometry."""
    frame: Floats
    solids: dict[int, TessellatedSolid]
    """By the number of the representation's item."""


class IfcShapes:
    def __init__(self, model: Entity, products: list[Entity], writer: SolidWriter) -> None:
        self._model, self._writer = model, writer
        self._scale = unit.calculate_unit_scale(model)
        self._settings = settings = geom.settings()
        settings.set("mesher-linear-deflection", DEFLECTION_SHARE * writer.error)
        settings.set("mesher-angular-deflection", FACET_ANGLE)
        settings.set("apply-default-materials", False)
        settings.set("no-normals", True)
        # Exporters wind faces at random, since IFC viewers draw both sides.
        settings.set("reorient-shells", True)
        self._solids: dict[str, dict[int, TessellatedSolid]] = {}
        self._materials: dict[Material, Sdf.Path] = {}
        self._bodies: dict[int, _Body] = {}
        self._faults: dict[str, str] = {}
        self._curved = _curved_representations(model)
        self._read([each for each in products if _bodies_of(each)])

    def _read(self, products: list[Entity]) -> None:
        ifcopenshell.get_log()  # Empties it.
        # The iterator tessellates repeated geometry once, but skips what fails and what is in an
        # unusual context. Those are then asked for one by one.
        plain = [each for each in products if len(_bodies_of(each)) == 1]
        iterator = geom.iterator(self._settings, self._model, 1, include=plain or None)
        has_more = bool(plain) and iterator.initialize()
        while has_more:
            shape = iterator.get()
            (wanted,) = _bodies_of(self._model.by_id(shape.id))
            if shape.context == (wanted.RepresentationIdentifier or shape.context):
                self._bodies[shape.id] = self._body(shape)
            has_more = iterator.next()
        for product in products:
            if product.id() not in self._bodies and (body := self._one(product)):
                self._bodies[product.id()] = body
        for guid, error in _ERROR.findall(ifcopenshell.get_log()):
            self._faults.setdefault(guid, error[:100].rstrip(":. "))

    def _one(self, product: Entity) -> _Body | None:
        try:
            shapes = [geom.create_shape(self._settings, product, x) for x in _bodies_of(product)]
        except RuntimeError:
            return None
        bodies = list(map(self._body, shapes))
        solids = {item: solid for each in bodies for item, solid in each.solids.items()}
        return _Body(f"#{product.id()}", bodies[0].frame, solids) if bodies else None

    def _body(self, shape: Any) -> _Body:
        """A solid for each item of the representation, since items may touch or overlap."""
        mesh = shape.geometry
        if mesh.id not in self._solids:
            points = np.frombuffer(mesh.verts_buffer, np.float64).reshape(-1, 3)
            faces, items, styles = (
                np.frombuffer(each, np.int32)
                for each in (mesh.faces_buffer, mesh.item_ids_buffer, mesh.material_ids_buffer)
            )
            materials = [*map(self._material, mesh.materials), None]  # No style is -1.
            self._solids[mesh.id] = {
                item: TessellatedSolid(points, faces.reshape(-1, 3)[rows], materials, styles[rows])
                for item, rows in ((x, items == x) for x in dict.fromkeys(items.tolist()))
            }
        frame = np.array(shape.transformation.matrix).reshape(4, 4)
        return _Body(mesh.id, frame, self._solids[mesh.id])

    def _material(self, style: Any) -> Sdf.Path | None:
        if not style.instance_id():
            return None
        red, green, blue = srgb_to_linear(np.array(style.get_color().components)).tolist()
        opacity = 1 - style.transparency if style.has_transparency() else None
        material = Material((red, green, blue), opacity=opacity)
        if material not in self._materials:
            name = getattr(self._model.by_id(style.instance_id()), "Name", None) or "Style"
            # It must not match a selection like //IfcDoor*.
            name = f"Style_{name}" if name.startswith("Ifc") else name
            self._materials[material] = self._writer.tree.add_material(name, material)
        return self._materials[material]

    def frame_of(self, product: Entity) -> Floats | None:
        """In the world, in metres. None for a storey or the like, which only groups things."""
        if body := self._bodies.get(product.id()):
            return body.frame
        stated = product.ObjectPlacement
        if not (stated and stated.is_a("IfcLocalPlacement") and product.is_a("IfcElement")):
            return None
        frame: Floats = np.array(placement.get_local_placement(stated)).T
        frame[3, :3] *= self._scale
        return frame if np.isfinite(frame).all() else None

    def points_of(self, product: Entity, frame: Floats) -> Floats | None:
        """In the coordinates of `frame`."""
        body = self._bodies.get(product.id()) or self._one(product)
        if not (body and body.solids):
            return None
        return transform(next(iter(body.solids.values())).points, body.frame @ np.linalg.inv(frame))

    def write(self, product: Entity, prim: Sdf.PrimSpec) -> bool:
        """Whether it has a body."""
        if (body := self._bodies.get(product.id())) is None:
            return False
        made_of = (x for each in _with_openings(product) for x in _bodies_of(each))
        is_curved = any(each.id() in self._curved for each in made_of)
        for index, solid in body.solids.items():
            self._writer.add(prim, (body.key, index), solid, is_curved)
        return bool(body.solids)

    def fault(self, product: Entity, needs_body: bool) -> str | None:
        """Why some of the geometry that the file gives it is missing."""
        body, stated = self._bodies.get(product.id()), _bodies_of(product)
        if fault := self._faults.get(product.GlobalId):
            return fault
        if not stated:
            has_other = product.Representation and product.is_a("IfcElement")
            return "it has no Body representation" if needs_body and has_other else None
        if not (body and body.solids):
            return "its body cannot be tessellated"
        # An item that fails is skipped with no error. One that an opening cuts away is sound.
        for item in _solid_items(stated):
            within = (each.id() for each in self._model.traverse(item, max_levels=1))
            if body.solids.keys().isdisjoint(within) and not self._has_faces(item):
                return f"its {item.is_a()} #{item.id()} cannot be tessellated"
        return None

    def _has_faces(self, item: Entity) -> bool:
        try:
            return bool(geom.create_shape(self._settings, item).faces_buffer)
        except RuntimeError:
            return False


def _solid_items(representations: list[Entity]) -> Iterator[Entity]:
    for item in (item for each in representations for item in each.Items):
        if item.is_a("IfcMappedItem"):
            yield from _solid_items([item.MappingSource.MappedRepresentation])
        elif not any(map(item.is_a, _NO_SOLIDS)):
            yield item


def _with_openings(product: Entity) -> list[Entity]:
    """The openings of a whole cut its parts too."""
    cut = [product, *(each.RelatingObject for each in product.Decomposes)]
    voids = (void for each in cut for void in getattr(each, "HasOpenings", ()))
    return [product, *filter(None, (void.RelatedOpeningElement for void in voids))]


def _bodies_of(product: Entity) -> list[Entity]:
    every = product.Representation.Representations if product.Representation else ()
    # In IFC4's reference view an opening is already cut, and has only this.
    for name in (*_BODIES, "reference") if product.is_a("IfcOpeningElement") else _BODIES:
        if named := [x for x in every if (x.RepresentationIdentifier or "").lower() == name]:
            return named
    return []


def _curved_representations(model: Entity) -> set[int]:
    """The numbers of all that is made with a curve. A mesh in the file is exact as it is."""
    schema = ifcopenshell.schema_by_name(model.schema_identifier)
    known = {each.name() for each in schema.entities()}
    waiting = [each for kind in _CURVED if kind in known for each in model.by_type(kind)]
    waiting = [each for each in waiting if each.is_a() != "IfcRectangleProfileDef"]
    found = set()
    while waiting:
        if (each := waiting.pop()).id() not in found:
            found.add(each.id())
            waiting += [x for x in model.get_inverse(each) if any(map(x.is_a, _MAKES_SHAPES))]
    return found
