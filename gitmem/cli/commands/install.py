"""Commands that set gitmem up in an agent client."""

import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from gitmem.cli.base import Shell, command, dry_run_option
from gitmem.cli.commands.imports import describe_import, report_followed, sharing_notice
from gitmem.cli.commands.scope import tell_of_pointers
from gitmem.cli.hook.main import run as run_hook
from gitmem.cli.output import agrees, say, warn
from gitmem.clients import notices
from gitmem.clients.files import ClientFile
from gitmem.clients.known import CLIENTS
from gitmem.clients.setup import Setup
from gitmem.errors import GitmemError, Refused
from gitmem.memory import remotes
from gitmem.memory.follow import followed, following, own_memory
from gitmem.memory.projects import client_folders
from gitmem.memory.projects.claimant import name_of
from gitmem.memory.projects.folders import PROJECT_FILE
from gitmem.memory.projects.project import agree, find_project
from gitmem.memory.transfer import imports, sources
from gitmem.memory.transfer.audience import is_shared
from gitmem.model.credentials import masked
from gitmem.model.text import one_line, quote
from gitmem.store.scope import Scope
from gitmem.store.settings import DEFAULT_SCOPE
from gitmem.store.store import Store

_client_argument = click.argument("client", metavar="CLIENT", type=click.Choice(CLIENTS))
_project_option = click.option("--project", is_flag=True, help="In this folder's project, rather than for the user.")


@command()
@_client_argument
@_project_option
@click.option(
    "--per-project/--no-per-project",
    default=None,
    help="Set scope.per_project, which is on unless you turn it off.",
)
@click.option("--yes", "replace", is_flag=True, help="Import the official memory server's file, and take its place.")
@click.option("--keep", is_flag=True, help="Leave the official memory server as it is, without asking.")
@click.option(
    "--follow/--no-follow", default=None, help="Follow the client's own memory of each project. The default is to ask."
)
@dry_run_option
def install(
    shell: Shell,
    client: str,
    project: bool,
    per_project: bool | None,
    replace: bool,
    keep: bool,
    follow: bool | None,
    dry_run: bool,
) -> None:
    """Register the server, and the hooks where there are any, with a client.

    CLIENT is claude-code, claude-desktop, cursor, vscode, codex, gemini, opencode or copilot. The rest of each file
    stays as it is, and a backup is made. With --project the files can be committed: they name plain `gitmem`, and
    .gitmem.toml records the scope, by default the repository's own.

    Examples:
      gitmem install claude-code
      gitmem install cursor --project --scope billing --dry-run
    """
    if per_project and shell.explicit_scope and not project:
        raise click.UsageError("--scope would give every project the same scope. Give it or --per-project.")
    setup = Setup(client, Path.cwd() if project else None)
    files = list(setup.files.values())
    if project:
        project_file, scope = _project_file(shell, dry_run)
        files.append(project_file)
        chosen = {"--scope": scope} | setup.install(["gitmem"], {})
    else:
        tokens = [f"GITMEM_TOKEN_{name}" for name in sorted(shell.tokens) if name]
        chosen = setup.install(_program(), _given_options(shell), tokens)
    with Store(chosen.get("--dir") or shell.store.root) as store:  # where the client's server will look
        for name, file in setup.official_servers().items():
            is_of_all_projects = project and file and "_npx" in file.parts  # each project's server has used that one
            target = store.scope(DEFAULT_SCOPE if is_of_all_projects else chosen.get("--scope", DEFAULT_SCOPE))
            if _agrees_to_replace(name, file, target, replace, keep, dry_run) and file:
                _import_graph(shell, target, store, file)
                setup.remove_server(name)
                if "--scope" not in chosen:
                    setup.stand_in_for(file)
        if per_project is not None:
            _set_per_project(store, per_project, dry_run)
        if per_project and not project and "--scope" in chosen and client != "claude-desktop":
            warn(f"This client's entry names the scope {quote(chosen['--scope'])}, which wins. Take that out of it.")
        _save(files, project, dry_run, f"gitmem is installed in {client} already.")
        if follow is not False:
            fixed_scope = None if project else chosen.get("--scope")
            _offer_to_follow(shell, store, client, fixed_scope, project, bool(follow), dry_run)
        elif not dry_run:
            own_memory.set_agreed(store, client, False)
        if not dry_run:
            _tell_of_main(store)
            _tell_of_next_steps(client, project)


@command()
@_client_argument
@_project_option
@dry_run_option
def uninstall(shell: Shell, client: str, project: bool, dry_run: bool) -> None:
    """Take the server and the hooks out of a client's files. The memory and .gitmem.toml stay.

    A file or folder that holds nothing else is removed.

    Example:
      gitmem uninstall claude-code
    """
    setup = Setup(client, Path.cwd() if project else None)
    for staying in setup.uninstall():
        warn(f"This hook does more than call gitmem, so it stays: {masked(staying)}")
    _save(setup.files.values(), project, dry_run, f"gitmem is not installed in {client}.")
    if not dry_run:
        setup.remove_empty_folders()
    if not (dry_run or project):
        own_memory.set_agreed(shell.store, client, False)


@command()
@click.argument("event", metavar="start|prompt|tool|compact|end")
@click.option("--client", metavar="CLIENT", help="copilot, which takes its answer in a form of its own.")
def hook(shell: Shell, event: str, client: str | None) -> None:
    """What a client's hooks call, with their JSON on standard input. It always exits with 0.

    start gives the briefing. prompt gives the confirmed facts that bear on the prompt, and tool those about a call's
    file, command or error, unless the session has had them. compact has the briefing given again. end commits hand
    edits, brings in the followed sources and, as the setting sync.auto says, starts a sync.

    Examples:
      echo '{"prompt": "when do we deploy?"}' | gitmem hook prompt
      echo '{"tool_name": "Read", "tool_input": {"file_path": "src/cart.py"}}' | gitmem hook tool
    """
    given = {"--dir": shell.folder, "--scope": shell.explicit_scope, "--client": client}
    run_hook(["hook", event, *(f"{flag}={value}" for flag, value in given.items() if value)])


def _given_options(shell: Shell) -> dict[str, str]:
    """Return the store and the scope that the user has chosen, as the options that pass them on."""
    options = {}
    if shell.folder or os.environ.get("GITMEM_DIR"):
        options["--dir"] = str(shell.store.root)
    if shell.explicit_scope:
        options["--scope"] = shell.scope_as_it_is.name
    return options


def _agrees_to_replace(name: str, file: Path | None, target: Scope, replace: bool, keep: bool, dry_run: bool) -> bool:
    """Tell of an entry of the official server's, and say whether gitmem is to take its place now."""
    say(f"The official memory server is registered here as {quote(name)}.")
    if file is None:
        say("Its file was not found, so it stays. Use `gitmem import FILE`, then remove that entry.")
        return False
    if dry_run:
        say(f"Would offer to import {file} and take its place.")
        return False
    question = f"Import {file} into {quote(target.name)} and take its place?{sharing_notice(target.store, target.name)}"
    return not keep and (replace or agrees(question, "it stays. --yes would agree"))


def _import_graph(shell: Shell, scope: Scope, store: Store, file: Path) -> None:
    if file.stat().st_size:
        source = sources.read_path(store, file)
        say(describe_import(shell, source, imports.import_source(store, scope, shell.options(), source)))


def _tell_of_next_steps(client: str, in_project: bool) -> None:
    if in_project and not shutil.which("gitmem"):
        warn("`gitmem` is not on the PATH here, and the project's files rely on that.")
    for line in notices.closing_lines(client, in_project):
        say(line)


def _program() -> list[str]:
    """Return the command that starts gitmem, by its full path, as desktop apps have no shell's PATH."""
    beside_python = shutil.which("gitmem", path=os.path.dirname(sys.executable))
    on_path = shutil.which("gitmem")
    is_this_one = on_path and (not beside_python or os.path.samefile(on_path, beside_python))
    if on_path and is_this_one and Path(sys.argv[0]).stem == "gitmem":
        return [os.path.abspath(on_path)]  # a link is not resolved, since an upgrade may move its target
    return [beside_python] if beside_python else [sys.executable, "-m", "gitmem"]


def _project_file(shell: Shell, dry_run: bool) -> tuple[ClientFile, str]:
    """Name the scope in this folder's file, and return both. Unless the user has named it, it is no other project's."""
    file, named = ClientFile(Path.cwd() / PROJECT_FILE), shell.explicit_scope
    project = find_project(shell.store, ".", starts=True, records=not dry_run, per_project=True)
    if project and project.own_file and not named:  # it may have come from anyone, so installing agrees to nothing
        tell_of_pointers(shell.store, project)
        return file, shell.store.scope(project.scope).name
    usual = project.own_scope if project else name_of(Path.cwd().name)
    scope = shell.store.scope(named or os.environ.get("GITMEM_SCOPE") or usual).name
    if project and not dry_run:
        agree(project, scope, by_file=True)
    if project and (others := project.claimant.other_users(scope)):
        warn(f"The scope {quote(scope)} is also that of {', '.join(others)}. --scope names another.")
    if file.document.value.get("scope") != scope:
        file.document.set(["scope"], scope)
    return file, scope


def _set_per_project(store: Store, is_on: bool, dry_run: bool) -> None:
    value = "on" if is_on else "off"
    if dry_run:
        say(f"Would set scope.per_project to {value}.", "yellow")
    elif is_on != store.settings.is_on("scope.per_project"):
        with store.locked():
            store.settings.set("scope.per_project", value)


def _tell_of_main(store: Store) -> None:
    if not store.settings.is_on("scope.per_project") or DEFAULT_SCOPE not in store.settings.scopes("scope.also"):
        return
    if store.scope(DEFAULT_SCOPE).tip:
        say("Each project has a scope of its own, and main is read in all. `gitmem list --scope main` shows it.")
    for remote in remotes.list_remotes(store):
        if remote.carries(DEFAULT_SCOPE):
            warn(f"Agents will keep your preferences in main, which the remote {remote.name} carries.")


def _save(files: Iterable[ClientFile], in_project: bool, dry_run: bool, if_unchanged: str) -> None:
    """Save the changed files, or in a dry run show the changes."""
    changed = [file for file in files if file.is_changed]
    for file in changed:
        if dry_run:
            say(f"Would {'remove' if file.is_discarded else 'change'} {file.path}", "yellow")
            for line in file.diff():
                say(f"  {masked(line)}", "green" if line.startswith("+") else "red")
        elif backup := file.save(in_project):
            say(f"{'Removed' if file.is_discarded else 'Changed'} {file.path}, with a backup in {backup}")
        else:
            say(f"Created {file.path}")
    if not changed:
        say(if_unchanged)


def _offer_to_follow(
    shell: Shell, store: Store, client: str, scope: str | None, only_here: bool, is_agreed: bool, dry_run: bool
) -> None:
    """Follow each folder of the client's own memory that the user agrees to, into `scope` or else its project's."""
    if client not in client_folders.CLIENTS:
        return
    folders, current = dict(client_folders.own_folders(client)), find_project(store, ".", records=False)
    here = current.claimant.top if current else Path.cwd()
    expected = client_folders.folder_for(client, here) if current or only_here else None
    if expected and (is_agreed or client_folders.has_notes(expected)):  # the client may have yet to write there
        folders.setdefault(expected, here)
    if common := client_folders.common_folder(client):
        why = f"{client_folders.MOVED_BY} puts the notes of all projects in one folder, so it is not followed."
        say(one_line(f"{why} To follow it all the same: {own_memory.how_to_follow(common)} --scope SCOPE"))
    known = {one.path for one in followed.list_followed(store)}
    for folder, place in folders.items():
        if str(folder.resolve()) in known or (only_here and place != here):
            continue
        try:
            _offer_folder(shell, store, folder, place, scope, is_agreed, dry_run)
        except GitmemError as error:  # one project's broken .gitmem.toml must not stop the others
            how = f"{own_memory.how_to_follow(folder)} --scope SCOPE"
            say(one_line(f"{folder} is not followed. {error.cause} To follow it: {how}"))
    if is_agreed and not (only_here or scope or dry_run or common):
        own_memory.set_agreed(store, client, True)
        say("Its memory of each later project will be followed too, unless that project is shared by then.")


def _offer_folder(
    shell: Shell, store: Store, folder: Path, place: Path | None, scope: str | None, is_agreed: bool, dry_run: bool
) -> None:
    if place is None:
        raise Refused("Its project was not found, or two projects have that folder.")
    project, named = find_project(store, place, starts=True, records=False), scope or os.environ.get("GITMEM_SCOPE")
    if project and not named and followed.other_writers(store, folder, project.id, place):
        raise Refused("It may hold the notes of another project too.")
    target = named or (project.scope if project else DEFAULT_SCOPE)
    if is_agreed and not named and is_shared(store, target, place):
        raise Refused(f"The scope {quote(target)} is shared, and these notes may be about you.")
    everywhere = " That scope is read in every project." if target in store.settings.read_everywhere() else ""
    what = f"the client's own memory of {place} into the scope {quote(target)}"
    who_reads = everywhere + sharing_notice(store, target)
    if dry_run:
        say(one_line(f"Would {'' if is_agreed else 'offer to '}follow {what}.{who_reads}"), "yellow")
    elif is_agreed or agrees(one_line(f"Follow {what}?{who_reads}"), "it is not followed. --follow would agree"):
        followed.start_following(
            store, followed.Followed(str(folder.resolve()), target), is_scope_named=bool(named), place=place
        )
        say(one_line(f"Following {what}.{who_reads}"))
        if folder.is_dir():
            for brought in following.bring_in(store, scope=target):
                report_followed(shell, brought)
