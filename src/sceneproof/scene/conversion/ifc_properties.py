"""An IFC product's attributes and property sets, as USD attributes."""

from collections.abc import Iterator
from typing import Any

from ifcopenshell import entity_instance
from ifcopenshell.util import element, unit
from pxr import Sdf

from sceneproof.scene.authoring import Types, add_attribute
from sceneproof.scene.conversion import ConversionNotes
from sceneproof.scene.conversion.source import MalformedFileError, identifier

Entity = Any
_TYPES = {
    bool: (Types.Bool, Types.BoolArray),
    int: (Types.Int64, Types.Int64Array),
    float: (Types.Double, Types.DoubleArray),
    str: (Types.String, Types.StringArray),
}
_MEASURES = ("Length", "Area", "Volume", "Mass")
"""These are given in m, m², m³ and kg, so that a contract need not know the file's units."""
_BOUNDS = ("LowerBoundValue", "UpperBoundValue", "SetPointValue")


class IfcProperties:
    def __init__(self, model: Entity, notes: ConversionNotes) -> None:
        self._model, self._notes = model, notes
        if not model.by_type("IfcProject") or not unit.get_project_unit(model, "LENGTHUNIT"):
            raise MalformedFileError("it has no IfcProject that states a unit of length")
        self._units = {x: unit.get_project_unit(model, f"{x.upper()}UNIT") for x in _MEASURES}
        self._sets: dict[int, list[tuple[str, Any]]] = {}

    def write_project(self, prim: Sdf.PrimSpec) -> None:
        model = self._model
        self.write(model.by_type("IfcProject")[0], [], prim)
        for offset in model.by_type("IfcMapConversion")[:1] if model.schema != "IFC2X3" else ():
            names = ("Eastings", "Northings", "OrthogonalHeight", "XAxisAbscissa", "XAxisOrdinate")
            _write(prim, {f"ifc:{name}": getattr(offset, name) for name in names})
            self._notes.assume("Positions are the project's own, without its offset on the map.")

    def write(self, product: Entity, holders: list[Entity], prim: Sdf.PrimSpec) -> None:
        """What the product says overrides what its type does, even with no value."""
        kind = element.get_type(product) if product.is_a("IfcProduct") else None
        values = {f"ifc:{name}": value for name, value in self._own_attributes(product)}
        values |= {"ifc:class": product.is_a(), "ifc:type": kind and kind.Name}
        if product.is_a("IfcElement"):
            values["ifc:PredefinedType"] = element.get_predefined_type(product)
            materials = [each.Name for each in element.get_materials(product) if each and each.Name]
            values["ifc:material"] = ", ".join(dict.fromkeys(materials)) or None
        for name, place in (("storey", "IfcBuildingStorey"), ("space", "IfcSpace")):
            values[f"ifc:{name}"] = next((x.Name for x in holders if x.is_a(place)), None)
        sets = list((kind and kind.HasPropertySets) or ())
        for relation in product.IsDefinedBy:
            if relation.is_a("IfcRelDefinesByProperties"):
                own = relation.RelatingPropertyDefinition
                own = own.wrappedValue if own and own.is_a("IfcPropertySetDefinitionSet") else own
                sets += own if isinstance(own, tuple) else [own]
        spellings: dict[str, str] = {}
        for each in filter(None, sets):
            if each.id() not in self._sets:
                self._sets[each.id()] = list(self._members(each, each.Name or each.is_a()))
            for written, value in self._sets[each.id()]:
                name = ":".join(map(identifier, written.split("\0")))
                while spellings.setdefault(name, written) != written:
                    name += "_"
                values[name] = value
        _write(prim, values)

    def _own_attributes(self, entity: Entity) -> Iterator[tuple[str, Any]]:
        for index, attribute in enumerate(entity.declaration.as_entity().all_attributes()):
            if isinstance(value := entity[index], bool | int | float | str):
                yield attribute.name(), self._in_si(value, str(attribute.type_of_attribute()))

    def _members(self, group: Entity, name: str) -> Iterator[tuple[str, Any]]:
        """Their names start with the group's, and have a NUL between their parts."""
        members = getattr(group, "HasProperties", None) or getattr(group, "Quantities", None)
        members = members or getattr(group, "HasQuantities", None)
        if members is None:  # Such as IfcDoorLiningProperties.
            for key, value in self._own_attributes(group):
                if key not in ("GlobalId", "Name", "Description"):
                    yield f"{group.is_a()}\0{key}", value
        for each in members or ():
            key, own_unit = f"{name}\0{each.Name}", getattr(each, "Unit", None)
            if each.is_a("IfcComplexProperty") or each.is_a("IfcPhysicalComplexQuantity"):
                yield from self._members(each, key)
            elif each.is_a("IfcPhysicalSimpleQuantity"):
                measure = each.is_a().replace("Quantity", "").replace("Weight", "Mass")
                yield key, self._in_si(each[3], f"{measure}Measure", own_unit)
            elif each.is_a("IfcPropertyBoundedValue"):
                for bound in _BOUNDS:
                    yield f"{key}\0{bound}", self._value(getattr(each, bound, None), own_unit)
            elif each.is_a() in ("IfcPropertyTableValue", "IfcPropertyReferenceValue"):
                self._notes.lose("Properties that are tables or references.")
            else:
                yield key, self._value(each[2], own_unit)

    def _value(self, value: Any, own_unit: Entity) -> Any:
        if isinstance(value, tuple):
            every = [self._value(each, own_unit) for each in value]
            every = every if len({*map(type, every)}) == 1 else list(map(str, every))
            return every[0] if len(every) == 1 else every
        if not isinstance(value, entity_instance):
            return None
        if value.is_a("IfcLogical") and not isinstance(value.wrappedValue, bool):
            return None
        return self._in_si(value.wrappedValue, value.is_a(), own_unit)

    def _in_si(self, value: Any, measure: str, own_unit: Entity = None) -> Any:
        for name in _MEASURES if isinstance(value, int | float) else ():
            prefixes = ("Ifc", "IfcPositive", "IfcNonNegative")
            is_named = any(f"{prefix}{name}Measure" in measure for prefix in prefixes)
            if is_named and (stated := own_unit or self._units[name]):
                return value * unit.get_unit_scale(stated) / (1000 if name == "Mass" else 1)
        return value


def _write(prim: Sdf.PrimSpec, values: dict[str, Any]) -> None:
    for name, value in values.items():
        is_list = isinstance(value, list | tuple)
        first = next(iter(value), None) if is_list else value
        if type(first) in _TYPES and name not in prim.attributes:
            add_attribute(prim, name, _TYPES[type(first)][is_list], value).custom = True
