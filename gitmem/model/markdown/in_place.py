"""Changing the facts and relations of a person's own document, and nothing else in it."""

import re
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

from gitmem.model.entity import Fact, Relation
from gitmem.model.markdown import body
from gitmem.model.markdown.bullets import parse_fact, parse_relation, render_fact, render_relation

_Item = Fact | Relation

_LIST_HEADING = re.compile(r"(?im)^##[ \t]+(?:observations|relations):?[ \t]*$")
# A numbered line, or another heading than those of the two lists.
_OF_A_DOCUMENT = re.compile(r"(?im)^(?: {0,3}[0-9]{1,9}[.)]\s|#{1,6}\s(?![ \t]*(?:observations|relations):?[ \t]*$))")


class _Piece(NamedTuple):
    """A bullet, or any other line."""

    item: _Item | None
    written: str
    gap: str = ""  # the blank lines after a bullet


def edited(text: str, new: body.Body, shows_marks: bool) -> str | None:
    """Make a body say `new`, with its lists where they stand and its bullets as they are written.

    Return None unless it needs that, as it does if a list is numbered or another heading follows it. The result may
    not read as `new`, so the caller checks it.
    """
    if not ((heading := _LIST_HEADING.search(text)) and _OF_A_DOCUMENT.search(text, heading.end())):
        return None

    def bullet_of(item: _Item) -> str:
        return render_fact(item, shows_marks) if isinstance(item, Fact) else render_relation(item)

    old, pieces, ending = body.parse(text), _pieces(text), []
    if new.note.count("\n") == old.note.count("\n"):
        lines = dict(zip(old.note.split("\n"), new.note.split("\n"), strict=True))
        pieces = [one._replace(written=lines[one.written]) if one.written in lines else one for one in pieces]
    else:  # it may have been appended to
        ending.append(new.note.removeprefix(old.note).strip("\n") + "\n")
    for title, before, after in (("Observations", old.facts, new.facts), ("Relations", old.relations, new.relations)):
        if before:
            pieces = _with_items(pieces, before, after, bullet_of)
        elif after:
            ending.append(body.render_list(title, map(bullet_of, after)))
    return "\n".join(["".join(f"{one.written}\n{one.gap}" for one in pieces), *ending])


def _pieces(text: str) -> list[_Piece]:
    pieces = []
    for kind, section in body.sections_of(text.removesuffix("\n").split("\n")):
        for bullet, lines in section:
            item = (parse_fact if kind == "observations" else parse_relation)(bullet) if bullet else None
            written = "\n".join(lines).rstrip("\n")
            pieces.append(_Piece(item, written, "\n".join(lines)[len(written) :]))
    return pieces


def _with_items(
    pieces: list[_Piece], old: Sequence[_Item], new: Sequence[_Item], bullet_of: Callable[[_Item], str]
) -> list[_Piece]:
    """Change one list. An item that takes another's place keeps its number, and the other new ones come last."""
    had, has = set(old), set(new)
    heirs = {was: now for was, now in zip(old, new, strict=False) if was not in has and now not in had}
    placed = {*had, *heirs.values()}
    added = [_Piece(one, body.listed(bullet_of(one)).rstrip("\n")) for one in new if one not in placed]

    def as_it_will_be(piece: _Piece) -> list[_Piece]:
        if piece.item in heirs:
            marker = piece.written.split()[0]
            return [piece._replace(written=marker + body.listed(bullet_of(heirs[piece.item]))[1:-1])]
        return [] if piece.item in had and piece.item not in has else [piece]

    last = max(number for number, piece in enumerate(pieces) if piece.item in had)
    up_to_last = [*pieces[:last], pieces[last]._replace(gap="")]
    gap = [_Piece(None, "", pieces[last].gap[1:])] if pieces[last].gap else []
    return [*chain.from_iterable(map(as_it_will_be, up_to_last)), *added, *gap, *pieces[last + 1 :]]
