"""Commands that change an entity or its relations."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import click

from gitmem.cli.base import Shell, command, entity_argument, reason_option
from gitmem.cli.output import print_changes, say, warn
from gitmem.errors import BadInput, GitmemError, NotFound
from gitmem.memory import graph
from gitmem.memory.notes.edit import delete_note, rename_entity
from gitmem.memory.upkeep.editing import save_edited
from gitmem.model.entity import Edge, Entity
from gitmem.model.text import one_line, quote, quote_all


@command()
@entity_argument("name")
@reason_option
def edit(shell: Shell, name: str, reason: str) -> None:
    """Open an entity in your editor, and commit what you save.

    The editor is that of VISUAL or EDITOR. What agents write in the meantime is merged with your edit.

    Example:
      gitmem edit Alice
    """
    scope, options = shell.scope_to_change(), shell.options(reason)
    entity = graph.get(scope, name)
    scope.check_write(options)
    if not (os.environ.get("VISUAL") or os.environ.get("EDITOR") or sys.stdin.isatty()):
        raise BadInput("There is no terminal to start an editor in.", "Name one in EDITOR.")
    # The name goes on the editor's command line.
    copy = Path(tempfile.mkdtemp(prefix="gitmem-"), re.sub(r"\W+", "-", entity.name)[:40] + ".md")
    copy.write_bytes(entity.stored)
    try:
        click.edit(filename=str(copy))
        _save(shell, entity, copy.read_bytes(), reason)
    except (GitmemError, OSError, click.ClickException, KeyboardInterrupt):
        if copy.is_file() and copy.read_bytes() not in (entity.stored, b""):
            warn(f"Your edit was not committed. It is kept in {copy}")
        else:
            shutil.rmtree(copy.parent, ignore_errors=True)
        raise
    shutil.rmtree(copy.parent, ignore_errors=True)


def _save(shell: Shell, entity: Entity, content: bytes, reason: str) -> None:
    if content == entity.stored:
        say("Nothing changed.")
        return
    if not content.strip():
        raise BadInput("The file is empty, so nothing was changed.", "`gitmem delete` removes an entity.")
    outcome = save_edited(shell.scope, shell.options(reason), entity, content)
    shell.done(outcome)
    say(f"Committed as {outcome.commit[:8]}" if outcome.commit else "Nothing changed.")
    print_changes(outcome.changes)
    for decision in outcome.decisions:
        say(f"It changed while you were editing. {decision}", "yellow")


@command()
@entity_argument("old")
@entity_argument("new")
@reason_option
def rename(shell: Shell, old: str, new: str, reason: str) -> None:
    """Rename an entity, or merge it into another.

    Links and relations follow, and facts keep their dates. If NEW exists, it takes in all that OLD holds.

    Example:
      gitmem rename "staging env" Staging
    """
    outcome = rename_entity(shell.scope_to_change(), shell.options(reason), old, new)
    said = f"Merged {quote(old)} into {quote(new)}" if shell.done(outcome) else f"Renamed {quote(old)} to {quote(new)}"
    say(f"{said} in commit {outcome.commit[:8]}" if outcome.commit else "It has that name already.")


@command()
@entity_argument("name")
@reason_option
def delete(shell: Shell, name: str, reason: str) -> None:
    """Delete an entity, and the relations that lead to it.

    It stays in history, and `gitmem restore` brings it back.

    Example:
      gitmem delete "Old client"
    """
    linking = shell.done(delete_note(shell.scope_to_change(), shell.options(reason), name))
    say(f"Deleted {quote(name)}. `gitmem undo` brings it back.")
    if linking:
        warn(f"Links to it now lead nowhere in {quote_all(linking)}.")


@command()
@entity_argument("source")
@click.argument("kind", metavar="TYPE")
@entity_argument("target")
@reason_option
def relate(shell: Shell, source: str, kind: str, target: str, reason: str) -> None:
    """Add a relation between two entities.

    Example:
      gitmem relate Alice works_at Acme
    """
    if not kind.strip():
        raise BadInput("The relation's type is empty.", "Say how the two are related, such as works_at.")
    edge = Edge(source, kind, target)
    is_new = shell.done(graph.create_relations(shell.scope_to_change(), shell.options(reason), [edge]))
    say(f"{'Related' if is_new else 'Already related'}: {one_line(' '.join(edge))}")


@command()
@entity_argument("source")
@click.argument("kind", metavar="TYPE")
@entity_argument("target")
@reason_option
def unrelate(shell: Shell, source: str, kind: str, target: str, reason: str) -> None:
    """Remove a relation.

    Example:
      gitmem unrelate Alice works_at Acme
    """
    edge = Edge(source, kind, target)
    if absent := shell.done(graph.delete_relations(shell.scope_to_change(), shell.options(reason), [edge])):
        raise NotFound(f"There is no relation {absent[0]}.", "`gitmem show` lists those that lead from an entity.")
    say(f"Removed: {one_line(' '.join(edge))}")
