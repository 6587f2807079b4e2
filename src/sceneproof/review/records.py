"""The records of a review folder. Their fields are a stored format that every version reads."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from sceneproof.acceptance.declared import DeclaredItem, Risks
from sceneproof.acceptance.result import CaptureRequest, Imported, Lens, Opinion
from sceneproof.basics.errors import InputError
from sceneproof.basics.wording import storable

if TYPE_CHECKING:
    from sceneproof.scene.files.bundle import Bundle

Answer = Literal["accept", "reject", "more"]
Section = Literal["use", "requirement", "declared", "policy", "rule", "baseline"]
Exhibit = tuple[str, str]
"""The hash of a request, and the hash of a file that answers it."""


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class ReviewRecord(_Frozen):
    sceneproof: Literal[1]


class Entry(ReviewRecord):
    """A record that is never changed. Where two are about the same thing, the later one counts."""

    time: AwareDatetime
    revision: str


class Receipt(Entry):
    """Ties a file to a revision and a request."""

    request: str
    name: str
    says: str
    view: str | None = None
    at: float | None = None
    file: Annotated[str, Field(pattern=r"^files/[\w-]+\.[a-z0-9]+$")]
    sha256: str
    origin: Literal["rendered", "supplied"]
    supplied_as: str | None = None
    by: str | None = None
    notes: list[str] = Field(default_factory=list)
    """What whoever judges the file should know."""


class Ruling(Entry):
    """A person's decision, with the scope and the evidence that it was made on."""

    id: str
    says: str
    answer: Answer
    by: str
    note: str | None = None
    scope: str | None
    evidence: list[Exhibit]
    wording: str | None = None
    """For a declared item, a hash of its fields."""


class Import(Entry):
    """The results that one file from an outside engine gave for one `evidence` row."""

    id: str
    request: str
    """The hash of what the row asked."""
    sha256: str
    results: Annotated[list[Imported], Field(min_length=1)]


class ScopeTerm(_Frozen):
    """One sentence of a scope."""

    section: Section
    id: str
    says: str
    notes: list[str]
    parts: dict[str, str]
    """A hash of each parameter."""


class Baseline(_Frozen):
    name: str
    revision: str


class Features(_Frozen):
    """A scene's materials and animation. A new one that no check covers needs approval."""

    materials: dict[str, str] = Field(default_factory=dict)
    """A hash of each one's look, by its path."""
    motion: list[str] = Field(default_factory=list)
    """Prims that move, and attributes that are animated."""

    def beyond(self, earlier: "Features") -> "Features":
        """What is new since `earlier`. A material that was only renamed or copied is not."""
        looks, moved = set(earlier.materials.values()), set(earlier.motion)
        materials = {
            path: look
            for path, look in self.materials.items()
            if path not in earlier.materials and look not in looks
        }
        return Features(materials=materials, motion=[m for m in self.motion if m not in moved])


class Approval(Entry):
    """Who approved what. `revision` is empty when there was no scene yet."""

    by: str
    contract: str
    scope: str
    terms: list[ScopeTerm]
    baseline: Baseline | None = None
    scene: str | None = None
    features: Features | None = None


class FirstScene(Entry):
    """The first revision checked under an approval that was given with no scene."""

    approval: AwareDatetime
    """The time of that approval, which identifies it."""
    features: Features


class Declaration(Entry):
    """What the producer declared for a revision."""

    items: list[DeclaredItem]


class Advice(Entry):
    """A model's opinion, with hashes of what it was shown."""

    id: str
    basis: str
    """A hash of the question, the revision and the evidence."""
    inputs: str
    """A hash of the model's name and its other inputs. The same inputs again need no call."""
    opinion: Opinion


class Sighting(ReviewRecord):
    """What the id buffer of one view shows of one target."""

    pixels: int
    seen: float | None
    hindrance: str
    """Why some of it is not seen, as a clause."""
    unseen: list[str]
    """Subjects with no pixel in the picture."""
    camera: Lens


class OpenQuestion(BaseModel):
    """An `ask`, an `evidence` row or a declared item, as the last check left it."""

    id: str
    says: str
    requests: dict[str, CaptureRequest]
    """By their hash."""
    evidence: list[Exhibit]
    caveats: list[str]
    blocked: str | None = None
    """Why no decision can close it."""
    decided: AwareDatetime | None = None
    """The time of the decision that was in force."""
    files: list[str] = Field(default_factory=list)
    """The pictures and files to look at, relative to the review folder."""
    basis: str | None = None
    """The `Advice.basis` of the opinions that apply to it."""
    delegated: bool = False
    """The policy lets a model close it."""
    closed: bool = False
    """An engine's result has closed it."""
    item: DeclaredItem | None = None
    facts: list[str] = Field(default_factory=list)
    """What the scene shows of the prims that the item is about."""


class LastCheck(ReviewRecord):
    """What `submit`, `triage` and `decide` apply to."""

    revision: str
    scope: str | None
    scene: str
    bundle: str
    """The bundle root, relative to the review folder."""
    files: dict[str, str]
    """The hash of each file of the revision, by its path from the bundle root."""
    questions: list[OpenQuestion]
    others: dict[str, str]
    """The kind of each other row."""
    baseline: Baseline | None = None
    features: Features | None = None
    intended_use: str | None = None
    requirements: list[str] = Field(default_factory=list)
    """The contract's requirements as sentences, for triage."""
    risks: Risks = Risks()


def baseline_of(bundle: "Bundle") -> Baseline:
    return Baseline(name=storable(bundle.path.name), revision=bundle.revision)


def signature(by: str, does: str) -> str:
    """The name to record for `--by`."""
    if not by.strip():
        raise InputError(f"--by is empty. Give the name of the person who {does}.")
    return storable(by).strip()
