"""A model's opinion, the policy and a person's decision as words, the same in every view."""

from sceneproof.acceptance.result import AppliedPolicy, Decision, Opinion
from sceneproof.report import text
from sceneproof.report.printer import Piece

_ANSWERS = {"needs_person": "needs a person", "needs_context": "needs context"}
_DECIDED = {"accept": "Accepted", "reject": "Rejected", "more": "More asked for"}


def headline(opinion: Opinion) -> str:
    """`needs a person, high risk`."""
    if opinion.error is not None:
        return "no answer"
    risk = f", {opinion.risk} risk" if opinion.risk else ""
    return _ANSWERS.get(opinion.answer, opinion.answer) + risk


def particulars(opinion: Opinion) -> list[tuple[str, str]]:
    """Each with its label."""
    return [
        *([("Could go wrong", opinion.could_go_wrong)] if opinion.could_go_wrong else []),
        *((f"Quotes {quote.source}", f'"{quote.text}"') for quote in opinion.quotes),
        *([("Missing", "; ".join(opinion.missing))] if opinion.missing else []),
        *(("Not relied on", doubt) for doubt in opinion.doubts),
    ]


def decided(decision: Decision) -> str:
    return _DECIDED[decision.answer]


def lines(opinion: Opinion | None, policy: AppliedPolicy | None, whole: bool) -> list[list[Piece]]:
    """For a terminal. Unless `whole`, without the quotes."""
    if opinion is None:
        return []
    lead = (f"{opinion.role.capitalize()}: {headline(opinion)}. ", "bold")
    found: list[list[Piece]] = [[lead, text.prose(opinion.error or opinion.reasons)]]
    for label, words in particulars(opinion):
        if whole or label in ("Missing", "Not relied on"):
            found.append([(f"{label}: ", "dim"), text.prose(words)])
    return found + ([[("Policy: ", "dim"), policy.says]] if policy else [])
