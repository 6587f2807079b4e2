"""The state of each request in one run: what is on record, and what can be drawn."""

from __future__ import annotations

from datetime import UTC, datetime
from functools import cached_property
from importlib import metadata
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from sceneproof.acceptance.contract import fingerprint
from sceneproof.acceptance.result import Capture, CaptureRequest
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import digest
from sceneproof.basics.progress import Progress
from sceneproof.basics.wording import percent
from sceneproof.checks.base import unmeasured_reason
from sceneproof.checks.context import Context
from sceneproof.checks.viewpoints import is_camera
from sceneproof.review.evidence_index import EvidenceFile, EvidenceIndex, held_in
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.plan import PlannedCapture
from sceneproof.review.records import Receipt, Sighting
from sceneproof.scene import diagnostics

if TYPE_CHECKING:
    from sceneproof.review.studio import CaptureRenderer

_LEAST_PIXELS = 64
_NEARLY_ALL = 0.95
_LONGEST_NAME = 56
"""Characters, of up to four bytes each, in the name of a file."""


class Captures:
    """`reporting` says that there is an output folder: only then is anything drawn."""

    def __init__(self, context: Context, folder: ReviewFolder | None, reporting: bool) -> None:
        self._context, self._folder, self._reporting = context, folder, reporting
        self._revision = context.scene.bundle.revision
        self._sightings: dict[tuple[str, str | None], Sighting] = {}
        self._failures: dict[str, str] = {}
        self._placed: dict[EvidenceFile, str] = {}
        self._further: dict[str, EvidenceFile] = {}
        self.holdings = EvidenceIndex()

    @property
    def files(self) -> dict[str, bytes]:
        """By their path in the output folder."""
        return {name: held.data for held, name in self._placed.items()}

    def gather(self, wants: list[PlannedCapture], progress: Progress) -> None:
        if self._folder is not None:
            self.holdings = EvidenceIndex.read(self._folder, self._revision, (w.key for w in wants))
        elif not self._reporting:
            return
        # In order of time, so that the scene is posed once for each moment.
        views = sorted((w for w in wants if w.request.view), key=lambda w: w.request.at or 0.0)
        for _ in range(2):  # What is drawn can show that a supplied picture is a copy.
            for want in views:
                progress(f"capturing {want.request.name}", 0, 1)
                try:
                    self._attend_to(want)
                except Exception as error:  # A picture must never cost a measurement.
                    self._failures[want.key] = diagnostics.cause(error)
            self.holdings.void_copies()

    def of(self, want: PlannedCapture) -> list[Capture]:
        request, sighting = want.request, self._sightings.get((want.key, want.request.of))
        sound, void = self.holdings.counting(want.key), self.holdings.void(want.key)
        if request.view is None:
            listed = [self._holding(request, held, "ready", held.receipt.notes) for held in sound]
            listed += [Capture(request=request, state="invalid", why=_void(held)) for held in void]
            return listed or [Capture(request=request, state="owed", why=self._stale(want))]
        why, state = [_void(held) for held in void], "ready" if sound else "owed"
        if sighting is not None:
            request = request.model_copy(update={"camera": sighting.camera})
            if hidden := _hidden(want, sighting):
                why, state = [hidden, *why], "hidden"
            else:
                why += _partly_hidden(sighting)
        if failure := self._failures.get(want.key):
            unchecked = "Whether the target is in view was not checked"
            drawing = self._reporting and not sound
            why.append(f"{'It could not be drawn' if drawing else unchecked}: {failure}.")
            state = "failed" if drawing else state
        seen = sighting.seen if sighting else None
        if sound:
            why += sound[0].receipt.notes
            return [self._holding(request, sound[0], state, why).model_copy(update={"seen": seen})]
        state = "invalid" if void and state == "owed" else state
        text = " ".join(why) or self._stale(want)
        return [
            Capture.model_validate({"request": request, "state": state, "why": text, "seen": seen})
        ]

    def further(self, want: PlannedCapture) -> tuple[Capture, EvidenceFile]:
        """A picture that the judge asks for. `recall` puts it in the output folder."""
        held = next(iter(self.holdings.counting(want.key)), None)
        if held is None:
            try:
                held = self._keep(want, *self._studio.draw(want))
            except Exception as error:
                cause = diagnostics.cause(error)
                raise InputError(f"{want.request.says} could not be drawn: {cause}.") from error
        self._further[held.receipt.sha256] = held
        capture = _capture(want.request, held, "ready", held.receipt.notes)
        return capture, held

    def recall(self, capture: Capture) -> Capture:
        """A further picture, of this run or an earlier one, with its place in this run's output."""
        held = self._further.get(capture.sha256 or "")
        if held is None and self._folder is not None:
            receipts = (each for each in self._folder.receipts if each.file == capture.kept)
            held = next((held_in(self._folder, each) for each in receipts), None)
        if held is None or held.fault:
            return Capture(
                request=capture.request, state="invalid", why="Its file is not as it was."
            )
        return self._holding(capture.request, held, "ready", held.receipt.notes)

    @cached_property
    def _studio(self) -> CaptureRenderer:
        from sceneproof.review.studio import CaptureRenderer

        return CaptureRenderer(self._context)

    def _attend_to(self, want: PlannedCapture) -> None:
        if want.key in self._failures:
            return
        if want.subjects and not any(subject.parts for subject in want.subjects):
            raise InputError(f"{unmeasured_reason(want.subjects[0])}, which is not drawn here")
        if self._reporting and not self.holdings.counting(want.key):
            self.holdings.add(self._keep(want, *self._studio.draw(want)))
        if (target := (want.key, want.request.of)) not in self._sightings:
            key = fingerprint([self._revision, *target, metadata.version("sceneproof")])
            sighting = self._folder.sighting(key) if self._folder else None
            if sighting is None:
                sighting = self._studio.survey(want)
                if self._folder is not None:
                    self._folder.keep_sighting(key, sighting)
            self._sightings[target] = sighting

    def _keep(self, want: PlannedCapture, data: bytes, notes: list[str]) -> EvidenceFile:
        facts: dict[str, Any] = want.request.model_dump(include={"name", "says", "view", "at"})
        facts |= {"revision": self._revision, "request": want.key, "origin": "rendered"}
        if self._folder is not None:
            try:
                return EvidenceFile(
                    self._folder.add_receipt(data, ".png", notes=notes, **facts), data
                )
            except InputError as error:
                notes = [*notes, f"It was not kept: {error}"]
        facts |= {"time": datetime.now(UTC), "file": "files/none.png", "sha256": digest(data)}
        return EvidenceFile(Receipt(sceneproof=1, notes=notes, **facts), data, kept=False)

    def _holding(
        self, request: CaptureRequest, held: EvidenceFile, state: str, why: list[str]
    ) -> Capture:
        receipt = held.receipt
        if self._reporting and held not in self._placed:
            stem = f"{len(self._placed) + 1:02}-{request.name[:_LONGEST_NAME]}"
            self._placed[held] = f"captures/{stem}{PurePosixPath(receipt.file).suffix}"
        capture = _capture(request, held, state, why)
        return capture.model_copy(update={"file": self._placed.get(held)})

    def _stale(self, want: PlannedCapture) -> str:
        """Why something that was handed in is owed again."""
        for receipt in reversed(self._folder.receipts if self._folder else []):
            name = receipt.supplied_as or "The picture on record"
            if receipt.request == want.key:
                return f"{name} is of another revision of the scene."
            if receipt.name == want.request.name:
                return f"{name} was for the request before it changed."
        return ""


def _capture(request: CaptureRequest, held: EvidenceFile, state: str, why: list[str]) -> Capture:
    return Capture.model_validate({
        "request": request,
        "state": state,
        "why": " ".join(why),
        "kept": held.receipt.file if held.kept else None,
        **held.receipt.model_dump(include={"origin", "supplied_as", "by", "sha256"}),
    })  # fmt: skip


def _void(held: EvidenceFile) -> str:
    receipt = held.receipt
    return (
        f"{receipt.supplied_as or 'A capture'} ({receipt.file}) {held.fault}, so it does not count."
    )


def _hidden(want: PlannedCapture, sighting: Sighting) -> str:
    request, seen = want.request, sighting.seen
    camera = is_camera(str(request.view))
    if seen is None:
        if sighting.pixels >= _LEAST_PIXELS:
            return ""
        return "Nothing is in view. Ask for another view."
    target, least = request.of, request.min_visible or 0.0
    if seen < least or (least and not sighting.pixels and sighting.hindrance):
        how = f"only {percent(seen)} in view (wanted: {percent(least)})" if seen else "hidden"
        if "behind" in sighting.hindrance and not camera:
            fix = "Ask for another side or a camera that stands nearer, or clear the line of sight"
        else:
            fix = "Ask for another view, or have the scene mended"
        return f"{target} is {how}: {sighting.hindrance}. {fix}."
    if least and sighting.pixels < _LEAST_PIXELS:
        covers = wording.counted(sighting.pixels, "pixel")
        return f"{target} covers only {covers}. Ask for a closer view or a larger `size`."
    return ""


def _partly_hidden(sighting: Sighting) -> list[str]:
    why = []
    if sighting.seen is not None and sighting.seen < _NEARLY_ALL:
        why.append(f"{percent(sighting.seen)} of the target is in view: {sighting.hindrance}.")
    if sighting.unseen:
        why.append(f"Not in the picture: {wording.listing(sighting.unseen)}.")
    return why
