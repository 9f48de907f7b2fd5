"""One person, agent or program using a store. The shell, the server, the page and the Python interface all use it."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import TYPE_CHECKING, Literal

from gitmem.cache.view import View
from gitmem.errors import GitmemError, NotFound, Refused
from gitmem.memory import remotes
from gitmem.memory.recall.beside import scopes_beside
from gitmem.model.history.changes import Change
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.remote import Remote
from gitmem.model.text import nfc, quote, quote_all
from gitmem.store.actor import Actor
from gitmem.store.hand_edits.reconcile import Adopted
from gitmem.store.lock import READER_SECONDS
from gitmem.store.scope import Scope
from gitmem.store.settings import DEFAULT_SCOPE
from gitmem.store.state import PURGES, StateFile
from gitmem.store.store import Store
from gitmem.store.write.options import Outcome, WriteOptions

if TYPE_CHECKING:  # every command makes a Caller, so each method imports the feature that it needs
    from gitmem.caller.hand_edit_watch import Watchers
    from gitmem.memory.follow.following import BroughtIn
    from gitmem.memory.sync.exchange import Synced, SyncOptions
    from gitmem.memory.upkeep.halves import RevertedParts

Exchanged = list[tuple[Remote, list["Synced"]]]

_HEAD = re.compile(r"\s*HEAD(?=(~[0-9]{0,9}|\^)*\s*$)", re.IGNORECASE)


@dataclass
class Caller:
    """Opens scopes for one front end's user, and applies the same rules to each. A name of None means the default.

    Only what `require` does with a scope that does not exist depends on the front end.
    """

    store: Store
    front_end: Literal["shell", "server", "page", "python"]
    actor: Actor
    default_scope: Callable[[], str] = lambda: DEFAULT_SCOPE
    tokens: Mapping[str, str] = field(default_factory=dict, repr=False)  # for remotes
    watchers: "Watchers | None" = None  # without them, finding hand edits takes a scan of the folder
    on_edits: Callable[[Scope, Adopted], None] = lambda scope, adopted: None
    on_followed: Callable[["BroughtIn"], None] = lambda brought: None
    project_scopes: Sequence[str] = ()  # all that a server in a project may use, the project's own first
    is_still_its_own: Callable[[Scope], bool] = lambda scope: True
    _seen: dict[str, set[str | None]] = field(default_factory=dict, init=False)  # commits, by scope
    _projects: dict[tuple[str, ...], str] = field(default_factory=dict, init=False)  # digests, by the actor's folders

    def options(self, reason: str = "", dry_run: bool = False, actor: Actor | None = None) -> WriteOptions:
        """Return the options of a write. Only a person, in the shell or on the page, can write what was purged."""
        is_person = self.front_end in ("shell", "page")
        actor = self._with_project(actor or self.actor)
        return WriteOptions(actor, reason, dry_run, check=None if is_person else partial(self._check, reason))

    def _with_project(self, actor: Actor) -> Actor:
        """Add which project the actor writes from, by which `undo` later tells its changes from other projects'."""
        try:
            places = tuple(map(os.path.abspath, actor.places))
        except OSError:  # the current folder is gone
            return actor
        if places not in self._projects:
            from gitmem.memory.projects.project import project_digest

            self._projects[places] = project_digest(self.store, places)
        return replace(actor, project=self._projects[places])

    def _check(self, reason: str, name: str, changes: list[Change]) -> None:
        if StateFile(self.store.repo, PURGES).path.exists():
            from gitmem.memory.purge.returning import refuse_purged

            refuse_purged(self.store, self.with_others(self.store.scope(name)), changes, reason)

    def scopes(self) -> list[str]:
        """List the scopes that this caller may know of, apart from deleted ones."""
        return self.store.live_scopes(self.actor.grant)

    def open(self, name: str | None = None) -> Scope:
        """Open a scope as it is. One outside the grant is refused in the same words whether or not it exists."""
        name, grant = self.default_scope() if name is None else name, self.actor.grant
        if not grant.allows(nfc(name)):
            allowed = quote_all(grant.scopes or (), 100)
            how = ". Only the user can grant another, with --allow-scope." if self.project_scopes else ""
            raise NotFound(f"This connection has no scope {quote(name)}.", f"It may use: {allowed}{how}")
        if not self.is_still_its_own(scope := self.store.scope(name)):
            raise Refused(
                f"The scope {quote(name)} has been made outside this project, whose .gitmem.toml only names it.",
                "The user can run `gitmem status` in the project, and then restart the agent.",
            )
        if scope.name not in self._seen:
            self._seen[scope.name] = {scope.tip}
        return scope

    def for_writing(self, name: str | None = None) -> Scope:
        """Open a scope, which need not exist, and commit its hand edits."""
        self._try_to_commit_edits(scope := self.open(name), None)
        if name is not None and scope.tip is None:
            from gitmem.memory.projects.project import claim_if_own

            claim_if_own(self.store, scope.name, self.actor.places)
        return scope

    def for_reading(self, name: str | None = None, even_deleted: bool = False) -> Scope:
        """Open a scope that must exist. Its hand edits are committed, unless that means waiting for another writer."""
        self._try_to_commit_edits(self.open(name), READER_SECONDS)
        return self.require(name, even_deleted)

    def for_recall(self, name: str | None = None) -> list[Scope]:
        """Open a scope for reading, then those of the setting scope.also, as far as the grant allows them."""
        first = self.for_reading(name)
        others = [scope for scope in scopes_beside(self.store, first, self.actor.grant) if scope.tip]
        for scope in others:
            self._try_to_commit_edits(self.open(scope.name), READER_SECONDS)
        return [first, *others]

    def with_others(self, scope: Scope) -> list[Scope]:
        """List a scope, and the others whose ids work where it is named: a server's own, and those of scope.also."""
        own = [self.open(name) for name in self.project_scopes[:1] if name != scope.name]
        others = dict.fromkeys([*own, *scopes_beside(self.store, scope, self.actor.grant)])
        return [scope, *(other for other in others if other.tip and not other.is_deleted)]

    def holder_of(self, key: str, name: str | None = None) -> Scope:
        """Open for writing the scope that has the fact with this id: the named one, or one that is read with it."""
        from gitmem.memory import facts_beside

        first = self.open(name)
        holder = facts_beside.holder_of(self.with_others(first), key)
        return self.for_writing(name if holder is first else holder.name)

    def saw(self, scope: Scope, commit: str | None) -> None:
        """Note the newest commit that a log or a diff has shown. If it is a hand edit, HEAD may now mean it."""
        self._seen[scope.name].add(commit)

    def require(self, name: str | None = None, even_deleted: bool = False) -> Scope:
        """Open a scope as it is, and raise NotFound unless it exists or reads as empty in this front end."""
        scope = self.open(name)
        if scope.tip or not self._reads_as_empty(name):
            scope.require(even_deleted, self.actor.grant)
        return scope

    def commit_edits(self, scope: Scope, seconds: float | None = None) -> Adopted:
        """Scan the scope's folder and commit its hand edits, waiting up to `seconds` for other writers."""
        if (adopted := scope.commit_edits(seconds=seconds)).commit:
            self.on_edits(scope, adopted)
        return adopted

    def watch(self, name: str | None = None, commit_quiet: bool = False) -> None:
        """Watch a scope's folder. With `commit_quiet`, commit the edits wherever nothing was saved for a while."""
        if self.watchers:
            self.watchers.watch(self.open(name))
            if commit_quiet:
                self.watchers.commit_quiet()

    def revert(self, scope: Scope, options: WriteOptions, revision: str, entity: str | None = None) -> "RevertedParts":
        from gitmem.memory.upkeep.undoing import revert_commit

        return revert_commit(self.store, scope, self._confined(options), self.as_seen(scope, revision), entity)

    def revert_run(
        self, scope: Scope, options: WriteOptions, run: str, entity: str | None = None, everywhere: bool = False
    ) -> "RevertedParts":
        from gitmem.memory.upkeep.undoing import revert_run

        return revert_run(self.store, scope, self._confined(options), run, entity, everywhere)

    def _confined(self, options: WriteOptions) -> WriteOptions:
        """Narrow the grant to the scopes that `open` would give, for a write that finds its scopes by itself."""
        grant = options.actor.grant
        names = grant.scopes and tuple(name for name in grant.scopes if self.is_still_its_own(self.store.scope(name)))
        return replace(options, actor=replace(options.actor, grant=grant._replace(scopes=names)))

    def restore(self, scope: Scope, options: WriteOptions, name: str, revision: str | None) -> Outcome[LogEntry]:
        from gitmem.memory.history.restore import restore_one

        return restore_one(scope, options, name, None if revision is None else self.as_seen(scope, revision))

    def bring_in_followed(self, scope: str | None = None) -> None:
        """Import what has changed in the sources that are followed into this scope, or into any of the grant."""
        from gitmem.memory.follow import following

        for one in following.bring_in(self.store, self.actor.grant, scope and self.open(scope).name):
            self.on_followed(one)

    def syncable(self, scope: str | None = None) -> list[str | None]:
        """List this scope, or those of the grant, as far as a remote carries them. None stands for all scopes."""
        known = remotes.list_remotes(self.store)
        wanted: Sequence[str | None] = (self.actor.grant.scopes or [None]) if scope is None else [self.open(scope).name]
        return [name for name in wanted if any(name is None or remote.carries(name) for remote in known)]

    def sync(
        self,
        scope: str | None = None,
        remote: str | None = None,
        pull: bool = True,
        push: bool = True,
        purged: bool = False,
    ) -> Exchanged:
        """Commit hand edits, and exchange a scope or all with a remote or all. Failures are in the results.

        A sync in both directions first brings in the followed sources.
        """
        from gitmem.memory.sync.exchange import SyncOptions

        with self.store.in_use():
            if self.store.lock.is_held:
                raise Refused("A sync cannot be part of a transaction.", "Sync after the block.")
        if pull and push:
            self.bring_in_followed(scope)
        wanted = self.syncable(scope) if self.actor.is_agent else [scope]
        if not wanted:
            raise NotFound("There is no remote to sync that with.", "A person can add one with `gitmem remote add`.")
        exchanged: Exchanged = []
        for name in wanted:
            options = SyncOptions(self.actor, pull, push, name, purged, self.tokens)
            exchanged += self._exchange(remotes.choose_remotes(self.store, remote, name), options)
        return exchanged

    def _exchange(self, chosen: Sequence[Remote], options: "SyncOptions") -> Iterator[tuple[Remote, list["Synced"]]]:
        from gitmem.memory.sync.run import sync_remotes

        names = [name for name in self.store.scopes() if options.scope is None or nfc(options.scope) == name]
        carried = [self.open(name) for name in names if any(remote.carries(name) for remote in chosen)]
        for scope in carried:
            with suppress(GitmemError):  # what is committed can still be synced, and `status` reports the rest
                self.commit_edits(scope)
        for remote, results in sync_remotes(self.store, chosen, options):
            yield remote, [one for one in results if not one.scope or self.actor.grant.allows(one.scope)]

    def _try_to_commit_edits(self, scope: Scope, seconds: float | None) -> None:
        with suppress(GitmemError):  # a read can go on without them, a write meets the same cause, `status` reports it
            if self.watchers:
                self.watchers.commit(scope, seconds)
            else:
                self.commit_edits(scope, seconds)

    def _reads_as_empty(self, name: str | None) -> bool:
        if self.front_end == "shell":  # not where a mistyped --scope would look like no memory
            settings = self.store.settings
            if name is None and (settings.scopes("scope.also") or settings.is_on("scope.per_project")):
                return True  # a project before its first write
            return name in (None, DEFAULT_SCOPE) and not self.store.scopes()
        if self.front_end == "server":  # its own scope, as the official server's file does before the first write
            return name is None or nfc(name) in (self.default_scope(), *self.project_scopes)
        return True

    def as_seen(self, scope: Scope, revision: str) -> str:
        """Return the revision, with HEAD replaced by the commit before any hand edits that this caller has not seen."""
        if found := _HEAD.match(revision):
            head = scope.read(lambda view: _before_hand_edits(view, self._seen[scope.name]))
            if head and head != scope.tip:
                return head + revision[found.end() :]
        return revision


def _before_hand_edits(view: View, seen: set[str | None]) -> str | None:
    """Step back from the tip over this machine's hand edits, but not past a commit that was seen."""
    made_here = cache(lambda: {one.now for one in view.local.own_commits()})
    commit = view.tip
    while commit and commit not in seen:
        entry = view.resolve(commit)
        if entry.message.op not in ("edit", "recover") or commit not in made_here():
            break
        commit = entry.parent
    return commit
