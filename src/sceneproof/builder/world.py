"""A world: a folder in which each batch becomes a saved step."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

from sceneproof.basics.errors import InputError
from sceneproof.builder import look, notices
from sceneproof.builder.allowance import Ledger, MeteredSupply, Modeller
from sceneproof.builder.batch import Batch, read_batch
from sceneproof.builder.library import Library
from sceneproof.builder.observation import Refusal, StepObservation, StepRecord
from sceneproof.builder.observe.painter import Painter
from sceneproof.builder.observer import Assessor, Observer
from sceneproof.builder.stage import write_scene
from sceneproof.builder.state import Settings, State
from sceneproof.builder.store import Head, Store
from sceneproof.builder.supply import RecordedSupply, Supply
from sceneproof.builder.turn import Played, Turn
from sceneproof.builder.working_state import WorkingState
from sceneproof.storyboard import orders
from sceneproof.storyboard.board import Board, DirectorCommand
from sceneproof.storyboard.shooting import shoot

_LONGEST_INSTRUCTION = 10_000


class World:
    """It keeps only caches in memory, so several processes may share its folder."""

    def __init__(self, folder: Path, assess: Assessor) -> None:
        self._store = Store(folder)
        self.folder, self.scene = self._store.folder, self._store.scene
        self.library = Library(self.folder / "library")
        self._painter = Painter(self.library)
        self._observer = Observer(self._store, self._painter, assess)

    @property
    def settings(self) -> Settings:
        return self._store.head().settings

    @property
    def board(self) -> Board | None:
        """None unless the world is a storyboard."""
        with self._open() as head:
            return self._store.record(head.step).board

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.folder, self._store.head().sources)

    def start(self, head: Head, state: State | None = None, notes: Sequence[str] = ()) -> None:
        """Writes step 0: the empty world, or a delivery."""
        with self._store.locked():
            if self._store.head_file.exists():
                raise InputError(f"{self.folder} was made a world meanwhile. Name a new folder.")
            self._store.unsettled.touch()
            played = Played(WorkingState(state or State(), self.library), None)
            played.bench.notes += notes
            record, image = self._observe(played, head, None)
            self._commit(head, record, image)

    def show(self) -> StepObservation:
        with self._open() as head:
            return self._current(head)

    def history(self) -> list[StepRecord]:
        with self._open() as head:
            return [self._store.record(step) for step in range(head.step + 1)]

    def portrait(self, size: tuple[int, int]) -> Image.Image:
        with self._open() as head:
            return self._painter.portrait(self._store.record(head.step).state, size)

    def act(
        self,
        text: str,
        write_parts: Modeller | None = None,
        *,
        recorded: bool = False,
    ) -> StepObservation:
        """`write_parts` models an object that was created with a description alone.

        A `recorded` batch has looked if it had when it was recorded, since codes are random.
        """
        with self._open() as head:
            last = self._store.record(head.step)
            batch = read_batch(text, head.settings.without, last.board is not None)
            supply = MeteredSupply(self.library, head.sources, last.spare, write_parts)
            looked = batch.seen == look.MASK if recorded else look.opens(last.lock, batch.seen)
            return self._step(head, last, batch, looked, supply)

    def replay(
        self, text: str, looked: bool, made: Sequence[str | None] = (), library: Path | None = None
    ) -> StepObservation:
        """A recorded batch. With `library`, what was `made` for it is taken from there."""
        supply = Supply(self.library)
        if library is not None:
            supply = RecordedSupply(self.library, Library(library), made)
        with self._open() as head:
            last = self._store.record(head.step)
            batch = read_batch(text, head.settings.without, last.board is not None)
            return self._step(head, last, batch, looked, supply)

    def tell(self, instruction: str, more_steps: int = 0) -> StepObservation:
        """The owner's word between two steps. It reopens a finished world."""
        instruction = instruction.encode(errors="replace").decode().strip()
        if not 0 < len(instruction) <= _LONGEST_INSTRUCTION:
            raise InputError(f"an instruction has 1 to {_LONGEST_INSTRUCTION:,} characters.")
        if more_steps < 0:
            raise InputError(f"--steps must be 0 or more, not {more_steps}.")
        with self._open() as head:
            settings = head.settings
            if more_steps:
                steps = max(settings.steps, head.step) + more_steps
                settings = settings.model_copy(update={"steps": steps})
            said = [*head.instructions, instruction]
            head = head.model_copy(update={"settings": settings, "instructions": said})
            self._store.set_head(head)
            return self._current(head)

    def direct(self, order: DirectorCommand) -> StepObservation:
        """The director's order, which is a step of its own."""
        with self._open() as head:
            last = self._store.record(head.step)
            board, state = orders.obey(order, last.board, last.state, self.folder)
            steps = max(head.settings.steps, head.step + 1 + orders.steps_for(order))
            settings = head.settings.model_copy(update={"steps": steps})
            head = head.model_copy(update={"settings": settings})
            self._store.unsettled.touch()
            played = Played(WorkingState(state, self.library), None, board)
            record, image = self._observe(played, head, last)
            given = {"order": order, "spare": last.spare, "instructions": head.instructions}
            self._commit(head, record.model_copy(update=given), image)
            return record.observation

    def rewind(self, step: int) -> StepObservation:
        """Goes on from that step. The later ones are kept under dropped/."""
        with self._open() as head:
            if not 0 <= step <= head.step:
                raise InputError(f"the world has steps 0 to {head.step}, not {step}.")
            later = range(step + 1, head.step + 1)
            if later:
                state = self._store.record(step).state
                head = head.model_copy(update={"step": step, "instructions": []})
                self._store.unsettled.touch()
                self._store.drop(later, head)
                write_scene(state, self.library, self.scene)
                self._store.unsettled.unlink()
            return self._current(head)

    @contextmanager
    def _open(self) -> Iterator[Head]:
        with self._store.locked():
            head = self._store.head()
            if self._store.unsettled.exists() or not self.scene.exists():
                write_scene(self._store.record(head.step).state, self.library, self.scene)
                self._store.settle()
            yield head

    def _current(self, head: Head) -> StepObservation:
        seen = self._store.record(head.step).observation
        return seen.model_copy(
            update={
                "instructions": [*seen.instructions, *head.instructions],
                "finished": seen.finished and bool(seen.storyboard or not head.instructions),
                "proposals": self._proposals(head),
                "steps_left": max(head.settings.steps - head.step, 0),
            }
        )

    def _proposals(self, head: Head) -> list[str]:
        return [each.line() for each in Ledger(self.folder, head.sources).read().proposals]

    def _step(
        self, head: Head, last: StepRecord, batch: Batch, looked: bool, supply: Supply
    ) -> StepObservation:
        finished = self._current(head).finished and last.board is None
        turn = Turn(batch, looked, last, finished, head.settings, supply, self._store.record)
        outcome, spare = turn.play(), supply.spare
        if last.board is not None and isinstance(outcome, Played):
            outcome = shoot(outcome, batch, last.board, self.folder)
        self._store.unsettled.touch()
        if isinstance(outcome, Refusal):
            record, image = self._refused(outcome, head, last), None
            spare = spare | supply.given
        else:
            outcome.bench.notes += supply.notes
            record, image = self._observe(outcome, head, last)
        sent = {"batch": batch.text, "looked": looked, "made": supply.made, "spare": spare}
        record = record.model_copy(update=sent | {"instructions": head.instructions})
        self._commit(head, record, image)
        return record.observation

    def _commit(self, head: Head, record: StepRecord, image: bytes | None) -> None:
        self._store.add(record, image)
        self._store.set_head(head.model_copy(update={"step": record.step, "instructions": []}))
        self._store.unsettled.unlink()

    def _refused(self, refusal: Refusal, head: Head, last: StepRecord) -> StepRecord:
        step = last.step + 1
        changes = {
            "step": step,
            "steps_left": max(head.settings.steps - step, 0),
            "image": self._store.image(step),
            "refused": refusal,
            "notes": [],
            "warnings": notices.told(last.standing, last.standing, head.settings.without),
        }
        return last.model_copy(
            update={"observation": self._current(head).model_copy(update=changes), "order": None}
        )

    def _observe(
        self, played: Played, head: Head, last: StepRecord | None
    ) -> tuple[StepRecord, bytes]:
        write_scene(played.bench.state, self.library, self.scene)
        said = [] if last is None else self._current(head).instructions
        return self._observer.observe(played, head.settings, last, said, self._proposals(head))
