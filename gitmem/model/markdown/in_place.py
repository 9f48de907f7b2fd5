"""Changing the facts and relations of a person's own document, and nothing else in it."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from gitmem.model.entity import Fact, Relation
from gitmem.model.markdown import body
from gitmem.model.markdown.bullets import parse_fact, parse_relation, render_fact, render_relation

_Item = Fact | Relation
_Piece = tuple[_Item | None, str]  # a bullet or any other line, as it is written

# A numbered line, or another heading than those of the two lists, somewhere after one of those.
_LIST_HEADING = re.compile(r"(?im)^##[ \t]+(?:observations|relations):?[ \t]*$")
_OF_A_DOCUMENT = re.compile(r"(?im)^(?: {0,3}[0-9]{1,9}[.)]\s|#{1,6}\s(?![ \t]*(?:observations|relations):?[ \t]*$))")


def edited(text: str, new: body.Body, shows_marks: bool) -> str | None:
    """Give a body these facts and relations where its lists stand, and whatever its note has gained at the end.

    Return None unless it needs that, as it does if a list is numbered or another heading follows it. The result may
    not read as `new`, so the caller checks it.
    """
    if not ((heading := _LIST_HEADING.search(text)) and _OF_A_DOCUMENT.search(text, heading.end())):
        return None

    def bullets(items: Sequence[_Item]) -> list[str]:
        return [render_fact(one, shows_marks) if isinstance(one, Fact) else render_relation(one) for one in items]

    old, pieces = body.parse(text), _pieces(text)
    ending = [new.note.removeprefix(old.note).strip("\n") + "\n"] if new.note != old.note else []
    for title, before, after in (("Observations", old.facts, new.facts), ("Relations", old.relations, new.relations)):
        if after and not before:
            ending.append(body.render_list(title, bullets(after)))
        elif before != after:
            for place, written, added in _changes(pieces, before, after):
                pieces[place] = None, written + "".join(map(body.listed, bullets(added))) + _gap(pieces[place][1])
    return "\n".join(["".join(written for _, written in pieces), *ending])


def _pieces(text: str) -> list[_Piece]:
    return [
        (
            (parse_fact if kind == "observations" else parse_relation)(bullet) if bullet else None,
            "\n".join(lines) + "\n",
        )
        for kind, section in body.sections_of(text.removesuffix("\n").split("\n"))
        for bullet, lines in section
    ]


def _changes(pieces: list[_Piece], old: Sequence[_Item], new: Sequence[_Item]) -> list[tuple[int, str, list[_Item]]]:
    """List the place of each bullet of one list, with what stays of it and the items that are to follow it."""
    had, has = set(old), set(new)
    places = [place for place, (item, _) in enumerate(pieces) if item in had]
    first_place = {pieces[place][0]: place for place in reversed(places)}
    following: dict[int, list[_Item]] = {place: [] for place in places}
    for kind, _, end, start_of_new, end_of_new in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            is_appended = kind == "insert" and end == len(old)
            following[places[-1] if is_appended else first_place[old[end - 1]]] += new[start_of_new:end_of_new]
    return [(at, pieces[at][1].rstrip() + "\n" if pieces[at][0] in has else "", following[at]) for at in places]


def _gap(bullet: str) -> str:
    """Return the blank lines that follow a bullet."""
    return bullet[len(bullet.rstrip()) :].partition("\n")[2]
