"""What a batch would do, found from its names alone: nothing is generated or measured."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from sceneproof.builder import names
from sceneproof.builder.state import CEILING, INWARDS, State


@dataclass
class BatchPreview:
    kinds: dict[str, str]
    """Of each object that exists at this point of the batch."""
    seen: set[str]
    walls: set[str]
    changed: dict[str, None] = field(default_factory=dict)
    """The kinds that were created or changed, in order."""
    moved_unseen: dict[str, None] = field(default_factory=dict)

    @classmethod
    def of(cls, state: State) -> BatchPreview:
        kinds = {name: item.kind for name, item in state.items.items()}
        seen = {name for name, item in state.items.items() if item.seen}
        return cls(kinds, seen, set(state.fixed))

    def matching(self, patterns: Sequence[str]) -> list[str]:
        for name in patterns:
            if name in self.walls and name not in (*self.kinds, *INWARDS, CEILING):
                raise names.ActionError(
                    f"{name} is of the delivery's surroundings, which stay as they are. It can "
                    "only be a target."
                )
        return names.matching(patterns, self.kinds)

    def one(self, pattern: str) -> str:
        return names.single(pattern, self.kinds)

    def add(self, name: str, kind: str, seen: bool) -> None:
        self.kinds[name] = kind
        self.changed[kind] = None
        (self.seen.add if seen else self.seen.discard)(name)
