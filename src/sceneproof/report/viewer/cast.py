"""Which parts the 3D view shows, and in what detail."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.boxes import box_gaps
from sceneproof.geometry.motion.pose import STILL, Chain
from sceneproof.render.meshes import triangle_count
from sceneproof.report.drawing.site import SurfaceIndex
from sceneproof.report.drawing.spots import Spot
from sceneproof.report.viewer.pieces import fair_share
from sceneproof.scene.layout import Part
from sceneproof.scene.shapes import Shape, Surface

_FEWEST_TRIANGLES = 60
"""A mesh that would be left with fewer is better off as its box."""
_MODEST_TRIANGLES = 300
"""Rather than draw every copy of a mesh with fewer, leave out the parts that matter least."""
_BOX_TRIANGLES = 12
_FAVOUR = 8
"""A culprit may keep so many times the triangles of the rest."""
_FAVOURED = 200
"""Parts of one culprit."""


@dataclass(frozen=True)
class DetailBudget:
    """How much of a scene goes into the page."""

    parts: int = 250_000
    meshes: int = 6000
    """Distinct ones. The rest are boxes."""
    dressed: int = 8000
    """Gprims whose materials are read. The rest are grey."""
    stored_triangles: int = 700_000
    drawn_triangles: int = 5_000_000
    movers: int = 10_000
    poses: int = 150_000
    deformers: int = 300
    deformed_points: int = 600_000

    def halved(self) -> DetailBudget:
        return DetailBudget(*(each // 2 for each in astuple(self)))


@dataclass(frozen=True)
class Cast:
    parts: list[Part]
    """In the scene's order."""
    triangles: dict[Shape, int]
    """The most for each shape. One that is not here is drawn as its box."""
    dressed: list[Part]
    notes: list[str]


def choose(
    site: SurfaceIndex, spots: Sequence[Spot], moments: int, allowance: DetailBudget
) -> Cast:
    """Culprits come first, then what looks largest from a finding or from afar."""
    favoured = {p for spot in spots for each in spot.culprits for p in each.parts[:_FAVOURED]}
    ranked = _ranked(site, spots, favoured)
    kept = _affordable(ranked, moments, allowance)
    shapes, favoured_shapes = dict.fromkeys(p.shape for p in kept), {p.shape for p in favoured}
    sizes = {shape: _size(shape) for shape in _detailed(shapes, allowance.meshes)}
    kept = _drawable(kept, sizes, favoured_shapes, allowance.drawn_triangles)
    uses = Counter(part.shape for part in kept)
    sizes = {shape: size for shape, size in sizes.items() if shape in uses}
    triangles = _shared(sizes, uses, favoured_shapes, moments, allowance)
    paths = set(
        list(dict.fromkeys(p.path for p in kept if p.shape in triangles))[: allowance.dressed]
    )
    dressed = [part for part in kept if part.path in paths and part.shape in triangles]
    boxed = sum(count for shape, count in uses.items() if shape not in triangles)
    shortfalls = {
        "left out": len(ranked) - len(kept),
        "drawn as a grey box": boxed,
        "drawn in grey": len(kept) - boxed - len(dressed),
        "simplified": sum(uses[shape] for shape, most in triangles.items() if most < sizes[shape]),
    }
    notes = []
    if said := [f"{count:,} {what}" for what, count in shortfalls.items() if count]:
        notes.append(
            f"The scene is too large to show in full. Of {wording.counted(len(ranked), 'gprim')}: "
            f"{', '.join(said)}. The checks measured all of them as authored."
        )
    return Cast(sorted(kept, key=site.numbers.__getitem__), triangles, dressed, notes)


def _ranked(site: SurfaceIndex, spots: Sequence[Spot], favoured: set[Part]) -> list[Part]:
    boxes, whole = site.first_boxes, site.scene.clock.whole
    sizes = np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1)
    distances = np.full(len(boxes), float(np.ptp(boxes.reshape(-1, 3), axis=0).max()) / 8)
    for spot in spots[:24]:
        distances = np.minimum(distances, box_gaps(boxes, spot.frame))
    merit = sizes / (distances + np.median(sizes) + 1e-30)
    merit[[site.numbers[part] for part in favoured]] = np.inf
    parts = (site.parts[index] for index in np.argsort(-merit, kind="stable").tolist())
    return [part for part in parts if part in favoured or part.shown.ever(whole)]


def _affordable(ranked: list[Part], moments: int, allowance: DetailBudget) -> list[Part]:
    """What cannot be followed is left out, and never shown standing still."""
    most_movers = min(allowance.movers, allowance.poses // (moments + 8))
    movers, deformers, kept = set[Chain](), set[Shape](), list[Part]()
    for part in ranked:
        chain, shape = part.pose.chain, part.shape
        if chain is not STILL:
            if chain not in movers and len(movers) >= most_movers:
                continue
            movers.add(chain)
        if shape.deforms:
            if shape not in deformers and len(deformers) >= allowance.deformers:
                continue
            deformers.add(shape)
        kept.append(part)
    return kept[: allowance.parts]


def _drawable(
    ranked: list[Part], sizes: dict[Shape, int], favoured: set[Shape], most: int
) -> list[Part]:
    """Copies share one level of detail, so the far ones would spoil those beside a finding."""
    costs = {
        shape: min(size, _MODEST_TRIANGLES * (_FAVOUR if shape in favoured else 1))
        for shape, size in sizes.items()
    }
    spent = np.cumsum([costs.get(part.shape, _BOX_TRIANGLES) for part in ranked])
    return ranked[: int(np.searchsorted(spent, most, side="right"))]


def _detailed(shapes: Iterable[Shape], most: int) -> list[Shape]:
    return [shape for rank, shape in enumerate(shapes) if rank < most or shape.deforms]


def _size(shape: Shape) -> int:
    assert isinstance(shape, Surface)
    return max(triangle_count(shape.at(time)) for time in (0.0, *shape.breaks[-1:].tolist()))


def _shared(
    sizes: dict[Shape, int],
    uses: Counter[Shape],
    favoured: set[Shape],
    moments: int,
    allowance: DetailBudget,
) -> dict[Shape, int]:
    """The largest meshes give up triangles until all fit."""
    counts = np.array(list(sizes.values()), dtype=np.float64)
    favour = np.array([_FAVOUR if shape in favoured else 1 for shape in sizes], dtype=np.float64)
    moving = np.array([shape.deforms for shape in sizes], dtype=bool)
    caps = np.full(len(counts), np.inf)
    for weights, total in (
        (np.ones(len(counts)), allowance.stored_triangles),
        (np.array([uses[shape] for shape in sizes], dtype=np.float64), allowance.drawn_triangles),
        (moving * 1.0, allowance.deformed_points / (moments + 8)),
    ):
        own = weights > 0
        share = fair_share((counts / favour)[own], (weights * favour)[own], total)
        caps[own] = np.minimum(caps[own], share * favour[own])
    caps[moving] = np.maximum(caps[moving], _FEWEST_TRIANGLES)
    return {
        shape: int(min(cap, allowance.stored_triangles))
        for shape, cap, count in zip(sizes, caps.tolist(), counts.tolist(), strict=True)
        if cap >= min(count, _FEWEST_TRIANGLES)
    }
