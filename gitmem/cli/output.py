"""Printing. Stored text never reaches the terminal with its control characters live, or any that are hidden."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

import click

from gitmem.memory.history.log import Diff
from gitmem.model import times
from gitmem.model.escapes import visible
from gitmem.model.history.changes import Change, lines_of
from gitmem.model.text import one_line, printable, to_json

_COLOUR = re.compile(r"(\x1b\[[0-9;]*m)|[^\x1b]+")  # or the text between two
_STATUS_COLOURS = {"created": "green", "deleted": "red", "renamed": "yellow", "changed": "yellow"}


def say(text: str, colour: str | None = None) -> None:
    click.secho(visible(printable(text)), fg=colour)


def warn(text: str) -> None:
    click.echo(visible(printable(text)), err=True)


def print_json(value: object) -> None:
    # As bytes: JSON is UTF-8 whatever the terminal's encoding.
    click.echo(to_json(value, 2).encode())


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], nothing: str = "") -> None:
    """Print aligned rows, or `nothing` if there are none. The last column may be of any length, and in any script."""
    table = [[visible(one_line(cell)) for cell in row] for row in (headings, *rows)]
    if nothing and len(table) == 1:
        say(nothing)
        return
    widths = [max(map(_width, column)) for column in zip(*table, strict=True)]
    for number, (*cells, last) in enumerate(table):
        padded = (cell + " " * (width - _width(cell)) for cell, width in zip(cells, widths, strict=False))
        click.secho("  ".join([*padded, last]), bold=number == 0)


def local_time(seconds: float) -> str:
    return datetime.fromtimestamp(times.bounded(seconds)).strftime("%Y-%m-%d %H:%M")


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text if not unicodedata.combining(c))


def page(lines: Iterable[str]) -> None:
    """Print lines, through the user's pager on a terminal. The lines must be safe to print."""
    lines = (_COLOUR.sub(lambda found: found[1] or visible(found[0]), line) for line in lines)
    if not sys.stdout.isatty():
        for line in lines:
            click.echo(line)
        return
    os.environ.setdefault("LESS", "FRX")  # as git does: keep colour, and do not page what fits
    click.echo_via_pager(f"{line}\n" for line in lines)


def print_diff(found: Diff, as_json: bool, nothing: str) -> None:
    if as_json:
        print_json(found.as_json())
    elif found.changes:
        print_changes(found.changes)
    else:
        say(nothing)


def print_changes(changes: Iterable[Change]) -> None:
    for line in change_lines(changes):
        click.echo(line)


def change_lines(changes: Iterable[Change]) -> Iterator[str]:
    for change in changes:
        entity = change.after or change.before
        kind = f" ({one_line(entity.type)})" if entity and entity.type else ""
        status = click.style(change.status, fg=_STATUS_COLOURS[change.status])
        yield f"{status} {click.style(visible(one_line(change.name)), bold=True)}{kind}"
        for sign, text in lines_of(change):
            for number, line in enumerate(visible(printable(text)).split("\n")):
                yield click.style(f"  {' ' if number else sign} {line}", fg={"+": "green", "-": "red"}.get(sign))


def agrees(question: str, otherwise: str) -> bool:
    """Ask a question. If there is nobody to answer, say what happens `otherwise`, and return False."""
    try:
        return click.confirm(printable(question))
    except click.Abort:
        if sys.stdin.isatty():
            raise
        say(f"\nNobody answered, so {otherwise}.")
        return False
