"""One view of a shading node, whether it is a USD prim or an element of a .mtlx file."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import cache
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from pxr import Sdf, UsdShade

from sceneproof.scene.files.locations import UNREADABLE, AssetResolver, Location
from sceneproof.scene.files.requests import MaterialXDocument, arcs_of
from sceneproof.scene.shading.color_spaces import (
    LINEAR,
    ColorSpace,
    UnknownSpace,
    space_named,
    space_of,
)

_NODE_DEFINITION = re.compile(
    r"ND_(\w+?)(_(surfaceshader|color[34](FA)?|vector[234]|float|\d+))*", re.ASCII
)
_ROOT = Sdf.Path("/MaterialX")
_MATERIALS = _ROOT.AppendChild("Materials")


@dataclass(frozen=True, slots=True)
class Files:
    """The value of an input that names a file."""

    authored: str
    places: tuple[Location, ...]
    """Several for a set of tiles; none when it is missing."""
    space: ColorSpace | UnknownSpace | None = None
    """The colour space that the input states or inherits."""


@dataclass(frozen=True, slots=True)
class Connection:
    """The value of an input that another node drives."""

    node: ShaderNode
    output: str


@dataclass(frozen=True, slots=True)
class UsdNode:
    prim: Any
    resolver: AssetResolver
    time: Any

    @property
    def kind(self) -> str:
        """`UsdPreviewSurface`, `image`, `OmniPBR`: its name without MaterialX's type suffixes."""
        shader = UsdShade.Shader(self.prim)
        if name := shader.GetShaderId():
            definition = _NODE_DEFINITION.fullmatch(name)
            return str(definition[1] if definition else name)
        if module := shader.GetSourceAsset("mdl"):
            return str(module.path.rpartition("/")[2].removesuffix(".mdl"))
        return "an unnamed shader"

    @property
    def is_surface(self) -> bool:
        """Whether it can be a surface shader. One that is unknown here is taken to be."""
        shader = UsdShade.Shader(self.prim)
        if shader.GetImplementationSource() != "id":
            return True
        name = shader.GetShaderId() or ""
        if name.startswith("ND_"):
            return "surface" in name
        is_built_in = name.lower().startswith(("usd", "previewsurface"))
        return name == "UsdPreviewSurface" if is_built_in else bool(name)

    @property
    def value_type(self) -> str:
        """The type that a MaterialX node works on: `color3`, `float`, `vector3`."""
        return str(UsdShade.Shader(self.prim).GetShaderId() or "").rpartition("_")[2]

    @property
    def input_names(self) -> list[str]:
        return [each.GetBaseName() for each in UsdShade.Shader(self.prim).GetInputs()]

    def input(self, name: str) -> Any:
        """A `Connection`, `Files`, a plain value, or None where the node's default applies.

        A colour is in linear Rec.709, or else an `UnknownSpace`.
        """
        port = UsdShade.Shader(self.prim).GetInput(name)
        for source in port.GetValueProducingAttributes() if port else []:
            if UsdShade.Output.IsOutput(source):
                return Connection(replace(self, prim=source.GetPrim()), source.GetBaseName())
            value, own = source.Get(self.time), port.GetAttr()
            tagged = own if own.HasColorSpace() and not source.HasColorSpace() else source
            if not isinstance(value, Sdf.AssetPath):
                is_color = source.GetTypeName().role == Sdf.ValueRoleNames.Color
                return _in_linear(value, space_of(tagged)) if is_color else value
            if value.path:
                places = locate(value, source, self.time, self.resolver)
                return Files(value.path, places, space_of(tagged))
        return None


@dataclass(frozen=True, slots=True)
class XmlNode:
    element: Element
    scope: Element
    """The node graph, or the document, in which its inputs' names are looked up."""
    material: ExternalMaterial

    @property
    def kind(self) -> str:
        return self.element.tag

    @property
    def is_surface(self) -> bool:
        return bool(self.element.attrib)  # A node that is not in the file has none.

    @property
    def value_type(self) -> str:
        typed = _child(self.element, "displacement") if self.kind == "displacement" else None
        return (self.element if typed is None else typed).get("type", "")

    @property
    def input_names(self) -> list[str]:
        return [each.get("name", "") for each in self.element.findall("input")]

    def input(self, name: str) -> Any:
        port = _child(self.element, name)
        if port is not None and (interface := port.get("interfacename")):
            port = _child(self.scope, interface)
        if port is None:
            return None
        root, scope = self.material.document.root, self.scope
        if graph_name := port.get("nodegraph"):
            graph = _child(root, graph_name)
            outputs = [] if graph is None else graph.findall("output")
            wanted = port.get("output")
            chosen = [each for each in outputs if wanted in (None, each.get("name"))]
            if graph is None or not chosen:
                return self._link(None, root, "")
            port, scope = chosen[0], graph
        if node_name := port.get("nodename"):
            return self._link(_child(scope, node_name), scope, port.get("output", "out"))
        spaces = (each.get("colorspace") for each in (port, self.element, scope, root))
        space = space_named(next(filter(None, spaces), ""))
        for element, path in self.material.document.textures():
            if element is port:
                places = tuple(self.material.resolver.find(path, self.material.place))
                return Files(path, places, space)
        text = port.get("value")
        try:
            value = None if text is None else [float(part) for part in text.split(",")]
        except ValueError:
            return text
        return _in_linear(value, space) if port.get("type", "").startswith("color") else value

    def _link(self, element: Element | None, scope: Element, output: str) -> Connection:
        node = Element("a node that is not in the file") if element is None else element
        return Connection(XmlNode(node, scope, self.material), output)


ShaderNode = UsdNode | XmlNode


@dataclass(frozen=True, slots=True)
class ExternalMaterial:
    """A material that a stage takes from a .mtlx file. usd-core leaves it out of the stage."""

    name: str
    place: Location
    document: MaterialXDocument
    resolver: AssetResolver

    def shader(self, terminal: str) -> ShaderNode | None:
        """Its `surface`, `displacement` or `volume` shader."""
        root = self.document.root
        element = _child(root, self.name)
        link = None if element is None else XmlNode(element, root, self).input(f"{terminal}shader")
        return link.node if isinstance(link, Connection) else None


class ExternalMaterials:
    """Finds the prim that USD's MaterialX plug-in would have put at a path."""

    def __init__(self, stage: Any, resolver: AssetResolver) -> None:
        self._stage, self._resolver = stage, resolver
        self._arcs: dict[Any, list[tuple[Location, Any]]] = {}
        self._document = cache(_read_document)

    def at(self, path: Any) -> ExternalMaterial | None:
        if not path.IsPrimPath():
            return None
        # /MaterialX/Materials/Name is three levels deep, so the arc is no further up than that.
        for holder in [Sdf.Path.absoluteRootPath, *path.GetPrefixes()][-4:]:
            if holder not in self._arcs:
                self._arcs[holder] = self._arcs_of(self._stage.GetPrimAtPath(holder))
            for place, source in self._arcs[holder]:
                inside = path.ReplacePrefix(holder, source)
                is_material = inside.GetParentPath() == _MATERIALS
                if is_material and (found := self._defining(inside.name, place, set())):
                    return found
        return None

    def _arcs_of(self, prim: Any) -> list[tuple[Location, Any]]:
        if not prim:
            return []
        if prim.IsPseudoRoot():
            layers = self._stage.GetLayerStack(includeSessionLayers=False)
            arcs = [(each, path, prim.GetPath()) for each in layers for path in each.subLayerPaths]
        else:
            arcs = [
                (spec.layer, arc.assetPath, arc.primPath or _ROOT)
                for spec in prim.GetPrimStack()
                for arc in arcs_of(spec)
            ]
        return [
            (place, source)
            for layer, path, source in arcs
            if ".mtlx" in path.lower()
            for place in self._resolver.find(path, Location.of_layer(layer))
        ]

    def _defining(self, name: str, place: Location, seen: set[Location]) -> ExternalMaterial | None:
        document = self._document(place)
        if document is None or place in seen:
            return None
        if name in document.materials:
            return ExternalMaterial(name, place, document, self._resolver)
        seen.add(place)
        included = [each for path in document.includes for each in self._resolver.find(path, place)]
        return next(filter(None, (self._defining(name, each, seen) for each in included)), None)


def locate(asset: Any, attribute: Any, time: Any, resolver: AssetResolver) -> tuple[Location, ...]:
    """The files that an attribute's value names, from the layer that supplies the value."""
    for spec in attribute.GetPropertyStack(time):
        if spec.HasDefaultValue() or spec.layer.GetNumTimeSamplesForPath(spec.path):
            return tuple(resolver.find(asset.path, Location.of_layer(spec.layer)))
    return ()


def _in_linear(value: Any, space: ColorSpace | UnknownSpace | None) -> Any:
    if space in (None, LINEAR) or np.shape(value) not in ((3,), (4,)):
        return value
    if not isinstance(space, ColorSpace):
        return space
    color = np.array(value, dtype=np.float64)
    color[:3] = space.to_linear(color[:3])
    return color.tolist()


def _child(parent: Element, name: str) -> Element | None:
    return next((child for child in parent if child.get("name") == name), None)


def _read_document(place: Location) -> MaterialXDocument | None:
    try:
        return MaterialXDocument(place.read())
    except UNREADABLE:
        return None
