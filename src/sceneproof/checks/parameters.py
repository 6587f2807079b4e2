"""The types of a check's parameters. Each reads what a contract's author would write."""

from __future__ import annotations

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

_QUANTITY = WithJsonSchema({"type": ["number", "string"]})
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


def _expression(value: Any) -> Any:
    """A list of expressions is their union."""
    if isinstance(value, list) and value and all(isinstance(each, str) for each in value):
        value = " + ".join(f"({each})" if " " in each.strip() else each for each in value)
    if not isinstance(value, str):
        raise ValueError("must be a USD path expression, like /World/Chair_*")
    try:
        expressions.parse(value)
    except InputError as error:
        raise ValueError(f"is wrong: {error}") from error
    return value.strip()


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


Coordinate = Annotated[float, BeforeValidator(quantities.LENGTH.read), _QUANTITY]
Length = Annotated[Coordinate, AfterValidator(_not_negative)]
Angle = Annotated[float, BeforeValidator(quantities.ANGLE.read), _QUANTITY]
AngleSize = Annotated[Angle, AfterValidator(_not_negative)]
Time = Annotated[float, BeforeValidator(quantities.TIME.read), _QUANTITY]
Seconds = Annotated[Time, AfterValidator(_not_negative)]
SimulatedSeconds = Annotated[Time, AfterValidator(_simulable)]
Speed = Annotated[
    float, BeforeValidator(quantities.SPEED.read), AfterValidator(_not_negative), _QUANTITY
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


def within(value: float, limit: float) -> bool:
    """Whether the value meets the limit, allowing for rounding."""
    return value <= limit + SLACK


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
