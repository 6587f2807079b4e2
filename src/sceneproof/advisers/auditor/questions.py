"""An audit, as `sceneproof audit --json` prints it."""

from typing import Literal

from pydantic import BaseModel, Field

Topic = Literal["suspect", "part", "motion", "material", "other"]


class Citation(BaseModel):
    source: str
    text: str


class AuditQuestion(BaseModel):
    question: str
    topic: Topic
    by: Literal["measurement", "model"] = "measurement"
    subjects: list[str] = Field(default_factory=list)
    citations: list[Citation]


class Audit(BaseModel):
    sceneproof: Literal[1] = 1
    scene: str
    revision: str
    questions: list[AuditQuestion]
    notes: list[str] = Field(default_factory=list)
    model: str | None = None
    error: str | None = None
    """Why the model added nothing."""
