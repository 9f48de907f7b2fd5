"""Moving an entity or a fact to another scope."""

import errno
import itertools
import os
import shlex
import shutil
import sys

import pytest
from faults import at_each_step, failing_from
from recalling import import_facts, remember
from support import (
    OPTIONS,
    all_objects,
    assert_git_agrees,
    create,
    delete,
    git,
    observations,
    relate,
    relations,
    run,
    run_json,
)

import gitmem
from gitmem.errors import GitmemError
from gitmem.memory.notes.edit import set_note
from gitmem.memory.upkeep.moving import move
from gitmem.model.text import CORE_MARK
from gitmem.store.actor import Actor
from gitmem.store.store import Store
from gitmem.store.write.options import WriteOptions

DATED = {"fact": "It's $9 a month", "entity": "Ana", "tier": "working", "source": "a call", "updated_at": "2020-02-03"}


def memories(scope, *options):
    return sorted(run_json("list", "--json", "--scope", scope, *options)["memories"], key=lambda one: one["id"])


@pytest.fixture
def ana(scope):
    import_facts(DATED)
    remember(scope, "May like chess", entity="Ana", tier="tentative")
    run("retract", *remember(scope, "Lives in Rome", entity="Ana"))
    set_note(scope, OPTIONS, "Ana", "Met at a fair.")
    create(scope, "Bob")
    relate(scope, "Ana", "Bob")
    relate(scope, "Bob", "Ana", "dislikes")
    return next(one for one in memories("main") if one["tier"] == "working")


def test_an_entity_arrives_whole_and_tells_nothing_of_others(ana, store):
    before = memories("main"), memories("main", "--retracted")

    printed = run("move", "Ana", "--to", "private").output

    assert ('stay in main, on "Bob"' in printed, '1 retracted fact and relations to "Bob"' in printed) == (True, True)
    assert (memories("private"), memories("private", "--retracted")) == before
    assert memories("main") == []
    assert "Met at a fair." in run("show", "Ana", "--scope", "private").stdout
    assert run_json("read", "--scope", "private")["relations"] == [
        {"from": "Ana", "to": "Bob", "relationType": "knows"}
    ]
    assert "private" not in run("log").stdout
    assert_git_agrees(store.root / "private")


def test_one_fact_moves_alone_from_python_too(ana, store):
    with gitmem.Store(store.root) as opened:
        moved = opened.scope().move(ana["id"][:6], "private")

    assert moved.purge == ["--text", DATED["fact"], "--scope", "main"]
    assert memories("private") == [ana]
    assert [one["fact"] for one in memories("main")] == ["May like chess"]
    assert "fair" not in run("show", "Ana", "--scope", "private").stdout


@pytest.mark.parametrize("whole", [True, False])
def test_the_printed_commands_clear_the_old_scope_and_its_remote_and_spare_the_new(ana, hub, whole):
    run("remote", "add", "team", hub, "--scope", "main")
    run("push")

    printed = run("move", "Ana" if whole else ana["id"], "--to", "private").stdout
    purge, push = (shlex.split(line)[1:] for line in printed.splitlines() if line.startswith("  gitmem"))
    run("remember", "Came to the stand-up", "--entity", "Ana")
    run(*purge, "--yes")
    run(*push)

    assert "team" in printed
    assert "a month" not in run("log", "--json").stdout
    assert "a month" not in git(hub, "log", "--all", "--patch")
    assert ana in memories("private")


def test_a_purge_in_the_new_scope_reaches_the_old_ones_history(ana, store):
    run("move", "Ana", "--to", "private")

    run("purge", "--entity", "Ana", "--scope", "private", "--yes")

    assert "a month" not in all_objects(store.root / "main")


def test_no_purge_is_offered_that_would_take_it_from_a_fork(ana):
    run("scope", "fork", "main", "fork")

    printed = run("move", "Ana", "--to", "fork").stdout

    assert ("as a fork" in printed, "gitmem purge" in printed) == (True, False)


def test_it_says_what_else_the_purge_would_change_and_what_it_would_leave(scope):
    remember(scope, "HAS ASTHMA and needs breaks", entity="Bob", tier="tentative")
    key = run("correct", *remember(scope, "Has astma", entity="Ana"), "Has asthma").stdout.split()[0]

    *_, changed, left = run("move", key, "--to", "private").stdout.splitlines()

    assert (changed.endswith('out of "Bob".'), left.endswith('"Has astma"')) == (True, True)


@pytest.mark.parametrize("there", [{"tier": "tentative"}, {"tier": "working", "until": "2020-01-01", "source": "old"}])
def test_it_joins_a_namesake_and_stays_as_it_was(ana, store, there):
    private = store.scope("private")
    remember(private, DATED["fact"], "Plays the oboe", entity="Ana", **there)
    set_note(private, OPTIONS, "Ana", "A neighbour.")

    run("move", "Ana", "--to", "private")

    assert (ana in memories("private"), len(memories("private"))) == (True, 3)
    assert "A neighbour.\n\nMet at a fair." in run("show", "Ana", "--scope", "private").stdout


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["Ana", "--to", "main"], "already"),
        (["Anna", "--to", "private"], 'Did you mean "Ana"'),
        (["Ana", "--to", "../up"], "scope"),
        (["Ana", "--to", "other"], "is retracted"),
    ],
)
def test_a_move_that_cannot_be_made_changes_nothing(ana, store, arguments, said):
    run("retract", *remember(store.scope("other"), DATED["fact"], entity="Ana"), "--scope", "other")
    tips = {name: store.scope(name).tip for name in store.scopes()}

    assert said in run("move", *arguments, status=1).stderr
    assert {name: store.scope(name).tip for name in store.scopes()} == tips


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.slow
def test_a_move_that_is_killed_at_any_step_loses_nothing_and_can_be_run_again(ana, store, tmp_path):
    set_note(store.scope("private"), OPTIONS, "Ana", "A neighbour.")
    store.close()
    states = set()
    for last in itertools.count(0, 2):
        copy = shutil.copytree(store.root, tmp_path / f"copy-{last}")
        if not (child := os.fork()):
            steps = itertools.count()
            try:
                with Store(copy) as killed:
                    scopes = killed.scope("main"), killed.scope("private")
                    scopes[0].commit_edits()
                    with at_each_step(lambda _, steps=steps, last=last: next(steps) == last and os._exit(9)):
                        move(*scopes, OPTIONS, "Ana")
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 9)
        for lock in copy.glob(".git/**/*.lock"):
            os.utime(lock, (0, 0))
        states.add(held := tuple(ana in memories(name, "--dir", copy) for name in ("main", "private")))
        if held[0]:
            run("move", "Ana", "--to", "private", "--dir", copy)
        assert run("show", "Ana", "--scope", "private", "--dir", copy).stdout.count("Met at a fair.") == 1
        if status == 0:
            break
    assert states == {(True, False), (True, True), (False, True)}


def test_a_move_on_a_failing_disk_says_when_it_is_in_both_scopes_and_can_be_run_again(ana, store, tmp_path):
    store.close()
    said = set()
    for step in itertools.count(0, 3):
        with Store(shutil.copytree(store.root, tmp_path / f"copy-{step}")) as copy:
            scopes, cause = (copy.scope("main"), copy.scope("private")), ""
            with failing_from(step, errno.ENOSPC, False) as failed:
                try:
                    move(*scopes, OPTIONS, "Ana")
                except GitmemError as error:
                    cause = error.cause
            held = ["Ana" in observations(scope) for scope in scopes]
            assert held == [bool(cause), "in both" in cause or not cause]
            said.add((os.strerror(errno.ENOSPC) in cause, "in both" in cause))
            if cause:
                move(*scopes, OPTIONS, "Ana")
            assert ["Ana" in observations(scope) for scope in scopes] == [False, True]
        if not failed:
            break
    assert said == {(True, False), (True, True), (False, False)}


def test_a_move_that_the_old_scope_would_refuse_changes_neither(store, scope):
    create(scope, "Alice")
    (scope.path / "Rules.md").write_text(f"{CORE_MARK}\nBe kind.\n")

    with pytest.raises(GitmemError, match="core note"):
        move(scope, store.scope("private"), WriteOptions(Actor("agent", is_agent=True)), "Rules")

    assert store.scopes() == ["main"]


@pytest.mark.parametrize("options", [[], ["--squash"]])
@pytest.mark.parametrize("what", ["entity", "fact", "renamed entity"])
@pytest.mark.parametrize(("old", "new"), [("main", "fork"), ("fork", "main")])
def test_a_merge_of_scopes_does_not_take_a_move_for_a_removal(scope, store, old, new, what, options):
    tea, _ = remember(scope, "Likes tea", "Lives in Rome", entity="Ana")
    create(scope, "Bob", "Plays chess")
    run("scope", "fork", "main", "fork")
    if what == "renamed entity":
        run("rename", "Ana", "Anna", "--scope", old)
    run("move", {"entity": "Ana", "fact": tea, "renamed entity": "Anna"}[what], "--scope", old, "--to", new)
    delete(store.scope(old), "Bob")

    run("scope", "merge", old, "--into", new, *options)

    assert {one["fact"] for one in memories(new)} == {"Likes tea", "Lives in Rome"}


@pytest.mark.parametrize(
    ("steps", "facts", "related"),
    [
        (["move TEA --to fork", "delete Ana"], {"Likes tea"}, False),
        (["move Ana --to fork", "remember Purrs --entity Ana"], {"Likes tea", "Lives in Rome", "Purrs"}, True),
        (["move Ana --to private"], set(), False),
        (["move Ana --to fork", "revert HEAD", "delete Ana"], set(), False),
    ],
)
def test_only_what_was_moved_to_a_scope_outlasts_its_removal_in_a_merge(scope, store, steps, facts, related):
    tea, _ = remember(scope, "Likes tea", "Lives in Rome", entity="Ana")
    create(scope, "Bob")
    relate(scope, "Ana", "Bob")
    run("scope", "fork", "main", "fork")
    for step in steps:
        run(*step.replace("TEA", tea).split())

    assert "cannot tell" not in run("scope", "merge", "main", "--into", "fork").output
    assert ({one["fact"] for one in memories("fork")}, bool(relations(store.scope("fork")))) == (facts, related)
