"""The result document. Every output is a view of it."""

from importlib import metadata
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from sceneproof.basics.diagrams import DiagramLink
from sceneproof.basics.statuses import NextAction, Severity, Status, Verdict
from sceneproof.basics.wording import storable

Measured = int | float | list[float] | None
Point = tuple[float, float, float]


class _ResultPart(BaseModel):
    # Unknown keys are ignored, so that a result with fields added later still opens.
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Finding(_ResultPart):
    """One open point about one subject, or one pair. Metres, degrees and seconds."""

    id: str
    """Depends on the requirement and the subjects alone, so it is the same in the next revision."""
    subject: str
    """A prim path, `/Instancer[id]` for an instance, or a file."""
    other: str | None = None
    """The second prim of a pair."""
    status: Status = Status.FAIL
    code: str = ""
    """The kind of fault. Findings that share one are alike."""
    message: str
    """Reads on from the subject."""
    measured: Measured = None
    badness: float | None = None
    """Greater is worse. It compares only findings of one requirement."""
    time: float | None = None
    """The worst moment."""
    pose: dict[str, float] | None = None
    """The values of joints, by path, at which it occurs. Its points are given in that pose."""
    place: Point | None = None
    mend: Point | None = None
    """The move of the subject that would mend the fault at that moment."""
    segment: tuple[Point, Point] | None = None
    """The two ends of the length that was measured."""
    box: tuple[Point, Point] | None = None
    """The least and greatest corner of a box that the requirement is about."""
    next_action: NextAction
    since: Literal["new", "persisting"] | None = None
    """Set when the run was given a previous result."""


class EarlierFinding(_ResultPart):
    """A finding of the previous result that this one does not repeat."""

    id: str
    subject: str
    other: str | None = None
    message: str
    fate: Literal["fixed", "removed", "changed", "unassessed"]
    """`fixed`: the same question was asked of the same subject, and it passed. `removed`: its
    subject or target is no longer selected. `changed`: the requirement is not what it was.
    `unassessed`: it was dropped, or its subject was not judged."""
    gone: str | None = None
    """With `removed`: the prim, which was deleted, hidden or renamed."""


class Subjects(_ResultPart):
    """Counts of subjects, not of pairs."""

    total: int = 0
    passed: int = 0
    failed: int = 0
    unknown: int = 0
    hidden: int = 0
    """Matches passed over as invisible. They are not in `total`."""


class Lens(_ResultPart):
    """A camera, for a renderer elsewhere. Metres, along the stage's world axes."""

    position: Point
    direction: Point
    up: Point
    orthographic: bool
    window: tuple[float, float, float, float]
    """The picture's left, right, bottom and top: in metres if orthographic, else 1 m ahead."""


class CaptureRequest(_ResultPart):
    """A picture that an `ask` needs. For `evidence`, only `name` and `says` are set."""

    name: str
    """What `sceneproof submit` knows it by. Questions that need the same picture share it."""
    says: str
    """What is wanted, in words."""
    view: str | None = None
    """A direction, or a camera's path."""
    of: str | None = None
    """The selection to show. Null for the whole scene."""
    targets: list[str] = Field(default_factory=list)
    """Its subjects, up to the first 100."""
    at: float | None = None
    size: tuple[int, int] | None = None
    """Width and height in pixels."""
    min_visible: float | None = None
    """The least share of the targets' silhouette that must be seen."""
    camera: Lens | None = None
    """Worked out when the run has an output folder or a review folder."""


class Capture(_ResultPart):
    """A request, and the picture or file that answers it."""

    request: CaptureRequest
    state: Literal["ready", "owed", "hidden", "failed", "invalid", "over_budget"]
    """`ready`: it can be judged. `owed`: there is none yet. `hidden`: the view does not show the
    target. `failed`: the built-in renderer could not draw it. `invalid`: the file on record does
    not count. `over_budget`: the contract asks for more pictures than it allows."""
    why: str = ""
    """Why it is in that state, and what to know when judging it, in whole sentences."""
    file: str | None = None
    """Relative to the output folder, when it is there."""
    kept: str | None = None
    """Relative to the review folder, when it is there."""
    origin: Literal["rendered", "supplied"] | None = None
    """By the built-in renderer, or through `sceneproof submit`."""
    supplied_as: str | None = None
    """The name that a supplied file had."""
    by: str | None = None
    """Who or what made a supplied file, if that was given."""
    sha256: str | None = None
    seen: float | None = None
    """The share of the targets' silhouette that is unobstructed and in frame."""


class Decision(_ResultPart):
    """A person's answer to a question."""

    answer: Literal["accept", "reject", "more"]
    by: str
    note: str | None = None
    time: str
    """ISO 8601, in UTC."""


class Quote(_ResultPart):
    """Words that a model cited, and that were found where it said."""

    source: str
    text: str


class Opinion(_ResultPart):
    """A model's advice. It is no measurement and no decision."""

    role: Literal["judge", "triage"]
    answer: Literal["consistent", "concern", "unknown", "routine", "needs_person", "needs_context"]
    """The first three are a judge's, and the others are of triage."""
    risk: Literal["low", "medium", "high"] | None = None
    """With `needs_person`."""
    reasons: str = ""
    could_go_wrong: str | None = None
    quotes: list[Quote] = Field(default_factory=list)
    missing: list[str] = Field(default_factory=list)
    """The context that triage lacked."""
    doubts: list[str] = Field(default_factory=list)
    """What Sceneproof found wanting in it. With any, it closes nothing."""
    saw_measurements: bool = False
    views: list[Capture] = Field(default_factory=list)
    """Further pictures that the judge asked for."""
    model: str | None = None
    time: str | None = None
    """ISO 8601, in UTC."""
    error: str | None = None
    """Why the judge gave no answer. `answer` is then `unknown`."""


class AppliedPolicy(_ResultPart):
    """What the owner's policy makes of an `ask` or a declared item."""

    needs_person: bool
    closed: bool = False
    """The row PASSes on a model's opinion."""
    says: str


class Imported(_ResultPart):
    """What an outside engine reported of an `evidence` row. Sceneproof measured none of it."""

    engine: str
    version: str | None = None
    status: Literal["PASS", "FAIL", "UNKNOWN", "ERROR"]
    message: str = ""
    measured: Measured = None
    unit: str | None = None
    """The engine's own."""
    subjects: list[str] = Field(default_factory=list)
    file: str
    """The name that it was imported under."""
    closes: bool = False
    """The row PASSes on this, as the owner's policy allows."""


class Declared(_ResultPart):
    """What the producer said of a choice, besides the row's `says`."""

    kind: str
    about: str | None = None
    basis: str | None = None
    origin: Literal["contract", "producer", "withdrawn"]
    """`withdrawn`: it is no longer listed, and is kept from the review folder."""


class Approved(_ResultPart):
    """The latest approval on record."""

    by: str
    time: str
    """ISO 8601, in UTC."""
    scope: str


class Requirement(_ResultPart):
    """One row: a requirement of the contract, a declared item, or a rule that needs no contract."""

    id: str
    says: str
    kind: Literal["check", "ask", "evidence", "gap", "rule", "declared"] = "check"
    check: str | None = None
    source: str | None = None
    """Where the requirement comes from, in the contract's words."""
    severity: Severity
    status: Status
    next_action: NextAction
    subjects: Subjects = Subjects()
    measured: Measured = None
    """The worst value over subjects and time."""
    unit: str | None = None
    """Of `measured`: m, °, s, m/s, or none for a count or a share."""
    wanted: str | None = None
    """What `measured` was held against, in words."""
    interval: tuple[float, float] | None = None
    """The seconds that the row covers."""
    notes: list[str] = Field(default_factory=list)
    findings: list[Finding] = Field(default_factory=list)
    """Failures first, the worst of them first."""
    diagram: list[DiagramLink] | None = None
    """Of `piping`: the listed lines and the scene's."""
    captures: list[Capture] = Field(default_factory=list)
    """Of an `ask`, one for each picture. Of `evidence`, one for each file, or one that is owed."""
    imported: list[Imported] = Field(default_factory=list)
    """The outside engines' results that stand for this revision."""
    decision: Decision | None = None
    """The one in force. One that has lapsed is only a note."""
    opinion: Opinion | None = None
    """The latest on this revision and this evidence."""
    policy: AppliedPolicy | None = None
    declared: Declared | None = None
    definition: str | None = None
    """A hash of what the row asks, by which a later run sees that it was changed."""
    change: Literal["added", "changed", "dropped"] | None = None
    """What happened to the requirement since the previous result."""
    earlier_findings: list[EarlierFinding] = Field(default_factory=list)


class DeliveredFile(_ResultPart):
    path: str
    """Relative to the bundle root."""
    bytes: int
    sha256: str


class Unmeasured(_ResultPart):
    """Visible geometry that no check can measure."""

    path: str
    reason: str


class Inventory(_ResultPart):
    """What was delivered."""

    files: list[DeliveredFile] = Field(default_factory=list)
    prims: int = 0
    gprims: int = 0
    """Visible at time 0, instances counted."""
    triangles: int = 0
    """Of the meshes among them."""
    materials: int = 0
    cameras: list[str] = Field(default_factory=list)
    moving: int = 0
    """Gprims that move, deform, appear or vanish."""
    bounds: tuple[list[float], list[float]] | None = None
    """Least and greatest corner at time 0, in metres."""
    meters_per_unit: float | None = None
    up_axis: str | None = None
    rate: float | None = None
    """Time codes a second."""
    duration: float | None = None
    unmeasured: list[Unmeasured] = Field(default_factory=list)


class Conversion(_ResultPart):
    """How a scene that is not USD was read. The checks measured what it became."""

    format: str
    assumed: list[str]
    """What the file does not say, such as its units and up axis."""
    lost: list[str]
    """What it says and the checks did not see."""


class Result(_ResultPart):
    """The verdict on one revision of a scene, with all that it rests on."""

    sceneproof: Literal[1] = 1
    """The format version."""
    verdict: Verdict
    reason: str = ""
    """Why that verdict, in a sentence."""
    error: str | None = None
    """The cause and the fix, when the call or the contract was wrong and nothing was checked."""
    revision: str | None = None
    """A hash of the scene and every file that it depends on."""
    scope: str | None = None
    """A hash of the contract's meaning and files, the baseline and the checks' versions."""
    approval: Literal["implicit", "pending", "recorded", "stale"] | None = None
    """Null without a contract."""
    approved: Approved | None = None
    approval_notes: list[str] = Field(default_factory=list)
    """Why the approval is stale."""
    mode: Literal["checks", "judge", "both"] = "checks"
    scene: str | None = None
    """Relative to the bundle root."""
    contract: str | None = None
    baseline: str | None = None
    review: str | None = None
    """The review folder, as it was named."""
    intended_use: str | None = None
    previous_revision: str | None = None
    """The revision of the result that this one was compared with."""
    version: str | None = None
    """The Sceneproof that made it."""
    requirements: list[Requirement] = Field(default_factory=list)
    """The contract's rows in its order, then the declared items, then the rules."""
    inventory: Inventory | None = None
    conversion: Conversion | None = None
    """Null for a USD scene."""

    @property
    def exit_code(self) -> int:
        """The command's exit code for this result."""
        return self.verdict.exit_code

    def __getitem__(self, requirement_id: str) -> Requirement:
        """The row with that id."""
        for row in self.requirements:
            if row.id == requirement_id:
                return row
        raise KeyError(requirement_id)


def refusal(cause: str) -> Result:
    """The ERROR result for a call or a contract that is wrong, so that nothing was checked."""
    return Result(
        verdict=Verdict.ERROR,
        reason="Nothing was checked.",
        error=storable(cause),
        version=metadata.version("sceneproof"),
    )
