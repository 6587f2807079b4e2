"""The questions that a model adds, each kept only if its citations are real."""

from __future__ import annotations

import json
from collections.abc import Sequence
from importlib import resources

from pydantic import BaseModel, ConfigDict

from sceneproof.advisers.auditor.questions import AuditQuestion, Citation
from sceneproof.advisers.briefs.brief import locate
from sceneproof.models.door import Model
from sceneproof.models.messages import Question

ROLE = "auditor"
_MOST_ASKED = 200


class _Said(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Cited(_Said):
    record: str
    text: str


class Asked(_Said):
    question: str
    citations: list[Cited]


class Questions(_Said):
    questions: list[Asked]


def further_questions(
    model: Model, asked: list[AuditQuestion], records: list[Citation], images: Sequence[bytes]
) -> tuple[list[AuditQuestion], list[str]]:
    """Those that stand, and a note for each that does not. Raises ModelError."""
    asked = asked[:_MOST_ASKED]
    every = [*(citation for each in asked for citation in each.citations), *records]
    by_id = {f"R{number}": each for number, each in enumerate(every, 1)}
    document = {
        "already_asked": [each.question for each in asked],
        "records": {name: f"[{each.source}] {each.text}" for name, each in by_id.items()},
    }
    guide = resources.files(__package__).joinpath("auditor.md").read_text(encoding="utf-8")
    text = json.dumps(document, indent=1, ensure_ascii=False)
    kept, notes = [], []
    for each in model.ask_for(Questions, Question(ROLE, guide, text, images)).questions:
        citations = [
            Citation(source=record.source, text=cited.text)
            for cited in each.citations
            if (record := by_id.get(cited.record)) and locate(cited.text, record.text)
        ]
        if citations and len(citations) == len(each.citations):
            kept.append(
                AuditQuestion(
                    question=each.question, topic="other", by="model", citations=citations
                )
            )
        else:
            notes.append(f"Set aside, because its citation could not be found: {each.question}")
    return kept, notes
