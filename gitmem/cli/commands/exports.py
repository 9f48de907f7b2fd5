"""Commands that write memory out as files."""

import os
from pathlib import Path

import click

from gitmem.cli.base import Shell, at_option, command
from gitmem.cli.output import print_json, say, warn
from gitmem.formats.graph import in_full, write_lines
from gitmem.memory.export import exports
from gitmem.memory.export.backup import write_backup
from gitmem.memory.export.page import markdown_page
from gitmem.memory.history.as_of import as_of
from gitmem.model.text import count, printable, quote, quote_all


@command()
@click.option(
    "--format",
    "style",
    type=click.Choice(["jsonl", "json", "markdown"]),
    default="jsonl",
    show_default=True,
    help="jsonl is the official memory server's file, json is graphmind's, and markdown is one page to read.",
)
@click.option("--full", is_flag=True, help="Keep tiers, sources, times, retracted facts and notes too.")
@at_option
def export(shell: Shell, style: str, full: bool, at: str | None) -> None:
    """Print one scope as another server's memory file, or as a page.

    Each holds only trusted memory; what it leaves out is counted on standard error. Importing a --full export loses
    nothing but history. For every scope with its history, use `gitmem backup`.

    Examples:
      gitmem export > memory.jsonl
      gitmem export --format markdown > AGENTS.md
      gitmem export --full --scope work > work.jsonl
    """
    if full and style == "markdown":
        raise click.UsageError("A page holds only trusted memory. --full is for jsonl and json.")
    scope = as_of(shell.existing_scope, at)
    if style == "markdown":
        page = markdown_page(scope, shell.places)
        if page.left_out:
            warn(f"Left out: {', '.join(page.left_out)}.")
        click.echo(printable(page.text).encode(), nl=False)
        return
    everything = in_full(exports.everything(scope)) if full else exports.current_graph(scope)
    if not full and (lost := exports.left_out(scope)):
        warn(f"Left out, as this format cannot hold them: {', '.join(lost)}. Use --full to keep everything.")
    name = shell.scope_as_it_is.name
    if full and not shell.explicit_scope and (others := [one for one in shell.caller.scopes() if one != name]):
        warn(f"This is the scope {quote(name)} alone, without {quote_all(others, 5)}. `gitmem backup FILE` holds all.")
    if style == "json":
        print_json(everything)
    else:
        click.echo("".join(write_lines(everything)).encode(), nl=False)


@command()
@click.argument("file")
def backup(shell: Shell, file: str) -> None:
    """Write every scope, with its history, to one file.

    The file is a git bundle, and `gitmem clone FILE` brings it back. Agents may go on writing meanwhile. Settings,
    remotes and attachments are not in it. --scope narrows it.

    Example:
      gitmem backup ~/memory.bundle
    """
    names = [shell.caller.require(shell.explicit_scope, True).name] if shell.explicit_scope else shell.store.scopes()
    for name in names:
        shell.caller.for_writing(name)  # commits hand edits
    size = write_backup(shell.store, path := Path(os.path.expanduser(file)), names)
    say(f"Wrote {count(len(names), 'scope')} to {path} ({size / 1e6:,.2f} MB): {', '.join(names)}")
