"""Runs every rule and requirement. One that crashes or runs out of time costs one row."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import Any

from sceneproof.acceptance.contract import Ask, Clause, Contract, Evidence, Gap, fingerprint
from sceneproof.acceptance.result import Requirement
from sceneproof.acceptance.rows import Assessed, awaiting, error_row, fill
from sceneproof.basics.deadlines import in_time
from sceneproof.basics.progress import Progress
from sceneproof.basics.statuses import NextAction, Severity, Status
from sceneproof.checks.base import Check
from sceneproof.checks.context import Context
from sceneproof.checks.delivery.files import check_files
from sceneproof.checks.outcome import Outcome, Rule, undecided
from sceneproof.checks.registry import RULES
from sceneproof.scene.files.bundle import Bundle
from sceneproof.scene.scene import Scene

CHECKED_AS = "Checked as: "
JUDGE_ONLY = "Not run, because --mode judge measures nothing."
_UNOPENED = "Not run, because the scene cannot be opened."


def run(
    bundle: Bundle,
    context: Context | None,
    contract: Contract | None,
    progress: Progress,
    measuring: bool = True,
) -> list[Assessed]:
    """The contract's rows, then the rules'. `context` is None if the scene cannot be opened.

    `ask` and `evidence` rows are left UNASSESSED, for the review to answer.
    """
    clauses = contract.clauses if contract else []
    baseline = context.baseline.bundle.revision if context and context.baseline else None
    rules = {rule.id: rule_row(rule, contract) for rule in RULES.values()}
    wanted = [RULES[name] for name, row in rules.items() if row.severity is not Severity.SKIP]
    done = {name: _not_run(row, "The contract skips this rule.") for name, row in rules.items()}
    steps = len(wanted) + len(clauses)
    if context is None or not measuring:
        why = _UNOPENED if context is None else JUDGE_ONLY
        done |= {rule.id: _not_run(rules[rule.id], why) for rule in wanted}
    else:
        done |= _run_rules(wanted, rules, context.scene, progress, steps)
    if context is None:
        # A scene that cannot be opened is rejected, even by a contract that skips this rule.
        files = rule_row(RULES["delivery.files"], None)
        done[files.id] = assess(files, partial(check_files, bundle))
    # Selections write to the session layer, so they wait until no rule's thread reads the stage.
    answered = []
    for step, clause in enumerate(clauses, len(wanted)):
        row = clause_row(clause, baseline)
        progress(f"checking {row.id}", step, steps)
        if context is None:
            answered.append(_not_run(row, _UNOPENED))
        elif isinstance(clause.body, Ask | Evidence):
            answered.append(Assessed(row))
        elif isinstance(clause.body, Check) and not measuring:
            answered.append(_not_run(row, JUDGE_ONLY))
        else:
            answered.append(assess(row, partial(_evaluate, clause, context)))
    return [*answered, *done.values()]


def run_clause(clause: Clause, context: Context) -> Requirement:
    """The row of one check, outside a whole run."""
    return assess(clause_row(clause, None), partial(_evaluate, clause, context)).row


def _run_rules(
    rules: list[Rule], rows: Mapping[str, Requirement], scene: Scene, progress: Progress, steps: int
) -> dict[str, Assessed]:
    """Background rules run in a second thread while the others run in this one."""

    def run_rule(rule: Rule) -> Assessed:
        assessed = assess(rows[rule.id], partial(rule.evaluate, scene), rule.on_failure)
        return replace(assessed, judged=None)  # A rule covers whatever the scene holds.

    done = {}
    with ThreadPoolExecutor(1) as pool:
        background = (rule for rule in rules if rule.background)
        started = {rule.id: pool.submit(copy_context().run, run_rule, rule) for rule in background}
        for step, rule in enumerate(sorted(rules, key=lambda rule: rule.background)):
            progress(f"checking {rule.id}", step, steps)
            done[rule.id] = started[rule.id].result() if rule.background else run_rule(rule)
    if not any(each.row.status is Status.ERROR for each in done.values()):
        layouts = (scene.layout, *scene.layout.prototypes.values())
        prims = frozenset(path for layout in layouts for path in layout.nodes)
        done = {name: replace(each, chosen=prims) for name, each in done.items()}
    return done


def rule_row(rule: Rule, contract: Contract | None) -> Requirement:
    """A rule's row before it is run."""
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
    """A requirement's row before it is run. `baseline` is the baseline's revision."""
    heading, body, meaning = clause.heading, clause.body, clause.meaning
    if isinstance(body, Check) and body.needs_baseline:
        meaning |= {"baseline": baseline}
    about = describe(body)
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


def describe(body: Check | Ask | Evidence | Gap) -> dict[str, Any]:
    """The fields of a row that say what is required, whatever the owner's own sentence."""
    if isinstance(body, Ask):
        return {"says": body.ask, "kind": "ask"}
    if isinstance(body, Evidence):
        return {"says": body.evidence, "kind": "evidence"}
    if isinstance(body, Gap):
        return {"says": body.gap, "kind": "gap"}
    about = {"says": f"A {body.kind} check", "check": body.kind, "unit": body.unit}
    with suppress(Exception):  # `_evaluate` meets the same fault, and makes it an ERROR row.
        about |= _words(body)
    return about


def _words(check: Check) -> dict[str, str | None]:
    return {"says": check.says(), "wanted": check.wanted()}


def _not_run(row: Requirement, why: str) -> Assessed:
    return Assessed(row.model_copy(update={"notes": [*row.notes, why]}))


def assess(
    row: Requirement,
    evaluate: Callable[[], Outcome],
    on_failure: NextAction = NextAction.REPAIR_SCENE,
) -> Assessed:
    """Fills the row within the time limit. A crash or a timeout makes it an ERROR row."""
    try:
        return fill(row, in_time(f"checking {row.id}", evaluate), on_failure)
    except Exception as error:
        return error_row(row, error)


def _evaluate(clause: Clause, context: Context) -> Outcome:
    body, name = clause.body, clause.heading.id
    if isinstance(body, Check):
        _words(body)  # A check that cannot state itself must not pass.
        if body.needs_baseline and context.baseline is None:
            message = "has nothing to compare with; name the earlier scene with --baseline"
            return awaiting(name, "no-evidence", message, NextAction.PROVIDE_EVIDENCE)
        return body.evaluate(context)
    assert isinstance(body, Gap)
    message = f"cannot be checked: {body.gap.rstrip('.')}; settle it outside Sceneproof"
    return Outcome([undecided(name, "gap", message)], inspected=0)
