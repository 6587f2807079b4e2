"""The `ask` and `evidence` rows of one check."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from sceneproof.acceptance.contract import Contract
from sceneproof.acceptance.result import Capture, Requirement
from sceneproof.acceptance.review import answers
from sceneproof.acceptance.review.captures import Captures
from sceneproof.acceptance.review.folder import ReviewFolder
from sceneproof.acceptance.review.plan import Plan, make_plan
from sceneproof.acceptance.review.records import Question, Ruling
from sceneproof.acceptance.runner import Assessed, assess
from sceneproof.basics.errors import InputError
from sceneproof.basics.progress import Progress
from sceneproof.checks.context import Context
from sceneproof.checks.outcome import Outcome
from sceneproof.scene.bundle import Bundle

_QUESTIONS = ("ask", "evidence")


@dataclass
class Review:
    """What became of the questions."""

    rows: dict[str, Assessed] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    """By their path in the output folder."""


def open_folder(path: Path, bundle: Bundle, out: Path | None) -> ReviewFolder:
    """Asked before the work, so that a long run is not lost at its end."""
    place = path.resolve()
    # A link that the delivery brings could lead anywhere that its producer likes.
    steps = [Path(os.path.abspath(path)), *Path(os.path.abspath(path)).parents]  # noqa: PTH100
    if any(step.resolve().is_relative_to(bundle.root) for step in steps):
        beside = os.path.relpath(bundle.root.parent / (place.name or "review"))
        raise InputError(
            f"the review folder {path} is inside the delivery's folder, where the producer could "
            f"write its decisions. Name one outside it, such as {beside}."
        )
    if out is not None and place.is_relative_to(out.resolve()):
        raise InputError(
            f"the review folder {path} outlasts this run, so it cannot be in the output folder "
            f"{out}. Name one beside it."
        )
    folder = ReviewFolder(path)
    folder.require_usable()
    return folder


def review(
    rows: list[Requirement],
    contract: Contract,
    context: Context,
    scope: str,
    folder: ReviewFolder | None,
    reporting: bool,
    progress: Progress,
) -> Review:
    """Whatever goes wrong here costs the questions' rows, and no other."""
    done, asked = Review(), [row for row in rows if row.kind in _QUESTIONS]
    if not asked:
        return done
    try:
        plan, captures = make_plan(contract, context), Captures(context, folder, reporting)
        wants = [want for each in plan.wants.values() for want in each]
        captures.gather([w for w in wants if not (plan.over_budget and w.request.view)], progress)
        rulings = folder.rulings if folder else []
        for row in asked:
            answer = _answer(row, plan, captures, rulings, context.scene.bundle.revision, scope)
            done.rows[row.id] = answer[0]
            done.questions.append(answer[1])
        done.files = captures.files
    except Exception as error:
        return errors(asked, error)
    return done


def errors(rows: list[Requirement], error: Exception) -> Review:
    return Review({row.id: assess(row, partial(_raise, error)) for row in rows})


def _raise(error: Exception) -> Outcome:
    raise error


def _answer(
    row: Requirement,
    plan: Plan,
    captures: Captures,
    rulings: list[Ruling],
    revision: str,
    scope: str,
) -> tuple[Assessed, Question]:
    wants, blocks = plan.wants[row.id], list(plan.faults.get(row.id, ()))
    keys, ruling = [want.key for want in wants], None
    if plan.over_budget and row.kind == "ask":
        why = f"{plan.pictures:,} pictures are asked for, and {plan.budget:,} allowed."
        listed = [Capture(request=want.request, state="over_budget", why=why) for want in wants]
        blocks.append(answers.over_budget(row.id, plan.pictures, plan.budget))
    else:
        listed = [capture for want in wants for capture in captures.of(want)]
    if blocks:
        outcome = Outcome(blocks, inspected=0)
    else:
        holdings = captures.holdings
        ruling, lapsed = answers.ruling_on(row.id, rulings, revision, scope, holdings, keys)
        outcome = answers.outcome_of(row, listed, ruling)
        outcome.notes += lapsed
    assessed = assess(row, lambda: outcome)
    found = {"captures": listed, "decision": ruling and answers.decision_of(ruling)}
    by_name = {capture.request.name: capture.request for capture in listed}
    question = Question(
        id=row.id,
        says=row.says,
        requests={want.key: by_name[want.request.name] for want in wants},
        evidence=captures.holdings.exhibits(keys),
        caveats=answers.caveats(listed),
        status=assessed.row.status,
        blocked=f"{blocks[0].subject} {blocks[0].message}" if blocks else None,
    )
    return replace(assessed, row=assessed.row.model_copy(update=found)), question
