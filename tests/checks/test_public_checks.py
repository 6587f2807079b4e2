"""What a pack can do with the public names alone: pairs, and proofs between the samples."""

import gc
import math
from pathlib import Path

import pytest
from pytest import approx
from support import attribute, box, group, ops, row

import sceneproof
from sceneproof.checks import packs
from sceneproof.checks.registry import CHECKS
from sceneproof.scene.scene import Scene

PACK = Path(__file__).parent / "pack"
CLASSES = "Headroom FireGap KeepsAway InReach Embedded SampledHeadroom Unfinished"
FIRE_GAP = {"check": "fire_gap", "select": "/World/Stack*", "target": "/World/Heater*"}


@pytest.fixture(autouse=True)
def installed_pack(tmp_path, monkeypatch):
    info = tmp_path / "site" / "site_rules-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: site-rules\nVersion: 1\n")
    entries = [f"{name} = site_rules:{name}" for name in CLASSES.split()]
    (info / "entry_points.txt").write_text("\n".join(["[sceneproof.checks]", *entries]))
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.syspath_prepend(PACK)
    packs.installed.cache_clear()
    yield
    packs.installed.cache_clear()


def cube(name, x=0.0, more=""):
    return box(name, (x, 0, 0), (x + 1, 1, 1), more)


def shown(**times):
    states = {times[state]: state for state in sorted(times, key=times.get)}
    return attribute("token", "visibility", states)


def found(each):
    return [(finding.subject, finding.other, finding.code) for finding in each.findings]


def test_every_built_in_check_is_a_public_check():
    assert len(CHECKS) >= 43
    assert all(issubclass(check, sceneproof.Check) for check in CHECKS.values())


def test_a_check_of_the_stage_takes_no_selection():
    assert list(CHECKS["duration"].model_fields) == ["seconds", "tolerance"]


def test_cached_subjects_do_not_keep_their_scene_alive(tmp_path):
    def scenes():
        gc.collect()
        return sum(type(each) is Scene for each in gc.get_objects())

    before = scenes()
    row(tmp_path, cube("Stack") + cube("Heater", 3), FIRE_GAP)
    assert scenes() <= before


def test_a_pair_check_without_measure_pair_is_not_loaded():
    assert "unfinished" not in packs.installed().checks
    assert "it lacks measure_pair" in " ".join(packs.installed().faults)


class TestPairs:
    def test_each_pair_that_is_too_near_is_a_finding(self, tmp_path):
        body = cube("Stack1") + cube("Stack2", 10) + cube("Heater1", 1.4) + cube("Heater2", 20)
        result = row(tmp_path, body, FIRE_GAP)
        assert (result.status, result.subjects.failed, result.subjects.passed) == ("FAIL", 1, 1)
        assert result.measured == approx(0.4)
        assert found(result) == [("/World/Stack1", "/World/Heater1", "fire_gap")]
        assert result.findings[0].message == "is 0.40 m from /World/Heater1; move it 0.60 m away"
        assert row(tmp_path, cube("Stack") + cube("Heater", 2.1), FIRE_GAP).status == "PASS"

    def test_a_target_that_holds_the_subject_is_measured_without_it(self, tmp_path):
        asked = FIRE_GAP | {"select": "/World/Stack", "target": "/World"}
        result = row(tmp_path, cube("Stack") + cube("Heater", 3), asked)
        assert (result.status, result.measured) == ("PASS", approx(2))

    @pytest.mark.parametrize(
        ("others", "target", "status", "code"),
        [
            ("", "/World/Heater*", "FAIL", "empty-selection"),
            ("", "/World/Stack", "UNKNOWN", "no-pair"),
            (group("Heater"), "/World/Heater", "FAIL", "absent"),
            (
                cube("Heater1", 5) + 'def Volume "Heater2" {}',
                "/World/Heater*",
                "UNKNOWN",
                "unmeasurable",
            ),
        ],
    )
    def test_it_cannot_pass_against_nothing(self, tmp_path, others, target, status, code):
        result = row(tmp_path, cube("Stack") + others, FIRE_GAP | {"target": target})
        assert (result.status, result.findings[0].code) == (status, code)

    def test_optional_does_not_excuse_one_of_its_targets(self, tmp_path):
        asked = FIRE_GAP | {"target": ["/World/Heater", "/World/Stove"], "optional": True}
        result = row(tmp_path, cube("Stack") + cube("Heater", 5), asked)
        assert (result.status, found(result)) == ("FAIL", [("/World/Stove", None, "absent")])

    def test_it_cannot_pass_on_samples(self, tmp_path):
        body = cube("Stack") + cube("Heater", 5, ops(translate={0: (0, 0, 0), 2: (1, 0, 0)}))
        result = row(tmp_path, body, FIRE_GAP | {"during": [0, 2]}, seconds=2)
        assert (result.status, result.findings[0].code) == ("UNKNOWN", "sampled-only")

    @pytest.mark.parametrize(("x", "status"), [(0.7, "PASS"), (0.9, "FAIL"), (1, "FAIL")])
    def test_overlap_is_a_depth(self, tmp_path, x, status):
        asked = {"check": "embedded", "select": "/World/A", "target": "/World/B", "min": 0.2}
        result = row(tmp_path, cube("A") + cube("B", x), asked)
        assert (result.status, result.measured) == (status, approx(1 - x, abs=1e-4))


class TestProofs:
    # Two whole turns between its only two keys: at each key, and halfway, the arm lies level.
    ARM = box("Arm", (0, -0.01, -0.01), (2, 0.01, 0.01), ops(rotateY={0: 0, 2: 720}))

    def headroom(self, tmp_path, body, most, kind="headroom", **more):
        asked = {"check": kind, "select": "/World/*", "max": most, **more}
        return row(tmp_path, body, asked, seconds=2)

    def test_a_fault_between_two_keys_is_caught(self, tmp_path):
        result = self.headroom(tmp_path, self.ARM, 1.99)
        assert result.status == "FAIL"
        (finding,) = result.findings
        assert -2 * math.sin(2 * math.pi * finding.time) == approx(finding.measured, abs=0.011)
        assert finding.measured > 1.99

    def test_a_pass_is_proved(self, tmp_path):
        result = self.headroom(tmp_path, self.ARM, 2.01)
        assert (result.status, result.interval) == ("PASS", (0, 2))

    def test_without_margins_the_same_samples_prove_nothing(self, tmp_path):
        for most in (1.99, 2.01):
            result = self.headroom(tmp_path, self.ARM, most, "sampled_headroom")
            assert (result.status, result.findings[0].code) == ("UNKNOWN", "sampled-only")

    def test_motion_with_no_margin_to_spare_is_unproved(self, tmp_path):
        slides = cube("A", more=ops(translate={0: (0, 0, 0), 2: (5, 0, 0)}))
        result = self.headroom(tmp_path, slides, 1)
        assert (result.status, result.findings[0].code) == ("UNKNOWN", "unproved")

    def test_margins_prove_nothing_about_an_animated_attribute(self, tmp_path):
        body = cube("A", more=attribute("double", "limit", {0: 2, 1: 0, 2: 2}))
        result = self.headroom(tmp_path, body, 2)
        assert (result.status, result.findings[0].code) == ("UNKNOWN", "sampled-only")

    @pytest.mark.parametrize(
        ("name", "select"), [("physics:mass", "/World/G/A"), ("limit", "/World/G")]
    )
    def test_nor_about_a_schemas_attribute_or_one_further_down(self, tmp_path, name, select):
        body = cube("A", more=attribute("float", name, {0: 2, 1: 0, 2: 2}))
        body = body.replace('"A"', '"A" (prepend apiSchemas = ["PhysicsMassAPI"])', 1)
        asked = {"check": "headroom", "select": select, "max": 2}
        result = row(tmp_path, f'def Xform "G" {{\n{body}}}', asked, seconds=2)
        assert (result.status, result.findings[0].code) == ("UNKNOWN", "sampled-only")

    def test_a_fault_counts_only_while_the_subject_is_shown(self, tmp_path):
        rises = ops(translate={0: (0, 0, 0), 2: (0, 0, 2)})
        body = cube("A", more=f"{rises}\n{shown(inherited=0, invisible=1)}")
        assert self.headroom(tmp_path, body, 2.1, hidden="exclude").status == "PASS"
        result = self.headroom(tmp_path, body, 1.99)
        assert (result.status, result.findings[0].time) == ("FAIL", approx(1, abs=0.01))

    @pytest.mark.parametrize(("least", "status"), [(0.45, "PASS"), (0.55, "FAIL")])
    def test_a_pair_is_proved_when_the_target_moves(self, tmp_path, least, status):
        body = box("Lamp", (-0.1, -0.1, 2.5), (0.1, 0.1, 2.7)) + self.ARM
        asked = {"check": "keeps_away", "select": "/World/Lamp", "target": "/World/Arm"}
        result = row(tmp_path, body, asked | {"min": least}, seconds=2)
        assert result.status == status
        assert found(result) == [("/World/Lamp", "/World/Arm", "keeps_away")] * (status == "FAIL")

    @pytest.mark.parametrize(("most", "status"), [(1.1, "PASS"), (0.9, "FAIL")])
    def test_the_target_that_suffices_may_change(self, tmp_path, most, status):
        cart = cube("Cart", more=ops(translate={0: (0, 0, 0), 2: (5, 0, 0)}))
        asked = {"check": "in_reach", "select": "/World/Cart", "target": "/World/B*", "max": most}
        result = row(tmp_path, cart + cube("B1") + cube("B2", 4), asked, seconds=2)
        assert result.status == status
        assert [each.time for each in result.findings] == [approx(0.8, abs=0.04)] * (most < 1)

    def test_no_target_suffices_while_none_is_shown(self, tmp_path):
        body = cube("Cart") + cube("B", 1, shown(inherited=0, invisible=1))
        asked = {"check": "in_reach", "select": "/World/Cart", "target": "/World/B", "max": 1}
        result = row(tmp_path, body, asked, seconds=2)
        assert (result.status, result.findings[0].code) == ("FAIL", "no-target")
