"""The 3D view's model: placements of mesh pieces, with their motion through time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of, corners, transform
from sceneproof.geometry.mesh import box_mesh
from sceneproof.geometry.motion.pose import STATIC, Chain
from sceneproof.geometry.motion.timeline import ALWAYS, Schedule, between, interval_at
from sceneproof.geometry.tolerances import INSTANT, TIME_ROUNDING
from sceneproof.render.material_table import GREY, Bindings, MaterialTable
from sceneproof.render.meshes import polygons_of, triangle_count
from sceneproof.render.renderer import LARGEST_FLOAT32
from sceneproof.render.textures import Textures
from sceneproof.report.viewer.buffers import (
    SampledMotion,
    Submesh,
    ViewerBuffers,
    ViewerMaterials,
    ViewerMesh,
    as_bytes,
    extract_piece,
)
from sceneproof.report.viewer.detail import DetailBudget, DetailPlan
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shading.material import Material
from sceneproof.scene.shapes import Form, Surface, own_boxes

_TOLERANCE = 5e-4
"""How far a moving thing may be drawn from its place, as a share of its size."""
_MOST_SAMPLES = 4000
_MOST_SHAPES_READ = 6000
_MOST_SAMPLED_ADAPTIVELY = 1500
"""With more moving chains, each is sampled at even steps, which costs less."""
_MOST_SPANS = 48
_PLAIN = Material(GREY, opacity=1.0)
Sampler = Callable[[Floats, bool], Floats]
"""A row of numbers for each time; with the flag set, the left limit there."""
_OFF_CENTRE = 0.4619
"""Where an interval is tested. At its middle, two whole turns would pass for none."""
_MOST_ROUNDS = 12


class _TopologySpan(NamedTuple):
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
        plan: DetailPlan,
        moments: Floats,
        origin: Floats,
        budget: DetailBudget,
    ) -> None:
        """Poses are exact at `moments`, which include the start and the end."""
        self._scene, self._textures, self._plan = scene, textures, plan
        self._moments, self.origin, self._budget = moments, origin, budget
        self.buffers, self.materials = ViewerBuffers(), ViewerMaterials(textures)
        self.rows: dict[Part, range] = {}
        """Each part's placements."""
        self.names: dict[str, int] = {}
        self.coarse = self.materials_vary = False
        self._pieces: dict[tuple[Surface, float, Submesh], int] = {}
        self._submeshes: dict[Bindings | None, list[tuple[Submesh, Material]]] = {}
        self._submeshes[None] = [(Submesh(), _PLAIN)]
        self._spans: dict[Surface, list[_TopologySpan]] = {}
        self._morph_samples = self._samples_of_morphs()
        unit = box_mesh(np.array([[-0.5] * 3, [0.5] * 3]))
        self._box = self.buffers.piece(ViewerMesh(np.arange(8), unit.points, unit.triangles))
        self._place()

    def runs_of(self, parts: Iterable[Part]) -> list[list[int]]:
        """Their placements, as the start and the end of each unbroken run."""
        runs: list[list[int]] = []
        for rows in filter(None, map(self.rows.get, parts)):
            if runs and runs[-1][1] == rows.start:
                runs[-1][1] = rows.stop
            else:
                runs.append([rows.start, rows.stop])
        return runs

    def _place(self) -> None:
        plan, buffers = self._plan, self.buffers
        bindings = self._bindings(plan.shaded, 0.0)
        owners, links, materials = list[Part](), list[tuple[int, int, int, int]](), list[Material]()
        for part in plan.parts:
            name, first = self.names.setdefault(part.name, len(self.names)), len(owners)
            for piece, shown, material in self._drawn(part, bindings.get(part)):
                owners.append(part)
                links.append((piece, -1, buffers.schedule(shown), name))
                materials.append(material)
            self.rows[part] = range(first, len(owners))
        table = np.array(links).reshape(-1, 4)
        own = own_boxes([form_of(part, 0.0) for part in owners])
        local, boxed = np.tile(np.eye(4), (len(owners), 1, 1)), table[:, 0] == self._box
        local[:, 3, :3] = np.array(buffers.centres)[table[:, 0]]
        local[boxed, 3, :3] = own[boxed].mean(axis=1)
        local[boxed, :3, :3] *= (own[boxed, 1] - own[boxed, 0])[:, None]
        fixed = np.array([part.pose.matrix for part in owners]).reshape(-1, 4, 4)
        matrices, pivots = local @ fixed, np.tile(self.origin, (len(owners), 1))
        chains: dict[Chain, list[int]] = {}
        for row, part in enumerate(owners):
            if part.pose.chain is not STATIC:
                chains.setdefault(part.pose.chain, []).append(row)
        for chain, rows in chains.items():
            held = box_of(transform(corners(own[rows]), fixed[rows]).reshape(-1, 3))
            table[rows, 1], pivots[rows] = self._track(chain, held, len(chains)), held.mean(axis=0)
        matrices[:, 3, :3] -= pivots
        buffers.add("matrices", matrices[:, :, :3].clip(-LARGEST_FLOAT32, LARGEST_FLOAT32))
        buffers.add("links", table)
        colors = as_bytes(np.array([each.color for each in materials]).reshape(-1, 3))
        alphas = np.rint(np.array([each.opacity for each in materials]) * 255)
        buffers.add("colors", np.column_stack((colors, alphas)))

    def _bindings(self, parts: list[Part], time: float) -> dict[Part, Bindings]:
        forms = [form_of(part, time) for part in parts]
        table = MaterialTable(self._scene, time, parts, forms, self._textures)
        self.materials_vary |= table.varies and any(not part.shape.deforms for part in parts)
        return dict(zip(parts, table.bindings, strict=True))

    def _drawn(
        self, part: Part, bindings: Bindings | None
    ) -> Iterator[tuple[int, Schedule, Material]]:
        """Each piece that draws the part, with when it is shown and its material."""
        shape = part.shape
        if shape not in self._plan.triangles or not isinstance(shape, Surface):
            yield self._box, part.shown, _PLAIN
            return
        for span in self._spans_of(shape):
            if bindings and span.start:  # Primvars fit the faces of their own time.
                bindings = self._bindings([part], span.start)[part]
            if bindings not in self._submeshes and bindings is not None:
                self._submeshes[bindings] = list(self.materials.submeshes(bindings))
            for submesh, material in self._submeshes[bindings]:
                yield self._piece(shape, span, submesh), part.shown & span.shown, material

    def _piece(self, shape: Surface, span: _TopologySpan, submesh: Submesh) -> int:
        submesh = replace(submesh, normals=None) if shape.deforms else submesh
        key = shape, span.start, submesh
        if key not in self._pieces:
            most = max(int(self._plan.triangles[shape] * span.share), 12)
            piece = extract_piece(span.form, submesh, most)
            moves = shape.deforms and len(piece.points) > 0
            morph = self._morph(shape, span, piece) if moves else None
            self._pieces[key] = self.buffers.piece(piece, morph)
        return self._pieces[key]

    def _spans_of(self, shape: Surface) -> list[_TopologySpan]:
        end = float(self._moments[-1])
        if not len(shape.breaks):
            return [_TopologySpan(shape.at(0.0), 0.0, end, ALWAYS, 1.0)]
        if shape not in self._spans:
            starts = np.append(0.0, between(shape.breaks, 0.0, end + 3 * INSTANT))
            ends = np.append(starts[1:] - 3 * INSTANT, end)
            evenly = np.linspace(0, len(starts) - 1, _MOST_SPANS).astype(int)
            kept = np.union1d(evenly, interval_at(starts[1:], self._moments))
            self.coarse |= len(kept) < len(starts)
            share = min(1.0, (len(self._moments) + 8) / (3 * len(kept)))
            spans = self._spans[shape] = []
            for run in kept.tolist():
                start, shown = float(starts[run]), Schedule.of(starts[kept], kept == run)
                stop = max(float(ends[run]), start)
                spans.append(_TopologySpan(shape.at(start), start, stop, shown, share))
        return self._spans[shape]

    def _samples_of_morphs(self) -> int:
        sizes = [
            min(most, triangle_count(shape.at(0.0)))
            for shape, most in self._plan.triangles.items()
            if isinstance(shape, Surface) and shape.deforms
        ]
        by_size = self._budget.deformed_points // max(sum(sizes), 1)
        return min(by_size, _MOST_SHAPES_READ // max(len(sizes), 1), _MOST_SAMPLES // 8)

    def _morph(self, shape: Surface, span: _TopologySpan, piece: ViewerMesh) -> SampledMotion:
        def points(times: Floats, before: bool) -> Floats:
            each = (polygons_of(shape.at(t, before))[0][piece.sources] for t in times.tolist())
            return np.array([places.reshape(-1) for places in each])

        moments = np.union1d(between(self._moments, span.start, span.end), (span.start, span.end))
        size = float(np.ptp(span.form.box, axis=0).max()) or 1.0
        most = int(self._morph_samples / len(self._spans_of(shape))) + 2
        keys = shape.keys[shape.keys <= span.end]
        track = _sample_motion(points, keys, moments, 4 * _TOLERANCE * size, most)
        self.coarse |= track.coarse
        return track

    def _track(self, chain: Chain, held: Floats, movers: int) -> int:
        """From the middle of the box that the chain carries, so that its numbers stay small."""
        pivot = np.append(held.mean(axis=0), 1.0)

        def poses(times: Floats, before: bool) -> Floats:
            matrices = chain.matrices(times, before)[:, :, :3].copy()
            matrices[:, 3] = pivot @ matrices - self.origin
            return np.nan_to_num(matrices.reshape(-1, 12)).clip(-LARGEST_FLOAT32, LARGEST_FLOAT32)

        most = min(self._budget.poses // movers, _MOST_SAMPLES)
        if movers > _MOST_SAMPLED_ADAPTIVELY:
            even = np.linspace(0, self._moments[-1], max(most - len(self._moments), 2))
            times, self.coarse = np.union1d(self._moments, even), True
            return self.buffers.track(SampledMotion(times, poses(times, False), True))
        gain = float(np.abs(chain.matrices(self._moments)[:, :3, :3]).max()) or 1.0
        size = float(np.ptp(held, axis=0).max()) or 1.0
        tolerance = _TOLERANCE * gain * np.repeat([1.0, size], [9, 3])
        track = _sample_motion(poses, chain.keys, self._moments, tolerance, most)
        self.coarse |= track.coarse
        return self.buffers.track(track)


def _sample_motion(
    values_at: Sampler, keys: Floats, moments: Floats, tolerance: Floats | float, most: int
) -> SampledMotion:
    """Exact at `moments`, which are in order and include both ends; elsewhere within tolerance."""
    keys = between(keys, moments[0], moments[-1] + TIME_ROUNDING)
    room = max(most - len(moments), 0)
    if len(keys) > room:
        times = np.union1d(moments, np.linspace(moments[0], moments[-1], room))
        return SampledMotion(times, values_at(times, False), True)
    times = np.union1d(moments, keys)
    after = values_at(times, False)
    before = after.copy()
    if len(keys):
        before[np.searchsorted(times, keys)] = values_at(keys, True)
    untested, coarse = np.arange(len(times) - 1), False
    for _ in range(_MOST_ROUNDS):
        if not len(untested):
            break
        probes = times[untested] + _OFF_CENTRE * (times[untested + 1] - times[untested])
        found = values_at(probes, False)
        straight = after[untested] + _OFF_CENTRE * (before[untested + 1] - after[untested])
        errors = (np.abs(found - straight) / tolerance).max(axis=1)
        wrong = np.flatnonzero(errors > 1)
        if coarse := len(wrong) > (room := max(most - len(times), 0)):
            wrong = np.sort(np.argsort(-errors)[:room])
        places = untested[wrong] + 1
        times = np.insert(times, places, probes[wrong])
        after, before = (np.insert(each, places, found[wrong], 0) for each in (after, before))
        if coarse:
            break
        added = places + np.arange(len(places))
        untested = np.column_stack((added - 1, added)).ravel()
    jumps = np.flatnonzero((np.abs(after - before) / tolerance).max(axis=1) > 1e-2)
    values = np.insert(after, jumps, before[jumps], 0)
    return SampledMotion(np.insert(times, jumps, times[jumps]), values, coarse)
