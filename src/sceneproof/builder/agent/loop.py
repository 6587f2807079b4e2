"""The loop in which a model builds, and the separate call that models an object's parts."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.parts.building import build_parts
from sceneproof.builder.assets.parts.guide import Parts, parts_guide
from sceneproof.builder.session import look
from sceneproof.builder.session.guide import batch_schema
from sceneproof.builder.session.observation import StepObservation
from sceneproof.builder.session.world import World
from sceneproof.models.client import Model
from sceneproof.models.messages import ModelError, Question, Reply, UnreadableReply, json_in
from sceneproof.models.settings import REPLAY

_CODE = re.compile(r"(?<!\d)(?<!\d\.)\d{3}(?!\.?\d)")
_TRIES = 2


def drive(world: World, model: Model) -> Iterator[StepObservation]:
    """Each step, until Finish or one call past the last step. Raises `ModelError`."""
    rules = _prompt("builder", world.guide())
    # In the prompt the schema would only repeat the guide, at twice its length.
    is_prompted = model.settings.output == "prompted"
    schema = None if is_prompted else batch_schema(world.verbs(), world.settings.without)
    seen, remark, recorded = world.show(), "", model.settings.route[0] == REPLAY
    while not seen.finished and seen.step <= world.settings.steps:
        # Whether the batch will be refused, which keeps its code in force, is not yet known.
        mask = partial(masked, lock=world.store.record(seen.step).lock)
        # Where the world lies on this machine is none of the provider's business.
        text = seen.but(image=Path(seen.image.name)).text() + remark
        reply = model.ask(Question("builder", rules, text, [seen.image.read_bytes()], schema), mask)
        try:
            batch, remark = _batch_in(reply), ""
        except UnreadableReply as error:
            # For the record, in a form that the world is sure to refuse.
            batch = f"({error})\n{mask(reply.text).replace('```', '')}"
            remark = f"\n\nYour last reply could not be used: {error}"
        try:
            seen = world.act(batch, modeller=partial(_write_parts, model), recorded=recorded)
        except _ModellerCallFailed as error:
            raise error.args[0] from None
        yield seen


def masked(reply: str, lock: str) -> str:
    """Without the look code, which a model also repeats in its remarks."""
    blank = look.blanked(reply, lock)
    hidden = _CODE.sub(lambda it: look.MASK if look.opens(lock, it[0]) else it[0], blank)
    # An angle or a size may happen to equal the code. Then the remarks go, and the batch stays.
    return json.dumps(batch) if _json(hidden) is None and (batch := _json(blank)) else hidden


def _json(reply: str) -> object:
    try:
        return json_in(Reply(reply))
    except UnreadableReply:
        return None


def _batch_in(reply: Reply) -> str:
    found = json_in(reply)
    try:
        json.loads(reply.text)
    except ValueError:
        return json.dumps(found)
    return reply.text  # The world reads more strictly: a key given twice is a fault.


class _Object(BaseModel):
    parts: Parts


class _ModellerCallFailed(Exception):
    """Carries a `ModelError` past the world, which would take it for a fault of the agent's."""


def _prompt(role: Literal["builder", "modeller"], guide: str) -> str:
    prompt = resources.files(__package__).joinpath(f"{role}.md").read_text("utf-8")
    return prompt.replace("{guide}", guide.strip())


def _write_parts(model: Model, description: str, pay_again: Callable[[], None]) -> Any:
    """Parts that build. Faulty ones are sent back once, with the fault, if that is paid for."""
    schema = _Object.model_json_schema()
    first = Question("modeller", _prompt("modeller", parts_guide()), description, (), schema)
    question, fault = first, ""
    for tried in range(_TRIES):
        if tried:
            pay_again()
        try:
            reply = model.ask(question)
        except ModelError as error:
            raise _ModellerCallFailed(error) from error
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
