"""Which parts the 3D view shows, and in what detail."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_gaps
from sceneproof.geometry.motion.pose import STATIC, Chain
from sceneproof.geometry.tolerances import TINY
from sceneproof.render.meshes import triangle_count
from sceneproof.report.drawing.locating import LocatedFinding, SurfaceIndex
from sceneproof.scene.layout import Part
from sceneproof.scene.shapes import Shape, Surface

_FEWEST_TRIANGLES = 60
"""A mesh that would be left with fewer is better off as its box."""
_MODEST_TRIANGLES = 300
"""Rather than draw every copy of a mesh with fewer, leave out the parts that matter least."""
_BOX_TRIANGLES = 12
_HIGHLIGHT_WEIGHT = 8
"""A highlighted prim may keep so many times the triangles of the rest."""
_MOST_HIGHLIGHTED = 200
"""Parts of one highlighted prim."""


@dataclass(frozen=True)
class DetailBudget:
    """How much of a scene goes into the page."""

    parts: int = 250_000
    meshes: int = 6000
    """Distinct ones. The rest are boxes."""
    shaded: int = 8000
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
class DetailPlan:
    parts: list[Part]
    """In the scene's order."""
    triangles: dict[Shape, int]
    """The most for each shape. One that is not here is drawn as its box."""
    shaded: list[Part]
    notes: list[str]

    def beside(self, other: DetailPlan) -> DetailPlan:
        """With the other's parts after its own, unshaded. A shared shape keeps its detail."""
        triangles = other.triangles | self.triangles
        return DetailPlan([*self.parts, *other.parts], triangles, self.shaded, self.notes)


def plan_detail(
    surfaces: SurfaceIndex, findings: Sequence[LocatedFinding], moments: int, budget: DetailBudget
) -> DetailPlan:
    """Highlighted prims come first, then what looks largest from a finding or from afar."""
    prims = (each for located in findings for each in located.highlights)
    highlighted = {part for each in prims for part in each.parts[:_MOST_HIGHLIGHTED]}
    ranked = _ranked(surfaces, findings, highlighted)
    kept = _within_motion_budget(ranked, moments, budget)
    shapes = dict.fromkeys(part.shape for part in kept)
    priorities = {part.shape: _HIGHLIGHT_WEIGHT for part in highlighted}
    detailed = (shape for rank, shape in enumerate(shapes) if rank < budget.meshes or shape.deforms)
    sizes = {shape: _triangle_count(shape) for shape in detailed}
    # Copies share one level of detail, so past a modest one the least important parts are dropped.
    costs = {s: min(size, _MODEST_TRIANGLES * priorities.get(s, 1)) for s, size in sizes.items()}
    spent = np.cumsum([costs.get(part.shape, _BOX_TRIANGLES) for part in kept])
    kept = kept[: int(np.searchsorted(spent, budget.drawn_triangles, side="right"))]
    uses = Counter(part.shape for part in kept)
    sizes = {shape: size for shape, size in sizes.items() if shape in uses}
    triangles = _triangle_caps(sizes, uses, priorities, moments, budget)
    paths = set(list(dict.fromkeys(p.path for p in kept if p.shape in triangles))[: budget.shaded])
    shaded = [part for part in kept if part.path in paths and part.shape in triangles]
    boxed = sum(count for shape, count in uses.items() if shape not in triangles)
    shortfalls = {
        "left out": len(ranked) - len(kept),
        "drawn as a grey box": boxed,
        "drawn in grey": len(kept) - boxed - len(shaded),
        "simplified": sum(uses[shape] for shape, most in triangles.items() if most < sizes[shape]),
    }
    notes = []
    if said := [f"{count:,} {what}" for what, count in shortfalls.items() if count]:
        notes.append(
            f"The scene is too large to show in full. Of {wording.counted(len(ranked), 'gprim')}: "
            f"{', '.join(said)}. The checks measured all of them as authored."
        )
    return DetailPlan(sorted(kept, key=surfaces.numbers.__getitem__), triangles, shaded, notes)


def _ranked(
    surfaces: SurfaceIndex, findings: Sequence[LocatedFinding], highlighted: set[Part]
) -> list[Part]:
    boxes, whole = surfaces.start_boxes, surfaces.scene.clock.whole
    sizes = np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1)
    distances = np.full(len(boxes), float(np.ptp(boxes.reshape(-1, 3), axis=0).max()) / 8)
    for located in findings[:24]:
        distances = np.minimum(distances, box_gaps(boxes, located.frame))
    importance = sizes / (distances + np.median(sizes) + TINY)
    importance[[surfaces.numbers[part] for part in highlighted]] = np.inf
    parts = (surfaces.parts[index] for index in np.argsort(-importance, kind="stable").tolist())
    return [part for part in parts if part in highlighted or part.shown.ever(whole)]


def _within_motion_budget(ranked: list[Part], moments: int, budget: DetailBudget) -> list[Part]:
    """A part whose motion does not fit is left out, and never shown standing still."""
    most_movers = min(budget.movers, budget.poses // (moments + 8))
    movers, deformers, kept = set[Chain](), set[Shape](), list[Part]()
    for part in ranked:
        chain, shape = part.pose.chain, part.shape
        if chain is not STATIC:
            if chain not in movers and len(movers) >= most_movers:
                continue
            movers.add(chain)
        if shape.deforms:
            if shape not in deformers and len(deformers) >= budget.deformers:
                continue
            deformers.add(shape)
        kept.append(part)
    return kept[: budget.parts]


def _triangle_count(shape: Shape) -> int:
    assert isinstance(shape, Surface)
    return max(triangle_count(shape.at(time)) for time in (0.0, *shape.breaks[-1:].tolist()))


def _triangle_caps(
    sizes: dict[Shape, int],
    uses: Counter[Shape],
    priorities: dict[Shape, int],
    moments: int,
    budget: DetailBudget,
) -> dict[Shape, int]:
    """The largest meshes give up triangles until all fit."""
    counts = np.array(list(sizes.values()), dtype=np.float64)
    priority = np.array([priorities.get(shape, 1) for shape in sizes], dtype=np.float64)
    moving = np.array([shape.deforms for shape in sizes], dtype=bool)
    caps = np.full(len(counts), np.inf)
    for weights, total in (
        (np.ones(len(counts)), budget.stored_triangles),
        (np.array([uses[shape] for shape in sizes], dtype=np.float64), budget.drawn_triangles),
        (moving * 1.0, budget.deformed_points / (moments + 8)),
    ):
        own = weights > 0
        share = _fair_share((counts / priority)[own], (weights * priority)[own], total)
        caps[own] = np.minimum(caps[own], share * priority[own])
    caps[moving] = np.maximum(caps[moving], _FEWEST_TRIANGLES)
    return {
        shape: int(min(cap, budget.stored_triangles))
        for shape, cap, count in zip(sizes, caps.tolist(), counts.tolist(), strict=True)
        if cap >= min(count, _FEWEST_TRIANGLES)
    }


def _fair_share(sizes: Floats, weights: Floats, total: float) -> float:
    """The greatest cap for which the weighted sizes, each cut to it, add up to `total`."""
    order = np.argsort(sizes)
    sizes, weights = sizes[order], weights[order]
    spent = np.cumsum(sizes * weights) - sizes * weights
    caps = (total - spent) / np.cumsum(weights[::-1])[::-1]
    return float(caps[(caps < sizes).argmax()]) if (caps < sizes).any() else np.inf
