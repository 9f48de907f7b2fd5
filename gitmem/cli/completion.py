"""Shell completion of scopes and entity names. It only reads, and stays silent on any failure."""

from collections.abc import Callable
from contextlib import suppress

import click

from gitmem.cache.view import View
from gitmem.errors import GitmemError
from gitmem.model.text import one_line
from gitmem.store.store import Store

_MOST = 200


def scopes(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    return _complete(context, typed, lambda store, _: store.scopes())


def entities(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    def names(view: View) -> list[str]:
        gone = view.history.vanished() if context.command.name in ("restore", "log") else []
        return view.graph.names_from(typed, _MOST) + gone

    return _complete(context, typed, lambda store, scope: store.scope(scope).read(names))


def _complete(context: click.Context, typed: str, find: Callable[[Store, str], list[str]]) -> list[str]:
    from gitmem.cli.base import Shell

    with suppress(GitmemError, OSError):
        shell = Shell.of(context)
        with Store(shell.store_folder) as store:
            found = find(store, shell.scope_name)
        return sorted(name for name in found if name.startswith(typed) and name == one_line(name))[:_MOST]
    return []
