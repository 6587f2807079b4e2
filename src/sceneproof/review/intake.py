"""Taking in pictures and files that were made elsewhere."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from sceneproof.acceptance.result import CaptureRequest
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import digest
from sceneproof.review.evidence_index import held_in, slot_of, standing
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.likeness import SUFFIXES, DecodedImage, read_picture
from sceneproof.review.records import LastCheck, Receipt

_ROUNDING = 1
"""Pixels. Renderers round a camera's shape differently."""
_ONE_EACH = "One picture cannot answer two requests"
_IF_ALIKE = "if the two truly look alike, leave one to `sceneproof check --out`"


@dataclass(eq=False)
class Offer:
    """A file for a request."""

    name: str
    suffix: str
    data: bytes
    key: str
    request: CaptureRequest
    notes: list[str] = field(default_factory=list)

    @cached_property
    def picture(self) -> DecodedImage | None:
        return read_picture(self.data)

    @cached_property
    def sha256(self) -> str:
        return digest(self.data)

    @property
    def slot(self) -> tuple[str, str]:
        return self.key, "supplied" if self.request.view else self.name


@dataclass(frozen=True)
class Admitted:
    receipt: Receipt
    replaces: Receipt | None
    new: bool
    """False if that very file was on record already."""


def admit(
    offers: list[Offer], folder: ReviewFolder, last: LastCheck, by: str | None, unchanged: bool
) -> list[Admitted]:
    """All of them or, with an InputError, none."""
    for index, offer in enumerate(offers):
        _require_sound(offer)
        for other in offers[:index]:
            _require_apart(offer, other)
    records = standing(folder.receipts)
    current = {(r.request, slot_of(r)): r for r in records if r.revision == last.revision}
    before = {offer: current.get(offer.slot) for offer in offers}
    known = {
        offer: receipt
        for offer, receipt in before.items()
        if receipt and folder.contents(receipt) == offer.data
    }
    asked = {key for question in last.questions for key in question.requests}
    # What is being replaced no longer holds its picture, so two that were swapped can be put right.
    others = [receipt for receipt in records if receipt not in before.values()]
    for receipt in sorted(others, key=lambda receipt: receipt.revision != last.revision):
        held = held_in(folder, receipt)
        for offer in offers:
            own = (receipt.revision, receipt.request) == (last.revision, offer.key)
            if own or offer in known:
                continue
            mine = offer.picture
            alike = mine is not None and held.picture is not None and mine.same_as(held.picture)
            if alike or offer.sha256 == receipt.sha256:
                _weigh_repeat(offer, receipt, last.revision, asked, unchanged)
    return [
        Admitted(known[offer], None, new=False)
        if offer in known
        else Admitted(_keep(offer, folder, last.revision, by), before[offer], new=True)
        for offer in offers
    ]


def _require_sound(offer: Offer) -> None:
    name, size, picture = offer.name, offer.request.size, offer.picture
    if not offer.data.strip():
        raise InputError(f"{name} is empty. Hand in the finished file.")
    claims_to_be_one = offer.suffix.lower() in (".jpeg", *SUFFIXES.values())
    if picture is None and claims_to_be_one:
        raise InputError(f"{name} is damaged, or is no image. Save it again.")
    if size is not None:
        if picture is None or picture.format not in SUFFIXES:
            raise InputError(
                f"{offer.request.name} needs a PNG, JPEG or WebP image, and {name} is none. "
                "Save the picture as one of those."
            )
        if any(abs(a - b) > _ROUNDING for a, b in zip(picture.size, size, strict=True)):
            raise InputError(
                f"{name} is {picture.size[0]} × {picture.size[1]} pixels, but "
                f"{offer.request.name} asks for {size[0]} × {size[1]}. Render it at that size."
            )
    if picture is not None and picture.blank:
        raise InputError(f"{name} is blank. Check the camera and the lights, and make it again.")


def _require_apart(offer: Offer, other: Offer) -> None:
    if offer.slot == other.slot:
        if offer.request.view:
            raise InputError(
                f"{offer.request.name} takes one picture, not both {other.name} and {offer.name}."
            )
        raise InputError(f"two files for {offer.request.name} are named {offer.name}. Rename one.")
    if offer.key == other.key:
        return
    if offer.picture and other.picture and offer.picture.same_as(other.picture):
        raise InputError(f"{offer.name} is the same picture as {other.name}. {_own(offer)}.")
    if offer.sha256 == other.sha256:
        offer.notes.append(f"The same file was supplied for {other.request.name}.")


def _weigh_repeat(
    offer: Offer, earlier: Receipt, revision: str, asked: set[str], unchanged: bool
) -> None:
    request, stale = offer.request, earlier.revision != revision
    other_request = earlier.request != offer.key
    what = f"the same {'picture' if offer.picture else 'file'} that was {earlier.origin} for"
    whose = f"{earlier.name} ({earlier.says})" if other_request else earlier.name
    fact = f"{what} {whose}{' at an earlier revision of the scene' * stale}"
    other_view = (earlier.view, earlier.at) != (request.view, request.at)
    if offer.picture and other_request and (other_view or earlier.request in asked):
        raise InputError(f"{offer.name} is {fact}. {_own(offer)}.")
    if not stale and earlier.request in asked:
        note = f"It is {fact}."  # One document may well cover two requirements.
    elif unchanged:
        note = f"It is {fact}; whoever supplied it states that it still holds."
    else:
        raise InputError(
            f"{offer.name} is {fact}, so it does not count. Make it again from the present "
            "scene or, if that gives the same, add --unchanged."
        )
    if note not in offer.notes:
        offer.notes.append(note)


def _own(offer: Offer) -> str:
    if offer.request.view is None:
        return f"{_ONE_EACH}: give {offer.request.name} its own"
    return f"{_ONE_EACH}: render {offer.request.says} for {offer.request.name} or, {_IF_ALIKE}"


def _keep(offer: Offer, folder: ReviewFolder, revision: str, by: str | None) -> Receipt:
    request, picture = offer.request, offer.picture
    return folder.add_receipt(
        offer.data,
        SUFFIXES.get(picture.format, offer.suffix) if picture else offer.suffix,
        revision=revision,
        request=offer.key,
        **request.model_dump(include={"name", "says", "view", "at"}),
        origin="supplied",
        supplied_as=offer.name,
        by=by,
        notes=offer.notes,
    )
