"""Rules for the files: the bundle is whole, and the validators that ship with USD accept it."""

import os
from typing import Any

from pxr import Tf, UsdShade, UsdValidation

from sceneproof.basics import wording
from sceneproof.checks.delivery.survey import Faults, source_path
from sceneproof.checks.outcome import Outcome, failed, required_rule, rule, undecided
from sceneproof.scene.diagnostics import cause, one_line, quiet
from sceneproof.scene.files.bundle import Bundle
from sceneproof.scene.scene import Scene

# delivery.files asks the same, and knows about MaterialX, built-in MDL, tiles and clip templates.
_COVERED = {"MissingReferenceValidator", "CompositionErrorTest", "PackageEncapsulationValidator"}
_UNKNOWN_SHADER = {"MissingShaderIdInRegistry", "MissingSourceTypeInRegistry"}
_BINDING_ERRORS = {"InvalidResourcePath", "InvalidMaterialCollection"}
_MOST_QUOTED = 2


@required_rule(
    "delivery.files", "Every file that the scene needs is in the bundle, whole and portable"
)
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
            faults.add(problem.subject, (problem.code, problem.message))
    outcome = faults.outcome(0)
    faulty = {measurement.subject for measurement in outcome.measurements}
    for problem in problems:
        if problem.subject not in faulty:
            faulty.add(problem.subject)
            outcome.measurements.append(undecided(problem.subject, problem.code, problem.message))
    delivered = {file.path for file in bundle.files}
    named = delivered | {subject.removeprefix("./") for subject in faulty}
    outcome.inspected = max(len(named), len(faulty))
    outcome.notes = bundle.notes
    return outcome


@rule("delivery.openusd", "OpenUSD's own validators report no error", background=True, version=2)
def check_openusd(scene: Scene) -> Outcome:
    """Fails on an error from the validators that ship with OpenUSD.

    Their warnings pass, as do unknown shaders and empty or `.mtlx` bindings. Missing files and
    composition errors are left to `delivery.files`.
    """
    # It may run in a thread of its own, so it must not read the layout.
    stage, bundle = scene.stage, scene.bundle
    # That validator opens every dependency itself, wherever it lies, and walks each layer again.
    has_package = any(file.path.lower().endswith(".usdz") for file in bundle.files)
    skipped = _COVERED | ({"UsdzPackageValidator"} if bundle.problems or not has_package else set())
    validators = [
        validator
        for validator in UsdValidation.ValidationRegistry().GetOrLoadAllValidators()
        if _name(validator) not in skipped
    ]
    with quiet():
        try:
            reported = UsdValidation.ValidationContext(validators).Validate(stage)
        except Tf.ErrorException as stop:
            message = f"stops OpenUSD's validators: {cause(stop)}. Mend that, and check it again"
            return Outcome([undecided(bundle.path.name, "not-validated", message)], inspected=1)
        errors = [error for error in reported if _is_reported(error)]
    found: dict[str, dict[str, str]] = {}
    first_instance: dict[str, str] = {}
    # The validators run in parallel, so their order differs from run to run.
    for subject, source, name, message in sorted(_located(error, scene) for error in errors):
        if first_instance.setdefault(source, subject) == subject:
            found.setdefault(subject, {}).setdefault(message, name)
    measurements = []
    for subject, messages in found.items():
        text = "; ".join(list(messages)[:_MOST_QUOTED])
        if rest := len(messages) - min(len(messages), _MOST_QUOTED):
            text += f"; and {wording.counted(rest, 'more error')}"
        code = "+".join(sorted(set(messages.values())))
        measurements.append(failed(subject, code, f"fails OpenUSD's validation: {text}"))
    return Outcome(measurements, inspected=max(1, len(measurements)))


def _name(validator: Any) -> str:
    return str(validator.GetMetadata().name.rpartition(":")[2])


def _is_reported(error: Any) -> bool:
    name = error.GetName()
    if error.GetType() != UsdValidation.ValidationErrorType.Error or name in _UNKNOWN_SHADER:
        return False
    site = next(iter(error.GetSites()), None)
    if name in _BINDING_ERRORS and site is not None and site.IsProperty():
        # A binding may be empty on purpose, and delivery.bindings judges where one leads.
        binding = site.GetProperty()
        targets = binding.GetPrim().GetRelationship(binding.GetName()).GetTargets()
        return bool(targets) and name != "InvalidResourcePath"
    if site is not None and site.IsPrim() and "diagonalInertia" in error.GetMessage():
        # Converters give a frame principal axes beside an inertia of zero, which means unset.
        return bool(site.GetPrim().GetAttribute("physics:diagonalInertia").Get() != (0, 0, 0))
    return True


def _located(error: Any, scene: Scene) -> tuple[str, str, str, str]:
    """Its subject, the subject's path in any instance, its name and its message."""
    message = one_line(error.GetMessage().replace(f"{scene.bundle.root}{os.sep}", ""))
    subject = source = scene.bundle.path.name
    for site in error.GetSites()[:1]:
        spec = site.GetPropertySpec() or site.GetPrimSpec() if site.IsValidSpecInLayer() else None
        prim = site.GetProperty().GetPrim() if site.IsProperty() else site.GetPrim()
        if prim and not prim.IsPseudoRoot():
            # One slip of an exporter is repeated in every shader of a material.
            if prim.IsA(UsdShade.Shader) and prim.GetParent().IsA(UsdShade.NodeGraph):
                prim = prim.GetParent()
            subject, source = str(prim.GetPath()), source_path(prim)
        elif spec and spec.path.GetPrimPath().IsPrimPath():
            subject = source = str(spec.path.GetPrimPath())
    return subject, source, error.GetName(), message
