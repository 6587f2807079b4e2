"""A job's folder: each round's revision and result, the best of them, and their page."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from sceneproof.acceptance.history import read_result
from sceneproof.acceptance.result import Requirement, Result
from sceneproof.basics import limits, wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import PARTIAL, digest, read_text, utf8, write_whole
from sceneproof.basics.statuses import NextAction, Severity
from sceneproof.basics.wording import storable
from sceneproof.basics.worker import Worker
from sceneproof.make.findings import shortfall
from sceneproof.make.job import (
    CHECK,
    SCENE,
    JobPaths,
    Journal,
    MakeOptions,
    ProducerOutput,
    Round,
    read_journal,
)
from sceneproof.report import pages
from sceneproof.report.agenda import MOVES
from sceneproof.workflows import rendering
from sceneproof.workflows.options import RenderOptions

_PICTURE = "picture.jpg"
_LONGEST_TITLE = 200
_MOST_LISTED = 25
_TONES = {"ACCEPT": "good", "REJECT": "refused", "ERROR": "refused", "NEEDS_REVIEW": "warned"}


def open_journal(options: MakeOptions, paths: JobPaths) -> Journal:
    """The folder's journal, or a new one. Raises `InputError` if it is that of another job."""
    brief, prompt = options.brief, storable(options.prompt or "").strip()
    wanted = Journal(
        sceneproof=1,
        brief=digest(brief.read_bytes() if brief else prompt.encode()),
        title=(_title_of(brief) if brief else prompt)[:_LONGEST_TITLE],
        built_by="builder" if options.producer is None else "command",
        blind=options.blind,
    )
    if not paths.journal.exists():
        return wanted
    journal = read_journal(paths.journal)
    for field, name in (("brief", "brief"), ("built_by", "kind of producer"), ("blind", "--blind")):
        if getattr(journal, field) != getattr(wanted, field):
            raise InputError(f"{options.out} holds a job that differs in its {name}. Name another.")
    return journal


def store_round(delivery: ProducerOutput, paths: JobPaths, number: int) -> None:
    """Copy a delivery. The copy is checked, so that the producer cannot change it afterwards."""
    folder = paths.round(number)
    shutil.rmtree(folder, ignore_errors=True)  # What a kill left of an earlier try.
    shutil.copytree(delivery.folder, folder / SCENE, symlinks=True, ignore=_special_files)
    for file in (delivery.declared, paths.findings, paths.log):
        if file is not None and file.is_file():
            shutil.copyfile(file, folder / file.name)


def result_of(paths: JobPaths, each: Round) -> Result:
    return read_result(paths.round(each.number) / CHECK)


def draw(paths: JobPaths, each: Round, worker: Worker) -> None:
    folder = paths.round(each.number)
    options = RenderOptions(
        out=folder / _PICTURE, bundle_root=folder / SCENE, size="800x560", labels=True
    )
    if not options.out.exists():
        with suppress(InputError, OSError):  # The check says why a scene cannot be drawn.
            worker.run(partial(rendering.run, Path(each.scene), options), limits.most("seconds"))


def save_journal(journal: Journal, paths: JobPaths) -> None:
    write_whole(paths.journal, f"{journal.model_dump_json(indent=2)}\n".encode())


def publish(journal: Journal, paths: JobPaths, scope: str) -> None:
    """Write the journal, `best/` and the page. The best round is one of the present scope."""
    checked = [(each, result_of(paths, each)) for each in journal.rounds if each.verdict]
    ranked = [
        (shortfall(result, each.verdict or result.verdict), not each.progress, -each.number)
        for each, result in checked
        if result.scope == scope
    ]
    journal.best = -min(ranked)[-1] if ranked else None
    save_journal(journal, paths)
    _set_best(paths, journal.best)
    views = [RoundView(each, result, paths.round(each.number)) for each, result in checked]
    write_whole(paths.page, utf8(_render_page(journal, views)))


def _set_best(paths: JobPaths, number: int | None) -> None:
    """By renaming, so that neither a kill nor a full disk leaves half of a scene there."""
    fresh, stale = (paths.best.with_name(f"{PARTIAL}{name}") for name in ("best", "stale"))
    _remove(fresh, stale)
    try:
        if number is not None:
            shutil.copytree(paths.round(number), fresh, symlinks=True)
        for source, target in ((paths.best, stale), (fresh, paths.best)):
            if os.path.lexists(source):
                source.rename(target)
    finally:
        _remove(fresh, stale)


def _remove(*folders: Path) -> None:
    for folder in folders:
        folder.unlink() if folder.is_symlink() else shutil.rmtree(folder, ignore_errors=True)


def _title_of(brief: Path) -> str:
    lines = read_text(brief).splitlines() if brief.suffix.lower() in (".md", ".txt") else []
    return next(filter(None, (line.strip("# \t") for line in lines)), storable(brief.name))


def _special_files(folder: str, names: list[str]) -> list[str]:
    """Pipes and devices are not copied, since reading them may never end."""
    entries = (Path(folder, name) for name in names)
    return [p.name for p in entries if not (p.is_symlink() or p.is_file() or p.is_dir())]


class RoundLine(NamedTuple):
    requirement: str
    says: str
    tag: str


@dataclass(frozen=True)
class RoundView:
    """A round's findings, sorted by what became of them since the round before."""

    round: Round
    result: Result
    folder: Path

    @property
    def picture(self) -> bytes | None:
        file = self.folder / _PICTURE
        return file.read_bytes() if file.is_file() else None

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

    def open(self, *since: str | None) -> list[RoundLine]:
        """The findings with one of those values of `since`, which is None in a first round."""
        return [
            RoundLine(row.id, f"{each.subject} {each.message}", _tag(row, each.next_action))
            for row in self._rows()
            for each in row.findings
            if each.since in since
        ]

    def gone(self, *fates: str) -> list[RoundLine]:
        return [
            RoundLine(row.id, f"was: {each.subject} {each.message}", _tag(row))
            for row in self._rows()
            for each in row.earlier_findings
            if each.fate in fates
        ]


def _render_page(journal: Journal, shown: Sequence[RoundView]) -> str:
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
