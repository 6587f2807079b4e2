"""Which of the pictures and files on record count for one revision."""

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
    def read(
        cls,
        folder: ReviewFolder,
        revision: str,
        requests: Iterable[str],
        unkept: Iterable[EvidenceFile] = (),
    ) -> EvidenceIndex:
        index, wanted = cls(), set(requests)
        for receipt in latest_receipts(folder.receipts):
            if receipt.revision == revision and receipt.request in wanted:
                index.add(read_evidence(folder, receipt))
        for file in unkept:
            index.add(file)
        index.void_copies()
        return index

    def add(self, file: EvidenceFile) -> None:
        self.files.setdefault(file.receipt.request, {})[slot_of(file.receipt)] = file

    def counting(self, request: str) -> list[EvidenceFile]:
        """The files that answer a request: those supplied or, if there are none, those rendered."""
        sound = [each for each in self.files.get(request, {}).values() if not each.fault]
        return [each for each in sound if each.receipt.origin == "supplied"] or sound

    def void(self, request: str) -> list[EvidenceFile]:
        return [each for each in self.files.get(request, {}).values() if each.fault]

    def exhibits(self, requests: Iterable[str]) -> list[Exhibit]:
        return sorted(
            {(key, file.receipt.sha256) for key in requests for file in self.counting(key)}
        )

    def matches(self, earlier: list[Exhibit], requests: Iterable[str]) -> bool:
        """Whether the evidence is still `earlier`. A picture rendered since is no change."""
        now = {
            (key, file.receipt.sha256): file.receipt.origin
            for key in requests
            for file in self.counting(key)
        }
        supplied = {exhibit for exhibit, origin in now.items() if origin == "supplied"}
        return supplied <= set(earlier) <= now.keys()

    def void_copies(self) -> None:
        """Voids each supplied picture that also answers another request.

        `submit` refuses such a copy, but cannot see a run beside it or what is rendered later.
        """
        every = [file for files in self.files.values() for file in files.values()]
        every.sort(key=lambda file: (file.receipt.origin == "supplied", file.receipt.time))
        for index, file in enumerate(every):
            for other in every[:index] if file.receipt.origin == "supplied" else ():
                apart = other.receipt.request != file.receipt.request
                if apart and not (file.fault or other.fault or (file, other) in self._compared):
                    self._compared.add((file, other))
                    if file.looks_like(other):
                        file.fault = f"is the picture that answers {other.receipt.name}"


def read_evidence(folder: ReviewFolder, receipt: Receipt) -> EvidenceFile:
    if (data := folder.contents(receipt)) is not None:
        return EvidenceFile(receipt, data)
    there = (folder.path / receipt.file).exists()
    fault = "was altered after its receipt" if there else "is gone from the review folder"
    return EvidenceFile(receipt, b"", fault)


def slot_of(receipt: Receipt) -> str:
    """A view takes one picture of each origin. Evidence takes one file of each name."""
    return receipt.origin if receipt.view else receipt.supplied_as or ""


def latest_receipts(receipts: Iterable[Receipt]) -> list[Receipt]:
    """The receipts that no later one replaces."""
    return list({(r.revision, r.request, slot_of(r)): r for r in receipts}.values())
