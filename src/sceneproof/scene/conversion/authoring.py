"""Prims, attributes and meshes, written straight into a layer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pxr import Sdf, Vt

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.scene.conversion.account import ConversionNotes, SourceFiles

Types = Sdf.ValueTypeNames
Spec = Any
"""An `Sdf.PrimSpec`."""


class Tree:
    """The prims beneath /World, each under the nearest free name that USD allows."""

    def __init__(
        self, layer: Any, account: ConversionNotes, meters_per_unit: float, up: str
    ) -> None:
        self.layer, self._account = layer, account
        self._counts: dict[tuple[Any, str], int] = {}
        self._renamed = False
        layer.pseudoRoot.SetInfo("metersPerUnit", meters_per_unit)
        layer.pseudoRoot.SetInfo("upAxis", up)
        layer.defaultPrim = "World"
        self.world = Sdf.PrimSpec(layer, "World", Sdf.SpecifierDef, "Xform")
        self._looks: Spec = None

    def add(self, parent: Spec, name: str, kind: str) -> Spec:
        stem = free = identifier(name)
        while free in parent.nameChildren:
            count = self._counts[parent.path, stem] = self._counts.get((parent.path, stem), 1) + 1
            free = f"{stem}_{count}"
        if free != name and not self._renamed:
            self._renamed = True
            example = f'"{name[:60]}" is {free[:60]}'
            self._account.assume(f"Names are made valid and unique for USD: {example}.")
        return Sdf.PrimSpec(parent, free, Sdf.SpecifierDef, kind)

    def add_material(self, name: str) -> Spec:
        self._looks = self._looks or self.add(self.world, "Looks", "Scope")
        return self.add(self._looks, name, "Material")

    def animate(self, prim: Spec, name: str, kind: Any, samples: Mapping[float, Any]) -> None:
        attribute = prim.attributes.get(name) or Sdf.AttributeSpec(prim, name, kind)
        for code, value in samples.items():
            self.layer.SetTimeSample(attribute.path, code, value)


def unitless_tree(source: SourceFiles, layer: Any, meters_per_unit: float, up: str) -> Tree:
    """For a format that states neither. The arguments are those usual for it."""
    agreed, account = source.convention, source.account
    unit, up = agreed.meters_per_unit or meters_per_unit, (agreed.up or up).upper()
    why = "it is assumed that"
    if agreed.meters_per_unit and agreed.up:
        why = "the contract says that"
    hint = "" if agreed.meters_per_unit else " A contract's `conversion` can say otherwise."
    account.assume(
        f"{account.format} states no units or up axis: {why} 1 unit is {wording.length(unit)} "
        f"and {up} is up.{hint}"
    )
    return Tree(layer, account, unit, up)


def identifier(name: str) -> str:
    if Sdf.Path.IsValidIdentifier(name := re.sub(r"\W", "_", name)):
        return name
    name = "".join(each if Sdf.Path.IsValidIdentifier(f"_{each}") else "_" for each in name)
    return name if Sdf.Path.IsValidIdentifier(name) else f"_{name}"


def put(prim: Spec, name: str, kind: Any, value: Any = None, *, uniform: bool = False) -> Any:
    variability = Sdf.VariabilityUniform if uniform else Sdf.VariabilityVarying
    attribute = Sdf.AttributeSpec(prim, name, kind, variability)
    if value is not None:
        attribute.default = value
    return attribute


def vectors(values: Floats) -> Any:
    kind = Vt.Vec2fArray if values.shape[1] == 2 else Vt.Vec3fArray
    return kind.FromNumpy(np.ascontiguousarray(values, np.float32))


def integers(values: Ints) -> Any:
    return Vt.IntArray.FromNumpy(np.ascontiguousarray(values, np.int32))


@dataclass
class MeshData:
    points: Floats
    counts: Ints
    indices: Ints
    primvars: dict[str, Floats] = field(default_factory=dict)
    """`normals`, `displayColor` or a set of texture coordinates."""
    interpolation: str = "vertex"
    coats: list[tuple[Spec, Ints]] = field(default_factory=list)
    """Each material, with its faces."""
    double_sided: bool = False


def write_mesh(tree: Tree, prim: Spec, mesh: MeshData) -> None:
    put(prim, "points", Types.Point3fArray, vectors(mesh.points))
    put(prim, "faceVertexCounts", Types.IntArray, integers(mesh.counts))
    put(prim, "faceVertexIndices", Types.IntArray, integers(mesh.indices))
    put(prim, "subdivisionScheme", Types.Token, "none", uniform=True)
    put(prim, "doubleSided", Types.Bool, mesh.double_sided, uniform=True)
    kinds = {"normals": Types.Normal3fArray, "displayColor": Types.Color3fArray}
    for name, values in mesh.primvars.items():
        kind = kinds.get(name, Types.TexCoord2fArray)
        primvar = put(prim, f"primvars:{name}", kind, vectors(values))
        primvar.SetInfo("interpolation", mesh.interpolation)
    if len(mesh.coats) == 1 and len(mesh.coats[0][1]) == len(mesh.counts):
        _bind(prim, mesh.coats[0][0])
    elif mesh.coats:
        put(
            prim,
            "subsetFamily:materialBind:familyType",
            Types.Token,
            "nonOverlapping",
            uniform=True,
        )
        for material, faces in mesh.coats:
            subset = tree.add(prim, material.name, "GeomSubset")
            put(subset, "elementType", Types.Token, "face", uniform=True)
            put(subset, "familyName", Types.Token, "materialBind", uniform=True)
            put(subset, "indices", Types.IntArray, integers(faces))
            _bind(subset, material)


def write_strays(tree: Tree, parent: Spec, points: Floats) -> None:
    """Lines and points stay in sight as geometry that no check can measure."""
    put(tree.add(parent, "LinesAndPoints", "Points"), "points", Types.Point3fArray, vectors(points))


def _bind(prim: Spec, material: Spec) -> None:
    prim.SetInfo("apiSchemas", Sdf.TokenListOp.Create(["MaterialBindingAPI"]))
    binding = Sdf.RelationshipSpec(prim, "material:binding", custom=False)
    binding.targetPathList.explicitItems = [material.path]
