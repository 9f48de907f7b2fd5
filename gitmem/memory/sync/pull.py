"""Fetching a remote's scopes, checking them, and merging them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

from gitmem.disk.batch import Batch
from gitmem.errors import BadInput, GitmemError, Refused
from gitmem.git.commits import Commit, in_order
from gitmem.git.pack.deltas import PackItems, pack_records
from gitmem.git.pack.write import install_pack, write_pack
from gitmem.git.refs import branch, checkpoints, team_mark
from gitmem.git.remote import transport
from gitmem.git.remote.layout import RemoteRefs
from gitmem.git.remote.quarantine import Quarantine
from gitmem.memory.conflicts import rival_replacements
from gitmem.memory.history.as_of import create_checkpoint
from gitmem.memory.purge.returning import purged_in
from gitmem.memory.purge.run import Lacking, adopt_purge, purge_again
from gitmem.memory.sync.exchange import Exchange, Refs, Synced, checkpoints_in, scopes_in
from gitmem.memory.sync.stray_links import by_stock_git, report_stray_links
from gitmem.memory.team.arrivals import mark_as_a_teams, note_arrivals
from gitmem.model import manifest
from gitmem.model.history import message
from gitmem.model.paths import twin_of
from gitmem.model.remote import AS_BRANCHES, AS_GUEST
from gitmem.model.text import count, quote
from gitmem.store.claims import read_claims, refuse_unvouched_reader, write_claims
from gitmem.store.merge.commits import merge_commit
from gitmem.store.merge.purge_check import stale_here, stale_there, superseded
from gitmem.store.scope import Scope
from gitmem.store.write.draft import Draft
from gitmem.store.write.options import WriteOptions

_OFFERED = 16  # of each scope's latest commits, to spare the remote sending what we have


class _Arrival(NamedTuple):
    tip: str
    commits: list[Commit]  # those that the scope lacks
    objects: PackItems
    instead_of: str | None = None  # the tip of a deleted scope here, which was another project's


def pull(exchange: Exchange) -> RemoteRefs:
    """Fetch and merge the scopes that the exchange covers, and return the remote's refs."""
    with _fetched(exchange) as fetched:
        fetched.take()
        return fetched.refs


def look_for_purges(exchange: Exchange) -> None:
    """Fetch without changing anything here, and fail each scope where one side has purged what the other has."""
    with _fetched(exchange) as fetched:
        fetched.refuse_outdated()


@contextmanager
def _fetched(exchange: Exchange) -> Iterator["_Fetched"]:
    store, last_purge = exchange.store, exchange.store.purge_journal.latest

    def wanted(refs: Refs) -> Iterator[str]:
        for name, tip in scopes_in(refs).items():
            with suppress(GitmemError):  # the scope's own turn reports it
                if exchange.bears_on(name):
                    known = store.repo.refs.names(checkpoints(name))
                    marks = (target for mark, target in checkpoints_in(refs, name).items() if mark not in known)
                    scope = store.scope(name)
                    yield from (commit for commit in (tip, *marks) if commit != scope.tip and not scope.has(commit))

    offers: list[str | None] = []
    for name in filter(exchange.remote.carries, store.scopes()):
        with suppress(GitmemError):  # offers only make the download smaller
            scope, tracked = store.scope(name), store.repo.refs.get(exchange.remote.tracking_ref(name))
            offers.append(tracked)
            if tracked != scope.tip:
                offers += scope.read(lambda view: [entry.commit for entry in islice(view.history.select(), _OFFERED)])
    with store.repo.workshop() as folder, open(folder / "fetched", "w+b") as pack:
        refs = transport.fetch(exchange.connection, wanted, dict.fromkeys(filter(None, offers)), pack)
        with closing(Quarantine(store.repo, folder, pack)) as incoming:
            yield _Fetched(exchange, refs, incoming, folder, last_purge)


def _outside_parents(commits: list[Commit]) -> set[str]:
    return {parent for commit in commits for parent in commit.parents} - {commit.id for commit in commits}


class _Fetched:
    def __init__(
        self, exchange: Exchange, refs: RemoteRefs, incoming: Quarantine, folder: Path, last_purge: object
    ) -> None:
        self.refs = refs
        self._exchange = exchange
        self._store = exchange.store
        self._incoming = incoming
        self._folder = folder
        self._last_purge = last_purge  # before the fetch
        self._tips = {name: tip for name, tip in scopes_in(refs).items() if exchange.bears_on(name)}
        self._arrivals: dict[str, _Arrival] = {}
        # For each scope that a purge has split: our outdated commits and the remote's, with their replacements.
        self._outdated: dict[str, tuple[Refs, Refs]] = {}
        here = self._store.scopes()
        for name, tip in self._tips.items():
            with self._reporting(name):
                if twin := twin_of(name, here):
                    raise Refused(
                        f"Some file systems cannot tell the remote's scope {quote(name)} from {quote(twin)} here.",
                        f"Have the remote carry other scopes, or clone it with --scope {name} into another --dir.",
                    )
                self._inspect(self._store.scope(name), tip)
        # A scope that is new here may be a fork of one that is not.
        new = sorted(self._arrivals.keys() - here)
        for other, name in product(here, new):
            with self._reporting(name):
                self._note_purge(name, self._store.scope(other))

    def take(self) -> None:
        exchange = self._exchange
        lacking = self._returning()
        for name, more in (self._adopt_purge() if self._outdated and exchange.options.purged else {}).items():
            lacking[name] = lacking.get(name, more).union(more)
        self.refuse_outdated()
        if not exchange.options.purged:
            self._withhold(lacking.keys() & self._arrivals.keys())
            lacking = {}
        for name in sorted({*exchange.scopes(), *self._tips}):
            if exchange.covers(name) and (name in self._arrivals or not exchange.has_failed(name)):
                with exchange.result(name) as result:
                    self._take(self._store.scope(name), result)
        for name in filter(exchange.covers, lacking):
            with exchange.result(name) as result:
                purge_again(self._store, scope := self._store.scope(name), lacking[name])
                result.commit = scope.tip
                result.warnings.append("A purge of yours was made again in that history. Run `gitmem push --purged`.")

    def _returning(self) -> dict[str, Lacking]:
        """Find what was purged here and has been written again, for each scope whose remote has had that purge."""
        found = {}
        for name, arrival in self._arrivals.items():
            if self._exchange.covers(name) and not (name in self._outdated and self._outdated[name][1]):
                found[name] = purged_in(self._store, self._store.scope(name), arrival.commits, self._incoming.read)
        return {name: one for name, one in found.items() if any(one)}

    def _withhold(self, names: set[str]) -> None:
        for name in names:
            del self._arrivals[name]
            with self._exchange.result(name):
                raise Refused(
                    f"Someone has written to {name} what was purged here, so nothing of that scope was pulled.",
                    "`gitmem pull --purged` takes their commits in and purges it again. "
                    "To accept it instead, save it yourself with `gitmem remember`.",
                )

    def refuse_outdated(self) -> None:
        old = {commit for ours, _ in self._outdated.values() for commit in ours}
        # A fork has the old commits too, and must not bring them back to the remote.
        forks = [name for name in self._exchange.scopes() if any(self._store.scope(name).has(one) for one in old)]
        for name in {*self._outdated, *forks}:
            self._arrivals.pop(name, None)
            with self._exchange.result(name):
                is_here = name in forks or self._outdated[name][0]
                raise stale_here(name) if is_here else stale_there(name)

    def _reporting(self, name: str) -> AbstractContextManager[object]:
        """Record a failure. A scope outside the exchange is only searched for purges, and has no result to fail."""
        return self._exchange.result(name) if self._exchange.covers(name) else suppress(GitmemError)

    def _inspect(self, scope: Scope, tip: str) -> None:
        new = tip != scope.tip and scope.read(lambda view: in_order([tip], self._incoming.commit, view.history))
        if not new:
            return
        self._refuse_foreign_history(scope, new)
        objects = self._incoming.checked(tip, new, scope.tip)
        instead_of = self._namesake_to_replace(scope, new)
        note_arrivals(scope, new, team_mark(scope.name) in self.refs)
        self._arrivals[scope.name] = _Arrival(tip, new, objects, instead_of)
        if scope.tip:
            self._note_purge(scope.name, scope)

    def _refuse_foreign_history(self, scope: Scope, new: list[Commit]) -> None:
        """Refuse a history that did not begin as a scope, such as code, unless gitmem has since built on it."""
        foreign: set[str] = set()
        for commit in new:
            is_foreign_root = not commit.parents and self._incoming.manifest_of(commit) is None
            if (is_foreign_root or foreign.intersection(commit.parents)) and not message.parse(commit.message).op:
                foreign.add(commit.id)
        if new[-1].id in foreign:
            ref = self.refs.name_there(branch(scope.name))
            raise Refused(
                f"The remote's {ref} holds a history that is no gitmem scope, such as code. It was not merged.",
                "Delete that ref there with `git push --delete`, and sync again to put the memory back.",
            )

    def _namesake_to_replace(self, scope: Scope, new: list[Commit]) -> str | None:
        """Refuse a scope that another machine made for another project, unless the one here has made way for it."""
        if self._exchange.remote.project or _outside_parents(new):
            return None  # a person has agreed to share it, or the two have been merged before
        theirs = manifest.parse(self._incoming.manifest_of(new[-1]) or b"").projects(scope.name)
        if not theirs and scope.tip:
            refuse_unvouched_reader(self._store.repo, scope.name)
        if not theirs or not (ours := scope.made_for()) or ours & theirs:
            return None
        others = (self._store.scope(name) for name in self._store.scopes() if name != scope.name)
        last_live = scope.read(lambda view: view.resolve("HEAD").parent) or ""
        if scope.is_deleted and any(other.has(last_live) for other in others):
            return scope.tip
        raise Refused(
            f"The remote's {quote(scope.name)} was made for another project than the one here. They were not merged.",
            f"Give the one here another name. In its project: gitmem scope fork {scope.name} NEW; "
            f"gitmem scope use NEW; gitmem scope delete {scope.name}",
        )

    def _note_purge(self, name: str, here: Scope) -> None:
        """Note if a purge has split what arrives for this name from a history here."""
        ours, theirs = here.read(lambda view: superseded(view, self._arrivals[name].commits))
        if not (ours or theirs):  # a reset may have left the old commits outside every scope
            replaced = ((old, new.id) for new in self._arrivals[name].commits for old in new.replaces)
            left = {old: new for old, new in replaced if old in self._store.repo.objects}
            scopes = list(map(self._store.scope, self._store.scopes() if left else ()))
            ours = {old: new for old, new in left.items() if not any(scope.has(old) for scope in scopes)}
        if ours or theirs:
            self._outdated[name] = ours, theirs

    def _adopt_purge(self) -> dict[str, Lacking]:
        """Adopt the purge. Return what the new history has that was purged here."""
        exchange, names = self._exchange, list(self._outdated)
        ours = {old: new for replaced, _ in self._outdated.values() for old, new in replaced.items()}
        theirs = {old: new for _, replaced in self._outdated.values() for old, new in replaced.items()}
        tips = {exchange.remote.tracking_ref(name): arrival.tip for name, arrival in self._arrivals.items()}
        objects = {name: item for arrival in self._arrivals.values() for name, item in arrival.objects.items()}
        has_purged_apart = any(
            self._store.repo.commit(mine).replaces.keys() & self._incoming.commit(new).replaces
            for mine, new in ours.items()
            if mine not in self._incoming.commit(new).replaces
        )
        remarks, rewritten, lacking = adopt_purge(self._store, self._packed(objects), ours, theirs, tips, names)
        self._last_purge = self._store.purge_journal.latest
        for name, arrival in self._arrivals.items():
            tip = self._store.repo.refs.get(exchange.remote.tracking_ref(name)) or arrival.tip
            self._arrivals[name] = arrival._replace(tip=tip, objects={})
        self._outdated.clear()
        for name in names:
            warnings = exchange.results.setdefault(name, Synced(exchange.remote.name, name)).warnings
            warnings.append(f"{name} now has only the purged history.")
            if rewritten:
                warnings.append(f"What was purged was also taken out of {count(rewritten, 'later commit')}.")
            if theirs:
                warnings.append("The remote still has the old one. Replace it with `gitmem push --purged`.")
            if has_purged_apart and not lacking:
                warnings.append("That history may lack a purge that was made here. Run yours again.")
        exchange.results[names[0]].warnings += remarks
        return lacking

    def _take(self, scope: Scope, result: Synced) -> None:
        is_marked_there = scope.name in self._tips and team_mark(scope.name) in self.refs
        if arrival := self._arrivals.get(scope.name):
            last_seen = self._store.repo.refs.get(self._exchange.remote.tracking_ref(scope.name))
            # An earlier pull may have stored all this, and then had its merge refused.
            admit = self._packed({} if last_seen == arrival.tip else arrival.objects)
            with self._store.locked(), Batch(self._store.repo.scratch) as batch:
                admit(batch)
                self._exchange.track(scope.name, arrival.tip)
                result.is_new |= scope.start_from(arrival.tip, arrival.instead_of)
                if self._exchange.remote.is_for_team or is_marked_there:
                    mark_as_a_teams(scope)
                if arrival.instead_of:  # the name is another project's now
                    repo = self._store.repo
                    write_claims(repo, (claim for claim in read_claims(repo) if claim.scope != scope.name))
            self._merge(scope, arrival, last_seen, result)
        else:
            self._exchange.track(scope.name, self._tips.get(scope.name))
            if is_marked_there:
                mark_as_a_teams(scope)
        result.commit = scope.tip
        result.found_under = tuple(one for one in (AS_GUEST, AS_BRANCHES) if one + scope.name in self.refs.advertised)
        if len(result.found_under) > 1:
            result.warnings.append(
                f"It also has the branch gitmem/{scope.name}, which is no longer read. "
                "What an older gitmem wrote there arrives once that is upgraded. `gitmem share` then removes it."
            )
        known = self._store.repo.refs.names(checkpoints(scope.name))
        for mark, target in checkpoints_in(self.refs, scope.name).items():
            if mark not in known and scope.has(commit := self._incoming.peeled(target)):
                try:
                    create_checkpoint(scope, mark, commit)
                except (BadInput, Refused) as error:
                    result.warnings.append(f"A checkpoint was left out. {error.cause}")

    def _merge(self, scope: Scope, arrival: _Arrival, last_seen: str | None, result: Synced) -> None:
        def change(draft: Draft) -> None:
            self._check_no_purge_since()
            known = last_seen if last_seen in draft.view.history else None
            merge_commit(draft, arrival.tip, replica=True, last_seen=known)
            draft.subject = f"Merge {arrival.tip[:8]} from {self._exchange.remote.name}"

        if scope.read(lambda view: view.snapshot(arrival.tip).manifest().deleted):
            scope.commit_edits()  # a hand edit is a write, and keeps the scope
        options = WriteOptions(self._exchange.options.actor)
        outcome = scope.write("pull", options, change)
        result.received += len(arrival.commits)
        result.changes += outcome.changes
        result.decisions += outcome.decisions
        if outcome.commit:
            rivals = scope.read(lambda view: list(rival_replacements(view)))
            result.decisions += [one.decision for one in rivals if one.merge.commit == outcome.commit]
            if by_hand := by_stock_git(arrival.commits):
                result.decisions += report_stray_links(scope, options, by_hand).decisions
        result.warnings += outcome.warnings

    def _packed(self, items: PackItems) -> Callable[[Batch], None]:
        """Pack the objects, without the lock. Return a function that installs the pack, marked until a batch ends."""
        stem = str(self._folder / "checked")
        if items:
            write_pack(stem, len(items), pack_records(items, self._incoming.read))

        def admit(marked_until: Batch) -> None:
            with self._store.locked():
                self._check_no_purge_since()
                if items:
                    install_pack(stem, self._store.repo.git_dir / "objects" / "pack", marked_until)

        return admit

    def _check_no_purge_since(self) -> None:
        """Refuse after a purge here, as what arrived was judged against the old history and may hold what is purged."""
        if self._store.purge_journal.latest != self._last_purge:
            raise Refused("Something was purged here in the middle of the pull.", "Pull again.")
