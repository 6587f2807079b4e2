"""Survey every scene, then check those that have no current result."""

import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sceneproof.acceptance.contract import read_contract
from sceneproof.acceptance.opening import SCENE_SUFFIXES, find_file, require_folders
from sceneproof.acceptance.result import Result, refusal
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError, unusable
from sceneproof.basics.machine import cores
from sceneproof.basics.progress import Progress, silent
from sceneproof.basics.statuses import NextAction, Status
from sceneproof.batch import tasks
from sceneproof.batch.finding import Found, parts
from sceneproof.batch.folder import Folder, open_folder, require_ours
from sceneproof.batch.manifest import read_manifest
from sceneproof.batch.pools import Pool, cluster_pool, local_pool
from sceneproof.batch.tasks import Checked, Reports, SceneJob, SceneSurvey, SceneTask
from sceneproof.batch.workers import WorkerFailure
from sceneproof.report.overview import Overview, PassedOver

_LONGEST_TIMEOUT = 30 * 24 * 3600


@dataclass(frozen=True)
class BatchOptions:
    sources: Sequence[Path]
    """Folders, manifests and scenes."""
    out: Path
    contract: Path | None = None
    bundle_root: Path | None = None
    jobs: int | None = None
    scheduler: str | None = None
    timeout: float = 600.0
    reports: Reports = "text"
    require_approval: bool = False
    allow_roots: Sequence[Path] = ()
    limits: Mapping[str, float] = field(default_factory=dict)


def run_batch(batch: BatchOptions, progress: Progress = silent) -> Overview:
    try:
        _require_sense(batch)
        progress("looking for scenes", 0, 1)
        plan = _Plan(batch)
        if batch.scheduler is not None:
            opening = cluster_pool(batch.scheduler, batch.timeout)
        else:
            opening = local_pool(batch.jobs or cores(), batch.timeout)
        with open_folder(batch.out.resolve()) as folder, opening as pool:
            overview = _run(plan, folder, pool, progress)
            folder.summarise(overview)
    except OSError as error:
        raise InputError(unusable(error)) from error
    return overview


def _require_sense(batch: BatchOptions) -> None:
    if not batch.sources:
        raise InputError("name a folder of scenes, or a manifest.")
    if batch.jobs is not None and (batch.jobs < 1 or batch.scheduler is not None):
        raise InputError("--jobs is 1 or more, and is for a batch with no --scheduler.")
    if not (math.isfinite(batch.timeout) and 0 < batch.timeout <= _LONGEST_TIMEOUT):
        raise InputError(f"--timeout is seconds, above 0 and up to {_LONGEST_TIMEOUT:,}.")
    if batch.bundle_root is not None and not batch.bundle_root.is_dir():
        raise InputError(f"the bundle root {batch.bundle_root} is not a folder.")
    require_folders(batch.allow_roots)
    if batch.contract is not None:
        read_contract(find_file(batch.contract, None, "contract"))
    require_ours(batch.out)


class _Plan:
    def __init__(self, batch: BatchOptions) -> None:
        self.batch, self.found = batch, Found()
        shared = SceneJob(Path(), _absolute(batch.contract), None, _absolute(batch.bundle_root))
        named, folders = list[SceneJob](), list[Path]()
        for source in batch.sources:
            before = len(named) + len(self.found.scenes) + len(self.found.unreadable)
            if source.is_dir():
                folders.append(source.resolve())
                self.found.search(folders[-1], batch.out.resolve())
            else:
                folders.append(find_file(source, None, "folder or manifest").parent.resolve())
                path = folders[-1] / source.name
                is_scene = path.suffix.lower() in SCENE_SUFFIXES
                named += [replace(shared, scene=path)] if is_scene else read_manifest(path, shared)
            if before == len(named) + len(self.found.scenes) + len(self.found.unreadable):
                kinds = wording.listing(SCENE_SUFFIXES, 8, "or")
                raise InputError(f"there are no scenes in {source}. Their names end in {kinds}.")
        self._base = os.path.commonpath(folders)
        self.named = {job.scene for job in named}
        """Checked even where they are parts of another scene."""
        found = (replace(shared, scene=x) for x in self.found.scenes if x not in self.named)
        self.jobs, seen = dict[SceneJob, str](), Counter[Path]()
        for job in dict.fromkeys([*named, *found]):
            seen[job.scene] += 1
            again = f" ({seen[job.scene]})" if seen[job.scene] > 1 else ""
            self.jobs[job] = self.name(job.scene) + again

    def name(self, path: Path) -> str:
        relative = Path(os.path.relpath(path, self._base)).as_posix()
        return os.fsencode(relative).decode(errors="backslashreplace")


def _absolute(path: Path | None) -> Path | None:
    return path and path.absolute()


def _run(plan: _Plan, folder: Folder, pool: Pool, progress: Progress) -> Overview:
    batch, overview = plan.batch, Overview(version=tasks.version())
    scratch = folder.scenes if batch.reports == "full" else None
    bounds = tuple(root.resolve() for root in batch.allow_roots), batch.limits

    def order(job: SceneJob) -> SceneTask:
        return SceneTask(
            job, overview.version, batch.reports, batch.require_approval, scratch, *bounds
        )

    def give_up(name: str, cause: str) -> None:
        overview.scenes.append(folder.keep(name, Checked(refusal(cause)), None))

    surveys: dict[SceneJob, SceneSurvey | WorkerFailure] = {}
    for sent, survey in pool.map(tasks.survey, map(order, plan.jobs)):
        progress("reading the files", len(surveys), len(plan.jobs))
        surveys[sent.job] = survey
    needs = {
        str(job.scene.resolve()): survey.needs
        for job, survey in surveys.items()
        if isinstance(survey, SceneSurvey) and survey.needs
    }
    wholes, passed_over, stamps = dict(parts(needs)), dict(plan.found.passed_over), {}
    for job, name in plan.jobs.items():
        survey = surveys.pop(job)
        if job.scene not in plan.named and (whole := wholes.get(str(job.scene.resolve()))):
            passed_over[job.scene] = f"a part of {plan.name(Path(whole))}"
        elif isinstance(survey, WorkerFailure):
            give_up(name, survey.cause)
        elif entry := folder.finished(name, survey.stamp):
            overview.scenes.append(entry)
            overview.reused += 1
        else:
            stamps[job] = survey.stamp
    for path, cause in plan.found.unreadable.items():
        give_up(plan.name(path), cause)
    for done, (sent, checked) in enumerate(pool.map(tasks.check, map(order, stamps))):
        progress("checking", done, len(stamps))
        if isinstance(checked, WorkerFailure):
            give_up(plan.jobs[sent.job], checked.cause)
            continue
        # The stamps from before and after differ if a file changed meanwhile.
        lasts = checked.stamp == stamps[sent.job] and _is_final(checked.result)
        stamp = checked.stamp if lasts else None
        overview.scenes.append(folder.keep(plan.jobs[sent.job], checked, stamp))
    overview.passed_over = [
        PassedOver(path=plan.name(path), reason=why) for path, why in sorted(passed_over.items())
    ]
    overview.settle()
    return overview


def _is_final(result: Result) -> bool:
    """What the machine may be to blame for is tried again by the next run."""
    return result.error is None and not any(
        row.status is Status.ERROR or row.next_action is NextAction.FIX_ENVIRONMENT
        for row in result.requirements
    )
