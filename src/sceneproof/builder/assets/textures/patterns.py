"""Each pattern gives the brightness of its first colour, and how much of its second shows."""

import numpy as np

from sceneproof.builder.assets.textures.canvas import TextureGrid
from sceneproof.geometry.arrays import Floats

Pattern = tuple[Floats, Floats]
_IN_LINE, _STAGGERED = np.zeros(1), np.array([0.0, 0.5])


def wood(c: TextureGrid) -> Pattern:
    rings = (c.v * 14 + 1.1 * c.noise(2, 5, 2)) % 1
    return 1 + 0.13 * c.noise(4, 90, 2) + 0.1 * c.noise(1, 7), 0.5 * np.sin(np.pi * rings**2) ** 2


def planks(c: TextureGrid) -> Pattern:
    tone, joint = c.blocks(2, 14, np.arange(14) * 0.38 + c.random.uniform(0, 0.15, 14))
    rings = np.sin(2 * np.pi * (c.v * 60 + 1.6 * c.noise(5, 20) + 5 * tone))
    return 1 + 0.2 * tone + 0.13 * c.noise(8, 200, 2) + 0.06 * rings, c.within(joint, 0.0009)


def parquet(c: TextureGrid) -> Pattern:
    across, down = c.blocks(4, 16, _IN_LINE), c.blocks(16, 4, _IN_LINE)
    turned = ((c.u * 4).astype(int) + (c.v * 4).astype(int)) % 2 == 1
    tone, joint = np.where(turned, down, across)
    grain = np.where(turned, c.noise(180, 10), c.noise(10, 180))
    return 1 + 0.2 * tone + 0.14 * grain + 0.1 * (turned - 0.5), c.within(joint, 0.001)


def brick(c: TextureGrid) -> Pattern:
    tone, joint = c.blocks(4, 12, _STAGGERED)
    return 1 + 0.25 * tone + 0.14 * c.noise(40, octaves=3), c.within(joint, 0.005)


def tiles(c: TextureGrid) -> Pattern:
    tone, joint = c.blocks(4, 4, _IN_LINE)
    return 1 + 0.04 * tone + 0.03 * c.noise(12, octaves=3), c.within(joint, 0.003)


def marble(c: TextureGrid) -> Pattern:
    wide = abs(np.sin(np.pi * (2 * c.u + c.v + 0.7 * c.noise(3, octaves=6))))
    fine = abs(np.sin(np.pi * (3 * c.v - c.u + 0.9 * c.noise(4, octaves=5))))
    veins = 0.65 * (1 - wide) ** 7 + 0.35 * (1 - fine) ** 16
    return 1 + 0.04 * c.noise(5, octaves=4), veins


def concrete(c: TextureGrid) -> Pattern:
    pits = np.clip(c.noise(220) - 0.8, 0, 1) * 3
    return 1 + 0.08 * c.noise(4, octaves=6) + 0.05 * c.noise(256), pits


def speckle(c: TextureGrid) -> Pattern:
    return 1 + 0.2 * c.noise(110, octaves=2), np.clip((c.noise(90, octaves=2) - 0.4) * 4, 0, 1)


def stone(c: TextureGrid) -> Pattern:
    tone, middle = c.pebbles(6)
    return 1 + 0.22 * tone + 0.13 * c.noise(24, octaves=4), np.clip(1.6 - middle * 22, 0, 1)


def gravel(c: TextureGrid) -> Pattern:
    tone, middle = c.pebbles(36)
    return 1.1 + 0.45 * tone + 0.1 * c.noise(128), np.clip(1 - middle * 4, 0, 1)


def fabric(c: TextureGrid) -> Pattern:
    weave = np.sin(2 * np.pi * 48 * c.u) * np.sin(2 * np.pi * 48 * c.v)
    threads = c.noise(96, 8) + c.noise(8, 96)
    return 1.05 + 0.1 * threads, 0.15 + 0.15 * weave


def leather(c: TextureGrid) -> Pattern:
    middle = c.pebbles(44)[1]
    return 1.03 + 0.1 * c.noise(4, octaves=3), 0.35 * np.clip(1 - middle * 5, 0, 1)


def carpet(c: TextureGrid) -> Pattern:
    return 1.05 + 0.05 * c.noise(8, octaves=3), 0.25 + 0.25 * c.noise(200)


def grass(c: TextureGrid) -> Pattern:
    blades = c.noise(230, 70) + c.noise(90, 200)
    return 1 + 0.3 * blades, np.clip(0.3 + 0.3 * c.noise(6, octaves=5), 0, 1)


def sand(c: TextureGrid) -> Pattern:
    ripples = np.sin(2 * np.pi * (c.v * 12 + 0.8 * c.noise(4, octaves=2)))
    return 1.03 + 0.09 * c.noise(256) + 0.04 * c.noise(5, octaves=3), 0.1 + 0.09 * ripples


def mottled(c: TextureGrid) -> Pattern:
    return 1.05 + 0.12 * c.noise(128), np.clip(0.3 + 0.45 * c.noise(6, octaves=5), 0, 1)


def bark(c: TextureGrid) -> Pattern:
    furrows = np.clip(1 - abs(c.noise(4, 22, 3)) * 3.5, 0, 1)
    return 1.15 + 0.2 * c.noise(30, 70, 2), 0.85 * furrows


def water(c: TextureGrid) -> Pattern:
    crests = np.clip(1 - abs(c.noise(7, 11, 2)) * 4, 0, 1) ** 3
    return 1 + 0.12 * c.noise(4, octaves=3), 0.4 * crests


def brushed(c: TextureGrid) -> Pattern:
    return 1.03 + 0.04 * c.noise(2, 12), 0.13 + 0.13 * c.noise(3, 256)


def checks(c: TextureGrid) -> Pattern:
    return np.ones_like(c.u), (np.floor(c.u * 4) + np.floor(c.v * 4)) % 2


def stripes(c: TextureGrid) -> Pattern:
    return np.ones_like(c.u), np.floor(c.u * 8) % 2


def hazard(c: TextureGrid) -> Pattern:
    return np.ones_like(c.u), c.within(abs((c.u + c.v) * 4 % 1 - 0.5) / 4, 1 / 16)


def plaid(c: TextureGrid) -> Pattern:
    return 1 + 0.05 * c.noise(128), (np.floor(c.u * 8) % 2 + np.floor(c.v * 8) % 2) / 2


def dots(c: TextureGrid) -> Pattern:
    x, y = (c.u * 4 + np.floor(c.v * 4) / 2) % 1, c.v * 4 % 1
    return np.ones_like(c.u), c.within(np.hypot(x - 0.5, y - 0.5) / 4, 0.055)
