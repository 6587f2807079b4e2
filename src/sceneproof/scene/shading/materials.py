"""Which material each face is bound to, and that material's shaders, colour and hash."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdShade

from sceneproof.geometry.arrays import Ints
from sceneproof.scene.files.locations import UNREADABLE, AssetResolver, Location
from sceneproof.scene.shading.base_color import BaseColor, Unreadable, base_color
from sceneproof.scene.shading.networks import read_finish
from sceneproof.scene.shading.shader_nodes import (
    ExternalMaterial,
    ExternalMaterials,
    ShaderNode,
    UsdNode,
    XmlNode,
    locate,
)

_CONTEXTS = ("", "mtlx:", "mdl:")


class Materials:
    """The materials of a stage at one time code (by default, its start)."""

    def __init__(
        self, stage: Usd.Stage, time_code: float | None = None, purpose: str = "full"
    ) -> None:
        self._stage, self._purpose = stage, purpose
        self._time = Usd.TimeCode(stage.GetStartTimeCode() if time_code is None else time_code)
        self._resolver = AssetResolver(Location.of_layer(stage.GetRootLayer()))
        self._external = ExternalMaterials(stage, self._resolver)
        self._bound: dict[Any, Any] = {}
        self._at: dict[Any, Any] = {}
        self._surfaces: dict[Any, list[ShaderNode]] = {}
        self._colors: dict[Any, list[BaseColor]] = {}
        self._digests: dict[Any, str] = {}
        self._animated: dict[Any, list[Any]] = {}

    def prepare(self, prims: Iterable[Usd.Prim]) -> None:
        """Resolve many prims at once. One by one, each would expand every collection again."""
        fresh = {path: prim for prim in prims if (path := prim.GetPath()) not in self._bound}
        if not fresh:
            return
        api = UsdShade.MaterialBindingAPI
        _, winners = api.ComputeBoundMaterials(list(fresh.values()), self._purpose)
        for path, winner in zip(fresh, winners, strict=True):
            target = api.GetResolvedTargetPathFromBindingRel(winner) if winner else None
            self._bound[path] = self.at(target) if target else None

    def on(self, prims: Sequence[Usd.Prim]) -> list[tuple[Usd.Prim | None, ...]]:
        """For each gprim, its own material and those of its face subsets."""
        owners = [[prim, *(each.GetPrim() for each in _face_subsets(prim))] for prim in prims]
        self.prepare(chain.from_iterable(owners))
        return [tuple(self._bound[owner.GetPath()] for owner in each) for each in owners]

    def of(self, prim: Usd.Prim, face_count: int) -> list[tuple[Usd.Prim | None, Ints]]:
        """Each material on a gprim, with the numbers of its faces; None for faces with none.

        Give a `face_count` of 1 for a shape without faces. A face in two subsets is in both.
        """
        subsets = _face_subsets(prim)
        self.prepare([prim, *(subset.GetPrim() for subset in subsets)])
        if not subsets:
            return [(self._bound[prim.GetPath()], np.arange(face_count))]
        rest = np.ones(face_count, dtype=bool)
        claims = []
        for subset in subsets:
            listed = subset.GetIndicesAttr().Get(self._time)
            faces = np.asarray([] if listed is None else listed, dtype=np.int64).ravel()
            faces = faces[(faces >= 0) & (faces < face_count)]
            rest[faces] = False
            claims.append((self._bound[subset.GetPath()], faces))
        merged: dict[Any, list[Ints]] = {}
        for material, faces in [(self._bound[prim.GetPath()], np.flatnonzero(rest)), *claims]:
            if len(faces):
                merged.setdefault(material, []).append(faces)
        return [(material, np.unique(np.concatenate(each))) for material, each in merged.items()]

    def at(self, path: Sdf.Path) -> Usd.Prim | None:
        """The material at a path. One from a .mtlx file gets an empty stand-in with that path."""
        if path not in self._at:
            prim = self._stage.GetPrimAtPath(path) if path.IsPrimPath() else None
            if prim and not prim.IsActive():
                prim = None
            elif not (prim and prim.IsA(UsdShade.Material)):
                prim = self._external.at(path) and self._stand_ins.DefinePrim(path, "Material")
            self._at[path] = prim
        return self._at[path]

    def shaders(self, material: Usd.Prim, terminal: str) -> list[ShaderNode]:
        """What feeds its `surface`, `displacement` or `volume` outputs.

        The order is the preview shader, MaterialX, MDL, others, then a .mtlx file's.
        """
        outputs = {x.GetBaseName(): x for x in UsdShade.Material(material).GetOutputs()}
        names = [name for each in _CONTEXTS if (name := each + terminal) in outputs]
        others = (name for name in outputs.keys() - set(names) if name.endswith(f":{terminal}"))
        shaders: list[ShaderNode] = [
            UsdNode(source.GetPrim(), self._resolver, self._time)
            for name in names + sorted(others)
            for source in outputs[name].GetValueProducingAttributes(shaderOutputsOnly=True)
        ]
        external = self._external.at(material.GetPath())
        if external and (shader := external.shader(terminal)):
            shaders.append(shader)
        return shaders

    def surfaces(self, material: Usd.Prim) -> list[ShaderNode]:
        """Its working surface shaders."""
        path = material.GetPath()
        if path not in self._surfaces:
            self._surfaces[path] = [x for x in self.shaders(material, "surface") if x.is_surface]
        return self._surfaces[path]

    def is_shaded(self, material: Usd.Prim) -> bool:
        """Whether it has a working surface or volume shader."""
        return bool(self.surfaces(material) or self.shaders(material, "volume"))

    def base_colors(self, material: Usd.Prim) -> list[BaseColor]:
        """One for each of its surface shaders that can be read, or else one `Unreadable`."""
        return self._read(material, "", base_color)

    def finishes(self, material: Usd.Prim, channel: str) -> list[BaseColor]:
        """The same for its `metal` or its `roughness`."""
        return self._read(material, channel, lambda surface: read_finish(surface, channel))

    def _read(
        self, material: Usd.Prim, channel: str, read: Callable[[ShaderNode], BaseColor]
    ) -> list[BaseColor]:
        path = material.GetPath()
        if (path, channel) not in self._colors:
            is_overridden = self._external.at(path) and self._overrides(path)
            colors = [
                Unreadable("MaterialX inputs are overridden in USD")
                if is_overridden and isinstance(surface, XmlNode)
                else read(surface)
                for surface in self.surfaces(material)
            ] or [Unreadable("surface output is connected to no shader")]
            readable = [color for color in colors if not isinstance(color, Unreadable)]
            self._colors[path, channel] = list(dict.fromkeys(readable)) or [colors[0]]
        return self._colors[path, channel]

    def base_color(self, material: Usd.Prim) -> BaseColor:
        """The base colour of its preview surface, else of its MaterialX or MDL shader."""
        return self.base_colors(material)[0]

    def fingerprint(self, material: Usd.Prim | None) -> str:
        """A hash of its shaders, values, connections and textures' contents, but not of names."""
        if material is None:
            return ""
        path = material.GetPath()
        if path not in self._digests:
            parts = self._ports(UsdShade.Material(material).GetOutputs())
            if external := self._external.at(path):
                parts.append(self._external_parts(external, path))
            self._digests[path] = _digest(parts)
        return self._digests[path]

    def animated(self, material: Usd.Prim, about: tuple[str, ...] = ("",)) -> list[Usd.Attribute]:
        """The attributes that feed a material and change with time.

        With `about`, only through its surface shaders' inputs whose names hold one of the words.
        """
        key = material.GetPath(), about
        if key not in self._animated:
            found, seen = [], {material}
            ports = list(UsdShade.Material(material).GetOutputs())
            for port in ports:
                for source in port.GetValueProducingAttributes():
                    if not UsdShade.Output.IsOutput(source):
                        found += [source] if source.ValueMightBeTimeVarying() else []
                    elif (shader := source.GetPrim()) not in seen:
                        seen.add(shader)
                        words = about if isinstance(port, UsdShade.Output) else ("",)
                        inputs = UsdShade.Shader(shader).GetInputs()
                        ports += [x for x in inputs if any(y in x.GetBaseName() for y in words)]
            self._animated[key] = found
        return self._animated[key]

    @cached_property
    def _stand_ins(self) -> Usd.Stage:
        return Usd.Stage.CreateInMemory()

    def _overrides(self, path: Any) -> list[Any]:
        """The inputs that the stage authors over a material from a .mtlx file."""
        prim = self._stage.GetPrimAtPath(path)
        every = Usd.TraverseInstanceProxies(Usd.PrimAllPrimsPredicate)
        return [
            attribute
            for each in (Usd.PrimRange(prim, every) if prim else [])
            for attribute in each.GetAuthoredPropertiesInNamespace("inputs")
            if isinstance(attribute, Usd.Attribute)
        ]

    def _external_parts(self, external: ExternalMaterial, path: Any) -> list[Any]:
        document = external.document
        named = [*document.includes, *(name for _, name in document.textures())]
        places = [each for name in named for each in self._resolver.find(name, external.place)]
        overrides = [(each.GetName(), self._values(each)) for each in self._overrides(path)]
        return [external.name, [self.file_digest(x) for x in (external.place, *places)], overrides]

    def _ports(self, ports: Iterable[Any]) -> list[Any]:
        return [(x.GetBaseName(), sources) for x in ports if (sources := self._sources(x))]

    def _sources(self, port: Any) -> list[Any]:
        return [
            (source.GetBaseName(), self._shader(source.GetPrim()))
            if UsdShade.Output.IsOutput(source)
            else self._values(source)
            for source in port.GetValueProducingAttributes()
        ]

    def _shader(self, prim: Any) -> str:
        path = prim.GetPath()
        if path not in self._digests:
            self._digests[path] = "loop"  # What a connection back to this shader will find.
            info = [
                (each.GetName(), self._values(each))
                for each in prim.GetAuthoredPropertiesInNamespace("info")
                if isinstance(each, Usd.Attribute) and each.GetBaseName() != "implementationSource"
            ]
            inputs = self._ports(UsdShade.Shader(prim).GetInputs())
            self._digests[path] = _digest([sorted(info), sorted(inputs)])
        return self._digests[path]

    def _values(self, attribute: Any) -> list[Any]:
        times = [(time, Usd.TimeCode(time)) for time in attribute.GetTimeSamples()]
        values = [
            (label, self._plain(attribute.Get(time), attribute, time))
            for label, time in times or [(None, self._time)]
        ]
        spline = str(attribute.GetSpline()) if attribute.HasSpline() else ""
        return [values, spline, attribute.GetColorSpace()]

    def _plain(self, value: Any, attribute: Any, time: Any) -> Any:
        if isinstance(value, Sdf.AssetPathArray):
            return [self._plain(each, attribute, time) for each in value]
        if isinstance(value, Sdf.AssetPath):
            places = locate(value, attribute, time, self._resolver) if value.path else ()
            if len(places) == 1 and "<" not in value.path:
                return self.file_digest(places[0])
            # A tile's number says where it lies, so it is part of the look.
            tiles = [(each.name.rpartition(".")[0][-4:], self.file_digest(each)) for each in places]
            return tiles or value.path
        try:
            # Single precision, so that a float and a double of one number agree.
            return str(value) if isinstance(value, str) else np.float32(value).tolist()
        except (TypeError, ValueError):
            return str(value)

    def file_digest(self, place: Location) -> str:
        if place not in self._digests:
            try:
                self._digests[place] = place.sha256()
            except UNREADABLE:
                self._digests[place] = "unreadable"
        return self._digests[place]


def _face_subsets(prim: Usd.Prim) -> list[UsdGeom.Subset]:
    if not prim.GetAllChildrenNames():
        return []
    subsets = UsdShade.MaterialBindingAPI(prim).GetMaterialBindSubsets()
    return [subset for subset in subsets if subset.GetElementTypeAttr().Get() == "face"]


def _digest(parts: list[Any]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
