"""The words in users' labels: classes, people and the sides of a split."""

import unicodedata

from mfhodg.datasets.clips import BACKGROUND

SIDES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class Spellings:
    """Makes "Walk" and "walk" one name, under the spelling that came first."""

    def __init__(self) -> None:
        self._first = {BACKGROUND: BACKGROUND}

    def __getitem__(self, name: str) -> str:
        plain = unicodedata.normalize("NFC", " ".join(name.split()))
        return self._first.setdefault(plain.casefold(), plain)
