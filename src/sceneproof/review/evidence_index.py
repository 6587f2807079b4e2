"""Which files count, for one revision."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from sceneproof.review.folder import ReviewFolder
from sceneproof.review.records import Exhibit, Receipt

if TYPE_CHECKING:
    from sceneproof.review.likeness import DecodedImage


@dataclass(eq=False)
class EvidenceFile:
    """A file with its receipt."""

    receipt: Receipt
    data: bytes
    fault: str = ""
    """Why it does not count, reading on from its name."""
    kept: bool = True
    """It is in the review folder."""

    @cached_property
    def picture(self) -> DecodedImage | None:
        from sceneproof.review.likeness import read_picture

        return read_picture(self.data)

    def looks_like(self, other: EvidenceFile) -> bool:
        mine = self.picture
        return mine is not None and other.picture is not None and mine.same_as(other.picture)


@dataclass
class EvidenceIndex:
    files: dict[str, dict[str, EvidenceFile]] = field(default_factory=dict)
    """By request, then by `slot_of`."""
    _compared: set[tuple[EvidenceFile, EvidenceFile]] = field(default_factory=set)

    @classmethod
    def read(cls, folder: ReviewFolder, revision: str, requests: Iterable[str]) -> EvidenceIndex:
        holdings, wanted = cls(), set(requests)
        for receipt in standing(folder.receipts):
            if receipt.revision == revision and receipt.request in wanted:
                holdings.add(held_in(folder, receipt))
        holdings.void_copies()
        return holdings

    def add(self, held: EvidenceFile) -> None:
        self.files.setdefault(held.receipt.request, {})[slot_of(held.receipt)] = held

    def counting(self, request: str) -> list[EvidenceFile]:
        """What was supplied comes before what was rendered here."""
        sound = [each for each in self.files.get(request, {}).values() if not each.fault]
        return [each for each in sound if each.receipt.origin == "supplied"] or sound

    def void(self, request: str) -> list[EvidenceFile]:
        return [each for each in self.files.get(request, {}).values() if each.fault]

    def exhibits(self, requests: Iterable[str]) -> list[Exhibit]:
        return sorted(
            {(key, held.receipt.sha256) for key in requests for held in self.counting(key)}
        )

    def bear_out(self, earlier: list[Exhibit], requests: Iterable[str]) -> bool:
        """Whether the evidence is what it was. A picture that was only drawn since adds nothing."""
        now = {
            (key, held.receipt.sha256): held.receipt.origin
            for key in requests
            for held in self.counting(key)
        }
        supplied = {exhibit for exhibit, origin in now.items() if origin == "supplied"}
        return supplied <= set(earlier) <= now.keys()

    def void_copies(self) -> None:
        """`submit` refuses a copy, but cannot see another run, or what is rendered later."""
        every = [held for files in self.files.values() for held in files.values()]
        every.sort(key=lambda held: (held.receipt.origin == "supplied", held.receipt.time))
        for index, held in enumerate(every):
            for other in every[:index] if held.receipt.origin == "supplied" else ():
                apart = other.receipt.request != held.receipt.request
                if apart and not (held.fault or other.fault or (held, other) in self._compared):
                    self._compared.add((held, other))
                    if held.looks_like(other):
                        held.fault = f"is the picture that answers {other.receipt.name}"


def held_in(folder: ReviewFolder, receipt: Receipt) -> EvidenceFile:
    if (data := folder.contents(receipt)) is not None:
        return EvidenceFile(receipt, data)
    there = (folder.path / receipt.file).exists()
    fault = "was altered after its receipt" if there else "is gone from the review folder"
    return EvidenceFile(receipt, b"", fault)


def slot_of(receipt: Receipt) -> str:
    """A view takes one picture of each origin. Evidence takes one file of each name."""
    return receipt.origin if receipt.view else receipt.supplied_as or ""


def standing(receipts: Iterable[Receipt]) -> list[Receipt]:
    """Those that no later one replaces."""
    return list({(r.revision, r.request, slot_of(r)): r for r in receipts}.values())
