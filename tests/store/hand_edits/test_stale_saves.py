"""A save that undoes writes which its editor may not have shown is put to the person, who can have both."""

import os

import pytest
from support import OPTIONS, assert_git_agrees, create, git, observations, observe, run, run_json

from gitmem.memory import graph
from gitmem.memory.conflicts import waiting
from gitmem.memory.notes.edit import set_note
from gitmem.memory.upkeep.sides import keep_side
from gitmem.model.facts import fact_id

WRITES = {
    "adds": lambda scope: observe(scope, "Alice", "Is allergic to peanuts"),
    "adds twice": lambda scope: [observe(scope, "Alice", fact) for fact in ("Is allergic to peanuts", "Has a dog")],
    "removes": lambda scope: graph.delete_observations(scope, OPTIONS, [("Alice", ["Lives in Lisbon"])]),
    "retracts": lambda scope: run("retract", fact_id("Alice", "Lives in Lisbon")),
    "relates": lambda scope: run("relate", "Alice", "knows", "Bob"),
    "writes prose": lambda scope: set_note(scope, OPTIONS, "Alice", "She runs the billing team."),
}


@pytest.fixture
def alice(scope):
    create(scope, "Alice", "Lives in Lisbon")
    create(scope, "Bob", "Is tall")
    return scope.path / "person/Alice.md"


def commit_long_ago(scope):
    long_ago = os.environ | dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], "2020-01-01T00:00:00")
    git(scope.path, "commit", "-am", "On call", env=long_ago)


def lines(file):
    return {line for line in file.read_text().splitlines() if line and not line.startswith("#")}


@pytest.mark.parametrize("write", WRITES)
def test_the_save_holds_until_the_person_keeps_the_writes_too(scope, alice, write):
    loaded = alice.read_bytes()
    WRITES[write](scope)
    written = lines(alice)
    alice.write_bytes(loaded + b"- Likes tea\n")
    (conflict,) = run_json("conflicts", "--json")
    assert observations(scope)["Alice"] == ["Lives in Lisbon", "Likes tea"]

    alice.write_bytes(alice.read_bytes() + b"- Rides\n")  # to go on typing answers nothing
    run("conflicts", "--id", conflict["id"], "--keep", "1")
    assert lines(alice) == written | {"- Likes tea", "- Rides"}
    assert run_json("conflicts", "--json") == []
    assert_git_agrees(scope.path)


def test_it_is_asked_about_among_many_saves_at_once(scope, alice):
    loaded = alice.read_bytes()
    observe(scope, "Alice", "Is allergic to peanuts")
    alice.write_bytes(loaded + b"- Likes tea\n")
    for number in range(1, 30):
        (scope.path / f"Note {number}.md").write_text("Is new.")

    assert '"Is allergic to peanuts"' in run("conflicts").stdout


def test_it_is_asked_about_however_long_the_editor_has_been_open(scope, alice):
    loaded = alice.read_bytes()
    alice.write_bytes(loaded + b"- Is on call\n")
    commit_long_ago(scope)
    scope.commit_edits()
    alice.write_bytes(loaded + b"- Likes tea\n")

    assert '"Is on call"' in run("conflicts").stdout


@pytest.mark.parametrize("write", ["removes", "retracts"])
def test_a_save_with_nothing_typed_is_asked_about_if_it_brings_back_a_fact(scope, alice, write):
    loaded = alice.read_bytes()
    WRITES[write](scope)
    written = lines(alice)
    alice.write_bytes(loaded)

    (conflict,) = run_json("conflicts", "--json")
    run("conflicts", "--id", conflict["id"], "--keep", "1")
    assert lines(alice) == written


def test_to_put_the_write_back_by_hand_is_an_answer(scope, alice):
    loaded = alice.read_bytes()
    observe(scope, "Alice", "Is allergic to peanuts")
    alice.write_bytes(loaded + b"- Likes tea\n")
    assert '"Is allergic to peanuts"' in run("conflicts").stdout

    alice.write_bytes(alice.read_bytes() + b"- Is allergic to peanuts\n")
    assert run_json("conflicts", "--json") == []


@pytest.mark.parametrize("typed", [b"", b"- Is allergic to walnuts\n", b"- Is allergic to peanuts\n- Likes tea\n"])
def test_nobody_is_asked_who_takes_out_corrects_or_leaves_a_write(scope, alice, typed):
    loaded = alice.read_bytes()
    observe(scope, "Alice", "Is allergic to peanuts")
    alice.write_bytes(loaded + typed)

    assert run_json("conflicts", "--json") == []
    assert alice.read_bytes() == loaded + typed


def test_nor_about_what_was_typed_in_that_file(scope, alice):
    loaded = alice.read_bytes()
    alice.write_bytes(loaded + b"- Is allergic to peanuts\n")
    scope.commit_edits()
    alice.write_bytes(loaded + b"- Likes tea\n")

    assert run_json("conflicts", "--json") == []


@pytest.mark.parametrize("write", ["by hand", "days ago"])
def test_what_a_pull_has_just_brought_counts_and_either_machine_can_answer(pair, write):
    ann, bob = pair
    ours, theirs = (one.main.path / "person/Alice.md" for one in pair)
    loaded = ours.read_bytes()
    theirs.write_bytes(loaded + b"- Is on call\n")
    if write == "days ago":
        commit_long_ago(bob.main)
    bob.run("sync")
    ann.run("sync")
    ours.write_bytes(loaded + b"- Rides\n")
    ann.run("sync")
    bob.run("sync")

    (conflict,) = waiting(bob.main)
    keep_side(bob.main, OPTIONS, conflict.decision, 0)
    assert sorted(observations(bob.main)["Alice"]) == ["Is on call", "Likes tea", "Lives in Lisbon", "Rides"]
