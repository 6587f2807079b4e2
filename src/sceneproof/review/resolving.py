"""The half of a check that needs only the records: a measured scene becomes a result."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path
from typing import Literal, NamedTuple

from sceneproof.acceptance import history
from sceneproof.acceptance.contract import fingerprint
from sceneproof.acceptance.declared import DeclaredItem, Policy, Risks, Treatment
from sceneproof.acceptance.result import Declared, Requirement, Result
from sceneproof.acceptance.rows import Assessed, awaiting, error_row, fill
from sceneproof.acceptance.verdict import decide
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.statuses import NextAction, Status
from sceneproof.basics.wording import storable
from sceneproof.review.approval import ApprovalStatus, approval_status
from sceneproof.review.decisions import Answers, is_disputed, ruling_on
from sceneproof.review.evidence import EvidenceIndex
from sceneproof.review.folder import ReviewFolder, open_folder
from sceneproof.review.measured import Description, MeasuredScene
from sceneproof.review.questions import QuestionResolver
from sceneproof.review.records import LastCheck, OpenQuestion

_MOST_FACTS = 10
_SAME_SCENE = "It is no longer listed, but was declared for this same revision of the scene."
_OBJECTED = "It is no longer listed, but a person objected to it. Accept it if it is resolved."


class Resolution(NamedTuple):
    result: Result
    files: dict[str, bytes]
    """The pictures and evidence that the result names, by their path in the output folder."""


def resolve(
    measured: MeasuredScene,
    review: Path | None,
    previous: Result | None = None,
    require_approval: bool = False,
) -> Resolution:
    """The result, given what the review folder holds now. It becomes that folder's last check.

    It reads none of the scene's files, so call it again after a decision, an approval, an import
    or a submission. The result is about the revision that was measured, even if the scene has
    changed since. Raises InputError for a folder that cannot be used.
    """
    folder, contract = open_folder(review, measured.root), measured.contract
    approval = ApprovalStatus()
    if contract and measured.scope:
        scope, survey = measured.scope, measured.survey
        approval = approval_status(contract, scope, folder, survey, measured.revision)
    answered, questions, files = _resolve_questions(measured, folder)
    for row, question in _resolve_doubts(measured, folder):
        answered[question.id] = row
        questions.append(question)
    declared, items = _resolve_declared(measured, folder)
    assessed = [*(answered.get(each.row.id, each) for each in measured.rows), *declared]
    assessed.sort(key=lambda each: each.row.kind == "rule")
    rows = [each.row for each in assessed]
    if previous is not None:
        rows = history.compare(assessed, previous, approval.scope_agreed)
    verdict, reason = decide(rows, approval.state, require_approval)
    result = Result(
        verdict=verdict,
        reason=reason,
        revision=measured.revision,
        scope=measured.scope_digest,
        approval=approval.state,
        approved=approval.approved,
        approval_notes=approval.notes,
        mode=measured.mode,
        scene=measured.name,
        contract=contract.name if contract else None,
        baseline=measured.baseline.name if measured.baseline else None,
        review=None if review is None else storable(str(review)),
        intended_use=contract.intended_use if contract else None,
        previous_revision=previous.revision if previous else None,
        version=metadata.version("sceneproof"),
        requirements=rows,
        inventory=measured.inventory,
        conversion=measured.conversion,
    )
    if folder.exists:
        try:
            folder.set_last_check(_last_check(measured, result, [*questions, *items], folder))
        except InputError as error:  # A folder that is read-only costs no verdict.
            reason = f"{reason} This check is not on record, because {error}"
            result = result.model_copy(update={"reason": reason})
    return Resolution(result, files)


def _resolve_questions(
    measured: MeasuredScene, folder: ReviewFolder
) -> tuple[dict[str, Assessed], list[OpenQuestion], dict[str, bytes]]:
    """Whatever goes wrong here costs the questions' rows, and no other."""
    if measured.plan is None or not measured.plan.captures:
        return {}, [], {}
    rows = [each.row for each in measured.rows if each.row.id in measured.plan.captures]
    try:
        resolver = QuestionResolver(measured, folder)
        resolved = [resolver.resolve(row) for row in rows]
    except Exception as error:
        return {row.id: error_row(row, error) for row in rows}, [], {}
    answered = {question.id: row for row, question in resolved}
    files = {path: file.data for file, path in resolver.placed.items()}
    return answered, [question for _, question in resolved], files


def _resolve_doubts(
    measured: MeasuredScene, folder: ReviewFolder
) -> Iterator[tuple[Assessed, OpenQuestion]]:
    """The checks that nothing but a reviewer's decision keeps open."""
    for assessed in measured.rows:
        row = assessed.row
        actions = {finding.next_action for finding in row.findings}
        if (row.kind, row.status, actions) != (
            "check",
            Status.UNKNOWN,
            {NextAction.REVIEW_FINDING},
        ):
            continue
        facts = [f"{each.subject} {each.message}" for each in row.findings[:_MOST_FACTS]]
        if more := len(row.findings) - len(facts):
            facts.append(f"The report has {wording.counted(more, 'more finding')}.")
        question = OpenQuestion(
            id=row.id, says=row.says, requests={}, evidence=[], caveats=[], facts=facts
        )
        try:
            ruling, lapsed = ruling_on(question, measured, EvidenceIndex(), folder)
            answers = Answers(question, ruling, folder)
        except InputError as error:
            yield error_row(row, error), question
            continue
        question.decided = ruling.time if ruling else None
        update = {"notes": [*row.notes, *lapsed], "decision": answers.row_fields["decision"]}
        row = row.model_copy(update=update)
        if outcome := answers.outcome(facts):
            outcome.inspected, outcome.together = row.subjects.total, True
            outcome.interval, outcome.hidden = row.interval, row.subjects.hidden
            yield fill(row, outcome), question
        else:
            yield replace(assessed, row=row), question


def _last_check(
    measured: MeasuredScene, result: Result, questions: list[OpenQuestion], folder: ReviewFolder
) -> LastCheck:
    start, root = folder.path.resolve(), measured.root
    # On Windows no relative path leads to another drive.
    bundle = Path(os.path.relpath(root, start) if start.drive == root.drive else root)
    asked = {question.id for question in questions}
    return LastCheck(
        sceneproof=1,
        revision=measured.revision,
        scope=result.scope,
        scene=measured.name,
        bundle=bundle.as_posix(),
        files={file.path: file.sha256 for file in measured.inventory.files},
        questions=questions,
        others={row.id: row.kind for row in result.requirements if row.id not in asked},
        baseline=measured.baseline,
        features=measured.survey.features if measured.survey else None,
        intended_use=result.intended_use,
        requirements=[
            f"{row.id}: {row.says}"
            for row in result.requirements
            if row.kind not in ("rule", "declared") and row.change != "dropped"
        ],
        risks=measured.contract.policy.risk if measured.contract else Risks(),
    )


@dataclass(frozen=True)
class _ListedItem:
    item: DeclaredItem
    origin: Literal["contract", "producer", "withdrawn"]
    notes: list[str] = field(default_factory=list)


def _resolve_declared(
    measured: MeasuredScene, folder: ReviewFolder
) -> tuple[list[Assessed], list[OpenQuestion]]:
    """The `declared.*` rows. Whatever goes wrong here costs these rows, and no other.

    The producer writes the list, so it must gain nothing by editing it: an item that is left out
    stays, and an item that is given another kind keeps its strictest treatment.
    """
    contract = measured.contract
    policy, agreed = (contract.policy, contract.declared) if contract else (Policy(), [])
    listed = {item.id: _ListedItem(item, "contract") for item in agreed}
    for item in measured.declared:
        listed.setdefault(item.id, _ListedItem(item, "producer"))
    try:
        for each in _withdrawn(measured, folder):
            listed.setdefault(each.item.id, each)
        resolved = [_resolve_item(each, policy, measured, folder) for each in listed.values()]
    except Exception as error:
        # With none listed, the record that cannot be read may hold one that was withdrawn.
        unread = DeclaredItem(id="earlier", says="Items that were declared earlier")
        items = listed.values() or [_ListedItem(unread, "producer")]
        return [
            error_row(_item_row(each, policy.treatment(each.item)), error) for each in items
        ], []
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


def _item_row(listed: _ListedItem, treatment: Treatment) -> Requirement:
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


def _resolve_item(
    listed: _ListedItem, policy: Policy, measured: MeasuredScene, folder: ReviewFolder
) -> tuple[Assessed, OpenQuestion]:
    item, records = listed.item, [] if listed.origin == "contract" else folder.declarations
    earlier = [each for record in records for each in record.items if each.id == item.id]
    treatment = policy.treatment(item, *earlier)
    row, shown = _item_row(listed, treatment), _description(item, measured)
    question = OpenQuestion(
        id=row.id,
        says=row.says,
        requests={},
        evidence=[],
        caveats=shown.caveats,
        basis=fingerprint([measured.revision, measured.scope_digest, fingerprint(item.meaning)]),
        delegated=not treatment.needs_person,
        item=item,
        facts=shown.facts,
    )
    ruling, lapsed = ruling_on(question, measured, EvidenceIndex(), folder)
    question.decided = ruling.time if ruling else None
    answers, message = Answers(question, ruling, folder), f"awaits a decision: {row.says}"
    waiting = awaiting(row.id, "undecided", message, NextAction.REVIEW_FINDING)
    outcome = answers.outcome([]) or waiting
    if treatment != policy.treatment(item):
        kinds = wording.listing(sorted({each.kind for each in earlier} - {item.kind}))
        outcome.notes.append(f"It was earlier declared as {kinds}, and is still treated so.")
    outcome.notes += [*lapsed, *shown.caveats]
    return fill(row.model_copy(update=answers.row_fields), outcome), question


def _description(item: DeclaredItem, measured: MeasuredScene) -> Description:
    if measured.descriptions is None:
        return Description(caveats=["The scene cannot be opened."])
    if item.about is None:
        return Description()
    unmeasured = Description(caveats=["It was declared after the scene was measured. Check again."])
    return measured.descriptions.get(item.about, unmeasured)
