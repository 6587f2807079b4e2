"""Where a Catmull-Clark mesh is regular, its limit surface is one bicubic patch for each face."""

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.subdivision.refinement import ControlMesh, Stencils

_FIRST_HALF = np.array([[8, 0, 0, 0], [4, 4, 0, 0], [2, 4, 2, 0], [1, 3, 3, 1]]) / 8
_HALVES = np.array([_FIRST_HALF, _FIRST_HALF[::-1, ::-1]])
_PLACES = np.array([[0, 3, 15, 12], [1, 7, 14, 8], [4, 2, 11, 13], [5, 6, 10, 9]])
"""In a 4 by 4 net: each corner's own point, those on its two edges, and its inner one."""


def regular_faces(mesh: ControlMesh) -> Flags:
    """Those whose corners lie in a grid of quads, on a straight run of a crease, or at its bend."""
    if mesh.loop:
        return np.zeros(len(mesh.counts), bool)
    is_sharp, is_pinned = mesh.edge_sharpness > 0, mesh.vertex_sharpness > 0
    sharp_sides = is_sharp[mesh.edges].astype(int) + is_sharp[mesh.edges[mesh.preceding]]
    creases = mesh.at_vertices(is_sharp)

    def all_around(corners: Flags) -> Flags:
        return np.asarray(np.bincount(mesh.indices, ~corners, len(creases)) == 0)

    in_grid = (creases == 0) & (mesh.valences == 4) & ~is_pinned
    on_crease = (creases == 2) & all_around(sharp_sides == 1) & ~is_pinned
    at_bend = (is_pinned | (creases > 2)) & all_around(sharp_sides == 2)
    is_fading = mesh.at_vertices(is_sharp & (mesh.edge_sharpness < np.inf)) > 0
    is_plain = all_around(mesh.counts[mesh.faces] == 4) & ~is_fading & ~mesh.unsettled
    return ~mesh.faces_at(~((in_grid | on_crease | at_bend) & is_plain))


def bezier_nets(mesh: ControlMesh, points: Floats, faces: Flags) -> Floats:
    """(n, 16, 3): the Bézier points of these regular faces."""
    own, ahead, behind = points[mesh.indices], mesh.following, mesh.preceding
    inner = (4 * own + 2 * (own[ahead] + own[behind]) + own[ahead[ahead]]) / 9
    # An edge has a point near each of its ends.
    leaving, arriving = mesh.halves
    hubs, is_sharp = mesh.ends.ravel(), (mesh.edge_sharpness > 0).repeat(2)
    corners, halves = np.arange(len(own)), np.full(len(own), 1 / 2)
    on_edges = Stencils.of(len(hubs), (leaving, corners, halves), (arriving, corners, halves))(
        inner
    )
    on_edges[is_sharp] = (
        2 * points[hubs[is_sharp]] + points[mesh.ends[:, ::-1].ravel()[is_sharp]]
    ) / 3
    creases = mesh.at_vertices(mesh.edge_sharpness > 0)
    shares = np.where(creases[hubs] > 0, is_sharp / 2, 1 / 4)
    limits = Stencils(hubs, np.arange(len(hubs)), shares, len(points))(on_edges)
    is_fixed = (mesh.vertex_sharpness > 0) | (creases > 2)
    limits[is_fixed] = points[is_fixed]
    rows = mesh.starts[faces, None] + np.arange(4)
    nets = np.empty((len(rows), 16, 3))
    parts = (
        limits[mesh.indices[rows]],
        on_edges[leaving[rows]],
        on_edges[arriving[rows]],
        inner[rows],
    )
    for places, part in zip(_PLACES, parts, strict=True):
        nets[:, places] = part
    return nets


def raise_to_peaks(greatest: Floats, slack: Floats, nets: Floats, rows: Ints) -> None:
    """Raise each of `greatest` to within its slack of the peaks of the (n, 4, 4) nets in its row.

    A net is halved only across its bend, so that a level ridge is not cut along its length.
    """
    while len(nets):
        np.maximum.at(greatest, rows, nets[:, ::3, ::3].max(axis=(1, 2)))
        is_open = nets.max(axis=(1, 2)) > (greatest + slack)[rows]
        nets, rows = nets[is_open], rows[is_open].repeat(2)
        down, across = (np.abs(np.diff(nets, 2, axis)).max(axis=(1, 2)) for axis in (1, 2))
        nets = np.where((down >= across)[:, None, None], nets, nets.mT)
        nets = (_HALVES @ nets[:, None]).reshape(-1, 4, 4)
