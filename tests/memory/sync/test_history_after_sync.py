"""A machine's own past stays its own, however syncs and rebases have arranged the commits."""

import time

import pytest
from support import create, git, observations, observe

from gitmem.model import times


@pytest.fixture
def clock(monkeypatch):
    """Calling it lets a minute pass, and gives the time halfway through it."""
    passed, real = [0], time.time
    monkeypatch.setattr(time, "time", lambda: real() + passed[0])

    def tick():
        passed[0] += 60
        return times.iso(int(time.time()) - 30)

    return tick


def test_undo_after_a_rebase_takes_the_mistake(pair, hub):
    one, two = pair
    observe(one.main, "Alice", "Is wanted")
    one.run("sync")
    two.run("sync")
    create(two.main, "Bob")
    two.run("sync")
    observe(one.main, "Alice", "Is a mistake")
    one.run("status")
    git(one.main.path, "pull", "--rebase", hub, "gitmem/main")

    one.run("undo")

    assert observations(one.main) == {"Alice": ["Likes tea", "Lives in Lisbon", "Is wanted"], "Bob": []}


def test_undo_is_refused_when_a_rebase_has_squashed_the_latest_change(pair):
    one, _ = pair
    for text in ("Is wanted", "Is fine", "Is a mistake"):
        observe(one.main, "Alice", text)
    one.run("status")
    git(one.main.path, "-c", "sequence.editor=sed -i.old 2s/pick/fixup/", "rebase", "--interactive", "HEAD~2")
    tip = one.main.tip

    assert "rebase" in one.run("undo", status=1).stderr
    assert one.main.tip == tip


@pytest.fixture
def merged_elsewhere(pair, clock):
    """One has fast-forwarded to a merge whose first parent is two's. Gives a time at which one had its own write."""
    one, two = pair
    clock()
    create(two.main, "Bob")
    clock()
    observe(one.main, "Alice", "Has a cat")
    then = clock()
    before = one.run("show", "Alice", "--at", then).stdout
    for machine in (one, two, one):
        machine.run("sync")
    assert git(one.main.path, "log", "-1", "--format=%s", "HEAD^1") == "Create Bob\n"
    return then, before


def test_a_read_of_the_past_keeps_what_this_machine_had_then(pair, merged_elsewhere):
    one, _ = pair
    then, before = merged_elsewhere

    assert "Has a cat" in before
    assert one.run("show", "Alice", "--at", then).stdout == before


def test_reverting_a_sync_takes_back_what_it_brought(pair, merged_elsewhere):
    one, _ = pair
    one.run("revert", "HEAD")

    assert observations(one.main) == {"Alice": ["Likes tea", "Lives in Lisbon", "Has a cat"]}
