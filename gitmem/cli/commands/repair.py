"""Commands that look after the store itself."""

from pathlib import Path

import click

from gitmem.cli.base import Shell, command
from gitmem.cli.output import say, warn
from gitmem.model.credentials import masked
from gitmem.model.text import count, one_line
from gitmem.store.store import Store, is_store


@command()
@click.option("--fix", is_flag=True, help="Mend what can be mended. Nothing is discarded.")
@click.option("--offline", is_flag=True, help="Do not contact the remotes.")
def doctor(shell: Shell, fix: bool, offline: bool) -> None:
    """Check the store's objects, refs, folders, caches, names, relations and remotes.

    It exits with 1 if a problem remains. A damaged file that it replaces is kept in .git/gitmem/damaged.

    Example:
      gitmem doctor --fix
    """
    from gitmem.memory.repair import doctor as checking

    if not is_store(shell.store.root):
        say(f"There is no store in {shell.store.root} yet; a write creates one.")
        return
    open_problems, troubled = 0, set()
    for finding, fixed in checking.check(shell.store, fix, shell.tokens, offline):
        problem = one_line(masked(finding.problem))
        if fixed:
            say(f"Fixed: {problem}", "green")
        elif finding.is_harmless:
            say(f"Note: {problem}", "yellow")
        else:
            say(f"Problem: {problem}", "red")
            open_problems += 1
        if not fixed:
            say(f"  {one_line(finding.advice or '`gitmem doctor --fix` can mend this.')}")
        troubled.add(finding.area)
    if open_problems:
        raise click.ClickException(f"Found {count(open_problems, 'problem')}.")
    say(f"The store is sound. Nothing is wrong with: {', '.join(a for a in checking.AREAS if a not in troubled)}.")


@command()
def gc(shell: Shell) -> None:
    """Pack all of history into one small file. Nothing is dropped.

    Writers do this by themselves, a little at a time.

    Example:
      gitmem gc
    """
    store = shell.store
    if not is_store(store.root):
        say("There is nothing to pack.")
        return
    before = store.history_bytes()
    store.compact()
    say(f"History took {before / 1e6:,.2f} MB, and now takes {store.history_bytes() / 1e6:,.2f} MB.")


@command()
@click.argument(
    "path", metavar="[FOLDER]", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--staged", is_flag=True, help="Check what stock git is about to commit, rather than the files.")
def check(shell: Shell, path: Path | None, staged: bool) -> None:
    """Refuse unreadable files, unsafe paths and secrets. It changes nothing, and suits a git hook or CI.

    It checks FOLDER, else the scope's folder or clone that you are in, else the current scope's folder.

    Example:
      gitmem check
    """
    from gitmem.memory.repair import check_files

    folder = path
    if folder is None and shell.explicit_scope is None:
        folder = check_files.top_of(Path.cwd())
    if folder is None and staged:
        folder = Path.cwd()
    if folder is None:
        shell.scope_as_it_is.require()
        folder = shell.scope_as_it_is.path
    # A scope's own folder follows its own store's setting.
    parent = folder.resolve().parent
    guarded = not is_store(parent) or Store(parent).is_guarded
    files, problems = (check_files.of_staged if staged else check_files.of_folder)(folder, guarded)
    for problem in problems:
        warn(one_line(masked(f"{problem.path}: {problem.cause}")))
    if problems:
        raise click.ClickException(f"Found {count(len(problems), 'problem')} in {count(files, 'file')}.")
    say(f"Checked {count(files, 'file')}: nothing is wrong.")
