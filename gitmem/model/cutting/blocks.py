"""Splitting a note into blocks that can be shown apart, each with the lines that it depends on."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from gitmem.model.cutting import sentences
from gitmem.model.markdown import fences
from gitmem.model.patterns import compiled
from gitmem.model.text import CORE_MARK

PASSAGE_CHARACTERS = 600
LONGEST_SENTENCE = 4000  # or code block, or row
_MOST_ABOVE = 1500  # characters, which every block under them repeats

_HEADING = re.compile(r"#{1,6}\s")
_ITEM = re.compile(r"\s*(?:[-*+•]|(?P<number>[0-9]{1,9})[.)])\s")
_TABLE_RULE = re.compile(r"[\s|:-]+")
_BOLD_LINE = re.compile(r"(\*\*\*?|__)(?:(?!\1).)+\1[:：]?\s*")
_UNDERLINE = re.compile(r" {0,3}(?:={2,}|-{2,})\s*")
_BOLD_LEVEL = 7  # below every other heading
_MOST_HEADINGS = 10  # above a bold line, as a note may have nothing else
_COLONS = (":", "：")
_RUN = rf"(?s).{{1,{PASSAGE_CHARACTERS}}}(?:\Z|\n)|.{{1,{PASSAGE_CHARACTERS}}}\s|.{{1,{PASSAGE_CHARACTERS}}}"

Kind = Literal["heading", "item", "row", "code", "prose"]


class Block(NamedTuple):
    """A heading, a list item, a table's row, a code block or a paragraph. Of a long one, a piece."""

    kind: Kind
    text: str
    above: tuple[str, ...]  # its headings, and then its leads: "Never do this:", outer items, a table's header
    is_nested: bool = False


class _Lead(NamedTuple):
    indent: int
    kind: Kind
    text: str


def blocks(note: str) -> Iterator[Block]:
    """Split a note. A paragraph leads into each list, table and code block up to the next paragraph."""
    headings: list[tuple[int, str]] = []  # each with its level
    leads: list[_Lead] = []
    is_announced = False
    for kind, text in _whole_blocks(note):
        if kind == "heading":
            level = _level(text)
            if level == _BOLD_LEVEL and is_announced:  # it must not take the place of the "Never:" just before it
                headings = [*headings, *((level, lead.text) for lead in leads)][:_MOST_HEADINGS]
            else:
                headings = [one for one in headings if one[0] < level]
            above = _above([line for _, line in headings])
            yield from (Block(kind, piece, above) for piece in _pieces(kind, text))
            headings, leads, is_announced = [*headings, (level, text)], [], level == _BOLD_LEVEL
            continue
        is_announced = kind == "prose" and _announces(text)
        indent = _indent(text)
        while leads and not _continues(kind, indent, leads[-1]):
            leads.pop()
        above = _above([*(line for _, line in headings), *(lead.text for lead in leads)])
        is_nested = any(lead.kind == "item" for lead in leads)
        yield from (Block(kind, piece, above, is_nested) for piece in _pieces(kind, text))
        if kind == "prose" and leads and leads[-1].kind == "prose" and indent <= leads[-1].indent + 1:
            leads.pop()  # "Remember:" leads into one paragraph, or into a whole list
        is_header = kind == "row" and not (leads and leads[-1].kind == "row")
        if kind in ("item", "prose") or is_header:
            leads.append(_Lead(indent, kind, text))


def is_fragment(passage: str) -> bool:
    """Say whether a passage begins or ends in the middle of something that was too long to keep whole."""
    return passage.endswith(f" {sentences.CUT}") or f"\n{sentences.CUT}" in f"\n{passage}"


def _whole_blocks(note: str) -> Iterator[tuple[Kind, str]]:
    kind: Kind = "prose"
    lines: list[str] = []
    fence = ""
    for line in _without_comments(note.lstrip().removeprefix(CORE_MARK)):
        was_in_code, fence = bool(fence), fences.open_after(line, fence, nested=True)
        if kind == "prose" and lines and not was_in_code and _UNDERLINE.fullmatch(line):
            yield "heading", "\n".join([*lines, line]).rstrip()
            lines = []
            continue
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


def _without_comments(note: str) -> Iterator[str]:
    """Yield a note's lines, but for each HTML comment that begins a line. That is how people switch a rule off."""
    lines = note.split("\n")
    last_end = note.count("\n", 0, note.rfind("-->")) if "-->" in note else -1  # a comment with no end is text
    fence, is_in_comment = "", False
    for line in lines[: last_end + 1]:
        if is_in_comment or (not fence and line.lstrip().startswith("<!--")):
            _, end, rest = line.partition("-->")
            is_in_comment = not end
            if rest.strip():
                yield rest.lstrip()
        else:
            fence = fences.open_after(line, fence, nested=True)
            yield line
    yield from lines[last_end + 1 :]


def _begun_by(line: str, kind: Kind, lines: list[str]) -> Kind | None:
    """Return the kind of block that the line begins, or None if it goes on with the `lines` so far."""
    if _HEADING.match(line):
        return "heading"
    if line.lstrip().startswith("|"):
        return None if kind == "row" and lines and _TABLE_RULE.fullmatch(line) else "row"
    is_wrapping = bool(lines) and kind in ("prose", "item")
    if _BOLD_LINE.fullmatch(line):
        is_within_sentence = is_wrapping and kind == "prose" and not lines[-1].rstrip().endswith((".", "!", "?", "。"))
        return None if is_within_sentence else "heading"
    if item := _ITEM.match(line):
        # A wrapped sentence may happen to go on with "2024. ", which is why Markdown wants a list to start at 1.
        is_chance = is_wrapping and kind == "prose" and item["number"] not in (None, "0", "1")
        return None if is_chance else "item"
    is_next_lead = kind == "item" and line[:1].isupper() and _announces(line)  # "Never:", right under another list
    return None if is_wrapping and not is_next_lead else "prose"


def _continues(kind: Kind, indent: int, lead: _Lead) -> bool:
    if lead.kind == "item":
        return indent > lead.indent + 1 or (kind != "item" and lead.text.endswith(_COLONS))
    if lead.kind == "row":
        return kind == "row"
    is_indented = indent > lead.indent + 1  # as code is that has no fence
    is_led = kind != "prose" or _announces(lead.text) or lead.text.endswith("**")
    return is_indented or (is_led and indent >= lead.indent - 1)


def _announces(text: str) -> bool:
    return text.rstrip().rstrip("*_").endswith(_COLONS)


def _above(lines: list[str]) -> tuple[str, ...]:
    return tuple(lines) if sum(map(len, lines)) <= _MOST_ABOVE else (sentences.CUT,)


def _pieces(kind: Kind, text: str) -> Iterator[str]:
    """Cut prose between sentences. Code, a row or a sentence is cut only if it is far too long, and is then marked."""
    parts = [text] if kind in ("row", "code") else sentences.pieces(text, PASSAGE_CHARACTERS)
    for part in filter(None, map(str.rstrip, parts)):
        runs = compiled(_RUN).findall(part) if len(part) > LONGEST_SENTENCE else [part]
        for number, run in enumerate(runs, 1):
            before, after = f"{sentences.CUT} " * (number > 1), f" {sentences.CUT}" * (number < len(runs))
            yield before + run.rstrip() + after


def _indent(text: str) -> int:
    return len(text[: len(text) - len(text.lstrip())].expandtabs(4))


def _level(heading: str) -> int:
    if _HEADING.match(heading):
        return len(heading) - len(heading.lstrip("#"))
    return {"=": 1, "-": 2}.get(heading[-1], _BOLD_LEVEL)
