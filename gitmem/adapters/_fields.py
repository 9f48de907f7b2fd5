"""A JSON object as a note, with one `field: value` paragraph for each field.

JSON itself would not survive a merge, which keeps both versions of a line that both sides changed.
Here each line stands alone, so any text reads as an object, and changes to different fields do not meet.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
_PLAIN = r"\w[\w.-]*(?: [\w.-]+)*"
_FIELD = re.compile(rf"^(?:({_PLAIN})|({_STRING})):(?:[ \t]+|$)", re.MULTILINE)
_REST_OF_LINE = re.compile(".*")
_STRING_OR_BRACKET = re.compile(rf"{_STRING}|\](?=\])")
# In a string: an escape, a bracket that would end a link, or a character that is invisible or that no file can hold.
_TO_RESPELL = re.compile(
    r"(?P<gap>\\[nrt](?=[\w ]))|\\.|(?P<odd>\](?=[\](])|[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff])"
)
_GAP = re.compile(r"(\\[nrt]) |(\\.)")
_decode = json.JSONDecoder().raw_decode


def render(value: Mapping[str, Any]) -> str:
    """Write the object as a note. Raise TypeError for anything that JSON cannot hold."""
    if not isinstance(value, Mapping):
        raise TypeError(f"A value must be a mapping, not {type(value).__name__}.")
    fields: dict[str, Any] = json.loads(json.dumps(value, default=_as_dict))  # whose keys are all strings
    return "\n\n".join(
        f"{name if re.fullmatch(_PLAIN, name) else _json(name)}: {_json(content)}" for name, content in fields.items()
    )


def parse(note: str) -> dict[str, Any]:
    """Read any note as an object. A field's first line counts, and a value that is not JSON is a string."""
    text = _GAP.sub(lambda found: found[1] or found[2], note) if "\\" in note else note
    fields: dict[str, Any] = {}
    for name, content, _, _ in _fields_in(text):
        fields.setdefault(name, content)
    return fields


def with_prose(rendered: str, note: str) -> str:
    """Add what a person has written in the note besides its fields: above them if it was, and else below."""
    edges = [0, *(edge for _, _, start, end in _fields_in(note) for edge in (start, end)), len(note)]
    above, *below = (note[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return "\n\n".join(part.strip("\r\n") for part in (above, rendered, *below) if part.strip())


def _fields_in(text: str) -> Iterator[tuple[str, Any, int, int]]:
    """Yield each field's name and value, and where it starts and ends."""
    position = 0
    while field := _FIELD.search(text, position):
        content, position = _content(text, field.end())
        try:
            name = field[1] or json.loads(field[2])
        except ValueError:  # a quoted name with a bad escape makes the line prose
            continue
        yield name, content, field.start(), position


def _content(text: str, start: int) -> tuple[Any, int]:
    """Return the value that starts here, and where it ends. One that a person has laid out may take several lines."""
    with suppress(ValueError, RecursionError):
        content, end = _decode(text, start)
        if not _rest_of_line(text, end).strip():
            return content, end
    line = _rest_of_line(text, start)
    return line.strip(), start + len(line)


def _rest_of_line(text: str, start: int) -> str:
    found = _REST_OF_LINE.match(text, start)
    return found[0] if found else ""


def _json(content: object) -> str:
    """Write JSON on one line, with nothing in it that reads as a link, since a rename would rewrite that."""
    return _STRING_OR_BRACKET.sub(
        lambda found: "] " if found[0] == "]" else _TO_RESPELL.sub(_respelled, found[0]),
        json.dumps(content, ensure_ascii=False),
    )


def _respelled(found: re.Match[str]) -> str:
    if found["gap"]:
        return f"{found[0]} "  # or recall would take the escape's letter for the start of the next word
    return f"\\u{ord(found[0]):04x}" if found["odd"] else found[0]


def _as_dict(content: object) -> dict[Any, Any]:
    if isinstance(content, Mapping):
        return dict(content)
    raise TypeError(f"A value can hold only what JSON can, and not {type(content).__name__}. Convert it first.")
