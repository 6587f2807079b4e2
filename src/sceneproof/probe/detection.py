"""Whether a contract detects a fault: its rows, before and after the fault is planted."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Literal

from sceneproof.acceptance import runner
from sceneproof.acceptance.contract import Ask, Clause, Contract, Evidence
from sceneproof.acceptance.result import Requirement
from sceneproof.acceptance.runner import run_clause
from sceneproof.basics import wording
from sceneproof.basics.progress import Progress
from sceneproof.basics.statuses import Severity, Status
from sceneproof.checks import attributes, baseline, look, motion, outside, shape, space, states
from sceneproof.checks.base import Check
from sceneproof.checks.context import Context
from sceneproof.checks.registry import RULES
from sceneproof.scene import expressions
from sceneproof.scene.expressions import lineage

Detection = Literal["caught", "unknown", "flagged", "missed"]

_LOCAL_CHECKS = {
    check
    for module in (shape, baseline, space, motion, look, attributes, states)
    for check in module.CHECKS
}
"""Checks that read only what they select."""
_UNAFFECTED_RULES = {
    f"delivery.{name}" for name in ("files", "stage", "meshes", "surfaces", "extents")
}
"""Rules about files and mesh data, which no fault alters."""
_SHARED_TYPES = {"Material", "Skeleton", "SkelAnimation", "PointInstancer"}
"""Prims on which others, elsewhere in the scene, depend."""
_UNDECIDED = (Status.UNKNOWN, Status.ERROR)


class Detector:
    def __init__(self, contract: Contract, original: Context, progress: Progress) -> None:
        self._contract, self._original = contract, original
        checks = [(it, it.body) for it in contract.clauses if isinstance(it.body, Check)]
        self._needing_files = [it.heading.id for it, body in checks if type(body) in outside.CHECKS]
        self._lacking_baseline = [
            it.heading.id for it, body in checks if body.needs_baseline and not original.baseline
        ]
        left_out = {*self._needing_files, *self._lacking_baseline}
        self._clauses = [it for it, _ in checks if it.heading.id not in left_out]
        self._before: dict[str, Requirement] = {}
        for step, clause in enumerate(self._clauses):
            progress("checking the scene as delivered", step, len(self._clauses))
            self._before[clause.heading.id] = run_clause(clause, original)
        for severity in (Severity.REQUIRED, Severity.ADVISORY):
            self._before |= {row.id: row for row in self._rule_rows(severity, original, set())}

    def outcome(self, subject: str, faulty: Context) -> tuple[Detection, list[str]]:
        """With the ids of the rows that changed. Advisory rows run only if no required one did."""
        rows = self._rows(Severity.REQUIRED, subject, faulty)
        if by := [row.id for row in rows if self._is_new(row, Status.FAIL)]:
            return "caught", by
        if by := [row.id for row in rows if self._is_new(row, *_UNDECIDED)]:
            return "unknown", by
        rows = self._rows(Severity.ADVISORY, subject, faulty)
        by = [row.id for row in rows if self._is_new(row, Status.FAIL)]
        return "flagged" if by else "missed", by

    def notes(self) -> Iterator[str]:
        required = [row for row in self._before.values() if row.severity is Severity.REQUIRED]
        asks = [
            it.heading.id for it in self._contract.clauses if isinstance(it.body, Ask | Evidence)
        ]
        for names, sentence in (
            (
                [row.id for row in required if row.status is Status.FAIL],
                "The scene already fails {}. There, only a subject that newly fails is a catch.",
            ),
            (
                [row.id for row in required if row.status in _UNDECIDED],
                "Even without a fault, {} cannot be decided. `sceneproof check` says why.",
            ),
            (self._lacking_baseline, "Without --baseline, {} can catch nothing."),
            (
                self._needing_files,
                "Left out, because outside validators read only saved files: {}.",
            ),
            (asks, "A reviewer might notice more through {}, which the probe cannot answer."),
        ):
            if names:
                yield sentence.format(wording.listing(names))

    def _is_new(self, row: Requirement, *statuses: Status) -> bool:
        before = self._before[row.id]
        if row.status in statuses and before.status not in (*statuses, Status.FAIL):
            return True
        known = (*statuses, Status.FAIL)
        old = {it.subject for it in before.findings if it.status in known}
        # A finding on a pair may name either one, so the number of failed subjects counts too.
        more = Status.FAIL in statuses and row.subjects.failed > before.subjects.failed
        return more or any(it.status in statuses and it.subject not in old for it in row.findings)

    def _rows(self, severity: Severity, subject: str, faulty: Context) -> list[Requirement]:
        path = subject.partition("[")[0]
        confined = faulty.scene.clock == self._original.scene.clock and self._is_confined(path)
        rows = [
            run_clause(clause, faulty)
            for clause in self._clauses
            if clause.severity is severity and (not confined or self._can_change(clause, path))
        ]
        return [*rows, *self._rule_rows(severity, faulty, _UNAFFECTED_RULES)]

    def _rule_rows(
        self, severity: Severity, context: Context, skipped: set[str]
    ) -> Iterator[Requirement]:
        for rule in RULES.values():
            row = runner.rule_row(rule, self._contract)
            if row.severity is severity and rule.id not in skipped:
                yield runner.assess(row, partial(rule.evaluate, context.scene)).row

    def _is_confined(self, path: str) -> bool:
        """Whether a fault at `path` can affect nothing outside it."""
        layout = self._original.scene.layout
        beneath = f"{path}/"
        return not any(
            f"{each}/".startswith(beneath) or path.startswith(f"{each}/")
            for each in (*layout.prototypes, *self._shared_prims)
        )

    @cached_property
    def _shared_prims(self) -> list[str]:
        nodes = self._original.scene.layout.nodes.values()
        return [node.path for node in nodes if node.type in _SHARED_TYPES]

    def _can_change(self, clause: Clause, path: str) -> bool:
        if clause.heading.id not in self._selected:
            return True
        matches, ancestors = self._selected[clause.heading.id]
        return path in ancestors or not matches.isdisjoint(lineage(path))

    @cached_property
    def _selected(self) -> dict[str, tuple[set[str], set[str]]]:
        """For each check that reads only what it selects: those prims, and their ancestors."""
        found = {}
        for clause in self._clauses:
            body = clause.body
            if type(body) not in _LOCAL_CHECKS or getattr(body, "simulate", None) is not None:
                continue
            texts = [getattr(body, name, None) for name in ("select", "target", "via", "unless")]
            texts.append(getattr(getattr(body, "before", None), "select", None))
            matches = {
                path
                for text in filter(None, texts)
                for path in expressions.evaluate(
                    expressions.parse(text), self._original.scene.stage
                ).paths
            }
            found[clause.heading.id] = matches, {up for path in matches for up in lineage(path)}
        return found
