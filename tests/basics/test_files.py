"""Text is read as its author saved it."""

import random

import pytest

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import decoded, read_text

TEXTS = [
    "says: 标签清晰吗\n",
    "id: a\nsays: 前面の扉は閉じる\n",
    "says: Größe 5 °C – läuft\n",
    "id: a\n",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", TEXTS)
def test_unicode_is_never_garbled(tmp_path, text, encoding):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "file") == text


def test_valid_utf_8_is_never_taken_for_a_code_page():
    chance = random.Random(1)
    scripts = [(0xA1, 0xFF), (0x391, 0x3C9), (0x410, 0x44F), (0x2010, 0x2027), (0x4E00, 0x9FA0)]
    for _ in range(1000):
        low, high = chance.choice(scripts)
        word = "".join(chr(chance.randint(low, high)) for _ in range(chance.randint(1, 4)))
        text = chance.choice(["{}", "x: 90{}\n", "tag,x\nP{},1\n"]).format(word)
        assert decoded(text.encode(), "file") == text


@pytest.mark.parametrize(
    "text", ["tag\nÅÄÖ\n", "x: 90°\n", "café", "a\n" * 200_000 + "Süd\n"], ids=len
)
def test_the_windows_code_page_is_read(text):
    assert decoded(text.encode("cp1252"), "file") == text


def test_what_is_not_text_is_named():
    with pytest.raises(InputError, match=r"a\.png is not text"):
        decoded(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a.png")
