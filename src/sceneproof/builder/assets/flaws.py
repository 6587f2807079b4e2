"""What is wrong with an asset's geometry, found from its islands and which of them touch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.assets.layer import AssetLayer
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.boxes import box_gaps, union
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.seams import weld_reach
from sceneproof.geometry.topology import area_vectors, edges_of, island_rows, weld

_MOST_ISLANDS = 4000
"""A mesh that would exceed this, such as foliage, counts as one island."""
_MOST_TESTS = 5000
"""Past this many exact measurements, pieces whose boxes touch are taken to touch."""
_LEAST_VOLUME_SHARE = 1e-6
"""Of the volume that its area could enclose. With less, an island is a sheet."""

# Lengths in metres, by which separate objects are told from the loose parts of one.
_APART = 0.05
"""Nearer than this, two pieces were meant to touch."""
_PAIR_APART = 0.5
"""Two things nearer than this may be a pair, like shoes, or the halves of a broken object."""
_OVERHANG = 0.15
"""How far a leg may stand outside the footprint of the body above it."""
_LEAST_ROOM_SIDE, _THICKEST_WALL, _SMALLEST_FURNITURE = 2.4, 0.31, 0.3
_SMALLEST, _LARGEST = 0.004, 60.0
"""Metres. An object whose longest side is outside this range probably has the wrong unit."""
_LEAST_GAP, _GAP_SHARE, _MOST_GAP = 0.001, 0.005, 0.03
"""A part is adrift beyond this share of the object's diagonal, clamped to these metres."""
_MOST_NAMED = 4


@dataclass(frozen=True)
class Flaw:
    kind: str
    """empty, size, inside_out, adrift or several."""
    message: str
    refuses: bool = False
    """Whether the asset is refused for it. Otherwise it is a warning."""


class Island:
    """A connected component of a part."""

    def __init__(self, name: str, mesh: TriMesh) -> None:
        self.name, self.mesh = name, mesh
        corners = mesh.points[mesh.triangles] - mesh.points[0]
        areas = area_vectors(corners)
        self.area = float(np.linalg.norm(areas, axis=1).sum())
        self.volume = float((areas * corners[:, 0]).sum() / 3)
        """Negative if it faces inwards. It means little unless it is closed."""

    @cached_property
    def piece(self) -> Piece:
        return Piece(self.mesh)

    def touches(self, other: "Island", tolerance: float) -> bool:
        return nearest(Body([self.piece]), Body([other.piece]), tolerance) is not None

    @property
    def is_closed(self) -> bool:
        edges, ways = edges_of(self.mesh.triangles)
        has_volume = abs(self.volume) > _LEAST_VOLUME_SHARE * self.area**1.5
        return has_volume and not np.bincount(edges.ravel(), ways.ravel()).any()


def flaws_of(asset: AssetLayer) -> list[Flaw]:
    islands = islands_of([(name, it) for name, it in asset.meshes if np.isfinite(it.points).all()])
    if not islands:
        return [Flaw("empty", "It has no surface. Give it at least one part.", refuses=True)]
    size = np.ptp(_box(islands), axis=0)
    flaws = _inside_out(islands)
    if not _SMALLEST <= size.max() <= _LARGEST:
        extreme = "large" if size.max() > _LARGEST else "small"
        fact = f"It measures {wording.size(size.tolist())}, which is very {extreme} for one object"
        flaws.insert(0, Flaw("size", f"{fact}. Sizes are in metres."))
    if things := _separate_objects(islands):
        names = wording.listing([_label(thing) for thing in things], _MOST_NAMED)
        fix = "Create each by itself and then place them, or join them if they are one thing."
        message = f"It is {len(things)} separate objects ({names}). {fix}"
        # A file or a generated mesh is not the agent's to take apart.
        return [*flaws, Flaw("several", message, refuses=asset.origin in ("parts", "model"))]
    tolerance = np.clip(_GAP_SHARE * np.linalg.norm(size), _LEAST_GAP, _MOST_GAP)
    return flaws + _adrift(_clusters(islands, float(tolerance)))


def _inside_out(islands: list[Island]) -> list[Flaw]:
    """A closed surface that faces inwards is a fault, unless it is a cavity in another."""
    inward = [island for island in islands if island.volume < 0]
    outward = np.array([each.mesh.box for each in islands if each.volume > 0]).reshape(-1, 2, 3)

    def is_cavity(island: Island) -> bool:
        low, high = island.mesh.box
        return bool(((outward[:, 0] < low) & (outward[:, 1] > high)).all(axis=1).any())

    names = {f'"{each.name}"': None for each in inward if not is_cavity(each) and each.is_closed}
    if not names:
        return []
    fact = f"{wording.listing(list(names))} {'is' if len(names) == 1 else 'are'} inside out"
    return [Flaw("inside_out", f"{fact}: the faces point inwards. Reverse them in the source.")]


def _adrift(clusters: list[list[Island]]) -> list[Flaw]:
    """The first cluster is the main one. Copies of one part are reported together."""
    loose: dict[str, list[list[Island]]] = {}
    for cluster in clusters[1:]:
        loose.setdefault(_label(cluster), []).append(cluster)
    main, flaws = Body(island.piece for island in clusters[0]), []
    for label, alike in list(loose.items())[:_MOST_NAMED]:
        gap = nearest(Body(island.piece for island in alike[0]), main)
        if gap is None:
            continue
        who = f"Part {label} is" if len(alike) == 1 else f"{len(alike)} pieces of {label} are"
        where = f'{wording.length(round(gap.distance, 4))} from "{clusters[0][gap.piece_b].name}"'
        move = wording.point((gap.on_b - gap.on_a).round(4))
        fix = f"Move {'it' if len(alike) == 1 else 'the first'} by {move}, or join them."
        flaws.append(Flaw("adrift", f"{who} adrift, {where}. {fix}"))
    if others := list(loose)[_MOST_NAMED:]:
        flaws.append(Flaw("adrift", f"Also adrift: {wording.listing(others, 6)}."))
    return flaws


def _label(cluster: list[Island]) -> str:
    return f'"{max(cluster, key=lambda island: island.area).name}"'


def islands_of(meshes: Sequence[tuple[str, TriMesh]]) -> list[Island]:
    islands: list[Island] = []
    for name, mesh in meshes:
        triangles = mesh.triangles
        # Files split their points along seams.
        if (np.bincount(edges_of(triangles)[0].ravel()) == 1).any():
            triangles = weld(mesh.points, weld_reach(mesh.box))[triangles]
        groups = island_rows(len(mesh.points), triangles)
        if len(islands) + len(groups) - 1 > _MOST_ISLANDS:
            groups = [np.concatenate(groups)]
        welded = TriMesh(mesh.points, triangles)
        islands += [Island(name, welded.subset(rows)) for rows in groups]
    return [island for island in islands if island.area > 0]


def _clusters(islands: Sequence[Island], tolerance: float) -> list[list[Island]]:
    """Groups of islands joined by gaps within the tolerance, the largest in area first."""
    boxes = np.array([island.mesh.box for island in islands]).reshape(-1, 2, 3)
    free = np.ones(len(islands), bool)
    clusters, tests = [], 0
    for seed in range(len(islands)):
        if not free[seed]:
            continue
        free[seed], members = False, [seed]
        for member in members:
            waiting = np.flatnonzero(free)
            for other in waiting[box_gaps(boxes[member], boxes[waiting]) <= tolerance]:
                tests += 1
                if tests > _MOST_TESTS or islands[member].touches(islands[other], tolerance):
                    free[other] = False
                    members.append(int(other))
        clusters.append([islands[member] for member in members])
    return sorted(clusters, key=lambda cluster: -sum(island.area for island in cluster))


def _separate_objects(islands: list[Island]) -> list[list[Island]]:
    """The bulky clusters that stand apart, on the ground or in a room. Empty for one object."""
    whole = _box(islands)
    enclosure = [island for island in islands if _is_enclosure(island.mesh.box, whole)]
    heights = [island.mesh.box[:, 2] for island in enclosure]
    floors = [top for _, top in heights if top < whole[0, 2] + _THICKEST_WALL]
    roofs = [bottom for bottom, _ in heights if bottom > whole[0, 2] + _THICKEST_WALL]
    in_room = bool(floors) or len(enclosure) > 1
    contents = [island for island in islands if not in_room or island not in enclosure]
    clusters = _clusters(contents, _APART)
    if len(clusters) < 2:
        return []
    boxes = np.array([_box(cluster) for cluster in clusters])
    sides = np.sort(boxes[:, 1] - boxes[:, 0], axis=1)
    standing = boxes[:, 0, 2] <= max(floors, default=boxes[:, 0, 2].min()) + _APART
    least = _SMALLEST_FURNITURE if in_room else sides.max() / 8
    bulky = (sides[:, 1] >= sides[:, 2] / 6) & (sides[:, 2] >= least)
    # What carries a roof is a pillar.
    free = boxes[:, 1, 2] < min(roofs, default=np.inf) - _APART
    objects = np.flatnonzero(standing & bulky & free)
    # Legs or wheels that fall short of the body above them are still one object.
    for body in np.flatnonzero(~standing):
        beneath = objects[box_gaps(boxes[body, :, :2], boxes[objects, :, :2]) <= _OVERHANG]
        if sides[body, 2] >= sides[beneath, 1].max(initial=0):
            objects = np.setdiff1d(objects, beneath[1:])
    is_far_pair = len(objects) == 2 and box_gaps(*boxes[objects]) > _PAIR_APART
    several = len(objects) > 2 or (is_far_pair and (not in_room or len(enclosure) > 1))
    return [clusters[index] for index in objects] if several else []


def _box(islands: list[Island]) -> Floats:
    return union(np.array([island.mesh.box for island in islands]))


def _is_enclosure(box: Floats, whole: Floats) -> bool:
    """A floor, ceiling or wall: a sheet that covers most of one side of something room-sized."""
    size, room = box[1] - box[0], whole[1] - whole[0]
    thin = int(size.argmin())
    at_edge = abs(box[:, thin] - whole[:, thin]).min() <= _THICKEST_WALL
    covers = (np.delete(size, thin) >= 0.7 * np.delete(room, thin)).all()
    is_room = room[:2].min() >= _LEAST_ROOM_SIDE
    return bool(is_room and size[thin] <= _THICKEST_WALL and at_edge and covers)
