"""A run as one page that needs no network."""

import hashlib
import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jinja2 import Environment
from markupsafe import Markup
from PIL import Image

from sceneproof.basics import wording
from sceneproof.basics.errors import WriteError
from sceneproof.basics.files import write_whole
from sceneproof.builder.runs.log import RunLog
from sceneproof.builder.session.observation import StepRecord
from sceneproof.builder.session.store import Settings
from sceneproof.report import pages
from sceneproof.report.run_steps import StepSummary


@dataclass(frozen=True)
class _ImageSteps:
    """Steps that share an image, as a refused one does with the one before."""

    image: Markup
    steps: list[StepSummary]


def render_run(
    settings: Settings, records: Sequence[StepRecord], log: RunLog, cache_folder: Path
) -> str:
    """The steps' images are kept as JPEG files in `cache_folder`."""
    images = _jpegs([record.observation.image for record in records], cache_folder)
    shots: list[_ImageSteps] = []
    for index, (record, image) in enumerate(zip(records, images, strict=True)):
        if not index or image != images[index - 1]:
            shots.append(_ImageSteps(pages.encoded(image), []))
        shots[-1].steps.append(StepSummary.of(record))
    return (
        _environment()
        .get_template("run.html")
        .render(
            settings=settings,
            log=log,
            stop=log.stop if log.stopped_at == records[-1].step else None,
            shots=shots,
            last=records[-1].observation,
            refusals=sum(record.observation.refused is not None for record in records),
        )
    )


def _jpegs(images: list[Path], folder: Path) -> list[bytes]:
    """Each is made once, so that the twentieth step costs no more than the first. Empty if lost."""
    made, stale = [], set(folder.glob("*.jpg"))
    for image in images:
        try:
            png = image.read_bytes()
            kept = folder / f"{hashlib.sha256(png).hexdigest()[:16]}.jpg"
            if not kept.exists():
                jpeg = io.BytesIO()
                Image.open(io.BytesIO(png)).convert("RGB").save(jpeg, "JPEG", quality=85)
                write_whole(kept, jpeg.getvalue())
            stale.discard(kept)
            made.append(kept.read_bytes())
        except (OSError, SyntaxError, ValueError, WriteError):
            made.append(b"")
    for file in stale:
        with suppress(OSError):
            file.unlink()
    return made


@cache
def _environment() -> Environment:
    environment = pages.new_environment(pages.on_one_line)
    environment.globals |= pages.inlined(
        pages.source("run_templates/run.css"), pages.source("run_templates/run.js")
    )
    environment.globals["counted"] = wording.counted
    environment.filters["number"] = lambda value: wording.number(round(value, 3), 6)
    return environment
