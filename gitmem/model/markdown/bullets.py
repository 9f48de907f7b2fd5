"""The text of one bullet: a fact or a relation.

The only escape is Markdown's own numeric character reference (`&#32;`), so a viewer shows the true text.
"""

import re
from typing import cast

from gitmem.model.cues.globs import listed
from gitmem.model.entity import Fact, Relation
from gitmem.model.markdown.links import WIKILINK
from gitmem.model.text import CONTROLS
from gitmem.model.tiers import TIERS, Tier

_REFERENCE = re.compile(r"&#([0-9]{1,7});")
# Editors trim white space at the edges, and a literal reference must not be decoded.
_ALWAYS = r"&(?=#[0-9]{1,7};)|\A\s|\s\Z"
_IN_FACT = re.compile(rf"{_ALWAYS}|(?!\n)[{CONTROLS}]|[^\S\n](?=\n)|(?<=\n)\t")
_IN_SOURCE = re.compile(rf"{_ALWAYS}|[{CONTROLS}]|<(?=!--)|(?<=--)>")
_IN_OTHER_MARK = re.compile(f"{_IN_SOURCE.pattern}|;")
_IN_PATH = re.compile(f"{_IN_OTHER_MARK.pattern}|[,{{}}]")
_IN_RELATION = re.compile(rf"{_ALWAYS}|[{CONTROLS}\[\]|]")

# Only these keys, which are format 1's, end a source. So a source keeps its meaning whatever marks are added.
_KEYS = "tier|source|time|replaces|retracted|empty"
_NEXT_KEY = re.compile(rf";\s*(?=(?:{_KEYS})\b)", re.IGNORECASE)
_KEY_IN_SOURCE = re.compile(rf"(;\s*)(?=(?:{_KEYS})\b)(.)", re.IGNORECASE)
_UP_TO_SEMICOLON = r"(?:&#[0-9]{1,7};|[^;])+"
_ANY_MARK = rf"[A-Za-z][\w-]*(?:\s*:[^{CONTROLS}]*)?"
_WITH_VALUE = ("source", "time", "replaces", "until", "when", "files")
_WITHOUT_VALUE = ("retracted", "empty")
# What stands around a fact's text to show a mark. It touches the comment, where any text has a space before that.
_STRUCK, _TENTATIVE = ("<del>", "</del>"), ("", " *(tentative)*")


def _escape(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: f"&#{ord(found[0])};", text)


def _unescape(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        code = int(found[1])
        return found[0] if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF else chr(code)

    return _REFERENCE.sub(character, text) if "&#" in text else text


def render_fact(fact: Fact, shows_marks: bool = False) -> str:
    """Write a bullet. With `shows_marks`, a retracted or tentative fact looks so where comments are hidden."""
    text = fact.text
    if not text.isprintable() or "&" in text or text != text.strip():  # skipping the rest saves 2.5 ms in 1,000 facts
        text = _escape(_IN_FACT, text)
    if text.endswith("-->") and "<!--" in text:
        head, _, tail = text.rpartition("<!--")
        text = f"{head}&#60;!--{tail}"
    marks = []
    if not text:
        marks.append("empty")
    if fact.tier != "confirmed":
        marks.append(f"tier: {fact.tier}")
    if fact.retracted:
        marks.append("retracted")
    for key, value in (("until", fact.until), ("replaces", fact.replaces), ("time", fact.time), ("when", fact.when)):
        if value:
            marks.append(_render_mark(key, _escape(_IN_OTHER_MARK, value)))
    if fact.files:
        marks.append(_render_mark("files", ", ".join(map(_render_path, fact.files))))
    if fact.unknown_marks:  # which count only beside a known one
        marks = [*(marks or ["tier: confirmed"]), *fact.unknown_marks]
    if fact.source:
        marks.append(_render_mark("source", _escape(_IN_SOURCE, fact.source)))
    if shows_marks and not fact.trusted:
        opening, closing = _STRUCK if fact.retracted else _TENTATIVE
        return f"{opening}{text}{closing}<!-- {'; '.join(marks)} -->".lstrip(" ")
    return f"{text} <!-- {'; '.join(marks)} -->".lstrip(" ") if marks else text


def _render_path(path: str) -> str:
    """Escape a path. A glob keeps its commas and braces, if they cannot be taken for those between paths."""
    return _escape(_IN_PATH if re.search("[,{}]", re.sub(r"\{[^{}]*\}", "", path)) else _IN_OTHER_MARK, path)


def _render_mark(key: str, escaped: str) -> str:
    return f"{key}: " + _KEY_IN_SOURCE.sub(lambda found: f"{found[1]}&#{ord(found[2])};", escaped)


def parse_fact(bullet: str) -> Fact:
    """Read a fact, with the marks in its closing comment. A comment that says anything else is part of the text."""
    if bullet.endswith("-->") and "<!--" in bullet:
        text, _, comment = bullet[:-3].rpartition("<!--")
        marks, unknown = _parse_marks(comment)
        if marks:
            return Fact(
                text=_unescape(_without_look(text).rstrip()),
                tier=cast(Tier, marks.get("tier", "confirmed").lower()),
                source=_unescape(marks.get("source", "")),
                retracted="retracted" in marks,
                time=_unescape(marks.get("time", "")),
                replaces=_unescape(marks.get("replaces", "")),
                until=_unescape(marks.get("until", "")),
                when=_unescape(marks.get("when", "")),
                files=tuple(map(_unescape, listed(marks["files"]))) if "files" in marks else (),
                unknown_marks=unknown,
            )
    return Fact(_unescape(bullet))


def _without_look(text: str) -> str:
    if text.startswith(_STRUCK[0]) and text.endswith(_STRUCK[1]):
        return text[len(_STRUCK[0]) : -len(_STRUCK[1])]
    return text.removesuffix(_TENTATIVE[1].lstrip())


def _parse_marks(comment: str) -> tuple[dict[str, str], tuple[str, ...]]:
    """Return the known marks as written, and the unknown ones. There are none if any part of the comment is no mark."""
    marks, unknown = {}, []
    for mark in (one for part in _NEXT_KEY.split(comment) for one in _marks_in(part.strip())):
        key, colon, value = mark.partition(":")
        key, value = key.strip().lower(), value.strip()
        if value.lower() in TIERS if key == "tier" else key in (_WITH_VALUE if colon else _WITHOUT_VALUE):
            marks[key] = value
        elif key != "until" and not re.match(rf"(?:{_KEYS})\b", key) and re.fullmatch(_ANY_MARK, mark):
            unknown.append(mark)
        else:
            return {}, ()
    return marks, tuple(dict.fromkeys(unknown))


def _marks_in(part: str) -> list[str]:
    """Split what stands between two of format 1's keys, unless it is a source or is not made of marks."""
    if ";" not in part or part.partition(":")[0].strip().lower() == "source":
        return [part]
    marks = [mark.strip() for mark in re.findall(_UP_TO_SEMICOLON, part)]
    return marks if marks and all(re.fullmatch(_ANY_MARK, mark) for mark in marks[1:]) else [part]


def render_relation(relation: Relation) -> str:
    link = f"[[{_escape(_IN_RELATION, relation.target)}]]"
    return f"{_escape(_IN_RELATION, relation.type)} {link}" if relation.type else link


def parse_relation(bullet: str) -> Relation | None:
    """Read a relation, or return None unless the bullet is one line that ends in its only link."""
    start = bullet.find("[[")
    if start < 0 or "\n" in bullet or not WIKILINK.fullmatch(bullet, start):
        return None
    target = bullet[start + 2 : -2].partition("|")[0]  # a bullet is in no table, so a backslash is part of the name
    return Relation(_unescape(bullet[:start].strip()), _unescape(target.strip()))
