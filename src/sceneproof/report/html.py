"""A result as one page that needs no network and runs no script."""

import base64
import hashlib
from collections import Counter
from functools import cache
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sceneproof.acceptance.result import Result
from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.report import text
from sceneproof.report.agenda import MOVES, is_open, next_steps, sort_rows
from sceneproof.report.history import history_of

_MOST_LINES = 100
"""Of one step, and of any list of files, changes or notes."""
_MOST_OF_ROW = 20
_MOST_UNFOLDED = 50
_UNFOLDED_IN_ALL = 600
"""Shared among the folds, so that the page stays small however many there are."""


def render_report(result: Result) -> str:
    steps = [(step, *step.shown(_MOST_LINES, _MOST_OF_ROW)) for step in next_steps(result)]
    folded = sum(len(fold.findings) > 1 for _, folds, _ in steps for fold in folds)
    rows = sort_rows(result)
    style = resources.files(__package__).joinpath("templates/report.css").read_text("utf-8")
    page = _environment().get_template("report.html")
    return page.render(
        result=result,
        steps=steps,
        rows=rows,
        tallies={
            name: sorted(Counter(row.status for row in each).items(), key=_status_order)
            for name, each in (
                ("Contract", rows.contract),
                ("Rules", rows.rules + rows.idle + rows.skipped),
            )
            if each
        },
        # An id is the user's text, so links go by position.
        anchors={row.id: f"row-{index}" for index, row in enumerate(result.requirements)},
        history=history_of(result),
        # A still scene has one moment, which is not worth naming.
        plays=result.inventory is None or result.inventory.duration != 0,
        most=_MOST_LINES,
        unfolded=max(2, min(_MOST_UNFOLDED, _UNFOLDED_IN_ALL // max(folded, 1))),
        style=Markup(style),
        style_hash=Markup(base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()),
    )


def _status_order(tally: tuple[Status, int]) -> int:
    return list(Status).index(tally[0])


def _shown(value: object) -> object:
    """Applied to every value on the page, so that no template can forget it."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return text.visible(value)
    return value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("sceneproof.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(text=text, wording=wording, moves=MOVES, is_open=is_open)
    environment.filters["grouped"] = "{:,}".format
    return environment
