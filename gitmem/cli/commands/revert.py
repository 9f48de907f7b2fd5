"""Commands that take changes back."""

import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import click

from gitmem.cli.base import Shell, command, dry_run_option, entity_argument, entity_option, reason_option
from gitmem.cli.locate import named_scope
from gitmem.cli.output import local_time, print_changes, print_table, say, warn
from gitmem.errors import BadInput, NotFound
from gitmem.memory.history.restore import list_deleted, restore_all
from gitmem.memory.history.revert import Reverted, run_commits
from gitmem.memory.upkeep import undoing
from gitmem.memory.upkeep.halves import RevertedParts
from gitmem.model.history.changes import digest
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.text import count, one_line
from gitmem.store.scope import Scope
from gitmem.store.write.options import Outcome

_MOST_CHANGES_SHOWN = 50


@command()
@click.argument("revision", metavar="[REV]", required=False)
@click.option(
    "--run", metavar="ID", help="Undo all that this connection or command wrote, in every scope unless one is named."
)
@entity_option(help="Only the change to this entity.")
@click.option("--yes", is_flag=True, help="Do not ask before undoing a run.")
@dry_run_option
@reason_option
def revert(
    shell: Shell, revision: str | None, run: str | None, entity: str | None, yes: bool, dry_run: bool, reason: str
) -> None:
    """Undo a commit or a whole run, and keep everything else done since.

    The undo is a new commit, so reverting it redoes the change. A move is undone in both its scopes. An
    agent's fact stays if you have stated or confirmed it since, but not if only another agent has.

    Examples:
      gitmem revert HEAD
      gitmem revert 3fa9c21e --entity Alice
      gitmem revert --run 7f3a9c21 --dry-run
    """
    if (revision is None) == (run is None):
        raise click.UsageError("Give either REV or --run.")
    scope, options = shell.scope_to_change(even_deleted=True), shell.options(reason, dry_run)
    if run is None:
        parts = shell.caller.revert(scope, options, revision or "", entity)
    else:
        revert_run = partial(
            shell.caller.revert_run, scope, run=run, entity=entity, everywhere=not _is_scope_named(shell)
        )
        if not (yes or dry_run) and sys.stdin.isatty():
            options = replace(options, previewed=_agreed(shell, revert_run(shell.options(dry_run=True))))
        parts = revert_run(options)
        if _is_scope_named(shell):
            _mention_other_scopes(shell, parts)
    for label, outcome in _labelled(shell, parts):
        what = _describe_commit(outcome.value[0]) if run is None else _describe_run(outcome.value)
        if entity is not None:
            what += f" for {one_line(entity)}"
        nothing = f"{label}Nothing to undo: {what} is already undone, or changed nothing that is left."
        report(shell, outcome, f"{label}{'Would revert' if dry_run else 'Reverted'} {what}", nothing)


@command()
@dry_run_option
@reason_option
def undo(shell: Shell, dry_run: bool, reason: str) -> None:
    """Undo the latest change made on this machine. Repeat it to go further back.

    Unless a scope is named, that includes what was written from this project to main or another scope, but not
    what other projects wrote there. A teammate's commit is never undone. To redo, `gitmem revert HEAD` in that scope.

    Example:
      gitmem undo
    """
    scope, everywhere = shell.scope_to_change(even_deleted=True), not _is_scope_named(shell)
    for other in shell.caller.with_others(scope)[1:] if everywhere else ():
        shell.caller.for_reading(other.name)  # a hand edit there may be the latest change
    parts = undoing.undo(shell.store, scope, shell.options(reason, dry_run), everywhere)
    if not parts:
        say("Nothing to undo: every change made here is already undone.")
    for label, outcome in _labelled(shell, parts):
        what = _describe_commit(outcome.value[0])
        nothing = f"{label}Nothing is left to undo of {what}"
        report(shell, outcome, f"{label}{'Would undo' if dry_run else 'Undid'} {what}", nothing)


@command()
@entity_argument("name", required=False)
@click.option("--from", "revision", metavar="REV", help="The revision to take it from.")
@click.option("--all", "everything", is_flag=True, help="Restore the whole scope. Needs --from.")
@dry_run_option
@reason_option
def restore(shell: Shell, name: str | None, revision: str | None, everything: bool, dry_run: bool, reason: str) -> None:
    """Bring back an earlier version of an entity, or of the scope.

    Without --from, a deleted entity returns as it last was, with the relations that led to it, and any other
    goes back one version. With no NAME, it lists the deleted entities that can come back.

    Examples:
      gitmem restore
      gitmem restore Alice
      gitmem restore --all --from yesterday --dry-run
    """
    if name is None and revision is None and not everything:
        found = list_deleted(shell.existing_scope)
        rows = ([entry.commit[:8], local_time(entry.time), entry.who, deleted] for deleted, entry in found)
        print_table(["COMMIT", "DELETED", "BY", "NAME"], rows, "No entity has been deleted.")
        return
    if everything == (name is not None):
        raise click.UsageError("Give either NAME or --all.")
    if everything and revision is None:
        raise click.UsageError("--all needs --from REV.")
    scope, options = shell.scope_to_change(), shell.options(reason, dry_run)
    if name is None:
        outcome = restore_all(scope, options, shell.caller.as_seen(scope, revision or ""))
    else:
        outcome = shell.caller.restore(scope, options, name, revision)
    what, source = "everything" if name is None else one_line(name), outcome.value.commit[:8]
    done = f"{'Would restore' if dry_run else 'Restored'} {what} from {source}"
    report(shell, outcome, done, f"Nothing to restore: {what} is already as it was at {source}")


def _is_scope_named(shell: Shell) -> bool:
    return named_scope(shell.explicit_scope) is not None


def _agreed(shell: Shell, preview: RevertedParts) -> str:
    """Ask whether to revert a run, and return the digest of what that was going to change."""
    if changes := [change for _, outcome in preview for change in outcome.changes]:
        for label, outcome in _labelled(shell, preview):
            say(f"{label}That is {_describe_run(outcome.value)}.")
        say(f"Undoing it changes {count(len(changes), 'entity')}.")
        click.confirm("Undo it?", abort=True)
    return digest(changes)


def _labelled(shell: Shell, parts: RevertedParts) -> list[tuple[str, Reverted]]:
    """Give each part its scope's name, unless there is only the scope in use."""
    goes_without_saying = all(scope.name == shell.scope.name for scope, _ in parts)
    return [("" if goes_without_saying else f"{scope.name}: ", outcome) for scope, outcome in parts]


def _describe_commit(entry: LogEntry) -> str:
    return f"{entry.commit[:8]} ({one_line(entry.message.subject)})"


def _describe_run(entries: list[LogEntry]) -> str:
    span = f"from {local_time(entries[-1].time)} to {local_time(entries[0].time)}"
    return one_line(f"run {entries[0].message.run} of {entries[0].who}: {count(len(entries), 'commit')} {span}")


def _mention_other_scopes(shell: Shell, parts: RevertedParts) -> None:
    run = parts[0][1].value[0].message.run or ""
    for name in shell.store.scopes():
        if all(name != scope.name for scope, _ in parts):
            with suppress(NotFound, BadInput):  # the run wrote nothing there, or its id is ambiguous there
                commits = count(len(run_commits(shell.store.scope(name), run)), "commit")
                warn(f"This run also made {commits} in the scope {name}. To undo those, add --scope {name}")


def report(shell: Shell, outcome: Outcome[Any], done: str, nothing: str, merged_into: Scope | None = None) -> None:
    shell.done(outcome, merged_into)
    if outcome.commit:
        say(f"{done} in commit {outcome.commit[:8]}")
    else:
        say(done if outcome.changes or outcome.remarks else nothing)
    # A dry run is the only chance to see it all.
    shown = outcome.changes[:_MOST_CHANGES_SHOWN] if outcome.commit else outcome.changes
    print_changes(shown)
    if more := len(outcome.changes) - len(shown):
        say(f"and {count(more, 'more entity')}: see `gitmem diff`")
    if outcome.decisions:
        say("The merge decided:" if merged_into else "Kept as it is:", "yellow")
    for decision in outcome.decisions:
        say(f"  {decision}")
