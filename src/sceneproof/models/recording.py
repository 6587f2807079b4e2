"""Calls as JSON Lines: written as they are made, and played back in place of a model."""

import json
import os
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import digest, locked, refuse_newer, utf8
from sceneproof.models.messages import Ending, ModelError, Question, Reply


class Inputs(BaseModel):
    """Hashes, so that a recording does not give away a brief or a picture."""

    model_config = ConfigDict(frozen=True)

    instructions: str
    text: str
    images: tuple[str, ...]
    reply_schema: str | None

    @classmethod
    def of(cls, question: Question) -> "Inputs":
        schema = question.schema and json.dumps(question.schema, sort_keys=True)
        return cls(
            instructions=_hash(question.instructions),
            text=_hash(question.text),
            images=tuple(map(_hash, question.image_ids)) or tuple(map(digest, question.images)),
            reply_schema=_hash(schema) if schema else None,
        )


class Call(BaseModel):
    model_config = ConfigDict(frozen=True)

    sceneproof: Literal[1] = 1
    role: str
    model: str
    inputs: Inputs
    reply: str
    ending: Ending
    input_tokens: NonNegativeInt
    output_tokens: NonNegativeInt
    seconds: float

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


def append_call(path: Path, call: Call) -> None:
    """It takes the lock, or it would drop another writer's unfinished line as a truncated one."""
    with locked(path) as file:
        file.seek(0)
        whole, newline, last = file.read().rpartition(b"\n")
        if _is_truncated(last):
            file.truncate(len(whole + newline))
        elif last:
            file.write(b"\n")
        file.write(f"{json.dumps(call.model_dump(mode='json'))}\n".encode())
        file.flush()
        os.fsync(file.fileno())


def read_calls(path: Path) -> list[Call]:
    """A last line that was truncated by a kill is ignored."""
    try:
        lines = path.read_bytes().split(b"\n")
    except OSError as error:
        raise InputError(f"the recording {path} cannot be read: {error.strerror}.") from error
    if _is_truncated(lines[-1]):
        lines.pop()
    return [_parse_call(line, f"{path}:{n}") for n, line in enumerate(lines, 1) if line.strip()]


class Playback:
    """Answers a question only with a reply that was given to exactly that question."""

    def __init__(self, path: Path) -> None:
        self._path, self._calls = path, read_calls(path)
        self._waiting = list(self._calls)

    @property
    def models(self) -> str:
        """The names of those that were recorded."""
        return ", ".join(dict.fromkeys(call.model for call in self._calls))

    def __call__(self, question: Question, most_tokens: int, /) -> Reply:
        inputs = Inputs.of(question)
        for call in self._waiting:
            if call.role == question.role and self._fits(call.inputs, inputs):
                self._waiting.remove(call)
                return Reply(call.reply, call.input_tokens, call.output_tokens, call.ending)
        raise ModelError(f"{self._path} {self._why_none(question.role, inputs)}")

    def _fits(self, recorded: Inputs, asked: Inputs) -> bool:
        return recorded == asked

    def _why_none(self, role: str, inputs: Inputs) -> str:
        differences = (
            [name.replace("_", " ") for name, value in inputs if value != getattr(other, name)]
            for other in (call.inputs for call in self._calls if call.role == role)
        )
        nearest = min(differences, key=len, default=[])
        hint = f": the nearest differs in its {wording.listing(nearest, 4)}" if nearest else ""
        return f"has no reply left for this {role} call{hint}. Record it again with a model."


def _parse_call(line: bytes, place: str) -> Call:
    try:
        data = json.loads(line)
        refuse_newer(data, place)
        return Call.model_validate(data)
    except (ValidationError, ValueError, RecursionError) as error:
        raise InputError(f"{place} is not a recorded call. Record it again.") from error


def _is_truncated(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return line.startswith(b"{")
    return False


def _hash(text: str) -> str:
    return digest(utf8(text))
