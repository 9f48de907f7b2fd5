"""Commands for a team server's tokens."""

import click

from gitmem.cli.base import Shell, command, group, json_option, scopes_option
from gitmem.cli.output import local_time, print_json, print_table, say
from gitmem.model import times
from gitmem.store import tokens


@command(scope=scopes_option(help="A scope that it may use; repeat for more. The first is its default."))
@click.argument("name")
@click.argument("more", metavar="", nargs=-1)
@click.option("--read-only", is_flag=True, help="It may change nothing.")
def create(shell: Shell, name: str, more: tuple[str, ...], scopes: tuple[str, ...], read_only: bool) -> None:
    """Make a bearer token for `gitmem mcp --http`, and print it. It cannot be shown again.

    NAME is the author of its commits. It learns of no scope but those that it is given.

    Example:
      gitmem token create alice --scope team --scope billing
    """
    if not (chosen := shell.chosen_scopes(scopes, False)):
        raise click.UsageError("Give at least one --scope.")
    say(tokens.create(shell.store, name, [*chosen, *more], read_only))
    shell.warn_of_missing([*chosen, *more])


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
    else:
        print_table(["NAME", "ACCESS", "CREATED", "SCOPES"], map(_row, found), "There are no tokens.")


def _row(token: tokens.Token) -> list[str]:
    access = "read-only" if token.grant.read_only else "read-write"
    return [token.grant.name or "", access, local_time(token.created), ", ".join(token.grant.scopes or ())]


@command()
@click.argument("name")
def revoke(shell: Shell, name: str) -> None:
    """Revoke a token. Running servers refuse it at once.

    Example:
      gitmem token revoke alice
    """
    tokens.revoke(shell.store, name)
    say(f"Revoked the token {name}.")


token = group(
    "token",
    [create, list_, revoke],
    "Look after a team server's tokens.\n\nExample:\n  gitmem token create alice --scope team",
)
