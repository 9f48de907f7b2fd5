"""A purge on one machine, which the others then follow with whatever they have not yet pushed."""

from simulation.ledger import subject
from simulation.world import SCOPES, options
from simulation.writes import NothingToDo, some, some_fact
from support import all_objects, git

from gitmem.memory import remotes
from gitmem.memory.history.lives import find_life
from gitmem.memory.history.restore import list_deleted
from gitmem.memory.purge import run as purging
from gitmem.memory.sync.exchange import SyncOptions
from gitmem.memory.sync.run import sync_remote
from gitmem.model.text import PURGED_MARK


def purge(world, machine, scope, chance):
    world.tell(scope, "sync with both remotes, to purge")
    for hub in (*world.hubs, world.hubs[0]):
        world.sync(machine, hub)
    request, gone = chance.choice([_of_a_text, _of_an_entity, _of_an_entity])(world, machine, scope, chance)
    world.ledger.unchecked |= {*gone, PURGED_MARK}
    purging.purge_history(machine.store, request)
    _follow(world, machine)
    for hub in world.hubs:
        _exchange(machine, hub, pull=False)
    for other in (one for one in world.machines if one is not machine):
        world.sync(
            other,
            world.hubs[0],
            pull_only=True,
            exchange=lambda one, hub: _exchange(one, hub, push=False) or _follow(world, one, False),
        )
    for one in world.machines if request.target.texts else [machine]:
        stored = all_objects(one.folder)
        left = [item for item in gone if item in stored and not item.startswith("relation")]
        assert not left, f"purged text is left in {one.folder.name}: {left}"


def _of_a_text(world, machine, scope, chance):
    text = subject(some_fact(world, chance, world.see(scope))[1].text.split()[0])
    world.tell(scope, f"purge {text}")
    return purging.request_for_text(machine.store, text), {text}


def _of_an_entity(world, machine, scope, chance):
    """It may be one that is deleted. Those that were merged or moved are left to the tests of purges."""
    ledger, name = world.ledger, some(chance, [*world.see(scope).entities, *(name for name, _ in list_deleted(scope))])
    identity = scope.read(lambda view: find_life(view, name)).ids[0]
    if ledger.is_joined(identity) or identity in world.copied or world.is_rewritten:
        raise NothingToDo
    world.tell(scope, f"purge {name}")
    ledger.deleted.add(identity)
    # A relation goes with the name that it has, which may be a deleted entity's.
    ledger.unchecked |= {
        item for item, to in ledger.targets.items() if item.startswith("relation") and to in ledger.deleted
    }
    return purging.request_for_entity(machine.store, scope, name), {
        i for i, to in ledger.owners.items() if to == identity
    }


def _exchange(machine, hub, **directions):
    (remote,) = remotes.choose_remotes(machine.store, hub.stem)
    results = sync_remote(machine.store, remote, SyncOptions(options().actor, purged=True, **directions))
    assert [result.error for result in results if result.error] == []


def _follow(world, machine, checks=True):
    """Carry what is known of each commit over to the one that has replaced it."""
    repo = machine.store.repo
    for commit in map(repo.commit, git(machine.folder, "rev-list", "--branches").split()):
        for old in commit.replaces:
            for table in (world.known, world.effects):
                if old in table:
                    table.setdefault(commit.id, table[old])
    for scope in map(machine.store.scope, SCOPES if checks else ()):
        if scope.tip:
            world.check(scope, world.known[scope.tip])
