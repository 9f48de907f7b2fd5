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
from gitmem.store.settings import TOOLSETS, toolsets

# Where the servers that gitmem replaces keep their memory.
_NOTES_FOLDER = "ZETTELKASTEN_STORAGE_DIR"
_FORMER_SERVERS = ("MEMORY_FILE_PATH", "GRAPHMIND_FILE", _NOTES_FOLDER)


def _toolsets(_: click.Context, __: click.Parameter, value: str | None) -> list[str]:
    if value is not None and not toolsets(value):
        raise click.BadParameter(f"{quote(value)} is not a list of {', '.join(TOOLSETS)} or all.")
    return toolsets(value or "")


@command()
@click.option(
    "--tools",
    metavar="SETS",
    envvar="GITMEM_TOOLS",
    callback=_toolsets,
    help="Any of graph, facts, history and notes, or all. Default: GITMEM_TOOLS, else the setting mcp.tools.",
)
@click.option(
    "--sync/--no-sync", default=None, help="Sync with the remotes in the background. Default: the setting sync.auto."
)
def mcp(shell: Shell, tools: list[str], sync: bool | None) -> None:
    """Serve the memory to an agent over standard input and output.

    The store is created on first use. With MEMORY_FILE_PATH, GRAPHMIND_FILE or ZETTELKASTEN_STORAGE_DIR set, the
    first start imports what it names, once, and never writes to it.

    Example:
      gitmem mcp --scope project-a
    """
    from gitmem.server.reads import Reads
    from gitmem.server.stdio import serve
    from gitmem.server.tool import Connection

    scope = shell.scope_as_it_is
    shell.store.create()

    def import_former_memory() -> None:
        for variable in filter(os.environ.get, _FORMER_SERVERS):
            path = Path(os.path.expanduser(os.environ[variable]))
            try:
                if imported := imports.import_once(scope, shell.how(f"First start with {variable} set."), path):
                    warn(f"gitmem: {describe_import(shell, *imported)}\ngitmem: {path} is left as it is.")
            except GitmemError as error:
                warn(f"gitmem: {variable}: {error}")

    if not tools:
        tools = toolsets(shell.store.settings.get("mcp.tools") + ",notes" * bool(os.environ.get(_NOTES_FOLDER)))
    restricted = os.environ.get("MEMORY_REPEAT_ACCESS_RESTRICTION", "").strip().lower() not in (
        "false",
        "0",
        "no",
        "off",
    )
    connection = Connection(shell.store, scope.name, shell.relation_rule, tools, Reads(restricted), shell.tokens)
    serve(connection, import_former_memory, sync)
