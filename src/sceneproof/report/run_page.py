"""A run as one page that needs no network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from jinja2 import Environment
from markupsafe import Markup

from sceneproof.basics import wording
from sceneproof.builder.observation import StepRecord
from sceneproof.builder.state import Settings
from sceneproof.report import pages
from sceneproof.report.run_steps import StepSummary


@dataclass(frozen=True)
class Story:
    """What the world itself does not know of a run."""

    drivers: Sequence[str] = ()
    tokens: int = 0
    stop: str | None = None
    """Why it ended unfinished."""


@dataclass(frozen=True)
class _Shot:
    """Steps that share an image, as a refused one does with the one before."""

    image: Markup
    steps: list[StepSummary]


def render_run(
    settings: Settings, records: Sequence[StepRecord], images: Sequence[bytes], story: Story
) -> str:
    """`images` holds a JPEG file for each record, empty where there is none."""
    shots: list[_Shot] = []
    for index, (record, image) in enumerate(zip(records, images, strict=True)):
        if not index or image != images[index - 1]:
            shots.append(_Shot(pages.encoded(image), []))
        shots[-1].steps.append(StepSummary.of(record))
    return (
        _environment()
        .get_template("run.html")
        .render(
            settings=settings,
            story=story,
            shots=shots,
            last=records[-1].observation,
            refusals=sum(record.observation.refused is not None for record in records),
        )
    )


@cache
def _environment() -> Environment:
    environment = pages.new_environment(pages.on_one_line)
    environment.globals |= pages.inlined(
        pages.source("run_templates/run.css"), pages.source("run_templates/run.js")
    )
    environment.globals["counted"] = wording.counted
    environment.filters["number"] = lambda value: wording.number(round(value, 3), 6)
    return environment
