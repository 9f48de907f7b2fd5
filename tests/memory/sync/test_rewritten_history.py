"""A squash, a rebase or a flattened history repeats additions. A removed fact stays removed, or the merge says so."""

import pytest
from support import OPTIONS, create, git, observations, observe

from gitmem.memory import facts, graph, scopes
from gitmem.memory.notes.edit import rename_entity, set_note

MAIN = "refs/heads/gitmem/main"


def remove(scope, text):
    graph.delete_observations(scope, OPTIONS, [("Alice", [text])])


def commit_on_the_host(hub, tree_of, *parents):
    options = [word for parent in parents for word in ("-p", parent)]
    git(hub, "update-ref", MAIN, git(hub, "commit-tree", *options, "-m", "Squash", f"{tree_of}^{{tree}}").strip())


def test_a_fork_that_the_host_has_squashed_does_not_bring_a_deleted_fact_back(pair, hub):
    one, _ = pair
    one.run("scope", "fork", "main", "try")
    observe(one.store.scope("try"), "Alice", "Is wrong")
    one.run("sync")
    commit_on_the_host(hub, "gitmem/try", MAIN)
    one.run("sync")
    remove(one.main, "Is wrong")
    observe(one.store.scope("try"), "Alice", "Is right")

    one.run("scope", "merge", "try", "--into", "main")

    assert observations(one.main) == {"Alice": ["Likes tea", "Lives in Lisbon", "Is right"]}
    assert "stays removed" in one.run("conflicts").stdout


@pytest.mark.parametrize("rewrite", ["squashed", "flattened"])
def test_a_forced_push_does_not_bring_back_what_was_deleted_here(pair, hub, rewrite):
    one, _ = pair
    base = one.main.tip
    observe(one.main, "Alice", "Is wrong")
    one.run("sync")
    commit_on_the_host(hub, MAIN, *[base] * (rewrite == "squashed"))
    remove(one.main, "Is wrong")

    one.run("sync")

    assert observations(one.main) == {"Alice": ["Likes tea", "Lives in Lisbon"]}


@pytest.mark.parametrize("rewrite", ["squashed", "flattened"])
def test_a_deletion_that_a_forced_push_has_hidden_is_reported(pair, hub, rewrite):
    one, two = pair
    base = one.main.tip
    observe(one.main, "Alice", "Is wrong")
    one.run("sync")
    two.run("sync")
    remove(one.main, "Is wrong")
    create(one.main, "Bob")
    one.run("sync")
    commit_on_the_host(hub, MAIN, *[base] * (rewrite == "squashed"))

    two.run("sync")

    assert "Is wrong" in observations(two.main)["Alice"]
    assert 'cannot tell whether "Is wrong"' in two.json("conflicts")[0]["decision"]


def test_a_fact_that_two_machines_saved_and_one_removed_stays_with_a_report(pair):
    one, two = pair
    observe(one.main, "Alice", "Has a cat")
    remove(one.main, "Has a cat")
    two.run("remember", "Has a cat", "--entity", "Alice")
    for machine in (one, two):
        machine.run("sync")

    assert "Has a cat" in observations(two.main)["Alice"]
    assert "cannot tell" in two.run("conflicts").stdout


def test_a_restore_outlasts_the_hosts_copy_of_the_removal(pair, hub):
    one, _ = pair
    one.run("scope", "fork", "main", "try")
    remove(one.store.scope("try"), "Likes tea")
    one.run("sync")
    commit_on_the_host(hub, "gitmem/try", MAIN)
    one.run("scope", "merge", "try", "--into", "main")
    one.run("undo")

    one.run("sync")

    assert observations(one.main) == {"Alice": ["Likes tea", "Lives in Lisbon"]}
    assert "was brought back" in one.run("conflicts").stdout


def test_a_flattened_history_does_not_part_two_entities_that_were_merged_here(pair, hub):
    one, _ = pair
    create(one.main, "Alicia", "Has a cat")
    one.run("sync")
    commit_on_the_host(hub, MAIN)
    rename_entity(one.main, OPTIONS, "Alicia", "Alice")

    one.run("sync")

    assert observations(one.main) == {"Alice": ["Likes tea", "Lives in Lisbon", "Has a cat"]}


def test_a_squashed_merge_carries_a_retraction_to_a_renamed_entity(scope, store):
    saved = facts.save(scope, OPTIONS, "Is wrong", "confirmed", entity="Alice").value
    scopes.fork(scope, fork := store.scope("try"), OPTIONS)
    rename_entity(fork, OPTIONS, "Alice", "Alicia")
    facts.update(scope, OPTIONS, saved.id, retracted=True)

    scopes.merge(scope, fork, OPTIONS, squash=True)

    assert [fact.retracted for fact in fork.read(lambda view: view.present.get("Alicia").facts)] == [True]


@pytest.mark.parametrize("with_git", ["the remover", "the other"])
def test_a_plain_git_commit_is_not_taken_for_a_squash(pair, with_git):
    one, two = pair
    create(two.main, "Bob")
    for machine, uses_git in ((one, with_git == "the remover"), (two, with_git == "the other")):
        if uses_git:
            with open(machine.main.path / "person/Alice.md", "a") as file:
                file.write("- Has a cat\n")
            git(machine.main.path, "commit", "-am", "Add the cat")
        else:
            observe(machine.main, "Alice", "Has a cat")
    remove(one.main, "Has a cat")
    for machine in (one, two):
        machine.run("sync")

    assert "Has a cat" in observations(two.main)["Alice"]
    assert "cannot tell" in two.run("conflicts").stdout


def test_a_line_that_an_unrecognised_squash_repeats_is_reported(pair):
    one, _ = pair
    one.run("scope", "fork", "main", "try")
    fork = one.store.scope("try")
    set_note(fork, OPTIONS, "Alice", "Is wrong")
    create(one.main, "Bob")  # so that the squash has a tree of its own
    git(one.main.path, "merge", "--squash", "gitmem/try")
    git(one.main.path, "commit", "-m", "Squash")
    set_note(fork, OPTIONS, "Alice", "")

    outcome = scopes.merge(one.main, fork, OPTIONS)

    assert [str(decision) for decision in outcome.decisions] == [
        '"Alice": cannot tell whether "Is wrong" was removed or added last; it stays'
    ]


def test_a_flattened_history_does_not_silently_double_a_fact_whose_link_was_renamed_and_then_lost_its_target(pair, hub):
    one, _ = pair
    create(one.main, "Bob", "Knows [[Alice]]")
    one.run("sync")
    commit_on_the_host(hub, MAIN)
    rename_entity(one.main, OPTIONS, "Alice", "Alicia")
    graph.delete_entities(one.main, OPTIONS, ["Alicia"])

    one.run("sync")

    assert '"Knows [[Alice]]" and "Knows [[Alicia]]" may be one fact' in one.run("conflicts").stdout
