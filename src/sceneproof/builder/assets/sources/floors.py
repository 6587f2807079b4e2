"""A floor texture from a description."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image, ImageOps

from sceneproof.basics import wording
from sceneproof.builder.assets import pictures
from sceneproof.builder.assets.colors import NAMES, color_in, read_color
from sceneproof.builder.assets.sources.descriptions import subject_of, words_of
from sceneproof.builder.assets.sources.generators import ServiceError
from sceneproof.builder.assets.sources.settings import Sources
from sceneproof.builder.assets.textures import KINDS, SYNONYMS, draw_texture, kind_in

_PROMPT = (
    "A seamless, tileable floor texture seen from straight above, two metres across, evenly lit, "
    "with no objects, shadows or text: {}"
)
_DEFAULT_KIND = "concrete"
_PIXELS, _METRES = 1024, 2.0
_OVERLAP = 8
"""One part in this many of a generated image is blended into its opposite edge."""
_PATTERNED = ("checks", "stripes", "hazard", "plaid", "dots")


@dataclass(frozen=True)
class FloorTexture:
    image: bytes = field(repr=False)
    """A JPEG file in sRGB, which repeats."""
    size: float
    """The metres that its side covers."""
    roughness: float = 0.7
    note: str = ""
    """Why it is not what was asked for, if it is not. The agent is told."""


def floor_texture(description: str, sources: Sources) -> FloorTexture:
    """From the image service if there is one and it works, else drawn from noise."""
    words, notes = words_of(description), []
    kind = _kind_of(description)
    if sources.images is not None:
        sources.spend("image")
        try:
            image = _tileable(sources.images.draw(_PROMPT.format(description)))
            return FloorTexture(
                pictures.encode(image), _METRES, KINDS[kind or _DEFAULT_KIND].roughness
            )
        except ServiceError as error:
            notes.append(f"The image service {error}, so the floor was drawn without it.")
    if kind is None:
        known = wording.listing([*KINDS], len(KINDS), "or")
        notes.append(f"The floor is plain {_DEFAULT_KIND}. For another, name one of {known}.")
    kind = kind or _DEFAULT_KIND
    # "Stone" and "oak" are colours too, but a word that is only a colour takes precedence.
    named = [word for word in words if word in NAMES and word not in KINDS]
    named = [word for word in named if (kind, word) != ("brick", "red")]  # Not the red of paint.
    named.sort(key=lambda word: word in SYNONYMS)
    rest = [word for word in words if word not in NAMES]
    colors = [color_in([*named[:1], *rest], read_color(KINDS[kind].color))]
    colors += [read_color(word) for word in named[1:2] if word not in SYNONYMS]
    drawn = draw_texture(kind, tuple(colors))
    return FloorTexture(drawn, KINDS[kind].metres, KINDS[kind].roughness, " ".join(notes))


def _kind_of(description: str) -> str | None:
    words = words_of(description)
    patterned = (kind for word in words if (kind := kind_in([word])) in _PATTERNED)
    subject = words[: len(subject_of(description))]  # In "grass with stones", the grass.
    material = [word for word in subject if word not in ("paving", "road", "street")]
    kind = kind_in(material) or kind_in(words)
    kind = next(patterned, kind) if kind in ("tiles", "marble", "carpet") else kind
    return "planks" if kind == "wood" else kind


def _tileable(image: Image.Image) -> Image.Image:
    """Generators ignore "seamless", so opposite edges are cross-faded."""
    margin = _PIXELS // _OVERLAP
    colors = pictures.to_linear(ImageOps.fit(image.convert("RGB"), (_PIXELS, _PIXELS)))
    fade = np.linspace(0, 1, margin)[:, None, None]
    for _ in range(2):
        blended = colors[:margin] * fade + colors[-margin:] * (1 - fade)
        colors = np.concatenate([blended, colors[margin:-margin]]).swapaxes(0, 1)
    return pictures.from_linear(colors)
