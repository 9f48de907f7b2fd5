"""Commands for the store's settings."""

import click

from gitmem.cli.base import Shell, command, group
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
    if key == "scope.also":
        shell.warn_of_missing(shell.store.settings.scopes(key))


@command("list")
def list_(shell: Shell) -> None:
    """Print every setting.

    Example:
      gitmem config list
    """
    for key in SETTINGS:
        say(f"{key}={shell.store.settings.get(key)}")


_HELP = [
    "Read and change the store's settings.",
    "They stay on this machine and apply to all scopes.",
    *(f"{key}: {setting.meaning}" for key, setting in SETTINGS.items()),
    "Example:\n  gitmem config list",
]
config = group("config", [get, set_, list_], "\n\n".join(_HELP))
