"""A listed network and the scene's, laid over each other."""

from dataclasses import dataclass
from typing import Literal

LinkState = Literal["agrees", "differs", "doubtful", "missing", "extra"]


@dataclass(frozen=True)
class DiagramLink:
    """A line between two items of equipment, named as the list names them."""

    one: str
    other: str | None
    """Null where the line leaves the drawing, or ends in the open."""
    state: LinkState
    """`missing` is only in the list, and `extra` only in the scene. One that `differs` is in both,
    but with another name or size."""
    label: str = ""
