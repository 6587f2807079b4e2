"""Who drove a run, which the world itself does not know."""

from typing import Literal

from pydantic import BaseModel, ValidationError

from sceneproof.basics import wording
from sceneproof.basics.files import write_whole
from sceneproof.builder.session.world import World

CALLS, LOG = "calls.jsonl", "driver.json"


class RunLog(BaseModel):
    sceneproof: Literal[1] = 1
    drivers: list[str] = []
    tokens: int = 0
    stop: str | None = None
    """Why the driver gave up, at the step `stopped_at`."""
    stopped_at: int | None = None


def read_log(world: World) -> RunLog:
    """No step depends on it, so a damaged one stops nothing."""
    try:
        return RunLog.model_validate_json((world.folder / LOG).read_bytes())
    except (OSError, ValidationError):
        return RunLog()


def note_driver(
    world: World, driver: str, tokens: int | None = None, stop: str | None = None
) -> None:
    """`stop` says why it gave up at the current step."""
    with world.store.locked():
        log = read_log(world)
        log = RunLog(
            drivers=[*dict.fromkeys([*log.drivers, wording.storable(driver)])],
            tokens=log.tokens if tokens is None else tokens,
            stop=stop and wording.storable(stop),
            stopped_at=world.store.head().step if stop else None,
        )
        write_whole(world.folder / LOG, log.model_dump_json(indent=1).encode())
