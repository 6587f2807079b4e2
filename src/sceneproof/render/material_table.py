"""Each part's materials as the kernels read them, and the fallbacks for what cannot be drawn."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain

import numpy as np
from pxr import Sdf, Usd, UsdGeom

from sceneproof.render.kernels import surfaces as k
from sceneproof.render.kernels.jit import Array
from sceneproof.render.meshes import GprimPrimvars, PrimvarValues
from sceneproof.render.textures import Textures, is_tiled
from sceneproof.scene.diagnostics import quiet
from sceneproof.scene.edits import EditLog
from sceneproof.scene.expressions import lineage
from sceneproof.scene.layout import Part
from sceneproof.scene.scene import Scene
from sceneproof.scene.shading.base_color import Constant, Primvar, Texture, Unreadable
from sceneproof.scene.shading.color_spaces import LINEAR, ColorSpace, space_of
from sceneproof.scene.shading.materials import Materials
from sceneproof.scene.shading.networks import (
    CHANNELS,
    HALF,
    ONE,
    ZERO,
    MaterialInput,
    Network,
    has_relief,
    read_network,
)
from sceneproof.scene.shapes import Form, PolygonMesh

GREY = (0.42, 0.42, 0.42)
_MAGENTA = MaterialInput(Constant((0.8, 0.0, 0.8)))
_DISPLAY_COLOR = MaterialInput(Primvar("displayColor", GREY))
_NO_MATERIAL = _DISPLAY_COLOR, ZERO, MaterialInput(Primvar("displayOpacity", (1, 1, 1))), HALF, ZERO
_SUBSTITUTES = _DISPLAY_COLOR, ZERO, ONE, HALF, ZERO
_INSTEAD = ("in its display colour or grey", "unlit", "opaque", "half rough", "as no metal")
_WRAPS = {"clamp": k.CLAMP, "repeat": k.REPEAT, "mirror": k.MIRROR}
_UV_NAMES = ("st", "st0", "st_0", "UVMap", "uv")


@dataclass(frozen=True, slots=True)
class Fallback:
    """Something that is not drawn as it was authored."""

    what: str
    """A phrase to follow "has": "a texture, oak.png, that is missing"."""
    instead: str
    channel: int
    certain: bool = False
    """No other renderer could do better."""
    misplaces: bool = False
    """A texture is drawn, but perhaps not where it belongs."""
    wraps: bool = False
    """A texture is where it belongs, but some renderers would repeat it."""


@dataclass(frozen=True, slots=True)
class BoundMaterial:
    """One material on one gprim, as it is drawn."""

    inputs: tuple[MaterialInput, ...]
    values: tuple[PrimvarValues | None, ...]
    """The primvar that each input reads."""
    fallbacks: tuple[Fallback, ...]
    translucent: bool


@dataclass(frozen=True, slots=True)
class Bindings:
    """A gprim's own material, then those of its face subsets."""

    materials: tuple[BoundMaterial, ...]
    slots: PrimvarValues | None
    """Each face's index into `materials`, where there are several."""
    normals: PrimvarValues | None

    @property
    def translucent(self) -> bool:
        return any(bound.translucent for bound in self.materials)

    @property
    def fallbacks(self) -> list[Fallback]:
        return [each for bound in self.materials for each in bound.fallbacks]


class MaterialTable:
    """Some parts' materials at one time, fitted to their primvars and packed for the kernels."""

    def __init__(
        self,
        scene: Scene,
        time: float,
        parts: Sequence[Part],
        forms: Sequence[Form],
        textures: Textures,
        earlier: MaterialTable | None = None,
    ) -> None:
        """`earlier` is a table of the same stage. What it read is reused, unless edited since."""
        self._stage, self._code, self._textures = scene.stage, scene.clock.code(time), textures
        self._edits = EditLog(scene.stage)
        self._earlier_gprims: dict[tuple[Sdf.Path, Form], GprimPrimvars] = {}
        self._earlier_networks: dict[Usd.Prim, tuple[Network, bool]] = {}
        self._paths: dict[str, Usd.Prim] = {}
        """Each material that is used, with its key in `_networks`."""
        self._materials = Materials(scene.stage, self._code)
        self._gprims: dict[tuple[Sdf.Path, Form], GprimPrimvars] = {}
        self._networks: dict[Usd.Prim, tuple[Network, bool]] = {}
        """Of each material or its prototype, with whether it has relief."""
        self._shared: dict[tuple[Usd.Prim | None, GprimPrimvars], BoundMaterial] = {}
        self.with_relief: set[str] = set()
        """Materials whose normal map or displacement is left out."""
        if earlier is not None:
            self._reuse(earlier)
        self.bindings = self._bind_all(parts, forms)

    @cached_property
    def varies(self) -> bool:
        """Whether any material or primvar in it is animated."""
        with quiet():
            is_animated = any(map(self._materials.animated, self._networks))
        return is_animated or any(gprim.varies for gprim in self._gprims.values())

    @cached_property
    def tables(self) -> tuple[Array, Array, Array, Array, Array, Array]:
        """All of `ShadingTables` but its references."""
        distinct = dict.fromkeys(self.bindings)
        groups = dict.fromkeys(each.materials for each in distinct)
        firsts = dict(zip(groups, accumulate(map(len, groups), initial=0), strict=False))
        read = [values for group in groups for bound in group for values in bound.values]
        read += [values for each in distinct for values in (each.slots, each.normals)]
        values, places = _pooled(read)
        inputs: dict[MaterialInput, int] = {}
        channels = []
        for bound in chain.from_iterable(groups):
            for drawn, own in zip(bound.inputs, bound.values, strict=True):
                number = inputs.setdefault(drawn, len(inputs))
                channels.append((number, *(places[own] if own else (0, k.CONSTANT))))
        rows = {
            each: (firsts[each.materials], places[each.slots][0], *places[each.normals])
            for each in distinct
        }
        return (
            values,
            np.array([rows[each] for each in self.bindings], np.int32).reshape(-1, 4),
            np.array(channels, np.int32).reshape(-1, 3 * len(CHANNELS)),
            np.reshape([_input_row(key, self._textures) for key in inputs], (-1, k.INPUT_COLUMNS)),
            *self._textures.arrays(),
        )

    def _reuse(self, earlier: MaterialTable) -> None:
        """Take over the primvars and the shader networks that no edit or animation has changed."""
        # An edit gives a mesh a new form. A cube's form is shared, and so tells nothing.
        self._earlier_gprims = {
            (path, form): gprim
            for (path, form), gprim in earlier._gprims.items()
            if isinstance(form.cage, PolygonMesh) and not gprim.varies
        }
        edits = earlier._edits
        if (earlier._stage, earlier._code) == (self._stage, self._code) and not edits.is_total:
            holding_edits = {above for path in edits.edited for above in lineage(path)}
            self._earlier_networks = {
                source: earlier._networks[source]
                for path, source in earlier._paths.items()
                if path not in holding_edits and not edits.reaches(path)
            }

    def _bind_all(self, parts: Sequence[Part], forms: Sequence[Form]) -> list[Bindings]:
        distinct = {part.path: (part, form) for part, form in zip(parts, forms, strict=True)}
        gprims = {path: self._gprim(part, form) for path, (part, form) in distinct.items()}
        owners = {
            path: [part.prim, *map(part.prim.GetChild, gprims[path].subsets[0])]
            for path, (part, _) in distinct.items()
        }
        self._materials.prepare(chain.from_iterable(owners.values()))
        bindings = {}
        for path, gprim in gprims.items():
            materials = (self._materials.of(owner, 1)[0][0] for owner in owners[path])
            bound = tuple(self._bind(each, owners[path][0], gprim) for each in materials)
            bindings[path] = Bindings(bound, gprim.subsets[1], gprim.normals)
        self._earlier_gprims.clear()
        self._shared.clear()
        return [bindings[part.path] for part in parts]

    def _gprim(self, part: Part, form: Form) -> GprimPrimvars:
        prim = _in_prototype(part.prim)
        if (key := (prim.GetPath(), form)) not in self._gprims:
            known = self._earlier_gprims.pop(key, None)
            self._gprims[key] = known or GprimPrimvars(prim, part.shape, form, self._code)
        return self._gprims[key]

    def _network(self, material: Usd.Prim) -> Network:
        path = material.GetPath().pathString
        source = self._paths[path] = _in_prototype(material)
        if source in self._earlier_networks:
            self._networks[source] = self._earlier_networks[source]
        elif source not in self._networks:
            surfaces = self._materials.surfaces(material)
            self._networks[source] = read_network(surfaces), has_relief(surfaces)
        network, relief = self._networks[source]
        if relief:
            self.with_relief.add(path)
        return network

    def _bind(
        self, material: Usd.Prim | None, prim: Usd.Prim, gprim: GprimPrimvars
    ) -> BoundMaterial:
        if (material, gprim) in self._shared:
            return self._shared[material, gprim]
        network = _NO_MATERIAL if material is None else self._network(material)
        name, asked = "" if material is None else str(material.GetPath()), gprim.inherited_lookups
        inputs, primvars, fallbacks = [], [], list[Fallback]()
        for channel, wanted in enumerate(network):
            drawn, values = self._readable(wanted, channel, name, fallbacks), None
            if isinstance(drawn.source, Primvar):
                values = gprim.primvar(drawn.source.name, prim)
                if values and channel < k.OPACITY:
                    values = _in_linear(values, drawn.source.name, prim)
                if values is None or values.mode == k.CONSTANT:
                    color = tuple(values.rows[0].tolist()) if values else drawn.source.fallback
                    drawn, values = MaterialInput(Constant(color), threshold=drawn.threshold), None
            elif isinstance(drawn.source, Texture):
                values = gprim.primvar(drawn.mapping.primvar, prim)
                fallbacks += _mapping_fallbacks(drawn, channel, name, prim, gprim)
            inputs.append(drawn)
            primvars.append(values)
        translucent = self._is_translucent(inputs[k.OPACITY])
        bound = BoundMaterial(tuple(inputs), tuple(primvars), tuple(fallbacks), translucent)
        if gprim.inherited_lookups == asked:
            self._shared[material, gprim] = bound
        return bound

    def _readable(
        self, wanted: MaterialInput, channel: int, name: str, notes: list[Fallback]
    ) -> MaterialInput:
        """The input, or a substitute for it with a note."""
        source = wanted.source
        if isinstance(source, Unreadable):
            what = f"the material {name}, whose {source.reason}"
        elif isinstance(source, Constant) and not np.isfinite(source.color).all():
            what = f"the material {name}, whose {CHANNELS[channel]} is not a number"
        elif not isinstance(source, Texture):
            return wanted
        elif not source.files.places:
            what = f"a texture, {source.files.authored}, that is missing"
            instead = "magenta" if channel == k.COLOR else _INSTEAD[channel]
            notes.append(Fallback(what, instead, channel, certain=True))
            return _MAGENTA if channel == k.COLOR else _SUBSTITUTES[channel]
        elif isinstance(stored := self._textures.load(source.files, source.space), str):
            what = f"a texture, {source.files.authored}, that cannot be read: {stored}"
        else:
            return replace(wanted, source=source.for_image(stored.srgb))
        notes.append(Fallback(what, _INSTEAD[channel], channel))
        return _SUBSTITUTES[channel]

    def _is_translucent(self, opacity: MaterialInput) -> bool:
        source = opacity.source
        if isinstance(source, Constant):
            return source.color[0] < (opacity.threshold or 1)
        if (
            isinstance(source, Texture)
            and source.channels[0] == 3
            and self._textures.stored(source).opaque
        ):
            clipped = not {*opacity.mapping.wrap} <= _WRAPS.keys()
            return clipped or source.scale[0] + source.bias[0] < 1
        return True


def _pooled(
    read: list[PrimvarValues | None],
) -> tuple[Array, dict[PrimvarValues | None, tuple[int, int]]]:
    """The primvars' rows end to end, and each one's first row (-1 for none) and interpolation."""
    primvars, first = dict.fromkeys(filter(None, read)), 1
    values = np.concatenate([np.zeros((1, 3), np.float32), *(each.rows for each in primvars)])
    places: dict[PrimvarValues | None, tuple[int, int]] = {None: (-1, k.CONSTANT)}
    for each in primvars:
        each.rows = values[first : first + len(each.rows)]  # So that they are not held twice.
        places[each] = first, each.mode
        first += len(each.rows)
    return values, places


def _input_row(drawn: MaterialInput, textures: Textures) -> Array:
    row, source = np.zeros(k.INPUT_COLUMNS), drawn.source
    row[k.THRESHOLD] = drawn.threshold
    if isinstance(source, Constant):
        row[k.OFFSET : k.OFFSET + 3] = source.color
    elif isinstance(source, Texture):
        stored, tiled = textures.stored(source), is_tiled(source)
        row[: k.MAPPING] = k.IMAGE, *source.scale, *source.bias, *source.channels
        row[k.MAPPING : k.LEVEL] = drawn.mapping.matrix
        wraps = (k.CLAMP if tiled else _WRAPS.get(each, k.BLACK) for each in drawn.mapping.wrap)
        row[k.LEVEL : k.THRESHOLD] = stored.first, stored.end, source.srgb, *wraps
    else:
        row[: k.OFFSET] = k.PRIMVAR, 1, 1, 1
    return np.nan_to_num(row, posinf=0, neginf=0)


def _in_linear(colors: PrimvarValues, name: str, prim: Usd.Prim) -> PrimvarValues:
    space = space_of(UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance(name).GetAttr())
    if isinstance(space, ColorSpace) and space != LINEAR:
        return replace(colors, rows=space.to_linear(colors.rows))
    return colors


def _in_prototype(prim: Usd.Prim) -> Usd.Prim:
    return prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim


def _mapping_fallbacks(
    drawn: MaterialInput, channel: int, name: str, prim: Usd.Prim, gprim: GprimPrimvars
) -> Iterator[Fallback]:
    """How a texture may lie otherwise than it was meant to."""
    mapping = drawn.mapping
    if mapping.doubt:
        what = f"the material {name}, whose {mapping.doubt}"
        yield Fallback(what, "with the mesh's own UVs", channel, misplaces=True)
    if not (values := gprim.primvar(mapping.primvar, prim)):
        # Renderers differ here: some take the mesh's only UVs, whatever their name.
        others = any(gprim.primvar(other, prim) for other in _UV_NAMES)
        what = f'a texture, but no primvar "{mapping.primvar}" that fits its faces to place it with'
        certain = prim.IsA(UsdGeom.Mesh) and not others
        yield Fallback(what, "in the colour of the texture's corner", channel, certain)
    elif channel == k.COLOR and _leaves_unwrapped(drawn, values):
        what = f"the material {name}, whose texture has no wrap mode for UVs outside 0 to 1"
        yield Fallback(what, "black there", channel, wraps=True)


def _leaves_unwrapped(drawn: MaterialInput, values: PrimvarValues) -> bool:
    """Whether UVs leave a texture along an axis for which it has no wrap mode."""
    unset = [wrap == "useMetadata" for wrap in drawn.mapping.wrap]
    if not any(unset) or not isinstance(drawn.source, Texture) or is_tiled(drawn.source):
        return False
    return bool((np.abs(drawn.mapping.apply(values.rows) - 0.5)[:, unset] > 0.51).any())
