"""Where on an object something can stand, found by casting a grid of rays straight down."""

from dataclasses import dataclass

import numpy as np

from sceneproof.builder.edit.solids import Solid, turning
from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.boxes import box_of
from sceneproof.geometry.tolerances import NEGLIGIBLE_SHARE, SLACK
from sceneproof.geometry.topology import area_vectors

CELLS = 48
_OFF_CENTRE = np.array([0.5013, 0.4979])
"""Where in its cell a ray lies: off the diagonals, along which triangles meet."""
_LEAST_HEADROOM = 0.02
_SHELF_SHARE = 0.2
"""Of the largest level's area."""
_MOST_LEVELS = 24
_LEAST_DEPTH = 0.012
_FLAT_COSINE = 0.85


@dataclass(frozen=True, eq=False)
class SupportSurface:
    """A surface at about one height. Its grids are NaN where it is not."""

    height: float
    heights: Floats
    headroom: Floats

    @property
    def cells(self) -> Flags:
        return ~np.isnan(self.heights)

    @property
    def open_area(self) -> int:
        return int(np.isinf(self.headroom).sum())


class SupportSurfaces:
    """The grid lies along the object's own sides."""

    def __init__(self, solid: Solid) -> None:
        self.axes: Floats = turning((0, 0, solid.rotation[2]))
        """Rows: the grid's directions in the world."""
        box = box_of(solid.points @ self.axes.T)[:, :2]
        self.cell: Floats = np.maximum(box[1] - box[0], SLACK) / CELLS
        self._corner = box[0]
        cells, heights, headroom, flat = self._cast_rays(solid)
        hollow = _hollow_height(cells, heights, headroom)
        kept = flat | (heights == hollow)
        cells, heights, headroom = cells[kept], heights[kept], headroom[kept]
        self.levels: list[SupportSurface] = []
        """From the lowest up."""
        reach = float(np.clip(0.02 * solid.size[2], 0.002, 0.015))
        least = 1.0
        self.hollow: SupportSurface | None = None
        """The bottom of a bowl, a mug or an open box."""
        while len(heights) and len(self.levels) < _MOST_LEVELS:
            starts, ends = (np.searchsorted(heights, heights + by) for by in (-reach, reach))
            best = int((ends - starts).argmax())
            if bottom := hollow is not None and not self.levels:
                best = int(np.searchsorted(heights, hollow))
            own = np.s_[starts[best] : ends[best]]
            if len(cells[own]) < least:
                break
            least = max(least, _SHELF_SHARE * len(cells[own]))
            grids = np.full((2, CELLS * CELLS), np.nan)
            grids[:, cells[own]] = heights[own], headroom[own]
            middle = float(np.median(heights[own]))
            self.levels.append(SupportSurface(middle, *grids.reshape(2, CELLS, CELLS)))
            if bottom:
                self.hollow = self.levels[0]
            # What lies just above or below is the same cushion's slope, and no shelf of its own.
            rest = np.abs(heights - middle) > 3 * reach
            cells, heights, headroom = cells[rest], heights[rest], headroom[rest]
        self.levels.sort(key=lambda level: level.height)

    @property
    def main(self) -> SupportSurface | None:
        """The largest that is open to the sky: a table's top, a chair's seat, a tray's floor."""
        largest = max(self.levels[::-1], key=lambda level: level.open_area, default=None)
        return self.hollow or largest

    def places(self, cells: Flags) -> Floats:
        """(n, 2) in plan."""
        local = self._corner + (np.argwhere(cells) + 0.5) * self.cell
        return np.asarray(local @ self.axes[:2, :2])

    def middle(self, level: SupportSurface) -> Floats:
        local = self.places(level.cells) @ self.axes[:2, :2].T
        own = (local.min(axis=0) + local.max(axis=0)) / 2
        whole = self._corner + self.cell * CELLS / 2
        # The grid cannot tell a smaller departure from the object's own middle.
        return np.asarray(np.where(abs(own - whole) < self.cell, whole, own) @ self.axes[:2, :2])

    def extent(self, level: SupportSurface) -> Floats:
        """Its width and depth, along the grid."""
        return np.asarray((np.ptp(np.argwhere(level.cells), axis=0) + 1) * self.cell)

    def roomy(self, level: SupportSurface, footprint: Floats, height: float) -> Flags:
        """The cells around which a rectangle along the grid lies wholly on the level."""
        wide, deep = np.ceil(footprint / 2 / self.cell - SLACK).astype(int).tolist()
        if max(wide, deep) > CELLS // 2:
            return np.zeros((CELLS, CELLS), dtype=bool)
        good = np.pad(level.headroom >= height, ((wide + 1, wide), (deep + 1, deep)))
        sums, a, b = good.cumsum(axis=0).cumsum(axis=1), 2 * wide + 1, 2 * deep + 1
        return np.asarray(sums[a:, b:] - sums[:-a, b:] - sums[a:, :-b] + sums[:-a, :-b] == a * b)

    def _cast_rays(self, solid: Solid) -> tuple[Ints, Floats, Floats, Flags]:
        """Each place where a line straight down enters the solid, from the lowest up."""
        pieces = solid.body.pieces
        corners = np.vstack([piece.points[piece.mesh.leaves] for piece in pieces]) @ self.axes.T
        sides = np.concatenate([piece.sides for piece in pieces])
        plan = (corners[..., :2] - self._corner) / self.cell - _OFF_CENTRE
        first = np.ceil(plan.min(axis=1)).astype(int).clip(0, CELLS)
        spans = (np.floor(plan.max(axis=1)).astype(int).clip(-1, CELLS - 1) + 1 - first).clip(0)
        a, b = plan[:, 1] - plan[:, 0], plan[:, 2] - plan[:, 0]
        areas = _cross(a, b)
        counts = spans.prod(axis=1) * (np.abs(areas) > NEGLIGIBLE_SHARE)
        of = np.repeat(np.arange(len(plan)), counts)
        nth = np.arange(len(of)) - np.repeat(counts.cumsum() - counts, counts)
        at = first[of] + np.column_stack(np.divmod(nth, spans[of, 1]))
        u, v = _cross(at - plan[of, 0], b[of]), _cross(a[of], at - plan[of, 0])
        weights = np.column_stack((areas[of] - u - v, u, v)) / areas[of, None]
        inside = (weights >= 0).all(axis=1)
        of, cells = of[inside], at[inside] @ (CELLS, 1)
        heights = (corners[of, :, 2] * weights[inside]).sum(axis=1)
        entering = (np.sign(areas) * sides)[of]  # 0 for a sheet, which is entered and left at once.
        # Where parts meet face to face, the lower is entered before the upper is left.
        order = np.lexsort((-heights - SLACK * entering, cells))
        cells, heights, entering = cells[order], heights[order], entering[order]
        depth = entering.cumsum() - entering
        starts = np.searchsorted(cells, cells)
        headroom = np.where(starts == np.arange(len(cells)), np.inf, np.roll(heights, 1) - heights)
        tops = np.flatnonzero(
            (depth <= depth[starts]) & (entering >= 0) & (headroom >= _LEAST_HEADROOM)
        )
        tops = tops[np.argsort(heights[tops], kind="stable")]
        normals = area_vectors(corners[of[order][tops]])
        flat = np.abs(normals[:, 2]) >= _FLAT_COSINE * np.linalg.norm(normals, axis=1)
        return cells[tops], heights[tops], headroom[tops], flat


def _hollow_height(cells: Ints, heights: Floats, headroom: Floats) -> float | None:
    """The height at its middle, if much of it lies below a rim that goes all round."""
    skyline, middle = np.full(CELLS * CELLS, -np.inf), CELLS // 2
    skyline[cells[np.isinf(headroom)]] = heights[np.isinf(headroom)]
    grid = skyline.reshape(CELLS, CELLS)
    rays = (*np.split(grid[middle], 2), *np.split(grid[:, middle], 2))
    brim = min(ray.max() for ray in rays) - _LEAST_DEPTH
    mostly = (skyline[np.isfinite(skyline)] < brim).sum() > 0.35 * np.isfinite(skyline).sum()
    return float(grid[middle, middle]) if mostly and -np.inf < grid[middle, middle] < brim else None


def _cross(a: Floats, b: Floats) -> Floats:
    return a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]
