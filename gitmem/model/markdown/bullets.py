"""The text of one bullet: a fact or a relation.

The only escape is Markdown's own numeric character reference (`&#32;`), so a viewer shows the true text.
"""

import re
from typing import cast

from gitmem.model.entity import TIERS, Fact, Relation, Tier
from gitmem.model.markdown.links import WIKILINK
from gitmem.model.text import CONTROLS

_REFERENCE = re.compile(r"&#([0-9]{1,7});")
# Editors trim white space at the edges, and a literal reference must not be decoded.
_ALWAYS = r"&(?=#[0-9]{1,7};)|\A\s|\s\Z"
_IN_FACT = re.compile(rf"{_ALWAYS}|(?!\n)[{CONTROLS}]|[^\S\n](?=\n)|(?<=\n)\t")
_IN_SOURCE = re.compile(rf"{_ALWAYS}|[{CONTROLS}]|<(?=!--)|(?<=--)>")
_IN_RELATION = re.compile(rf"{_ALWAYS}|[{CONTROLS}\[\]|]")

_KEYS = "tier|source|time|replaces|retracted|empty"
_NEXT_KEY = re.compile(rf";\s*(?=(?:{_KEYS})\b)", re.IGNORECASE)
_KEY_IN_SOURCE = re.compile(rf"(;\s*)(?=(?:{_KEYS})\b)(.)", re.IGNORECASE)


def _escape(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: f"&#{ord(found[0])};", text)


def _unescape(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        code = int(found[1])
        return found[0] if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF else chr(code)

    return _REFERENCE.sub(character, text) if "&#" in text else text


def render_fact(fact: Fact) -> str:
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
    for key, value in (("replaces", fact.replaces), ("time", fact.time), ("source", fact.source)):
        if value:
            escaped = _escape(_IN_SOURCE, value)
            marks.append(f"{key}: " + _KEY_IN_SOURCE.sub(lambda m: f"{m[1]}&#{ord(m[2])};", escaped))
    return f"{text} <!-- {'; '.join(marks)} -->".lstrip(" ") if marks else text


def parse_fact(bullet: str) -> Fact:
    """Read a fact, with the marks in its closing comment. A comment that says anything else is part of the text."""
    if bullet.endswith("-->") and "<!--" in bullet:
        text, _, comment = bullet[:-3].rpartition("<!--")
        if marks := _parse_marks(comment):
            return Fact(
                text=_unescape(text.rstrip()),
                tier=cast(Tier, marks.get("tier", "confirmed").lower()),
                source=marks.get("source", ""),
                retracted="retracted" in marks,
                time=marks.get("time", ""),
                replaces=marks.get("replaces", ""),
            )
    return Fact(_unescape(bullet))


def _parse_marks(comment: str) -> dict[str, str] | None:
    marks = {}
    for mark in _NEXT_KEY.split(comment):
        key, colon, value = mark.partition(":")
        key, value = key.strip().lower(), value.strip()
        if key == "tier":
            known = value.lower() in TIERS
        else:
            known = key in (("source", "time", "replaces") if colon else ("retracted", "empty"))
        if not known:
            return None
        marks[key] = _unescape(value)
    return marks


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
