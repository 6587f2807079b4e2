"""Joining open meshes into the solids that they bound, as when each face or material has its own.

Open parts of one group are joined where they move as one and meet edge to edge. Parts of several
groups are joined only if together they bound a solid. Nearer relatives are tried first, so two
solids that touch or overlap stay two.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from posixpath import commonpath

import numpy as np

from sceneproof.geometry.arrays import Ints, lengths
from sceneproof.geometry.body import Piece
from sceneproof.geometry.boxes import BoxTree, box_of, transform
from sceneproof.geometry.motion.pose import Chain, Pose
from sceneproof.geometry.motion.steps import translations
from sceneproof.geometry.seams import Seams, is_seamless
from sceneproof.geometry.tolerances import COARSEST_WELD_SHARE
from sceneproof.geometry.topology import area_vectors
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of, form_of, surface_of
from sceneproof.scene.shapes import PolygonMesh, Surface
from sceneproof.scene.solid_shapes import Recipe, seam_reach, solid_shape
from sceneproof.scene.solids import (
    SolidPart,
    Surroundings,
    as_solid,
    coarse_mesh,
    content_of,
    has_faces,
    is_inside_out,
    is_left_handed,
    members_of,
)
from sceneproof.scene.tessellation import tessellation

_DIGITS = 8
_MOST_SCATTERED = 5000
_UNEVEN_SCALE = 2
"""A frame that scales one direction this much more than another distorts a weld."""
_AGREEMENT = 2 / 3
"""Separate subjects bound a solid only if this much of their area faces the same way."""
_Sets = list[list[int]]


class Joined(list[Sequence[Part]]):
    """Groups of parts that have been joined already."""


def joined_parts(parts: Sequence[Part], time: float) -> Sequence[Part]:
    """The parts of one thing, with each solid in place of its members."""
    return join([parts], time)[0]


def inside_out(parts: Sequence[Part], time: float = 0.0) -> list[Part]:
    """The closed skins that face inwards and hold nothing, whether one mesh or several."""
    return [part for part in joined_parts(parts, time) if is_inside_out(part, time)]


def join(
    groups: Sequence[Sequence[Part]],
    time: float,
    subject_of: Mapping[Part, int] | None = None,
    fuse: bool = False,
) -> Joined:
    """The groups, with each solid in place of its members. `subject_of` divides them further.

    A solid whose members lie in several groups goes to the first of those. With `fuse` its members
    leave their groups, if they are nothing besides it. Otherwise they stay, and it is added only if
    it holds something.
    """
    if isinstance(groups, Joined):
        return groups
    found, subject_of = open_parts(groups, time), subject_of or {}
    replaced: dict[tuple[int, Part], list[Part]] = {}
    known: dict[Hashable, tuple[_Sets, _Sets]] = {}
    for is_instance, places in _batches(found) if found[1:] else ():
        parts = [part for _, part in places]
        roles = _numbered((group, subject_of.get(part)) for group, part in places)
        # The instances of a prototype are joined alike.
        key = roles.tobytes(), *(part.shape for part in parts)
        if not is_instance or key not in known:
            known[key] = _sets_among(parts, roles, time)
        own, shared = known[key]
        if fuse and shared:
            whole = [m for m in shared if _is_one_shell([parts[index] for index in m], time)]
            own, shared = _absorbed(own, whole), [each for each in shared if each not in whole]
        for members in own:
            replaced.update({places[index]: [] for index in members})
            replaced[places[members[0]]] = [_solid([parts[index] for index in members])]
        for members in shared:
            solid, place = _solid([parts[index] for index in members]), places[members[0]]
            skin = Piece(*surface_of(as_solid(solid, time), time, np.inf))
            if Surroundings.of(solid).holds_something(solid, skin, time):
                replaced[place] = [*replaced.get(place, [place[1]]), solid]
    result = Joined(groups)
    for group in {group for group, _ in replaced}:
        result[group] = [new for p in groups[group] for new in replaced.get((group, p), [p])]
    return result


def open_parts(groups: Sequence[Sequence[Part]], time: float) -> list[tuple[int, Part]]:
    """Each part that may have a boundary, with its group."""
    first = next((group[0] for group in groups if group), None)
    known = Surroundings.of(first).is_open if first else {}
    found = []
    for index, group in enumerate(groups):
        for part in group:
            if (is_open := known.get(part.shape)) is None:
                is_open = known[part.shape] = _may_be_open(part, time, known)
            if is_open:
                found.append((index, part))
    return found


def _may_be_open(part: Part, time: float, known: dict[object, bool]) -> bool:
    shape = part.shape
    assert isinstance(shape, Surface), "only measurable parts are joined"
    if isinstance(form := shape.at(time).cage, PolygonMesh) and not len(shape.breaks):
        faces = form.faces
        if faces not in known:
            # Faces that close by their indices alone are closed wherever their points are.
            numbers = np.arange(3.0 * len(form.points)).reshape(-1, 3)
            known[faces] = not is_seamless(numbers, faces.counts, faces.indices)
        if not known[faces] or form is not shape.at(time):
            return known[faces]
        return not is_seamless(form.points, faces.counts, faces.indices)
    if isinstance(part, SolidPart) or not has_faces(part, time):
        return False
    return len(shape.breaks) > 0 or len(coarse_mesh(part, time).boundary.edges) > 0


def _batches(found: list[tuple[int, Part]]) -> Iterator[tuple[bool, list[tuple[int, Part]]]]:
    """The parts that may be joined: they move and are shown as one.

    An instance with several open parts is taken by itself, and its flag is true.
    """
    motions: dict[Chain, Hashable] = {}
    roots: dict[str, str] = {}
    batches: dict[tuple[Hashable, str], list[tuple[int, Part]]] = {}
    for place in found:
        part, chain, shown = place[1], place[1].pose.chain, place[1].shown
        if chain not in motions:
            # Meshes may each have their own copy of one animation.
            times = np.append(chain.keys, (chain.keys[1:] + 2 * chain.keys[:-1]) / 3)
            motions[chain] = times.tobytes(), (chain.matrices(times).round(_DIGITS) + 0.0).tobytes()
        motion: Hashable = motions[chain], shown.keys.tobytes(), shown.states.tobytes()
        batches.setdefault((motion, part.instance or _instance_of(part, roots)), []).append(place)
    # A face may be an instance of its own, but a PointInstancer of very many scatters foliage.
    sizes = Counter(part.instancer for _, part in found if part.instance)
    for (motion, root), places in list(batches.items()):
        if root and len(places) == 1 and sizes[places[0][1].instancer] <= _MOST_SCATTERED:
            batches.setdefault((motion, ""), []).extend(places)
    return ((bool(root), places) for (_, root), places in batches.items() if places[1:])


def _instance_of(part: Part, known: dict[str, str]) -> str:
    """The path of the innermost native instance that draws it, or empty."""
    parent = part.path.rpartition("/")[0]
    if parent not in known:
        prim = part.prim
        while prim.IsInstanceProxy() and not prim.IsInstance():
            prim = prim.GetParent()
        known[parent] = prim.GetPath().pathString if prim.IsInstance() else ""
    return known[parent]


def _numbered(keys: Iterable[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def _sets_among(parts: list[Part], roles: Ints, time: float) -> tuple[_Sets, _Sets]:
    """As `_Joiner.sets`, without finding the boundary of a mesh that is near no other."""
    known = Surroundings.of(parts[0]).joins
    key = time, roles.tobytes(), *((part, part.shape, part.pose) for part in parts)
    if key in known:
        return known[key]
    boxes = boxes_of(parts, time)
    asked = BoxTree(boxes).near(boxes, COARSEST_WELD_SHARE * np.ptp(boxes, axis=1).max(axis=1))
    near = np.unique([each[asked[0] != asked[1]] for each in asked])
    own, shared = _Joiner([parts[index] for index in near], roles[near], time).sets()
    known[key] = [near[each].tolist() for each in own], [near[each].tolist() for each in shared]
    return known[key]


def _is_one_shell(members: list[Part], time: float) -> bool:
    mesh = coarse_mesh(as_solid(_solid(members), time), time)
    has_area = area_vectors(mesh.points[mesh.triangles]).any(axis=1)
    return not np.ptp(mesh.shells.labels[has_area])


def _absorbed(own: _Sets, shared: _Sets) -> _Sets:
    """The sets of both, with those that have a member in common made one."""
    sets = {index: members for members in own for index in members}
    for members in shared:
        whole = sorted({each for index in members for each in sets.get(index, [index])})
        sets.update(dict.fromkeys(whole, whole))
    return [members for index, members in sets.items() if index == members[0]]


class _Joiner:
    """Finds what to join among open parts that move as one. A part's *role* is its group."""

    def __init__(self, parts: list[Part], roles: Ints, time: float) -> None:
        self._parts, self._roles, self._time = parts, roles, time

    def sets(self) -> tuple[_Sets, _Sets]:
        """Those within one role, and those across several."""
        if (seams := self._seams()) is None or not seams.meet(0 * self._roles).size:
            return [], []
        roles = self._roles
        links = [seams.close(families) for families in self._families(roles)]
        own = seams.sets([*links, seams.meet(roles)])
        if not np.ptp(roles):
            return own, []
        closed = seams.sets([seams.close(families) for families in self._families(0 * roles)])
        shared = [members for members in closed if self._is_solid(members)]
        # What is left may stand on its missing base.
        is_free = np.bincount(roles)[roles] == 1
        tried = set()
        for families in self._families(0 * roles):
            for members in seams.sets([seams.meet(np.where(is_free, families, -1))]):
                if tuple(members) not in tried and self._is_solid(members):
                    shared.append(members)
                    is_free[members] = False
                tried.add(tuple(members))
        return own, shared

    def _seams(self) -> Seams | None:
        boundaries, ends, boxes = [], [], []
        for part in self._parts:
            mesh, points = tessellation(form_of(part, self._time), np.inf)
            boundaries.append(mesh.boundary)
            ends.append(transform(points[mesh.boundary.edges], part.pose.at(self._time)))
            if len(ends[-1]):
                boxes.append(box_of(ends[-1].reshape(-1, 3)))
        return Seams(boundaries, ends, seam_reach(boxes)) if boxes[1:] else None

    @cached_property
    def _ancestors(self) -> list[Ints]:
        """For each depth, deepest first, a number for each part's ancestor there."""
        paths = [tuple(part.path.split("/")) for part in self._parts]
        depths = range(max(map(len, paths)) - 1, 0, -1)
        return [_numbered(path[:depth] for path in paths) for depth in depths]

    def _families(self, roles: Ints) -> Iterator[Ints]:
        """Ever wider families of parts with one role."""
        before = len(roles)
        for ancestors in self._ancestors:
            names, families = np.unique(ancestors << 32 | roles, return_inverse=True)
            if len(names) < before:
                yield families
            before = len(names)

    def _is_solid(self, members: list[int]) -> bool:
        """Whether they bound a solid. Walls that face every way may be meant as a room."""
        solid = as_solid(_solid([self._parts[index] for index in members]), self._time)
        mesh = coarse_mesh(solid, self._time)
        if mesh.is_room or not mesh.has_solid:
            return False
        areas = lengths(area_vectors(mesh.points[mesh.triangles]))
        return bool(
            max(areas @ (mesh.shells.sides == s) for s in (1, -1)) > _AGREEMENT * areas.sum()
        )


def _solid(members: list[Part]) -> SolidPart:
    """In the first member's frame, so that copies share a shape and coordinates stay small."""
    members = [each for part in members for each in members_of(part)]
    first, around = members[0], Surroundings.of(members[0])
    matrices = np.array([part.pose.matrix for part in members])
    frame, origin = matrices[0].copy(), matrices[0, 3, :3].copy()
    scales = np.linalg.svd(frame[:3, :3], compute_uv=False)
    if not scales[0] < _UNEVEN_SCALE * scales[2]:
        frame = translations(origin)
    matrices[:, 3, :3] -= origin
    matrices[:, :, :3] = matrices[:, :, :3] @ np.linalg.inv(frame[:3, :3])
    is_mirrored = np.linalg.det(matrices) < 0
    flips = tuple(is_left_handed(p) != bool(m) for p, m in zip(members, is_mirrored, strict=True))
    shapes = [part.shape for part in members if isinstance(part.shape, Surface)]
    key = (matrices.round(_DIGITS) + 0.0).tobytes(), flips, *map(content_of, shapes)
    if key not in around.shapes:
        around.shapes[key] = solid_shape(shapes, matrices, Recipe(flips))
    path = commonpath([part.path for part in members])
    return SolidPart.of(members, around.shapes[key], Pose(frame, first.pose.chain), path)
