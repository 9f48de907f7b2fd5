"""Writes go ahead of the cache, and nobody can tell."""

import random
import sqlite3
from contextlib import closing

import pytest
from support import (
    OPTIONS,
    assert_git_agrees,
    create,
    delete,
    eventually,
    git,
    observations,
    observe,
    relate,
    relations,
    without_id,
)

from gitmem.errors import GitmemError
from gitmem.memory.notes.edit import rename_entity
from gitmem.store.store import Store

NAMES = ["Ann", "ann", "Bob", "a/b", "Cy"]


def cached_tip(store):
    with closing(sqlite3.connect(next(store.root.glob(".git/gitmem/cache/main/*.sqlite")))) as db:
        return db.execute("SELECT id FROM tip").fetchone()[0]


def some_write(scope, chance):
    one, other, text = chance.choice(NAMES), chance.choice(NAMES), str(chance.randrange(9))
    writes = [
        lambda: create(scope, one, text, kind=chance.choice(["person", "place"])),
        lambda: observe(scope, one, text),
        lambda: relate(scope, one, other),
        lambda: delete(scope, one),
        lambda: rename_entity(scope, OPTIONS, one, other).commit,
    ]
    try:
        return bool(chance.choices(writes, [5, 5, 3, 1, 1])[0]())
    except GitmemError as error:
        return error.cause


@pytest.mark.parametrize("seed", range(3))
def test_writes_in_a_row_do_what_they_do_with_a_read_after_each(replica, seed):
    eager, hasty = replica("eager"), replica("hasty")
    chance = random.Random(seed)
    expected = [(some_write(eager.main, chance), observations(eager.main))[0] for _ in range(80)]
    chance, found, ahead = random.Random(seed), [], 0
    with hasty.store.lock.threads:  # so that no lull comes between them
        for _ in range(80):
            found.append(some_write(hasty.main, chance))
            ahead += hasty.main.cache.has_backlog

    assert ahead > 20
    assert found == expected
    assert len({without_id(git(one.main.path, "grep", "", "HEAD")) for one in (hasty, eager)}) == 1
    assert (observations(hasty.main), relations(hasty.main)) == (observations(eager.main), relations(eager.main))
    assert hasty.main.cache.agrees_with_git()


def test_another_process_reads_and_writes_in_the_middle_of_a_backlog(store, scope):
    with Store(store.root) as other, store.lock.threads:
        create(scope, "Ann")
        observe(scope, "Ann", "one")
        assert cached_tip(store) != scope.tip
        assert observations(other.scope()) == {"Ann": ["one"]}
        observe(scope, "Ann", "two")
        create(other.scope(), "Bob")
        observe(scope, "Bob", "three")
        with pytest.raises(GitmemError, match="Bob"):
            observe(scope, "Bobb", "four")

        assert observations(scope) == observations(other.scope()) == {"Ann": ["one", "two"], "Bob": ["three"]}
    assert scope.cache.agrees_with_git()
    assert_git_agrees(scope.path)


def test_the_cache_follows_by_itself_and_never_lags_far(store, scope):
    with store.lock.threads:
        commits = [create(scope, f"Entity {number}") for number in range(50)]
        assert cached_tip(store) in commits[-33:-1]

    eventually(lambda: cached_tip(store) == commits[-1])
    last = create(scope, "Last")
    store.close()
    assert cached_tip(store) == last
