"""Saved scenes are read in a process of their own, so that none can end the server."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

from sceneproof.basics.errors import InputError
from sceneproof.batch.workers import WorkerFailure, Workers

Answer = TypeVar("Answer")
_SECONDS = 3600.0


class Apart:
    def __init__(self) -> None:
        self._cells = Workers()

    def call(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        answer = self._cells.run(_attempt, partial(function, *arguments), _SECONDS)
        if isinstance(answer, WorkerFailure):
            # The rest of its cause is advice on the flags of a batch.
            raise InputError(f"the scene could not be read: {answer.cause.partition('. ')[0]}.")
        if isinstance(answer, InputError | OSError):
            raise answer
        return cast(Answer, answer)


def _attempt(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except (InputError, OSError) as error:
        return error
