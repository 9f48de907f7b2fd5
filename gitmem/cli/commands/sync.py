"""Commands that exchange commits with remotes."""

import os
import shlex
import sys
from functools import partial
from pathlib import Path

import click

from gitmem.caller.caller import Exchanged
from gitmem.cli.base import Shell, command, scopes_option
from gitmem.cli.commands.imports import report_followed
from gitmem.cli.commands.remote import describe_scopes
from gitmem.cli.commands.review import take_as_reviewed
from gitmem.cli.output import say, warn
from gitmem.memory import remotes
from gitmem.memory.export.backup import restore_backup
from gitmem.memory.follow.followed import list_followed
from gitmem.memory.sync.exchange import Rejected, Synced
from gitmem.memory.sync.run import add_remote_to_clone
from gitmem.memory.team.arrivals import has_team_mark
from gitmem.model.text import count, quote
from gitmem.store.merge.purge_check import Purged

_MOST_DECISIONS_SHOWN = 10

_remote_argument = click.argument("name", metavar="[REMOTE]", required=False)


@command(scope=scopes_option(help="Take only this scope; repeat for more."))
@click.argument("url")
@click.option("--all", "everything", is_flag=True, help="Carry every scope in both directions, later ones too.")
@click.option("--name", metavar="NAME", help="The remote's name. Default: origin.")
def clone(shell: Shell, url: str, scopes: tuple[str, ...], everything: bool, name: str | None) -> None:
    """Bring a remote's scopes, or a backup's, into the store, which is created if need be.

    The remote then carries the scopes that were found. In an existing store, those of the same name are merged.
    If only others have written such a scope, or the remote's main, that takes --scope or --all.
    URL may also be a file that `gitmem backup` wrote, which does not become a remote.

    Examples:
      gitmem clone git@example.com:you/memory.git --all
      gitmem clone https://example.com/team/code.git --name team --scope project-a
      gitmem clone memory.bundle
    """
    chosen, had = shell.chosen_scopes(scopes, everything), shell.store.scopes()
    if os.path.isfile(file := os.path.expanduser(url)):
        report_all(restore_backup(shell.caller.store, shell.caller.actor, Path(file), chosen), "restored")
        _take_new_scopes(shell, had)
        say(f"The store is {shell.store.root}")
        return
    remote, left_out = add_remote_to_clone(shell.store, url, name, chosen, everything, shell.tokens)
    say(f"The remote {remote.name} carries {describe_scopes(remote)}. The store is {shell.store.root}")
    if remote.scopes:
        report_all(shell.caller.sync(None, remote.name, push=False), "pulled")
        _take_new_scopes(shell, had)
    elif not left_out:
        say(f"It has no memory yet. To share a scope: gitmem remote set {remote.name} --add SCOPE")
    for scope in left_out:
        why = f"Its {quote(scope)} is left out: it has no commit under your git name, and yours would be sent there."
        warn(f"{why} If it is yours, or the two are to be merged, clone again with --scope {shlex.quote(scope)}")
    if left_out and not remote.scopes:
        raise click.ClickException("Nothing was cloned.")


def _take_new_scopes(shell: Shell, had: list[str]) -> None:
    for name in shell.store.live_scopes():
        if name not in had:
            scope = shell.store.scope(name)
            # A backup of a team's scope also has the pins that the user has not accepted on their other machine.
            take_as_reviewed(scope, asks=sys.stdin.isatty(), accepts_unasked=not has_team_mark(scope))


@command()
@_remote_argument
@click.option(
    "--purged", is_flag=True, help="Adopt a purged history and drop the old one, or purge again what has come back."
)
def pull(shell: Shell, name: str | None, purged: bool) -> None:
    """Fetch and merge the scopes that each remote carries.

    REMOTE and --scope narrow that; GITMEM_SCOPE does not. A merge never stops to ask: `gitmem conflicts` lists
    what it had to decide.

    Example:
      gitmem pull
    """
    report_all(shell.caller.sync(shell.explicit_scope, name, push=False, purged=purged), "pulled")


@command()
@_remote_argument
@click.option("--purged", is_flag=True, help="Overwrite the remote's history with the one that a purge made of it.")
def push(shell: Shell, name: str | None, purged: bool) -> None:
    """Send each remote the scopes that it carries.

    REMOTE and --scope narrow that; GITMEM_SCOPE does not. Only --purged ever forces a push. HTTPS takes its
    password from GITMEM_TOKEN or git's credential helpers, and SSH uses your agent and keys.

    Examples:
      gitmem push
      gitmem push team --scope project-a
    """
    if shell.explicit_scope is not None:
        shell.scope_as_it_is.require(even_deleted=True)
    report_all(shell.caller.sync(shell.explicit_scope, name, pull=False, purged=purged), "pushed")


@command()
@_remote_argument
def sync(shell: Shell, name: str | None) -> None:
    """Pull, merge and push, again if another machine pushed first.

    What has changed in the followed sources is imported first. REMOTE and --scope narrow that; GITMEM_SCOPE does not.

    Example:
      gitmem sync
    """
    shell.caller.on_followed = partial(report_followed, shell)
    if name is None and not remotes.list_remotes(shell.store) and list_followed(shell.store):
        shell.caller.bring_in_followed(shell.explicit_scope)
        say("This store has no remote, so there was nothing else to sync.")
    else:
        report_all(shell.caller.sync(shell.explicit_scope, name), "synced")


def report_all(exchanged: Exchanged, verb: str) -> None:
    for remote, results in exchanged:
        if not results:
            say(f"{remote.name}: nothing to do, as it carries no scope that exists")
        for result in results:
            _report(result, is_cut_short=any(one.error and one.scope is None for one in results))
    if any(result.error for _, results in exchanged for result in results):
        raise click.ClickException(f"Not everything was {verb}. Nothing here is lost.")


def _report(result: Synced, is_cut_short: bool) -> None:
    done = []
    if result.received:
        done.append(f"{'is new here, with' if result.is_new else 'pulled'} {count(result.received, 'commit')}")
    if result.sent:
        done.append(f"pushed {count(result.sent, 'commit')}")
    if result.commit and (done or not (result.error or is_cut_short)):
        say(f"{result.remote}: {result.scope} {' and '.join(done) or 'is up to date'} at {result.commit[:8]}")
    for decision in result.decisions[:_MOST_DECISIONS_SHOWN]:
        say(f"  {decision}", "yellow")
    if result.decisions:
        say(f"  To look at: gitmem conflicts --scope {result.scope}")
    for warning in dict.fromkeys(result.warnings):
        warn(f"{result.remote}: {warning}")
    if result.error:
        names_scope = result.scope is None or isinstance(result.error, Rejected | Purged)
        warn(f"{result.remote}: {'' if names_scope else f'{result.scope}: '}{result.error}")
