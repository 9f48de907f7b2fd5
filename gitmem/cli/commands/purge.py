"""The command that removes something from all of history."""

import shlex
import sys

import click

from gitmem.cli.base import Shell, command, dry_run_option, entity_option
from gitmem.cli.output import print_table, say, warn
from gitmem.errors import Refused
from gitmem.memory.purge import run as purging
from gitmem.memory.purge.erase import Eraser
from gitmem.memory.purge.remains import Incomplete
from gitmem.memory.upkeep.purge_preview import losses_of, other_copies
from gitmem.model.history.changes import lines_of
from gitmem.model.text import encoding_of, one_line, quote_all
from gitmem.store.store import Store

_MOST_SHOWN = 30


@command()
@entity_option(help="Every version of this entity.")
@click.option("--text", metavar="TEXT", help='This text, ignoring case. "-" reads it from standard input.')
@click.option("--all", "everywhere", is_flag=True, help="Take the text from every scope.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@dry_run_option
def purge(shell: Shell, entity: str | None, text: str | None, everywhere: bool, yes: bool, dry_run: bool) -> None:
    """Remove an entity or a text from all of history. This cannot be undone.

    It goes from the current scope and its forks, and an entity also from those that it was copied to. Other scopes,
    namesakes and longer words that have it are named, and stay. From then on it stays out of what tools, imports
    and pulls bring to the scopes that held it. It fails if a file of the store still holds the text, and with
    `--text - --yes` also if a longer word does.
    Afterwards, run `gitmem push --purged`, and rotate any secret.

    Examples:
      gitmem purge --entity "Old client" --dry-run
      gitmem purge --text - --all --yes < leaked.txt
    """
    store = shell.store
    if (entity is None) == (text is None):
        raise click.UsageError("Give either --entity or --text.")
    if everywhere and (entity is not None or shell.explicit_scope is not None):
        raise click.UsageError("--all goes with --text, and not with --entity or --scope.")
    is_hidden = text == "-"
    for name in store.scopes():
        shell.caller.for_writing(name)  # commits hand edits, so that they are purged too
    if entity is not None:
        request = purging.request_for_entity(store, shell.scope, entity)
    else:
        if is_hidden:
            text = click.prompt("The text", hide_input=True) if sys.stdin.isatty() else _piped_text()
        scope = shell.scope_as_it_is
        if shell.explicit_scope is not None:
            scope.require(even_deleted=True)
        request = purging.request_for_text(store, text or "", None if everywhere else scope)
        request = request._replace(fallback=scope.name)
    left = purging.scopes_left(store, request)
    longer = purging.describe_longer_words(store, request, is_hidden)
    if found := purging.purge_extents(store, request):
        rows = ([one.scope, *(f"{n:,}" for n in (one.files, one.holding, one.rewritten))] for one in found)
        print_table(["SCOPE", "FILES", "COMMITS WITH IT", "COMMITS TO REWRITE"], rows)
        if text and (dry_run or not yes):
            _show_texts(store, request, [one.scope for one in found])
        if len(request.target.names) > 1:
            say(f"It has had the names {quote_all(sorted(request.target.names))}.")
    else:
        advice = "" if yes else " With --yes, all that lies outside history would be dropped."
        say(
            f"No commit{f' of {request.fallback}' if left else ''} holds that{' on its own' if longer else ''}.{advice}"
        )
    for remark in (*purging.describe_namesakes(request), *longer):
        say(one_line(remark))
    for name in left:
        again = shlex.join(["--text", "-" if is_hidden else text or "", "--scope", name])
        warn(one_line(f"It stays in {name}. To purge it there too: gitmem purge {again}"))
    if dry_run or not store.scopes() or not (found or yes):
        return
    if yes and left and shell.explicit_scope is None:  # nobody is there to read that a secret stays
        hint = f"Give --all to purge every scope, or --scope {request.fallback} to leave the others."
        raise Refused(f"Nothing was purged, as {quote_all(left)} would still hold that text.", hint)
    if not yes:
        click.confirm("Remove it for good?", abort=True)
    try:
        remaining = purging.purge_history(store, request)
    except Incomplete:
        _tell_of_other_copies(store, found, is_text=bool(text))
        raise
    scopes = ", ".join(one.scope for one in found)
    if not found:
        say("Anything that was left outside history is gone.")
    else:
        say(f"Purged from {scopes} only." if left or (shell.explicit_scope and remaining) else "Purged.")
    if text:
        scopes = scopes or request.fallback
        say(f"Imports on this machine will erase it in {scopes}, and in any scope that a source of those goes to.")
    for path in remaining:
        if not set(left).intersection(path.relative_to(store.root).parts):  # those scopes have been named
            warn(f"It is still in {one_line(str(path))}")
    _tell_of_other_copies(store, found, is_text=bool(text))
    if yes and is_hidden and longer:  # as above, nobody may read that it stays
        hint = "Purge each of those whole. If they are meant to stay, purge without --yes or without `-`."
        raise Incomplete("The purge is not complete: the text stays within longer words.", hint)


def _show_texts(store: Store, request: purging.PurgeRequest, scopes: list[str]) -> None:
    """Show how each line that holds the text would read, so that a common word is noticed in time."""
    changes = (change for scope in scopes for change in losses_of(store, request, scope).changes)
    changed = ((one.name, text) for one in changes for sign, text in lines_of(one) if sign != "-")
    lines = [(name, text) for name, text in changed if not text.startswith(("name: ", "path: "))]
    if lines:
        say("The memory as it is now would then read:")
        eraser = Eraser(request.target)  # the other side of a changed field still has the text
        for name, text in lines[:_MOST_SHOWN]:
            say(one_line(eraser.text(f"  {name}: {text}")))
        if len(lines) > _MOST_SHOWN:
            say(f"  ... and {len(lines) - _MOST_SHOWN:,} more")


def _piped_text() -> str:
    data = sys.stdin.buffer.read()
    return data.decode(encoding_of(data), "surrogateescape")


def _tell_of_other_copies(store: Store, found: list[purging.Extent], is_text: bool) -> None:
    for remark in other_copies(store, found, is_text):
        say(one_line(remark))
