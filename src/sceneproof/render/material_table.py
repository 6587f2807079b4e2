"""The tables that say how each part looks, and what had to be drawn in place of the real thing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pxr import Usd

from sceneproof.render.kernels import surfaces as k
from sceneproof.render.kernels.jit import Array
from sceneproof.render.networks import DIELECTRIC, SATIN, SOLID, UNLIT, Input, Networks
from sceneproof.render.primvars import Gprim, Values
from sceneproof.render.textures import Stored, Textures
from sceneproof.scene.base_color import Constant, Primvar, Texture, Unreadable
from sceneproof.scene.layout import Part
from sceneproof.scene.materials import Materials
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Form

_GREY = (0.42, 0.42, 0.42)
_MAGENTA = Input(Constant((0.8, 0.0, 0.8)))
_BARE: tuple[Input, ...] = (
    Input(Primvar("displayColor", _GREY)),
    UNLIT,
    Input(Primvar("displayOpacity", (1.0, 1.0, 1.0))),
    SATIN,
    DIELECTRIC,
)
_STAND_INS = (_BARE[0], UNLIT, SOLID, SATIN, DIELECTRIC)
_CHANNELS = ("base colour", "emission", "opacity", "roughness", "metal")
_INSTEAD = ("in its display colour or grey", "unlit", "opaque", "half rough", "as no metal")
_WRAPS = {"clamp": k.CLAMP, "repeat": k.REPEAT, "mirror": k.MIRROR}
_UV_NAMES = ("st", "st0", "st_0", "UVMap", "uv")


@dataclass(frozen=True, slots=True)
class Fallback:
    """Something that is not drawn as it was authored."""

    what: str
    """Reads on from "has": "a texture, oak.png, that is missing"."""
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

    inputs: tuple[Input, ...]
    values: tuple[Values | None, ...]
    """The primvar that each input reads."""
    fallbacks: tuple[Fallback, ...]
    sheer: bool


@dataclass(frozen=True, slots=True)
class Bindings:
    coats: tuple[BoundMaterial, ...]
    slots: Values | None
    """Each face's coat, where there are several."""
    row: tuple[int, int, int, int]

    @property
    def fallbacks(self) -> list[Fallback]:
        return [each for coat in self.coats for each in coat.fallbacks]


class MaterialTable:
    def __init__(
        self,
        scene: Scene,
        time: float,
        parts: Sequence[Part],
        forms: Sequence[Form],
        textures: Textures,
    ) -> None:
        self._code, self._textures = scene.clock.code(time), textures
        self._materials = Materials(scene.stage, self._code)
        self._networks = Networks(scene.stage, self._code)
        self._gprims: dict[Any, Gprim] = {}
        self._used: set[Any] = set()
        self._values: dict[Values, int] = {}
        self._value_count = 1
        self._inputs: dict[tuple[Input, int], int] = {}
        self._coats: dict[tuple[BoundMaterial, ...], int] = {}
        self._shared: dict[tuple[Any, Gprim], BoundMaterial] = {}
        self._coat_rows: list[list[int]] = []
        prims = {part.path: (part, form) for part, form in zip(parts, forms, strict=True)}
        wearers = [(part.prim, self._gprim(part, form)) for part, form in prims.values()]
        subsets = [prim.GetChild(name) for prim, gprim in wearers for name in gprim.subsets[0]]
        self._materials.prepare([*(prim for prim, _ in wearers), *subsets])
        worn = dict(zip(prims, (self._outfit(*each) for each in wearers), strict=True))
        self.outfits: list[Bindings] = [worn[part.path] for part in parts]
        self.varies = any(gprim.varies for gprim in self._gprims.values()) or any(
            self._materials.animated(material) for material in self._used
        )
        self.with_relief = sorted(
            str(each.GetPath()) for each in self._used if each.GetPath() in self._networks.relief
        )
        """Materials whose normal map or displacement is left out."""
        self.tables: tuple[Array, ...] = (
            np.concatenate([np.zeros((1, 3), np.float32), *(each.rows for each in self._values)]),
            np.array([outfit.row for outfit in self.outfits], np.int32).reshape(-1, 4),
            np.array(self._coat_rows, np.int32).reshape(-1, 15),
            np.array([self._row(*each) for each in self._inputs]).reshape(-1, k.INPUT_COLUMNS),
            *textures.arrays(),
        )
        """All of a `Looks` but its references."""
        for values, first in self._values.items():  # So that they are not held twice.
            values.rows = self.tables[0][first : first + len(values.rows)]
        self._gprims.clear()
        self._shared.clear()

    def _gprim(self, part: Part, form: Form) -> Gprim:
        prim = part.prim.GetPrimInPrototype() if part.prim.IsInstanceProxy() else part.prim
        key = prim.GetPath(), form
        if key not in self._gprims:
            self._gprims[key] = Gprim(prim, part.shape, form, self._code)
        return self._gprims[key]

    def _outfit(self, prim: Usd.Prim, gprim: Gprim) -> Bindings:
        names, slots = gprim.subsets
        owners = [prim, *(prim.GetChild(name) for name in names)]
        coats = tuple(self._coat(self._materials.of(each, 1)[0][0], prim, gprim) for each in owners)
        first = self._coats.setdefault(coats, len(self._coat_rows))
        if first == len(self._coat_rows):
            self._coat_rows += map(self._coat_row, coats)
        row = first, self._place(slots)[0], *self._place(gprim.normals)
        return Bindings(coats, slots, row)

    def _coat_row(self, coat: BoundMaterial) -> list[int]:
        row = []
        for channel, (wanted, values) in enumerate(zip(coat.inputs, coat.values, strict=True)):
            number = self._inputs.setdefault((wanted, channel), len(self._inputs))
            row += [number, *(self._place(values) if values else (0, k.CONSTANT))]
        return row

    def _place(self, values: Values | None) -> tuple[int, int]:
        if values is None:
            return -1, k.CONSTANT
        if values not in self._values:
            self._values[values] = self._value_count
            self._value_count += len(values.rows)
        return self._values[values], values.mode

    def _coat(self, material: Usd.Prim | None, prim: Usd.Prim, gprim: Gprim) -> BoundMaterial:
        if (material, gprim) in self._shared:
            return self._shared[material, gprim]
        network, name, asked = _BARE, "", gprim.asked_above
        if material is not None:
            network, name = self._networks.of(material), str(material.GetPath())
            self._used.add(material)
        inputs, primvars, fallbacks = [], [], list[Fallback]()
        for channel, wanted in enumerate(network):
            drawn, values = self._readable(wanted, channel, name, fallbacks), None
            if isinstance(drawn.source, Primvar):
                values = gprim.primvar(drawn.source.name, prim)
                if values is None or values.mode == k.CONSTANT:
                    color = tuple(values.rows[0].tolist()) if values else drawn.source.fallback
                    drawn, values = Input(Constant(color), threshold=drawn.threshold), None
            elif isinstance(drawn.source, Texture):
                values = self._coordinates(drawn, channel, name, prim, gprim, fallbacks)
            inputs.append(drawn)
            primvars.append(values)
        coat = BoundMaterial(
            tuple(inputs), tuple(primvars), tuple(fallbacks), self._sheer(inputs[k.OPACITY])
        )
        if gprim.asked_above == asked:
            self._shared[material, gprim] = coat
        return coat

    def _readable(self, wanted: Input, channel: int, name: str, notes: list[Fallback]) -> Input:
        source = wanted.source
        if isinstance(source, Unreadable):
            reason = source.reason.replace("base colour", _CHANNELS[channel])
            what = f"the material {name}, whose {reason}"
        elif isinstance(source, Constant) and not np.isfinite(source.color).all():
            what = f"the material {name}, whose {_CHANNELS[channel]} is not a number"
        elif not isinstance(source, Texture):
            return wanted
        elif not source.files.places:
            what = f"a texture, {source.files.authored}, that is missing"
            instead = "magenta" if channel == k.COLOR else _INSTEAD[channel]
            notes.append(Fallback(what, instead, channel, certain=True))
            return _MAGENTA if channel == k.COLOR else _STAND_INS[channel]
        elif isinstance(stored := self._textures.load(source.files), str):
            what = f"a texture, {source.files.authored}, that cannot be read: {stored}"
        else:
            return wanted
        notes.append(Fallback(what, _INSTEAD[channel], channel))
        return _STAND_INS[channel]

    def _coordinates(
        self,
        drawn: Input,
        channel: int,
        name: str,
        prim: Usd.Prim,
        gprim: Gprim,
        notes: list[Fallback],
    ) -> Values | None:
        mapping = drawn.mapping
        if mapping.doubt:
            what = f"the material {name}, whose {mapping.doubt}"
            notes.append(Fallback(what, "with the mesh's own UVs", channel, misplaces=True))
        if values := gprim.primvar(mapping.primvar, prim):
            if channel == k.COLOR and _strays(drawn, values):
                what = f"the material {name}, whose texture has no wrap mode for UVs outside 0 to 1"
                notes.append(Fallback(what, "black there", channel, wraps=True))
            return values
        # Renderers differ here: some take the mesh's only UVs, whatever their name.
        others = any(gprim.primvar(other, prim) for other in _UV_NAMES)
        what = f'a texture, but no primvar "{mapping.primvar}" that fits its faces to place it with'
        certain = prim.GetTypeName() == "Mesh" and not others
        notes.append(Fallback(what, "in the colour of the texture's corner", channel, certain))
        return None

    def _stored(self, texture: Texture) -> Stored:
        stored = self._textures.load(texture.files)
        assert isinstance(stored, Stored)
        return stored

    def _sheer(self, opacity: Input) -> bool:
        source = opacity.source
        if isinstance(source, Constant):
            return source.color[0] < (opacity.threshold or 1)
        if isinstance(source, Texture) and source.channels[0] == 3 and self._stored(source).opaque:
            clipped = not {*opacity.mapping.wrap} <= _WRAPS.keys()
            return clipped or source.scale[0] + source.bias[0] < 1
        return True

    def _row(self, drawn: Input, channel: int) -> Array:
        row, source = np.zeros(k.INPUT_COLUMNS), drawn.source
        row[k.THRESHOLD] = drawn.threshold
        if isinstance(source, Constant):
            row[k.OFFSET : k.OFFSET + 3] = source.color
        elif isinstance(source, Texture):
            stored, tiled = self._stored(source), "<" in source.files.authored
            row[: k.LEVEL] = (
                k.IMAGE, *source.scale, *source.bias, *source.channels, *drawn.mapping.matrix
            )  # fmt: skip
            # A grey image that feeds a number is data, whatever a colour would be taken for.
            srgb = source.srgb and not (stored.grey and channel >= k.OPACITY)
            wraps = (k.CLAMP if tiled else _WRAPS.get(each, k.BLACK) for each in drawn.mapping.wrap)
            row[k.LEVEL : k.THRESHOLD] = stored.first, stored.end, srgb, *wraps
        else:
            row[: k.OFFSET] = k.PRIMVAR, 1, 1, 1
        return np.nan_to_num(row, posinf=0, neginf=0)


def _strays(drawn: Input, values: Values) -> bool:
    """Whether UVs leave a texture along an axis for which it has no wrap mode."""
    unsaid = [wrap == "useMetadata" for wrap in drawn.mapping.wrap]
    if (
        not any(unsaid)
        or not isinstance(drawn.source, Texture)
        or "<" in drawn.source.files.authored
    ):
        return False
    matrix = np.reshape(drawn.mapping.matrix, (3, 2))
    return bool((np.abs(values.rows[:, :2] @ matrix[:2] + matrix[2] - 0.5)[:, unsaid] > 0.51).any())
