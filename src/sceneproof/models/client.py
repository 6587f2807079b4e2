"""The model client. Every call goes through it, to be budgeted, retried and recorded."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.wording import storable
from sceneproof.models.messages import (
    Backend,
    ModelError,
    OutOfTokens,
    Question,
    Reply,
    Shape,
    UnreadableReply,
    estimate_tokens,
    read_as,
)
from sceneproof.models.recording import Call, Inputs, Playback, append_call, read_calls
from sceneproof.models.settings import REPLAY, ModelSettings, without_key

_SHORTEST_REPLY = 200
"""Tokens. With fewer left for the reply, a call is not worth its input."""
_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 60.0
_LONGEST_QUOTE = 300


class Model:
    """Raises `InputError` at once if the key or the `models` extra is missing."""

    def __init__(
        self,
        settings: ModelSettings,
        *,
        backend: Backend | None = None,
        notify: Callable[[str], None] = lambda note: None,
    ) -> None:
        """`notify` is told of each retry. A `backend` stands in for the provider."""
        self.settings = settings
        self.spent = 0
        """Tokens, in and out."""
        provider, name = settings.route
        if backend is None:
            backend = Playback(Path(name)) if provider == REPLAY else Remote(settings, notify)
        self._backend = backend
        self.author = settings.name
        """The name to credit its replies to."""
        if isinstance(backend, Playback):
            self.author = f"{backend.models} (replayed)"
        self._recording: Path | None = None

    def record_to(self, path: Path) -> None:
        """Calls already in the file count against the budget, so a restart does not refill it."""
        self._recording = path
        if path.exists():
            self.spent += sum(call.tokens for call in read_calls(path))

    def ask(self, question: Question, mask: Callable[[str], str] = str) -> Reply:
        """Raises `ModelError`. `mask` takes out of the recorded reply what must not be saved."""
        settings = self.settings
        schema = None if settings.output == "text" else question.schema
        needed = estimate_tokens(
            question.instructions + question.text, len(question.images), schema
        )
        allowed = min(settings.reply_tokens, settings.token_budget - self.spent - needed)
        if allowed < min(_SHORTEST_REPLY, settings.reply_tokens):
            raise self._out_of_tokens()
        started = time.monotonic()
        reply = self._backend(question, allowed)
        # Estimate the usage of a server that reports none, or the budget would never run out.
        reply = replace(
            reply,
            input_tokens=max(reply.input_tokens, 0) or needed,
            output_tokens=max(reply.output_tokens, 0) or estimate_tokens(reply.text),
        )
        self.spent += reply.input_tokens + reply.output_tokens
        if self._recording is not None:
            call = Call(
                role=question.role,
                model=settings.name,
                inputs=Inputs.of(question),
                reply=storable(mask(reply.text)),
                ending=reply.ending,
                input_tokens=reply.input_tokens,
                output_tokens=reply.output_tokens,
                seconds=round(time.monotonic() - started, 2),
            )
            append_call(self._recording, call)
        if reply.ending == "cut_off" and allowed < settings.reply_tokens:
            raise self._out_of_tokens()
        return reply

    def ask_for(self, shape: type[Shape], question: Question, tries: int = 2) -> Shape:
        """The reply as `shape`. One that does not fit is asked for again, with the reason."""
        asked = question = replace(question, schema=shape.model_json_schema())
        for _ in range(tries - 1):
            try:
                return read_as(shape, self.ask(asked))
            except UnreadableReply as error:
                again = f"{question.text}\n\nYour last reply could not be used: {error}"
                asked = replace(question, text=again)
        return read_as(shape, self.ask(asked))

    def _out_of_tokens(self) -> OutOfTokens:
        return OutOfTokens(
            f"{self.spent:,} of {self.settings.token_budget:,} tokens are spent, and the rest does "
            "not cover another call. Raise --token-budget."
        )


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
