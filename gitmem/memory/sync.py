"""Pulling, pushing and syncing. A remote is only ever told of the scopes that it carries."""

import random
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from gitmem.errors import BadInput, GitmemError, NotFound, Refused, RemoteError, from_os_error
from gitmem.git import packs
from gitmem.git.objects import MOST_LOOSE, NewObjects
from gitmem.git.refs import SCOPES, branch, checkpoints
from gitmem.git.remotes import Remote
from gitmem.index.history import Selection
from gitmem.index.view import View
from gitmem.memory import past, remotes
from gitmem.model.changes import Change
from gitmem.model.merge import Report
from gitmem.model.paths import check_ref_name
from gitmem.model.text import nfc, quote, quote_all
from gitmem.store import merging
from gitmem.store.actor import Actor
from gitmem.store.draft import Draft
from gitmem.store.scope import Scope, Write
from gitmem.store.store import Store

if TYPE_CHECKING:
    from gitmem.git.connection import Connection
    from gitmem.git.incoming import Incoming

Tokens = dict[str, str]  # by the remote's name in capitals, or by "" for any remote

_ATTEMPTS = 12
_OFFERED = 16  # of each scope's latest commits, to spare the remote sending what we have


@dataclass
class Synced:
    """What happened to one scope with one remote. If the remote as a whole failed, `scope` is None."""

    remote: str
    scope: str | None
    commit: str | None = None
    received: int = 0  # commits
    sent: int = 0
    is_new: bool = False
    changes: list[Change] = field(default_factory=list)
    reports: list[Report] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: GitmemError | None = None


class Rejected(RemoteError):
    """The remote did not take a push."""


def exchange(
    store: Store,
    remote: Remote,
    actor: Actor,
    *,
    pull: bool = True,
    push: bool = True,
    scope: str | None = None,
    tokens: Tokens | None = None,
) -> list[Synced]:
    """Pull, push, or both. One scope's failure does not stop the others, and is in its result.

    It works on a handle of its own, and locks the store only to merge, so a slow remote holds nobody up.
    """
    with Store(store.root, store.progress) as own:
        session = _Exchange(own, remote, actor, scope and nfc(scope), tokens or {})
        try:
            session.run(pull, push)
        except GitmemError as error:
            session.results[None] = Synced(remote.name, None, error=error)
        except OSError as error:
            session.results[None] = Synced(remote.name, None, error=from_os_error(error))
        results = sorted(session.results.values(), key=lambda one: one.scope or "")
        remotes.record(own, remote, {one.scope: one.error for one in results}, session.scopes())
        return results


def exchange_all(
    store: Store, chosen: Sequence[Remote], actor: Actor, pull: bool, push: bool, scope: str | None, tokens: Tokens
) -> list[tuple[Remote, list[Synced]]]:
    """Like `exchange` with each. What a later remote brings is pushed to the earlier ones too."""
    run = partial(exchange, store, actor=actor, pull=pull, push=push, scope=scope, tokens=tokens)
    results = [(remote, run(remote)) for remote in chosen]
    for number, (remote, first) in enumerate(results if push else ()):
        brought = {one.scope for _, later in results[number + 1 :] for one in later if one.received}
        if any(name and remote.carries(name) for name in brought) and not any(one.error for one in first):
            first += [one for one in run(remote) if one.sent or one.received or one.error]
    return results


def clone(store: Store, url: str, name: str | None, scopes: Iterable[str], everything: bool, tokens: Tokens) -> Remote:
    """Add the remote with the scopes that it has. Nothing is created unless it answers."""
    from gitmem.git import transport

    url, known = remotes.checked_url(url), remotes.list_remotes(store)
    same = next((remote for remote in known if remote.url == url and name in (None, remote.name)), None)
    names = ("origin", *(f"origin-{number}" for number in range(2, len(known) + 2)))
    name = same.name if same else name or next(one for one in names if all(r.name.lower() != one for r in known))
    refs = transport.fetch(_connect(store, Remote(name, url, ()), tokens), lambda _: [], [], BytesIO())
    found = [scope for ref in refs if ref.startswith(SCOPES) and _is_scope_name(scope := ref.removeprefix(SCOPES))]
    chosen = list(map(nfc, scopes)) or found
    if lacking := sorted(set(chosen) - set(found)):
        raise NotFound(f"{url} has no scope {quote_all(lacking)}.", f"It has: {quote_all(found, 100) or 'none'}")
    if same:
        return remotes.set_scopes(store, name, None if everything else same.scopes, add=chosen)
    return remotes.add_remote(store, name, url, None if everything else chosen)


def _connect(store: Store, remote: Remote, tokens: Tokens) -> "Connection":
    from gitmem.git.connection import Access, Connection

    token = tokens.get(remote.name.upper().replace("-", "_").replace(".", "_")) or tokens.get("")
    config = store.repo.dulwich().get_config_stack() if store.repo.is_store() else None
    return Connection(remote.url, Access(float(store.settings.get("network.timeout")), token), config)


def _is_scope_name(name: str) -> bool:
    try:
        check_ref_name(name)
    except BadInput:
        return False
    return name == nfc(name)


class _Exchange:
    def __init__(self, store: Store, remote: Remote, actor: Actor, only: str | None, tokens: Tokens) -> None:
        self._store = store
        self._remote = remote
        self._actor = actor
        self._only = only
        self._connection = _connect(store, remote, tokens)
        self.results: dict[str | None, Synced] = {}

    def scopes(self) -> list[str]:
        return list(filter(self._is_covered, self._store.scopes()))

    def run(self, pull: bool, push: bool) -> None:
        theirs = self._pull() if pull else None
        for attempt in range(_ATTEMPTS if push else 0):
            rejected = self._push(theirs)
            if not rejected or theirs is None or attempt == _ATTEMPTS - 1:
                return
            time.sleep(random.uniform(0, 0.05 * attempt + 0.05))
            before, theirs = theirs, self._pull()
            # It was a race only if the branch has moved. The winner may need a moment to finish.
            lost = [name for name in rejected if before.get(branch(name)) != theirs.get(branch(name)) or not attempt]
            for name in lost:
                if isinstance(self.results[name].error, Rejected):
                    self.results[name].error = None

    def _is_covered(self, name: str) -> bool:
        return self._remote.carries(name) and self._only in (None, name)

    @contextmanager
    def _result(self, name: str) -> Iterator[Synced]:
        result = self.results.setdefault(name, Synced(self._remote.name, name))
        try:
            yield result
        except GitmemError as error:
            result.error = error

    def _pull(self) -> dict[str, str]:
        from gitmem.git import transport
        from gitmem.git.incoming import Incoming

        repo = self._store.repo
        with repo.workshop() as folder, open(folder / "fetched", "w+b") as pack:
            theirs = transport.fetch(self._connection, self._wanted, self._offers(), pack)
            with closing(Incoming(repo, folder, pack)) as incoming:
                for name in sorted({*self.scopes(), *self._branches(theirs)}):
                    with self._result(name) as result:
                        self._take(self._store.scope(name), theirs, incoming, folder, result)
        return theirs

    def _branches(self, refs: dict[str, str]) -> dict[str, str]:
        named = {ref.removeprefix(SCOPES): tip for ref, tip in refs.items() if ref.startswith(SCOPES)}
        return {name: tip for name, tip in named.items() if self._is_covered(name) and _is_scope_name(name)}

    def _wanted(self, refs: dict[str, str]) -> Iterator[str]:
        for name, tip in self._branches(refs).items():
            with self._result(name):
                scope = self._store.scope(name)
                marks = (commit for ref, commit in _checkpoints(refs, name) if not self._store.repo.refs.get(ref))
                yield from (commit for commit in (tip, *marks) if not _has(scope, commit))

    def _offers(self) -> list[str]:
        offers = []
        for name in filter(self._remote.carries, self._store.scopes()):
            offers.append(self._store.repo.refs.get(self._remote.tracking_ref(name)))
            with suppress(GitmemError):  # its own turn reports that
                offers += self._store.scope(name).read(_latest)
        return list(dict.fromkeys(filter(None, offers)))

    def _take(self, scope: Scope, refs: dict[str, str], incoming: "Incoming", folder: Path, result: Synced) -> None:
        store, tip = self._store, refs.get(branch(scope.name))
        if tip and (new := scope.read(lambda view: incoming.new_commits(tip, view.history))):
            self._admit(incoming.checked(tip, new, scope.tip), incoming, folder / "checked")
            self._track(scope.name, tip)
            result.is_new |= scope.start_from(tip)
            if scope.read(lambda view: view.snapshot(tip).manifest().deleted):
                scope.commit_edits()  # a hand edit is a write, and keeps the scope
            outcome = scope.write("pull", Write(self._actor), lambda draft: self._merge(draft, tip))
            result.received += len(new)
            result.changes += outcome.changes
            result.reports += outcome.reports
            result.warnings += outcome.warnings
        self._track(scope.name, tip)
        result.commit = scope.tip
        for ref, target in _checkpoints(refs, scope.name):
            if not store.repo.refs.get(ref) and _has(scope, commit := incoming.peeled(target)):
                try:
                    past.checkpoint(scope, ref.rpartition("/")[2], commit)
                except (BadInput, Refused) as error:
                    result.warnings.append(f"A checkpoint was left out. {error.cause}")

    def _merge(self, draft: Draft, tip: str) -> None:
        merging.join(draft, tip, replica=True)
        draft.subject = f"Merge {tip[:8]} from {self._remote.name}"

    def _admit(self, items: packs.Items, incoming: "Incoming", stem: Path) -> None:
        repo = self._store.repo
        if len(items) <= MOST_LOOSE:
            with self._store.locked():
                repo.objects.write(NewObjects({name: (item.kind, incoming.read(name)) for name, item in items.items()}))
        else:
            name = packs.write(str(stem), len(items), packs.records(items, incoming.read))
            with self._store.locked():
                packs.install(str(stem), name, repo.git_dir / "objects" / "pack")

    def _track(self, name: str, tip: str | None) -> None:
        refs, ref = self._store.repo.refs, self._remote.tracking_ref(name)
        if refs.get(ref) != tip:
            with self._store.locked():
                refs.set(ref, tip)

    def _push(self, theirs: dict[str, str] | None) -> list[str]:
        """Returns the scopes that were rejected. `theirs` is what a pull has just seen."""
        from gitmem.git import transport

        ready = [name for name in self.scopes() if not (name in self.results and self.results[name].error)]
        offered: dict[str, tuple[dict[str, str], list[str]]] = {}

        def choose(refs: dict[str, str]) -> tuple[dict[str, str], packs.Items]:
            for name in ready:
                with self._result(name):
                    offered[name] = self._store.scope(name).read(lambda view: self._offer(view, refs))
            commits = [commit for _, new in offered.values() for commit in new]
            changes = {ref: target for chosen, _ in offered.values() for ref, target in chosen.items()}
            return changes, self._store.repo.brought_by(dict.fromkeys(commits))

        if not ready or (theirs is not None and all(self._is_up_to_date(name, theirs) for name in ready)):
            return []
        rejections = transport.push(self._connection, self._store.repo, choose)
        for name, (changes, commits) in offered.items():
            with self._result(name) as result:
                if reason := rejections.get(branch(name)):
                    raise Rejected(
                        f"{name} was rejected: {reason}",
                        "If its branch is protected, `gitmem scope fork` it, push the fork and open a pull request.",
                    )
                result.sent += len(commits) or branch(name) in changes
                result.warnings += [f"{ref} was rejected: {rejections[ref]}" for ref in changes if ref in rejections]
                self._track(name, result.commit)
        return [name for name in ready if isinstance(self.results[name].error, Rejected)]

    def _is_up_to_date(self, name: str, theirs: dict[str, str]) -> bool:
        refs, prefix = self._store.repo.refs, checkpoints(name)
        return all(
            refs.get(ref) == theirs.get(ref) for ref in (branch(name), *(prefix + n for n in refs.names(prefix)))
        )

    def _offer(self, view: View, refs: dict[str, str]) -> tuple[dict[str, str], list[str]]:
        """The refs to set, and the commits to send."""
        name, result = view.scope, self.results[view.scope]
        result.commit, theirs = view.tip, refs.get(branch(name))
        assert view.tip, "only scopes that exist are pushed"
        if theirs and theirs not in view.history:
            raise Rejected(
                f"{name} was rejected: the remote has commits that this store lacks.",
                "`gitmem sync` merges them, and then pushes.",
            )
        changes = {branch(name): view.tip} if theirs != view.tip else {}
        for mark in view.repo.refs.names(checkpoints(name)):
            ref, commit = checkpoints(name) + mark, view.checkpoint(mark)
            if commit and commit in view.history and ref not in refs:
                changes[ref] = commit
            elif ref in refs and refs[ref] != commit and refs[ref] in view.history:
                result.warnings.append(f"The remote's checkpoint {quote(mark)} is another commit. Each keeps its own.")
        # The remote has what a fork shares with its source.
        fetched = {view.repo.refs.get(self._remote.tracking_ref(other)) for other in self._store.scopes()}
        held = [tip for ref, tip in refs.items() if ref.startswith(SCOPES) and (tip in fetched or tip in view.history)]
        return changes, view.ancestry.only_in([view.tip], [theirs] if theirs else held)


def _checkpoints(refs: dict[str, str], scope: str) -> Iterator[tuple[str, str]]:
    for ref, target in refs.items():
        if ref.startswith(prefix := checkpoints(scope)) and _is_scope_name(ref.removeprefix(prefix)):
            yield ref, target


def _has(scope: Scope, commit: str) -> bool:
    return scope.read(lambda view: commit in view.history)


def _latest(view: View) -> list[str]:
    return [entry.commit for entry in islice(view.history.select(Selection()), _OFFERED)]
