"""What follows the front matter: the note, then the Observations and Relations lists."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from gitmem.model.diff import both_versions, note_lines
from gitmem.model.entity import Fact, Relation
from gitmem.model.markdown import conflict_markers, fences
from gitmem.model.markdown.bullets import parse_fact, parse_relation, render_fact, render_relation

# Everything above the last such line is note. It is written only for a note that would otherwise be
# misread, so a note is never escaped.
END_OF_NOTE = "<!-- end of note -->"

_HEADING = re.compile(r"#{1,6}(?:\s|$)")
_LIST_HEADING = re.compile(r"##[ \t]+(observations|relations):?\s*", re.IGNORECASE | re.ASCII)
_BULLET = re.compile(r"( {0,3})(?:[-*+]|[0-9]{1,9}[.)])(?:\s|$)")
# Most files are just this, and the pattern reads their facts in under half the time: 1.3 against 3 µs each.
_BULLETS = r"((?>(?:\n- \S.*+(?<=\S)){1,1000})+)\n"  # by the thousand, to save memory as `possessive` does
_ONLY_LISTS = re.compile(rf"(?:## Observations{_BULLETS})?(?:(?(1)\n)## Relations{_BULLETS})?")


class Body(NamedTuple):
    note: str
    facts: tuple[Fact, ...]
    relations: tuple[Relation, ...]


@dataclass(slots=True)
class _Section:
    """A heading and the lines up to the next one, each with whether it is in a code fence."""

    kind: str  # "observations", "relations", or "" for any other
    lines: list[tuple[str, bool]]


def render(body: Body, written: Mapping[Fact | Relation, str] = {}, shows_marks: bool = False) -> str:
    """Write a body. `written` has the bullets that are to stay as a person wrote them."""
    lists = []
    if body.facts:
        bullets = (written.get(fact) or render_fact(fact, shows_marks) for fact in body.facts)
        lists.append(render_list("Observations", bullets))
    if body.relations:
        lists.append(render_list("Relations", (written.get(r) or render_relation(r) for r in body.relations)))
    if not body.note:
        return "\n".join(lists)
    plain = "\n".join([f"{body.note}\n", *lists])
    is_misread = parse(plain) != body or conflict_markers.split(plain)
    return "\n".join([f"{body.note}\n{END_OF_NOTE}\n", *lists]) if is_misread else plain


def render_list(heading: str, bullets: Iterable[str]) -> str:
    return f"## {heading}\n" + "".join(map(listed, bullets))


def listed(bullet: str) -> str:
    indented = re.sub(r"\n(?!\n)", "\n  ", bullet) if "\n" in bullet else bullet
    return f"- {indented}\n"


def parse(text: str) -> Body:
    """Read a body. Whatever is not a bullet of one of the two lists is part of the note, wherever it stands."""
    if plain := _ONLY_LISTS.fullmatch(text):
        said = list(map(parse_fact, (plain[1] or "").split("\n- ")[1:]))
        related = list(map(parse_relation, (plain[2] or "").split("\n- ")[1:]))
        if all(related) and len({fact.text for fact in said}) == len(said):
            return Body("", tuple(said), tuple(dict.fromkeys(filter(None, related))))
    lines = text.removesuffix("\n").split("\n")
    passages: list[list[str]] = [[]]
    if END_OF_NOTE in text and (ends := [n for n, line in enumerate(lines) if line.rstrip() == END_OF_NOTE]):
        passages.insert(0, lines[: ends[-1]])
        lines = lines[ends[-1] + 1 :]
    facts: dict[str, Fact] = {}
    relations: dict[Relation, None] = {}
    for kind, pieces in sections_of(lines):
        if not kind:
            passages[-1] += [line for _, (line,) in pieces]
            continue
        if passages[-1] and not passages[-1][-1].strip():
            passages[-1].pop()  # the blank line above the heading
        strays: list[str] = []
        for bullet, written in pieces[1:]:
            if bullet == "":
                continue  # an editor's leftover
            if bullet and kind == "observations":
                _add(facts, parse_fact(bullet))
            elif bullet and (relation := parse_relation(bullet)):
                relations[relation] = None
            else:
                strays += written
        if prose := "\n".join(strays).strip():
            passages.append([prose])
        passages.append([])
    note = "\n\n".join("\n".join(passage) for passage in passages if passage)
    return Body(note, tuple(facts.values()), tuple(relations))


def both(ours: Body, theirs: Body) -> Body:
    """Join the two sides of a conflict that stock git has left. Everything from both stays, and a retraction holds."""
    facts: dict[str, Fact] = {}
    for fact in (*ours.facts, *theirs.facts):
        _add(facts, fact)
    note = "\n".join(both_versions(note_lines(ours.note), note_lines(theirs.note)))
    return Body(note, tuple(facts.values()), tuple(dict.fromkeys(ours.relations + theirs.relations)))


def sections_of(lines: list[str]) -> Iterator[tuple[str, list[tuple[str | None, list[str]]]]]:
    """Yield each section's kind, if it is one of the two lists, with its lines as `_bullets` groups them."""
    sections = _sections(lines)
    for section, following in zip(sections, [*sections[1:], None], strict=True):
        if _is_list(section, following):
            yield section.kind, [(None, [section.lines[0][0]]), *_bullets(section)]
        else:
            yield "", [(None, [line]) for line, _ in section.lines]


def _add(facts: dict[str, Fact], fact: Fact) -> None:
    """Add a fact. Of a fact that is listed twice, the first counts, unless the second is retracted."""
    if fact.text not in facts or (fact.retracted and not facts[fact.text].retracted):
        facts[fact.text] = fact


def _sections(lines: list[str]) -> list[_Section]:
    sections = [_Section("", [])]
    fence = ""
    for line in lines:
        was_fenced = bool(fence)
        if fence or line.startswith(("`", "~")):  # an indented fence belongs to a bullet
            fence = fences.open_after(line, fence)
        elif line[:1] == "#" and _HEADING.match(line):
            heading = _LIST_HEADING.fullmatch(line)
            sections.append(_Section(heading[1].lower() if heading else "", []))
        sections[-1].lines.append((line, was_fenced or bool(fence)))
    return sections


def _is_list(section: _Section, following: _Section | None) -> bool:
    """Say whether the section is one of the two lists. One that opens with prose is not, whatever its heading."""
    if not section.kind:
        return False
    first = next((line for line, _ in section.lines[1:] if line.strip()), None)
    if first is None:
        # Emptied by hand, unless it is a blank part of a longer document.
        return following is None or bool(following.kind)
    if not _BULLET.match(first):
        return False
    return section.kind == "observations" or any(bullet and parse_relation(bullet) for bullet, _ in _bullets(section))


def _bullets(section: _Section) -> Iterator[tuple[str | None, list[str]]]:
    """Yield each bullet's text with the lines it was written in. The text is None for a line outside any bullet."""
    parts: list[str] = []
    written: list[str] = []
    indent = ""
    for line, fenced in section.lines[1:]:
        trimmed = line.rstrip()
        if parts and not fenced and (not trimmed or line.startswith((indent, "\t"))):
            parts.append(trimmed[1:] if line.startswith("\t") else trimmed[len(indent) :])
            written.append(line)
            continue
        if parts:
            yield "\n".join(parts).strip(), written
        if not fenced and (marker := _BULLET.match(line)):
            parts, written, indent = [trimmed[marker.end() :]], [line], marker[1] + "  "
        else:
            parts = []
            yield None, [line]
    if parts:
        yield "\n".join(parts).strip(), written
