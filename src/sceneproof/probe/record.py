"""What a probe found."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Outcome = Literal["caught", "unknown", "flagged", "missed"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Remedy(_Record):
    """A requirement that the scene as delivered was seen to PASS, and the faulty one to FAIL."""

    requirement: dict[str, Any]
    needs_baseline: bool
    """It compares with the scene as delivered, which `--baseline` must then name."""


class Planted(_Record):
    kind: str
    subject: str
    says: str
    """Reads on from the subject."""
    outcome: Outcome
    by: list[str]
    """The rows that newly failed, became UNKNOWN, or gave advice."""
    remedy: Remedy | None = None


class Probe(_Record):
    sceneproof: Literal[1] = 1
    scene: str
    contract: str
    revision: str
    seed: int
    planted: int
    caught: int
    unknown: int
    """Not caught, but a required row can no longer be decided."""
    flagged: int
    """Only an advisory row newly fails."""
    missed: int
    faults: list[Planted]
    notes: list[str]
