"""`make.json`: the rounds of one job, and what they cost."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from sceneproof.acceptance.result import Approved
from sceneproof.basics.formats import read_record
from sceneproof.basics.statuses import Verdict

Cause = Literal[
    "accepted", "rounds", "tokens", "time", "no_progress", "producer_failed", "scope_altered",
    "fix_environment", "review_specification", "provide_evidence", "review_finding",
]  # fmt: skip


class Cost(BaseModel):
    seconds: float = Field(default=0, ge=0)
    tokens: int = Field(default=0, ge=0)
    """Of the builder and the judge. A command's are not known."""


class Round(Cost):
    """One revision. Its files and its result are in `rounds/<number>/`."""

    number: int = Field(ge=1)
    producer: str
    scene: str
    """Relative to the round's `scene/`."""
    revision: str | None = None
    verdict: Verdict | None = None
    """Null until it is checked."""
    decisions: int = 0
    """The decisions that people made on this revision."""
    progress: bool = True
    notes: list[str] = Field(default_factory=list)


class Breach(BaseModel):
    """A file of the owner's that changed while the producer ran. It was put back."""

    round: int
    path: str
    what: Literal["added", "changed", "removed"]
    kept: str | None = None
    """Where the other version is, within the job's folder."""


class Stop(BaseModel):
    cause: Cause
    who: str
    """Who must act."""
    says: str


class Journal(BaseModel):
    sceneproof: Literal[1]
    brief: str
    """A hash of the brief or the prompt."""
    title: str
    built_by: Literal["builder", "command"]
    blind: bool = False
    approvals: list[Approved] = Field(default_factory=list)
    """Every approval that a round was checked under."""
    rounds: list[Round] = Field(default_factory=list)
    unfinished: Cost = Field(default_factory=Cost)
    """Spent on a round that has no revision yet."""
    best: int | None = None
    breaches: list[Breach] = Field(default_factory=list)
    stop: Stop | None = None

    @property
    def spent(self) -> Cost:
        costs = [*self.rounds, self.unfinished]
        return Cost(seconds=sum(c.seconds for c in costs), tokens=sum(c.tokens for c in costs))

    @property
    def verdict(self) -> Verdict:
        """The best round's, but never ACCEPT for a job that stopped for another reason."""
        best = next((each.verdict for each in self.rounds if each.number == self.best), None)
        cause = self.stop and self.stop.cause
        if best is None or cause in ("producer_failed", "fix_environment"):
            return Verdict.ERROR
        return Verdict.NEEDS_REVIEW if best is Verdict.ACCEPT and cause != "accepted" else best


def read_journal(path: Path) -> Journal:
    return read_record(path, Journal, "Restore it, or name a new --out")
