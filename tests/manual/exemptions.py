"""The commands that `test_commands.py` does not run, and why."""

import re

# Page, section (None for all), how many commands that is, and the test that runs them.
RUN_ELSEWHERE = [
    ("docs/walkthrough.md", None, 7,
     "advisers/test_walkthrough.py::test_the_recordings_take_the_panel_to_accept"),
    ("docs/review.md", "An example of triage", 6,
     "review/test_walkthrough.py::test_the_dairy_goes_through_triage_to_accept"),
    ("docs/make.md", None, 3,
     "make/test_example.py::test_from_the_brief_through_a_rejection_to_accept"),
]  # fmt: skip

# These are only parsed: the files, flags and extras that they name must exist.
NOT_RUN = {
    r"sceneproof world replay examples/built/\S+ \S+": "builder/test_built_examples.py replays all",
    r"pip install \S+": "It installs. scripts/try_install.py tries that",
    r"python scripts/try_install\.py .*": "It installs, and compiles for minutes",
    r"scripts/uv (venv|pip) .*": "It installs a benchmark's peer",
    r"(scripts/uv run|python) benchmarks/.*": "A benchmark takes minutes",
    r"(scripts/uv run|python) studies/.*": "A full study takes minutes, or a model",
    r"(\w+=\S+ )?scripts/uv run pytest .*|bash \.ci/run": "It runs these tests",
    r"python -m venv converters|converters/bin/.*": "The robot converters bring their own USD",
    r"llama-server .*": "It is llama.cpp's, and needs a model's weights",
}


def is_elsewhere(command):
    places = {(page, section) for page, section, _, _ in RUN_ELSEWHERE}
    return bool(places & {(command.page, None), (command.page, command.section)})


def is_exempt(command):
    return any(re.fullmatch(pattern, str(command)) for pattern in NOT_RUN)
