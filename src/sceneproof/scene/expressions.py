"""USD path expressions: which prims they match, and which they subtract."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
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
_CHILDREN = re.compile(r"((?:/[A-Za-z_]\w*)+)/(\w*(?:\*\w*){1,2})", re.ASCII)
"""A pattern for some of one prim's children."""
_DOT = re.compile(r"(?<![^\s(+&~-])\.(?=[/\s)]|$)")
"""The start of a relative pattern."""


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
class Term:
    """One alternative of a union, which is one entry of a list, and what is left of its matches."""

    text: str
    paths: frozenset[str]
    has_name: bool = False
    """Its last element asks for a name, as `Post_*` does and a bare `*` or `//` does not."""
    predicates: frozenset[str] = frozenset()
    """Those of its last element. A negation says nothing of what a match is, so it gives none."""

    @staticmethod
    def of(text: str, paths: frozenset[str]) -> Term:
        name = re.sub(r"\{.*?\}", "", text).rpartition("/")[2]
        words = set(re.findall(r"\w+", text.rpartition("{")[2] if text.endswith("}") else ""))
        predicates = frozenset() if "not" in words else frozenset(words).intersection(PREDICATES)
        return Term(text, paths, bool(re.search(r"\w", name)), predicates)

    def within(self, other: Term) -> Term:
        text, paths = f"{self.text} & {other.text}", self.paths & other.paths
        return Term(
            text, paths, self.has_name or other.has_name, self.predicates | other.predicates
        )


@dataclass(frozen=True)
class Matches:
    paths: frozenset[str]
    subtracted: frozenset[str] = frozenset()
    named: frozenset[str] = frozenset()
    """Paths that are spelt out and not subtracted, whether the stage has them or not."""
    restored: frozenset[str] = frozenset()
    """Matches that a union adds beneath a subtracted prim."""
    terms: tuple[Term, ...] = ()
    idle: tuple[str, ...] = ()
    """Subtracted patterns that match nothing."""

    @cached_property
    def by_name(self) -> frozenset[str]:
        """The matches whose name was asked for, in full or in part."""
        return _joined([term.paths for term in self.terms if term.has_name])

    @cached_property
    def by_schema(self) -> frozenset[str]:
        """The matches that were asked for by an applied schema, or by a predicate and no name."""
        asked = (
            t for t in self.terms if "hasAPI" in t.predicates or (t.predicates and not t.has_name)
        )
        return _joined([term.paths for term in asked])

    def cover(self, path: str) -> bool:
        """Whether the path is at or beneath a match, and not subtracted from it."""
        for ancestor in lineage(path):
            if ancestor in self.paths or ancestor in self.subtracted:
                return ancestor in self.paths
        return False


def _joined(sets: list[frozenset[str]]) -> frozenset[str]:
    return sets[0] if len(sets) == 1 else frozenset().union(*sets)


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


def is_relative(text: str) -> bool:
    return bool(_DOT.search(text))


def anchored(text: str, anchors: Sequence[str]) -> str:
    """A relative expression, beneath each of the paths or patterns."""
    # `//` cannot be followed by another separator, and matches what `//*` does.
    starts = (each + "*" if each.endswith("/") else each for each in anchors)
    each = [start.join(_DOT.split(text)) for start in starts]
    return " + ".join(f"({one})" for one in each) if each[1:] else each[0]


def asks_for_names(text: str) -> bool:
    """Whether the expression starts with a pattern like `Post_*`, as opposed to a bare `*`."""
    return Term.of(next(patterns(parse(text))).text, frozenset()).has_name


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
        text, named = expression.text, frozenset[str]()
        if text != expression.prefix or text == "/":
            paths = _search("/*" if text == "/" else text, stage)
        else:
            named = frozenset({text})
            paths = named if stage.GetPrimAtPath(text) else frozenset()
        return Matches(paths, named=named, terms=(Term.of(text, paths),))
    first, *rest = (evaluate(operand, stage) for operand in expression.operands)
    if expression.op == _Op.Complement:
        paths = _search("//", stage) - first.paths
        return Matches(paths, first.paths, terms=(Term(f"~{_text_of(first)}", paths),))
    combine = {_Op.Difference: _difference, _Op.Intersection: _intersection}.get(
        expression.op, _union
    )
    both = combine(first, second := rest[0])
    restored = first.restored | second.restored | both.restored
    return replace(both, restored=restored, idle=first.idle + second.idle + both.idle)


def _text_of(matches: Matches) -> str:
    texts = [term.text for term in matches.terms]
    return texts[0] if len(texts) == 1 else f"({' + '.join(texts)})"


def _difference(first: Matches, second: Matches) -> Matches:
    terms = tuple(
        replace(term, paths=left)
        for term in first.terms
        # A pattern that is subtracted whole is not asked for.
        if (left := term.paths - second.paths) or not (term.paths or term.text in second.named)
    )
    named = first.named - second.paths - second.named
    idle = tuple(term.text for term in second.terms if not term.paths)
    paths, subtracted = first.paths - second.paths, first.subtracted | second.paths
    return Matches(paths, subtracted, named, terms=terms, idle=idle)


def _intersection(first: Matches, second: Matches) -> Matches:
    paths = first.paths & second.paths
    few, many = sorted((second, first), key=lambda each: len(each.terms))
    limit = few.terms[0] if len(few.terms) == 1 else Term(_text_of(few), few.paths)
    terms = tuple(term.within(limit) for term in many.terms)
    named = (first.named | second.named) & paths
    return Matches(paths, first.subtracted | second.subtracted, named, terms=terms)


def _union(first: Matches, second: Matches) -> Matches:
    subtracted = {path for path in first.subtracted if not second.cover(path)}
    subtracted |= {path for path in second.subtracted if not first.cover(path)}
    restored: frozenset[str] = frozenset()
    for one, other in ((first, second), (second, first)):
        if cut := other.subtracted & subtracted:
            restored |= {path for path in one.paths if not cut.isdisjoint(lineage(path))}
    paths, named = first.paths | second.paths, first.named | second.named
    return Matches(paths, frozenset(subtracted), named, restored, first.terms + second.terms)


def _search(pattern: str, stage: Usd.Stage) -> frozenset[str]:
    """USD evaluates a pattern only as a collection, so the session layer briefly holds one."""
    every_prim = Usd.TraverseInstanceProxies(Usd.PrimIsActive)
    if simple := _CHILDREN.fullmatch(pattern):  # A collection would visit the parent's siblings.
        parent, name = stage.GetPrimAtPath(simple[1]), re.compile(simple[2].replace("*", ".*"))
        names = parent.GetFilteredChildrenNames(every_prim) if parent else ()
        return frozenset(f"{simple[1]}/{each}" for each in names if name.fullmatch(each))
    with Usd.EditContext(stage, stage.GetSessionLayer()):
        collection = Usd.CollectionAPI.Apply(stage.OverridePrim(SCRATCH_PRIM), "selection")
        collection.CreateExpansionRuleAttr(Usd.Tokens.expandPrims)
        collection.CreateMembershipExpressionAttr().Set(Sdf.PathExpression(pattern))
    found = Usd.ComputeIncludedPathsFromCollection(
        collection.ComputeMembershipQuery(), stage, every_prim
    )
    del stage.GetSessionLayer().rootPrims[SCRATCH_PRIM[1:]]
    return frozenset(path.pathString for path in found) - {SCRATCH_PRIM, "/"}
