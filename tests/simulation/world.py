"""Real stores and real remotes, each checked against the ledger after everything that happens to it."""

import itertools
from collections import defaultdict
from contextlib import contextmanager

from dulwich.refs import DiskRefsContainer
from simulation.excuses import is_reported
from simulation.ledger import NOTED, PINNED, RETRACTED, Ledger, Seen, subject
from support import assert_git_agrees, git

from gitmem.memory import conflicts, remotes
from gitmem.memory.export import exports
from gitmem.memory.repair import doctor
from gitmem.memory.sync.exchange import SyncOptions
from gitmem.memory.sync.run import sync_remote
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
    def __init__(self, folder, name_pool, machines=3, hubs=2):
        self.folder = folder
        self.name_pool = name_pool
        self.ledger = Ledger()
        self.known = {None: frozenset()}  # by commit
        self.effects = {}  # by commit, the items that it added and removed
        self.hand_edits = set()  # the runs of the commits that may be called hand edits, or recoveries
        self.names = defaultdict(set)  # that each identity has been seen with
        self.copied = set()  # the identities that have been moved to another scope
        self.is_rewritten = False  # some history has been squashed, flattened or rebased
        self.is_flattened = False
        self.answers = []  # to conflicts: the event that shows it, and the items that it kept and that it dropped
        self.story = []
        self._seen = {}  # by commit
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
        return f"{kind}{next(self._numbers):03}"

    def tell(self, scope, text):
        self.story.append(f"{scope.store.root.name} {scope.name}: {text}")

    def see(self, scope):
        if (tip := scope.tip) not in self._seen:
            self._seen[tip] = seen = Seen(exports.everything(scope))
            for name, identity in seen.identities.items():
                self.names[identity].add(name)
        return self._seen[tip]

    def hub_tip(self, hub, scope):
        return DiskRefsContainer(str(hub)).as_dict().get(f"refs/heads/gitmem/{scope}".encode(), b"").decode() or None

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
        self.ledger.unchecked.update(subject(item) for item, places in seen.places.items() if len(places) > 1)
        added, removed = seen.items - before.items, before.items - seen.items
        return self.ledger.record(known, added, removed), added, removed

    def check(self, scope, known, decisions=(), trusting=False, shared=None):
        """Compare the scope with what is known there, as the next command would find it.

        A fault is forgiven if one of `decisions` tells of it, or if `trusting`, where it was stock git that merged.
        After a merge, `shared` is what both its sides knew.
        """
        scope.commit_edits()
        self._check_joins(seen := self.see(scope), shared)
        for fault in self.ledger.faults(known, seen):
            names = self.names[self.ledger.owners.get(fault.item)]
            is_excused = trusting or is_reported(fault, decisions, names) or self._are_rivals(scope, fault)
            assert is_excused, f"{fault}, with the reports {list(map(str, decisions))}"
            known = self._forgive(fault, known)
        self._check_answers(seen, known)
        self.known[scope.tip] = known
        for op in ("edit", "recover"):
            runs = scope.read(lambda view, op=op: {e.message.run for e in view.history.select(op=op)})
            assert runs <= self.hand_edits, f"a commit is called {op}, and nobody touched the folder"

    def _check_joins(self, seen, shared):
        """Two entities become one if someone merges them, or if two sides of a merge have just made them namesakes."""
        for entity in seen.entities.values():
            own, *others = entity.ids
            for other in (one for one in others if not self.ledger.is_same(own, one)):
                kin = (
                    [one for one in entity.ids if self.ledger.is_same(one, other)],
                    [one for one in entity.ids if not self.ledger.is_same(one, other)],
                )
                names, other_names = (set().union(*(self.names[one] for one in some)) for some in kin)
                is_new = shared is not None and not self.ledger.about(shared, {NOTED + other})
                assert is_new, f"kind='fused': {entity.name} is two entities, and one has a history of its own"
                assert names & other_names, f"kind='fused': {entity.name} is two entities that had no name in common"
                self.ledger.join(own, other)

    def _are_rivals(self, scope, fault):
        """Two corrections of one fact both stay, and are listed though no commit reports them.

        Where history was flattened, nothing shows that one of them ever had another wording.
        """
        wordings = {
            item for item in self.see(scope).items if item.startswith("wording") and subject(item) == fault.item
        }
        if fault.kind != "twice" or len(wordings) != len(fault.places):
            return False
        return self.is_flattened or is_reported(fault, [one.decision for one in conflicts.waiting(scope)])

    def _check_answers(self, seen, known):
        given = [(kept, dropped) for note, kept, dropped in self.answers if self.ledger.about(known, {note})]
        for (kept, dropped), (other_kept, other_dropped) in itertools.combinations(given, 2):
            if (one := kept & other_dropped) and (other := other_kept & dropped):
                both, expected = one | other, self.ledger.expected(known)
                removals = [event for event in self.ledger.events if event.item in both and not event.present]
                is_open = len(removals) == len(both) and all(expected.get(item, False) is None for item in both)
                assert both & (seen.items | self.ledger.unchecked) or not is_open, f"kind='both gone': {both}"

    def check_rewrite(self, commit, seen, known, squashed):
        """Stock git has made `commit`, on top of what is `known`, from other commits that leave no trace.

        Only what it changes can be known from it. What git's merge by lines has made of that counts as meant.
        """
        expected, self.is_rewritten = self.ledger.expected(known), True
        differing = {item for item in seen.items | expected.keys() if expected.get(item, False) != (item in seen.items)}
        known |= self.ledger.about(squashed, differing)
        for fault in self.ledger.faults(known, seen):
            known = self._forgive(fault, known)
        self.known[commit] = known

    def check_copy(self, scope, before, ours, theirs, source, decisions):
        """A squashed merge must be right, though only what it changes is known afterwards. Retractions stay behind."""
        retracted = {item.removeprefix(RETRACTED) for item in source.items if item.startswith(RETRACTED)} - before.items
        theirs -= self.ledger.about(
            theirs, {event.item for event in self.ledger.events if subject(event.item) in retracted}
        )
        self.check(scope, ours | theirs, decisions, shared=ours & theirs)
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
        for fault in self.ledger.faults(known, seen):
            is_back = fault.kind != "lost"
            assert fault.kind != "misplaced", f"{fault} after a restore"
            assert any((fault.item in state) == is_back for state in states), f"{fault} after a restore"
            known = self._forgive(fault, known)
        assert self.decisions(scope), "a recovery is not reported"
        return self.check(scope, known)

    def allow_hand_edit(self, scope):
        self.hand_edits.add(scope.read(lambda view: view.resolve("HEAD").message.run))

    def decisions(self, scope):
        """All that `gitmem conflicts` has ever had to show."""
        return set(
            scope.read(lambda view: [((entry.time, entry.message.run), one) for entry, one in view.history.decisions()])
        )

    def sync(self, machine, hub, pull_only=False, exchange=None):
        scopes = [machine.store.scope(name) for name in SCOPES]
        sides = [(self.known[scope.tip], self.known[self.hub_tip(hub, scope.name)]) for scope in scopes]
        earlier = [self.decisions(scope) for scope in scopes]
        if exchange:
            exchange(machine, hub)
        else:
            (remote,) = remotes.choose_remotes(machine.store, hub.stem)
            results = sync_remote(machine.store, remote, SyncOptions(options().actor, push=not pull_only))
            assert [result.error for result in results if result.error] == []
        for scope, (ours, theirs), old in zip(scopes, sides, earlier, strict=True):
            if scope.tip:
                reports = [report for _, report in self.decisions(scope) - old]
                self.check(scope, ours | theirs, reports, shared=ours & theirs)

    def settle(self):
        """Sync until all is quiet. The replicas must then agree, and be sound."""
        self.story.append("everyone syncs")
        first = self.machines[0]
        self.sync(first, self.hubs[1])
        for machine in (*self.machines, *self.machines[:-1]):
            self.sync(machine, self.hubs[0])
        if first.store.tips() != self.machines[-1].store.tips():  # a pull has added a report on stock git's work
            for machine in (self.machines[-1], *self.machines[:-1]):
                self.sync(machine, self.hubs[0])
        for name in first.store.scopes():
            tips = {machine.store.scope(name).tip for machine in self.machines}
            assert tips == {self.hub_tip(self.hubs[0], name)}, "the replicas have not converged"
            asked = {frozenset(one.decision for one in conflicts.waiting(m.store.scope(name))) for m in self.machines}
            assert len(asked) == 1, "the machines list different conflicts"
        for machine in self.machines:
            machine.restart()
            findings = [one.finding for one in doctor.check(machine.store, False, {}, offline=True)]
            problems = [finding.problem for finding in findings if not finding.is_harmless]
            assert not problems, problems
            for name in machine.store.scopes():
                assert_git_agrees(machine.store.scope(name).path)

    def _forgive(self, fault, known):
        ledger = self.ledger
        if fault.item.startswith(PINNED):  # a merge with no base may have had to choose, and a later one know better
            ledger.unmarked.add(subject(fault.item))
        if fault.kind in ("lost", "back"):
            return ledger.record(known, **{"removed" if fault.kind == "lost" else "added": [fault.item]})
        if fault.kind == "misplaced":
            ledger.join(ledger.owners[fault.item], fault.places[0].identity)
        elif fault.kind == "misdirected":
            del ledger.targets[fault.item]
        else:
            ledger.unchecked.add(subject(fault.item))
        return known
