"""An asset or a floor from a description."""

from dataclasses import dataclass, field, replace

from PIL import Image

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets import pictures
from sceneproof.builder.assets.asset import Asset
from sceneproof.builder.assets.parts.building import build_parts
from sceneproof.builder.assets.sources.settings import Sources


@dataclass(frozen=True)
class FloorTexture:
    image: bytes = field(repr=False)
    """A JPEG file in sRGB, which repeats."""
    size: float
    """The metres that its side covers."""
    roughness: float = 0.7
    note: str = ""
    """Where it is not what was asked for: why, to tell the agent."""


def find_asset(description: str, sources: Sources) -> Asset:
    if sources.write_parts is None:
        raise InputError("no source of assets is configured. Give parts.")
    return replace(build_parts(sources.write_parts(description)), origin="model")


def floor_texture(description: str, sources: Sources) -> FloorTexture:
    return FloorTexture(pictures.encoded(Image.new("RGB", (8, 8), "#a3a29e")), 1.0)
