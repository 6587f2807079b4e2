"""Opening someone else's delivery for a world."""

from pathlib import Path

from sceneproof.acceptance.opening import compose, open_bundle
from sceneproof.basics.errors import InputError
from sceneproof.builder.delivery.reading import Survey
from sceneproof.scene import diagnostics

_MOST_TOLD = 3


def survey(scene: Path, bundle_root: Path | None) -> Survey:
    """A copy of a delivery that is not whole would not be the scene that its owner sees."""
    with diagnostics.quiet():
        bundle = open_bundle(scene, bundle_root)
        name = bundle.path.name
        if bundle.conversion is not None:
            raise InputError(f"{name} is not USD, so no layer can lie over it. Export it as USD.")
        if problems := bundle.problems:
            told = [f"{each.subject} {each.message.rstrip('.')}." for each in problems[:_MOST_TOLD]]
            if more := len(problems) - len(told):
                told.append(f"`sceneproof check` lists {more:,} more.")
            why = " ".join(told).replace("or check with --bundle-root", "or give --bundle-root")
            raise InputError(f"{name} is not a whole delivery, so it cannot be edited. {why}")
        return Survey(compose(bundle))
