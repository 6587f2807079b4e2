"""Takes in pictures and files that were made elsewhere, and refuses stale or reused ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sceneproof.acceptance.result import CaptureRequest
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError, LimitError
from sceneproof.basics.files import digest
from sceneproof.basics.wording import storable
from sceneproof.review.evidence import (
    SUFFIXES,
    latest_receipts,
    read_evidence,
    read_picture,
    same_picture,
    slot_of,
)
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.records import LastCheck, Receipt

_MOST_BYTES = 250_000_000
_ROUNDING = 1
"""Pixels. Renderers round a camera's shape differently."""
_IF_ALIKE = "if the two truly look alike, leave one to `sceneproof check --out`"


@dataclass(eq=False)
class _Submission:
    """A file for a request."""

    name: str
    suffix: str
    data: bytes
    key: str
    request: CaptureRequest
    notes: list[str]

    def __post_init__(self) -> None:
        self.picture, self.sha256 = read_picture(self.data), digest(self.data)

    @property
    def slot(self) -> tuple[str, str]:
        return self.key, "supplied" if self.request.view else self.name


@dataclass(frozen=True)
class Admitted:
    receipt: Receipt
    replaces: Receipt | None
    new: bool
    """False if the same file was already on record."""


def submit(
    files: Sequence[Path],
    review: Path,
    request: str | None = None,
    by: str | None = None,
    unchanged: bool = False,
) -> list[Admitted]:
    """Keeps all the files or none. Without `request`, each file's name says which it answers."""
    if not files:
        raise InputError("name the files to hand in.")
    folder = ReviewFolder(review)
    last = folder.last_check()
    if changed := folder.changed_file(last):
        raise InputError(
            f"{changed} has changed since the last check, so these files would be tied to the "
            "wrong revision. Check the scene again, and hand in files made from it as it is now."
        )
    saved = {name: path.stat().st_mtime for name, path in folder.scene_files(last).items()}
    batch = []
    for path in dict.fromkeys(files):
        data, name = _read(path), storable(path.name)
        wanted = storable(path.stem if request is None else request)
        key, asked = _find_request(wanted, last, request)
        batch.append(_Submission(name, path.suffix, data, key, asked, _age_notes(path, saved)))
    return _admit(batch, folder, last, storable(by or "").strip() or None, unchanged)


def _age_notes(path: Path, saved: dict[str, float]) -> list[str]:
    """A file older than the scene gets only a note, since copying a scene changes its dates."""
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


def _find_request(name: str, last: LastCheck, option: str | None) -> tuple[str, CaptureRequest]:
    """The key and the request with that name, or of the row with that id if it has only one."""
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


def _admit(
    batch: list[_Submission], folder: ReviewFolder, last: LastCheck, by: str | None, unchanged: bool
) -> list[Admitted]:
    for index, file in enumerate(batch):
        _require_sound(file)
        for other in batch[:index]:
            _require_distinct(file, other)
    records = latest_receipts(folder.receipts)
    current = {(r.request, slot_of(r)): r for r in records if r.revision == last.revision}
    before = {file: current.get(file.slot) for file in batch}
    known = {
        file: receipt
        for file, receipt in before.items()
        if receipt and folder.contents(receipt) == file.data
    }
    asked = {key for question in last.questions for key in question.requests}
    # What is being replaced no longer holds its picture, so two that were swapped can be put right.
    others = [receipt for receipt in records if receipt not in before.values()]
    for receipt in sorted(others, key=lambda receipt: receipt.revision != last.revision):
        kept = read_evidence(folder, receipt)
        for file in batch:
            own = (receipt.revision, receipt.request) == (last.revision, file.key)
            if own or file in known:
                continue
            if same_picture(file.picture, kept.picture) or file.sha256 == receipt.sha256:
                _check_repeat(file, receipt, last.revision, asked, unchanged)
    return [
        Admitted(known[file], None, new=False)
        if file in known
        else Admitted(_keep(file, folder, last.revision, by), before[file], new=True)
        for file in batch
    ]


def _require_sound(file: _Submission) -> None:
    name, size, picture = file.name, file.request.size, file.picture
    if not file.data.strip():
        raise InputError(f"{name} is empty. Hand in the finished file.")
    claims_to_be_one = file.suffix.lower() in (".jpeg", *SUFFIXES.values())
    if picture is None and claims_to_be_one:
        raise InputError(f"{name} is damaged, or is no image. Save it again.")
    if size is not None:
        if picture is None or picture.format not in SUFFIXES:
            raise InputError(
                f"{file.request.name} needs a PNG, JPEG or WebP image, and {name} is none. "
                "Save the picture as one of those."
            )
        if any(abs(a - b) > _ROUNDING for a, b in zip(picture.size, size, strict=True)):
            raise InputError(
                f"{name} is {picture.size[0]} × {picture.size[1]} pixels, but "
                f"{file.request.name} asks for {size[0]} × {size[1]}. Render it at that size."
            )
    if picture is not None and picture.blank:
        raise InputError(f"{name} is blank. Check the camera and the lights, and make it again.")


def _require_distinct(file: _Submission, other: _Submission) -> None:
    if file.slot == other.slot:
        request = file.request.name
        if file.request.view:
            raise InputError(f"{request} takes one picture, not both {other.name} and {file.name}.")
        raise InputError(f"two files for {request} are named {file.name}. Rename one.")
    if file.key == other.key:
        return
    if same_picture(file.picture, other.picture):
        raise _copy_error(file, f"the same picture as {other.name}")
    if file.sha256 == other.sha256:
        file.notes.append(f"The same file was supplied for {other.request.name}.")


def _check_repeat(
    file: _Submission, earlier: Receipt, revision: str, asked: set[str], unchanged: bool
) -> None:
    """Refuses a file that is on record for another request or revision, or notes the repeat."""
    request, stale = file.request, earlier.revision != revision
    other_request = earlier.request != file.key
    what = f"the same {'picture' if file.picture else 'file'} that was {earlier.origin} for"
    whose = f"{earlier.name} ({earlier.says})" if other_request else earlier.name
    fact = f"{what} {whose}{' at an earlier revision of the scene' * stale}"
    other_view = (earlier.view, earlier.at) != (request.view, request.at)
    if file.picture and other_request and (other_view or earlier.request in asked):
        raise _copy_error(file, fact)
    if not stale and earlier.request in asked:
        note = f"It is {fact}."  # One document may well cover two requirements.
    elif unchanged:
        note = f"It is {fact}; whoever supplied it states that it still holds."
    else:
        raise InputError(
            f"{file.name} is {fact}, so it does not count. Make it again from the present "
            "scene or, if that gives the same, add --unchanged."
        )
    if note not in file.notes:
        file.notes.append(note)


def _copy_error(file: _Submission, fact: str) -> InputError:
    fix = f"give {file.request.name} its own"
    if file.request.view is not None:
        fix = f"render {file.request.says} for {file.request.name} or, {_IF_ALIKE}"
    return InputError(f"{file.name} is {fact}. One picture cannot answer two requests: {fix}.")


def _keep(file: _Submission, folder: ReviewFolder, revision: str, by: str | None) -> Receipt:
    request, picture = file.request, file.picture
    return folder.add_file(
        file.data,
        SUFFIXES.get(picture.format, file.suffix) if picture else file.suffix,
        revision=revision,
        request=file.key,
        **request.model_dump(include={"name", "says", "view", "at"}),
        origin="supplied",
        supplied_as=file.name,
        by=by,
        notes=file.notes,
    )
