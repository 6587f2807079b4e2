"""Texture images: procedural ones by name, and any as file contents or as pixels."""

import hashlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PIL import Image

from sceneproof.builder.assets.colors import read_color
from sceneproof.geometry.arrays import Floats
from sceneproof.scene.files import images
from sceneproof.scene.shading.material import Rgb, linear_to_srgb, srgb_to_linear

Pattern = tuple[Floats, Floats]
"""For each texel: the first colour's brightness, and the second's share. Every pattern tiles."""
_IN_LINE, _STAGGERED = np.zeros(1), np.array([0.0, 0.5])
_LEAST_CONTRAST = 0.05
"""A pattern in two colours more alike than this would not show."""
_PNG, _JPEG = b"\x89PNG", b"\xff\xd8"
_LINEAR = srgb_to_linear(np.arange(256) / 255)


def texture_path(image: bytes) -> str:
    """An asset path named for the content, so that the assets in one folder share their images."""
    suffix = ".png" if image.startswith(_PNG) else ".jpg"
    return f"./textures/{hashlib.sha256(image).hexdigest()[:16]}{suffix}"


def as_png_or_jpeg(data: bytes) -> bytes:
    """USD, usdz and glTF all take these two. Raises `UnreadableImageError`."""
    pixels = images.pixels(data)
    if data.startswith((_PNG, _JPEG)):
        return data
    return encode_image(
        Image.fromarray(np.rint(np.nan_to_num(pixels).clip(0, 1) * 255).astype("u1"))
    )


def encode_image(image: Image.Image) -> bytes:
    """As JPEG, or as PNG if it has alpha to keep."""
    out = io.BytesIO()
    if image.has_transparency_data and image.convert("RGBA").getchannel("A").getextrema()[0] != 255:
        image.convert("RGBA").save(out, "PNG")
    else:
        image.convert("RGB").save(out, "JPEG", quality=90, subsampling=0)
    return out.getvalue()


def decode_image(image: bytes) -> Image.Image:
    return Image.open(io.BytesIO(image), formats=("PNG", "JPEG"))


def srgb_image(colors: Floats) -> Image.Image:
    """Linear colours (h, w, 3) as an sRGB image."""
    return Image.fromarray(np.rint(linear_to_srgb(colors) * 255).astype(np.uint8))


def linear_pixels(image: Image.Image) -> Floats:
    return np.asarray(_LINEAR[np.asarray(image.convert("RGB"))])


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
    rings = np.sin(np.pi * ((grid.v * 14 + 1.1 * grid.noise(2, 5, 2)) % 1) ** 2) ** 2
    return 1 + 0.13 * grid.noise(4, 90, 2) + 0.1 * grid.noise(1, 7), 0.5 * rings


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
    grains, flecks = grid.noise(110, octaves=2), grid.noise(90, octaves=2)
    return 1 + 0.2 * grains, np.clip((flecks - 0.4) * 4, 0, 1)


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


@dataclass(frozen=True)
class TextureKind:
    draw: Callable[[TextureGrid], Pattern]
    color: str
    second: str | float
    """The second colour, or its brightness as a multiple of the first."""
    metres: float
    """The side of the square that one repeat covers."""
    roughness: float
    metal: float = 0.0


KINDS = {
    "wood": TextureKind(wood, "wood", 0.55, 0.6, 0.5),
    "planks": TextureKind(planks, "#b58a5a", 0.25, 2.2, 0.5),
    "parquet": TextureKind(parquet, "wood", 0.3, 1.4, 0.45),
    "bark": TextureKind(bark, "#6b5039", 0.3, 0.6, 0.95),
    "brick": TextureKind(brick, "brick", "#c6bfb2", 0.9, 0.9),
    "tiles": TextureKind(tiles, "#dedbd3", "#8f8c86", 1.2, 0.3),
    "marble": TextureKind(marble, "#e9e7e2", "#77787d", 1.2, 0.2),
    "granite": TextureKind(speckle, "#98948f", 0.25, 0.6, 0.35),
    "concrete": TextureKind(concrete, "concrete", 0.55, 2.0, 0.85),
    "asphalt": TextureKind(speckle, "#434447", 1.9, 1.2, 0.9),
    "stone": TextureKind(stone, "stone", 0.3, 1.6, 0.85),
    "gravel": TextureKind(gravel, "stone", 0.25, 1.2, 0.95),
    "sand": TextureKind(sand, "sand", 0.5, 2.0, 0.95),
    "dirt": TextureKind(mottled, "#6e5339", 0.5, 2.0, 0.95),
    "grass": TextureKind(grass, "grass", 0.55, 2.0, 0.9),
    "snow": TextureKind(sand, "#eef1f5", 0.7, 3.0, 0.7),
    "water": TextureKind(water, "#2f7fa6", 2.6, 2.5, 0.1),
    "fabric": TextureKind(fabric, "beige", 0.45, 0.25, 0.95),
    "leather": TextureKind(leather, "brown", 0.5, 0.3, 0.5),
    "carpet": TextureKind(carpet, "taupe", 0.5, 1.0, 1.0),
    "brushed": TextureKind(brushed, "steel", 0.4, 0.5, 0.35, 1.0),
    "mottled": TextureKind(mottled, "stone", 0.5, 0.5, 0.8),
    "checks": TextureKind(checks, "white", "black", 1.6, 0.4),
    "stripes": TextureKind(stripes, "red", "white", 0.6, 0.7),
    "hazard": TextureKind(hazard, "yellow", "black", 0.6, 0.6),
    "plaid": TextureKind(plaid, "red", "black", 0.3, 0.9),
    "dots": TextureKind(dots, "red", "white", 0.25, 0.7),
}
SYNONYMS = {
    word: kind
    for kind, words in {
        "wood": "wooden grain woodgrain timber plywood oak walnut pine",
        "planks": "plank floorboards boards hardwood decking deck laminate",
        "parquet": "herringbone",
        "brick": "bricks brickwork",
        "tiles": "tile tiled ceramic grid",
        "granite": "terrazzo speckle speckled",
        "concrete": "cement plaster stucco",
        "asphalt": "tarmac road street",
        "stone": "stones cobble cobbles cobblestone cobblestones flagstone flagstones paving",
        "gravel": "pebbles",
        "sand": "sandy beach desert",
        "dirt": "soil earth mud",
        "grass": "grassy lawn meadow turf",
        "snow": "snowy",
        "water": "sea ocean lake",
        "fabric": "cloth linen canvas weave woven cotton denim wicker",
        "carpet": "rug felt wool velvet fur",
        "brushed": "metal steel",
        "mottled": "noise rock rust foliage leaves",
        "checks": "gingham check checker checkers checkered chequered checkerboard "
        "chessboard checked",
        "stripes": "stripe striped",
        "plaid": "tartan",
        "dots": "dotted polka spots",
    }.items()
    for word in words.split()
}


def kind_in(words: Sequence[str]) -> str | None:
    """The texture that lower-case words name. "oak planks" are planks."""
    named = [word if word in KINDS else SYNONYMS.get(word) for word in words]
    return next((kind for kind in reversed(named) if kind), None)


@lru_cache(maxsize=128)
def draw_texture(kind: str, colors: tuple[Rgb, ...] = (), pixels: int = 512) -> bytes:
    """A JPEG file. `colors` are the main one, then that of joints, veins or the other squares."""
    chosen = KINDS[kind]
    first = np.array(colors[0] if colors else read_color(chosen.color))
    if len(colors) > 1:
        second = np.array(colors[1])
    elif isinstance(chosen.second, float):
        second = first * chosen.second
    else:
        second = np.array(read_color(chosen.second))
        if abs(second - first).max() < _LEAST_CONTRAST:
            second = np.array(read_color(chosen.color))
    brightness, share = (each[..., None] for each in chosen.draw(TextureGrid(pixels)))
    return encode_image(srgb_image(first * brightness * (1 - share) + second * share))
