"""The commands that give a team one memory for a project."""

import os
import shlex
import sys

import click

from gitmem.cli import locate
from gitmem.cli.base import Shell, command
from gitmem.cli.commands.review import take_as_reviewed
from gitmem.cli.commands.scope import tell_of_pointers
from gitmem.cli.commands.sync import report_all
from gitmem.cli.output import agrees, say
from gitmem.clients.files import ClientFile
from gitmem.errors import Refused
from gitmem.memory import remotes
from gitmem.memory.follow import own_memory
from gitmem.memory.follow.followed import list_followed
from gitmem.memory.projects import sharing
from gitmem.memory.projects.folders import PROJECT_FILE
from gitmem.memory.projects.project import Project, find_project
from gitmem.memory.review import has_other_authors
from gitmem.memory.sync.consent import record_consent
from gitmem.memory.sync.run import move_scope
from gitmem.memory.sync.tokens import gets_common_token
from gitmem.model.remote import AS_GUEST, Remote
from gitmem.model.text import count, one_line, quote, quote_all
from gitmem.store.merge.purge_check import Purged

_MOST_NOTES_NAMED = 50

_yes_option = click.option("--yes", is_flag=True, help="Go ahead without asking.")


@command()
@click.argument("url", metavar="[URL]", required=False)
@click.option("--branch", "as_branch", is_flag=True, help="Use a branch, on a host that refuses refs/gitmem/.")
@click.option("--stop", is_flag=True, help="Stop syncing it from this machine, and say what stays on the host.")
@_yes_option
def share(shell: Shell, url: str | None, as_branch: bool, stop: bool, yes: bool) -> None:
    """Share this project's scope with a team, through URL or else the code's own origin.

    It says what will become visible, and asks. Then it syncs the scope, from now on in the background too, and
    records the address in .gitmem.toml, for you to commit. Your own scope is never sent. On the code's origin, the
    memory is under refs/gitmem/, with no branch and no tag. If it is a branch there, this offers to move it.

    Examples:
      gitmem share
      gitmem share git@example.com:team/memory.git --yes
      gitmem share --stop
    """
    scope = shell.explicit_scope or os.environ.get("GITMEM_SCOPE")
    if stop:
        if url or as_branch:
            raise click.UsageError("--stop takes no URL and no --branch.")
        _stop(shell)
        return
    plan = sharing.plan_share(shell.store, _project(shell), url, scope, bool(shell.explicit_scope), as_branch)
    file, name = _project_file(plan), plan.scope.name
    say(f"This shares the scope {quote(name)} with everyone who can read {_readers(plan.remote)}")
    if plan.remote.prefix == AS_GUEST:
        say(f"It is kept as {AS_GUEST}{name} there, which is no branch or tag, and which clones do not fetch.")
    else:
        say(f"It becomes the branch gitmem/{name} there. No other branch is touched.")
    _preview(shell, plan)
    if file.is_changed:
        say(f"The scope and the address are recorded in {file.path}")
    if (former := locate.project_scope(shell.store, records=False).scope) != name:
        say(f"Until now this project has used the scope {quote(former)}. What is in that stays there.", "yellow")
    _ask("Share it?", yes)
    found_under = _exchange(shell, plan, push=True)
    if file.is_changed:
        file.save(in_project=True)
    if plan.is_code_remote and found_under - {plan.remote.prefix}:
        _offer_to_move(shell, plan, yes)
    say(f"Shared. Commit {PROJECT_FILE}, and teammates can run `gitmem join`. Restart any agent that is running here.")


@command()
@_yes_option
def join(shell: Shell, yes: bool) -> None:
    """Take part in the shared memory that this project's .gitmem.toml names.

    It shows the address, and asks. Then it fetches that one scope, shows the pins that you accept by joining, and from
    then on syncs it in the background.

    Example:
      gitmem join
    """
    plan = sharing.plan_join(shell.store, _project(shell), shell.explicit_scope)
    say(f"This fetches the scope {quote(plan.scope.name)} from {one_line(plan.remote.url)}")
    if plan.remote.push_url:
        say(f"It is pushed to {one_line(plan.remote.push_url)}", "yellow")
    say("Your agents will read it in this project, and everyone who can read that address will see what they save.")
    _preview(shell, plan)
    _ask("Join it?", yes)
    is_first = not has_other_authors(plan.scope)
    _exchange(shell, plan, push=False)
    if is_first:  # joining again must not accept what has been changed since
        take_as_reviewed(plan.scope, asks=not yes and sys.stdin.isatty())
    if plan.scope.tip and plan.scope.is_deleted:
        say(f"The team has deleted this scope. `gitmem scope restore {plan.scope.name}` brings it back.", "yellow")
    tell_of_pointers(shell.store, _project(shell))
    say("Joined. Restart any agent that is running here.")


def _stop(shell: Shell) -> None:
    scope = shell.scope_as_it_is
    stopped = sharing.stop(shell.store, scope)
    for remote, unsent in stopped.left:
        ref, url = f"{remote.prefix}{scope.name}", remote.push_url or remote.url
        say(one_line(f"{quote(scope.name)} is no longer synced with {remote.url}"))
        say(f"All that was sent stays there as {ref}, with its history, and on the machines that have fetched it.")
        if unsent:
            say(f"{count(unsent, 'commit')} of yours had not been sent, and will not be.")
        delete = shlex.join(["git", "push", url, "--delete", ref])
        say(one_line(f"To take it off the host, once nobody else syncs it: {delete}"))
    for remote in stopped.still_carrying:
        say(f"The remote {remote.name} carries every scope, so it still gets this one.", "yellow")
        say(f"To change that: gitmem remote set {remote.name} --drop {shlex.quote(scope.name)}")
    say("The memory on this machine stays as it is.")
    if (project := _project(shell)) and project.file and project.file.remote and project.file.scope == scope.name:
        say(f"{PROJECT_FILE} still has the address, so teammates go on, and `gitmem join` takes it up again.")
        say("To end it for the project, delete that file's remote line on the main branch, and push that.")


def _project(shell: Shell) -> Project | None:
    return find_project(shell.store, ".", records=False, per_project=True)


def _readers(remote: Remote) -> str:
    return one_line(f"{remote.url} or {remote.push_url}, where it is pushed" if remote.push_url else remote.url)


def _offer_to_move(shell: Shell, plan: sharing.SharingPlan, yes: bool) -> None:
    places = [f"the branch gitmem/{plan.scope.name}", f"{AS_GUEST}{plan.scope.name}"]
    old, new = places if plan.remote.prefix == AS_GUEST else reversed(places)
    say(f"So far it is {old}. Teammates follow a move by themselves, once they have gitmem 0.3.")
    if yes or agrees(f"Move it to {new}?", "it stays there. --yes would agree"):
        move_scope(shell.store, plan.remote, plan.scope.name, shell.tokens)
        say(f"Moved it to {new}. In a clone of the code, `git fetch --prune` drops a branch that is gone.")


def _project_file(plan: sharing.SharingPlan) -> ClientFile:
    """Return the project's file with the scope and the address."""
    if not (path := plan.file).resolve().is_relative_to(plan.project.top):
        raise Refused(f"{path} is a link that leads out of the project.", "Replace it with a file.")
    file = ClientFile(path)
    for key, value in {"scope": plan.scope.name, "remote": plan.public_url}.items():
        if file.document.value.get(key) != value:
            file.document.set([key], value)
    return file


def _preview(shell: Shell, plan: sharing.SharingPlan) -> None:
    scope = shell.caller.for_writing(plan.scope.name) if plan.scope.tip else plan.scope
    private = own_memory.followed_into(shell.store, scope.name)
    if scope.tip:
        entities, facts, hidden, commits = sharing.exposed(scope)
        say("They will see what it holds on this machine, and all that is saved in it later:", "yellow")
        say(f"  {count(entities, 'entity')} and {count(facts, 'fact')}, and {hidden:,} tentative or retracted")
        say(f"  its past history of {count(commits, 'commit')}, with authors, reasons and all that was ever deleted")
        for _, other in remotes.pasts_exposed(shell.store, plan.remote._replace(scopes=(scope.name,))):
            say(f"  the past of {quote(other)}, up to where the two were forked")
        if notes := own_memory.notes_brought(scope, private):
            named = one_line(quote_all(notes, _MOST_NOTES_NAMED))
            say(f"  what your agent's own memory has brought so far, which may be about you: {named}", "yellow")
            say(f"  To keep one back, answer no and run: gitmem purge --entity NAME --scope {scope.name}")
        say(f"To look first: gitmem log -p --scope {scope.name}")
    else:
        say("The scope is still empty on this machine. All that is saved in it later will be sent.")
    for followed in list_followed(shell.store):
        if followed in private:
            say(one_line(f"{followed.path} will no longer be followed, so your agent's later notes stay yours."))
        elif followed.scope == scope.name:
            say(one_line(f"{followed.path} is followed into it, so they get what that holds."), "yellow")
    if plan.replaced:
        say(f"It will no longer be sent to {one_line(plan.replaced.url)}, which keeps what it has.", "yellow")
    for remote in plan.other_carriers:
        say(f"The remote {remote.name} carries it too, and will get all of it: {one_line(remote.url)}", "yellow")
    if shell.store.settings.is_off("sync.auto"):
        say("The setting sync.auto is off, so later changes wait for `gitmem sync`.", "yellow")
    else:
        say("It will be synced with that address in the background.")
    if not shell.store.settings.scopes("scope.also"):
        say("Agents here will read only this scope. `gitmem config set scope.per_project on` adds your own.")
    if plan.remote.url.startswith("http") and gets_common_token(shell.store, plan.remote, shell.tokens):
        say("GITMEM_TOKEN will be sent to that address.", "yellow")
    elif plan.remote.url.startswith("http") and shell.tokens.get(plan.remote.token_name):
        say(f"GITMEM_TOKEN_{plan.remote.token_name} will be sent to that address.", "yellow")


def _ask(question: str, yes: bool) -> None:
    try:
        if yes or click.confirm(question):
            return
    except click.Abort:
        say("")
    raise click.ClickException("Nothing was sent, fetched or changed. --yes goes ahead without asking.")


def _exchange(shell: Shell, plan: sharing.SharingPlan, push: bool) -> set[str]:
    """Sync for the first time, and return the prefixes under which the remote had the scope before."""
    private = own_memory.followed_into(shell.store, plan.scope.name)
    with own_memory.unfollowing(shell.store, private), sharing.connecting(shell.store, plan):
        file = plan.file.relative_to(plan.project.top).as_posix()
        record_consent(plan.scope, plan.remote, file, overrules_code=push)
        exchanged = shell.caller.sync(plan.scope.name, plan.remote.name, push=push)
        errors = [result.error for _, results in exchanged for result in results if result.error]
        # After a purge the remote stays, since the command that the error names needs it.
        if not all(isinstance(error, Purged) for error in errors):
            report_all(exchanged, "synced, so the project's sharing stays as it was")
    if any(results for _, results in exchanged):
        report_all(exchanged, "synced")
    else:
        say("Nothing has been saved in it yet.")
    return {prefix for _, results in exchanged for result in results for prefix in result.found_under}
