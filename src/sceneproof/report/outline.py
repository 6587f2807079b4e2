"""Which findings the page lists. It stays small however many there are."""

from collections import Counter
from dataclasses import dataclass

from sceneproof.acceptance.result import Finding, Requirement, Result
from sceneproof.report.agenda import Fold, NextStep, next_steps

MOST_LINES = 100
"""For one step, and for any list of files, changes or notes."""
_MOST_OF_ROW = 20
_MOST_UNFOLDED = 50
_UNFOLDED_IN_ALL = 600


@dataclass(frozen=True)
class ListedFindings:
    steps: list[tuple[NextStep, list[Fold], int]]
    """Each with its lines, and how many points those leave out."""

    @property
    def folds(self) -> list[Fold]:
        return [fold for _, folds, _ in self.steps for fold in folds]

    @property
    def unfolded(self) -> int:
        """How many findings of a fold are listed."""
        folded = sum(len(fold.findings) > 1 for fold in self.folds)
        return max(2, min(_MOST_UNFOLDED, _UNFOLDED_IN_ALL // max(folded, 1)))

    def leads(self) -> list[tuple[Requirement, Finding]]:
        """The worst of each line: every row's first before any row's second."""
        seen: Counter[str] = Counter()
        ranked = []
        for fold in self.folds:
            if fold.worst:
                seen[fold.row.id] += 1
                ranked.append((seen[fold.row.id], fold.row, fold.worst))
        return [(row, finding) for _, row, finding in sorted(ranked, key=lambda each: each[0])]

    def followers(self) -> list[tuple[Requirement, Finding]]:
        """Those that a fold lists beneath its worst."""
        most = self.unfolded
        return [(fold.row, finding) for fold in self.folds for finding in fold.findings[1:most]]


def outline(result: Result) -> ListedFindings:
    return ListedFindings(
        [(step, *step.shown(MOST_LINES, _MOST_OF_ROW)) for step in next_steps(result)]
    )
