"""Text is read as its author saved it."""

import pytest

from sceneproof.basics.files import read_text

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
