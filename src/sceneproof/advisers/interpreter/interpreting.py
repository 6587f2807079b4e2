"""Asks the model for a proposal, and sorts it into requirements and gaps for the owner."""

import inspect
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from sceneproof.acceptance.contract import Ask
from sceneproof.advisers.briefs.brief import Brief
from sceneproof.advisers.interpreter.gaps import find_disputes, uncovered
from sceneproof.advisers.interpreter.proposal import (
    FoundQuote,
    Proposal,
    ProposalError,
    cite,
    source_of,
)
from sceneproof.advisers.interpreter.vetting import VettedRequirement, unlikely_axes, vet
from sceneproof.advisers.writing import CommentedRequirement, RequirementIds, flow
from sceneproof.basics import wording
from sceneproof.checks.base import Check, StageCheck
from sceneproof.checks.registry import CHECKS
from sceneproof.checks.repetition import Repetition
from sceneproof.models.client import Model
from sceneproof.models.messages import ModelError, Question
from sceneproof.report.reference import MARKED

_ROLE = "interpreter"
_ROWS_SHOWN = 100
_AGAIN = """
If the document has `faults`, code found them in `your_last_reply`. Send the whole reply again, with
them mended. What is still at fault then becomes a gap for the owner.
"""
_PLAIN = {str: "text", int: "whole number", float: "number", bool: "true|false", Path: "file"}


@dataclass
class Interpretation:
    sources: str = ""
    """The brief's files and their roles, in words."""
    intended_use: str | None = None
    agreed: list[CommentedRequirement] = field(default_factory=list)
    unsettled: list[CommentedRequirement] = field(default_factory=list)
    """Conflicts, open questions and proposals that could not be verified, as required gaps."""
    uncovered: list[CommentedRequirement] = field(default_factory=list)
    pictures: int = 0
    faults: list[str] = field(default_factory=list)
    """Mistakes to send back to the model."""
    notes: list[str] = field(default_factory=list)


def interpret(
    brief: Brief, scene: dict[str, Any], model: Model, folder: Path, budget: int
) -> Interpretation:
    """Asks the model, and sends its faults back once. Raises ModelError if no reply is usable."""
    guide = resources.files(__package__).joinpath("interpreter.md").read_text(encoding="utf-8")
    instructions = f"{guide}\n{reference()}\n{_AGAIN}"
    document = {"brief": _brief_data(brief), "capture_budget": budget, "scene": scene}
    up = scene["up_axis"].lower()

    def ask(more: dict[str, Any], tries: int) -> Proposal:
        text = json.dumps(document | more, indent=1, ensure_ascii=False)
        return model.ask_for(Proposal, Question(_ROLE, instructions, text, brief.images), tries)

    first = ask({}, 2)
    made = _assemble(first, brief, folder, budget, up)
    if not made.faults:
        return made
    try:
        second = ask({"your_last_reply": first.model_dump(), "faults": made.faults}, 1)
    except ModelError as error:
        made.notes.append(f"The faults were sent back, but the first reply stands: {error}")
        return made
    mended = _assemble(second, brief, folder, budget, up)
    mended.notes.append(f"The first reply was sent back: {wording.listing(made.faults, 5)}")
    kept = {each.id for each in second.requirements}
    mended.notes += [
        f"The interpreter then withdrew {each.id}: {flow(each.requirement)}"
        for each in first.requirements
        if each.id not in kept
    ]
    return mended


def _brief_data(brief: Brief) -> list[dict[str, Any]]:
    """The passages by source. No folder is named, so that a recording replays elsewhere."""
    rows: Counter[str] = Counter()
    sources: dict[str, dict[str, Any]] = {
        each.name: {"source": each.name, "passages": []}
        | ({"note": each.note} if each.note else {})
        | ({"columns": each.columns} if each.columns else {})
        for each in brief.sources
    }
    for each in brief.passages:
        source = sources.setdefault(each.source, {"source": each.place, "passages": []})
        rows[each.source] += each.form == "row"
        if rows[each.source] > _ROWS_SHOWN:
            source["rows_not_shown"] = rows[each.source] - _ROWS_SHOWN
        else:
            source["passages"].append({"id": each.id, "role": each.role, each.form: each.text})
    return list(sources.values())


def _assemble(
    proposal: Proposal, brief: Brief, folder: Path, budget: int, up: str
) -> Interpretation:
    """`folder` is the contract's, `budget` its most pictures, and `up` the scene's up axis."""
    made, names = Interpretation(), RequirementIds()
    vetted = [vet(each, brief, folder) for each in proposal.requirements]
    made.pictures = _apply_budget(vetted, budget)
    accounted: list[FoundQuote] = []

    def unsettled(name: str, gap: str, source: str, *held: dict[str, Any]) -> None:
        written = {"id": names.new(name), "gap": gap} | ({"source": source} if source else {})
        comments = [f"Not adopted: {flow(each)}" for each in held]
        made.unsettled.append(CommentedRequirement(written, comments))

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
            doubts = unlikely_axes(each.sides, each.citations, up)
            made.agreed.append(CommentedRequirement(adopted, list(doubts)))
            continue
        made.faults.append(f"{name}: {each.fault}.")
        gap = f"The interpreter's proposal was not adopted: {each.fault}"
        unsettled(name, gap, source, each.proposed.requirement)
        accounted += each.citations
    for passage in brief.passages:
        if passage.role == "question":
            unsettled("open-question", f"Open question: {passage.text}", passage.place)
    use = _intended_use(proposal, brief, made)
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


def _apply_budget(vetted: list[VettedRequirement], budget: int) -> int:
    """Gives a fault to each question that would exceed the budget, and counts the pictures."""
    planned: set[object] = set()
    for each in sorted(vetted, key=lambda each: each.written.get("severity") == "advisory"):
        if isinstance(ask := each.body, Ask):
            wanted = planned | {(shot, ask.size) for shot in ask.shots}
            if len(wanted) > budget:
                each.fault = f"it takes the pictures to {len(wanted)}, past the budget of {budget}"
            else:
                planned = wanted
    return len(planned)


def _intended_use(proposal: Proposal, brief: Brief, made: Interpretation) -> FoundQuote | None:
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


def reference() -> str:
    """The checks and their parameters, as the interpreter is told of them."""
    shared = {name: f for name, f in Check.model_fields.items() if name != "optional"}
    shared |= Repetition.model_fields
    lines = ["All but those marked (no select) take:", *_parameters(shared)]
    for kind, check in CHECKS.items():
        selects = not issubclass(check, StageCheck)
        marks = " (no select)" * (not selects) + " (needs a baseline scene)" * check.needs_baseline
        lines += ["", f"## {kind}{marks}", " ".join((inspect.getdoc(check) or "").split())]
        inherited = Check.model_fields if selects else {}
        lines += _parameters({n: f for n, f in check.model_fields.items() if n not in inherited})
    return "\n".join(lines)


def _parameters(fields: Mapping[str, FieldInfo]) -> Iterator[str]:
    for name, info in fields.items():
        kind, default = _type(info.rebuild_annotation()), info.default
        kind += ", required" * info.is_required()
        kind += f", default {default}" * isinstance(default, str | float | int)
        yield f"- {info.alias or name} ({kind}): {' '.join((info.description or '').split())}"


def _type(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        marked = (kind for mark, kind in MARKED if mark in arguments[1:])
        return next(marked, None) or _type(arguments[0])
    if origin in (Union, UnionType):
        return " or ".join(_type(each) for each in arguments if each is not NoneType)
    if origin is Literal:
        return "|".join(map(str, arguments))
    if origin in (list, tuple):
        names = ["..." if each is ... else _type(each) for each in arguments]
        return f"[{', '.join(names)}{', ...' * (origin is list)}]"
    if origin is dict:
        return f"{{{_type(arguments[0])}: {_type(arguments[1])}}}"
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields.items()
        inner = (f"{f.alias or name}: {_type(f.rebuild_annotation())}" for name, f in fields)
        return f"{{{', '.join(inner)}}}"
    return _PLAIN.get(annotation, "value")
