"""YAML front matter, read one entry at a time so that a broken entry harms no other.

Values are always text: `no` and `007` are never a boolean or a number.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from gitmem.model import limits
from gitmem.model.entity import DEFAULT_TYPE, Entity, Ids, Property
from gitmem.model.text import mend_unicode, to_json

_OPENING = re.compile(r"---[ \t]*\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t\r]*(?:\n|\Z)", re.MULTILINE)
_KEY = re.compile(r"""(type|name)(?=:)|("[^"\n]*"|'[^'\n]*'|[^\s#"'-][^:\n]*)(?=:(?:\s|\Z))""")
_UNCLOSED = re.compile(r"(?:[\w-]+:.*(?:\n|\Z))+")
_PLAIN = re.compile(r"[^\W\d_](?:[\w ./()+'-]*[\w.)+])?")
_PLAIN_LIST = re.compile(r" \[\w[\w/-]{0,99}(?:, ?\w[\w/-]{0,99}){0,19}\]", re.ASCII)
_RETYPED_BY_OTHERS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
_ID_KEY = "gitmem-id"
_IDS = re.compile(r"""["']?([0-9a-f]{16}(?:\s+[0-9a-f]{16})*)["']?""")
_PLACEHOLDER = "gitmem: placeholder"


@dataclass(slots=True)
class FrontMatter:
    name: str | None = None
    type: str = DEFAULT_TYPE
    formerly: tuple[str, ...] = ()
    placeholder: bool = False
    ids: Ids = ()
    properties: tuple[Property, ...] = ()


def split(text: str) -> tuple[FrontMatter, str]:
    """Return the front matter, and the text after it."""
    if opening := _OPENING.match(text):
        start = opening.end()
        if closing := _CLOSING.search(text, start):
            lines = text[start : closing.start()].split("\n")[:-1]
            # Prose between two horizontal rules is not front matter.
            if any(map(_KEY.match, lines)) or not "".join(lines).strip():
                return _read(lines), text[closing.end() :]
        elif (run := _UNCLOSED.match(text, start)) and "\ntype:" in f"\n{run[0]}":
            return _read(run[0].removesuffix("\n").split("\n")), text[run.end() :]
    return FrontMatter(), text


def render(entity: Entity, with_name: bool, with_type: bool) -> str:
    # Indented lines that belong to no key come first, or they would join one of ours.
    lines = [entry.lines for entry in entity.properties if not entry.key]
    # Where a key was repeated, ours must come first, or the repeat would be read in its place.
    repeated = {entry.key for entry in entity.properties if _take(FrontMatter(), entry)}
    if with_name or "name" in repeated:
        lines.append(f"name: {_scalar(entity.name)}")
    if entity.placeholder:
        lines.append(_PLACEHOLDER)
    if with_type or entity.type != DEFAULT_TYPE or "type" in repeated:
        lines.append(f"type: {_scalar(entity.type)}")
    if entity.ids:
        lines.append(f"{_ID_KEY}: {' '.join(entity.ids)}")
    if entity.formerly:
        lines += ["formerly:", *(f"  - {_scalar(name)}" for name in entity.formerly)]
    elif "formerly" in repeated:
        lines.append("formerly: []")
    lines += [entry.lines for entry in entity.properties if entry.key]
    return "\n".join(["---", *lines, "---\n"])


def with_ids(front: str, ids: Ids) -> str:
    """Return front matter as it was written, but with these ids."""
    line = f"{_ID_KEY}: {' '.join(ids)}\n" if ids else ""
    if found := re.search(rf"(?m)^{_ID_KEY}:.*\n", front):
        return front[: found.start()] + line + front[found.end() :]
    # Beside the type, or else last, where no indented line can follow it.
    place = re.search(r"(?m)^type:.*\n(?=\S)|^(?=(?:---|\.\.\.)\s*\Z)", front)
    return front[: place.end()] + line + front[place.end() :] if place else front


def entry_for(key: str, value: str | Sequence[str]) -> Property:
    """Write a text or a list of texts as an entry."""
    if isinstance(value, str):
        return Property(key, f"{key}: {_scalar(value)}")
    return Property(key, "\n".join([f"{key}:", *(f"  - {_scalar(item)}" for item in value)]))


def value_of(lines: str) -> str | list[str] | None:
    """Return an entry's value as a text or a list of texts, or None if it is neither."""
    written = lines.partition(":")[2]
    if _PLAIN.fullmatch(written.strip()):
        return written.strip()
    if _PLAIN_LIST.fullmatch(written):  # as tags usually are. The YAML parser would take a tenth of an import
        return [item.strip() for item in written.strip(" []").split(",")]
    first, *items = written.split("\n  - ")
    if items and not first:
        # As gitmem writes a list, which is read at any length.
        with suppress(ValueError):  # an item in any other form is left to the YAML parser
            return [item if _PLAIN.fullmatch(item) else _quoted(item) for item in items]
    import yaml

    text = f"key: {written}"
    try:
        # Each alias may stand for a long text, and the parser is slow on deep nesting.
        if len(text) > limits.YAML_CHARACTERS or text.count("[") + text.count("{") > limits.IMPORT_NESTING:
            return None
        if "*" in text and any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.BaseLoader)):
            return None
        value = yaml.load(text, yaml.BaseLoader)["key"]
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        return None if written.lstrip().startswith("{") else written.strip()
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return list(map(mend_unicode, value))
    return mend_unicode(value) if isinstance(value, str) else None


def _quoted(item: str) -> str:
    if not item.startswith('"') or to_json(text := json.loads(item)) != item:
        raise ValueError(item)
    return mend_unicode(text)


def _scalar(text: str) -> str:
    return text if _PLAIN.fullmatch(text) and text.lower() not in _RETYPED_BY_OTHERS else to_json(text)


def _entries(lines: list[str]) -> list[Property]:
    entries: list[tuple[str, list[str]]] = []
    for line in lines:
        if key := _KEY.match(line):
            entries.append((key[0].strip(), [line]))
        elif line[:1] not in ("", " ", "\t", "\r", "-"):
            entries.append((line, [line]))  # a comment, or not YAML at all
        elif entries:
            entries[-1][1].append(line)
        else:
            entries.append(("", [line]))
    return [Property(key, "\n".join(lines)) for key, lines in entries]


def _read(lines: list[str]) -> FrontMatter:
    front = FrontMatter()
    seen: set[str] = set()
    others: dict[str, list[str]] = {}
    for entry in _entries(lines):
        if entry.lines.strip() == _PLACEHOLDER:
            front.placeholder = True
        elif entry.key not in seen and _take(front, entry):
            seen.add(entry.key)
        else:
            others.setdefault(entry.key, []).append(entry.lines)
    front.properties = tuple(Property(key, "\n".join(parts)) for key, parts in others.items())
    return front


def _take(front: FrontMatter, entry: Property) -> bool:
    """Set the field that the entry stands for, and say whether there is such a field."""
    written = entry.lines.partition(":")[2].strip()
    if entry.key == _ID_KEY and (found := _IDS.fullmatch(written)):
        front.ids = tuple(dict.fromkeys(found[1].split()))
        return True
    if entry.key not in ("name", "type", "formerly") or not written:
        return False
    value = value_of(entry.lines)
    if entry.key == "type":
        front.type = written if value is None else value if isinstance(value, str) else ", ".join(value)
    elif entry.key == "formerly" and value is not None:
        front.formerly = (value,) if isinstance(value, str) else tuple(dict.fromkeys(value))
    elif isinstance(value, str):
        front.name = value
    else:
        return False
    return True
