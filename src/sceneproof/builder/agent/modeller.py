"""The separate call that writes the parts of an object created without any."""

from collections.abc import Callable
from dataclasses import replace
from importlib import resources
from typing import Any, Literal

from pydantic import BaseModel

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.parts.building import build_parts
from sceneproof.builder.assets.parts.guide import Parts, parts_guide
from sceneproof.models.client import Model
from sceneproof.models.messages import ModelError, Question, json_in

_TRIES = 2


class _Object(BaseModel):
    parts: Parts


class ModellerCallFailed(Exception):
    """The call itself failed. It is no `InputError`, for which the agent would lose a step."""

    def __init__(self, cause: ModelError) -> None:
        super().__init__(str(cause))
        self.cause = cause


def instructions(role: Literal["builder", "modeller"], guide: str) -> str:
    """The role's prompt, which is the .md file of that name."""
    prompt = resources.files(__package__).joinpath(f"{role}.md").read_text("utf-8")
    return prompt.replace("{guide}", guide.strip())


def write_parts(model: Model, description: str, pay_again: Callable[[], None]) -> Any:
    """Parts that build. Faulty ones are sent back once, with the fault, if that is paid for."""
    schema = _Object.model_json_schema()
    first = Question("modeller", instructions("modeller", parts_guide()), description, (), schema)
    question, fault = first, ""
    for tried in range(_TRIES):
        if tried:
            pay_again()
        try:
            reply = model.ask(question)
        except ModelError as error:
            raise ModellerCallFailed(error) from error
        faulty = ""
        try:
            written = json_in(reply)
            faulty = f"\n\nThe parts that failed:\n{reply.text}"
            parts = written.get("parts") if isinstance(written, dict) else written
            build_parts(parts)
            return parts
        except InputError as error:
            fault = str(error)
        question = replace(first, text=f"{description}\n\nYour last try failed: {fault}{faulty}")
    raise InputError(fault)
