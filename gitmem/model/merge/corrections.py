"""What became of the facts that one side of a merge no longer has."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from gitmem.model.diff import hunks
from gitmem.model.markdown.links import blanked

_TYPO = 0.85  # how alike two texts must be, where history does not say that one corrects the other
_MOST_COMPARED = 400  # pairs, in one place of a list
_LONGEST = 500  # characters


class Removals(NamedTuple):
    corrected: dict[str, str]  # by the old text
    displaced: dict[str, str]  # the new fact that stands in the place of each, and may or may not correct it


def removals(base: list[str], side: list[str], stated: Mapping[str, str]) -> Removals:
    """Pair facts with their corrections: those that history has `stated`, and those that only mend a link or a typo."""
    found, had, has = Removals({}, {}), set(base), set(side)
    new = {blanked(text): text for text in side if text not in had}
    for text in (text for text in base if text not in has):
        if (correction := new.get(stated.get(blanked(text), blanked(text)))) is not None:
            found.corrected[text] = correction
    had.update(found.corrected.values())
    for hunk in hunks(base, side):
        gone = [text for text in base[hunk.start : hunk.end] if text not in has and text not in found.corrected]
        came = [text for text in hunk.lines if text not in had]
        if len(gone) * len(came) <= _MOST_COMPARED:
            for text in list(gone):
                if (correction := next((one for one in came if _is_respelling(text, one)), None)) is not None:
                    found.corrected[text] = correction
                    gone.remove(text)
                    came.remove(correction)
        found.displaced.update(zip(gone, came + came[-1:] * len(gone), strict=False))
    return found


def _is_respelling(old: str, new: str) -> bool:
    from difflib import SequenceMatcher

    has_same_numbers = re.findall(r"\d+", old) == re.findall(r"\d+", new)
    return has_same_numbers and SequenceMatcher(None, old[:_LONGEST], new[:_LONGEST], autojunk=False).ratio() >= _TYPO
