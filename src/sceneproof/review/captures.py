"""The state of each requested picture or file, and its place in the output folder."""

from __future__ import annotations

from pathlib import PurePosixPath

from sceneproof.acceptance.result import Capture, CaptureRequest
from sceneproof.basics import wording
from sceneproof.basics.wording import percent
from sceneproof.checks.parameters import is_camera
from sceneproof.review.evidence import EvidenceFile, EvidenceIndex, read_evidence
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.measured import CapturePlan, PlannedCapture
from sceneproof.review.records import Sighting

_LEAST_PIXELS = 64
_NEARLY_ALL = 0.95
_LONGEST_NAME = 56
"""Characters, of up to four bytes each, in the name of a file."""


class Captures:
    def __init__(self, plan: CapturePlan, folder: ReviewFolder, revision: str) -> None:
        self._plan, self._folder = plan, folder
        self._placed: dict[EvidenceFile, str] = {}
        keys = (each.key for each in plan.all_captures)
        self.evidence = EvidenceIndex.read(folder, revision, keys, plan.unkept)

    @property
    def files(self) -> dict[str, bytes]:
        """Those that were listed so far, by their path in the output folder."""
        return {name: file.data for file, name in self._placed.items()}

    def of(self, planned: PlannedCapture) -> list[Capture]:
        """One capture for a view. For evidence, one for each file, or one that is owed."""
        plan, request = self._plan, planned.request
        if request.view is None:
            sound, void = self.evidence.counting(planned.key), self.evidence.void(planned.key)
            listed = [self._listed(request, file) for file in sound]
            listed += [Capture(request=request, state="invalid", why=_void(file)) for file in void]
            return listed or [Capture(request=request, state="owed", why=self._stale(planned))]
        if plan.over_budget:
            why = f"{plan.pictures:,} pictures are asked for, and {plan.budget:,} allowed."
            return [Capture(request=request, state="over_budget", why=why)]
        return [self._of_view(planned)]

    def recall(self, capture: Capture) -> Capture:
        """A further view that the judge saw, in this run or an earlier one."""
        unkept = (file for file in self._plan.unkept if file.receipt.sha256 == capture.sha256)
        receipts = (each for each in self._folder.receipts if each.file == capture.kept)
        file = next(unkept, None) or next((read_evidence(self._folder, r) for r in receipts), None)
        if file is None or file.fault:
            why = "Its file is not as it was."
            return Capture(request=capture.request, state="invalid", why=why)
        return self._listed(capture.request, file)

    def _of_view(self, planned: PlannedCapture) -> Capture:
        request, sighting = planned.request, planned.sighting
        sound, void = self.evidence.counting(planned.key), self.evidence.void(planned.key)
        why, state = (
            [_void(file) for file in void],
            "ready" if sound else "invalid" if void else "owed",
        )
        if sighting is not None:
            request = request.model_copy(update={"camera": sighting.camera})
            if hidden := _hidden(request, sighting):
                why, state = [hidden, *why], "hidden"
            else:
                why += _partly_hidden(sighting)
        if planned.drawing_error and not sound:
            why, state = [*why, f"It could not be drawn: {planned.drawing_error}."], "failed"
        elif planned.sighting_error:
            why.append(f"Whether the target is in view was not checked: {planned.sighting_error}.")
        if sound:
            capture, why = self._listed(request, sound[0]), why + sound[0].receipt.notes
        else:
            capture, why = Capture(request=request, state="owed"), why or [self._stale(planned)]
        seen = sighting.seen if sighting else None
        return capture.model_copy(update={"state": state, "why": " ".join(why), "seen": seen})

    def _listed(self, request: CaptureRequest, file: EvidenceFile) -> Capture:
        if self._plan.drawing and file not in self._placed:
            stem = f"{len(self._placed) + 1:02}-{request.name[:_LONGEST_NAME]}"
            self._placed[file] = f"captures/{stem}{PurePosixPath(file.receipt.file).suffix}"
        return ready_capture(request, file, self._placed.get(file))

    def _stale(self, planned: PlannedCapture) -> str:
        """Why something that was handed in is owed again."""
        for receipt in reversed(self._folder.receipts):
            name = receipt.supplied_as or "The picture on record"
            if receipt.request == planned.key:
                return f"{name} is of another revision of the scene."
            if receipt.name == planned.request.name:
                return f"{name} was for the request before it changed."
        return ""


def ready_capture(request: CaptureRequest, file: EvidenceFile, path: str | None = None) -> Capture:
    """`path` is the file's place in the output folder."""
    receipt = file.receipt
    return Capture(
        request=request,
        state="ready",
        why=" ".join(receipt.notes),
        file=path,
        kept=receipt.file if file.kept else None,
        **receipt.model_dump(include={"origin", "supplied_as", "by", "sha256"}),
    )


def _void(file: EvidenceFile) -> str:
    name = file.receipt.supplied_as or "A capture"
    return f"{name} ({file.receipt.file}) {file.fault}, so it does not count."


def _hidden(request: CaptureRequest, sighting: Sighting) -> str:
    """Why the view cannot answer its question. Empty if it can."""
    seen, camera = sighting.seen, is_camera(str(request.view))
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
