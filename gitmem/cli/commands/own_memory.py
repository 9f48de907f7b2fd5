"""The part of `install` that offers to follow a client's own memory, project by project."""

import os
from pathlib import Path

from gitmem.cli.base import Shell
from gitmem.cli.commands.imports import report_followed, sharing_notice
from gitmem.cli.output import agrees, say
from gitmem.errors import GitmemError, Refused
from gitmem.memory.projects.project import find_project
from gitmem.memory.transfer import client_folders, followed, following, own_memory
from gitmem.memory.transfer.followed import Followed
from gitmem.memory.transfer.own_memory import how_to_follow
from gitmem.model.text import one_line, quote
from gitmem.store.settings import DEFAULT_SCOPE
from gitmem.store.store import Store


def offer_to_follow(
    shell: Shell, store: Store, client: str, scope: str | None, only_here: bool, is_agreed: bool, dry_run: bool
) -> None:
    """Follow each folder that the user agrees to, into `scope` or else into that of its project."""
    if client not in client_folders.CLIENTS:
        return
    folders, current = dict(client_folders.own_folders(client)), find_project(store, ".", records=False)
    here = current.claimant.top if current else Path.cwd()
    expected = client_folders.folder_for(client, here) if current or only_here else None
    if expected and (is_agreed or client_folders.has_notes(expected)):  # the client may have yet to write there
        folders.setdefault(expected, here)
    if common := client_folders.common_folder(client):
        why = f"{client_folders.MOVED_BY} puts the notes of all projects in one folder, so it is not followed."
        say(one_line(f"{why} To follow it all the same: {how_to_follow(common)} --scope SCOPE"))
    known = {one.path for one in followed.list_followed(store)}
    for folder, place in folders.items():
        if str(folder.resolve()) in known or (only_here and place != here):
            continue
        try:
            _offer(shell, store, folder, place, scope, is_agreed, dry_run)
        except GitmemError as error:  # one project's broken .gitmem.toml must not stop the others
            how = f"{how_to_follow(folder)} --scope SCOPE"
            say(one_line(f"{folder} is not followed. {error.cause} To follow it: {how}"))
    if is_agreed and not (only_here or scope or dry_run or common):
        own_memory.set_agreed(store, client, True)
        say("Its memory of each later project will be followed too, unless that project is shared by then.")


def _offer(
    shell: Shell, store: Store, folder: Path, place: Path | None, scope: str | None, is_agreed: bool, dry_run: bool
) -> None:
    if place is None:
        raise Refused("Its project was not found, or two projects have that folder.")
    project, named = find_project(store, place, starts=True, records=False), scope or os.environ.get("GITMEM_SCOPE")
    if project and not named and followed.other_writers(store, folder, project.id, place):
        raise Refused("It may hold the notes of another project too.")
    target = named or (project.scope if project else DEFAULT_SCOPE)
    everywhere = " That scope is read in every project." if target in store.settings.read_everywhere() else ""
    what = f"the client's own memory of {place} into the scope {quote(target)}"
    notices = everywhere + sharing_notice(store, target)
    if dry_run:
        say(one_line(f"Would {'' if is_agreed else 'offer to '}follow {what}.{notices}"), "yellow")
    elif is_agreed or agrees(one_line(f"Follow {what}?{notices}"), "it is not followed. --follow would agree"):
        followed.start_following(
            store, Followed(str(folder.resolve()), target), is_scope_named=bool(named), place=place
        )
        say(one_line(f"Following {what}.{notices}"))
        if folder.is_dir():
            for brought in following.bring_in(store, scope=target):
                report_followed(shell, brought)
