"""A result as one page that needs no network, and stays small however many findings there are."""

from collections import Counter
from dataclasses import dataclass
from functools import cache

from jinja2 import Environment
from markupsafe import escape

from sceneproof.acceptance.result import Finding, Requirement, Result
from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.report import pages, text
from sceneproof.report.agenda import (
    MOVES,
    Fold,
    NextStep,
    history_of,
    is_open,
    next_steps,
    sort_rows,
)
from sceneproof.report.exhibits import Exhibits

_SCRIPTS = ("unpack", "timing", "shaders", "geometry", "stage", "overlay", "view", "page")
"""The 3D view's own, which share one scope."""
MOST_LINES = 100
"""For one step, and for any list of files, changes or notes."""
_MOST_OF_ROW = 20
_MOST_UNFOLDED = 50
_UNFOLDED_IN_ALL = 600


def render_report(result: Result, exhibits: Exhibits | None = None) -> str:
    exhibits, listed, rows = exhibits or Exhibits(), outline(result), sort_rows(result)
    style = pages.source("templates/report.css", "templates/exhibits.css")
    script = _script() if exhibits.view else ""
    page = _environment().get_template("report.html")
    return page.render(
        result=result,
        steps=listed.steps,
        exhibits=exhibits,
        # A row's captures are shown once: at its first open point, or else with the row.
        first_folds={fold.row.id: fold for fold in reversed(listed.folds)},
        rows=rows,
        tallies={
            name: sorted(Counter(row.status for row in each).items(), key=_status_order)
            for name, each in (
                ("Contract", rows.contract),
                ("Declared", rows.declared),
                ("Rules", rows.rules + rows.idle + rows.skipped),
            )
            if each
        },
        # An id is the user's text, so links go by position.
        anchors={row.id: f"row-{index}" for index, row in enumerate(result.requirements)},
        history=history_of(result),
        # A still scene has one moment, which is not worth naming.
        plays=result.inventory is None or result.inventory.duration != 0,
        most=MOST_LINES,
        unfolded=listed.unfolded,
        **pages.inlined(style, script),
    )


def _script() -> str:
    own = "\n".join(pages.source(f"viewer/scripts/{name}.js") for name in _SCRIPTS)
    return f'{pages.source("viewer/vendor/three.js")}\n(() => {{\n"use strict";\n{own}}})();\n'


def _status_order(tally: tuple[Status, int]) -> int:
    return list(Status).index(tally[0])


@cache
def _environment() -> Environment:
    environment = pages.new_environment()
    environment.globals.update(text=text, wording=wording, moves=MOVES, is_open=is_open)
    environment.filters["grouped"] = "{:,}".format
    environment.filters["visible"] = text.visible
    # For what is known to be printable, and must not be shortened as a name would be.
    environment.filters["whole"] = escape
    return environment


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
