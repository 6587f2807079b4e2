"""What a model's opinion counts for. This is the only place where one can close a row."""

from __future__ import annotations

from dataclasses import dataclass, field

from sceneproof.acceptance.contract import Ask, fingerprint
from sceneproof.acceptance.result import AppliedPolicy, Opinion
from sceneproof.review.evidence_index import EvidenceFile
from sceneproof.review.plan import PlannedCapture
from sceneproof.review.records import Advice, LastCheck, OpenQuestion, Ruling

_FAVOURABLE = ("consistent", "routine")


@dataclass(frozen=True)
class JudgeInput:
    """One `ask`, as it comes before the judge."""

    id: str
    ask: Ask
    basis: str
    ready: list[tuple[PlannedCapture, EvidenceFile]]
    missing: list[str]


@dataclass(frozen=True)
class JudgeOutput:
    opinions: list[Opinion] = field(default_factory=list)
    """On the present evidence, oldest first."""
    notes: list[str] = field(default_factory=list)
    unavailable: str | None = None
    """Why no call could even be tried."""


def ruling_for(question: OpenQuestion, last: LastCheck, rulings: list[Ruling]) -> Ruling | None:
    """The decision in force on a question of the last check, be it made since."""
    made = [each for each in rulings if (each.id, each.revision) == (question.id, last.revision)]
    if made and made[-1].time == question.decided:
        return made[-1]
    said = fingerprint(question.item.meaning) if question.item else None
    now = (last.scope, question.evidence, said)
    return next((r for r in made[-1:] if (r.scope, r.evidence, r.wording) == now), None)


def advice_on(basis: str | None, kept: list[Advice]) -> list[Advice]:
    """Oldest first."""
    return [advice for advice in kept if advice.basis == basis]


def objected(row: str, rulings: list[Ruling]) -> bool:
    """Whether a person's last word on the row, at any revision, was not to accept it."""
    made = [ruling for ruling in rulings if ruling.id == row]
    return bool(made) and made[-1].answer != "accept"


def apply_policy(
    delegated: bool, opinions: list[Opinion], decided: bool, disputed: bool
) -> AppliedPolicy:
    """`delegated`: the policy lets a model close the row. The last opinion is the one shown."""
    if not delegated:
        return AppliedPolicy(needs_person=True, says="Only a person may close it.")
    hindrance = _hindrance(opinions, decided, disputed)
    if hindrance is None:
        answer = opinions[-1].answer
        says = f'Closed on a model\'s "{answer}", as the policy allows. No person decided it.'
        return AppliedPolicy(needs_person=False, says=says, closed=True)
    return AppliedPolicy(needs_person=False, says=f"A model may close it, but {hindrance}.")


def _hindrance(opinions: list[Opinion], decided: bool, disputed: bool) -> str | None:
    if decided:
        return "a person's decision comes first"
    if disputed:
        return "a person has objected to it, so a person must"
    if not opinions or opinions[-1].error:
        return "none has given an opinion"
    if opinions[-1].answer not in _FAVOURABLE:
        return "its opinion leaves it open"
    if opinions[-1].doubts:
        return "its opinion is not well founded"
    # Or one could ask model after model until one agrees.
    if any(each.answer in ("concern", "needs_person") for each in opinions):
        return "an earlier opinion on the same evidence called for a person"
    return None
