"""Runs the advisers: `prepare` and `draft` write a contract, and `audit` asks what it omits."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from sceneproof.acceptance import runner
from sceneproof.acceptance.contract import CAPTURE_BUDGET, Ask, Contract, read_contract
from sceneproof.acceptance.declared import read_declared
from sceneproof.acceptance.opening import compose, find_declared, find_file, load_scene, open_bundle
from sceneproof.advisers.auditor import (
    Audit,
    citable_records,
    further_questions,
    suspect_questions,
    untouched_questions,
)
from sceneproof.advisers.briefs.brief import Brief
from sceneproof.advisers.briefs.reading import read_brief
from sceneproof.advisers.candidates import require_measurable
from sceneproof.advisers.interpreter.interpreting import Interpretation, interpret
from sceneproof.advisers.starter import StarterContract, choose
from sceneproof.advisers.writing import (
    CommentedRequirement,
    contract_text,
    require_new_contract,
    write_contract,
)
from sceneproof.basics.errors import InputError
from sceneproof.basics.progress import Progress, silent
from sceneproof.basics.statuses import Severity, Status
from sceneproof.checks.context import Context
from sceneproof.inspection.prims import summary_for_model
from sceneproof.models.client import Model
from sceneproof.models.messages import ModelError
from sceneproof.models.recording import Inputs, Playback
from sceneproof.models.settings import REPLAY, ModelSettings
from sceneproof.scene import diagnostics
from sceneproof.scene.expressions import is_relative
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import select_prims
from sceneproof.workflows.options import AuditOptions, DraftOptions, PrepareOptions

_SELECTIONS = ("for_each", "select", "target", "via", "unless")
_SOUND = (Status.PASS, Status.NO_SUBJECTS)


def prepare(
    files: Sequence[Path],
    options: PrepareOptions,
    model: Model,
    allow_roots: Sequence[Path] = (),
    progress: Progress = silent,
) -> Interpretation:
    """Writes a contract from the brief's files. Raises InputError, and then writes none."""
    out, capture_budget = options.out, options.capture_budget
    brief = read_brief(files, options.illustrative, options.question)
    require_new_contract(out)
    if capture_budget < 0:
        raise InputError(f"--capture-budget must be 0 or more, not {capture_budget}.")
    with diagnostics.quiet():
        progress("reading the scene", 0, 1)
        opened = load_scene(options.scene, options.bundle_root, allow_roots)
        inventory = summary_for_model(opened)
        progress("waiting for the interpreter", 0, 1)
        made = interpret(brief, inventory, model, out.parent, capture_budget)
        for entry in made.agreed:
            entry.comments += _unmatched(entry, opened)
    for problem in opened.bundle.problems[:1]:
        made.notes.append(f"The model may have missed parts: {problem.subject} {problem.message}.")
    made.sources = ", ".join(f"{each.name} ({each.role})" for each in brief.sources)
    preface = [
        f"Proposed by the model {model.author}, from {made.sources}.",
        "Code found each quote in the brief, and each number in its quote. Whether a requirement "
        "means what its quote means is for you to judge. Edit it, then run `sceneproof approve`.",
        *made.notes,
    ]
    top: dict[str, object] = {"proposed": True}
    top |= {"intended_use": made.intended_use} if made.intended_use else {}
    top |= {"capture_budget": capture_budget} if capture_budget != CAPTURE_BUDGET else {}
    sections = {
        "From the brief": made.agreed,
        "To be settled. Each bars ACCEPT until you replace or delete it": made.unsettled,
        "Not covered. Each bars ACCEPT, unless it is advisory": made.uncovered,
    }
    write_contract(out, contract_text(preface, top, sections))
    return made


def _unmatched(entry: CommentedRequirement, scene: Scene) -> Iterator[str]:
    """Comments on selections that match nothing. The part may be missing, or the path wrong."""
    written = entry.written
    named = [written.get(key) for key in _SELECTIONS]
    if "ask" in written:
        ask = Ask.model_validate({k: v for k, v in written.items() if k in Ask.model_fields})
        named += dict.fromkeys(shot.of for shot in ask.shots)
    for each in named:
        for selection in each if isinstance(each, list) else filter(None, [each]):
            if not is_relative(selection) and not select_prims(scene, selection).subjects:
                yield f"{selection} matches nothing in this scene: a missing part, or a wrong path?"


def draft(
    scene: Path,
    options: DraftOptions,
    allow_roots: Sequence[Path] = (),
    progress: Progress = silent,
) -> StarterContract:
    """Writes a contract from a scene that is good. Raises InputError, and then writes none."""
    require_new_contract(options.out)
    with diagnostics.quiet():
        progress("reading the scene", 0, 1)
        context = Context(load_scene(scene, options.bundle_root, allow_roots))
        require_measurable(context.scene, f"{scene} shows nothing to measure", "Draft from")
        rules = [each.row for each in runner.run(context.scene.bundle, context, None, progress)]
        starter = choose(context, progress)
    starter.notes[:0] = [
        f"This scene will not be accepted, because {row.id} is {row.status}. "
        "`sceneproof check` says why."
        for row in rules
        if row.severity is Severity.REQUIRED and row.status not in _SOUND
    ]
    preface = [
        f"Measured off {scene.name} by `sceneproof draft`. That scene met each requirement here.",
        "It says what the scene is, not what it is for: delete what may change, and add what "
        "matters, such as clearances. Lengths are metres, within 1 mm unless a tolerance is given.",
        "Under `rules` are the suspects that it was free of, so that a new one fails.",
        *starter.notes,
    ]
    clean = [row.id for row in rules if row.id.startswith("suspect.") and row.status is Status.PASS]
    top: dict[str, object] = {"proposed": True} if options.proposed else {}
    top["intended_use"] = f"Notice unintended changes to {scene.name}"
    top["rules"] = dict.fromkeys(clean, "required")
    write_contract(options.out, contract_text(preface, top, starter.sections))
    return starter


def audit(
    scene: Path,
    options: AuditOptions,
    model: Model | None = None,
    allow_roots: Sequence[Path] = (),
    progress: Progress = silent,
) -> Audit:
    """Raises InputError. If the model fails, the other questions stand and `error` says why."""
    brief = read_brief(options.brief) if options.brief else Brief()
    bundle_root, agreed = options.bundle_root, Contract("", None, False, {}, [])
    if options.contract is not None:
        agreed = read_contract(find_file(options.contract, bundle_root, "contract"))
    items = list(agreed.declared)
    if options.declared is not None:
        items += read_declared(find_declared(options.declared, bundle_root))
    with diagnostics.quiet():
        progress("reading the scene", 0, 1)
        opened = compose(open_bundle(scene, bundle_root, "scene", agreed.conversion, allow_roots))
        progress("looking for suspects", 0, 1)
        asked = [*suspect_questions(opened), *untouched_questions(Context(opened), agreed, items)]
        found = Audit(scene=scene.name, revision=opened.bundle.revision, questions=asked)
        if opened.bundle.problems:
            found.notes.append("The scene's files have faults. `sceneproof check` lists them.")
        if model is None:
            return found
        found.model = model.author
        records = list(citable_records(summary_for_model(opened), agreed, items, brief))
    progress("waiting for the auditor", 0, 1)
    try:
        more, notes = further_questions(model, asked, records, brief.images)
    except ModelError as error:
        found.error = str(error)
    else:
        found.questions += more
        found.notes += notes
    return found


class _PlaybackByText(Playback):
    """Matches on the text alone, which holds the brief, the scene and each picture's file's hash.

    The instructions change with every check that is added, and a PDF's pixels with the machine.
    Neither matters to a reply that code is about to verify.
    """

    def _fits(self, recorded: Inputs, asked: Inputs) -> bool:
        return recorded.text == asked.text


def open_model(
    settings: ModelSettings, recording: Path | None, notify: Callable[[str], None]
) -> Model:
    """The model for `prepare` or `audit`. A replay is not recorded again."""
    provider, name = settings.route
    if provider == REPLAY:
        return Model(settings, backend=_PlaybackByText(Path(name)))
    model = Model(settings, notify=notify)
    if recording is not None:
        model.record_to(recording)
    return model
