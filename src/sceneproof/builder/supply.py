"""Assets and floors for actions that give only a description."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from sceneproof.builder.assets import Sources, find_asset, floor_texture
from sceneproof.builder.library import Library
from sceneproof.builder.names import ActionError


class Supply:
    """Gives keys in the library, and remembers them for a replay."""

    def __init__(
        self,
        library: Library,
        sources: Sources | None = None,
        spare: Mapping[str, str] | None = None,
    ) -> None:
        self.library, self.sources = library, sources or Sources()
        self.spare = dict(spare or {})
        self.given: dict[str, str] = {}
        self.made: list[str | None] = []
        self.notes: list[str] = []

    def asset(self, description: str) -> str:
        return self._provide(f"asset: {description}", lambda: self._asset(description))

    def floor(self, description: str) -> str:
        return self._provide(f"floor: {description}", lambda: self._floor(description))

    def _provide(self, request: str, make: Callable[[], str]) -> str:
        self.made.append(None)
        self.made[-1] = self.given[request] = key = self.spare.pop(request, None) or make()
        return key

    def _asset(self, description: str) -> str:
        return self.library.add(find_asset(description, self.sources, self.notes.append))

    def _floor(self, description: str) -> str:
        floor = floor_texture(description, self.sources)
        self.notes += filter(None, [floor.note])
        return self.library.add_floor(floor)


class RecordedSupply(Supply):
    """Gives what an earlier run was given, out of that run's library."""

    def __init__(self, library: Library, earlier: Library, made: Sequence[str | None]) -> None:
        super().__init__(library)
        self._earlier, self._keys = earlier, iter(made)

    def _next(self) -> str:
        if (key := next(self._keys, None)) is None:
            raise ActionError("no source supplied it.")
        return key

    def _asset(self, description: str) -> str:
        return self.library.add(self._earlier.asset(self._next()))

    def _floor(self, description: str) -> str:
        return self.library.add_floor(self._earlier.floor(self._next()))
