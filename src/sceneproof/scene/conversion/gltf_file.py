"""A glTF 2 file's JSON, buffers and accessors."""

import base64
import json
import re
import struct
from functools import cache
from typing import Any
from urllib.parse import unquote

import numpy as np

from sceneproof.basics import limits, wording
from sceneproof.geometry.arrays import Floats
from sceneproof.scene.conversion.source import (
    MalformedFileError,
    MissingBufferError,
    SourceFiles,
    UnsupportedFileError,
)

Entry = dict[str, Any]

TRIANGLES, STRIP, FAN = 4, 5, 6
"""The modes of primitives that have surfaces."""
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_MOST_ZEROS = 50_000_000
"""The longest accessor with no data. A tiny file could otherwise fill the memory."""
_SUPPORTED = {
    "EXT_texture_webp", "KHR_animation_pointer", "KHR_materials_emissive_strength",
    "KHR_materials_pbrSpecularGlossiness", "KHR_mesh_quantization", "KHR_node_visibility",
    "KHR_texture_transform", "EXT_mesh_gpu_instancing",
}  # fmt: skip
_OTHER_VERSION = "is glTF {}, which is not read. Export it as glTF 2."
_APPEARANCE = re.compile("KHR_materials_|(KHR|EXT)_(lights|texture)_")
"""How the names begin of extensions that change only the look."""


class GltfFile:
    def __init__(self, source: SourceFiles, data: bytes | None = None) -> None:
        """`data` is what another format was converted to."""
        self.source = source
        text, self._chunk = _split_glb(source.scene.read() if data is None else data)
        try:
            self.json: Entry = json.loads(text)
        except json.JSONDecodeError as error:
            raise MalformedFileError(f"line {error.lineno}: it is not JSON ({error.msg})") from None
        except UnicodeError:
            raise MalformedFileError("it is neither JSON nor binary glTF") from None
        if not str(version := self.json["asset"]["version"]).startswith("2."):
            raise UnsupportedFileError(_OTHER_VERSION.format(version))
        # Every side file is part of the revision, whether or not the scene shown uses it.
        self._buffers = [self._buffer(*each) for each in enumerate(self.all("buffers"))]
        for index, image in enumerate(self.all("images")):
            if not (uri := image.get("uri", "data:")).startswith("data:"):
                source.fetch(unquote(uri), source.scene, f"images[{index}]")
        if data is None:
            self._check_extensions()
        self.images = [self._image(*each) for each in enumerate(self.all("images"))]
        """Their asset paths."""

    def all(self, kind: str) -> list[Entry]:
        return list(self.json.get(kind, ()))

    def get(self, kind: str, index: int) -> Entry:
        entries = self.json.get(kind, ())
        if not 0 <= index < len(entries):
            raise MalformedFileError(f"it refers to {kind}[{index}], which is not there")
        entry: Entry = entries[index]
        return entry

    def read(self, index: int) -> Floats:
        """An accessor's values, a row for each."""
        accessor = self.get("accessors", index)
        kind = np.dtype(_COMPONENTS[accessor["componentType"]])
        count, width = accessor["count"], _WIDTHS[accessor["type"]]
        if "bufferView" in accessor:
            values = self._rows(accessor, kind, count, width)
        elif count <= _MOST_ZEROS:
            values = np.zeros((count, width))
        else:
            raise MalformedFileError(f"accessors[{index}] has {count:,} values and no data")
        if sparse := accessor.get("sparse"):
            index_kind = np.dtype(_COMPONENTS[sparse["indices"]["componentType"]])
            rows = self._rows(sparse["indices"], index_kind, sparse["count"], 1).astype(int).ravel()
            values[rows] = self._rows(sparse["values"], kind, sparse["count"], width)
        if accessor.get("normalized") and kind.kind != "f":
            return np.maximum(values / np.iinfo(kind).max, -1.0)
        return values

    def require_within_limits(self, roots: list[int]) -> None:
        """Judged from the JSON alone, before anything is built. Each use of a mesh is a copy."""

        @cache
        def triangles_of(mesh: int) -> int:
            total = 0
            for primitive in self.get("meshes", mesh)["primitives"]:
                if (positions := primitive["attributes"].get("POSITION")) is not None:
                    corners = length(primitive.get("indices", positions))
                    total += corners // 3 if primitive.get("mode") in (None, TRIANGLES) else corners
            return total

        def length(accessor: int) -> int:
            return max(int(self.get("accessors", accessor)["count"]), 0)

        prims = triangles = 0
        pending, seen = list(roots), set()
        while pending:
            if (index := pending.pop()) in seen:
                continue
            seen.add(index)
            node = self.get("nodes", index)
            pending += node.get("children", ())
            repeats = node.get("extensions", {}).get("EXT_mesh_gpu_instancing")
            copies = max(map(length, repeats["attributes"].values()), default=0) if repeats else 0
            prims += 1 + 2 * copies
            triangles += triangles_of(node["mesh"]) * max(copies, 1) if "mesh" in node else 0
        limits.require("prims", prims, self.source.scene.name)
        limits.require("triangles", triangles, self.source.scene.name)

    def _rows(self, entry: Entry, kind: np.dtype[Any], count: int, width: int) -> Floats:
        view, size = entry["bufferView"], width * kind.itemsize
        stride = self.get("bufferViews", view).get("byteStride") or size
        data, start = self._view(view), entry.get("byteOffset", 0)
        if start < 0 or stride < size or start + (count - 1) * stride + size > len(data):
            raise MalformedFileError(f"an accessor runs past the end of bufferViews[{view}]")
        rows = np.ndarray((count, width), kind, data, start, (stride, kind.itemsize))
        return rows.astype(np.float64)

    def _view(self, index: int) -> memoryview:
        view = self.get("bufferViews", index)
        needed = self.get("buffers", view["buffer"])["byteLength"]
        if (data := self._buffers[view["buffer"]]) is None:
            if "uri" in self.get("buffers", view["buffer"]):
                raise MissingBufferError
            raise MalformedFileError(f"buffers[{view['buffer']}] has no data")
        start, length = view.get("byteOffset", 0), view["byteLength"]
        if start < 0 or not 0 <= length <= needed - start:
            raise MalformedFileError(f"bufferViews[{index}] runs past the end of its buffer")
        return memoryview(data)[start : start + length]

    def _buffer(self, index: int, buffer: Entry) -> bytes | None:
        uri, name = buffer.get("uri"), f"buffers[{index}]"
        if uri is None:
            data = self._chunk if index == 0 else None
        elif uri.startswith("data:"):
            data = base64.b64decode(uri.partition(",")[2])
        else:
            place = self.source.fetch(unquote(uri), self.source.scene, name)
            data, name = None if place is None else place.read(), unquote(uri)
        if data is not None and len(data) < (needed := buffer["byteLength"]):
            raise MalformedFileError(f"{name} is cut short: {len(data):,} of {needed:,} bytes")
        return data

    def _image(self, index: int, image: Entry) -> str:
        if "uri" not in image:
            data, kind = bytes(self._view(image["bufferView"])), image.get("mimeType", "")
        elif image["uri"].startswith("data:"):
            kind, _, encoded = image["uri"].partition(",")
            data = base64.b64decode(encoded)
        else:
            return "./" + unquote(image["uri"]).replace("\\", "/").removeprefix("./")
        suffix = next((each for each in ("jpeg", "webp", "ktx2", "avif") if each in kind), "png")
        return self.source.embed(data, f".{suffix}", f"images[{index}]")

    def _check_extensions(self) -> None:
        required = set(self.json.get("extensionsRequired", ()))
        unread = sorted((required | set(self.json.get("extensionsUsed", ()))) - _SUPPORTED)
        if unread:
            self.source.notes.lose(f"What {wording.listing(unread, 8)} would add.")
        if needed := [name for name in unread if name in required and not _APPEARANCE.match(name)]:
            names = wording.listing(needed)
            raise UnsupportedFileError(f"needs {names}, which is not read. Export it without that.")
        if "KHR_interactivity" in unread:
            fact = "may move by KHR_interactivity, which is not read"
            self.source.report_unread(f"{fact}. Bake it as an animation.")


def _split_glb(data: bytes) -> tuple[bytes, bytes | None]:
    """The JSON, and a binary file's own buffer."""
    if not data.startswith(b"glTF"):
        return data, None
    version, length = struct.unpack_from("<II", data.ljust(12, b"\xff"), 4)
    if length > len(data):
        raise MalformedFileError("it is cut short")
    if version == 1:
        raise UnsupportedFileError(_OTHER_VERSION.format(version))
    chunks: dict[bytes, bytes] = {}
    at = 12
    while at + 8 <= length:
        size, kind = struct.unpack_from("<I4s", data, at)
        chunks.setdefault(kind, data[at + 8 : at + 8 + size])
        at += 8 + size
    if b"JSON" not in chunks or at > length:
        raise MalformedFileError("its chunks do not add up")
    return chunks[b"JSON"].rstrip(b"\0"), chunks.get(b"BIN\0")
