"""What a storyboard adds to a world: two verbs, four gates and the director's orders."""

from __future__ import annotations

from importlib import resources
from pathlib import Path

from pydantic import ValidationError

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.library import Library
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.names import quoted
from sceneproof.builder.edit.state import WorldState
from sceneproof.builder.session.gates import GateInput
from sceneproof.builder.session.guide import gate_list, verb_list
from sceneproof.builder.session.observation import JsonObject, Refusal, StepRecord
from sceneproof.builder.session.turn import TurnResult
from sceneproof.builder.session.world import World
from sceneproof.render.views import cameras
from sceneproof.storyboard import gates
from sceneproof.storyboard.board import MOST_CONSENTED, Board, DirectorCommand
from sceneproof.storyboard.shooting import shoot
from sceneproof.storyboard.takes import panel_state
from sceneproof.storyboard.verbs import Describe, Shot


def _steps_for(order: DirectorCommand) -> int:
    if order.what == "warn":
        return 0
    return _STEPS_A_SHOT * order.shots if order.steps is None else order.steps


def _obeyed(
    order: DirectorCommand, board: Board, state: WorldState, folder: Path
) -> tuple[Board, WorldState]:
    """A turn takes the place of the one before. `folder` is the world's."""
    _require_sound(order, board)
    if order.what == "warn":
        return board.but(warned=order.shots), state
    turn = {"direction": order.direction, "left": order.shots, "redraw": None, "warned": 0}
    opened = board.but(**turn)
    if order.what == "redraw":
        if (panel := board.panel(order.shot)) is None:
            hint = wording.suggestion(order.shot, [each.name for each in board.panels])
            raise InputError(f'no shot is named "{order.shot}". {hint or "None is drawn yet."}')
        direction = f"{panel.direction} Redraw: {order.direction}"
        opened = opened.but(redraw=panel.name, direction=direction)
        state = panel_state(panel, folder)
    elif board.redraw and board.panels:
        state = panel_state(board.panels[-1], folder)
    return opened, state.but(session=state.session.but(finished=False))


def _first_board(editor: SceneEditor) -> Board:
    """The first order makes a world a storyboard."""
    scene = editor.scene
    return Board(seconds=round(scene.clock.duration, 4), cameras=(*cameras(scene)[:_MOST_CAMERAS],))


def _require_sound(order: DirectorCommand, board: Board) -> None:
    if board.unread:
        raise InputError(
            f"the assistant has yet to describe {wording.listing(board.unread, 4)}. Let it, or "
            "take the panel back with `sceneproof world rewind`."
        )
    if order.what != "warn" and not 0 < len(order.direction) <= _LONGEST_DIRECTION:
        raise InputError(f"a direction has 1 to {_LONGEST_DIRECTION:,} characters.")
    if order.steps is not None and order.steps < 1:
        raise InputError(f"--steps must be 1 or more, not {order.steps}.")
    if order.what in ("next", "redraw"):
        if order.shots != 1:
            raise InputError("a turn has one shot. More need consent.")
    elif not 2 <= order.shots <= MOST_CONSENTED:
        raise InputError(f"a batch has 2 to {MOST_CONSENTED} shots, not {order.shots}.")
    if order.what == "consent" and order.shots > board.warned:
        warned = f"The warning was for {board.warned} shots. " if board.warned else ""
        raise InputError(
            f"consent counts only after the warning, and once. {warned}"
            f"Read it with `sceneproof shots batch DIR {order.shots}`."
        )


_STEPS_A_SHOT, _MOST_CAMERAS = 8, 40
_LONGEST_DIRECTION = 10_000


class Storyboard:
    """The `Extension` that a world is handed."""

    verbs = (Shot, Describe)

    def guide(self) -> str:
        template = resources.files(__package__).joinpath("guide.md").read_text("utf-8")
        return template.format(gates=gate_list(gates.GATES), verbs=verb_list(self.verbs))

    def objections(self, case: GateInput, usual: dict[str, str]) -> dict[str, str]:
        board = Board.model_validate(case.last.board)
        own = {gate.__name__: said for gate in gates.GATES if (said := gate(case, board))}
        if board.unread:  # A panel can be described even after the last step.
            usual = {gate: said for gate, said in usual.items() if gate != "budget"}
        return own | usual

    def conclude(
        self, result: TurnResult, case: GateInput, library: Library
    ) -> TurnResult | Refusal:
        return shoot(result, case.batch, Board.model_validate(case.last.board), library)

    def obey(
        self, order: JsonObject, last: StepRecord, editor: SceneEditor
    ) -> tuple[TurnResult, int]:
        try:
            command = DirectorCommand.model_validate(order)
        except ValidationError:
            raise InputError(f"{quoted(order)} is no order that a director can give.") from None
        board = _first_board(editor) if last.board is None else Board.model_validate(last.board)
        board, state = _obeyed(command, board, last.state, editor.library.folder.parent)
        return TurnResult(state, board=board.update()), _steps_for(command)


def board_of(world: World) -> Board:
    if (board := world.latest().board) is None:
        raise InputError(
            "this world is no storyboard yet. Its director begins with `sceneproof shots next`."
        )
    return Board.model_validate(board)
