"""Questions about what nobody declared, from measurements and from a model. It decides nothing."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from importlib import resources
from typing import Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, Field

from sceneproof.acceptance import runner
from sceneproof.acceptance.contract import Ask, Contract
from sceneproof.acceptance.declared import DeclaredItem
from sceneproof.advisers.briefs.brief import Brief, locate
from sceneproof.advisers.candidates import grouped, groups_of
from sceneproof.basics import wording
from sceneproof.checks.context import Context
from sceneproof.checks.objects import objects_of
from sceneproof.checks.registry import RULES
from sceneproof.models.client import Model
from sceneproof.models.messages import Question, StrictReply
from sceneproof.review.features import SceneFeatures
from sceneproof.scene.expressions import lineage
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import select_prims
from sceneproof.scene.shading.base_color import Constant

Topic = Literal["suspect", "part", "motion", "material", "other"]
_T = TypeVar("_T")
_MOST_CITED = 3
_ROLE = "auditor"
_MOST_ASKED, _MOST_PASSAGES = 200, 1000


class Citation(BaseModel):
    source: str
    text: str


class AuditQuestion(BaseModel):
    question: str
    topic: Topic
    by: Literal["measurement", "model"] = "measurement"
    subjects: list[str] = Field(default_factory=list)
    citations: list[Citation]


class Audit(BaseModel):
    sceneproof: Literal[1] = 1
    scene: str
    revision: str
    questions: list[AuditQuestion]
    notes: list[str] = Field(default_factory=list)
    model: str | None = None
    error: str | None = None
    """Why the model added nothing."""


def suspect_questions(scene: Scene) -> Iterator[AuditQuestion]:
    """One for each series of like findings of the `suspect.*` rules, even of skipped ones."""
    for rule in (each for each in RULES.values() if each.id.startswith("suspect.")):
        row = runner.assess(runner.rule_row(rule, None), partial(rule.evaluate, scene)).row
        for findings in _by_series((f"{f.subject} {f.other} {f.code}", f) for f in row.findings):
            subjects = list(dict.fromkeys(each.subject for each in findings))
            yield AuditQuestion(
                question=f"Is what {row.id} reports of {wording.listing(subjects)} intended?",
                topic="suspect",
                subjects=subjects,
                citations=[
                    Citation(source=row.id, text=f"{each.subject} {each.message}")
                    for each in findings[:_MOST_CITED]
                ],
            )


def untouched_questions(
    context: Context, contract: Contract, declared: Sequence[DeclaredItem]
) -> Iterator[AuditQuestion]:
    """About parts, animation and materials that no requirement or declared item mentions."""
    scene = context.scene
    about = [item.about for item in declared if item.about]
    touched = {
        (part.instance, part.path)
        for selection in (*_selections(contract), *about)
        for subject in context.select(scene, selection, scene.clock.whole, True).subjects
        for part in (*subject.parts, *subject.unmeasured)
    }
    untouched = [
        member.path
        for group in groups_of(context)
        for member in group.members
        if not any((part.instance, part.path) in touched for part in member.parts)
    ]
    for group in grouped(untouched, context):
        names = [member.path for member in group.members]
        size, centre = np.ptp(group.boxes[0], axis=0), group.boxes[0].mean(axis=0)
        fact = f"{names[0]} measures {wording.size(size)}, centred at {wording.point(centre)}"
        which = group.select + f" ({len(names):,} of them)" * (len(names) > 1)
        question = f"No requirement touches {which}. Who chose the size and place, and from what?"
        yield _question("part", question, names, [fact])
    found = objects_of(scene)
    for each in (*found.objects, *found.rest):
        if not each.parts and not any((p.instance, p.path) in touched for p in each.unmeasured):
            question = f"No requirement touches {each.path}. What does it stand for?"
            yield _question("part", question, [each.path], [f"{each.path} cannot be measured"])
    uncovered = SceneFeatures(context).uncovered(contract)
    declared_prims = {
        s.path for selection in about for s in select_prims(scene, selection).subjects
    }
    owners = {each.path.partition("[")[0] for each in found.objects}

    def undeclared(names: Iterable[str]) -> list[str]:
        return [
            name for name in names if declared_prims.isdisjoint(lineage(name.partition(".")[0]))
        ]

    def owner(name: str) -> str:
        path = name.partition(".")[0]
        return next((each for each in lineage(path) if each in owners), path)

    for names in _by_series((owner(name), name) for name in undeclared(uncovered.motion)):
        which = wording.listing(list(dict.fromkeys(map(owner, names))))
        question = f"No requirement follows the animation of {which}. Where does it come from?"
        yield _question("motion", question, names, [f"{name} is animated" for name in names])
    if names := undeclared(uncovered.materials):
        which = wording.listing(names)
        question = f"No requirement covers every use of {which}. Who chose the look?"
        facts = [_material_fact(name, context) for name in names]
        yield _question("material", question, names, facts)


def _material_fact(path: str, context: Context) -> str:
    base = context.materials(context.scene).base_color(context.scene.stage.GetPrimAtPath(path))
    if isinstance(base, Constant):
        return f"{path} has the colour ({', '.join(wording.number(c, 3) for c in base.color)})"
    return f"{path} is a material"


def _selections(contract: Contract) -> Iterator[str]:
    """The subjects of the requirements. A `target` is left out, since little is checked of it."""
    for clause in contract.clauses:
        if isinstance(clause.body, Ask):
            yield from filter(None, (shot.of for shot in clause.body.shots))
        else:
            yield from filter(None, (getattr(clause.body, key, None) for key in ("select", "via")))


def _by_series(named: Iterable[tuple[str, _T]]) -> list[list[_T]]:
    """Groups the values whose names differ only in their numbers."""
    series: dict[str, list[_T]] = {}
    for name, each in named:
        series.setdefault(re.sub(r"\d+", "*", name), []).append(each)
    return list(series.values())


def _question(topic: Topic, question: str, subjects: list[str], facts: list[str]) -> AuditQuestion:
    citations = [Citation(source="scene", text=fact) for fact in facts[:_MOST_CITED]]
    return AuditQuestion(question=question, topic=topic, subjects=subjects, citations=citations)


def citable_records(
    summary: dict[str, Any], contract: Contract, items: list[DeclaredItem], brief: Brief
) -> Iterator[Citation]:
    """The statements that the model may cite."""
    for key, value in summary.items():
        for line in value if isinstance(value, list) else [f"{key}: {value}"]:
            yield Citation(source="scene", text=line)
    for clause in contract.clauses:
        row = runner.clause_row(clause, None)
        yield Citation(source=f"requirement {row.id}", text=" ".join([row.says, *row.notes]))
    for item in items:
        yield Citation(source=item.row_id, text=item.says)
    for passage in brief.passages[:_MOST_PASSAGES]:
        yield Citation(source=f"{passage.place}, {passage.role}", text=passage.text)


class RecordQuote(StrictReply):
    record: str
    text: str


class ProposedQuestion(StrictReply):
    question: str
    citations: list[RecordQuote]


class ProposedQuestions(StrictReply):
    questions: list[ProposedQuestion]


def further_questions(
    model: Model, asked: list[AuditQuestion], records: list[Citation], images: Sequence[bytes]
) -> tuple[list[AuditQuestion], list[str]]:
    """The model's questions whose citations are real, and a note for each of the others.

    Raises ModelError.
    """
    asked = asked[:_MOST_ASKED]
    every = [*(citation for each in asked for citation in each.citations), *records]
    by_id = {f"R{number}": each for number, each in enumerate(every, 1)}
    document = {
        "already_asked": [each.question for each in asked],
        "records": {name: f"[{each.source}] {each.text}" for name, each in by_id.items()},
    }
    guide = resources.files(__package__).joinpath("auditor.md").read_text(encoding="utf-8")
    text = json.dumps(document, indent=1, ensure_ascii=False)
    kept, notes = [], []
    for each in model.ask_for(ProposedQuestions, Question(_ROLE, guide, text, images)).questions:
        question = each.question
        citations = [
            Citation(source=record.source, text=cited.text)
            for cited in each.citations
            if (record := by_id.get(cited.record)) and locate(cited.text, record.text)
        ]
        if citations and len(citations) == len(each.citations):
            kept.append(
                AuditQuestion(question=question, topic="other", by="model", citations=citations)
            )
        else:
            notes.append(f"Set aside, because its citation could not be found: {question}")
    return kept, notes
