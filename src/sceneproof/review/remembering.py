"""Note in the review folder what `submit`, `triage`, `decide` and `approve` now apply to."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from sceneproof.acceptance.contract import Contract
from sceneproof.acceptance.policy import Risks
from sceneproof.acceptance.result import Result
from sceneproof.basics.errors import InputError
from sceneproof.review.features import FeatureSurvey
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.records import Baseline, LastCheck, OpenQuestion
from sceneproof.scene.bundle import Bundle


def remember(
    folder: ReviewFolder,
    result: Result,
    bundle: Bundle,
    contract: Contract | None,
    baseline: Baseline | None,
    survey: FeatureSurvey | None,
    questions: list[OpenQuestion],
) -> Result:
    """A folder that is read-only costs no verdict."""
    asked, features = {question.id for question in questions}, None
    with suppress(Exception):  # The rules met the same fault, and have reported it.
        features = survey.features if survey else None
    last = LastCheck(
        sceneproof=1,
        revision=bundle.revision,
        scope=result.scope,
        scene=result.scene or "",
        bundle=_path_between(folder.path.resolve(), bundle.root),
        files={file.path: file.sha256 for file in bundle.files},
        questions=questions,
        others={row.id: row.kind for row in result.requirements if row.id not in asked},
        baseline=baseline,
        features=features,
        intended_use=result.intended_use,
        requirements=[
            f"{row.id}: {row.says}"
            for row in result.requirements
            if row.kind not in ("rule", "declared") and row.change != "dropped"
        ],
        risks=contract.policy.risk if contract else Risks(),
    )
    try:
        folder.set_last_check(last)
    except InputError as error:
        reason = f"{result.reason} This check is not on record, because {error}"
        return result.model_copy(update={"reason": reason})
    return result


def _path_between(start: Path, end: Path) -> str:
    # On Windows no relative path leads to another drive.
    return Path(os.path.relpath(end, start) if start.drive == end.drive else end).as_posix()
