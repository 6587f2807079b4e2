"""delivery.surfaces: meshes that can be drawn, but not the same way everywhere."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from pxr import UsdGeom

from sceneproof.basics import wording
from sceneproof.checks.delivery.facing import Facing
from sceneproof.checks.delivery.survey import AuthoredPrim, Fault, Faults, survey, time_codes
from sceneproof.checks.outcome import Outcome, rule
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.tolerances import FLAT_SHARE, FOLD_COSINE
from sceneproof.geometry.topology import crossed_faces
from sceneproof.scene.reading.signals import array_length
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import PolygonMesh, Polygons, Shape, Surface

_TRIANGLES_AT_ONCE = 20_000
_PER_ELEMENT = {"primvars:displayColor", "primvars:displayOpacity", "primvars:st"}
_ELEMENTS = {
    "uniform": ("faceVertexCounts", "face"),
    "vertex": ("points", "point"),
    "varying": ("points", "point"),
    "faceVarying": ("faceVertexIndices", "face corner"),
}


@rule(
    "delivery.surfaces",
    "Meshes have primvars that fit, no zero-area faces, outward faces and a stated subdivision",
    version=2,
)
def check_surfaces(scene: Scene) -> Outcome:
    """Fails on meshes that tools would draw in different ways.

    These are primvars or normals whose counts or indices do not fit, faces of zero area, a face of
    five or more corners that crosses itself, two faces wound opposite ways across an edge, a closed
    skin that is inside out, normals that point against their faces, and no `subdivisionScheme`.
    Edges with three or more faces pass, as do faces that share no indices and faces that open
    during the animation. A `doubleSided` mesh may face either way, and a skin that faces inwards
    and holds something is a room.
    """
    faults, inspected, facing = Faults(), 0, Facing(scene)
    alike: dict[Polygons, list[tuple[AuthoredPrim, PolygonMesh]]] = {}
    for entry in survey(scene):
        if entry.node.type != "Mesh" or not isinstance(entry.shape, Surface):
            continue
        inspected += 1
        mesh = entry.shape.at(0.0)
        if isinstance(mesh, PolygonMesh):
            alike.setdefault(mesh.faces, []).append((entry, mesh))
        if entry.shape.states_no_scheme or _primvars_among(entry.names):
            faults.add(entry.node.path, *_primvar_faults(entry, scene), *_scheme_faults(entry))
    # Meshes that share their faces are tested together, which spares most of NumPy's overhead.
    for faces, members in alike.items():
        pairs = _same_way_pairs(faces)
        flat: list[int] = []
        for points, vectors, counts in _measured_faces(faces, [mesh for _, mesh in members]):
            entries = [entry for entry, _ in members[len(flat) : len(flat) + len(counts)]]
            flat += counts
            for path, fault in facing.add(entries, faces, points, vectors):
                faults.add(path, fault)
        crossings = _crossed_faces(faces, [mesh for _, mesh in members])
        for (entry, mesh), count, crossed in zip(members, flat, crossings, strict=True):
            if crossed:
                fact = f"has {wording.counted(crossed, 'face')} with an outline that crosses itself"
                message = f"{fact}, which each tool fills in its own way. Split it at the crossing"
                faults.add(entry.node.path, ("crossed", message))
            if count := _always_flat(count, entry) + _short_faces(entry, faces, scene):
                message = f"has {wording.counted(count, 'face')} of zero area. Remove such faces"
                faults.add(entry.node.path, ("zero-area", message))
            if len(pairs) and (clashes := _opposed_edges(pairs, mesh)):
                edges = wording.counted(clashes, "edge")
                message = f"has faces wound opposite ways across {edges}. Unify its normals"
                faults.add(entry.node.path, ("winding", message))
    for path, fault in facing.inside_out():
        faults.add(path, fault)
    return faults.outcome(inspected)


def _scheme_faults(entry: AuthoredPrim) -> Iterator[Fault]:
    if entry.shape.states_no_scheme:
        fact = "states no subdivisionScheme, so renderers round it off as catmullClark"
        yield "subdivision", f'{fact}. Set it, to "none" for plain polygons'


def _primvar_faults(entry: AuthoredPrim, scene: Scene) -> Iterator[Fault]:
    for name in _primvars_among(entry.names):
        attribute = entry.node.prim.GetAttribute(name)
        if attribute and (fact := _primvar_mismatch(attribute, name, entry, scene)):
            yield "primvar", f"has {fact}. Correct its values or its interpolation"


@lru_cache(1024)
def _primvars_among(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(
        name
        for name in names
        if (name.startswith("primvars:") and not name.endswith(":indices"))
        # primvars:normals takes the place of normals.
        or (name == "normals" and "primvars:normals" not in names)
    )


def _primvar_mismatch(attribute: Any, name: str, entry: AuthoredPrim, scene: Scene) -> str | None:
    prim = entry.node.prim
    interpolation = attribute.GetMetadata("interpolation")
    interpolation = interpolation or ("vertex" if name == "normals" else "constant")
    if interpolation == "constant":
        if name not in _PER_ELEMENT:
            return None  # Any array may be one constant value.
    elif interpolation not in _ELEMENTS:
        return f'an unknown interpolation, "{interpolation}", on {name}'
    source, noun = _ELEMENTS.get(interpolation, ("", "mesh"))
    known = _element_count(entry.shape, source)
    elements = prim.GetAttribute(source) if source and not known else None
    indices = prim.GetAttribute(f"{name}:indices") if f"{name}:indices" in entry.names else None
    width = 1 if name == "normals" else max(1, UsdGeom.Primvar(attribute).GetElementSize())
    for code in time_codes(scene, attribute, indices, elements):
        stored = _count(attribute.Get(code))
        wanted = _count(elements.Get(code)) if elements else known or 1
        if not stored or not wanted:
            continue
        chosen = indices.Get(code) if indices else None
        if chosen is None or not _count(chosen):
            fits, found = stored == wanted * width, wording.counted(stored, "value")
        else:
            numbers = np.asarray(chosen)
            if numbers.dtype.kind not in "iu" or numbers.min() < 0 or numbers.max() >= stored:
                return f"indices on {name} that lie outside its {wording.counted(stored, 'value')}"
            # Writers disagree on whether an index picks one value or a whole element.
            fits = len(numbers) in (wanted, wanted * width)
            found = wording.counted(len(numbers), "index", "indices")
        if not fits:
            need = f"{width} for each of " if width > 1 else ""
            return f"{found} in {name} ({interpolation}) for {need}{wording.counted(wanted, noun)}"
    return None


def _element_count(shape: Shape, source: str) -> int | None:
    """The length of one of a mesh's arrays, where its shape tells that without reading it again."""
    if type(shape) is not PolygonMesh or not shape.whole:
        return None
    faces = shape.faces
    counts = {"points": len(shape.points), "faceVertexCounts": faces.total}
    if faces.total == len(faces.counts):
        counts["faceVertexIndices"] = len(faces.indices)
    return counts.get(source)


def _count(value: Any) -> int:
    """The length of an array; 1 for any other value."""
    length = array_length(value)
    return int(value is not None) if length is None else length


def _next_corners(faces: Polygons) -> Ints:
    following = np.arange(1, len(faces.indices) + 1)
    ends = np.cumsum(faces.counts)
    following[ends - 1] = ends - faces.counts
    return following


def _same_way_pairs(faces: Polygons) -> Ints:
    """(n, 2): the faces of each edge that has exactly two, which both run along it one way."""
    tails = faces.indices.astype(np.int64)
    heads = tails[_next_corners(faces)]
    keys = (np.minimum(tails, heads) << 32) | np.maximum(tails, heads)
    _, edges, uses = np.unique(keys, return_inverse=True, return_counts=True)
    forwards = np.bincount(edges, tails < heads, len(uses))
    corners = np.flatnonzero(((uses == 2) & (forwards != 1))[edges] & (tails != heads))
    owners = np.repeat(np.arange(len(faces.counts)), faces.counts)
    return owners[corners[np.argsort(edges[corners], kind="stable")]].reshape(-1, 2)


def _opposed_edges(pairs: Ints, mesh: PolygonMesh) -> int:
    """Leaves out faces that lie on top of each other: they run one way and face one way."""
    faces = mesh.faces
    tails = mesh.points[faces.indices] - mesh.box[0]
    sides = np.cross(tails, tails[_next_corners(faces)])
    first, second = np.add.reduceat(sides, np.cumsum(faces.counts) - faces.counts)[pairs.T]
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return int(((first * second).sum(axis=1) < FOLD_COSINE * lengths).sum())


def _measured_faces(
    faces: Polygons, meshes: list[PolygonMesh]
) -> Iterator[tuple[Floats, Floats, list[int]]]:
    """For a batch of meshes: points, faces' area vectors, and how many faces have no area."""
    fans = faces.counts - 2
    firsts = np.cumsum(fans) - fans
    apexes = np.repeat(np.cumsum(faces.counts) - faces.counts, fans)
    spokes = apexes + np.arange(len(apexes)) - np.repeat(firsts, fans)
    a, b, c = faces.indices[apexes], faces.indices[spokes + 1], faces.indices[spokes + 2]
    step = max(1, _TRIANGLES_AT_ONCE // len(apexes))
    for start in range(0, len(meshes), step):
        points = np.array([mesh.points for mesh in meshes[start : start + step]])
        u, v = points[:, b] - points[:, a], points[:, c] - points[:, a]
        longest = np.maximum((u * u).sum(axis=2), (v * v).sum(axis=2))
        crosses = np.cross(u, v)
        flat = np.linalg.norm(crosses, axis=2) <= FLAT_SHARE * longest
        if len(firsts) < len(apexes):
            flat = np.logical_and.reduceat(flat, firsts, axis=1)
            crosses = np.add.reduceat(crosses, firsts, axis=1)
        yield points, crosses / 2, flat.sum(axis=1).tolist()


def _crossed_faces(faces: Polygons, meshes: list[PolygonMesh]) -> Iterator[int]:
    """For each mesh, how many of its faces cross themselves."""
    is_large = faces.counts > 4
    counts, indices = faces.counts[is_large], faces.indices[is_large.repeat(faces.counts)]
    if not len(counts):
        yield from [0] * len(meshes)
        return
    step = max(1, _TRIANGLES_AT_ONCE // len(indices))
    for start in range(0, len(meshes), step):
        batch = meshes[start : start + step]
        points = np.concatenate([mesh.points[indices] for mesh in batch])
        crossed = crossed_faces(points, np.tile(counts, len(batch)), np.arange(len(points)))
        yield from np.bincount(crossed // len(counts), minlength=len(batch)).tolist()


def _always_flat(count: int, entry: AuthoredPrim) -> int:
    """A mesh that starts collapsed and unfolds is at fault only for what never opens."""
    shape = entry.shape
    if count and isinstance(shape, Surface) and len(shape.keys):
        for time in (shape.keys[len(shape.keys) // 2], shape.keys[-1]):
            if isinstance(mesh := shape.at(float(time)), PolygonMesh):
                count = min(count, *next(_measured_faces(mesh.faces, [mesh]))[2])
    return count


def _short_faces(entry: AuthoredPrim, faces: Polygons, scene: Scene) -> int:
    """Faces of under three corners, which the layout leaves out along with holes."""
    if faces.total == len(faces.counts):
        return 0
    counts = entry.node.prim.GetAttribute("faceVertexCounts").Get(scene.clock.start)
    return 0 if counts is None else int((np.asarray(counts) < 3).sum())
