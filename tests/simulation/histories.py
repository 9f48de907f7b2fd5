"""Seeded histories of the whole product, and a shorter one for each that fails.

python -m simulation.histories PROFILE FIRST [LAST]     with tests/ on PYTHONPATH; `make soak` does that
"""

import multiprocessing
import random
import re
import sys
import tempfile
import traceback
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from simulation import people, purges, upkeep, writes
from simulation.clock import simulated_clock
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
    writes.retract: 3,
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
    upkeep.correct: 4,
    upkeep.give_an_end: 2,
    upkeep.pin: 2,
    upkeep.give_a_cue: 1,
    upkeep.settle: 5,
    upkeep.edit_in_an_editor: 2,
    upkeep.move: 4,
    upkeep.tidy_up: 3,
    purges.purge: 1,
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
_NAMES_IN_FLUX = {
    people.sync: 20,
    writes.add_fact: 8,
    writes.create: 9,
    writes.delete: 7,
    writes.rename: 16,
    writes.merge_entities: 3,
    writes.revert: 10,
    writes.undo_last: 4,
    writes.restore_entity: 4,
    people.edit_by_hand: 6,
}


class Profile(NamedTuple):
    actions: dict
    always: tuple  # the actions that no history leaves out
    names: str  # few, so that machines often choose the same one, or one that was in use before


PROFILES = {
    "standard": Profile(ACTIONS, (people.sync, writes.add_fact), "ABCDEFGH"),
    "renames": Profile(
        {action: weight / 2 for action, weight in ACTIONS.items()} | _NAMES_IN_FLUX, (*_NAMES_IN_FLUX,), "ABCDE"
    ),
}


class Step(NamedTuple):
    action: object
    machine: int
    seed: int  # of its own choices, so that it stays much the same when earlier steps are left out


class Failure(NamedTuple):
    kind: str  # which shrinking keeps
    story: str


def steps_of(seed, profile=PROFILES["standard"]):
    chance = random.Random(seed)
    chosen = {one: weight for one, weight in profile.actions.items() if one in profile.always or chance.random() < 0.7}
    start = [(writes.create, 0)] * 3 + [(writes.fork, 0)] * (writes.fork in chosen)
    drawn = [(action, chance.randrange(3)) for action in chance.choices(list(chosen), list(chosen.values()), k=STEPS)]
    return [Step(action, machine, chance.getrandbits(32)) for action, machine in (*start, (None, 0), *drawn)]


def play(steps, folder, names=PROFILES["standard"].names, at_end=lambda world: None):
    """Returns None if all went well, and else what happened and what was wrong."""
    folder = Path(tempfile.mkdtemp(dir=folder))
    with simulated_clock() as clock, closing(World(folder, names)) as world:
        try:
            for step in steps:
                clock.begin_step(step.seed)
                _take(world, step)
            clock.begin_step(0)
            world.settle()
            at_end(world)
            failure = None
        except Exception as error:
            failure = Failure(_kind_of(error), "\n".join([*world.story, traceback.format_exc(limit=-3)]))
    remove_tree(folder)
    return failure


def _kind_of(error):
    """The fault's kind and its kind of item, or else the line that raised it."""
    fault = re.match(r"Fault\(kind='\w+', item='[a-z]+", str(error))
    return fault[0] if fault else repr(traceback.extract_tb(error.__traceback__)[-1])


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


def shrink(steps, failure, folder, names=PROFILES["standard"].names):
    """Leave out steps for as long as the history fails in the same way, first many at a time and then one by one."""
    size = len(steps) // 2
    while size:
        start = len(steps) - size
        while start >= 0:
            shorter = steps[:start] + steps[start + size :]
            if (found := play(shorter, folder, names)) and found.kind == failure.kind:
                steps, failure = shorter, found
            start = min(start, len(steps)) - size
        size //= 2
    return failure.story


def failure_of(seed, folder, shrinks=True, profile="standard"):
    """Returns None if the seed's history passes."""
    steps, names = steps_of(seed, PROFILES[profile]), PROFILES[profile].names
    failure = play(steps, folder, names)
    return failure and f"Seed {seed} fails:\n{shrink(steps, failure, folder, names) if shrinks else failure.story}"


def _in_a_scratch_folder(seed):
    with tempfile.TemporaryDirectory() as folder, isolate(Path(folder)):
        return failure_of(seed, folder, profile=sys.argv[1])


if __name__ == "__main__":
    seeds = range(int(sys.argv[2]), int(sys.argv[-1]) + 1)
    with multiprocessing.Pool() as pool:
        failures = 0
        for failure in filter(None, pool.imap_unordered(_in_a_scratch_folder, seeds)):
            failures += 1
            print(failure, flush=True)
    print(f"{len(seeds) - failures} of {len(seeds)} {sys.argv[1]} histories passed.")
    sys.exit(bool(failures))
