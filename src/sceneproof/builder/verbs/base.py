"""What every verb is made of."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from sceneproof.builder import names
from sceneproof.builder.outline import BatchPreview
from sceneproof.builder.working_state import WorkingState

FARTHEST = 10_000


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _no_truth(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


Number = Annotated[
    float, Field(ge=-FARTHEST, le=FARTHEST, allow_inf_nan=False), BeforeValidator(_no_truth)
]
Names = Annotated[
    list[str], Field(min_length=1), BeforeValidator(_listed, json_schema_input_type=str | list[str])
]
"""A name, a pattern such as `chair*`, or a list of either."""
Description = Annotated[str, Field(max_length=2000)]


class Action(BaseModel):
    """Its class's name is its `type`, its fields in order are its `args`, and its docstring and
    theirs are what the guide says of it.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    moves: ClassVar[bool] = False
    """Whether it moves, turns or scales its subjects."""
    computed: ClassVar[bool] = False
    """Whether it is one of ours, which `--without computed` takes away."""
    examples: ClassVar[Sequence[dict[str, Any]]] = ()
    """`args` for the guide."""

    @property
    def subjects(self) -> Sequence[str]:
        """The names and patterns of the objects that it changes."""
        return ()

    @property
    def targets(self) -> Sequence[str]:
        """What it only refers to: each an object, a wall, the ceiling or the floor."""
        return ()

    def sketch(self, outline: BatchPreview) -> None:
        """Tells the gates what it would do. Raises `ActionError` for a name that is wrong."""
        for name in outline.matching(self.subjects):
            outline.changed[outline.kinds[name]] = None
            if self.moves and name not in outline.seen:
                outline.moved_unseen[name] = None
        for target in self.targets:
            names.target_of(target, outline.kinds, outline.walls)

    def run(self, bench: WorkingState) -> None:
        """Raises `ActionError`."""
        raise NotImplementedError


class Move(Action):
    moves = True

    name: Names

    @property
    def subjects(self) -> Sequence[str]:
        return self.name
