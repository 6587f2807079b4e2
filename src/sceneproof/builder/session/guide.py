"""All that an agent needs to know, from the code that enforces it."""

import inspect
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from importlib import resources
from typing import Any, Literal, Union

from pydantic import Field, create_model

from sceneproof.builder.assets.parts.guide import parts_guide
from sceneproof.builder.session.batch import parameters, verbs
from sceneproof.builder.session.turn import GATES
from sceneproof.builder.verbs.base import Action
from sceneproof.builder.verbs.objects import Create

_AIDS = {
    "staging": "A new object or copy is *unplaced*: the strip at the foot of the image shows it "
    "alone from three sides, so check its shape there. It counts as standing on the floor at the "
    "centre, and enters the scene when an action first positions it.",
    "plan": "The image shows your camera's view, and a plan from above with +Y at its top.",
    "overlays": "An arrow in the image points out of an object's front.",
}
_UNSTAGED = "A new object or copy stands on the floor at the centre of the scene."
_PACE = (
    "So a good pace is: create three kinds of object with all their copies, look, place those "
    "three kinds, look, and again. Twenty steps hold about 24 kinds, with a few left for mending."
)
_COMPUTED = (
    " Prefer the verbs that work out a place on the real surfaces to Place and Translate: they "
    "also carry along what rests on the object that they move."
)


def guide(without: Collection[str] = (), delivery: bool = False, more: str = "") -> str:
    """`more` is an extension's section."""
    aids = [text for aid, text in _AIDS.items() if aid not in without]
    aids += [_UNSTAGED] * ("staging" in without)
    example = {"seen": "CODE", "actions": [{"type": "Create", "args": Create.examples[0]}]}
    if "look" in without:
        del example["seen"]
    gates = [gate for gate in GATES if gate.__name__ not in without]
    sections = {
        "aids": "\n".join(f"- {text}" for text in aids),
        "example": f"```json\n{json.dumps(example)}\n```",
        "gates": gate_list(gates),
        "pace": "" if {"kinds", "mixing"} & {*without} else _PACE,
        "computed": "" if "computed" in without else _COMPUTED,
        "verbs": verb_list(verbs(without).values()),
        "parts": parts_guide().strip(),
    }
    template = resources.files(__package__).joinpath("guide.md").read_text("utf-8")
    text = template.format_map(sections).replace("\n\n\n\n", "\n\n")
    if delivery:
        section = resources.files(__package__).joinpath("delivery.md").read_text("utf-8")
        text = text.replace("\n## A batch\n", f"\n{section}\n## A batch\n", 1)
    return text.replace("\n## Parts\n", f"\n{more}\n## Parts\n", 1) if more else text


def gate_list(gates: Iterable[Callable[..., object]]) -> str:
    return "\n".join(f"- `{gate.__name__}`: {_line(gate.__doc__)}" for gate in gates)


def verb_list(offered: Iterable[type[Action]]) -> str:
    return "\n\n".join("\n".join(_entry(verb)) for verb in offered)


def batch_schema(offered: Mapping[str, type[Action]], without: Collection[str]) -> dict[str, Any]:
    """For a server that holds its model's output to a schema."""
    fields: dict[str, Any] = {} if "look" in without else {"seen": (str, ...)}
    literal: Any = Literal  # Of names that are known only at run time.
    forms: Any = tuple(
        create_model(f"{name}Action", type=(literal[name], ...), args=(verb, ...))
        for name, verb in offered.items()
    )
    one_of: Any = Union[forms]  # noqa: UP007
    fields["actions"] = (list[one_of], Field(min_length=1))
    return dict(create_model("Batch", **fields).model_json_schema())


def _entry(verb: type[Action]) -> Iterator[str]:
    schema, written, notes = verb.model_json_schema(), [], []
    for name, field in zip(parameters(verb), verb.model_fields.values(), strict=True):
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        optional = "?" if default in (None, "", (), []) else f"={json.dumps(default)}"
        written.append(name if field.is_required() else name + optional)
        options = " | ".join(_options(schema["properties"].get(name, {})))
        said = _line(field.description)
        if options and not all(option in said for option in options.split(" | ")):
            said = f"{options}. {said}".strip()
        notes += [f"- `{name}`: {said}"] if said else []
    yield f"**{verb.__name__}({', '.join(written)})** {_line(verb.__doc__)}"
    yield from notes
    if verb is not Create:
        yield from (f"- Example: `{json.dumps(args)}`" for args in verb.examples)


def _options(schema: dict[str, Any]) -> list[str]:
    inner = [option for each in schema.get("anyOf", ()) for option in _options(each)]
    return [*map(str, schema.get("enum", ())), *inner]


def _line(text: str | None) -> str:
    return " ".join(inspect.cleandoc(text or "").split())
