"""The commands that say what needs a person's attention."""

from collections.abc import Iterator
from typing import Any

import click

from gitmem.cli.base import Shell, command, entity_argument, json_option
from gitmem.cli.locate import Choice
from gitmem.cli.output import local_time, print_changes, print_json, print_table, say, warn
from gitmem.errors import NotFound, Refused
from gitmem.memory import remotes
from gitmem.memory.conflicts import OpenDecision, waiting
from gitmem.memory.conflicts import dismiss as dismiss_decisions
from gitmem.memory.follow.followed import list_followed
from gitmem.memory.follow.own_memory import how_to_follow, not_followed
from gitmem.memory.projects.client_folders import CLIENTS
from gitmem.memory.projects.related import pointers
from gitmem.memory.recall.beside import scopes_beside
from gitmem.memory.status import empty_status, scope_status, stray_warnings
from gitmem.memory.transfer.audience import team_has
from gitmem.memory.upkeep.sides import keep_side, sides_of
from gitmem.model import times
from gitmem.model.text import count, one_line, quote
from gitmem.store.scope import Scope

_MOST_CONFLICTS_SHOWN = 5


@command()
@json_option
def status(shell: Shell, as_json: bool) -> None:
    """Say which scope applies here and why. Show each scope's remotes and followed sources, and what needs you.

    Hand edits are committed first. It uses no network, so "behind" is as of the last pull. --scope narrows it.

    Example:
      gitmem status
    """
    found = [scope_status(scope, shell.caller.commit_edits) for scope in _scopes(shell)]
    if not shell.explicit_scope:
        found = [one for one in found if _still_matters(one)]
        awaited = {one.scope for one in list_followed(shell.store)}.difference(shell.store.scopes())
        found += [empty_status(shell.store.scope(name)) for name in sorted(awaited)]
    for warning in stray_warnings(shell.store):
        warn(one_line(warning))
    if as_json:
        print_json(_with_here(shell, found))
        return
    for line in _here(shell):
        say(one_line(line))
    for one in found:
        say(f"{one['scope']}  {'deleted' if one['deleted'] else one['path']}", "yellow")
        for line in _lines(one):
            say(f"  {one_line(line)}")
    if not found:
        say(shell.no_scopes_message)
    if shell.explicit_scope is None:
        for remote, name, error in remotes.failed_arrivals(shell.store):
            say(one_line(f"{name} could not be pulled from {remote}: {error}"), "red")


def _still_matters(one: dict[str, Any]) -> bool:
    """A deleted scope matters only until its deletion has been pushed, or while a source is followed into it."""
    return not one["deleted"] or bool(one["followed"]) or any(remote["ahead"] for remote in one["remotes"])


def _choice(shell: Shell) -> Choice:
    return shell.choice if shell.explicit_scope is None else Choice(shell.explicit_scope, "flag")


def _here(shell: Shell) -> Iterator[str]:
    choice, scope = _choice(shell), shell.scope_as_it_is
    yield f"The scope here is {scope.name}, because {_reason(choice)}."
    if also := [other.name for other in scopes_beside(shell.store, scope)]:
        yield f"Recall and the hooks also read {', '.join(also)}."
    if project := choice.project:
        if project.by != "default" and (others := project.claimant.other_users(scope.name)):
            yield f"It is also the scope of {', '.join(others)}."
        yield from map(str, pointers(shell.store, project))
        for client, folder in not_followed(shell.store, project):
            what = "To give them to the team" if team_has(shell.store, scope.name, project.top) else "To change that"
            yield f"{CLIENTS[client]}'s own notes of it are not followed. {what}: `{how_to_follow(folder)}`"
    yield ""


def _reason(choice: Choice) -> str:
    if choice.by in ("flag", "variable"):
        return f"{'--scope' if choice.by == 'flag' else 'GITMEM_SCOPE'} names it"
    if (project := choice.project) is None:
        return "this folder is in no project"
    return {
        "file": f"{project.file and project.file.path} names it",
        "choice": "`gitmem scope use` chose it",
        "repository": f"that is the scope of the repository at {project.claimant.top}",
        "folder": f"that is the scope of the folder {project.top}",
        "default": "scope.per_project is off, so all projects share it",
    }[project.by]


def _with_here(shell: Shell, found: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Say of each scope whether it applies here. A project's scope is listed before its first write, too."""
    choice, scope = _choice(shell), shell.scope_as_it_is
    can_join = bool(choice.project and choice.project.awaits_joining)
    is_chosen_by_project = choice.project and choice.by != "default"
    if is_chosen_by_project and scope.tip is None and all(one["scope"] != scope.name for one in found):
        found = [*found, empty_status(scope)]
    here: dict[str, Any] = {"by": choice.by, "reason": _reason(choice), "can_join": can_join}
    here["kept_apart"] = [one._asdict() for one in pointers(shell.store, choice.project)] if choice.project else []
    return [one | {"here": here if one["scope"] == scope.name else None} for one in found]


def _scopes(shell: Shell) -> list[Scope]:
    if shell.explicit_scope is None:
        return list(map(shell.store.scope, shell.store.scopes()))
    shell.scope_as_it_is.require(even_deleted=True)
    return [shell.scope_as_it_is]


def _lines(one: dict[str, Any]) -> Iterator[str]:
    for remote in one["remotes"]:
        when = times.parse(remote["last_sync"] or "")
        synced = f"last sync {local_time(when)}" if when else "never synced"
        yield f"{remote['remote']}: {remote['ahead']:,} ahead, {remote['behind']:,} behind, {synced}"
        if remote["last_error"]:
            yield f"  last error: {remote['last_error']}"
    if not one["remotes"]:
        yield "On this machine only."
    for source in one["followed"]:
        when = times.parse(source["last_read"] or "")
        yield f"Follows {source['path']}, {f'last read {local_time(when)}' if when else 'not read yet'}."
        yield from (f"  {notice}" for notice in source["notices"])
    yield from one["problems"] or ["Everything is committed."]
    yield from one["notices"]
    if one["changes_by_others"]:
        yield f"{count(one['changes_by_others'], 'change')} from elsewhere to look at with `gitmem review`."
    if one["tentative"]:
        yield f"{count(one['tentative'], 'tentative fact')} to look at with `gitmem review`."
    if one["merges"]:
        yield f"{count(len(one['merges']), 'merge decision')} to look at with `gitmem conflicts`:"
        yield from (f"  {merge['entity']}: {merge['decision']}" for merge in one["merges"][:_MOST_CONFLICTS_SHOWN])


@command()
@entity_argument("name", required=False)
@click.option("--id", "key", metavar="ID", help="Only this decision, with its two sides.")
@click.option("--keep", type=click.IntRange(1, 2), metavar="1|2", help="Settle the decision of --id for this side.")
@click.option("--dismiss", is_flag=True, help="Accept them as they were decided.")
@json_option
def conflicts(shell: Shell, name: str | None, key: str | None, keep: int | None, dismiss: bool, as_json: bool) -> None:
    """List or settle what merges had to decide, in every scope unless --scope names one.

    Nothing waits on these: both sides' work is in the entity or in its history. One goes away when it is settled, or
    when what it names is changed. An answer is a commit, so it reaches other machines and can be undone. With NAME,
    only that entity's.

    Examples:
      gitmem conflicts
      gitmem conflicts --id 5c1f09ab --keep 2
      gitmem conflicts Alice --dismiss
    """
    if keep and (dismiss or not key):
        raise click.UsageError("--keep needs --id, and cannot go with --dismiss.")
    live = [shell.caller.for_reading(scope.name) for scope in _scopes(shell) if not scope.is_deleted]
    found = [(scope, one) for scope in live for one in waiting(scope) if name in (None, one.decision.entity)]
    if key and not (found := [(scope, one) for scope, one in found if one.id == key.strip().lower()]):
        raise NotFound(f"No open decision has the id {quote(key)}.", "`gitmem conflicts` lists them.")
    if dismiss:
        for scope in dict.fromkeys(scope for scope, _ in found):
            chosen = [one.decision for other, one in found if other is scope]
            shell.done(dismiss_decisions(shell.caller.for_writing(scope.name), shell.options(), chosen))
        say(f"Dismissed {count(len(found), 'decision')}.")
    elif as_json and not keep:
        print_json([{"scope": scope.name} | one.as_json() for scope, one in found])
    elif key:
        for scope, one in found:
            _show_or_settle(shell, scope, one, keep)
    else:
        rows = ([scope.name, one.id, local_time(one.merge.time), str(one.decision)] for scope, one in found)
        print_table(["SCOPE", "ID", "WHEN", "DECISION"], rows, "No merge needs a look.")
        if found:
            say("To see one's two sides: gitmem conflicts --id ID")


def _show_or_settle(shell: Shell, scope: Scope, one: OpenDecision, keep: int | None) -> None:
    both = scope.read(lambda view: sides_of(view, one.decision).both)
    if keep and not both:
        raise Refused("That decision has no two sides to choose from.", "Edit the entity, or use --dismiss.")
    if keep:
        shell.done(outcome := keep_side(shell.caller.for_writing(scope.name), shell.options(), one.decision, keep - 1))
        say(f"Kept side {keep} in commit {(outcome.commit or '')[:8]}")
        print_changes(outcome.changes)
        return
    say(one_line(f"In {scope.name}, merge {one.merge.commit[:8]}: {one.decision}"))
    for number, side in enumerate(both, 1):
        say(one_line(f"{number}. {side.written.who}, {local_time(side.written.time)}"))
        for line in side.lines or ["(without it)"]:
            say(f"   {one_line(line)}")
    say(f"To settle it: gitmem conflicts --id {one.id} {'--keep 1, --keep 2 or ' if both else ''}--dismiss")
