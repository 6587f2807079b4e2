"""A model sorts the declared items of the last check, and code verifies what it quotes."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from sceneproof.acceptance.contract import fingerprint
from sceneproof.acceptance.result import Opinion, Quote
from sceneproof.basics.errors import InputError, LimitError
from sceneproof.basics.files import read_text
from sceneproof.basics.progress import Progress, silent
from sceneproof.basics.wording import storable
from sceneproof.models.messages import ModelError
from sceneproof.models.settings import ModelSettings
from sceneproof.review.adviser import Adviser, question_for
from sceneproof.review.decisions import Answers, answers_since
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.records import LastCheck, OpenQuestion

_PRODUCERS_SOURCES = ("item", "scene")
"""The sources that the producer wrote."""
_FEWEST_WORDS = 3
_LONGEST_SHOWN = 80
_LOOKALIKES = str.maketrans("\u2018\u2019“”–—", "''\"\"--", "`*")
_MOST_CHARACTERS = 200_000


class Cited(BaseModel):
    source: str
    text: str


class Sorting(BaseModel):
    quotes: list[Cited]
    reasons: str = Field(min_length=1)
    could_go_wrong: str = Field(min_length=1)
    missing: list[str]
    answer: Literal["routine", "needs_person", "needs_context"]
    risk: Literal["low", "medium", "high"] | None = None


@dataclass(frozen=True)
class TriagedItem:
    question: OpenQuestion
    answers: Answers
    error: str | None = None
    """Why the model gave no opinion this time."""


def triage(
    review: Path, settings: ModelSettings, context: Sequence[Path] = (), progress: Progress = silent
) -> list[TriagedItem]:
    """One call for each undecided item, so that no item's text can sway another's opinion.

    Each opinion is kept as it comes, and the same question is never put to the same model again.
    """
    folder = ReviewFolder(review)
    last = folder.last_check()
    items = [question for question in last.questions if question.item is not None]
    if not items:
        raise InputError(
            "the last check with this review folder had no declared item. "
            "Check with --declared FILE, or list them under `declared` in the contract."
        )
    if changed := folder.changed_file(last):
        raise InputError(f"{changed} has changed since the last check. Check the scene again.")
    documents, adviser, done = _read_context(context), Adviser(settings, folder, progress), []
    for step, item in enumerate(items):
        progress(f"sorting {item.id}", step, len(items))
        sources, error = _sources(item, last) | documents, None
        question = question_for(
            "triage", {"risk_levels": last.risks.model_dump(), "sources": sources}
        )
        inputs = fingerprint([settings.name, question.text])
        asked = [advice.inputs for advice in folder.advice if advice.basis == item.basis]
        if answers_since(last, item, folder).ruling is None and asked[-1:] != [inputs]:
            try:
                opinion = _opinion(adviser.ask_for(Sorting, question), sources, item.caveats)
                fields = {"id": item.id, "basis": item.basis, "inputs": inputs}
                folder.advice.add(revision=last.revision, opinion=adviser.signed(opinion), **fields)
            except ModelError as failure:
                error = str(failure)
        done.append(TriagedItem(item, answers_since(last, item, folder), error))
    return done


def _opinion(said: Sorting, sources: Mapping[str, str], lacking: Sequence[str]) -> Opinion:
    """The reply with its quotes verified. `lacking` is context that is known to be missing."""
    quotes, doubts = [], []
    for cited in said.quotes:
        if fault := _quote_fault(cited, sources):
            shown = cited.text[:_LONGEST_SHOWN] + "…" * (len(cited.text) > _LONGEST_SHOWN)
            doubts.append(storable(f'Its quote "{shown}" {fault}.'))
        else:
            quotes.append(Quote(source=cited.source, text=storable(" ".join(cited.text.split()))))
    missing = [storable(each.strip()) for each in said.missing if each.strip()]
    if said.answer == "routine":
        if missing or lacking:
            doubt = "It calls the item routine while context is missing."
            doubts.append(" ".join([doubt, *lacking]))
        if all(quote.source in _PRODUCERS_SOURCES for quote in quotes):
            doubts.append("It quotes nothing of the owner's.")
        if said.risk in ("medium", "high"):
            doubts.append(f"It calls the item routine, yet of {said.risk} risk.")
    elif said.answer == "needs_person" and said.risk is None:
        doubts.append("It gives no level of risk.")
    return Opinion(
        role="triage",
        answer=said.answer,
        risk=said.risk if said.answer == "needs_person" else None,
        reasons=storable(said.reasons),
        could_go_wrong=storable(said.could_go_wrong),
        quotes=quotes,
        missing=missing,
        doubts=doubts,
    )


def _quote_fault(cited: Cited, sources: Mapping[str, str]) -> str | None:
    if cited.source not in sources:
        return "names a source that it was not given"
    words = _plain(cited.text)
    if words not in _plain(sources[cited.source]):
        return f"is not in {cited.source}"
    # Scripts without spaces have few words, and long ones.
    enough = len(re.findall(r"[a-z0-9]+|[^\W\da-z_]", words)) >= _FEWEST_WORDS
    return None if enough else "is too short to show anything"


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_LOOKALIKES).casefold().split())


def _sources(question: OpenQuestion, last: LastCheck) -> dict[str, str]:
    assert question.item is not None
    use = [f"Intended use: {last.intended_use}"] if last.intended_use else []
    sources = {
        "item": [f"{key}: {value}" for key, value in question.item.meaning.items()],
        "scene": [*question.facts, *question.caveats],
        "contract": [*use, *last.requirements],
    }
    return {name: "\n".join(lines) for name, lines in sources.items() if lines}


def _read_context(paths: Sequence[Path]) -> dict[str, str]:
    documents: dict[str, str] = {}
    for path in dict.fromkeys(paths):
        name = storable(path.name)
        if name in (*documents, *_PRODUCERS_SOURCES, "contract"):
            raise InputError(f'triage already has a source named "{name}". Rename {path}.')
        if path.suffix.lower() in (".pdf", ".xlsx", ".docx", ".png", ".jpg", ".jpeg"):
            raise InputError(f"--context takes text, Markdown or CSV. Save {path} as one of those.")
        documents[name] = "\n".join(read_text(path).splitlines())
    if sum(map(len, documents.values())) > _MOST_CHARACTERS:
        raise LimitError(f"--context is over {_MOST_CHARACTERS:,} characters. Give an extract.")
    return dict(sorted(documents.items()))
