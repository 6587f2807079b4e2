"""What the page draws from: meshes of one material each, their textures, and the packed arrays.

Places are in metres from an origin near the scene.
"""

import base64
import io
import json
import zlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from sceneproof.geometry.arrays import Floats, Ints, lengths
from sceneproof.geometry.boxes import box_of
from sceneproof.geometry.motion.timeline import ALWAYS, Schedule
from sceneproof.geometry.tolerances import TINY
from sceneproof.render.kernels.surfaces import COLOR, EMISSION, OPACITY
from sceneproof.render.material_table import Bindings, BoundMaterial
from sceneproof.render.meshes import PrimvarValues, triangles_of
from sceneproof.render.textures import Textures, is_tiled
from sceneproof.scene.shading.base_color import Constant, Texture
from sceneproof.scene.shading.material import Material
from sceneproof.scene.shading.uv_mapping import UvMapping
from sceneproof.scene.shapes import Form

_FINE_GRAINS = {"normals": 1, "paints": 1, "uvs": 1e-5}
_COARSE_GRAINS = {"normals": 100, "paints": 64, "uvs": 1 / 8}
_LARGE_SIDE, _SMALL_SIDE = 1024, 256
_MOST_TEXTURE_BYTES = 2_000_000
_LEAST_OPACITY = 0.15
_TYPES = {
    "points": np.float32,
    "steps": np.int32,
    "normals": np.int8,
    "paints": np.uint8,
    "uvs": np.float32,
    "times": np.float64,
    "poses": np.float32,
    "matrices": np.float32,
    "links": np.int32,
    "colors": np.uint8,
}
"""`steps` lead from one vertex index to the next. `links` give each placement's piece, track,
schedule and name."""


@dataclass(frozen=True)
class Submesh:
    """Which faces of a form make a piece, and what is painted on them."""

    slots: PrimvarValues | None = None
    slot: int = 0
    normals: PrimvarValues | None = None
    colors: PrimvarValues | None = None
    uvs: PrimvarValues | None = None
    mapping: UvMapping = field(default_factory=UvMapping)
    texture: int = -1


@dataclass(frozen=True, eq=False)
class ViewerMesh:
    sources: Ints
    """The form's point for each vertex."""
    points: Floats
    triangles: Ints
    attributes: dict[str, NDArray[Any]] = field(default_factory=dict)
    """Whichever of `normals`, `paints` and `uvs` it has, with a row for each vertex."""
    texture: int = -1


def extract_piece(form: Form, submesh: Submesh, most: int) -> ViewerMesh:
    """`most` is the number of triangles that the whole form may have."""
    points, references = triangles_of(form)
    sources, simplified = references[:, :3], len(references) > most
    if simplified:
        sources, kept = _clustered(points, sources, most)
        references = references[kept]
    if submesh.slots is not None:
        own = submesh.slots.at_corners(references)[:, 0, 0] == submesh.slot
        sources, references = sources[own], references[own]
    attributes: dict[str, NDArray[Any]] = {}
    if submesh.normals is not None:
        found = submesh.normals.at_corners(references).reshape(-1, 3).astype(np.float64)
        unit = found / np.maximum(lengths(found), TINY)[:, None]
        attributes["normals"] = np.rint(unit * 127).astype(np.int8)
    if submesh.colors is not None:
        attributes["paints"] = as_bytes(submesh.colors.at_corners(references).reshape(-1, 3))
    if submesh.uvs is not None:
        attributes["uvs"] = submesh.mapping.apply(submesh.uvs.at_corners(references).reshape(-1, 3))
    # Corners that are alike become one vertex; in a simplified mesh, those that are nearly so.
    key = sources.reshape(-1).astype(np.int64)
    grains = _COARSE_GRAINS if simplified else _FINE_GRAINS
    for name, rows in attributes.items():
        for column in np.rint(rows / grains[name]).astype(np.int64).T:
            key = key * 1_000_003 + column * 7919
    _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
    order = np.argsort(first)  # In the order of use, which compresses best.
    first, used = first[order], sources.reshape(-1)[first[order]]
    attributes = {name: rows[first] for name, rows in attributes.items()}
    triangles = np.argsort(order)[inverse].reshape(-1, 3)
    return ViewerMesh(used, points[used], triangles, attributes, submesh.texture)


def as_bytes(linear: Floats) -> NDArray[np.uint8]:
    """With a gamma of 2.2, which the page's shader undoes."""
    stored: NDArray[np.uint8] = np.rint(np.clip(linear, 0, 1) ** (1 / 2.2) * 255).astype(np.uint8)
    return stored


def _clustered(points: Floats, triangles: Ints, most: int) -> tuple[Ints, Ints]:
    """Simplify by vertex clustering. Returns the new triangles, and which of the old they are."""
    low, high = box_of(points)
    # A long thin part needs cells across it too, or nothing would be left.
    sides = np.maximum(np.sqrt((high - low) * (high - low).max()), TINY)
    cells = np.sqrt(most)
    while True:
        places = ((points - low) / sides * cells).astype(np.int64)
        keys = places @ np.array([1, 1 << 20, 1 << 40])
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        merged = first[inverse][triangles]
        kept = np.flatnonzero((merged != np.roll(merged, 1, axis=1)).all(axis=1))
        if len(kept) <= most:
            return merged[kept], kept
        cells *= 0.93 * np.sqrt(most / len(kept))


class ViewerMaterials:
    """Collects the page's textures, within a budget of bytes."""

    def __init__(self, textures: Textures) -> None:
        self._source, self._bytes = textures, 0
        self._numbers: dict[Hashable, int] = {}
        self.textures: list[dict[str, object]] = []
        self.averaged = False
        """Whether some texture is shown as its mean colour."""

    def submeshes(self, bindings: Bindings) -> Iterator[tuple[Submesh, Material]]:
        """A gprim's faces by material. The colour multiplies the submesh's texture or colours."""
        for slot, bound in enumerate(bindings.materials):
            base, values = bound.inputs[COLOR], bound.values[COLOR]
            color, submesh = np.ones(3), Submesh(bindings.slots, slot, bindings.normals)
            if isinstance(base.source, Constant):
                color = np.array(base.source.color)
            elif not isinstance(base.source, Texture):
                submesh = replace(submesh, colors=values)
            elif values and (number := self._texture(bound, base.source)) >= 0:
                submesh = replace(submesh, uvs=values, mapping=base.mapping, texture=number)
                color = np.array(base.source.scale)
            else:
                color = self._source.mean(base.source) * base.source.scale
            if isinstance(emission := bound.inputs[EMISSION].source, Constant):
                color = color + emission.color
            opacity = bound.inputs[OPACITY].source
            alpha = max(opacity.color[0], _LEAST_OPACITY) if isinstance(opacity, Constant) else 1.0
            red, green, blue = color.tolist()
            yield submesh, Material((red, green, blue), opacity=min(alpha, 1.0))

    def _texture(self, bound: BoundMaterial, texture: Texture) -> int:
        """Its number in the page; -1 for a set of tiles, or if there is no room."""
        mask, wrap = bound.inputs[OPACITY].source, bound.inputs[COLOR].mapping.wrap
        cutout = isinstance(mask, Texture) and mask.files == texture.files and mask.channels[0] == 3
        key = texture.files.places, texture.channels, wrap, cutout
        if key not in self._numbers:
            if self._bytes > _MOST_TEXTURE_BYTES or is_tiled(texture):
                self.averaged = True
                return -1
            side = _LARGE_SIDE if self._bytes < _MOST_TEXTURE_BYTES / 2 else _SMALL_SIDE
            texels, file = self._source.texels(texture, side), io.BytesIO()
            if not texture.srgb:
                texels[..., :3] = as_bytes(texels[..., :3] / 255)
            image = Image.fromarray(texels if cutout else texels[..., :3])
            image.save(file, "WEBP", quality=80, method=0)
            self._bytes += file.tell()
            self._numbers[key] = len(self.textures)
            encoded = base64.b64encode(file.getvalue()).decode()
            self.textures.append({"image": encoded, "wrap": wrap})
        return self._numbers[key]


@dataclass(frozen=True)
class SampledMotion:
    """Samples that the page joins with straight lines."""

    times: Floats
    """In order. A jump is a time given twice."""
    values: Floats
    coarse: bool
    """It had too few samples to stay within the tolerance."""


class ViewerBuffers:
    def __init__(self) -> None:
        self._blocks: dict[str, list[NDArray[Any]]] = {name: [] for name in _TYPES}
        self._lengths = dict.fromkeys(_TYPES, 0)
        self._schedules: dict[tuple[bytes, bytes], int] = {}
        self.pieces: list[dict[str, object]] = []
        self.centres: list[Floats] = []
        """Of each piece. Its points are given from there, so single precision is enough."""
        self.tracks: list[dict[str, int]] = []
        self.schedules: list[dict[str, object]] = []

    def add(self, name: str, values: ArrayLike) -> int:
        """Returns the index of the first value."""
        start, block = self._lengths[name], np.asarray(values, dtype=_TYPES[name]).reshape(-1)
        self._blocks[name].append(block)
        self._lengths[name] += len(block)
        return start

    def piece(self, piece: ViewerMesh, morph: SampledMotion | None = None) -> int:
        centre = box_of(piece.points).mean(axis=0) if len(piece.points) else np.zeros(3)
        points = piece.points if morph is None else morph.values.reshape(-1, 3)
        entry: dict[str, object] = {
            "vertices": len(piece.points),
            "corners": piece.triangles.size,
            "points": self.add("points", points - centre),
            "steps": self.add("steps", np.diff(piece.triangles.reshape(-1), prepend=0)),
            "texture": piece.texture,
        }
        entry |= {name: self.add(name, rows) for name, rows in piece.attributes.items()}
        if morph is not None:
            entry |= {"times": self.add("times", morph.times), "samples": len(morph.times)}
        self.pieces.append(entry)
        self.centres.append(centre)
        return len(self.pieces) - 1

    def track(self, track: SampledMotion) -> int:
        times, poses = self.add("times", track.times), self.add("poses", track.values)
        self.tracks.append({"times": times, "samples": len(track.times), "poses": poses})
        return len(self.tracks) - 1

    def schedule(self, schedule: Schedule) -> int:
        if schedule is ALWAYS:
            return -1
        key = schedule.keys.tobytes(), schedule.states.tobytes()
        if key not in self._schedules:
            self._schedules[key] = len(self.schedules)
            times, first = self.add("times", schedule.keys), bool(schedule.states[0])
            self.schedules.append({"times": times, "samples": len(schedule.keys), "first": first})
        return self._schedules[key]

    def pack(self, document: dict[str, Any]) -> bytes:
        """One compressed block, which `scripts/unpack.js` reads.

        It holds the length of the JSON, the JSON, then each array's bytes sorted by significance.
        """
        index = [(name, np.dtype(_TYPES[name]).name, size) for name, size in self._lengths.items()]
        tables = {"pieces": self.pieces, "tracks": self.tracks, "schedules": self.schedules}
        head = json.dumps({**document, **tables, "arrays": index}, allow_nan=False).encode()
        blocks = [len(head).to_bytes(4, "little"), head]
        for name, kind in _TYPES.items():
            little_endian = np.dtype(kind).newbyteorder("<")
            array = np.concatenate([np.empty(0, kind), *self._blocks[name]], dtype=little_endian)
            blocks.append(array.view(np.uint8).reshape(-1, array.itemsize).T.tobytes())
        return zlib.compress(b"".join(blocks), 4)
