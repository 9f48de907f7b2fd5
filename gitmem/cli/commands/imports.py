"""The command that brings in other tools' memory, once or from then on."""

import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from gitmem.cli.base import Shell, command, dry_run_option, reason_option
from gitmem.cli.output import agrees, print_changes, say, warn
from gitmem.errors import Refused
from gitmem.formats.source import check_encoding, read_bounded
from gitmem.memory import remotes
from gitmem.memory.follow import following, own_memory
from gitmem.memory.follow.followed import Followed, check_followable, list_followed, start_following, stop_following
from gitmem.memory.follow.following import BroughtIn
from gitmem.memory.projects import client_folders
from gitmem.memory.projects.folders import can_be_project
from gitmem.memory.transfer import imports, sources
from gitmem.memory.transfer.routing import Routing, guarded
from gitmem.memory.transfer.sources import Source
from gitmem.model.credentials import masked
from gitmem.model.text import count, one_line, quote
from gitmem.progress import without_collection
from gitmem.store.core import StoreCore
from gitmem.store.scope import Scope

_MOST_LOSSES_SHOWN = 30


@command("import")
@click.argument("path", required=False)
@click.option("--strict", is_flag=True, help="Import nothing if any line cannot be read.")
@click.option("--encoding", metavar="NAME", help="Read text that is not Unicode in this encoding, such as cp1251.")
@click.option("--lines", is_flag=True, help="Read a plain text list, with one fact a line.")
@click.option("--follow", is_flag=True, help="Keep bringing in its changes. With no PATH, do that now for all.")
@click.option("--unfollow", is_flag=True, help="Stop following it. What it has brought stays.")
@click.option("--yes", is_flag=True, help="Write to each scope that the file names, without asking.")
@dry_run_option
@reason_option
@without_collection()
def import_(
    shell: Shell,
    path: str | None,
    strict: bool,
    encoding: str | None,
    lines: bool,
    follow: bool,
    unfollow: bool,
    yes: bool,
    dry_run: bool,
    reason: str,
) -> None:
    """Bring another tool's memory into the scope.

    PATH may be Markdown: one file, such as CLAUDE.md, or a folder, such as an Obsidian vault, a basic-memory project,
    Cursor rules, or the memory of Claude Code, Serena or Cline. Importing that again is a merge: its edits and
    deletions arrive, and yours stay.

    It may also be a file of the official memory server, its forks, graphmind, mem0 or mcp-memory-service, JSON Lines
    of facts or a SQLite fact store; "-" is standard input. Those are only ever added. Unless you give --scope, a fact
    that names a scope goes there; you are asked first if that is shared, another project's, read in every project,
    or synced and new to the file. What cannot be read is reported, and the rest is imported in one commit.

    Examples:
      gitmem import ~/memory.jsonl
      gitmem import .serena/memories --follow
      gitmem import ~/Vault --scope notes --dry-run
    """
    if (follow and unfollow) or (dry_run and (unfollow or path is None)) or (path == "-" and (follow or unfollow)):
        raise click.UsageError("--follow and --unfollow each take a file or a folder, and --dry-run needs one to read.")
    if path is None:
        if not follow:
            raise click.UsageError("Missing argument 'PATH'.")
        _bring_in_all(shell)
        return
    place = Path(os.path.expanduser(path))
    if unfollow:
        _unfollow(shell, place)
        return
    if encoding is not None:
        check_encoding(encoding)
    if path == "-":
        source = sources.parse(read_bounded(sys.stdin.buffer, "standard input"), "standard input", encoding, lines)
    else:
        _name_memory_places(place)
        source = sources.read_path(shell.store, place, encoding, lines, Path.cwd())
        if shell.writes_to_main_by_default:
            _take_its_project(shell, place, dry_run)
    routing = _routing(shell, source, yes, asks=path != "-" and not dry_run)
    followed = Followed(str(source.path), shell.scope.name, encoding, lines, **routing._asdict()) if follow else None
    if followed and _must_wait(shell, followed, source, dry_run):
        return
    options = shell.options(reason, dry_run)
    imported = imports.import_source(
        shell.store, shell.scope, options, source, strict=strict, is_followed=follow, routing=routing
    )
    say(describe_import(shell, source, imported, is_followed=follow, dry_run=dry_run))
    if dry_run:
        for _, outcome in imported:
            print_changes(outcome.changes)
    if followed:
        if not dry_run:
            start_following(shell.store, followed, is_scope_named=bool(shell.explicit_scope))
            following.note_reading(shell.store, followed, source, imported)
        when = "at the end of each session, at each sync and when a server starts"
        sharing = sharing_notice(shell.store, followed.scope)
        what = "Its changes, deletions too," if source.is_notes else "What it gains, but no deletion,"
        say(f"{what} {'would' if dry_run else 'will'} be brought in {when}.{sharing}")


def _take_its_project(shell: Shell, source: Path, dry_run: bool) -> None:
    """Keep a project's instructions or memory out of main, which every project reads."""
    if client_folders.client_of(source.resolve()):
        if not (folder := client_folders.project_of(source.resolve())):
            raise Refused("The project of these notes was not found.", "Import them in its folder, or give --scope.")
        shell.take_project_at(folder, starts=True, records=not dry_run)
    elif folder := client_folders.folder_described_by(Path(os.path.abspath(source))):
        shell.take_project_at(folder, starts=folder.samefile("."), records=not dry_run)
        if shell.writes_to_main_by_default and can_be_project(folder.resolve()):
            hint = "Import it in that folder, or give --scope main if it is for every project."
            raise Refused(f"That seems to be about {folder}, which has no scope yet.", hint)


def _must_wait(shell: Shell, followed: Followed, source: Source, dry_run: bool) -> bool:
    """Screen a source that is to be followed. If it cannot be imported yet, only follow it, and return True."""
    check_followable(shell.store, followed)
    try:
        notices = following.screen_first_reading(shell.store, followed, source)
    except Refused as error:
        if not dry_run:
            start_following(shell.store, followed, is_scope_named=bool(shell.explicit_scope))
        say(one_line(f"{followed.path} {'would be' if dry_run else 'is'} followed, and waits. {error.explanation}"))
        return True
    for notice in notices:
        warn(one_line(notice))
    return False


def _routing(shell: Shell, source: Source, yes: bool, asks: bool) -> Routing:
    routing, agreed = Routing(into_one_scope=bool(shell.explicit_scope)), []
    for name, reason in guarded(shell.store, shell.scope.name, source, routing).items():
        question = f"The file has facts for the scope {quote(name)}, which {reason}. Write them there?"
        if yes or (asks and agrees(question, "they are left out")):
            agreed.append(name)
    return routing._replace(agreed=agreed)


def describe_import(
    shell: Shell, source: Source, imported: imports.Imported, is_followed: bool = False, dry_run: bool = False
) -> str:
    """Warn of what was left out, and return the summary."""
    problems = source.contents.problems
    for remark in [*(f"{source.name}: {problem}" for problem in problems), *source.contents.remarks]:
        warn(remark)
    summary = []
    for scope, outcome in imported:
        for remark in (*shell.done(outcome, scope), *map(str, outcome.decisions)):
            warn(remark)
        what = f"{imports.tally(outcome.changes)} from {source.name} into the scope {quote(scope.name)}"
        if outcome.commit:
            summary.append(f"Imported {what} in commit {outcome.commit[:8]}")
            summary += _losses(scope, outcome.commit, imports.lost(outcome.changes))
        elif dry_run and outcome.changes:
            summary.append(f"Would import {what}")
    rest = f" ({count(len(problems), problems[0].unit)} had problems)" if problems else ""
    is_followed = is_followed or any(one.path == str(source.path) for one in list_followed(shell.store))
    if source.is_folder and not (is_followed or dry_run):
        rest += "\nThis is a copy, and without --follow the original is not watched."
        rest += f" From now on, open {imported[0][0].path}"
    return ("\n".join(summary) or f"Nothing new in {source.name}") + rest


def _losses(scope: Scope, commit: str, lost: list[tuple[str, str]]) -> Iterator[str]:
    if lost:
        where = f"{commit[:8]} --scope {shlex.quote(scope.name)}"
        yield f"The source no longer has {count(len(lost), 'line')}, so agents are no longer given:"
        yield from (one_line(f"  {name}: {masked(text)}") for name, text in lost[:_MOST_LOSSES_SHOWN])
        if len(lost) > _MOST_LOSSES_SHOWN:
            yield f"  ... `gitmem diff {where}` has the rest."
        yield f"To have them back, undo this import: gitmem revert {where}"


def report_followed(shell: Shell, brought: BroughtIn) -> None:
    if brought.source is None:
        cause = brought.error.cause if brought.error else ""
        warn(one_line(f"{brought.followed.path} was not read, and nothing was removed. {cause}"))
    elif any(outcome.commit or outcome.value for _, outcome in brought.imported) or brought.source.contents.problems:
        say(describe_import(shell, brought.source, brought.imported, is_followed=True))


def sharing_notice(store: StoreCore, scope: str) -> str:
    """Return a sentence, after a space, on who else can read the scope. It is empty if nobody can."""
    names = [remote.name for remote in remotes.list_remotes(store) if remote.carries(scope)]
    return f" The scope {quote(scope)} is shared through {', '.join(names)}, so others may read it." if names else ""


def _unfollow(shell: Shell, place: Path) -> None:
    for one in stop_following(shell.store, place, shell.explicit_scope and shell.scope_as_it_is.name):
        say(one_line(f"{one.path} is no longer followed into {one.scope}. What it has brought stays."))
    if client_folders.client_of(place.resolve()):
        own_memory.leave_alone(shell.store, place)


def _bring_in_all(shell: Shell) -> None:
    brought = following.bring_in(shell.store, scope=shell.explicit_scope and shell.scope_as_it_is.name)
    for one in brought:
        report_followed(shell, one)
    if any(one.error for one in brought):
        raise click.ClickException("Not every source was read.")
    say("What is followed is up to date." if list_followed(shell.store) else "Nothing is followed.")


def _name_memory_places(folder: Path) -> None:
    """Say where a project's other memory is, and how to import it."""
    if not folder.is_dir():
        return
    own = (client_folders.folder_for(client, folder.resolve()) for client in client_folders.CLIENTS)
    is_project = (folder / ".git").exists()
    for place in [*sources.memory_places_in(folder), *(one for one in own if is_project and one and one.is_dir())]:
        is_included = place.parent == folder and not place.name.startswith(".")
        how = "comes with the rest. For that alone" if is_included else "is not part of this import. For that"
        warn(one_line(f"{place} holds memory, which {how}: gitmem import {shlex.quote(str(place))}"))
