"""Five replicas and three remotes. SEEDS=20 runs more histories than the one that CI does."""

import os
import random

import pytest
from support import HOW, assert_git_agrees, create, delete, git, observations, observe, relate

from gitmem.memory import graph, notes, remotes, sync
from gitmem.memory.exchange import Order

STEPS = 1000


def sync_with(side, remote):
    assert [result.error for result in sync.with_remote(side.store, remote, Order(HOW.actor)) if result.error] == []


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 1))))
def test_replicas_converge_with_nothing_lost_and_nothing_back(replica, tmp_path, seed):
    chance = random.Random(seed)
    sides = [replica(f"replica-{n}") for n in range(5)]
    for n in range(3):
        git(tmp_path, "init", "--bare", f"hub-{n}.git")
        for side in sides:
            remotes.add_remote(side.store, f"hub-{n}", f"hub-{n}.git", None)
    hubs = remotes.list_remotes(sides[0].store)
    written, removed = set(), set()

    for step in range(STEPS):
        side, roll = chance.choice(sides), chance.random()
        scope, held = side.main, observations(side.main)
        name = chance.choice(sorted(held)) if held else None
        # Few names, so that replicas often choose the same one, or one that was in use before.
        free = chance.choice([one for n in range(len(held) + 8) if (one := f"Entity {n}") not in held])
        if roll < 0.25:
            sync_with(side, chance.choice(hubs))
        elif roll < 0.37 or not name:
            create(scope, free, f"Fact {step}", kind=chance.choice(["person", "place"]))
            written.add(f"Fact {step}")
        elif roll < 0.68:
            observe(scope, name, f"Fact {step}")
            written.add(f"Fact {step}")
        elif roll < 0.73:
            relate(scope, name, chance.choice(sorted(held)))
        elif roll < 0.87:
            doomed = chance.sample(held[name], min(1, len(held[name])))
            graph.delete_observations(scope, HOW, [(name, doomed)])
            removed.update(doomed)
        elif roll < 0.92:
            delete(scope, name)
            removed.update(held[name])
        else:
            notes.rename(scope, HOW, name, free)

    for side in [*sides, *sides]:
        side.run("sync")
    tips = {side.main.tip for side in sides}
    for side in sides:
        sync_with(side, hubs[0])

    assert {side.main.tip for side in sides} == tips
    assert len(tips) == 1
    present = [fact for facts in observations(sides[0].main).values() for fact in facts]
    assert (written - removed - set(present), removed & set(present)) == (set(), set())
    assert len(present) == len(set(present))
    assert_git_agrees(sides[0].main.path)
    merges = [
        line.split()[1:] for line in git(sides[0].main.path, "rev-list", "--merges", "--parents", "HEAD").splitlines()
    ]
    assert any(
        len(sides[0].main.read(lambda view, pair=pair: view.ancestry.bases(pair[:1], pair[1:]))) > 1 for pair in merges
    )
