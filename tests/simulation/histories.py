"""Seeded histories of the whole product, and a shorter one for each that fails.

python -m simulation.histories FIRST [LAST]     with tests/ on PYTHONPATH; `make soak` does that
"""

import multiprocessing
import random
import sys
import tempfile
import traceback
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from simulation import people, upkeep, writes
from simulation.world import World
from support import isolate

from gitmem.disk.files import remove_tree

STEPS = 40
# How often each is drawn. Every history also leaves out some, so that the others meet more often.
ACTIONS = {
    people.sync: 24,
    writes.create: 7,
    writes.add_fact: 12,
    writes.replace_fact: 2,
    writes.confirm: 2,
    writes.retract: 2,
    writes.remove_fact: 6,
    writes.relate: 4,
    writes.edit_note: 4,
    writes.delete: 3,
    writes.rename: 8,
    writes.merge_entities: 2,
    writes.revert: 3,
    writes.undo_last: 2,
    writes.restore_entity: 2,
    writes.fork: 3,
    writes.merge_scopes: 5,
    upkeep.correct: 2,
    upkeep.give_an_end: 3,
    upkeep.edit_in_an_editor: 2,
    upkeep.move: 4,
    upkeep.tidy_up: 3,
    people.edit_by_hand: 5,
    people.look_around: 1,
    people.stash: 1,
    people.race_a_reset: 1,
    people.reset: 1,
    people.pull_with_rebase: 2,
    people.squash_on_the_host: 4,
    people.flatten_on_the_host: 1,
    people.collect_garbage: 1,
    people.lose_the_cache: 1,
    people.restore_a_backup: 2,
}
_ALWAYS = (people.sync, writes.add_fact)


class Step(NamedTuple):
    action: object
    machine: int
    seed: int  # of its own choices, so that it stays much the same when earlier steps are left out


def steps_of(seed):
    chance = random.Random(seed)
    chosen = {action: weight for action, weight in ACTIONS.items() if action in _ALWAYS or chance.random() < 0.7}
    start = [(writes.create, 0)] * 3 + [(writes.fork, 0)] * (writes.fork in chosen)
    drawn = [(action, chance.randrange(3)) for action in chance.choices(list(chosen), list(chosen.values()), k=STEPS)]
    return [Step(action, machine, chance.getrandbits(32)) for action, machine in (*start, (None, 0), *drawn)]


def play(steps, folder):
    """Returns None if all went well, and else what happened and what was wrong."""
    folder = Path(tempfile.mkdtemp(dir=folder))
    with closing(World(folder)) as world:
        try:
            for step in steps:
                _take(world, step)
            world.settle()
        except Exception:
            return "\n".join([*world.story, traceback.format_exc(limit=-3)])
    remove_tree(folder)
    return None


def _take(world, step):
    if step.action is None:
        world.story.append("everyone syncs")
        for machine in world.machines:
            world.sync(machine, world.hubs[0])
        return
    machine, chance = world.machines[step.machine], random.Random(step.seed)
    scope = machine.store.scope("fork" if chance.random() < 0.35 and "fork" in machine.store.scopes() else "main")
    if scope.tip or step.action in (writes.create, people.sync):
        everyones = {run for one in world.machines for run in one.made_here}
        with suppress(writes.NothingToDo):
            step.action(world, machine, scope, chance)
        for name in machine.store.scopes():
            runs = machine.store.scope(name).read(lambda view: {e.message.run for e in view.history.select()})
            machine.made_here |= runs - everyones


def shrink(steps, story, folder):
    """Leave out steps for as long as the history still fails, first many at a time and then one by one."""
    size = len(steps) // 2
    while size:
        start = len(steps) - size
        while start >= 0:
            shorter = steps[:start] + steps[start + size :]
            if failure := play(shorter, folder):
                steps, story = shorter, failure
            start = min(start, len(steps)) - size
        size //= 2
    return story


def failure_of(seed, folder, shrinks=True):
    """Returns None if the seed's history passes."""
    steps = steps_of(seed)
    story = play(steps, folder)
    return story and f"Seed {seed} fails:\n{shrink(steps, story, folder) if shrinks else story}"


def _in_a_scratch_folder(seed):
    with tempfile.TemporaryDirectory() as folder, isolate(Path(folder)):
        return failure_of(seed, folder)


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]), int(sys.argv[-1]) + 1)
    with multiprocessing.Pool() as pool:
        failures = 0
        for failure in filter(None, pool.imap_unordered(_in_a_scratch_folder, seeds)):
            failures += 1
            print(failure, flush=True)
    print(f"{len(seeds) - failures} of {len(seeds)} histories passed.")
    sys.exit(bool(failures))
