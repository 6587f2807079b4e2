"""The rounds of a job as one page, with no script and no network."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources

from sceneproof.acceptance.result import Requirement, Result
from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction, Severity
from sceneproof.make.journal import Journal, Round
from sceneproof.report import pages
from sceneproof.report.agenda import MOVES

_MOST_LISTED = 25
_TONES = {"ACCEPT": "good", "REJECT": "refused", "ERROR": "refused", "NEEDS_REVIEW": "warned"}


@dataclass(frozen=True)
class RoundLine:
    requirement: str
    says: str
    tag: str = ""


@dataclass(frozen=True)
class RoundView:
    """A round's findings, sorted by what became of them since the round before."""

    round: Round
    result: Result
    picture: bytes | None
    """A JPEG file."""

    @property
    def fixed(self) -> list[RoundLine]:
        return self._gone("fixed")

    @property
    def unassessed(self) -> list[RoundLine]:
        """Findings that are gone, but were not shown to be fixed."""
        return self._gone("changed", "unassessed")

    @property
    def new(self) -> list[RoundLine]:
        return self._open(None, "new")

    @property
    def persisting(self) -> list[RoundLine]:
        return self._open("persisting")

    @property
    def declared(self) -> list[RoundLine]:
        return [
            RoundLine(row.id, row.says, _standing(row))
            for row in self.result.requirements
            if row.kind == "declared"
        ]

    def _rows(self) -> list[Requirement]:
        rows = (row for row in self.result.requirements if row.kind != "declared")
        return sorted(rows, key=lambda row: row.severity is not Severity.REQUIRED)

    def _open(self, *since: str | None) -> list[RoundLine]:
        return [
            RoundLine(row.id, f"{each.subject} {each.message}", _tag(row, each.next_action))
            for row in self._rows()
            for each in row.findings
            if each.since in since
        ]

    def _gone(self, *fates: str) -> list[RoundLine]:
        return [
            RoundLine(row.id, f"was: {each.subject} {each.message}", _tag(row))
            for row in self._rows()
            for each in row.earlier_findings
            if each.fate in fates
        ]


def render_make(journal: Journal, shown: Sequence[RoundView]) -> str:
    def own(name: str) -> str:
        return resources.files(__package__).joinpath("templates", name).read_text("utf-8")

    environment = pages.new_environment(pages.on_one_line)
    environment.filters["duration"] = _duration
    return environment.from_string(own("make.html")).render(
        journal=journal,
        shown=shown,
        costs=costs(journal),
        most=_MOST_LISTED,
        counted=wording.counted,
        tones=_TONES,
        **pages.inlined(pages.source("run_templates/run.css") + own("make.css")),
    )


def costs(journal: Journal) -> list[str]:
    spent, decisions = journal.spent, sum(each.decisions for each in journal.rounds)
    counted = spent.tokens or journal.built_by == "builder"
    return [
        _duration(spent.seconds),
        *([wording.counted(spent.tokens, "token")] if counted else []),
        wording.counted(max(len(journal.approvals), 1), "approval"),
        wording.counted(decisions, "human decision"),
    ]


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 100 else f"{minutes // 60} h {minutes % 60} min"


def _tag(row: Requirement, action: NextAction = NextAction.REPAIR_SCENE) -> str:
    if row.severity is not Severity.REQUIRED:
        return "advisory"
    return "" if action is NextAction.REPAIR_SCENE else MOVES[action][1]


def _standing(row: Requirement) -> str:
    if row.decision:
        return f"{row.decision.by}: {row.decision.answer}"
    if row.policy and row.policy.closed:
        return "closed by policy"
    return _tag(row, NextAction.REVIEW_FINDING)
