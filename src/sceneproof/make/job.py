"""What a job is given, and where it keeps things."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from sceneproof.acceptance.journal import Cause
from sceneproof.acceptance.result import Result
from sceneproof.builder.assets import SourceSettings
from sceneproof.models.settings import ModelSettings

DECLARED = "declared.yaml"


@dataclass(frozen=True)
class MakeOptions:
    """The options of `sceneproof make`."""

    contract: Path
    review: Path
    out: Path
    brief: Path | None = None
    prompt: str | None = None
    baseline: Path | None = None
    command: str | None = None
    scene: Path | None = None
    command_timeout: float = 3600.0
    model: ModelSettings | None = None
    blind: bool = False
    steps: int = 20
    repair_steps: int = 8
    sources: SourceSettings = field(default_factory=SourceSettings)
    judge: ModelSettings | None = None
    rounds: int = 5
    seconds: float | None = None


class Places:
    def __init__(self, out: Path) -> None:
        self.root = out.resolve()
        self.journal, self.page = self.root / "make.json", self.root / "make.html"
        self.rounds, self.best = self.root / "rounds", self.root / "best"
        self.world, self.work = self.root / "world", self.root / "work"
        self.findings, self.log = self.root / "findings.json", self.root / "producer.log"
        self.prompt = self.root / "brief.md"
        self.seal, self.set_aside = self.root / ".seal", self.root / "set-aside"

    def round(self, number: int) -> Path:
        return self.rounds / str(number)


@dataclass(frozen=True)
class ProducerTask:
    """What a producer is asked for one round."""

    number: int
    last: Result | None
    seconds: float | None
    """What is left of the job's time."""


@dataclass(frozen=True)
class ProducerOutput:
    folder: Path
    scene: str
    """Within it."""
    declared: Path | None
    notes: list[str] = field(default_factory=list)


class Halt(Exception):
    """The loop cannot go on, and a later run may."""

    def __init__(self, cause: Cause, says: str) -> None:
        super().__init__(says)
        self.cause, self.says = cause, says


class Producer(Protocol):
    name: str

    @property
    def tokens(self) -> int:
        """All that it is known to have spent on this job."""

    def produce(self, order: ProducerTask, token_budget: int) -> ProducerOutput:
        """Raises `Halt`."""
