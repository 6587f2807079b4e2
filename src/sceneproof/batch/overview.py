"""A batch as a page, a table, JUnit XML and JSON."""

import csv
import io
from collections import Counter
from collections.abc import Callable
from importlib import resources
from typing import Literal

from pydantic import BaseModel, Field

from sceneproof.acceptance.result import Result
from sceneproof.basics import wording
from sceneproof.basics.statuses import Status, Verdict
from sceneproof.report import pages, text
from sceneproof.report.agenda import holds_back, is_open, required_points
from sceneproof.report.ci import OUTCOMES, JUnitCase, render_cases

_MOST_POINTS, _LONGEST_POINT, _MOST_IDS = 3, 400, 50
_FORMULA_MARKS = ("=", "+", "-", "@")
_WORST_FIRST = (
    Verdict.REJECT, Verdict.ERROR, Verdict.NEEDS_REVIEW, Verdict.UNSCOPED, Verdict.ACCEPT,
)  # fmt: skip


class SceneSummary(BaseModel):
    """All that a batch holds in memory of one scene."""

    sceneproof: Literal[1] = 1
    scene: str
    verdict: Verdict
    folder: str
    """The folder of its result.json, relative to the output folder."""
    report: bool = False
    contract: str | None = None
    revision: str | None = None
    converted_from: str | None = None
    failed: list[str] = Field(default_factory=list)
    open: list[str] = Field(default_factory=list)
    """With `failed`, the required rows that hold it back."""
    advisories: int = 0
    points: list[str] = Field(default_factory=list)
    seconds: float = 0.0
    stamp: str | None = None
    """A hash of what the result depends on. Null where the next run is to check it again."""


class PassedOver(BaseModel):
    path: str
    reason: str


class Overview(BaseModel):
    sceneproof: Literal[1] = 1
    version: str
    verdict: Verdict = Verdict.ERROR
    reused: int = 0
    scenes: list[SceneSummary] = Field(default_factory=list)
    passed_over: list[PassedOver] = Field(default_factory=list)

    def conclude(self) -> None:
        """Put the worst scene first, and take its verdict."""
        self.scenes.sort(key=lambda entry: (_WORST_FIRST.index(entry.verdict), entry.scene))
        self.verdict = self.scenes[0].verdict if self.scenes else Verdict.ERROR

    @property
    def tally(self) -> Counter[Verdict]:
        return Counter(entry.verdict for entry in self.scenes)

    @property
    def causes(self) -> list[tuple[str, int]]:
        """The requirements that fail most often, with the number of scenes."""
        return Counter(name for entry in self.scenes for name in entry.failed).most_common(8)


def summarise(result: Result, scene: str, folder: str, seconds: float) -> SceneSummary:
    blocking = [row for row in result.requirements if holds_back(row)]
    points = required_points(result, _MOST_POINTS) or [result.reason] * bool(result.exit_code)
    return SceneSummary(
        scene=scene,
        verdict=result.verdict,
        folder=folder,
        contract=result.contract,
        revision=result.revision,
        converted_from=result.conversion.format if result.conversion else None,
        failed=[row.id for row in blocking if row.status is Status.FAIL],
        open=[row.id for row in blocking if row.status is not Status.FAIL],
        advisories=sum(
            bool(row.findings) and is_open(row) and not holds_back(row)
            for row in result.requirements
        ),
        points=[x if len(x) <= _LONGEST_POINT else f"{x[:_LONGEST_POINT]}…" for x in points],
        seconds=round(seconds, 3),
    )


def render_csv(overview: Overview) -> str:
    table = io.StringIO()
    writer = csv.writer(table, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow((
        "scene", "verdict", "failed", "open", "advisories", "first_point", "contract",
        "converted_from", "revision", "seconds", "result",
    ))  # fmt: skip
    for each in overview.scenes:
        cells = (
            each.scene, each.verdict, ", ".join(each.failed[:_MOST_IDS]),
            ", ".join(each.open[:_MOST_IDS]), each.advisories, "".join(each.points[:1]),
            each.contract or "", each.converted_from or "", each.revision or "", each.seconds,
            f"{each.folder}/result.json",
        )  # fmt: skip
        writer.writerow(
            _without_formulas(cell) if isinstance(cell, str) else cell for cell in cells
        )
    # Excel reads a CSV file as UTF-8 only if it starts with a byte-order mark.
    return f"\ufeff{table.getvalue()}"


def _without_formulas(cell: str) -> str:
    """Quote what would start a formula, even if a spreadsheet splits the line at semicolons."""
    pieces = text.visible(cell).split(";")
    return ";".join(f"'{x}" if x.lstrip(' "').startswith(_FORMULA_MARKS) else x for x in pieces)


def render_junit(overview: Overview) -> str:
    cases = (
        JUnitCase(
            x.scene, OUTCOMES.get(x.verdict), x.verdict, "".join(x.points[:1]), x.points, x.seconds
        )
        for x in overview.scenes
    )
    return render_cases("batch", cases)


def render_page(overview: Overview) -> str:
    def own(name: str) -> str:
        return resources.files(__package__).joinpath("templates", name).read_text("utf-8")

    environment = pages.new_environment()
    environment.filters["grouped"] = "{:,}".format
    style = pages.source("templates/report.css") + own("overview.css")
    return environment.from_string(own("overview.html")).render(
        overview=overview,
        order=_WORST_FIRST,
        wording=wording,
        **pages.inlined(style, own("overview.js")),
    )


SUMMARIES: dict[str, Callable[[Overview], str]] = {
    "index.html": render_page,
    "batch.csv": render_csv,
    "junit.xml": render_junit,
    "batch.json": lambda overview: overview.model_dump_json(indent=1) + "\n",
}
