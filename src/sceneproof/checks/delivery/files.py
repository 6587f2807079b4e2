"""delivery.files: what the walk over the bundle found."""

from sceneproof.checks.delivery.faults import Faults
from sceneproof.checks.outcome import Outcome, undecided
from sceneproof.scene.files.bundle import Bundle
from sceneproof.scene.scene import Scene


def check_scene_files(scene: Scene) -> Outcome:
    """Fails on a file that the scene needs and that is missing, damaged or not portable.

    Every sublayer, reference, payload, clip and asset attribute is followed, in every variant and
    time sample, into usdz packages, and on to the textures that `.mtlx` and `.mdl` files name.
    Assets in metadata are not followed, and modules that renderers supply, such as `OmniPBR.mdl`,
    need not be delivered. A path is resolved beside its layer. One that does not start with `./`
    or `../` is then tried beside the scene, never in the working directory.

    - `missing`: no such file, a `<UDIM>` set with no tile, or a clip template that lacks a clip.
    - `damaged`: an empty or truncated image, a Git LFS pointer, broken MaterialX, or a broken or
      compressed usdz. EXR and HDR images are tested only for their first bytes.
    - `unparsable`, `unreadable`: a layer that USD cannot parse; a file that may not be read.
    - `outside-bundle`: the file, or a link's target, lies outside the bundle root. It is left out
      of the stage and the revision.
    - `backslashes`, `letter-case`: the path works only on Windows, or where case is ignored.
    - `absolute-path`, `url`: the path would not move with the bundle.
    - `not-a-file`: a folder, a pipe or a device.
    - `bad-expression`: an asset path expression that cannot be evaluated.
    - `missing-prim`, `cycle`, `composition`: a reference to a prim that is not there; a layer or
      prim that includes itself; any other composition error.
    - `needs-plugin`: a layer in a format such as Alembic. It is UNKNOWN, since it was not read.
    """
    return check_files(scene.bundle)


def check_files(bundle: Bundle) -> Outcome:
    """Needs no stage, so it also works for a scene that cannot be parsed."""
    problems, faults = bundle.problems, Faults()
    for problem in problems:
        if not problem.undecided:
            faults.add(problem.subject, problem.code, problem.message)
    outcome = faults.outcome(0)
    faulty = {measurement.subject for measurement in outcome.measurements}
    for problem in problems:
        if problem.subject not in faulty:
            faulty.add(problem.subject)
            outcome.measurements.append(undecided(problem.subject, problem.code, problem.message))
    delivered = {file.path for file in bundle.files}
    outcome.inspected = len(delivered | {subject.removeprefix("./") for subject in faulty})
    outcome.inspected = max(outcome.inspected, len(faulty))
    outcome.notes = bundle.notes
    return outcome
