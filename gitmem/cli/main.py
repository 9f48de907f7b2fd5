"""The `gitmem` command."""

import importlib
import io
import os
import sys
from collections import UserDict
from typing import Any

import click

from gitmem import __version__
from gitmem.cli.base import dir_option, scope_option, with_examples

_HELP = """Memory for AI agents that lives in git: a Markdown file per entity, a commit per change, a branch per scope.

Examples:
  gitmem import memory.jsonl
  gitmem log -n 10
  gitmem revert HEAD
"""


# The commands of each module in commands/. A module is loaded only to run one of them, or to list them all.
_COMMANDS = {
    "mcp": "mcp",
    "read": "read search show path",
    "facts": "remember recall list confirm retract correct",
    "review": "review",
    "entities": "edit rename delete relate unrelate",
    "move": "move",
    "tidy": "tidy",
    "scope": "scope",
    "status": "status conflicts",
    "history": "log diff blame checkpoint",
    "revert": "revert undo restore",
    "imports": "import",
    "exports": "export backup",
    "remote": "remote",
    "sync": "clone pull push sync",
    "share": "share join",
    "repair": "doctor gc check",
    "purge": "purge",
    "install": "install uninstall hook",
    "token": "token",
    "ui": "ui",
    "config": "config",
}
# The sections of --help, the everyday one first.
_SECTIONS = {
    "Everyday": "remember recall list show edit status undo sync",
    "Keep memory true": "tidy review confirm correct retract rename delete relate unrelate move",
    "History": "log diff blame revert restore checkpoint purge",
    "Scopes and sharing": "scope share join remote clone pull push conflicts",
    "Connect agents": "install uninstall mcp hook token config",
    "Read, import and export": "ui search read path import export backup",
    "Repair": "doctor check gc",
}


class _LazyCommands(UserDict[str, Any]):
    """Map each name to its command, which is loaded on demand.

    A mapping, since click's `get_command` hook would leave "Did you mean" and `Group.commands` without the names.
    """

    def __getitem__(self, name: str) -> Any:
        members = vars(importlib.import_module(f"gitmem.cli.commands.{self.data[name]}"))
        return members.get(f"{name}_") or members[name]


class _SectionedGroup(click.Group):
    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, names in _SECTIONS.items():
            with formatter.section(title):
                helps = (
                    (name, self.commands[name].get_short_help_str(formatter.width - width - 6))
                    for name in names.split()
                )
                formatter.write_dl([(name.ljust(width), text) for name, text in helps])


@click.group(
    "gitmem",
    cls=_SectionedGroup,
    help=with_examples(_HELP),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=_LazyCommands({name: module for module, names in _COMMANDS.items() for name in names.split()}),
)
@dir_option
@scope_option
@click.version_option(__version__, message="%(prog)s %(version)s")
@click.pass_context
def cli(context: click.Context, /, **_: str | None) -> None:
    if os.environ.get("NO_COLOR"):
        context.color = False


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A terminal that lacks a script shows escapes for it, rather than ending the command.
        # On Windows a pipe gets UTF-8, as from git, since its default code page lacks most scripts.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8" if sys.platform == "win32" else None, errors="backslashreplace")
    cli(prog_name="gitmem", windows_expand_args=False)  # or %TEMP%, $NAME, ~ and * in a fact would be replaced
