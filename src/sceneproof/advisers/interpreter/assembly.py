"""From a model's proposal to the requirements that the owner is shown."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sceneproof.acceptance.contract import Ask
from sceneproof.advisers.briefs.brief import Brief
from sceneproof.advisers.interpreter.axes import unlikely_axes
from sceneproof.advisers.interpreter.citing import FoundQuote, ProposalError, cite, source_of
from sceneproof.advisers.interpreter.conflicts import find_disputes
from sceneproof.advisers.interpreter.coverage import uncovered
from sceneproof.advisers.interpreter.proposal import Proposal
from sceneproof.advisers.interpreter.vetting import Vetted, vet
from sceneproof.advisers.writing import CommentedRequirement, RequirementIds, flow


@dataclass
class Interpretation:
    intended_use: str | None = None
    agreed: list[CommentedRequirement] = field(default_factory=list)
    unsettled: list[CommentedRequirement] = field(default_factory=list)
    """Conflicts, open questions and proposals that could not be verified, as required gaps."""
    uncovered: list[CommentedRequirement] = field(default_factory=list)
    pictures: int = 0
    faults: list[str] = field(default_factory=list)
    """What the model could mend."""
    notes: list[str] = field(default_factory=list)


def assemble(
    proposal: Proposal, brief: Brief, folder: Path, budget: int, up: str
) -> Interpretation:
    """`folder` is the contract's, `budget` its most pictures, and `up` the scene's up axis."""
    made, names = Interpretation(), RequirementIds()
    vetted = [vet(each, brief, folder) for each in proposal.requirements]
    made.pictures = _ration(vetted, budget)
    accounted: list[FoundQuote] = []

    def unsettled(name: str, gap: str, source: str, *held: dict[str, Any]) -> None:
        written = {"id": names.new(name), "gap": gap} | ({"source": source} if source else {})
        made.unsettled.append(
            CommentedRequirement(written, [f"Not adopted: {flow(each)}" for each in held])
        )

    reported = []
    for conflict in proposal.conflicts:
        try:
            sides = [cite(quote, brief) for quote in conflict.quotes]
            if sum(each.binds for each in sides) < 2:
                raise ProposalError("it does not quote two authoritative statements")
            reported.append((conflict.about, sides))
        except ProposalError as fault:
            made.faults.append(f"The conflict about {conflict.about}: {fault}.")
            gap = f"The interpreter saw a conflict about {conflict.about}, but {fault}"
            unsettled("conflict", gap, "")
    for dispute in find_disputes(vetted, reported, brief):
        held = [each.proposed.requirement for each in dispute.withheld]
        gap = f"The brief disagrees with itself about {dispute.about}, so no target is set"
        unsettled("conflict", gap, source_of(dispute.citations), *held)
        accounted += dispute.citations
        vetted = [each for each in vetted if each not in dispute.withheld]
    for each in vetted:
        name, source = each.proposed.id, source_of(each.citations)
        if each.fault is None:
            adopted = {"id": names.new(name), **each.written, "source": source}
            made.agreed.append(
                CommentedRequirement(adopted, [*unlikely_axes(each.sides, each.citations, up)])
            )
            continue
        made.faults.append(f"{name}: {each.fault}.")
        gap = f"The interpreter's proposal was not adopted: {each.fault}"
        unsettled(name, gap, source, each.proposed.requirement)
        accounted += each.citations
    for passage in brief.passages:
        if passage.role == "question":
            unsettled("open-question", f"Open question: {passage.text}", passage.place)
    use = _use(proposal, brief, made)
    excuses = {each.passage: each.why for each in proposal.background}
    for left in uncovered(brief, vetted, accounted, use, excuses):
        written = {"id": names.new("not-covered"), "gap": f"No requirement covers {left.says}"}
        excuse = f" (the interpreter took it for background: {left.excuse})" if left.excuse else ""
        written |= {"source": left.place + excuse}
        written |= {} if left.required else {"severity": "advisory"}
        made.uncovered.append(CommentedRequirement(written))
        if left.required:
            made.faults.append(f"{left.passage or left.place}: no requirement covers {left.says}.")
    return made


def _ration(vetted: list[Vetted], budget: int) -> int:
    """The pictures planned. A question that would break the budget gets a fault."""
    planned: set[object] = set()
    for each in sorted(vetted, key=lambda each: each.written.get("severity") == "advisory"):
        if isinstance(ask := each.body, Ask):
            wanted = planned | {(shot, ask.size) for shot in ask.shots}
            if len(wanted) > budget:
                each.fault = f"it takes the pictures to {len(wanted)}, past the budget of {budget}"
            else:
                planned = wanted
    return len(planned)


def _use(proposal: Proposal, brief: Brief, made: Interpretation) -> FoundQuote | None:
    if proposal.intended_use is None:
        return None
    try:
        use = cite(proposal.intended_use, brief)
        if not use.binds or use.passage.form == "picture":
            raise ProposalError("it is not quoted from authoritative text")
    except ProposalError as fault:
        made.faults.append(f"intended_use: {fault}.")
        made.notes.append(f"The proposed intended use was left out: {fault}.")
        return None
    made.intended_use = use.text
    return use
