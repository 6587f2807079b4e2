"""Patterns for procedural textures. All wrap around at the edges, so they tile."""

import numpy as np

from sceneproof.geometry.arrays import Floats

Pattern = tuple[Floats, Floats]
"""For each texel: the brightness of the first colour, and the share of the second."""
_IN_LINE, _STAGGERED = np.zeros(1), np.array([0.0, 0.5])


class TextureGrid:
    """The texels of a unit square: `u` runs across it and `v` down it. Its noise is seeded."""

    def __init__(self, pixels: int) -> None:
        self.pixels = pixels
        self.random = np.random.default_rng(0)
        self._steps = (np.arange(pixels) + 0.5) / pixels
        self.u, self.v = np.meshgrid(self._steps, self._steps)

    def noise(self, across: int, down: int | None = None, octaves: int = 1) -> Floats:
        """Value noise, about -1 to 1, with that many cells each way in its first octave."""
        total = np.zeros_like(self.u)
        for octave in range(octaves):
            rows, columns = (min(n << octave, self.pixels) for n in (down or across, across))
            values = self.random.uniform(-1, 1, (rows, columns))
            total += self._upsampled(self._upsampled(values).T).T * 0.55**octave
        return total

    def blocks(self, across: int, down: int, shifts: Floats) -> tuple[Floats, Floats]:
        """Shifted rows of blocks: each block's random value (-1 to 1), and distance to a joint."""
        y = self.v * down
        row = y.astype(int)
        x = (self.u * across + shifts[row % len(shifts)]) % across
        values = self.random.uniform(-1, 1, (down, across))[row, x.astype(int) % across]
        joint = np.minimum((0.5 - abs(x % 1 - 0.5)) / across, (0.5 - abs(y % 1 - 0.5)) / down)
        return values, joint

    def pebbles(self, count: int) -> tuple[Floats, Floats]:
        """Voronoi cells: each cell's random value (-1 to 1), and distance to its edge (0 to 1)."""
        seeds = self.random.uniform(0.1, 0.9, (3, count, count))
        cells = (self._steps * count).astype(int)
        nearest, second, values = np.full((3, *self.u.shape), 9.0)
        for down, across in np.ndindex(3, 3):
            rows, columns = cells + down - 1, cells + across - 1
            x, y, value = seeds[:, rows % count][:, :, columns % count]
            distance = np.hypot(columns + x - self.u * count, rows[:, None] + y - self.v * count)
            values = np.where(distance < nearest, value, values)
            second = np.minimum(second, np.maximum(distance, nearest))
            nearest = np.minimum(nearest, distance)
        return (values - 0.5) / 0.4, np.minimum(second - nearest, 1)

    def within(self, distance: Floats, limit: float) -> Floats:
        """1 where the distance is under the limit, fading over a pixel."""
        return np.clip((limit - distance) * self.pixels + 0.5, 0, 1)

    def _upsampled(self, values: Floats) -> Floats:
        place = self._steps * len(values)
        low, share = place.astype(int), (place % 1)[:, None]
        share = share * share * (3 - 2 * share)
        return np.asarray(values[low] * (1 - share) + values[(low + 1) % len(values)] * share)


def wood(grid: TextureGrid) -> Pattern:
    rings = (grid.v * 14 + 1.1 * grid.noise(2, 5, 2)) % 1
    return 1 + 0.13 * grid.noise(4, 90, 2) + 0.1 * grid.noise(1, 7), 0.5 * np.sin(
        np.pi * rings**2
    ) ** 2


def planks(grid: TextureGrid) -> Pattern:
    tone, joint = grid.blocks(2, 14, np.arange(14) * 0.38 + grid.random.uniform(0, 0.15, 14))
    rings = np.sin(2 * np.pi * (grid.v * 60 + 1.6 * grid.noise(5, 20) + 5 * tone))
    return 1 + 0.2 * tone + 0.13 * grid.noise(8, 200, 2) + 0.06 * rings, grid.within(joint, 0.0009)


def parquet(grid: TextureGrid) -> Pattern:
    across, down = grid.blocks(4, 16, _IN_LINE), grid.blocks(16, 4, _IN_LINE)
    turned = ((grid.u * 4).astype(int) + (grid.v * 4).astype(int)) % 2 == 1
    tone, joint = np.where(turned, down, across)
    grain = np.where(turned, grid.noise(180, 10), grid.noise(10, 180))
    return 1 + 0.2 * tone + 0.14 * grain + 0.1 * (turned - 0.5), grid.within(joint, 0.001)


def brick(grid: TextureGrid) -> Pattern:
    tone, joint = grid.blocks(4, 12, _STAGGERED)
    return 1 + 0.25 * tone + 0.14 * grid.noise(40, octaves=3), grid.within(joint, 0.005)


def tiles(grid: TextureGrid) -> Pattern:
    tone, joint = grid.blocks(4, 4, _IN_LINE)
    return 1 + 0.04 * tone + 0.03 * grid.noise(12, octaves=3), grid.within(joint, 0.003)


def marble(grid: TextureGrid) -> Pattern:
    wide = abs(np.sin(np.pi * (2 * grid.u + grid.v + 0.7 * grid.noise(3, octaves=6))))
    fine = abs(np.sin(np.pi * (3 * grid.v - grid.u + 0.9 * grid.noise(4, octaves=5))))
    veins = 0.65 * (1 - wide) ** 7 + 0.35 * (1 - fine) ** 16
    return 1 + 0.04 * grid.noise(5, octaves=4), veins


def concrete(grid: TextureGrid) -> Pattern:
    pits = np.clip(grid.noise(220) - 0.8, 0, 1) * 3
    return 1 + 0.08 * grid.noise(4, octaves=6) + 0.05 * grid.noise(256), pits


def speckle(grid: TextureGrid) -> Pattern:
    return 1 + 0.2 * grid.noise(110, octaves=2), np.clip(
        (grid.noise(90, octaves=2) - 0.4) * 4, 0, 1
    )


def stone(grid: TextureGrid) -> Pattern:
    tone, middle = grid.pebbles(6)
    return 1 + 0.22 * tone + 0.13 * grid.noise(24, octaves=4), np.clip(1.6 - middle * 22, 0, 1)


def gravel(grid: TextureGrid) -> Pattern:
    tone, middle = grid.pebbles(36)
    return 1.1 + 0.45 * tone + 0.1 * grid.noise(128), np.clip(1 - middle * 4, 0, 1)


def fabric(grid: TextureGrid) -> Pattern:
    weave = np.sin(2 * np.pi * 48 * grid.u) * np.sin(2 * np.pi * 48 * grid.v)
    threads = grid.noise(96, 8) + grid.noise(8, 96)
    return 1.05 + 0.1 * threads, 0.15 + 0.15 * weave


def leather(grid: TextureGrid) -> Pattern:
    middle = grid.pebbles(44)[1]
    return 1.03 + 0.1 * grid.noise(4, octaves=3), 0.35 * np.clip(1 - middle * 5, 0, 1)


def carpet(grid: TextureGrid) -> Pattern:
    return 1.05 + 0.05 * grid.noise(8, octaves=3), 0.25 + 0.25 * grid.noise(200)


def grass(grid: TextureGrid) -> Pattern:
    blades = grid.noise(230, 70) + grid.noise(90, 200)
    return 1 + 0.3 * blades, np.clip(0.3 + 0.3 * grid.noise(6, octaves=5), 0, 1)


def sand(grid: TextureGrid) -> Pattern:
    ripples = np.sin(2 * np.pi * (grid.v * 12 + 0.8 * grid.noise(4, octaves=2)))
    return 1.03 + 0.09 * grid.noise(256) + 0.04 * grid.noise(5, octaves=3), 0.1 + 0.09 * ripples


def mottled(grid: TextureGrid) -> Pattern:
    return 1.05 + 0.12 * grid.noise(128), np.clip(0.3 + 0.45 * grid.noise(6, octaves=5), 0, 1)


def bark(grid: TextureGrid) -> Pattern:
    furrows = np.clip(1 - abs(grid.noise(4, 22, 3)) * 3.5, 0, 1)
    return 1.15 + 0.2 * grid.noise(30, 70, 2), 0.85 * furrows


def water(grid: TextureGrid) -> Pattern:
    crests = np.clip(1 - abs(grid.noise(7, 11, 2)) * 4, 0, 1) ** 3
    return 1 + 0.12 * grid.noise(4, octaves=3), 0.4 * crests


def brushed(grid: TextureGrid) -> Pattern:
    return 1.03 + 0.04 * grid.noise(2, 12), 0.13 + 0.13 * grid.noise(3, 256)


def checks(grid: TextureGrid) -> Pattern:
    return np.ones_like(grid.u), (np.floor(grid.u * 4) + np.floor(grid.v * 4)) % 2


def stripes(grid: TextureGrid) -> Pattern:
    return np.ones_like(grid.u), np.floor(grid.u * 8) % 2


def hazard(grid: TextureGrid) -> Pattern:
    return np.ones_like(grid.u), grid.within(abs((grid.u + grid.v) * 4 % 1 - 0.5) / 4, 1 / 16)


def plaid(grid: TextureGrid) -> Pattern:
    return 1 + 0.05 * grid.noise(128), (np.floor(grid.u * 8) % 2 + np.floor(grid.v * 8) % 2) / 2


def dots(grid: TextureGrid) -> Pattern:
    x, y = (grid.u * 4 + np.floor(grid.v * 4) / 2) % 1, grid.v * 4 % 1
    return np.ones_like(grid.u), grid.within(np.hypot(x - 0.5, y - 0.5) / 4, 0.055)
