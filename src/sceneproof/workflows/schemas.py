"""JSON Schemas of the documents, made from the code that reads and writes them."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Union, get_args

from pydantic import Field, create_model

from sceneproof.acceptance.contract import OPEN_KINDS, ContractHeader, Heading
from sceneproof.acceptance.declared import Declarations, DeclaredItem
from sceneproof.acceptance.result import Result
from sceneproof.checks.base import Check, StageCheck
from sceneproof.checks.references import Reference
from sceneproof.checks.registry import RULES
from sceneproof.checks.repetition import Repetition
from sceneproof.review.imports import EngineResults

NAMES = ("contract", "declared", "engine-results", "result")
_SHARED, _NOTES = Check.model_fields, ("default", "description", "title")
_DIALECT = "https://json-schema.org/draft/2020-12/schema"
# Types that are put together at run time.
_Literal: Any = Literal
_Union: Any = Union
_list: Any = list
_dict: Any = dict


def schema_text(name: str, checks: Mapping[str, type[Check]]) -> str:
    if name == "contract":
        schema = _contract(checks)
    elif name == "declared":
        declared = create_model(
            "Declared",
            __base__=Declarations,
            __doc__=Declarations.__doc__,
            declared=(list[DeclaredItem] | None, ...),
        )
        schema = declared.model_json_schema()
    elif name == "engine-results":
        schema = EngineResults.model_json_schema()
    else:
        schema = Result.model_json_schema(mode="serialization")
    return json.dumps({"$schema": _DIALECT, **schema}, indent=1, ensure_ascii=False)


def _contract(checks: Mapping[str, type[Check]]) -> dict[str, Any]:
    # Under aliases, since `says` is also a method of every check.
    heading: dict[str, Any] = {
        f"{name}_": (Annotated[field.annotation, field], Field(field.default, alias=name))
        for name, field in Heading.model_fields.items()
    }
    bodies: list[tuple[str, Any, dict[str, Any]]] = [
        *(
            (kind, _with_repetition(check), {"check": (_Literal[kind], ...)})
            for kind, check in checks.items()
        ),
        *((kind, body, {}) for kind, body in OPEN_KINDS.items()),
    ]
    forms = [
        create_model(name, __base__=body, __doc__=body.__doc__, **heading, **more)
        for name, body, more in bodies
    ]
    severities = get_args(get_args(ContractHeader.model_fields["rules"].annotation)[0])[1]
    contract = create_model(
        "Contract",
        __base__=ContractHeader,
        __doc__="A Sceneproof contract.",
        rules=(_dict[_Literal[*RULES], severities] | None, ContractHeader.model_fields["rules"]),
        declared=(list[DeclaredItem] | None, ContractHeader.model_fields["declared"]),
        requirements=(_list[_Union[*forms]] | None, None),
    )
    schema: dict[str, Any] = contract.model_json_schema()
    taken = {"$ref": "#/$defs/Reference"}
    schema["$defs"]["Reference"] = Reference.model_json_schema()
    schema["$defs"]["Taken"] = {"anyOf": [taken, {"type": "array", "contains": taken}]}
    for kind, check in checks.items():
        own = {} if issubclass(check, StageCheck) else check.model_fields
        for key in (info.alias or name for name, info in own.items() if name not in _SHARED):
            written = schema["$defs"][kind]["properties"][key]
            notes = {word: written.pop(word) for word in _NOTES if word in written}
            forms_of_value = written.get("anyOf", [written])
            either = {"anyOf": [*forms_of_value, {"$ref": "#/$defs/Taken"}]}
            schema["$defs"][kind]["properties"][key] = either | notes
    return schema


def _with_repetition(check: type[Check]) -> Any:
    if issubclass(check, StageCheck):
        return check
    return create_model(check.__name__, __base__=(Repetition, check), __doc__=check.__doc__)
