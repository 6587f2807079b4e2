"""Procedural textures by name, with the colours, sizes and finish of the real materials."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.builder.assets import patterns, pictures
from sceneproof.builder.assets.colors import read_color
from sceneproof.builder.assets.patterns import TextureGrid
from sceneproof.scene.shading.material import Rgb

_LEAST_CONTRAST = 0.05
"""A pattern in two colours more alike than this would not show."""


@dataclass(frozen=True)
class TextureKind:
    draw: Callable[[TextureGrid], patterns.Pattern]
    color: str
    second: str | float
    """The second colour, or its brightness as a multiple of the first."""
    metres: float
    """The side of the square that one repeat covers."""
    roughness: float
    metal: float = 0.0


KINDS = {
    "wood": TextureKind(patterns.wood, "wood", 0.55, 0.6, 0.5),
    "planks": TextureKind(patterns.planks, "#b58a5a", 0.25, 2.2, 0.5),
    "parquet": TextureKind(patterns.parquet, "wood", 0.3, 1.4, 0.45),
    "bark": TextureKind(patterns.bark, "#6b5039", 0.3, 0.6, 0.95),
    "brick": TextureKind(patterns.brick, "brick", "#c6bfb2", 0.9, 0.9),
    "tiles": TextureKind(patterns.tiles, "#dedbd3", "#8f8c86", 1.2, 0.3),
    "marble": TextureKind(patterns.marble, "#e9e7e2", "#77787d", 1.2, 0.2),
    "granite": TextureKind(patterns.speckle, "#98948f", 0.25, 0.6, 0.35),
    "concrete": TextureKind(patterns.concrete, "concrete", 0.55, 2.0, 0.85),
    "asphalt": TextureKind(patterns.speckle, "#434447", 1.9, 1.2, 0.9),
    "stone": TextureKind(patterns.stone, "stone", 0.3, 1.6, 0.85),
    "gravel": TextureKind(patterns.gravel, "stone", 0.25, 1.2, 0.95),
    "sand": TextureKind(patterns.sand, "sand", 0.5, 2.0, 0.95),
    "dirt": TextureKind(patterns.mottled, "#6e5339", 0.5, 2.0, 0.95),
    "grass": TextureKind(patterns.grass, "grass", 0.55, 2.0, 0.9),
    "snow": TextureKind(patterns.sand, "#eef1f5", 0.7, 3.0, 0.7),
    "water": TextureKind(patterns.water, "#2f7fa6", 2.6, 2.5, 0.1),
    "fabric": TextureKind(patterns.fabric, "beige", 0.45, 0.25, 0.95),
    "leather": TextureKind(patterns.leather, "brown", 0.5, 0.3, 0.5),
    "carpet": TextureKind(patterns.carpet, "taupe", 0.5, 1.0, 1.0),
    "brushed": TextureKind(patterns.brushed, "steel", 0.4, 0.5, 0.35, 1.0),
    "mottled": TextureKind(patterns.mottled, "stone", 0.5, 0.5, 0.8),
    "checks": TextureKind(patterns.checks, "white", "black", 1.6, 0.4),
    "stripes": TextureKind(patterns.stripes, "red", "white", 0.6, 0.7),
    "hazard": TextureKind(patterns.hazard, "yellow", "black", 0.6, 0.6),
    "plaid": TextureKind(patterns.plaid, "red", "black", 0.3, 0.9),
    "dots": TextureKind(patterns.dots, "red", "white", 0.25, 0.7),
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
    if kind not in KINDS:
        raise InputError(f'there is no texture named "{kind}". {wording.suggestion(kind, KINDS)}')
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
    return pictures.encode(pictures.from_linear(first * brightness * (1 - share) + second * share))
