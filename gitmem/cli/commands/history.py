"""Commands that read history."""

from collections.abc import Iterator

import click

from gitmem.cli.base import Shell, command, entity_argument, json_option
from gitmem.cli.output import change_lines, local_time, page, print_diff, print_json, print_table, say
from gitmem.memory.history.as_of import create_checkpoint, list_checkpoints
from gitmem.memory.history.blame import Blamed, blame_entity
from gitmem.memory.history.log import LogFilter, Logged, diff_revisions, list_commits
from gitmem.model import times
from gitmem.model.entity import Fact, Relation
from gitmem.model.text import Json, one_line, printable, shorten
from gitmem.store.scope import Scope


@command()
@entity_argument("name", required=False)
@click.option("-n", "limit", type=click.IntRange(0, 10**9), metavar="N", help="Show only the newest N commits.")
@click.option("--since", metavar="REV", help="From this time on, or after this commit.")
@click.option("--until", metavar="REV", help="Up to this time or commit.")
@click.option("--author", metavar="TEXT", help="By an author with this in their name.")
@click.option("--client", metavar="NAME", help="Through this client, such as claude-code, cli or editor.")
@click.option("--run", metavar="ID", help="By this connection or command.")
@click.option("--op", metavar="OP", help="By this tool or command, such as delete_entities.")
@click.option("--grep", "text", metavar="TEXT", help="That added or removed this text, even if it is long gone.")
@click.option("-p", "--patch", is_flag=True, help="Show each change.")
@json_option
def log(shell: Shell, name: str | None, limit: int | None, patch: bool, as_json: bool, **filters: str | None) -> None:
    """List commits, newest first.

    With NAME, only those that changed that entity, under any of its names.

    Examples:
      gitmem log -n 10
      gitmem log Alice -p
      gitmem log --grep "port 8080" --since "2 weeks ago"
    """
    scope = shell.caller.for_reading(shell.explicit_scope, even_deleted=True)
    found = list_commits(scope, name, limit, LogFilter(**filters))
    if not as_json:
        page(_log_lines(scope, found, name, patch))
    elif patch:
        diffs = (diff_revisions(scope, one.entry.commit, entity=name).as_json() for one in found)
        print_json([one.as_json() | {"changes": diff["changes"]} for one, diff in zip(found, diffs, strict=True)])
    else:
        print_json([one.as_json() for one in found])


def _log_lines(scope: Scope, found: list[Logged], name: str | None, patch: bool) -> Iterator[str]:
    for entry, _ in found:
        message = entry.message
        commit, run = click.style(entry.commit[:8], fg="yellow"), f", run {message.run}" if message.run else ""
        who = click.style(one_line(f"({entry.who}{run})"), dim=True)
        yield f"{commit} {local_time(entry.time)}  {one_line(message.subject)}  {who}"
        if message.reason:
            yield "    " + printable(message.reason).replace("\n", "\n    ")
        if patch:
            changes = diff_revisions(scope, entry.commit, entity=name).changes
            yield from (f"    {line}" for line in change_lines(changes))
            yield ""


@command()
@click.argument("first", metavar="[REV", required=False)
@click.argument("second", metavar="[REV]]", required=False)
@json_option
def diff(shell: Shell, first: str | None, second: str | None, as_json: bool) -> None:
    """Show what changed, in memory's terms.

    Two revisions compare those states; one shows that commit's change; none, the last commit's. A revision is a
    commit's id or its prefix, HEAD, HEAD~n, a checkpoint or a time.

    Examples:
      gitmem diff
      gitmem diff "3 days ago" HEAD --json
    """
    print_diff(diff_revisions(shell.existing_scope, first, second), as_json, "No memory changed.")


@command()
@entity_argument("name")
@json_option
def blame(shell: Shell, name: str, as_json: bool) -> None:
    """Show who wrote each note line, observation and relation of an entity, when and why.

    Example:
      gitmem blame Alice
    """
    found = blame_entity(shell.existing_scope, name)
    if as_json:
        print_json(list(map(_blamed_as_json, found)))
        return
    rows = (
        [entry.commit[:8], local_time(entry.time), entry.who, shorten(entry.message.reason, 40), _blamed_as_text(item)]
        for _, item, entry in found
    )
    print_table(["COMMIT", "WHEN", "WHO", "WHY", "WHAT"], rows)


def _blamed_as_text(item: tuple[int, str] | Fact | Relation) -> str:
    if isinstance(item, Fact):
        return f"- {item.text}" + ("" if item.trusted else f" ({'retracted' if item.retracted else item.tier})")
    return f"- {item.type} [[{item.target}]]" if isinstance(item, Relation) else f"{item[0]}| {item[1]}"


def _blamed_as_json(blamed: Blamed) -> Json:
    kind, item, entry = blamed
    if isinstance(item, Fact):
        what: Json = {"text": item.text, "tier": item.tier, "retracted": item.retracted}
    elif isinstance(item, Relation):
        what = {"text": f"{item.type} [[{item.target}]]", "relationType": item.type, "to": item.target}
    else:
        what = {"text": item[1], "line": item[0]}
    message = entry.message
    who = {"author": entry.author, "client": message.client, "run": message.run, "reason": message.reason or None}
    return {"kind": kind} | what | {"commit": entry.commit, "time": times.iso(entry.time)} | who


@command()
@click.argument("name", required=False)
def checkpoint(shell: Shell, name: str | None) -> None:
    """Name the present state, so that NAME works as a revision. With no NAME, list the checkpoints.

    It is the git tag gitmem/<scope>/NAME.

    Examples:
      gitmem checkpoint before-cleanup
      gitmem restore --all --from before-cleanup
    """
    if name is None:
        found = list_checkpoints(shell.existing_scope)
        rows = ([entry.commit[:8], local_time(entry.time), marked] for marked, entry in found.items())
        print_table(["COMMIT", "WHEN", "NAME"], rows, "There are no checkpoints.")
    else:
        say(f"Checkpoint {name} is at {create_checkpoint(shell.scope_to_change(), name)[:8]}")
