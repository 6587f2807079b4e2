"""One view of a shading node, whether it is a USD prim or an element of a .mtlx file."""

import re
from dataclasses import dataclass
from typing import Any, Protocol
from xml.etree.ElementTree import Element

from pxr import Sdf, UsdShade

from sceneproof.scene.files.locations import AssetResolver, Location
from sceneproof.scene.shading.materialx import ExternalMaterial

_NODE_DEFINITION = re.compile(
    r"ND_(\w+?)(_(surfaceshader|color[34](FA)?|vector[234]|float|\d+))*", re.ASCII
)


@dataclass(frozen=True, slots=True)
class Files:
    """The value of an input that names a file."""

    authored: str
    places: tuple[Location, ...]
    """Several for a set of tiles; none when it is missing."""
    color_space: str = ""


@dataclass(frozen=True, slots=True)
class Connection:
    """The value of an input that another node drives."""

    node: "ShaderNode"
    output: str


class ShaderNode(Protocol):
    @property
    def kind(self) -> str:
        """`UsdPreviewSurface`, `image`, `OmniPBR`: its name without MaterialX's type suffixes."""

    def input(self, name: str) -> Any:
        """A `Connection`, `Files`, a plain value, or None where the node's default applies."""


@dataclass(frozen=True, slots=True)
class UsdNode:
    prim: Any
    finder: AssetResolver
    time: Any

    @property
    def kind(self) -> str:
        shader = UsdShade.Shader(self.prim)
        if name := shader.GetShaderId():
            definition = _NODE_DEFINITION.fullmatch(name)
            return str(definition[1] if definition else name)
        if module := shader.GetSourceAsset("mdl"):
            return str(module.path.rpartition("/")[2].removesuffix(".mdl"))
        return "an unnamed shader"

    def input(self, name: str) -> Any:
        port = UsdShade.Shader(self.prim).GetInput(name)
        for source in port.GetValueProducingAttributes() if port else []:
            if UsdShade.Output.IsOutput(source):
                return Connection(
                    UsdNode(source.GetPrim(), self.finder, self.time), source.GetBaseName()
                )
            value = source.Get(self.time)
            if not isinstance(value, Sdf.AssetPath):
                return value
            if value.path:
                space = source.GetColorSpace() or port.GetAttr().GetColorSpace()
                return Files(value.path, locate(value, source, self.time, self.finder), space)
        return None


@dataclass(frozen=True, slots=True)
class XmlNode:
    element: Element
    scope: Element
    """The node graph, or the document, in which its inputs' names are looked up."""
    material: ExternalMaterial
    finder: AssetResolver

    @property
    def kind(self) -> str:
        return self.element.tag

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
        for element, path in self.material.document.textures():
            if element is port:
                places = tuple(self.finder.find(path, self.material.place))
                spaces = (each.get("colorspace") for each in (port, self.element, scope, root))
                return Files(path, places, next(filter(None, spaces), ""))
        text = port.get("value")
        try:
            return None if text is None else [float(part) for part in text.split(",")]
        except ValueError:
            return text

    def _link(self, element: Element | None, scope: Element, output: str) -> Connection:
        node = Element("a node that is not in the file") if element is None else element
        return Connection(XmlNode(node, scope, self.material, self.finder), output)


def xml_surface(material: ExternalMaterial, finder: AssetResolver) -> ShaderNode | None:
    root = material.document.root
    element = _child(root, material.name)
    if element is None:
        return None
    link = XmlNode(element, root, material, finder).input("surfaceshader")
    return link.node if isinstance(link, Connection) else None


def locate(asset: Any, attribute: Any, time: Any, finder: AssetResolver) -> tuple[Location, ...]:
    """The files that an attribute's value names, from the layer that supplies the value."""
    for spec in attribute.GetPropertyStack(time):
        if spec.HasDefaultValue() or spec.layer.GetNumTimeSamplesForPath(spec.path):
            return tuple(finder.find(asset.path, Location.of_layer(spec.layer)))
    return ()


def _child(parent: Element, name: str) -> Element | None:
    return next((child for child in parent if child.get("name") == name), None)
