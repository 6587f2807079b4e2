"""One batch's way through the gates and onto the bench."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from sceneproof.basics.errors import InputError, WriteError
from sceneproof.builder import gates
from sceneproof.builder.batch import Batch
from sceneproof.builder.names import ActionError, Unaffordable
from sceneproof.builder.observation import Refusal, StepRecord
from sceneproof.builder.observe.painter import Picture
from sceneproof.builder.outline import BatchPreview
from sceneproof.builder.state import Settings, State
from sceneproof.builder.supply import Supply
from sceneproof.builder.verbs.course import Undo
from sceneproof.builder.verbs.objects import Create, Duplicate
from sceneproof.builder.working_state import WorkingState
from sceneproof.storyboard.board import Board


@dataclass(frozen=True)
class Played:
    bench: WorkingState
    undo_to: int | None
    board: Board | None = None
    picture: Callable[[str | None], Picture] | None = None
    """From the look code to the step's image, where that is not the usual one."""


@dataclass(frozen=True)
class Turn:
    batch: Batch
    looked: bool
    last: StepRecord
    finished: bool
    settings: Settings
    supply: Supply
    record_at: Callable[[int], StepRecord]

    def play(self) -> Played | Refusal:
        """Nothing is generated or paid for until every gate has passed."""
        base = self._after_undoing()
        outline = BatchPreview.of(base.state)
        for number, action in self.batch.actions.items():
            try:
                action.sketch(outline)
            except (ActionError, InputError) as error:
                self.batch.blame(number, type(action).__name__, error)
        case = gates.GateInput(
            self.batch, outline, self.looked, self.last, self.settings, self.finished
        )
        if refusal := gates.refusal_of(case):
            return refusal
        start = base.state.model_copy(update={"finished": False})
        bench = WorkingState(start, self.supply.library, self.supply)
        if base is not self.last:
            bench.notes.append(f"The scene is as it was after step {base.step}.")
        try:
            self._run(bench)
        except Unaffordable as error:
            return Refusal(gate="allowance", message=f"[allowance] {error} Give `parts`, or wait.")
        if refusal := gates.refusal_of(case):
            return refusal
        changed = _scene_of(bench.state) != _scene_of(start)
        return Played(bench, base.step if changed else base.undo_to)

    def _after_undoing(self) -> StepRecord:
        base = self.last
        for done, (number, action) in enumerate(
            item for item in self.batch.actions.items() if isinstance(item[1], Undo)
        ):
            verb = type(action).__name__
            if number != done + 1:
                self.batch.blame(number, verb, ActionError("it must come first in its batch."))
            elif base.undo_to is None:
                self.batch.blame(number, verb, ActionError("there is no batch to take back."))
            else:
                base = self.record_at(base.undo_to)
        return base

    def _run(self, bench: WorkingState) -> None:
        for number, action in self.batch.actions.items():
            # Numbers may pass beneath the floor on their way, but our verbs measure real poses.
            if action.computed and action.moves:
                bench.lift_sunken()
            try:
                action.run(bench)
            except WriteError:
                raise
            except (ActionError, InputError) as error:
                self.batch.blame(number, type(action).__name__, error)
                return
            if "staging" in self.settings.without and isinstance(action, Create | Duplicate):
                for name in [name for name, it in bench.state.items.items() if not it.placed]:
                    bench.set(name, bench.state.items[name].model_copy(update={"placed": True}))
        bench.lift_sunken()


def _scene_of(state: State) -> object:
    return state.items, state.room, state.floor, state.allowed
