"""Our own builder as the producer."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from sceneproof.acceptance.contract import read_contract
from sceneproof.acceptance.declared import write_declared
from sceneproof.advisers.briefs.reading import read_brief
from sceneproof.basics.files import read_text
from sceneproof.builder.runs.log import CALLS
from sceneproof.builder.session.declaring import choices_of
from sceneproof.builder.session.observation import StepRecord
from sceneproof.builder.session.world import World
from sceneproof.make import findings
from sceneproof.make.job import DECLARED, Halt, JobPaths, MakeOptions, ProducerOutput, ProducerTask
from sceneproof.models.client import Model
from sceneproof.models.messages import ModelError, OutOfTokens
from sceneproof.models.recording import Call, Inputs, Playback, read_calls
from sceneproof.models.settings import REPLAY, ModelSettings
from sceneproof.workflows.worlds import building
from sceneproof.workflows.worlds.world import new_world, open_world


class BuilderProducer:
    """Raises `InputError` when made, if the key, the recording or the brief is at fault."""

    def __init__(
        self,
        options: MakeOptions,
        settings: ModelSettings,
        tell: Callable[[str], None],
        on_step: Callable[[StepRecord], None],
    ) -> None:
        self._options, self._settings, self._tell, self._on_step = options, settings, tell, on_step
        self._folder = JobPaths(options.out).world
        self._prompt = options.prompt or self._text_of(options.brief)
        self.name = f"the builder, with {settings.name}"
        self._model(settings)
        if settings.route[0] == REPLAY:
            self.name = f"the builder, replaying {Playback(Path(settings.route[1])).models}"

    @property
    def tokens(self) -> int:
        return sum(call.tokens for call in self._calls())

    def produce(self, task: ProducerTask, token_budget: int) -> ProducerOutput:
        started, world = time.monotonic(), self._world()
        seen = world.show()
        told = any(each.startswith(findings.heading(task)) for each in seen.instructions)
        if task.last is not None and not told:
            world.tell(findings.as_instruction(task, seen.step), self._options.repair_steps)

        def on_step(record: StepRecord) -> None:
            self._on_step(record)
            late = task.seconds is not None and time.monotonic() - started > task.seconds
            if late and not record.observation.finished:
                raise Halt("time", f"The time ran out at step {record.step}. Raise --time-budget.")

        model = self._model(replace(self._settings, token_budget=token_budget))
        try:
            stop = building.build(world, model, on_step)
        except OutOfTokens as error:
            raise Halt("tokens", str(error)) from None
        except ModelError as error:
            raise Halt("producer_failed", f"The builder's model failed: {error}") from None
        declared = world.folder / DECLARED
        write_declared(declared, choices_of(world, read_contract(self._options.contract)))
        notes = [stop or f"The builder finished at step {world.show().step}."]
        return ProducerOutput(world.scene.parent, world.scene.name, declared, notes)

    def _world(self) -> World:
        options = self._options
        contract = None if options.blind else options.contract
        if not (self._folder / "world.json").exists():
            steps, sources = options.steps, options.sources
            return new_world(
                self._folder, self._prompt, contract=contract, steps=steps, sources=sources
            )
        world = open_world(self._folder)
        if contract is not None:
            world.renew_contract(contract)
        return world

    def _model(self, settings: ModelSettings) -> Model:
        provider, name = settings.route
        backend = _PlaybackInOrder(Path(name), self._calls()) if provider == REPLAY else None
        return Model(settings, backend=backend, notify=self._tell)

    def _calls(self) -> list[Call]:
        path = self._folder / CALLS
        return read_calls(path) if path.exists() else []

    def _text_of(self, path: Path | None) -> str:
        """A text as it was written, then what the brief's other files say."""
        assert path is not None
        brief, is_text = read_brief([path]), path.suffix.lower() in (".md", ".txt")
        if brief.images:
            self._tell("The builder reads the brief's words. It is not shown its pictures.")
        others = [
            each.text
            for each in brief.passages
            if each.role == "authoritative" and each.form != "picture"
            if not (is_text and each.source == path.name)
        ]
        return "\n".join([*([read_text(path).strip()] if is_text else []), *others])


class _PlaybackInOrder(Playback):
    """Replies in the order recorded. No image is ever the same twice, as its look code is random.

    Nothing rests on a reply's fitting its question: the gates and the check judge what it builds.
    """

    def __init__(self, path: Path, played: list[Call]) -> None:
        super().__init__(path)
        self._waiting = _completed(self._calls)
        for call in _completed(played):
            if first := next((each for each in self._waiting if each.role == call.role), None):
                self._waiting.remove(first)

    def _fits(self, recorded: Inputs, asked: Inputs) -> bool:
        return True

    def _why_none(self, role: str, inputs: Inputs) -> str:
        return (
            f"has no {role} reply left, so this run has gone otherwise than the recorded one. "
            "Go on with a live model."
        )


def _completed(calls: list[Call]) -> list[Call]:
    """Without those of a step that was cut short, and then asked for again."""
    kept: list[Call] = []
    for call in calls:
        steps = [index for index, each in enumerate(kept) if each.role == "builder"]
        if steps and call.role == "builder" and kept[steps[-1]].inputs == call.inputs:
            del kept[steps[-1] :]
        kept.append(call)
    return kept
