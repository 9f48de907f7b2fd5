"""An entity goes from the scopes whose history shows that they have a copy. Its namesakes are named, and stay."""

import pytest
from support import OPTIONS, all_objects, assert_git_agrees, create, delete, git, observations, observe, relate, run

from gitmem.memory import graph
from gitmem.memory.notes.edit import rename_entity
from gitmem.model.entity import Node
from gitmem.store.actor import Actor
from gitmem.store.write.options import WriteOptions

SHARED, PRIVATE = "Speaks JSON over HTTP", "Bills the Quillon account"


def history(store, scope):
    return git(store.root, "log", "--patch", f"gitmem/{scope}")


def unrelated(store, machine):
    create(store.scope("main"), "Gateway", SHARED)
    same_file = [Node("Gateway", "person", [SHARED])]
    graph.create_entities(store.scope("other"), WriteOptions(Actor("another")), same_file)


def fork_from_before(store, machine):
    machine("scope", "fork", "main", "other")
    unrelated(store, machine)


def fork_that_shares_a_link_to_it(store, machine):
    observe(store.scope("main"), "Alice", "Plans a [[Gateway]]")
    fork_from_before(store, machine)


def fork_that_deleted_it(store, machine):
    create(store.scope("main"), "Gateway", SHARED)
    machine("scope", "fork", "main", "other")
    delete(store.scope("other"), "Gateway")
    create(store.scope("other"), "Gateway", SHARED)


def copy_from_before(store, machine):
    create(store.scope("other"), "Bob")
    machine("scope", "merge", "main", "--into", "other")
    unrelated(store, machine)


def copy_of_other_things(store, machine):
    create(store.scope("main"), "Gateway", PRIVATE)
    delete(store.scope("main"), "Gateway")
    create(store.scope("other"), "Bob")
    machine("scope", "merge", "main", "--into", "other")
    machine("restore", "Gateway")
    unrelated(store, machine)


def original_that_only_added_to_it(store, machine):
    unrelated(store, machine)
    observe(store.scope("main"), "Gateway", "Is ours")
    machine("scope", "merge", "other", "--into", "main")


def made_anew_after_a_move(store, machine):
    create(store.scope("other"), "Gateway", PRIVATE)
    machine("move", "Gateway", "--scope", "other", "--to", "main")
    create(store.scope("other"), "Gateway", SHARED)


NAMESAKES = [unrelated, fork_from_before, fork_that_shares_a_link_to_it, fork_that_deleted_it, copy_from_before]
NAMESAKES += [copy_of_other_things, original_that_only_added_to_it, made_anew_after_a_move]


@pytest.mark.parametrize("story", NAMESAKES)
def test_a_namesake_is_named_and_stays(store, scope, story):
    create(scope, "Alice")
    story(store, run)
    observe(scope, "Gateway", PRIVATE)
    relate(other := store.scope("other"), "Gateway", "Gateway", "calls")
    git(other.path, "tag", "mine")

    done = run("purge", "--entity", "Gateway", "--yes")

    assert "gitmem purge --entity Gateway --scope other" in done.stdout
    assert done.stderr == ""
    assert observations(other)["Gateway"] == [SHARED]
    assert "calls" in run("show", "Gateway", "--scope", "other").stdout
    assert git(other.path, "rev-parse", "mine").strip() == other.tip
    assert "Gateway" not in history(store, "main")
    assert "Quillon" not in all_objects(store.root)
    assert_git_agrees(other.path)
    run("scope", "merge", "other", "--into", "main")


@pytest.mark.parametrize("story", NAMESAKES)
def test_a_namesake_stays_on_a_machine_that_adopts_the_purge(pair, story):
    one, two = pair
    two.run("remote", "set", "origin", "--scope", "main")
    story(two.store, two.run)
    observe(two.main, "Gateway", PRIVATE)
    for side in (two, one):
        side.run("sync")
    observe(two.main, "Gateway", "Unpushed")
    one.run("purge", "--entity", "Gateway", "--yes")
    one.run("push", "--purged")

    said = two.run("pull", "--purged").stderr

    assert "gitmem purge --entity Gateway --scope other" in said
    assert observations(two.store.scope("other"))["Gateway"] == [SHARED]
    assert "Gateway" not in history(two.store, "main")
    assert "Quillon" not in all_objects(two.store.root)


def test_a_namesake_that_arrives_with_the_old_history_stays(pair):
    one, two = pair
    create(one.main, "Gateway", PRIVATE)
    for side in pair:
        side.run("sync")
    one.run("purge", "--entity", "Gateway", "--yes")
    observe(two.main, "Gateway", "Pushed meanwhile")
    create(two.store.scope("other"), "Gateway", SHARED)
    two.run("sync")

    one.run("pull", "--purged")

    assert "Gateway" not in observations(one.main)
    assert observations(one.store.scope("other")) == {"Gateway": [SHARED]}


def copy_to(store, source, name):
    create(store.scope(name), "Bob")
    run("scope", "merge", source, "--into", name)
    return store.scope(name)


@pytest.mark.parametrize("where", ["main", "second"])
def test_every_recorded_copy_goes_however_it_has_changed(store, scope, where):
    create(scope, "Gateway", PRIVATE, "Has a typo")
    first = copy_to(store, "main", "first")
    run("purge", "--text", "a typo", "--yes", "--scope", "main")  # the commit that was copied now has another id
    copy_to(store, "first", "second")
    rename_entity(first, OPTIONS, "Gateway", "Door")
    observe(first, "Door", "Quillon again")
    run("scope", "fork", "main", "fork")
    delete(store.scope("fork"), "Gateway")
    run("restore", "Gateway", "--scope", "fork")

    done = run("purge", "--entity", "Gateway", "--scope", where, "--yes")

    assert "stays" not in done.stdout
    assert [word for word in ("Quillon", "Gateway", "Door") if word in all_objects(store.root)] == []


@pytest.mark.parametrize("how", [["merge", "main", "--into", "other"], ["fork", "main", "other"]])
def test_an_entity_that_took_it_in_keeps_what_is_its_own(store, scope, how):
    create(scope, "Gateway", SHARED, PRIVATE)
    other, name = store.scope("other"), "Gateway" if how[0] == "merge" else "Door"
    if how[0] == "merge":
        create(other, name, SHARED, "Is ours")
        run("scope", *how)
    else:
        run("scope", *how)
        create(other, name, SHARED, "Is ours")
        rename_entity(other, OPTIONS, "Gateway", name)
    run("remember", "Came later", "--entity", name, "--scope", "other", "--reason", f"Unlike: {PRIVATE}")

    run("purge", "--entity", "Gateway", "--yes")

    assert {key: set(texts) for key, texts in observations(other).items()} == {name: {SHARED, "Is ours", "Came later"}}
    assert "Quillon" not in all_objects(store.root)


def test_an_entity_that_was_moved_on_stays_only_where_it_is(store, scope):
    create(scope, "Gateway", PRIVATE)
    run("move", "Gateway", "--to", "first")
    run("move", "Gateway", "--scope", "first", "--to", "second")

    run("purge", "--entity", "Gateway", "--yes")

    assert [name for name in store.scopes() if "Quillon" in history(store, name)] == ["second"]


@pytest.mark.parametrize("slip", [["move", "Health", "--to", "api"], ["scope", "merge", "main", "--into", "api"]])
def test_purging_a_copy_that_was_undone_spares_the_original(store, slip):
    run("remember", "Uses postgres", "--scope", "api")
    run("remember", "The diagnosis is private", "--entity", "Health")
    run(*slip)
    run("undo")
    run("remember", "The next visit is in May", "--entity", "Health")
    run("purge", "--entity", "Health", "--scope", "api", "--yes")

    assert observations(store.scope("main"))["Health"] == ["The diagnosis is private", "The next visit is in May"]
    assert "diagnosis" not in git(store.root, "log", "--patch", "gitmem/api")
