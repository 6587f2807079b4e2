"""Resolves the `declared.*` rows.

The producer writes the list, so it must gain nothing by editing it: an item that is left out
stays, and an item that is given another kind keeps its strictest treatment.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from sceneproof.acceptance.contract import fingerprint
from sceneproof.acceptance.declared import DeclaredItem
from sceneproof.acceptance.policy import Policy, Treatment
from sceneproof.acceptance.result import Declared, Requirement
from sceneproof.acceptance.rows import Assessed, awaiting, error_row, fill
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.statuses import NextAction, Status
from sceneproof.review.decisions import answers_to, is_disputed, ruling_on
from sceneproof.review.evidence import EvidenceIndex
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.measured import Description, MeasuredScene
from sceneproof.review.records import OpenQuestion

_SAME_SCENE = "It is no longer listed, but was declared for this same revision of the scene."
_OBJECTED = "It is no longer listed, but a person objected to it. Accept it if it is resolved."


@dataclass(frozen=True)
class _ListedItem:
    item: DeclaredItem
    origin: Literal["contract", "producer", "withdrawn"]
    notes: list[str] = field(default_factory=list)


def resolve_declared(
    measured: MeasuredScene, folder: ReviewFolder
) -> tuple[list[Assessed], list[OpenQuestion]]:
    """Whatever goes wrong here costs these rows, and no other."""
    contract = measured.contract
    policy, agreed = (contract.policy, contract.declared) if contract else (Policy(), [])
    listed = {item.id: _ListedItem(item, "contract") for item in agreed}
    for item in measured.declared:
        listed.setdefault(item.id, _ListedItem(item, "producer"))
    try:
        for each in _withdrawn(measured, folder):
            listed.setdefault(each.item.id, each)
        resolved = [_resolve(each, policy, measured, folder) for each in listed.values()]
    except Exception as error:
        # With none listed, the record that cannot be read may hold one that was withdrawn.
        unread = DeclaredItem(id="earlier", says="Items that were declared earlier")
        items = listed.values() or [_ListedItem(unread, "producer")]
        return [error_row(_row(each, policy.treatment(each.item)), error) for each in items], []
    return [row for row, _ in resolved], [question for _, question in resolved]


def _withdrawn(measured: MeasuredScene, folder: ReviewFolder) -> list[_ListedItem]:
    """The earlier items that still need an answer. It also records the present list."""
    records, revision = folder.declarations, measured.revision
    here = {i.id: i for record in records if record.revision == revision for i in record.items}
    ever = {item.id: item for record in records for item in record.items}
    if any(here.get(item.id) != item for item in measured.declared):
        with suppress(InputError):  # The result says so when the folder cannot be written.
            records.add(revision=revision, items=measured.declared)

    def contested(item: DeclaredItem) -> bool:
        decided = any(r.id == item.row_id and r.revision == revision for r in folder.rulings)
        return decided or is_disputed(item.row_id, folder)

    return [
        *(_ListedItem(item, "withdrawn", [_SAME_SCENE]) for item in here.values()),
        *(_ListedItem(item, "withdrawn", [_OBJECTED]) for item in ever.values() if contested(item)),
    ]


def _treatment(
    listed: _ListedItem, policy: Policy, folder: ReviewFolder
) -> tuple[Treatment, list[str]]:
    """The strictest that the item has had, with a note if that is not its present kind's."""
    item, records = listed.item, [] if listed.origin == "contract" else folder.declarations
    earlier = [each for record in records for each in record.items if each.id == item.id]
    treatment = policy.treatment(item, *earlier)
    if treatment == policy.treatment(item):
        return treatment, []
    kinds = wording.listing(sorted({each.kind for each in earlier} - {item.kind}))
    return treatment, [f"It was earlier declared as {kinds}, and is still treated so."]


def _row(listed: _ListedItem, treatment: Treatment) -> Requirement:
    item = listed.item
    return Requirement(
        id=item.row_id,
        says=item.says,
        kind="declared",
        severity=treatment.severity,
        status=Status.UNASSESSED,
        next_action=NextAction.NONE,
        notes=listed.notes,
        declared=Declared(kind=item.kind, about=item.about, basis=item.basis, origin=listed.origin),
        definition=fingerprint([item.meaning, treatment]),
    )


def _resolve(
    listed: _ListedItem, policy: Policy, measured: MeasuredScene, folder: ReviewFolder
) -> tuple[Assessed, OpenQuestion]:
    treatment, relabelled = _treatment(listed, policy, folder)
    item, row = listed.item, _row(listed, treatment)
    revision, scope, shown = measured.revision, measured.scope_digest, _description(item, measured)
    question = OpenQuestion(
        id=row.id,
        says=row.says,
        requests={},
        evidence=[],
        caveats=shown.caveats,
        basis=fingerprint([revision, scope, fingerprint(item.meaning)]),
        delegated=not treatment.needs_person,
        item=item,
        facts=shown.facts,
    )
    ruling, lapsed = ruling_on(question, revision, scope, EvidenceIndex(), folder)
    answers, message = answers_to(question, ruling, folder), f"awaits a decision: {row.says}"
    outcome = answers.outcome([]) or awaiting(
        row.id, "undecided", message, NextAction.REVIEW_FINDING
    )
    outcome.notes += [*relabelled, *lapsed, *shown.caveats]
    question = question.model_copy(update={"decided": ruling.time if ruling else None})
    return fill(row.model_copy(update=answers.row_fields), outcome), question


def _description(item: DeclaredItem, measured: MeasuredScene) -> Description:
    if measured.descriptions is None:
        return Description(caveats=["The scene cannot be opened."])
    if item.about is None:
        return Description()
    unmeasured = Description(caveats=["It was declared after the scene was measured. Check again."])
    return measured.descriptions.get(item.about, unmeasured)
