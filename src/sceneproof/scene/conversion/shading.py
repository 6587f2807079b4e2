"""A material as a UsdPreviewSurface network."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pxr import Gf, Sdf

from sceneproof.scene.conversion.authoring import Spec, Tree, Types, put

_KINDS = {"diffuseColor": Types.Color3f, "emissiveColor": Types.Color3f, "normal": Types.Normal3f}


@dataclass(frozen=True)
class Image:
    path: str
    channel: str = "rgb"
    scale: Sequence[float] = (1, 1, 1, 1)
    bias: Sequence[float] = (0, 0, 0, 0)
    coordinates: str = "st"
    wrap: tuple[str, str] = ("repeat", "repeat")
    placing: tuple[Sequence[float], float, Sequence[float]] | None = None
    """The scale, the turn in degrees and the shift of its coordinates."""


@dataclass
class Look:
    name: str
    inputs: dict[str, float | Sequence[float] | Image] = field(default_factory=dict)
    painted: bool = False
    """The mesh's displayColor is the base colour, or tints its texture."""


def write_material(tree: Tree, look: Look) -> Spec:
    material = tree.add_material(look.name)
    surface = _shader(tree, material, "Surface", "UsdPreviewSurface")
    _connect(material, "outputs:surface", Types.Token, put(surface, "outputs:surface", Types.Token))
    for name, value in look.inputs.items():
        kind = _KINDS.get(name, Types.Float)
        output = _texture(tree, material, name, value) if isinstance(value, Image) else None
        if name == "diffuseColor" and look.painted:
            output = _paint(tree, material, output)
        if output:
            _connect(surface, f"inputs:{name}", kind, output)
        else:
            put(surface, f"inputs:{name}", kind, Gf.Vec3f(*value) if name in _KINDS else value)  # type: ignore[misc]
    return material


def _shader(tree: Tree, material: Spec, name: str, kind: str) -> Spec:
    shader = tree.add(material, name, "Shader")
    put(shader, "info:id", Types.Token, kind, uniform=True)
    return shader


def _connect(prim: Spec, name: str, kind: Any, output: Any) -> None:
    put(prim, name, kind).connectionPathList.explicitItems = [output.path]


def _primvar(tree: Tree, material: Spec, name: str, primvar: str, width: int) -> Any:
    reader = _shader(tree, material, name, f"UsdPrimvarReader_float{width}")
    put(reader, "inputs:varname", Types.String, primvar)
    return put(reader, "outputs:result", Types.Float2 if width == 2 else Types.Float3)


def _paint(tree: Tree, material: Spec, texture: Any) -> Any:
    colors = _primvar(tree, material, "Paint", "displayColor", 3)
    if texture is None:
        return colors
    product = _shader(tree, material, "Tint", "ND_multiply_color3")
    _connect(product, "inputs:in1", Types.Color3f, texture)
    _connect(product, "inputs:in2", Types.Color3f, colors)
    return put(product, "outputs:out", Types.Color3f)


def _texture(tree: Tree, material: Spec, name: str, image: Image) -> Any:
    coordinates = _primvar(tree, material, f"{name}Coordinates", image.coordinates, 2)
    if image.placing:
        scale, turn, shift = image.placing
        placing = _shader(tree, material, f"{name}Placing", "UsdTransform2d")
        _connect(placing, "inputs:in", Types.Float2, coordinates)
        put(placing, "inputs:scale", Types.Float2, Gf.Vec2f(*scale))
        put(placing, "inputs:rotation", Types.Float, turn)
        put(placing, "inputs:translation", Types.Float2, Gf.Vec2f(*shift))
        coordinates = put(placing, "outputs:result", Types.Float2)
    shader = _shader(tree, material, f"{name}Texture", "UsdUVTexture")
    _connect(shader, "inputs:st", Types.Float2, coordinates)
    put(shader, "inputs:file", Types.Asset, Sdf.AssetPath(image.path))
    put(shader, "inputs:sourceColorSpace", Types.Token, "sRGB" if "Color" in name else "raw")
    put(shader, "inputs:scale", Types.Float4, Gf.Vec4f(*image.scale))
    put(shader, "inputs:bias", Types.Float4, Gf.Vec4f(*image.bias))
    put(shader, "inputs:wrapS", Types.Token, image.wrap[0])
    put(shader, "inputs:wrapT", Types.Token, image.wrap[1])
    kind = Types.Float3 if image.channel == "rgb" else Types.Float
    return put(shader, f"outputs:{image.channel}", kind)
