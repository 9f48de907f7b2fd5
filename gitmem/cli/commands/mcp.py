"""The command that starts the MCP server."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from io import BufferedReader, FileIO
from pathlib import Path

import click

from gitmem.caller.caller import Caller
from gitmem.caller.hand_edit_watch import Watchers
from gitmem.cli import locate
from gitmem.cli.base import Shell, command
from gitmem.cli.output import warn
from gitmem.errors import GitmemError
from gitmem.memory.projects.project import ownership_test
from gitmem.model.paths import is_ref_name
from gitmem.model.text import Json, quote
from gitmem.server.tools.reads import Reads
from gitmem.server.tools.tool import ClientConnection
from gitmem.store.actor import Actor
from gitmem.store.grant import Grant
from gitmem.store.scope import Scope
from gitmem.store.settings import DEFAULT_SCOPE, TOOLSETS, toolsets
from gitmem.store.store import Store

# Where the servers that gitmem replaces keep their memory.
_NOTES_FOLDER = "ZETTELKASTEN_STORAGE_DIR"
_FORMER_SERVERS = ("MEMORY_FILE_PATH", "GRAPHMIND_FILE", _NOTES_FOLDER)
_CODING_CLIENT = re.compile("claude-code|codex|gemini-cli|opencode|cursor|visual studio code|copilot", re.IGNORECASE)
_FIRST_BYTES = 1 << 16  # within which a client's first request ends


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
    "--default-tools",
    metavar="SETS",
    callback=_toolsets,
    help="Only these, unless you have chosen toolsets or it stands in for another server. `install` gives facts.",
)
@click.option(
    "--sync/--no-sync", default=None, help="Sync with the remotes in the background. Default: the setting sync.auto."
)
@click.option("--read-only", is_flag=True, help="Offer only the tools that change nothing.")
@click.option(
    "--allow-scope",
    multiple=True,
    metavar="SCOPE",
    help="Reveal and serve only this scope; repeat for more. Default in a project: its own and scope.also.",
)
@click.option("--http", is_flag=True, help="Serve streamable HTTP at /mcp, to clients with a `gitmem token`.")
@click.option("--host", metavar="HOST", help="The address for --http. Default: 127.0.0.1.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="PORT", help="Default: 8000. 0 picks a free one.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="A name that clients call it by, as through a proxy.")
def mcp(
    shell: Shell,
    tools: list[str],
    default_tools: list[str],
    sync: bool | None,
    read_only: bool,
    allow_scope: tuple[str, ...],
    http: bool,
    host: str | None,
    port: int | None,
    allow_host: tuple[str, ...],
) -> None:
    """Serve the memory to an agent over standard input and output, or to a team over HTTP.

    The store is created on first use. With MEMORY_FILE_PATH, GRAPHMIND_FILE or ZETTELKASTEN_STORAGE_DIR set, the
    first start imports what it names, once, and never writes to it.

    Examples:
      gitmem mcp --scope project-a
      gitmem mcp --http --host 0.0.0.0 --allow-host memory.example.com --sync
    """
    if not http and (host or port is not None or allow_host):
        raise click.UsageError("--host, --port and --allow-host need --http.")
    if os.environ.get("SSH_AUTH_SOCK") == "":  # Gemini CLI's for an unset one, which has a default on Windows
        del os.environ["SSH_AUTH_SOCK"]
    requests = BufferedReader(FileIO(os.dup(0)), _FIRST_BYTES)
    greeting = cache(partial(_greeting, requests))
    allowed = tuple(shell.store.scope(name).name for name in allow_scope)
    watchers = Watchers(shell.store)

    def connect(folder: str = ".") -> ClientConnection:
        default, project_scopes = (_team_scope(shell), ()) if http else _stdio_scopes(shell, folder, greeting)
        if allowed:
            project_scopes = ()
        grant = Grant(allowed or project_scopes or None, read_only)
        scope = shell.store.scope(grant.default(default))
        if shell.explicit_scope and scope.name != default:
            raise click.UsageError("--scope must be among those of --allow-scope.")
        shell.store.create()
        chosen, is_lean = _chosen_toolsets(shell, tools, default_tools)
        restriction = os.environ.get("MEMORY_REPEAT_ACCESS_RESTRICTION", "").strip().lower()
        reads = Reads(restricted=restriction not in ("false", "0", "no", "off"))
        agent = Actor("unknown", is_agent=True, grant=grant, places=() if http else locate.project_places([folder]))
        caller = Caller(shell.store, "server", agent, lambda: scope.name, shell.tokens, watchers)
        caller.project_scopes = project_scopes
        if project_scopes and not locate.named_scope(shell.explicit_scope):
            caller.is_still_its_own = ownership_test(shell.store, project_scopes[0], agent.places)
        return ClientConnection(caller, shell.relation_rule, chosen, reads, is_lean)

    def start_up(connection: ClientConnection) -> None:
        if not read_only:
            _import_former_memory(shell, shell.store.scope(connection.caller.default_scope()))
        with shell.store.maintenance.logging_failure("the followed sources were not read; `gitmem status` may say why"):
            connection.caller.bring_in_followed()

    connection = connect()
    if http:
        from gitmem.server.http import serve as serve_http

        start_up(connection)
        address = host or "127.0.0.1", 8000 if port is None else port
        serve_http(connection, address, allow_host, sync, lambda url: warn(f"gitmem: serving {url}"))
    else:
        from gitmem.server.opening import offers_roots
        from gitmem.server.stdio import serve

        asks = not connection.caller.project_scopes and _is_placeless(shell) and offers_roots(greeting())
        serve(requests, connection, connect if asks else None, start_up, sync)


def _chosen_toolsets(shell: Shell, given: list[str], default: list[str]) -> tuple[list[str], bool]:
    """Return the toolsets to offer, and whether they are the `default` ones, beside which no tool is listed."""
    settings = shell.store.settings
    if given:
        return given, False
    if default and not (settings.is_set("mcp.tools") or _stands_in()):
        return default, True
    setting = settings.get("mcp.tools")
    return toolsets(f"{setting},notes" if os.environ.get(_NOTES_FOLDER) else setting), False


def _import_former_memory(shell: Shell, scope: Scope) -> None:
    for variable in filter(os.environ.get, _FORMER_SERVERS):
        from gitmem.cli.commands.imports import describe_import
        from gitmem.memory.transfer.imports import import_once

        path = Path(os.path.expanduser(os.environ[variable]))
        options = shell.options(f"First start with {variable} set.")
        try:
            if imported := import_once(shell.store, scope, options, path):
                warn(f"gitmem: {describe_import(shell, *imported)}\ngitmem: {path} is left as it is.")
        except GitmemError as error:
            warn(f"gitmem: {variable}: {error}")


def _stands_in() -> bool:
    """Say whether this server takes the place of another, whose one graph it then goes on showing."""
    return any(map(os.environ.get, _FORMER_SERVERS))


def _is_projects_own_file(store: Store, here: locate.Choice) -> bool:
    """Say whether the former server kept its memory within the project, and its graph is not in main already."""
    path = Path(os.path.realpath(os.path.expanduser(next(filter(None, map(os.environ.get, _FORMER_SERVERS))))))
    if not (here.project and any(map(path.is_relative_to, (here.project.top, here.project.claimant.top)))):
        return False
    from gitmem.memory.transfer.imports import is_served_from_main

    return not is_served_from_main(store, path, here.project.id)


def _team_scope(shell: Shell) -> str:
    """Return the default scope of a team server. It has no project, so only a name can choose another than main."""
    choice = locate.named_scope(shell.explicit_scope) or locate.project_scope(shell.store, records=False)
    return shell.store.scope(choice.scope).name if choice.by in ("flag", "variable", "file") else DEFAULT_SCOPE


def _stdio_scopes(shell: Shell, folder: str, greeting: Callable[[], Json]) -> tuple[str, tuple[str, ...]]:
    """Return the default scope and, for a server in a project, all that it may use."""
    store, named = shell.store, locate.named_scope(shell.explicit_scope)
    if named and named.scope == DEFAULT_SCOPE:
        return DEFAULT_SCOPE, ()
    here = locate.project_scope(store, [folder], records=False)
    if not named:
        is_plain_folder = not (here.project and (here.project.checkout or here.project.file))
        here = locate.project_scope(store, [folder], _agents_folder(folder, greeting) if is_plain_folder else None)
    own = store.scope((named or here).scope).name
    shows_main = _stands_in() and not named and here.by != "file" and not _is_projects_own_file(store, here)
    default = DEFAULT_SCOPE if shows_main else own
    if here.by == "default":
        return default, ()
    return default, tuple(dict.fromkeys([own, default, *filter(is_ref_name, store.settings.scopes("scope.also"))]))


def _is_placeless(shell: Shell) -> bool:
    """Say whether neither a name, a variable nor the working folder tells which project the client is in."""
    if locate.named_scope(shell.explicit_scope) or len(locate.project_places()) > 1:
        return False
    return not locate.project_scope(shell.store, records=False).project


def _agents_folder(folder: str, greeting: Callable[[], Json]) -> str | None:
    """Return the folder that a coding agent has started in, if the client is one."""
    if len(places := locate.project_places([folder])) > 1:
        return places[-1]
    with suppress(LookupError, TypeError):  # it gives no name
        client = greeting().get("clientInfo") or greeting()["_meta"]["io.modelcontextprotocol/clientInfo"]
        return folder if _CODING_CLIENT.search(client["name"]) else None
    return None


def _greeting(requests: "BufferedReader[FileIO]") -> Json:
    """Wait for the client's first request, and return its parameters. The request stays to be read."""
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):  # it has none
        return dict(json.loads(requests.peek().lstrip().partition(b"\n")[0])["params"])
    return {}
