"""Commands for scopes."""

import click

from gitmem.cli.base import (
    Shell,
    command,
    dry_run_option,
    group,
    json_option,
    reason_option,
    scope_argument,
    scope_name_option,
)
from gitmem.cli.commands.imports import sharing_notice
from gitmem.cli.commands.revert import report
from gitmem.cli.output import agrees, local_time, print_diff, print_json, print_table, say
from gitmem.errors import BadInput
from gitmem.memory import remotes, scopes
from gitmem.memory.projects import sharing
from gitmem.memory.projects.project import Project, agree, find_project
from gitmem.memory.projects.related import pointers
from gitmem.model import times
from gitmem.model.text import one_line, quote
from gitmem.store.settings import DEFAULT_SCOPE
from gitmem.store.store import Store


@command("list")
@click.option("--deleted", is_flag=True, help="List the deleted scopes instead.")
@json_option
def list_(shell: Shell, deleted: bool, as_json: bool) -> None:
    """List the scopes, each with its size and last change.

    Example:
      gitmem scope list
    """
    opened = [shell.caller.for_reading(name, even_deleted=True) for name in shell.store.scopes()]
    found = [scopes.summarise(one) for one in opened if one.is_deleted == deleted]
    if as_json:
        print_json([one._asdict() | {"last_change": times.iso(one.last_change.time)} for one in found])
    else:
        nothing = "No scope is deleted." if deleted else shell.no_scopes_message
        print_table(["SCOPE", "ENTITIES", "FACTS", "TENTATIVE", "LAST CHANGE"], map(_row, found), nothing)


def _row(one: scopes.Summary) -> list[str]:
    sizes = (f"{size:,}" for size in (one.entities, one.facts, one.tentative))
    return [one.name, *sizes, f"{local_time(one.last_change.time)}  {one.last_change.message.subject}"]


@command()
@scope_argument("name")
@click.option("--yes", is_flag=True, help="Go ahead without asking, though the scope is shared elsewhere.")
def use(shell: Shell, name: str, yes: bool) -> None:
    """Have this checkout or folder use the scope NAME from now on, on this machine.

    That joins it with a project that gitmem has kept apart, such as the one that it was forked from. What it has
    saved so far stays where it is. If others share that scope through another address than its origin, it asks first.

    Example:
      gitmem scope use acme-api
    """
    project, scope = find_project(shell.store, ".", per_project=True), shell.store.scope(name)
    project = project or find_project(shell.store, ".", starts=True, per_project=True)
    if project is None:
        raise BadInput("This folder cannot be a project.", "Run it in a project's folder.")
    if (elsewhere := sharing.readers_elsewhere(shell.store, project, scope.name)) and project.scope != scope.name:
        say(one_line(f"All that is saved here would be sent to {', '.join(elsewhere)}"), "yellow")
        if not (yes or agrees("Use that scope?", "nothing has changed. --yes would agree")):
            raise click.ClickException(f"It stays apart. To end the reminder: gitmem scope use {project.scope}")
    agree(project, scope.name, by_file=False)
    say(one_line(f"{project.top} now uses the scope {quote(scope.name)}.{sharing_notice(shell.store, scope.name)}"))
    shell.warn_of_missing([scope.name])
    tell_of_pointers(shell.store, find_project(shell.store, "."))
    say("Restart any agent that is running here.")


def tell_of_pointers(store: Store, project: Project | None) -> None:
    if project:
        for pointer in pointers(store, project):
            say(one_line(str(pointer)), "yellow")


@command()
@scope_argument("source")
@click.argument("new")
@click.option("--at", metavar="REV", help="Start from this commit, checkpoint or time.")
def fork(shell: Shell, source: str, new: str, at: str | None) -> None:
    """Make a scope NEW that starts with the memory and history of SOURCE.

    Example:
      gitmem scope fork main experiment
    """
    made = shell.caller.for_writing(new)
    commit = scopes.fork(shell.caller.for_writing(source), made, shell.options(), at)
    say(f"Forked {source} at {commit[:8]} as {made.name} in {made.path}")
    for remote in remotes.list_remotes(shell.store):
        if remote.carries(source) and not remote.carries(made.name):
            say(f"To share it too: gitmem remote set {remote.name} --add {made.name}")


@command()
@scope_argument("first", metavar="A")
@scope_argument("second", metavar="B")
@json_option
def diff(shell: Shell, first: str, second: str, as_json: bool) -> None:
    """Show how scope B differs from scope A.

    For only what B has changed since it was forked, use `gitmem scope merge B --into A --dry-run`.

    Example:
      gitmem scope diff main experiment
    """
    found = scopes.diff(*(shell.caller.for_reading(name, even_deleted=True) for name in (first, second)))
    print_diff(found, as_json, "They hold the same memory.")


@command()
@scope_argument("source")
@scope_name_option("--into", help="Default: the current scope, but a project's only for a fork of it.")
@click.option("--squash", is_flag=True, help="Take a fork's changes without its history.")
@dry_run_option
@reason_option
def merge(shell: Shell, source: str, into: str | None, squash: bool, dry_run: bool, reason: str) -> None:
    """Bring what SOURCE has changed, deletions too, into another scope as one commit.

    Only the present content is copied if the two share no history, or if the target has a remote that SOURCE lacks.

    Examples:
      gitmem scope merge experiment --dry-run
      gitmem scope merge personal --into team
    """
    target = shell.caller.for_writing(into or shell.explicit_scope)
    taken = shell.caller.for_writing(source)
    is_into_project = not (into or shell.explicit_scope) and target.name not in (DEFAULT_SCOPE, taken.name)
    if is_into_project and taken.tip and not taken.roots() & target.roots():
        raise BadInput(
            f"{quote(source)} is no fork of this project's scope, {quote(target.name)}, so nothing was merged.",
            f"Name the scope that it belongs in, such as --into {DEFAULT_SCOPE} or --into {target.name}.",
        )
    if not into and shell.writes_to_main_by_default and (owner := scopes.project_behind(shell.store, taken)):
        raise BadInput(
            f"{quote(source)} holds the memory of a project, and every project reads main, so nothing was merged.",
            f"Name the scope that it belongs in, such as --into {owner} or --into {DEFAULT_SCOPE}.",
        )
    outcome = scopes.merge(taken, target, shell.options(reason, dry_run), squash, shell.choice.scope)
    verb = ("Would merge" if dry_run else "Merged") if outcome.value else ("Would copy" if dry_run else "Copied")
    nothing = f"Nothing to merge: {target.name} has had all that {source} changed. To redo a merge, revert its undo."
    report(shell, outcome, f"{verb} {source} into {target.name}", nothing, target)


@command()
@scope_argument("name")
@reason_option
def delete(shell: Shell, name: str, reason: str) -> None:
    """Mark a scope as deleted, and remove its folder.

    This is a commit: it reaches other machines, and erases nothing. Any write to the scope brings it back.

    Example:
      gitmem scope delete experiment
    """
    outcome = scopes.set_deleted(shell.caller.for_writing(name), shell.options(reason), True)
    shell.done(outcome)
    if outcome.commit:
        say(f"Deleted {name}. To undo that: gitmem scope restore {name}")
    else:
        say(f"{name} is deleted already.")


@command()
@scope_argument("name")
@reason_option
def restore(shell: Shell, name: str, reason: str) -> None:
    """Bring back a deleted scope.

    Example:
      gitmem scope restore experiment
    """
    outcome = scopes.set_deleted(shell.caller.for_writing(name), shell.options(reason), False)
    shell.done(outcome)
    say(f"Restored {name} in {shell.caller.for_writing(name).path}" if outcome.commit else f"{name} is not deleted.")


scope = group(
    "scope", [list_, use, fork, diff, merge, delete, restore], "Look after scopes.\n\nExample:\n  gitmem scope list"
)
