"""A run as one page that needs no network."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sceneproof.basics import wording
from sceneproof.builder.observation import StepRecord
from sceneproof.builder.state import Settings
from sceneproof.report import text
from sceneproof.report.run_steps import Step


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
    steps: list[Step]


def render_run(
    settings: Settings, records: Sequence[StepRecord], images: Sequence[bytes], story: Story
) -> str:
    """`images` holds a JPEG file for each record, empty where there is none."""
    shots: list[_Shot] = []
    for index, (record, image) in enumerate(zip(records, images, strict=True)):
        if not index or image != images[index - 1]:
            shots.append(_Shot(_encoded(image), []))
        shots[-1].steps.append(Step.of(record))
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


def _encoded(data: bytes) -> Markup:
    return Markup(base64.b64encode(data).decode())


def _shown(value: object) -> object:
    """Applied to every value on the page, so that the template cannot forget it."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return text.visible(value.replace("\n", " "))
    return value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("sceneproof.report", "run_templates"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for name, file in (("style", "run.css"), ("script", "run.js")):
        source = resources.files(__package__).joinpath(f"run_templates/{file}").read_text("utf-8")
        environment.globals[name] = Markup(source)
        environment.globals[f"{name}_hash"] = _encoded(hashlib.sha256(source.encode()).digest())
    environment.globals["counted"] = wording.counted
    environment.filters["number"] = lambda value: wording.number(round(value, 3), 6)
    return environment
