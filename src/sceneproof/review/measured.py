"""All that the review needs to know of a scene, as plain data."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from sceneproof.acceptance.contract import Contract
from sceneproof.acceptance.declared import DeclaredItem
from sceneproof.acceptance.result import CaptureRequest, Conversion, Inventory, Opinion
from sceneproof.acceptance.rows import Assessed
from sceneproof.checks.outcome import Measurement
from sceneproof.review.evidence import EvidenceFile
from sceneproof.review.records import Baseline, Features, Sighting
from sceneproof.review.scope import Scope

Mode = Literal["checks", "judge", "both"]


@dataclass
class PlannedCapture:
    """One picture or file that a row needs, and what the built-in renderer made of it."""

    key: str
    """A hash of all that decides what the picture shows. The question is no part of it."""
    request: CaptureRequest
    sighting: Sighting | None = None
    sighting_error: str | None = None
    drawing_error: str | None = None


@dataclass
class CapturePlan:
    """What the `ask` and `evidence` rows need."""

    budget: int
    drawing: bool
    """The check has an output folder. Only then are missing pictures drawn."""
    pictures: int = 0
    """How many distinct ones the contract asks for, whatever the scene holds."""
    captures: dict[str, list[PlannedCapture]] = field(default_factory=dict)
    """By the id of their row."""
    faults: dict[str, list[Measurement]] = field(default_factory=dict)
    """For rows that ask about a prim, a camera or a moment that the scene does not have."""
    unkept: list[EvidenceFile] = field(default_factory=list)
    """Pictures that were drawn, and that no review folder holds."""

    @property
    def over_budget(self) -> bool:
        return self.pictures > self.budget

    @property
    def all_captures(self) -> list[PlannedCapture]:
        return [each for captures in self.captures.values() for each in captures]


@dataclass(frozen=True)
class FeatureSurvey:
    features: Features | None = None
    uncovered: Features = field(default_factory=Features)
    """Those of them that no requirement covers."""
    error: str | None = None
    """Why there are none."""


@dataclass(frozen=True)
class Description:
    """What the scene shows of the prims that a declared item is about, in sentences."""

    facts: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class JudgeOutput:
    """What came of asking the judge one question, besides what the review folder now holds."""

    unkept: Opinion | None = None
    notes: list[str] = field(default_factory=list)
    unavailable: str | None = None
    """Why no call could even be tried."""


@dataclass(frozen=True)
class MeasuredScene:
    """One revision, measured against one contract. It refers to no stage and no geometry."""

    name: str
    """The scene's path from `root`."""
    root: Path
    revision: str
    inventory: Inventory
    conversion: Conversion | None
    mode: Mode
    contract: Contract | None
    scope: Scope | None
    baseline: Baseline | None
    declared: list[DeclaredItem]
    """From the producer's list."""
    rows: list[Assessed]
    """The contract's, then the rules'. The rows that `plan` has captures for are still open."""
    plan: CapturePlan | None
    """None if the scene cannot be opened, or the questions could not be prepared."""
    survey: FeatureSurvey | None
    """None if the scene cannot be opened."""
    descriptions: dict[str, Description] | None
    """By a declared item's `about`. None if the scene cannot be opened."""
    judged: dict[tuple[str, str], JudgeOutput] = field(default_factory=dict)
    """By the row's id and the basis of the opinion, so that new evidence sets it aside."""

    @property
    def scope_digest(self) -> str | None:
        return self.scope.digest if self.scope else None
