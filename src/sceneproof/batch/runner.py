"""Runs a batch: surveys every scene, then checks those that have no current result."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from sceneproof.acceptance.contract import read_contract
from sceneproof.acceptance.opening import find_file, require_folders
from sceneproof.acceptance.result import Result, refusal
from sceneproof.basics.errors import InputError
from sceneproof.basics.progress import Progress
from sceneproof.basics.statuses import NextAction, Status
from sceneproof.basics.system import cores
from sceneproof.batch.discovery import Discovery, find_parts
from sceneproof.batch.folder import BatchFolder, open_folder, require_ours
from sceneproof.batch.manifest import SceneJob
from sceneproof.batch.overview import Overview, PassedOver
from sceneproof.batch.pools import Pool, cluster_pool, local_pool
from sceneproof.batch.tasks import CheckedScene, SceneSurvey, SceneTask, installed_version
from sceneproof.workflows.checking import CheckOptions
from sceneproof.workflows.options import BatchOptions

_LONGEST_TIMEOUT = 30 * 24 * 3600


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
        options = CheckOptions(
            **asdict(job),
            require_approval=batch.require_approval,
            allow_roots=tuple(root.resolve() for root in allow_roots),
            limits=changed_limits,
        )
        return SceneTask(options, installed_version(), batch.reports, folder.scenes)

    with open_folder(batch.out.resolve()) as folder, opening as pool:
        overview = _run(task, found, folder, pool, progress)
        folder.write_summaries(overview)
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
