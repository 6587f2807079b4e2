"""A model behind an API: what is tried again, and what a failure is called."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.models.addresses import without_key
from sceneproof.models.messages import ModelError, Question, Reply
from sceneproof.models.settings import ModelSettings

_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 60.0
_LONGEST_QUOTE = 300


@dataclass(frozen=True)
class _Failure:
    cause: str
    fix: str
    may_pass: bool = False
    pause: float | None = None
    """What the server asked for, in seconds."""


class Remote:
    def __init__(self, settings: ModelSettings, notify: Callable[[str], None]) -> None:
        self._settings, self._notify = settings, notify
        try:
            from sceneproof.models.providers import connect

            self._key = settings.key()
            self._model = connect(settings, self._key)
        except ImportError as error:
            raise InputError(wording.needs_extra("calling a model", "models")) from error

    def __call__(self, question: Question, most_tokens: int, /) -> Reply:
        from sceneproof.models.providers import attempt

        settings, tries = self._settings, 0
        while True:
            tries += 1
            try:
                reply = attempt(self._model, settings, question, most_tokens)
                return replace(reply, text=without_key(reply.text, self._key))
            except Exception as error:  # Three clients, each with errors of its own.
                failure = self._understand(error)
            # Out here the client's error, which holds the request's headers, is not chained.
            pause = _FIRST_PAUSE * 2 ** (tries - 1) if failure.pause is None else failure.pause
            if not failure.may_pass or tries > settings.retries:
                tried = f" ({tries} attempts)" if tries > 1 else ""
                raise ModelError(f"{settings.name} {failure.cause}{tried}. {failure.fix}")
            pause = min(max(pause, 0.0), _LONGEST_PAUSE)
            self._notify(
                f"{settings.name} {failure.cause}; trying again in {wording.seconds(pause)}"
            )
            time.sleep(pause)

    def _understand(self, error: Exception) -> _Failure:
        from pydantic_ai import exceptions as known

        settings, said = self._settings, self._quote(error)
        status = getattr(error, "status_code", None)
        pause = getattr(error, "retry_after", None)
        said = f"HTTP {status}: {said}" if status else said
        if isinstance(error, known.ModelRequestTimeout | known.ModelTimeoutError) and not status:
            waited = wording.seconds(settings.timeout)
            return _Failure(f"did not reply within {waited}", "Raise --timeout.", True)
        if isinstance(error, known.ModelConnectionError) and not status:
            where = f" at {settings.base_url}" if settings.base_url else ""
            fix = "Check --base-url, and that the server runs." if where else "Check the network."
            return _Failure(f"cannot be reached{where}", fix, True)
        if isinstance(error, known.ModelAuthenticationError) or status in (401, 403):
            return _Failure(f"refused the key ({said})", f"Check {settings.key_variables[0]}.")
        if isinstance(error, known.ModelQuotaExceededError):
            return _Failure(f"has no quota left ({said})", "See the account's billing.")
        if isinstance(error, known.ModelContextWindowExceededError):
            fix = "Give the model a larger context, or use --output text, which sends less."
            return _Failure(f"cannot take a request this long ({said})", fix)
        if status == 404:
            return _Failure(f"was not found ({said})", "Check --model and --base-url.")
        if status and (status in (408, 409, 429) or status >= 500):
            return _Failure(f"is busy or failing ({said})", "Try again later.", True, pause)
        if status or isinstance(error, known.UserError):
            fix = "Check that it takes images, or try another --output or fewer --reply-tokens."
            return _Failure(f"refused the request ({said})", fix)
        fix = "Check that the address is that of the API."
        return _Failure(f"sent something that is not a reply ({said})", fix, True)

    def _quote(self, error: Exception) -> str:
        """The server's own words, on one line."""
        said = getattr(error, "body", None) if hasattr(error, "status_code") else None
        for field in ("error", "message"):
            if isinstance(said, dict):
                said = said.get(field, said)
        words = " ".join(without_key(str(said or error), self._key).split()).rstrip(".")
        return words if len(words) <= _LONGEST_QUOTE else f"{words[:_LONGEST_QUOTE]}…"
