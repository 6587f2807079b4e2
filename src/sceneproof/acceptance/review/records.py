"""The files of a review folder. Every later version has to read them."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from sceneproof.acceptance.result import CaptureRequest, Lens

FORMAT = 1
Answer = Literal["accept", "reject", "more"]
Exhibit = tuple[str, str]
"""The hash of a request, and of a file that answers it."""


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class Record(_Part):
    sceneproof: Literal[1]


class Entry(Record):
    """Written once and never changed. Of two about one thing, the later counts."""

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
    """A person's decision, with all that it was made on."""

    id: str
    says: str
    answer: Answer
    by: str
    note: str | None = None
    scope: str
    evidence: list[Exhibit]


class Sighting(Record):
    """What the id buffer of one view shows of one target."""

    pixels: int
    seen: float | None
    hindrance: str
    """Why some of it is not seen, as a clause."""
    unseen: list[str]
    """Subjects with no pixel in the picture."""
    camera: Lens


class Question(_Part):
    """An `ask` or `evidence` row, as it stood."""

    id: str
    says: str
    requests: dict[str, CaptureRequest]
    """By their hash."""
    evidence: list[Exhibit]
    caveats: list[str]
    blocked: str | None = None
    """Why no decision can close it."""


class LastCheck(Record):
    """What `submit` and `decide` apply to."""

    revision: str
    scope: str | None
    scene: str
    bundle: str
    """The bundle root, from the review folder."""
    files: dict[str, str]
    """The hash of each file of the revision, by its path from the bundle root."""
    questions: list[Question]
    others: dict[str, str]
    """The kind of each other row."""


def storable(text: str) -> str:
    """Arguments that are not valid text reach Python as lone surrogates, which JSON refuses."""
    return text.encode(errors="backslashreplace").decode()
