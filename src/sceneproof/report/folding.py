"""Like findings as one line."""

from collections.abc import Iterable
from dataclasses import dataclass

from sceneproof.acceptance.result import Finding, Requirement

MOST_APART = 3
"""Up to this many like findings are each worth a line."""


@dataclass(frozen=True)
class Fold:
    """Like findings of one row, the worst first. With none, the row itself is the open point."""

    row: Requirement
    findings: tuple[Finding, ...] = ()

    @property
    def worst(self) -> Finding | None:
        return self.findings[0] if self.findings else None

    @property
    def status(self) -> str:
        return (self.worst or self.row).status

    @property
    def since(self) -> str:
        """`new`, `persisting` or `2 new, 998 persisting`; empty without a previous result."""
        marks = [finding.since for finding in self.findings]
        counts = {mark: count for mark in ("new", "persisting") if (count := marks.count(mark))}
        if len(counts) == 1:
            return next(iter(counts))
        return ", ".join(f"{count:,} {mark}" for mark, count in counts.items())


def fold(row: Requirement) -> list[Fold]:
    """The row's findings in their order, with the many that share a code as one."""
    alike: dict[tuple[str, str, str], list[Finding]] = {}
    for finding in row.findings:
        alike.setdefault((finding.code, finding.status, finding.next_action), []).append(finding)
    folds: list[Fold] = []
    for findings in alike.values():
        if len(findings) > MOST_APART:
            folds.append(Fold(row, tuple(findings)))
        else:
            folds += [Fold(row, (finding,)) for finding in findings]
    return folds


def points_in(folds: Iterable[Fold]) -> int:
    """How many open points the lines stand for."""
    return sum(len(each.findings) or 1 for each in folds)
