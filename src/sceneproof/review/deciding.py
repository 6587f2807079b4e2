"""Record a person's answer to a question."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from sceneproof.acceptance.contract import fingerprint
from sceneproof.acceptance.declared import PREFIX
from sceneproof.acceptance.result import AppliedPolicy, Opinion
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.review import opinions
from sceneproof.review.evidence_index import EvidenceIndex
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.records import Answer, LastCheck, OpenQuestion, Ruling, signature, storable
from sceneproof.review.submitting import changed_file

_NOT_QUESTIONS = {
    "check": "is a measurement, which no decision changes. Repair the scene or change the contract",
    "rule": "is a rule, which no decision changes. Repair the scene, or set it in `rules`",
    "gap": "is a gap. Settle it in the contract: make it advisory, or an `ask` or `evidence`",
}


@dataclass(frozen=True)
class Decided:
    ruling: Ruling
    scene: str
    notes: list[str]


@dataclass(frozen=True)
class OpenItem:
    question: OpenQuestion
    opinion: Opinion | None
    policy: AppliedPolicy


def open_items(review: Path, row: str | None = None) -> tuple[LastCheck, list[OpenItem]]:
    """What awaits a person in the last check, or the one row named, whatever its state."""
    folder = ReviewFolder(review)
    last, waiting = folder.last_check(), []
    for question in last.questions if row is None else [_question(row, last)]:
        given = [each.opinion for each in opinions.advice_on(question.basis, folder.advice)]
        ruling = opinions.ruling_for(question, last, folder.rulings)
        disputed = opinions.objected(question.id, folder.rulings)
        applied = opinions.apply_policy(question.delegated, given, ruling is not None, disputed)
        closed = applied.closed or question.closed
        settled = closed or (ruling is not None and ruling.answer != "more")
        if row is not None or not (settled or question.blocked):
            waiting.append(OpenItem(question, given[-1] if given else None, applied))
    return last, waiting


def decide(
    row: str,
    answer: Answer,
    review: Path,
    by: str,
    note: str | None = None,
    shown: LastCheck | None = None,
) -> Decided:
    """It applies to the revision, the scope and the evidence of the folder's last check.

    `shown` is the check that the person was looking at.
    """
    by = signature(by, "decides")
    folder = ReviewFolder(review)
    last = folder.last_check()
    if shown is not None and shown != last:
        raise InputError("another check has run since this was shown. Run `decide` again.")
    question = _question(row, last)
    asked = (key for each in last.questions for key in each.requests)
    holdings = EvidenceIndex.read(folder, last.revision, asked)
    if not holdings.bear_out(question.evidence, question.requests):
        raise InputError(
            f"the evidence for {row} is not what the last check showed. "
            "Check the scene again, look at it, then decide."
        )
    notes = list(question.caveats) if answer == "accept" else []
    if changed := changed_file(folder, last):
        notes.append(f"{changed} has changed since; this decision is not about the changed scene.")
    ruling = folder.add_ruling(
        revision=last.revision,
        scope=last.scope,
        evidence=question.evidence,
        id=question.id,
        says=question.says,
        answer=answer,
        by=by,
        wording=fingerprint(question.item.meaning) if question.item else None,
        note=storable(note or "").strip() or None,
    )
    return Decided(ruling, last.scene, notes)


def _question(row: str, last: LastCheck) -> OpenQuestion:
    questions = {question.id: question for question in last.questions}
    if row not in questions and row not in last.others and PREFIX + row in questions:
        row = PREFIX + row
    if row in last.others:
        unasked = "was not asked in the last check. Mend what that check reported, and run it again"
        raise InputError(f"{row} {_NOT_QUESTIONS.get(last.others[row], unasked)}.")
    if not questions:
        raise InputError("the last check with this review folder had no question to decide.")
    if row not in questions:
        raise InputError(f'no question has the id "{row}". {wording.suggestion(row, questions)}')
    if blocked := questions[row].blocked:
        raise InputError(f"{row} cannot be decided: {blocked}.")
    return questions[row]
