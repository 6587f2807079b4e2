"""Verifies one proposed requirement against the brief."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sceneproof.acceptance.contract import Ask, Evidence, Gap
from sceneproof.acceptance.documents import DocumentError
from sceneproof.advisers.briefs.brief import Brief, BriefSource, plain
from sceneproof.advisers.interpreter.grounding import (
    SizeFigures,
    ground_check,
    ground_words,
    require_named_axes,
    sides_of,
)
from sceneproof.advisers.interpreter.proposal import (
    FoundQuote,
    ProposalError,
    ProposedRequirement,
    StatedFigure,
    cite,
)
from sceneproof.advisers.interpreter.reference import file_parameters
from sceneproof.advisers.writing import read_back
from sceneproof.basics import wording
from sceneproof.checks.base import Check
from sceneproof.checks.registry import CHECKS

BINDING = re.compile(r"\b(must|shall|never|always|required?|has to|have to|keep|at (least|most))\b")
_HEDGED = re.compile(r"\b(should|prefer\w*|ideally|nice|optional\w*|advisory|if possible|wish)\b")
_FORBIDDEN_KEYS = ("id", "says", "source", "optional", "skip")


@dataclass
class VettedRequirement:
    proposed: ProposedRequirement
    written: dict[str, Any]
    """As it goes into the contract, without id and source."""
    citations: list[FoundQuote] = field(default_factory=list)
    body: Check | Ask | Evidence | Gap | None = None
    used: list[StatedFigure] = field(default_factory=list)
    sides: SizeFigures = field(default_factory=dict)
    files: list[BriefSource] = field(default_factory=list)
    fault: str | None = None
    """Why it is not adopted. It then becomes a gap."""


def vet(proposed: ProposedRequirement, brief: Brief, folder: Path) -> VettedRequirement:
    """`folder` is where the contract will be written."""
    vetted = VettedRequirement(proposed, dict(proposed.requirement))
    try:
        for quote in proposed.quotes:
            vetted.citations.append(cite(quote, brief))
        if not vetted.citations:
            raise ProposalError("it quotes nothing")
        _read(vetted, brief, folder)
        _ground(vetted, brief)
    except ProposalError as fault:
        vetted.fault, vetted.body, vetted.used, vetted.files = str(fault), None, [], []
    return vetted


def _read(vetted: VettedRequirement, brief: Brief, folder: Path) -> None:
    written, located = vetted.written, {}
    for key in _FORBIDDEN_KEYS:
        if key in written:
            raise ProposalError(f"`{key}` is not the interpreter's to set")
    # A pack's check would load code, and could name files by parameters that are unknown here.
    if "check" in written and (kind := str(written["check"])) not in CHECKS:
        near = "".join(f'. Did you mean "{each}"?' for each in wording.closest(kind, CHECKS))
        raise ProposalError(f'there is no check named "{kind}" in the reference{near}')
    # Before it is parsed, since parsing opens the files.
    sources = {each.name: each for each in brief.sources if each.role == "authoritative"}
    for key in file_parameters(str(written.get("check"))):
        if (name := written.get(key)) is None or isinstance(name, list):
            continue
        if (source := sources.get(str(name))) is None:
            raise ProposalError(
                f'`{key}` names "{name}", which is no authoritative source of the brief'
            )
        vetted.files.append(source)
        located[key] = str(source.path.resolve())
        written[key] = Path(os.path.relpath(located[key], folder.resolve())).as_posix()
    try:
        vetted.body = read_back({"id": "it", **written, **located}).clauses[0].body
    except DocumentError as error:
        raise ProposalError(error.problem.rstrip(".")) from error


def _ground(vetted: VettedRequirement, brief: Brief) -> None:
    body, citations = vetted.body, vetted.citations
    binding = [each for each in citations if each.binds]
    if isinstance(body, Check):
        vetted.used = ground_check(body, citations, brief)
        vetted.sides = sides_of(body, vetted.used, brief)
        require_named_axes(vetted.sides, citations)
    elif isinstance(body, Ask | Evidence):
        vetted.used = ground_words(body.ask if isinstance(body, Ask) else body.evidence, citations)
    else:
        vetted.used = [each for citation in binding for each in citation.stated]
    if not binding:
        vetted.written["severity"] = "advisory"
    elif vetted.written.get("severity") == "advisory":
        for citation in binding:
            words = plain(citation.passage.text)
            if BINDING.search(plain(citation.text)) or not _HEDGED.search(words):
                raise ProposalError(
                    f"it is advisory, but {citation.passage.id} does not merely prefer"
                )
