"""The command that says what needs a person's attention."""

from gitmem.cli.base import Shell, command
from gitmem.cli.output import say
from gitmem.errors import GitmemError
from gitmem.memory import scopes
from gitmem.model.text import count, one_line
from gitmem.store.scope import Scope


@command()
def status(shell: Shell) -> None:
    """Show each scope's folder, and anything in it that needs you.

    Hand edits are committed first. --scope narrows it to one scope.

    Example:
      gitmem status
    """
    names = shell.store.scopes()
    if shell.explicit_scope is not None:
        shell.scope_as_it_is.require()
        names = [shell.scope_as_it_is.name]
    for scope in map(shell.store.scope, names):
        say(f"{scope.name}  {scope.path}", "yellow")
        for line in _concerns(shell, scope) or ["Everything is committed."]:
            say(f"  {one_line(line)}")
    if not names:
        say("There are no scopes yet; a write creates one.")


def _concerns(shell: Shell, scope: Scope) -> list[str]:
    try:
        scope.check_idle()
        adopted = scope.commit_edits()
        tentative = scopes.summarise(scope).tentative
    except GitmemError as error:
        return [f"{error.cause} {error.hint}"]
    shell.tell_of_edits(scope, adopted)
    found = adopted.findings
    return [
        *(f"{path} is left alone: {error.cause} {error.hint}" for path, error in found.unreadable.items()),
        *(f"{path} is empty, which is not committed. Delete it, or `git restore` it." for path in found.emptied),
        *([f"{count(tentative, 'tentative fact')} to look at with `gitmem review`."] if tentative else []),
    ]
