"""Commands that say which remotes there are, and what each carries."""

import click

from gitmem.cli.base import Shell, command, group, scope_name_option, scopes_option
from gitmem.cli.output import say, warn
from gitmem.memory import remotes
from gitmem.memory.follow.followed import list_followed
from gitmem.model.remote import EVERY_SCOPE, Remote
from gitmem.model.text import one_line

_all_option = click.option("--all", "everything", is_flag=True, help="Carry every scope, later ones too.")


@command(scope=scopes_option(help="A scope for it to carry; repeat for more."))
@click.argument("name")
@click.argument("url")
@_all_option
def add(shell: Shell, name: str, url: str, scopes: tuple[str, ...], everything: bool) -> None:
    """Add a git remote: a path, an HTTPS URL or an SSH address.

    It carries only the scopes it is given, by default the current one. No other scope is ever sent to it, so
    it carries a fork only with the scope that it was forked from.

    Examples:
      gitmem remote add backup /mnt/backup/memory.git --all
      gitmem remote add team git@example.com:team/memory.git --scope project-a
    """
    chosen = shell.chosen_scopes(scopes, everything)
    added = remotes.add_remote(shell.store, name, url, None if everything else chosen or [shell.scope.name])
    advice = "" if everything or scopes else " That is the current scope; --scope or --all would choose others."
    say(f"Added the remote {name}, which carries {describe_scopes(added)}.{advice}")
    _caution(shell, added)


@command("set", scope=scopes_option(help="Carry exactly these scopes; repeat for more."))
@click.argument("name")
@_all_option
@scope_name_option("--add", multiple=True, help="Carry this one too.")
@scope_name_option("--drop", multiple=True, help="Stop carrying this one.")
def set_(
    shell: Shell, name: str, scopes: tuple[str, ...], everything: bool, add: tuple[str, ...], drop: tuple[str, ...]
) -> None:
    """Change which scopes a remote carries.

    What it has received already stays there.

    Examples:
      gitmem remote set team --add project-b --drop project-a
      gitmem remote set backup --all
    """
    chosen = shell.chosen_scopes(scopes, everything)
    if not (chosen or everything or add or drop):
        raise click.UsageError("Give --scope, --all, --add or --drop.")
    present = remotes.choose_remotes(shell.store, name)[0].scopes
    changed = remotes.set_scopes(shell.store, name, None if everything else chosen or present, add, drop)
    say(f"The remote {name} now carries {describe_scopes(changed)}.")
    _caution(shell, changed)


@command()
@click.argument("name")
def remove(shell: Shell, name: str) -> None:
    """Forget a remote. The memory here and there stays as it is.

    Example:
      gitmem remote remove backup
    """
    remotes.remove_remote(shell.store, name)
    say(f"Removed the remote {name}.")


@command("list")
def list_(shell: Shell) -> None:
    """List the remotes and the scopes that each carries.

    Example:
      gitmem remote list
    """
    for one in remotes.list_remotes(shell.store):
        if shell.explicit_scope is None or one.carries(shell.scope.name):
            say(f"{one.name}\t{one.url}\t{describe_scopes(one)}")


remote = group(
    "remote", [add, set_, remove, list_], "Look after git remotes.\n\nExample:\n  gitmem remote add origin ~/memory.git"
)


def describe_scopes(one: Remote) -> str:
    if EVERY_SCOPE in one.scopes:
        return "all scopes"
    return f"only {', '.join(one.scopes)}" if one.scopes else "nothing"


def _caution(shell: Shell, one: Remote) -> None:
    shell.warn_of_missing(set(one.scopes) - {EVERY_SCOPE})
    for followed in list_followed(shell.store):
        if one.carries(followed.scope):
            warn(one_line(f"{followed.path} is followed into {followed.scope}, so {one.name} gets what it holds."))
