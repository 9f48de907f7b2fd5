"""What people, stock git, git hosts and backups do around a store."""

import os
import re
import shutil
from contextlib import suppress

import pytest
from faults import at_each_step
from simulation import writes
from simulation.ledger import Seen, items_in, key
from simulation.world import SCOPES
from simulation.writes import NothingToDo, free_name, items_of, new_text, some, some_fact
from support import git, paused_git

from gitmem.disk.files import remove_tree
from gitmem.errors import Refused
from gitmem.memory.repair import doctor
from gitmem.model.entity import Fact
from gitmem.model.markdown import entity_file


def sync(world, machine, scope, chance):
    hub, pull_only = world.hubs[chance.random() < 0.25], chance.random() < 0.15
    world.tell(scope, f"{'pull from' if pull_only else 'sync with'} {hub.stem}")
    world.sync(machine, hub, pull_only)


def edit_by_hand(world, machine, scope, chance):
    """It is committed by gitmem, or with stock git."""
    seen, known, with_git = world.see(scope), world.known[scope.tip], chance.random() < 0.35
    before = scope.tip
    added, removed = chance.choice([_append, _cut, _delete_file, _rename_files])(world, scope, chance, seen, with_git)
    if with_git:
        world.tell(scope, "git commit")
        git(scope.path, "add", "--all")
        git(scope.path, "commit", "--allow-empty", "-m", world.fresh("By hand "))
    else:
        scope.commit_edits()
        world.allow_hand_edit(scope)
    world.check(scope, world.ledger.record(known, added, removed))
    if scope.tip != before:
        world.effects[scope.tip] = set(added), set(removed)


def _append(world, scope, chance, seen, with_git=False):
    entity = seen.entities[some(chance, seen.entities)]
    text = new_text(world, chance, seen, entity.ids[0])
    world.tell(scope, f"add {text} to {entity.name} by hand")
    with open(scope.path / entity.path, "a") as file:
        file.write(f"\n## Observations\n- {text}\n")
    return items_in(Fact(text)), []


def _cut(world, scope, chance, seen, with_git):
    name, fact = some_fact(world, chance, seen)
    world.tell(scope, f"remove {fact.text} from {name} by hand")
    file = scope.path / seen.entities[name].path
    file.write_text(re.sub(rf"(?m)^- .*{key(fact.text)}.*\n", "", file.read_text()))
    return [], items_in(fact)


def _delete_file(world, scope, chance, seen, with_git):
    name = some(chance, seen.entities, 2)[0]  # a folder that has lost its every file is restored
    world.tell(scope, f"delete {name} by hand")
    world.ledger.deleted.add(seen.identities[name])
    (scope.path / seen.entities[name].path).unlink()
    return [], items_of(seen, name)


def _rename_files(world, scope, chance, seen, with_git):
    """Plainly, in a chain or in a swap."""
    plain = [name for name, one in seen.entities.items() if one.path.endswith(f"/{name}.md")]
    plain = [name for name in plain if b"\nname:" not in seen.entities[name].stored]
    (one, other), free = some(chance, plain, 2), free_name(world, chance, seen)
    moves = chance.choice([{one: free}, {one: free, other: one}, {one: other, other: one}])
    world.tell(scope, f"rename {moves} by hand")
    files = {old: scope.path / seen.entities[old].path for old in moves}
    aside = {old: file.rename(file.with_suffix(".aside")) for old, file in files.items()}
    for old, new in moves.items():
        aside[old].rename(files[old].with_stem(new))
        if with_git:  # which mends no link
            world.ledger.deleted.add(seen.identities[old])
    return [], []


def look_around(world, machine, scope, chance):
    """Check out an old commit or another branch, and come back, while gitmem looks for hand edits."""
    commit, known = _earlier_commit(world, scope, chance), world.known[scope.tip]
    command = chance.choice([["checkout", commit], ["switch", "--force-create", f"side-of-{scope.name}", commit]])
    world.tell(scope, f"git {command[0]}, and back")
    git(scope.path, *command)
    with pytest.raises(Refused):
        scope.catch_up()
    with suppress(Refused):
        scope.commit_edits()
    git(scope.path, "switch", f"gitmem/{scope.name}")
    world.check(scope, known)


def stash(world, machine, scope, chance):
    """Stash an edit, let an agent write, and pop it. A conflict must be held, and the edit is then given up."""
    added, _ = _append(world, scope, chance, world.see(scope))
    world.tell(scope, "git stash")
    git(scope.path, "stash")
    writes.add_fact(world, machine, scope, chance)
    known, tip = world.known[scope.tip], scope.tip
    world.tell(scope, "git stash pop")
    if git(scope.path, "stash", "pop", check=False).returncode:
        assert (bool(scope.commit_edits().findings.unreadable), scope.tip) == (True, tip)
        git(scope.path, "reset", "--hard")
        git(scope.path, "stash", "drop")
        added = []
    else:
        scope.commit_edits()
        world.allow_hand_edit(scope)
    world.check(scope, world.ledger.record(known, added))


def race_a_reset(world, machine, scope, chance):
    """An agent writes after `git reset --hard`, which a stash runs too, has read the branch and before it sets it."""
    world.tell(scope, "git reset --hard, around the next step")
    with paused_git(scope.path, "reset", "--hard"):
        chance.choice([writes.add_fact, writes.create, writes.remove_fact])(world, machine, scope, chance)
        known = world.known[scope.tip]
    world.check(scope, known)


def reset(world, machine, scope, chance):
    commit = _earlier_commit(world, scope, chance)
    world.tell(scope, f"git reset --hard {git(scope.path, 'log', '-1', '--format=%s', commit).strip()!r}")
    git(scope.path, "reset", "--hard", commit)
    world.check(scope, world.known[commit])


def _earlier_commit(world, scope, chance):
    line = git(scope.path, "rev-list", "--first-parent", "--skip=1", "-n", "3", "HEAD").split()
    return some(chance, [commit for commit in line if commit in world.known])


def pull_with_rebase(world, machine, scope, chance):
    """Git merges by lines, so what it makes of that is the person's doing. A conflict is given up on."""
    theirs, ours, before = world.hub_tip(world.hubs[0], scope.name), world.known[scope.tip], scope.tip
    if not theirs:
        raise NothingToDo
    world.tell(scope, "git pull --rebase")
    if git(scope.path, "pull", "--rebase", world.hubs[0], f"gitmem/{scope.name}", check=False).returncode:
        git(scope.path, "rebase", "--abort", check=False)
        world.check(scope, ours)
    elif scope.tip != before:
        world.check_rewrite(scope.tip, world.see(scope), world.known[theirs], ours)
        world.check(scope, world.known[scope.tip], trusting=True)


def squash_on_the_host(world, machine, scope, chance):
    """Merge the fork into main as a pull request's "Squash and merge" does."""
    hub = world.hubs[0]
    main, fork = (world.hub_tip(hub, name) for name in SCOPES)
    merged = git(hub, "merge-tree", "--write-tree", main, fork, check=False) if main and fork else None
    if not merged or merged.returncode or git(hub, "rev-parse", f"{main}^{{tree}}") == merged.stdout:
        raise NothingToDo
    world.story.append("the host squashes fork into main")
    _commit_on_the_host(world, hub, "main", merged.stdout.strip(), ["-p", main], world.known[main], world.known[fork])


def flatten_on_the_host(world, machine, scope, chance):
    """Force-push one commit in the place of a branch's whole history."""
    hub = world.hubs[0]
    if not (tip := world.hub_tip(hub, scope.name)):
        raise NothingToDo
    world.story.append(f"the host's {scope.name} is flattened")
    world.is_flattened = True
    _commit_on_the_host(world, hub, scope.name, f"{tip}^{{tree}}", [], frozenset(), world.known[tip])


def _commit_on_the_host(world, hub, scope, tree, parents, known, squashed):
    commit = git(hub, "commit-tree", *parents, "-m", world.fresh("Squash "), tree).strip()
    git(hub, "update-ref", f"refs/heads/gitmem/{scope}", commit)
    paths = [path for path in git(hub, "ls-tree", "-r", "--name-only", commit).splitlines() if path.endswith(".md")]
    seen = Seen([entity_file.parse(git(hub, "show", f"{commit}:{path}").encode(), path) for path in paths])
    world.check_rewrite(commit, seen, known, squashed)


def collect_garbage(world, machine, scope, chance):
    world.tell(scope, "gc")
    git(scope.path, "gc", "--quiet") if chance.random() < 0.5 else machine.store.compact()
    world.check(scope, world.known[scope.tip])


def lose_the_cache(world, machine, scope, chance):
    world.tell(scope, "lose the cache")
    machine.restart()
    shutil.rmtree(machine.folder / ".git/gitmem/cache", ignore_errors=True)
    scope = machine.store.scope(scope.name)
    world.check(scope, world.known[scope.tip])


def restore_a_backup(world, machine, scope, chance):
    """Copy the store piece by piece, in any order, in the middle of some writes. Sync, perhaps, and restore it."""
    backup = world.folder / world.fresh("backup-")
    pieces = chance.sample([*machine.store.scopes(), ".git", ".git/objects"], len(machine.store.scopes()) + 2)
    keeps_times, states = chance.random() < 0.7, [world.see(scope).items]
    world.tell(scope, f"begin a backup of {pieces}")

    def copy_some(_):
        if pieces and chance.random() < 0.05:
            world.story.append(f"  {pieces[0]} is copied")
            _copy(machine.folder, backup, pieces.pop(0), keeps_times)

    for _ in range(3):
        write = chance.choice(
            [writes.create, writes.add_fact, writes.remove_fact, writes.delete, writes.merge_entities]
        )
        with suppress(NothingToDo), at_each_step(copy_some):
            write(world, machine, scope, chance)
        states.append(world.see(scope).items)
    for piece in pieces:
        _copy(machine.folder, backup, piece, keeps_times)
    if chance.random() < 0.7:
        sync(world, machine, scope, chance)

    world.tell(scope, "restore the backup, and run doctor --fix")
    machine.store.close()
    remove_tree(machine.folder)
    shutil.copytree(backup, machine.folder, copy_function=shutil.copy2 if keeps_times else shutil.copy)
    for lock in machine.folder.glob(".git/**/*.lock"):
        os.utime(lock, (0, 0))  # time passes before the store is used again
    machine.restart()
    assert [
        one.finding for one in doctor.check(machine.store, True, {}) if not (one.fixed or one.finding.is_harmless)
    ] == []
    for restored in map(machine.store.scope, machine.store.scopes()):
        world.check_restored(restored, states if restored.name == scope.name else [])


def _copy(store, backup, piece, keeps_times):
    """A file that goes in the meantime, as a lock does, is left out."""
    with suppress(shutil.Error):
        shutil.copytree(
            store / piece,
            backup / piece,
            ignore=lambda folder, _: ["objects"] if folder.endswith(".git") else [],
            copy_function=shutil.copy2 if keeps_times else shutil.copy,
            dirs_exist_ok=True,
        )
