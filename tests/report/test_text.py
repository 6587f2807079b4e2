import pytest

from sceneproof.report import text


@pytest.mark.parametrize(
    ("value", "unit", "words"),
    [
        (0.06, "m", "60 mm"),
        (1.25, "m", "1.25 m"),
        ([0.24, 0.16, 0.0], "m", "0.24 × 0.16 × 0 m"),
        ([2.0, 0.16, 0.0], "m", "2 × 0.16 × 0 m"),
        (90.0, "°", "90°"),
        (0.5, "m/s", "0.5 m/s"),
        (12000, None, "12,000"),
        (0, None, "0"),
        (None, "m", ""),
        (float("inf"), "m", "inf m"),
    ],
)
def test_quantities_carry_their_unit(value, unit, words):
    assert text.quantity(value, unit) == words


def test_unseen_characters_are_escaped_and_other_scripts_kept():
    assert text.visible("Tür 門\x1b\n\u202e\udc80") == "Tür 門\\x1b\\n\\u202e\\udc80"


def test_endless_text_keeps_both_ends():
    shown = text.visible("start" + "x" * 1_000_000 + "end")
    assert len(shown) <= text.LONGEST
    assert shown.startswith("start")
    assert shown.endswith("end")


def test_a_move_names_only_the_axes_that_it_uses():
    assert text.move((0.03, 1e-12, -1.5)) == "+30 mm along x and -1.5 m along z"
