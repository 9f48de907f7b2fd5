"""Commands that move memory in and out as files."""

import os
import sys
from pathlib import Path

import click

from gitmem.cli.base import Shell, at_option, command, reason_option
from gitmem.cli.output import print_json, say, warn
from gitmem.formats.graph import in_full, write_lines
from gitmem.formats.source import check_encoding, read_bounded
from gitmem.memory import graph
from gitmem.memory.history.as_of import as_of
from gitmem.memory.transfer import exports, imports
from gitmem.model.text import count, quote
from gitmem.progress import without_collection


@command("import")
@click.argument("path")
@click.option("--strict", is_flag=True, help="Import nothing if any line cannot be read.")
@click.option(
    "--encoding", metavar="NAME", help="Read the text in this encoding, such as cp1251. By default it is detected."
)
@reason_option
@without_collection()
def import_(shell: Shell, path: str, strict: bool, encoding: str | None, reason: str) -> None:
    """Add another tool's memory file, or a folder of notes, to the scope.

    Reads the files of the official memory server, its forks and graphmind, JSON Lines of facts and SQLite fact
    stores, whatever their extension; "-" is standard input. A fact that names a scope goes to that scope. A line
    that cannot be read is reported and the rest is imported. An import is one commit, and repeating it changes
    nothing. A folder, such as an Obsidian vault, is copied with its subfolders and attachments.

    Examples:
      gitmem import ~/memory.jsonl
      gitmem import ~/Vault --scope notes
    """
    if encoding is not None:
        check_encoding(encoding)
    if path == "-":
        source = imports.parse(read_bounded(sys.stdin.buffer, "standard input"), "standard input", encoding)
    else:
        source = imports.read_path(shell.store, Path(os.path.expanduser(path)), encoding)
    imported = imports.import_source(shell.store, shell.scope, shell.options(reason), source, strict=strict)
    say(describe_import(shell, source, imported))


def describe_import(shell: Shell, source: imports.Source, imported: imports.Imported) -> str:
    """Warn of what was left out, and return the summary."""
    problems = source.contents.problems
    for remark in [*(f"{source.name}: {problem}" for problem in problems), *source.contents.remarks]:
        warn(remark)
    summary = []
    for scope, outcome in imported:
        for remark in shell.done(outcome, scope):
            warn(remark)
        if outcome.commit:
            where = f"from {source.name} into the scope {quote(scope.name)}"
            summary.append(f"Imported {imports.tally(outcome.changes)} {where} in commit {outcome.commit[:8]}")
    rest = f" ({count(len(problems), problems[0].unit)} had problems)" if problems else ""
    if source.is_folder:
        rest += f"\nThis is a copy, and the original is not watched. From now on, open {imported[0][0].path}"
    return ("\n".join(summary) or f"Nothing new in {source.name}") + rest


@command()
@click.option(
    "--format",
    "style",
    type=click.Choice(["jsonl", "json"]),
    default="jsonl",
    show_default=True,
    help="jsonl is the official memory server's file; json is graphmind's.",
)
@click.option("--full", is_flag=True, help="Keep tiers, sources, times, retracted facts and notes too.")
@at_option
def export(shell: Shell, style: str, full: bool, at: str | None) -> None:
    """Print the scope as another server's memory file.

    Those formats hold only confirmed observations; what they leave out is counted on standard error. Importing
    a --full export loses nothing.

    Examples:
      gitmem export > memory.jsonl
      gitmem export --full > backup.jsonl
    """
    scope = as_of(shell.existing_scope, at)
    everything = in_full(exports.everything(scope)) if full else graph.read_graph(scope)
    if not full and (lost := exports.left_out(scope)):
        warn(f"Left out, as this format cannot hold them: {', '.join(lost)}. Use --full to keep everything.")
    if style == "json":
        print_json(everything)
    else:
        click.echo("".join(write_lines(everything)).encode(), nl=False)
