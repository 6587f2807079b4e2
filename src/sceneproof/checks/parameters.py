"""The types of a check's parameters. Each reads what a contract's author would write."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StrictInt,
    ValidationInfo,
    WithJsonSchema,
)

from sceneproof.basics import quantities, wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import digest
from sceneproof.geometry.tolerances import SLACK
from sceneproof.scene import expressions

MILLIMETRE = 0.001
REPEATING = frozenset(("for_each", "where", "list"))
REFERRING = frozenset(("from_attribute", "from_column"))
"""A requirement with one of those keys, or with a map that has one of these, is `Repeated`."""

QUANTITY = WithJsonSchema({"type": ["number", "string"]})
_DIRECTIONS = ("front", "rear", "left", "right", "top", "bottom", "iso")


class Written(BaseModel):
    """A map in a hand-written file. An unknown key is an error; docstrings describe the fields."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


def _not_negative(value: float) -> float:
    if value < 0:
        raise ValueError("must not be negative")
    return value


def _simulable(value: float) -> float:
    if not 0.01 <= value <= 600:
        raise ValueError("must be from 10 ms to 10 min")
    return value


def _expression(value: Any, info: ValidationInfo) -> Any:
    """A list of expressions is their union. A relative one goes beneath the context's anchors."""
    if isinstance(value, list) and value and all(isinstance(each, str) for each in value):
        value = " + ".join(f"({each})" if " " in each.strip() else each for each in value)
    if not isinstance(value, str):
        raise ValueError("must be a USD path expression, like /World/Chair_*")
    if expressions.is_relative(value := value.strip()):
        if not (context := info.context or {}).get("anchors"):
            raise ValueError("starts with a dot, so the requirement needs `for_each`")
        context["relative"].append((info.field_name, value))
        value = expressions.anchored(value, context["anchors"])
    try:
        expressions.parse(value)
    except InputError as error:
        raise ValueError(f"is wrong: {error}") from error
    return value


def _named_file(value: Path, info: ValidationInfo) -> Path:
    folder = Path((info.context or {}).get("folder", "."))
    path = folder / str(value).replace("\\", "/")
    if not path.is_file():
        raise ValueError(f'names "{value}", which is no file. It is relative to the contract')
    return path


def _ordered_interval(value: tuple[float, float]) -> tuple[float, float]:
    if value[0] > value[1]:
        raise ValueError("must give the lesser value first")
    return value


def _ordered_box(value: tuple[Vector, Vector]) -> tuple[Vector, Vector]:
    if any(low > high for low, high in zip(*value, strict=True)):
        raise ValueError("must give its least corner first, then its greatest")
    return value


def lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _axial(value: Any) -> Any:
    return lowered(value).replace("−", "-") if isinstance(value, str) else value


def _signed(value: Any) -> Any:
    return f"+{value}" if (value := _axial(value)) in ("x", "y", "z") else value


class Padded(int):
    """A whole number with leading zeros, like `007`. Read as text, it keeps them."""

    def __init__(self, spelling: str) -> None:
        self._spelling = spelling

    def __str__(self) -> str:
        return self._spelling


def _text(value: Any) -> Any:
    return str(value) if isinstance(value, int) and not isinstance(value, bool) else value


Coordinate = Annotated[float, BeforeValidator(quantities.LENGTH.read), QUANTITY]
Length = Annotated[Coordinate, AfterValidator(_not_negative)]
Angle = Annotated[float, BeforeValidator(quantities.ANGLE.read), QUANTITY]
AngleSize = Annotated[Angle, AfterValidator(_not_negative)]
Time = Annotated[float, BeforeValidator(quantities.TIME.read), QUANTITY]
Seconds = Annotated[Time, AfterValidator(_not_negative)]
SimulatedSeconds = Annotated[Time, AfterValidator(_simulable)]
Speed = Annotated[
    float, BeforeValidator(quantities.SPEED.read), AfterValidator(_not_negative), QUANTITY
]
Volume = Annotated[
    float, BeforeValidator(quantities.VOLUME.read), AfterValidator(_not_negative), QUANTITY
]
Number = Annotated[float, Field(allow_inf_nan=False)]
Whole = Annotated[StrictInt, Field(ge=0)]
Text = Annotated[str, BeforeValidator(_text), Field(min_length=1)]
Vector = tuple[Coordinate, Coordinate, Coordinate]
Box = Annotated[tuple[Vector, Vector], AfterValidator(_ordered_box)]
Interval = Annotated[tuple[Time, Time], AfterValidator(_ordered_interval)]
AngleRange = Annotated[tuple[Angle, Angle], AfterValidator(_ordered_interval)]
Axis = Annotated[Literal["x", "y", "z"], BeforeValidator(_axial)]
Direction = Annotated[Literal["+x", "-x", "+y", "-y", "+z", "-z"], BeforeValidator(_signed)]
Selector = Annotated[
    str,
    BeforeValidator(_expression),
    WithJsonSchema({"type": ["string", "array"], "items": {"type": "string"}}),
]
NamedFile = Annotated[
    Path,
    AfterValidator(_named_file),
    # What a requirement means depends on the file's contents, not on where it lies.
    PlainSerializer(lambda path: digest(path.read_bytes()), return_type=str),
]


def has_reference(written: Any) -> bool:
    """Whether some value in it is to be taken from an attribute or a list."""
    if isinstance(written, dict):
        return not REFERRING.isdisjoint(written) or has_reference(list(written.values()))
    return isinstance(written, list) and any(map(has_reference, written))


def within(value: float, limit: float) -> bool:
    """Whether the value meets the limit, allowing for rounding."""
    return value <= limit + SLACK


def require_limits(least: float | None, most: float | None) -> None:
    if least is None and most is None:
        raise ValueError("give `min` or `max`")
    if least is not None and most is not None and least > most:
        raise ValueError("`min` is above `max`")


def limits_in_words(least: float | None, most: float | None, words: Callable[[float], str]) -> str:
    """`at least 1 m`, `1 m to 2 m`."""
    if most is None:
        return f"at least {words(least or 0.0)}"
    return f"at most {words(most)}" if least is None else f"{words(least)} to {words(most)}"


def is_camera(viewpoint: str) -> bool:
    return viewpoint.startswith("/")


def phrase_of(viewpoint: str) -> str:
    """`from the front`, `from /World/Camera`."""
    if viewpoint == "iso":
        return "in the iso view"
    return f"from {viewpoint}" if is_camera(viewpoint) else f"from the {viewpoint}"


def _known(value: str) -> str:
    if value not in _DIRECTIONS and not is_camera(value):
        hint = wording.suggestion(value, _DIRECTIONS)
        raise ValueError(f'must be a direction or a camera\'s path, not "{value}". {hint}')
    return value


Viewpoint = Annotated[str, AfterValidator(_known)]
