"""delivery.variants: the variants that are not selected are sound too."""

from collections import deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

from pxr import Usd

from sceneproof.basics import wording
from sceneproof.checks.delivery.bindings import check_bindings
from sceneproof.checks.delivery.meshes import check_meshes
from sceneproof.checks.delivery.survey import Fault, Faults, survey
from sceneproof.checks.outcome import Outcome, rule, undecided
from sceneproof.scene.diagnostics import quiet
from sceneproof.scene.files.composition import VariantChoice
from sceneproof.scene.scene import Scene

_RULES = (check_meshes, check_bindings)
_LEAST_BUDGET, _BUDGET_SHARE = 2000, 0.1
"""How many prims are read in all variants together: that many, or that share of the scene's."""
_OPENING = 30
"""Opening a stage costs as much as reading this many prims."""


@dataclass(frozen=True, slots=True)
class _Variant:
    choices: tuple[VariantChoice, ...]
    """The last is the variant itself. The others bring in the prim or the set that it is of."""
    size: int
    """The prims beneath its prim, with the present selection."""


@rule("delivery.variants", "Variants that are not selected have sound meshes and bindings")
def check_variants(scene: Scene) -> Outcome:
    """Fails on a variant that would not compose, or would fail `delivery.meshes` or `.bindings`.

    Each variant of each set is tried once, with the other sets as selected, however many copies of
    its asset there are. The smallest go first. Those that are left once 2,000 prims, or a tenth of
    the scene's, have been read are UNKNOWN.
    """
    search, faults, inspected = _VariantSearch(scene), Faults(), 0
    waiting = deque(sorted(search.variants_in(scene, ()), key=lambda variant: variant.size))
    budget = max(_LEAST_BUDGET, _BUDGET_SHARE * len(survey(scene)))
    while waiting and waiting[0].size <= budget:
        choices = waiting[0].choices
        with quiet():
            if (opened := scene.bundle.variant_stage(choices)) is None:
                break
            other = Scene.of_stage(opened[0], scene.roots)
            found = [(each.subject, (each.code, each.message)) for each in opened[1]]
            found += _faults_of(other, choices[-1].path)
            waiting.popleft()
            waiting += search.variants_in(other, choices)
        inspected, budget = inspected + 1, budget - _OPENING - len(survey(other))
        named = " and ".join(f'{each.variant_set} = "{each.variant}"' for each in choices)
        for subject, (code, message) in found:
            if (subject, (code, message)) not in search.present_faults:
                fact = f"has a variant, {named}, in which {subject} {message}"
                faults.add(choices[-1].path, (code, fact))
    outcome = faults.outcome(inspected)
    if waiting:
        left = wording.counted(len(waiting), "variant")
        message = f"has {left} too large or too many to try. Select one and check the scene again"
        outcome.measurements.append(undecided(scene.bundle.path.name, "not-tried", message))
        outcome.inspected = (outcome.inspected or 0) + 1
    return outcome


def _faults_of(scene: Scene, root: str = "") -> Iterator[tuple[str, Fault]]:
    for each in _RULES:
        for found in each.evaluate(scene).measurements:
            if f"{found.subject.partition('[')[0]}/".startswith(f"{root}/"):
                yield found.subject, (found.code, found.message)


class _VariantSearch:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._seen: set[Hashable] = set()

    @cached_property
    def present_faults(self) -> set[tuple[str, Fault]]:
        """Those that the other rules report already."""
        problems = {
            (each.subject, (each.code, each.message)) for each in self._scene.bundle.problems
        }
        return {*problems, *_faults_of(self._scene)}

    def variants_in(self, scene: Scene, outer: tuple[VariantChoice, ...]) -> Iterator[_Variant]:
        """The unselected variants of the sets that have not been met yet."""
        prototypes = set()
        for entry in survey(scene):
            prim = entry.node.prim
            if not prim.HasVariantSets() or (prototype := prim.GetPrototype()) in prototypes:
                continue
            if prototype:
                prototypes.add(prototype)
            specs = prim.GetPrimStack()
            for name in prim.GetVariantSets().GetNames():
                key = name, *((x.layer.identifier, x.path) for x in specs if name in x.variantSets)
                if key in self._seen:
                    continue
                self._seen.add(key)
                choices = prim.GetVariantSet(name)
                size = sum(1 for _ in Usd.PrimRange(prim, Usd.TraverseInstanceProxies()))
                for variant in choices.GetVariantNames():
                    if variant != choices.GetVariantSelection():
                        yield _Variant(
                            (*outer, VariantChoice(entry.node.path, name, variant)), size
                        )
