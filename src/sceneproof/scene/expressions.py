"""USD path expressions: which prims they match, and which they subtract."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pxr import Sdf, Tf, Usd

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.scene import diagnostics

PREDICATES = (
    "abstract", "defined", "model", "group", "kind", "specifier", "isa", "hasAPI", "variant",
)  # fmt: skip
SCRATCH_PRIM = "/__SceneproofSelection"
_Op = Sdf.PathExpression


@dataclass(frozen=True)
class Pattern:
    text: str
    prefix: str
    """The path that it starts with. A pattern that is only that is a literal."""


@dataclass(frozen=True)
class Operation:
    op: Any
    operands: tuple[Expression, ...]


Expression = Pattern | Operation


@dataclass(frozen=True)
class Matches:
    paths: frozenset[str]
    subtracted: frozenset[str] = frozenset()
    named: frozenset[str] = frozenset()
    """Paths that are spelt out and not subtracted, whether the stage has them or not."""
    restored: frozenset[str] = frozenset()
    """Matches that a union adds beneath a subtracted prim."""

    def cover(self, path: str) -> bool:
        """Whether the path is at or beneath a match, and not subtracted from it."""
        for ancestor in lineage(path):
            if ancestor in self.paths or ancestor in self.subtracted:
                return ancestor in self.paths
        return False


def lineage(path: str) -> Iterator[str]:
    """The path, then each of its ancestors."""
    while path:
        yield path
        path = path[: path.rfind("/")]


@lru_cache(1024)
def parse(text: str) -> Expression:
    """Raises InputError for anything but an absolute expression over prims."""
    try:
        with diagnostics.quiet():
            expression = Sdf.PathExpression(text.strip())
    except (Tf.ErrorException, TypeError, UnicodeError):
        expression = Sdf.PathExpression()
    if expression.IsEmpty() or expression.ContainsExpressionReferences():
        raise InputError(
            f'"{text}" is not a USD path expression. '
            'Write one like /World/Chair_*, //Bolt* or "/World/* - /World/Floor".'
        )
    if not expression.IsAbsolute():
        raise InputError(
            f'"{text}" has a path that does not start with "/". '
            'Give it from the root, or start it with "//" to match at any depth.'
        )
    stack: list[list[Expression]] = [[]]

    def on_operation(op: Any, argument: int) -> None:
        if argument == 0:
            stack.append([])
        elif argument == (1 if op == _Op.Complement else 2):
            operands = tuple(stack.pop())
            stack[-1].append(Operation(op, operands))

    def on_pattern(pattern: Any) -> None:
        stack[-1].append(Pattern(pattern.GetText(), pattern.GetPrefix().pathString))

    expression.Walk(on_operation, lambda reference: None, on_pattern)
    for pattern in patterns(stack[0][0]):
        _check_pattern(pattern)
    return stack[0][0]


def patterns(expression: Expression) -> Iterator[Pattern]:
    if isinstance(expression, Pattern):
        yield expression
    else:
        for operand in expression.operands:
            yield from patterns(operand)


def _check_pattern(pattern: Pattern) -> None:
    """USD takes an unknown predicate or type to match nothing, which would hide a typo."""
    if "." in re.sub(r"\{.*?\}", "", pattern.text):
        raise InputError(f'"{pattern.text}" names a property. Select prims only.')
    for predicate in re.findall(r"\{(.*?)\}", pattern.text):
        bare = re.sub(r":\S+|\(\s*[^()]*[=\"][^()]*\)|(?<=\w)\([^()]*\)", " ", predicate)
        for name in set(re.findall(r"\w+", bare)) - {"and", "or", "not", *PREDICATES}:
            raise InputError(f'no predicate named "{name}". {wording.suggestion(name, PREDICATES)}')
        for names in re.findall(r"isa[:(]([\w,]+)(?![\w=])", re.sub(r"[\"']", "", predicate)):
            for name in names.split(","):
                if Usd.SchemaRegistry.GetTypeFromName(name).isUnknown:
                    hint = wording.suggestion(name, _type_names())
                    raise InputError(f'no prim type named "{name}". {hint}')


def _type_names() -> list[str]:
    types = Tf.Type.Find(Usd.Typed).GetAllDerivedTypes()
    return [name for name in map(Usd.SchemaRegistry.GetSchemaTypeName, types) if name]


def evaluate(expression: Expression, stage: Usd.Stage) -> Matches:
    if isinstance(expression, Pattern):
        if expression.text != expression.prefix:
            return Matches(_search(expression.text, stage))
        if expression.text == "/":
            return Matches(_search("/*", stage))
        named = frozenset({expression.text})
        return Matches(named if stage.GetPrimAtPath(expression.text) else frozenset(), named=named)
    first, *rest = (evaluate(operand, stage) for operand in expression.operands)
    if expression.op == _Op.Complement:
        return Matches(_search("//", stage) - first.paths, first.paths)
    second = rest[0]
    kept = first.restored | second.restored
    if expression.op == _Op.Difference:
        named = first.named - second.paths - second.named
        return Matches(first.paths - second.paths, first.subtracted | second.paths, named, kept)
    if expression.op == _Op.Intersection:
        paths = first.paths & second.paths
        named = (first.named | second.named) & paths
        return Matches(paths, first.subtracted | second.subtracted, named, kept)
    subtracted = {path for path in first.subtracted if not second.cover(path)}
    subtracted |= {path for path in second.subtracted if not first.cover(path)}
    for one, other in ((first, second), (second, first)):
        if cut := other.subtracted & subtracted:
            kept |= {path for path in one.paths if not cut.isdisjoint(lineage(path))}
    named = first.named | second.named
    return Matches(first.paths | second.paths, frozenset(subtracted), named, kept)


def _search(pattern: str, stage: Usd.Stage) -> frozenset[str]:
    """USD evaluates a pattern only as a collection, so the session layer briefly holds one."""
    with Usd.EditContext(stage, stage.GetSessionLayer()):
        collection = Usd.CollectionAPI.Apply(stage.OverridePrim(SCRATCH_PRIM), "selection")
        collection.CreateExpansionRuleAttr(Usd.Tokens.expandPrims)
        collection.CreateMembershipExpressionAttr().Set(Sdf.PathExpression(pattern))
    every_prim = Usd.TraverseInstanceProxies(Usd.PrimIsActive)
    found = Usd.ComputeIncludedPathsFromCollection(
        collection.ComputeMembershipQuery(), stage, every_prim
    )
    del stage.GetSessionLayer().rootPrims[SCRATCH_PRIM[1:]]
    return frozenset(path.pathString for path in found) - {SCRATCH_PRIM, "/"}
