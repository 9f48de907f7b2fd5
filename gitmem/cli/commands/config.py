"""Commands for the store's settings."""

import click

from gitmem.cli.base import Shell, command, with_examples
from gitmem.cli.output import say
from gitmem.store.settings import SETTINGS


@command()
@click.argument("key")
def get(shell: Shell, key: str) -> None:
    """Print one setting.

    Example:
      gitmem config get lock.timeout
    """
    say(shell.store.settings.get(key))


@command("set")
@click.argument("key")
@click.argument("value")
def set_(shell: Shell, key: str, value: str) -> None:
    """Change one setting. Running servers follow it.

    Example:
      gitmem config set user.name "Work laptop"
    """
    with shell.store.locked():
        shell.store.settings.set(key, value)


@command("list")
def list_(shell: Shell) -> None:
    """Print every setting.

    Example:
      gitmem config list
    """
    for key in SETTINGS:
        say(f"{key}={shell.store.settings.get(key)}")


config = click.Group(
    "config",
    [get, set_, list_],
    help=with_examples(
        "Read and change the store's settings.\n\nThey stay on this machine and apply to all scopes.\n\n"
        + "".join(f"{key}: {setting.meaning}\n\n" for key, setting in SETTINGS.items())
        + "Example:\n  gitmem config list"
    ),
)
