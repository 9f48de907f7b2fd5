"""Commands for a team server's tokens."""

import click

from gitmem.cli.base import Shell, command, json_option, scopes_option, with_examples
from gitmem.cli.output import local_time, print_json, print_table, say, warn
from gitmem.model import times
from gitmem.store import tokens


@command(scope=scopes_option("A scope that it may use; repeat for more. The first is its default."))
@click.argument("name")
@click.argument("more", metavar="", nargs=-1)
@click.option("--read-only", is_flag=True, help="It may change nothing.")
def create(shell: Shell, name: str, more: tuple[str, ...], scopes: tuple[str, ...], read_only: bool) -> None:
    """Make a bearer token for `gitmem mcp --http`, and print it. It cannot be shown again.

    NAME is the author of its commits. It learns of no scope but those that it is given.

    Example:
      gitmem token create alice --scope team --scope billing
    """
    if not (chosen := shell.chosen(scopes, False)):
        raise click.UsageError("Give at least one --scope.")
    say(tokens.create(shell.store, name, [*chosen, *more], read_only))
    for scope in sorted({*chosen, *more} - {*shell.store.scopes()}):
        warn(f"There is no scope {scope} yet.")


@command("list")
@json_option
def list_(shell: Shell, as_json: bool) -> None:
    """List the tokens, and what each may do.

    Example:
      gitmem token list
    """
    found = tokens.listed(shell.store)
    if as_json:
        print_json([token.grant._asdict() | {"created": times.iso(token.created)} for token in found])
    elif found:
        rows = (
            [
                grant.name or "",
                "read-only" if grant.read_only else "read-write",
                local_time(created),
                ", ".join(grant.scopes or ()),
            ]
            for grant, created, _ in found
        )
        print_table(["NAME", "ACCESS", "CREATED", "SCOPES"], rows)
    else:
        say("There are no tokens.")


@command()
@click.argument("name")
def revoke(shell: Shell, name: str) -> None:
    """Revoke a token. Running servers refuse it at once.

    Example:
      gitmem token revoke alice
    """
    tokens.revoke(shell.store, name)
    say(f"Revoked the token {name}.")


token = click.Group(
    "token",
    [create, list_, revoke],
    help=with_examples("Look after a team server's tokens.\n\nExample:\n  gitmem token create alice --scope team"),
)
