"""Calling the model for `prepare` and `audit`."""

from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from sceneproof.models.client import Model
from sceneproof.models.messages import Question, Reply
from sceneproof.models.recording import Inputs, Playback
from sceneproof.models.settings import REPLAY, ModelSettings


class StrictReply(BaseModel):
    """Part of a model's reply. An unknown key is an error, which the model is asked to mend."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class _PlaybackByText(Playback):
    """Matches on the text alone, which holds the brief, the scene and each picture's file's hash.

    The instructions change with every check that is added, and a PDF's pixels with the machine.
    Neither matters to a reply that code is about to verify.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._left = list(self.calls)

    def __call__(self, question: Question, most_tokens: int, /) -> Reply:
        text = Inputs.of(question).text
        for call in self._left:
            if (call.role, call.inputs.text) == (question.role, text):
                self._left.remove(call)
                return Reply(call.reply, call.input_tokens, call.output_tokens, call.ending)
        return super().__call__(question, most_tokens)


def open_model(
    settings: ModelSettings, recording: Path | None, notify: Callable[[str], None]
) -> tuple[Model, str]:
    """The model, and the name to credit it by. A replay is not recorded again."""
    provider, name = settings.route
    if provider == REPLAY:
        playback = _PlaybackByText(Path(name))
        recorded = ", ".join(dict.fromkeys(call.model for call in playback.calls))
        return Model(settings, backend=playback), f"{recorded} (replayed)"
    model = Model(settings, notify=notify)
    if recording is not None:
        model.record_to(recording)
    return model, settings.name
