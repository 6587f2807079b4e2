"""A result as one page that needs no network. Only its 3D view needs a script."""

from collections import Counter
from functools import cache

from jinja2 import Environment
from markupsafe import escape

from sceneproof.acceptance.result import Result
from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.report import advice, pages, text
from sceneproof.report.agenda import MOVES, is_open, sort_rows
from sceneproof.report.exhibits import Exhibits
from sceneproof.report.history import history_of
from sceneproof.report.outline import MOST_LINES, outline

_SCRIPTS = ("unpack", "timing", "shaders", "geometry", "stage", "overlay", "view", "page")
"""The 3D view's own, which share one scope."""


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
    environment.globals.update(
        text=text, advice=advice, wording=wording, moves=MOVES, is_open=is_open
    )
    environment.filters["grouped"] = "{:,}".format
    environment.filters["visible"] = text.visible
    # For what is known to be printable, and must not be shortened as a name would be.
    environment.filters["whole"] = escape
    return environment
