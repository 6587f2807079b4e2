"""The tools that build a scene. Their docstrings are what a client's model is told."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from mcp.server.mcpserver import Image
from pydantic import Field

from sceneproof.acceptance.contract import read_contract
from sceneproof.acceptance.opening import find_file
from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.sources import SourceSettings
from sceneproof.builder.session.guide import guide
from sceneproof.builder.session.observation import StepObservation
from sceneproof.builder.session.store import switches
from sceneproof.builder.session.world import World
from sceneproof.server.root import Root
from sceneproof.workflows.worlds import storyboard
from sceneproof.workflows.worlds.world import new_world, open_world, page_after_step, write_page

Folder = Annotated[str, Field(description="The world's folder.")]

_WARM_WORLDS = 4


@dataclass(frozen=True)
class OwnerTerms:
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
    def __init__(self, root: Root, terms: OwnerTerms) -> None:
        self._root, self._terms = root, terms
        # An open world keeps its meshes and their trees, which is what makes a step quick.
        self._open = lru_cache(_WARM_WORLDS)(open_world)

    def world_guide(self, folder: Folder | None = None) -> str:
        """How to build: the verbs, the rules that code enforces, and the language of parts. Read
        it once before the first world_act, and again with `folder` if an observation has
        `storyboard`."""
        if folder is not None:
            return self._world(folder).guide()
        return guide(switches(self._terms.without))

    def world_new(
        self,
        folder: Annotated[str, Field(description="A new folder for the world.")],
        prompt: Annotated[str, Field(description="What to build, in the user's words.")],
        scene: Annotated[
            str | None, Field(description="A USD scene to start from. It is never written to.")
        ] = None,
        bundle_root: Annotated[
            str | None, Field(description="The folder of all that scene's files, if not its own.")
        ] = None,
    ) -> list[str | Image]:
        """Start a world, empty or from a scene. Gives its first observation and image."""
        path, terms = self._root.new_folder(folder, "world"), self._terms
        # One count for all of them, or a new world would be a new allowance.
        shared = {"shared_from": len(path.relative_to(self._root.folder).parts)}
        world = new_world(
            path,
            prompt,
            contract=terms.contract,
            steps=terms.steps,
            without=terms.without,
            sources=terms.sources.model_copy(update=shared),
            delivery=self._root.optional(scene, "scene"),
            bundle_root=self._root.optional(bundle_root, "bundle root"),
        )
        write_page(world)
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
        observation = world.act(actions, seen)
        note = page_after_step(world, "an MCP client")
        return [*self._shown(observation), *([self._root.shortened(note)] if note else [])]

    def world_show(self, folder: Folder) -> list[str | Image]:
        """A world's latest observation and image, with whatever its owner has said since. It
        costs no step."""
        return self._shown(self._world(folder).show())

    def shots_show(self, folder: Folder) -> list[str | Image]:
        """A storyboard's panels so far, in words and as a contact sheet. It costs no step. Draw
        with Shot in world_act, once the director has opened a turn."""
        world = self._world(folder)
        sheet = Image(data=storyboard.sheet(world, ".png"), format="png")
        return ["\n".join(storyboard.listing(world, folder)), sheet]

    def _world(self, folder: str) -> World:
        return self._open(self._root.world(folder))

    def _shown(self, seen: StepObservation) -> list[str | Image]:
        image = Image(data=seen.image.read_bytes(), format="png")
        named = seen.but(image=seen.image.relative_to(self._root.folder))
        return [named.text(), image]
