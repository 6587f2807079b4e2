"""The approved scope that a job works under, and the files that it rests on."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from pathlib import Path

from sceneproof.acceptance.contract import read_contract
from sceneproof.acceptance.opening import find_file, open_bundle
from sceneproof.acceptance.scope import scope_of
from sceneproof.basics.errors import InputError
from sceneproof.make.job import MakeOptions
from sceneproof.review.approval import standing_of
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.records import baseline_of
from sceneproof.scene import diagnostics


@dataclass(frozen=True)
class Agreed:
    digest: str
    files: list[Path]
    """The contract, all that it names, the baseline and the review folder."""


def require_approved(request: MakeOptions) -> Agreed:
    contract = read_contract(find_file(request.contract, None, "contract"))
    files, baseline = [*contract.files, request.review], None
    if request.baseline is not None:
        with diagnostics.quiet():
            bundle = open_bundle(request.baseline, None, "baseline", contract.conversion)
        baseline = baseline_of(bundle)
        files += [request.baseline, *(bundle.root / file.path for file in bundle.files)]
    out = request.out.resolve()
    for path in (*files, *filter(None, [request.brief])):
        if path.resolve().is_relative_to(out) or out.is_relative_to(path.resolve()):
            raise InputError(
                f"{path} and the output folder {request.out} lie one inside the other, and the "
                "producer writes to the latter. Keep them apart."
            )
    folder, scope = ReviewFolder(request.review), scope_of(contract, baseline)
    folder.require_usable()
    standing = standing_of(contract, scope, folder, None, "")
    if standing.state != "recorded":
        why = " ".join(standing.notes) or f"No approval is on record in {request.review}."
        raise InputError(
            f"make works only under an approved scope. {why} "
            f"The owner approves it with: {approving(request)}"
        )
    return Agreed(scope.digest, files)


def approving(request: MakeOptions) -> str:
    baseline = ["--baseline", request.baseline] if request.baseline else []
    words = ["sceneproof", "approve", request.contract, *baseline, "--review", request.review]
    return shlex.join([*map(str, words), "--by", "NAME"])
