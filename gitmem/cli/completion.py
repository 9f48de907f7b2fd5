"""Shell completion of scopes and entity names. It only reads, and stays silent on any failure."""

from collections.abc import Callable

import click

from gitmem.cli import locate
from gitmem.errors import GitmemError
from gitmem.model.text import one_line
from gitmem.store.location import store_folder
from gitmem.store.store import Store

_MOST = 200


def scopes(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    return _complete(context, typed, lambda store, _: store.scopes())


def entities(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    from gitmem.memory.browse import names_from

    with_deleted = context.command.name in ("restore", "log")
    return _complete(context, typed, lambda store, scope: names_from(store.scope(scope), typed, _MOST, with_deleted))


def _complete(context: click.Context, typed: str, find: Callable[[Store, str], list[str]]) -> list[str]:
    folder, scope = locate.given(context.find_root().params, context.params)
    try:
        with Store(store_folder(folder)) as store:
            found = find(store, (locate.named_scope(scope) or locate.project_scope(store, records=False)).scope)
    except (GitmemError, OSError):
        return []
    return sorted(name for name in found if name.startswith(typed) and name == one_line(name))[:_MOST]
