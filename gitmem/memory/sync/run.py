"""Cloning, pulling, pushing and syncing. The network's libraries load only when one of these runs."""

import random
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from io import BytesIO

from gitmem.errors import GitmemError, NotFound, explained
from gitmem.git.commits import in_order
from gitmem.git.refs import branch
from gitmem.memory import remotes
from gitmem.memory.sync.exchange import Exchange, Rejected, Synced, SyncOptions, connect, scopes_in
from gitmem.model.remote import AS_BRANCHES, AS_GUEST, Remote
from gitmem.model.text import nfc, quote_all
from gitmem.store.actor import Actor
from gitmem.store.settings import DEFAULT_SCOPE
from gitmem.store.store import Store

_ATTEMPTS = 12


def sync_remote(store: Store, remote: Remote, options: SyncOptions) -> list[Synced]:
    """Sync with one remote, and return the results, failures too.

    The sync has a store handle of its own, and takes the lock only to merge, so a slow remote holds nobody up.
    """
    with Store(store.root, store.progress) as own:
        exchange = Exchange(own, remote, options)
        try:
            _run(exchange)
        except (GitmemError, OSError) as error:
            exchange.results[None] = Synced(remote.name, None, error=explained(error))
        results = sorted(exchange.results.values(), key=lambda one: one.scope or "")
        remotes.record(own, remote, {one.scope: one.error for one in results}, exchange.scopes())
        return results


def sync_remotes(store: Store, chosen: Sequence[Remote], options: SyncOptions) -> list[tuple[Remote, list[Synced]]]:
    """Sync with each remote in turn. What a later remote brings is pushed to the earlier ones too."""
    results = [(remote, sync_remote(store, remote, options)) for remote in chosen]
    if not options.push:
        return results
    for number, (remote, first) in enumerate(results):
        brought = {one.scope for _, later in results[number + 1 :] for one in later if one.received}
        if any(name and remote.carries(name) for name in brought) and all(one.scope for one in first):
            failed = {one.scope for one in first if one.error}
            again = (one for one in sync_remote(store, remote, options) if one.scope not in failed)
            first += [one for one in again if one.sent or one.received or one.error]
    return results


def scopes_at(store: Store, remote: Remote, tokens: Mapping[str, str]) -> dict[str, str]:
    """Map each scope that the remote has to the prefix that it is under."""
    from gitmem.git.remote import transport

    refs = transport.fetch(connect(store, remote, tokens), lambda _: [], [], BytesIO())
    return {name: refs.prefix_of(name) for name in scopes_in(refs)}


def move_scope(store: Store, remote: Remote, scope: str, tokens: Mapping[str, str]) -> None:
    """Move a scope to the remote's prefix: from a branch to refs/gitmem/, or back."""
    from gitmem.git.remote import transport

    transport.move(connect(store, remote, tokens), store.repo, scope, remote.prefix, store.scope(scope).has)


def add_remote_to_clone(
    store: Store, url: str, name: str | None, scopes: Iterable[str], everything: bool, tokens: Mapping[str, str]
) -> tuple[Remote, list[str]]:
    """Add a remote with the scopes that it has, as the first half of a clone. Nothing is created unless it answers.

    Also return the scopes that were left out, since they are another person's and would be merged with the user's.
    """
    url, known = remotes.checked_url(url), remotes.list_remotes(store)
    same = next((remote for remote in known if remote.url == url and name in (None, remote.name)), None)
    names = ("origin", *(f"origin-{number}" for number in range(2, len(known) + 2)))
    name = same.name if same else name or next(one for one in names if all(r.name.lower() != one for r in known))
    asked = same or Remote(name, url, ())
    found = list(prefixes := scopes_at(store, asked, tokens))
    chosen, left_out = list(map(nfc, scopes)), []
    if not (chosen or everything):
        namesakes = [one for one in found if one in (DEFAULT_SCOPE, *store.scopes()) and not asked.carries(one)]
        left_out = _written_only_by_others(store, asked, namesakes, tokens) if namesakes else []
    chosen = chosen or [one for one in found if one not in left_out]
    if lacking := sorted(set(chosen) - set(found)):
        raise NotFound(f"{url} has no scope {quote_all(lacking)}.", f"It has: {quote_all(found, 100) or 'none'}")
    if same:
        return remotes.set_scopes(store, name, None if everything else same.scopes, add=chosen), left_out
    prefix = AS_GUEST if AS_GUEST in prefixes.values() else AS_BRANCHES
    return remotes.add_remote(store, name, url, None if everything else chosen, prefix), left_out


def _written_only_by_others(store: Store, remote: Remote, scopes: list[str], tokens: Mapping[str, str]) -> list[str]:
    """Pick the remote's scopes that have people's commits, and none under the user's name or address."""
    from gitmem.git.remote import transport
    from gitmem.git.remote.quarantine import Quarantine

    def is_others(scope: str) -> bool:
        user = store.author(Actor(""), scope).as_written
        people = [one for one in in_order([refs[branch(scope)]], incoming.commit) if one.email]  # a token has none
        return bool(people) and not any(one.author == user.name or one.email == user.email for one in people)

    store.create()
    with store.repo.workshop() as folder, open(folder / "fetched", "w+b") as pack:
        connection = connect(store, remote, tokens)
        refs = transport.fetch(connection, lambda refs: [refs[branch(scope)] for scope in scopes], [], pack)
        with closing(Quarantine(store.repo, folder, pack)) as incoming:
            return list(filter(is_others, scopes))


def _run(exchange: Exchange) -> None:
    """Pull, then push, and do both again while another replica's push gets there first."""
    from gitmem.memory.sync.consent import refuse_left_address
    from gitmem.memory.sync.pull import look_for_purges, pull
    from gitmem.memory.sync.push import push

    seen = pull(exchange) if exchange.options.pull else None
    if seen is None and not exchange.options.purged:
        look_for_purges(exchange)  # or a fork could bring the remote what was purged there
    for name in exchange.scopes() if exchange.remote.is_for_team else ():
        with exchange.result(name):
            refuse_left_address(exchange.store.scope(name), exchange.remote)
    if not exchange.options.push:
        return
    for attempt in range(1, _ATTEMPTS + 1):
        rejected = push(exchange, seen)
        if not rejected or seen is None or attempt == _ATTEMPTS:
            return
        time.sleep(random.uniform(0, 0.05 * attempt))
        before, seen = seen, pull(exchange)
        for name in rejected:
            # It was a race only if the branch has moved. The winner may need a moment to finish.
            lost_a_race = before.get(branch(name)) != seen.get(branch(name)) or attempt == 1
            if lost_a_race and isinstance(exchange.results[name].error, Rejected):
                exchange.results[name].error = None
