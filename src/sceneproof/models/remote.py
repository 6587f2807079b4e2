"""A model behind an API, with retries and a plain message for each kind of failure."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.models.keys import without_key
from sceneproof.models.messages import ModelError, Question, Reply
from sceneproof.models.settings import ModelSettings

_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 60.0
_LONGEST_QUOTE = 300


@dataclass(frozen=True)
class _Failure:
    cause: str
    fix: str
    retryable: bool = False
    pause: float | None = None
    """What the server asked for, in seconds."""


class Remote:
    """A model behind an API, with retries and a plain message for each kind of failure."""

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
                failure = self._classify(error)
            # Raised outside `except`, since the client's error holds the request's headers.
            pause = _FIRST_PAUSE * 2 ** (tries - 1) if failure.pause is None else failure.pause
            if not failure.retryable or tries > settings.retries:
                tried = f" ({tries} attempts)" if tries > 1 else ""
                raise ModelError(f"{settings.name} {failure.cause}{tried}. {failure.fix}")
            pause = min(max(pause, 0.0), _LONGEST_PAUSE)
            self._notify(
                f"{settings.name} {failure.cause}; trying again in {wording.seconds(pause)}"
            )
            time.sleep(pause)

    def _classify(self, error: Exception) -> _Failure:
        from pydantic_ai import exceptions as errors

        settings, detail = self._settings, self._server_message(error)
        status = getattr(error, "status_code", None)
        pause = getattr(error, "retry_after", None)
        detail = f"HTTP {status}: {detail}" if status else detail
        if isinstance(error, errors.ModelRequestTimeout | errors.ModelTimeoutError) and not status:
            waited = wording.seconds(settings.timeout)
            return _Failure(f"did not reply within {waited}", "Raise --timeout.", True)
        if isinstance(error, errors.ModelConnectionError) and not status:
            where = f" at {settings.base_url}" if settings.base_url else ""
            fix = "Check --base-url, and that the server runs." if where else "Check the network."
            return _Failure(f"cannot be reached{where}", fix, True)
        if isinstance(error, errors.ModelAuthenticationError) or status in (401, 403):
            return _Failure(f"refused the key ({detail})", f"Check {settings.key_variables[0]}.")
        if isinstance(error, errors.ModelQuotaExceededError):
            return _Failure(f"has no quota left ({detail})", "See the account's billing.")
        if isinstance(error, errors.ModelContextWindowExceededError):
            fix = "Give the model a larger context, or use --output text, which sends less."
            return _Failure(f"cannot take a request this long ({detail})", fix)
        if status == 404:
            return _Failure(f"was not found ({detail})", "Check --model and --base-url.")
        if status and (status in (408, 409, 429) or status >= 500):
            return _Failure(f"is busy or failing ({detail})", "Try again later.", True, pause)
        if status or isinstance(error, errors.UserError):
            fix = "Check that it takes images, or try another --output or fewer --reply-tokens."
            return _Failure(f"refused the request ({detail})", fix)
        fix = "Check that the address is that of the API."
        return _Failure(f"sent something that is not a reply ({detail})", fix, True)

    def _server_message(self, error: Exception) -> str:
        """The server's own words, on one line."""
        detail = getattr(error, "body", None) if hasattr(error, "status_code") else None
        for field in ("error", "message"):
            if isinstance(detail, dict):
                detail = detail.get(field, detail)
        words = " ".join(without_key(str(detail or error), self._key).split()).rstrip(".")
        return words if len(words) <= _LONGEST_QUOTE else f"{words[:_LONGEST_QUOTE]}…"
