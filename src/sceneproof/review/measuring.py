"""The half of a check that needs the scene. `resolving` is the other."""

from contextlib import suppress
from dataclasses import replace

from sceneproof.acceptance import runner
from sceneproof.acceptance.contract import Contract
from sceneproof.acceptance.declared import DeclaredItem
from sceneproof.acceptance.opening import conversion_of, require_unchanged
from sceneproof.acceptance.result import DeliveredFile, Inventory, Unmeasured
from sceneproof.acceptance.rows import Assessed, error_row
from sceneproof.basics import wording
from sceneproof.basics.deadlines import in_time
from sceneproof.basics.errors import InputError
from sceneproof.basics.limits import PastLimitError
from sceneproof.basics.progress import Progress
from sceneproof.checks.context import Context
from sceneproof.geometry.boxes import union
from sceneproof.review.capturing import Capturer, plan_captures
from sceneproof.review.features import SceneFeatures
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.measured import Description, FeatureSurvey, MeasuredScene, Mode
from sceneproof.review.records import Features, baseline_of
from sceneproof.review.scope import scope_of
from sceneproof.scene import diagnostics
from sceneproof.scene.files.bundle import Bundle
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import select_prims
from sceneproof.scene.shapes import PolygonMesh, Surface, Unmeasurable

_MOST_DESCRIBED = 8


def measure(
    bundle: Bundle,
    baseline: Bundle | None,
    context: Context | None,
    *,
    contract: Contract | None,
    declared: list[DeclaredItem],
    folder: ReviewFolder,
    mode: Mode,
    drawing: bool,
    progress: Progress,
) -> tuple[MeasuredScene, list[Assessed]]:
    """Runs the checks and rules, and draws what the questions need. It reads no decision.

    `context` is None if the scene cannot be opened. The rows with their curves and simulations
    are given apart, because those go on reading the scene.
    """
    rows = runner.run(bundle, context, contract, progress, measuring=mode != "judge")
    require_unchanged(bundle, baseline)  # Before any picture is kept under this revision.
    plan = None
    if contract and context:
        try:
            plan = plan_captures(contract, context, drawing)
            Capturer(plan, context, folder).capture_all(progress)
        except Exception as error:  # It costs the questions' rows, and no other.
            plan, asked = None, ("ask", "evidence")
            rows = [error_row(each.row, error) if each.row.kind in asked else each for each in rows]
    items = [*(contract.declared if contract else ()), *declared]
    with suppress(InputError):  # Resolving reports a record that cannot be read.
        items += (item for record in folder.declarations for item in record.items)
    selections = dict.fromkeys(item.about for item in items if item.about)
    on_disk = bundle.path.is_relative_to(bundle.root)  # A stage in memory may lie nowhere.
    name = bundle.path.relative_to(bundle.root).as_posix() if on_disk else bundle.path.name
    compared = baseline_of(baseline) if baseline else None
    measured = MeasuredScene(
        name=name,
        root=bundle.root,
        revision=bundle.revision,
        inventory=_take_inventory(bundle, context.scene if context else None),
        conversion=conversion_of(bundle),
        mode=mode,
        contract=contract,
        scope=scope_of(contract, compared) if contract else None,
        baseline=compared,
        declared=declared,
        rows=[replace(each, curves={}, simulations={}) for each in rows],
        plan=plan,
        survey=_survey(context, contract, folder) if context else None,
        descriptions={each: _describe(each, context) for each in selections} if context else None,
    )
    return measured, rows


def _survey(context: Context, contract: Contract | None, folder: ReviewFolder) -> FeatureSurvey:
    if not folder.exists:  # There is no approval to compare with, so the work is saved.
        return FeatureSurvey(error="it was measured without a review folder")
    try:
        found = SceneFeatures(context)
        return FeatureSurvey(found.features, found.uncovered(contract) if contract else Features())
    except Exception as error:
        return FeatureSurvey(error=diagnostics.cause(error).rstrip("."))


def _describe(about: str, context: Context) -> Description:
    try:
        return Description(_sizes(about, context), _absences(about, context))
    except PastLimitError:
        raise
    except Exception as error:
        cause = diagnostics.cause(error).rstrip(".")
        return Description(caveats=[f"It is about {about}, which could not be measured: {cause}."])


def _absences(about: str, context: Context) -> list[str]:
    prims = select_prims(context.scene, about)
    if not (prims.subjects or prims.absent):
        return [f"It is about {about}, which matches nothing."]
    return [f"It is about {path}, which {why}." for path, why in prims.absent.items()]


def _sizes(about: str, context: Context) -> list[str]:
    scene, facts = context.scene, []
    subjects = context.select(scene, about, scene.clock.whole, False).subjects
    for subject in subjects[:_MOST_DESCRIBED]:
        if parts := subject.parts_at(0.0):
            low, high = union(boxes_of(parts, 0.0))
            size = wording.size((high - low).round(3).tolist())
            centre = wording.point(((low + high) / 2).round(3).tolist())
            facts.append(f"{subject.path} measures {size}, at {centre}")
    if len(subjects) > _MOST_DESCRIBED:
        facts.append(f"{about} matches {len(subjects):,} subjects in all")
    return facts


def _take_inventory(bundle: Bundle, scene: Scene | None) -> Inventory:
    files = [DeliveredFile(path=f.path, bytes=f.bytes, sha256=f.sha256) for f in bundle.files]
    if scene is None:
        return Inventory(files=files)
    try:
        return in_time("taking the inventory", lambda: _inventory_of(scene, files))
    except PastLimitError:
        raise
    except Exception:  # The rules met the same fault, and have reported it as ERROR rows.
        return Inventory(files=files)


def _inventory_of(scene: Scene, files: list[DeliveredFile]) -> Inventory:
    layout = scene.layout
    nodes = [node for each in (layout, *layout.prototypes.values()) for node in each.nodes.values()]
    shapes = [part.shape for part in scene.visible_parts]
    forms = [shape.cage.at(0.0) for shape in shapes if isinstance(shape, Surface)]
    unmeasured = {
        part.path: part.shape.reason
        for part in layout.parts
        if isinstance(part.shape, Unmeasurable) and part.shown.ever(scene.clock.whole)
    }
    bounds = None if scene.bounds is None else scene.bounds.round(9).tolist()
    return Inventory(
        files=files,
        prims=len(layout.nodes),
        gprims=len(shapes),
        triangles=sum(form.faces.triangle_count for form in forms if isinstance(form, PolygonMesh)),
        materials=len({node.path for node in nodes if node.type == "Material"}),
        cameras=[node.path for node in layout.nodes.values() if node.type == "Camera"],
        moving=sum(part.changes for part in layout.parts),
        bounds=bounds,
        meters_per_unit=scene.meters_per_unit,
        up_axis="XYZ"[scene.up],
        rate=scene.clock.rate,
        duration=scene.clock.duration,
        unmeasured=[Unmeasured(path=path, reason=reason) for path, reason in unmeasured.items()],
    )
