"""Commands that read history and take changes back."""

import click

from gitmem.cli.base import Shell, command, dry_run_option, json_option, reason_option
from gitmem.cli.output import local_time, print_changes, print_json, say
from gitmem.index.history import Entry
from gitmem.memory import history, undo
from gitmem.model.text import count, one_line
from gitmem.store.scope import Outcome

_MOST_CHANGES_SHOWN = 50


@command()
@click.argument("name", required=False)
@click.option("-n", "limit", type=click.IntRange(min=0), metavar="N", help="Show only the newest N commits.")
@json_option
def log(shell: Shell, name: str | None, limit: int | None, as_json: bool) -> None:
    """List commits, newest first.

    With NAME, only those that changed that entity.

    Examples:
      gitmem log -n 10
      gitmem log Alice --json
    """
    found = history.log(shell.existing_scope, name, limit)
    if as_json:
        print_json([logged.as_json() for logged in found])
        return
    for entry, _ in found:
        said = entry.message
        when = local_time(entry.time)
        who = one_line(entry.author + (f" via {said.client}" if said.client else ""))
        commit = click.style(entry.commit[:8], fg="yellow")
        click.echo(f"{commit} {when}  {one_line(said.subject)}  {click.style(f'({who})', dim=True)}")
        if said.reason:
            say("    " + said.reason.replace("\n", "\n    "))


@command()
@click.argument("first", metavar="[REV", required=False)
@click.argument("second", metavar="[REV]]", required=False)
@json_option
def diff(shell: Shell, first: str | None, second: str | None, as_json: bool) -> None:
    """Show what changed, in memory's terms.

    Two revisions compare those states; one shows that commit's change; none, the last commit's.
    A revision is a commit's id, a prefix of it, HEAD or HEAD~n.

    Examples:
      gitmem diff
      gitmem diff HEAD~5 HEAD --json
    """
    found = history.diff(shell.existing_scope, first, second)
    if as_json:
        print_json(found.as_json())
    elif found.changes:
        print_changes(found.changes)
    else:
        say("No memory changed.")


@command()
@click.argument("revision", metavar="REV")
@dry_run_option
@reason_option
def revert(shell: Shell, revision: str, dry_run: bool, reason: str) -> None:
    """Undo one commit and keep everything done since.

    The undo is a new commit, so reverting it redoes the change.

    Examples:
      gitmem revert HEAD
      gitmem revert 3fa9c21e --dry-run
    """
    revision = shell.pinned(revision)
    outcome = undo.revert(shell.existing_scope, shell.how(reason, dry_run), revision)
    what = f"{outcome.value.commit[:8]} ({one_line(outcome.value.message.subject)})"
    nothing = f"Nothing to undo: no change of {what} is left to take back."
    _report(shell, outcome, f"Would revert {what}" if dry_run else f"Reverted {what}", nothing)


@command()
@click.argument("name", required=False)
@click.option("--from", "revision", metavar="REV", help="The commit to take it from.")
@click.option("--all", "everything", is_flag=True, help="Restore the whole scope. Needs --from.")
@dry_run_option
@reason_option
def restore(shell: Shell, name: str | None, revision: str | None, everything: bool, dry_run: bool, reason: str) -> None:
    """Bring back an earlier version of an entity, or of the scope.

    Without --from, a deleted entity returns as it last was, with the relations that led to it, and any other
    goes back one version. This is a new commit: history only grows.

    Examples:
      gitmem restore Alice
      gitmem restore --all --from HEAD~20 --dry-run
    """
    if everything == (name is not None):
        raise click.UsageError("Give either NAME or --all.")
    how, revision = shell.how(reason, dry_run), None if revision is None else shell.pinned(revision)
    if name is not None:
        outcome = undo.restore(shell.existing_scope, how, name, revision)
    elif revision is not None:
        outcome = undo.restore_all(shell.existing_scope, how, revision)
    else:
        raise click.UsageError("--all needs --from REV.")
    what, source = "everything" if name is None else one_line(name), outcome.value.commit[:8]
    done = f"{'Would restore' if dry_run else 'Restored'} {what} from {source}"
    _report(shell, outcome, done, f"Nothing to restore: {what} is as it was at {source}")


def _report(shell: Shell, outcome: Outcome[Entry], done: str, nothing: str) -> None:
    shell.done(outcome)
    if outcome.commit:
        say(f"{done} in commit {outcome.commit[:8]}")
    else:
        say(done if outcome.changes else nothing)
    # A dry run is the only chance to see it all.
    shown = outcome.changes[:_MOST_CHANGES_SHOWN] if outcome.commit else outcome.changes
    print_changes(shown)
    if more := len(outcome.changes) - len(shown):
        say(f"and {count(more, 'more entity')}: see `gitmem diff`")
    for report in outcome.reports:
        say(f"Note on {report}", "yellow")
