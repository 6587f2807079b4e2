"""Parts as the solids that the geometry kernel measures."""

from collections.abc import Sequence

from sceneproof.geometry.body import Body, Piece
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import surface_of


def body_of(parts: Sequence[Part], time: float, error: float) -> Body:
    """World frame, one piece for each part, curved surfaces within `error` metres."""
    return Body([Piece(*surface_of(part, time, error)) for part in parts])
