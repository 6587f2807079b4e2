"""One batch's way through the gates and into the edit layer."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from sceneproof.basics.errors import InputError, WriteError
from sceneproof.builder.assets.allowance import Unaffordable
from sceneproof.builder.assets.library import Library
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.state import WorldState
from sceneproof.builder.observe.step_image import Picture
from sceneproof.builder.session.batch import Batch
from sceneproof.builder.session.gates import GATES, GateInput
from sceneproof.builder.session.observation import JsonObject, Refusal, StepRecord
from sceneproof.builder.session.store import Settings
from sceneproof.builder.verbs.base import Action, BatchPreview, Workspace
from sceneproof.builder.verbs.course import Undo
from sceneproof.builder.verbs.objects import Create, Duplicate


class BoardUpdate(NamedTuple):
    """What an extension keeps in a step, and tells the agent."""

    record: JsonObject
    bulletin: JsonObject
    closed: bool
    """Whether the agent has to stop. It stands in for Finish."""


@dataclass(frozen=True)
class TurnResult:
    state: WorldState
    undo_to: int | None = None
    notes: Sequence[str] = ()
    fresh: Collection[str] = ()
    lifted: Mapping[str, float] = field(default_factory=dict)
    checkpoints: Sequence[WorldState] = ()
    board: BoardUpdate | None = None
    picture: Callable[[str | None], Picture] | None = None
    """From the look code to the step's image, where that is not the usual one."""


class Extension(Protocol):
    """More verbs and gates, as a storyboard has. They apply from the first order of a director."""

    @property
    def verbs(self) -> Sequence[type[Action]]: ...

    def guide(self) -> str:
        """Its section of the agent's guide."""

    def objections(self, case: GateInput, usual: dict[str, str]) -> dict[str, str]:
        """All objections to a batch by the names of their gates, given the builder's own."""

    def conclude(
        self, result: TurnResult, case: GateInput, library: Library
    ) -> TurnResult | Refusal:
        """Follows up a batch that has run."""

    def obey(
        self, order: JsonObject, last: StepRecord, editor: SceneEditor
    ) -> tuple[TurnResult, int]:
        """Carries out an order. Also gives the number of steps that the agent has at least."""


@dataclass(frozen=True)
class Turn:
    batch: Batch
    looked: bool
    last: StepRecord
    finished: bool
    settings: Settings
    extension: Extension | None
    record_at: Callable[[int], StepRecord]

    def play(self, work: Workspace) -> TurnResult | Refusal:
        """Nothing is generated or paid for until every gate has passed."""
        start, editor = self._after_undoing(), work.editor
        preview = BatchPreview(editor.load(start.state))
        for number, action in self.batch.actions.items():
            try:
                action.declare(preview)
            except (ActionError, InputError) as error:
                self.batch.blame(number, type(action).__name__, error)
        case = GateInput(self.batch, preview, self.looked, self.last, self.settings, self.finished)
        if refusal := self._refusal(case):
            return refusal
        editor.change(finished=False)
        if start is not self.last:
            work.notes.append(f"The scene is as it was after step {start.step}.")
        try:
            self._run(work)
        except Unaffordable as error:
            return Refusal.of({"allowance": f"{error} Give `parts`, or wait."})
        if refusal := self._refusal(case):
            return refusal
        state = editor.save()
        undo_to = start.step if _undoable(state) != _undoable(start.state) else start.undo_to
        result = TurnResult(state, undo_to, work.notes, work.fresh, work.lifted, work.checkpoints)
        return self.extension.conclude(result, case, editor.library) if self.extension else result

    def _refusal(self, case: GateInput) -> Refusal | None:
        gates = (gate for gate in GATES if gate.__name__ not in self.settings.without)
        objections = {gate.__name__: said for gate in gates if (said := gate(case))}
        if self.extension:
            objections = self.extension.objections(case, objections)
        return Refusal.of(objections) if objections else None

    def _after_undoing(self) -> StepRecord:
        start = self.last
        undos = (number for number, it in self.batch.actions.items() if isinstance(it, Undo))
        for done, number in enumerate(undos):
            if number != done + 1:
                self.batch.blame(number, "Undo", ActionError("it must come first in its batch."))
            elif start.undo_to is None:
                self.batch.blame(number, "Undo", ActionError("there is no batch to take back."))
            else:
                start = self.record_at(start.undo_to)
        return start

    def _run(self, work: Workspace) -> None:
        for number, action in self.batch.actions.items():
            # Moves by numbers may pass beneath the floor, but verbs that measure need real poses.
            if action.computed and action.moves:
                work.lift_sunken()
            try:
                action.run(work)
            except WriteError:
                raise
            except (ActionError, InputError) as error:
                self.batch.blame(number, type(action).__name__, error)
                return
            if "staging" in self.settings.without and isinstance(action, Create | Duplicate):
                objects = work.editor.objects.items()
                work.editor.change(objects={name: it.but(placed=True) for name, it in objects})
        work.lift_sunken()


def _undoable(state: WorldState) -> object:
    """All but the camera, and whether the world is finished."""
    return state.layer, state.session.objects, state.session.allowed
