"""A flag that would have no effect is an error."""

import pytest
from support import box, write_contract, write_scene

import sceneproof
from sceneproof.cli.main import main

MODEL_FLAGS = [
    ("--base-url", "http://localhost:1/v1"),
    ("--timeout", "180"),
    ("--retries", "3"),
    ("--reply-tokens", "500"),
    ("--token-budget", "1000"),
    ("--output", "native"),
]


@pytest.fixture
def files(tmp_path):
    there = {"check": "count", "select": "/World/A", "equals": 1}
    scene = write_scene(tmp_path / "scene.usda", box("A"))
    return str(scene), str(write_contract(tmp_path / "contract.json", there))


def refusal(capsys, *arguments):
    assert main(list(map(str, arguments))) == 4
    return " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize(("flag", "value"), [*MODEL_FLAGS, ("--further-views", "2")])
def test_check_refuses_a_flag_of_a_model_that_it_lacks(files, capsys, flag, value):
    assert f"{flag} has no effect without a" in refusal(capsys, "check", files[0], flag, value)


@pytest.mark.parametrize(("flag", "value"), [*MODEL_FLAGS, ("--judge-url", "http://localhost:1")])
def test_so_does_make(files, tmp_path, capsys, flag, value):
    job = "--contract", files[1], "--review", tmp_path / "r", "--out", tmp_path / "job"
    error = refusal(capsys, "make", *job, "--prompt", "A box", "--producer", "true", flag, value)
    assert f"{flag} has no effect without a" in error


def test_so_do_audit_and_the_api(files, capsys):
    assert "--retries has no effect" in refusal(capsys, "audit", files[0], "--retries", "1")
    assert "`base_url` has no effect" in sceneproof.check(files[0], base_url="http://x").error


def test_a_baseline_that_no_row_uses_is_refused(files, tmp_path, capsys):
    scene, contract = files
    review = tmp_path.parent / f"{tmp_path.name}-review"
    for command in (
        ("check", scene),
        ("check", scene, "--contract", contract),
        ("probe", scene, "--contract", contract),
        ("approve", contract, "--review", review, "--by", "Owner"),
    ):
        assert "--baseline has no effect" in refusal(capsys, *command, "--baseline", scene)
