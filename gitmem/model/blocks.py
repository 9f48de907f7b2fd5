"""Splitting a note into blocks that can be shown apart, each with the lines that it depends on."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from gitmem.model import sentences
from gitmem.model.markdown import fences
from gitmem.model.notes import CORE_MARK
from gitmem.model.patterns import compiled

PASSAGE_CHARACTERS = 600
LONGEST_SENTENCE = 4000  # anything longer is data, or code
_MOST_ABOVE = 1500  # characters, which every block under them repeats

_HEADING = re.compile(r"#{1,6}\s")
_ITEM = re.compile(r"\s*(?:[-*+•]|(?P<number>[0-9]{1,9})[.)])\s")
_TABLE_RULE = re.compile(r"[\s|:-]+")
_ANNOUNCING = (":", "：", ":*", ":_", "**", "---", "===")  # or is a heading of another style
_POINTS_AHEAD = r"(?i)\b(?:following|follows|these|below)\b"
_RUN = rf"(?s).{{1,{PASSAGE_CHARACTERS}}}(?:\Z|\n)|.{{1,{PASSAGE_CHARACTERS}}}\s|.{{1,{PASSAGE_CHARACTERS}}}"

Kind = Literal["heading", "item", "row", "code", "prose"]


class Block(NamedTuple):
    """A heading, a list item, a table's row, a code block or a paragraph. Of a long one, some whole sentences."""

    kind: Kind
    text: str
    above: tuple[str, ...]  # its headings, and then its leads: "Never do this:", outer items, a table's header
    is_nested: bool = False


class _Lead(NamedTuple):
    indent: int
    kind: Kind
    text: str


def blocks(note: str) -> Iterator[Block]:
    headings: list[str] = []
    leads: list[_Lead] = []
    for kind, text in _whole_blocks(note):
        if kind == "heading":
            headings, leads = [one for one in headings if _level(one) < _level(text)], []
            yield from (Block(kind, piece, _above(headings)) for piece in _pieces(kind, text))
            headings.append(text)
            continue
        indent = _indent(text)
        while leads and not _continues(kind, indent, leads[-1]):
            leads.pop()
        above = _above([*headings, *(lead.text for lead in leads)])
        is_nested = any(lead.kind == "item" for lead in leads)
        yield from (Block(kind, piece, above, is_nested) for piece in _pieces(kind, text))
        if kind == "prose" and leads and leads[-1].kind == "prose":
            leads.pop()  # "Remember:" leads into one paragraph, or into a whole list
        is_header = kind == "row" and not (leads and leads[-1].kind == "row")
        if kind == "item" or is_header or (kind == "prose" and _leads_on(text)):
            leads.append(_Lead(indent, kind, _as_lead(kind, text)))


def is_fragment(passage: str) -> bool:
    """Say whether a passage begins or ends in the middle of something that was too long to keep whole."""
    return passage.endswith(f" {sentences.CUT}") or f"\n{sentences.CUT}" in f"\n{passage}"


def _whole_blocks(note: str) -> Iterator[tuple[Kind, str]]:
    kind: Kind = "prose"
    lines: list[str] = []
    fence = ""
    for line in note.lstrip().removeprefix(CORE_MARK).split("\n"):
        was_in_code, fence = bool(fence), fences.open_after(line, fence, nested=True)
        if not was_in_code:
            begun = "code" if fence and not _ITEM.match(line) else _begun_by(line, kind, lines)
            if lines and (begun or not line.strip()):
                yield kind, "\n".join(lines).rstrip()
                lines = []
            kind = begun or kind
        if was_in_code or line.strip():
            lines.append(line)
    if lines:
        yield kind, "\n".join(lines).rstrip()


def _begun_by(line: str, kind: Kind, lines: list[str]) -> Kind | None:
    """Return the kind of block that the line begins, or None if it goes on with the `lines` so far."""
    if _HEADING.match(line):
        return "heading"
    if line.lstrip().startswith("|"):
        return None if kind == "row" and lines and _TABLE_RULE.fullmatch(line) else "row"
    is_wrapping = bool(lines) and kind in ("prose", "item")
    if item := _ITEM.match(line):
        # A wrapped sentence may happen to go on with "2024. ", which is why Markdown wants a list to start at 1.
        is_chance = is_wrapping and kind == "prose" and item["number"] not in (None, "0", "1")
        return None if is_chance else "item"
    return None if is_wrapping else "prose"


def _continues(kind: Kind, indent: int, lead: _Lead) -> bool:
    if lead.kind == "item":
        return indent > lead.indent + 1 or (kind != "item" and lead.text.endswith((":", "：")))
    if lead.kind == "row":
        return kind == "row"
    return indent >= lead.indent and (kind != "prose" or lead.text.endswith(_ANNOUNCING))


def _leads_on(paragraph: str) -> bool:
    """Say whether a paragraph's last sentence is unfinished, or speaks of what follows."""
    if not paragraph.rstrip("*_)\"'”").endswith((".", "!", "。", "！")):
        return True
    return bool(compiled(_POINTS_AHEAD).search(sentences.split(paragraph)[-1]))


def _as_lead(kind: Kind, text: str) -> str:
    is_whole = kind != "prose" and len(text) <= PASSAGE_CHARACTERS
    return text if is_whole else sentences.split(text)[-1]


def _above(lines: list[str]) -> tuple[str, ...]:
    return tuple(lines) if sum(map(len, lines)) <= _MOST_ABOVE else (sentences.CUT,)


def _pieces(kind: Kind, text: str) -> Iterator[str]:
    """Cut prose between sentences, and code at blank lines. Only what is still far too long is cut anywhere."""
    if len(text) <= PASSAGE_CHARACTERS or kind == "row":
        parts = [text]
    elif kind == "code":
        parts = sentences.joined(re.split(r"(?<=\n\n)", text), PASSAGE_CHARACTERS)
    else:
        parts = sentences.pieces(text, PASSAGE_CHARACTERS)
    for part in filter(None, map(str.rstrip, parts)):
        runs = compiled(_RUN).findall(part) if len(part) > LONGEST_SENTENCE else [part]
        for number, run in enumerate(runs, 1):
            before, after = f"{sentences.CUT} " * (number > 1), f" {sentences.CUT}" * (number < len(runs))
            yield before + run.rstrip() + after


def _indent(text: str) -> int:
    return len(text[: len(text) - len(text.lstrip())].expandtabs(4))


def _level(heading: str) -> int:
    return len(heading) - len(heading.lstrip("#"))
