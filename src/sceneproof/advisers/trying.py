"""One check's row, outside a whole run."""

from sceneproof.acceptance import runner
from sceneproof.acceptance.contract import Clause
from sceneproof.acceptance.result import Requirement
from sceneproof.checks.base import Check
from sceneproof.checks.context import Context
from sceneproof.checks.unplayed import doubt_unplayed


def row_of(clause: Clause, context: Context) -> Requirement:
    body = clause.body
    assert isinstance(body, Check)
    return runner.assess(
        runner.clause_row(clause, None),
        lambda: doubt_unplayed(body, body.evaluate(context), context.scene),
    ).row
