"""The arrays that the page draws from. Places are in metres from an origin near the scene."""

from __future__ import annotations

import json
import zlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of
from sceneproof.geometry.motion.timeline import ALWAYS, Schedule
from sceneproof.report.viewer.pieces import ViewerMesh
from sceneproof.report.viewer.tracks import SampledMotion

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
        for name, rows in (
            ("normals", piece.normals),
            ("paints", piece.colors),
            ("uvs", piece.uvs),
        ):
            if rows is not None:
                entry[name] = self.add(name, rows)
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
