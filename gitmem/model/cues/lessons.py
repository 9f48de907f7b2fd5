"""Whether a prompt looks like a correction, a preference or a standing rule. This only decides when to ask."""

import re
from itertools import pairwise

from gitmem.model.cues import lesson_phrases as known

_READ_CHARACTERS = 1000  # at each end of a prompt, where a person's own words stand around what they have pasted


def looks_like_a_lesson(prompt: str) -> bool:
    typed = "\n".join(prompt.split("```")[::2])
    if len(typed) > 2 * _READ_CHARACTERS:
        typed = f"{typed[:_READ_CHARACTERS]}\n{typed[-_READ_CHARACTERS:]}"
    typed = re.sub(r'"[^"\n]*"|`[^`\n]*`', "x", typed.lower().replace("'", "").replace("’", ""))
    if not typed.isascii() and any(phrase in typed for phrase in known.UNSPACED):
        return True
    lines = (line for line in typed.split("\n") if not _is_pasted(line))
    return any(_tells(sentence) for line in lines for sentence in re.split(r"(?<=[.!?]) ", line))


def _is_pasted(line: str) -> bool:
    label = line.partition(": ")[0] if ": " in line else ""
    return line.startswith(("  ", "\t", ">", "<")) or any(word in label for word in ("error", "warning", "exception"))


def _tells(sentence: str) -> bool:
    clauses = [words for clause in re.split(r"[,;:] | [-–—] ", sentence) if (words := re.findall(r"\w+", clause))]
    said = _spaced([word for words in clauses for word in words])
    if not clauses or any(phrase in said for phrase in known.FOR_NOW):
        return False
    if clauses[0][0] in known.ASKING and not said.startswith((" do not ", " how many times ", " would be ")):
        return False
    return (
        any(phrase in said for phrase in known.TELLING)
        or any(map(_orders, clauses))
        or _has_custom(clauses)
        or _contrasts(clauses)
    )


def _orders(words: list[str]) -> bool:
    """Say whether a clause opens as an order does, or as "no mocks in tests" does."""
    start = next((n for n, word in enumerate(words) if word not in known.LEADING_UP), len(words))
    opening = _spaced(words[start:])
    if opening.startswith(known.OPENING):
        return not opening.startswith(known.NOT_OPENING)
    return words[start - 1 : start] == ["no"] and bool(
        {"in", "outside", "anywhere", "for", "on", "please"} & {*words[2:5]}
    )


def _has_custom(clauses: list[list[str]]) -> bool:
    """Say whether a clause tells what "we" do, or what "you" have done."""
    for words in clauses:
        for (before, word), (_, after) in pairwise(pairwise(["", *words])):
            if before in known.ASKING or before in ("can", "could", "that", "what", "why", "if", "so", "as", "like"):
                continue
            if word == "we" and after not in known.NOT_A_CUSTOM:
                return True
            if word in ("you", "youve") and (after in known.DONE_WRONG or after.endswith("ed")):
                return before in ("", *known.LEADING_UP)
    return False


def _contrasts(clauses: list[list[str]]) -> bool:
    """Say whether one thing is set against another, as in "factories not fixtures"."""
    return any(
        word == "not"
        and before not in known.DENYING
        and after not in known.DENIED
        and not after.endswith(("ing", "ed"))
        for words in clauses
        for (before, word), (_, after) in pairwise(pairwise(words))
    )


def _spaced(words: list[str]) -> str:
    return f" {' '.join(words)} "
