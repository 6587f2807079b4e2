"""How a benchmark says whether it meets its bar."""

MISSED = 3
"""The exit code for a missed bar, which a crash cannot be taken for."""


def at_least(what: str, figure: float, bar: float, unit: str = "times") -> bool:
    return _told(f"{what}: {figure:,.2f} {unit}; at least {bar:,g} wanted", figure >= bar)


def at_most(what: str, figure: float, bar: float, unit: str = "times") -> bool:
    return _told(f"{what}: {figure:,.2f} {unit}; at most {bar:,g} wanted", figure <= bar)


def exit_code(*met: bool) -> int:
    return 0 if all(met) else MISSED


def _told(line: str, is_met: bool) -> bool:
    print(f"{'MET   ' if is_met else 'MISSED'} {line}", flush=True)
    return is_met
