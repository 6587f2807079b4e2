"""The look code: three digits that only the image shows."""

import hashlib
import re
import secrets

MASK = "###"
"""In a recording, in place of the right code. It opens no lock."""
_SEEN = re.compile(r"""(seen["']\s*[:=]\s*["']?)([^"',}\]\n]*)""", re.IGNORECASE)
_BARE = re.compile(r"""(\bseen\s*[:=]\s*["']?)(\d{3})(?! ?\w)""", re.IGNORECASE)
"""With no quotes the word may be a description's own, as in "what is seen: a tray"."""


def new_code(text: str, last_lock: str) -> str:
    """One that is not the last, and that `text` does not happen to hold."""
    codes = [code for code in map(str, range(100, 1000)) if not opens(last_lock, code)]
    return secrets.choice([code for code in codes if code not in text] or codes)


def lock_of(code: str, salt: str | None = None) -> str:
    salt = salt or secrets.token_hex(16)
    return f"{salt}:{hashlib.sha256(f'{salt}{code}'.encode()).hexdigest()}"


def opens(lock: str, code: str | None) -> bool:
    return bool(lock) and code is not None and lock_of(code, lock.partition(":")[0]) == lock


def blanked(batch: str, lock: str = "") -> str:
    """A batch's text without the code that it quotes. One that opens `lock` leaves its mask."""

    def mark(found: re.Match[str]) -> str:
        return MASK if opens(lock, found[2].strip()) else ""

    def blank(found: re.Match[str]) -> str:
        return found[1] + (mark(found) if found[1][-1] in "\"'" else f'"{mark(found)}"')

    return _BARE.sub(lambda found: found[1] + mark(found), _SEEN.sub(blank, batch))
