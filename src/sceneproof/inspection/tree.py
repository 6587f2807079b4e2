"""The tree of paths, folded until it fits a screen or two."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from sceneproof.inspection.prims import SHADING_TYPES, Describer, traits
from sceneproof.inspection.records import Branch
from sceneproof.scene.layout import Layout, Node

MOST_BRANCHES = 50
_MOST_CHILDREN = 30
_MOST_APART = 3
_NUMBERS = re.compile(r"\d+")


@dataclass
class _Twig:
    """Like siblings, of which the first is listed."""

    paths: list[str]
    children: list["_Twig"] = field(default_factory=list)


def tree_of(layout: Layout, describer: Describer, root: str = "") -> list[Branch]:
    """From `root` down, or the whole stage. Materials and their insides are left out."""
    tree = _Tree(layout, describer)
    top = tree.grow(root)
    if root or tree.others(top):
        return list(tree.branches(top, 0))
    return [branch for twig in top.children for branch in tree.branches(twig, 0)]


class _Tree:
    def __init__(self, layout: Layout, describer: Describer) -> None:
        self._layout, self._describer = layout, describer
        self._children: dict[str, list[str]] = {"": []}
        shelves = set()  # Scopes of materials, which are left out unless they hold more.
        for path, node in layout.nodes.items():
            parent = path.rpartition("/")[0]
            if node.type == "Material" and parent and layout.nodes[parent].type in ("", "Scope"):
                shelves.add(parent)
            if parent in self._children and node.type not in SHADING_TYPES:
                self._children[parent].append(path)
                self._children[path] = []
        self._beneath: dict[str, int] = {}
        for path, children in reversed(self._children.items()):
            children[:] = [each for each in children if self._children[each] or each not in shelves]
            self._beneath[path] = sum(self._beneath[child] + 1 for child in children)

    def grow(self, root: str) -> _Twig:
        """Breadth first, so that the lines go to the prims nearest the root."""
        top, room = _Twig([root]), MOST_BRANCHES
        is_large = self._beneath.get(root, 0) > room
        waiting = deque([top])
        while waiting:
            twig = waiting.popleft()
            paths = self._children.get(twig.paths[0], [])
            twigs = self._folded(paths) if is_large else [_Twig([path]) for path in paths]
            if len(twigs) <= room:
                twig.children, room = twigs, room - len(twigs)
                waiting += twigs
        return top

    def others(self, twig: _Twig) -> int:
        listed = sum(len(child.paths) for child in twig.children)
        return len(self._children[twig.paths[0]]) - listed if listed else 0

    def branches(self, twig: _Twig, depth: int) -> Iterator[Branch]:
        path = twig.paths[0]
        if node := self._layout.nodes.get(path):
            item = self._describer.item(path, node.prim, self._layout.parts[node.start : node.stop])
            yield Branch(
                **dict(item),
                depth=depth,
                beneath=0 if twig.children else self._beneath.get(path, 0),
                alike=len(twig.paths) - 1,
                pattern=_pattern(path) if twig.paths[1:] else None,
                others=self.others(twig),
            )
        else:
            yield Branch(path="/", type="stage", depth=depth, others=self.others(twig))
        for child in twig.children:
            yield from self.branches(child, depth + 1)

    def _folded(self, paths: list[str]) -> list[_Twig]:
        alike: dict[tuple[str, ...], list[str]] = {}
        for path in paths:
            alike.setdefault(self._likeness(self._layout.nodes[path]), []).append(path)
        twigs: list[_Twig] = []
        for run in alike.values():
            twigs += [_Twig(run)] if len(run) > _MOST_APART else [_Twig([path]) for path in run]
        return twigs[:_MOST_CHILDREN]

    def _likeness(self, node: Node) -> tuple[str, ...]:
        """The one that is hidden, or moves, must not be lost among its siblings."""
        found = traits(node, self._layout.parts[node.start : node.stop])
        held = sorted({self._layout.nodes[child].type for child in self._children[node.path]})
        return _pattern(node.path), node.type, _NUMBERS.sub("", ";".join(found)), *held


def _pattern(path: str) -> str:
    parent, _, name = path.rpartition("/")
    return f"{parent}/{_NUMBERS.sub('*', name)}"
