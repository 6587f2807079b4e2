"""What can be wrong with the files of a delivery."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Problem:
    subject: str
    """A file's path in the bundle, or an asset path as authored."""
    code: str
    fact: str
    """Reads on from the subject, and names the layer that asks for it. Whole sentences."""
    fix: str = ""
    """It may name options of `check`, so a caller that has none gives its own advice."""
    undecided: bool = False
    """The delivery may be sound, but part of it could not be read here."""
    wider_root: Path | None = None
    """For a file outside the bundle: the narrowest root that would hold it."""
    of_layer: bool = False
    """A layer or an arc was left out of the stage for it."""

    @property
    def loses_prims(self) -> bool:
        """Whether part of the stage may be absent. A faulty texture loses none."""
        return self.of_layer or self.undecided

    @property
    def message(self) -> str:
        return f"{self.fact} {self.fix}".rstrip()
