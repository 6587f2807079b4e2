"""glTF's animations: where each node is at any time, and samples that USD can blend."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from pxr import Gf

from sceneproof.geometry.arrays import Floats
from sceneproof.scene.conversion.account import Damaged
from sceneproof.scene.conversion.gltf_file import Entry, GltfFile

RATE = 24.0
"""Time codes a second. glTF has no frames."""
STEP = 1e-5
"""The seconds that a jump takes, since USD blends all samples alike."""
AT_REST = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
_POINTER = re.compile(r"/nodes/(\d+)/(translation|rotation|scale|weights)")
_PROBES = (0.25, 0.5, 0.75)


@dataclass(frozen=True)
class Channel:
    times: Floats
    values: Floats
    """A row for each time; for a spline three, the value between its two tangents."""
    interpolation: str
    turns: bool

    @property
    def keys(self) -> list[float]:
        jumps = (self.times[1:] - STEP).tolist() if self.interpolation == "STEP" else []
        return [*self.times.tolist(), *jumps]

    def at(self, time: float) -> Floats:
        value = self._blend(time)
        return unit(value) if self.turns else value

    def _blend(self, time: float) -> Floats:
        cubic = self.interpolation == "CUBICSPLINE"
        values = self.values[1::3] if cubic else self.values
        key = int(np.searchsorted(self.times, time, "right")) - 1
        if key < 0 or key == len(self.times) - 1 or self.interpolation == "STEP":
            return np.array(values[max(key, 0)])
        length = self.times[key + 1] - self.times[key]
        s, first, last = (time - self.times[key]) / length, values[key], values[key + 1]
        if cubic:
            leaving, arriving = self.values[3 * key + 2 : 3 * key + 4] * length
            eased = first + (3 - 2 * s) * s * s * (last - first)
            return np.array(eased + s * (1 - s) * ((1 - s) * leaving - s * arriving))
        if self.turns:
            turn = Gf.Slerp(float(s), quaternion(first), quaternion(last))
            return np.array([*turn.imaginary, turn.real])
        return np.array(first + s * (last - first))


def unit(rotation: Floats) -> Floats:
    if not (size := float(np.linalg.norm(rotation))) > 0:
        raise Damaged("a rotation is not a unit quaternion")
    return rotation / size


def quaternion(rotation: Floats) -> Gf.Quatd:
    x, y, z, w = unit(rotation).tolist()
    return Gf.Quatd(w, x, y, z)


class GltfAnimation:
    """All animations play together from 0. Where two drive one thing, the first is taken."""

    def __init__(self, file: GltfFile) -> None:
        self._file = file
        self.parents: dict[int, int] = {}
        for index, node in enumerate(file.all("nodes")):
            for child in node.get("children", ()):
                if child in self.parents:
                    raise Damaged(f"nodes[{child}] has two parents")
                self.parents[child] = index
        self.channels: dict[int, dict[str, Channel]] = {}
        self.duration = 0.0
        for animation in file.all("animations"):
            for channel in animation["channels"]:
                self._add(channel["target"], animation["samplers"][channel["sampler"]])

    def _add(self, target: Entry, sampler: Entry) -> None:
        node, path = target.get("node"), target["path"]
        pointer = target.get("extensions", {}).get("KHR_animation_pointer", {}).get("pointer", "")
        if found := _POINTER.fullmatch(pointer):
            node, path = int(found[1]), found[2]
        if node is None or path not in (*AT_REST, "weights"):
            self._file.source.account.lose("The animation of anything but poses and morphs.")
            self._file.source.doubt(
                f"animates {pointer or path}, which is not converted. Deliver it as USD."
            )
            return
        if "matrix" in self._file.get("nodes", node) and path != "weights":
            raise Damaged(f"nodes[{node}] is animated, so it may not have a matrix")
        times, values = (
            self._file.read(sampler["input"]).ravel(),
            self._file.read(sampler["output"]),
        )
        kind = sampler.get("interpolation", "LINEAR")
        rows = len(times) * {"LINEAR": 1, "STEP": 1, "CUBICSPLINE": 3}[kind]
        values = values.reshape(rows, len(AT_REST[path]) if path in AT_REST else -1)
        if not (np.isfinite([*times, values.sum()]).all() and (np.diff(times) >= 0).all()):
            raise Damaged(f"the animation of nodes[{node}] is out of order, or is not numbers")
        # To the microsecond, so that a key stored in 32 bits lies on the time that was meant.
        times = times.round(6)
        for key in np.flatnonzero(np.diff(times) == 0)[::-1]:
            times[key] = times[key + 1] - STEP
        channel = Channel(times, values, kind, path == "rotation")
        first = self.channels.setdefault(node, {}).setdefault(path, channel)
        if np.array_equal(first.times, times) and np.array_equal(first.values, values):
            self.duration = max(self.duration, float(times[-1]))
        else:
            name = self._file.get("nodes", node).get("name") or f"nodes[{node}]"
            account = self._file.source.account
            account.lose("Of several animations that drive one thing, all but the first.")
            account.unplayed = (
                f"several animations drive {name} and only the first is played; "
                "deliver one file for each"
            )

    def lineage(self, node: int) -> list[int]:
        """The node, and all above it."""
        nodes = [node]
        while nodes[-1] in self.parents:
            nodes.append(self.parents[nodes[-1]])
            if len(nodes) > len(self.parents) + 1:
                raise Damaged(f"nodes[{node}] lies beneath itself")
        return nodes

    def value(self, node: int, path: str, time: float) -> Floats:
        if channel := self.channels.get(node, {}).get(path):
            return channel.at(time)
        return np.array(self._file.get("nodes", node).get(path, AT_REST[path]), np.float64)

    def world(self, node: int, time: float, known: dict[int, Floats]) -> Floats:
        """For row vectors. `known` keeps the matrices of this time."""
        if node not in known:
            if matrix := self._file.get("nodes", node).get("matrix"):
                local = np.array(matrix, np.float64).reshape(4, 4)
            else:
                turn = Gf.Matrix3d(quaternion(self.value(node, "rotation", time)))
                local = np.eye(4)
                local[:3, :3] = self.value(node, "scale", time)[:, None] * np.array(turn)
                local[3, :3] = self.value(node, "translation", time)
            above = self.parents.get(node)
            known[node] = local if above is None else local @ self.world(above, time, known)
        return known[node]


def sample(
    value_at: Callable[[float], Floats], keys: Iterable[float], tolerance: float, most: int
) -> dict[float, Floats] | None:
    """By time code, so close that straight lines stay within the tolerance. None if too many."""
    times = sorted(set(keys))
    if len(times) > most:
        return None
    samples = {time: value_at(time) for time in times}
    pieces = list(pairwise(times))
    while pieces:
        start, end = pieces.pop()
        first, change = samples[start], samples[end] - samples[start]
        misses = (value_at(start + s * (end - start)) - first - s * change for s in _PROBES)
        if end - start > 2 * STEP and any(np.abs(miss).max() > tolerance for miss in misses):
            if len(samples) >= most:
                return None
            middle = (start + end) / 2
            samples[middle] = value_at(middle)
            pieces += [(start, middle), (middle, end)]
    return {round(time * RATE, 9): value for time, value in samples.items()}
