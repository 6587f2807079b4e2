"""What a run leaves beside its scene: its page, and who drove it."""

import hashlib
import io
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from PIL import Image
from pydantic import BaseModel, ValidationError

from sceneproof.basics.errors import WriteError
from sceneproof.basics.files import write_whole
from sceneproof.builder.store import Store
from sceneproof.report.run_page import Story, render_run

if TYPE_CHECKING:
    from sceneproof.builder.world import World

PAGE, CALLS = "run.html", "calls.jsonl"
_LOG, _JPEGS = "driver.json", ".page"


class Log(BaseModel):
    """What the world itself does not know of a run."""

    sceneproof: Literal[1] = 1
    drivers: list[str] = []
    tokens: int = 0
    stop: str | None = None
    stopped_at: int | None = None


def read_log(world: "World") -> Log:
    """It only adorns the page, so a damaged one stops nothing."""
    try:
        return Log.model_validate_json((world.folder / _LOG).read_bytes())
    except (OSError, ValidationError):
        return Log()


def note_driver(
    world: "World", driver: str, tokens: int | None = None, stop: str | None = None
) -> None:
    """`stop` says why it gave up at the current step."""
    stopped_at = world.show().step if stop else None
    with Store(world.folder).locked():
        log = read_log(world)
        log = Log(
            drivers=[*dict.fromkeys([*log.drivers, _savable(driver)])],
            tokens=log.tokens if tokens is None else tokens,
            stop=stop and _savable(stop),
            stopped_at=stopped_at,
        )
        write_whole(world.folder / _LOG, log.model_dump_json(indent=1).encode())


def write_page(world: "World") -> Path:
    records, log, path = world.history(), read_log(world), world.folder / PAGE
    story = Story(log.drivers, log.tokens, log.stop if log.stopped_at == records[-1].step else None)
    with Store(world.folder).locked():  # Or one would remove the other's pictures.
        images = _jpegs([record.observation.image for record in records], world.folder / _JPEGS)
        page = render_run(world.settings, records, images, story)
        write_whole(path, page.encode(errors="backslashreplace"))
    return path


def page_after_step(world: "World", driver: str | None = None) -> str | None:
    """Gives a note if the disk refuses, since an error would have the batch sent a second time."""
    try:
        if driver is not None:
            note_driver(world, driver)
        write_page(world)
    except WriteError as error:
        return f"note: the world is saved, but its page is out of date. {error}"
    return None


def _jpegs(images: list[Path], cache: Path) -> list[bytes]:
    """Each is made once, so that the twentieth step costs no more than the first."""
    made, stale = [], set(cache.glob("*.jpg"))
    for image in images:
        try:
            png = image.read_bytes()
            kept = cache / f"{hashlib.sha256(png).hexdigest()[:16]}.jpg"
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


def _savable(text: str) -> str:
    return text.encode(errors="replace").decode()
