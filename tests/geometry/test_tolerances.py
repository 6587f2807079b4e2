"""A tolerance has a name, and one home."""

import ast
from pathlib import Path

import sceneproof
from sceneproof.geometry import tolerances

PACKAGE = Path(sceneproof.__file__).parent
TINY = 0.001


def statements(folder):
    for path in sorted((PACKAGE / folder).rglob("*.py")):
        for statement in ast.parse(path.read_text(encoding="utf-8")).body:
            yield path.relative_to(PACKAGE).as_posix(), statement


def test_tiny_numbers_are_named_constants():
    bare = [
        f"{path}:{node.lineno}: {node.value}"
        for folder in ("checks", "collision", "geometry")
        for path, statement in statements(folder)
        if not isinstance(statement, ast.Assign | ast.AnnAssign)
        for node in ast.walk(statement)
        if isinstance(node, ast.Constant) and type(node.value) is float and 0 < node.value < TINY
    ]
    assert bare == [], "name these in geometry/tolerances.py, or at the top of their module"


def test_no_other_module_defines_a_tolerance_again():
    again = [
        f"{path}: {target.id}"
        for path, statement in statements(".")
        if isinstance(statement, ast.Assign) and path != "geometry/tolerances.py"
        for target in statement.targets
        if isinstance(target, ast.Name) and target.id.isupper() and target.id in vars(tolerances)
    ]
    assert again == []
