"""Remotes, the scopes that each carries, and how far each is from this store."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.errors import BadInput, GitmemError, NotFound, Refused
from gitmem.git.remote.config import forget_remote, load_remotes, save_remote
from gitmem.model import credentials, times
from gitmem.model.address import is_path
from gitmem.model.remote import AS_BRANCHES, AS_GUEST, EVERY_SCOPE, Remote
from gitmem.model.text import Json, one_line, quote, quote_all
from gitmem.store.claims import read_claims
from gitmem.store.core import StoreCore
from gitmem.store.scope import Scope
from gitmem.store.state import StateFile
from gitmem.store.store import Store

_NAME = re.compile(r"\w[\w-]*(\.(?!lock$)[\w-]+)*")
_URL = re.compile(r"([a-z][a-z0-9+]*)://", re.IGNORECASE)
# After a user's name, or in its place, as some hosts take a token.
_WITH_PASSWORD = re.compile(
    r"://[^/@\[]*:(?![0-9]*/)[^@]*@|https?://(?:gh[pousr]_|github_pat_|glpat-|[0-9a-f]{40})[^/@]*@"
)
_SCHEMES = ("https", "http", "ssh", "git+ssh", "git", "file")


class SyncStatus(NamedTuple):
    remote: str
    ahead: int  # commits
    behind: int
    last_sync: float | None
    last_error: str | None

    def as_json(self) -> Json:
        return self._asdict() | {"last_sync": self.last_sync and times.iso(self.last_sync)}


def list_remotes(store: StoreCore) -> list[Remote]:
    with store.in_use():
        return load_remotes(store.repo) if store.repo.is_store() else []


def synced_unasked(store: StoreCore, wanted: bool | None = None) -> list[Remote]:
    """List the remotes to sync in the background, each with only the scopes for that. `wanted` overrides sync.auto."""
    if wanted is False or (wanted is None and store.settings.is_off("sync.auto")):
        return []
    if wanted or store.settings.is_on("sync.auto"):
        return list_remotes(store)
    return [
        one._replace(scopes=scopes) for one in list_remotes(store) if (scopes := tuple(filter(one.carries, one.shared)))
    ]


def add_remote(store: Store, name: str, url: str, scopes: Sequence[str] | None, prefix: str = AS_BRANCHES) -> Remote:
    """Add a remote that carries these scopes or, with None, every scope, later ones too."""
    if not _NAME.fullmatch(name):
        raise BadInput(f"{quote(name)} cannot be a remote's name.", 'Use letters, digits and "-", as in "origin".')
    carried = [EVERY_SCOPE] if scopes is None else [store.scope(scope).name for scope in scopes]
    remote = Remote(name, checked_url(url), tuple(dict.fromkeys(carried)), prefix)
    _refuse_pasts(store, remote)
    with store.locked():
        if any(other.name.lower() == name.lower() for other in list_remotes(store)):
            raise Refused(f"There is already a remote {quote(name)}.", "Choose another name.")
        save_remote(store.repo, remote)
    return remote


def put_remote(store: Store, remote: Remote) -> None:
    """Add the remote, or replace the one of its name."""
    with store.locked():
        save_remote(store.repo, remote)


def is_guest(store: StoreCore, remote: Remote) -> bool:
    """Say whether the remote is a code repository, which gets no tags and few pushes."""
    from gitmem.git.addresses import key_of

    key = key_of(remote.url)
    return remote.prefix == AS_GUEST or any(key in (one.origin, *one.remotes) for one in read_claims(store.repo))


def set_scopes(
    store: Store, name: str, scopes: Sequence[str] | None, add: Sequence[str] = (), drop: Sequence[str] = ()
) -> Remote:
    """Have the remote carry `scopes`, or with None every scope, with these added and dropped."""
    (before,) = choose_remotes(store, name)
    carried = [EVERY_SCOPE]
    if scopes is not None and EVERY_SCOPE not in scopes:
        carried = [store.scope(scope).name for scope in (*scopes, *add)]
    if drop:
        unwanted = [store.scope(scope).name for scope in drop]
        carried = [scope for scope in (store.scopes() if EVERY_SCOPE in carried else carried) if scope not in unwanted]
    remote = before._replace(scopes=tuple(dict.fromkeys(carried)))
    _refuse_pasts(store, remote, before)
    put_remote(store, remote)
    return remote


def remove_remote(store: Store, name: str) -> None:
    """Forget a remote. The memory here, and what the remote has, stay as they are."""
    (remote,) = choose_remotes(store, name)
    with store.locked():
        forget_remote(store.repo, remote)
        with store.edit_state("sync") as state:
            state.pop(name, None)


def choose_remotes(store: Store, name: str | None = None, scope: str | None = None) -> list[Remote]:
    """Return the named remote, or else all remotes, as far as they carry `scope`."""
    known = list_remotes(store)
    if not known:
        raise NotFound("This store has no remote.", "Add one with `gitmem remote add NAME URL`, or `gitmem clone URL`.")
    chosen = [remote for remote in known if name in (None, remote.name)]
    if not chosen:
        raise NotFound(f"There is no remote {quote(name or '')}.", f"There are: {quote_all([r.name for r in known])}")
    if scope is not None:
        chosen = [remote for remote in chosen if remote.carries(store.scope(scope).name)]
        if not chosen:
            which = "No remote carries" if name is None else f"The remote {quote(name)} does not carry"
            raise Refused(
                f"{which} the scope {quote(scope)}.",
                "`gitmem remote set NAME --add SCOPE` changes what a remote carries.",
            )
    return chosen


def record(store: Store, remote: Remote, errors: Mapping[str | None, GitmemError | None], covered: list[str]) -> None:
    """Note how an exchange went, for `sync_status`. The error under None is the whole remote's."""
    with suppress(GitmemError, OSError), store.edit_state("sync") as state:  # the sync stands without its record
        # The scopes that failed to arrive before have had another try.
        here = set(store.scopes())
        state[remote.name] = {s: last for s, last in state.get(remote.name, {}).items() if s in here}
        for scope in {*covered, *filter(None, errors)}:
            last = state[remote.name].setdefault(scope, {})
            error = errors.get(scope) or errors.get(None)
            last |= {"error": error.explanation} if error else {"time": time.time(), "error": None}


def last_syncs(store: StoreCore) -> Json:
    """Return the time and the error of the last exchange, by remote and scope."""
    return StateFile(store.repo, "sync").read()


def sync_status(scope: Scope) -> list[SyncStatus]:
    """Compare the scope with each remote that carries it, as of the last exchange. No network is used."""
    state = last_syncs(scope.store)

    def query(view: View, remote: Remote) -> SyncStatus:
        tracked = view.repo.refs.get(remote.tracking_ref(scope.name))
        ours, theirs = [view.tip] if view.tip else [], [tracked] if tracked else []
        ahead, behind = view.ancestry.only_in(ours, theirs), view.ancestry.only_in(theirs, ours)
        last = state.get(remote.name, {}).get(scope.name, {})
        return SyncStatus(remote.name, len(ahead), len(behind), last.get("time"), last.get("error"))

    return [scope.read(partial(query, remote=one)) for one in list_remotes(scope.store) if one.carries(scope.name)]


def failed_arrivals(store: Store) -> list[tuple[str, str, str]]:
    """List the remote, the name and the error of each scope that a pull could not create."""
    state, here = last_syncs(store), store.scopes()
    lasts = ((remote, scope, last) for remote, scopes in state.items() for scope, last in scopes.items())
    return [(remote, scope, last["error"]) for remote, scope, last in lasts if scope not in here and last.get("error")]


def pasts_exposed(store: Store, remote: Remote) -> list[tuple[str, str]]:
    """Pair each fork that the remote carries with each other scope whose history it would bring there."""
    carried = [store.scope(name) for name in store.scopes() if remote.carries(name)]
    left_out = [store.scope(name) for name in store.scopes() if not remote.carries(name)]
    pairs = []
    for fork in carried if left_out else []:
        if commits := fork.read(partial(_commits_in_question, store=store, remote=remote)):
            holders = (other for other in left_out if other.read(partial(_has_any, commits=commits)))
            pairs += [(fork.name, other.name) for other in holders]
    return pairs


def _commits_in_question(view: View, store: Store, remote: Remote) -> list[str]:
    """List a fork's commits, but for those that the remote has, or gets with the scope that the fork began in.

    A root commit names that scope. Where it names none here, as after a purge, any scope with that root may be it.
    """
    here = store.scopes()
    began_in = {view.resolve(root).message.subject.removeprefix("Create scope ") for root in view.history.roots()}
    if not view.tip or began_in == {view.scope}:
        return []
    sent = [view.repo.refs.get(remote.tracking_ref(name)) for name in here]
    sources = [store.scope(name).tip for name in began_in - {view.scope} if name in here and remote.carries(name)]
    return view.ancestry.only_in([view.tip], filter(None, [*sent, *sources]))


def _has_any(view: View, commits: list[str]) -> bool:
    return any(commit in view.history for commit in commits)


def past_refusal(remote: Remote, fork: str, source: str) -> Refused:
    return Refused(
        f"{quote(fork)} would bring the remote {remote.name} the history of {quote(source)}, which it does not carry.",
        "Have it carry both. Or give it a scope that is no fork, and copy into that with `gitmem scope merge --into`.",
    )


def _refuse_pasts(store: Store, remote: Remote, before: Remote | None = None) -> None:
    known = pasts_exposed(store, before) if before else []
    if new := [pair for pair in pasts_exposed(store, remote) if pair not in known]:
        raise past_refusal(remote, *new[0])


def checked_url(url: str) -> str:
    """Check a remote's address and return it. A path becomes absolute, so that it means the same from any folder."""
    parts = _URL.match(url := url.strip())
    if _WITH_PASSWORD.search(url) or any(credentials.find(url)):
        raise Refused(
            "The address holds a password, which would be stored in plain text.",
            "Leave it out, and put it in GITMEM_TOKEN or git's credential helper.",
        )
    if not url or url != one_line(url) or url.startswith("-") or (parts and parts[1] not in _SCHEMES):
        raise BadInput(f"{quote(url)} is not a git address.", "Give a path, an https:// URL or an SSH address.")
    return os.path.abspath(os.path.expanduser(url)) if is_path(url) else url
