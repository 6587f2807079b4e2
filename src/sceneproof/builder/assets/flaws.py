"""What is wrong with an asset's geometry."""

from dataclasses import dataclass

from sceneproof.builder.assets.asset import Asset


@dataclass(frozen=True)
class Flaw:
    kind: str
    message: str
    refuses: bool = False


def flaws_of(asset: Asset) -> list[Flaw]:
    return [] if asset.meshes else [Flaw("empty", "It has no surface.")]
