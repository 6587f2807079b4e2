"""Parts as the bodies that the geometry kernel measures."""

from collections.abc import Sequence

from sceneproof.geometry.body import Body, Piece
from sceneproof.scene.joining import joined_parts
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import surface_of
from sceneproof.scene.solids import as_solid


def body_of(parts: Sequence[Part], time: float, error: float) -> Body:
    """World frame, one piece for each part as drawn, curved surfaces within `error` metres."""
    return Body([Piece(*surface_of(part, time, error)) for part in parts])


def solids_of(parts: Sequence[Part], time: float) -> list[Part]:
    """The parts of one thing, for asking what is inside what: joined, closed and hollowed."""
    return [as_solid(part, time) for part in joined_parts(parts, time)]
