"""What can be wrong with the files of a delivery."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Problem:
    subject: str
    """A file's path in the bundle, or an asset path as authored."""
    code: str
    message: str
    """Reads on from the subject: the fact, the layer that asks for it, and the fix."""
    undecided: bool = False
    """The delivery may be sound, but part of it could not be read here."""
