"""Textures worked out from noise. Each tiles, and is the same every time."""

from sceneproof.builder.assets.textures.kinds import (
    KINDS,
    SYNONYMS,
    ProceduralTexture,
    kind_in,
    procedural,
)

__all__ = ["KINDS", "SYNONYMS", "ProceduralTexture", "kind_in", "procedural"]
