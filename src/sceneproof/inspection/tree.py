"""The tree of paths, folded until it fits a screen or two."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from sceneproof.inspection.prims import SHADING_TYPES, Describer, traits
from sceneproof.inspection.records import Branch
from sceneproof.scene.layout import Layout, Node

_MAX_LINES = 50
_MOST_CHILDREN = 30
_MAX_UNFOLDED = 3
_NUMBERS = re.compile(r"\d+")


@dataclass
class _Siblings:
    """Similar siblings, of which only the first is listed."""

    paths: list[str]
    children: list["_Siblings"] = field(default_factory=list)


def tree_of(layout: Layout, describer: Describer, root: str = "") -> list[Branch]:
    """From `root` down, or the whole stage. Materials and their shaders are left out."""
    tree = _Tree(layout, describer)
    top = tree.expand(root)
    if root or tree.others(top):
        return list(tree.branches(top, 0))
    return [branch for group in top.children for branch in tree.branches(group, 0)]


class _Tree:
    def __init__(self, layout: Layout, describer: Describer) -> None:
        self._layout, self._describer = layout, describer
        self._children: dict[str, list[str]] = {"": []}
        material_scopes = set()  # They are left out unless they hold something else too.
        for path, node in layout.nodes.items():
            parent = path.rpartition("/")[0]
            if node.type == "Material" and parent and layout.nodes[parent].type in ("", "Scope"):
                material_scopes.add(parent)
            if parent in self._children and node.type not in SHADING_TYPES:
                self._children[parent].append(path)
                self._children[path] = []
        self._beneath: dict[str, int] = {}
        for path, children in reversed(self._children.items()):
            children[:] = [
                each for each in children if self._children[each] or each not in material_scopes
            ]
            self._beneath[path] = sum(self._beneath[child] + 1 for child in children)

    def expand(self, root: str) -> _Siblings:
        """Breadth first, so that the lines go to the prims nearest the root."""
        top, room = _Siblings([root]), _MAX_LINES
        is_large = self._beneath.get(root, 0) > room
        waiting = deque([top])
        while waiting:
            group = waiting.popleft()
            paths = self._children.get(group.paths[0], [])
            groups = self._folded(paths) if is_large else [_Siblings([path]) for path in paths]
            if len(groups) <= room:
                group.children, room = groups, room - len(groups)
                waiting += groups
        return top

    def others(self, group: _Siblings) -> int:
        listed = sum(len(child.paths) for child in group.children)
        return len(self._children[group.paths[0]]) - listed if listed else 0

    def branches(self, group: _Siblings, depth: int) -> Iterator[Branch]:
        path = group.paths[0]
        if node := self._layout.nodes.get(path):
            item = self._describer.item(path, node.prim, self._layout.parts[node.start : node.stop])
            yield Branch(
                **dict(item),
                depth=depth,
                beneath=0 if group.children else self._beneath.get(path, 0),
                alike=len(group.paths) - 1,
                pattern=_pattern(path) if group.paths[1:] else None,
                others=self.others(group),
            )
        else:
            yield Branch(path="/", type="stage", depth=depth, others=self.others(group))
        for child in group.children:
            yield from self.branches(child, depth + 1)

    def _folded(self, paths: list[str]) -> list[_Siblings]:
        alike: dict[tuple[str, ...], list[str]] = {}
        for path in paths:
            alike.setdefault(self._folding_key(self._layout.nodes[path]), []).append(path)
        groups: list[_Siblings] = []
        for members in alike.values():
            groups += (
                [_Siblings(members)]
                if len(members) > _MAX_UNFOLDED
                else [_Siblings([path]) for path in members]
            )
        return groups[:_MOST_CHILDREN]

    def _folding_key(self, node: Node) -> tuple[str, ...]:
        """Siblings fold only if their traits agree, so that one that is hidden or moves shows."""
        found = traits(node, self._layout.parts[node.start : node.stop])
        child_types = sorted(
            {self._layout.nodes[child].type for child in self._children[node.path]}
        )
        return _pattern(node.path), node.type, _NUMBERS.sub("", ";".join(found)), *child_types


def _pattern(path: str) -> str:
    parent, _, name = path.rpartition("/")
    return f"{parent}/{_NUMBERS.sub('*', name)}"
