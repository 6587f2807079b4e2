"""What materials do to the geometry that they are bound to: displace it, or make it invisible."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any
from weakref import WeakKeyDictionary, proxy

import numpy as np
from pxr import Usd, UsdGeom

from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.motion.timeline import Span, grid, merge
from sceneproof.scene.files import images
from sceneproof.scene.files.images import Pixels, UnreadableImageError
from sceneproof.scene.layout import Part
from sceneproof.scene.reading.signals import Signal
from sceneproof.scene.scene import Scene
from sceneproof.scene.shading.base_color import (
    BaseColor,
    Constant,
    Primvar,
    Texture,
    input_source,
    product,
)
from sceneproof.scene.shading.cut_outs import cut_faces
from sceneproof.scene.shading.materials import Materials
from sceneproof.scene.shading.networks import MaterialInput, read_opacity
from sceneproof.scene.shading.shader_nodes import Connection, Files, ShaderNode
from sceneproof.scene.shading.uv_mapping import number

CLEAR = 0.01
"""An opacity of at most this cannot be seen."""
FAINT = 0.149
"""An opacity of at most this may be glass, or may not be meant to be seen."""
_GLASS = 0.5
"""Glass that bends the light is seen as well as a surface of this opacity."""
_STRAY_PIXELS = 0.001
"""A texture is wholly clear if no more than this share of it can be seen."""
_MAPS_KEPT = 4
_DISPLAY_OPACITY = MaterialInput(Primvar("displayOpacity", (1, 1, 1)))
_SHADING = ("material:binding", "primvars:displayOpacity")
_PREVIEW = ("material:binding:preview", "material:binding:collection:preview")
_EFFECTS: "WeakKeyDictionary[Scene, MaterialEffects]" = WeakKeyDictionary()


def effects_of(scene: Scene) -> "MaterialEffects":
    if scene not in _EFFECTS:
        _EFFECTS[scene] = MaterialEffects(proxy(scene))
    return _EFFECTS[scene]


class MaterialEffects:
    """Each material and texture is read once, and a stage that binds none is not read at all."""

    def __init__(self, scene: Scene, purpose: str = "full") -> None:
        self._scene, self._purpose = scene, purpose
        self._materials: dict[float, Materials] = {}
        self._bound: dict[str, tuple[Usd.Prim | None, ...]] = {}
        self._pushes: dict[tuple[Usd.Prim, Span], float] = {}
        self._opacities: dict[tuple[Usd.Prim, Span], list[MaterialInput]] = {}
        self._cut_outs: dict[tuple[str, Span], Flags | None] = {}
        self.opacity_map = lru_cache(_MAPS_KEPT)(self._opacity_map)
        self._farthest: dict[Texture, float] = {}
        self._is_clear: dict[tuple[MaterialInput, float], bool] = {}

    def displaced(self, parts: Sequence[Part], span: Span) -> dict[Part, float]:
        """The parts that a material displaces, and how far at most: metres, or infinity."""
        pushes = {
            path: max((self._push(each, span) for each in self._bound[path] if each), default=0)
            for path in self._prepared(parts)
        }
        return {x: pushes[x.path] * self._scale(x, span) for x in parts if pushes.get(x.path)}

    def transparent(
        self, parts: Sequence[Part], span: Span, limit: float = CLEAR
    ) -> dict[Part, Flags]:
        """The parts with faces whose opacity is at most `limit` at some time in the span.

        Each has a flag for every authored face, or a single flag that stands for all of it. A
        material that is bound only for previews counts too, since a viewport shows that one.
        """
        clear = {
            path: self._clear_faces(x, span, limit) for path, x in self._prepared(parts).items()
        }
        found = {part: faces for part in parts if (faces := clear.get(part.path)) is not None}
        return _united(
            found, self._preview.transparent(parts, span, limit) if self._preview else {}
        )

    def cut_out(self, parts: Sequence[Part], span: Span) -> dict[Part, Flags]:
        """The meshes with faces that a texture leaves faint, or cuts short at the mesh's edge."""
        prepared = self._prepared(parts)
        for path, part in prepared.items():
            if (path, span) not in self._cut_outs:
                self._cut_outs[path, span] = self._cut_faces(part, span)
        cuts = ((x, self._cut_outs[x.path, span]) for x in parts if x.path in prepared)
        found = {part: faces for part, faces in cuts if faces is not None}
        return _united(found, self._preview.cut_out(parts, span) if self._preview else {})

    def _cut_faces(self, part: Part, span: Span) -> Flags | None:
        found, code = None, self._scene.clock.code(span.start)
        for material in filter(None, self._bound[part.path]):
            for opacity in self._opacities_of(material, span):
                if not isinstance(opacity.source, Texture):
                    continue
                values = self.opacity_map(opacity)
                if values is None or values.min() >= FAINT:
                    continue
                cut = cut_faces(part.prim, code, opacity.source.mapping, values, FAINT)
                own = np.zeros(len(cut), bool)
                for bound, faces in self._at(0.0).of(part.prim, len(cut)):
                    own[faces] |= cut[faces] & (bound == material)
                found = own if found is None else found | own
        return found if found is not None and found.any() else None

    def _opacity_map(self, opacity: MaterialInput) -> Pixels | None:
        """(rows, columns) for a texture, or (1, 1) for a constant. None if it cannot be read."""
        source = opacity.source
        if isinstance(source, Constant):
            values = np.full((1, 1), max(source.color), np.float32)
        elif isinstance(source, Texture) and (tiles := self._values(source)):
            values = max((tile.max(axis=-1) for tile in tiles), key=np.mean)
        else:
            return None
        return _cut(values, opacity.threshold)

    @cached_property
    def _preview(self) -> "MaterialEffects | None":
        is_bound = self._purpose == "full" and self._has_property(_PREVIEW)
        return MaterialEffects(self._scene, "preview") if is_bound else None

    @cached_property
    def _is_unshaded(self) -> bool:
        return not (self._scene.layout.prototypes or self._has_property(_SHADING))

    def _has_property(self, prefixes: tuple[str, ...]) -> bool:
        layouts = self._scene.layout, *self._scene.layout.prototypes.values()
        sets = {node.names for layout in layouts for node in layout.nodes.values()}
        return any(name.startswith(prefixes) for names in sets for name in names)

    def _at(self, time: float) -> Materials:
        if time not in self._materials:
            code = self._scene.clock.code(time)
            self._materials[time] = Materials(self._scene.stage, code, self._purpose)
        return self._materials[time]

    def _prepared(self, parts: Sequence[Part]) -> dict[str, Part]:
        """One part for each gprim, whose materials are then in `_bound`."""
        if self._is_unshaded:
            return {}
        distinct = {part.path: part for part in parts}
        fresh = {path: part.prim for path, part in distinct.items() if path not in self._bound}
        self._bound.update(zip(fresh, self._at(0.0).on(list(fresh.values())), strict=True))
        return distinct

    def _times(self, attributes: Iterable[Usd.Attribute], span: Span) -> list[float]:
        """Values run straight between keys, so their extremes are at these times."""
        if span.is_moment:
            return [span.start]
        keys = merge(Signal(each, self._scene.clock).keys for each in attributes)
        return grid(keys, span.start, span.end).tolist() if len(keys) else [span.start]

    def _material_times(self, material: Usd.Prim, span: Span, *about: str) -> list[float]:
        animated = self._at(0.0).animated(material, about) if self._scene.clock.keyed else []
        return self._times(animated, span) if animated else [0.0]

    def _values(self, texture: Texture) -> list[Pixels]:
        """Of each tile. Empty if any is missing or cannot be read."""
        try:
            files = [images.delivered(place, self._scene.roots) for place in texture.files.places]
            return [texture.for_image(images.is_srgb(x)).values(images.pixels(x)) for x in files]
        except UnreadableImageError:
            return []

    def _scale(self, part: Part, span: Span) -> float:
        """Some renderers displace in the gprim's units and some in the stage's: the larger."""
        times = grid(part.pose.chain.keys, span.start, span.end)
        linear = (part.pose.matrix @ part.pose.chain.matrices(times))[:, :3, :3]
        gain = np.linalg.norm(np.nan_to_num(linear), 2, axis=(1, 2)).max()
        return max(float(gain), self._scene.meters_per_unit)

    def _push(self, material: Usd.Prim, span: Span) -> float:
        key = _shared(material), span
        if key not in self._pushes:
            pushes = [0.0]
            for materials in map(
                self._at, self._material_times(material, span, "displace", "scale")
            ):
                surfaces = materials.surfaces(material)
                pushes += [self._shader_push(each, True) for each in surfaces]
                others = (
                    x for x in materials.shaders(material, "displacement") if x not in surfaces
                )
                pushes += [self._shader_push(each, False) for each in others]
            self._pushes[key] = max(pushes)
        return self._pushes[key]

    def _shader_push(self, shader: ShaderNode, is_surface: bool) -> float:
        kind = shader.kind
        if kind not in ("UsdPreviewSurface", "displacement"):
            # An MDL shader feeds every output of its material, whether it displaces or not.
            names = (name for name in shader.input_names if "displacement" in name.lower())
            is_used = any(_displaces(name, shader.input(name)) for name in names)
            return math.inf if is_used or not is_surface else 0.0
        value = shader.input("displacement")
        if value is None:
            return 0.0
        source = input_source(value, 0.0, "displacement")
        if kind == "displacement":
            source = product(source, input_source(shader.input("scale"), 1.0, "scale"), kind)
        push = self._reach(source) * (math.sqrt(3) if shader.value_type == "vector3" else 1)
        return push if math.isfinite(push) else math.inf

    def _reach(self, source: BaseColor) -> float:
        """The largest magnitude of any channel."""
        if isinstance(source, Constant):
            return float(np.abs(source.color).max())
        if not isinstance(source, Texture):
            return math.inf
        if source not in self._farthest:
            tiles = self._values(source) if any(source.scale) else [np.array(source.bias)]
            farthest = float(np.max([np.abs(tile).max() for tile in tiles] or [math.inf]))
            if {"black", "useMetadata"} & {*source.mapping.wrap}:  # Beyond its edge it reads zero.
                farthest = max(farthest, *map(abs, source.bias))
            self._farthest[source] = farthest
        return self._farthest[source]

    def _clear_faces(self, part: Part, span: Span, limit: float) -> Flags | None:
        bound = self._bound[part.path]
        clear = {each: self._clear_with(each, part, span, limit) for each in bound}
        if all(each is None for each in clear.values()):
            return None
        counts = part.prim.GetAttribute("faceVertexCounts")
        total = len((counts and counts.Get(self._scene.clock.code(span.start))) or [0])
        flags = np.zeros(total, dtype=bool)
        for material, faces in self._at(0.0).of(part.prim, total):
            if (own := clear.get(material)) is not None:
                flags[faces] |= own[faces] if len(own) == total else own.all()
        return flags if flags.any() else None

    def _clear_with(
        self, material: Usd.Prim | None, part: Part, span: Span, limit: float
    ) -> Flags | None:
        """The faces that would be clear if they had this material."""
        opacities = self._opacities_of(material, span) if material else [_DISPLAY_OPACITY]
        found = None
        for opacity in (each for each in opacities if self._may_be_clear(each, limit)):
            if not isinstance(opacity.source, Primvar):
                return np.ones(1, dtype=bool)
            for clear in self._clear_by_primvar(
                opacity.source, opacity.threshold, part, span, limit
            ):
                found = (
                    clear if found is None or clear.sum() > found.sum() or clear.all() else found
                )
        return found

    def _opacities_of(self, material: Usd.Prim, span: Span) -> list[MaterialInput]:
        key = _shared(material), span
        if key not in self._opacities:
            moments = map(self._at, self._material_times(material, span, "opacity", "alpha"))
            found = {read_opacity(x, _GLASS) for each in moments for x in each.surfaces(material)}
            self._opacities[key] = list(found or [_DISPLAY_OPACITY])
        return self._opacities[key]

    def _may_be_clear(self, opacity: MaterialInput, limit: float) -> bool:
        """It is clear, or a primvar decides."""
        if (opacity, limit) not in self._is_clear:
            values = self.opacity_map(opacity)
            is_clear = values is not None and (values > limit).mean() <= _STRAY_PIXELS
            self._is_clear[opacity, limit] = bool(is_clear) or isinstance(opacity.source, Primvar)
        return self._is_clear[opacity, limit]

    def _clear_by_primvar(
        self, source: Primvar, threshold: float, part: Part, span: Span, limit: float
    ) -> Iterable[Flags]:
        """For each moment at which any face is clear, the flags of its faces."""
        primvar = source.on(part.prim)
        for time in self._times([primvar.GetAttr()] if primvar else [], span):
            code = self._scene.clock.code(time)
            value = primvar.ComputeFlattened(code) if primvar else None
            try:
                values = np.array(source.fallback[0] if value is None else value, float, ndmin=1)
            except (TypeError, ValueError):
                continue
            clear = _cut(values.max(axis=tuple(range(1, values.ndim))), threshold) <= limit
            if clear.any():
                interpolation = primvar.GetInterpolation() if primvar else "constant"
                yield _by_face(clear, interpolation, UsdGeom.Mesh(part.prim), code)


def _united(one: dict[Part, Flags], other: dict[Part, Flags]) -> dict[Part, Flags]:
    return one | {part: faces | one.get(part, False) for part, faces in other.items()}


def _by_face(clear: Flags, interpolation: str, mesh: UsdGeom.Mesh, code: float) -> Flags:
    """From a flag for each value of a primvar."""
    if interpolation == "uniform":
        return clear
    if interpolation != "constant" and mesh and not clear.all():
        counts, indices = (
            np.array(each.Get(code) or [], dtype=np.int64)
            for each in (mesh.GetFaceVertexCountsAttr(), mesh.GetFaceVertexIndicesAttr())
        )
        corners = clear if interpolation == "faceVarying" else clear.take(indices, mode="clip")
        if len(corners) == counts.sum() and (counts > 0).all():
            return np.logical_and.reduceat(corners, np.cumsum(counts) - counts)
    return clear[:1] if interpolation == "constant" else np.array([clear.all()])


def _cut(opacities: Pixels | Floats, threshold: float) -> Pixels:
    return np.asarray(opacities >= threshold if threshold > 0 else opacities, np.float32)


def _displaces(name: str, value: Any) -> bool:
    is_amount = name.lower().endswith("displacement")
    return isinstance(value, Connection | Files) or (is_amount and number(value, 0) != 0)


def _shared(material: Usd.Prim) -> Usd.Prim:
    return material.GetPrimInPrototype() if material.IsInstanceProxy() else material
