"""Remotes and pushing. A remote only ever receives the scopes that it was given."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from gitmem.errors import BadInput, NotFound, Refused
from gitmem.git import remotes
from gitmem.git.refs import branch
from gitmem.git.remotes import EVERY_SCOPE, Remote
from gitmem.model.text import one_line, quote, quote_all
from gitmem.store.store import Store

_NAME = re.compile(r"\w[\w-]*(\.(?!lock$)[\w-]+)*")
_URL = re.compile(r"([a-z][a-z0-9+]*)://(?:([^/]*)@)?", re.IGNORECASE)
_SCHEMES = ("https", "http", "ssh", "git+ssh", "git", "file")
_HOST_AND_PATH = re.compile(r"[^/\\:]{2,}:")  # one letter is a Windows drive


class Pushed(NamedTuple):
    scope: str
    commit: str
    moved: bool
    rejection: str | None


def list_remotes(store: Store) -> list[Remote]:
    with store.lock.threads:
        return remotes.load(store.repo) if store.repo.is_store() else []


def add_remote(store: Store, name: str, url: str, scopes: Sequence[str] | None) -> Remote:
    """With `scopes` None, the remote carries every scope, later ones too."""
    if not _NAME.fullmatch(name):
        raise BadInput(f"{quote(name)} cannot be a remote's name.", 'Use letters, digits and "-", as in "origin".')
    carried = [EVERY_SCOPE] if scopes is None else [store.scope(scope).name for scope in scopes]
    remote = Remote(name, _checked_url(url), tuple(dict.fromkeys(carried)))
    with store.locked():
        if any(other.name.lower() == name.lower() for other in list_remotes(store)):
            raise Refused(f"There is already a remote {quote(name)}.", "Choose another name.")
        remotes.add(store.repo, remote)
    return remote


def choose_remotes(store: Store, name: str | None = None, scope: str | None = None) -> list[Remote]:
    """The named remote, or else all, as far as they carry `scope`."""
    known = list_remotes(store)
    if not known:
        raise NotFound("This store has no remote.", "Add one with `gitmem remote add NAME URL`.")
    chosen = [remote for remote in known if name in (None, remote.name)]
    if not chosen:
        raise NotFound(f"There is no remote {quote(name or '')}.", f"There are: {quote_all([r.name for r in known])}")
    if scope is not None:
        store.scope(scope).require()
        chosen = [remote for remote in chosen if remote.carries(store.scope(scope).name)]
        if not chosen:
            which = "No remote carries" if name is None else f"The remote {quote(name)} does not carry"
            raise Refused(f"{which} the scope {quote(scope)}.", "Add one that does: `gitmem remote add --scope`.")
    return chosen


def push(store: Store, remote: Remote, scope: str | None = None, token: str | None = None) -> list[Pushed]:
    """Never forced. The store's lock is not held while the network is in use."""
    from gitmem.git import transport

    scopes = [store.scope(name) for name in (store.scopes() if scope is None else [scope])]
    carried = {branch(one.name): one for one in scopes if remote.carries(one.name)}
    tips = {ref: tip for ref, one in carried.items() if (tip := one.tip)}
    if not tips:
        return []
    results = transport.push(
        store.repo,
        remote.url,
        tips,
        lambda ref, commit: carried[ref].read(lambda view: commit in view.history),
        transport.Access(float(store.settings.get("network.timeout")), token),
    )
    pushed = [Pushed(carried[ref].name, tip, *results[ref]) for ref, tip in tips.items()]
    with store.locked():
        for one in pushed:
            if one.rejection is None:
                tracking = remote.tracking_ref(one.scope)
                store.repo.refs.swap(tracking, store.repo.refs.get(tracking), one.commit)
    return pushed


def _checked_url(url: str) -> str:
    """A path becomes absolute, so that it means the same from any folder."""
    parts = _URL.match(url)
    if parts and ":" in (parts[2] or ""):
        raise Refused(
            "The address holds a password, which would be stored in plain text.",
            "Leave it out, and put it in GITMEM_TOKEN when you push.",
        )
    if not url.strip() or url != one_line(url) or url.startswith("-") or (parts and parts[1] not in _SCHEMES):
        raise BadInput(f"{quote(url)} is not a git address.", "Give a path, an https:// URL or an SSH address.")
    return url if parts or _HOST_AND_PATH.match(url) else os.path.abspath(os.path.expanduser(url))
