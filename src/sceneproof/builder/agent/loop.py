"""The loop in which a model builds: observe, ask, act."""

import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sceneproof.builder.agent.modeller import ModellerCallFailed, instructions, write_parts
from sceneproof.builder.session import look
from sceneproof.builder.session.guide import batch_schema
from sceneproof.builder.session.observation import StepObservation
from sceneproof.builder.session.world import World
from sceneproof.models.client import Model
from sceneproof.models.messages import Question, Reply, UnreadableReply, json_in
from sceneproof.models.settings import REPLAY

_CODE = re.compile(r"(?<!\d)(?<!\d\.)\d{3}(?!\.?\d)")


def drive(world: World, model: Model) -> Iterator[StepObservation]:
    """Each step, until Finish or one call past the last step. Raises `ModelError`."""
    rules = instructions("builder", world.guide())
    # In the prompt the schema would only repeat the guide, at twice its length.
    is_prompted = model.settings.output == "prompted"
    schema = None if is_prompted else batch_schema(world.verbs(), world.settings.without)
    seen, remark, recorded = world.show(), "", model.settings.route[0] == REPLAY
    while not seen.finished and seen.step <= world.settings.steps:
        # Whether the batch will be refused, which keeps its code in force, is not yet known.
        mask = partial(masked, lock=world.store.record(seen.step).lock)
        question = Question(
            "builder", rules, _text(seen) + remark, [seen.image.read_bytes()], schema
        )
        reply = model.ask(question, mask)
        try:
            batch, remark = _batch_in(reply), ""
        except UnreadableReply as error:
            batch = _unusable(mask(reply.text), error)
            remark = f"\n\nYour last reply could not be used: {error}"
        try:
            seen = world.act(batch, modeller=partial(write_parts, model), recorded=recorded)
        except ModellerCallFailed as error:
            raise error.cause from None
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


def _text(seen: StepObservation) -> str:
    """Where the world lies on this machine is none of the provider's business."""
    return seen.but(image=Path(seen.image.name)).text()


def _batch_in(reply: Reply) -> str:
    found = json_in(reply)
    try:
        json.loads(reply.text)
    except ValueError:
        return json.dumps(found)
    return reply.text  # The world reads more strictly: a key given twice is a fault.


def _unusable(text: str, error: UnreadableReply) -> str:
    """For the record, in a form that the world is sure to refuse."""
    return f"({error})\n{text.replace('```', '')}"
