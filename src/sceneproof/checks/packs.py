"""The checks that other installed packages add, through an entry point."""

import inspect
import re
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.checks.base import Check
from sceneproof.checks.registry import CHECKS
from sceneproof.scene.diagnostics import one_line

ENTRY_POINTS = "sceneproof.checks"
_RESERVED_FIELDS = ("id", "check", "source", "severity", "ask", "evidence", "gap")


@dataclass
class Installed:
    """Every check that a contract can name."""

    checks: dict[str, type[Check]] = field(default_factory=lambda: dict(CHECKS))
    """Those that are built in, then those of packs."""
    origins: dict[str, str] = field(default_factory=dict)
    """The package and version that each check of a pack comes from."""
    faults: list[str] = field(default_factory=list)
    """Why an entry point gave no check. It harms only the contracts that need it."""


@cache
def installed() -> Installed:
    found, contested = Installed(), set()
    for entry in sorted(metadata.entry_points(group=ENTRY_POINTS), key=lambda each: each.value):
        origin = f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.module
        try:
            check = _validated(entry.load())
        except (Exception, SystemExit) as error:
            cause = one_line(f"{type(error).__name__}: {error}").rstrip(".")
            found.faults.append(f"{entry.name} of {origin} cannot be loaded: {cause}.")
            continue
        if found.checks.setdefault(check.kind, check) is check:
            found.origins[check.kind] = origin
        else:
            other = found.origins.get(check.kind, "Sceneproof")
            found.faults.append(f'{origin} and {other} both have a check named "{check.kind}".')
            contested.add(check.kind)
    for kind in contested - CHECKS.keys():  # A contract could mean either.
        del found.checks[kind]
    return found


def find_check(kind: str) -> type[Check]:
    """No pack is loaded for a check that is built in."""
    if kind in CHECKS:
        return CHECKS[kind]
    packs = installed()
    if kind not in packs.checks:
        hint = wording.suggestion(kind, packs.checks)
        raise InputError(" ".join([f'no check named "{kind}".', *packs.faults, hint]))
    return packs.checks[kind]


def _validated(loaded: object) -> type[Check]:
    """Raises TypeError unless an entry point gave a usable check."""
    from sceneproof.checks.pairing import PairCheck

    if not (inspect.isclass(loaded) and issubclass(loaded, Check)):
        raise TypeError("it is no subclass of sceneproof.Check")
    missing = sorted(loaded.__abstractmethods__)
    base, method = (
        (PairCheck, "measure_pair") if issubclass(loaded, PairCheck) else (Check, "measure")
    )
    if getattr(loaded, method) is getattr(base, method):
        missing.insert(0, method)
    if missing:
        raise TypeError(f"it lacks {wording.listing(missing)}")
    if not re.fullmatch(r"[a-z][a-z0-9_.]*", str(getattr(loaded, "kind", ""))):
        raise TypeError("its `kind` must be a name in lower case, like polygon_budget")
    if taken := [name for name in _RESERVED_FIELDS if name in loaded.model_fields]:
        raise TypeError(f"`{taken[0]}` is a key of every requirement, and cannot be a parameter")
    return loaded
