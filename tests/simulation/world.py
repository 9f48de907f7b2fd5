"""Real stores and real remotes, each checked against the ledger after everything that happens to it."""

import itertools
import re
from contextlib import contextmanager

from simulation.ledger import RETRACTED, Ledger, Seen
from support import assert_git_agrees, git

from gitmem.memory import remotes
from gitmem.memory.repair import doctor
from gitmem.memory.sync.exchange import SyncOptions
from gitmem.memory.sync.run import sync_remote
from gitmem.memory.transfer import exports
from gitmem.store.actor import Actor
from gitmem.store.store import Store
from gitmem.store.write.options import WriteOptions

SCOPES = ("main", "fork")


def options():
    return WriteOptions(Actor("simulation"))


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.store = Store(folder)
        self.made_here = set()  # the runs of its commits

    def restart(self):
        self.store.close()
        self.store = Store(self.folder)


class World:
    def __init__(self, folder, machines=3, hubs=2):
        self.folder = folder
        self.ledger = Ledger()
        self.known = {None: frozenset()}  # by commit
        self.effects = {}  # by commit, the items that it added and removed
        self.hand_edits = set()  # the runs of the commits that may be called hand edits, or recoveries
        self.story = []
        self._numbers = itertools.count(1)
        self.machines = [Machine(folder / f"machine-{number}") for number in range(machines)]
        self.hubs = [folder / f"hub-{number}.git" for number in range(hubs)]
        for hub in self.hubs:
            git(folder, "init", "--bare", "--template=", hub.name)
            for machine in self.machines:
                remotes.add_remote(machine.store, hub.stem, str(hub), None)

    def close(self):
        for machine in self.machines:
            machine.store.close()

    def fresh(self, kind):
        return f"{kind}{next(self._numbers)}"

    def tell(self, scope, text):
        self.story.append(f"{scope.store.root.name} {scope.name}: {text}")

    def see(self, scope):
        return Seen(exports.everything(scope))

    def hub_tip(self, hub, scope):
        return git(hub, "for-each-ref", "--format=%(objectname)", f"refs/heads/gitmem/{scope}").strip() or None

    @contextmanager
    def changing(self, scope, added=(), removed=()):
        """The block is a write that has been acknowledged, and is meant to do just this."""
        before, known = scope.tip, self.known[scope.tip]
        yield
        self.check(scope, self.ledger.record(known, added, removed))
        if scope.tip != before:
            self.effects[scope.tip] = set(added), set(removed)

    def accept(self, scope, known, before):
        """Take it that whoever has just changed the scope meant all of that. Returns what came and what went."""
        seen = self.see(scope)
        self.ledger.unchecked.update(item for item, places in seen.places.items() if len(places) > 1)
        added, removed = seen.items - before.items, before.items - seen.items
        return self.ledger.record(known, added, removed), added, removed

    def check(self, scope, known, decisions=(), trusting=False):
        """Compare the scope with what is known there, as the next command would find it.

        A fault is forgiven if one of `reports` tells of it, or if `trusting`, where it was stock git that merged.
        """
        scope.commit_edits()
        for identities in _joined_by(decisions):
            self.ledger.join(*identities)
        for fault in self.ledger.faults(known, self.see(scope)):
            assert trusting or _is_reported(fault, decisions), f"{fault}, with the reports {list(map(str, decisions))}"
            known = self._forgive(fault, known)
        self.known[scope.tip] = known
        for op in ("edit", "recover"):
            runs = scope.read(lambda view, op=op: {e.message.run for e in view.history.select(op=op)})
            assert runs <= self.hand_edits, f"a commit is called {op}, and nobody touched the folder"

    def check_rewrite(self, commit, seen, known, squashed):
        """Stock git has made `commit`, on top of what is `known`, from other commits that leave no trace.

        Only what it changes can be known from it. What git's merge by lines has made of that counts as meant.
        """
        expected = self.ledger.expected(known)
        differing = {item for item in seen.items | expected.keys() if expected.get(item, False) != (item in seen.items)}
        known |= self.ledger.about(squashed, differing)
        for fault in self.ledger.faults(known, seen):
            known = self._forgive(fault, known)
        self.known[commit] = known

    def check_copy(self, scope, before, ours, theirs, source, decisions):
        """A squashed merge must be right, though only what it changes is known afterwards. Retractions stay behind."""
        retracted = {item.removeprefix(RETRACTED) for item in source.items if item.startswith(RETRACTED)} - before.items
        theirs -= self.ledger.about(theirs, retracted | {RETRACTED + item for item in retracted})
        self.check(scope, ours | theirs, decisions)
        self.known[scope.tip] = ours | self.ledger.about(self.known[scope.tip], before.items ^ self.see(scope).items)

    def check_restored(self, scope, states):
        """All that the restored branch had is there. A folder that was copied later may add what was done since."""
        scope.commit_edits()
        head = scope.read(lambda view: view.resolve("HEAD"))
        if scope.tip in self.known:
            return self.check(scope, self.known[scope.tip])
        assert head.message.op == "recover", f"the restored folder was taken for a hand edit: {head.message.subject}"
        self.allow_hand_edit(scope)
        known, seen = self.known[head.parent], self.see(scope)
        old, new = scope.read(lambda view: view.changes(head.parent, head.commit))
        for name in old.keys() & new.keys():  # a file cannot show that its name has passed to another entity
            self.ledger.join(old[name].type, new[name].type)
        for fault in self.ledger.faults(known, seen):
            is_back = fault.kind != "lost"
            assert any((fault.item in state) == is_back for state in states), f"{fault} after a restore"
            known = self._forgive(fault, known)
        assert self.decisions(scope), "a recovery is not reported"
        return self.check(scope, known)

    def allow_hand_edit(self, scope):
        self.hand_edits.add(scope.read(lambda view: view.resolve("HEAD").message.run))

    def decisions(self, scope):
        """All that `gitmem conflicts` has ever had to show."""
        return set(scope.read(lambda view: [(entry.commit, report) for entry, report in view.history.decisions()]))

    def sync(self, machine, hub, pull_only=False):
        scopes = [machine.store.scope(name) for name in SCOPES]
        known = [self.known[scope.tip] | self.known[self.hub_tip(hub, scope.name)] for scope in scopes]
        earlier = [self.decisions(scope) for scope in scopes]
        (remote,) = remotes.choose_remotes(machine.store, hub.stem)
        results = sync_remote(machine.store, remote, SyncOptions(options().actor, push=not pull_only))
        assert [result.error for result in results if result.error] == []
        for scope, both, old in zip(scopes, known, earlier, strict=True):
            if scope.tip:
                self.check(scope, both, [report for _, report in self.decisions(scope) - old])

    def settle(self):
        """Sync until all is quiet. The replicas must then agree, and be sound."""
        self.story.append("everyone syncs")
        first = self.machines[0]
        self.sync(first, self.hubs[1])
        for machine in (*self.machines, *self.machines[:-1]):
            self.sync(machine, self.hubs[0])
        for name in first.store.scopes():
            tips = {machine.store.scope(name).tip for machine in self.machines}
            assert tips == {self.hub_tip(self.hubs[0], name)}, "the replicas have not converged"
        for machine in self.machines:
            machine.restart()
            findings = [one.finding for one in doctor.check(machine.store, False, {}, offline=True)]
            assert [finding.problem for finding in findings if not finding.is_harmless] == []
            for name in machine.store.scopes():
                assert_git_agrees(machine.store.scope(name).path)

    def _forgive(self, fault, known):
        ledger = self.ledger
        if fault.kind in ("lost", "back"):
            return ledger.record(known, **{"removed" if fault.kind == "lost" else "added": [fault.item]})
        if fault.kind == "misplaced":
            ledger.join(ledger.owners[fault.item], fault.places[0].identity)
        elif fault.kind == "misdirected":
            del ledger.targets[fault.item]
        else:
            ledger.unchecked.add(fault.item)
        return known


def _joined_by(decisions):
    """A merge that makes one entity of two says which types it chose between."""
    return [
        one.decision.split('"')[1::2] for one in decisions if one.decision.startswith("its type was changed on both")
    ]


def _is_reported(fault, decisions):
    """A loss is forgiven only if a decision names the very item, and a revival only by one about contents."""
    fact = fault.item.removeprefix(RETRACTED)
    names = {name for place in fault.places for name in (place.name, place.target)}
    if fault.kind == "lost" and fact == fault.item:
        return any(re.search(rf'"{re.escape(fact)}\b.*stays removed', one.decision) for one in decisions)
    own = [one.decision for one in decisions if one.entity in names]
    return any(fault.kind != "back" or not re.match("its (name|path) was changed", text) for text in own)
