"""What patterns are drawn with. Everything wraps around at the edges."""

import numpy as np

from sceneproof.geometry.arrays import Floats


class TextureGrid:
    """A unit square: `u` runs across it and `v` down it."""

    def __init__(self, pixels: int, seed: int) -> None:
        self.pixels = pixels
        self.random = np.random.default_rng(seed)
        self._steps = (np.arange(pixels) + 0.5) / pixels
        self.u, self.v = np.meshgrid(self._steps, self._steps)

    def noise(self, across: int, down: int | None = None, octaves: int = 1) -> Floats:
        """About -1 to 1, with so many bumps each way and finer ones on top."""
        total = np.zeros_like(self.u)
        for octave in range(octaves):
            rows, columns = (min(n << octave, self.pixels) for n in (down or across, across))
            values = self.random.uniform(-1, 1, (rows, columns))
            total += self._stretched(self._stretched(values).T).T * 0.55**octave
        return total

    def blocks(self, across: int, down: int, shifts: Floats) -> tuple[Floats, Floats]:
        """Rows of blocks, each shifted: a value (-1 to 1) a block, and the distance to a joint."""
        y = self.v * down
        row = y.astype(int)
        x = (self.u * across + shifts[row % len(shifts)]) % across
        values = self.random.uniform(-1, 1, (down, across))[row, x.astype(int) % across]
        joint = np.minimum((0.5 - abs(x % 1 - 0.5)) / across, (0.5 - abs(y % 1 - 0.5)) / down)
        return values, joint

    def pebbles(self, count: int) -> tuple[Floats, Floats]:
        """Irregular cells: a value (-1 to 1) a cell, and the nearness to its middle (0 to 1)."""
        seeds = self.random.uniform(0.1, 0.9, (3, count, count))
        cells = (self._steps * count).astype(int)
        nearest, second, values = np.full((3, *self.u.shape), 9.0)
        for down, across in np.ndindex(3, 3):
            rows, columns = cells + down - 1, cells + across - 1
            x, y, value = seeds[:, rows % count][:, :, columns % count]
            far = np.hypot(columns + x - self.u * count, rows[:, None] + y - self.v * count)
            values = np.where(far < nearest, value, values)
            second = np.minimum(second, np.maximum(far, nearest))
            nearest = np.minimum(nearest, far)
        return (values - 0.5) / 0.4, np.minimum(second - nearest, 1)

    def within(self, distance: Floats, limit: float) -> Floats:
        """1 where the distance is under the limit, fading over a pixel."""
        return np.clip((limit - distance) * self.pixels + 0.5, 0, 1)

    def _stretched(self, values: Floats) -> Floats:
        place = self._steps * len(values)
        low, share = place.astype(int), (place % 1)[:, None]
        share = share * share * (3 - 2 * share)
        return np.asarray(values[low] * (1 - share) + values[(low + 1) % len(values)] * share)
