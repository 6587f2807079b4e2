"""Runs a batch: surveys every scene, then checks those that have no current result."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from sceneproof.acceptance.contract import read_contract
from sceneproof.acceptance.opening import find_file, require_folders
from sceneproof.acceptance.result import Result, refusal
from sceneproof.basics.errors import InputError
from sceneproof.basics.progress import Progress, silent
from sceneproof.basics.statuses import NextAction, Status
from sceneproof.basics.system import cores
from sceneproof.batch.discovery import Discovery, find_parts
from sceneproof.batch.folder import BatchFolder, open_folder, require_ours
from sceneproof.batch.manifest import SceneJob
from sceneproof.batch.overview import Overview, PassedOver
from sceneproof.batch.pools import Pool, cluster_pool, local_pool
from sceneproof.batch.tasks import CheckedScene, Reports, SceneSurvey, SceneTask, installed_version
from sceneproof.workflows.checking import CheckOptions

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
    _require_coherent(batch)
    progress("looking for scenes", 0, 1)
    contract, root = (path and path.absolute() for path in (batch.contract, batch.bundle_root))
    found = Discovery(batch.sources, SceneJob(Path(), contract, None, root), batch.out)
    if batch.scheduler is not None:
        opening = cluster_pool(batch.scheduler, batch.timeout)
    else:
        opening = local_pool(batch.jobs or cores(), batch.timeout)
    with open_folder(batch.out.resolve()) as folder, opening as pool:
        overview = _run(batch, found, folder, pool, progress)
        folder.write_summaries(overview)
    return overview


def _require_coherent(batch: BatchOptions) -> None:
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


def _run(
    batch: BatchOptions, found: Discovery, folder: BatchFolder, pool: Pool, progress: Progress
) -> Overview:
    overview = Overview(version=installed_version())
    allow_roots = tuple(root.resolve() for root in batch.allow_roots)

    def task(job: SceneJob) -> SceneTask:
        options = CheckOptions(
            **asdict(job),
            require_approval=batch.require_approval,
            allow_roots=allow_roots,
            limits=batch.limits,
        )
        return SceneTask(options, overview.version, batch.reports, folder.scenes)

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
