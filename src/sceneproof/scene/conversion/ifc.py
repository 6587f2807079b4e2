"""IFC, through IfcOpenShell: the spatial structure and its elements as prims."""

import io
import re
import zipfile
from collections import Counter
from typing import Any

import numpy as np
from pxr import Sdf

from sceneproof.basics import limits, wording
from sceneproof.geometry.arrays import Floats
from sceneproof.scene.conversion.cad import SolidWriter, place
from sceneproof.scene.conversion.part21 import read_exchange_file
from sceneproof.scene.conversion.registry import Converter, import_extra
from sceneproof.scene.conversion.source import MalformedFileError, SourceFiles, UnsupportedFileError

Entity = Any
_USUAL_ERROR = 2.5e-4
"""Two curved things that touch then overlap by under the 1 mm that counts as contact."""
_OPTIONAL = {"spaces": "IfcSpace", "openings": "IfcOpeningElement"}
_SPATIAL = "IfcSpatialStructureElement"


def convert_ifc(source: SourceFiles, layer: Sdf.Layer) -> None:
    import_extra("ifcopenshell.geom", "ifc", source.scene.name)
    _Building(source, _open(source), SolidWriter(source, layer, _USUAL_ERROR, "Z")).convert()


def _open(source: SourceFiles) -> Entity:
    import ifcopenshell

    data, name = source.scene.read(), source.scene.name
    text = read_exchange_file(_unzipped(data, name) if data[:2] == b"PK" else data, name, True)
    ifcopenshell.get_log()  # Empties it.
    model = ifcopenshell.file.from_string(text)
    errors = re.findall(r"^\[error\](?: \[.*?\])* (.*)", ifcopenshell.get_log(), re.MULTILINE)
    if not model.good():
        if model.good().value() == model.good().UNSUPPORTED_SCHEMA:
            raise UnsupportedFileError("has a schema that is not read. Export it as IFC4.")
        raise MalformedFileError(errors[0] if errors else "its header is damaged")
    if errors:
        fact = f"has {wording.counted(len(errors), 'error')}, so part of it may be unread"
        source.report_unread(f"{fact}. The first: {errors[0][:200].rstrip('.')}. Export it again.")
    return model


def _unzipped(data: bytes, name: str) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            models = [x for x in archive.infolist() if x.filename.lower().endswith(".ifc")]
            models = [x for x in models if not x.filename.startswith("__MACOSX/")]
            if len(models) != 1:
                raise MalformedFileError(f"it holds {len(models)} .ifc files, and not one")
            limits.require("unpacked", models[0].file_size, name)
            return archive.read(models[0])
    except (zipfile.BadZipFile, zipfile.zlib.error, RuntimeError):  # type: ignore[attr-defined]
        raise MalformedFileError("it is not a whole zip archive, or has a password") from None


def class_of(product: Entity) -> str:
    """An IfcWallStandardCase is a wall like any other, and `//IfcWall_*` must not miss it."""
    return re.sub("(Standard|Elemented)Case$", "", product.is_a())


class _Building:
    def __init__(self, source: SourceFiles, model: Entity, writer: SolidWriter) -> None:
        from sceneproof.scene.conversion.ifc_properties import IfcProperties
        from sceneproof.scene.conversion.ifc_shapes import IfcShapes

        self._source, self._model, self._writer = source, model, writer
        self._properties = IfcProperties(model, source.notes)
        self._products = {each.id(): each for each in self._chosen()}
        self._children: dict[int | None, list[Entity]] = {}
        # In an order that does not change between exports, since it numbers those of one name.
        for product in sorted(self._products.values(), key=lambda each: each.GlobalId or ""):
            holders = (x.id() for x in _holders(product) if self._holds_prims(x))
            self._children.setdefault(next(holders, None), []).append(product)
        self._shapes = IfcShapes(model, list(self._products.values()), writer)
        self._paths: dict[int, str] = {}
        self._failed: list[str] = []
        self._bare: list[str] = []

    def convert(self) -> None:
        from sceneproof.scene.conversion.ifc_joins import declared_joins

        source, world = self._source, self._writer.tree.world
        self._properties.write_project(world)
        source.notes.assume("Faces are turned to face outwards.")
        self._add_children(None, world, np.eye(4))
        for pair in declared_joins(self._model, self._shapes):
            if all(each.id() in self._paths for each in pair):
                source.notes.joined.add(frozenset(self._paths[each.id()] for each in pair))
        if self._bare:
            source.notes.assume(f"The file gives {wording.listing(self._bare)} no geometry.")
        if failed := self._failed:
            fact = f"has {wording.counted(len(failed), 'element')} whose geometry is not all read"
            source.report_unread(f"{fact}: {wording.listing(failed, 5)}. Mend or remove them.")

    def _chosen(self) -> list[Entity]:
        asked = [_OPTIONAL[each] for each in self._source.convention.include or ()]
        never = (*_OPTIONAL.values(), "IfcFeatureElementSubtraction", "IfcVirtualElement")
        chosen, left = [], Counter[str]()
        for each in self._model.by_type("IfcProduct"):
            is_physical = any(map(each.is_a, ("IfcElement", "IfcProxy", _SPATIAL)))
            if any(map(each.is_a, asked)) or (is_physical and not any(map(each.is_a, never))):
                chosen.append(each)
            else:
                left[class_of(each)] += 1
        if left:
            kinds = wording.listing([f"{count:,} {name}" for name, count in left.most_common()], 6)
            can_ask = not left.keys().isdisjoint(_OPTIONAL.values())
            hint = " A contract's `conversion` can `include` spaces and openings." * can_ask
            self._source.notes.lose(f"{kinds}.{hint}")
        limits.require("prims", len(chosen), self._source.scene.name)
        return chosen

    def _holds_prims(self, holder: Entity) -> bool:
        """A space does not, or it would be measured with its furniture."""
        return holder.id() in self._products and not holder.is_a("IfcSpace")

    def _add_children(self, holder: int | None, parent: Sdf.PrimSpec, frame: Floats) -> None:
        limits.require("nesting", parent.path.pathElementCount, self._source.scene.name)
        for product in self._children.get(holder, ()):
            kind, number = class_of(product), product.id()
            # A lone site or building often has no name, and is in every path.
            unnamed = product.LongName or "Unnamed" if product.is_a(_SPATIAL) else product.GlobalId
            name = f"{kind}_{(product.Name or '').strip() or unnamed}"
            prim = self._writer.tree.add(parent, name, "Xform")
            self._paths[number] = path = prim.path.pathString
            self._source.notes.classes[path] = kind
            self._properties.write(product, _holders(product), prim)
            own = self._shapes.frame_of(product)
            if own is not None:
                place(prim, own @ np.linalg.inv(frame))
            is_drawn = self._shapes.write(product, prim)
            has_parts = number in self._children
            if not any(map(product.is_a, _OPTIONAL.values())):
                is_one_thing = is_drawn or not has_parts
                model_kind = "component" if is_one_thing else "assembly"
                if parent.kind in ("assembly", "group"):
                    prim.kind = "group" if product.is_a(_SPATIAL) else model_kind
            if fault := self._shapes.fault(product, needs_body=not has_parts):
                self._failed.append(f"{path} ({fault})")
            elif not (is_drawn or has_parts or product.is_a(_SPATIAL)):
                self._bare.append(prim.name)
            self._add_children(number, prim, frame if own is None else own)


def _holders(product: Entity) -> list[Entity]:
    """The wholes that it is part of and the places that it is in, the nearest first."""
    found: list[Entity] = []
    while product is not None:
        if product in found:  # IfcOpenShell would never return from it.
            raise MalformedFileError(f"its {product.is_a()} #{product.id()} is a part of itself")
        found.append(product)
        wholes = (*product.Decomposes, *getattr(product, "Nests", ()))
        places = getattr(product, "ContainedInStructure", ())
        # An opening, and a door that is in no storey, lie beside their wall.
        hosts = [x.RelatingOpeningElement for x in getattr(product, "FillsVoids", ())]
        hosts += [x.RelatingBuildingElement for x in getattr(product, "VoidsElements", ())]
        above = [x.RelatingObject for x in wholes] + [x.RelatingStructure for x in places]
        if not above and hosts and hosts[0] is not None:
            above = [x for x in _holders(hosts[0]) if x.is_a(_SPATIAL)]
        product = next(iter(above), None)
    return found[1:]


CONVERTER = Converter("IFC", convert_ifc, ("include", "tessellation"))
