"""A cast of parts as placements of pieces, with their motion through time."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of, corners, transform
from sceneproof.geometry.mesh import box_mesh
from sceneproof.geometry.motion.pose import STILL, Chain
from sceneproof.geometry.motion.timeline import ALWAYS, INSTANT, Schedule, between, piece_at
from sceneproof.render.material_table import MaterialTable
from sceneproof.render.meshes import triangle_count
from sceneproof.render.textures import Textures
from sceneproof.report.viewer.cast import Cast, DetailBudget
from sceneproof.report.viewer.looks import GREY, Look, Looks, Rgba
from sceneproof.report.viewer.pieces import Cut, ViewerMesh, as_bytes, cut_piece
from sceneproof.report.viewer.tables import Tables
from sceneproof.report.viewer.tracks import SampledMotion, follow
from sceneproof.scene.layout import Part
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Form, Surface, own_boxes

_TOLERANCE = 5e-4
"""How far a moving thing may be drawn from its place, as a share of its size."""
_MOST_SAMPLES = 4000
_MOST_SHAPES_READ = 6000
_FOLLOWED_CLOSELY = 1500
"""Movers. With more, each gets even steps, which cost less to find."""
_MOST_REELS = 48
_FARTHEST = 1e30


class _Reel(NamedTuple):
    """A stretch of time in which a shape keeps its faces."""

    form: Form
    start: float
    end: float
    shown: Schedule
    share: float
    """Of the shape's triangles."""


class ViewerModel:
    def __init__(
        self,
        scene: Scene,
        textures: Textures,
        cast: Cast,
        moments: Floats,
        origin: Floats,
        allowance: DetailBudget,
    ) -> None:
        """Poses are exact at `moments`, which include the start and the end."""
        self._scene, self._textures, self._cast = scene, textures, cast
        self._moments, self._origin, self._allowance = moments, origin, allowance
        self.tables, self.looks = Tables(), Looks(textures)
        self.rows: dict[Part, range] = {}
        """Each part's placements."""
        self.names: dict[str, int] = {}
        self.coarse = self.looks_vary = False
        self._pieces: dict[tuple[Surface, float, Cut], int] = {}
        self._reels: dict[Surface, list[_Reel]] = {}
        self._morph_samples = self._samples_of_morphs()
        unit = box_mesh(np.array([[-0.5] * 3, [0.5] * 3]))
        self._box = self.tables.piece(ViewerMesh(np.arange(8), unit.points, unit.triangles))
        self._place()

    def _place(self) -> None:
        cast, tables = self._cast, self.tables
        outfits = self._outfits(cast.dressed, 0.0)
        owners, links, colors = list[Part](), list[tuple[int, int, int, int]](), list[Rgba]()
        for part in cast.parts:
            name, first = self.names.setdefault(part.name, len(self.names)), len(owners)
            for piece, shown, color in self._drawn(part, outfits.get(part)):
                owners.append(part)
                links.append((piece, -1, tables.schedule(shown), name))
                colors.append(color)
            self.rows[part] = range(first, len(owners))
        table = np.array(links).reshape(-1, 4)
        own = own_boxes([_surface(part).at(0.0) for part in owners])
        local, boxed = np.tile(np.eye(4), (len(owners), 1, 1)), table[:, 0] == self._box
        local[:, 3, :3] = np.array(tables.centres)[table[:, 0]]
        local[boxed, 3, :3] = own[boxed].mean(axis=1)
        local[boxed, :3, :3] *= (own[boxed, 1] - own[boxed, 0])[:, None]
        fixed = np.array([part.pose.matrix for part in owners]).reshape(-1, 4, 4)
        matrices, pivots = local @ fixed, np.tile(self._origin, (len(owners), 1))
        chains: dict[Chain, list[int]] = {}
        for row, part in enumerate(owners):
            if part.pose.chain is not STILL:
                chains.setdefault(part.pose.chain, []).append(row)
        for chain, rows in chains.items():
            held = box_of(transform(corners(own[rows]), fixed[rows]).reshape(-1, 3))
            table[rows, 1], pivots[rows] = self._track(chain, held, len(chains)), held.mean(axis=0)
        matrices[:, 3, :3] -= pivots
        tables.add("matrices", matrices[:, :, :3].clip(-_FARTHEST, _FARTHEST))
        tables.add("links", table)
        tints = np.array(colors).reshape(-1, 4)
        tables.add("colors", np.hstack((as_bytes(tints[:, :3]), np.rint(tints[:, 3:] * 255))))

    def _outfits(self, parts: list[Part], time: float) -> dict[Part, list[Look]]:
        forms = [_surface(part).at(time) for part in parts]
        wardrobe = MaterialTable(self._scene, time, parts, forms, self._textures)
        self.looks_vary |= wardrobe.varies and any(not part.shape.deforms for part in parts)
        return dict(zip(parts, self.looks.of(wardrobe), strict=True))

    def _drawn(self, part: Part, outfit: list[Look] | None) -> list[tuple[int, Schedule, Rgba]]:
        shape = _surface(part)
        if shape not in self._cast.triangles:
            return [(self._box, part.shown, GREY)]
        drawn = []
        for reel in self._reels_of(shape):
            if outfit and reel.start:  # Primvars fit the faces of their own time.
                outfit = self._outfits([part], reel.start)[part]
            for cut, color in outfit or [(Cut(), GREY)]:
                drawn.append((self._piece(shape, reel, cut), part.shown & reel.shown, color))
        return drawn

    def _piece(self, shape: Surface, reel: _Reel, cut: Cut) -> int:
        cut = replace(cut, normals=None) if shape.deforms else cut
        key = shape, reel.start, cut
        if key not in self._pieces:
            piece = cut_piece(
                reel.form, cut, max(int(self._cast.triangles[shape] * reel.share), 12)
            )
            moves = shape.deforms and len(piece.points) > 0
            morph = self._morph(shape, reel, piece) if moves else None
            self._pieces[key] = self.tables.piece(piece, morph)
        return self._pieces[key]

    def _reels_of(self, shape: Surface) -> list[_Reel]:
        end = float(self._moments[-1])
        if not len(shape.breaks):
            return [_Reel(shape.at(0.0), 0.0, end, ALWAYS, 1.0)]
        if shape not in self._reels:
            starts = np.append(0.0, between(shape.breaks, 0.0, end + 3 * INSTANT))
            ends = np.append(starts[1:] - 3 * INSTANT, end)
            evenly = np.linspace(0, len(starts) - 1, _MOST_REELS).astype(int)
            kept = np.union1d(evenly, piece_at(starts[1:], self._moments))
            self.coarse |= len(kept) < len(starts)
            share = min(1.0, (len(self._moments) + 8) / (3 * len(kept)))
            self._reels[shape] = [
                _Reel(
                    shape.at(float(starts[run])),
                    float(starts[run]),
                    float(max(ends[run], starts[run])),
                    Schedule.of(starts[kept], kept == run),
                    share,
                )
                for run in kept.tolist()
            ]
        return self._reels[shape]

    def _samples_of_morphs(self) -> int:
        sizes = [
            min(most, triangle_count(shape.at(0.0)))
            for shape, most in self._cast.triangles.items()
            if isinstance(shape, Surface) and shape.deforms
        ]
        by_size = self._allowance.deformed_points // max(sum(sizes), 1)
        return min(by_size, _MOST_SHAPES_READ // max(len(sizes), 1), _MOST_SAMPLES // 8)

    def _morph(self, shape: Surface, reel: _Reel, piece: ViewerMesh) -> SampledMotion:
        def points(times: Floats, before: bool) -> Floats:
            each = (shape.points_at(time, before)[piece.sources] for time in times.tolist())
            return np.array([places.reshape(-1) for places in each])

        moments = np.union1d(between(self._moments, reel.start, reel.end), (reel.start, reel.end))
        size = float(np.ptp(reel.form.box, axis=0).max()) or 1.0
        most = int(self._morph_samples / len(self._reels_of(shape))) + 2
        keys = shape.keys[shape.keys <= reel.end]
        track = follow(points, keys, moments, 4 * _TOLERANCE * size, most)
        self.coarse |= track.coarse
        return track

    def _track(self, chain: Chain, held: Floats, movers: int) -> int:
        """From the middle of the box that the chain carries, so that its numbers stay small."""
        pivot = np.append(held.mean(axis=0), 1.0)

        def poses(times: Floats, before: bool) -> Floats:
            matrices = chain.matrices(times, before)[:, :, :3].copy()
            matrices[:, 3] = pivot @ matrices - self._origin
            return np.nan_to_num(matrices.reshape(-1, 12)).clip(-_FARTHEST, _FARTHEST)

        most = min(self._allowance.poses // movers, _MOST_SAMPLES)
        if movers > _FOLLOWED_CLOSELY:
            even = np.linspace(0, self._moments[-1], max(most - len(self._moments), 2))
            times, self.coarse = np.union1d(self._moments, even), True
            return self.tables.track(SampledMotion(times, poses(times, False), True))
        gain = float(np.abs(chain.matrices(self._moments)[:, :3, :3]).max()) or 1.0
        size = float(np.ptp(held, axis=0).max()) or 1.0
        tolerance = _TOLERANCE * gain * np.repeat([1.0, size], [9, 3])
        track = follow(poses, chain.keys, self._moments, tolerance, most)
        self.coarse |= track.coarse
        return self.tables.track(track)


def _surface(part: Part) -> Surface:
    assert isinstance(part.shape, Surface), "a cast holds only surfaces"
    return part.shape
