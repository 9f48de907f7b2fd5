"""The commands that give a team one memory for a project."""

import os

import click

from gitmem.cli.base import Shell, command
from gitmem.cli.commands.remote import describe_scopes
from gitmem.cli.commands.sync import report_all
from gitmem.cli.output import say
from gitmem.clients.files import ClientFile
from gitmem.errors import Refused
from gitmem.memory import remotes
from gitmem.memory.projects import claims, sharing
from gitmem.memory.projects.project import PROJECT_FILE, Project, find_project
from gitmem.model.address import without_login
from gitmem.model.text import count, one_line, quote
from gitmem.store.merge.purge_check import Purged
from gitmem.store.settings import DEFAULT_SCOPE

_yes_option = click.option("--yes", is_flag=True, help="Go ahead without asking.")


@command()
@click.argument("url", metavar="[URL]", required=False)
@_yes_option
def share(shell: Shell, url: str | None, yes: bool) -> None:
    """Share this project's scope with a team, through URL or else the code's own origin.

    It says what will become visible, and asks. Then it syncs the scope, turns on background sync, and records the
    address in .gitmem.toml, for you to commit. Your own scope is never sent.

    Examples:
      gitmem share
      gitmem share git@example.com:team/memory.git --yes
    """
    project = _project(shell)
    scope = shell.explicit_scope or os.environ.get("GITMEM_SCOPE")
    plan = sharing.plan_share(shell.store, project, url, scope, is_named=bool(shell.explicit_scope))
    file = _recording(project, plan)
    say(f"This shares the scope {quote(plan.scope.name)} with everyone who can read {one_line(plan.remote.url)}")
    say(f"It becomes the branch gitmem/{plan.scope.name} there. No other branch is touched.")
    _preview(shell, plan)
    if file.is_changed:
        say(f"The scope and the address are recorded in {file.path}")
    if (former := _scope_until_now(shell, project)) != plan.scope.name:
        say(f"Until now this project has used the scope {quote(former)}. What is in that stays there.", "yellow")
    _ask("Share it?", yes)
    _exchange(shell, plan, push=True)
    if file.is_changed:
        file.save(in_project=True)
    say(f"Shared. Commit {PROJECT_FILE}, and teammates can run `gitmem join`. Restart any agent that is running here.")


@command()
@_yes_option
def join(shell: Shell, yes: bool) -> None:
    """Take part in the shared memory that this project's .gitmem.toml names.

    It shows the address, and asks. Then it fetches that one scope, and turns on background sync.

    Example:
      gitmem join
    """
    plan = sharing.plan_join(shell.store, _project(shell), shell.explicit_scope)
    say(f"This fetches the scope {quote(plan.scope.name)} from {one_line(plan.remote.url)}")
    say("Your agents will read it in this project, and everyone who can read that address will see what they save.")
    _preview(shell, plan)
    _ask("Join it?", yes)
    _exchange(shell, plan, push=False)
    if plan.scope.tip and plan.scope.is_deleted:
        say(f"The team has deleted this scope. `gitmem scope restore {plan.scope.name}` brings it back.", "yellow")
    say("Joined. Restart any agent that is running here.")


def _project(shell: Shell) -> Project:
    return find_project(".", shell.store.settings.is_on("scope.per_project"))


def _scope_until_now(shell: Shell, project: Project) -> str:
    if project.file:
        return project.file.scope
    is_own = shell.store.settings.is_on("scope.per_project")
    return claims.own_scope(shell.store, project.repository, claim=False) if is_own else DEFAULT_SCOPE


def _recording(project: Project, plan: sharing.Plan) -> ClientFile:
    """Return the project's file with the scope and the address, in this checkout, where it can be committed."""
    checkout, path = project.repository, project.own_file.path if project.own_file else None
    if not (path and path.is_relative_to(checkout.top)):
        path = checkout.top / (path.relative_to(checkout.main) if path else PROJECT_FILE)
    if not path.resolve().is_relative_to(checkout.top):
        raise Refused(f"{path} is a link that leads out of the project.", "Replace it with a file.")
    file = ClientFile(path)
    for key, value in {"scope": plan.scope.name, "remote": without_login(plan.remote.url)}.items():
        if file.document.value.get(key) != value:
            file.document.set([key], value)
    return file


def _preview(shell: Shell, plan: sharing.Plan) -> None:
    scope = shell.caller.for_writing(plan.scope.name)
    if scope.tip:
        entities, facts, hidden, commits = sharing.exposed(scope)
        say("They will see what it holds on this machine, and all that is saved in it later:", "yellow")
        say(f"  {count(entities, 'entity')} and {count(facts, 'fact')}, and {hidden:,} tentative or retracted")
        say(f"  its past history of {count(commits, 'commit')}, with authors, reasons and all that was ever deleted")
        for _, other in remotes.shared_history(shell.store, plan.remote._replace(scopes=(scope.name,))):
            say(f"  the past of {quote(other)}, up to where the two were forked")
        say(f"To look first: gitmem log -p --scope {scope.name}")
    else:
        say("The scope is still empty on this machine. All that is saved in it later will be sent.")
    if plan.replaced:
        say(f"It will no longer be sent to {one_line(plan.replaced.url)}, which keeps what it has.", "yellow")
    for remote in plan.other_carriers:
        say(f"The remote {remote.name} carries it too, and will get all of it: {one_line(remote.url)}", "yellow")
    if not shell.store.settings.is_on("sync.auto"):
        say("Background sync will be turned on.")
    for remote in plan.also_synced:
        say(f"  That will also cover the remote {remote.name}, which carries {describe_scopes(remote)}.", "yellow")
    if not shell.store.settings.scopes("scope.also"):
        say("Agents here will read only this scope. `gitmem config set scope.per_project on` adds your own.")
    if "" in shell.tokens and plan.remote.url.startswith("http"):
        say("GITMEM_TOKEN will be sent to that address.", "yellow")


def _ask(question: str, yes: bool) -> None:
    try:
        if yes or click.confirm(question):
            return
    except click.Abort:
        say("")
    raise click.ClickException("Nothing was sent, fetched or changed. --yes goes ahead without asking.")


def _exchange(shell: Shell, plan: sharing.Plan, push: bool) -> None:
    with sharing.connecting(shell.store, plan):
        exchanged = shell.caller.sync(plan.scope.name, plan.remote.name, push=push)
        errors = [result.error for _, results in exchanged for result in results if result.error]
        # After a purge the remote stays, since the command that the error names needs it.
        if not all(isinstance(error, Purged) for error in errors):
            report_all(exchanged, "synced, so the project's sharing stays as it was")
    if any(results for _, results in exchanged):
        report_all(exchanged, "synced")
    else:
        say("Nothing has been saved in it yet.")
