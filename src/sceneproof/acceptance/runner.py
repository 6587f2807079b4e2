"""Runs every rule and requirement. One that crashes or runs out of time costs one row."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from sceneproof.acceptance.contract import Ask, Clause, Contract, Evidence, Gap, fingerprint
from sceneproof.acceptance.result import Requirement
from sceneproof.acceptance.rows import fill, finding_id
from sceneproof.basics.deadlines import OvertimeError, in_time
from sceneproof.basics.errors import InputError
from sceneproof.basics.limits import PastLimitError
from sceneproof.basics.progress import Progress
from sceneproof.basics.statuses import NextAction, Severity, Status
from sceneproof.checks.base import Check
from sceneproof.checks.context import Context
from sceneproof.checks.delivery.files import check_files
from sceneproof.checks.outcome import Curve, Observation, Outcome, undecided
from sceneproof.checks.registry import RULES
from sceneproof.checks.rule import Rule
from sceneproof.checks.unplayed import doubt_unplayed
from sceneproof.scene import diagnostics
from sceneproof.scene.bundle import Bundle

CHECKED_AS = "Checked as: "
JUDGE_ONLY = "Not run, because --mode judge measures nothing."
_UNOPENED = "Not run, because the scene cannot be opened."


@dataclass(frozen=True)
class Assessed:
    row: Requirement
    judged: frozenset[str] | None = frozenset()
    """The subjects that were decided. None where a subject's absence is itself checked."""
    curves: Mapping[str, Curve] = field(default_factory=dict)
    """By the id of their finding."""


def run(
    bundle: Bundle,
    context: Context | None,
    contract: Contract | None,
    progress: Progress,
    measuring: bool = True,
) -> list[Assessed]:
    """The contract's rows, then the rules'. `context` is None if the scene cannot be opened.

    Questions are left UNASSESSED, for `review` to answer.
    """
    clauses = contract.clauses if contract else []
    baseline = context.baseline.bundle.revision if context and context.baseline else None
    asked = [clause_row(clause, baseline) for clause in clauses]
    rules = [(rule, rule_row(rule, contract)) for rule in RULES.values()]
    done = {row.id: _not_run(row, "The contract skips this rule.") for _, row in rules}
    rules = [(rule, row) for rule, row in rules if row.severity is not Severity.SKIP]
    if context is None:
        for _, row in rules:
            done[row.id] = _not_run(row, _UNOPENED)
        # A scene that cannot be opened is turned down, even by a contract that skips this rule.
        files = rule_row(RULES["delivery.files"], None)
        done[files.id] = assess(files, partial(check_files, bundle))
        return [*(_not_run(row, _UNOPENED) for row in asked), *done.values()]

    if not measuring:
        for _, row in rules:
            done[row.id] = _not_run(row, JUDGE_ONLY)
        left = [_unmeasured(*pair, context) for pair in zip(clauses, asked, strict=True)]
        return [*left, *done.values()]

    scene, steps = context.scene, len(rules) + len(clauses)
    with ThreadPoolExecutor(1) as pool:
        beside = {
            row.id: pool.submit(
                copy_context().run, assess, row, partial(rule.evaluate, scene), rule.on_failure
            )
            for rule, row in rules
            if rule.background
        }
        for step, (rule, row) in enumerate(sorted(rules, key=lambda pair: pair[0].background)):
            progress(f"checking {rule.id}", step, steps)
            if rule.background:
                done[row.id] = beside[row.id].result()
            else:
                done[row.id] = assess(row, partial(rule.evaluate, scene), rule.on_failure)
    # Selections write to the session layer, so they wait until no other thread reads the stage.
    answered = []
    for step, (clause, row) in enumerate(zip(clauses, asked, strict=True), len(rules)):
        progress(f"checking {row.id}", step, steps)
        if isinstance(clause.body, Ask | Evidence):
            answered.append(Assessed(row))
        else:
            answered.append(assess(row, partial(_evaluate, clause, context)))
    return [*answered, *(replace(each, judged=None) for each in done.values())]


def rule_row(rule: Rule, contract: Contract | None) -> Requirement:
    severity = contract.rules.get(rule.id, rule.severity) if contract else rule.severity
    return Requirement(
        id=rule.id,
        says=rule.says,
        kind="rule",
        severity=severity,
        status=Status.UNASSESSED,
        next_action=NextAction.NONE,
        definition=fingerprint([rule.id, rule.version, severity]),
    )


def clause_row(clause: Clause, baseline: str | None) -> Requirement:
    heading, body, meaning = clause.heading, clause.body, clause.meaning
    if isinstance(body, Check):
        meaning |= {"baseline": baseline} if body.needs_baseline else {}
        about = {"says": f"A {body.kind} check", "check": body.kind, "unit": body.unit}
        with suppress(Exception):  # `_evaluate` meets the same fault, and makes it an ERROR row.
            about |= _words(body)
    elif isinstance(body, Ask):
        about = {"says": body.ask, "kind": "ask"}
    elif isinstance(body, Evidence):
        about = {"says": body.evidence, "kind": "evidence"}
    else:
        about = {"says": body.gap, "kind": "gap"}
    return Requirement.model_validate({
        **about,
        "id": heading.id,
        "says": heading.says or about["says"],
        "source": heading.source,
        "severity": clause.severity,
        "status": Status.UNASSESSED,
        "next_action": NextAction.NONE,
        "definition": fingerprint(meaning),
        # The owner's sentence must not hide what is really measured.
        "notes": [f"{CHECKED_AS}{about['says']}"] if heading.says else [],
    })  # fmt: skip


def _words(check: Check) -> dict[str, str | None]:
    return {"says": check.says(), "wanted": check.wanted()}


def _not_run(row: Requirement, why: str) -> Assessed:
    return Assessed(row.model_copy(update={"notes": [*row.notes, why]}))


def _unmeasured(clause: Clause, row: Requirement, context: Context) -> Assessed:
    if isinstance(clause.body, Gap):
        return assess(row, partial(_evaluate, clause, context))
    return _not_run(row, JUDGE_ONLY) if isinstance(clause.body, Check) else Assessed(row)


def assess(
    row: Requirement,
    evaluate: Callable[[], Outcome],
    on_failure: NextAction = NextAction.REPAIR_SCENE,
) -> Assessed:
    try:
        outcome = in_time(f"checking {row.id}", evaluate)
        filled = fill(row, outcome, on_failure)
    except PastLimitError:
        raise
    except Exception as error:
        outcome = Outcome([_crash(row.id, error)], inspected=0)
        filled = fill(row, outcome, on_failure)
    in_doubt = {each.subject for each in outcome.observations if each.status is Status.UNKNOWN}
    judged = frozenset(each.subject for each in outcome.observations) - in_doubt
    curves = {
        finding_id(row.id, each.subject, each.other): each.curve
        for each in sorted(outcome.observations, key=lambda each: each.badness)
        if each.curve is not None and each.status is not Status.PASS
    }
    return Assessed(filled, None if outcome.complete else judged, curves)


def _crash(name: str, error: Exception) -> Observation:
    if isinstance(error, OvertimeError):
        return Observation(name, Status.ERROR, str(error).removesuffix("."), "limit")
    if isinstance(error, MemoryError):
        message = "ran out of memory; give the check more, or a part of the scene"
        return Observation(name, Status.ERROR, message, "limit")
    if isinstance(error, InputError):
        return Observation(name, Status.ERROR, f"could not be checked: {error}", "limit")
    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = (
        f"crashed in {Path(frame.filename).name}:{frame.lineno} with {type(error).__name__}: "
        f"{diagnostics.cause(error)}; this is a fault of the checker, so please report it"
    )
    return Observation(name, Status.ERROR, message, "crash")


def _evaluate(clause: Clause, context: Context) -> Outcome:
    body, name = clause.body, clause.heading.id
    if isinstance(body, Check):
        _words(body)
        if body.needs_baseline and context.baseline is None:
            return _awaiting(
                name, "has nothing to compare with; name the earlier scene with --baseline"
            )
        return doubt_unplayed(body, body.evaluate(context), context.scene)
    assert isinstance(body, Gap)
    message = f"cannot be checked: {body.gap.rstrip('.')}; settle it outside Sceneproof"
    return Outcome([undecided(name, "gap", message)], inspected=0)


def _awaiting(name: str, message: str) -> Outcome:
    seen = replace(undecided(name, "no-evidence", message), action=NextAction.PROVIDE_EVIDENCE)
    return Outcome([seen], inspected=0)
