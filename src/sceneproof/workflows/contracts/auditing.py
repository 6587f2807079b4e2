"""Audits a scene: asks about what neither the contract nor the producer mentions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from sceneproof.acceptance import runner
from sceneproof.acceptance.contract import Contract, read_contract
from sceneproof.acceptance.declared import DeclaredItem, read_declared
from sceneproof.acceptance.opening import compose, find_declared, find_file, open_bundle
from sceneproof.advisers.auditor import (
    Audit,
    Citation,
    further_questions,
    suspect_questions,
    untouched_questions,
)
from sceneproof.advisers.briefs.brief import Brief
from sceneproof.basics.progress import Progress, silent
from sceneproof.checks.context import Context
from sceneproof.checks.registry import RULES
from sceneproof.inspection.summary import summary_for_model
from sceneproof.models.client import Model
from sceneproof.models.messages import ModelError
from sceneproof.scene import diagnostics
from sceneproof.scene.scene import Scene

_MOST_PASSAGES = 1000


def audit(
    scene: Path,
    *,
    contract: Path | None = None,
    declared: Path | None = None,
    brief: Brief | None = None,
    bundle_root: Path | None = None,
    allow_roots: Sequence[Path] = (),
    model: Model | None = None,
    author: str | None = None,
    progress: Progress = silent,
) -> Audit:
    """Raises InputError. If the model fails, the other questions stand and `error` says why."""
    agreed = Contract("", None, False, {}, [])
    if contract is not None:
        agreed = read_contract(find_file(contract, bundle_root, "contract"))
    items = list(agreed.declared)
    if declared is not None:
        items += read_declared(find_declared(declared, bundle_root))
    with diagnostics.quiet():
        progress("reading the scene", 0, 1)
        opened = compose(open_bundle(scene, bundle_root, "scene", agreed.conversion, allow_roots))
        progress("looking for suspects", 0, 1)
        # Even those that the contract skips: an audit is about what nobody looks at.
        rows = [
            runner.assess(runner.rule_row(rule, None), partial(rule.evaluate, opened)).row
            for rule in RULES.values()
            if rule.id.startswith("suspect.")
        ]
        questions = [*suspect_questions(rows), *untouched_questions(Context(opened), agreed, items)]
        found = Audit(
            scene=scene.name, revision=opened.bundle.revision, questions=questions, model=author
        )
        if opened.bundle.problems:
            found.notes.append("The scene's files have faults. `sceneproof check` lists them.")
        if model is None:
            return found
        records = list(_records(opened, agreed, items, brief))
    progress("waiting for the auditor", 0, 1)
    try:
        more, notes = further_questions(model, questions, records, brief.images if brief else ())
    except ModelError as error:
        found.error = str(error)
    else:
        found.questions += more
        found.notes += notes
    return found


def _records(
    scene: Scene, contract: Contract, items: list[DeclaredItem], brief: Brief | None
) -> Iterator[Citation]:
    """The statements that the model may cite."""
    for key, value in summary_for_model(scene).items():
        for line in value if isinstance(value, list) else [f"{key}: {value}"]:
            yield Citation(source="scene", text=line)
    for clause in contract.clauses:
        row = runner.clause_row(clause, None)
        yield Citation(source=f"requirement {row.id}", text=" ".join([row.says, *row.notes]))
    for item in items:
        yield Citation(source=item.row_id, text=item.says)
    for passage in brief.passages[:_MOST_PASSAGES] if brief else ():
        yield Citation(source=f"{passage.place}, {passage.role}", text=passage.text)
