"""What a storyboard adds to a world: two verbs, four gates and the director's orders."""

from importlib import resources

from pydantic import ValidationError

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.library import Library
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.names import quoted
from sceneproof.builder.session.gates import GateInput
from sceneproof.builder.session.guide import gate_list, verb_list
from sceneproof.builder.session.observation import JsonObject, Refusal, StepRecord
from sceneproof.builder.session.turn import TurnResult
from sceneproof.builder.session.world import World
from sceneproof.storyboard import gates
from sceneproof.storyboard.board import Board, DirectorCommand
from sceneproof.storyboard.orders import first_board, obey, steps_for
from sceneproof.storyboard.shooting import shoot
from sceneproof.storyboard.verbs import Describe, Shot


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
        board = first_board(editor) if last.board is None else Board.model_validate(last.board)
        board, state = obey(command, board, last.state, editor.library.folder.parent)
        return TurnResult(state, board=board.update()), steps_for(command)


def board_of(world: World) -> Board:
    if (board := world.latest().board) is None:
        raise InputError(
            "this world is no storyboard yet. Its director begins with `sceneproof shots next`."
        )
    return Board.model_validate(board)
