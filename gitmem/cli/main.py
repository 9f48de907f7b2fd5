"""The `gitmem` command."""

import importlib
import io
import os
import sys
from collections.abc import Iterator, MutableMapping

import click

from gitmem import __version__
from gitmem.cli.base import dir_option, scope_option, with_examples

_HELP = """Memory for AI agents that lives in git: a Markdown file per entity, a commit per change, a branch per scope.

Examples:
  gitmem import memory.jsonl
  gitmem log -n 10
  gitmem revert HEAD
"""


# By module. Each is loaded only when one of its commands runs, or for the list of them all.
_COMMANDS = {
    "mcp": "mcp",
    "read": "read search show path",
    "facts": "remember recall list confirm retract review",
    "scope": "scope",
    "status": "status conflicts",
    "history": "log diff blame checkpoint",
    "revert": "revert undo restore",
    "transfer": "import export",
    "remote": "remote",
    "sync": "clone pull push sync",
    "repair": "doctor gc check",
    "purge": "purge",
    "install": "install uninstall hook",
    "token": "token",
    "ui": "ui",
    "config": "config",
}


class _Commands(MutableMapping[str, click.Command]):
    def __init__(self) -> None:
        self._known: dict[str, str | click.Command] = {
            name: module for module, names in _COMMANDS.items() for name in names.split()
        }

    def __getitem__(self, name: str) -> click.Command:
        if isinstance(module := self._known[name], click.Command):
            return module
        members = vars(importlib.import_module(f"gitmem.cli.commands.{module}"))
        command: click.Command = members.get(f"{name}_") or members[name]
        return command

    def __setitem__(self, name: str, command: click.Command) -> None:
        self._known[name] = command

    def __delitem__(self, name: str) -> None:
        del self._known[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)


@click.group(
    "gitmem",
    help=with_examples(_HELP),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=_Commands(),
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
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    cli(prog_name="gitmem")
