"""What the page shows beside the words. Plain data, keyed by the id of a finding."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class FindingImage:
    webp: bytes
    size: tuple[int, int]
    notes: tuple[str, ...] = ()
    """Sentences on what is not as the scene has it."""


@dataclass(frozen=True)
class Tick:
    at: float
    """Percent of the way across a plot, or down it."""
    text: str


@dataclass(frozen=True)
class Plot:
    """Places are percentages, from the top left corner."""

    title: str
    interval: tuple[float, float]
    samples: int
    path: str
    times: list[Tick]
    values: list[Tick]
    limits: list[Tick]
    forbidden: list[tuple[float, float]]
    """The top and the height of each band that breaks a limit."""
    worst: tuple[float, float, str] | None
    dips: bool = False
    """The worst is a low point, so the room for its label is beneath it."""


@dataclass(frozen=True)
class Attachment:
    """A file beside the page."""

    bytes: int
    preview: FindingImage | None = None
    excerpt: str = ""


@dataclass
class Exhibits:
    numbers: dict[str, int] = field(default_factory=dict)
    """Of the findings that have a place in the scene."""
    pictures: dict[str, FindingImage] = field(default_factory=dict)
    plots: dict[str, Plot] = field(default_factory=dict)
    excuses: dict[str, list[str]] = field(default_factory=dict)
    """Why a finding lacks its picture or its plot."""
    attachments: dict[str, Attachment] = field(default_factory=dict)
    """By path."""
    view: bytes | None = None
    """The 3D view's packed document."""
    view_notes: list[str] = field(default_factory=list)
    layer: str | None = None
    """The name of the USD layer beside the page."""
    omissions: list[str] = field(default_factory=list)
    """Sentences on whatever else was left out."""
