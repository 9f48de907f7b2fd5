"""Wikilinks: finding them in text, and deciding which entity each one means."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from gitmem.model.entity import Entity, Property
from gitmem.model.markdown import fences, frontmatter
from gitmem.model.text import fold, nfc

# The target may be blank, and the label None. In a table, the bar between them has a backslash before it.
WIKILINK = re.compile(r"\[\[(?P<target>[^\[\]|\n]*?)(?:\\?\|(?P<label>[^\[\]\n]*))?\]\]")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")
_QUOTED_LINK = re.compile(rf"""(['"])({WIKILINK.pattern})\1""")
_TICKS = re.compile(r"`+")
_RELATIVE = re.compile(r"^(\.{0,2}/)+")
_ATTACHMENT = re.compile(r"\.(?!md$)[a-z][a-z0-9]{1,5}$", re.IGNORECASE)


class Link(NamedTuple):
    """A link in a text. `target` is what stands before any label, and runs from `start` up to `end`."""

    target: str
    start: int
    end: int


class Handle(NamedTuple):
    """Something that a link may call an entity."""

    name: str
    kind: Literal["name", "path", "alias"]
    text: str


class Resolved(NamedTuple):
    handle: Handle
    heading: str  # with its "#", or empty


def find(text: str) -> Iterator[Link]:
    """Yield the links outside code, in time proportional to the text."""
    if "[[" in text:
        for start, end in _prose(text):
            for found in WIKILINK.finditer(text, start, end):
                if target := found["target"].strip():
                    yield Link(target, *found.span("target"))


def blanked(text: str) -> str:
    """Return the text with its links emptied, which is the same before and after a rename."""
    return WIKILINK.sub("[[]]", text) if "[[" in text else text


def targets(entity: Entity) -> list[str]:
    """Return the targets of the links in the entity's note, front matter and observations."""
    texts = [entity.note, entity.type, *(entry.lines for entry in entity.properties), *entity.observations]
    return list(dict.fromkeys(link.target for text in texts if "[[" in text for link in find(text)))


def rewrite(text: str, new_target: Callable[[str], str | None]) -> str:
    """Give each link its new target, unless that is None. Labels, embeds and everything else stay as they are."""
    parts, done = [], 0
    for link in find(text):
        if (target := new_target(link.target)) is not None:
            parts += [text[done : link.start], target]
            done = link.end
    return "".join(parts) + text[done:]


def rewrite_all(entity: Entity, new_target: Callable[[str], str | None]) -> Entity:
    """Rewrite the links in the entity's note, front matter and facts."""

    def in_yaml(lines: str) -> str:
        rewritten = rewrite(lines, new_target)
        return lines if rewritten == lines else _QUOTED_LINK.sub(_requoted, rewritten)

    return replace(
        entity,
        type=rewrite(entity.type, new_target),
        note=rewrite(entity.note, new_target),
        properties=tuple(Property(key, in_yaml(lines)) for key, lines in entity.properties),
        facts=(),
    ).with_facts(fact._replace(text=rewrite(fact.text, new_target)) for fact in entity.facts)


def _requoted(found: re.Match[str]) -> str:
    """Swap the YAML quotes around a link if its name holds the same quote, which would end them."""
    mark = found[1] if found[1] not in found[2] else "'" if found[1] == '"' else '"'
    return f"{mark}{found[2]}{mark}"


def can_carry(name: str) -> bool:
    """Say whether the name can be written as a link's target."""
    return name == name.strip() and not re.search(r"[\[\]|\n`]", name)


def names_a_note(target: str) -> bool:
    """Say whether the target means a note, and not a heading of the same note, an attachment or a template's blank."""
    name = target.partition("#")[0].strip()
    return bool(name) and not _ATTACHMENT.search(name) and "{{" not in name and "<%" not in name


def handles(entity: Entity) -> list[Handle]:
    found = [Handle(entity.name, "name", entity.name), Handle(entity.name, "path", nfc(entity.path[: -len(".md")]))]
    for entry in entity.properties:
        if entry.key.lower() in ("alias", "aliases"):
            value = frontmatter.value_of(entry.lines) or []
            aliases = value.split(",") if isinstance(value, str) else value
            found += [Handle(entity.name, "alias", nfc(alias.strip())) for alias in aliases if alias.strip()]
    return found


def key(text: str) -> str:
    """Return the key that a handle shares with every target that could mean it."""
    return fold(text.rpartition("/")[2].strip()).removesuffix(".md")


def keys(target: str) -> set[str]:
    return {key(written) for written, _ in _readings(target)} if "#" in target else {key(target)}


def resolve(target: str, handles_by_key: Callable[[str], Iterable[Handle]]) -> Resolved | None:
    """Find a link's entity by name, then file, then alias, then those ignoring case, then the name less its folder."""
    for written, heading in _readings(target):
        ranked = [(_rank(written, handle), handle) for handle in handles_by_key(key(written))]
        if matches := [(rank, handle.text.count("/"), handle) for rank, handle in ranked if rank is not None]:
            return Resolved(min(matches)[2], heading)
    return None


def _readings(target: str) -> Iterator[tuple[str, str]]:
    """Yield each way to split a target into name and heading, as a "#" may be part of a name such as C#."""
    yield target, ""
    for at in [found.start() for found in re.finditer("#", target)][:3][::-1]:
        if target[:at].strip():
            yield target[:at].strip(), target[at:]


def _rank(written: str, handle: Handle) -> int | None:
    if handle.kind == "name" and handle.text == written:
        return 0
    plain = _RELATIVE.sub("", nfc(written)).removesuffix(".md")
    for base, same in ((1, nfc), (5, fold)):
        text, wanted = same(handle.text), same(plain)
        if text in (wanted, same(written)):
            return base + {"name": 0, "path": 1, "alias": 3}[handle.kind]
        if handle.kind == "path" and text.endswith(f"/{wanted}"):
            return base + 2
    return 9 if handle.kind == "name" and fold(handle.text) == key(plain) else None


def _prose(text: str) -> Iterator[tuple[int, int]]:
    """Yield the stretches of text outside fenced blocks, indented blocks and code spans."""
    fence, in_list, indented, after_blank = "", False, False, True
    paragraph = position = 0
    for line in text.split("\n"):
        blank = not line.strip()
        if not blank:
            deep = line.startswith(("    ", "\t"))
            indented = deep and not in_list and (indented or after_blank)
            in_list = not indented and (bool(_LIST_ITEM.match(line)) or (in_list and line[0] in " \t"))
        was_fenced = bool(fence)
        if fence or not indented:
            fence = fences.open_after(line, fence, nested=True)
        code = was_fenced or bool(fence) or indented
        if code or blank or _LIST_ITEM.match(line):
            yield from _outside_spans(text, paragraph, position)
            paragraph = position + len(line) + 1 if code else position
        position += len(line) + 1
        after_blank = blank
    yield from _outside_spans(text, paragraph, len(text))


def _outside_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the stretches outside code spans. A span runs from some backticks to the next run of just as many."""
    runs = list(_TICKS.finditer(text, start, end))
    closers: dict[int, re.Match[str] | None] = {}
    latest: dict[int, re.Match[str]] = {}
    for run in reversed(runs):
        closers[run.start()] = latest.get(len(run[0]))
        latest[len(run[0])] = run
    for run in runs:
        if run.start() >= start and (closer := closers[run.start()]):
            yield start, run.start()
            start = closer.end()
    yield start, end
