"""The half of a check that needs only the records: a measured scene becomes a result."""

from __future__ import annotations

import os
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from sceneproof.acceptance import history
from sceneproof.acceptance.policy import Risks
from sceneproof.acceptance.result import Result
from sceneproof.acceptance.rows import Assessed, error_row
from sceneproof.acceptance.verdict import decide
from sceneproof.basics.errors import InputError
from sceneproof.basics.wording import storable
from sceneproof.review.approval import ApprovalStatus, approval_status
from sceneproof.review.declared import resolve_declared
from sceneproof.review.folder import ReviewFolder, open_folder
from sceneproof.review.measured import MeasuredScene
from sceneproof.review.questions import QuestionResolver
from sceneproof.review.records import LastCheck, OpenQuestion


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
        approval = approval_status(
            contract, measured.scope, folder, measured.survey, measured.revision
        )
    answered, questions, files = _resolve_questions(measured, folder)
    declared, items = resolve_declared(measured, folder)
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
    return answered, [question for _, question in resolved], resolver.captures.files


def _last_check(
    measured: MeasuredScene, result: Result, questions: list[OpenQuestion], folder: ReviewFolder
) -> LastCheck:
    asked, start, root = (
        {question.id for question in questions},
        folder.path.resolve(),
        measured.root,
    )
    # On Windows no relative path leads to another drive.
    bundle = Path(os.path.relpath(root, start) if start.drive == root.drive else root)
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
