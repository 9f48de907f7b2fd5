"""What a release's manual showed may go, move or become required only if CHANGELOG.md names it."""

from dataclasses import make_dataclass

import click
import pytest
from released.surface import (
    HERE,
    breaks,
    collect,
    of_class,
    of_command,
    of_parameters,
    of_schema,
    snapshots,
    unannounced,
)

TEXT = {"type": "string"}


def test_all_that_was_released_is_still_offered_or_is_named_in_the_changelog():
    now, changelog = collect(), (HERE.parents[1] / "CHANGELOG.md").read_text(encoding="utf-8")

    found = {version: unannounced(breaks(old, now), changelog, version) for version, old in snapshots().items()}

    assert "0.2.0" in found
    assert {version: some for version, some in found.items() if some} == {}


@pytest.mark.parametrize(
    "name",
    [
        "tool sync_memory",
        "tool getMemory",
        "tool create_entities > entities > [] > entityType",
        "resource memory://knowledge-graph",
        "resource memory:///{name}{#depth}",
        "prompt topic_inspiration",
        "gitmem remote add",
        "gitmem mcp > --no-sync",
        "hook end",
        "setting lock.timeout",
        "variable GITMEM_SCOPE",
        "python Refused.hint",
        "python Scope.log > limit",
        "python Entity.observations",
    ],
)
def test_the_loss_of_each_kind_of_name_is_a_break(name):
    old = snapshots()["0.2.0"]

    assert breaks(old, {key: traits for key, traits in old.items() if key != name}) == [f"{name} is gone"]


CHANGELOG = """# Changelog

## 0.3.0

- The setting `hooks.scopes` is gone.
- `gitmem mcp` has lost
  `--no-sync`.
- `gitmem push` is faster, and lock.timeout longer.
- `--purged` is as it was.

## 0.2.0

- `sync.auto` is new.
"""


def test_a_break_is_allowed_only_if_one_entry_since_that_release_names_it():
    named = ["setting hooks.scopes is gone", "gitmem mcp > --no-sync has lost: switch"]
    others = ["gitmem push > --purged is gone", "setting lock.timeout is gone", "setting sync.auto is gone"]

    assert unannounced([*named, *others], CHANGELOG, "0.2.0") == others


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": required}


def tool(*required, **properties):
    return dict(of_schema(record(rows={"type": "array", "items": record(*required, **properties)}), "x"))


def command(*parameters):
    return dict(of_command(click.Command("x", params=list(parameters)), "x"))


def option(*flags, **details):
    return command(click.Option(flags, **details))


def arguments(*names, **details):
    return command(*(click.Argument([name], **details) for name in names))


def function(example):
    return {"x": []} | dict(of_parameters(example, "x"))


def value(*fields, **details):
    return dict(of_class(make_dataclass("X", fields, **details), "x"))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (tool(a=TEXT), tool(), "x > rows > [] > a is gone"),
        (tool(a=TEXT), tool("a", a=TEXT), "x > rows > [] > a is newly required"),
        (tool(), tool("a", a=TEXT), "x > rows > [] > a is newly required"),
        (tool(a={"type": "number"}), tool(a={"type": "integer"}), "x > rows > [] > a has lost: type number"),
        (tool(a=TEXT | {"enum": "bc"}), tool(a=TEXT | {"enum": "b"}), "x > rows > [] > a has lost: value c"),
        (tool(a=TEXT), tool(a=TEXT | {"enum": "b"}), "x > rows > [] > a is newly limited to its values"),
        (option("--all", "-a"), option("--all"), "x > -a is gone"),
        (option("--all"), option("--all", required=True), "x > --all is newly required"),
        (option("--all", is_flag=True), option("--all"), "x > --all has lost: switch"),
        (option("--all", multiple=True), option("--all"), "x > --all has lost: repeats"),
        (option("-a", type=click.Choice("bc")), option("-a", type=click.Choice("b")), "x > -a has lost: value c"),
        (arguments("a"), arguments("a", "b"), "x > b is newly required"),
        (arguments("a", "b"), arguments("b", "a"), "x > a has lost: position 1"),
        (command(), dict(of_command(click.Group("x"), "x")), "x has lost: runs alone"),
        (function(lambda a: 0), function(lambda b=0: 0), "x > a is gone"),
        (function(lambda a=0: 0), function(lambda a: 0), "x > a is newly required"),
        (function(lambda: 0), function(lambda *, a: 0), "x > a is newly required"),
        (function(lambda a=0: 0), function(lambda b=0, a=0: 0), "x > a has lost: position 1"),
        (function(lambda a: 0), function(lambda *, a: 0), "x > a has lost: position 1"),
        (function(lambda a: 0), function(lambda a, /: 0), "x > a has lost: by name"),
        (value("a", "b"), value("a"), "x.b is gone"),
        (value("a"), value("a", "b"), "x > b is newly required"),
        (value("a", bases=(Exception,)), value("a"), "x has lost: subclass of Exception"),
        (value(namespace={"a": lambda self: 0}), value(namespace={"a": property()}), "x.a has lost: method"),
    ],
)
def test_each_kind_of_change_is_a_break(old, new, said):
    assert said in breaks(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({}, tool("a", a=TEXT)),
        (tool(), tool(a=record("b", b=TEXT))),
        (tool("a", a=TEXT), tool(a=TEXT)),
        (tool(a={"type": "integer"}), tool(a={"type": "number"})),
        (tool(a=TEXT | {"enum": "b"}), tool(a=TEXT | {"enum": "bc"})),
        (tool(a=TEXT | {"enum": "b"}), tool(a=TEXT)),
        (option("--all"), option("--all", "-a", multiple=True)),
        (arguments("a"), arguments("a", "b", required=False)),
        (function(lambda a, *, b: 0), function(lambda a, c=0, *, d=0, b=0: 0)),
        (value("a"), value("a", ("b", int, 0))),
    ],
)
def test_additions_are_not_breaks(old, new):
    assert breaks(old, new) == []
