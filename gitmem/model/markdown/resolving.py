"""Deciding which entity a link means."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from gitmem.model.entity import Entity
from gitmem.model.markdown import frontmatter
from gitmem.model.markdown.links import file_of
from gitmem.model.text import fold, nfc

_RELATIVE = re.compile(r"^(\.{0,2}/)+")
_ALIASES, _OTHER_NAMES = ("alias", "aliases"), ("title", "permalink")


class Handle(NamedTuple):
    """Something that a link may call an entity."""

    name: str
    kind: Literal["name", "path", "alias"]
    text: str


class Resolved(NamedTuple):
    handle: Handle
    heading: str  # with its "#", or empty


def handles(entity: Entity) -> list[Handle]:
    found = [Handle(entity.name, "name", entity.name), Handle(entity.name, "path", nfc(entity.path[: -len(".md")]))]
    for entry in entity.properties:
        if entry.key.lower() in (*_ALIASES, *_OTHER_NAMES):
            value = frontmatter.value_of(entry.lines) or []
            if isinstance(value, str):
                value = value.split(",") if entry.key.lower() in _ALIASES else [value]
            found += [Handle(entity.name, "alias", nfc(alias.strip())) for alias in value if alias.strip()]
    return found


def key(text: str) -> str:
    """Return the key that a handle shares with every target that could mean it."""
    return fold(text.rpartition("/")[2].strip()).removesuffix(".md")


def keys(target: str) -> set[str]:
    return {key(written) for written, _ in _readings(target)} if "#" in target else {key(target)}


def resolve(target: str, handles_by_key: Callable[[str], Iterable[Handle]]) -> Resolved | None:
    """Find a link's entity by name, then file, then alias, then those ignoring case, then the name less its folder.

    A link by a relative path leads to the file there, or else to one whose path ends as the link is written.
    """
    rank_of = _rank_as_file if file_of(target) else _rank
    for written, heading in _readings(target):
        ranked = [(rank_of(written, handle), handle) for handle in handles_by_key(key(written))]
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


def _rank_as_file(written: str, handle: Handle) -> int | None:
    if (file := file_of(written)) is None:  # the reading has ended at a "#" in the name of a folder
        return None
    path, ending, text = nfc(file.path).removesuffix(".md"), fold(file.ending), fold(handle.text)
    if handle.kind != "path":
        return (3 if handle.kind == "name" else 4) if ending == text else None
    if fold(path) == text:
        return 0 if path == handle.text else 1
    return 2 if ending and f"/{text}".endswith(f"/{ending}") else None
