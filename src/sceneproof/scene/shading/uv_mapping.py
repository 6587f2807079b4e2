"""Where an image node places its texture on a surface."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdGeom

from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.tolerances import ROUNDOFF
from sceneproof.geometry.topology import scan_runs
from sceneproof.scene.shading.shader_nodes import Connection, ShaderNode

UNCONNECTED = "texture has nothing connected to its st input"
_WRAPS = {"periodic": "repeat", "constant": "black"}
_LONGEST_CHAIN = 32


@dataclass(frozen=True, slots=True)
class UvMapping:
    """Where a texture lies: `(s, t) = (u, v, 1) @ matrix`, with the (3, 2) matrix row by row."""

    primvar: str = "st"
    matrix: tuple[float, ...] = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0)
    wrap: tuple[str, str] = ("repeat", "repeat")
    """black, clamp, repeat, mirror, or useMetadata where it is not authored."""
    doubt: str = ""
    """Why it may really lie elsewhere, as a clause to follow "whose"."""
    named: bool = False
    """Whether the shader names its primvar. If not, it takes the mesh's first UV set."""

    def apply(self, uvs: Floats) -> Floats:
        """From (..., 2 or more) values of the primvar to (..., 2) places in the texture."""
        matrix = np.reshape(self.matrix, (3, 2))
        return np.asarray(uvs[..., :2] @ matrix[:2] + matrix[2])

    def lies_like(self, other: "UvMapping") -> bool:
        return (self.primvar, self.matrix, self.doubt) == (other.primvar, other.matrix, other.doubt)

    def primvar_on(self, prim: Usd.Prim) -> UsdGeom.Primvar | None:
        """The primvar that it reads on a gprim."""
        primvar = primvar_named(self.primvar, prim)
        return primvar if primvar or self.named else next(iter(uv_sets(prim)), None)


def missing_uvs(mapping: UvMapping, prim: Usd.Prim) -> tuple[str, str] | None:
    """Why a texture has no place on a gprim, to follow "has"; and the fix."""
    flat = "so it shows one flat colour"
    if mapping.doubt == UNCONNECTED:
        return f"a material whose {UNCONNECTED}, {flat}", "Connect a UsdPrimvarReader_float2"
    if mapping.doubt or mapping.primvar_on(prim):
        return None
    fact = f'a texture, but no primvar "{mapping.primvar}" to place it with, {flat}'
    if others := [each.GetPrimvarName() for each in uv_sets(prim)]:
        return (
            fact,
            f'Its UVs are named "{others[0]}": rename them, or have the material read those',
        )
    return fact, "Give it UVs" if prim.IsA(UsdGeom.Mesh) else "Deliver it as a Mesh with UVs"


def primvar_named(name: str, prim: Usd.Prim) -> UsdGeom.Primvar | None:
    """One with a value, on the prim or inherited."""
    if not Sdf.Path.IsValidNamespacedIdentifier(name):
        return None
    primvar = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance(name)
    return primvar if primvar and primvar.HasAuthoredValue() else None


def uv_sets(prim: Usd.Prim) -> list[UsdGeom.Primvar]:
    primvars = UsdGeom.PrimvarsAPI(prim).GetPrimvarsWithAuthoredValues()
    return [each for each in primvars if str(each.GetTypeName()).startswith(("texCoord", "float2"))]


def covered_cells(triangles: Floats, side: int) -> Flags:
    """(side, side), by y and x: the unit cells whose centres lie in any of (n, 3, 2) triangles."""
    # Row by row, each triangle opens and closes a run of cells.
    edges = np.zeros((side, side + 1))
    for row, runs in enumerate(scan_runs(triangles - 0.5, range(side))):
        cells = np.ceil(runs - side * ROUNDOFF).clip(0, side).astype(int)
        np.add.at(edges[row], cells[:, 0], 1)
        np.add.at(edges[row], cells[:, 1], -1)
    return edges.cumsum(axis=1)[:, :-1] > 0


def image_mapping(image: ShaderNode) -> UvMapping:
    preview = image.kind == "UsdUVTexture"
    names = ("wrapS", "wrapT") if preview else ("uaddressmode", "vaddressmode")
    s, t = (str(image.input(name) or ("useMetadata" if preview else "repeat")) for name in names)
    wrap = _WRAPS.get(s, s), _WRAPS.get(t, t)
    matrix = np.eye(3)
    if image.kind == "tiledimage":
        matrix = _affine(_pair(image.input("uvtiling"), 1), 0, -_pair(image.input("uvoffset"), 0))
    value, primvar = image.input("st" if preview else "texcoord"), None
    doubt = UNCONNECTED if preview and not isinstance(value, Connection) else ""
    for _ in range(_LONGEST_CHAIN):
        if not isinstance(value, Connection):
            break
        node, kind = value.node, value.node.kind
        if (step := _uv_transform(node)) is not None:
            matrix = step @ matrix
        elif kind.startswith("UsdPrimvarReader") or kind == "geompropvalue":
            primvar = str(node.input("varname") or node.input("geomprop") or "")
        elif kind not in ("texcoord", "convert", "dot"):
            doubt = f"texture is placed by {kind}, which cannot be read here"
        inputs = map(node.input, ("in", "in1", "texcoord"))
        value = next((each for each in inputs if isinstance(each, Connection)), None)
        if value is None and step is not None and kind != "place2d":
            doubt = doubt or UNCONNECTED
    name = "st" if primvar is None else primvar
    return UvMapping(name, _flat(matrix), wrap, doubt, primvar is not None)


def omni_mapping(node: ShaderNode) -> UvMapping:
    scale, shift = _pair(node.input("texture_scale"), 1), _pair(node.input("texture_translate"), 0)
    turned = number(node.input("texture_rotate"), 0) or node.input("project_uvw")
    doubt = "texture is turned or projected by OmniPBR" if turned else ""
    return UvMapping(matrix=_flat(_affine(scale, 0, shift)), doubt=doubt)


def number(value: Any, default: float) -> float:
    """The first number of an input's value; `default` if it has none."""
    return float(_pair(value, default)[0])


def _uv_transform(node: ShaderNode) -> Floats | None:
    kind = node.kind
    if kind == "UsdTransform2d":
        scale, shift = _pair(node.input("scale"), 1), _pair(node.input("translation"), 0)
        return _affine(scale, number(node.input("rotation"), 0), shift)
    if kind in ("multiply", "add") and not isinstance(by := node.input("in2"), Connection):
        return _affine(_pair(by, 1), 0, 0) if kind == "multiply" else _affine(1, 0, _pair(by, 0))
    if kind == "place2d":
        values = [node.input(name) for name in ("scale", "pivot", "offset", "rotate")]
        scale, pivot, offset = _pair(values[0], 1), _pair(values[1], 0), _pair(values[2], 0)
        is_plain = not any(isinstance(each, Connection) for each in values)
        if is_plain and scale.all() and not number(values[3], 0):
            shift = offset / scale if number(node.input("operationorder"), 0) else offset
            return _affine(1 / scale, 0, pivot - pivot / scale - shift)
    return None


def _affine(scale: Any, degrees: float, shift: Any) -> Floats:
    """Scale, then turn anticlockwise, then shift; for row vectors."""
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    matrix = np.eye(3)
    matrix[:2, :2] = np.broadcast_to(scale, 2)[:, None] * [[cosine, sine], [-sine, cosine]]
    matrix[2, :2] = shift
    return matrix


def _flat(matrix: Floats) -> tuple[float, ...]:
    return tuple(matrix[:, :2].ravel().tolist())


def _pair(value: Any, default: float) -> Any:
    try:
        pair = np.broadcast_to(np.asarray(value, dtype=np.float64).ravel()[:2], 2)
    except (TypeError, ValueError):
        pair = np.full(2, np.nan)
    return np.where(np.isfinite(pair), pair, default)
