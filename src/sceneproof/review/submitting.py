"""Hand in pictures and files that were made elsewhere."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from sceneproof.acceptance.result import CaptureRequest
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError, LimitError
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.intake import Admitted, Offer, admit
from sceneproof.review.records import LastCheck, storable

_MOST_BYTES = 250_000_000


def submit(
    files: Sequence[Path],
    review: Path,
    request: str | None = None,
    by: str | None = None,
    unchanged: bool = False,
) -> list[Admitted]:
    """Without `request`, each file is named after its own. Nothing is kept unless all are."""
    if not files:
        raise InputError("name the files to hand in.")
    folder = ReviewFolder(review)
    last = folder.last_check()
    if changed := changed_file(folder, last):
        raise InputError(
            f"{changed} has changed since the last check, so these files would be tied to the "
            "wrong revision. Check the scene again, and hand in files made from it as it is now."
        )
    offers, saved = [], {name: path.stat().st_mtime for name, path in _scene_files(folder, last)}
    for path in dict.fromkeys(files):
        data, name = _read(path), storable(path.name)
        key, asked = _find(storable(path.stem if request is None else request), last, request)
        offers.append(Offer(name, path.suffix, data, key, asked, _age_notes(path, saved)))
    return admit(offers, folder, last, storable(by or "").strip() or None, unchanged)


def changed_file(folder: ReviewFolder, last: LastCheck) -> str | None:
    """A file of the scene that is not what was checked. One that is out of reach cannot tell."""
    for name, path in _scene_files(folder, last):
        with suppress(OSError), path.open("rb") as file:
            if not last.files[name].endswith(hashlib.file_digest(file, "sha256").hexdigest()):
                return name
    return None


def _scene_files(folder: ReviewFolder, last: LastCheck) -> list[tuple[str, Path]]:
    """Those within reach. `Path.is_file` would raise for a folder that may not be read."""
    root = folder.path.resolve() / last.bundle
    paths = ((name, root / name) for name in last.files)
    return [(name, path) for name, path in paths if os.path.isfile(path)]  # noqa: PTH113


def _age_notes(path: Path, saved: dict[str, float]) -> list[str]:
    """No ground to refuse it, since copying a scene changes its dates too."""
    newest = max(saved, key=saved.__getitem__, default=None)
    if newest is None or path.stat().st_mtime >= saved[newest]:
        return []
    return [f"Its file is older than {newest}, so it may be of an earlier revision."]


def _read(path: Path) -> bytes:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name its files, as in {path / '*.png'}.")
        if not path.is_file():
            raise InputError(f"{path} is not a file. Check the path.")
        if path.stat().st_size > _MOST_BYTES:
            raise LimitError(f"{path} is over {_MOST_BYTES // 10**6} MB. Hand in an extract.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def _find(name: str, last: LastCheck, option: str | None) -> tuple[str, CaptureRequest]:
    """By a request's name, or the id of a row that has only one."""
    named = {
        request.name: (question, key)
        for question in sorted(last.questions, key=lambda question: question.blocked is None)
        for key, request in question.requests.items()
    }
    found = next((named[each] for each in named if each.casefold() == name.casefold()), None)
    row = next((question for question in last.questions if question.id == name), None)
    if row is not None and (found is None or len(row.requests) == 1):
        if len(row.requests) > 1:
            names = wording.listing([each.name for each in row.requests.values()], 12, "or")
            raise InputError(f"{name} needs several pictures. Say which this is: {names}.")
        found = row, next(iter(row.requests), "")
    if found is None:
        if not named:
            raise InputError("the last check with this review folder asked for no picture or file.")
        fix = " Give --for, or name the file after its request." if option is None else ""
        raise InputError(f'no request is named "{name}".{fix} {wording.suggestion(name, named)}')
    question, key = found
    if question.blocked is not None:
        raise InputError(f"{question.id} takes no file yet: {question.blocked}.")
    return key, question.requests[key]
