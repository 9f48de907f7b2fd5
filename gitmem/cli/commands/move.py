"""The command that moves an entity or a fact to another scope."""

import shlex
from collections.abc import Iterator

from gitmem.cli.base import Shell, command, entity_argument, reason_option, scope_name_option
from gitmem.cli.output import say
from gitmem.memory.upkeep import moving
from gitmem.memory.upkeep.left_behind import Remains, remains_of
from gitmem.model.facts import fact_id
from gitmem.model.text import quote, quote_all


@command()
@entity_argument("key", metavar="NAME|ID")
@scope_name_option("--to", "target", required=True, help="The scope to move it to; created if new.")
@reason_option
def move(shell: Shell, key: str, target: str, reason: str) -> None:
    """Move an entity, or one fact, to another scope.

    Facts keep their tier, source and date. The old scope's history still has it, so the command prints the purge
    that would remove it there. If a move is cut short, run it again.

    Examples:
      gitmem move Alice --to personal
      gitmem move 3fa9c21e07b4 --scope team --to personal
    """
    old, new = shell.holder_of(key), shell.caller.for_writing(target)
    moved = moving.move(old, new, shell.options(reason), key)
    shell.done(moved.arrival, new)
    shell.done(moved.departure)
    what = quote(moved.entity) if moved.text is None else f"{fact_id(moved.entity, moved.text)} {quote(moved.text)}"
    say(f"Moved {what} from {old.name} to {new.name}.")
    for line in _lines(remains_of(shell.store, old, moved), old.name, new.name):
        say(line)


def _lines(remains: Remains, old: str, new: str) -> Iterator[str]:
    if remains.mentioned_by:
        yield f"Links or relations to it stay in {old}, on {quote_all(remains.mentioned_by, 5)}."
    yield f"The history of {old} still holds it."
    if remains.remotes:
        yield f"So does any of these remotes that it has reached, and their clones: {', '.join(remains.remotes)}."
    else:
        yield f"No remote carries {old}."
    if not remains.purge:
        yield "It is too short for a purge to tell from other text."
    elif new in remains.also_purged:
        yield f"A purge would take it from {new} too, as a fork or a copy of {old}. Move it to a new scope first."
    else:
        also = f", and from {', '.join(remains.also_purged)}" if remains.also_purged else ""
        yield f"To remove it for good from {old}{also}:"
        yield f"  gitmem purge {shlex.join(remains.purge)}"
        if remains.remotes:
            yield f"  gitmem push --purged --scope {shlex.quote(old)}"
        if remains.same_words:
            yield f"Careful: that purge would also take those words out of {quote_all(remains.same_words, 5)}."
        if remains.earlier_texts:
            yield f"Each earlier wording needs a purge of its own: {quote_all(remains.earlier_texts, 5)}"
