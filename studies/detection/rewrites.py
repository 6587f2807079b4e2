"""Ways of writing the same scene otherwise."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from pxr import Gf, Sdf, Usd, UsdGeom, UsdUtils

UNITS = {
    "m": 1.0, "cm": 0.01, "mm": 0.001, "um": 1e-6, "dm": 0.1, "km": 1000.0,
    "in": 0.0254, "ft": 0.3048, "yd": 0.9144,
}  # fmt: skip
_LENGTHS = ("points", "extent", "radius", "height", "xformOp:translate", "clippingRange")
_LENSES = ("focalLength", "horizontalAperture", "verticalAperture")
_OWN_POINT = re.compile(r"(check: attached\b(?:\n +\w.*)*)")


class Rewrite(NamedTuple):
    unit: str
    baked: bool
    """Every length is converted. Otherwise /World is scaled."""
    instancing: str
    order: str
    form: str

    @property
    def says(self) -> str:
        unit = self.unit + ("" if self.unit == "m" else " baked" if self.baked else " at the root")
        return f"{unit}, instancing {self.instancing}, order {self.order}, {self.form}"


def rewrites(example: str, count: int) -> list[Rewrite]:
    """Each single change (of the units, to centimetres only), then seeded combinations."""
    units = [("m", False), *product(list(UNITS)[1:], (False, True))]
    instancing = {
        "panel": ("kept", "whole"),
        "tray": ("kept", "whole"),
        "ramp": ("kept",),  # UsdPhysics allows no rigid body inside an instance.
        "crank_slider": ("kept", "whole", "components"),
        "press_line": ("kept", "whole", "components"),
    }.get(example, ("kept", "whole", "components", "removed"))
    orders = ("kept",) if example in ("panel", "tray") else ("kept", "reversed", "shuffled")
    forms = ("usda", "usdc", "usdz", "sublayer")
    plain, *every = (
        Rewrite(*unit, *rest) for unit, *rest in product(units, instancing, orders, forms)
    )

    def changes(each: Rewrite) -> int:
        return sum(a != b for a, b in zip(each, plain, strict=True)) - each.baked

    random.Random(example).shuffle(every)
    return sorted(every, key=lambda it: changes(it) > 1 or it.unit not in ("m", "cm"))[:count]


def write(rewrite: Rewrite, layer: Sdf.Layer, folder: Path) -> Path:
    stage, factor = Usd.Stage.Open(layer), 1 / UNITS[rewrite.unit]
    UsdGeom.SetStageMetersPerUnit(stage, UNITS[rewrite.unit])
    if rewrite.baked:
        _convert(stage, factor)
    elif factor != 1:
        world = UsdGeom.Xformable(stage.GetDefaultPrim())
        world.AddScaleOp(UsdGeom.XformOp.PrecisionDouble).Set(Gf.Vec3d(factor))
    if rewrite.order != "kept":
        _reorder(layer, rewrite.order, random.Random(rewrite.says))
    _instance(stage, rewrite.instancing)
    scene = folder / f"scene.{rewrite.form.replace('sublayer', 'usda')}"
    if rewrite.form in ("usda", "usdc"):
        layer.Export(str(scene))
        return scene
    layer.Export(str(content := folder / "content.usdc"))
    if rewrite.form == "usdz":
        assert UsdUtils.CreateNewUsdzPackage(str(content), str(scene))
        return scene
    root = Sdf.Layer.CreateAnonymous()
    for key in layer.pseudoRoot.ListInfoKeys():
        root.pseudoRoot.SetInfo(key, layer.pseudoRoot.GetInfo(key))
    root.subLayerPaths.append(f"./{content.name}")
    root.Export(str(scene))
    return scene


def contract_for(rewrite: Rewrite, text: str) -> str:
    """The points of `attached` are in a prim's own units, like its mesh's, and change with them."""

    def convert(point: re.Match[str]) -> str:
        return str([float(each) / UNITS[rewrite.unit] for each in point[1].split(",")])

    if not rewrite.baked:
        return text
    return _OWN_POINT.sub(lambda found: re.sub(r"\[(.*?)\]", convert, found[0]), text)


def _convert(stage: Usd.Stage, factor: float) -> None:
    for prim in stage.TraverseAll():
        is_cube = prim.GetTypeName() == "Cube"  # Each has a scale, and no children.
        names = ("xformOp:translate", "xformOp:scale") if is_cube else (*_LENGTHS, *_LENSES)
        for attribute in prim.GetAuthoredAttributes():
            if attribute.GetName().startswith(names):
                for code in attribute.GetTimeSamples() or [Usd.TimeCode.Default()]:
                    value = attribute.Get(code)
                    is_array = attribute.GetTypeName().isArray
                    attribute.Set([p * factor for p in value] if is_array else value * factor, code)


def _specs(spec: Sdf.PrimSpec) -> Iterator[Sdf.PrimSpec]:
    yield spec
    for child in spec.nameChildren:
        yield from _specs(child)


def _reorder(layer: Sdf.Layer, order: str, chance: random.Random) -> None:
    for spec in list(_specs(layer.GetPrimAtPath("/World"))):
        names = [*spec.nameChildren.keys()][::-1]
        spec.nameChildrenOrder = chance.sample(names, len(names)) if order == "shuffled" else names


def _instance(stage: Usd.Stage, how: str) -> None:
    if how == "removed":
        for path in [prim.GetPath() for prim in stage.Traverse() if prim.IsInstance()]:
            stage.GetPrimAtPath(path).SetInstanceable(False)
    elif how != "kept":
        chosen = [
            prim.GetPath()
            for prim in stage.Traverse()
            if (prim.GetPath() == "/World" if how == "whole" else _is_plain_component(prim))
        ]
        layer = stage.GetRootLayer()
        for number, path in enumerate(chosen):
            source = Sdf.Path(f"/_Source{number}")
            with Sdf.ChangeBlock():
                Sdf.CopySpec(layer, path, layer, source)
                layer.GetPrimAtPath(source).specifier = Sdf.SpecifierClass
                spec = layer.GetPrimAtPath(path)
                for name in list(spec.nameChildren.keys()):
                    del spec.nameChildren[name]
                spec.referenceList.Prepend(Sdf.Reference(primPath=source))
                spec.instanceable = True


def _is_plain_component(prim: Usd.Prim) -> bool:
    return prim.GetMetadata("kind") == "component" and not prim.IsInstance()
