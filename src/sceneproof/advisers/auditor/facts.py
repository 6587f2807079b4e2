"""The questions that measurements alone raise."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from sceneproof.acceptance.contract import Ask, Contract
from sceneproof.acceptance.declared import DeclaredItem
from sceneproof.acceptance.result import Requirement
from sceneproof.advisers.auditor.questions import AuditQuestion, Citation, Topic
from sceneproof.advisers.groups import grouped, groups_of
from sceneproof.basics import wording
from sceneproof.checks.context import Context
from sceneproof.checks.suspects.objects import objects_of
from sceneproof.review.features import SceneFeatures
from sceneproof.scene.base_color import Constant
from sceneproof.scene.expressions import lineage
from sceneproof.scene.selection import select_prims

T = TypeVar("T")
_MOST_CITED = 3


def suspects(rules: Iterable[Requirement]) -> Iterator[AuditQuestion]:
    for row in (each for each in rules if each.id.startswith("suspect.")):
        for findings in _series((f"{f.subject} {f.other} {f.code}", f) for f in row.findings):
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


def untouched(
    context: Context, contract: Contract, declared: Sequence[DeclaredItem]
) -> Iterator[AuditQuestion]:
    scene = context.scene
    about = [item.about for item in declared if item.about]
    touched = {
        (part.instance, part.path)
        for selection in (*_selections(contract), *about)
        for subject in context.select(scene, selection, scene.clock.whole, True).subjects
        for part in (*subject.parts, *subject.unmeasured)
    }
    loose = [
        member.name
        for group in groups_of(context)
        for member in group.members
        if not any((part.instance, part.path) in touched for part in member.parts)
    ]
    for group in grouped(loose, context):
        names = [member.name for member in group.members]
        size, centre = np.ptp(group.boxes[0], axis=0), group.boxes[0].mean(axis=0)
        fact = f"{names[0]} measures {wording.size(size)}, centred at {wording.point(centre)}"
        which = group.select + f" ({len(names):,} of them)" * (len(names) > 1)
        question = f"No requirement touches {which}. Who chose the size and place, and from what?"
        yield _asked("part", question, names, [fact])
    found = objects_of(scene)
    for each in (*found.objects, *found.rest):
        if not each.parts and not any((p.instance, p.path) in touched for p in each.unmeasured):
            question = f"No requirement touches {each.name}. What does it stand for?"
            yield _asked("part", question, [each.name], [f"{each.name} cannot be measured"])
    uncovered = SceneFeatures(context).uncovered(contract)
    spoken = {s.name for selection in about for s in select_prims(scene, selection).subjects}
    owners = {each.name.partition("[")[0] for each in found.objects}

    def undeclared(names: Iterable[str]) -> list[str]:
        return [name for name in names if spoken.isdisjoint(lineage(name.partition(".")[0]))]

    def owner(name: str) -> str:
        path = name.partition(".")[0]
        return next((each for each in lineage(path) if each in owners), path)

    for names in _series((owner(name), name) for name in undeclared(uncovered.motion)):
        which = wording.listing(list(dict.fromkeys(map(owner, names))))
        question = f"No requirement follows the animation of {which}. Where does it come from?"
        yield _asked("motion", question, names, [f"{name} is animated" for name in names])
    if names := undeclared(uncovered.materials):
        which = wording.listing(names)
        question = f"No requirement covers every use of {which}. Who chose the look?"
        yield _asked("material", question, names, [_look(name, context) for name in names])


def _look(path: str, context: Context) -> str:
    base = context.materials(context.scene).base_color(context.scene.stage.GetPrimAtPath(path))
    if isinstance(base, Constant):
        return f"{path} has the colour ({', '.join(wording.number(c, 3) for c in base.color)})"
    return f"{path} is a material"


def _selections(contract: Contract) -> Iterator[str]:
    """Being the target of another's requirement says little of a part, so it does not count."""
    for clause in contract.clauses:
        if isinstance(clause.body, Ask):
            yield from filter(None, (shot.of for shot in clause.body.shots))
        else:
            yield from filter(None, (getattr(clause.body, key, None) for key in ("select", "via")))


def _series(named: Iterable[tuple[str, T]]) -> list[list[T]]:
    """Those whose names differ only in their numbers, together."""
    series: dict[str, list[T]] = {}
    for name, each in named:
        series.setdefault(re.sub(r"\d+", "*", name), []).append(each)
    return list(series.values())


def _asked(topic: Topic, question: str, subjects: list[str], facts: list[str]) -> AuditQuestion:
    citations = [Citation(source="scene", text=fact) for fact in facts[:_MOST_CITED]]
    return AuditQuestion(question=question, topic=topic, subjects=subjects, citations=citations)
