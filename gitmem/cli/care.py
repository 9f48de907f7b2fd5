"""Commands that look after the store itself."""

import sys
from contextlib import suppress
from pathlib import Path

import click

from gitmem.cli import completion
from gitmem.cli.base import Shell, command, dry_run_option
from gitmem.cli.output import print_table, say, warn
from gitmem.git.repository import Repository
from gitmem.memory import remotes
from gitmem.model.credentials import masked
from gitmem.model.text import count, one_line, quote_all
from gitmem.store.store import Store


@command()
@click.option("--fix", is_flag=True, help="Mend what can be mended. Nothing is discarded.")
@click.option("--offline", is_flag=True, help="Do not contact the remotes.")
def doctor(shell: Shell, fix: bool, offline: bool) -> None:
    """Check the store's objects, refs, folders, caches, names, relations and remotes.

    It exits with 1 if a problem remains. A damaged file that it replaces is kept in .git/gitmem/damaged.

    Example:
      gitmem doctor --fix
    """
    from gitmem.memory import doctor as checking

    if not shell.store.repo.is_store():
        say(f"There is no store in {shell.store.root} yet; a write creates one.")
        return
    open_problems, troubled = 0, set()
    for finding, fixed in checking.check(shell.store, fix, shell.tokens, offline):
        label, colour = (
            ("Fixed", "green") if fixed else ("Note", "yellow") if finding.is_harmless else ("Problem", "red")
        )
        say(f"{label}: {one_line(masked(finding.problem))}", colour)
        if not fixed:
            say(f"  {one_line(finding.advice or '`gitmem doctor --fix` can mend this.')}")
        open_problems += label == "Problem"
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

    def size() -> str:
        total = 0
        for path in (store.repo.git_dir / "objects").rglob("*"):
            with suppress(FileNotFoundError):  # writers come and go
                total += path.stat().st_size if path.is_file() else 0
        return f"{total / 1e6:,.2f} MB"

    if not store.repo.is_store():
        say("There is nothing to pack.")
        return
    before = size()
    store.compact()
    say(f"History took {before}, and now takes {size()}.")


@command()
@click.option("--entity", metavar="NAME", shell_complete=completion.entities, help="Every version of this entity.")
@click.option("--text", metavar="TEXT", help='This text, ignoring case. "-" reads it from standard input.')
@click.option("--yes", is_flag=True, help="Do not ask first.")
@dry_run_option
def purge(shell: Shell, entity: str | None, text: str | None, yes: bool, dry_run: bool) -> None:
    """Remove an entity or a text from all of history. This cannot be undone.

    A text goes from every scope, unless --scope names one. An entity goes from the current scope and from those
    that it was forked or copied to. Afterwards, run `gitmem push --purged`, and rotate any secret.

    Examples:
      gitmem purge --entity "Old client" --dry-run
      gitmem purge --text - --yes < leaked.txt
    """
    from gitmem.memory import purge as purging

    store = shell.store
    if (entity is None) == (text is None):
        raise click.UsageError("Give either --entity or --text.")
    for name in store.scopes():
        shell.named(name)
    if entity is not None:
        order = purging.of_entity(shell.scope, entity)
    else:
        text = (
            (click.prompt("The text", hide_input=True) if sys.stdin.isatty() else sys.stdin.read())
            if text == "-"
            else text
        )
        order = purging.of_text(store, text or "", None if shell.explicit_scope is None else shell.scope)
    if found := purging.survey(store, order):
        rows = ([one.scope, *(f"{n:,}" for n in (one.files, one.holding, one.rewritten))] for one in found)
        print_table(["SCOPE", "FILES", "COMMITS WITH IT", "COMMITS TO REWRITE"], rows)
        if len(order.target.names) > 1:
            say(f"It has had the names {quote_all(sorted(order.target.names))}.")
    else:
        say("No commit holds that." + " With --yes, all that lies outside history would be dropped." * (not yes))
    if dry_run or not store.scopes() or not (found or yes):
        return
    if not yes:
        click.confirm("Remove it for good?", abort=True)
    purging.purge(store, order)
    say("Purged." if found else "Anything that was left outside history is gone.")
    for path in purging.leftovers(store, order.target):
        warn(f"It is still in {one_line(str(path))}")
    carriers = [r.name for r in remotes.list_remotes(store) if any(r.carries(one.scope) for one in found)]
    if carriers:
        say(f"{', '.join(carriers)} may still have it: run `gitmem push --purged`, then `pull --purged` elsewhere.")
    if found and text:
        say("If it was a secret, rotate it: backups and other people's copies are out of reach.")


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
    from gitmem.memory import checking

    folder = path or (shell.explicit_scope is None and checking.top_of(Path.cwd())) or (staged and Path.cwd())
    if not folder:
        shell.scope_as_it_is.require()
        folder = shell.scope_as_it_is.path
    # A scope's own folder follows its own store's setting.
    in_a_store = Repository(folder.resolve().parent / ".git").is_store()
    guarded = Store(folder.resolve().parent).is_guarded if in_a_store else True
    files, problems = (checking.of_staged if staged else checking.of_folder)(folder, guarded)
    for problem in problems:
        warn(one_line(masked(f"{problem.path}: {problem.cause}")))
    if problems:
        raise click.ClickException(f"Found {count(len(problems), 'problem')} in {count(files, 'file')}.")
    say(f"Checked {count(files, 'file')}: nothing is wrong.")
