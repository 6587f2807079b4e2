"""glTF's animations: where each node is at any time, and samples that USD can blend."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from pxr import Gf

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import JUST_BEFORE
from sceneproof.scene.conversion.gltf_file import Entry, GltfFile
from sceneproof.scene.conversion.source import MalformedFileError

TIME_CODES_PER_SECOND = 24.0
"""A convention, since glTF has no frames."""
_STEP_SECONDS = JUST_BEFORE
"""How long a jump takes, since USD interpolates between all samples."""
_AT_REST = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
_POINTER = re.compile(r"/nodes/(\d+)/(translation|rotation|scale|weights)")
_TESTED_SHARES = (0.25, 0.5, 0.75)


@dataclass(frozen=True)
class AnimationChannel:
    times: Floats
    values: Floats
    """A row for each time; for a spline three, the value between its two tangents."""
    interpolation: str
    is_rotation: bool

    @property
    def keys(self) -> list[float]:
        jumps = (self.times[1:] - _STEP_SECONDS).tolist() if self.interpolation == "STEP" else []
        return [*self.times.tolist(), *jumps]

    def at(self, time: float) -> Floats:
        value = self._blend(time)
        return _normalized(value) if self.is_rotation else value

    def _blend(self, time: float) -> Floats:
        cubic = self.interpolation == "CUBICSPLINE"
        values = self.values[1::3] if cubic else self.values
        key = int(np.searchsorted(self.times, time, "right")) - 1
        if key < 0 or key == len(self.times) - 1 or self.interpolation == "STEP":
            return np.array(values[max(key, 0)])
        length = self.times[key + 1] - self.times[key]
        s, first, last = (time - self.times[key]) / length, values[key], values[key + 1]
        if cubic:
            out_tangent, in_tangent = self.values[3 * key + 2 : 3 * key + 4] * length
            eased = first + (3 - 2 * s) * s * s * (last - first)
            return np.array(eased + s * (1 - s) * ((1 - s) * out_tangent - s * in_tangent))
        if self.is_rotation:
            rotation = Gf.Slerp(float(s), quaternion(first), quaternion(last))
            return np.array([*rotation.imaginary, rotation.real])
        return np.array(first + s * (last - first))


def _normalized(rotation: Floats) -> Floats:
    if not (size := float(np.linalg.norm(rotation))) > 0:
        raise MalformedFileError("a rotation is not a unit quaternion")
    return rotation / size


def quaternion(rotation: Floats) -> Gf.Quatd:
    x, y, z, w = _normalized(rotation).tolist()
    return Gf.Quatd(w, x, y, z)


class GltfAnimation:
    """All animations play together from 0. Where two drive one thing, the first is taken."""

    def __init__(self, file: GltfFile) -> None:
        self._file = file
        self.parents: dict[int, int] = {}
        for index, node in enumerate(file.all("nodes")):
            for child in node.get("children", ()):
                if child in self.parents:
                    raise MalformedFileError(f"nodes[{child}] has two parents")
                self.parents[child] = index
        self.channels: dict[int, dict[str, AnimationChannel]] = {}
        self.duration = 0.0
        for animation in file.all("animations"):
            for channel in animation["channels"]:
                self._add(channel["target"], animation["samplers"][channel["sampler"]])

    def _add(self, target: Entry, sampler: Entry) -> None:
        source, node, path = self._file.source, target.get("node"), target["path"]
        pointer = target.get("extensions", {}).get("KHR_animation_pointer", {}).get("pointer", "")
        if found := _POINTER.fullmatch(pointer):
            node, path = int(found[1]), found[2]
        if node is None or path not in (*_AT_REST, "weights"):
            source.notes.lose("The animation of anything but poses and morphs.")
            fact = f"animates {pointer or path}, which is not converted"
            source.report_unread(f"{fact}. Deliver it as USD.")
            return
        if "matrix" in self._file.get("nodes", node) and path != "weights":
            raise MalformedFileError(f"nodes[{node}] is animated, so it may not have a matrix")
        times = self._file.read(sampler["input"]).ravel()
        values = self._file.read(sampler["output"])
        kind = sampler.get("interpolation", "LINEAR")
        rows = len(times) * {"LINEAR": 1, "STEP": 1, "CUBICSPLINE": 3}[kind]
        values = values.reshape(rows, len(_AT_REST[path]) if path in _AT_REST else -1)
        if not (np.isfinite([*times, values.sum()]).all() and (np.diff(times) >= 0).all()):
            fact = "is out of order, or is not numbers"
            raise MalformedFileError(f"the animation of nodes[{node}] {fact}")
        # To the microsecond, so that a key stored in 32 bits lies on the time that was meant.
        times = times.round(6)
        for key in np.flatnonzero(np.diff(times) == 0)[::-1]:
            times[key] = times[key + 1] - _STEP_SECONDS
        channel = AnimationChannel(times, values, kind, path == "rotation")
        first = self.channels.setdefault(node, {}).setdefault(path, channel)
        if np.array_equal(first.times, times) and np.array_equal(first.values, values):
            self.duration = max(self.duration, float(times[-1]))
        else:
            name = self._file.get("nodes", node).get("name") or f"nodes[{node}]"
            source.notes.lose("Of several animations that drive one thing, all but the first.")
            fact = f"several animations drive {name} and only the first is played"
            source.notes.unplayed = f"{fact}; deliver one file for each"

    def with_ancestors(self, node: int) -> list[int]:
        """The node, its parent, and so on to its root."""
        nodes = [node]
        while nodes[-1] in self.parents:
            nodes.append(self.parents[nodes[-1]])
            if len(nodes) > len(self.parents) + 1:
                raise MalformedFileError(f"nodes[{node}] lies beneath itself")
        return nodes

    def value(self, node: int, path: str, time: float) -> Floats:
        if channel := self.channels.get(node, {}).get(path):
            return channel.at(time)
        return np.array(self._file.get("nodes", node).get(path, _AT_REST[path]), np.float64)

    def world(self, node: int, time: float, cache: dict[int, Floats]) -> Floats:
        """A node's row-vector world matrix. `cache` keeps the matrices at this time."""
        if node not in cache:
            if matrix := self._file.get("nodes", node).get("matrix"):
                local = np.array(matrix, np.float64).reshape(4, 4)
            else:
                rotation = Gf.Matrix3d(quaternion(self.value(node, "rotation", time)))
                local = np.eye(4)
                local[:3, :3] = self.value(node, "scale", time)[:, None] * np.array(rotation)
                local[3, :3] = self.value(node, "translation", time)
            parent = self.parents.get(node)
            cache[node] = local if parent is None else local @ self.world(parent, time, cache)
        return cache[node]


def sample(
    value_at: Callable[[float], Floats], keys: Iterable[float], tolerance: float, most: int
) -> dict[float, Floats] | None:
    """Samples by time code that interpolate linearly within the tolerance. None if too many."""
    times = sorted(set(keys))
    if len(times) > most:
        return None
    samples = {time: value_at(time) for time in times}
    spans = list(pairwise(times))
    while spans:
        start, end = spans.pop()
        first, change = samples[start], samples[end] - samples[start]
        errors = (value_at(start + s * (end - start)) - first - s * change for s in _TESTED_SHARES)
        if end - start > 2 * _STEP_SECONDS and any(abs(it).max() > tolerance for it in errors):
            if len(samples) >= most:
                return None
            middle = (start + end) / 2
            samples[middle] = value_at(middle)
            spans += [(start, middle), (middle, end)]
    return {time_code(time): value for time, value in samples.items()}


def time_code(seconds: float) -> float:
    return round(seconds * TIME_CODES_PER_SECOND, 9)
