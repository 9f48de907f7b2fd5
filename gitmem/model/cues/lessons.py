"""Whether a prompt looks like a correction, a preference or a standing rule. This only decides when to ask."""

import re
from itertools import pairwise

from gitmem.model.cues import lesson_phrases as known

_READ_CHARACTERS = 1000  # at each end of a prompt, where a person's own words stand around what they have pasted
_MOST_HINTED = 45  # words; a longer prompt has some hint by chance

Clauses = list[list[str]]  # the words of each clause of a sentence


def looks_like_a_lesson(prompt: str) -> bool:
    typed = "\n".join(prompt.split("```")[::2]).strip()
    typed = typed[1:-1] if typed[:1] == typed[-1:] == '"' else typed  # as `opencode run` sends it
    if len(typed) > 2 * _READ_CHARACTERS:
        typed = f"{typed[:_READ_CHARACTERS]}\n{typed[-_READ_CHARACTERS:]}"
    typed = re.sub(r'"[^"\n]*"|`[^`\n]*`', "x", typed.lower().replace("'", "").replace("’", ""))
    if not typed.isascii() and any(phrase in typed for phrase in known.UNSPACED):
        return True
    lines = [line for line in typed.split("\n") if not _is_pasted(line)]
    sentences = list(filter(None, (_clauses(one) for line in lines for one in re.split(r"(?<=[.!?]) ", line))))
    lasting = [one for one in sentences if not _has(one, known.FOR_NOW)]
    if any(_has(one, known.TELLING) for one in lasting):
        return True
    stated = [one for one in lasting if not _is_question(one)]
    if any(_orders(words, ("never", "always")) or _reproaches(words) for one in stated for words in one):
        return True
    if not stated or _is_about_the_task(sentences):
        return any(_orders(one[0]) for one in stated[1:])
    return any(_has(one, known.HINTING) or any(map(_hints, one)) for one in stated)


def _is_pasted(line: str) -> bool:
    label = line.partition(": ")[0] if ": " in line and line.count(" ", 0, line.index(": ")) < 3 else ""
    return line.startswith(("  ", "\t", ">", "<", "$")) or any(
        word in label for word in ("error", "warning", "exception")
    )


def _clauses(sentence: str) -> Clauses:
    return [words for clause in re.split(r"[,;:] | [-–—] ", sentence) if (words := re.findall(r"\w+", clause))]


def _has(sentence: Clauses, phrases: tuple[str, ...]) -> bool:
    said = f" {' '.join(word for words in sentence for word in words)} "
    return any(phrase in said for phrase in phrases)


def _is_question(sentence: Clauses) -> bool:
    return sentence[0][0] in known.ASKING and sentence[0][:2] not in (["do", "not"], ["would", "be"], ["were", "a"])


def _is_about_the_task(sentences: list[Clauses]) -> bool:
    """Say whether a prompt sets a task, reports a fault, or is too long for a mere hint to tell anything."""
    opening = _without_lead(sentences[0][0])[:1]
    is_long = sum(len(words) for one in sentences for words in one) > _MOST_HINTED
    return is_long or bool(known.TASKS.intersection(opening)) or any(_has(one, known.REPORTING) for one in sentences)


def _hints(words: list[str]) -> bool:
    """Say whether a clause orders, tells what "we" do, or sets one thing against another."""
    first, second, *_ = *_without_lead(words), "", ""
    if first == "we":
        return second not in known.NOT_A_CUSTOM and not second.endswith("ed")
    is_ban = words[0] == "no" and bool({"in", "outside", "anywhere", "for", "on", "please"} & {*words[2:5]})
    return is_ban or _orders(words) or _contrasts(words)


def _reproaches(words: list[str]) -> bool:
    first, second, *_ = *_without_lead(words), "", ""
    return first in ("you", "youve") and (second in known.DONE_WRONG or (second.endswith("ed") and second != "need"))


def _orders(words: list[str], openings: tuple[str, ...] = ()) -> bool:
    """Say whether a clause opens as a standing order does, or only with one of these words."""
    rest = _without_lead(words)
    said = f" {' '.join(rest)} "
    is_order = rest[:1] and rest[0] in openings if openings else said.startswith(known.OPENING)
    return bool(is_order) and len(rest) > 1 and not said.startswith(known.NOT_OPENING) and not rest[1].isdigit()


def _contrasts(words: list[str]) -> bool:
    """Say whether one thing is set against another, as in "factories not fixtures"."""
    around = ((before, after) for (before, word), (_, after) in pairwise(pairwise(["", *words])) if word == "not")
    return any(
        before not in known.DENYING
        and after not in known.DENIED
        and not (after.endswith(("ing", "ed")) or after.isdigit())
        for before, after in around
    )


def _without_lead(words: list[str]) -> list[str]:
    return words[next((n for n, word in enumerate(words) if word not in known.LEADING_UP), len(words)) :]
