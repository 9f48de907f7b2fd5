"""Changing single entries of a JSON or TOML text. Everything else, comments and layout included, stays as it is.

Both kinds of document have `text` and `value`, and raise ValueError for a text that cannot be read.
"""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from typing import Any

from gitmem.errors import Refused
from gitmem.model.patterns import possessive

KeyPath = Sequence[str | int]  # the keys and indexes that lead to a value

_BETWEEN_TOKENS = possessive(r"\s+|//[^\n]*|/\*.*?\*/")
_IN_STRING = possessive(r'[^"\\\n]+|\\.')
_TOKEN = re.compile(rf'{_BETWEEN_TOKENS}("{_IN_STRING}"|[\w.+-]+|.|\Z)', re.DOTALL)


class TomlDocument:
    """Edits TOML, and accepts a new text only if it parses to exactly what was meant.

    tomlkit may put a table above keys that then become the table's, or remove the comments that follow a table.
    So tables are added and removed as plain lines where that works.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.value = tomllib.loads(text)

    def set(self, path: KeyPath, value: Any) -> None:
        """Set the value at the path, whose parent must exist."""
        import tomlkit

        meant, document = deepcopy(self.value), tomlkit.parse(self.text)
        _parent(meant, path)[path[-1]] = deepcopy(value)
        texts = []
        if value == {}:  # a table at the top is implied by the first one inside it
            above = self.text.removesuffix("\n") + "\n\n" if self.text else ""
            texts.append(f"{above}[{'.'.join(map(str, path))}]\n" if len(path) > 1 else self.text)
        with suppress(KeyError, ValueError):  # tomlkit cannot make the change, but the plain lines may
            _parent(document, path)[path[-1]] = tomlkit.inline_table() if value == {} else value
            texts.append(document.as_string())
        self._take_first_right(meant, texts, path)

    def remove(self, path: KeyPath) -> None:
        import tomlkit

        meant, document = deepcopy(self.value), tomlkit.parse(self.text)
        del _parent(meant, path)[path[-1]], _parent(document, path)[path[-1]]
        name = r"\s*\.\s*".join(f"[\"']?{re.escape(str(step))}[\"']?" for step in path)
        table = re.compile(rf"^\n?[ \t]*\[\s*{name}\s*[.\]].*\n?((?:(?![ \t]*\[).*\n?)*)", re.MULTILINE)
        from_its_last_key = re.compile(r"(?:^[ \t]*(?:#.*)?\n?)*\Z", re.MULTILINE)
        by_lines = [  # the first that look like its tables may be within a string
            self.text[:start]
            + table.sub(lambda found: next(from_its_last_key.finditer(found[1]))[0], self.text[start:])
            for start in map(re.Match.start, table.finditer(self.text))
        ]
        self._take_first_right(meant, [*by_lines, document.as_string()], path)

    def has_comments(self) -> bool:
        """Say whether the text may have a comment."""
        return "#" in self.text

    def would_lose_comments(self, path: KeyPath) -> bool:
        return False

    def _take_first_right(self, meant: dict[str, Any], texts: list[str], path: KeyPath) -> None:
        implied = {key: value for key, value in meant.items() if value == {}}
        for text in texts:
            with suppress(ValueError):  # this text is not TOML, so try the next
                if repr(_sorted(implied | tomllib.loads(text))) == repr(_sorted(meant)):  # as nan differs from itself
                    self.text, self.value = text, meant
                    return
        raise Refused(
            f"The file's layout does not let {'.'.join(map(str, path))} be changed alone.",
            "Make that change by hand. No file was changed.",
        )


def _parent(root: Any, path: KeyPath) -> Any:
    return reduce(getitem, path[:-1], root)


def _sorted(value: Any) -> Any:
    return {key: _sorted(value[key]) for key in sorted(value)} if isinstance(value, dict) else value


def _has_comments(text: str) -> bool:
    return any("/" in token[0].removesuffix(token[1]) for token in _TOKEN.finditer(text))


@dataclass
class _Node:
    value: Any
    start: int
    end: int
    member_start: int = 0  # at its key, in an object
    comma: int | None = None  # the one after it
    members: dict[str | int, "_Node"] = field(default_factory=dict)


class JsonDocument:
    """Edits JSON with comments and trailing commas, as editors' settings have. No library for Python keeps those."""

    def __init__(self, text: str) -> None:
        self.text = ""
        self._replace(0, 0, text if text.strip() else "{}\n")
        if not isinstance(self.value, dict):
            raise ValueError("it is not a JSON object")

    def set(self, path: KeyPath, value: Any) -> None:
        """Set the value at the path, whose parent must exist. An index at an array's end appends."""
        parent, key = self._at(path[:-1]), path[-1]
        members = sorted(parent.members.values(), key=lambda member: member.start)
        outer = self._indent(parent.start)
        on_own_lines = members and "\n" in self.text[parent.start : members[0].member_start]
        unit = next(iter(re.findall(r'\n([ \t]+)"', self.text)), "  ")
        indent = self._indent(members[0].member_start) if on_own_lines else outer + unit
        written = json.dumps(value, indent=unit, ensure_ascii=False).replace("\n", f"\n{indent}")
        if old := parent.members.get(key):
            self._replace(old.start, old.end, written)
            return
        entry = f"\n{indent}" + (f"{json.dumps(key)}: " if isinstance(key, str) else "") + written
        end = len(self.text[: parent.end - 1].rstrip())  # after any comment on the last member
        closing = "" if "\n" in self.text[end : parent.end] else f"\n{outer}"
        if members and members[-1].comma is None:
            self._replace(members[-1].end, end, f",{self.text[members[-1].end : end]}{entry}")
        else:
            self._replace(end, end, entry + ("," if members else closing))

    def remove(self, path: KeyPath) -> None:
        parent = self._at(path[:-1])
        node = parent.members[path[-1]]
        before = [member for member in parent.members.values() if member.start < node.start]
        start, end = len(self.text[: node.member_start].rstrip()), node.end if node.comma is None else node.comma + 1
        # A comment above it ends only with its line.
        follows_comment = "//" in self.text[self.text.rfind("\n", 0, start) + 1 : start]
        if follows_comment and not re.match(r"[ \t]*\n", self.text[end:]):
            start = node.member_start
        if node.comma is None and before and (comma := max(before, key=lambda member: member.start).comma):
            self._replace(comma, end, self.text[comma + 1 : start])
        elif not self.text[parent.start + 1 : start].strip() and not self.text[end : parent.end - 1].strip():
            self._replace(parent.start + 1, parent.end - 1, "")
        else:
            self._replace(start, end, "")

    def would_lose_comments(self, path: KeyPath) -> bool:
        """Say whether removing the value at the path would remove a comment too."""
        node = self._at(path)
        return _has_comments(self.text[node.start : node.end])

    def has_comments(self) -> bool:
        return _has_comments(self.text)

    def _at(self, path: KeyPath) -> _Node:
        return reduce(lambda node, step: node.members[step], path, self._root)

    def _indent(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip())]

    def _replace(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]
        tokens = _TOKEN.finditer(self.text)
        try:
            self._root = self._parse(next(tokens), tokens)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        if (extra := next(tokens))[1]:
            raise self._unexpected(extra)
        self.value: dict[str, Any] = self._root.value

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
        line = self.text.count("\n", 0, token.start(1)) + 1
        return ValueError(f"line {line} is not valid JSON" if token[1] else "it ends too soon")


class Script(JsonDocument):
    """A plug-in, which is all gitmem's. It has no entries, and its `text` is replaced whole."""

    def __init__(self, text: str) -> None:
        super().__init__("")
        self.text = text

    def has_comments(self) -> bool:
        return False
