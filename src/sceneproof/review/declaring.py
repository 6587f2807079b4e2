"""The `declared.*` rows of one check."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace

from sceneproof.acceptance.contract import Contract, fingerprint
from sceneproof.acceptance.declared import DeclaredItem
from sceneproof.acceptance.policy import Policy, Treatment
from sceneproof.acceptance.result import Declared, Requirement
from sceneproof.acceptance.runner import assess
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.statuses import NextAction, Status
from sceneproof.checks.context import Context
from sceneproof.checks.outcome import Outcome, undecided
from sceneproof.geometry.boxes import union
from sceneproof.review import answers, opinions
from sceneproof.review.capturing import Review, errors
from sceneproof.review.evidence_index import EvidenceIndex
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.records import OpenQuestion
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.selection import select_prims
from sceneproof.acceptance.rows import Assessed

_MOST_DESCRIBED = 8
_SAME_SCENE = "It is no longer listed, but was declared for this same revision of the scene."
_OBJECTED = "It is no longer listed, but a person objected to it. Accept it if it is resolved."


@dataclass(frozen=True)
class _Listed:
    item: DeclaredItem
    origin: str
    notes: list[str] = field(default_factory=list)


def review_declared(
    produced: list[DeclaredItem],
    contract: Contract | None,
    context: Context | None,
    revision: str,
    scope: str | None,
    folder: ReviewFolder | None,
) -> Review:
    """Whatever goes wrong here costs these rows, and no other."""
    policy = contract.policy if contract else Policy()
    listed = {
        item.id: _Listed(item, "contract") for item in (contract.declared if contract else ())
    }
    for item in produced:
        listed.setdefault(item.id, _Listed(item, "producer"))
    done = Review()
    try:
        for each in _withdrawn(produced, folder, revision) if folder else ():
            listed.setdefault(each.item.id, each)
        for each in listed.values():
            row, question = _answer(each, policy, context, revision, scope, folder)
            done.rows[question.id] = row
            done.questions.append(question)
    except Exception as error:
        # With none listed, the record that cannot be read may hold one that was withdrawn.
        unread = _Listed(
            DeclaredItem(id="earlier", says="Items that were declared earlier"), "producer"
        )
        return errors(
            [_row(each, policy.treatment(each.item)) for each in listed.values() or [unread]], error
        )
    return done


def require_apart(produced: list[DeclaredItem], contract: Contract | None, name: str) -> None:
    agreed = {item.id: item.meaning for item in (contract.declared if contract else ())}
    for item in produced:
        if agreed.get(item.id, item.meaning) != item.meaning:
            raise InputError(
                f'{name} declares "{item.id}" otherwise than the contract does, and cannot '
                "replace it. Give it another id, or have the owner change the contract."
            )


def _withdrawn(produced: list[DeclaredItem], folder: ReviewFolder, revision: str) -> list[_Listed]:
    """Leaving an item out must not be a way to close it."""
    records = folder.declarations
    here = {i.id: i for record in records if record.revision == revision for i in record.items}
    ever = {item.id: item for record in records for item in record.items}
    if any(here.get(item.id) != item for item in produced):
        with suppress(InputError):  # The check says so when the folder cannot be written.
            folder.add_declaration(revision=revision, items=produced)

    def contested(item: DeclaredItem) -> bool:
        decided = any(r.id == item.row_id and r.revision == revision for r in folder.rulings)
        return decided or opinions.objected(item.row_id, folder.rulings)

    return [
        *(_Listed(item, "withdrawn", [_SAME_SCENE]) for item in here.values()),
        *(_Listed(item, "withdrawn", [_OBJECTED]) for item in ever.values() if contested(item)),
    ]


def _treatment(
    listed: _Listed, policy: Policy, folder: ReviewFolder | None
) -> tuple[Treatment, list[str]]:
    """Nor must giving it another kind be a way to a milder rule."""
    item, records = (
        listed.item,
        folder.declarations if folder and listed.origin != "contract" else [],
    )
    earlier = [each for record in records for each in record.items if each.id == item.id]
    treatment = policy.treatment(item, *earlier)
    if treatment == policy.treatment(item):
        return treatment, []
    kinds = wording.listing(sorted({each.kind for each in earlier} - {item.kind}))
    return treatment, [f"It was earlier declared as {kinds}, and is still treated so."]


def _row(listed: _Listed, treatment: Treatment) -> Requirement:
    item = listed.item
    facts = item.model_dump(include={"kind", "about", "basis"})
    return Requirement(
        id=item.row_id,
        says=item.says,
        kind="declared",
        severity=treatment.severity,
        status=Status.UNASSESSED,
        next_action=NextAction.NONE,
        notes=listed.notes,
        declared=Declared.model_validate({**facts, "origin": listed.origin}),
        definition=fingerprint([item.meaning, treatment]),
    )


def _answer(
    listed: _Listed,
    policy: Policy,
    context: Context | None,
    revision: str,
    scope: str | None,
    folder: ReviewFolder | None,
) -> tuple[Assessed, OpenQuestion]:
    treatment, relabelled = _treatment(listed, policy, folder)
    item, row = listed.item, _row(listed, treatment)
    wording_hash, rulings = fingerprint(item.meaning), folder.rulings if folder else []
    basis = fingerprint([revision, scope, wording_hash])
    ruling, lapsed = answers.ruling_on(
        row.id, rulings, revision, scope, EvidenceIndex(), [], wording_hash
    )
    given = [each.opinion for each in opinions.advice_on(basis, folder.advice if folder else [])]
    applied = opinions.apply_policy(
        not treatment.needs_person,
        given,
        decided=ruling is not None,
        disputed=opinions.objected(row.id, rulings),
    )
    facts, absent = _describe(item, context)
    if ruling is not None:
        outcome = answers.outcome_of(row, [], ruling)
    elif applied.closed:
        outcome = answers.closed_by_policy(row, applied)
    else:
        seen = undecided(row.id, "undecided", f"awaits a decision: {row.says}")
        outcome = Outcome([replace(seen, action=NextAction.REVIEW_FINDING)], inspected=0)
    outcome.notes += [*relabelled, *lapsed, *absent]
    assessed = assess(row, lambda: outcome)
    found = {
        "decision": ruling and answers.decision_of(ruling),
        "opinion": given[-1] if given else None,
        "policy": applied,
    }
    question = OpenQuestion(
        id=row.id,
        says=row.says,
        requests={},
        evidence=[],
        caveats=absent,
        decided=ruling.time if ruling else None,
        basis=basis,
        delegated=not applied.needs_person,
        item=item,
        facts=facts,
    )
    return replace(assessed, row=assessed.row.model_copy(update=found)), question


def _describe(item: DeclaredItem, context: Context | None) -> tuple[list[str], list[str]]:
    """What the scene shows of the prims that it is about, and what of them it lacks."""
    if context is None:
        return [], ["The scene cannot be opened."]
    if item.about is None:
        return [], []
    scene = context.scene
    prims = select_prims(scene, item.about)
    absent = [f"It is about {path}, which {why}." for path, why in prims.absent.items()]
    if not (prims.subjects or absent):
        absent = [f"It is about {item.about}, which matches nothing."]
    subjects, facts = context.select(scene, item.about, scene.clock.whole, False).subjects, []
    for subject in subjects[:_MOST_DESCRIBED]:
        if parts := subject.parts_at(0.0):
            low, high = union(boxes_of(parts, 0.0))
            size, centre = (high - low).round(3).tolist(), ((low + high) / 2).round(3).tolist()
            facts.append(
                f"{subject.name} measures {wording.size(size)}, at {wording.point(centre)}"
            )
    if len(subjects) > _MOST_DESCRIBED:
        facts.append(f"{item.about} matches {len(subjects):,} subjects in all")
    return facts, absent
