"""One exchange with one remote: the scopes that it covers, and what becomes of each."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gitmem.errors import GitmemError, RemoteError
from gitmem.git.refs import SCOPES, checkpoints
from gitmem.memory.sync.tokens import token_for
from gitmem.model.history.changes import Change
from gitmem.model.merge.decisions import MergeDecision
from gitmem.model.paths import is_ref_name
from gitmem.model.remote import Remote
from gitmem.model.text import nfc
from gitmem.store.actor import Actor
from gitmem.store.claims import read_claims
from gitmem.store.store import Store

if TYPE_CHECKING:
    from gitmem.git.remote.connection import RemoteConnection

Refs = dict[str, str]


@dataclass(frozen=True)
class SyncOptions:
    actor: Actor
    pull: bool = True
    push: bool = True
    scope: str | None = None  # else all that the remote carries
    purged: bool = False  # let a purged history replace the old one
    # By the remote's name in capitals, or by "" for the one host that `token_for` settles on.
    tokens: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass
class Synced:
    """Says what happened to one scope with one remote. If the remote as a whole failed, `scope` is None."""

    remote: str
    scope: str | None
    commit: str | None = None
    received: int = 0  # commits
    sent: int = 0
    is_new: bool = False
    found_under: tuple[str, ...] = ()  # the prefixes under which a pull found it on the remote
    changes: list[Change] = field(default_factory=list)
    decisions: list[MergeDecision] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: GitmemError | None = None


class Rejected(RemoteError):
    """Says that the remote did not take a push."""


class Exchange:
    def __init__(self, store: Store, remote: Remote, options: SyncOptions) -> None:
        self.store = store
        self.remote = remote
        self.options = options
        self.connection = connect(store, remote, options.tokens)
        self.results: dict[str | None, Synced] = {}

    def covers(self, scope: str) -> bool:
        return self.remote.carries(scope) and (self.options.scope is None or nfc(self.options.scope) == scope)

    def bears_on(self, scope: str) -> bool:
        """Say whether the exchange covers this scope or a fork of it, since a purge of one concerns the other."""
        if self.covers(scope):
            return True
        if not self.remote.carries(scope) or scope not in self.store.scopes():
            return False
        return any(self.store.scope(scope).roots() & self.store.scope(name).roots() for name in self.scopes())

    def scopes(self) -> list[str]:
        """List the covered scopes that exist here."""
        return list(filter(self.covers, self.store.scopes()))

    def has_failed(self, scope: str) -> bool:
        return scope in self.results and self.results[scope].error is not None

    @contextmanager
    def result(self, scope: str) -> Iterator[Synced]:
        """Yield the scope's result. A failure in the block is recorded there, and stops no other scope."""
        result = self.results.setdefault(scope, Synced(self.remote.name, scope))
        try:
            yield result
        except GitmemError as error:
            result.error = error

    def track(self, scope: str, tip: str | None) -> None:
        """Record the remote's tip of a scope in its tracking ref."""
        refs, ref = self.store.repo.refs, self.remote.tracking_ref(scope)
        if refs.get(ref) != tip:
            with self.store.locked():
                # A purge may have dropped the commit in the meantime.
                refs.set(ref, tip if tip and tip in self.store.repo.objects else None)


def connect(store: Store, remote: Remote, tokens: Mapping[str, str]) -> "RemoteConnection":
    from gitmem.git.remote.connection import RemoteConnection

    token = token_for(store, remote, tokens)
    claims = (claim for claim in read_claims(store.repo) if claim.project == remote.project)
    code = next(filter(None, (claim.git_dir for claim in claims)), None) if remote.project else None
    return RemoteConnection(remote, float(store.settings.get("network.timeout")), token, store.repo.git_dir, code)


def scopes_in(refs: Refs) -> Refs:
    return _named(refs, SCOPES)


def checkpoints_in(refs: Refs, scope: str) -> Refs:
    return _named(refs, checkpoints(scope))


def _named(refs: Refs, prefix: str) -> Refs:
    """Return the refs under a prefix by their short names. A name that gitmem would not allow is someone else's."""
    named = {ref.removeprefix(prefix): target for ref, target in refs.items() if ref.startswith(prefix)}
    return {name: target for name, target in named.items() if name == nfc(name) and is_ref_name(name)}
