"""The connection to a model that the judge and triage share."""

import json
from datetime import UTC, datetime
from importlib import resources
from typing import Any

from sceneproof.acceptance.result import Opinion
from sceneproof.basics.errors import InputError
from sceneproof.basics.progress import Progress
from sceneproof.basics.wording import storable
from sceneproof.models.client import Model
from sceneproof.models.messages import ModelError, Question, Shape, UnreadableReply
from sceneproof.models.settings import REPLAY, ModelSettings
from sceneproof.review.folder import ReviewFolder


class Adviser:
    """Connects when first asked, and records its calls in the review folder."""

    def __init__(
        self, settings: ModelSettings | None, folder: ReviewFolder, progress: Progress
    ) -> None:
        self._settings, self._folder, self._progress = settings, folder, progress
        self._model: Model | None = None
        self._outage: ModelError | None = None
        self.name = settings.name if settings else None

    def connect(self) -> Model:
        """Raises InputError if the model's name, its key or its extra is missing."""
        if self._settings is None:
            raise InputError("no model is named. Give --model PROVIDER:NAME.")
        if self._model is None:
            model = Model(self._settings, notify=lambda note: self._progress(note, 0, 1))
            if self._folder.exists:
                model.record_to(self._folder.calls)
            self._model = model
        return self._model

    def ask_for(self, shape: type[Shape], question: Question) -> Shape:
        """Raises ModelError. A server that is down is not waited for again for each question."""
        if self._outage is not None:
            raise self._outage
        model = self.connect()
        try:
            return model.ask_for(shape, question)
        except ModelError as error:
            if not isinstance(error, UnreadableReply) and model.settings.route[0] != REPLAY:
                self._outage = error
            raise

    def signed(self, opinion: Opinion) -> Opinion:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        return opinion.model_copy(update={"model": storable(self.name or ""), "time": time})


def question_for(role: str, told: dict[str, Any]) -> Question:
    """With the instructions of that role, which lie beside this file."""
    instructions = resources.files(__package__).joinpath(f"{role}.md").read_text("utf-8")
    return Question(role, instructions, json.dumps(told, indent=1, ensure_ascii=False))
