"""How two versions of a stage differ in everything but the geometry that is measured."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdShade

from sceneproof.basics import wording
from sceneproof.checks.context import Job
from sceneproof.geometry.motion.timeline import Span, grid, merge
from sceneproof.geometry.tolerances import FLOAT32_SHARE, NEGLIGIBLE_SHARE
from sceneproof.scene.files.locations import AssetResolver, Location
from sceneproof.scene.reading.primitives import DIMENSIONS
from sceneproof.scene.reading.signals import Signal
from sceneproof.scene.scene import Scene
from sceneproof.scene.shading.shader_nodes import locate

Aspect = Literal[
    "attributes",
    "materials",
    "metadata",
    "motion",
    "prims",
    "primvars",
    "relationships",
    "schemas",
    "topology",
]

_RESULTS = re.compile(r"xformOp:.*|xformOpOrder|visibility|extent|extentsHint|material:binding.*")
"""Properties that are compared by their effect, or that only restate others."""
_MEASURED = (
    "points", "faceVertexCounts", "faceVertexIndices", "holeIndices", "velocities",
    "accelerations", "positions", "orientations", "orientationsf", "scales",
)  # fmt: skip
_LENGTHS = re.compile(
    r"points|widths|size|radius\w*|height|width|length|clippingRange|focusDistance"
    r"|inputs:(radius|width|height|length)"
    r"|physics:(localPos[01]|centerOfMass|velocity|gravityMagnitude|m..Distance)"
)
"""Attributes in the prim's own units, which change with them."""
_LENS = re.compile(r"focalLength|\w+Aperture(Offset)?")
"""Only their ratios make the picture, so a change of units may convert them or not."""
_LOOKS = ("primvars:displayColor", "primvars:displayOpacity")
_METADATA = ("kind", "customData", "assetInfo", "displayName")
_PURPOSES = ("full", "preview", "physics")
_BLENDED_SHARE = 1e-5
"""Of a value: what it may change by where it is keyed at other times."""
_MOST_SHOWN = 40


class DataDifference(NamedTuple):
    aspect: Aspect
    message: str
    """Reads on from the prim's path."""
    time: float | None = None


class DataComparison:
    """Compares prims of the scene with those of the baseline, through a span."""

    def __init__(self, job: Job, span: Span, may_differ: Callable[[Aspect, str], bool]) -> None:
        """`may_differ` takes an aspect and the name of a property, a schema or a metadatum."""
        self._job, self._span, self._may_differ = job, span, may_differ
        self._scenes = job.scene, job.baseline
        self._material = cache(self._compare_material)
        self._digest = job.context.materials(job.scene, span.start).file_digest

    def of_prims(
        self, now: Usd.Prim, then: Usd.Prim, is_measured: bool, factor: float
    ) -> Iterator[DataDifference]:
        """`factor` converts a length from the units of `now` to those of `then`."""
        if (kind := now.GetTypeName()) != then.GetTypeName() and not self._may_differ(
            "schemas", kind
        ):
            had = then.GetTypeName() or "none"
            yield DataDifference("schemas", f"has the type {kind or 'none'}, where it had {had}")
        has, had = ({*prim.GetPrimTypeInfo().GetAppliedAPISchemas()} for prim in (now, then))
        for verb, names in (("lost", had - has), ("gained", has - had)):
            names.discard("MaterialBindingAPI")
            if left := sorted(name for name in names if not self._may_differ("schemas", name)):
                yield DataDifference("schemas", f"has {verb} {wording.listing(left)}")
        yield from self._properties(now, then, is_measured, factor)
        mine, theirs = now.GetAllAuthoredMetadata(), then.GetAllAuthoredMetadata()
        for key in _METADATA:
            values = _plain(mine.get(key)), _plain(theirs.get(key))
            if values[0] != values[1] and not self._may_differ("metadata", key):
                yield DataDifference("metadata", _changed(key, *values))

    def of_bindings(self, pairs: list[tuple[Usd.Prim, Usd.Prim]]) -> dict[str, DataDifference]:
        """By the prim's path: how its bound materials differ, however they come to be bound."""
        found: dict[str, DataDifference] = {}
        api = UsdShade.MaterialBindingAPI
        for purpose in _PURPOSES if pairs and not self._may_differ("materials", "") else ():
            has, had = (
                [
                    (winner and api.GetResolvedTargetPathFromBindingRel(winner)) or None
                    for winner in api.ComputeBoundMaterials(list(prims), purpose)[1]
                ]
                for prims in zip(*pairs, strict=True)
            )
            for (prim, _), now, then in zip(pairs, has, had, strict=True):
                use = "" if purpose == "full" else f" for {purpose}"
                if now != then:
                    message = f"has {now or 'no material'}{use}, where it had {then or 'none'}"
                elif not (now and (message := self._material(now))):
                    continue
                found.setdefault(str(prim.GetPath()), DataDifference("materials", message))
        return found

    def _compare_material(self, path: Sdf.Path) -> str:
        tables = [self._job.context.materials(each, self._span.start) for each in self._scenes]
        now, then = (table.at(path) for table in tables)
        if tables[0].fingerprint(now) != tables[1].fingerprint(then):
            return f"looks different: {path} has other values or textures than it had"
        own = (
            next(self._properties(now, then, False, 1.0, "physics:"), None)
            if now and then
            else None
        )
        return f"is bound to {path}, which {own.message}" if own else ""

    def _properties(
        self, now: Usd.Prim, then: Usd.Prim, is_measured: bool, factor: float, prefix: str = ""
    ) -> Iterator[DataDifference]:
        mine, theirs = _properties_of(now), _properties_of(then)
        kind = now.GetTypeName()
        is_shading = kind in ("Material", "NodeGraph", "Shader", "GeomSubset")
        for name in sorted(mine.keys() | theirs.keys()):
            is_shape = name in _MEASURED or name in DIMENSIONS.get(kind, ())
            if _RESULTS.fullmatch(name) or (is_measured and is_shape):
                continue
            one, other = (
                mine.get(name, now.GetProperty(name)),
                theirs.get(name, then.GetProperty(name)),
            )
            is_link = isinstance(mine.get(name, other), Usd.Relationship)
            aspect: Aspect = "relationships" if is_link else "attributes"
            if is_shading or name in _LOOKS:
                aspect = "materials"
            elif name.startswith("primvars:") or name == "normals":
                aspect = "primvars"
            if self._may_differ(aspect, name) or not name.startswith(prefix):
                continue
            links = _links(one), _links(other)
            if links[0] != links[1]:
                yield DataDifference(aspect, _changed(name, *links))
            elif not is_link and (found := self._attributes(name, factor, one, other)):
                yield DataDifference(aspect, *found)

    def _attributes(self, name: str, factor: float, *both: Any) -> tuple[str, float | None] | None:
        """Between the keys of both, values run straight, so the keys decide."""
        both = tuple(each if isinstance(each, Usd.Attribute) and each else None for each in both)
        now, then = (
            _ComparedValues(*each, self._digest) for each in zip(both, self._scenes, strict=True)
        )
        keys, span = merge((now.keys, then.keys)), self._span
        share = _BLENDED_SHARE if len(keys) else max(now.rounding, then.rounding)
        times = grid(keys, span.start, span.end).tolist() if len(keys) else [span.start]
        for time in times:
            for before in (True, False) if time > span.start else (False,):
                value, earlier = now.at(time, before), then.at(time, before)
                when = time if len(keys) else None
                readings = [value]
                if factor != 1 and value is not None:
                    if _LENGTHS.fullmatch(name):
                        readings, share = [np.asarray(value) * factor], _BLENDED_SHARE
                    elif _LENS.fullmatch(name):
                        readings, share = [value, value * factor], _BLENDED_SHARE
                if not any(_is_same(each, earlier, share) for each in readings):
                    if any(isinstance(each, _Files) for each in (value, earlier)):
                        return f"has {name} naming a file with other contents than it had", when
                    return _changed(name, value, earlier), when
                if value is not None and now.reading != then.reading:
                    return (
                        f"has {name} with another interpolation or colour space than it had",
                        when,
                    )
        return None


class _Files(tuple[str, ...]):
    """The hashes of the files that a value names. A file that is missing gives its name."""


class _ComparedValues:
    """An attribute's values by their meaning: indices applied, and files by their contents."""

    def __init__(
        self, attribute: Usd.Attribute | None, scene: Scene, digest: Callable[[Location], str]
    ) -> None:
        self._attribute, self._scene, self._digest = attribute, scene, digest
        primvar = UsdGeom.Primvar(attribute) if attribute else None
        indices = primvar.GetIndicesAttr() if primvar and primvar.IsIndexed() else None
        self._values, self._indices = Signal(attribute, scene.clock), Signal(indices, scene.clock)
        self.keys = merge((self._values.keys, self._indices.keys))
        kind = str(attribute.GetTypeName()).removesuffix("[]") if attribute else ""
        is_double = "double" in kind or kind.endswith("d")
        self.rounding = NEGLIGIBLE_SHARE if is_double else FLOAT32_SHARE
        self._size = primvar.GetElementSize() if primvar else 1
        self.reading = attribute and (
            primvar.GetInterpolation() if primvar else attribute.GetMetadata("interpolation"),
            self._size,
            attribute.GetColorSpace(),
        )

    def at(self, time: float, before: bool) -> Any:
        value, attribute = self._values.at(time, before), self._attribute
        if value is None or attribute is None:
            return None
        # USD's fallback is to subdivide, but most simulators do so only if it is stated.
        if attribute.GetName() == "subdivisionScheme" and not attribute.HasAuthoredValue():
            return None
        if isinstance(value, Sdf.AssetPath | Sdf.AssetPathArray):
            assets = [value] if isinstance(value, Sdf.AssetPath) else value
            return _Files(name for each in assets for name in self._files(each, time))
        if (indices := self._indices.at(time, before)) is not None:
            try:
                rows = np.asarray(value)
                value = rows.reshape(-1, self._size, *rows.shape[1:])[np.asarray(indices)]
                return value.reshape(-1, *rows.shape[1:])
            except (IndexError, ValueError):
                return str((value, indices))
        return value

    def _files(self, asset: Sdf.AssetPath, time: float) -> list[str]:
        resolver = AssetResolver(Location.of_layer(self._scene.stage.GetRootLayer()))
        code = Usd.TimeCode(self._scene.clock.code(time))
        places = locate(asset, self._attribute, code, resolver) if asset.path else ()
        return list(map(self._digest, places)) or [_plain(asset)]


def _properties_of(prim: Usd.Prim) -> dict[str, Usd.Property]:
    """Those that are authored, and for a gprim the primvars that it inherits."""
    found = {each.GetName(): each for each in prim.GetAuthoredProperties()}
    if prim.IsA(UsdGeom.Gprim):
        inherited = UsdGeom.PrimvarsAPI(prim).FindPrimvarsWithInheritance()
        found |= {each.GetName(): each.GetAttr() for each in inherited}
    return {
        name: each
        for name, each in found.items()
        if not (name.startswith("primvars:") and name.endswith(":indices"))
    }


def _links(each: Usd.Property) -> str | None:
    """A relationship's targets, or an attribute's connections."""
    if not each or not isinstance(each, Usd.Relationship | Usd.Attribute):
        return None
    paths = each.GetTargets() if isinstance(each, Usd.Relationship) else each.GetConnections()
    return ", ".join(map(str, paths)) or None


def _is_same(value: Any, other: Any, share: float) -> bool:
    if type(value) is type(other) and not isinstance(value, np.ndarray) and value == other:
        return True
    if value is None or other is None:
        return all(each is None or np.size(each) == 0 for each in (value, other))
    one, two = (
        np.asarray((each.real, *each.imaginary) if hasattr(each, "imaginary") else each)
        for each in (value, other)
    )
    if one.shape != two.shape:
        return False
    if "f" not in (kinds := {one.dtype.kind, two.dtype.kind}) or kinds - {"f", "i", "u"}:
        return bool((one == two).all())
    scale = np.abs(two[np.isfinite(two)]).max(initial=0) if share >= _BLENDED_SHARE else 0
    return bool(np.allclose(one, two, rtol=share, atol=share * scale, equal_nan=True))


def _plain(value: Any) -> Any:
    """Metadata, with each file by its name alone, since another layout keeps it elsewhere."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()} or None
    if isinstance(value, Sdf.AssetPathArray):
        return list(map(_plain, value))
    return value.path.rpartition("/")[2] if isinstance(value, Sdf.AssetPath) else value


def _changed(name: str, value: Any, earlier: Any) -> str:
    if value is None or earlier is None:
        return f"has {'lost' if value is None else 'gained'} {name}"
    has, had = (
        wording.number(each, 7) if isinstance(each, float) else str(each)
        for each in (value, earlier)
    )
    if max(len(has), len(had)) > _MOST_SHOWN or has == had:
        return f"has other values in {name} than it had"
    return f"has {name} = {has}, where it had {had}"
