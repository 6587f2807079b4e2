"""Resolves the `ask` and `evidence` rows, and the state of each picture or file they request."""

from pathlib import PurePosixPath

from sceneproof.acceptance.contract import Ask, fingerprint
from sceneproof.acceptance.result import Capture, CaptureRequest, Requirement
from sceneproof.acceptance.rows import Assessed, awaiting, fill
from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction
from sceneproof.basics.wording import percent
from sceneproof.checks.outcome import Measurement, Outcome, errored, undecided
from sceneproof.checks.parameters import is_camera
from sceneproof.review import imports
from sceneproof.review.decisions import Answers, ruling_on
from sceneproof.review.evidence import EvidenceFile, EvidenceIndex, read_evidence
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.measured import JudgeOutput, MeasuredScene, PlannedCapture
from sceneproof.review.records import OpenQuestion, Ruling, Sighting

ReadyPicture = tuple[PlannedCapture, EvidenceFile]
_MOST_FACTS = 8
_LEAST_PIXELS = 64
_NEARLY_ALL = 0.95
_LONGEST_NAME = 56
"""Characters, of up to four bytes each, in the name of a file."""


class QuestionResolver:
    """For a scene that was measured with a contract and has a capture plan."""

    def __init__(self, measured: MeasuredScene, folder: ReviewFolder) -> None:
        assert measured.contract is not None and measured.plan is not None
        self._measured, self._folder = measured, folder
        self._contract, self._plan = measured.contract, measured.plan
        keys = (each.key for each in self._plan.all_captures)
        self.evidence = EvidenceIndex.read(folder, measured.revision, keys, self._plan.unkept)
        self.placed: dict[EvidenceFile, str] = {}
        """The path in the output folder of each file that was listed so far."""

    def resolve(self, row: Requirement) -> tuple[Assessed, OpenQuestion]:
        """The finished row, and the question as the last check records it."""
        planned, blocks = self._plan.captures[row.id], self._blocks(row)
        captures = [capture for each in planned for capture in self._captures(each)]
        requests = {capture.request.name: capture.request for capture in captures}
        engines = imports.StandingResults(row.id)
        if row.kind == "evidence":
            engines.read(planned[0].key, self._folder, self._measured.revision)
            captures = [each for each in captures if each.state != "owed" or not engines.results]
            blocks += engines.failures()
        row = row.model_copy(update={"captures": captures})
        question = OpenQuestion(
            id=row.id,
            says=row.says,
            requests={each.key: requests[each.request.name] for each in planned},
            evidence=self.evidence.exhibits(each.key for each in planned),
            caveats=_caveats(captures),
            files=[capture.kept for capture in captures if capture.kept],
            delegated=row.kind == "ask" and self._contract.policy.lets_judge_close(row.id),
            facts=[imports.sentence(each) for each in engines.results[:_MOST_FACTS]],
        )
        if blocks:
            question.blocked = f"{blocks[0].subject} {blocks[0].message}"
            outcome = Outcome(blocks, inspected=0)
        else:
            ruling, lapsed = ruling_on(question, self._measured, self.evidence, self._folder)
            if ruling is not None and engines.came_after(ruling):
                ruling = None
            question.decided = ruling.time if ruling else None
            if row.kind == "ask":
                row, outcome = self._answer_ask(row, question, ruling)
            else:
                answers = Answers(question, ruling, self._folder)
                row = row.model_copy(update={"decision": answers.row_fields["decision"]})
                trusted = self._contract.policy.engines_closing(row.id)
                answered = answers.outcome(question.caveats)
                outcome = answered or engines.outcome(_unanswered(row), trusted, answers.disputed)
            outcome.notes += lapsed
        outcome.notes += engines.notes
        question.closed = any(each.closes for each in engines.results)
        return fill(row.model_copy(update={"imported": engines.results}), outcome), question

    def ask(self, row: str) -> Ask:
        ask = next(clause.body for clause in self._contract.clauses if clause.heading.id == row)
        assert isinstance(ask, Ask)
        return ask

    def pictures(self, row: Requirement) -> tuple[list[ReadyPicture], list[str]]:
        """The pictures of a resolved `ask` that can be judged, and words for those that cannot."""
        ready, missing = [], []
        for planned, capture in zip(self._plan.captures[row.id], row.captures, strict=True):
            if capture.state == "ready":
                ready.append((planned, self.evidence.counting(planned.key)[0]))
            else:
                missing.append(planned.request.says)
        return ready, missing

    def _basis(self, row: Requirement) -> str:
        """A hash of all that the judge's opinion rests on. Stored opinions are found by it."""
        ready, missing = self.pictures(row)
        shown = sorted((planned.key, file.receipt.sha256) for planned, file in ready)
        asked = [self._measured.revision, self.ask(row.id).ask, self._contract.intended_use]
        return fingerprint([*asked, shown, sorted(missing)])

    def _blocks(self, row: Requirement) -> list[Measurement]:
        """What keeps the row from being answered at all."""
        plan, blocks = self._plan, list(self._plan.faults.get(row.id, ()))
        if plan.over_budget and row.kind == "ask":
            message = (
                f"is in a plan of {plan.pictures:,} pictures, and the capture budget allows "
                f"{plan.budget:,}; ask for fewer views or moments, or raise `capture_budget`"
            )
            blocks.append(undecided(row.id, "over-budget", message))
        return blocks

    def _answer_ask(
        self, row: Requirement, question: OpenQuestion, ruling: Ruling | None
    ) -> tuple[Requirement, Outcome]:
        question.basis = self._basis(row)
        answers, judged = Answers(question, ruling, self._folder), JudgeOutput()
        if ruling is None:
            judged = self._measured.judged.get((row.id, question.basis), judged)
        if judged.unkept is not None:
            answers.opinions.append(judged.unkept)
        outcome = answers.outcome(question.caveats) or _unanswered(row)
        if judged.unavailable is not None:
            message = f"could not be put to the judge: {judged.unavailable.rstrip('.')}"
            outcome = Outcome([errored(row.id, "no-judge", message)], inspected=0)
        outcome.notes += judged.notes
        fields = answers.row_fields
        if opinion := answers.opinion:
            views = [self._recall(view) for view in opinion.views]
            fields["opinion"] = opinion.model_copy(update={"views": views})
        return row.model_copy(update=fields), outcome

    def _captures(self, planned: PlannedCapture) -> list[Capture]:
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

    def _recall(self, capture: Capture) -> Capture:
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
        why = [_void(file) for file in void]
        state = "ready" if sound else "invalid" if void else "owed"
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
        if self._plan.drawing and file not in self.placed:
            stem = f"{len(self.placed) + 1:02}-{request.name[:_LONGEST_NAME]}"
            self.placed[file] = f"captures/{stem}{PurePosixPath(file.receipt.file).suffix}"
        return ready_capture(request, file, self.placed.get(file))

    def _stale(self, planned: PlannedCapture) -> str:
        """Why something that was handed in is owed again."""
        for receipt in reversed(self._folder.receipts):
            name = receipt.supplied_as or "The picture on record"
            if receipt.request == planned.key:
                return f"{name} is of another revision of the scene."
            if receipt.name == planned.request.name:
                return f"{name} was for the request before it changed."
        return ""


def _caveats(captures: list[Capture]) -> list[str]:
    """The evidence that an acceptance does not rest on."""
    faults = {"hidden": "does not show its target", "invalid": "does not count"}
    lacking = {
        each.request.name: faults.get(each.state, "is not on record")
        for each in captures
        if each.state != "ready"
    }
    noun = "picture" if captures and captures[0].request.view else "evidence"
    return [f"The {noun} for {name} {fault}." for name, fault in lacking.items()]


def _unanswered(row: Requirement) -> Outcome:
    """One finding, for the most pressing state among the captures."""
    captures, noun = row.captures, "picture" if row.kind == "ask" else "file"
    if hidden := [each for each in captures if each.state == "hidden"]:
        more = f" ({wording.counted(len(hidden), 'view')} are of no use)" * (len(hidden) > 1)
        message = f"cannot be answered from {hidden[0].request.name}{more}: {hidden[0].why}"
        action = NextAction.REVIEW_SPECIFICATION
        return awaiting(row.id, "target-hidden", message.rstrip("."), action)
    if owed := [each for each in captures if each.state != "ready"]:
        need = f"{wording.counted(len(owed), noun)} to answer" if row.kind == "ask" else "evidence"
        message = f"needs {need}: {row.says}"
        return awaiting(row.id, "no-evidence", message, NextAction.PROVIDE_EVIDENCE)
    message = f"awaits a decision on {wording.counted(len(captures), noun)}: {row.says}"
    return awaiting(row.id, "undecided", message, NextAction.REVIEW_FINDING)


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
        return (
            "Nothing is in view. Ask for another view." if sighting.pixels < _LEAST_PIXELS else ""
        )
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
