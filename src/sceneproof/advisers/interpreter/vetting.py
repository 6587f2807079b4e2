"""Verifies one proposed requirement: each number, word and axis must be in its quotes."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from sceneproof.acceptance.contract import Ask, Evidence, Gap
from sceneproof.acceptance.documents import DocumentError
from sceneproof.advisers.briefs.brief import Brief, BriefSource, bare_length, figures, locate, plain
from sceneproof.advisers.interpreter.proposal import (
    FoundQuote,
    ProposalError,
    ProposedRequirement,
    StatedFigure,
    cite,
)
from sceneproof.advisers.writing import read_back
from sceneproof.basics import wording
from sceneproof.basics.quantities import ANGLE, LENGTH, SPEED, TIME, VOLUME
from sceneproof.checks.base import Check
from sceneproof.checks.references import parts_of_type, replaced
from sceneproof.checks.registry import CHECKS
from sceneproof.checks.repeated import Repeated
from sceneproof.checks.repetition import Repetition
from sceneproof.checks.shape.size import Size
from sceneproof.report.reference import MARKED

BINDING = re.compile(r"\b(must|shall|never|always|required?|has to|have to|keep|at (least|most))\b")
_HEDGED = re.compile(r"\b(should|prefer\w*|ideally|nice|optional\w*|advisory|if possible|wish)\b")
_FORBIDDEN_KEYS = ("id", "says", "source", "optional", "skip")
_DIMENSIONS = {"length": LENGTH.name, "angle": ANGLE.name, "time": TIME.name, "speed": SPEED.name}
_DIMENSIONS["volume"] = VOLUME.name
_NO_TARGETS = ("axis", "pixels")
_SPELLINGS = {LENGTH.name: wording.length, ANGLE.name: wording.degrees, TIME.name: wording.seconds}
_SPELLINGS[VOLUME.name] = wording.volume
_AT_FIRST = re.compile(r"\b(start|begin|first|initial|at rest|0 ?s\b)")
SizeFigures = dict[str, list[StatedFigure]]
"""By axis, the quoted figures that give that side."""
_ALONG = r" along (?:the )?[+-]?([xyz])\b(?!(?:,| and|/) ?[xyz]\b)"
"""It does not match "along x and y", which is about several figures."""


class ParameterValue(NamedTuple):
    parameter: str
    value: float
    dimension: str | None
    is_default: bool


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
    for key in _file_parameters(str(written.get("check"))):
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
        vetted.used = _ground_check(body, citations, brief)
        vetted.sides = _sides_of(body, vetted.used, brief)
        _require_named_axes(vetted.sides, citations)
    elif isinstance(body, Ask | Evidence):
        vetted.used = _ground_words(body.ask if isinstance(body, Ask) else body.evidence, citations)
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


def _ground_check(check: Check, citations: list[FoundQuote], brief: Brief) -> list[StatedFigure]:
    """The quoted figures that it uses. Raises ProposalError for a target that is not quoted."""
    if loose := next((each.passage for each in citations if not each.binds), None):
        raise ProposalError(
            f"it rests on {loose.id}, which is not authoritative and so sets no target"
        )
    stated = [each for citation in citations for each in citation.stated]
    units = _bare_lengths(stated, brief)
    used: list[StatedFigure] = []
    for number in _numbers_of(check):
        found = _giving(number, stated, units)
        used += found
        # "A pump" states no number, and still means one.
        is_one = check.kind in ("count", "active") and number.value == 1 and not stated
        free = number.is_default or number.value == 0 or number.parameter in _NO_TARGETS
        if not (found or is_one or free):
            value = _SPELLINGS.get(number.dimension or "", wording.number)(number.value)
            given = wording.listing([figure.written for _, figure in stated], 8) or "no number"
            raise ProposalError(
                f"its authoritative quotes do not give {value} as `{number.parameter}` "
                f"(they give {given})"
            )
    words = plain(" ".join(each.text for each in citations))
    for name in ("text", "equals"):
        wanted = getattr(check, name, None)
        if isinstance(wanted, str) and not locate(wanted, words):
            raise ProposalError(f'its authoritative quotes do not give "{wanted}" as `{name}`')
    if isinstance(check, Repeated):
        used += _ground_repeated(check, citations, words)
    if _only_at_first(check) and not _AT_FIRST.search(words):
        raise ProposalError("it looks at the first moment only, which its quotes do not ask for")
    return used


def _ground_repeated(
    check: Repeated, citations: list[FoundQuote], words: str
) -> list[StatedFigure]:
    """`where` leaves subjects out, so its words must be quoted. So must text beside a reference."""
    for condition in (check.where or {}).values():
        for wanted in (condition.equals, *(condition.one_of or ())):
            if isinstance(wanted, str) and not locate(wanted, words):
                raise ProposalError(f'its authoritative quotes do not give "{wanted}" as `where`')
    fixed = replaced([getattr(check, name) for name in check.taken.values()], lambda _: None)
    text = "; ".join(each for each in _leaves(fixed) if isinstance(each, str))
    measures = [each.value for each in figures(text)]
    return [each for each in _ground_words(text, citations) if each[1].value in measures]


def _sides_of(check: Check, used: list[StatedFigure], brief: Brief) -> SizeFigures:
    """The figures behind each side of a `size` along the world's axes. Empty for other checks."""
    if not isinstance(check, Size) or check.axes != "world" or getattr(check, "taken", None):
        return {}
    stated, units = list(dict.fromkeys(used)), _bare_lengths(used, brief)
    return {
        axis: found
        for axis, side in zip(wording.AXES, check.size, strict=True)
        if side
        and (found := _giving(ParameterValue("size", side, LENGTH.name, False), stated, units))
    }


def _ground_words(words: str, citations: list[FoundQuote]) -> list[StatedFigure]:
    """The same for an `ask` or `evidence`: each measure in its words must be quoted too."""
    stated = [each for citation in citations if citation.binds for each in citation.stated]
    for figure in figures(words):
        dimension = None if figure.dimension == "other" else figure.dimension
        if figure.dimension and not any(f.gives(figure.value, dimension) for _, f in stated):
            raise ProposalError(f"its authoritative quotes do not give {figure.written}")
    return stated


def _only_at_first(check: Check) -> bool:
    return check.continuous and (check.at == 0 or check.during == (0, 0))


def _bare_lengths(stated: list[StatedFigure], brief: Brief) -> dict[str, float]:
    return {
        source: bare_length(p.text for p in brief.passages if p.source == source)
        for source in {passage.source for passage, _ in stated}
    }


def _giving(
    number: ParameterValue, stated: list[StatedFigure], units: dict[str, float]
) -> list[StatedFigure]:
    return [each for each in stated if _supports(each, number, units[each[0].source])]


def _supports(stated: StatedFigure, number: ParameterValue, unit: float) -> bool:
    figure, name = stated[1], number.parameter
    if "tolerance" in name:
        if not figure.may_be_tolerance:
            return False
    elif figure.only_tolerance or {name, figure.bound} == {"min", "max"}:
        return False
    # Words such as "clockwise" and "below" carry these signs.
    signs = (1, -1) if name in ("angle", "offset") else (1,)
    return any(figure.gives(sign * number.value, number.dimension, unit) for sign in signs)


def _require_named_axes(sides: SizeFigures, citations: list[FoundQuote]) -> None:
    """Raises ProposalError where the brief puts a side of a `size` along another axis."""
    for axis, stated in sides.items():
        named = [_named_axes(each, citations) for each in stated]
        if all(axes and axis not in axes for axes in named):
            raise ProposalError(
                f"its quotes put {_called(stated[0])} along {named[0][0]}, not {axis}"
            )


def unlikely_axes(sides: SizeFigures, citations: list[FoundQuote], up: str) -> Iterator[str]:
    """Questions for the owner about sides on an odd axis. The object may lie flat or be square."""
    for axis, stated in sides.items():
        if any(_named_axes(each, citations) for each in stated):
            continue
        aspects = {figure.aspect for _, figure in stated}
        twins = [other for other in sides if sides[other] == stated]
        if aspects == {"height"} and axis != up:
            where = f"{axis}, but {up} is up"
        elif aspects == {"width"} and axis == up:
            where = f"{axis}, which is up"
        elif aspects == {"width"} and len(stated) == 1 and twins[1:2] == [axis]:
            where = f"both {twins[0]} and {axis}"
        else:
            continue
        yield f"It holds {_called(stated[0])} along {where}. Is that the right axis?"


def _named_axes(stated: StatedFigure, citations: list[FoundQuote]) -> list[str]:
    """The axes that the brief gives a figure, as in "2 m along x" or "its width runs along x"."""
    passage, figure = stated
    if passage.form != "picture" and (
        own := re.match(rf"(?: \w+)?{_ALONG}", plain(passage.text)[figure.span[1] :])
    ):
        return [own[1]]
    if figure.aspect is None:
        return []
    statement = re.compile(rf"\b{figure.aspect}(?: runs| lies| is)?{_ALONG}")
    return [axis for each in citations for axis in statement.findall(plain(each.text))]


def _called(stated: StatedFigure) -> str:
    figure = stated[1]
    return f"the {figure.aspect}, {figure.written}," if figure.aspect else figure.written


def _numbers_of(model: BaseModel) -> Iterator[ParameterValue]:
    """In metres, degrees and seconds."""
    for name, info in type(model).model_fields.items():
        value, parts = getattr(model, name), list(parts_of_type(info.rebuild_annotation()))
        dimension = next((_DIMENSIONS.get(kind) for mark, kind in MARKED if mark in parts), None)
        for leaf in _leaves(value):
            if isinstance(leaf, BaseModel):
                yield from _numbers_of(leaf)
            elif isinstance(leaf, int | float) and not isinstance(leaf, bool):
                yield ParameterValue(info.alias or name, leaf, dimension, value == info.default)


def _file_parameters(kind: str) -> list[str]:
    fields = Repetition.model_fields | CHECKS[kind].model_fields if kind in CHECKS else {}
    return [
        f.alias or name
        for name, f in fields.items()
        if Path in parts_of_type(f.rebuild_annotation())
    ]


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    else:
        yield value
