"""The `gitmem` command."""

import io
import os
import sys

import click

from gitmem import __version__
from gitmem.cli import care, config, facts, history, read, remote, scope, serve, status, sync, transfer, undo
from gitmem.cli.base import dir_option, scope_option, with_examples

_HELP = """Memory for AI agents that lives in git: a Markdown file per entity, a commit per change, a branch per scope.

Examples:
  gitmem import memory.jsonl
  gitmem log -n 10
  gitmem revert HEAD
"""


@click.group(
    "gitmem",
    help=with_examples(_HELP),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=[
        serve.mcp,
        *(read.read, read.search, read.show, read.path),
        *(facts.remember, facts.recall, facts.list_, facts.confirm, facts.retract, facts.review),
        scope.scope,
        *(status.status, status.conflicts),
        *(history.log, history.diff, history.blame, history.checkpoint, undo.revert, undo.undo, undo.restore),
        *(transfer.import_, transfer.export),
        *(remote.remote, sync.clone, sync.pull, sync.push, sync.sync),
        *(care.doctor, care.gc, care.purge),
        config.config,
    ],
)
@dir_option
@scope_option
@click.version_option(__version__, message="%(prog)s %(version)s")
@click.pass_context
def cli(context: click.Context, /, **_: str | None) -> None:
    if os.environ.get("NO_COLOR"):
        context.color = False


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":
        # File names must be the UTF-8 that git holds, whatever the locale, and Python fixes that at start-up.
        os.execv(sys.executable, [sys.executable, "-P", "-X", "utf8", "-m", "gitmem", *sys.argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        # A terminal that lacks a script shows escapes for it, rather than ending the command.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    cli(prog_name="gitmem")
