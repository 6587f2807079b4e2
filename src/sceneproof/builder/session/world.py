"""A world: a folder in which each batch becomes a saved step."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from PIL import Image

from sceneproof.acceptance.opening import find_file
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.allowance import Ledger
from sceneproof.builder.assets.library import Library
from sceneproof.builder.assets.sources import SourceSettings
from sceneproof.builder.assets.supply import Modeller, Supply
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.publishing import write_scene
from sceneproof.builder.edit.setting import write_empty_base
from sceneproof.builder.edit.state import WORLD_FORMAT, BaseScene
from sceneproof.builder.session import look, notices
from sceneproof.builder.session.batch import Batch, read_batch, verbs
from sceneproof.builder.session.guide import guide
from sceneproof.builder.session.migration import migrate
from sceneproof.builder.session.observation import JsonObject, Refusal, StepObservation, StepRecord
from sceneproof.builder.session.observer import Observer, staging_of
from sceneproof.builder.session.store import DEFAULT_STEPS, Head, Settings, Store
from sceneproof.builder.session.survey import DeliverySurvey
from sceneproof.builder.session.turn import Extension, Turn, TurnResult
from sceneproof.builder.verbs.base import Action, Workspace
from sceneproof.scene.diagnostics import quiet

_LONGEST_INSTRUCTION = 10_000


class World:
    """It keeps only caches in memory, so several processes may share its folder."""

    def __init__(self, folder: Path, extension: Extension | None = None) -> None:
        """Use `create` or `open`."""
        self.store, self._extension = Store(folder), extension
        self.folder = self.store.folder
        self.scene = self.store.scene
        """The current scene. Its folder is a whole delivery."""
        self.library = Library(self.folder / "library")

    @classmethod
    def create(
        cls,
        folder: Path,
        prompt: str,
        *,
        contract: Path | None = None,
        steps: int = DEFAULT_STEPS,
        without: Iterable[str] = (),
        sources: SourceSettings | None = None,
        stable: bool = False,
        delivery: Path | None = None,
        bundle_root: Path | None = None,
        extension: Extension | None = None,
    ) -> World:
        """A new world in an empty folder: an empty floor, or a layer over a copy of `delivery`."""
        settings = Settings.checked(prompt, steps, without, stable)
        files = [] if contract is None else _contract_files(find_file(contract, None, "contract"))
        world = cls(folder, extension)
        store, library = world.store, world.library
        if store.head_file.exists():
            raise InputError(f"{folder} is a world already. Go on with it, or name a new folder.")
        if delivery is None and bundle_root is not None:
            raise InputError("--bundle-root is the root of a delivery. Name its scene with --from.")
        with quiet():
            survey = None if delivery is None else DeliverySurvey(delivery, bundle_root)
            store.claim(folder)
            with store.locked():
                if store.head_file.exists():
                    raise InputError(f"{folder} was made a world meanwhile. Name a new folder.")
                settings = settings.but(contract=store.copy_contract(files) if files else None)
                head = Head(settings=settings, sources=sources or SourceSettings())
                if survey:
                    world._editor = editor = survey.editor(library)
                else:
                    world._editor = editor = SceneEditor(library, write_empty_base(library.folder))
                editor.base.write(library.folder)
                first = TurnResult(editor.save(), notes=survey.notes if survey else ())
                store.commit(head, *world._observer.observe(first, head, None))
        return world

    @classmethod
    def open(cls, folder: Path, extension: Extension | None = None) -> World:
        """A world of an earlier format is brought up to date."""
        world = cls(folder, extension)
        if not world.store.head_file.is_file():
            raise InputError(f"{folder} is not a world. Make one with `sceneproof world new`.")
        if world.store.head().sceneproof < WORLD_FORMAT:
            with world.store.locked(), quiet():
                migrate(world.store, world.library)
        return world

    @property
    def settings(self) -> Settings:
        return self.store.head().settings

    @property
    def base(self) -> BaseScene:
        return BaseScene.read(self.library.folder)

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.folder, self.store.head().sources)

    def show(self) -> StepObservation:
        """The latest observation, with whatever the owner has said since. It costs no step."""
        with self._locked() as head:
            return self._current(head, self.store.record(head.step))

    def latest(self) -> StepRecord:
        with self._locked() as head:
            return self.store.record(head.step)

    def history(self) -> list[StepRecord]:
        with self._locked() as head:
            return [self.store.record(step) for step in range(head.step + 1)]

    def verbs(self) -> dict[str, type[Action]]:
        """Those that the next batch may use, by name."""
        extension = self._extension_after(self.latest())
        return verbs(self.settings.without, extension.verbs if extension else ())

    def guide(self) -> str:
        """All that an agent needs to know to build in this world."""
        last = self.latest()
        extension, is_delivery = self._extension_after(last), last.observation.floor is not None
        return guide(self.settings.without, is_delivery, extension.guide() if extension else "")

    @contextmanager
    def reading(self) -> Iterator[SceneEditor]:
        """An editor that holds the latest step, while no other can be taken. Edits are not kept."""
        with self._locked() as head:
            yield self._editor.load(self.store.record(head.step).state)

    def portrait(self, size: tuple[int, int]) -> Image.Image:
        """A picture of the whole scene, without overlays."""
        with self.reading() as editor:
            return self._observer.painter.portrait(editor.scene, staging_of(editor), size)

    def act(
        self,
        batch: str | Sequence[Mapping[str, Any]],
        seen: str | int | None = None,
        *,
        modeller: Modeller | None = None,
        recorded: bool = False,
    ) -> StepObservation:
        """Takes one step. If the observation has `refused`, the scene did not change.

        `batch` is a list of actions like `{"type": "Create", "args": {...}}`, with the look code
        as `seen`; or else a whole batch as JSON text. `modeller` writes the parts of an object that
        is created from a description alone. A `recorded` batch has looked if it had when it was
        recorded, since look codes are random.
        """
        text = batch if isinstance(batch, str) else _batch_text(batch, seen)
        with self._locked() as head:
            last = self.store.record(head.step)
            read = self._read(text, head, last)
            looked = read.seen == look.MASK if recorded else look.opens(last.lock, read.seen)
            supply = Supply(self.library, head.sources, last.spare, modeller)
            return self._step(head, last, read, looked, supply)

    def replay(self, text: str, looked: bool, supply: Supply) -> StepObservation:
        """Takes a step of a recorded run."""
        with self._locked() as head:
            last = self.store.record(head.step)
            return self._step(head, last, self._read(text, head, last), looked, supply)

    def tell(self, instruction: str, more_steps: int = 0) -> StepObservation:
        """The owner's word between two steps. It reopens a finished world."""
        instruction = wording.storable(instruction).strip()
        if not 0 < len(instruction) <= _LONGEST_INSTRUCTION:
            raise InputError(f"an instruction has 1 to {_LONGEST_INSTRUCTION:,} characters.")
        return self.extend(more_steps, [instruction])

    def extend(self, more_steps: int, instructions: Sequence[str] = ()) -> StepObservation:
        """Allows more steps."""
        if more_steps < 0:
            raise InputError(f"--steps must be 0 or more, not {more_steps}.")
        with self._locked() as head:
            if more_steps:
                head = head.with_settings(steps=max(head.settings.steps, head.step) + more_steps)
            head = head.but(instructions=[*head.instructions, *instructions])
            self.store.set_head(head)
            return self._current(head, self.store.record(head.step))

    def renew_contract(self, contract: Path) -> None:
        """Its owner has changed it. The warnings follow at the next step."""
        with self._locked() as head:
            copied = self.store.copy_contract(_contract_files(contract))
            self.store.set_head(head.with_settings(contract=copied))

    def direct(self, order: JsonObject) -> StepObservation:
        """An order of the director's, which is a step of its own."""
        with self._locked() as head:
            last = self.store.record(head.step)
            editor = self._editor.load(last.state)
            result, steps = self._require_extension().obey(order, last, editor)
            head = head.with_settings(steps=max(head.settings.steps, head.step + 1 + steps))
            self.store.unsettled.touch()
            record, image = self._observer.observe(result, head, last)
            self.store.commit(head, record.but(order=order, spare=last.spare), image)
            return record.observation

    def rewind(self, step: int) -> StepObservation:
        """Goes on from that step. The later ones are kept under dropped/."""
        with self._locked() as head:
            if not 0 <= step <= head.step:
                raise InputError(f"the world has steps 0 to {head.step}, not {step}.")
            record = self.store.record(step)
            if later := range(step + 1, head.step + 1):
                head = head.but(step=step, instructions=[])
                self.store.unsettled.touch()
                self.store.drop(later, head)
                write_scene(self._editor.load(record.state), self.scene)
                self.store.unsettled.unlink()
            return self._current(head, record)

    @cached_property
    def _editor(self) -> SceneEditor:
        return SceneEditor(self.library, self.base)

    @cached_property
    def _observer(self) -> Observer:
        return Observer(self.store, self._editor)

    @contextmanager
    def _locked(self) -> Iterator[Head]:
        """Also restores the scene, if a step was cut short."""
        with self.store.locked(), quiet():
            head = self.store.head()
            if "_editor" in vars(self) and self._editor.base != self.base:
                # The folder holds another world than when it was opened.
                del self._editor
                vars(self).pop("_observer", None)
            if self.store.unsettled.exists() or not self.scene.exists():
                write_scene(self._editor.load(self.store.record(head.step).state), self.scene)
                self.store.settle()
            yield head

    def _require_extension(self) -> Extension:
        if self._extension is None:
            raise InputError(f"{self.folder} was opened without the verbs of a storyboard.")
        return self._extension

    def _extension_after(self, last: StepRecord) -> Extension | None:
        return None if last.board is None else self._require_extension()

    def _read(self, text: str, head: Head, last: StepRecord) -> Batch:
        extension = self._extension_after(last)
        return read_batch(text, head.settings.without, extension.verbs if extension else ())

    def _current(self, head: Head, last: StepRecord) -> StepObservation:
        seen = last.observation
        return seen.but(
            instructions=[*seen.instructions, *head.instructions],
            finished=seen.finished and bool(last.board or not head.instructions),
            proposals=self.store.proposals(head),
            steps_left=max(head.settings.steps - head.step, 0),
        )

    def _step(
        self, head: Head, last: StepRecord, batch: Batch, looked: bool, supply: Supply
    ) -> StepObservation:
        extension = self._extension_after(last)
        finished = last.observation.finished and not (head.instructions or extension)
        turn = Turn(batch, looked, last, finished, head.settings, extension)
        result, spare = turn.play(Workspace(self._editor, supply), self.store), supply.spare
        self.store.unsettled.touch()
        if isinstance(result, Refusal):
            step = head.step + 1
            seen = self._current(head.but(step=step), last).but(
                step=step,
                image=self.store.image(step),
                refused=result,
                notes=[],
                warnings=notices.to_report(last.standing, last.standing, head.settings.without),
            )
            record = last.but(observation=seen, order=None, instructions=head.instructions)
            image, spare = None, spare | supply.given
        else:
            result = replace(result, notes=[*result.notes, *supply.notes])
            record, image = self._observer.observe(result, head, last)
        record = record.but(batch=batch.text, looked=looked, made=supply.made, spare=spare)
        self.store.commit(head, record, image)
        return record.observation


def _batch_text(actions: Sequence[Mapping[str, Any]], seen: str | int | None) -> str:
    try:
        return json.dumps({"seen": seen, "actions": actions})
    except (TypeError, ValueError) as error:
        raise InputError(f"actions are made of dicts, lists, text and numbers: {error}.") from None


def _contract_files(contract: Path) -> list[Path]:
    # The checks are slow to import, and a world with no contract needs none.
    from sceneproof.acceptance.contract import read_contract

    return read_contract(contract).files
