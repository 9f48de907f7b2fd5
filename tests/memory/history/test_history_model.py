"""Random writes, reverts and restores, against a plain model that knows only sets."""

import shutil
import tempfile

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from support import OPTIONS, create, delete, observe, relate

from gitmem.memory import graph
from gitmem.memory.history.as_of import as_of
from gitmem.memory.history.restore import restore_all, restore_one
from gitmem.memory.history.revert import revert_commit
from gitmem.store.store import Store

RESTORED = "whatever changed the item last"
choices = st.integers(0, 1000)


def state_of(readable):
    """As a set of ("entity", name), ("fact", name, text) and ("relation", source, target, type)."""
    found = graph.read_graph(readable)
    return frozenset(
        [("entity", one["name"]) for one in found["entities"]]
        + [("fact", one["name"], text) for one in found["entities"] for text in one["observations"]]
        + [("relation", one["from"], one["to"], one["relationType"]) for one in found["relations"]]
    )


class Memory(RuleBasedStateMachine):
    """Every name and text is new, so only a revert or a restore ever brings an item back."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.mkdtemp()
        self.store = Store(self.folder)
        self.scope = self.store.scope()
        self.state = frozenset()
        self.commits = []  # each with the state before, the state after, and the commit that it reverted
        self.count = 0

    def teardown(self):
        self.store.close()
        shutil.rmtree(self.folder)

    def fresh(self):
        self.count += 1
        return f"n{self.count}"

    def pick(self, choice, kind="entity"):
        items = sorted(item for item in self.state if item[0] == kind)
        return items[choice % len(items)]

    def has(self, kind):
        return any(item[0] == kind for item in self.state)

    def expect(self, commit, state, reverted=None):
        assert bool(commit) == (state != self.state)
        if commit:
            self.commits.append((commit, self.state, frozenset(state), reverted))
        self.state = frozenset(state)

    @initialize()
    def start(self):
        self.create()

    @rule()
    def create(self):
        name, text = self.fresh(), self.fresh()
        self.expect(create(self.scope, name, text), self.state | {("entity", name), ("fact", name, text)})

    @precondition(lambda self: self.has("entity"))
    @rule(choice=choices)
    def observe(self, choice):
        name, text = self.pick(choice)[1], self.fresh()
        self.expect(observe(self.scope, name, text), self.state | {("fact", name, text)})

    @precondition(lambda self: self.has("entity"))
    @rule(one=choices, other=choices)
    def relate(self, one, other):
        item = ("relation", self.pick(one)[1], self.pick(other)[1], self.fresh())
        self.expect(relate(self.scope, *item[1:]), self.state | {item})

    @precondition(lambda self: self.has("fact"))
    @rule(choice=choices)
    def forget(self, choice):
        item = self.pick(choice, "fact")
        self.expect(graph.delete_observations(self.scope, OPTIONS, [(item[1], [item[2]])]).commit, self.state - {item})

    @precondition(lambda self: self.has("entity"))
    @rule(choice=choices)
    def delete(self, choice):
        name = self.pick(choice)[1]
        self.expect(delete(self.scope, name), {item for item in self.state if name not in item[1:3]})

    @rule(choice=choices)
    def revert(self, choice):
        index = choice % len(self.commits)
        commit, before, after, _ = self.commits[index]

        def changed_since(item):
            later = [c for c in self.commits[index + 1 :] if (item in c[1]) != (item in c[2])]
            while len(later) > 1:
                reverted = later[-2][0] if later[-1][3] == RESTORED else later[-1][3]
                if reverted not in [c[0] for c in later]:
                    break
                later = [c for c in later[:-1] if c[0] != reverted]
            return bool(later)

        def in_play(item):
            """An entity that was deleted or brought back since is left as it is."""
            exists = ("entity", item[1])
            deleted_since = exists in after and exists not in self.state
            flipped_back = (
                exists in before ^ after and (exists in after) == (exists in self.state) and changed_since(exists)
            )
            return not (deleted_since or flipped_back) and not (
                (item in after) == (item in self.state) and changed_since(item)
            )

        state = (self.state - set(filter(in_play, after - before))) | set(filter(in_play, before - after))
        # An entity stays for as long as later work hangs on it.
        state |= {("entity", item[1]) for item in state}
        self.expect(revert_commit(self.scope, OPTIONS, commit).commit, state, commit)

    @rule(choice=choices)
    def restore_all(self, choice):
        commit, _, state, _ = self.commits[choice % len(self.commits)]
        self.expect(restore_all(self.scope, OPTIONS, commit).commit, state, RESTORED)

    @precondition(lambda self: self.has("entity"))
    @rule(choice=choices, when=choices)
    def restore_one(self, choice, when):
        exists = self.pick(choice)
        versions = [c for c in self.commits if exists in c[2]]
        commit, _, then, _ = versions[when % len(versions)]
        state = {item for item in self.state if item[1] != exists[1]} | {item for item in then if item[1] == exists[1]}
        self.expect(restore_one(self.scope, OPTIONS, exists[1], commit).commit, state, RESTORED)

    @rule(choice=choices)
    def look_back(self, choice):
        commit, _, state, _ = self.commits[choice % len(self.commits)]
        assert state_of(as_of(self.scope, commit)) == state

    @invariant()
    def agrees(self):
        assert state_of(self.scope) == self.state


TestMemory = Memory.TestCase
TestMemory.settings = settings(max_examples=settings().max_examples // 10, stateful_step_count=30)
