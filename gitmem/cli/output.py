"""Printing. Stored text never reaches the terminal with its control characters live."""

import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime

import click

from gitmem.model import times
from gitmem.model.changes import Change
from gitmem.model.entity import Fact
from gitmem.model.text import one_line, printable, to_json

_STATUS_COLOURS = {"created": "green", "deleted": "red", "renamed": "yellow", "changed": "yellow"}


def say(text: str, colour: str | None = None) -> None:
    click.secho(printable(text), fg=colour)


def warn(text: str) -> None:
    click.echo(printable(text), err=True)


def print_json(value: object) -> None:
    # As bytes: JSON is UTF-8 whatever the terminal's encoding.
    click.echo(to_json(value, 2).encode())


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """The last column may be of any length, and in any script."""
    table = [[one_line(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(_width, column)) for column in zip(*table, strict=True)]
    for number, (*cells, last) in enumerate(table):
        padded = (cell + " " * (width - _width(cell)) for cell, width in zip(cells, widths, strict=False))
        click.secho("  ".join([*padded, last]), bold=number == 0)


def local_time(seconds: float) -> str:
    return datetime.fromtimestamp(times.bounded(seconds)).strftime("%Y-%m-%d %H:%M")


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


def print_changes(changes: Iterable[Change]) -> None:
    for change in changes:
        entity = change.after or change.before
        kind = f" ({one_line(entity.type)})" if entity and entity.type else ""
        status = click.style(change.status, fg=_STATUS_COLOURS[change.status])
        click.echo(f"{status} {click.style(one_line(change.name), bold=True)}{kind}")
        for key, (old, new) in change.fields.items():
            _print_item("~", f"{key}: {old or '(none)'} -> {new or '(none)'}")
        for sign, lines, facts, relations in (
            ("-", change.lines_removed, change.facts_removed, change.relations_removed),
            ("+", change.lines_added, change.facts_added, change.relations_added),
        ):
            for line in lines:
                _print_item(sign, f"note: {line}")
            for fact in facts:
                _print_item(sign, fact.text if fact == Fact(fact.text) else f"{fact.text} ({_marks(fact)})")
            for relation in relations:
                _print_item(sign, f"{relation.type} [[{relation.target}]]")
        for was, now in change.facts_changed:
            _print_item("~", f"{now.text} ({_marks(was)} -> {_marks(now)})")


def _marks(fact: Fact) -> str:
    return fact.tier + (", retracted" if fact.retracted else "") + (f", from {fact.source}" if fact.source else "")


def _print_item(sign: str, text: str) -> None:
    say(f"  {sign} " + text.replace("\n", "\n    "), {"+": "green", "-": "red"}.get(sign))
