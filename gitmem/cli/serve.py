"""The command that starts the MCP server."""

import os
from pathlib import Path

import click

from gitmem.cli.base import Shell, command
from gitmem.cli.output import warn
from gitmem.cli.transfer import describe_import
from gitmem.errors import GitmemError
from gitmem.memory import imports
from gitmem.model.text import quote

# Where the servers that gitmem replaces keep their memory.
_FORMER_SERVERS = ("MEMORY_FILE_PATH", "GRAPHMIND_FILE")
_TOOLSETS = ("graph", "facts", "history", "notes")


def _toolsets(_: click.Context, __: click.Parameter, value: str) -> set[str]:
    chosen = set(value.lower().replace(",", " ").split())
    if not chosen or chosen - {*_TOOLSETS, "all"}:
        raise click.BadParameter(f"{quote(value)} is not a list of {', '.join(_TOOLSETS)} or all.")
    return set(_TOOLSETS) if "all" in chosen else chosen


@command()
@click.option(
    "--tools",
    metavar="SETS",
    default="graph,facts,history",
    envvar="GITMEM_TOOLS",
    callback=_toolsets,
    help="Any of graph, facts, history and notes, or all. Default: GITMEM_TOOLS, else graph,facts,history.",
)
def mcp(shell: Shell, tools: set[str]) -> None:
    """Serve the memory to an agent over standard input and output.

    The store is created on first use. With MEMORY_FILE_PATH or GRAPHMIND_FILE set, the first start imports
    that file, once, and never writes to it.

    Example:
      gitmem mcp --scope project-a
    """
    from gitmem.server.stdio import serve
    from gitmem.server.tool import Connection

    scope = shell.scope
    shell.store.create()

    def import_former_memory() -> None:
        for variable in filter(os.environ.get, _FORMER_SERVERS):
            path = Path(os.path.expanduser(os.environ[variable]))
            try:
                if imported := imports.import_once(scope, shell.how(f"First start with {variable} set."), path):
                    warn(f"gitmem: {describe_import(shell, *imported)}. {path} is left as it is.")
            except GitmemError as error:
                warn(f"gitmem: {variable}: {error}")

    serve(Connection(shell.store, scope.name, shell.relation_rule, tools), import_former_memory)
