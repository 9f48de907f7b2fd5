"""The command that serves the local page."""

import threading
import webbrowser

import click

from gitmem.cli.base import Shell, command
from gitmem.cli.output import say, warn


@command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="PORT", help="Default: 0, which picks a free one."
)
@click.option("--no-open", is_flag=True, help="Only print the address.")
def ui(shell: Shell, port: int, no_open: bool) -> None:
    """Open a page on this machine to see, correct, review and undo what agents remember.

    Its address holds a token, without which nothing is shown.

    Example:
      gitmem ui
    """
    from gitmem.web.app import serve

    def ready(url: str) -> None:
        say(url)
        warn("Press Ctrl+C to stop.")
        if not no_open:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()  # some browsers block

    serve(shell.store, shell.scope_as_it_is.name, port, shell.tokens, ready, shell.places)
