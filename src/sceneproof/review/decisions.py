"""A person's decisions: recording one, and what decisions and opinions count for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sceneproof.acceptance.contract import fingerprint
from sceneproof.acceptance.declared import PREFIX
from sceneproof.acceptance.result import AppliedPolicy, Decision, Opinion
from sceneproof.acceptance.rows import awaiting, passing
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.statuses import NextAction
from sceneproof.basics.wording import storable
from sceneproof.checks.outcome import Outcome, failed
from sceneproof.review.evidence import EvidenceIndex
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.measured import MeasuredScene
from sceneproof.review.records import Answer, LastCheck, OpenQuestion, Ruling, signature

_DONE = {"accept": "accepted", "reject": "rejected", "more": "sent back for more evidence"}
_FAVOURABLE = ("consistent", "routine")
_NOT_QUESTIONS = {
    "check": "is a measurement, which no decision changes. Repair the scene or change the contract",
    "rule": "is a rule, which no decision changes. Repair the scene, or set it in `rules`",
    "gap": "is a gap. Settle it in the contract: make it advisory, or an `ask` or `evidence`",
}


class Answers:
    """What people and models have said about one question, on its present evidence."""

    def __init__(self, question: OpenQuestion, ruling: Ruling | None, folder: ReviewFolder) -> None:
        """`ruling` is the decision in force."""
        self.question, self.ruling = question, ruling
        advice = folder.advice if question.basis else []
        self.opinions = [each.opinion for each in advice if each.basis == question.basis]
        self.disputed = is_disputed(question.id, folder)

    @property
    def opinion(self) -> Opinion | None:
        return self.opinions[-1] if self.opinions else None

    @property
    def policy(self) -> AppliedPolicy:
        """This is the only place where a model's opinion can close a row."""
        if not self.question.delegated:
            return AppliedPolicy(needs_person=True, says="Only a person may close it.")
        if obstacle := self._obstacle():
            return AppliedPolicy(needs_person=False, says=f"A model may close it, but {obstacle}.")
        answer = self.opinions[-1].answer
        says = f'Closed on a model\'s "{answer}", as the policy allows. No person decided it.'
        return AppliedPolicy(needs_person=False, says=says, closed=True)

    @property
    def row_fields(self) -> dict[str, Any]:
        """The row's `decision`, `opinion` and `policy`."""
        decision = None
        if ruling := self.ruling:
            time = ruling.time.isoformat(timespec="seconds")
            decision = Decision(answer=ruling.answer, by=ruling.by, note=ruling.note, time=time)
        return {"decision": decision, "opinion": self.opinion, "policy": self.policy}

    def outcome(self, caveats: list[str]) -> Outcome | None:
        """None while nobody has answered. `caveats` are noted beside a person's acceptance."""
        row, ruling = self.question.id, self.ruling
        if ruling is None:
            return passing(row, self.policy.says) if self.policy.closed else None
        told = _told(ruling)
        if ruling.answer == "accept":
            return passing(row, f"{told[0].upper()}{told[1:]}.", *caveats)
        if ruling.answer == "reject":
            return Outcome([failed(row, "rejected", f"was {told}")], inspected=0)
        return awaiting(row, "more", f"was {told}", NextAction.PROVIDE_EVIDENCE)

    def _obstacle(self) -> str | None:
        if self.ruling is not None:
            return "a person's decision comes first"
        if self.disputed:
            return "a person has objected to it, so a person must"
        if self.opinion is None or self.opinion.error:
            return "none has given an opinion"
        if self.opinion.answer not in _FAVOURABLE:
            return "its opinion leaves it open"
        if self.opinion.doubts:
            return "its opinion is not well founded"
        # Otherwise one could ask model after model until one agrees.
        if any(each.answer in ("concern", "needs_person") for each in self.opinions):
            return "an earlier opinion on the same evidence called for a person"
        return None


def is_disputed(row: str, folder: ReviewFolder) -> bool:
    """Whether a person's last word on the row, at any revision, was not to accept it."""
    made = [ruling for ruling in folder.rulings if ruling.id == row]
    return bool(made) and made[-1].answer != "accept"


def ruling_on(
    question: OpenQuestion, measured: MeasuredScene, evidence: EvidenceIndex, folder: ReviewFolder
) -> tuple[Ruling | None, list[str]]:
    """The decision in force, or else a note on the one that has lapsed."""
    made = [ruling for ruling in folder.rulings if ruling.id == question.id]
    if not made:
        return None, []
    latest = ([ruling for ruling in made if ruling.revision == measured.revision] or made)[-1]
    if latest.revision != measured.revision:
        what = "scene"
    elif latest.scope != measured.scope_digest:
        what = "contract's scope"
    elif latest.wording != _wording(question):
        what = "declared item"
    elif not evidence.matches(latest.evidence, question.requests):
        what = "evidence"
    else:
        return latest, []
    return None, [f"A decision has lapsed, because the {what} changed. It was {_told(latest)}."]


def answers_since(last: LastCheck, question: OpenQuestion, folder: ReviewFolder) -> Answers:
    """The answers to a question of the last check, counting those that were given after it."""
    made = [r for r in folder.rulings if (r.id, r.revision) == (question.id, last.revision)]
    shown = (last.scope, question.evidence, _wording(question))
    for ruling in made[-1:]:
        was_in_force = ruling.time == question.decided
        if was_in_force or (ruling.scope, ruling.evidence, ruling.wording) == shown:
            return Answers(question, ruling, folder)
    return Answers(question, None, folder)


def open_items(
    review: Path, row: str | None = None
) -> tuple[LastCheck, list[tuple[OpenQuestion, Answers]]]:
    """What awaits a person in the last check, or the one row named, whatever its state."""
    folder = ReviewFolder(review)
    last, waiting = folder.last_check(), []
    for question in last.questions if row is None else [_question(row, last)]:
        answers = answers_since(last, question, folder)
        decided = answers.ruling is not None and answers.ruling.answer != "more"
        settled = decided or answers.policy.closed or question.closed
        if row is not None or not (settled or question.blocked):
            waiting.append((question, answers))
    return last, waiting


@dataclass(frozen=True)
class Decided:
    ruling: Ruling
    scene: str
    notes: list[str]


def decide(
    row: str,
    answer: Answer,
    review: Path,
    by: str,
    note: str | None = None,
    shown: LastCheck | None = None,
) -> Decided:
    """Records a decision on the revision, the scope and the evidence of the folder's last check.

    `shown` is the check that the person was looking at.
    """
    by = signature(by, "decides")
    folder = ReviewFolder(review)
    last = folder.last_check()
    if shown is not None and shown != last:
        raise InputError("another check has run since this was shown. Run `decide` again.")
    question = _question(row, last)
    asked = (key for each in last.questions for key in each.requests)
    evidence = EvidenceIndex.read(folder, last.revision, asked)
    if not evidence.matches(question.evidence, question.requests):
        raise InputError(
            f"the evidence for {row} is not what the last check showed. "
            "Check the scene again, look at it, then decide."
        )
    notes = list(question.caveats) if answer == "accept" else []
    if changed := folder.changed_file(last):
        notes.append(f"{changed} has changed since; this decision is not about the changed scene.")
    ruling = folder.rulings.add(
        revision=last.revision,
        scope=last.scope,
        evidence=question.evidence,
        id=question.id,
        says=question.says,
        answer=answer,
        by=by,
        wording=_wording(question),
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


def _wording(question: OpenQuestion) -> str | None:
    return fingerprint(question.item.meaning) if question.item else None


def _told(ruling: Ruling) -> str:
    note = f': "{ruling.note}"' if ruling.note else ""
    return f"{_DONE[ruling.answer]} by {ruling.by} on {ruling.time:%Y-%m-%d}{note}"
