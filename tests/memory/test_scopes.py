import random
from contextlib import chdir

import pytest
from support import (
    OPTIONS,
    all_objects,
    assert_git_agrees,
    create,
    delete,
    git,
    observations,
    observe,
    repository,
    run,
    run_json,
)

from gitmem.memory import facts, graph, scopes
from gitmem.memory.notes.edit import rename_entity


def test_a_fork_is_compared_and_merged_as_one_commit_that_can_be_undone(store, scope):
    first = create(scope, "Alice", "Old")
    create(scope, "Bob")
    run("scope", "fork", "main", "try")
    run("scope", "fork", "main", "early", "--at", first[:8])
    fork = store.scope("try")
    delete(fork, "Bob")
    observe(fork, "Alice", "New")
    tip = create(scope, "Carol")

    assert observations(store.scope("early")) == {"Alice": ["Old"]}
    differences = run_json("scope", "diff", "main", "try", "--json")["changes"]
    assert [(one["name"], one["status"]) for one in differences] == [
        ("Alice", "changed"),
        ("Bob", "deleted"),
        ("Carol", "deleted"),
    ]
    preview = run("scope", "merge", "try", "--dry-run").stdout
    assert ("deleted Bob" in preview, "Carol" in preview, scope.tip) == (True, False, tip)

    run("scope", "merge", "try", "--into", "main")
    assert observations(scope) == {"Alice": ["Old", "New"], "Carol": []}
    assert "Nothing to merge" in run("scope", "merge", "try").stdout
    assert_git_agrees(scope.path)
    assert_git_agrees(fork.path)
    run("undo")
    assert observations(scope) == {"Alice": ["Old"], "Bob": [], "Carol": []}
    assert "already a scope" in run("scope", "fork", "main", "try", status=1).stderr
    assert "no scope" in run("scope", "merge", "try", "--into", "typo", status=1).stderr


def test_scopes_that_share_no_history_share_none_after_a_merge(store, hub):
    personal, team = store.scope("personal"), store.scope("team")
    create(personal, "Codename", "Deleted secret", "Shared", "Dropped later", "Dropped by the team")
    graph.delete_observations(personal, OPTIONS, [("Codename", ["Deleted secret"])])
    rename_entity(personal, OPTIONS, "Codename", "Project")
    for holder in ("Project", None):
        saved = facts.save(personal, OPTIONS, f"Retracted secret of {holder}", "confirmed", entity=holder).value
        facts.update(personal, OPTIONS, saved.id, retracted=True)
    create(team, "Project", "Known")
    run("scope", "merge", "personal", "--into", "team")
    graph.delete_observations(personal, OPTIONS, [("Project", ["Dropped later"])])
    graph.delete_observations(team, OPTIONS, [("Project", ["Dropped by the team"])])
    run("scope", "merge", "personal", "--into", "team")
    run("remote", "add", "origin", hub, "--scope", "team")
    run("push")

    assert observations(team) == {"Project": ["Known", "Shared"]}
    assert [word for word in ("secret", "Codename", "personal") if word in all_objects(hub)] == []


def test_a_copy_that_was_undone_can_be_made_again(store, scope):
    create(store.scope("other"), "Bob")
    run("scope", "merge", "other")
    run("undo")
    run("scope", "merge", "other")

    assert observations(scope) == {"Bob": []}


def test_a_forks_history_stays_behind_with_squash(store, scope):
    create(scope, "Alice")
    run("scope", "fork", "main", "try")
    draft = create(store.scope("try"), "Draft")
    run("scope", "merge", "try", "--squash")

    assert "Draft" in observations(scope)
    assert draft not in git(scope.path, "rev-list", "HEAD")


@pytest.mark.parametrize("how", ["add", "set", "drop", "fork afterwards", "fork of a fork", "later fork"])
def test_a_remote_is_refused_a_fork_without_its_source(store, scope, hub, how):
    create(scope, "Alice")
    source, carried = ("private", "main") if how == "fork of a fork" else ("main", "other")
    if how in ("fork of a fork", "later fork"):
        run("scope", "fork", "main", "private")
    if how == "later fork":  # the remote has the start of this history already
        run("remote", "add", "origin", hub, "--scope", "main", "--scope", "private")
        run("push")
        run("remote", "set", "origin", "--drop", "main")
    elif how != "add":
        both = ["--scope", "team"] * (how in ("drop", "fork afterwards")) + ["--scope", "main"] * (how == "drop")
        run("remote", "add", "origin", hub, "--scope", carried, *both)
    create(store.scope(source), "me", "Interviews at Globex")
    refused = ["scope", "fork", source, "team"]
    if how != "fork afterwards":
        run(*refused)
        delete(store.scope("team"), "me")
        refused = ["remote", "set", "origin", *(["--drop", "main"] if how == "drop" else ["--add", "team"])]
    if how == "add":
        refused = ["remote", "add", "origin", hub, "--scope", "team"]

    assert f'the history of "{source}"' in run(*refused, status=1).stderr
    if how not in ("add", "drop"):
        run("push")
    assert "Globex" not in all_objects(hub)


@pytest.mark.parametrize("carried", [["team"], ["team", "twin"]])
@pytest.mark.parametrize("purged", ["acme", "Create scope"])
def test_a_fork_is_refused_too_once_a_purge_has_hidden_which_scope_it_began_in(store, hub, purged, carried):
    create(store.scope("acme"), "Client", "Pays 900")
    for name in carried:
        run("scope", "fork", "acme", name)
    run("purge", "--text", purged, "--scope", "acme", "--yes")
    adding = ["remote", "add", "origin", hub, *(f"--scope={name}" for name in carried)]

    assert 'the history of "acme"' in run(*adding, status=1).stderr
    run(*adding, "--scope=acme")


def test_a_remote_may_carry_a_source_without_its_fork_and_a_copy_of_the_fork(store, scope, hub):
    create(scope, "Alice")
    run("scope", "fork", "main", "try")
    create(store.scope("try"), "me", "Interviews at Globex")
    delete(store.scope("try"), "me")
    create(store.scope("team"), "Project")
    run("scope", "merge", "try", "--into", "team")

    assert run("remote", "add", "origin", hub, "--scope", "main", "--scope", "team").stderr == ""
    run("push")
    assert ("Alice" in observations(store.scope("team")), "Globex" in all_objects(hub)) == (True, False)


def test_a_deletion_travels_and_can_be_undone(pair):
    one, two = pair
    (two.main.path / "photo.png").write_text("Not tracked")
    one.run("scope", "delete", "main")
    one.run("sync")
    two.run("sync")

    assert not one.main.path.exists()
    assert [path.name for path in two.main.path.iterdir()] == ["photo.png"]
    assert two.json("scope", "list") == two.json("status") == []
    assert [found["name"] for found in two.json("scope", "list", "--deleted")] == ["main"]
    assert "gitmem scope restore main" in two.run("read", status=1).stderr
    git(two.store.root, "fsck", "--strict")

    two.run("scope", "restore", "main")
    two.run("sync")
    one.run("sync")
    assert observations(one.main) == {"Alice": ["Likes tea", "Lives in Lisbon"]}
    assert_git_agrees(one.main.path)

    one.run("scope", "delete", "main")
    one.run("undo")
    assert (one.main.path / "person/Alice.md").exists()


def test_a_write_revives_a_deleted_scope(pair):
    one, two = pair
    one.run("scope", "delete", "main")
    one.run("sync")
    observe(two.main, "Alice", "Concurrent")
    two.run("sync")
    one.run("sync")
    assert observations(one.main)["Alice"] == ["Likes tea", "Lives in Lisbon", "Concurrent"]
    assert "it stays" in one.run("conflicts").stdout

    one.run("scope", "delete", "main")
    assert "brought it back" in one.run("remember", "Later", "--entity", "Alice").stderr
    assert "Later" in (one.main.path / "person/Alice.md").read_text()
    assert_git_agrees(one.main.path)


def test_a_deleted_fork_that_a_host_merges_does_not_delete_its_target(pair, hub, tmp_path):
    one, _ = pair
    one.run("scope", "fork", "main", "try")
    create(one.store.scope("try"), "Bob")
    one.run("scope", "delete", "try")
    one.run("push")
    git(hub, "update-ref", "refs/heads/gitmem/main", "gitmem/try")
    one.run("pull")

    assert one.run("read").stdout.count('"name"') == 2


def test_a_merge_brings_no_history_to_a_remote_that_lacks_the_source(store, scope, hub):
    create(scope, "Alice")
    run("scope", "fork", "main", "shared")
    run("remote", "add", "team", hub, "--all")
    run("push")
    run("remote", "set", "team", "--drop", "main")
    create(scope, "Diary", "A secret")
    delete(scope, "Diary")
    observe(scope, "Alice", "Public")
    run("scope", "merge", "main", "--into", "shared")
    run("push")

    assert ("Public" in all_objects(hub), "secret" in all_objects(hub)) == (True, False)


@pytest.mark.parametrize("forked", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_a_removal_holds_through_any_run_of_merges_and_copies(store, scope, forked, seed):
    chance = random.Random(seed)
    create(scope, "Alice")
    run("scope", "fork", "main", "other") if forked else create(store.scope("other"), "Alice")
    sides, alive = [scope, store.scope("other")], set()
    for step in range(30):
        here, there = chance.sample(sides, 2)
        if (roll := chance.random()) < 0.4:
            observe(here, "Alice", f"Fact {step}")
            alive.add(f"Fact {step}")
        elif roll < 0.6:
            doomed = observations(here)["Alice"][-1:]
            graph.delete_observations(here, OPTIONS, [("Alice", doomed)])
            alive -= set(doomed)
        else:
            scopes.merge(there, here, OPTIONS, squash=chance.random() < 0.5)
    scopes.merge(*sides, OPTIONS)
    scopes.merge(*sides[::-1], OPTIONS)

    assert [set(observations(side)["Alice"]) for side in sides] == [alive, alive]


def test_a_merge_that_creates_its_target_names_that_scope(store):
    create(store.scope("draft"), "Alice")

    assert 'Created the scope "main"' in run("scope", "merge", "draft", "--into", "main", "--scope", "draft").stderr


def test_a_squashed_merge_brings_the_retraction_of_a_fact_whose_link_was_rewritten(scope):
    create(scope, "Bob")
    key = run("remember", "Works with [[Bob]]", "--entity", "Alice").stdout.split()[-1]
    run("scope", "fork", "main", "fork")
    run("retract", key)
    run("rename", "Bob", "Rob")

    run("scope", "merge", "main", "--into", "fork", "--squash")

    assert "Works with [[Rob]]" in run("list", "--retracted", "--scope", "fork").stdout


@pytest.mark.parametrize("has_memory", [True, False])
def test_a_projects_scope_takes_in_only_its_own_forks_unless_it_is_named(tmp_path, store, scope, has_memory):
    create(scope, "Me", "My salary is private")
    run("scope", "fork", "main", "mine")
    with chdir(repository(tmp_path / "shop", "https://example.com/acme/shop.git")):
        if has_memory:
            run("remember", "We deploy on Tuesdays", "--entity", "Billing")
            run("scope", "fork", "acme-shop", "try")
            create(store.scope("try"), "Cart")
            run("scope", "merge", "try")
            assert list(observations(store.scope("acme-shop"))) == ["Billing", "Cart"]
        before = store.scope("acme-shop").tip

        for source in ("mine", "main"):
            assert "--into main or --into acme-shop" in run("scope", "merge", source, status=1).stderr
        assert store.scope("acme-shop").tip == before

        run("scope", "merge", "mine", "--into", "acme-shop")
        assert "Me" in observations(store.scope("acme-shop"))
