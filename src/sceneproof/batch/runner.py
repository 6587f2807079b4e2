"""Runs a batch: surveys every scene, checks those with no current result, and saves each."""

import hashlib
import math
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache
from importlib import metadata
from pathlib import Path
from tempfile import mkdtemp

from pydantic import ValidationError

from sceneproof.acceptance.contract import fingerprint, read_contract
from sceneproof.acceptance.opening import find_file, open_bundle, require_folders
from sceneproof.acceptance.result import Result, refusal
from sceneproof.basics import limits
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import PARTIAL, digest, locked, utf8, write_whole
from sceneproof.basics.progress import Progress
from sceneproof.basics.statuses import NextAction, Status
from sceneproof.basics.system import cores
from sceneproof.batch.discovery import Discovery, SceneJob, find_parts
from sceneproof.batch.overview import SUMMARIES, Overview, PassedOver, SceneSummary, summarise
from sceneproof.batch.pools import Pool, cluster_pool, local_pool
from sceneproof.checks.registry import RULES
from sceneproof.report.html import render_report
from sceneproof.scene.conversion.registry import is_scene
from sceneproof.workflows import checking
from sceneproof.workflows.options import BatchOptions, Reports

_MARK, _ENTRY = ".sceneproof-batch", "entry.json"
_LONGEST_TIMEOUT = 30 * 24 * 3600


@dataclass(frozen=True, slots=True)
class SceneSurvey:
    stamp: str | None = None
    """A hash of all that the result depends on. None if that is not known."""
    needs: tuple[str, ...] = ()
    """The other scene files among its dependencies."""


@dataclass(frozen=True)
class CheckedScene:
    result: Result
    stamp: str | None = None
    seconds: float = 0.0
    files: dict[str, bytes] = field(default_factory=dict)
    folder: Path | None = None
    """Holds its files, if the report is a full one."""


@cache
def installed_version() -> str:
    return metadata.version("sceneproof")


@dataclass(frozen=True, slots=True)
class SceneTask:
    options: checking.CheckOptions
    version: str
    """The batch's version of Sceneproof, which a cluster's worker must share."""
    reports: Reports
    scratch: Path
    """Where a full report's folder is made, so that it can be renamed into place."""

    def survey(self) -> SceneSurvey:
        options, needs = self.options, tuple[str, ...]()
        contract, root, allowed = options.contract, options.bundle_root, options.allow_roots
        try:
            with limits.applying(options.limits):
                bundle = open_bundle(options.scene, root, allow_roots=allowed)
                paths = (bundle.root / file.path for file in bundle.files)
                scenes = {path.resolve() for path in paths if is_scene(path)}
                needs = tuple(map(str, scenes - {options.scene.resolve()}))
                baseline = options.baseline and open_bundle(
                    options.baseline, root, "baseline", allow_roots=allowed
                )
                settings = self.version, self.reports, options.require_approval
                inputs = [
                    [*settings, *sorted(options.limits.items())],
                    [(rule.id, rule.version) for rule in RULES.values()],
                    [each and each.fingerprint for each in (bundle, baseline)],
                    _contract_inputs(contract) if isinstance(contract, Path) else None,
                ]
        except (InputError, OSError):  # The check meets the same fault, and reports it.
            return SceneSurvey(None, needs)
        return SceneSurvey(fingerprint(inputs), needs)

    def check(self) -> CheckedScene:
        if (version := installed_version()) != self.version:
            raise InputError(
                f"its worker has Sceneproof {version}, not {self.version}. Install the same."
            )
        started = time.perf_counter()
        result, folder, files = checking.run(self.options), None, {}
        if self.reports == "full" and result.exit_code and result.error is None:
            if not self.scratch.is_dir():
                raise InputError("--reports full needs an output folder that workers share.")
            folder = Path(mkdtemp(prefix=PARTIAL, dir=self.scratch))
            folder.chmod(self.scratch.stat().st_mode)
            result = checking.run(replace(self.options, out=folder))
        elif self.reports != "none" and result.exit_code:
            files["report.html"] = utf8(render_report(result))
        stamp = self.survey().stamp
        return CheckedScene(result, stamp, time.perf_counter() - started, files, folder)


def _contract_inputs(path: Path) -> list[object]:
    """A contract's wording as well as its meaning, since a result quotes it."""
    contract = read_contract(path)
    skipped = ("clauses", "documents")
    return [
        [repr(getattr(contract, x.name)) for x in fields(contract) if x.name not in skipped],
        [clause.meaning for clause in contract.clauses],
        [digest(file.read_bytes()) for file in contract.files if file.is_file()],
    ]


class BatchFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.scenes = path, path / "scenes"

    def current_entry(self, name: str, stamp: str | None) -> SceneSummary | None:
        """The entry of an earlier run, if nothing that it depends on has changed."""
        folder = self.path / _subfolder(name)
        try:
            entry = SceneSummary.model_validate_json((folder / _ENTRY).read_bytes())
        except (OSError, ValidationError):
            return None
        expected = ["result.json", *(["report.html"] if entry.report else [])]
        is_whole = all(
            (folder / file).is_file() and (folder / file).stat().st_size for file in expected
        )
        return entry if stamp is not None and entry.stamp == stamp and is_whole else None

    def save(self, name: str, checked: CheckedScene, stamp: str | None) -> SceneSummary:
        """The entry is removed first and written last, so that a half-saved scene is redone."""
        folder = self.path / _subfolder(name)
        if folder.exists():
            (folder / _ENTRY).unlink(missing_ok=True)
            shutil.rmtree(folder)
        if checked.folder:
            checked.folder.rename(folder)
        result = f"{checked.result.model_dump_json(indent=2)}\n".encode()
        for file, data in {"result.json": result, **checked.files}.items():
            write_whole(folder / file, data)
        entry = summarise(checked.result, name, _subfolder(name), checked.seconds)
        entry.stamp, entry.report = stamp, (folder / "report.html").is_file()
        write_whole(folder / _ENTRY, entry.model_dump_json().encode())
        return entry


def _subfolder(name: str) -> str:
    """Short, legal on every system, and distinct for names that differ only in letter case."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", name)[-60:].strip("-")
    return f"scenes/{readable}-{hashlib.sha256(name.encode()).hexdigest()[:10]}"


def require_ours(path: Path) -> None:
    if os.path.lexists(path) and not path.is_dir():
        raise InputError(f"the output folder {path} is a file. Name a folder.")
    if path.is_dir() and any(path.iterdir()) and not (path / _MARK).is_file():
        raise InputError(
            f"the output folder {path} holds files that are not a batch's. Name a new or empty "
            "one, or that of the batch to resume."
        )


@contextmanager
def open_folder(path: Path) -> Iterator[BatchFolder]:
    with locked(path / _MARK, busy=f"another batch is writing to {path}. Wait for it."):
        folder = BatchFolder(path)
        folder.scenes.mkdir(exist_ok=True)
        # If this run dies, the last one's verdict must not be taken for its own.
        for name in SUMMARIES:
            (path / name).unlink(missing_ok=True)
        for partial in folder.scenes.glob(f"{PARTIAL}*"):
            shutil.rmtree(partial, ignore_errors=True)
        yield folder


def run_batch(
    sources: Sequence[Path],
    batch: BatchOptions,
    allow_roots: Sequence[Path],
    changed_limits: Mapping[str, float],
    progress: Progress,
) -> Overview:
    """`sources` are folders, manifests and scenes."""
    if not sources:
        raise InputError("name a folder of scenes, or a manifest.")
    require_folders(allow_roots)
    _require_coherent(batch)
    progress("looking for scenes", 0, 1)
    contract, root = (path and path.absolute() for path in (batch.contract, batch.bundle_root))
    found = Discovery(sources, SceneJob(Path(), contract, None, root), batch.out)
    if batch.scheduler is not None:
        opening = cluster_pool(batch.scheduler, batch.timeout)
    else:
        opening = local_pool(batch.jobs or cores(), batch.timeout)

    def task(job: SceneJob) -> SceneTask:
        options = checking.CheckOptions(
            **asdict(job),
            require_approval=batch.require_approval,
            allow_roots=tuple(root.resolve() for root in allow_roots),
            limits=changed_limits,
        )
        return SceneTask(options, installed_version(), batch.reports, folder.scenes)

    with open_folder(batch.out.resolve()) as folder, opening as pool:
        overview = _run(task, found, folder, pool, progress)
        for name, render in SUMMARIES.items():
            write_whole(folder.path / name, utf8(render(overview)))
    return overview


def _require_coherent(batch: BatchOptions) -> None:
    if batch.jobs is not None and (batch.jobs < 1 or batch.scheduler is not None):
        raise InputError("--jobs is 1 or more, and is for a batch with no --scheduler.")
    if not (math.isfinite(batch.timeout) and 0 < batch.timeout <= _LONGEST_TIMEOUT):
        raise InputError(f"--timeout is seconds, above 0 and up to {_LONGEST_TIMEOUT:,}.")
    if batch.bundle_root is not None and not batch.bundle_root.is_dir():
        raise InputError(f"the bundle root {batch.bundle_root} is not a folder.")
    if batch.contract is not None:
        read_contract(find_file(batch.contract, None, "contract"))
    require_ours(batch.out)


def _run(
    task: Callable[[SceneJob], SceneTask],
    found: Discovery,
    folder: BatchFolder,
    pool: Pool,
    progress: Progress,
) -> Overview:
    overview = Overview(version=installed_version())

    def record_error(name: str, cause: object) -> None:
        overview.scenes.append(folder.save(name, CheckedScene(refusal(str(cause))), None))

    surveys: dict[SceneJob, SceneSurvey | InputError] = {}
    for job, survey in pool.map((job, task(job).survey) for job in found.jobs):
        progress("reading the files", len(surveys), len(found.jobs))
        surveys[job] = survey
    needs = {
        str(job.scene.resolve()): survey.needs
        for job, survey in surveys.items()
        if isinstance(survey, SceneSurvey) and survey.needs
    }
    wholes, passed_over, stamps = dict(find_parts(needs)), dict(found.passed_over), {}
    for job, name in found.jobs.items():
        survey = surveys.pop(job)
        if job.scene not in found.named and (whole := wholes.get(str(job.scene.resolve()))):
            passed_over[job.scene] = f"a part of {found.name(Path(whole))}"
        elif isinstance(survey, InputError):
            record_error(name, survey)
        elif entry := folder.current_entry(name, survey.stamp):
            overview.scenes.append(entry)
            overview.reused += 1
        else:
            stamps[job] = survey.stamp
    for path, cause in found.unreadable.items():
        record_error(found.name(path), cause)
    for done, (job, checked) in enumerate(pool.map((job, task(job).check) for job in stamps)):
        progress("checking", done, len(stamps))
        if isinstance(checked, InputError):
            record_error(found.jobs[job], checked)
            continue
        # The stamps from before and after differ if a file changed meanwhile.
        is_reusable = checked.stamp == stamps[job] and _is_final(checked.result)
        stamp = checked.stamp if is_reusable else None
        overview.scenes.append(folder.save(found.jobs[job], checked, stamp))
    overview.passed_over = [
        PassedOver(path=found.name(path), reason=why) for path, why in sorted(passed_over.items())
    ]
    overview.conclude()
    return overview


def _is_final(result: Result) -> bool:
    """A result that the machine may be to blame for is not, so the next run tries again."""
    return result.error is None and not any(
        row.status is Status.ERROR or row.next_action is NextAction.FIX_ENVIRONMENT
        for row in result.requirements
    )
