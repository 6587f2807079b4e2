"""For delivery.surfaces: skins that are inside out, and normals that oppose their faces."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom

from sceneproof.basics import wording
from sceneproof.checks.delivery.survey import AuthoredPrim, Fault
from sceneproof.geometry.arrays import Flags, Floats, lengths
from sceneproof.geometry.tolerances import THIN_SHARE
from sceneproof.scene.expressions import lineage
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import matrices_of
from sceneproof.scene.reading.signals import rows
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Polygons, Surface

_AGAINST = -0.5
"""The cosine from which a normal is behind its face. Smoothing never bends one so far."""
_NOTICED = 0.1
"""The share of a mesh's area whose normals must be so."""
_NORMALS = frozenset(("normals", "primvars:normals"))
_FACES_READ = 2000
_OPENING = 0.25
"""A skin may be closed, by its base, if its faces' vectors cancel to this share of their area."""
_INSIDE_OUT = (
    "is inside out: it is closed and its faces point inwards, so viewers that cull back faces "
    "show its far side. Reverse its winding"
)


class Facing:
    """Sums of face vectors clear nearly every mesh. Only the rest are welded and tested."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._suspects: dict[Part, None] = {}
        self._pieces: list[Part] = []
        """Meshes that may be pieces of a skin."""
        self._sums: list[Floats] = []
        """For each: a point, its area vector, its area, and its `volume` about that point."""

    def add(
        self, entries: Sequence[AuthoredPrim], faces: Polygons, points: Floats, vectors: Floats
    ) -> Iterator[tuple[str, Fault]]:
        """The faults of normals, given meshes' (m, n, 3) points and (m, faces, 3) area vectors."""
        corners = points[:, faces.indices[np.cumsum(faces.counts) - faces.counts]] - points[:, :1]
        volumes, areas = np.einsum("mfi,mfi->m", corners, vectors), lengths(vectors)
        totals, net = areas.sum(axis=1), vectors.sum(axis=1)
        signs = np.array([_handedness(entry) for entry in entries])
        net, volumes = signs[:, None] * net, signs * volumes
        is_inward = _may_be_inside_out(net, totals, volumes)
        sums = np.column_stack((points[:, 0], net, totals, volumes))
        for index in np.flatnonzero(is_inward | (lengths(net) > THIN_SHARE * totals)).tolist():
            if (part := entries[index].part) and isinstance(part.shape, Surface):
                self._pieces.append(part)
                self._sums.append(sums[index])
                if is_inward[index]:
                    self._suspects[part] = None
        for index, share in self._opposed(entries, faces, vectors * signs[:, None, None], areas):
            fact = f"has normals that point against its faces on {wording.percent(share)} of it"
            message = f"{fact}, so it is lit from behind. Recompute them, or reverse its winding"
            yield entries[index].node.path, ("normals", message)

    def inside_out(self) -> Iterator[tuple[str, Fault]]:
        if self._pieces[1:]:
            self._suspects.update(dict.fromkeys(self._in_inward_groups()))
        if self._suspects:
            from sceneproof.scene.joining import inside_out

            for part in inside_out(list(self._suspects)):
                yield part.path, ("inside-out", _INSIDE_OUT)

    def _in_inward_groups(self) -> Iterator[Part]:
        """The pieces beneath each prim at which their sums suggest a skin that faces inwards."""
        points, nets, areas, volumes = np.split(np.array(self._sums), (3, 6, 7), axis=1)
        matrices = matrices_of(self._pieces, 0.0)
        x, y, z = matrices[:, :3, :3].transpose(1, 0, 2)
        cofactors = np.stack((np.cross(y, z), np.cross(z, x), np.cross(x, y)), axis=1)
        sizes = np.vecdot(x, cofactors[:, 0])
        places = (points[:, None] @ matrices[:, :3, :3])[:, 0] + matrices[:, 3, :3]
        nets = (nets[:, None] @ cofactors)[:, 0] * np.sign(sizes)[:, None]
        areas, volumes = areas[:, 0] * np.abs(sizes) ** (2 / 3), volumes[:, 0] * np.abs(sizes)
        children: dict[str, list[int]] = {}
        for index, part in enumerate(self._pieces):
            children.setdefault(part.path.rpartition("/")[0], []).append(index)
        beneath: dict[str, list[int]] = {}
        for parent, members in children.items():
            for path in lineage(parent or "/"):
                beneath.setdefault(path, []).extend(members)
        for members in (each for each in beneath.values() if each[1:]):
            offsets = places[members] - places[members].mean(axis=0)
            volume = volumes[members].sum() + np.vdot(offsets, nets[members])
            if _may_be_inside_out(nets[members].sum(axis=0), areas[members].sum(), volume):
                yield from (self._pieces[index] for index in members)

    def _opposed(
        self, entries: Sequence[AuthoredPrim], faces: Polygons, vectors: Floats, areas: Floats
    ) -> Iterator[tuple[int, float]]:
        """Judged at the first corner of each face, or of an even sample of them."""
        if not any(_NORMALS.intersection(entry.names) for entry in entries):
            return
        read = np.arange(0, len(faces.counts), len(faces.counts) // _FACES_READ + 1)
        corners = (np.cumsum(faces.counts) - faces.counts)[read]
        at_points = faces.used[faces.indices[corners]]
        choices: dict[str, tuple[Any, int | None]] = {
            "vertex": (at_points, None),
            "varying": (at_points, None),
        }
        choices["constant"] = 0 * read, None
        if faces.total == len(faces.counts):
            choices |= {
                "uniform": (read, faces.total),
                "faceVarying": (corners, len(faces.indices)),
            }
        found, code = {}, Usd.TimeCode(self._scene.clock.start)
        for index, entry in enumerate(entries):
            normals, interpolation = _normals(entry, code)
            if normals is not None and interpolation in choices:
                chosen, count = choices[interpolation]
                if len(normals) == count or (count is None and len(normals) > chosen.max()):
                    found[index] = normals[chosen]
        if found:
            normals, sizes = np.array(list(found.values())), areas[list(found)][:, read]
            along = np.vecdot(normals, vectors[list(found)][:, read])
            against = (sizes * (along < _AGAINST * sizes * lengths(normals))).sum(axis=1)
            for index, wrong, whole in zip(found, against, sizes.sum(axis=1), strict=True):
                if wrong > _NOTICED * whole:
                    yield index, float(wrong / whole)


def _may_be_inside_out(net: Floats, area: Floats, volume: Floats) -> Flags:
    """`net` is the sum of the faces' area vectors, and `volume` three times the signed volume."""
    is_closed = np.linalg.norm(net, axis=-1) <= _OPENING * area
    return np.asarray(is_closed & (volume < -THIN_SHARE * area**1.5))


def _handedness(entry: AuthoredPrim) -> int:
    """Which way its winding faces: 1 or -1. 0 for a mesh that is drawn from both sides."""
    prim = entry.node.prim
    if "doubleSided" in entry.names and prim.GetAttribute("doubleSided").Get() is True:
        return 0
    is_stated = "orientation" in entry.names
    return -1 if is_stated and prim.GetAttribute("orientation").Get() == "leftHanded" else 1


def _normals(entry: AuthoredPrim, code: Usd.TimeCode) -> tuple[Floats | None, str]:
    """None where they are not used as authored: a subdivision surface, or a posed mesh."""
    name = "primvars:normals" if "primvars:normals" in entry.names else "normals"
    if name not in entry.names or entry.shape.skinned:
        return None, ""
    if entry.part and entry.part.shape is not entry.shape:
        return None, ""
    attribute = entry.node.prim.GetAttribute(name)
    value: Any = attribute.Get(code)
    if f"{name}:indices" in entry.names and name != "normals":
        try:
            value = UsdGeom.Primvar(attribute).ComputeFlattened(code)
        except RuntimeError:
            return None, ""
    usual = "vertex" if name == "normals" else "constant"
    return rows(value, 3), attribute.GetMetadata("interpolation") or usual
