"""Every built-in check and rule, by name."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from sceneproof.checks import delivery, suspects
from sceneproof.checks.base import Check
from sceneproof.checks.outcome import Rule

_FAMILIES = (
    "shape",
    "baseline",
    "space",
    "motion",
    "stable",
    "joint",
    "look",
    "view",
    "attributes",
    "states",
    "stage",
    "inventory",
    "piping",
    "outside",
)
"""The modules of built-in checks. Each lists its `CHECKS`."""


class _Checks(Mapping[str, type[Check]]):
    """Imports families only as needed: defining them all takes longer than a small check."""

    def __getitem__(self, kind: str) -> type[Check]:
        for check in self._each():
            if check.kind == kind:
                return check
        raise KeyError(kind)

    def __iter__(self) -> Iterator[str]:
        return (check.kind for check in self._each())

    def __len__(self) -> int:
        return sum(1 for _ in self._each())

    def _each(self) -> Iterator[type[Check]]:
        for family in _FAMILIES:
            yield from import_module(f"sceneproof.checks.{family}").CHECKS


CHECKS: Mapping[str, type[Check]] = _Checks()
RULES: dict[str, Rule] = {rule.id: rule for rule in (*delivery.RULES, *suspects.RULES)}
