"""The part of `install` that offers to follow a client's own memory, project by project."""

import shlex
from pathlib import Path

from gitmem.cli import locate
from gitmem.cli.base import Shell
from gitmem.cli.commands.imports import report_followed, sharing_notice
from gitmem.cli.output import agrees, say
from gitmem.clients import own_memory
from gitmem.errors import GitmemError
from gitmem.memory.projects.project import find_project
from gitmem.memory.transfer import following
from gitmem.memory.transfer.following import Followed
from gitmem.model.text import one_line, quote
from gitmem.store.store import Store


def offer_to_follow(
    shell: Shell, store: Store, client: str, scope: str | None, only_here: bool, is_agreed: bool, dry_run: bool
) -> None:
    """Follow each folder that the user agrees to, into `scope` or else into the one that applies in its project."""
    current, folders = find_project("."), dict(own_memory.own_folders(client))
    here = current.repository.main
    if is_agreed and (only_here or current.checkout) and (expected := own_memory.folder_for(client, here)):
        folders.setdefault(expected, here)  # the client has yet to write there
    known = {one.path for one in following.list_followed(store)}
    for folder, project in folders.items():
        if str(folder.resolve()) in known or (only_here and project != here):
            continue
        if project is None:
            how = f"gitmem import {shlex.quote(str(folder))} --follow --scope SCOPE"
            say(one_line(f"The client has memory of a project that was not found. To follow it: {how}"))
            continue
        try:
            _offer(shell, store, folder, project, scope, is_agreed, dry_run)
        except GitmemError as error:  # one project's broken .gitmem.toml must not stop the others
            say(one_line(f"{folder} is not followed. {error.cause}"))


def _offer(
    shell: Shell, store: Store, folder: Path, project: Path, scope: str | None, is_agreed: bool, dry_run: bool
) -> None:
    choice = locate.choose_scope(store, scope, [str(project)], claim=False)
    everywhere = " That scope is read in every project." if choice.by == "default" else ""
    what = f"the client's own memory of {project} into the scope {quote(choice.scope)}"
    notices = everywhere + sharing_notice(store, choice.scope)
    if dry_run:
        say(one_line(f"Would {'' if is_agreed else 'offer to '}follow {what}.{notices}"), "yellow")
    elif is_agreed or agrees(one_line(f"Follow {what}?{notices}"), "it is not followed. --follow would agree"):
        followed = Followed(str(folder.resolve()), locate.choose_scope(store, scope, [str(project)]).scope)
        following.follow(store, followed)
        say(one_line(f"Following {what}.{notices}"))
        for brought in following.bring_in(store, scope=followed.scope) if folder.is_dir() else ():
            report_followed(shell, brought)
