"""Commands for remotes."""

import os

import click

from gitmem.cli import completion
from gitmem.cli.base import Shell, command, with_examples
from gitmem.cli.output import say, warn
from gitmem.errors import RemoteError
from gitmem.git.remotes import EVERY_SCOPE, Remote
from gitmem.memory import remotes

_scopes_option = click.option(
    "--scope",
    "scopes",
    multiple=True,
    metavar="SCOPE",
    shell_complete=completion.scopes,
    help="A scope for it to carry; repeat for more.",
)


@command(scope=_scopes_option)
@click.argument("name")
@click.argument("url")
@click.option("--all", "everything", is_flag=True, help="Carry every scope, later ones too.")
def add(shell: Shell, name: str, url: str, scopes: tuple[str, ...], everything: bool) -> None:
    """Add a git remote: a path, an HTTPS URL or an SSH address.

    It carries only the scopes it is given, by default the current one. No other scope is ever sent to it.

    Examples:
      gitmem remote add backup /mnt/backup/memory.git --all
      gitmem remote add team git@example.com:team/memory.git --scope project-a
    """
    if everything and (scopes or shell.explicit_scope):
        raise click.UsageError("Give either --scope or --all.")
    added = remotes.add_remote(shell.store, name, url, None if everything else scopes or [shell.scope.name])
    advice = "" if everything or scopes else " That is the current scope; --scope or --all would choose others."
    say(f"Added the remote {name}, which carries {_carried(added)}.{advice}")
    for scope in sorted(set(added.scopes) - {EVERY_SCOPE, *shell.store.scopes()}):
        warn(f"There is no scope {scope} yet.")


@command("list")
def list_(shell: Shell) -> None:
    """List the remotes and the scopes that each carries.

    Example:
      gitmem remote list
    """
    for one in remotes.list_remotes(shell.store):
        if shell.explicit_scope is None or one.carries(shell.scope.name):
            say(f"{one.name}\t{one.url}\t{_carried(one)}")


remote = click.Group(
    "remote",
    [add, list_],
    help=with_examples("Add and list git remotes.\n\nExample:\n  gitmem remote add origin ~/memory.git"),
)


@command()
@click.argument("name", metavar="[REMOTE]", required=False)
def push(shell: Shell, name: str | None) -> None:
    """Send each remote the scopes that it carries.

    REMOTE and --scope narrow that; GITMEM_SCOPE does not. A push is never forced. HTTPS takes its password
    or access token from GITMEM_TOKEN, and SSH uses your agent and keys.

    Examples:
      gitmem push
      gitmem push team --scope project-a
    """
    failed = False
    for one in remotes.choose_remotes(shell.store, name, shell.explicit_scope):
        for carried in filter(one.carries, shell.store.scopes()):
            shell.commit_edits(shell.store.scope(carried))
        try:
            results = remotes.push(shell.store, one, shell.explicit_scope, os.environ.get("GITMEM_TOKEN"))
        except RemoteError as error:
            warn(f"{one.name}: {error}")
            failed = True
            continue
        if not results:
            say(f"{one.name}: nothing to push, as it carries no scope that exists")
        for result in results:
            if result.rejection:
                warn(f"{one.name}: {result.scope} was rejected: {result.rejection}")
                failed = True
            else:
                state = "pushed" if result.moved else "is up to date"
                say(f"{one.name}: {result.scope} {state} at {result.commit[:8]}")
    if failed:
        raise click.ClickException("Not everything was pushed. The memory here is unchanged.")


def _carried(one: Remote) -> str:
    return "all scopes" if EVERY_SCOPE in one.scopes else f"only {', '.join(one.scopes)}" if one.scopes else "nothing"
