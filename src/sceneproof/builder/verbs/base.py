"""What every verb is made of, and what it works on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from sceneproof.builder.assets.supply import Supply
from sceneproof.builder.edit import names
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.state import WorldState
from sceneproof.builder.observe.inputs import CEILING, INWARDS
from sceneproof.checks.parameters import lowered

FARTHEST = 10_000

_SUNK = 1e-4
"""Metres below the floor at which an object is lifted."""


def listed(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def synonyms(table: Mapping[str, str], tidy: Callable[[str], str] = lowered) -> BeforeValidator:
    """Reads a word, or any other that a model is likely to send in its place."""
    return BeforeValidator(lambda it: table.get(tidy(it), tidy(it)) if isinstance(it, str) else it)


Number = Annotated[
    float, Field(ge=-FARTHEST, le=FARTHEST, allow_inf_nan=False), BeforeValidator(_no_boolean)
]
Names = Annotated[
    list[str], Field(min_length=1), BeforeValidator(listed, json_schema_input_type=str | list[str])
]
"""A name, a pattern such as `chair*`, or a list of either."""
Description = Annotated[str, Field(max_length=2000)]


class BatchPreview:
    """What a batch would do, found from its names alone: nothing is generated or measured."""

    def __init__(self, editor: SceneEditor) -> None:
        self.kinds = {name: entry.kind for name, entry in editor.objects.items()}
        """Of each object that exists at this point of the batch."""
        self.seen = {name for name, entry in editor.objects.items() if entry.seen}
        self.fixed = {*editor.fixed}
        self.changed: dict[str, None] = {}
        """The kinds that were created or changed, in order."""
        self.moved_unseen: dict[str, None] = {}

    def matching(self, patterns: Sequence[str]) -> list[str]:
        for name in patterns:
            if name in self.fixed and name not in (*self.kinds, *INWARDS, CEILING):
                raise ActionError(
                    f"{name} is of the delivery's surroundings, which stay as they are. It can "
                    "only be a target."
                )
        return names.matching(patterns, self.kinds)

    def add(self, name: str, kind: str, seen: bool) -> None:
        self.kinds[name] = kind
        self.changed[kind] = None
        (self.seen.add if seen else self.seen.discard)(name)


@dataclass
class Workspace:
    """What the actions of one batch work on, and what they have to report."""

    editor: SceneEditor
    supply: Supply
    notes: list[str] = field(default_factory=list)
    """What the verbs worked out, for the agent."""
    fresh: list[str] = field(default_factory=list)
    """The objects whose shape or colour is new."""
    lifted: dict[str, float] = field(default_factory=dict)
    checkpoints: list[WorldState] = field(default_factory=list)
    """States that actions saved part of the way through the batch."""

    def named(self, patterns: Sequence[str]) -> list[str]:
        return names.matching(patterns, self.editor.objects)

    def target(self, text: str) -> str:
        """The name of an object or of something fixed, or `FLOOR`."""
        return names.target_of(text, self.editor.objects, self.editor.fixed)

    def lift_sunken(self) -> None:
        editor = self.editor
        for name, entry in editor.objects.items():
            if entry.placed and not entry.seen and not editor.session.allows("sunk", name):
                solid = editor.solid(name)
                if solid.bottom < -_SUNK:
                    self.lifted[name] = self.lifted.get(name, 0.0) - solid.bottom
                    editor.pose(name, solid.standing(solid.center, 0.0))


class Action(BaseModel):
    """Its class's name is its `type`, its fields in order are its `args`, and its docstring and
    theirs are what the guide says of it.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    moves: ClassVar[bool] = False
    """Whether it moves, turns or scales its subjects."""
    computed: ClassVar[bool] = False
    """Whether the published system lacks it, so that `--without computed` takes it away."""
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

    def declare(self, preview: BatchPreview) -> None:
        """Tells the gates what it would do. Raises `ActionError` for a name that is wrong."""
        for name in preview.matching(self.subjects):
            preview.changed[preview.kinds[name]] = None
            if self.moves and name not in preview.seen:
                preview.moved_unseen[name] = None
        for target in self.targets:
            names.target_of(target, preview.kinds, preview.fixed)

    def run(self, work: Workspace) -> None:
        """Raises `ActionError`."""
        raise NotImplementedError


class Move(Action):
    moves = True

    name: Names

    @property
    def subjects(self) -> Sequence[str]:
        return self.name
