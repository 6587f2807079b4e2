"""Which parts of a mechanism are not held against each other."""

from collections.abc import Iterator, Sequence

from sceneproof.scene.layout import Part
from sceneproof.scene.posing import Posing
from sceneproof.scene.solids import members_of


class LinkPairs:
    """Links that share a joint may overlap, and so may those of one mechanism that are filtered.

    Nothing excuses the world, or a fixture that is only bolted to a mechanism's base: a filter
    there makes an engine pass through what a real machine would hit.
    """

    def __init__(self, posing: Posing, parts: Sequence[Part]) -> None:
        self._posing = posing
        paths = list(dict.fromkeys(part.path for part in parts if part.path))
        pairs = posing.filtered_pairs(paths)
        self._filtered = {frozenset((paths[i], paths[j])) for i, j in pairs}
        self._drawn = {posing.carrier(part) for part in posing.scene.layout.parts}
        self.jointed: dict[tuple[str, ...], None] = {}
        self.filtered: dict[tuple[str, ...], None] = {}
        """The pairs of bodies that have been excused, for each of the two reasons."""

    def is_filtered(self, part: Part, other: Part) -> bool:
        return frozenset(members_of(each)[0].path for each in (part, other)) in self._filtered

    def excuses(self, part: Part, other: Part) -> bool:
        one, two = bodies = tuple(sorted(map(self._posing.carrier, (part, other))))
        if not (one and two) or one == two:
            return False
        if self._hangs_on(one, two) or self._hangs_on(two, one):
            self.jointed[bodies] = None
        elif self.is_filtered(part, other) and self._belongs(one, two) and self._belongs(two, one):
            self.filtered[bodies] = None
        else:
            return False
        return True

    def _upwards(self, body: str) -> Iterator[str]:
        while body:
            yield body
            body = self._posing.links[body].parent

    def _hangs_on(self, body: str, parent: str) -> bool:
        """By one joint, or by several with only bare frames between them."""
        for each in self._upwards(body):
            link = self._posing.links[each]
            if each != body and each in self._drawn:
                break
            if not all(map(self._posing.keeps_apart, link.joints)):
                break
            if link.parent == parent:
                return True
        return False

    def _belongs(self, body: str, other: str) -> bool:
        """Whether it is a moving link of the other's mechanism, or carries the other."""
        mine, theirs = [*self._upwards(body)], [*self._upwards(other)]
        return body in theirs or (mine[-1] == theirs[-1] and bool(self._posing.chains[body]))
