"""Changing single entries of a JSON or TOML text. Everything else, comments and layout included, stays as it is."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

Path = Sequence[str | int]

_TOKEN = re.compile(r'(?:\s|//[^\n]*|/\*.*?\*/)*+("(?:[^"\\\n]|\\.)*+"|[\w.+-]+|.|\Z)', re.DOTALL)


class Document(Protocol):
    """Raises ValueError for a text that cannot be read."""

    @property
    def text(self) -> str: ...

    @property
    def value(self) -> dict[str, Any]: ...

    def set(self, path: Path, value: Any) -> None:
        """The parent must exist. An index at an array's end appends."""

    def remove(self, path: Path) -> None: ...


class Toml:
    def __init__(self, text: str) -> None:
        import tomlkit

        self._document = tomlkit.parse(text)

    @property
    def text(self) -> str:
        return self._document.as_string()

    @property
    def value(self) -> dict[str, Any]:
        return self._document.unwrap()

    def set(self, path: Path, value: Any) -> None:
        import tomlkit

        self._parent(path)[path[-1]] = tomlkit.table(is_super_table=True) if value == {} else value

    def remove(self, path: Path) -> None:
        del self._parent(path)[path[-1]]

    def _parent(self, path: Path) -> Any:
        node: Any = self._document
        for step in path[:-1]:
            node = node[step]
        return node


@dataclass
class _Node:
    value: Any
    start: int
    end: int
    member_start: int = 0  # at its key, in an object
    comma: int | None = None  # the one after it
    members: dict[str | int, "_Node"] = field(default_factory=dict)


class Json:
    """With comments and trailing commas, as editors' settings have. No library for Python keeps those."""

    def __init__(self, text: str) -> None:
        self._text = ""
        self._replace(0, 0, text if text.strip() else "{}\n")
        if not isinstance(self._root.value, dict):
            raise ValueError("it is not a JSON object")

    @property
    def text(self) -> str:
        return self._text

    @property
    def value(self) -> dict[str, Any]:
        return dict(self._root.value)

    def set(self, path: Path, value: Any) -> None:
        parent, key = self._at(path[:-1]), path[-1]
        members = sorted(parent.members.values(), key=lambda member: member.start)
        outer = self._indent(parent.start)
        on_own_lines = members and "\n" in self._text[parent.start : members[0].member_start]
        unit = next(iter(re.findall(r'\n([ \t]+)"', self._text)), "  ")
        indent = self._indent(members[0].member_start) if on_own_lines else outer + unit
        written = json.dumps(value, indent=unit, ensure_ascii=False).replace("\n", f"\n{indent}")
        if old := parent.members.get(key):
            self._replace(old.start, old.end, written)
            return
        entry = f"\n{indent}" + (f"{json.dumps(key)}: " if isinstance(key, str) else "") + written
        end = len(self._text[: parent.end - 1].rstrip())  # after any comment on the last member
        closing = "" if members or "\n" in self._text[end : parent.end] else f"\n{outer}"
        if members and members[-1].comma is None:
            self._replace(members[-1].end, end, f",{self._text[members[-1].end : end]}{entry}")
        else:
            self._replace(end, end, entry + "," * bool(members) + closing)

    def remove(self, path: Path) -> None:
        parent = self._at(path[:-1])
        node = parent.members[path[-1]]
        before = [member for member in parent.members.values() if member.start < node.start]
        start, end = len(self._text[: node.member_start].rstrip()), node.end if node.comma is None else node.comma + 1
        # A comment above it ends only with its line.
        if "//" in self._text[self._text.rfind("\n", 0, start) + 1 : start] and not re.match(
            r"[ \t]*\n", self._text[end:]
        ):
            start = node.member_start
        if node.comma is None and before and (comma := max(before, key=lambda member: member.start).comma):
            self._replace(comma, end, self._text[comma + 1 : start])
        elif not self._text[parent.start + 1 : start].strip() and not self._text[end : parent.end - 1].strip():
            self._replace(parent.start + 1, parent.end - 1, "")
        else:
            self._replace(start, end, "")

    def _at(self, path: Path) -> _Node:
        node = self._root
        for step in path:
            node = node.members[step]
        return node

    def _indent(self, position: int) -> str:
        line = self._text[self._text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip())]

    def _replace(self, start: int, end: int, text: str) -> None:
        self._text = self._text[:start] + text + self._text[end:]
        tokens = _TOKEN.finditer(self._text)
        try:
            self._root = self._parse(next(tokens), tokens)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        if (extra := next(tokens))[1]:
            raise self._unexpected(extra)

    def _parse(self, token: re.Match[str], tokens: Iterator[re.Match[str]]) -> _Node:
        if token[1] not in ("{", "["):
            try:
                return _Node(json.loads(token[1], strict=False), *token.span(1))
            except ValueError:
                raise self._unexpected(token) from None
        is_object, node = token[1] == "{", _Node(None, token.start(1), 0)
        closing, token = "}" if is_object else "]", next(tokens)
        while token[1] != closing:
            first, key = token, len(node.members)
            if is_object:
                if not token[1].startswith('"') or next(tokens)[1] != ":":
                    raise self._unexpected(token)
                key, token = self._parse(token, tokens).value, next(tokens, first)
            if key in node.members:
                raise ValueError(f"it has the key {first[1]} twice")
            member = node.members[key] = self._parse(token, tokens)
            member.member_start, token = first.start(1), next(tokens)
            if token[1] == ",":
                member.comma, token = token.start(1), next(tokens)
            elif token[1] != closing:
                raise self._unexpected(token)
        values = {key: member.value for key, member in node.members.items()}
        node.value, node.end = values if is_object else list(values.values()), token.end(1)
        return node

    def _unexpected(self, token: re.Match[str]) -> ValueError:
        line = self._text.count("\n", 0, token.start(1)) + 1
        return ValueError(f"line {line} is not valid JSON" if token[1] else "it ends too soon")
