"""Links: finding and rewriting them in text.

A wikilink's target is what stands in it. That of a link by a relative path, as Markdown's own links are, is a `ToFile`
as text. `resolving` says which entity a target means.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import unquote

from gitmem.model.entity import Entity, Property
from gitmem.model.markdown.prose import outside_code
from gitmem.model.paths import safe_name
from gitmem.model.patterns import compiled

AS_FILE = "|"  # before what a Markdown link says, where a wikilink's text could stand too
# The target may be blank, and the label None. In a table, the bar between them has a backslash before it.
WIKILINK = re.compile(r"\[\[(?P<target>[^\[\]|\n]*?)(?:\\?\|(?P<label>[^\[\]\n]*))?\]\]")

_NO_SCHEME = r"(?![A-Za-z][\w+.-]{0,30}:|//)"
_BARE = r"(?:[^\s()<>\[\]#]|\([^\s()\[\]]{0,100}\)){1,500}?"
# What stands before the file in `[text](file.md)` or `[text]: file.md`, the file, and what may follow it.
_TO_FILE = (
    rf"(?P<opening>\]\(|(?m:^) {{0,3}}\[[^\[\]\n^]{{1,200}}\]: +)"
    rf"(?:<{_NO_SCHEME}(?P<spaced>[^<>\n#]{{1,500}}?)|{_NO_SCHEME}(?P<file>{_BARE}))(?=\.(?i:md)(?:[#>)\s]|\Z))"
)
_IN_ADDRESS = r"[\s()<>\[\]#%?:\\]"  # what a file's name cannot have there as it is
_QUOTED_LINK = re.compile(rf"""(['"])({WIKILINK.pattern})\1""")
_ATTACHMENT = re.compile(r"\.(?!md$)[a-z][a-z0-9]{1,5}$", re.IGNORECASE)


class Link(NamedTuple):
    """A link in a text. Its target, without any label, is written from `start` up to `end`."""

    target: str
    start: int
    end: int
    label: str | None = None  # a wikilink's
    is_markdown: bool = False


class ToFile(NamedTuple):
    """Says where a link by a relative path leads. Neither path has ".md"."""

    path: str  # from the scope's top
    ending: str = ""  # of the path of a file that will do if none is there

    @property
    def target(self) -> str:
        return f"|{self.ending}|/{self.path}"  # no wikilink's target has a bar


def file_of(target: str) -> ToFile | None:
    ending, bar, path = target[1:].partition("|/")
    return ToFile(path, ending) if bar and target.startswith("|") else None


def may_be_in(text: str) -> bool:
    return "[[" in text or _may_name_a_file(text)


def find(text: str, path: str = "") -> Iterator[Link]:
    """Yield the links outside code, in time proportional to the text. `path` is its file's, if known."""
    if may_be_in(text):
        pattern = compiled(f"{WIKILINK.pattern}|{_TO_FILE}") if _may_name_a_file(text) else WIKILINK
        for start, end in outside_code(text):
            for found in pattern.finditer(text, start, end):
                if found["target"] is None:
                    part = "file" if found["file"] else "spaced"
                    if target := of_markdown(unquote(found[part]), path):
                        yield Link(target, *found.span(part), is_markdown=True)
                elif target := found["target"].strip():
                    yield Link(of_wikilink(target, path), *found.span("target"), found["label"])


def of_markdown(written: str, path: str) -> str | None:
    """Return the target of a Markdown link in the file `path`, or None if it leads out of the scope.

    Obsidian may write just the end of a path. Any other guess could take a project's README for a note.
    """
    joined = posixpath.normpath(posixpath.join(posixpath.dirname(path), written))
    ending = "" if written.startswith(("./", "../", "/")) else written
    return None if path and joined.startswith("../") else ToFile(joined.lstrip("/"), ending).target


def of_wikilink(written: str, path: str) -> str:
    if not written.startswith(("./", "../")):
        return written
    joined = posixpath.normpath(posixpath.join("/", posixpath.dirname(path), written)).lstrip("/")
    return ToFile(joined, posixpath.basename(written).partition("#")[0].removesuffix(".md")).target


def shown(target: str) -> str:
    """Return a target as a person would call it."""
    return file.path if (file := file_of(target)) else target


def last_name(target: str) -> str:
    """Return the name of the file that a target is the path of, or else the target."""
    return posixpath.basename(file.path) if (file := file_of(target)) else target


def naming(entity: Entity) -> str:
    """Return what to write in a wikilink to the entity.

    Obsidian knows a note only by its file, so a name that no file can have becomes the link's label.
    """
    stem = posixpath.basename(entity.path)[: -len(".md")]
    is_stand_in = stem != entity.name and stem == safe_name(entity.name) and can_carry(stem) and "#" not in stem
    return f"{stem}|{entity.name}" if is_stand_in and entity.path != f"{entity.name}.md" else entity.name


def blanked(text: str) -> str:
    """Return the text with its links emptied, which is the same before and after a rename."""
    if _may_name_a_file(text):
        text = compiled(_TO_FILE).sub(r"\g<opening>", text)
    return WIKILINK.sub("[[]]", text) if "[[" in text else text


def targets(entity: Entity) -> list[str]:
    """Return the targets of the links in the entity's note, front matter and observations."""
    texts = [entity.note, entity.type, *(entry.lines for entry in entity.properties), *entity.observations]
    return list(dict.fromkeys(link.target for text in texts if "]" in text for link in find(text, entity.path)))


def rewrite(text: str, new_target: Callable[[str], str | None], path: str = "") -> str:
    """Give each link its new target, unless that is None. Labels, embeds and everything else stay as they are."""
    parts, done = [], 0
    for link in find(text, path):
        if (target := new_target(link.target)) is not None:
            written, end = _rewritten(text, link, target, path)
            parts += [text[done : link.start], written]
            done = end
    return "".join(parts) + text[done:]


def rewrite_all(entity: Entity, new_target: Callable[[str], str | None]) -> Entity:
    """Rewrite the links in the entity's note, front matter and facts."""

    def in_text(text: str) -> str:
        return rewrite(text, new_target, entity.path)

    def in_yaml(lines: str) -> str:
        rewritten = in_text(lines)
        return lines if rewritten == lines else _QUOTED_LINK.sub(_requoted, rewritten)

    return replace(
        entity,
        type=in_text(entity.type),
        note=in_text(entity.note),
        properties=tuple(Property(key, in_yaml(lines)) for key, lines in entity.properties),
        facts=(),
    ).with_facts(fact._replace(text=in_text(fact.text)) for fact in entity.facts)


def can_carry(name: str) -> bool:
    """Say whether the name can be written as a link's target."""
    return name == name.strip() and not re.search(r"[\[\]|\n`]", name)


def names_a_note(target: str) -> bool:
    """Say whether the target means a note, and not a heading of the same note, an attachment or a template's blank."""
    name = target.partition("#")[0].strip()
    return bool(name) and not _ATTACHMENT.search(name) and "{{" not in name and "<%" not in name


def _may_name_a_file(text: str) -> bool:
    return ("](" in text or "]: " in text) and ".md" in text.lower()


def _rewritten(text: str, link: Link, target: str, path: str) -> tuple[str, int]:
    """Return what to write for a link's new target, and up to where that replaces the text."""
    if file := file_of(target):
        target = posixpath.relpath(f"/{file.path}", posixpath.join("/", posixpath.dirname(path)))
        if not link.is_markdown:
            target = target if target.startswith("../") else f"./{target}"
            return (target if can_carry(target) else text[link.start : link.end]), link.end
    if link.is_markdown:
        special = r"[<>#%]" if text[link.start - 1] == "<" else _IN_ADDRESS
        return re.sub(special, lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), target), link.end
    target, _, label = target.partition("|")
    # A label that only spells out what its file's name cannot is part of the name.
    is_a_name = link.label is not None and link.label != safe_name(link.label) == link.target.partition("#")[0]
    if link.label is not None and not is_a_name:
        return target, link.end
    is_in_table = text.startswith("|", text.rfind("\n", max(link.start - 2000, 0), link.start) + 1)
    bar = "\\|" if is_in_table else "|"
    return target + (bar + label if label else ""), text.index("]]", link.end)


def _requoted(found: re.Match[str]) -> str:
    """Swap the YAML quotes around a link if its name holds the same quote, which would end them."""
    mark = found[1] if found[1] not in found[2] else "'" if found[1] == '"' else '"'
    return f"{mark}{found[2]}{mark}"
