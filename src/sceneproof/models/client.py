"""The model client. Every call goes through it, to be counted against the budget and recorded."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from sceneproof.basics.wording import storable
from sceneproof.models.messages import (
    Backend,
    OutOfTokens,
    Question,
    Reply,
    Shape,
    UnreadableReply,
    estimate_tokens,
    read_as,
)
from sceneproof.models.recording import Call, Inputs, Playback, append_call, read_calls
from sceneproof.models.remote import Remote
from sceneproof.models.settings import REPLAY, ModelSettings

_SHORTEST_REPLY = 200
"""Tokens. With fewer left for the reply, a call is not worth its input."""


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
