"""Commands that move memory in and out as files."""

import os
import sys
from pathlib import Path

import click

from gitmem.cli.base import Shell, command, reason_option
from gitmem.cli.output import print_json, say, warn
from gitmem.formats.graph import write_lines
from gitmem.memory import graph, imports
from gitmem.model.text import count, quote
from gitmem.store.scope import Outcome, Scope


@command("import")
@click.argument("path")
@click.option("--strict", is_flag=True, help="Import nothing if any line cannot be read.")
@reason_option
def import_(shell: Shell, path: str, strict: bool, reason: str) -> None:
    """Add another tool's memory file to the scope, in one commit.

    Reads the files of the official memory server, its forks and graphmind, whatever their extension; "-" is
    standard input. A line that cannot be read is reported and the rest is imported. Importing a file again
    changes nothing.

    Example:
      gitmem import ~/memory.jsonl
    """
    if path == "-":
        source = imports.parse(sys.stdin.buffer.read(), "standard input")
    else:
        source = imports.read_file(Path(os.path.expanduser(path)))
    outcome = imports.import_source(shell.scope, shell.how(reason), source, strict=strict)
    say(describe_import(shell, shell.scope, source, outcome))


def describe_import(shell: Shell, scope: Scope, source: imports.Source, outcome: Outcome[list[str]]) -> str:
    """Warns of what was left out, and returns the summary."""
    for problem in source.contents.problems:
        warn(f"{source.name}: {problem}")
    for remark in shell.done(outcome, scope):
        warn(remark)
    problems = len(source.contents.problems)
    rest = f" ({count(problems, 'line')} had problems)" if problems else ""
    if outcome.commit is None:
        return f"Nothing new in {source.name}{rest}"
    where = f"from {source.name} into the scope {quote(scope.name)}"
    return f"Imported {imports.tally(outcome.changes)} {where} in commit {outcome.commit[:8]}{rest}"


@command()
@click.option(
    "--format",
    "style",
    type=click.Choice(["jsonl", "json"]),
    default="jsonl",
    show_default=True,
    help="jsonl is the official memory server's file; json is graphmind's.",
)
def export(shell: Shell, style: str) -> None:
    """Print the scope as another server's memory file.

    Example:
      gitmem export > memory.jsonl
    """
    everything = graph.read_graph(shell.existing_scope)
    if style == "json":
        print_json(everything)
    else:
        click.echo("".join(write_lines(everything)).encode(), nl=False)
