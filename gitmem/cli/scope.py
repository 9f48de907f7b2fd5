"""Commands for scopes."""

import click

from gitmem.cli.base import Shell, command, json_option, with_examples
from gitmem.cli.output import local_time, print_json, print_table, say
from gitmem.memory import scopes
from gitmem.model import times


@command("list")
@json_option
def list_(shell: Shell, as_json: bool) -> None:
    """List the scopes, each with its size and last change.

    Example:
      gitmem scope list
    """
    for name in shell.store.scopes():
        shell.commit_edits(shell.store.scope(name))
    found = [scopes.summarise(shell.store.scope(name)) for name in shell.store.scopes()]
    if as_json:
        print_json([one._asdict() | {"last_change": times.iso(one.last_change.time)} for one in found])
    elif found:
        print_table(["SCOPE", "ENTITIES", "FACTS", "TENTATIVE", "LAST CHANGE"], map(_row, found))
    else:
        say("There are no scopes yet; a write creates one.")


def _row(one: scopes.Summary) -> list[str]:
    sizes = (f"{size:,}" for size in (one.entities, one.facts, one.tentative))
    return [one.name, *sizes, f"{local_time(one.last_change.time)}  {one.last_change.message.subject}"]


scope = click.Group("scope", [list_], help=with_examples("Look after scopes.\n\nExample:\n  gitmem scope list"))
