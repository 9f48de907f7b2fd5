"""Schemas for tools' arguments, and checking a call against them.

The schemas use one plain `type` each: some clients reject `$ref`, `$defs`, `anyOf` and `$schema`.
"""

import difflib
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from gitmem.errors import BadInput
from gitmem.model import limits
from gitmem.model.credentials import masked
from gitmem.model.escapes import unescaped
from gitmem.model.text import quote, shorten, to_json

Schema = dict[str, Any]

# A model that has just used "observations" in another tool often repeats it here.
_ALIASES = {"contents": "observations"}
_EXPECTED = {"string": "a string", "integer": "a whole number", "number": "a number", "boolean": "true or false"}


def _schema(kind: str, **keywords: Any) -> Schema:
    return {"type": kind} | {key: value for key, value in keywords.items() if value not in (None, "")}


def string(description: str = "", choices: Sequence[str] = ()) -> Schema:
    return _schema("string", enum=list(choices) or None, description=description)


def integer(description: str = "", minimum: int | None = None) -> Schema:
    return _schema("integer", minimum=minimum, description=description)


def number(description: str, minimum: int) -> Schema:
    return _schema("number", minimum=minimum, description=description)


def boolean(description: str = "") -> Schema:
    return _schema("boolean", description=description)


def array(items: Schema, description: str = "") -> Schema:
    return _schema("array", items=items, description=description)


def record(required: dict[str, Schema], optional: dict[str, Schema] | None = None) -> Schema:
    return _schema("object", properties=required | (optional or {}), required=list(required) or None)


def check(schema: Schema, arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments unescaped and in the schema's shape, or raise BadInput naming a field that is wrong."""
    try:
        checked: dict[str, Any] = _check_value(schema, arguments, "")
    except BadInput as error:
        raise BadInput(error.cause, error.hint or f"Expected: {shape(schema)}") from None
    return checked


def _check_value(schema: Schema, value: Any, field: str) -> Any:
    kind = schema["type"]
    if isinstance(value, str) and kind != "string":
        with suppress(ValueError, RecursionError):  # what is not JSON is refused below
            value = json.loads(value)  # some clients send every argument as a string of JSON
    if field == "when" and isinstance(value, list) and all(isinstance(one, str) for one in value):
        value = ", ".join(value)  # "a few phrases" reads like a list
    if field == "tier" and value == "pinned":  # as the descriptions call it
        value = "working"
    if kind == "object" and isinstance(value, dict):
        return _check_record(schema, value, field)
    if kind == "array" and isinstance(value, list):
        return _check_array(schema, value, field)
    if kind == "string" and isinstance(value, str):
        limits.check_unicode(value, f"value of {field}")
        if value not in schema.get("enum", [value]):
            raise BadInput(f"{field} must be {' or '.join(map(quote, schema['enum']))}, not {quote(value)}.")
        return unescaped(value)
    if kind == "boolean" and isinstance(value, bool):
        return value
    is_number = type(value) in (int, float) and abs(value) < 2**53
    if is_number and (kind == "number" or (kind == "integer" and value == int(value))):
        if value < schema.get("minimum", value):
            raise BadInput(f"{field} must be at least {schema['minimum']}, not {value}.")
        return int(value) if kind == "integer" else value
    if isinstance(value, dict | list):
        got = "an object" if isinstance(value, dict) else "an array"
    else:
        got = shorten(masked(to_json(value)[:500]))
    raise BadInput(f"{field} must be {_EXPECTED.get(kind, f'an {kind}')}, not {got}.")


def _check_array(schema: Schema, items: list[Any], field: str) -> list[Any]:
    if len(items) > limits.ITEMS_PER_CALL:
        cause = f"{field} has {len(items):,} items; the limit is {limits.ITEMS_PER_CALL:,}."
        raise BadInput(cause, "Split them over several calls.")
    return [_check_value(schema["items"], item, f"{field}[{n}]") for n, item in enumerate(items)]


def _check_record(schema: Schema, given: dict[str, Any], field: str) -> dict[str, Any]:
    prefix = f"{field}." if field else ""
    unknown = {key.lower(): key for key in given if key not in schema["properties"]}
    checked = {}
    for key, inner in schema["properties"].items():
        value = given.get(key) if given.get(key) is not None else given.get(_ALIASES.get(key, key))
        if value is not None:
            checked[key] = _check_value(inner, value, prefix + key)
        # Unknown keys are ignored, as the official server does, but a mistyped "scope" must not be.
        elif unknown and (typos := difflib.get_close_matches(key.lower(), unknown, cutoff=0.85)):
            raise BadInput(f"{prefix}{quote(unknown[typos[0]])} is not a field; did you mean {quote(key)}?")
        elif key in schema.get("required", ()):
            raise BadInput(f"{prefix}{key} is missing.")
    return checked


def shape(schema: Schema) -> str:
    if schema["type"] == "array":
        return f"[{shape(schema['items'])}]"
    if schema["type"] == "object":
        required = schema.get("required", ())
        fields = (f'"{key}"{"" if key in required else "?"}: {shape(s)}' for key, s in schema["properties"].items())
        return f"{{{', '.join(fields)}}}"
    return " | ".join(map(quote, schema["enum"])) if "enum" in schema else str(schema["type"])
