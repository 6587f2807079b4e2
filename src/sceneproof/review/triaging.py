"""Have a model sort the declared items of the last check."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from sceneproof.acceptance.contract import fingerprint
from sceneproof.acceptance.result import AppliedPolicy, Opinion
from sceneproof.advisers import triage as adviser
from sceneproof.basics.errors import InputError, LimitError
from sceneproof.basics.files import read_text
from sceneproof.basics.progress import Progress, silent
from sceneproof.models.door import Model
from sceneproof.models.messages import ModelError, UnreadableReply
from sceneproof.models.settings import REPLAY, ModelSettings
from sceneproof.review import opinions
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.records import LastCheck, OpenQuestion, storable
from sceneproof.review.submitting import changed_file

_MOST_CHARACTERS = 200_000
_OWN = (*adviser.PRODUCERS, "contract")


@dataclass(frozen=True)
class Sorted:
    question: OpenQuestion
    opinion: Opinion | None
    policy: AppliedPolicy
    error: str | None = None


def triage(
    review: Path, settings: ModelSettings, context: Sequence[Path] = (), progress: Progress = silent
) -> list[Sorted]:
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
    if changed := changed_file(folder, last):
        raise InputError(f"{changed} has changed since the last check. Check the scene again.")
    documents, done, outage = _read_context(context), [], None

    @cache
    def model() -> Model:
        made = Model(settings, notify=lambda note: progress(note, 0, 1))
        made.record_to(folder.calls)
        return made

    for step, question in enumerate(items):
        progress(f"sorting {question.id}", step, len(items))
        sources, error = _sources(question, last) | documents, None
        inputs = fingerprint([settings.name, adviser.question_for(sources, last.risks).text])
        kept = opinions.advice_on(question.basis, folder.advice)
        decided = opinions.ruling_for(question, last, folder.rulings) is not None
        if not decided and not (kept and kept[-1].inputs == inputs):
            try:
                if outage is not None:
                    raise outage
                opinion = adviser.triage(model(), sources, last.risks, question.caveats)
                time = datetime.now(UTC).isoformat(timespec="seconds")
                signed = opinion.model_copy(update={"model": storable(settings.name), "time": time})
                facts = {"id": question.id, "basis": question.basis, "inputs": inputs}
                kept.append(folder.add_advice(revision=last.revision, opinion=signed, **facts))
            except ModelError as failure:
                error = str(failure)
                passing = isinstance(failure, UnreadableReply) or settings.route[0] == REPLAY
                outage = None if passing else failure
        given = [advice.opinion for advice in kept]
        disputed = opinions.objected(question.id, folder.rulings)
        applied = opinions.apply_policy(question.delegated, given, decided, disputed)
        done.append(Sorted(question, given[-1] if given else None, applied, error))
    return done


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
        if name in documents or name in _OWN:
            raise InputError(f'triage already has a source named "{name}". Rename {path}.')
        if path.suffix.lower() in (".pdf", ".xlsx", ".docx", ".png", ".jpg", ".jpeg"):
            raise InputError(f"--context takes text, Markdown or CSV. Save {path} as one of those.")
        documents[name] = "\n".join(read_text(path).splitlines())
    if sum(map(len, documents.values())) > _MOST_CHARACTERS:
        raise LimitError(f"--context is over {_MOST_CHARACTERS:,} characters. Give an extract.")
    return dict(sorted(documents.items()))
