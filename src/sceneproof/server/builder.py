"""The tools that build a scene. Their docstrings are what a client's model is told."""

import json
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from mcp.server.mcpserver import Image
from pydantic import Field

from sceneproof.acceptance.contract import read_contract
from sceneproof.basics.errors import InputError
from sceneproof.builder.assets import SourceSettings
from sceneproof.builder.observation import Observation
from sceneproof.server.root import Root
from sceneproof.workflows import runs
from sceneproof.workflows.opening import find_file
from sceneproof.workflows.world import World, guide, new_world, open_world, switches

Folder = Annotated[str, Field(description="The world's folder.")]

_WARM_WORLDS = 4


@dataclass(frozen=True)
class Terms:
    """The owner's, for every new world. No tool takes any of them."""

    contract: Path | None = None
    steps: int = 20
    without: tuple[str, ...] = ()
    sources: SourceSettings = field(default_factory=SourceSettings)

    def __post_init__(self) -> None:
        """A mistake is told to the owner at the start, not later to the agent."""
        switches(self.without)
        if self.steps < 1:
            raise InputError(f"--steps must be 1 or more, not {self.steps}.")
        if self.contract is not None:
            read_contract(find_file(self.contract, None, "contract"))


class BuilderTools:
    def __init__(self, root: Root, terms: Terms) -> None:
        self._root, self._terms = root, terms
        # An open world keeps its meshes and their trees, which is what makes a step quick.
        self._open = lru_cache(_WARM_WORLDS)(open_world)

    def world_guide(self) -> str:
        """How to build: the verbs, the rules that code enforces, and the language of parts. Read
        it once before the first world_act."""
        return guide(switches(self._terms.without))

    def world_new(
        self,
        folder: Annotated[str, Field(description="A new folder for the world.")],
        prompt: Annotated[str, Field(description="What to build, in the user's words.")],
    ) -> list[str | Image]:
        """Start an empty world. Gives its first observation and image."""
        path, terms = self._root.new_folder(folder, "world"), self._terms
        world = new_world(
            path,
            prompt,
            contract=terms.contract,
            steps=terms.steps,
            without=terms.without,
            sources=terms.sources,
        )
        runs.write_page(world)
        return self._shown(world.show())

    def world_act(
        self,
        folder: Folder,
        actions: Annotated[
            list[Any],
            Field(description='In order, each like {"type": "Create", "args": {…}}.'),
        ],
        seen: Annotated[
            str | int | None, Field(description="The look code drawn in the latest image.")
        ] = None,
    ) -> list[str | Image]:
        """Send one batch of actions, which costs a step. Gives the next observation and image. If
        `refused` is not null, nothing changed, and its message says what to send instead."""
        world = self._world(folder)
        observation = world.act(json.dumps({"seen": seen, "actions": actions}))
        runs.note_driver(world, "an MCP client")
        runs.write_page(world)
        return self._shown(observation)

    def world_show(self, folder: Folder) -> list[str | Image]:
        """A world's latest observation and image, with whatever its owner has said since. It
        costs no step."""
        return self._shown(self._world(folder).show())

    def _world(self, folder: str) -> World:
        return self._open(self._root.world(folder))

    def _shown(self, seen: Observation) -> list[str | Image]:
        image = Image(data=seen.image.read_bytes(), format="png")
        named = seen.model_copy(update={"image": seen.image.relative_to(self._root.folder)})
        return [named.text(), image]
