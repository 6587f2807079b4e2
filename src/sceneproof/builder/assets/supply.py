"""Assets and floors for actions that give only a description."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.allowance import Ledger, Unaffordable
from sceneproof.builder.assets.importing import import_asset
from sceneproof.builder.assets.library import Library
from sceneproof.builder.assets.sources.finding import find_asset
from sceneproof.builder.assets.sources.floors import floor_texture
from sceneproof.builder.assets.sources.settings import SourceSettings

Modeller = Callable[[str, Callable[[], None]], object]
"""From a description to parts. It calls its second argument before each try but the first."""


class Supply:
    """Serves one batch from the owner's sources, within the allowance. Gives the library's keys."""

    def __init__(
        self,
        library: Library,
        settings: SourceSettings | None = None,
        spare: Mapping[str, str] | None = None,
        modeller: Modeller | None = None,
    ) -> None:
        """`spare` is what was supplied for a batch that was refused. It is not bought twice."""
        settings = settings or SourceSettings()
        self._library, self._sources, self._modeller = library, settings.sources(), modeller
        self._ledger = Ledger(library.folder.parent, settings)
        self.spare = dict(spare or {})
        self.given: dict[str, str] = {}
        """By request, as `spare` is."""
        self.made: list[str | None] = []
        """For a replay: the key for each request in order, or None where it failed."""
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
        spend, modeller = partial(self._ledger.spend, "asset", description), self._modeller
        pay_again = partial(spend, "model")
        write_parts = (lambda text: modeller(text, pay_again)) if modeller else None
        sources = replace(self._sources, spend=spend, write_parts=write_parts)
        key = self._library.add(find_asset(description, sources, self.notes.append))
        self._ledger.settle("asset", description)
        return key

    def _floor(self, description: str) -> str:
        spend = partial(self._ledger.spend, "floor", description)
        try:
            floor = floor_texture(description, replace(self._sources, spend=spend))
            self._ledger.settle("floor", description)
        except Unaffordable as error:
            self.notes.append(f"{error} The floor was drawn without it.")
            floor = floor_texture(description, replace(self._sources, images=None))
        self.notes += filter(None, [floor.note])
        return self._library.add_floor(floor)


class RecordedSupply(Supply):
    """Gives what an earlier run was given, out of that run's library."""

    def __init__(self, library: Library, earlier: Library, made: Sequence[str | None]) -> None:
        super().__init__(library)
        self._earlier, self._keys = earlier, iter(made)

    def _next(self) -> str:
        if (key := next(self._keys, None)) is None:
            raise InputError("no source supplied it.")
        return key

    def _asset(self, description: str) -> str:
        # A run file may be a stranger's, so its assets are read as any foreign file is.
        return self._library.add(import_asset(self._earlier.path(self._next())))

    def _floor(self, description: str) -> str:
        return self._library.add_floor(self._earlier.floor(self._next()))
