"""A result as one page that needs no network, and stays small however many findings there are."""

from collections import Counter
from functools import cache

from jinja2 import Environment
from markupsafe import escape

from sceneproof.acceptance.result import Finding, Requirement, Result
from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.report import pages, text
from sceneproof.report.agenda import MOVES, SortedRows, history_of, in_turns, is_open, next_steps
from sceneproof.report.diagram import arc_diagram
from sceneproof.report.exhibits import Exhibits

_SCRIPTS = ("unpack", "timing", "shaders", "geometry", "bodies", "stage", "overlay", "view", "page")
"""The 3D view's own, which share one scope."""
_MOST_LINES = 100
"""For one step, and for any list of files, changes or notes."""
_MOST_OF_ROW = 20
_MOST_UNFOLDED = 50
_UNFOLDED_IN_ALL = 600


class Outline:
    """The findings that the page lists."""

    def __init__(self, result: Result) -> None:
        self.steps = [(step, *step.shown(_MOST_LINES, _MOST_OF_ROW)) for step in next_steps(result)]
        """Each with its lines, and how many points those leave out."""
        self.folds = [fold for _, folds, _ in self.steps for fold in folds]
        folded = sum(len(fold.findings) > 1 for fold in self.folds)
        self.unfolded = max(2, min(_MOST_UNFOLDED, _UNFOLDED_IN_ALL // max(folded, 1)))
        """How many findings of a fold are listed."""

    def leads(self) -> list[tuple[Requirement, Finding]]:
        """The worst of each line: every row's first before any row's second."""
        folds = (self.folds[index] for _, index in in_turns(self.folds))
        return [(fold.row, fold.worst) for fold in folds if fold.worst]

    def followers(self) -> list[tuple[Requirement, Finding]]:
        """Those that a fold lists beneath its worst."""
        most = self.unfolded
        return [(fold.row, finding) for fold in self.folds for finding in fold.findings[1:most]]


def render_report(result: Result, exhibits: Exhibits | None = None) -> str:
    exhibits, listed, rows = exhibits or Exhibits(), Outline(result), SortedRows(result)
    style = pages.source("templates/report.css", "templates/exhibits.css")
    script = _script() if exhibits.view else ""
    sections = {"Contract": rows.contract, "Declared": rows.declared, "Rules": rows.all_rules}
    page = _environment().get_template("report.html")
    return page.render(
        result=result,
        steps=listed.steps,
        exhibits=exhibits,
        # A row's captures are shown once: at its first open point, or else with the row.
        first_folds={fold.row.id: fold for fold in reversed(listed.folds)},
        rows=rows,
        tallies={name: _tally(section) for name, section in sections.items() if section},
        # An id is the user's text, so links go by position.
        anchors={row.id: f"row-{index}" for index, row in enumerate(result.requirements)},
        history=history_of(result),
        # A still scene has one moment, which is not worth naming.
        plays=result.inventory is None or result.inventory.duration != 0,
        most=_MOST_LINES,
        unfolded=listed.unfolded,
        **pages.inlined(style, script),
    )


def _script() -> str:
    own = "\n".join(pages.source(f"viewer/scripts/{name}.js") for name in _SCRIPTS)
    return f'{pages.source("viewer/vendor/three.js")}\n(() => {{\n"use strict";\n{own}}})();\n'


def _tally(rows: list[Requirement]) -> list[tuple[Status, int]]:
    counts = Counter(row.status for row in rows)
    return [(status, counts[status]) for status in Status if counts[status]]


@cache
def _environment() -> Environment:
    environment = pages.new_environment()
    environment.globals.update(text=text, wording=wording, moves=MOVES, is_open=is_open)
    environment.filters["arc_diagram"] = arc_diagram
    environment.filters["grouped"] = "{:,}".format
    environment.filters["visible"] = text.visible
    # For what is known to be printable, and must not be shortened as a name would be.
    environment.filters["whole"] = escape
    return environment
