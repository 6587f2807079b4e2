"""A job's options and paths, and what it exchanges with a producer."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from sceneproof.acceptance.result import Result
from sceneproof.builder.assets.sources.settings import SourceSettings
from sceneproof.make.journal import Cause
from sceneproof.models.settings import ModelSettings
from sceneproof.workflows.options import MakeFlags

DECLARED, LOCK = "declared.yaml", ".lock"
SCENE, CHECK = "scene", "check"
"""The folders of a round."""


@dataclass(frozen=True, kw_only=True)
class MakeOptions(MakeFlags):
    model: ModelSettings | None
    judge_model: ModelSettings | None
    sources: SourceSettings


class JobPaths:
    """The files and folders within a job's folder."""

    def __init__(self, out: Path) -> None:
        self.root = out.resolve()
        self.journal, self.page = self.root / "make.json", self.root / "make.html"
        self.rounds, self.best = self.root / "rounds", self.root / "best"
        self.world, self.work = self.root / "world", self.root / "work"
        self.findings, self.log = self.root / "findings.json", self.root / "producer.log"
        self.prompt = self.root / "brief.md"
        self.guard, self.set_aside = self.root / ".seal", self.root / "set-aside"

    def round(self, number: int) -> Path:
        return self.rounds / str(number)


@dataclass(frozen=True)
class ProducerTask:
    """What a producer is asked for one round."""

    number: int
    last: Result | None
    """The result of the round before."""
    seconds: float | None
    """What is left of the job's time."""


@dataclass(frozen=True)
class ProducerOutput:
    folder: Path
    scene: str
    """Relative to `folder`."""
    declared: Path | None
    notes: list[str] = field(default_factory=list)


class Halt(Exception):
    """Ends the loop. A later run may resume the job."""

    def __init__(self, cause: Cause, says: str) -> None:
        super().__init__(says)
        self.cause, self.says = cause, says


class Producer(Protocol):
    name: str

    @property
    def tokens(self) -> int:
        """All that it is known to have spent on this job."""

    def produce(self, task: ProducerTask, token_budget: int, /) -> ProducerOutput:
        """Raises `Halt`."""
